"""What `auto` makes of an ecologist's places, traits, trees and counts.

python -m benchmarks.ecology [--data FOLDER] [DESIGN...]     FOLDER adds the real surveys.
"""

import argparse
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from scipy.special import expit

from benchmarks.honesty import draw, fitted, loss, replicated
from benchmarks.survey import Survey, cell_losses
from benchmarks.timing import timed
from binrrr_cli import BinaryMatrixCompleter

PLACES = ["east", "north"]
WITH_TRAITS = ["spider", "ants", "aravo", "mafragh", "swiss_birds", "kelpforest", "fungi"]
NEW = 500  # rows to predict


def named(values, prefix):
    return pd.DataFrame(values).add_prefix(prefix)


def community(rng, n, q, p=5):
    """Covariates and scores: slopes of rank 2, optima along one gradient, and some rare species."""
    X = rng.normal(size=(n + NEW, p))
    slopes = rng.normal(size=(p, 2)) @ rng.normal(size=(2, q)) / p**0.5
    curves = (1 - X[:, :1] ** 2) * rng.uniform(0, 0.6, q)
    return named(X, "x"), rng.normal(-1, 1, q) + X @ slopes + curves


def random_tree(rng, tips):
    """In Newick's notation, by joining two random clades at a time."""
    clades, height = [(tip, 0.0) for tip in tips], 0.0
    while len(clades) > 1:
        height += rng.exponential(1 / len(clades))
        pair = [clades.pop(rng.integers(len(clades))) for _ in range(2)]
        clades.append((f"({','.join(f'{text}:{height - at}' for text, at in pair)})", height))
    return clades[0][0] + ";"


def noise(rng, n=150, q=30):
    """Log-loss with traits, a tree, places or counts that are pure noise, over that without."""
    X, scores = community(rng, n, q)
    Y, truth = named(draw(rng, expit(scores[:n])), "y"), expit(scores[n:])
    traits = named(rng.normal(size=(q, 4)), "trait").set_axis(Y.columns)
    placed = X.join(pd.DataFrame(rng.random((len(X), 2)), columns=PLACES))
    counts = Y * rng.geometric(0.2, Y.shape)

    def scored(X, Y, **options):
        return loss(fitted(X[:n], Y, **options).predict_proba(X[n:]), truth)

    with tempfile.TemporaryDirectory() as folder:
        (tree := Path(folder, "tree.nwk")).write_text(random_tree(rng, Y.columns))
        found = {
            "traits": scored(X, Y, traits=traits),
            "tree": scored(X, Y, tree=tree),
            "coordinates": scored(placed, Y, coordinates=PLACES),
            "grades": scored(X, counts, threshold=0),
        }
    without = scored(X, Y)
    return {name: each / without for name, each in found.items()}


def graded(rng, scores, observed, predict):
    """Log-loss of unobserved cells over that from yes and no alone: with sizes that follow the
    scores, and with sizes that are noise."""
    sizes = scores + rng.logistic(size=scores.shape)
    noise = np.where(sizes > 0, rng.random(sizes.shape), sizes)
    tables = {"without": np.sign(sizes), "informative": sizes, "noise": noise}
    found = {
        name: loss(predict(np.where(observed, each, np.nan))[~observed], expit(scores[~observed]))
        for name, each in tables.items()
    }
    return {name: found[name] / found["without"] for name in ("informative", "noise")}


def ratings(rng, n=500, q=150):
    """No covariates, a rank of 4, and a sixth of the cells."""
    scores = rng.normal(size=(n, 4)) @ rng.normal(size=(4, q))
    completer = BinaryMatrixCompleter(threshold=0)
    observed = rng.random((n, q)) < 1 / 6
    return graded(rng, scores, observed, lambda Y: completer.fit(Y).predict_proba(Y))


