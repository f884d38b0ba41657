"""Text of many levels and sparse rows with offsets give the fits that NumPy finds on dense columns."""

import unittest

import h5py
import numpy as np
import scipy.sparse
from scipy.special import expit, softmax

from data_case import DataCase, least_squares, parameters, write, write_sparse

L2 = 1e-3


def ridge(x, y, weight):
    """The weights and then the bias, with the least mean of squares plus L2 / 2 times the weights' squares."""
    share = weight / weight.sum()
    centred = x - share @ x
    slopes = np.linalg.solve(centred.T * share @ centred + L2 / 2 * np.eye(x.shape[1]), centred.T * share @ y)
    return np.append(slopes, share @ y - share @ x @ slopes)


def names(codes):
    """A negative code is a missing value."""
    return np.array([b"L%03d" % code if code >= 0 else b"" for code in codes])


class ManyLevels(DataCase):
    def setUp(self):
        rng, rows = np.random.default_rng(0), 3000
        self.zone, self.kind = np.arange(rows) % 60, (rng.random(rows) < 0.8) * 1
        self.time, self.size = 1e6 + 50 * rng.random(rows), rng.normal(size=rows).astype("f4")
        self.y = rng.normal(size=60)[self.zone] + self.kind + (self.time - 1e6) / 20 + rng.normal(self.size)
        self.weight = rng.integers(0, 3, rows) * 1.0

    def save(self, path):
        columns = {"time": self.time, "zone": names(self.zone), "size": self.size, "kind": names(self.kind)}
        return write(path, y=self.y, w=self.weight, **columns)

    def dense(self):
        return np.c_[self.time, self.zone[:, None] == np.arange(60), self.size, self.kind[:, None] == [0, 1]]

    def check_fit(self, x, *words, **options):
        common = ["--x", "time,zone,size,kind", "--y", "y", "--weights", "w", "--l2", L2]
        self.train(self.save("d.h5"), *common, *words, **options)
        found, right = parameters(), ridge(x, self.y, self.weight)
        np.testing.assert_allclose(found[:-1], right[:-1], atol=2e-4)
        np.testing.assert_allclose(x @ found[:-1] + found[-1], x @ right[:-1] + right[-1], atol=5e-4)

    def test_methods_ranks_and_streaming(self):
        for method in ["auto", "newton", "lbfgs", "newton-cg"]:
            with self.subTest(method):
                self.check_fit(self.dense(), "--optimizer", method, "--tol", 1e-13)
        self.check_fit(self.dense(), "--memory", "40K", ranks=2)

    def test_any_number_of_ranks_gives_the_same_bits(self):
        self.check_fit(self.dense(), "--reproducible")
        alone = parameters()
        self.check_fit(self.dense(), "--reproducible", ranks=3)
        np.testing.assert_array_equal(parameters(), alone)

    def test_filling_gives_means_and_no_level(self):
        self.zone[5:3000:97], self.size[::31] = -1, np.nan
        x = self.dense()
        self.check_fit(np.where(np.isnan(x), np.nanmean(x, 0), x), "--missing", "mean")

    def test_unseen_levels_count_as_none_and_missing_ones_predict_nothing(self):
        self.check_fit(self.dense())
        self.zone[[3, 700]], self.zone[2000] = 99, -1
        right = self.dense() @ parameters()[:-1] + parameters()[-1]
        right[2000] = np.nan
        self.scree("predict", "run.h5", self.save("new.h5"), "-o", "predicted.h5")
        with h5py.File("predicted.h5") as file:
            np.testing.assert_allclose(file["prediction"][:].ravel(), right, atol=1e-8)
        square = np.average(np.delete((right - self.y) ** 2, 2000), weights=np.delete(self.weight, 2000))
        self.assertAlmostEqual(self.evaluate("new.h5", "--weights", "w")["rmse"], np.sqrt(square))


