#!/usr/bin/env python3
"""Scree beside PyTorch DDP on two hosts whose link is delayed by 1 ms each way. It needs root:

tests/cluster/cluster.sh --nodes 2 PEERS/bin/python tests/bench/delayed_link.py --scree build/scree
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from workloads import WORKLOADS, save

SCALES = {"mlp-surrogate": 0.05, "mlp-images": 0.1, "mlp-wide": 0.1}  # the link is slow, so a part of the rows


def scree_seconds(scree: Path, name: str, data: Path) -> tuple[float, float]:
    """Of the fit, and of its compute, which bounds what overlap with the messages could save."""
    command = ["mpirun", "-H", "n1,n2", scree, "train", data, *WORKLOADS[name].flags(), "--threads", "1"]
    output = subprocess.check_output([*command, "--json", "--quiet", "-o", data.with_suffix(".run.h5")])
    summary = json.loads(output)
    return summary["seconds"]["train"], summary["usage"]["compute"]["mean"]


def ddp_seconds(name: str, data: Path) -> float:
    out = data.with_suffix(".npz")
    world = "WORLD_SIZE=2 MASTER_ADDR=n1 MASTER_PORT=29500 GLOO_SOCKET_IFNAME=eth0 OMP_NUM_THREADS=1"
    peer = f"{sys.executable} {Path(__file__).resolve().with_name('peers.py')} {name} pytorch-ddp {data} 0 {out}"
    start = f"env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE {world}"
    ranks = [subprocess.Popen(["on-host", f"n{rank + 1}", f"{start} RANK={rank} {peer}"]) for rank in range(2)]
    if any(rank.wait(timeout=300) for rank in ranks):
        raise SystemExit("PyTorch failed")
    return float(np.load(out)["arr_0"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scree", type=Path, required=True)
    scree = parser.parse_args().scree.resolve()
    subprocess.check_call(["delay-link", "n2", "1"])
    with tempfile.TemporaryDirectory() as folder:
        for name, scale in SCALES.items():
            data = Path(folder) / f"{name}.h5"
            save(data, WORKLOADS[name].make(np.random.default_rng(0), scale))
            (ours, compute), theirs = scree_seconds(scree, name, data), ddp_seconds(name, data)
            times = f"scree {ours:7.3f} s ({compute / ours:.0%} compute)  DDP {theirs:7.3f} s"
            print(f"{name:16}{times}  lead {theirs / ours:.2f}x", flush=True)


if __name__ == "__main__":
    main()
