"""`auto` and `linear` on real data: held-out log-loss, and time to fit beside the peers.

    python -m benchmarks.peers --data FOLDER [--only rows|cells|time]

FOLDER holds one folder a set (X.csv, Y.csv, folds.csv) and baselines.csv, the peers' log-loss on
those folds. glmnet is timed if Rscript has it (Debian's r-cran-glmnet).
"""

import argparse
import shutil
import subprocess
import tempfile
import warnings
from pathlib import Path

from benchmarks.timing import best_seconds, print_table, timed, use_one_thread

use_one_thread()

import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402
from scipy.stats import gmean  # noqa: E402
from sklearn.ensemble import RandomForestClassifier  # noqa: E402
from sklearn.linear_model import LogisticRegressionCV  # noqa: E402

from binrrr_cli import ReducedRankClassifier  # noqa: E402

SETS = ["spider", "aravo", "eucalypts", "fungi", "emotions", "birds", "tox21"]
CELL_SETS = ["aravo", "emotions", "fungi", "tox21"]
LINEAR_PEERS = ["sklearn", "glmnet", "rrpack"]
GLMNET = """
suppressMessages(library(glmnet))
X <- as.matrix(read.csv("X.csv")); Y <- read.csv("Y.csv")
cat(system.time(for (y in Y) {
  seen <- !is.na(y)
  if (min(sum(y[seen]), sum(1 - y[seen])) >= 5)
    try(cv.glmnet(X[seen, ], y[seen], family = "binomial", nfolds = 5, nlambda = 30), silent = TRUE)
})[["user.self"]])
"""


def load(folder):
    X, Y, folds = (pd.read_csv(folder / f"{name}.csv", index_col=0) for name in ("X", "Y", "folds"))
    return X, (Y > 0).astype(float).mask(Y.isna()), folds["fold"]


def summed_log_loss(probabilities, Y):
    of_label = np.where(Y == 1, probabilities, 1 - probabilities)[Y.notna()]
    return -np.log(np.clip(of_label, 1e-6, 1 - 1e-6)).sum()


def new_rows(method, X, Y, folds):
    total = 0
    for fold in folds.unique():
        model = ReducedRankClassifier(method).fit(X[folds != fold], Y[folds != fold])
        total += summed_log_loss(model.predict_proba(X[folds == fold]), Y[folds == fold])
    return total / Y.count().sum()


def hidden_cells(X, Y, seed):
    folds, total = np.random.default_rng(seed).permutation(Y.size).reshape(Y.shape) % 5, 0
    for fold in range(5):
        known = Y.mask(folds == fold)
        probabilities = ReducedRankClassifier().fit(X, known).predict_proba(X, given=known)
        total += summed_log_loss(probabilities, Y.where(folds == fold))
    return total / Y.count().sum()


def report_rows(data):
    scores = pd.read_csv(data / "baselines.csv").pivot(index="data", columns="method")["log_loss"]
    peers = scores.drop(columns=scores.filter(regex="^prototype|prevalence").columns)
    rows = []
    for name in SETS:
        linear, auto = (new_rows(method, *load(data / name)) for method in ("linear", "auto"))
        prevalence, best = scores.at[name, "prevalence"], peers.loc[name]
        ratios = [(prevalence - auto) / (prevalence - p.min()) for p in (best, best[LINEAR_PEERS])]
        losses = [prevalence, best[LINEAR_PEERS].min(), best.min(), linear, auto]
        rows.append([name, best.idxmin(), *losses, *ratios])
    rows.append(["geometric mean", *[None] * 6, *gmean([row[-2:] for row in rows])])
    headers = ["set", "best peer", "prevalence", "best linear peer", "best peer", "linear", "auto"]
    print_table("Log-loss on new rows", [*headers, "gain ÷ best", "gain ÷ best linear"], rows)


def report_cells(data):
    rows = []
    for name in CELL_SETS:
        X, Y, _ = load(data / name)
        rows.append([name, np.mean([hidden_cells(X, Y, seed) for seed in (1, 2, 3)])])
    print_table("Log-loss on hidden cells: 5 folds, mean of three seeds", ["set", "auto"], rows)


def per_response(make, X, Y, least_cases):
    for _, y in Y.items():
        seen = y.notna()
        if min(y.sum(), (1 - y).sum()) >= least_cases:
            make().fit(X[seen], y[seen])


def glmnet_seconds(X, Y):
    if not shutil.which("Rscript"):
        return np.nan
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(X).to_csv(Path(folder, "X.csv"), index=False)
        Y.to_csv(Path(folder, "Y.csv"), index=False, na_rep="NA")
        run = subprocess.run(["Rscript", "-e", GLMNET], cwd=folder, capture_output=True, text=True)
    return float(run.stdout) if run.returncode == 0 else np.nan


def fit_seconds(X, Y):
    def logistic():
        return LogisticRegressionCV(Cs=10, cv=5, scoring="neg_log_loss", max_iter=200)

    def forest():
        return RandomForestClassifier(200, min_samples_leaf=3)

    def ours(method):
        return best_seconds(lambda: ReducedRankClassifier(method).fit(X, Y), repeats=2)

    encoded = pd.get_dummies(X).astype(float)
    encoded = ((encoded - encoded.mean()) / encoded.std()).fillna(0).to_numpy()
    with warnings.catch_warnings(action="ignore"):
        return {
            "linear": ours("linear"),
            "sklearn": timed(lambda: per_response(logistic, encoded, Y, 5))[0],
            "glmnet": glmnet_seconds(encoded, Y),
            "auto": ours("auto"),
            "forest": timed(lambda: per_response(forest, encoded, Y, 1))[0],
            "extratrees": ours("extratrees"),
        }


def report_time(data):
    seconds = {}
    for name in SETS:
        X, Y, folds = load(data / name)
        seconds[name] = fit_seconds(X[folds != 1], Y[folds != 1])
    table = pd.DataFrame(seconds).T
    table["linear ×"] = table[["sklearn", "glmnet"]].min(axis=1) / table["linear"]
    table["auto × forest"] = table["forest"] / table["auto"]
    table["auto × extratrees"] = table["extratrees"] / table["auto"]
    table.loc["geometric mean"] = gmean(table)
    title = "Seconds to fit one training fold, one thread; × is how many times faster"
    print_table(title, ["set", *table.columns], table.reset_index().to_numpy().tolist())


def main():
    reports = {"rows": report_rows, "cells": report_cells, "time": report_time}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", choices=reports)
    options = parser.parse_args()
    for name, report in reports.items():
        if options.only in (None, name):
            report(options.data)


if __name__ == "__main__":
    main()