class FewUpdates(DataCase):
    """Each is at its minimum, and would take several times the updates with a poorer estimate of the curvature."""

    def test_nested_levels(self):
        rng, rows = np.random.default_rng(2), 20000
        town, make = (400 * rng.random(rows) ** 2).astype(int), (100 * rng.random(rows) ** 2).astype(int)
        codes = {"a": town, "b": town // 20, "c": make}
        x = scipy.sparse.hstack(
            [scipy.sparse.csr_matrix((np.ones(rows), (np.arange(rows), c))) for c in codes.values()]
        )
        y = rng.poisson(np.exp(x @ rng.normal(0, 0.3, x.shape[1])))
        path = write("d.h5", y=y, **{name: names(code) for name, code in codes.items()})
        summary = self.train(path, "--y", "y", "--model", "poisson", "--l2", 1e-5, "--optimizer", "lbfgs")
        weights, bias = parameters()[:-1], parameters()[-1]
        np.testing.assert_allclose((np.exp(x @ weights + bias) - y) @ x / rows + 1e-5 * weights, 0, atol=1e-7)
        self.assertLess(summary["updates"], 30)

    def test_many_classes(self):
        rng, rows, classes = np.random.default_rng(3), 3000, 100
        y = rng.integers(0, classes, rows)
        x = rng.normal(size=(classes, 5))[y] + rng.normal(size=(rows, 5))
        summary = self.train(write("d.h5", x=x, y=y), "--model", "softmax", "--optimizer", "lbfgs")
        with h5py.File("run.h5") as run:
            miss = softmax(x @ run["params/weight"][:].T + run["params/bias"][:], 1) - np.eye(classes)[y]
        np.testing.assert_allclose(miss.T @ np.c_[x, np.ones(rows)] / rows, 0, atol=1e-6)
        self.assertLess(summary["updates"], 80)


class SparseOffsets(DataCase):
    def setUp(self):
        self.rng = np.random.default_rng(1)
        self.x = self.rng.normal(size=(3000, 6)) * (self.rng.random((3000, 6)) < 0.2)
        self.x[:, 2] = self.rng.integers(0, 256, 3000) / 64
        self.z = self.x @ [1, -1, 1, 0, 0.5, 0] - 2
        self.offset = 1.7e9 * (np.arange(6) == 2)

    def test_timestamps_even_if_stored_in_two_parts(self):
        y = self.rng.normal(self.z)
        whole = scipy.sparse.csr_matrix(self.x + self.offset)
        parts = {"data": whole.data.repeat(2) / 2, "indices": whole.indices.repeat(2), "indptr": 2 * whole.indptr}
        for path in [write_sparse("whole.h5", whole, y), write_sparse("parts.h5", whole, y, **parts)]:
            for words in ["lbfgs", "newton", "newton --memory 40K"]:
                with self.subTest(path=path, words=words):
                    self.train(path, "--optimizer", *words.split())
                    np.testing.assert_allclose(parameters()[:-1], least_squares(self.x, y)[:-1], atol=1e-4)

    def test_a_far_cell_is_named_on_any_ranks(self):
        x = scipy.sparse.random(20000, 300, 0.01, "lil", random_state=0, data_rvs=np.ones)
        x[12345, 7] = 99
        path = write_sparse("d.h5", x.tocsr(), self.rng.normal(size=20000))
        for ranks in 1, 2:
            notes = " ".join(self.train(path, "--l2", 1, ranks=ranks)["notes"])
            self.assertIn("x[7] is 99 in row 12346 of d.h5, where its other values lie from 0 to 1", notes)

    def test_rows_without_their_timestamp(self):
        """Those rows are certain of their class, so the others alone decide the fit."""
        y = (self.rng.random(3000) < expit(self.z)) * 1
        x = self.x + self.offset
        x[::100, 2], y[::100] = 0, 0
        self.train(write_sparse("d.h5", scipy.sparse.csr_matrix(x), y), ranks=2)
        weights, bias = parameters()[:-1], parameters()[-1]
        stamped = x[:, 2] > 0
        miss = (expit(x @ weights + bias) - y)[stamped]
        np.testing.assert_allclose(miss @ np.c_[self.x, np.ones(3000)][stamped] / 3000, 0, atol=1e-4)


if __name__ == "__main__":
    unittest.main()
