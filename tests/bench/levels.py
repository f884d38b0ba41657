#!/usr/bin/env python3
"""The race's workloads at each level of vector instructions, and in a build with no optional library."""

from __future__ import annotations

import argparse
import os
import statistics
import tempfile
from pathlib import Path

import numpy as np

from race import GAP, run_scree
from workloads import WORKLOADS, save

TIMED = [name for name, work in WORKLOADS.items() if not (work.to_loss or work.bf16)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=TIMED)
    parser.add_argument("--scree", required=True)
    parser.add_argument("--bare", required=True, help="the program from a build with -DSCREE_OPTIONAL=OFF")
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    cores = len(os.sched_getaffinity(0))
    runners = {
        "best": (args.scree, ""),
        "bare": (args.bare, ""),
        "avx2": (args.scree, "avx2"),
        "cblas": (args.bare, "generic"),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.h5"
        for name in args.workloads:
            save(path, WORKLOADS[name].make(np.random.default_rng(args.seed), 1))
            tol = None if WORKLOADS[name].model == "mlp" else GAP
            seconds: dict[str, list[float]] = {who: [] for who in runners}
            for _ in range(args.repeat):
                for who, (program, level) in runners.items():
                    os.environ["SCREE_SIMD"] = level
                    seconds[who].append(run_scree(name, program, path, cores, [], tol).fit)
            cells = (f"{who} {statistics.median(times):6.3f} s" for who, times in seconds.items())
            print(f"{name:16}" + "  ".join(cells), flush=True)


if __name__ == "__main__":
    main()
