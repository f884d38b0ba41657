"""Constrained minima against published values, chosen optima and SLSQP: test_constraints.py [PROBLEMS OF EACH KIND]."""

import sys
import unittest

import numpy as np
from scipy.special import expit

import constrained_problems as problems
from fitting import fit

COUNT = int(sys.argv[1]) if len(sys.argv) > 1 else 8


def seeds(kind):
    return (np.random.default_rng([kind, seed]) for seed in range(COUNT))


class Functions(unittest.TestCase):
    def assert_solved(self, problem, tolerance):
        summary = problems.solve(problem)
        with self.subTest():
            self.assertTrue(problems.is_solved(problem, summary, tolerance), (problem, summary))

    def test_convex(self):
        for rng in seeds(1):
            problem = problems.convex(rng)
            self.assert_solved(problem, 1e-7)
            self.assert_solved(problems.rescaled(problem, rng), 1e-7)

    def test_far_from_zero(self):
        for rng in seeds(2):
            while (problem := problems.convex(rng))["bounds"]:
                pass
            self.assert_solved(problems.shifted(problem, rng), 1e-5)

    def test_infeasible(self):
        for curved, words in (False, "is infeasible"), (True, "is locally infeasible"):
            for rng in seeds(3):
                problem = problems.rescaled(problems.infeasible(rng, curved), rng)
                summary = problems.solve(problem)
                with self.subTest(problem):
                    self.assertEqual(summary["exit"], 3)
                    self.assertIn(words, summary["stop_reason"])

    def test_never_worse_than_a_feasible_start(self):
        for rng in seeds(4):
            x, y = rng.normal(size=2) * 3
            problem = {
                "objective": "sin(3*x0) + cos(2*x1) + x0/10",
                "start": {"x0": x, "x1": y},
                "constraints": [f"x0^2 + x1^2 == {float(x * x + y * y)!r}"],
                "least": np.sin(3 * x) + np.cos(2 * y) + x / 10,
            }
            self.assert_solved(problem, 1e-9)


class Models(unittest.TestCase):
    def test_regressions(self):
        for rng in seeds(5):
            columns, options, least = problems.regression(rng)
            self.assertAlmostEqual(fit(columns, *options)["objective"], least, delta=1e-7 * abs(least))

    def test_many_badly_scaled_columns(self):
        rng = np.random.default_rng(6)
        x, y = rng.normal(size=(1200, 520)), rng.normal(size=1200)
        x[:, 3:] *= 10 ** rng.uniform(-4, 4, 517)
        free = np.c_[x[:, 1] - x[:, 0], x[:, 2:] / x[:, 2:].std(axis=0), np.ones(1200)]
        least = np.linalg.lstsq(free, y - x[:, 0], rcond=None)[1][0] / 1200
        summary = fit({"x": x, "y": y}, "--constraint", "weight[0] + weight[1] == 1")
        self.assertAlmostEqual(summary["objective"], least, delta=1e-10)

    def test_huge_cell_and_separation(self):
        rng = np.random.default_rng(7)
        x = rng.normal(size=(300, 3))
        y = 1.0 * (rng.random(300) < expit(x @ [0.5, 0.3, -1]))
        constraint = "--constraint", "weight[0] + weight[1] == 1"
        others = fit({"x": x[1:], "y": y[1:]}, *constraint)["objective"]
        x[0, 2], y[0] = 1e37, 0  # any negative weight fits this row exactly
        self.assertAlmostEqual(fit({"x": x, "y": y}, *constraint)["objective"], others * 299 / 300, delta=1e-10)
        x[:, 2] = y * (np.arange(300) < 20)
        self.assertIn("separated", fit({"x": x, "y": y}, *constraint, status=3)["stop_reason"])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1], verbosity=2)
