"""Reading against h5py, and training streamed against training in memory.

python3 loading.py --scree build/scree [--scale 0.5] [read] [stream]
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np

LAYOUTS = {
    "contiguous": {},
    "gzip": {"compression": "gzip"},
    "gzip, shuffled": {"compression": "gzip", "shuffle": True, "chunks": (2048, 100)},
}
ONE_STEP = "--model linear --optimizer sgd --lr 1e-6 --batch 1 --steps 1"
NETWORK = "--model mlp --hidden 128,64 --optimizer adam --batch 256 --epochs 2"


def write(path: Path, rows: int, **layout) -> Path:
    rng = np.random.default_rng(0)
    with h5py.File(path, "w") as file:
        x = file.create_dataset("x", data=rng.standard_normal((rows, 100), "f4").round(2), **layout)
        file["y"] = np.sin(x[:, 0])
    return path


def bytes_read() -> int:
    """By this process and the children that have ended."""
    return int(Path("/proc/self/io").read_text().split()[1])


def train(options: argparse.Namespace, path: Path, ranks: int, flags: str) -> dict:
    """The run's seconds, with the largest rank's peak memory and the bytes that all read."""
    peaks, before = path.with_suffix(".peaks"), bytes_read()
    peaks.write_text("")
    command = ["mpirun", "-n", str(ranks), "/usr/bin/time", "-a", "-o", peaks, "-f", "%M", options.scree, "train", path]
    command += [*flags.split(), "--threads", "1", "--quiet", "--json", "--overwrite", "-o", path.with_suffix(".run")]
    summary = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    peak = max(map(int, peaks.read_text().split())) * 1024
    return summary["seconds"] | {"peak": peak, "bytes": bytes_read() - before, "objective": summary["objective"]}


def h5py_seconds(path: Path) -> float:
    began = time.perf_counter()
    with h5py.File(path) as file:
        arrays = file["x"][:], file["y"][:]
    seconds = time.perf_counter() - began
    del arrays
    return seconds


def compare_reading(options: argparse.Namespace, folder: Path) -> None:
    print("| layout | h5py, s | 1 rank, s | 2 ranks, s | bytes read by 2 ranks / file |\n|---|---|---|---|---|")
    for name, layout in LAYOUTS.items():
        path = write(folder / "read.h5", int(1e6 * options.scale), **layout)
        rounds = []
        for _ in range(options.rounds):
            one, two = (train(options, path, ranks, ONE_STEP) for ranks in (1, 2))
            rounds.append((h5py_seconds(path), one["read"], two["read"], two["bytes"] / path.stat().st_size))
        print(f"| {name} |", *(f"{statistics.median(column):.3f} |" for column in zip(*rounds, strict=True)))


def compare_streaming(options: argparse.Namespace, folder: Path) -> None:
    print("\n| ranks | --memory, MB | peak, MB | in memory, s | streamed, s |\n|---|---|---|---|---|")
    path = write(folder / "stream.h5", int(2e6 * options.scale))
    for ranks in (1, 2):
        memory = path.stat().st_size // (10 * ranks)
        rounds = []
        for _ in range(options.rounds):
            held, streamed = (train(options, path, ranks, NETWORK + more) for more in ("", f" --memory {memory}"))
            np.testing.assert_allclose(streamed["objective"], held["objective"], rtol=1e-6)
            rounds.append((memory / 1e6, streamed["peak"] / 1e6, held["train"], streamed["train"]))
        print(f"| {ranks} |", *(f"{statistics.median(column):.2f} |" for column in zip(*rounds, strict=True)))


def main() -> None:
    parts = {"read": compare_reading, "stream": compare_streaming}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--scree", type=os.path.abspath, required=True)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    os.environ |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    with tempfile.TemporaryDirectory() as folder:
        for part in options.parts:
            parts[part](options, Path(folder))


if __name__ == "__main__":
    main()
