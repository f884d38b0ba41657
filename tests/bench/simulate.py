#!/usr/bin/env python3
"""Weak scaling of the real program on a simulated cluster (SimGrid's SMPI). See docs/scaling.md.

Messages are simulated. Each block of rows costs a fixed time, which a real run on one rank measures,
unless SCREE_ROW_SECONDS gives that of a row.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np

from workloads import WORKLOADS, fashion, spectrum

PLATFORM = Path(__file__).resolve().parents[1] / "simulation" / "cluster.xml"
SMPI = [
    "bcast:binomial_tree",
    "barrier:ompi_recursivedoubling",
    "allgather:bruck",
    "simulate-computation:no",
    "host-speed:1Gf",
    "wtime:0",
    "bw-factor:0:1",
    "lat-factor:0:1",
]
# As MPI libraries choose: Rabenseifner's for long messages, recursive doubling for short ones.
ALLREDUCE = {"mlp-images": "rab_rdb", "curve": "rdb"}
NETWORK_ROWS, NETWORK_STEPS, NETWORK_EPOCHS, CURVE_ROWS = 1024, 2, 4, 250_000


def write_network(file: h5py.File, ranks: int) -> list[str]:
    """Fashion-MNIST as bytes, repeated to fill the shards."""
    x, y = fashion(np.random.default_rng(0), 1)
    rows = np.arange(ranks * NETWORK_ROWS * NETWORK_STEPS) % len(y)
    file["x"], file["y"] = np.round(255 * x).astype("u1")[rows], y[rows]
    flags = ["--batch", ranks * NETWORK_ROWS, "--epochs", NETWORK_EPOCHS, "--lr", 1e-5]
    return WORKLOADS["mlp-images"].flags() + list(map(str, flags))


def write_curve(file: h5py.File, ranks: int) -> list[str]:
    rng = np.random.default_rng(0)
    x, y = (file.create_dataset(name, (ranks * CURVE_ROWS,), "f8") for name in "xy")
    for first in range(0, len(x), CURVE_ROWS):
        x[first : first + CURVE_ROWS], y[first : first + CURVE_ROWS] = spectrum(rng, CURVE_ROWS / 4e6)
    return [flag.replace(" ", "") for flag in WORKLOADS["curve"].flags()]  # smpirun splits words again


CASES: dict[str, Callable[[h5py.File, int], list[str]]] = {"mlp-images": write_network, "curve": write_curve}


def train_words(case: str, ranks: int, folder: Path) -> list[str]:
    with h5py.File(folder / "data.h5", "w") as file:
        flags = CASES[case](file, ranks)
    common = "--threads 1 --memory 1G --peer-timeout 0 --probe-network --json --quiet --overwrite"
    return ["train", str(folder / "data.h5"), *flags, *common.split(), "-o", str(folder / "run.h5")]


def summary(command: list[str], environment: dict[str, str], folder: Path) -> dict:
    output = subprocess.run(command, env=os.environ | environment, cwd=folder, stdout=subprocess.PIPE, check=True)
    return json.loads(output.stdout)


def simulate(case: str, ranks: int, row_seconds: float, build: Path, folder: Path) -> dict:
    (folder / "hosts").write_text("".join(f"node{rank}\n" for rank in range(ranks)))
    command = ["smpirun", "-no-privatize", "-np", str(ranks), "-platform", str(PLATFORM), "-hostfile", "hosts"]
    command += ["--log=root.thres:error", *(f"--cfg=smpi/{setting}" for setting in SMPI)]
    command += [f"--cfg=smpi/allreduce:{ALLREDUCE[case]}"]
    command += [str(build / "scree-simulated.so"), *train_words(case, ranks, folder)]
    return summary(command, {"SCREE_ROW_SECONDS": repr(row_seconds)}, folder)


def measure_row_seconds(case: str, build: Path, folder: Path) -> float:
    command = [str(build / "scree"), *train_words(case, 4, folder), "--batch", str(NETWORK_ROWS)]
    runs = [summary(command if case == "mlp-images" else command[:-2], {}, folder) for _ in range(5)]
    return min(run["seconds"]["train"] / run["passes"] / run["rows"] for run in runs)


def project(runs: dict[int, Path], build: Path, study: Path) -> dict[int, float]:
    """The efficiencies that `scree scale` projects from these runs."""
    plan = {"command": "train", "ranks": ",".join(map(str, runs)), "weak": True, "repeats": 1}
    (study / "plan.json").write_text(json.dumps(plan))
    result = summary([str(build / "scree"), "scale", "-o", str(study), "--json"], {}, study)
    return {point["ranks"]: point["efficiency"] for point in result["projected"]}


def run_case(case: str, counts: list[int], build: Path, folder: Path) -> None:
    row_seconds = float(os.environ.get("SCREE_ROW_SECONDS", 0)) or measure_row_seconds(case, build, folder)
    print(f"{case}: {1e9 * row_seconds:.4g} ns a row; all else is simulated")
    study = folder / case
    study.mkdir()
    kept: dict[int, Path] = {}
    projected: dict[int, float] = {}
    for ranks in counts:
        run = simulate(case, ranks, row_seconds, build, folder)
        seconds = run["seconds"]["train"]
        if not kept:
            base = seconds / run["passes"]
        if len(kept) < 2:
            kept[ranks] = (folder / "run.h5").rename(study / f"ranks-{ranks}-run-1.h5")
            projected = project(kept, build, study)
        forecast = f"  projected {100 * projected[ranks]:.1f}%" if ranks in projected else ""
        print(
            f"{ranks:5} ranks  {1e3 * seconds:8.3f} ms  {run['passes']:5.2f} passes"
            f"  {run['usage']['peak_memory']['most'] / 1e6 / ranks:6.1f} MB a rank"
            f"  efficiency {100 * base * run['passes'] / seconds:.1f}%{forecast}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--ranks", default="1,16,64,256,1024")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for case in args.cases:
            run_case(case, list(map(int, args.ranks.split(","))), args.build.resolve(), Path(folder))


if __name__ == "__main__":
    main()
