"""What is left of the responses, once all covariates but those under test have had their say."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from binrrr_cli.core.arrays import principal_axes
from binrrr_cli.core.links import logistic, logit
from binrrr_cli.core.responses import rates
from binrrr_cli.core.types import Flags, Floats, Labels
from binrrr_cli.stats.logistic import Shared, maximise
from binrrr_cli.stats.selection.spans import combined, unit_axes
from binrrr_cli.stats.selection.terms import Chosen, Terms

_MANY_ROWS = 5000  # from here, one regression serves all the tests


@dataclass(frozen=True)
class Residuals:
    """Whitened, and turned so that the first columns are the combinations of responses on which
    the terms `used` act."""

    used: Chosen
    span: Floats | None  # of those terms; None where the rows are too many for them to cost any
    values: Floats
    shares: Floats  # of the terms' signal in each column


class Standardised:
    """Responses on a common scale, with 0 in their gaps."""

    def __init__(self, Y: Labels) -> None:
        self.Y, self.rates = np.asfortranarray(Y), rates(Y)
        self._scales = (self.Y != 0) / np.sqrt(self.rates * (1 - self.rates) + 0.01)
        self._centred = ((self.Y > 0) - self.rates) * self._scales
        self.white = combined(self._centred, _whitening(self._centred))

    def less(self, scores: Floats, used: Chosen, span: Floats | None) -> Residuals:
        """The residuals from these log-odds."""
        signal = (logistic(scores) - self.rates) * self._scales
        left = self._centred - signal
        whitening = _whitening(left)
        signal = combined(signal, whitening)
        squares, turn = np.linalg.eigh(signal.T @ signal)
        # Noise alone has singular values up to √rows + √columns.
        excess = squares[::-1] - (math.sqrt(len(used)) + math.sqrt(len(turn))) ** 2
        sizes = np.sqrt(excess.clip(0))
        values = combined(left, whitening @ turn[:, ::-1])
        return Residuals(used, span, values, sizes / max(sizes.sum(), 1e-12))


class Adjustment:
    def __init__(self, responses: Standardised, terms: Terms, level: float) -> None:
        self._responses, self._terms, self._level = responses, terms, level
        white = responses.white
        scale = math.sqrt(white.shape[1] / max((white**2).sum(), 1e-12))
        self._cross = terms.values.T @ white * scale
        self._used = terms.explaining(self._cross, np.zeros(len(terms.owners), bool), level)
        self.none = self._refitted(())

    def without(self, barred: Flags) -> Residuals:
        used = np.array(self._used, int)
        if not barred[used].any():
            return self._full
        if len(self._responses.Y) < _MANY_ROWS:
            return self._refitted(self._terms.explaining(self._cross, barred, self._level))
        # In place of a refit: the full scores, less the part that only the barred terms span.
        span, scores, products = self._regression
        kept = products[:, ~barred[used]]
        own = products[:, barred[used]]
        kept = kept @ unit_axes(kept.T @ kept)
        own = own - kept @ (kept.T @ own)
        along = combined(span[:, 1:], own @ unit_axes(own.T @ own))
        scores = scores - combined(along, along.T @ scores)
        return self._responses.less(scores, tuple(used[~barred[used]].tolist()), None)

    @functools.cached_property
    def _regression(self) -> tuple[Floats, Floats, Floats]:
        """On all the terms used: their span, the scores, and the terms' coordinates in the span."""
        span, gram = self._terms.span(self._used), self._terms.gram[np.ix_(self._used, self._used)]
        return span, _scores(self._responses, span), unit_axes(gram).T @ gram

    @functools.cached_property
    def _full(self) -> Residuals:
        span, scores, _ = self._regression
        return self._responses.less(scores, self._used, span if len(span) < _MANY_ROWS else None)

    def _refitted(self, used: Chosen) -> Residuals:
        span = self._terms.span(used)
        return self._responses.less(_scores(self._responses, span), used, span)


def _scores(responses: Standardised, span: Floats) -> Floats:
    """Each response's log-odds under a lightly penalised logistic regression."""
    base, labels = logit(responses.rates), responses.Y.T.astype(np.float32)
    start = np.zeros((len(base), span.shape[1]), np.float32)
    design, offsets = Shared(span.astype(np.float32)), base[:, None].astype(np.float32)
    mode = maximise(design, labels, start + 2 / len(span), start, 1.0, offsets=offsets)
    return base + combined(span, mode.weights.T)


def _whitening(values: Floats) -> Floats:
    """To uncorrelated columns of variance near 1, with more shrinkage the fewer the rows."""
    n, q = values.shape
    squares, directions = principal_axes(values, 1e-12)
    if not len(squares):
        return np.zeros((q, 1))
    variances, shrinkage = squares / n, min(0.9, 0.25 + q / (n + q))
    shrunk = (1 - shrinkage) * variances + shrinkage * variances.sum() / min(n, q)
    return directions / np.sqrt(shrunk + 1e-12)
