"""gauss-newton and lm against SciPy, on problems that take each of their paths."""

import unittest

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize

from fitting import fit, run, saved

METHODS = ["gauss-newton", "lm"]


def linear_formula(size):
    return [
        "--formula",
        "y = " + " + ".join(f"b{i}*x[{i}]" for i in range(size)),
        "--init",
        ",".join(f"b{i}=0" for i in range(size)),
    ]


def peak(x, c, a, m, s):
    return c + a * np.exp(-(((x - m) / s) ** 2))


def values(summary):
    return np.array(list(summary["params"].values()))


class LeastSquares(unittest.TestCase):
    def test_bounds_and_penalties_on_correlated_columns(self):
        for seed in range(8):
            random = np.random.default_rng(seed)
            size, l2 = 4 + 3 * seed, [0, 0.01][seed % 2]
            x = random.normal(size=(60, size)) * 10.0 ** -(seed % 4) + random.normal(size=(60, 1))
            y = x @ random.normal(size=size) + random.normal(size=60) / 100
            stacked = np.vstack([x / np.sqrt(60), np.sqrt(l2 / 2) * np.eye(size)])
            target = np.append(y / np.sqrt(60), np.zeros(size))
            expected = optimize.lsq_linear(stacked, target, (-0.5, 0.7), "bvls", tol=1e-15, max_iter=1000).x
            for method in METHODS:
                options = ["--optimizer", method, "--bounds", "-0.5:0.7", "--l2", str(l2)]
                assert_allclose(values(fit({"x": x, "y": y}, *linear_formula(size), *options)), expected, atol=1e-8)

    def test_a_step_to_nan_is_rejected(self):
        x = np.linspace(0, 1, 30)
        for method in METHODS:
            options = ["--formula", "y = log(a + x)", "--init", "a=50", "--optimizer", method]
            assert_allclose(values(fit({"x": x, "y": np.log(0.01 + x)}, *options)), 0.01, rtol=1e-11)

    def test_resuming_gives_the_same_bits_with_the_factor_and_in_extended_precision(self):
        t = np.linspace(0, 1, 40)
        columns = {"x": (t[:, None] + 3) ** np.arange(7), "y": np.sin(40 * t)}
        for method in METHODS:
            options = [*linear_formula(7), "--optimizer", method]
            unbroken = fit(columns, *options)
            self.assertTrue(saved(f"state/{method}/factored") and saved(f"state/{method}/extended"))
            for updates in range(1, unbroken["updates"]):
                fit(columns, *options, "--stop-after", str(updates), status=75)
                resumed = run(*options, "--resume")
                assert_array_equal(values(resumed), values(unbroken))
                self.assertEqual(resumed["passes"], unbroken["passes"])

    def test_a_peak_that_a_sample_would_miss_is_kept(self):
        random = np.random.default_rng(1)
        x = random.uniform(0, 3e4, 300_000)
        y = 1 + 5 * np.exp(-((x - 700) ** 2)) + random.normal(size=x.size)
        options = ["--formula", "y = c + a*exp(-((x - m)/s)^2)", "--init", "c=0,a=3,m=700.5,s=1.5"]
        expected = optimize.curve_fit(peak, x, y, [1, 5, 700, 1], ftol=1e-15, xtol=1e-15)
        assert_allclose(values(fit({"x": x, "y": y}, *options)), expected[0], rtol=1e-4)

    def test_a_small_network_is_fitted_closely(self):
        x = np.random.default_rng(2).uniform(-2, 2, (200, 2))
        columns = {"x": x, "y": np.sin(2 * x[:, 0]) * np.cos(x[:, 1])}
        network = ["--model", "mlp", "--hidden", "12", "--activation", "tanh"]
        adam = fit(columns, *network, "--optimizer", "adam", "--epochs", "1000")["objective"]
        for method in METHODS:
            summary = fit(columns, *network, "--optimizer", method, "--steps", "60", status=3)
            self.assertLess(summary["objective"], adam / 10)


if __name__ == "__main__":
    unittest.main()
