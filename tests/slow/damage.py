"""Changes random bytes of small HDF5 files, and counts how Scree ends on each.

Run as: tests/launch.sh build /usr/bin/python3 $PWD/tests/slow/damage.py [COPIES [SEED]]
A file on which it hangs or crashes is kept in the build folder.
"""

import collections
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pandas as pd
import scipy.sparse as sp

ROWS, MOST_CPU_SECONDS = 40, 5
RNG = np.random.default_rng(1)
X, Y = RNG.normal(size=(ROWS, 3)), RNG.normal(size=ROWS)
SOIL = RNG.choice(["clay", "sand", "loam"], ROWS).astype(object)


def scree(*words):
    def limit():
        resource.setrlimit(resource.RLIMIT_CPU, (MOST_CPU_SECONDS, MOST_CPU_SECONDS + 1))

    return subprocess.run([os.environ["SCREE"], *words], capture_output=True, preexec_fn=limit)


def write_with_h5py():
    for version in "earliest", "latest":
        with h5py.File(f"{version}.h5", "w", libver=version) as file:
            file.create_dataset("a", data=X[:, 0], chunks=(10,), compression="gzip", shuffle=True)
            file.update({"soil": SOIL, "y": Y})
            file.attrs["column_order"] = "a,soil,y"
    with h5py.File("numbers.h5", "w") as file:
        file.create_dataset("x", data=X, chunks=(10, 3))
        file["y"] = Y
    with h5py.File("compound.h5", "w") as file:
        fields = [("a", "f4"), ("soil", h5py.string_dtype()), ("y", "f8")]
        file["table"] = np.array(list(zip(X[:, 0], SOIL, Y, strict=True)), fields)
    with h5py.File("sparse.h5", "w") as file:
        matrix = sp.csr_matrix(X)
        file.update({"y": Y, "X/data": matrix.data, "X/indices": matrix.indices, "X/indptr": matrix.indptr})
        file["X"].attrs.update({"shape": X.shape, "encoding-type": "csr_matrix"})
    with h5py.File("virtual.h5", "w") as file:
        layout = h5py.VirtualLayout(X.shape, "f8")
        layout[:] = h5py.VirtualSource("numbers.h5", "x", X.shape)
        file.create_virtual_dataset("x", layout)
        file["y"] = Y


def write_with_others():
    frame = pd.DataFrame({"a": X[:, 0], "soil": SOIL, "y": Y})
    frame.to_hdf("pandas-fixed.h5", key="frame")
    frame.to_hdf("pandas-table.h5", key="frame", format="table", index=False)
    with netCDF4.Dataset("netcdf.h5", "w") as file:
        file.createDimension("row", ROWS)
        for name, kind in ("a", "f4"), ("soil", str), ("y", "f8"):
            file.createVariable(name, kind, ("row",))[:] = frame[name].to_numpy()
    frame.to_csv("table.csv", index=False)
    scree("convert", "table.csv", "-o", "converted.h5").check_returncode()
    scree("train", "converted.h5", "--y", "y", "-o", "run.h5").check_returncode()
    with h5py.File(shutil.copy("run.h5", "run-edited.h5"), "a") as file:
        file.attrs["note"] = "which removes the checksum of the whole file"


def ending(path, is_run):
    fit = ["train", path, "--y", "y", "--model", "linear", "--threads", "1", "-o", "fit.out", "--overwrite"]
    done = scree(*(["eval", path, "converted.h5"] if is_run else fit))
    if done.returncode in (0, 3):
        return "read"
    if done.returncode in (1, 2) and done.stderr.count(b"scree: error") == 1 and b"HDF5-DIAG" not in done.stderr:
        return "refused after HDF5 crashed" if b"HDF5 crashed" in done.stderr else "refused"
    return "FAILED: hung" if done.returncode == -signal.SIGXCPU else f"FAILED: status {done.returncode}"


def main(copies=200, seed=1):
    write_with_h5py()
    write_with_others()
    total = collections.Counter()
    for path in sorted(Path().glob("*.h5")):
        is_run, whole, counts = path.name.startswith("run"), path.read_bytes(), collections.Counter()
        assert ending(path, is_run) == "read", path
        in_use = [place for place in range(len(whole)) if any(whole[max(0, place - 7) : place + 1])]
        chance = random.Random(f"{path} {seed}")
        for copy in range(copies):
            damaged = bytearray(whole)
            for place in chance.sample(in_use, chance.choice([1, 2, 4, 8])):
                damaged[place] ^= chance.randrange(1, 256)
            Path("damaged.h5").write_bytes(damaged)
            outcome = ending("damaged.h5", is_run)
            counts[outcome] += 1
            if outcome.startswith("FAILED"):
                shutil.copy("damaged.h5", f"{os.environ['SCREE_BUILD']}/damaged-{seed}-{copy}-{path}")
        print(path, dict(counts), flush=True)
        total += counts
    print("all", dict(total))
    return any(name.startswith("FAILED") for name in total)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
