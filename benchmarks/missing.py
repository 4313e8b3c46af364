"""Held-out log-loss with a tenth of the covariate cells missing: binrrr's fills and column means.

python -m benchmarks.missing --data FOLDER    # holds eucalypts/ and emotions/, with their folds
"""

import argparse
from pathlib import Path

from benchmarks.timing import print_table, use_one_thread


def held_out_log_loss(X, Y, folds, method, by_means):
    from binrrr_cli import ReducedRankClassifier

    total = 0
    for fold in folds.unique():
        held = folds == fold
        filled = X.fillna(X[~held].mean()) if by_means else X
        model = ReducedRankClassifier(method).fit(filled[~held], Y[~held])
        total -= model.neg_log_loss(model, filled[held], Y[held]) * Y[held].count().sum()
    return total / Y.count().sum()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--masks", type=int, default=5, help="random patterns of missing cells")
    options = parser.parse_args()
    use_one_thread()
    import numpy as np
    import pandas as pd

    rows = []
    for name in "eucalypts", "emotions":
        X, Y, folds = (
            pd.read_csv(options.data / name / f"{table}.csv", index_col="id")
            for table in ("X", "Y", "folds")
        )
        masks = np.random.default_rng(0).random((options.masks, *X.shape)) < 0.1
        ours, means = (
            np.array(
                [held_out_log_loss(X.mask(m), Y, folds.fold, options.method, by) for m in masks]
            )
            for by in (False, True)
        )
        complete = held_out_log_loss(X, Y, folds.fold, options.method, False)
        losses = (f"{loss:.4f}" for loss in (complete, means.mean(), ours.mean()))
        gain = f"{np.mean(means - ours):.4f} ({pd.Series(means - ours).sem():.4f})"
        rows.append([name, " / ".join(losses), gain, f"{np.sum(ours < means)} of {len(masks)}"])
    headers = ["data", "none missing / column means / binrrr", "gain (se)", "masks won"]
    print_table(f"Log-loss of {options.method}", headers, rows)


if __name__ == "__main__":
    main()
