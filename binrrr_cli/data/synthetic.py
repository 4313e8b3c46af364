"""Simulated responses whose scores are a low-rank function of normal covariates."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtr

from binrrr_cli.core.errors import InputError
from binrrr_cli.core.links import logistic
from binrrr_cli.core.types import Floats, Labels

NEW_ROWS = 1000
Link = Literal["sign", "logistic", "probit"]


@dataclass(frozen=True)
class Design:
    n: int
    p: int
    q: int
    rank: int
    approximation_sd: float | None = None  # None: the truth has exactly that rank
    link: Link = "sign"
    noise_sd: float = 0.0
    switch: float = 0.0
    x_correlation: float = 0.0  # between neighbouring covariates; it decays with their distance
    missing: float = 0.0
    intercept: float = 0.0


@dataclass(frozen=True)
class LabelledRows:
    X: Floats
    clean: Labels  # before switching
    Y: Labels


@dataclass(frozen=True)
class Simulated:
    truth: Floats | None  # the slopes, which a user's generator may not have
    training: LabelledRows
    observed: Labels  # the training labels without the missing cells
    new: LabelledRows


def draw(design: Design, rng: np.random.Generator) -> Simulated:
    truth = draw_slopes(design, rng)
    training = _rows(design.n, truth, design, rng)
    observed = with_gaps(training.Y, design.missing, rng)
    return Simulated(truth, training, observed, _rows(NEW_ROWS, truth, design, rng))


def draw_slopes(design: Design, rng: np.random.Generator) -> Floats:
    p, q, rank = design.p, design.q, design.rank
    slopes = rng.standard_normal((p, rank)) @ rng.standard_normal((q, rank)).T
    if design.approximation_sd is None:
        return slopes
    return 2 * slopes + design.approximation_sd * rng.standard_normal((p, q))


def true_probabilities(design: Design, XM: Floats) -> Floats:
    """P(yes | x), over the noise on the score and the switching."""
    scores = XM + design.intercept
    if design.link == "logistic":
        clean = _logistic_normal(scores, design.noise_sd)
    elif sd := np.hypot(design.noise_sd, design.link == "probit"):
        clean = ndtr(scores / sd)
    else:
        clean = (scores > 0).astype(float)
    return design.switch + (1 - 2 * design.switch) * clean


def _logistic_normal(scores: Floats, sd: float) -> Floats:
    """P(score + normal noise + logistic noise > 0), by quadrature over the narrower noise."""
    if not sd:
        return logistic(scores)
    if sd <= 1:
        nodes, weights = np.polynomial.hermite_e.hermegauss(12)
        terms = (logistic(scores + sd * node) for node in nodes)
    else:
        nodes = np.arange(-16.0, 17.0)
        weights = logistic(nodes) * logistic(-nodes)
        terms = (ndtr((scores + node) / sd) for node in nodes)
    return np.asarray(sum(map(np.multiply, weights / weights.sum(), terms, strict=True)))


def check_removable(share: float, cells: int) -> None:
    if share and not 0 < round(share * cells) < cells:
        raise InputError(f"missing = {share} must remove some of the {cells} cells and leave some")


def with_gaps(Y: Labels, share: float, rng: np.random.Generator) -> Labels:
    """`Y` with exactly that share of its observed cells removed, to the nearest cell."""
    observed = np.flatnonzero(Y)
    kept = Y.copy()
    kept.flat[rng.choice(observed, round(share * len(observed)), replace=False)] = 0
    return kept


def _rows(count: int, truth: Floats, design: Design, rng: np.random.Generator) -> LabelledRows:
    X = rng.standard_normal((count, design.p))
    if rho := design.x_correlation:
        for column in range(1, design.p):
            X[:, column] = rho * X[:, column - 1] + np.sqrt(1 - rho**2) * X[:, column]
    scores = X @ truth + design.intercept
    if design.noise_sd:
        scores += design.noise_sd * rng.standard_normal(scores.shape)
    if design.link == "sign":
        yes = scores > 0
    else:
        yes = rng.random(scores.shape) < (ndtr if design.link == "probit" else logistic)(scores)
    clean = np.where(yes, np.int8(1), np.int8(-1))
    if not design.switch:
        return LabelledRows(X, clean, clean)
    return LabelledRows(X, clean, np.where(rng.random(scores.shape) < design.switch, -clean, clean))
