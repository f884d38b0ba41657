#!/usr/bin/env python3
"""Times the C API: training against the program, and the prediction of one row against PyTorch's call.

    PEERS/bin/python library.py --build build [--ranks 2] [--scale 1] [--rounds 5]

Both use the 16-64-64-1 network of the mlp-surrogate workload. PyTorch gets the same weights, one thread and
inference mode, and is spared the scaling that Scree's call includes. The results must agree.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import timeit
from pathlib import Path

import h5py
import numpy as np
import torch

from workloads import WORKLOADS, save

WORK = WORKLOADS["mlp-surrogate"]


def run(*command) -> dict:
    env = os.environ | {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    return json.loads(subprocess.check_output(list(map(str, command)), env=env))


def compare_training(args: argparse.Namespace, timer: Path, folder: Path) -> None:
    x, y = WORK.make(np.random.default_rng(0), args.scale)
    save(folder / "data.h5", (x, y))
    x.tofile(folder / "x")
    y.tofile(folder / "y")
    mpirun = ["mpirun", "--use-hwthread-cpus", "-n", args.ranks]
    flags = [flag for flag in WORK.flags() if flag != "--no-standardize"]
    program = [args.build / "scree", "train", folder / "data.h5", "--json", "--quiet", "--overwrite"]
    summaries = {"program": [], "library": []}
    for _ in range(args.rounds):
        summaries["program"].append(run(*mpirun, *program, *flags, "-o", folder / "run.h5"))
        summaries["library"].append(run(*mpirun, timer, "train", folder / "x", folder / "y", x.shape[1], *flags))
    np.testing.assert_allclose(summaries["library"][0]["objective"], summaries["program"][0]["objective"], rtol=1e-6)
    for name, runs in summaries.items():
        print(f"training through the {name}: {statistics.median(one['seconds']['train'] for one in runs):.3f} s")


def compare_prediction(args: argparse.Namespace, timer: Path, path: Path) -> None:
    modules = []
    with h5py.File(path) as file:
        scaling = {name: values[:] for name, values in file["scaling"].items()}
        for layer in file["params"].values():
            linear = torch.nn.Linear(*layer["weight"].shape[::-1])
            linear.load_state_dict({name: torch.tensor(values[:]) for name, values in layer.items()})
            modules += [linear, torch.nn.Tanh()]
    network = torch.nn.Sequential(*modules[:-1]).eval()
    row = torch.tensor((0.5 - scaling["x_mean"][None]) / scaling["x_scale"], dtype=torch.float32)
    torch.set_num_threads(1)
    ours, theirs, calls = [], [], 10000
    with torch.inference_mode():
        for _ in range(args.rounds):
            ours.append(run(timer, "predict", path))
            theirs.append(timeit.timeit(lambda: network(row), number=calls) / calls)
        expected = network(row).item() * scaling["y_scale"][0] + scaling["y_mean"][0]
    np.testing.assert_allclose(ours[0]["prediction"], expected, atol=1e-4)
    scree, pytorch = statistics.median(one["call"] for one in ours), statistics.median(theirs)
    print(f"one row: Scree {1e6 * scree:.2f} us, PyTorch {1e6 * pytorch:.2f} us, {pytorch / scree:.1f} times faster")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    timer = args.build.resolve() / "tests/bench/library_timer"
    with tempfile.TemporaryDirectory() as folder:
        compare_training(args, timer, Path(folder))
        compare_prediction(args, timer, Path(folder) / "run.h5")


if __name__ == "__main__":
    main()
