"""--validation: which rows it holds out, and that all who show their loss agree with NumPy."""

import unittest
from pathlib import Path

import h5py
import numpy as np

from data_case import DataCase, parameters, write


def rows(path, count):
    rng = np.random.default_rng(count)
    x = rng.normal(size=(count, 2))
    y = (np.column_stack([x.sum(1), x[:, 0]]) + rng.standard_t(3, (count, 2))) * [1000, 0.01]
    return write(path, x=x, y=y[:, 0], both=y, w=rng.random(count))


class Validation(DataCase):
    def setUp(self):
        for path, count in (("d.h5", 200), ("v1.h5", 30), ("v2.h5", 50)):
            rows(path, count)

    def report(self, *words):
        self.scree("report", "run.h5", *words, "-o", "page.html", "--overwrite")
        return Path("page.html").read_text()

    def test_several_files(self):
        repeated = self.train("d.h5", "--validation", "v1.h5", "--validation", "v2.h5")
        self.assertEqual((repeated["rows"], repeated["validation"]), (200, self.evaluate("v1.h5", "v2.h5")))
        matched = self.train("--validation", "v?.h5", "d.h5", ranks=2)["validation"]
        np.testing.assert_allclose([matched["rows"], matched["loss"]], [80, repeated["validation"]["loss"]])
        self.assertEqual(self.train("d.h5", "--validation", rows("w[1].h5", 9))["validation"]["rows"], 9)

    def test_mistakes(self):
        for message, words in {
            "both before and after": "d.h5 --validation v1.h5 v2.h5",
            "files or one fraction": "d.h5 --validation v1.h5 --validation 0.2",
            "between 0 and 1": "d.h5 --validation 0",
        }.items():
            self.assertIn(message, self.scree("train", *words.split(), "-o", "no.h5", status=2).stderr)
        self.assert_refused(r"none\*.h5", "d.h5", "--validation", "none*.h5")
        overwriting = self.scree("train", "d.h5", "--validation", "v?.h5", "--overwrite", "-o", "v2.h5", status=1)
        self.assertIn("input", overwriting.stderr)

    def test_the_split_has_its_own_seed(self):
        def fit(*words):
            self.train("d.h5", "--validation", 0.3, *words)
            return parameters()

        np.testing.assert_allclose(fit("--seed", 1), fit())
        self.assertFalse(np.allclose(fit("--split-seed", 1), fit()))

    def test_one_loss_everywhere(self):
        model = "--y both --weights w --hidden 4 --precision f64 --loss huber --loss-scale 0.5 --epochs 3"
        summary = self.train("d.h5", *model.split(), "--validation", "v2.h5")
        self.scree("predict", "run.h5", "v2.h5", "-o", "out.h5", "--overwrite")
        with h5py.File("run.h5") as run, h5py.File("out.h5") as out, h5py.File("v2.h5") as data:
            size = np.abs(out["prediction"][:] - data["both"]) / run["scaling/y_scale"]
            loss = np.average(np.where(size < 0.5, size**2, size - 0.25).mean(1), weights=data["w"])
            traced = run["trace/validation_loss"][-1]
        np.testing.assert_allclose([traced, summary["validation"]["loss"], self.evaluate("v2.h5")["loss"]], loss)
        np.testing.assert_allclose(self.evaluate("d.h5")["loss"], summary["objective"])
        self.assertTrue(summary["weighted"] and summary["validation"]["weighted"])
        for text in (self.scree("eval", "run.h5", "v2.h5").stdout, self.scree("info", "run.h5").stdout, self.report()):
            self.assertIn("(weighted, of standardised targets)", text)
        self.assertNotIn("weighted", self.train("d.h5"))

    def test_reports_draw_held_out_rows(self):
        self.train("d.h5", "--first-rows", 0.5)
        self.assertIn("100 of the 100 training rows", self.report())
        self.train("d.h5", "--first-rows", 0.5, "--validation", 0.2, "--split-seed", 4)
        self.assertIn("20 of the 20 held-out rows", self.report())
        self.assertIn("30 of the 30 rows of v1.h5", self.report("--data", "v1.h5"))
        self.train("d.h5", "--validation", "v?.h5")
        self.assertIn("80 of the 80 held-out rows", self.report())
        rows("v1.h5", 31)
        self.assertIn("200 of the 200 training rows", self.report())


unittest.main()
