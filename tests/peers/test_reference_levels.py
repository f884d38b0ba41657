"""Text features against treatment coding worked in NumPy."""

import unittest

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from fitting import fit, saved

ROWS = 300


class ReferenceLevels(unittest.TestCase):
    def setUp(self):
        self.random = np.random.default_rng(2)
        self.zone, self.sex = self.random.integers(4, size=ROWS), self.random.integers(2, size=ROWS)
        self.age = self.random.normal(4000, 10, ROWS)
        self.y = self.zone - self.sex + 0.1 * self.age + self.random.normal(size=ROWS)
        self.zones = np.array([b"a", b"b", b"c", b"d", b""])

    def design(self):
        return np.column_stack([np.eye(5)[self.zone, :4], self.age, np.eye(2)[self.sex], np.ones(ROWS)])

    def train(self, *options, **more):
        columns = {"zone": self.zones[self.zone], "age": self.age, "sex": np.array([b"f", b"m"])[self.sex]}
        table = fit(columns | {"y": self.y} | more, "--x", "zone,age,sex", "--y", "y", *options)["coefficients"]
        return np.array([[row["value"], row["std_error"]] for row in table], float).T

    def check(self, found, references, design, y):
        """Least squares without the references' columns."""
        kept = np.delete(np.arange(design.shape[1]), references)
        inverse = np.linalg.pinv(design[:, kept])
        variance = np.sum((y - design[:, kept] @ inverse @ y) ** 2) / (len(y) - len(kept))
        assert_array_equal(found[:, references], 0)
        assert_allclose(found[:, kept], [inverse @ y, np.sqrt(variance * np.sum(inverse**2, 1))], rtol=1e-6)

    def test_first_levels_are_the_references(self):
        for options in [[], ["--optimizer", "lbfgs"], ["--bounds", "age=0:"], ["--constraint", "age >= 0"]]:
            found = self.train(*options)
            self.check(found, [0, 5], self.design(), self.y)
            assert_array_equal(saved("params/weight"), [found[0, :-1]])

    def test_each_output_has_them(self):
        y = np.column_stack([self.y, 1e9 + self.random.normal(size=ROWS)])
        found = self.train(y=y)
        self.check(found[:, [*range(7), 14]], [0, 5], self.design(), y[:, 0])
        found[0, 15] -= 1e9
        self.check(found[:, [*range(7, 14), 15]], [0, 5], self.design(), y[:, 1] - 1e9)

    def test_without_a_bias_the_first_feature_keeps_its_levels(self):
        self.check(self.train("--no-bias"), [5], self.design()[:, :-1], self.y)

    def test_rows_without_a_level_are_the_reference(self):
        self.check(self.train("--missing", "mean"), [0, 5], self.design(), self.y)
        self.zone[:3] = 4
        self.check(self.train("--missing", "mean"), [5], self.design(), self.y)

    def test_a_level_without_weight_is_passed_over(self):
        used = self.zone > 0
        found = self.train("--weights", "w", w=1.0 * used)
        self.assertTrue(np.isnan(found[1, 0]))
        self.check(found[:, 1:], [0, 4], self.design()[used, 1:], self.y[used])

    def test_bounds_and_constraints_are_on_differences(self):
        for options in [["--bounds", "zone=c=:0"], ["--constraint", '"zone=c" <= 0']]:
            found = self.train(*options)
            assert_allclose(np.nan_to_num(found[:, 2]), 0, atol=1e-9)
            self.check(np.delete(found, 2, 1), [0, 4], np.delete(self.design(), 2, 1), self.y)

    def test_bounds_choose_another(self):
        found = self.train("--bounds", "zone=a=:,zone=c=0:0")
        self.check(np.nan_to_num(found), [2, 5], self.design(), self.y)

    def test_a_penalty_keeps_all_levels(self):
        self.assertAlmostEqual(self.train("--l2", "0.01")[0, :4].sum(), 0)

    def test_softmax(self):
        self.age -= 4000
        self.y = (self.zone + self.random.integers(5, size=ROWS)) % 3
        values, errors = self.train()
        order = np.column_stack([np.arange(21).reshape(3, 7), [21, 22, 23]])
        assert_array_equal(values[order[:, [0, 5]]], 0)
        order, design = np.delete(order, [0, 5], 1), np.delete(self.design(), [0, 5], 1)
        p = softmax(design @ values[order].T, 1)
        assert_allclose(design.T @ (p - np.eye(3)[self.y]), 0, atol=1e-4)
        information = sum(np.kron(np.diag(q) - np.outer(q, q), np.outer(x, x)) for q, x in zip(p, design, strict=True))
        assert_allclose(errors[order.ravel()] ** 2, np.diag(np.linalg.pinv(information, 1e-10)), rtol=1e-6)


if __name__ == "__main__":
    unittest.main()
