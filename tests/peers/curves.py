"""Seeded curves of the common kinds in any units, fitted from a start of all ones.

The reference is SciPy's fit from the true parameters, made in units in which they are of order one.
"""

import json
import os
import subprocess
from dataclasses import dataclass

import h5py
import numpy as np
from scipy import optimize

FUNCTIONS = {name: getattr(np, name) for name in ("exp", "sin", "cos", "tanh", "log", "sqrt", "pi")}


def between(random, low, high):
    return np.exp(random.uniform(np.log(low), np.log(high)))


def decay(random, _):
    rate = between(random, 0.7, 15)
    return [("a*exp(-b*x)", {"b": rate}), ("a*exp(-x/b)", {"b": 1 / rate}), ("a*exp(b*x)", {"b": rate / 3})]


def saturation(random, _):
    half = between(random, 0.03, 0.7)
    return [("a*x/(b + x)", {"b": half}), ("a*(1 - exp(-b*x))", {"b": 1 / half}), ("a*tanh(x/b)", {"b": half})]


def peak(random, x):
    shape = {"m": x.min() + random.uniform(0.15, 0.85), "s": between(random, max(0.01, 3 / x.size), 0.25)}
    return [(form, shape) for form in ("a*exp(-(x - m)^2/(2*s^2))", "a*exp(-((x - m)/s)^2)", "a/(1 + ((x - m)/s)^2)")]


def power(random, _):
    return [("a*x^b", {"b": random.uniform(0.2, 3)}), ("a*x^b", {"b": -random.uniform(0.3, 2)})]


def sigmoid(random, x):
    middle, rate = x.min() + random.uniform(0.25, 0.75), between(random, 5, min(60, x.size)) * random.choice([-1, 1])
    return [
        ("a/(1 + exp(-k*(x - m)))", {"k": rate, "m": middle}),
        ("a/(1 + exp((m - x)/s))", {"m": middle, "s": 1 / rate}),
        ("a/(1 + (m/x)^n)", {"m": middle, "n": random.uniform(1.5, 6)}),
    ]


def sine(random, x):
    turns, phase = between(random, 1, min(60, x.size / 5)), random.uniform(-3, 3)
    return [
        ("a*sin(w*x + p)", {"w": 2 * np.pi * turns, "p": phase}),
        ("a*cos(2*pi*x/t + p)", {"t": 1 / turns, "p": phase}),
        ("a*sin(w*x)", {"w": 2 * np.pi * turns}),
        ("a*exp(-k*x)*sin(w*x + p)", {"k": random.uniform(0.5, 3), "w": 2 * np.pi * turns, "p": phase}),
    ]


KINDS = [decay, saturation, peak, power, sigmoid, sine]


@dataclass
class Curve:
    kind: str
    formula: str
    names: list[str]
    x: np.ndarray
    y: np.ndarray
    least: float  # mean square of the reference's residuals


def evaluate(formula, x, params):
    return eval(formula.replace("^", "**"), FUNCTIONS | params | {"x": x})


def make_curve(seed):
    random = np.random.default_rng(seed)
    kind, rows = KINDS[seed % len(KINDS)], int(between(random, 15, 2000))
    x = np.linspace(0, 1, rows) if random.random() < 0.5 else random.random(rows)
    x += random.choice([0.02, 0.02, 0.3]) + (random.choice([0, 0, 20]) if kind is peak else 0)
    forms = kind(random, x)
    formula, truth = forms[random.integers(len(forms))]
    truth = {"a": random.uniform(0.5, 3) * random.choice([1, 1, -1])} | truth
    if random.random() < 0.5:
        formula, truth = formula + " + c", truth | {"c": random.normal() * random.choice([1, 10])}
    y = evaluate(formula, x, truth)
    y += np.ptp(y) * random.choice([0, 0.01, 0.05, 0.1]) * random.normal(size=rows)

    def residuals(values):
        return evaluate(formula, x, dict(zip(truth, values, strict=True))) - y

    with np.errstate(all="ignore"):
        fit = optimize.least_squares(residuals, list(truth.values()), method="lm", xtol=1e-14, ftol=1e-14)
    x_unit, y_unit = 10 ** random.uniform(-9, 6, 2) if random.random() < 0.9 else (1, 1)
    return Curve(kind.__name__, formula, list(truth), x * x_unit, y * y_unit, np.mean(fit.fun**2) * y_unit**2)


def fit_from_ones(curve):
    with h5py.File("curve.h5", "w") as file:
        file.update(x=curve.x, y=curve.y)
    words = ["--formula", f"y = {curve.formula}", "--init", ",".join(f"{name}=1" for name in curve.names)]
    command = [os.environ["SCREE"], "train", "curve.h5", *words, "--threads", "1", "--json", "--quiet"]
    done = subprocess.run([*command, "-o", "run.h5", "--overwrite"], capture_output=True, timeout=120, check=False)
    return json.loads(done.stdout) if done.returncode in (0, 3) else {"status": "failed", "stop_reason": done.stderr}


def find_misses(seeds):
    """A line for each curve whose fit does not converge, or is worse than the reference."""
    misses = []
    for seed in seeds:
        curve = make_curve(seed)
        run = fit_from_ones(curve)
        allowed = curve.least * (1 + 1e-6) + 1e-22 * np.mean(curve.y**2)
        if run["status"] != "converged" or run["objective"] > allowed:
            misses.append(
                f"seed {seed}, {curve.formula}, {curve.x.size} rows: {run['status']} at {run.get('objective')}"
                f" against {curve.least}: {run['stop_reason']}"
            )
    return misses
