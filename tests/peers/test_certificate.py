"""What the test of convergence makes of huge cells, separation and many parameters, against NumPy."""

import unittest

import numpy as np
import scipy.sparse
import scipy.sparse.linalg
from scipy.special import expit

from fitting import fit, run, saved
from glm_reference import Glm


def glm(loss, x, y):
    return Glm(loss, np.c_[x, np.ones(len(x))], y, np.ones(len(x)))


def minimum(problem):
    return problem.descend(np.zeros((problem.outputs, problem.x.shape[1])))


def sparse_columns(x, y):
    return {"x/data": x.data, "x/indices": x.indices, "x/indptr": x.indptr, "x/shape": x.shape, "y": y}


class HugeCells(unittest.TestCase):
    def test_a_cell_that_the_samples_miss(self):
        rng = np.random.default_rng(2)
        x = rng.normal(size=(100_000, 20))
        z = x @ np.r_[0.3, rng.normal(0, 0.15, 19)]
        counts, amounts = rng.poisson(np.exp(z)) * 1.0, z + rng.normal(size=len(z))
        for model, y, cell in [("poisson", counts, 300), ("poisson", counts, 9999), ("linear", amounts, 1e12)]:
            x[54_321, 0] = cell
            problem = glm("squared" if model == "linear" else model, x, y)
            summary = fit({"x": x, "y": y}, "--model", model)
            np.testing.assert_allclose(summary["objective"], problem.objective(minimum(problem)), rtol=1e-9)
            self.assertIn(f"x[0] is {cell:g} in row 54322", " ".join(summary["notes"]))

    def test_a_fill_value_on_either_side(self):
        """Its row is certain if the weight has the right sign, and otherwise holds the weight at 0."""
        rng = np.random.default_rng(0)
        x = rng.normal(size=(500, 3))
        y = (rng.random(500) < expit(0.7 * x[:, 0])) * 1.0
        others = np.arange(500) != 7
        for cell in [1e10, 1e20, 9.97e36]:
            for label in [0, 1]:
                x[7, 0], y[7] = cell, label
                expected = minimum(glm("logistic", x[others] * [label, 1, 1], y[others]))
                fit({"x": x, "y": y})
                np.testing.assert_allclose(saved("params/weight"), expected[:, :3], atol=1e-6)

    def test_an_outlier_does_not_loosen_a_robust_fit(self):
        rng = np.random.default_rng(0)
        x = rng.normal(size=(300, 3))
        y = x @ [1, 2, 3] + rng.normal(size=300)
        y[5] = 100
        expected = minimum(glm("huber", x, y))
        y[5] = 1e37
        fit({"x": x, "y": y}, "--loss", "huber", "--loss-scale", "1")
        np.testing.assert_allclose(saved("params/weight"), expected[:, :3], atol=1e-5)

    def test_a_cauchy_fit_gives_up_a_row_that_pins_a_weight(self):
        rng = np.random.default_rng(0)
        x = rng.normal(size=(5000, 3))
        y = x @ [2, 1, 0] + rng.normal(size=5000)
        for cell in [1e6, 1e20]:
            x[7, 0] = cell
            fit({"x": x, "y": y}, "--loss", "cauchy")
            np.testing.assert_allclose(saved("params/weight")[0], [2, 1, 0], atol=0.15)

    def test_a_row_of_fill_values_is_blamed(self):
        rng = np.random.default_rng(0)
        x = rng.normal(size=(300, 3))
        y = x @ [1, -2, 3] + rng.normal(size=300)
        x[41] = 1e20
        self.assertIn("1e+20 in row 42", fit({"x": x, "y": y}, status=3)["stop_reason"])

    def test_a_resumed_run_finishes_alike(self):
        rng = np.random.default_rng(0)
        x = rng.normal(size=(500, 3))
        y = (rng.random(500) < expit(x[:, 0])) * 1.0
        x[7, 0], y[7] = 1e37, 1
        unbroken = fit({"x": x, "y": y}, "--optimizer", "newton")
        self.assertIn("a stronger method", " ".join(unbroken["notes"]))
        run("--optimizer", "newton", "--overwrite", "--stop-after", str(unbroken["updates"] - 2), status=75)
        resumed = run("--optimizer", "newton", "--resume")
        for key in ["updates", "passes", "objective", "coefficients"]:
            self.assertEqual(resumed[key], unbroken[key])


