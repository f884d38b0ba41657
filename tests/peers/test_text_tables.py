"""Dates, totals and other things that text tables hold, against pandas and least squares."""

import unittest
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from data_case import DataCase, least_squares, parameters

RNG = np.random.default_rng(14)
EPOCH, DAY = pd.Timestamp(0, tz="UTC"), pd.Timedelta(days=1)
DATES = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%-m/%-d/%Y", "%d.%m.%Y", "%d-%b-%Y", "%B %-d, %Y", "%a, %d %b %Y"]
TIMES = {"": "D", " %H:%M": "min", " %I:%M:%S %p": "s", " %H:%M:%S.%f": "us", " %H:%M:%S %z": "s"}
ISO = {"%Y-%m-%dT%H:%M:%S%z": "s", "%Y%m%dT%H%M%S%z": "s", "%G-W%V-%u": "D", "%Y%m%d": "D"}


def sites(rows):
    a = RNG.uniform(1, 9, rows).round(2)
    y = (2 * a + RNG.normal(size=rows) + 30).round(2)
    return pd.DataFrame({"site": RNG.choice(["north", "south"], rows), "a": a, "y": y})


class TextTables(DataCase):
    def column(self, name, *words):
        self.scree("convert", *words, "-o", "out.h5", "--overwrite")
        with h5py.File("out.h5") as file:
            return file[name][:], dict(file[name].attrs)

    def predict(self, path, *words):
        self.scree("predict", "run.h5", path, *words, "-o", "out.csv", "--overwrite")
        return pd.read_csv("out.csv")["prediction"].to_numpy()

    def test_random_instants_in_every_spelling(self):
        spellings = {date + time: unit for date in DATES for time, unit in TIMES.items()} | ISO
        for spelling, unit in spellings.items():
            with self.subTest(spelling):
                instants = pd.to_datetime(RNG.integers(-(2**62), 2**62, 300), utc=True).floor(unit)
                zone = RNG.choice(["+05:30", "-08:00", "+13:00"]) if "%z" in spelling else "UTC"
                table = pd.DataFrame({"t": instants.tz_convert(zone).strftime(spelling), "n": range(300)})
                table.to_csv("t.csv", index=False, sep=RNG.choice([",", ";", "\t"]))
                days, attributes = self.column("t", "t.csv")
                np.testing.assert_allclose(days, (instants - EPOCH) / DAY, rtol=0, atol=1e-10)
                self.assertEqual(attributes, {"units": "days since 1970-01-01"})

    def test_the_order_of_dates_is_settled_late(self):
        Path("t.csv").write_text("t\n" + "01/02/2020\n" * 40000 + "01/13/2020\n")
        np.testing.assert_array_equal(self.column("t", "t.csv")[0], [18263] * 40000 + [18274])

    def test_a_trend_carries_over_to_another_spelling(self):
        table = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=72), "y": 0.25 * np.arange(72)})
        table[:60].to_csv("early.csv", index=False)
        self.train("early.csv", "--y", "y", ranks=2)
        np.testing.assert_allclose(parameters(), [0.25, -0.25 * 18262], rtol=1e-8)
        table[60:].to_csv("late.csv", index=False, date_format="%d/%m/%Y")
        self.assert_refused("line 2: .*01/03/2020.*--dates", "run.h5", "late.csv", command=("predict",))
        np.testing.assert_allclose(self.predict("late.csv", "--dates", "dmy"), table.y[60:], rtol=1e-8)

    def test_a_run_that_took_dates_or_na_as_levels_keeps_them(self):
        for levels in ["2020-01-02", "2020-05-06", "2021-01-01"], ["NA", "EU", "AS"]:
            pd.DataFrame({"k": levels * 4, "y": [1.5, 7, 2] * 4}).to_csv("t.csv", index=False)
            self.train("t.csv", "--y", "y", "--text", "k")
            np.testing.assert_allclose(self.predict("t.csv"), [1.5, 7, 2] * 4, rtol=1e-7)

    def test_totals_do_not_enter_the_fit(self):
        for rows, label in (7, "Total"), (40, "Summe"), (40, ""), (20000, "TOTAL"):
            table = sites(rows)
            total = pd.DataFrame({"site": [label], "a": table.a.sum().round(2), "y": table.y.sum().round(2)})
            pd.concat([table, total]).to_csv("t.csv", index=False)
            log = self.assert_fits(table.a, table.y, "t.csv", "--x", "a", "--y", "y")["log"]
            self.assertIn(f"left out 1 row of totals or statistics, in line {rows + 2}", log)

    def test_ordinary_last_rows_are_no_totals(self):
        for rows in RNG.integers(3, 30, 20):
            table = pd.DataFrame({"a": RNG.choice([-1, 1], rows), "b": RNG.poisson(0.7, rows)})
            table.assign(quality=RNG.choice(["good", "poor"], rows)).to_csv("t.csv", index=False)
            np.testing.assert_array_equal(self.column("a", "t.csv")[0], table.a)

    def test_predict_gives_a_line_for_each_row(self):
        table = sites(30)
        table.loc[RNG.choice(30, 8), "site"] = "# 1"
        table.to_csv("t.csv", index=False)
        slope, bias = least_squares(table.a, table.y)
        self.assert_fits(table.a, table.y, "t.csv", "--x", "a", "--y", "y")
        table.iloc[[0, 11, 29]] = None
        table.loc[30] = ["Total", table.a.sum(), table.y.sum()]
        table.to_csv("t.csv", index=False)
        np.testing.assert_allclose(self.predict("t.csv"), [*(slope * table.a[:30] + bias), np.nan], rtol=1e-7)

    def test_whole_numbers_that_a_double_would_round(self):
        for kind, base in ("i8", 2**60), ("i8", -(2**62)), ("u8", 2**63):
            labels = [base + int(i) for i in RNG.integers(0, 4, 50)]
            Path("t.csv").write_text("label\n" + "".join(f"{label}\n" for label in labels) + "NA\n")
            values, attributes = self.column("label", "t.csv")
            self.assertEqual((values.dtype, values.tolist()), (kind, [*labels, attributes["_FillValue"]]))
        Path("t.csv").write_text(f"mass\n{2**60}\n6e23\n")
        self.assertEqual(self.column("mass", "t.csv")[0].tolist(), [2.0**60, 6e23])


unittest.main()
