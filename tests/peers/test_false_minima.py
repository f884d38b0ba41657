"""In a narrow valley, every method ends at the minimum. The minima come from NumPy, in a
basis in which the columns are far from collinear."""

import json
import os
import subprocess
import unittest
from functools import partial

import h5py
import numpy as np
import scipy.sparse


def least_loss(x, y):
    x = (x / np.sqrt(np.mean(x**2, 0))).astype(float)
    return np.mean((x @ np.linalg.lstsq(x, y, rcond=None)[0] - y) ** 2)


def save(x, y):
    with h5py.File("data.h5", "w") as file:
        file["y"] = y
        if scipy.sparse.issparse(x):
            file.update({"x/data": x.data, "x/indices": x.indices, "x/indptr": x.indptr})
            file["x"].attrs["shape"] = x.shape
        else:
            file["x"] = x


class NarrowValleys(unittest.TestCase):
    def check(self, least, words, methods, slack=2e-6, may_refuse=False):
        for method in methods.split():
            command = [os.environ["SCREE"], *words, "--optimizer", method, "--json", "--overwrite", "-o", "run.h5"]
            done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
            with self.subTest(method=method, words=words):
                if may_refuse and done.returncode == 3 and "rounding hides" in done.stderr:
                    continue
                self.assertEqual(done.returncode, 0, done.stderr)
                self.assertLess(json.loads(done.stdout)["objective"], least * (1 + slack))

    def test_offsets_that_cannot_be_centred(self):
        rng = np.random.default_rng(0)
        noise, offsets = rng.normal(size=(200, 8)), 2.0**36 * rng.integers(1, 4, 8)
        x, y = noise + offsets, noise @ rng.normal(size=8) + rng.normal(size=200)
        apart = (x - offsets)[:, 1:] - np.outer((x - offsets)[:, 0], offsets[1:] / offsets[0])
        least = least_loss(np.c_[x[:, 0], apart], y)
        save(x, y)
        # Sums near 2^37 round by 3e-5 in each row, which leaves J itself uncertain by about 5e-6.
        check = partial(self.check, slack=3e-5, may_refuse=True)
        check(least, ["train", "data.h5", "--no-bias"], "auto lbfgs prox-newton newton newton-cg fista")
        check(least, ["train", "data.h5", "--no-bias", "--l1", "1e-9"], "auto fista")
        save(scipy.sparse.csr_matrix(x), y)
        least = least_loss(np.c_[x - offsets, np.ones(200)], y)
        self.check(least, ["train", "data.h5"], "auto lbfgs newton fista", slack=3e-5)

    def test_nearly_collinear_columns(self):
        rng = np.random.default_rng(1)
        apart = rng.normal(size=(100, 3))
        x = np.c_[apart[:, :2], apart[:, 0] + 1e-9 * apart[:, 2]]
        y = apart @ [1, 2, 0.1] + rng.normal(size=100)
        save(x, y)
        least = least_loss(np.c_[apart, np.ones(100)], y)
        self.check(least, ["train", "data.h5"], "auto lbfgs gd adam fista fd spsa")
        formula = ["--formula", "y = a*x[0] + b*x[1] + c*x[2] + d", "--init", "a=0,b=0,c=0,d=0"]
        self.check(least, ["train", "data.h5", *formula], "auto lbfgs gd")

    def test_a_function(self):
        valley = "1 + (a + b - 1)^2 + (1e-10 * (a - b) - 0.1)^2"
        self.check(1, ["minimize", "--objective", valley, "--init", "a=0,b=0"], "gd momentum fista")


if __name__ == "__main__":
    unittest.main()