class Separation(unittest.TestCase):
    def test_rows_that_tie_on_the_boundary(self):
        for method in ["auto", "lbfgs", "gd"]:
            summary = fit({"x": [-1.0, 0, 0, 1], "y": [0, 0, 1, 1]}, "--optimizer", method, status=3)
            self.assertIn("separated", summary["stop_reason"])
            self.assertAlmostEqual(summary["objective"], np.log(2) / 2, 7)

    def test_a_group_of_zero_counts(self):
        for group in [[0.0, 0, 0, 1, 1, 1], [1.0, 1, 1, 0, 0, 0]]:
            summary = fit({"g": group, "y": [3, 5, 2, 0, 0, 0]}, "--x", "g", "--model", "poisson", status=3)
            self.assertIn(
                "separated from the rest, so there is no minimum: the coefficients of g", summary["stop_reason"]
            )

    def test_a_rare_level_among_many_rows(self):
        rng = np.random.default_rng(0)
        x = rng.normal(size=(100_000, 10))
        y = rng.random(len(x)) < expit(x[:, 0])
        x[:, 4] = 0
        x[np.flatnonzero(y)[:2], 4] = 1
        self.assertIn("of x[4] grow", fit({"x": x, "y": y}, status=3)["stop_reason"])
        x[np.flatnonzero(~y)[0], 4] = 1
        self.assertEqual(fit({"x": x, "y": y})["status"], "converged")


class NoRoomForAMatrix(unittest.TestCase):
    def rows(self, rng):
        columns = rng.integers(0, 6000, (60_000, 4))
        x = scipy.sparse.csr_matrix((rng.normal(size=columns.size), columns.ravel(), np.arange(60_001) * 4))
        x.sum_duplicates()
        return x

    def test_least_squares(self):
        rng = np.random.default_rng(0)
        x = self.rows(rng)
        y = x @ rng.normal(size=6000) + rng.normal(size=60_000)
        residual = scipy.sparse.linalg.lsqr(x, y, atol=1e-14, btol=1e-14)[3]
        for flags in [[], ["--tol", "1e-9"]]:
            summary = fit(sparse_columns(x, y), "--no-bias", *flags)
            np.testing.assert_allclose(summary["objective"], residual**2 / 60_000, rtol=1e-9)

    def test_an_exact_fit_needs_no_curvature(self):
        rng = np.random.default_rng(0)
        for flags in [[], ["--bounds", "0:"]]:
            summary = fit({"x": rng.normal(size=(50, 6000)), "y": rng.normal(size=50)}, *flags)
            self.assertLess(summary["objective"], 1e-21)
            self.assertLess(summary["passes"], 500)

    def test_separation(self):
        rng = np.random.default_rng(0)
        x = self.rows(rng)
        y = rng.random(60_000) < 0.5
        self.assertEqual(fit(sparse_columns(x, y))["status"], "converged")
        own = x[:, 17].toarray().ravel()
        y[own != 0] = own[own != 0] > 0
        self.assertIn("of x[17] grow", fit(sparse_columns(x, y), status=3)["stop_reason"])


class StoppingRules(unittest.TestCase):
    def test_a_rule_of_the_user_converges_only_near_the_minimum(self):
        rng = np.random.default_rng(0)
        x = rng.normal(size=(400, 3))
        columns = {"x": x, "y": x @ [1, 2, 3] + rng.normal(size=400)}
        descent = ["--optimizer", "gd", "--lr", "0.1"]
        self.assertEqual(fit(columns, *descent, "--tol-loss", "0.1")["status"], "finished")
        self.assertEqual(fit(columns, *descent, "--tol-loss", "1e-9")["status"], "converged")
        batches = ["--optimizer", "sgd", "--lr", "1e-6", "--batch", "40", "--tol", "1e-3"]
        self.assertEqual(fit(columns, *batches)["status"], "finished")


if __name__ == "__main__":
    unittest.main()
