"""What `scree info` says of data files, and whether the command that it suggests runs."""

import json
import shlex
import unittest
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from data_case import DataCase, write

RNG = np.random.default_rng(14)


def write_grid(path, axes, **variables):
    """With dimension scales, as netCDF has them. Each variable has the first of the axes."""
    with h5py.File(path, "w") as file:
        for name, length in axes.items():
            file.create_dataset(name, data=np.arange(length) / 2).make_scale(name)
        for name, rank in variables.items():
            file[name] = RNG.normal(size=list(axes.values())[:rank])
            for dimension, axis in zip(file[name].dims, axes, strict=False):
                dimension.attach_scale(file[axis])
    return path


class Info(DataCase):
    def info(self, *words):
        """Runs the suggestion too."""
        info = json.loads(self.scree("info", *words, "--json").stdout)
        if info["command"]:
            self.scree(*shlex.split(info["command"])[1:], "--overwrite")
        return info

    def test_shapes_and_dimensions(self):
        info = self.info(write_grid("grid.nc", {"step": 30, "lat": 4, "lon": 5}, field=3, nino=1))
        field = next(column for column in info["columns"] if column["path"] == "/field")
        self.assertEqual((field["shape"], field["dimensions"]), ([30, 4, 5], ["step", "lat", "lon"]))
        self.assertIn("30 rows by 20 columns (step: 30, lat: 4, lon: 5)", self.scree("info", "grid.nc").stdout)
        self.assertEqual(info["command"], "scree train grid.nc --x /field --y /nino -o run.h5")

    def test_no_command_where_none_makes_sense(self):
        x = RNG.normal(size=(30, 3))
        for path in [
            write_grid("map.nc", {"y": 30, "x": 30}, height=2),
            write("empty.h5", x=x[:0], y=x[:0, 0]),
            write("unequal.h5", x=x, y=x[:20, 0]),
            write("twins.h5", first=x, second=x),
        ]:
            self.assertIsNone(self.info(path)["command"], path)

    def test_the_command_reads_the_file_as_info_did(self):
        Path("t.csv").write_text("a,b\n" + "".join(f"{i / 3},{i**2 / 7 if i else 'lost'}\n" for i in range(9)))
        self.assertEqual(self.info("t.csv", "--na", "lost")["command"], "scree train t.csv --y b --na lost -o run.h5")

    def test_random_tables(self):
        for rows in RNG.integers(8, 60, 12):
            size = RNG.normal(size=rows)
            extras = {
                "id": np.arange(rows),
                "year": RNG.integers(2020, 2023, rows),
                "taken": pd.date_range("2020-01-01", periods=rows),
                "name": [f"n{i}" for i in range(rows)],
                "note": ["late", "wet"] + [None] * (rows - 2),
                "same": 1,
                "kind": np.where(size > 0, "big", "small"),
            }
            chosen = {name: extras[name] for name in RNG.permutation(list(extras))[:3]}
            pd.DataFrame({"size": size, "mass": RNG.normal(size=rows)} | chosen).to_csv("t.csv", index=False)
            self.assertRegex(self.info("t.csv")["command"], "--y (mass|kind) ")


unittest.main()
