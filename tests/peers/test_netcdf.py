"""netCDF files of every format, and compressed files, give the rows that their own libraries give."""

import os
import unittest
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pandas as pd

from data_case import DataCase, write

RNG = np.random.default_rng(3)
ROWS = 301
X = RNG.integers(0, 100, (ROWS, 5)).astype("f8")
Y = X @ RNG.normal(size=5) + RNG.normal(size=ROWS)
CLASSIC = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"]


def write_netcdf(path, form="NETCDF4", records=True, short=0, **options):
    with netCDF4.Dataset(path, "w", format=form) as file:
        file.history = "made for a test"
        file.createDimension("row", None if records else ROWS)
        file.createDimension("side", 3)
        file.createVariable("level", "f4").assignValue(3)
        packed = file.createVariable("a", "i2", "row", **options)
        packed.scale_factor, packed.comment = 0.5, ""
        packed[:] = np.ma.masked_where(np.arange(ROWS) == 7, X[:, 0])
        file.createVariable("b", "i1", "row")[:] = X[:, 1]
        file.createVariable("m", "f4", ("row", "side"), **options)[: ROWS - short] = X[: ROWS - short, 2:]
        file.createVariable("y", "f8", "row", **options)[:] = Y
    return path


class Netcdf(DataCase):
    def assert_reads(self, path, *words, **options):
        with netCDF4.Dataset(path) as file:
            table = np.ma.column_stack([file[name][:] for name in "abmy"])
        rows = np.ma.compress_rows(table)
        self.assertLess(len(rows), ROWS)
        self.assert_fits(rows[:, :-1], rows[:, -1], path, "--x", "a,b,m", *words, **options)

    def test_classic_formats(self):
        if "SCREE_LACKS_NETCDF" in os.environ:
            self.assert_refused("needs a build with libnetcdf", write_netcdf("d.nc", CLASSIC[0]))
            return
        for form in CLASSIC:
            for records in False, True:
                self.assert_reads(write_netcdf("d.nc", form, records, short=2))
                Path("cut.nc").write_bytes(Path("d.nc").read_bytes()[:-4])
                self.assert_refused(r"cut.nc: not a whole netCDF file \(it has", "cut.nc")
        self.assert_reads("d.nc", "--memory", "2K", ranks=3)
        Path("cut.nc").write_bytes(Path("d.nc").read_bytes()[:50])
        self.assert_refused("cut.nc: not a whole netCDF file", "cut.nc", ranks=2)
        kept = np.tile(np.delete(np.arange(ROWS), 7), 2)
        paths = write_netcdf("old.cdf", CLASSIC[0]), write_netcdf("new.nc")
        self.assert_fits(X[kept], Y[kept], *paths, "--x", "a,b,m")

    def test_filling_off(self):
        self.assert_reads(write_netcdf("d.nc", fill_value=False))
        with netCDF4.Dataset("types.nc", "w") as file:
            file.createDimension("row", ROWS)
            file.createVariable("y", "f8", "row")[:] = Y
            x = RNG.integers(0, 100, (ROWS, 8))
            for i, kind in enumerate(["f4", "f8", "i2", "i4", "i8", "u2", "u4", "u8"]):
                values = np.ma.masked_where(np.arange(ROWS) == i, x[:, i].astype(kind))
                file.createVariable(kind, kind, "row", fill_value=False)[:] = values
        self.assert_fits(x[8:], Y[8:], "types.nc", "--y", "y")

    def test_records_that_were_never_written(self):
        self.assert_reads(write_netcdf("d.nc", short=1))
        self.assert_reads(write_netcdf("d.nc", short=120, zlib=True), "--memory", "2K", ranks=3)
        with netCDF4.Dataset("groups.nc", "w") as file:
            file.createDimension("row", None)
            file.createVariable("row", "i4", "row")[: ROWS - 1] = X[:-1, 0]
            file.createVariable("site", str, "row")[:2] = np.array(["north", "south"], object)
            file.createGroup("inner").createVariable("y", "f8", "row")[: ROWS - 3] = Y[:-3]
            file.createGroup("other").createVariable("longest", "f8", "row")[:] = Y
        summary = self.assert_fits(X[:-3, 0], Y[:-3], "groups.nc", "--x", "row", "--y", "y")
        self.assertIn("3 rows dropped", summary["log"])
        self.assert_refused(rf"/site \({ROWS - 2}\)", "groups.nc", "--x", "site", "--y", "y")


class Compression(DataCase):
    def test_blosc_from_pandas(self):
        frame = pd.DataFrame(X, columns=[f"column {i:030}" for i in range(5)]).assign(y=Y)
        for codec, form in ("blosc", "fixed"), ("blosc:lz4", "table"), ("blosc:zstd", "fixed"):
            frame.to_hdf("d.h5", key="d", mode="w", complib=codec, complevel=5, format=form)
            if "SCREE_LACKS_BLOSC" in os.environ:
                self.assert_refused("filter blosc.*libblosc-dev", "d.h5", "--y", "y", env={"HDF5_PLUGIN_PATH": "."})
            else:
                self.assert_fits(X, Y, "d.h5", "--y", "y")

    def test_zstd(self):
        """A frame may or may not state its size."""
        for sized in True, False:
            with h5py.File(write("d.h5", y=Y), "a") as file:
                x = file.create_dataset(
                    "x", X.shape, "f8", chunks=X.shape, compression=32015, allow_unknown_filter=True
                )
                header = b"\xa0" + X.nbytes.to_bytes(4, "little") if sized else b"\x00\x50"
                raw_last_block = (X.nbytes << 3 | 1).to_bytes(3, "little")  # RFC 8878, 3.1.1.2
                x.id.write_direct_chunk((0, 0), b"\x28\xb5\x2f\xfd" + header + raw_last_block + X.tobytes())
            if "SCREE_LACKS_ZSTD" in os.environ:
                self.assert_refused("filter zstd.*libzstd-dev", "d.h5", env={"HDF5_PLUGIN_PATH": "."})
            else:
                self.assert_fits(X, Y, "d.h5")


if __name__ == "__main__":
    unittest.main()
