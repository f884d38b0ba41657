#!/usr/bin/env python3
"""Counts the evaluations that scree and SciPy's matching methods need on standard test functions.

    PEERS/bin/python evaluations.py --scree build/scree

Both sides get exact derivatives. Scree runs with its defaults, which ask for every digit. SciPy runs twice: with
its own defaults, which stop earlier, and with tolerances that ask for as much. Only runs that reach a published
minimum enter a geometric mean. The exit status is 1 if scree misses a minimum, or a mean is above 1.5.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import warnings
from functools import cache
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import sympy
from scipy.optimize import minimize

from standard_functions import FUNCTIONS, Function

LIMIT = 1.5
MATCHES = {
    "lbfgs": ("L-BFGS-B", {"ftol": 1e-16, "gtol": 1e-12}),
    "newton": ("trust-exact", {"gtol": 1e-12}),
    "newton-cg": ("Newton-CG", {"xtol": 1e-12}),
}


@cache
def differentiate(text: str, size: int):
    """The function, its gradient and its Hessian, for NumPy."""
    x = sympy.symbols(f"x1:{size + 1}", real=True)
    value = sympy.sympify(text, {symbol.name: symbol for symbol in x})
    gradient = [value.diff(symbol) for symbol in x]
    hessian = sympy.Matrix(gradient).jacobian(x).replace(sympy.DiracDelta, lambda *_: 0)
    return [sympy.lambdify([x], form, cse=True) for form in (value, gradient, hessian)]


def run_scipy(function: Function, method: str, options: dict) -> int | None:
    value, gradient, hessian = differentiate(function.text, len(function.start))
    with warnings.catch_warnings(action="ignore"):
        result = minimize(
            value,
            np.array(function.start, dtype=float),
            method=method,
            jac=lambda x: np.array(gradient(x)),
            hess=None if method == "L-BFGS-B" else hessian,
            options=options,
        )
    return result.nfev if function.is_minimum(result.fun) else None


def run_scree(function: Function, scree: str, optimizer: str) -> int | None:
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder) / "run.h5"
        flags = ["--objective", function.text, "--init", function.init, "--optimizer", optimizer, "-o", run]
        subprocess.run([scree, "minimize", *flags], capture_output=True, check=False)
        summary = json.loads(subprocess.check_output([scree, "info", run, "--json"]))
    reached = summary["status"] == "converged" and function.is_minimum(summary["objective"])
    return int(summary["evaluations"]) if reached else None


def compare(scree: str, optimizer: str) -> bool:
    method, tight = MATCHES[optimizer]
    print(f"\n{optimizer + ' and ' + method:28}{'scree':>8}{'default':>8}{'tight':>8}")
    rows = []
    for name, function in FUNCTIONS.items():
        row = run_scree(function, scree, optimizer), run_scipy(function, method, {}), run_scipy(function, method, tight)
        print(f"{name:28}" + "".join(f"{count or 'missed':>8}" for count in row), flush=True)
        rows.append(row)
    ratios = [geometric_mean(row[0] / row[peer] for row in rows if row[0] and row[peer]) for peer in (1, 2)]
    print(f"{'scree over SciPy':36}" + "".join(f"{ratio:8.2f}" for ratio in ratios))
    return all(row[0] for row in rows) and max(ratios) <= LIMIT


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scree", required=True, help="the scree program")
    scree = parser.parse_args().scree
    results = [compare(scree, optimizer) for optimizer in MATCHES]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
