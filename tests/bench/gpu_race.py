#!/usr/bin/env python3
"""Races --device cuda against PyTorch and JAX on one GPU, at equal precision. See docs/gpu.md."""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np

from gpu_peers import GPU_WORKLOADS, PEERS
from race import NETWORK_SLACK, stored_params
from workloads import objective, save

SCORED_ROWS = 10_000  # the loss is recomputed on the host, in float64


def run_scree(scree: str, flags: list[str], path: Path) -> tuple[dict, list[np.ndarray]]:
    out = path.with_suffix(".run.h5")
    command = [scree, "train", path, *flags, "--device", "cuda", "-o", out, "--overwrite", "--json", "--quiet"]
    summary = json.loads(subprocess.check_output(command))
    with h5py.File(out) as file:
        return summary, stored_params(file)


def race(name: str, args: argparse.Namespace, folder: Path) -> None:
    work, path = GPU_WORKLOADS[name], folder / f"{name}.h5"
    data = work.make(np.random.default_rng(args.seed), 1)
    save(path, data)
    scored = data[0][:SCORED_ROWS], data[1][:SCORED_ROWS]

    peers = {}
    for peer in args.peers:
        out = path.with_suffix(f".{peer}.npz")
        script = Path(__file__).with_name("gpu_peers.py")
        if subprocess.run([sys.executable, script, name, peer, path, str(args.repeat), out]).returncode:
            print(f"{name:16}{peer:9}FAILED in one of its ways, so its time may not be its best")
        seconds, *params = np.load(out).values()
        peers[peer] = float(seconds), objective(work, scored, params)
        print(f"{name:16}{peer:9}steps {peers[peer][0]:.4f} s  loss {peers[peer][1]:.5g}", flush=True)

    runs = [run_scree(args.scree, work.flags(), path) for _ in range(args.repeat)]
    steps = statistics.median(summary["usage"]["device"]["step_seconds"] for summary, _ in runs)
    fit, whole = (statistics.median(summary["seconds"][key] for summary, _ in runs) for key in ("train", "total"))
    loss = objective(work, scored, runs[-1][1])
    print(f"{name:16}scree    steps {steps:.4f} s  loss {loss:.5g}  fit {fit:.4f} s  whole {whole:.2f} s")
    if peers:
        fastest = min(seconds for seconds, _ in peers.values())
        good = loss <= max(value for _, value in peers.values()) * NETWORK_SLACK[0] + NETWORK_SLACK[1]
        note = "" if good else ", but misses the quality target"
        card = runs[0][0]["usage"]["device"]["name"]
        print(f"{name}: {fastest / steps:.2f}x in the steps, {fastest / fit:.2f}x with scree's set-up, on {card}{note}")
    sys.stdout.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(GPU_WORKLOADS), help=", ".join(GPU_WORKLOADS))
    parser.add_argument("--scree", required=True, help="the scree program")
    parser.add_argument("--peers", type=lambda text: [p for p in text.split(",") if p], default=list(PEERS))
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in args.workloads:
            race(name, args, Path(folder))


if __name__ == "__main__":
    main()
