"""Predictions for rows with unknown covariates, averaged over the values that those may have."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from binrrr_cli.core.arrays import blocks, dense
from binrrr_cli.core.fit import Fit, Prediction
from binrrr_cli.core.links import logistic, logit
from binrrr_cli.core.rows import Rows
from binrrr_cli.core.types import AnyFloats, AnyLabels, Flags, Floats, Ints
from binrrr_cli.data.imputation import Imputer

_LEAST_SD = 0.02  # of a standardised value: about the step between the quantiles near the median
_BETWEEN = (
    0.25  # of the draws' variance, added to each: a new level or value lies between or beyond
)
_HALVINGS = 24  # of the range of logits in which a limit is sought


@dataclass(frozen=True)
class Possibilities:
    """The distribution of a row's unknown covariates, given its known ones.

    P(x | others) ∝ P(x)·P(others | x), where P(x) is the column's own distribution in training
    and the ratio P(others | x)/P(others) is that of the imputer's normal model. So a 0/1 or a
    skewed covariate takes only values that it can have.
    """

    imputer: Imputer
    quantiles: Floats  # (levels, p) equally likely values of each column
    categories: list[slice]  # the columns of each
    count: int  # of draws

    def draw(self, filled: Floats, gaps: Flags) -> Floats:
        """(rows, draws, p). Each gap's draws are stratified, and the same in any table."""
        X, (rows, columns) = np.repeat(filled[:, None], self.count, axis=1), gaps.nonzero()
        errors = self.imputer.errors(gaps, self.count)[rows, :, columns]
        turns = errors.argsort(axis=1).argsort(axis=1)
        sds = np.clip(np.sqrt((errors**2).mean(axis=1, keepdims=True)), _LEAST_SD, 1)
        standard = self.imputer.scaling.apply(self.quantiles).T[columns]
        expected = self.imputer.scaling.apply(filled)[rows, columns, None]
        energy = ((standard - expected) / sds) ** 2 - standard**2
        weights = np.exp((energy.min(axis=1, keepdims=True) - energy) / 2)
        X[rows, :, columns] = self.quantiles[_inverse(weights, turns), columns[:, None]]
        for levels in self.categories:
            rows = np.flatnonzero(gaps[:, levels.start])
            shuffled = np.random.default_rng(levels.start).permutation(self.count)
            picked = _inverse(filled[rows, levels] + 1e-9, shuffled[None])
            X[rows, :, levels] = picked[:, :, None] == np.arange(levels.stop - levels.start)
        return X


def _inverse(weights: Floats, turns: Ints) -> Ints:
    """For each row of weights, where its cumulative share passes (turn + ½)/count, for each of
    its turns. Those are the numbers below the count, in any order."""
    (n, levels), count = weights.shape, turns.shape[1]
    shares = weights.cumsum(axis=1) / weights.sum(axis=1, keepdims=True)
    taken = np.diff((shares * count + 0.5).astype(np.intp), axis=1, prepend=0)
    in_order = np.tile(np.arange(levels), n).repeat(taken.ravel()).reshape(n, count)
    return np.take_along_axis(in_order, turns, axis=1)


@dataclass(frozen=True)
class Averaged(Prediction):
    fit: Fit
    rows: Rows  # filled
    given: AnyLabels | None
    incomplete: Ints  # the rows with gaps, and
    gaps: AnyFloats  # where those lie in them
    possibilities: Possibilities

    def probabilities(self) -> Floats:
        return self._probabilities

    def scores(self) -> Floats:
        scores = np.array(self._filled.scores())
        scores[self.incomplete] = logit(self._probabilities[self.incomplete])
        return scores

    def interval(self, level: float) -> tuple[Floats, Floats]:
        lower, upper = self._filled.interval(level)
        for rows, prediction in self._drawn():
            low, high = (
                self._by_draw(logit(each.clip(1e-13, 1 - 1e-13)))
                for each in prediction.interval(level)
            )
            lower[rows], upper[rows] = _mixture_limits(low, high, level)
        return lower, upper

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        found, values = self._filled.draws(count, rng), self.possibilities.count
        for rows, prediction in self._drawn():
            each = prediction.draws(-(-count // values), rng).reshape(len(rows), -1, found.shape[2])
            found[rows] = each[:, rng.permutation(each.shape[1])[:count]]
        return found

    @cached_property
    def _filled(self) -> Prediction:
        return self.fit.predict(self.rows, self.given)

    @cached_property
    def _probabilities(self) -> Floats:
        probabilities = np.array(self._filled.probabilities())
        for rows, prediction in self._drawn():
            probabilities[rows] = self._by_draw(prediction.probabilities()).mean(axis=1)
        return probabilities

    def _by_draw(self, values: Floats) -> Floats:
        return values.reshape(-1, self.possibilities.count, values.shape[-1])

    def _drawn(self) -> Iterator[tuple[Ints, Prediction]]:
        """Some of the incomplete rows, and the prediction for all the draws of each in turn."""
        count, p = self.possibilities.count, self.rows.X.shape[1]
        for part in blocks(len(self.incomplete), count * max(p, 16), 2**16):
            rows = self.incomplete[part]
            filled, gaps = (dense(each, "X") for each in (self.rows.X[rows], self.gaps[part]))
            X = self.possibilities.draw(filled, gaps).reshape(-1, p)
            repeated = np.repeat(rows, count)
            drawn = replace(
                self.rows.take(repeated), X=type(self.rows.X)(X) if self.rows.is_sparse else X
            )
            drawn = drawn.in_precision(np.float32)  # far finer than a mean of so few draws
            yield (
                rows,
                self.fit.predict(drawn, None if self.given is None else self.given[repeated]),
            )


def _mixture_limits(lower: Floats, upper: Floats, level: float) -> Floats:
    """Of the mixture over axis 1 of logistic distributions that have these limits."""
    tails = np.array([1 - level, 1 + level]).reshape(2, 1, 1) / 2
    middle, scale = (lower + upper) / 2, (upper - lower) / (2 * logit(tails[1])) + 1e-9
    # A logistic distribution of scale s has the variance π²s²/3.
    scale = np.sqrt(scale**2 + _BETWEEN * 3 / np.pi**2 * middle.var(axis=1, keepdims=True))
    reach = scale * logit(tails[1])
    low, high = (
        np.stack([each, each])
        for each in ((middle - reach).min(axis=1), (middle + reach).max(axis=1))
    )
    for _ in range(_HALVINGS):
        guess = (low + high) / 2
        short = logistic((guess[:, :, None] - middle) / scale).mean(axis=2) < tails
        low, high = np.where(short, guess, low), np.where(short, high, guess)
    return logistic((low + high) / 2)
