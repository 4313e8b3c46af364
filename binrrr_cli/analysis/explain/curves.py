"""Each response's probability along one covariate."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from binrrr_cli.analysis.explain.estimates import Estimates
from binrrr_cli.analysis.explain.probe import Change, Probe
from binrrr_cli.core.errors import InputError
from binrrr_cli.core.fit import Prediction
from binrrr_cli.core.links import logit
from binrrr_cli.core.types import Floats, Ints

_EVEN_POINTS, _DENSE_POINTS = 11, 19  # at equal steps of the value, and of its quantiles
_SPARSE_ROWS = 16


@dataclass(frozen=True)
class Curve:
    covariate: int
    name: str
    at: Floats | tuple[str, ...]  # values, or a category's levels
    probabilities: Estimates  # (points, responses)

    @property
    def is_line(self) -> bool:
        return not isinstance(self.at, tuple) and len(self.at) > 2

    @property
    def swings(self) -> Floats:
        """How far each response's probability moves."""
        return np.ptp(self.probabilities.value, axis=0)

    @property
    def curved_share(self) -> float | None:
        """The share of the variation in log-odds that no straight line accounts for."""
        if not self.is_line:
            return None
        scores, at = logit(self.probabilities.value), np.asarray(self.at)
        scores, x = scores - scores.mean(axis=0), (at - at.mean()) / np.ptp(at)
        total = (scores**2).sum()
        return float(max(1 - ((x @ scores) ** 2).sum() / (x @ x) / total, 0)) if total else None


class Tracer:
    """The other covariates are at typical values. A typical sparse row would be empty, and unlike
    any real one, so there a curve is the mean over some rows."""

    def __init__(self, probe: Probe, responses: Ints) -> None:
        self._probe, self._encoding, self._responses = probe, probe.model.encoding, responses
        sparse = self._encoding.sparse
        self._base = probe.background[:_SPARSE_ROWS] if sparse else self._encoding.typical[None]

    def curves(self, covariates: Sequence[int]) -> Iterator[Curve]:
        """Without limits."""
        for covariate in covariates:
            at, prediction = self._along(covariate)
            probabilities = Estimates.of(self._by_point(prediction.probabilities()))
            yield Curve(covariate, self._encoding.names[covariate], at, probabilities)

    def with_limits(self, curve: Curve, level: float) -> Curve:
        with suppress(InputError):  # the method has no posterior
            limits = map(self._by_point, self._along(curve.covariate)[1].interval(level))
            return replace(curve, probabilities=Estimates(curve.probabilities.value, *limits))
        return curve

    def _by_point(self, values: Floats) -> Floats:
        chosen = values[:, self._responses]
        return chosen.reshape(-1, len(self._base), len(self._responses)).mean(axis=1)

    def _along(self, covariate: int) -> tuple[Floats | tuple[str, ...], Prediction]:
        columns, at = self._encoding.columns[covariate], self._encoding.levels[covariate]
        if at is None:
            grid = self._grid(columns.start)
            changes = [Change.of_number(columns.start, value) for value in grid]
        else:
            changes = Change.to_each_level(columns)
        rows = self._probe.changed(self._base, changes).as_bare()
        return grid if at is None else at, self._probe.model.fit.predict(rows)

    def _grid(self, column: int) -> Floats:
        """From the 5th to the 95th percentile, so that an outlier does not flatten the rest."""
        if len(values := self._probe.values(column)) <= 2:
            return values
        quantiles, sd = self._encoding.quantiles[:, column], self._encoding.spread[column]
        values = np.unique(np.quantile(quantiles, np.linspace(0.05, 0.95, _DENSE_POINTS)))
        if len(values) == 1:  # nearly constant: look a little further, into the rare values
            values = np.unique(quantiles.clip(values[0] - 3 * sd, values[0] + 3 * sd))
        return np.union1d(values, np.linspace(values[0], values[-1], _EVEN_POINTS))
