"""Files as h5py, pandas, netCDF4, MATLAB and AnnData write them give the fit of the plain arrays."""

import json
import os
import shlex
import unittest
import warnings

import h5py
import netCDF4
import numpy as np
import pandas as pd
import scipy.sparse as sp

from data_case import DataCase, least_squares, parameters, write, write_sparse

RNG = np.random.default_rng(5)
ROWS = 203
X = RNG.integers(0, 100, (ROWS, 6)).astype("f8")  # exact in every type
Y = X @ RNG.normal(size=6) + RNG.normal(size=ROWS)
KIND = RNG.choice(["ash", "élm", "樫"], ROWS)


class Arrays(DataCase):
    def test_every_numeric_type(self):
        types = ["u1", "i1", ">i2", "<u2", ">u4", "i8", ">u8", "f2", ">f4", ">f8", np.longdouble]
        types.append(h5py.enum_dtype({f"v{i}": i for i in range(100)}, basetype="i2"))
        x = RNG.integers(0, 100, (ROWS, len(types) + 1))
        x[:, -1] %= 2
        columns = {f"c{i:02}": x[:, i].astype(kind) for i, kind in enumerate([*types, bool])}
        self.assert_fits(x, Y, write("types.h5", y=Y, **columns), "--y", "y")

    def test_chunks_and_filters(self):
        layouts = [
            {"chunks": (17, 2, 2)},
            {"chunks": (17, 2, 3), "dtype": "f2"},
            {"chunks": (17, 1, 2), "compression": "gzip"},
            {"chunks": (50, 2, 3), "compression": "gzip", "shuffle": True},
            {
                "chunks": (64, 2, 1),
                "compression": None if "SCREE_LACKS_LZF" in os.environ else "lzf",
                "fletcher32": True,
            },
            {"chunks": (64, 2, 3), "compression": "szip"},
        ]
        x = RNG.integers(0, 9, (ROWS, len(layouts), 2, 3)).astype("f4")
        with h5py.File("chunks.h5", "w", userblock_size=512) as file:
            file["y"] = Y
            for i, layout in enumerate(layouts):
                file.create_dataset(f"x{i}", data=x[:, i], **layout)
        self.assert_fits(x, Y, "chunks.h5", "--x", "x0,x1,x2,x3,x4,x5", ranks=3)
        self.assert_fits(x, Y, "chunks.h5", "--x", "x0,x1,x2,x3,x4,x5", "--memory", "8K")

    def test_obvious_names_and_columns_of_a_matrix(self):
        self.assert_fits(X, Y, write("caffe.h5", data=X, label=Y[:, None]))
        self.assert_fits(X[:, [4, 1]], X[:, 0], "caffe.h5", "--x", "data[4],/data[1]", "--y", "data[0]")

    def test_the_suggested_command_trains(self):
        write("odd name.h5", **{"run 1/it's": X, "run 1/energy": Y, "notes": "calibrated"})
        command = json.loads(self.scree("info", "odd name.h5", "--json").stdout)["command"]
        self.assertIn(command, self.scree("train", "odd name.h5", "-o", "no.h5", status=1).stderr)
        self.assert_fits(X, Y, *shlex.split(command)[2:-2])

    def test_compound_table(self):
        table = np.zeros(ROWS, [("a", ">i2"), ("note", h5py.string_dtype()), ("v", "f4", (5,)), ("out", "f8")])
        table["a"], table["note"], table["v"], table["out"] = X[:, 0], [f"n{i}" for i in range(ROWS)], X[:, 1:], Y
        summary = self.assert_fits(X, Y, write("compound.h5", table=table), "--y", "out")
        self.assertIn("note (an identifier)", summary["log"])
        self.assert_fits(X[:, 0], Y, "compound.h5", "--x", "/table/a", "--y", "/table/out")

    def test_strings_wherever_they_lie(self):
        """Behind a user block, with short addresses, rewritten, unwritten, and in another file."""
        soil = np.array(["clay", "sand" * 2000] * (ROWS // 2), h5py.string_dtype())
        creation = h5py.h5p.create(h5py.h5p.FILE_CREATE)
        creation.set_sizes(4, 4)
        creation.set_userblock(512)
        with h5py.File(h5py.h5f.create(b"short.h5", fcpl=creation)) as file:
            file["y"] = np.append(Y[: len(soil)], [0, 0])
            column = file.create_dataset("soil", len(soil) + 2, soil.dtype, chunks=(2,), compression="gzip")
            column[: len(soil)] = soil[::-1]
            column[: len(soil)] = soil
        layout = h5py.VirtualLayout(soil.shape, soil.dtype)
        layout[:] = h5py.VirtualSource(write("source.h5", soil=soil), "soil", soil.shape)
        with h5py.File(write("virtual.h5", y=Y[: len(soil)]), "a") as file:
            file.create_virtual_dataset("soil", layout)
        for path in "short.h5", "virtual.h5":
            summary = self.train(path, "--x", "soil", "--y", "y", "--no-bias")
            self.assertEqual(summary["rows"], len(soil))
            np.testing.assert_allclose(parameters(), [Y[: len(soil) : 2].mean(), Y[1 : len(soil) : 2].mean()])

    def test_matlab_reverses_the_axes(self):
        def save(x, y):
            with h5py.File("matlab.mat", "w", userblock_size=512) as file:
                for name, values in (("X", x), ("y", y)):
                    file.create_dataset(name, data=values.T, compression="gzip").attrs["MATLAB_class"] = b"double"
            return "matlab.mat"

        self.assert_fits(X, Y, save(X.reshape(ROWS, 2, 3), Y[:, None]))
        self.assert_fits(X, Y, save(X, Y[None, :]))
        self.scree("predict", "run.h5", save(X[:6], Y[:6, None]), "-o", "square.h5")
        with h5py.File("square.h5") as out:
            np.testing.assert_allclose(out["prediction"][:], X[:6] @ parameters()[:6] + parameters()[6])

    def test_netcdf_packing_and_gaps(self):
        with netCDF4.Dataset("packed.nc", "w") as file:
            file.createDimension("obs", None)
            packed = file.createVariable("temp", "i2", "obs", fill_value=-999, zlib=True)
            packed.scale_factor, packed.add_offset = 0.25, 10.0
            marked = file.createVariable("rain", "f4", "obs")
            marked.missing_value = np.float32(-9.9)
            unsigned = file.createVariable("count", "i1", "obs")
            unsigned._Unsigned = "true"
            for variable, values, gap in ((packed, X[:, 0], 3), (marked, X[:, 1], 4)):
                variable[:] = np.ma.masked_where(np.arange(ROWS) == gap, values)
            unsigned[:] = (X[:, 2] + 100).astype("u1")
            file.createDimension("letters", 4)
            stations = np.array([f"s{i}" for i in range(ROWS)], "S4")
            file.createVariable("station", "S1", ("obs", "letters"))[:] = netCDF4.stringtochar(stations)
            file.createVariable("out", "f8", "obs")[:] = np.ma.masked_where(np.arange(ROWS) == ROWS - 1, Y)
        kept = np.delete(np.arange(ROWS), [3, 4, ROWS - 1])
        self.assert_fits(X[kept, :3] + [0, 0, 100], Y[kept], "packed.nc", "--y", "out")

    def test_valid_ranges_in_either_units(self):
        stored, scale = X[:, 0].astype("i2"), np.float32(0.01)
        packed = {"scale_factor": scale, "add_offset": 100.0}
        falling = {"scale_factor": -scale, "add_offset": 100.0}
        least, most = np.unique(stored)[[5, -5]]
        inside = (stored >= least) & (stored <= most)
        forms = [
            (stored, packed | {"valid_range": [least, most]}),
            (stored, packed | {"valid_range": np.float32([100 + least / 100, 100 + most / 100])}),
            (stored, falling | {"valid_min": 100 - most / 100, "valid_max": 100 - least / 100}),
            (np.float32(stored / 10), {"valid_min": least / 10, "valid_max": most / 10}),
            (np.where(inside, stored, -999), {"missing_value": "-999"}),
        ]
        for values, attributes in forms:
            with h5py.File(write("range.h5", x=values, y=Y), "a") as file:
                file["x"].attrs.update(attributes)
            x = values.astype("f8") * attributes.get("scale_factor", 1) + attributes.get("add_offset", 0)
            self.assert_fits(x[inside], Y[inside], "range.h5")
        with h5py.File(write("scales.h5", x=X, y=Y), "a") as file:
            file["x"].attrs["scale_factor"] = np.arange(1.0, 7)
        self.assert_refused("/x: its attribute scale_factor has more values", "scales.h5")

    def test_links_virtual_datasets_and_several_files(self):
        os.mkdir("parts")
        cuts = [0, 0, 70, 71, ROWS]
        layout = h5py.VirtualLayout(X.shape, "f8")
        for i, kind in enumerate(["f8", "u1", "f4", "i4"]):
            rows = slice(cuts[i], cuts[i + 1])
            write(f"parts/{i}.h5", x=X[rows].astype(kind), y=Y[rows])
            if i:
                layout[rows] = h5py.VirtualSource(f"{i}.h5", "x", X[rows].shape)
        self.assert_fits(X, Y, *[f"parts/{i}.h5" for i in (1, 0, 2, 3)], ranks=2)
        write("parts/targets.h5", out=Y)
        with h5py.File("parts/whole.h5", "w") as file:
            file.create_virtual_dataset("x", layout, fillvalue=0)
            file["y"], file["loop"] = h5py.ExternalLink("targets.h5", "out"), h5py.SoftLink("/")
        self.assert_fits(X, Y, "parts/whole.h5")
        write("parts/3.h5", x=X[:5], y=Y[:5])
        self.assert_refused("source x in 3.h5 is too short", "parts/whole.h5")
        os.remove("parts/2.h5")
        self.assert_refused("source x in 2.h5 is missing", "parts/whole.h5")
        os.remove("parts/targets.h5")
        self.assert_refused("/y: cannot be opened .*links to another file", "parts/whole.h5")

    def test_more_files_than_stay_open(self):
        paths = [write(f"many-{i:03}.h5", x=X[i : i + 2], y=Y[i : i + 2]) for i in range(0, ROWS, 2)]
        self.assert_fits(X, Y, *paths, "--memory", "4K")

    def test_a_file_that_its_writer_has_locked(self):
        with h5py.File(write("locked.h5", x=X, y=Y), "a"):
            self.assert_fits(X, Y, "locked.h5")


class Tables(DataCase):
    def assert_predicts(self, path, *words):
        """One-hot columns and a bias are collinear, so the predictions are compared."""
        x = np.column_stack([X[:, :3], X[:, 3] > 50, pd.get_dummies(KIND)])[1:]
        self.assertEqual(self.train(path, *words)["rows"], ROWS - 1)
        residuals = np.column_stack([x, np.ones(ROWS - 1)]) @ least_squares(x, Y[1:]) - Y[1:]
        self.assertAlmostEqual(self.evaluate(path)["loss"] / np.mean(residuals**2), 1, places=9)
        with h5py.File("run.h5") as run:
            return list(run["data/features"].asstr())

    def test_pandas(self):
        frame = pd.DataFrame({"b": X[:, 0], "größe": X[:, 1].astype(int), "out": Y, "kind": KIND, "a": X[:, 2]})
        frame["tall"], frame["name"] = X[:, 3] > 50, [f"tree {i}" for i in range(ROWS)]
        frame.loc[0, "kind"], frame["phase"] = np.nan, 1j * X[:, 4] + X[:, 5]
        names = ["b", "größe", "kind=ash", "kind=élm", "kind=樫", "a", "tall"]
        stores = [
            (frame, {}),
            (frame, {"format": "table", "complevel": 1}),
            (frame.astype({"kind": "category"}), {"format": "table", "data_columns": ["a"]}),
        ]
        for table, options in stores:
            with self.subTest(options), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                table.to_hdf("pandas.h5", key="trees", mode="w", **options)
                self.assertEqual(self.assert_predicts("pandas.h5", "--y", "out"), names)

    def test_pandas_with_numbered_columns_and_two_frames(self):
        frame = pd.DataFrame(np.column_stack([X, Y]))
        frame.to_hdf("two.h5", key="train")
        frame[:9].to_hdf("two.h5", key="test", format="table")
        self.assert_refused("several columns are named '6'; name one of /test/6, /train/6", "two.h5", "--y", "6")
        self.assert_fits(X, Y, "two.h5", "--y", "/train/6")
        self.assertEqual(self.evaluate("two.h5", "--x", "test", "--y", "test/6")["rows"], 9)

    def test_features_and_target_as_two_frames(self):
        index = pd.date_range("2020-01-01", periods=ROWS)
        pd.DataFrame(X, index, list("abcdef")).to_hdf("frames.h5", key="X")
        pd.Series(Y, index).to_hdf("frames.h5", key="y")
        self.assert_fits(X, Y, "frames.h5")

    def test_anndata_columns(self):
        levels, codes = np.unique(KIND, return_inverse=True)
        columns = {f"obs/c{i}": X[:, i] for i in range(3)}
        columns |= {"obs/kind/codes": codes.astype("i1"), "obs/kind/categories": levels.astype(object)}
        columns |= {"obs/tall/values": X[:, 3] > 50, "obs/tall/mask": np.arange(ROWS) == 0}
        with h5py.File(write("cells.h5ad", **columns, **{"obs/out": Y, "obs/cell": np.arange(ROWS)}), "a") as file:
            file["obs"].attrs["_index"] = "cell"
            file["obs/tall"].attrs["encoding-type"] = "nullable-boolean"
        self.assertEqual(len(self.assert_predicts("cells.h5ad", "--y", "obs/out")), 7)


class Sparse(DataCase):
    matrix = sp.csr_matrix(X * (RNG.random(X.shape) < np.linspace(0.05, 0.9, ROWS)[:, None]))

    def test_gives_the_dense_fit(self):
        path = write_sparse("sparse.h5", self.matrix, Y, indices=self.matrix.indices.astype("i8"))
        self.assert_fits(self.matrix.toarray(), Y, path, "--tol", "1e-15", ranks=3)
        self.assert_fits(self.matrix.toarray(), Y, path, "--tol", "1e-15", "--memory", "2K")

    def test_a_network_standardised_on_dense_rows_reads_sparse_ones(self):
        dense = write("dense.h5", x=self.matrix.toarray(), y=Y)
        self.train(dense, "--model", "mlp", "--hidden", "4", "--epochs", "2")
        loss = self.evaluate(write_sparse("sparse.h5", self.matrix, Y))["loss"]
        self.assertAlmostEqual(loss / self.evaluate(dense)["loss"], 1, places=5)

    def test_libsvm_test_files_may_be_narrower_or_wider(self):
        self.train(write_sparse("sparse.h5", self.matrix, Y))
        for line, expected in (("0 2:3", [0, 3, 0, 0, 0, 0, 1]), ("0 1:2 6:1 9:5", [2, 0, 0, 0, 0, 1, 1])):
            with open("test.svm", "w") as file:
                print(line, file=file)
            self.assertAlmostEqual(self.evaluate("test.svm")["loss"], (parameters() @ expected) ** 2)

    def test_separately_converted_files_line_up(self):
        for name, text in (("zero", "1 0:1\n2 1:1\n4 2:1\n"), ("one", "4 2:1\n2 1:1\n")):
            with open(f"{name}.svm", "w") as file:
                file.write(text)
            self.scree("convert", f"{name}.svm", "-o", f"{name}.h5")
        self.train("one.h5", "zero.h5", "--model", "linear", "--no-bias")
        np.testing.assert_allclose(parameters()[:3], [1, 2, 4])
        self.assertAlmostEqual(self.evaluate("one.h5")["loss"], 0)


if __name__ == "__main__":
    unittest.main()
