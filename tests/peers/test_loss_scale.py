"""The estimated scale of the robust losses, against reweighted least squares worked in NumPy."""

import json
import os
import subprocess
import unittest

import numpy as np
from numpy.testing import assert_allclose
from scipy import stats

from fitting import fit, run, saved

ROWS = 400
TUNING = {"huber": 1.345, "cauchy": 2.385}


def reweighted(design, y, loss):
    """The algorithm of MASS::rlm, run to its fixed point. Gives the parameters and the scale."""
    root = np.ones(len(y))
    for _ in range(200):
        params = np.linalg.lstsq(design * root[:, None], y * root, rcond=None)[0]
        sizes = abs(y - design @ params)
        scale = TUNING[loss] * np.median(sizes) / stats.norm.ppf(0.75)
        root = np.sqrt(scale / np.maximum(sizes, scale) if loss == "huber" else 1 / (1 + (sizes / scale) ** 2))
    return params, scale


def column(summary, key):
    return np.array([row[key] for row in summary["coefficients"]])


def evaluated_loss():
    command = [os.environ["SCREE"], "eval", "run.h5", "data.h5", "--json", "--quiet"]
    return json.loads(subprocess.check_output(command, timeout=120))["loss"]


class LossScale(unittest.TestCase):
    def setUp(self):
        self.random = np.random.default_rng(3)
        self.x = self.random.normal(size=(ROWS, 2))
        self.design = np.column_stack([self.x, np.ones(ROWS)])
        self.y = self.design @ [1, -2, 10] + self.random.standard_t(2, ROWS)

    def check(self, summary, params, scale):
        self.assertTrue(summary["loss_scale_estimated"])
        assert_allclose([*column(summary, "value"), summary["loss_scale"]], [*params, scale], rtol=1e-5)

    def test_any_units(self):
        for loss in TUNING:
            for unit in [1e-9, 1e4]:
                y = unit * self.y
                self.check(fit({"x": self.x, "y": y}, "--loss", loss), *reweighted(self.design, y, loss))

    def test_errors_and_weights_are_those_of_rlm(self):
        sigma = 10 ** self.random.uniform(-2, 2, ROWS)
        weighted = {"x": self.x * sigma[:, None], "y": (self.y - 10) * sigma, "s": sigma, "w": 7 / sigma**2}
        params, scale = reweighted(self.x, self.y - 10, "huber")
        residuals = self.y - 10 - self.x @ params
        inside = abs(residuals) <= scale
        correction = 1 + 2 / ROWS * inside.var() / inside.mean() ** 2
        variance = np.sum(np.clip(residuals, -scale, scale) ** 2) / (ROWS - 2) * (correction / inside.mean()) ** 2
        for columns, options, unit in [
            ({"x": self.x, "y": self.y - 10}, [], 1),
            (weighted, ["--sigma", "s"], 1),
            (weighted, ["--weights", "w"], 7),
        ]:
            summary = fit(columns, "--loss", "huber", "--no-bias", *options)
            self.check(summary, params, scale * np.sqrt(unit / summary.get("loss_scale_weight", 1)))
            assert_allclose(saved("covariance"), variance * np.linalg.inv(self.x.T @ self.x), rtol=1e-4)
            assert_allclose(evaluated_loss(), summary["objective"])

    def test_each_target_has_its_own(self):
        y = (self.y[:, None] + self.random.normal(size=(ROWS, 34))) * np.geomspace(1e2, 1e-2, 34)
        summary = fit({"x": self.x, "y": y}, "--loss", "huber")
        for k in [0, 17, 33]:
            found = [*saved("params/weight")[k], saved("params/bias")[k], summary["loss_scales"][k]]
            assert_allclose(found, np.append(*reweighted(self.design, y[:, k], "huber")), rtol=1e-4)
        assert_allclose(evaluated_loss(), summary["objective"])

    def test_residuals_are_of_a_formulas_left_side(self):
        formula = ["--formula", "log(y) = a*x[0] + b*x[1] + c", "--init", "a=0,b=0,c=0"]
        summary = fit({"x": self.x, "y": np.exp(self.y)}, *formula, "--loss", "cauchy")
        self.check(summary, *reweighted(self.design, self.y, "cauchy"))

    def test_exact_rows_with_outliers(self):
        for loss in TUNING:
            for params in [[1, -2, 10], [0, 0, 0]]:
                for outliers in [0, 20]:
                    y = self.design @ params + 50 * (np.arange(ROWS) < outliers)
                    assert_allclose(column(fit({"x": self.x, "y": y}, "--loss", loss), "value"), params, atol=1e-9)

    def test_streamed_ranks_and_resumed(self):
        x = self.random.normal(size=(30_000, 2))
        y = x @ [1, -2] + 100 + self.random.standard_t(2, len(x))
        options = ["--loss", "huber", "--reproducible"]
        whole = fit({"x": x, "y": y}, *options)
        self.check(whole, *reweighted(np.column_stack([x, np.ones(len(x))]), y, "huber"))
        command = ["mpirun", "-n", "3", os.environ["SCREE"], "train", "data.h5", *options, "--memory", "200K", "--json"]
        env = os.environ | {"ASAN_OPTIONS": os.environ["ASAN_OPTIONS"] + ":detect_leaks=0"}  # Open MPI leaks
        shared = json.loads(subprocess.check_output([*command, "-o", "ranks.h5", "--quiet"], env=env, timeout=120))
        run(*options, "--overwrite", "--stop-after", str(whole["updates"] - 2), status=75)
        for other in [shared, run(*options, "--resume")]:
            self.assertEqual([other["loss_scale"], other["objective"]], [whole["loss_scale"], whole["objective"]])

    def test_a_resumed_run_keeps_the_scales_of_targets_and_weights(self):
        columns = {"x": self.x, "y": self.y[:, None] ** [1, 2], "w": self.random.uniform(1, 100, ROWS)}
        options = ["--loss", "huber", "--weights", "w"]
        whole = fit(columns, *options)
        fit(columns, *options, "--stop-after", str(whole["updates"] // 2), status=75)
        self.assertEqual(run(*options, "--resume")["coefficients"], whole["coefficients"])

    def test_a_networks_constant_targets_do_not_count(self):
        y = self.x[:, 0] + self.random.normal(size=ROWS)
        options = ["--model", "mlp", "--hidden", "8", "--epochs", "100", "--loss", "huber"]
        summary = fit({"x": self.x, "y": np.column_stack([0 * y, y, 0 * y + 3])}, *options)
        assert_allclose(summary["loss_scale"], TUNING["huber"] / y.std(), rtol=0.2)

    def test_a_given_scale_stays(self):
        summary = fit({"x": self.x, "y": self.y}, "--loss", "huber", "--loss-scale", "7")
        self.assertEqual([summary["loss_scale"], summary["loss_scale_estimated"]], [7, False])


if __name__ == "__main__":
    unittest.main()
