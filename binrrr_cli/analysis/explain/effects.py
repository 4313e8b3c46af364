"""How the whole model's score changes with each column of X, on average over the rows.

A number's effect is Σ (f(high) − f(low)) / Σ (high − low), where each row's own value is moved half
a standard deviation each way, so that the rows stay near the data. A level's effect is the mean
of f(level), less that over the levels as often as they occur. If f is linear, these are its slopes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from binrrr_cli.analysis.explain.estimates import Estimates, leading
from binrrr_cli.analysis.explain.probe import Change, Probe
from binrrr_cli.core.arrays import blocks
from binrrr_cli.core.types import Floats, Ints
from binrrr_cli.methods.auto.blend.mixture import Mixture

_ROWS, _SCREENING_ROWS, _BLOCK_ROWS = 2**16, 2**15, 2**13  # that the model is asked about
_MOST_WEIGHTS = 2**21  # of one covariate: its levels squared, times the rows


@dataclass(frozen=True)
class Contrast:
    """One covariate, changed in each of some rows."""

    mixture: Mixture
    signs: Floats  # (the covariate's columns, changes)
    steps: Floats  # (rows,) by which each row's value is moved

    @classmethod
    def of(cls, probe: Probe, covariate: int, count: int) -> Contrast:
        encoding = probe.model.encoding
        columns = encoding.columns[covariate]
        base = probe.background[: min(count, max(_MOST_WEIGHTS // len(np.r_[columns]) ** 2, 2))]
        if encoding.levels[covariate] is None:
            changes, signs = _lower_and_higher(probe, columns.start, base), np.array([[-1.0, 1.0]])
            steps = (changes[1].values - changes[0].values)[:, 0]
        else:
            changes, steps = Change.to_each_level(columns), np.ones(len(base))
            signs = np.eye(len(changes)) - probe.means[columns] / probe.means[columns].sum()
        return cls(probe.view(probe.changed(base, changes)), signs, steps)

    @cached_property
    def weights(self) -> Floats:
        """Those whose product with the scores gives the effects."""
        return np.repeat(self.signs, len(self.steps), axis=1) / (self.steps.sum() or np.inf)

    @cached_property
    def differences(self) -> Floats:
        """(columns, rows, responses)"""
        scores = self.mixture.scores.reshape(self.signs.shape[1], len(self.steps), -1)
        return np.tensordot(self.signs, scores, 1)

    @cached_property
    def slopes(self) -> Floats:
        return self.differences.sum(axis=1) / (self.steps.sum() or np.inf)

    def variance(self) -> Floats:
        """The posterior's, and that of an average over only these rows."""
        apart = self.differences - self.slopes[:, None] * self.steps[:, None]
        sampling = (apart**2).sum(axis=1) / (self.steps.sum() ** 2 or np.inf)
        return self.mixture.variance_of_sums(self.weights) + sampling


@dataclass(frozen=True)
class ColumnEffects:
    intercepts: Floats
    slopes: Estimates  # (columns of X, responses) per unit
    sizes: Floats  # of each covariate: about the variance that it gives the scores, summed
    switched: float | None

    @classmethod
    def of(cls, probe: Probe, level: float, wanted: Sequence[int] = ()) -> ColumnEffects:
        """Of very many covariates, only the `wanted` and the leading ones get intervals."""
        if probe.auto is None:
            own = probe.model.fit.effects(level)
            slopes = Estimates.of(own.slopes, own.lower, own.upper)
            sizes = _by_covariate(probe, (own.slopes**2).sum(axis=1))
            return cls(own.intercepts, slopes, sizes, own.switched)
        fit, encoding = probe.model.fit, probe.model.encoding
        values = np.zeros((len(probe.means), len(probe.model.responses)))
        variances, squares = np.full(values.shape, np.nan), np.zeros(len(values))
        if probe.blend is None:
            scores = fit.predict(encoding.rows_of(encoding.typical[None])).scores()[0]
            return cls(scores, Estimates.of(values), _by_covariate(probe, squares), None)

        studied = np.arange(len(encoding.names))
        if len(studied) > probe.most_studied:
            is_number = np.array([levels is None for levels in encoding.levels])
            columns = np.array([each.start for each in encoding.columns])[is_number]
            values[columns], squares[columns] = _screened(probe, columns)
            largest = leading(_by_covariate(probe, squares), probe.most_studied)
            studied = np.unique(np.r_[largest, studied[~is_number], list(wanted)].astype(int))
        copies = sum(len(encoding.levels[each] or ("lower", "higher")) for each in studied)
        for covariate in studied.tolist():
            contrast = Contrast.of(probe, covariate, probe.affordable(copies, _ROWS))
            at = encoding.columns[covariate]
            values[at], variances[at] = contrast.slopes, contrast.variance()
            squares[at] = _mean_squares(contrast.differences, contrast.steps)
        slopes = Estimates.normal(values, variances, level).shrunk(probe.weight)
        usual = fit.predict(encoding.rows_of(probe.background)).scores().mean(axis=0)
        intercepts = usual - probe.background.mean(axis=0) @ slopes.value
        sizes = _by_covariate(probe, squares) * probe.weight**2
        return cls(intercepts, slopes, sizes, probe.blend.switched)


def _lower_and_higher(probe: Probe, column: int, base: Floats) -> list[Change]:
    """Outwards to values that the column takes, so that a count moves by whole steps."""
    values, own, half = (
        probe.values(column),
        base[:, column],
        probe.model.encoding.spread[column] / 2,
    )
    high = values.searchsorted(own + half).clip(max=len(values) - 1)
    low = np.minimum(values.searchsorted(own - half, "right"), high) - 1
    return [Change.of_number(column, values[at]) for at in (low.clip(0), high)]


def _screened(probe: Probe, columns: Ints) -> tuple[Floats, Floats]:
    """The slopes of numeric columns and their mean squares, roughly, from a few rows."""
    base = probe.background[: probe.affordable(len(columns), _SCREENING_ROWS)]
    before = probe.view(probe.model.encoding.rows_of(base).in_precision(np.float32)).scores
    slopes, squares = np.zeros((len(columns), before.shape[1])), np.zeros(len(columns))
    for part in blocks(len(columns), 1, probe.affordable(len(base), _BLOCK_ROWS)):
        if changes := [_further(probe, each, base) for each in columns[part]]:
            steps = np.array([(values - base[:, at])[:, 0] for at, values in changes])
            scores = probe.view(probe.changed(base, changes).in_precision(np.float32)).scores
            differences = scores.reshape(len(changes), *before.shape) - before
            rises = np.einsum("cr,crq->cq", np.sign(steps), differences)
            slopes[part] = rises / np.maximum(np.abs(steps).sum(axis=1, keepdims=True), 1e-300)
            squares[part] = _mean_squares(differences, steps)
    return slopes, squares


def _further(probe: Probe, column: int, base: Floats) -> Change:
    """Of each row's lower and higher value, that which lies further from its own."""
    low, high = (each.values[:, 0] for each in _lower_and_higher(probe, column, base))
    return Change.of_number(column, np.where(low + high < 2 * base[:, column], low, high))


def _mean_squares(differences: Floats, steps: Floats) -> Floats:
    """Of each row's own slope, so that a curve or an interaction counts although it averages 0."""
    return (differences**2).sum(axis=(1, 2)) / np.maximum((steps**2).sum(axis=-1), 1e-300)


def _by_covariate(probe: Probe, squares: Floats) -> Floats:
    variances = squares * probe.model.encoding.spread**2
    return np.array([variances[columns].sum() for columns in probe.model.encoding.columns])
