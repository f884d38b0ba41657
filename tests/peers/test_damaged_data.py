"""Wrong and damaged files give one message with the place, and leave nothing behind."""

import os
import struct
import subprocess
import unittest
from pathlib import Path

import h5py
import numpy as np
import scipy.sparse as sp

from data_case import DataCase, write, write_sparse

RNG = np.random.default_rng(7)
X, Y = RNG.normal(size=(300, 4)), RNG.normal(size=300)


def changed(values, place, value):
    values = values.copy()
    values[place] = value
    return values


def spoil_strings(path, length):
    """Copies of the file, each with one field wrong: of the last string of this length, or of its heap."""
    whole = Path(path).read_bytes()
    heap = whole.index(b"GCOL")
    reference = whole.rindex(struct.pack("<IQ", length, heap))
    for place, field, value in (
        (reference, "<I", length - 1),
        (reference, "<I", 2**32 - 1),
        (reference + 4, "<Q", heap + 8),
        (reference + 12, "<I", 60_000),
        (reference + 12, "<I", 2**31),
        (heap + 8, "<Q", 2**40),
        (heap + 24, "<Q", 2**64 - 16),  # a step of 0 to the next object
        (heap + 24, "<Q", 3000),  # into the zeros of the free space
    ):
        damaged = bytearray(whole)
        struct.pack_into(field, damaged, place, value)
        Path("spoilt.h5").write_bytes(damaged)
        yield "spoilt.h5"


