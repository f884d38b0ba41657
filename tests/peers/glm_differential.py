"""Seeded awkward problems for every linear model, and the judgement of what Scree makes of each."""

import json
import os
import subprocess
from dataclasses import dataclass, replace

import h5py
import numpy as np
import scipy.sparse

from glm_reference import Glm

LOSSES = ["squared", "huber", "cauchy", "logistic", "softmax", "poisson"]
PENALTIES = ["none", "l2", "l1", "both", "bounds"]
STORAGES = ["dense", "sparse", "streamed", "text"]
TROUBLES = ["cell", "cells", "row", "target", "tails", "offsets", "units", "levels", "collinear", "separation"]
METHODS = ["lbfgs", "newton", "newton-cg", "gauss-newton", "prox-newton"]
GAP = 1e-6  # of J
MOST_FOR_PROGRAM = 3000  # rows, for the linear program


@dataclass
class Case:
    glm: Glm
    troubles: list
    storage: str
    flags: list
    ranks: int
    odd: np.ndarray  # the cells that were spoiled
    levels: np.ndarray


def draw_targets(rng, loss, x):
    z = (x - x.mean(0)) / (x.std(0) + 1e-300) @ rng.normal(0, x.shape[1] ** -0.5, (x.shape[1], 3))
    z = np.clip(z * rng.choice([0.3, 1, 2]), -8, 8)
    if loss == "poisson":
        return rng.poisson(np.exp(z[:, 0] / 2 + rng.choice([-2, 0, 5]))).astype(float)
    if loss in ("logistic", "softmax"):
        return (z + rng.gumbel(size=z.shape))[:, : 2 + (loss == "softmax")].argmax(1).astype(float)
    return z[:, 0] + rng.standard_t(3, len(x)) + rng.choice([0, 100])


def huge(rng):
    return rng.choice([-1, 1]) * rng.choice([300, 9999, 1e6, 1e9, 1e12, 1e20, 1e30, 1e37])


