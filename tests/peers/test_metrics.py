"""eval and predict against NumPy and SciPy, from the run file as h5py reads it."""

import json
import os
import subprocess

import h5py
import numpy as np
from scipy.special import expit
from scipy.stats import rankdata

RNG = np.random.default_rng(3)


def scree(*words):
    return subprocess.run([os.environ["SCREE"], *words], check=True, stdout=subprocess.PIPE, timeout=120).stdout


def fit(name, x, y, *flags):
    with h5py.File(f"{name}.h5", "w") as file:
        file["x"], file["y"] = x, y
    scree("train", f"{name}.h5", *flags, "-o", f"{name}-run.h5")
    scree("predict", f"{name}-run.h5", f"{name}.h5", "-o", f"{name}-out.h5")
    metrics = json.loads(scree("eval", f"{name}-run.h5", f"{name}.h5", "--json"))
    return h5py.File(f"{name}-run.h5"), h5py.File(f"{name}-out.h5"), metrics


def check_two_classes(name, x, auc_tolerance):
    y = np.where(RNG.random(len(x)) < expit(x @ [1.0, -2.0]), 5, 3)
    run, out, metrics = fit(name, x, y)
    z = x @ run["params/weight"][0] + run["params/bias"][0]
    positives = np.sum(y == 5)
    auc = (rankdata(z)[y == 5].sum() - positives * (positives + 1) / 2) / positives / (len(y) - positives)
    np.testing.assert_allclose(metrics["auc"], auc, atol=auc_tolerance)
    np.testing.assert_allclose(metrics["loss"], np.mean(np.logaddexp(0, z) - (y == 5) * z), rtol=1e-11)
    np.testing.assert_allclose(metrics["accuracy"], np.mean((z > 0) == (y == 5)), rtol=1e-12)
    np.testing.assert_array_equal(out["prediction"][:], np.where(z > 0, 5, 3))
    np.testing.assert_allclose(out["probability"][:, 1], expit(z), rtol=1e-11)


def check_network_in_users_units():
    x = RNG.normal([1e4, 0, -3], [10, 1e-3, 1], (500, 3))
    y = np.column_stack([1e6 + 50 * x[:, 0], 1e3 * x[:, 1] * x[:, 2]])
    flags = "--model mlp --hidden 7 --activation tanh --optimizer adam --precision f64 --epochs 5"
    run, out, metrics = fit("network", x, y, *flags.split())
    np.testing.assert_allclose(run["scaling/x_mean"][:], x.mean(0), rtol=1e-12)
    np.testing.assert_allclose(run["scaling/y_scale"][:], y.std(0), rtol=1e-11)
    hidden = (x - run["scaling/x_mean"]) / run["scaling/x_scale"]
    hidden = np.tanh(hidden @ run["params/layer0/weight"][:].T + run["params/layer0/bias"])
    scaled = hidden @ run["params/layer1/weight"][:].T + run["params/layer1/bias"]
    predicted = scaled * run["scaling/y_scale"] + run["scaling/y_mean"]
    np.testing.assert_allclose(out["prediction"][:], predicted, rtol=1e-8, atol=1e-9)
    errors = np.mean((y - predicted) ** 2, axis=0)
    np.testing.assert_allclose(metrics["rmse"] ** 2, errors.mean(), rtol=1e-8)
    np.testing.assert_allclose(metrics["loss"], np.mean(errors / y.var(0)), rtol=1e-8)
    np.testing.assert_allclose(metrics["r2"], np.mean(1 - errors / y.var(0)), rtol=1e-8)


check_two_classes("ties", RNG.integers(-2, 3, (1000, 2)).astype("f8"), 1e-12)
check_two_classes("large", RNG.normal(size=(200_000, 2)), 1e-7)
check_network_in_users_units()
