"""Error bars against textbook formulas worked in NumPy, and fits against SciPy's."""

import os
import unittest
from unittest import mock

import numpy as np
from numpy.testing import assert_allclose
from scipy import optimize, stats

from fitting import fit, saved

ROWS = 200


def train(columns, *options):
    summary = fit(columns, *options)
    return summary, np.array([row["value"] for row in summary["coefficients"]]), saved("covariance")


def decay(x, a, b):
    return a * np.exp(-b * x)


def decay_jacobian(x, a, b):
    return np.stack([decay(x, 1, b), -x * decay(x, a, b)], 1)


class ErrorBars(unittest.TestCase):
    def setUp(self):
        self.random = np.random.default_rng(5)
        self.x = self.random.normal(size=(ROWS, 2)) * [1e-3, 50] + [0, 400]
        self.design = np.column_stack([self.x, np.ones(ROWS)])
        self.z = self.design @ [500, 0.01, -4]
        self.t = np.linspace(0, 4, ROWS)

    def check_interval(self, summary, covariance, quantile):
        row = summary["coefficients"][0]
        reach = quantile * np.sqrt(covariance[0, 0])
        assert_allclose([row["low"], row["high"]], [row["value"] - reach, row["value"] + reach], rtol=1e-8)

    def fit_decay(self, columns, *options):
        return train({"t": self.t} | columns, "--formula", "y = a*exp(-b*t)", "--init", "a=1,b=1", *options)

    def test_sigma_is_absolute_and_weights_are_relative(self):
        sigma = self.random.uniform(0.05, 0.2, ROWS)
        y = decay(self.t, 3, 0.7) + 2 * sigma * self.random.normal(size=ROWS)
        for option, column in [("--sigma", sigma), ("--weights", 7 / sigma**2)]:
            absolute = option == "--sigma"
            expected = optimize.curve_fit(decay, self.t, y, [3, 1], sigma, absolute, jac=decay_jacobian, ftol=1e-14)
            summary, values, covariance = self.fit_decay({"y": y, "c": column}, option, "c")
            assert_allclose(values, expected[0], rtol=1e-7)
            assert_allclose(covariance, expected[1], rtol=1e-5)
            self.check_interval(summary, covariance, (stats.norm if absolute else stats.t(ROWS - 2)).ppf(0.975))
            chi_square = np.sum(((y - decay(self.t, *values)) / sigma) ** 2) / (ROWS - 2)
            scatter = summary["reduced_chi_square"] if absolute else summary["residual_sd"] ** 2 / 7
            assert_allclose(scatter, chi_square, rtol=1e-10)

    def test_robust_losses(self):
        y = decay(self.t, 3, 0.7) + 0.1 * self.random.standard_t(2, ROWS)
        for loss in ["huber", "cauchy"]:
            expected = optimize.least_squares(
                lambda p: decay(self.t, *p) - y, [3, 1], loss=loss, f_scale=0.15, ftol=1e-15, xtol=1e-15, gtol=1e-15
            )
            _, values, covariance = self.fit_decay({"y": y}, "--loss", loss, "--loss-scale", "0.15")
            assert_allclose(values, expected.x, rtol=1e-6)
            u = expected.fun / 0.15
            pull = np.clip(u, -1, 1) if loss == "huber" else u / (1 + u**2)
            bend = abs(u) <= 1 if loss == "huber" else (1 - u**2) / (1 + u**2) ** 2
            jacobian = decay_jacobian(self.t, *values)
            huber = 0.15**2 * np.mean(pull**2) / np.mean(bend) ** 2 * np.linalg.inv(jacobian.T @ jacobian)
            assert_allclose(covariance, huber, rtol=0.2)  # the two agree only as the rows grow

    def test_linear_with_two_outputs(self):
        y = self.z[:, None] + self.random.normal(size=(ROWS, 2)) @ [[1, 3], [0, 5]]
        summary, _, covariance = train({"x": self.x, "y": y}, "--model", "linear")
        inverse = np.linalg.pinv(self.design)
        residuals = y - self.design @ inverse @ y
        expected = np.kron(residuals.T @ residuals / (ROWS - 3), inverse @ inverse.T)
        order = [0, 1, 3, 4, 2, 5]  # the weights of both outputs, then their biases
        assert_allclose(covariance, expected[np.ix_(order, order)], rtol=1e-7)
        self.check_interval(summary, covariance, stats.t(ROWS - 3).ppf(0.975))

    def test_likelihoods(self):
        labels = self.random.random(ROWS) < stats.logistic.cdf(self.z)
        cases = [
            ("logistic", labels.astype(float), stats.logistic.cdf, stats.logistic.pdf),
            ("poisson", self.random.poisson(np.exp(self.z)), np.exp, np.exp),
        ]
        for model, y, mean, variance in cases:
            summary, values, covariance = train({"x": self.x, "y": y}, "--model", model)
            z = self.design @ values
            assert_allclose(self.design.T @ mean(z), self.design.T @ y, rtol=1e-7)
            assert_allclose(covariance, np.linalg.inv(self.design.T * variance(z) @ self.design), rtol=1e-7)
            self.check_interval(summary, covariance, stats.norm.ppf(0.975))

    def test_weights_of_a_likelihood_count_rows(self):
        counts = np.array([900, 100, 700, 300])
        table = {"x": [0.0, 0, 1, 1], "y": [0, 1, 0, 1], "n": counts}
        _, _, covariance = train(table, "--weights", "n")
        assert_allclose(covariance[0, 0], np.sum(1 / counts))  # Woolf's variance of a log odds ratio
        _, _, covariance = train(table, "--weights", "n", "--model", "softmax")
        assert_allclose(covariance[:2, :2], np.sum(1 / counts) / 4 * np.array([[1, -1], [-1, 1]]))
        rates = table | {"y": [0.04, 0.06, 0.09, 0.11], "n": [1000] * 4}
        _, _, covariance = train(rates, "--weights", "n", "--model", "poisson")
        assert_allclose(covariance[0, 0], 1 / 100 + 1 / 200)

    def test_sandwich(self):
        w = self.random.uniform(0, 5, ROWS)
        noisy = self.z + self.random.normal(size=ROWS) * (1 + abs(self.z))
        cases = {  # the target, the loss's slope and bend, and the factor for few rows
            "squared": (noisy, lambda z, y: (z - y, 1), ROWS / (ROWS - 3)),
            "huber": (noisy, lambda z, y: (np.clip(z - y, -1, 1), abs(z - y) < 1), ROWS / (ROWS - 3)),
            "poisson": (self.random.poisson(np.exp(noisy / 3)), lambda z, y: (np.exp(z) - y, np.exp(z)), 1),
            "cross-entropy": (1 * (noisy > 0), lambda z, y: (stats.logistic.cdf(z) - y, stats.logistic.pdf(z)), 1),
        }
        for loss, (y, derivatives, factor) in cases.items():
            options = ["--loss", loss, "--weights", "w", "--errors", "robust"] + ["--loss-scale", "1"] * (
                loss == "huber"
            )
            summary, values, covariance = train({"x": self.x, "y": y, "w": w}, *options)
            slope, bend = derivatives(self.design @ values, y)
            influence = np.linalg.solve(self.design.T * w * bend @ self.design, self.design.T * w * slope)
            assert_allclose(covariance, factor * influence @ influence.T, rtol=1e-6, err_msg=loss)
            self.assertEqual(summary["errors"], "robust")

    def test_sandwich_of_many_levels_streamed(self):
        zone = np.arange(20_000) % 60
        y = self.random.normal(size=len(zone)) * (1 + zone)
        columns = {"zone": np.array([b"z%02d" % k for k in zone]), "y": y}
        _, _, covariance = train(columns, "--errors", "robust", "--memory", "100K", "--threads", "2")
        of_means = np.array([y[zone == k].var() / np.sum(zone == k) for k in range(60)]) * len(y) / (len(y) - 60)
        assert_allclose(np.diag(covariance), [0, *(of_means[1:] + of_means[0]), of_means[0]], rtol=1e-7)

    def test_a_plugins_outputs_have_their_own_noise(self):
        x = self.random.normal(size=(ROWS, 2))
        y = self.random.normal(size=(ROWS, 3)) * [1, 10, 100]
        with mock.patch.dict(os.environ, PLUGIN_KIND="classes"):  # three linear outputs
            plugin = os.environ["SCREE_BUILD"] + "/tests/plugins/varied_plugin.so"
            _, _, covariance = train({"x": x, "y": y}, "--plugin", plugin)
        inverse = np.linalg.pinv(x)
        influence = np.vstack([inverse * residuals for residuals in (y - x @ inverse @ y).T])
        assert_allclose(covariance, influence @ influence.T * ROWS / (ROWS - 2), rtol=1e-5)

    def test_offsets_and_units_leave_a_slopes_error(self):
        t, y = np.arange(ROWS, dtype=float), np.round(self.random.normal(size=ROWS) * 1024) / 1024
        formula = ["--formula", "y = a*x + b", "--init", "a=0,b=0"]
        for options in [[], ["--errors", "robust"], ["--errors", "robust", "--loss", "huber", "--loss-scale", "1"]]:
            _, _, plain = train({"x": t, "y": y}, *options)
            _, _, lifted = train({"x": t * 1e30, "y": y + 1e9}, *options)
            assert_allclose(lifted, plain / [[1e60, 1e30], [1e30, 1]], rtol=1e-5)
            for model in [[], formula]:
                _, _, shifted = train({"x": t + 1e9, "y": y}, *options, *model)
                assert_allclose(shifted[0, 0], plain[0, 0], rtol=1e-5)

    def test_along_constraints(self):
        y = self.z + self.random.normal(size=ROWS)
        column = self.x @ [1e4, 1]
        for options in [[], ["--errors", "robust"]]:
            _, _, reduced = train({"x": column, "y": y}, *options)
            tie = np.array([[1e4, 0], [1, 0], [0, 1]])
            _, _, tied = train({"x": self.x, "y": y}, "--constraint", "weight[0] == 1e4*weight[1]", *options)
            assert_allclose(tied, tie @ reduced @ tie.T, rtol=1e-5)
            product = ["--formula", "y = a*b*x + c", "--init", "a=1,b=1,c=0", "--constraint", "b == 2"]
            _, _, fixed = train({"x": column, "y": y}, *product, *options)
            half = np.array([[0.5, 0], [0, 0], [0, 1]])
            assert_allclose(fixed, half @ reduced @ half.T, rtol=1e-5)

    def test_overdispersion_is_noted(self):
        exposure, mean = self.random.uniform(1, 50, ROWS), np.exp(self.z)
        for spread in [1, self.random.gamma(1, size=ROWS)]:
            counts = self.random.poisson(mean * spread)
            cells, repeats = np.unique([self.z > 0, self.random.poisson(3 * spread, ROWS)], axis=1, return_counts=True)
            for columns in [
                {"x": self.x, "y": counts, "w": np.ones(ROWS)},
                {"x": self.x, "y": self.random.poisson(exposure * mean * spread) / exposure, "w": exposure},
                {"x": 1.0 * cells[0], "y": cells[1], "w": repeats},
            ]:
                summary, values, _ = train(columns, "--model", "poisson", "--weights", "w")
                fitted = np.exp(np.column_stack([columns["x"], np.ones(len(columns["y"]))]) @ values)
                pearson = columns["w"] @ ((columns["y"] - fitted) ** 2 / fitted)
                assert_allclose(summary["dispersion"], pearson / (ROWS - len(values)))
                self.assertEqual("overdispersed" in str(summary.get("notes")), np.ndim(spread) > 0)

    def test_a_note_says_why_there_are_none(self):
        narrow = {"x": self.x, "y": self.z + self.random.normal(size=ROWS)}
        wide = {"x": self.random.normal(size=(1200, 1000)), "y": self.random.normal(size=1200)}
        for columns, options, reason in [
            (narrow, ["--l2", "0.1"], "penalty"),
            (narrow, ["--lr", "1e-9", "--steps", "2"], "from its minimum"),
            (wide, ["--tol", "0.1"], "over 1000 parameters"),
        ]:
            summary = fit(columns, *options)
            self.assertRegex(summary["notes"][-1], f"no error bars, since .*{reason}")
            self.assertFalse(any(row["std_error"] for row in summary.get("coefficients", [])))
        self.assertTrue(fit(narrow, "--batch", "20")["coefficients"][0]["std_error"])

    def test_many_columns_with_a_repeated_one(self):
        x = self.random.normal(size=(700, 510))
        y = x[:, 0] + self.random.normal(size=700)
        columns = {"x": np.column_stack([x, x[:, 0]]), "y": y}
        _, _, covariance = train(columns, "--model", "linear", "--no-bias", "--optimizer", "lbfgs")
        expected = np.linalg.lstsq(x, y, rcond=None)[1] / (700 - 510) * np.linalg.inv(x.T @ x)
        assert_allclose(np.diag(covariance), [np.nan, *np.diag(expected)[1:], np.nan], rtol=1e-7)

    def test_many_rows_end_at_the_minimum_of_all_in_few_passes(self):
        self.t = self.random.uniform(0, 4, 300_000)
        y = decay(self.t, 3, 0.7) + self.random.normal(0, 0.1, self.t.size)
        expected = optimize.curve_fit(decay, self.t, y, [3, 0.7], jac=decay_jacobian, ftol=1e-14)
        summary, values, covariance = self.fit_decay({"y": y}, "--tol", "1e-13")
        assert_allclose(values, expected[0], rtol=1e-7)
        assert_allclose(covariance, expected[1], rtol=1e-5)
        self.assertLessEqual(summary["updates"], 3)


if __name__ == "__main__":
    unittest.main()
