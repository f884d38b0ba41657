"""Error bars against textbook formulas worked in NumPy, and fits against SciPy's."""

import unittest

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
