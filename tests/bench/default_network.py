#!/usr/bin/env python3
"""Held-out scores of `scree train --model mlp` on real tables, beside scikit-learn's.

The peers are ridge or logistic regression with a cross-validated penalty, and MLPRegressor or MLPClassifier with
early stopping, all on standardised columns. A score is R² or accuracy on a quarter of the rows, as a mean over splits.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from sklearn import datasets, linear_model, metrics, neural_network
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels import datasets as statsmodels

SLACK = 0.02
SHARED = Path(os.environ.get("SCREE_REFERENCE_DATA", Path(__file__).parents[3] / "shared/data")) / "tables"

Table = tuple[np.ndarray, np.ndarray]  # a target of integers holds classes


def from_frame(frame: pd.DataFrame, target: str, classes: bool = False) -> Table:
    frame = frame.dropna()
    y = pd.factorize(frame[target], sort=True)[0] if classes else frame[target].to_numpy(float)
    return pd.get_dummies(frame.drop(columns=target)).to_numpy(float), y


def packaged(name: str) -> pd.DataFrame:
    return getattr(statsmodels, name).load_pandas().data


def star98() -> Table:
    frame = packaged("star98")
    frame["share"] = frame.NABOVE / (frame.NABOVE + frame.NBELOW)
    return from_frame(frame.drop(columns=["NABOVE", "NBELOW"]), "share")


def heart() -> Table:
    x, y = datasets.load_svmlight_file(str(SHARED / "heart_scale"))
    return x.toarray(), (y > 0).astype(int)


TABLES: dict[str, Callable[[], Table]] = {
    "diabetes": lambda: datasets.load_diabetes(return_X_y=True),
    "breast-cancer": lambda: datasets.load_breast_cancer(return_X_y=True),
    "star98": star98,
    "heart": heart,
    "wine-quality": lambda: from_frame(pd.read_csv(SHARED / "winequality-red.csv", sep=";"), "quality"),
    "penguin-mass": lambda: from_frame(pd.read_csv(SHARED / "penguins.csv"), "body_mass_g"),
    "anes96-party": lambda: from_frame(packaged("anes96"), "PID", classes=True),
    "fair": lambda: from_frame(packaged("fair"), "affairs"),
    "statecrime": lambda: from_frame(packaged("statecrime"), "murder"),
    # The defaults were chosen without the tables from here on.
    "digits": lambda: datasets.load_digits(return_X_y=True),
    "iris": lambda: datasets.load_iris(return_X_y=True),
    "wine": lambda: datasets.load_wine(return_X_y=True),
    "housing": lambda: from_frame(pd.read_csv(SHARED / "housing.csv"), "median_house_value"),
    "randhie": lambda: from_frame(pd.read_csv(SHARED / "randhie.csv"), "mdvis"),
    "penguin-sex": lambda: from_frame(pd.read_csv(SHARED / "penguins.csv"), "sex", classes=True),
    "wine-grade": lambda: from_frame(pd.read_csv(SHARED / "winequality-red.csv", sep=";"), "quality", classes=True),
    "anes96-age": lambda: from_frame(packaged("anes96"), "age"),
    "modechoice": lambda: from_frame(packaged("modechoice"), "choice", classes=True),
    "grunfeld": lambda: from_frame(packaged("grunfeld"), "invest"),
    "engel": lambda: from_frame(packaged("engel"), "foodexp"),
    "ccard": lambda: from_frame(packaged("ccard"), "AVGEXP"),
    "spector": lambda: from_frame(packaged("spector"), "GRADE", classes=True),
}


def has_classes(y: np.ndarray) -> bool:
    return y.dtype.kind == "i"


def split(table: Table, seed: int) -> tuple[Table, Table]:
    x, y = table
    x, test_x, y, test_y = train_test_split(x, y, random_state=seed, stratify=y if has_classes(y) else None)
    return (x, y), (test_x, test_y)


def peer_scores(train: Table, test: Table, seed: int) -> list[float]:
    stopping = {"early_stopping": True, "max_iter": 1000, "random_state": seed}
    if has_classes(train[1]):
        peers = [
            linear_model.LogisticRegressionCV(Cs=np.logspace(-3, 2, 6), scoring="neg_log_loss", max_iter=300),
            neural_network.MLPClassifier(**stopping),
        ]
    else:
        peers = [
            linear_model.RidgeCV(np.logspace(-3, 4, 15)),
            TransformedTargetRegressor(neural_network.MLPRegressor(**stopping), transformer=StandardScaler()),
        ]
    score = metrics.accuracy_score if has_classes(train[1]) else metrics.r2_score
    return [score(test[1], make_pipeline(StandardScaler(), peer).fit(*train).predict(test[0])) for peer in peers]


def scree_score(scree: str, train: Table, test: Table, options: list[str]) -> float:
    classes = has_classes(train[1])
    with tempfile.TemporaryDirectory() as folder:
        for name, (x, y) in {"train": train, "test": test}.items():
            with h5py.File(f"{folder}/{name}.h5", "w") as file:
                file.update(x=x, y=y)
        model = ["--model", "mlp", "--loss", "cross-entropy" if classes else "squared", *options]
        subprocess.check_output([scree, "train", "train.h5", *model, "--quiet", "-o", "run.h5"], cwd=folder)
        scores = json.loads(subprocess.check_output([scree, "eval", "run.h5", "test.h5", "--json"], cwd=folder))
    return scores["accuracy" if classes else "r2"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(TABLES), help=", ".join(TABLES))
    parser.add_argument("--scree", required=True, type=os.path.abspath, help="the scree program")
    parser.add_argument("--extra", default="", help="more flags for scree, as --extra='--validation 0.2'")
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0, help="of the first split")
    args = parser.parse_args()
    warnings.simplefilter("ignore")

    short = False
    print(f"{'table':16}{'rows':>7}{'linear':>9}{'MLP':>9}{'scree':>9}{'lead':>9}")
    for name in args.tables:
        table, scores = TABLES[name](), []
        for seed in range(args.seed, args.seed + args.splits):
            parts = split(table, seed)
            scores.append([*peer_scores(*parts, seed), scree_score(args.scree, *parts, args.extra.split())])
        linear, mlp, ours = np.mean(scores, axis=0)
        lead = ours - max(linear, mlp)
        short |= lead < -SLACK
        print(f"{name:16}{len(table[1]):7}{linear:9.3f}{mlp:9.3f}{ours:9.3f}{lead:+9.3f}", flush=True)
    return int(short)


if __name__ == "__main__":
    sys.exit(main())