class Damage(DataCase):
    def test_wrong_values(self):
        ones = np.ones(300)
        path = write("bad.h5", x=X, y=Y, inf=changed(X, (299, 2), -np.inf), w=changed(ones, 6, -1), zero=0 * ones)
        self.assert_refused(r"bad.h5: /inf, row 300, column 3 .*infinite", path, "--x", "inf", ranks=3)
        self.assert_refused(r"/inf, row 300, column 3 .*infinite", path, "--x", "inf", "--memory", "1K")
        self.assert_refused(r"/w, row 7 .*negative", path, "--weights", "w")
        self.assert_refused(r"/zero: all weights are zero", path, "--weights", "zero")
        self.assert_refused(r"/zero, row 1 .*must be positive", path, "--sigma", "zero")

    def test_wrong_shapes(self):
        self.assert_refused("has 4 rows, but /y has 300.*transpose", write("turned.h5", x=X.T, y=Y))
        self.assert_refused("empty.h5: has no rows", write("empty.h5", x=X[:0], y=Y[:0]))
        parts = write("a.h5", x=X, y=Y), write("b.h5", x=X[:, :3], y=Y)
        self.assert_refused("b.h5: /x: has 3 columns, and 4 in a.h5", *parts, ranks=2)
        self.assert_refused(r"no dataset or column 'z'; it holds /x \(300 by 4\), /y", "a.h5", "--y", "z")

    def test_what_is_not_a_column(self):
        formula = ["--formula", "y = a * t + b", "--init", "b=1"]
        path = write("scalar.h5", t=X[:, 0], y=Y, a=2.0)
        self.assert_refused("/a: is a single value.*the parameters in --init are b", path, *formula)
        self.train(path, "--formula", "y = b", "--init", "b=1")
        self.assert_refused("scalar.h5: the model uses none of its columns", "run.h5", path, command=["predict"])
        self.train(write("good.h5", x=X, y=Y))
        self.assert_refused("run.h5: .*holds a saved run, not data", "run.h5")

    def test_files_that_differ_between_ranks(self):
        """As on the nodes' own disks: each rank runs in a folder of its own."""
        for folder, rows, columns in ("one", 100, 4), ("two", 300, 3):
            os.mkdir(folder)
            write(f"{folder}/same.h5", x=X, y=Y)
            write(f"{folder}/rows.h5", x=X[:rows], y=Y[:rows])
            write(f"{folder}/columns.h5", x=X[:, :columns], y=Y)
        for files, pattern in (
            (["rows.h5"], "rows.h5: has other rows or columns on rank 1"),
            (["columns.h5"], "columns.h5: has other rows or columns on rank 1"),
            (["same.h5", "same.h5", "rows.h5"], "rows.h5: /x: has 300 rows, but had 100"),
        ):
            words = [os.environ["SCREE"], "train", *files, "-o", "run.h5"]
            command = ["mpirun", "-n", "1", "-wdir", "one", *words, ":", "-n", "1", "-wdir", "two", *words]
            done = subprocess.run(command, capture_output=True, text=True, timeout=120, stdin=subprocess.DEVNULL)
            self.assertNotEqual(done.returncode, 0)
            self.assertIn(pattern, done.stderr)

    def test_truncated_and_overwritten(self):
        with h5py.File("whole.h5", "w") as file:
            file["y"] = Y
            chunk = file.create_dataset("x", data=X, chunks=(100, 4), compression="gzip").id.get_chunk_info(2)
        whole = Path("whole.h5").read_bytes()
        Path("short.h5").write_bytes(whole[:-100])
        self.assert_refused("short.h5: not a whole HDF5 file", "short.h5")
        Path("hit.h5").write_bytes(whole[: chunk.byte_offset + 50] + bytes(20) + whole[chunk.byte_offset + 70 :])
        self.assert_refused("hit.h5: /x, rows 201 to 300: cannot be read", "hit.h5")
        Path("old.mat").write_bytes(b"MATLAB 5.0 MAT-file" + bytes(200))
        self.assert_refused("old.mat: not an HDF5 file.*-v7.3", "old.mat")

    def test_damaged_strings(self):
        soil = np.array(["loamy", "sandy"] * 10, h5py.string_dtype())
        table = np.zeros(20, [("a", "f8"), ("soils", soil.dtype, (1,)), ("y", "f8")])
        table["soils"], table["y"] = soil[:, None], Y[:20]
        with h5py.File(write("attribute.h5", x=X, y=Y), "a") as file:
            file["x"].attrs["_Unsigned"] = "false"
        for path, pattern in (
            (write("column.h5", a=X[:20, 0], soil=soil, y=Y[:20]), "/soil, rows 1 to 20: cannot be read"),
            (write("compound.h5", table=table), "/table, rows 1 to 20: cannot be read"),
            ("attribute.h5", "/x: cannot be opened .an attribute's text is damaged"),
        ):
            self.train(path, "--y", "y")
            for spoilt in spoil_strings(path, 5):
                self.assert_refused(f"spoilt.h5: {pattern}", spoilt, "--y", "y")
        self.assert_refused("an attribute's text is damaged", "spoilt.h5", ranks=2)

    def test_letters_that_claim_gigabytes(self):
        whole = Path(write("column.h5", soil=np.array(["loam", "sand"] * 150, "O"), y=Y)).read_bytes()
        letter = b"\x10\0\0\0" + struct.pack("<IHH", 1, 0, 8)  # an unsigned integer of 1 byte
        Path("spoilt.h5").write_bytes(whole.replace(letter, letter[:4] + struct.pack("<IHH", 2**30, 0, 8)))
        self.assert_refused("spoilt.h5: /soil.*cannot be", "spoilt.h5", "--y", "y")

    def test_rows_that_are_only_claimed(self):
        for limit in 300, None:
            with h5py.File("whole.h5", "w") as file:
                file.create_dataset("x", data=X, chunks=(64, 4), maxshape=(limit, 4))
                file.create_dataset("y", data=Y, chunks=(64,), maxshape=(limit,))
            whole = Path("whole.h5").read_bytes()
            for after in 4, limit or 2**64 - 1:  # in x the width follows the rows, and in y their limit
                whole = whole.replace(struct.pack("<QQ", 300, after), struct.pack("<QQ", 2**31, after), 1)
            Path("spoilt.h5").write_bytes(whole)
            self.assert_refused("spoilt.h5: /[xy]: .*(damaged|cannot be opened)", "spoilt.h5")
        with h5py.File("large.h5", "w") as file:
            file.create_dataset("x", (2**31, 4), "f8", chunks=(64, 4), maxshape=(None, 4))[-1] = 1
        self.assertIn("2147483648 rows by 4", self.scree("info", "large.h5").stdout)

    def test_damaged_strings_in_files_of_scree(self):
        Path("table.csv").write_text("depth,y\n1,2.5\n2,3.5\n4,4.25\n")
        self.scree("convert", "table.csv", "-o", "table.h5")
        for spoilt in spoil_strings("table.h5", len("depth")):
            self.assert_refused("spoilt.h5: .*the list of columns is damaged", spoilt, "--y", "y")
        self.train("table.h5", "--y", "y")
        with h5py.File("run.h5", "a") as run:  # which removes the checksum of the whole file
            run.attrs["note"] = 1
        for spoilt in spoil_strings("run.h5", len("depth")):
            self.assert_refused("spoilt.h5: the file is damaged", spoilt, command=["report"])

    def test_damaged_map_of_a_virtual_dataset(self):
        layout = h5py.VirtualLayout(X.shape, "f8")
        layout[:] = h5py.VirtualSource(write("source.h5", x=X), "x", X.shape)
        with h5py.File(write("virtual.h5", y=Y), "a") as file:
            file.create_virtual_dataset("x", layout)
        damaged = bytearray(Path("virtual.h5").read_bytes())
        struct.pack_into("<Q", damaged, damaged.index(b"GCOL") + 24, 3000)
        Path("virtual.h5").write_bytes(damaged)
        self.assert_refused("virtual.h5: /x: cannot be opened .a broken heap", "virtual.h5")

    def test_unknown_filter(self):
        with h5py.File(write("filter.h5", y=Y), "a") as file:
            x = file.create_dataset("x", X.shape, "f8", chunks=X.shape, compression=32026, allow_unknown_filter=True)
            x.id.write_direct_chunk((0, 0), b"compressed")
        self.assert_refused("filter blosc2.*hdf5plugin", "filter.h5", env={"HDF5_PLUGIN_PATH": "."})

    def test_ragged_text_leaves_no_copy(self):
        Path("ragged.csv").write_text("a,b,y\n" + "1,2,3.5\n" * 50 + "1,2,3,4\n")
        self.assert_refused(r"error: ragged.csv.*line 52", "ragged.csv", "--y", "y", ranks=2)

    def test_sparse_indices(self):
        matrix = sp.csr_matrix(X)
        for index in (4, -1, 2**32):
            path = write_sparse("index.h5", matrix, Y, indices=changed(matrix.indices.astype("i8"), 41, index))
            self.assert_refused(r"index.h5: /x, row 11 .*out of range for 4 columns", path)
        path = write_sparse("starts.h5", matrix, Y, indptr=changed(matrix.indptr, 200, 5000))
        self.assert_refused(r"starts.h5: /x/indptr\[200\] is 5000", path, ranks=2)
        with h5py.File(write_sparse("wide.h5", matrix, Y), "a") as file:
            file["x"].attrs["shape"] = len(Y), 10**7
        self.assert_refused("wide.h5: .*10000000 features needs", "wide.h5", env={"SLURM_MEM_PER_NODE": "500"})
        self.assert_refused("CSC.*tocsr", write_sparse("columns.h5", matrix.tocsc(), Y))


if __name__ == "__main__":
    unittest.main()
