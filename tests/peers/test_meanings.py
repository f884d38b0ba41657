"""What numbers stand for: R's missing values, named columns, labels, amounts and categories."""

import unittest
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import scipy.sparse as sp

from data_case import DataCase, least_squares, parameters, write

RNG = np.random.default_rng(8)
ROWS = 240
X = RNG.integers(0, 100, (ROWS, 4)) * (RNG.random((ROWS, 4)) < 0.6)
Y = X @ RNG.normal(size=4) + RNG.normal(size=ROWS)
GENES = np.array(["CD4", "CD8A", "GAPDH", "XIST"])


def with_mark(values, row, mark, kind):
    return np.where(np.arange(ROWS) == row, mark, values).astype(kind)


class MissingInR(DataCase):
    def test_rhdf5(self):
        flags, words = X[:, 2] % 2, np.where(X[:, 3] % 2, "odd", "even")
        matrix = np.column_stack([with_mark(X[:, 0], 0, -(2**31), "i4"), X[:, 1].astype("i4")])
        path = write("r.h5", m=matrix, flag=with_mark(flags, 1, -128, "i1"), word=with_mark(words, 2, "NA", "S4"), y=Y)
        with h5py.File(path, "a") as file:
            file["m"].attrs["rhdf5-NA.OK"] = file["word"].attrs["as.na"] = [1]
            file["flag"].attrs["storage.mode"] = "logical"
        x = np.column_stack([X[:, :2], flags])
        self.assert_fits(x[2:], Y[2:], path, "--x", "m,flag")
        self.assertEqual(self.train(path, "--x", "m,flag,word")["rows"], ROWS - 3)

    def test_data_frames_carry_no_mark(self):
        logical = h5py.enum_dtype({"FALSE": 0, "TRUE": 1, "NA": 2}, basetype="u1")
        table = np.zeros(ROWS, [("count", "i4"), ("big", "i8"), ("flag", logical), ("y", "f8"), ("label", "i4")])
        table["count"], table["big"] = with_mark(X[:, 0], 0, -(2**31), "i4"), with_mark(X[:, 1], 1, -(2**63), "i8")
        table["flag"], table["y"] = with_mark(X[:, 2] % 2, 2, 2, "u1"), Y
        table["label"] = with_mark(X[:, 3] % 3, ROWS - 1, -(2**31), "i4")
        x = np.column_stack([X[:, :2], X[:, 2] % 2])
        self.assert_fits(x[3:], Y[3:], write("frame.h5", d=table), "--x", "count,big,flag", "--y", "y", ranks=2)
        self.assertIn("3 classes", self.train("frame.h5", "--x", "y", "--y", "label")["log"])
        self.assertEqual(self.evaluate("frame.h5")["rows"], ROWS - 1)
        paths = write("whole.h5", d=table[3:]), write("gaps.h5", d=table[:3])
        self.assert_fits(x[2:, :2], Y[2:], *paths, "--x", "count,big", "--y", "y", "--memory", "2K")


def write_anndata(path, order, sparse=False, names=GENES, rows=slice(None)):
    x = X[rows][:, order].astype("f4")
    with h5py.File(write(path, **{"obs/age": Y[rows], "layers/counts": x}), "a") as file:
        file["var/gene"] = names[order].astype(object)
        file["var"].attrs["_index"] = "gene"
        if sparse:
            matrix = sp.csr_matrix(x)
            file["X/data"], file["X/indices"], file["X/indptr"] = matrix.data, matrix.indices, matrix.indptr
            file["X"].attrs["shape"] = x.shape
        else:
            file["X"] = x
    return path


