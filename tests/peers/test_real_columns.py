"""Text, missing values and identifiers, in tables made here and in the reference data."""

import os
import unittest
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from data_case import DataCase, parameters, write

RNG = np.random.default_rng(6)
ROWS = 101
REFERENCE = Path(os.environ["SCREE_REFERENCE_DATA"])


def saved_record():
    with h5py.File("run.h5") as run:
        return run["data/schema"][()], run["data/fingerprint"][()]


class Columns(DataCase):
    def setUp(self):
        self.table = pd.DataFrame({"id": range(1, ROWS + 1), "size": RNG.normal(5, 1, ROWS)})
        self.table["soil"] = np.sort(RNG.choice(["sand", "clay", "loam"], ROWS))
        self.table["grade"] = RNG.choice(["1", "2", "2b"], ROWS)
        self.table["plant"] = np.where(self.table["size"] + RNG.normal(size=ROWS) > 5, "rose", "fern")

    def test_predict_matches_names_and_keeps_every_row(self):
        self.table.to_csv("plants.csv", index=False)
        self.assertIn("id (a row index)", self.train("plants.csv", "--y", "plant", "--l2", "0.01")["log"])
        Path("new.csv").write_text("grade,extra,soil,size\n2,a,clay,9\n1,b,peat,1\n1,c,sand,\n")
        log = self.scree("predict", "run.h5", "new.csv", "-o", "out.h5").stderr
        self.assertRegex(log, r"new.csv: soil has levels not seen in training \(peat\) in 1 row")
        scores = np.array([[9, 1, 0, 0, 0, 1, 0, 1], [1, 0, 0, 0, 1, 0, 0, 1], [np.nan] * 8]) @ parameters()
        with h5py.File("out.h5") as out:
            self.assertEqual(list(out["prediction"].asstr()), ["rose", "fern", ""])
            np.testing.assert_allclose(out["probability"][:, 1], 1 / (1 + np.exp(-scores)))
        self.table.drop(columns="soil").to_csv("less.csv")
        self.assert_refused("less.csv: no dataset or column 'soil'", "less.csv", command=("predict", "run.h5"))
        self.table.loc[7, "plant"] = "moss"
        self.table.to_csv("moss.csv")
        unseen = r"moss.csv: plant, row 8 .*'moss' is not among the run's classes \(fern, rose\)"
        self.assert_refused(unseen, "plants.csv", "--y", "plant", "--validation", "moss.csv")

    def test_nothing_learnt_depends_on_ranks_or_memory(self):
        self.table.loc[::7, "size"], self.table.loc[::9, "soil"], self.table.loc[3, "plant"] = None, None, None
        self.table.to_csv("gaps.csv", index=False)
        words = "gaps.csv --y plant --missing mean --validation 0.2 --l2 0.01 --reproducible".split()
        summary = self.train(*words)
        self.assertEqual((summary["rows"], summary["rows_dropped"]), (80, 1))
        record, fit = saved_record(), parameters()
        for ranks, more in ((3, []), (7, []), (2, ["--memory", "2K"])):
            other = self.train(*(words[:-1] if more else words), *more, ranks=ranks)
            self.assertEqual(saved_record(), record)
            np.testing.assert_allclose(parameters(), fit, rtol=1e-9 if more else 0)
            self.assertAlmostEqual(other["validation"]["loss"], summary["validation"]["loss"], places=9)

    def test_missing_values(self):
        x, y = RNG.normal(size=(ROWS, 2)) + [1e3, 0], RNG.normal(size=ROWS)
        x[40:, 0] = np.nan
        path = write("gaps.h5", wide=x[:, 0], deep=x[:, 1], y=y)
        words = [path, "--x", "wide,deep"]
        self.assert_refused(r"61 of its 101 rows have a missing value, in /wide \(61\).*--missing mean", *words)
        self.assert_refused(r"gaps.h5: /wide, row 41 .*missing", *words, "--missing", "error")
        self.assertEqual(self.assert_fits(x[:40], y[:40], *words, "--missing", "drop")["rows_dropped"], 61)
        summary = self.assert_fits(np.where(np.isnan(x), np.nanmean(x, 0), x), y, *words, "--missing", "mean")
        self.assertAlmostEqual(self.evaluate(path)["loss"], summary["objective"])

    def test_an_empty_column_is_left_out(self):
        x, y = RNG.normal(size=(ROWS, 2)), RNG.normal(size=ROWS)
        pd.DataFrame({"a": x[:, 0], "notes": None, "b": x[:, 1], "Crop Yield": y}).to_csv("notes.csv")
        for memory in ("1M", "1K"):
            summary = self.assert_fits(x, y, "notes.csv", "--y", "crop_yield", "--memory", memory)
            self.assertIn("left out notes (empty)", summary["log"])

    def test_the_task_comes_from_the_values(self):
        x, steps = RNG.normal(size=(1100, 1)), np.arange(1100.0)
        path = write(
            "tasks.h5", x=x, two=steps % 2 * 8 - 1, few=steps % 20, some=steps % 21, many=steps, half=steps % 2 / 2
        )
        for name, model in (
            ("two", "logistic"),
            ("few", "softmax"),
            ("some", "softmax"),
            ("many", "linear"),
            ("half", "linear"),
        ):
            self.assertEqual(self.train(path, "--y", name)["model"], model)


@unittest.skipUnless(REFERENCE.is_dir(), f"no reference data at {REFERENCE}")
class Reference(DataCase):
    def test_regressions(self):
        for name, y, rows, r2 in (
            ("housing", "median_house_value", 20433, 0.646464),
            ("winequality-red", "quality", 1599, 0.360552),
        ):
            path = REFERENCE / f"tables/{name}.csv"
            self.assertEqual(self.train(path, "--y", y, "--model", "linear")["rows"], rows)
            self.assertAlmostEqual(self.evaluate(path)["r2"], r2, places=6)

    def test_penguins(self):
        summary = self.train(REFERENCE / "tables/penguins.csv", "--y", "species", "--l2", "0.01")
        self.assertEqual((summary["rows"], summary["rows_dropped"]), (333, 11))

    def test_titanic(self):
        path = REFERENCE / "hdf5/vaex_titanic.hdf5"
        self.assert_refused(r"missing value, in body \(1188\), cabin \(1014\)", path, "--y", "survived")
        self.assertEqual(self.train(path, "--y", "survived", "--x", "pclass,sex,age,embarked")["rows"], 1044)
        self.assertGreater(self.evaluate(path)["accuracy"], 0.77)

    def test_agaricus(self):
        self.train(REFERENCE / "tables/agaricus.txt.train", "--l2", "1e-4")
        self.assertGreater(self.evaluate(REFERENCE / "tables/agaricus.txt.test")["accuracy"], 0.99)


if __name__ == "__main__":
    unittest.main(verbosity=2)
