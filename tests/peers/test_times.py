"""An instant means the same in every unit, origin, calendar and zone. cftime is the reference."""

import json
import shutil
import unittest
from pathlib import Path

import cftime
import h5py
import numpy as np
import pandas as pd

from data_case import DataCase, parameters, write

RNG = np.random.default_rng(14)
DAYS = np.arange(60.0)
NOISE = RNG.normal(size=60)
Y = 0.5 * DAYS + NOISE


def write_times(path, times, units, calendar=None, **others):
    with h5py.File(write(path, t=times, **others), "a") as file:
        file["t"].attrs.update({"units": units} | ({"calendar": calendar} if calendar else {}))
    return path


class Times(DataCase):
    def learn_identity(self, units, calendar=None):
        """A run whose prediction is the time, in these units."""
        self.train(write_times("first.h5", DAYS, units, calendar, y=DAYS), "--y", "y", "--model", "linear", "--no-bias")

    def predict(self, *paths):
        self.scree("predict", "run.h5", *paths, "-o", "out.h5", "--overwrite")
        with h5py.File("out.h5") as out:
            return out["prediction"][:].ravel()

    def test_random_units_and_origins_in_every_calendar(self):
        def units():
            step = RNG.choice(["days", "hours", "minutes", "seconds", "milliseconds"])
            year, month, day, hour, minute = RNG.integers([1, 1, 15, 0, 0], [2400, 13, 29, 24, 60])
            zone = RNG.choice(["", "Z", " +05:30", " -08:00"])
            return f"{step} since {year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:07{zone}"

        real = ["standard", "gregorian", "proleptic_gregorian", "julian"]
        for calendars in real, real[::-1], ["noleap", "365_day"], ["all_leap", "366_day"], ["360_day"]:
            first, paths, expected = units(), [], []
            self.learn_identity(first, calendars[0])
            for i, calendar in enumerate(calendars * 6):
                other, times = units(), RNG.integers(0, 1000, 3)
                dates = cftime.num2date(times, other, calendar)
                dates = [date.change_calendar(calendars[0]) if calendar in real else date for date in dates]
                expected.extend(cftime.date2num(dates, first, calendars[0]))
                paths.append(write_times(f"{i}.h5", times, other, calendar))
            np.testing.assert_allclose(self.predict(*paths), expected, rtol=1e-12)

    def test_spellings(self):
        self.learn_identity("hours since 2000-01-01")
        hours = {
            "days since 2000-1-2": 48,
            "Hours since 2000-01-01T06:30:00.000000000Z": 7.5,
            "hr since 20000102T0600": 31,
            "s since 2000-01-01 0:59:58.5 -6:00": 7 - 0.5 / 3600,
            "min after 1999-12-31 23:59 UTC": 0,
            "weeks since 2000-02": (31 + 7) * 24,
        }
        paths = [write_times(f"{i}.h5", [1], units) for i, units in enumerate(hours)]
        np.testing.assert_allclose(self.predict(*paths), list(hours.values()), atol=1e-9)

    def test_months_and_durations(self):
        self.learn_identity("months since 1960-01-01")
        np.testing.assert_allclose(self.predict(write_times("b.h5", [2], "years since 1961-03-01")), 38)
        self.learn_identity("days")
        np.testing.assert_allclose(self.predict(write_times("b.h5", [36], "hours"), write("c.h5", t=[2])), [1.5, 2])

    def test_what_has_no_common_measure_is_refused(self):
        self.learn_identity("days since 2000-01-01")
        for units, calendar, cause in (
            ("days since 2000-01-01", "noleap", "do not correspond"),
            ("months since 2000-01-01", None, "no fixed length"),
            ("days since the launch", None, "not understood"),
            ("days", None, "a duration"),
            ("m", None, "only one of them is a date"),
        ):
            path = write_times("other.h5", DAYS, units, calendar, y=Y)
            self.assert_refused(f"other.h5: /t: .*the run.*{cause}", "run.h5", path, command=["predict"])
        self.assert_refused("other.h5: /t: .*the first file", "first.h5", path, "--y", "y", ranks=2)

    def test_every_use_of_a_second_file(self):
        early = write_times("early.h5", DAYS[:30].astype("i2"), "days since 2020-01-01", y=Y[:30])
        late = write_times("late.h5", (DAYS[:30] * 24).astype("i4"), "hours since 2020-01-31", y=Y[30:])
        for words in [], ["--memory", "1K"], ["--reproducible"]:
            summary = self.assert_fits(DAYS, Y, early, late, "--y", "y", *words, ranks=1 + bool(words))
        self.assertIn("t in days since 2020-01-01", summary["log"])
        summary = self.train(early, "--y", "y", "--validation", late)
        loss = np.mean((np.polyval(parameters(), DAYS[30:]) - Y[30:]) ** 2)
        self.assertAlmostEqual(self.evaluate(late)["loss"], loss)
        self.assertAlmostEqual(summary["validation"]["loss"], loss)
        self.scree("train", early, "--y", "y", "-o", "line.h5")
        self.assert_fits(DAYS[30:], Y[30:], late, "--init-from", "line.h5")
        self.scree("train", early, "--formula", "y = a*t + b", "--init", "a=1,b=1", "-o", "formula.h5")
        self.train(late, "--init-from", "formula.h5")
        np.testing.assert_allclose(
            self.predict(early), np.polyval(np.polyfit(DAYS[30:], Y[30:], 1), DAYS[:30]), atol=1e-6
        )

    def test_a_warm_start_may_bring_a_new_time(self):
        self.scree("train", write("plain.h5", a=NOISE, b=DAYS, y=Y), "--y", "y", "-o", "start.h5")
        path = write_times("dated.h5", DAYS, "days since 2020-01-01", a=NOISE**2, y=Y)
        self.assert_fits(np.c_[NOISE**2, DAYS], Y, path, "--x", "a,t", "--init-from", "start.h5")

    def test_runs_of_format_1_read_numbers_as_stored(self):
        fixtures = Path(__file__).parents[1] / "fixtures" / "format-1"
        table = pd.read_csv(fixtures / "data.csv")
        shutil.copy(fixtures / "formula.h5", "run.h5")
        expected = self.predict(fixtures / "data.csv")
        numbers = table.select_dtypes("number")
        with h5py.File(write("dated.h5", **numbers), "a") as file:
            for name in numbers:
                file[name].attrs["units"] = "days since 2020-01-01"
        np.testing.assert_allclose(self.predict("dated.h5"), expected)
        table.assign(**dict.fromkeys(numbers, "2020-01-01")).to_csv("dated.csv", index=False)
        self.assert_refused("dated.csv", "run.h5", "dated.csv", command=["predict"])

    def test_dates_in_text(self):
        self.learn_identity("hours since 2020-01-01")
        Path("d.csv").write_text("t,note\n2020-01-02T06:00:00+01:00,a\n2019-12-31T23:30:00Z,b\n")
        np.testing.assert_allclose(self.predict("d.csv"), [29, -0.5], atol=1e-8)

    def test_a_time_as_the_target(self):
        self.train(write_times("a.h5", [0, 1, 2, 3], "days since 2020-01-01", x=[0, 2, 4, 6]), "--y", "t")
        self.assertAlmostEqual(
            self.evaluate(write_times("b.h5", [0, 24], "hours since 2020-01-11", x=[20, 22]))["loss"], 0
        )

    def test_pandas(self):
        self.learn_identity("days since 2020-01-01")
        dates = pd.Series(pd.date_range("2020-01-01", periods=3)).where([True, False, True])
        zoned = dates.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
        pd.DataFrame({"t": dates}).to_hdf("fixed.h5", key="d")
        pd.DataFrame({"t": zoned}).to_hdf("table.h5", key="d", format="table")
        pd.DataFrame({"t": zoned, "a": 1}).set_index("t").to_hdf("index.h5", key="d")
        paths = ["fixed.h5", "table.h5", "index.h5"]
        for unit in "s", "ms", "us":  # as pandas 2 writes them
            pd.DataFrame({"t": dates}).to_hdf(f"{unit}.h5", key="d")
            with h5py.File(f"{unit}.h5", "a") as file:
                file["d/block0_values"][:, 0] = dates.to_numpy().astype(f"M8[{unit}]").view("i8")
                file["d/block0_values"].attrs["value_type"] = np.bytes_(f"datetime64[{unit}]")
            paths.append(f"{unit}.h5")
        np.testing.assert_allclose(self.predict(*paths), [0, np.nan, 2] * len(paths), atol=1e-12)
        self.learn_identity("hours")
        pd.DataFrame({"t": dates - dates[0]}).to_hdf("spans.h5", key="d")
        np.testing.assert_allclose(self.predict("spans.h5"), [0, np.nan, 48])

    def test_the_run_file_records_the_unit(self):
        self.learn_identity("days since 1850-01-01", "360_day")
        with h5py.File("run.h5") as run:
            variable = json.loads(run["data/schema"][()])["x"][0]
        self.assertEqual((variable["units"], variable["calendar"]), ("days since 1850-01-01", "360_day"))


if __name__ == "__main__":
    unittest.main()
