"""How often the 95% intervals hold the truth, in simulated fits whose columns have random units.

As a program: interval_coverage.py FITS ROWS [WORD...] prints each case's share, and fails outside 93% to 97%.
"""

import itertools
import sys
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from fitting import fit

CLASSES = 3


class Case(NamedTuple):
    loss: str
    model: str  # linear or formula
    # none; model: inverse variances, repeats or exposures; sigma; or sampling, with --errors robust
    weights: str


LOSSES = ["squared", "huber", "cauchy", "logistic", "poisson", "softmax"]
CASES = [
    Case(loss, model, weights)
    for loss, model, weights in itertools.product(LOSSES, ["linear", "formula"], ["none", "model", "sigma", "sampling"])
    if (loss, model) != ("softmax", "formula") and (weights != "sigma" or loss in LOSSES[:3])
]


def draw_residuals(case, random, weights):
    """Robust losses get heavy tails, and sampling weights say nothing of the noise."""
    noise = random.normal(size=len(weights)) if case.loss == "squared" else random.standard_t(3, len(weights))
    return 0.2 * noise / (1 if case.weights == "sampling" else np.sqrt(weights))


def draw_labels(case, random, x, probabilities):
    """With the model's weights, each row is a few trials, tabulated by their label."""
    rows = len(x)
    counts = random.multinomial(random.integers(1, 6, rows) if case.weights == "model" else 1, probabilities)
    row, label = np.nonzero(counts)
    return {"x": x[row], "y": label, "w": counts[row, label]}


def simulate(case, random, rows, features):
    """Fits one data set, and tells for each parameter whether its interval holds the truth."""
    outputs = CLASSES if case.loss == "softmax" else 1
    x = random.normal(size=(rows, features))
    slopes = random.normal(size=(outputs, features)) * 0.5 / np.sqrt(features)
    bias = random.normal(size=outputs) * 0.3 + (case.loss == "poisson")
    if outputs > 1:
        slopes, bias = slopes - slopes.mean(0), bias - bias.mean()
    z = x @ slopes.T + bias
    x_units = 10 ** random.uniform(-6, 6, features)
    x, slopes = x * x_units, slopes / x_units
    weights = np.ones(rows) if case.weights == "none" else 4 ** random.uniform(-1, 1, rows)
    columns = {"x": x, "w": weights}
    truth = [*slopes.ravel(), *bias]
    right = "+".join(f"a{j}*x[{j}]" for j in range(features)) + "+b"
    options = ["--loss", case.loss]

    if case.loss in ["logistic", "softmax"]:
        labelled = draw_labels(case, random, x, softmax(z, 1) if outputs > 1 else expit(z * [-1, 1]))
        columns = labelled if case.weights == "model" else labelled | {"w": weights}
        options, right = ["--loss", "cross-entropy"], f"1/(1+exp(-({right})))"
    elif case.loss == "poisson":
        exposure = weights if case.weights == "model" else 1
        columns["y"], right = random.poisson(exposure * np.exp(z[:, 0])) / exposure, f"exp({right})"
    else:
        unit = 10 ** random.uniform(-6, 6)
        columns["sigma"] = 0.2 * unit / np.sqrt(weights)
        if case.model == "formula":
            columns["y"], right = unit * (np.exp(z[:, 0]) + draw_residuals(case, random, weights)), f"exp({right})"
            truth[-1] += np.log(unit)
        else:
            columns["y"], truth = unit * (z[:, 0] + draw_residuals(case, random, weights)), np.multiply(truth, unit)

    if case.model == "formula":
        start = "".join(f"a{j}=0," for j in range(features)) + f"b={round(truth[-1])}"
        options += ["--formula", f"y = {right}", "--init", start]
    options += {
        "none": [],
        "model": ["--weights", "w"],
        "sigma": ["--sigma", "sigma"],
        "sampling": ["--weights", "w", "--errors", "robust"],
    }[case.weights]
    table = fit(columns, *options, "--threads", "1")["coefficients"]
    return [row["low"] <= value <= row["high"] for row, value in zip(table, truth, strict=True)]


def covered(case, fits, rows, features):
    random = np.random.default_rng(CASES.index(case))
    return np.concatenate([simulate(case, random, rows, features) for _ in range(fits)])


def main(fits, rows, *words):
    shares = []
    for case in CASES:
        if set(words) <= set(case):
            shares.append(covered(case, int(fits), int(rows), features=9).mean())
            print(f"{case.loss:9}{case.model:8}{case.weights:9}{shares[-1]:.1%}", flush=True)
    return not 0.93 <= min(shares) <= max(shares) <= 0.97


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
