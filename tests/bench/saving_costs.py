#!/usr/bin/env python3
"""Measures what checkpoints and --reproducible cost on the workloads of the race."""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from workloads import WORKLOADS, save

DEFAULT_PERIOD = 60.0  # seconds between checkpoints
MOST_SAVING_SHARE = 0.01
MOST_REPRODUCIBLE_RATIO = 1.5


def train(args: argparse.Namespace, name: str, data: Path, run: Path, *extra: str) -> dict:
    launcher = ["mpirun", "--use-hwthread-cpus", "-n", args.cores]
    command = [*launcher, args.scree, "train", data, *WORKLOADS[name].flags(), *extra, "-o", run, "--overwrite"]
    env = os.environ | {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    return json.loads(subprocess.check_output([*map(str, command), "--json", "--quiet"], env=env))


def measure(args: argparse.Namespace, name: str, folder: Path) -> bool:
    data, run = (args.data or folder) / f"{name}.h5", folder / "run.h5"
    if not data.exists():
        save(data, WORKLOADS[name].make(np.random.default_rng(0), 1.0))
    rounds = [[train(args, name, data, run, *extra) for extra in ([], ["--reproducible"])] for _ in range(args.repeat)]
    default, reproducible = (
        statistics.median(r["seconds"]["train"] for r in runs) for runs in zip(*rounds, strict=True)
    )

    # These runs end before the first default checkpoint is due, so force some and time one.
    updates = rounds[0][0]["updates"]
    every = max(1, updates // 10)
    forced = train(args, name, data, run, "--checkpoint-every", str(every))
    one_save = forced["seconds"]["checkpoint"] / max(1, (updates - 1) // every)

    share, ratio = one_save / DEFAULT_PERIOD, reproducible / default
    print(f"{name}: a checkpoint takes {1e3 * one_save:.1f} ms, or {share:.3%} at one every {DEFAULT_PERIOD:g} s")
    print(f"{name}: {default:.3f} s by default, {reproducible:.3f} s with --reproducible, {ratio:.2f}x", flush=True)
    return share < MOST_SAVING_SHARE and ratio <= MOST_REPRODUCIBLE_RATIO


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=["mlp-images", "logistic-dense"])
    parser.add_argument("--scree", required=True, help="the scree program")
    parser.add_argument("--data", type=Path, help="a folder that keeps WORKLOAD.h5 from run to run")
    parser.add_argument("--cores", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--repeat", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        met = [measure(args, name, Path(folder)) for name in args.workloads]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