def draw(seed, most_rows, rough=False):
    """Each run of 120 seeds crosses the losses, penalties and storages. A `rough` fit begins in single precision."""
    rng = np.random.default_rng(seed)
    loss, penalty, storage = LOSSES[seed % 6], PENALTIES[seed % 5], STORAGES[seed // 30 % 4]
    rows, columns = int(100 * (most_rows / 100) ** rng.random() ** 1.5), rng.integers(2, 13)
    if rough:
        loss, penalty, storage, columns = "softmax", PENALTIES[seed % 4 > 0], "dense", columns + 16
    troubles = list(rng.choice(TROUBLES, rng.integers(1, 4), replace=False))
    x = rng.standard_t(1.5, (rows, columns)) if "tails" in troubles else rng.normal(size=(rows, columns))
    x *= rng.random(x.shape) < (0.4 if storage == "sparse" else 1)
    if "collinear" in troubles:
        x[:, -1] = x[:, 0] + rng.choice([0, 1e-2, 1e-5]) * x[:, -1]
    levels = np.zeros(rows, int)
    if "levels" in troubles or storage == "text":
        levels = np.unique(rng.geometric(0.6 if "levels" in troubles else 0.9, rows).clip(0, 10), return_inverse=True)[
            1
        ]
    y = draw_targets(rng, loss, np.c_[x, levels])
    if "separation" in troubles:
        x[:, 1] = (y == 0) * (rng.random(rows) < rng.choice([3 / rows, 0.1, 1]))
    if "offsets" in troubles:
        x[:, 0] += rng.choice([1e3, 1e6, 1.7e9])
    if "units" in troubles:
        x *= 10.0 ** rng.integers(-8, 9, columns)
    clean = x.copy()
    if "cell" in troubles:
        x[rng.integers(rows), rng.integers(columns)] = huge(rng)
    if "cells" in troubles:
        x[rng.integers(rows, size=4), rng.integers(columns, size=4)] = huge(rng)
    if "row" in troubles:
        x[rng.integers(rows)] = huge(rng)
    if "target" in troubles and loss not in ("logistic", "softmax"):
        y[rng.integers(rows)] = abs(huge(rng))
    odd = x != clean
    x = x.astype("f4").astype(float) if (rng.random() < 0.3 and "offsets" not in troubles) or rough else x
    dummies = np.eye(levels.max() + 1)[levels] if levels.max() else np.zeros((rows, 0))
    weights = rng.choice([0.1, 1, 7], rows) if rng.random() < 0.2 else np.ones(rows)
    glm = Glm(loss, np.c_[x, dummies, np.ones(rows)], y, weights, low=0 if penalty == "bounds" else -np.inf)
    glm.l1 = (penalty in ("l1", "both")) * 10 ** rng.uniform(-5, -1.5)
    glm.l2 = (penalty in ("l2", "both")) * 10 ** rng.uniform(-8, -1)
    flags = ["--loss", loss, "--model", "linear"] if loss in LOSSES[:3] else ["--model", loss]
    flags += ["--l1", repr(glm.l1), "--l2", repr(glm.l2)] + ["--bounds", "0:"] * (penalty == "bounds")
    flags += ["--weights", "w"] * (weights != 1).any().item() + ["--tol", "1e-7"] * (rng.random() < 0.2)
    flags += ["--loss-scale", "1"] * (
        loss in ("huber", "cauchy") and (rng.random() < 0.5 or (weights != 1).any().item())
    )
    method = "lbfgs" if rough else rng.choice(METHODS)
    flags += ["--optimizer", method] * (rough or (not glm.l1 and rng.random() < 0.2))
    flags += ["--memory", str(max(glm.x.nbytes // 4, 8000))] * (storage == "streamed")
    return Case(glm, troubles, storage, flags, rng.choice([0, 3], p=[0.93, 0.07]), odd, levels)


def run(case):
    x, flags = case.glm.x[:, :-1], case.flags
    with h5py.File("data.h5", "w") as file:
        file.update({"y": case.glm.y, "w": case.glm.weights})
        if case.storage == "text" and case.levels.max():
            x, flags = x[:, : case.odd.shape[1]], [*flags, "--x", "x,level"]
            file["level"] = np.array([b"L%02d" % level for level in range(11)])[case.levels]
        x = x.astype("f4") if (x.astype("f4") == x).all() else x
        if case.storage == "sparse":
            x = scipy.sparse.csr_matrix(x)
            file.update({"x/data": x.data, "x/indices": x.indices, "x/indptr": x.indptr, "x/shape": x.shape})
        else:
            file["x"] = x
    launcher = ["mpirun", "-n", str(case.ranks)] * bool(case.ranks)
    leaks = {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"} if case.ranks else {}
    words = [*launcher, os.environ["SCREE"], "train", "data.h5", *flags, "--json", "--overwrite", "-o", "run.h5"]
    return subprocess.run(words, env=os.environ | leaks, capture_output=True, text=True, timeout=200, check=False)


def least_objective(case, glm, params):
    """Newton's method from Scree's result, from 0, and from the fit to the rows that were not spoiled."""
    centre = np.r_[np.median(glm.x[:, :-1], 0), 0]
    glm, params = replace(glm, x=glm.x - centre), params.copy()
    params[:, -1] = params.astype(np.longdouble) @ np.r_[centre[:-1], 1]
    starts = [params]
    if glm.loss != "cauchy":  # of which only a local minimum is promised
        zero = 0 * params
        zero[:, -1] = np.log(np.median(glm.y) + 0.1) if glm.loss == "poisson" else 0
        starts.append(zero)
    if glm.loss != "cauchy" and case.odd.any():
        clean = glm.rows(~case.odd.any(1)).descend(zero)
        starts += [clean, clean * ~np.pad(case.odd.any(0), (0, len(centre) - case.odd.shape[1]))]
    ends = [glm.descend(start) for start in starts]
    values = [glm.objective(end, np.longdouble) for end in ends]
    # A far start can end at huge weights that cancel, where even the extended value is rounding.
    sound = [v for v, end in zip(values, ends, strict=True) if np.isclose(glm.objective(end), v, rtol=GAP, atol=0)]
    return min([values[0], *sound])


def judge(seed, most_rows, rough=False):
    """Gives `converged`, `separated` or `refused`, or else what is wrong."""
    case = draw(seed, most_rows, rough)
    done = run(case)
    about = f"seed {seed}, {case.glm.x.shape} {case.storage}, {case.troubles}, {' '.join(case.flags)}"
    if done.returncode not in (0, 3):
        return f"FAILED {about}: {done.stderr[-300:]}"
    summary = json.loads(done.stdout)
    with h5py.File("run.h5") as file:
        params = np.c_[file["params/weight"][:], file["params/bias"][:]]
        glm = replace(case.glm, scale=float(json.loads(file.attrs["settings"]).get("loss-scale", 1)))
    separated = done.returncode == 3 and "separated" in summary["stop_reason"]
    if done.returncode == 3 and not separated:
        if {"offsets", "collinear"} <= {*case.troubles}:
            return "refused"
        # Beyond double precision: a huge target, and weights that must cancel in a row with huge cells.
        excused = case.odd.sum(1).max() * (glm.outputs + 1) > 2 or "target" in case.troubles
        return (
            "refused"
            if excused and " in row " in summary["stop_reason"]
            else f"GAVE UP {about}: {summary['stop_reason']}"
        )
    with np.errstate(all="ignore"):
        reached, least = glm.objective(params, np.longdouble), least_objective(case, glm, params)
    if not separated and not max(reached - least, abs(summary["objective"] - reached)) <= GAP * abs(least) + 1e-12:
        return f"WRONG {about}: says {summary['objective']}, has {reached}, and {least} is possible"
    can_recede = glm.loss in LOSSES[3:] and not glm.l1 and not glm.l2
    checked = len(glm.y) <= MOST_FOR_PROGRAM and not case.odd.any() and not {"offsets", "collinear"} & {*case.troubles}
    if (separated and not can_recede) or (can_recede and checked and separated != glm.is_separated()):
        return f"MISJUDGED {about}: {summary['stop_reason']}"
    return "separated" if separated else "converged"