class GeneNames(DataCase):
    def assert_loss(self, path, columns):
        residuals = X[:, columns] @ parameters()[:-1] + parameters()[-1] - Y
        self.assertAlmostEqual(self.evaluate(path)["loss"] / np.mean(residuals**2), 1, places=6)

    def test_other_orders_and_further_genes(self):
        for sparse in False, True:
            self.train(write_anndata("a.h5ad", [2, 0, 1], sparse), "--y", "age")
            self.assert_loss(write_anndata("b.h5ad", [3, 1, 2, 0], True), [2, 0, 1])
            self.assert_loss(write_anndata("b.h5ad", [1, 3, 0, 2]), [2, 0, 1])
        with h5py.File("run.h5") as run:
            self.assertEqual(list(run["data/features"].asstr()), ["GAPDH", "CD4", "CD8A"])
        self.train("a.h5ad", "--x", "layers/counts[1],layers/counts[0]", "--y", "age")
        self.assert_loss("b.h5ad", [0, 2])

    def test_several_training_files_and_warm_starts(self):
        for sparse in False, True:
            first = write_anndata("a.h5ad", [0, 1, 2], sparse, rows=slice(100))
            second = write_anndata("b.h5ad", [2, 3, 0, 1], sparse, rows=slice(100, None))
            self.assert_fits(X[:, :3], Y, first, second, "--y", "age", "--tol", "1e-15", ranks=1 + sparse)
        self.scree("train", first, "--y", "age", "-o", "start.h5")
        self.assert_fits(X[:, :3], Y, write_anndata("c.h5ad", [2, 1, 0]), "--init-from", "start.h5")

    def test_absent_and_repeated_genes_are_refused(self):
        self.train(write_anndata("a.h5ad", [0, 1, 2]), "--y", "age")
        for order in [0, 1, 3], [0, 2, 1, 2]:
            path = write_anndata("b.h5ad", order)
            self.assert_refused(r"b.h5ad: /X: lacks or repeats 1 .*GAPDH", "run.h5", path, command=["predict"])
        self.assert_loss(write_anndata("plain.h5ad", [0, 1, 2], names=np.array(["0", "1", "2"])), [0, 1, 2])


class Targets(DataCase):
    def test_labels_that_doubles_cannot_tell_apart(self):
        classes = np.arange(ROWS) % 3
        x = np.eye(3)[classes]
        for first, kind in (2**53, "i8"), (2**64 - 3, "u8"), (-(2**62), "i8"):
            labels = np.array([first + int(k) for k in classes], kind)
            self.train(write("d.h5", x=x, y=labels), "--l2", "0.01", ranks=1 + (kind == "u8"))
            self.assertEqual(self.evaluate("d.h5")["accuracy"], 1)
            self.scree("predict", "run.h5", "d.h5", "-o", "out.csv", "--overwrite")
            self.assertEqual(list(pd.read_csv("out.csv", dtype=str)["prediction"]), [str(label) for label in labels])

    def test_long_labels_in_text_with_a_gap(self):
        Path("d.csv").write_text("x,y\n0.5,\n" + "".join(f"{i % 2},{2**60 + i % 2}\n" for i in range(20)))
        self.assertIn("20 rows, 1 feature (x), 2 classes", self.train("d.csv", "--y", "y", "--l2", "0.01")["log"])
        self.assertEqual(self.evaluate("d.csv")["accuracy"], 1)

    def test_classes_or_amounts(self):
        steps = np.arange(600)
        cases = [
            ("classes", steps % 30),
            ("classes", 1 + RNG.integers(0, 60, 600)),
            ("classes", np.delete(np.arange(41), 13)[steps % 40]),
            ("amounts", 18 + steps % 30),
            ("amounts", 5 * (steps % 30)),
            ("amounts", steps),
            ("amounts", np.repeat(np.arange(25), np.ceil(150 * 0.8 ** np.arange(25)).astype(int))),
        ]
        for task, y in cases:
            summary = self.train(write("d.h5", x=RNG.normal(size=(len(y), 1)), y=y))
            self.assertEqual(summary["model"], "softmax" if task == "classes" else "linear")
            self.assertIn(f"are taken as {task}", summary["log"].splitlines()[0])
        self.assertEqual(self.train("d.h5", "--memory", "1K", ranks=2)["model"], "linear")


class Categories(DataCase):
    def test_text_on_numbers(self):
        dose = np.float32([0.1, 0.25, 10])[X[:, 0] % 3]
        path = write("d.h5", dose=dose, site=X[:, 1] % 2 + 2**60, y=Y, grade=100 + X[:, 2] % 25)
        self.train(path, "--x", "dose,site", "--y", "y", "--text", "dose", "--text", "/site")
        with h5py.File("run.h5") as run:
            names = list(run["data/features"].asstr())
        self.assertEqual(names, ["dose=0.1", "dose=0.25", "dose=10", f"site={2**60}", f"site={2**60 + 1}"])
        x = np.column_stack([np.eye(3)[X[:, 0] % 3, 1:], X[:, 1] % 2])
        np.testing.assert_allclose(parameters()[[1, 2, 4, 5]], least_squares(x, Y), atol=1e-8)
        self.assertIn("25 classes", self.train(path, "--x", "y", "--y", "grade", "--text", "grade")["log"])
        self.assert_refused("no dataset or column 'doze'.*--text", path, "--y", "y", "--text", "doze")


if __name__ == "__main__":
    unittest.main()