def potencies(rng, n=2000, q=8, bits=512):
    """Fingerprints in families of 20, of which half are tested."""
    X = np.tile(rng.random((n // 20, bits)) < 0.05, (20, 1)) ^ (rng.random((n, bits)) < 0.01)
    scores = (X - X.mean(axis=0)) @ rng.normal(0, 0.5, (bits, q))
    observed = np.broadcast_to(np.arange(n)[:, None] < n // 2, (n, q))
    X = csr_array(X, dtype=float)
    return graded(rng, scores, observed, lambda Y: fitted(X, Y, threshold=0).predict_proba(X))


def new_responses(rng, n=200, q=60, unseen=15):
    """Two traits set the slopes. Log-loss of responses never observed, above the best possible."""
    X, traits = rng.normal(size=(n + NEW, 4)), rng.normal(size=(q, 2))
    slopes = rng.normal(0, 0.6, (4, 2)) @ traits.T + rng.normal(0, 0.1, (4, q))
    truth = expit(X @ slopes + rng.normal(-0.5, 0.2, q))
    Y = named(draw(rng, truth[:n]), "y")
    Y.iloc[:, :unseen], truth = np.nan, truth[n:, :unseen]
    both = {"with traits": named(traits, "trait").set_axis(Y.columns), "without": None}
    return {
        name: loss(fitted(X[:n], Y, traits=each).predict_proba(X[n:])[:, :unseen], truth)
        - loss(truth, truth)
        for name, each in both.items()
    }


def richness(rng, n=200, q=40, new=NEW):
    """Coverage of a new site's number of species by its 90% interval."""
    found = {}
    for name, shared in ("independent", 0), ("with a site effect", 1):
        X, scores = community(rng, n, q)
        Y = draw(rng, expit(scores + shared * rng.normal(size=(len(X), 1))))
        _, lower, upper = fitted(X[:n], Y[:n]).predict_richness(X[n : n + new], 0.9)
        counts = Y[n : n + new].sum(axis=1)
        found[name] = np.mean((lower <= counts) & (counts <= upper))
    return found


def field(rng, places, reach, count):
    """Gaussian processes of variance 1 and this range."""
    covariance = np.exp(-cdist(places, places) / reach) + 1e-9 * np.eye(len(places))
    return np.linalg.cholesky(covariance) @ rng.normal(size=(len(places), count))


def degrees_about(offsets, longitude, latitude):
    """Of the points that lie these many radians east and north of a centre."""
    across, up = np.radians([longitude, latitude])
    centre = np.array([np.cos(up) * np.cos(across), np.cos(up) * np.sin(across), np.sin(up)])
    east = np.array([-np.sin(across), np.cos(across), 0])
    x, y, z = (centre + offsets @ [east, np.cross(centre, east)]).T
    return np.degrees(np.column_stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]))


def globe(rng, n=200, q=12):
    """One survey with a spatial effect, laid down in three places: log-loss above the best."""
    X, scores = community(rng, n, q, 3)
    offsets = rng.uniform(-0.03, 0.03, (len(X), 2))
    truth = expit(scores + field(rng, offsets, 0.02, 2) @ rng.normal(size=(2, q)))
    Y = draw(rng, truth[:n])

    def excess(X, **options):
        predicted = fitted(X[:n], Y, **options).predict_proba(X[n:])
        return loss(predicted, truth[n:]) - loss(truth[n:], truth[n:])

    def laid(centre):
        return X.join(pd.DataFrame(degrees_about(offsets, *centre), columns=PLACES))

    centres = {"equator": (20, 0), "date line": (180, -17), "pole": (40, 89.5)}
    found = {
        name: excess(laid(centre), coordinates=PLACES, degrees=True)
        for name, centre in centres.items()
    }
    return found | {"no coordinates": excess(X)}


def many_sites(rng, n=100_000, q=20):
    """CPU seconds to fit, and log-loss, with coordinates and without."""
    X, scores = community(rng, n, q, 10)
    places = rng.random((len(X), 2))
    waves = np.cos(places @ rng.normal(0, 8, (2, 12)) + rng.uniform(0, 2 * np.pi, 12))
    truth = expit(scores + waves @ rng.normal(0, 0.4, (12, q)))
    Y, placed = draw(rng, truth[:n]), X.join(pd.DataFrame(places, columns=PLACES))
    fitted(X[:6000], Y[:6000])  # loads the compiled code
    found = {}
    for name, table, columns in ("with", placed, PLACES), ("without", X, None):
        seconds, model = timed(lambda: fitted(table[:n], Y, coordinates=columns))  # noqa: B023
        found[f"seconds {name}"] = seconds
        found[f"log-loss {name}"] = loss(model.predict_proba(table[n:]), truth[n:])
    return found


def held_out_responses(data):
    """Five folds of responses, each predicted from the others' fit: log-loss."""
    for name in "aravo", "fungi":
        survey = Survey(data / name)
        X, Y = survey.X, survey.Y
        folds = np.random.default_rng(0).permutation(Y.shape[1]) % 5
        found = {}
        for label, traits in ("with traits", survey.kin()["traits"]), ("without", None):
            predicted = np.empty(Y.shape)
            for held in (folds == fold for fold in range(5)):
                model = fitted(X, Y.mask(np.broadcast_to(held, Y.shape)), traits=traits)
                predicted[:, held] = model.predict_proba(X)[:, held]
            found[label] = np.nanmean(cell_losses(predicted, Y))
        yield name, found


def rare_responses(data):
    """Log-loss on new rows, of the responses with at most five yeses in the training rows."""
    for name in WITH_TRAITS:
        survey = Survey(data / name)
        X, Y, found = survey.X, survey.Y, {}
        for label, traits in ("with traits", survey.kin()["traits"]), ("without", None):
            losses = []
            for held in survey.held_out("tests", "random"):
                predicted = fitted(X[~held], Y[~held], traits=traits).predict_proba(X[held])
                losses += [*cell_losses(predicted, Y[held])[:, Y[~held].sum() <= 5].ravel()]
            found[label] = np.nanmean(losses)
        yield name, found


REPLICATES = {
    noise: 10,
    ratings: 6,
    potencies: 6,
    new_responses: 6,
    richness: 6,
    globe: 4,
    many_sites: 1,
}
ON_DATA = [held_out_responses, rare_responses]


def show(title, figures):
    print(
        f"{title}:", "; ".join(f"{key} {value:.4f}" for key, value in figures.items()), flush=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", metavar="DESIGN")
    parser.add_argument("--data", type=Path)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for design in [*REPLICATES, *(ON_DATA if options.data else ())]:
        if options.designs and design.__name__ not in options.designs:
            continue
        if design in REPLICATES:
            show(design.__name__, replicated(design, REPLICATES[design]).mean())
        else:
            for name, figures in design(options.data):
                show(f"{design.__name__}, {name}", figures)


if __name__ == "__main__":
    main()
