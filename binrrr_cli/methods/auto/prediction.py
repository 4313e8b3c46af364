"""What `auto` and `linear` predict, with and without a row's known responses."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from binrrr_cli.core.arrays import blocks, by_row_blocks
from binrrr_cli.core.fit import Prediction
from binrrr_cli.core.links import logistic, logit, normal_reach
from binrrr_cli.core.responses import as_table
from binrrr_cli.core.rows import UNKNOWN, Rows
from binrrr_cli.core.types import AnyLabels, Flags, Floats, Ints
from binrrr_cli.methods.auto.blend import trials
from binrrr_cli.methods.auto.factors import Beliefs
from binrrr_cli.methods.gaussian.cells import Cells
from binrrr_cli.methods.gaussian.likelihood import mean_probability, moderation, switch
lazy from binrrr_cli.methods.auto.fit import AutoFit

_LEAST_WIDTH = 1500  # numbers for each row of a block; more rows than that allows leave the cache


@dataclass(frozen=True)
class AutoPrediction(Prediction):
    fit: AutoFit
    rows: Rows
    given: AnyLabels | None

    def probabilities(self) -> Floats:
        return self._gathered(lambda block: block.probabilities)

    def interval(self, level: float) -> tuple[Floats, Floats]:
        lower, upper = self._gathered(lambda block: block.limits(level))
        return lower, upper

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        def in_block(block: _Block) -> Floats:
            return np.stack([block.draw(rng) for _ in range(count)])

        return np.swapaxes(self._gathered(in_block), 0, 1)

    def at_cells(self, at: Ints, columns: Ints) -> Floats:
        """P(yes) at the listed cells, without a full table where that can be done."""
        fit = self.fit
        if fit.blend is None:
            beliefs = _Block(fit, self.rows, self.given).beliefs
            return mean_probability(*fit.factors.cell_moments(beliefs, at, columns))
        if self.given is None and self.rows.trained is None and fit.new_ground is None:
            rows = fit.placed(self.rows)
            logits = [trials.cell_logits(part, rows, at, columns) for part in fit.blend.parts]
            return logistic(fit.blend.combine(logits, columns))

        def in_block(rows: slice, cells: Ints) -> Floats:
            return self._block(rows).probabilities[at[cells] - rows.start, columns[cells]]

        return by_row_blocks(at, len(self.rows), self._width, in_block)

    def _gathered(self, result: Callable[[_Block], Floats]) -> Floats:
        out = None
        for rows in blocks(len(self.rows), self._width):
            values = result(self._block(rows))
            if out is None:
                out = np.empty((*values.shape[:-2], len(self.rows), values.shape[-1]))
            out[..., rows, :] = values
        assert out is not None
        return out

    @property
    def _width(self) -> int:
        covariates = 0 if self.rows.is_sparse else self.rows.X.shape[1]
        return max(len(self.fit.factors.loadings.means) + covariates, _LEAST_WIDTH)

    def _block(self, rows: slice) -> _Block:
        """A single block is kept, so that its work serves every question."""
        if rows.start == 0 and rows.stop >= len(self.rows):
            return self._whole
        return _Block(
            self.fit, self.rows.take(rows), None if self.given is None else self.given[rows]
        )

    @cached_property
    def _whole(self) -> _Block:
        return _Block(self.fit, self.rows, self.given)


class _Block:
    """Some rows: the blend's scores and, for those with known responses, their row factors."""

    def __init__(self, fit: AutoFit, rows: Rows, given: AnyLabels | None) -> None:
        self._fit, self._rows = fit, rows
        if given is None:
            given = np.zeros((len(rows), len(fit.factors.loadings.means)), np.int8)
        self._given = given if fit.blend is None else as_table(given)
        self._mixture = None if fit.blend is None else fit.view(rows)

    @cached_property
    def _informed(self) -> Flags | slice:
        """The rows whose prediction the factors move."""
        if self._mixture is None:
            return slice(None)
        return np.asarray(self._given.any(axis=1)) & bool(self._fit.factors.count)

    @cached_property
    def _offsets(self) -> Floats | None:
        if self._mixture is None:
            return None
        return self._mixture.scores[self._informed].astype(self._rows.precision)

    @cached_property
    def beliefs(self) -> Beliefs:
        trained = self._rows.trained
        trained = np.full(len(self._rows), UNKNOWN) if trained is None else trained
        cells = Cells.of(self._given[self._informed])
        return self._fit.factors.infer(
            cells, self._offsets, trained[self._informed], self._rows.precision
        )

    @cached_property
    def _with_factors(self) -> tuple[Floats, Floats | float]:
        """The probabilities, and the variance that the factors add to their scores."""
        if self._mixture is None:
            mean, variance = self._fit.factors.moments(self.beliefs, None)
            return mean_probability(mean, variance), variance
        probabilities = logistic(self._mixture.scores.astype(float))
        if not self._given.any():
            return probabilities, 0.0
        hidden = np.zeros(probabilities.shape)
        if self._given[self._informed].size:
            mean, hidden[self._informed] = self._fit.factors.moments(self.beliefs, self._offsets)
            probabilities[self._informed] = mean_probability(mean, hidden[self._informed])
        if (shifts := self._fit.shifts) is not None and (places := self._rows.trained) is not None:
            own = (places >= 0) & self._given.any(axis=1)
            probabilities[own] = logistic(self._mixture.scores[own] + shifts[places[own]])
        return probabilities, hidden

    @property
    def probabilities(self) -> Floats:
        return self._with_factors[0]

    def draw(self, rng: np.random.Generator) -> Floats:
        """Probabilities given one draw of the slopes' errors and of the row factors."""
        mean, spread = self._unseen
        loadings = self._fit.factors.loadings.means[:, 1:]
        scores = mean + (spread * rng.standard_normal(spread.shape, np.float32)) @ loadings.T
        if self._mixture is not None:
            scores = scores + self._mixture.draw_errors(rng, across_rows=False)
        return switch(logistic(scores), self._switched[0])

    @cached_property
    def _unseen(self) -> tuple[Floats, Floats]:
        """The mean of the scores that `draw` makes, and the row factors' standard deviations."""
        factors = self._fit.factors
        variances = np.ones((len(self._rows), factors.count))
        if self._given[self._informed].shape[0]:
            variances[self._informed] = self.beliefs.variances[:, 1:]
        total = variances @ factors.loadings.means[:, 1:].T ** 2 + self._moderating
        return self._mean_score(total), np.sqrt(variances)

    @cached_property
    def _moderating(self) -> Floats | float:
        return 0.0 if self._mixture is None else self._mixture.moderating_variance()

    @property
    def _switched(self) -> tuple[float, float]:
        blend = self._fit.blend
        return (0.0, 0.0) if blend is None else (blend.switched, blend.switched_sd)

    def _mean_score(self, variance: Floats) -> Floats:
        """Of a normal score with this variance, whose mean probability is the prediction."""
        switched = self._switched[0]
        unswitched = np.clip((self.probabilities - switched) / (1 - 2 * switched), 1e-13, 1 - 1e-13)
        return logit(unswitched) / moderation(variance)

    def limits(self, level: float) -> Floats:
        (probabilities, hidden), (switched, sd), reach = (
            self._with_factors,
            self._switched,
            normal_reach(level),
        )
        variance = np.asarray(hidden + (0 if self._mixture is None else self._mixture.variance()))
        placing = variance if self._fit.limits_about_estimate else hidden + self._moderating
        mean, width = self._mean_score(np.asarray(placing)), reach * np.sqrt(variance)
        # ε is an estimate too, so each limit takes the value of it that lies further out.
        least, most = np.clip([switched - reach * sd, switched + reach * sd], 0, 0.45).tolist()
        lower, upper = logistic(mean - width), logistic(mean + width)
        if most:  # a blend's prediction can lie nearer to 0 or 1 than its mean ε
            lower = np.minimum(switch(lower, np.minimum(least, probabilities)), switch(lower, most))
            upper = np.maximum(
                switch(upper, np.minimum(least, 1 - probabilities)), switch(upper, most)
            )
        if self._fit.limits_about_estimate:
            lower, upper = np.minimum(lower, probabilities), np.maximum(upper, probabilities)
        else:  # Markov's inequality: no distribution with this mean has quantiles further out
            tail = (1 - level) / 2
            upper = np.minimum(upper, probabilities / tail)
            lower = np.maximum(lower, 1 - (1 - probabilities) / tail)
        return np.stack([np.minimum(lower, upper), upper])
