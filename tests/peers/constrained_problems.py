"""Constrained problems with known minima, in the form of hs.json, and a runner for them."""

import json
import os
import re
import subprocess

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit


def solve(problem, *options):
    """The summary, with the exit status under "exit"."""
    start = ",".join(f"{name}={float(value)!r}" for name, value in problem["start"].items())
    command = [os.environ["SCREE"], "minimize", "--objective", problem["objective"], "--init", start]
    command += ["--bounds", problem["bounds"]] if problem.get("bounds") else []
    for constraint in problem["constraints"]:
        command += ["--constraint", constraint]
    command += [*options, "--threads", "1", "--json", "--quiet", "--overwrite", "-o", "run.h5"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    summary = json.loads(done.stdout) if done.stdout else {"stop_reason": done.stderr}
    return summary | {"exit": done.returncode}


def is_solved(problem, summary, tolerance):
    """A problem's "unit" is that of its objective."""
    allowed = tolerance * max(abs(problem["least"]), problem.get("unit", 1))
    if summary["exit"] != 0 or not summary.get("constraints", {"met": True})["met"]:
        return False
    return summary["objective"] <= problem["least"] + allowed


def moved(problem, rng):
    start = {k: v + rng.normal() * (0.5 * abs(v) + 0.5) for k, v in problem["start"].items()}
    return problem | {"start": start}


def rescaled(problem, rng, decades=6):
    """The same problem, with each parameter, each constraint and the objective in other units."""

    def draw():
        return float(10 ** rng.uniform(-decades, decades))

    units = {name: draw() for name in problem["start"]}

    def text(expression, factor):
        return f"{factor!r}*(" + re.sub(r"\bx\d+\b", lambda m: f"({m[0]}/{units[m[0]]!r})", expression) + ")"

    def relation(constraint):
        left, sign, right = re.split("(<=|>=|==)", constraint)
        factor = draw()
        return f"{text(left, factor)} {sign} {text(right, factor)}"

    def bound(item):
        name, limits = item.split("=")
        return name + "=" + ":".join(end and repr(float(end) * units[name]) for end in limits.split(":"))

    unit = draw()
    return {
        "objective": text(problem["objective"], unit),
        "start": {name: value * units[name] for name, value in problem["start"].items()},
        "bounds": ",".join(bound(item) for item in problem.get("bounds", "").split(",") if item),
        "constraints": [relation(constraint) for constraint in problem["constraints"]],
        "least": problem["least"] * unit,
        "unit": unit,
    }


def linear(row, point):
    return "(" + " + ".join(f"{float(a)!r}*(x{i} - {float(point[i])!r})" for i, a in enumerate(row)) + ")"


def convex(rng):
    """A convex problem whose KKT conditions hold at a chosen point, where the objective is 1.

    It may be a linear program, and have constraints that repeat others or are active with a multiplier of 0.
    """
    size = int(rng.integers(2, 9))
    point, slope, constraints, rows, bounds = rng.normal(size=size) * 3, np.zeros(size), [], [], []
    for _ in range(rng.integers(1, 2 * size + 1)):
        kind = rng.choice(["equal", "active", "weak", "slack", "repeated"])
        row = rng.normal(size=size)
        if kind == "repeated" and rows:
            row = rows[rng.integers(len(rows))] * rng.uniform(0.5, 2)
        rows.append(row)
        bowl = f" + {linear(rng.normal(size=size), point)}^2" if rng.random() < 0.4 else ""
        if kind == "equal":
            constraints.append(f"{linear(row, point)} == 0")
            slope -= rng.normal() * row
        else:
            constraints.append(f"{linear(row, point)}{bowl} <= {rng.uniform(0.01, 3) if kind == 'slack' else 0}")
            slope -= rng.uniform(0.1, 3) * row * (kind in ("active", "repeated"))
    for i in np.flatnonzero(rng.random(size) < 0.2):
        bounds.append(f"x{i}={float(point[i])!r}:")
        slope[i] += rng.choice([0, 1])
    terms = ["1", linear(slope, point)]
    for _ in range(rng.choice([0, size // 2, size + 1, size + 1])):
        inner = linear(rng.normal(size=size) * 10 ** rng.uniform(-1.5, 0), point)
        terms.append(f"{inner}^2" if rng.random() < 0.7 else f"(exp({inner}/3) - 1 - {inner}/3)")
    start = (point + rng.normal(size=size) * 5) * (rng.random() < 0.8)
    return {
        "objective": " + ".join(terms),
        "start": {f"x{i}": value for i, value in enumerate(start)},
        "bounds": ",".join(bounds),
        "constraints": constraints,
        "least": 1.0,
    }


def infeasible(rng, curved):
    """Half-spaces with a positive combination that reads 0 <= -gap, or two balls that are apart."""
    problem = convex(rng)
    size, gap = len(problem["start"]), 10 ** rng.uniform(-4, 1)
    point, rows = rng.normal(size=size), rng.normal(size=(rng.integers(1, size + 1), size))
    if curved:
        centres = point, point + rows[0] / np.linalg.norm(rows[0]) * (2 + gap)
        clash = [" + ".join(f"(x{i} - {float(c)!r})^2" for i, c in enumerate(centre)) + " <= 1" for centre in centres]
    else:
        clash = [f"{linear(row, point)} <= 0" for row in rows] + [f"{linear(rows.sum(axis=0), point)} >= {gap}"]
    return problem | {"constraints": clash, "objective": " + ".join(f"x{i}^2" for i in range(size))}


def shifted(problem, rng):
    """The same problem with parameters that are far from 0, as dates are. It must have no bounds."""
    offset = float(10 ** rng.integers(3, 8))

    def text(expression):
        return re.sub(r"\bx\d+\b", lambda m: f"({m[0]} - {offset})", expression)

    return problem | {
        "objective": text(problem["objective"]),
        "start": {name: value + offset for name, value in problem["start"].items()},
        "constraints": [text(constraint) for constraint in problem["constraints"]],
    }


LOSSES = {
    "linear": lambda z, y: ((z - y) ** 2, 2 * (z - y)),
    "logistic": lambda z, y: (np.logaddexp(0, z) - y * z, expit(z) - y),
    "poisson": lambda z, y: (np.exp(z) - y * z, np.exp(z) - y),
}


def regression(rng, features=None):
    """Columns, options and SLSQP's least objective, which it finds before the columns get awkward units."""
    rows, size = (3 * features, features) if features else (200, int(rng.integers(3, 8)))
    model = str(rng.choice(list(LOSSES)))
    x = rng.normal(size=(rows, size))
    x[:, 1] = x[:, 0] + x[:, 1] * rng.choice([1, 1e-2])
    z = x @ rng.normal(size=size) / size
    y = {
        "linear": rng.normal(z),
        "logistic": 1.0 * (rng.random(rows) < expit(z)),
        "poisson": 1.0 * rng.poisson(np.exp(z)),
    }[model]
    l1 = rng.choice([0, 0, 0.02])
    units = 10 ** (rng.uniform(-1, 1, size) * (1 if l1 else 6))
    normals, limits = rng.normal(size=(3, size)) * (np.arange(size) < 8), rng.normal(size=3) / 4
    lowest = 0 if rng.random() < 0.3 else None  # of weight 2
    normals[:, 2] *= lowest is None
    normals[2] *= size > 3
    limits[2] = limits[2] if size > 3 else 1

    def objective(v):  # the weights' positive and negative parts, and the bias
        w = v[:size] - v[size:-1]
        loss, slope = LOSSES[model](x @ w + v[-1], y)
        gradient, penalty = x.T @ slope / rows, l1 / units
        return loss.mean() + penalty @ (v[:size] + v[size:-1]), np.r_[
            penalty + gradient, penalty - gradient, slope.mean()
        ]

    matrix = np.c_[normals, -normals, np.zeros(3)]
    bounds = [(0, None)] * (2 * size) + [(None, None)]
    bounds[size + 2] = (0, lowest)
    relations = [
        {"type": kind, "fun": lambda v, j=j: limits[j] - matrix[j] @ v, "jac": lambda _, j=j: -matrix[j]}
        for j, kind in enumerate(["eq", "ineq", "ineq"])
    ]
    peer = minimize(
        objective,
        np.zeros(2 * size + 1),
        jac=True,
        bounds=bounds,
        constraints=relations,
        method="SLSQP",
        options={"ftol": 1e-14, "maxiter": 2000},
    )
    options = ["--model", model, "--l1", str(l1)] + ["--bounds", "weight[2]=0:"] * (lowest is not None)
    for normal, sign, limit in zip(normals * units, ["==", "<=", "<="], limits, strict=True):
        terms = " + ".join(f"{float(a)!r}*weight[{j}]" for j, a in enumerate(normal[:8]))
        options += ["--constraint", f"{terms} {sign} {float(limit)!r}"]
    return {"x": (x + rng.choice([0, 1e3], size)) * units, "y": y}, options, peer.fun
