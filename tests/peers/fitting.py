"""Runs a fit on arrays, in the test's scratch folder."""

import json
import os
import subprocess

import h5py


def run(*options, status=0):
    command = [os.environ["SCREE"], "train", "data.h5", *options, "-o", "run.h5", "--json", "--quiet"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == status, f"{command} exited with {done.returncode}: {done.stderr}"
    return json.loads(done.stdout)


def fit(columns, *options, status=0):
    with h5py.File("data.h5", "w") as file:
        file.update(columns)
    return run(*options, "--overwrite", status=status)


def saved(path):
    with h5py.File("run.h5") as file:
        return file[path][()]
