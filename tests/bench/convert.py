#!/usr/bin/env python3
"""Times `scree convert` against pandas' read_csv plus a write with h5py, on tables of several kinds.

    python convert.py --scree build/scree [TABLE...] [--cells 1e7] [--rounds 3]

Scree's time is that of the whole process, with its sync to disk; pandas' leaves out the import and does not sync.
pandas runs with its default parser, which is faster than its exact one. Scree's numbers must equal those written.
"""

import argparse
import gzip
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import pandas as pd


def floats(rng, cells, columns=20):
    return pd.DataFrame(rng.normal(size=(cells // columns, columns))).add_prefix("c")


def mixed(rng, cells):
    table = floats(rng, cells * 8 // 10, 8).round(4)
    table.loc[rng.random(len(table)) < 0.02, "c0"] = np.nan
    table["site"] = rng.choice(["north ridge", "lake", "south, upper", "quarry"], len(table))
    table["station"] = rng.choice([f"S-{i}" for i in range(500)], len(table))
    return table


TABLES = {
    "17-digits.csv": floats,
    "4-decimals.csv": lambda rng, cells: floats(rng, cells).round(4),
    "integers.csv": lambda rng, cells: (floats(rng, cells, 784).abs() * 60).astype(int),
    "mixed.csv": mixed,
    "mixed.csv.gz": mixed,
}


def write(table, path):
    plain = path.with_name("plain.csv")
    table.to_csv(plain, index=False)
    if path.suffix != ".gz":
        plain.rename(path)
        return
    with plain.open("rb") as source, gzip.open(path, "wb", compresslevel=6) as packed:
        shutil.copyfileobj(source, packed)


def with_pandas(path, out):
    with h5py.File(out, "w") as file:
        for name, column in pd.read_csv(path).items():
            if pd.api.types.is_numeric_dtype(column):
                file[name] = column.to_numpy()
            else:
                codes, categories = column.factorize()
                file[f"{name}/codes"] = codes
                file[f"{name}/categories"] = list(categories)


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def race(name, options, folder):
    table = TABLES[name](np.random.default_rng(0), int(options.cells))
    path, out = folder / name, folder / "out.h5"
    write(table, path)
    command = [options.scree, "convert", path, "-o", out]
    theirs, ours = [], []
    for _ in range(options.rounds):
        out.unlink(missing_ok=True)
        theirs.append(seconds(with_pandas, path, out))
        out.unlink()
        ours.append(seconds(lambda: subprocess.run(command, check=True, capture_output=True)))
    with h5py.File(out) as file:
        for column, values in table.select_dtypes("number").items():
            np.testing.assert_array_equal(file[column], values)
    theirs, ours = statistics.median(theirs), statistics.median(ours)
    print(
        f"| {name} | {path.stat().st_size / 1e6:.0f} | {theirs:.3f} | {ours:.3f} | {theirs / ours:.1f}x |", flush=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="*", default=list(TABLES), help=", ".join(TABLES))
    parser.add_argument("--scree", required=True)
    parser.add_argument("--cells", type=float, default=1e7)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(f"| table | MB | pandas {pd.__version__}, s | Scree, s | lead |\n|---|---|---|---|---|")
    for name in options.tables:
        with tempfile.TemporaryDirectory() as folder:
            race(name, options, Path(folder))


if __name__ == "__main__":
    main()
