"""The surveyed rows on the two principal axes of their fitted scores."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from binrrr_cli.analysis.explain.axes import Axes
from binrrr_cli.analysis.explain.estimates import Estimates
from binrrr_cli.analysis.explain.probe import Probe
from binrrr_cli.core.arrays import blocks
from binrrr_cli.core.errors import InputError
from binrrr_cli.core.fit import Prediction
from binrrr_cli.core.links import logit
from binrrr_cli.core.types import AnyLabels, Floats, Ints
from binrrr_cli.data.inputs import Inputs

_SAMPLE_ROWS = 2000  # from which the axes are found
_MOST_DRAWS, _FEWEST_DRAWS, _DRAWN_CELLS = 200, 16, 2**24
_CERTAIN = 1e-9


@dataclass(frozen=True)
class Survey:
    """The training tables, read again."""

    inputs: Inputs
    Y: AnyLabels | None
    names: list[Any]

    @classmethod
    def of(cls, inputs: Inputs, Y: AnyLabels | None, names: list[Any]) -> Survey:
        """Without the rows that cannot be read, as the fit was."""
        if inputs.unreadable is None or not inputs.unreadable.any():
            return cls(inputs, Y, names)
        rows = np.flatnonzero(~inputs.unreadable)
        return cls(inputs.take(rows), None if Y is None else Y[rows], [names[at] for at in rows])

    def sample(self, most: int, rng: np.random.Generator) -> Ints:
        """Some of the rows, in a random order."""
        return rng.permutation(len(self.inputs))[:most]


@dataclass(frozen=True)
class Ordination:
    rows: Estimates  # (rows, 2) in standard deviations
    responses: Floats  # (responses, 2) the change in each score along each axis
    columns: Floats  # (columns of X, 2) the correlation of each with the rows' places
    shares: Floats  # of the scores' variance, on each axis

    @classmethod
    def of(cls, probe: Probe, survey: Survey, level: float) -> Ordination | None:
        """The scores hold all that the model knows of a row, its row factors included. None if
        they are the same in every row."""

        def predict(rows: Ints | slice) -> Prediction:
            given = None if survey.Y is None else survey.Y[rows]
            return probe.model.predict(survey.inputs.take(rows), given)

        rng, n, q = probe.rng(), len(survey.inputs), len(probe.model.responses)
        sampled = np.sort(survey.sample(_SAMPLE_ROWS, rng))
        sample = predict(sampled).scores()
        centre = sample.mean(axis=0)
        axes = Axes.of((sample - centre).T / np.sqrt(len(sample)))
        if axes.values[0] < 1e-6:
            return None
        directions, sds = axes.biplot()[0], np.r_[axes.values, 0][:2]
        onto = directions / np.where(sds > 1e-6 * sds[0], sds, np.inf)
        count = int(np.clip(_DRAWN_CELLS // (n * q), _FEWEST_DRAWS, _MOST_DRAWS))
        places, variances = np.empty((n, 2)), np.full((n, 2), np.nan)
        for rows in blocks(n, count * q, 2**23):
            prediction = predict(rows)
            places[rows] = (prediction.scores() - centre) @ onto
            with suppress(InputError):  # the method has no posterior
                drawn = logit(prediction.draws(count, rng).clip(_CERTAIN, 1 - _CERTAIN))
                variances[rows] = (drawn @ onto).var(axis=1, ddof=1)
        X = probe.model.encoding.apply(survey.inputs.take(sampled)).X
        # Over the sample, the places have a mean of 0 and a variance of 1.
        covariances = X.T @ places[sampled] / len(sampled)
        columns = covariances * probe.model.encoding.imputer.scaling.factor[:, None]
        rows_found = Estimates.normal(places, variances, level)
        return cls(rows_found, directions * sds, columns, np.r_[axes.shares, 0][:2])
