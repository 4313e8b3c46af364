"""What `auto` and `linear` predict, with and without a row's known responses."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from binrrr_cli.core.arrays import blocks
from binrrr_cli.core.auto import blend
from binrrr_cli.core.auto.cells import Cells, as_table
from binrrr_cli.core.auto.factors import Beliefs, Factors
from binrrr_cli.core.auto.gaussian import Without
from binrrr_cli.core.auto.identity import fingerprints, origins
from binrrr_cli.core.auto.parts import Parts, Views
from binrrr_cli.core.auto.sites import mean_probability, moderation, switch
from binrrr_cli.core.links import logistic, logit
from binrrr_cli.core.types import AnyLabels, Diagnostics, Effects, Fit, Floats, Ints


def _precision(rows: int) -> type:
    """In float32, a row's place in the table moves its sixth digit. Only long tables use it."""
    return np.float64 if rows <= 4096 else np.float32


@dataclass(frozen=True)
class AutoFit(Fit):
    covariates: int
    observed: Ints  # labels of each response
    fingerprints: Ints  # of the training rows
    parts: Parts | None  # None where no covariate varies
    weights: Floats  # see blend.py
    factors: Factors | None  # None only while they are being learned

    def probabilities(self, X: Floats, given: AnyLabels | None = None) -> Floats:
        out = np.empty((len(X), len(self.observed)))
        for rows, probabilities, _ in self._predict(X, given, spread=False):
            out[rows] = probabilities
        return out

    def cell_probabilities(self, X: Floats, given: AnyLabels, rows: Ints, columns: Ints) -> Floats:
        if self.parts is None:  # the cost then follows the cells, not the area
            beliefs = self._infer(
                Cells.of(given), None, self._origins(X, given), _precision(len(X))
            )
            return mean_probability(*self._factors.cell_moments(beliefs, rows, columns))
        out, order = np.empty(len(rows)), np.argsort(rows, kind="stable")
        for part, probabilities, _ in self._predict(X, given, spread=False):
            inside = order[slice(*np.searchsorted(rows, [part.start, part.stop], sorter=order))]
            out[inside] = probabilities[rows[inside] - part.start, columns[inside]]
        return out

    def interval(
        self, X: Floats, level: float, given: AnyLabels | None = None
    ) -> tuple[Floats, Floats]:
        """Each score is taken as normal, placed so that its mean probability is the prediction."""
        lower, upper = np.empty((2, len(X), len(self.observed)))
        reach, switched = NormalDist().inv_cdf((1 + level) / 2), self._switched()
        for rows, probabilities, variance in self._predict(X, given, spread=True):
            unswitched = np.clip((probabilities - switched) / (1 - 2 * switched), 1e-13, 1 - 1e-13)
            mean, width = logit(unswitched) / moderation(variance), reach * np.sqrt(variance)
            low, high = logistic(mean - width), logistic(mean + width)
            # ε is an estimate too, so each limit takes the value of it that lies further out.
            least, most = self._switched(-reach), self._switched(reach)
            low = np.minimum(switch(low, least), switch(low, most))
            high = np.maximum(switch(high, least), switch(high, most))
            lower[rows] = np.minimum(low, probabilities)
            upper[rows] = np.maximum(high, probabilities)
        return lower, upper

    def effects(self, level: float) -> Effects:
        loadings = self._factors.loadings.means.astype(float).T
        if self.parts is None:
            slopes = np.zeros((self.covariates, len(self.observed)))
            return Effects(loadings[0], slopes, slopes, slopes, loadings[1:], 0.0)
        intercepts, slopes, sd = self.parts.linear.coefficients()
        width = NormalDist().inv_cdf((1 + level) / 2) * sd
        switched = self.parts.linear.posterior.switched
        return Effects(intercepts, slopes, slopes - width, slopes + width, loadings[1:], switched)

    def diagnostics(self) -> Diagnostics:
        facts: Diagnostics = {"row_factors": self._factors.count}
        if self.parts is None:
            return facts
        weights, curves, neighbours = self.weights, self.parts.curves, self.parts.neighbours
        shares = weights[: blend.PARTS] / max(weights[: blend.PARTS].sum(), 1)
        stored = [curves.kernel.places if curves else (), neighbours.places if neighbours else ()]
        return {
            "weight_prevalence": round(float(1 - shares.sum()), 6) + 0.0,
            "weight_linear": float(shares[blend.LINEAR]),
            "weight_curved": float(shares[blend.CURVED :].sum()),
            "switched": self.parts.linear.posterior.switched,
            **facts,
            "stored_rows": max(map(len, stored)),
        }

    def offsets(self, X: Floats, Y: AnyLabels, cells: Cells) -> Floats:
        """The scores of these training rows' cells, as if each row had been held out."""
        assert self.parts is not None
        known = self._origins(X, Y)
        picked = []
        for rows in self.parts.blocks(len(X)):
            views = self.parts.views(
                X[rows], np.float32, known[rows], Without(as_table(Y[rows]), True)
            )
            picked.append(cells.pick(self._blend(views), rows))
        return np.concatenate(picked, dtype=np.float32)

    @property
    def _factors(self) -> Factors:
        assert self.factors is not None
        return self.factors

    def _predict(
        self, X: Floats, given: AnyLabels | None, spread: bool
    ) -> Iterator[tuple[slice, Floats, Floats]]:
        """Block by block: the probabilities and, if `spread`, the variance of their scores."""
        q, dtype = len(self.observed), _precision(len(X))
        for rows in self.parts.blocks(len(X)) if self.parts else blocks(len(X), q):
            block = X[rows]
            labels = np.zeros((len(block), q), np.int8) if given is None else as_table(given[rows])
            informed = labels.any(axis=1)
            known = self._origins(block, labels) if informed.any() else np.full(len(block), -1)
            if self.parts is None:
                beliefs = self._infer(Cells.of(labels), None, known, dtype)
                mean, variance = self._factors.moments(beliefs, None)
                yield rows, mean_probability(mean, variance), variance
                continue
            # A training row's labels are in the parts already, and must not speak for themselves.
            known[~informed] = -1
            seen = Without(labels * (known >= 0)[:, None], False) if known.max() >= 0 else None
            views = self.parts.views(block, dtype, known, seen)
            scores = self._blend(views)
            probabilities = logistic(scores)
            variance = self._variance(views) if spread else np.zeros_like(scores)
            if informed.any() and self._factors.count:
                offsets: Floats = scores[informed].astype(dtype)
                beliefs = self._infer(Cells.of(labels[informed]), offsets, known[informed], dtype)
                mean, hidden = self._factors.moments(beliefs, offsets)
                probabilities[informed] = mean_probability(mean, hidden)
                variance[informed] += hidden
            yield rows, probabilities, variance

    def _origins(self, X: Floats, Y: AnyLabels) -> Ints:
        return origins(self.fingerprints, fingerprints(X, Y))

    def _infer(self, cells: Cells, offsets: Floats | None, known: Ints, dtype: type) -> Beliefs:
        return self._factors.infer(cells, offsets, (known >= 0).astype(dtype), dtype)

    def _blend(self, views: Views) -> Floats:
        assert self.parts is not None
        return blend.combine(self.weights, logit(self.parts.rates), views.logits)

    def _variance(self, views: Views) -> Floats:
        """Of the mixture of the parts' posteriors. The neighbours count with the curved part."""
        assert self.parts is not None
        weights = {blend.LINEAR: self.weights[blend.LINEAR]}
        if self.parts.curves:
            weights[blend.CURVED] = self.weights[blend.CURVED : blend.PARTS].sum()
        total = sum(weights.values())
        rates, rest = self.parts.rates, max(1 - total, 0)
        variance = rest / ((self.observed + 1) * rates * (1 - rates))
        centre = sum(weight * views.logits[part] for part, weight in weights.items())
        for part, weight in weights.items():
            own = self.parts.posterior(part).total_variance(*views.moments[part])
            disagreement = (views.logits[part] - centre / (total + 1e-12)) ** 2
            variance = variance + weight / max(total, 1) * (own + disagreement)
        return variance

    def _switched(self, errors: float = 0.0) -> float:
        """The blend's share of switched labels, moved by so many standard errors."""
        if self.parts is None:
            return 0.0
        share = self.parts.linear.posterior.switched
        # Only the cells that the model is sure of, about a quarter, can show a switch.
        error = (4 * share / max(self.observed.sum(), 1)) ** 0.5
        return float(min(max(share + errors * error, 0), 0.45) * min(self.weights[blend.LINEAR], 1))
