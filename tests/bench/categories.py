#!/usr/bin/env python3
"""Linear, logistic and Poisson fits with text columns of many levels, beside glum."""

from __future__ import annotations

import argparse
import json
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from glum import GeneralizedLinearRegressor

L2 = 1e-4  # some levels are too rare to have a minimum without it
SHAPES = {
    "900": (50_000, [900]),
    "900-long": (500_000, [900]),
    "9000": (50_000, [9000]),
    "9000-long": (500_000, [9000]),
    "claims": (1_000_000, [3000, 600, 50, 20, 8, 3]),
}
# glum's family, the factor from its loss to Scree's, a row's loss, and targets for the predictor z.
MODELS = {
    "linear": ("normal", 2, lambda z, y: (z - y) ** 2, lambda rng, z: rng.normal(z)),
    "logistic": ("binomial", 1, lambda z, y: np.logaddexp(0, z) - y * z, lambda rng, z: (rng.logistic(z) > 0) * 1),
    "poisson": ("poisson", 1, lambda z, y: np.exp(z) - y * z, lambda rng, z: rng.poisson(np.exp(z))),
}


def make(rng: np.random.Generator, rows: int, levels: list[int]) -> tuple[dict, np.ndarray]:
    codes = [(count * rng.random(rows) ** 2).astype(int) for count in levels]
    columns = {f"c{i}": np.char.add(b"L", code.astype("S4")) for i, code in enumerate(codes)}
    columns |= {f"v{i}": rng.standard_normal(rows) for i in range(4)}
    effects = sum(rng.normal(0, 0.3, count)[code] for count, code in zip(levels, codes, strict=True))
    return columns, effects + 0.3 * columns["v0"] - 0.2 * columns["v1"] - 0.5


def by_scree(scree: str, path: Path, model: str) -> tuple[dict, float]:
    """The summary, and the processor time of the whole command."""
    command = [scree, "train", path, "--y", "y", "--model", model, "--l2", str(L2), "--json", "--overwrite"]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run([*command, "-o", path.with_name("run.h5")], capture_output=True, text=True, check=True)
    return json.loads(done.stdout), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def by_glum(columns: dict, y: np.ndarray, model: str) -> tuple[float, float]:
    """The seconds of the fit, and J."""
    family, factor, loss, _ = MODELS[model]
    x = pd.DataFrame({k: pd.Categorical(v.astype(str)) if k[0] == "c" else v for k, v in columns.items()})
    fit = GeneralizedLinearRegressor(family=family, alpha=L2 / factor, l1_ratio=0, gradient_tol=1e-5)
    began = time.perf_counter()
    fit.fit(x, y)
    seconds = time.perf_counter() - began
    return seconds, loss(fit.linear_predictor(x), y).mean() + L2 / 2 * fit.coef_ @ fit.coef_


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES))
    parser.add_argument("--scree", required=True)
    parser.add_argument("--models", nargs="+", default=list(MODELS))
    parser.add_argument("--alone", action="store_true", help="leave out glum")
    args = parser.parse_args()
    for shape in args.shapes:
        rng = np.random.default_rng(0)
        columns, z = make(rng, *SHAPES[shape])
        for model in args.models:
            y = MODELS[model][3](rng, z)
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "data.h5")
                with h5py.File(path, "w") as file:
                    file.update(columns | {"y": y})
                summary, processor = by_scree(args.scree, path, model)
            line = (
                f"{shape:10}{model:9} fit {summary['seconds']['train']:6.3f} s, in all "
                f"{summary['seconds']['total']:6.3f} s, processor {processor:6.3f} s, {summary['updates']:4} updates"
            )
            if not args.alone:
                seconds, objective = by_glum(columns, y, model)
                line += f"; glum {seconds:7.3f} s, its J {objective / summary['objective'] - 1:+.0e} above"
            print(line, flush=True)


if __name__ == "__main__":
    main()
