"""The second-order methods on linear models whose Hessian is singular, against NumPy and SciPy."""

import json
import os
import subprocess

import h5py
import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import huber

RNG = np.random.default_rng(1)


def check(x, y, least, *flags):
    with h5py.File("data.h5", "w") as file:
        file["x"], file["y"] = x, y
    for optimizer in ("lbfgs", "newton", "newton-cg"):
        words = ["train", "data.h5", "--model", "linear", "--optimizer", optimizer, *flags]
        command = [os.environ["SCREE"], *words, "--quiet", "--json", "--overwrite", "-o", "run.h5"]
        summary = json.loads(subprocess.run(command, stdout=subprocess.PIPE, timeout=120, check=True).stdout)
        assert abs(summary["objective"] / least - 1) < 1e-10, (optimizer, least, summary)
        with h5py.File("run.h5") as run:  # nothing has drifted along a flat direction
            assert np.abs(run["params/weight"]).max() < 10 * np.abs(y).max(), optimizer


# One column for each category adds up to the bias.
x = np.c_[RNG.normal(size=(5000, 4)) + 30, np.eye(5)[RNG.integers(0, 5, 5000)]]
y = 1e5 * (x @ RNG.normal(size=9) + RNG.normal(size=5000))
check(x, y, np.mean((x @ np.linalg.lstsq(x, y, rcond=None)[0] - y) ** 2))

# Every residual starts in Huber's straight part, where only the penalty bends J.
x = RNG.normal(size=300)
y = 1e6 * (x + RNG.normal(size=300))


def best_over_bias(weight):
    def objective(bias):
        return 2 * huber(1, y - weight * x - bias).mean() + 1e-6 / 2 * weight**2

    return minimize_scalar(objective, (-1e6, 1e6), tol=1e-12).fun


check(
    x[:, None],
    y,
    minimize_scalar(best_over_bias, (0, 1e6), tol=1e-12).fun,
    "--loss",
    "huber",
    "--loss-scale",
    "1",
    "--l2",
    "1e-6",
)
