"""Whole commands and the estimators on invented tables: start-up, reading and writing included.

python -m benchmarks.commands [SHAPE]...
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import print_table, use_one_thread

# name: rows, covariates, responses, share of cells missing
SHAPES = {
    "small": (150, 12, 30, 0.0),
    "gaps": (2_000, 40, 25, 0.4),
    "long": (10_000, 30, 20, 0.0),
    "many-covariates": (500, 20_000, 50, 0.0),
    "many-responses": (60, 10, 5_000, 0.0),
    "tall": (100_000, 100, 10, 0.0),
    "large": (100_000, 100, 100, 0.0),
}
SPIDER = Path(__file__).parents[1] / "binrrr_cli" / "bundled" / "spider"

MAKE_TABLES = """
import sys, numpy as np
(n, p, q), missing = map(int, sys.argv[1:4]), float(sys.argv[4])
rng = np.random.default_rng(0)
hidden = rng.normal(size=(n, 4))
X = hidden @ rng.normal(size=(4, p)) + rng.normal(size=(n, p))
scores = np.column_stack([hidden, hidden[:, 0] ** 2 - 1]) @ rng.normal(0, 0.7, (5, q)) - 1
for name, values in ("X", X), ("Y", 1.0 * (scores > rng.logistic(size=(n, q)))):
    values[rng.random(values.shape) < missing] = np.nan
    columns = ",".join(f"{name.lower()}{j}" for j in range(values.shape[1]))
    table = np.column_stack([np.arange(n), values])
    np.savetxt(f"{name}.csv", table, "%.6g", ",", header=f"id,{columns}", comments="")
"""
CLASSIFIER = """
import pandas as pd
from binrrr_cli import ReducedRankClassifier
X, Y = (pd.read_csv(name, index_col=0) for name in ("X.csv", "Y.csv"))
ReducedRankClassifier().fit(X, Y).predict_proba(X)
"""
COMPLETER = """
import pandas as pd
from binrrr_cli import BinaryMatrixCompleter
BinaryMatrixCompleter().fit_transform(pd.read_csv("Y.csv", index_col=0))
"""
PANDAS = """
import sys, numpy as np, pandas as pd
X = pd.read_csv("X.csv", index_col=0)
result = np.random.default_rng(0).random((len(X), int(sys.argv[1]))).round(8)
pd.DataFrame(result, X.index).to_csv("pandas.csv")
"""


def python(folder, *arguments):
    """The seconds, CPU seconds and peak memory in MB of one Python process."""
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    said = child.stderr.read().decode()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(said)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024


def binrrr(folder, *arguments):
    return python(folder, "-m", "binrrr_cli", *arguments)


def in_turns(folder, runs):
    """The median of five for each. They alternate, so that a slow spell hits them alike."""
    rounds = [[python(folder, *run) for run in runs.values()] for _ in range(5)]
    by_run = zip(runs, zip(*rounds, strict=True), strict=True)
    return [[name, *sorted(timings)[2]] for name, timings in by_run]


def start_up(folder):
    theory = ["bound", "theory", "--n", 1000, "--p", 12, "--q", 8, "--rank", 2]
    fit = ["fit", SPIDER / "sites.csv", SPIDER / "species.csv", "--out", "m"]
    runs = {
        "binrrr fit, spider": ["-m", "binrrr_cli", *fit],
        "import pandas, sklearn.linear_model": ["-c", "import pandas, sklearn.linear_model"],
        "binrrr bound theory": ["-m", "binrrr_cli", *theory],
    }
    return in_turns(folder, runs)


def shape_rows(folder, shape):
    python(folder, "-c", MAKE_TABLES, *shape)
    yield "fit", *binrrr(folder, "fit", "X.csv", "Y.csv", "--out", "m")
    rivals = {
        "predict": ["-m", "binrrr_cli", "predict", "m", "X.csv", "--out", "P.csv"],
        "pandas: read X, write a result": ["-c", PANDAS, shape[2]],
    }
    yield from in_turns(folder, rivals)
    yield "evaluate", *binrrr(folder, "evaluate", "X.csv", "Y.csv", "--jobs", 1)
    yield "explain", *binrrr(folder, "explain", "m", "--out", "m.html")
    if shape[1] <= 2_000 and shape[0] * shape[2] <= 10**6:  # its limit, and within minutes
        yield "select", *binrrr(folder, "select", "X.csv", "Y.csv")
    yield "bound certify", *binrrr(folder, "bound", "certify", "X.csv", "Y.csv")
    yield "complete", *binrrr(folder, "complete", "Y.csv", "--out", "C.csv")
    yield "classifier: fit, predict_proba", *python(folder, "-c", CLASSIFIER)
    yield "completer: fit_transform", *python(folder, "-c", COMPLETER)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=", ".join(SHAPES))
    names = parser.parse_args().shapes or SHAPES
    use_one_thread()
    headers = ["", "seconds", "CPU seconds", "peak MB"]
    with TemporaryDirectory() as folder:
        print_table("Start-up", headers, start_up(folder))
        for name in names:
            n, p, q, missing = shape = SHAPES[name]
            title = f"{name}: {n:,} rows, {p:,} covariates, {q:,} responses, {missing:.0%} missing"
            print_table(title, headers, list(shape_rows(folder, shape)))


if __name__ == "__main__":
    main()
