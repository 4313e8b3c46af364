"""`auto` on real data, beside each case's best peer, chosen with hindsight.

    python -m benchmarks.league --data FOLDER [--time] [WORD...]

A case is a data set under a split. FOLDER/league.csv has the peers' scores, and a WORD keeps the
cases of that set, split or class. A gain is the share of prevalence's log-loss that is saved.
`--time` fits the best peer again, with the code in FOLDER/../tools/peers.py.
"""

import argparse
import runpy
import sys
import warnings
from pathlib import Path

from benchmarks.timing import print_table, timed, use_one_thread

use_one_thread()

import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402

from benchmarks.survey import Survey, as_numbers, log_loss  # noqa: E402
from binrrr_cli import ReducedRankClassifier  # noqa: E402

RELEASED = ["binrrr-0.1.0", "uninformed"]  # our own earlier scores, which are no peers
CLASSES = ["small", "large", "sparse", "shifted", "informed"]
LARGE_ROWS = 2000


class Case:
    def __init__(self, survey, split):
        self.survey, self.split, self.informed = survey, split, split == "informed"
        self.masks = survey.held_out("tests", "random" if self.informed else split)
        self.X, self.options = survey.X, {}
        if self.informed and (places := survey.table("coords")) is not None:
            places = places.add_prefix("coordinate_")
            self.X, self.options = self.X.join(places), {"coordinates": list(places)}

    @property
    def kind(self):
        if self.informed:
            return "informed"
        if self.survey.is_sparse:
            return "sparse"
        if self.split != "random":
            return "shifted"
        return "small" if len(self.survey.Y) < LARGE_ROWS else "large"

    def ours(self):
        """A function from a mask of rows to their probabilities, from a fit to the others."""
        survey, X, Y, options = self.survey, self.X, self.survey.Y, dict(self.options)
        groups = survey.table("groups")
        groups = None if groups is None else groups["group"].astype(str)
        if self.informed:
            options |= survey.kin()
            if (counts := survey.table("counts")) is not None:
                Y, options["threshold"] = counts[Y.columns], 0
            if groups is not None:
                X, options["group"] = X.assign(survey_group=groups), "survey_group"

        def predict(held):
            units = groups.to_numpy()[~held] if self.split == "group" else None
            model = ReducedRankClassifier(**options).fit(X[~held], Y[~held], groups=units)
            return model.predict_proba(X[held])

        return predict

    def times_faster(self, peer):
        """Over all folds, in turns."""
        predict, Y = self.ours(), self.survey.Y.to_numpy()

        def both(held):
            X = as_numbers(self.X, ~held)
            return timed(lambda: peer(X[~held], Y[~held], X[held]))[0], timed(
                lambda: predict(held)
            )[0]

        theirs, ours = np.sum([both(held) for held in self.masks], axis=0)
        return theirs / ours


def standing(case, stored, peers):
    """`stored` are the log-losses of the case, by method."""
    rivals, predict = stored.drop(RELEASED, errors="ignore"), case.ours()
    best, prevalence = rivals.idxmin(), rivals["prevalence"]
    seconds, loss = timed(lambda: log_loss(predict, case.survey.Y, case.masks))
    timeable = best in peers and best != "prevalence"
    return {
        "class": case.kind,
        "set": case.survey.folder.name,
        "split": case.split,
        "log-loss": loss,
        "best peer": best,
        "÷ peer": loss / rivals[best],
        "÷ 0.1.0": loss / stored.reindex(RELEASED).min(),
        "gain": 1 - loss / prevalence,
        "peer's gain": 1 - rivals[best] / prevalence,
        "seconds a fold": seconds / len(case.masks),
        "times faster": case.times_faster(peers[best]) if timeable else np.nan,
    }


def by_class(cases):
    return pd.DataFrame(
        {
            "class": kind,
            "first": f"{(own['÷ peer'] < 1).sum()} of {len(own)}",
            "pooled gain ÷ peers'": own["gain"].sum() / own["peer's gain"].sum(),
            "worst ÷ peer": own["÷ peer"].max(),
            "worst ÷ 0.1.0": own["÷ 0.1.0"].max(),
            "times faster": np.exp(np.log(own["times faster"]).mean()),  # the geometric mean
        }
        for kind, own in cases.groupby("class", sort=False)
    )


def load_peers(data):
    try:
        return runpy.run_path(str(data.resolve().parent / "tools" / "peers.py"))
    except (OSError, ImportError) as error:
        print(f"The peers are not timed: {error}", file=sys.stderr)
        return {}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--time", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    peers, found = load_peers(options.data) if options.time else {}, []
    scores = pd.read_csv(options.data / "league.csv", index_col="method")
    for name, of_set in scores.groupby("data"):
        survey = Survey(options.data / name)
        for split, stored in of_set.groupby("split")["log_loss"]:
            case = Case(survey, split)
            if not options.words or {name, split, case.kind} & set(options.words):
                if not found:  # the first fit also loads the libraries
                    case.ours()(case.masks[0])
                found.append(standing(case, stored, peers))
    if not found:
        parser.error(f"no case is of a set, split or class named {' or '.join(options.words)}")
    cases = pd.DataFrame(sorted(found, key=lambda row: CLASSES.index(row["class"])))
    for title, table in ("The cases", cases), ("The classes", by_class(cases)):
        table = table.dropna(axis=1, how="all")
        print_table(title, table.columns, table.astype(object).where(table.notna(), None).values)


if __name__ == "__main__":
    main()
