"""The one fitting routine: a Gaussian posterior for the slopes of all responses on any features.

The cells' curvatures are approximated by a row weight times a response weight, and one
eigenproblem on each side then makes the posterior diagonal (docs/model.md, eqs. 5 to 7). Each
round weighs the cells, takes a Newton step in the means, and updates the priors.
"""

from itertools import accumulate, pairwise

import numpy as np

from binrrr_cli.core.links import logit
from binrrr_cli.core.problem import Problem
from binrrr_cli.core.responses import rates
from binrrr_cli.core.types import Floats
from binrrr_cli.methods.gaussian.cells import Cells
from binrrr_cli.methods.gaussian.design import Design
from binrrr_cli.methods.gaussian.doubt import mix, squared, unmix
from binrrr_cli.methods.gaussian.grades import Grades
from binrrr_cli.methods.gaussian.groups import Groups, Level, modelled
from binrrr_cli.methods.gaussian.likelihood import Likelihood
from binrrr_cli.methods.gaussian.prior import SpectralPrior, eigen, mackay_ratio
from binrrr_cli.stats import conjugate

_CONJUGATE_STEPS = 3  # the preconditioner is the exact inverse where eq. 5 is exact
_LINE_SEARCHES = 4  # without them, separable responses diverge
_OVERSHOOT = 0.3  # the slope at a step's end, against that at its start, that shortens it
_SHARED_INTERCEPT = 0.9  # the intercepts' variance, in units of the slopes' covariance
_COMMON = 0.1  # of a response's prior variance; some rows are rich in all responses, and some poor
_FIRST_SWITCHED = 0.15  # of the rarest class: from above, ε would swallow such a response
_ROUNDS_BEFORE_SWITCHED = 5  # until the scores have their size, no label looks switched
_SETTLED = 3e-6  # nats per cell by which a round still moves the predictions
_FIRST_GROUP_VARIANCE = 1.0  # of a group's effect on a score
_FIRST_SPATIAL_VARIANCE = 4.0  # as much as the covariates start with
_FIRST_ROW_VARIANCE = 0.6  # of a row's own noise; the few rounds leave it near this
_SPATIAL_STEP = 0.75  # ½ is one MacKay step; there are few chances to take one
_SEPARABLE = 4.0  # a median effect on the scores, which takes an even chance to 98%
_DISPERSED = 2.5  # noise alone stays below this in eq. 12


class Regression:
    """A fit in progress. Give it features with `use`, then `improve` it; both may be repeated."""

    _precisions: Floats  # h of eq. 5, in the responses' basis

    def __init__(
        self,
        problem: Problem,
        width: int,
        variance: float,
        *,
        by_response: bool,
        switching: bool = False,
        row_noise: bool = False,
        common: bool = False,
        gaps: Floats | None = None,
    ) -> None:
        """`variance` is a first guess for each slope. The prior's covariance is learned over the
        responses if `by_response`, else over the features. With `common`, it leans towards an
        effect that all responses share. `gaps` are the features' variances."""
        self._gaps = gaps
        self.cells = cells = Cells.of(problem.Y)
        (n, q), rate = cells.shape, rates(problem.Y)
        rarest = float(np.minimum(rate, 1 - rate).min())
        self.likelihood = Likelihood(
            cells, switching * _FIRST_SWITCHED * rarest, Grades.of(cells, problem.responses.grades)
        )
        self.by_response = by_response
        self.rows, shape = problem.rows, problem.responses.covariance
        if common and by_response:
            shape = (1 - _COMMON) * (np.eye(q) if shape is None else shape) + _COMMON
        self.spatial_width = 0 if self.rows.spatial is None else self.rows.spatial.shape[1]
        self.spatial_scale, width = (
            (_FIRST_SPATIAL_VARIANCE / variance) ** 0.5,
            width + self.spatial_width,
        )
        self.prior = (
            SpectralPrior(q, variance, shape) if by_response else SpectralPrior(width, variance)
        )
        # Over the features, the prior learns its own covariance, and that over the responses is C.
        self._kin = None if by_response or shape is None else SpectralPrior(q, 1.0, shape)
        unit = variance if by_response else 1.0  # the size of Σ
        self.named = {
            at: Level(codes, n, q, _FIRST_GROUP_VARIANCE / unit)
            for at, codes in modelled(problem.rows).items()
        }
        self.single = Level(None, n, q, _FIRST_ROW_VARIANCE / unit) if row_noise else None
        self.groups = Groups([*self.named.values(), *filter(None, [self.single])])
        self.response_basis: Floats | None = None
        self._response_inverse: Floats | None = None
        self.slopes = np.zeros((width, q), np.float32)
        self.intercepts = logit(rate).astype(np.float32)
        self._level = float(self.intercepts.mean())
        self._intercept_variance = float(self.intercepts.var()) + 1
        self._tempered, self._rounds, self._scaled_after = False, 0, 0
        self.mean = np.zeros_like(cells.labels) + cells.of_columns(self.intercepts)
        self.likelihood.update(self.mean, np.zeros_like(self.mean))

    def use(self, features: Floats) -> None:
        """Go on with these float32 features, which are centred in place."""
        cells, curvatures = self.cells, self.likelihood.curvatures
        if self.rows.spatial is not None:
            self._learn_spatial_scale()
            features = np.hstack([features, np.float32(self.spatial_scale) * self.rows.spatial])
        self._fresh = True
        totals = cells.matrix(curvatures).sum(axis=0) + 1e-12
        weights = cells.matrix(curvatures).sum(axis=1) + 1e-12
        typical = self._precisions if self._rounds else totals * self._prior_size()
        self.design = Design(features, weights / weights.sum(), self.groups, typical)
        if self.by_response:
            self.design.rotate(*eigen(self.design.gram), keep=False)
        # The slopes carry over, and the intercepts keep the scores as near as they can.
        scores = cells.products(features, self.slopes.T)
        for level in self.groups.levels:
            scores += self._at_cells(level.of_rows(level.effects))
        self.intercepts = cells.matrix(curvatures * (self.mean - scores)).sum(axis=0) / totals
        self.mean = scores + cells.of_columns(self.intercepts)

    def carry_over(self, projection: Floats) -> None:
        """Prepare for other features, on which the slopes are `projection @ slopes`."""
        own, spatial = np.split(self.slopes, [projection.shape[1]])
        if self.spatial_width:
            self._learn_spatial_scale()
            spatial = self.slopes[-self.spatial_width :]
        self.slopes = np.vstack([projection @ own, spatial])
        if not self.by_response:
            self.prior = SpectralPrior(len(self.slopes), self.prior.scale)

    def improve(self, rounds: int) -> None:
        for done in range(rounds):
            if done:
                self._learn_priors()
            if self._rounds > _ROUNDS_BEFORE_SWITCHED:
                self.likelihood.learn_switched()
            if self.likelihood.grades and self._rounds:
                self.likelihood.grades.learn_slope()
            self._whiten()
            self.variance = self._score_variances()
            if self._gaps is not None:
                squares = self.slopes[: self._gaps.shape[1]].T ** 2
                self.likelihood.gap_variances = self.cells.products(self._gaps, squares)
            self.likelihood.update(self.mean, self.variance)
            moved, self._rounds = self._newton_step(), self._rounds + 1
            waiting = self.likelihood.switched and self._rounds <= _ROUNDS_BEFORE_SWITCHED + 2
            if moved < _SETTLED * self.cells.count and done >= 2 and not waiting:
                break

    def temper(self) -> bool:
        """Start allowing for noise that a row's responses share, if a settled fit shows any. From
        the start, signal that is not yet fitted would pass for such noise."""
        # Residuals of all but separable classes are a few rows', and no measure of any noise.
        sizes = np.abs(self.mean - self.cells.of_columns(self.intercepts))[self.cells.labels != 0]
        self._tempered = bool(sizes.size and np.median(sizes) < _SEPARABLE)
        self._tempered = bool(self.dispersions().max() > _DISPERSED)
        return self._tempered

    def dispersions(self) -> Floats:
        """Eq. 12: how much noisier each combination of responses is than independent cells are.

        What a row's responses share would otherwise count once for each of them, and enough
        covariates can fit any such row effect.
        """
        basis = self.response_basis
        if basis is None or not (self._tempered and self.by_response):
            return np.ones_like(self._precisions)
        residuals, squares = self.cells.matrix(self.likelihood.residuals), basis * basis
        combined = residuals @ basis
        apart = (residuals * residuals).sum(axis=0)[:, None] * squares
        # The fit has absorbed some of the noise; a cavity gives back only its own cell's share.
        own = (apart * apart).sum(axis=0) / (apart.sum(axis=0) ** 2 + 1e-30)
        absorbed = (1 - self.uncertainty[:-1]).sum(axis=0) / len(combined)
        expected = apart.sum(axis=0) * (1 - (1 - own) * absorbed)
        return np.maximum((combined * combined).sum(axis=0) / (expected + 1e-30), 1)

    def feature_evidence(self) -> tuple[Floats, Floats]:
        """The gradient of the log evidence in the features, as the two terms of eq. 14 whose
        difference it is: the residuals' own, and its expectation. For `by_response`."""
        design = self.design
        residuals = unmix(self.cells.matrix(self.likelihood.residuals), self.response_basis)
        residuals -= design.estimators[:, -1:] * residuals.sum(axis=0)
        own = design.basis[: len(design.basis) - self.spatial_width]
        seen = residuals @ (residuals.T @ design.values[:, :-1] @ own.T)
        determined = (1 - self.uncertainty[:-1]).sum(axis=1)
        return seen, design.estimators[:, :-1] * determined @ own.T

    def _learn_spatial_scale(self) -> None:
        """MacKay's ratio for the spatial slopes over that for all, as a scale on the features."""
        if not self._rounds or not self.by_response or self._scaled_after == self._rounds:
            return
        self._scaled_after, basis = self._rounds, self.design.basis[-self.spatial_width :]
        whitened, determined = self.whitened[:-1], (1 - self.uncertainty[:-1]).sum(axis=1)
        spatial = mackay_ratio(
            float(((basis @ whitened) ** 2).sum()), float((basis**2 @ determined).sum())
        )
        factor = (
            spatial / mackay_ratio(float((whitened**2).sum()), float(determined.sum()))
        ) ** _SPATIAL_STEP
        self.spatial_scale *= factor
        self.slopes[-self.spatial_width :] /= factor

    def _prior_size(self) -> float:
        return self.prior.scale if self.by_response else 1.0

    def _whiten(self) -> None:
        """Find the bases for the present curvatures and prior, and express the fit in them."""
        totals = self.cells.matrix(self.likelihood.curvatures).sum(axis=0)
        design = self.design
        if self.by_response:
            self._turn_responses(self.prior, totals)
            slopes = design.basis.T @ self.slopes
        else:
            values, basis, to_whitened = self.prior.whiten(design.gram)
            design.rotate(values, basis, keep=True)
            slopes = to_whitened @ self.slopes
            if self._kin and self._fresh:  # C is fixed, so its basis moves little between rounds
                self._turn_responses(self._kin, totals)
            self._precisions = unmix(totals, squared(self.response_basis))
        self._fresh, inverse = False, self._response_inverse
        self.whitened = mix(np.vstack([slopes, self.intercepts - self._level]), inverse)
        ones = np.ones_like(totals)
        self._own_variances = self._intercept_variance * mix(ones, squared(inverse))
        self._ones, shared = mix(ones, inverse), _SHARED_INTERCEPT * self.by_response
        self._stiffness = np.ones_like(self.whitened)
        self._stiffness[-1] = 1 / (self._own_variances + shared)
        self.groups.weigh(design.weights, self._precisions)
        self.uncertainty = 1 / (self._stiffness + design.precisions(self._precisions))

    def _turn_responses(self, prior: SpectralPrior, totals: Floats) -> None:
        before = self.response_basis
        self._precisions, self.response_basis, self._response_inverse = prior.whiten(
            np.diag(totals)
        )
        for level in self.groups.levels if before is not None else ():
            level.effects = level.effects @ (self._response_inverse @ before).T

    def _score_variances(self) -> Floats:
        design, squares = self.design, squared(self.response_basis)
        if not self.groups:
            return self.cells.products(design.squares, mix(self.uncertainty, squares).T)
        of_means = [None if m is None else m @ self.uncertainty for m in design.squared_means]
        self.spread = self.groups.spread(design.squares @ self.uncertainty, of_means)
        return self.cells.pick_all(mix(self.spread, squares))

    def _at_cells(self, in_basis: Floats) -> Floats:
        return self.cells.pick_all(mix(in_basis, self.response_basis))

    def _forward(self, step: Floats) -> tuple[Floats, Floats]:
        """From a step in the coordinates of eq. 7 to those in the scores and in all unknowns."""
        design, width = self.design.values, len(self.whitened)
        if not self.groups:
            return self.cells.products(design, mix(step, self.response_basis).T), step
        scores, moves = self.groups.absorb(design @ step[:width], self._by_level(step))
        return self._at_cells(scores), np.concatenate([step[:width], *moves])

    def _backward(self, on_scores: Floats, on_unknowns: Floats) -> Floats:
        """The transpose of `_forward`."""
        design, basis, forces = (
            self.design.values,
            self.response_basis,
            self.cells.matrix(on_scores),
        )
        if not self.groups:
            return unmix(design.T @ forces, basis) + on_unknowns
        forces = unmix(forces, basis) if basis is not None else self.cells.table(on_scores)
        forces, *on_own = self.groups.absorb_transposed(forces, self._by_level(on_unknowns))
        return np.concatenate([design.T @ forces + on_unknowns[: len(self.whitened)], *on_own])

    def _by_level(self, stacked: Floats) -> list[Floats]:
        ends = accumulate([len(self.whitened), *(level.count for level in self.groups.levels)])
        return [stacked[start:end] for start, end in pairwise(ends)]

    def _newton_step(self) -> float:
        """Move the means (eq. 7), and return by how many nats that moved the predictions."""
        likelihood, levels = self.likelihood, self.groups.levels
        unknowns, stiffness, variances = self.whitened, self._stiffness, self.uncertainty
        if levels:
            unknowns = np.concatenate([unknowns, *(level.effects for level in levels)])
            of_levels = (np.full_like(level.effects, 1 / level.variance) for level in levels)
            stiffness = np.concatenate([stiffness, *of_levels])
            variances = np.concatenate([variances, *self.groups.conditional_variances()])

        def hessian(flat: Floats) -> Floats:
            change, step = self._forward(flat.reshape(unknowns.shape))
            return self._backward(likelihood.curvatures * change, stiffness * step).ravel()

        gradient = self._backward(likelihood.residuals, -stiffness * unknowns).ravel()
        solution = conjugate.solve(hessian, gradient, variances.ravel().__mul__, _CONJUGATE_STEPS)
        change, step = self._forward(solution.reshape(unknowns.shape))

        # A rare response's curvature grows along the step, so shorten one that overshoots.
        rise, length = abs(float(gradient @ solution)), 1.0
        for remaining in reversed(range(_LINE_SEARCHES)):
            mean, moved = self.mean + length * change, unknowns + length * step
            likelihood.update(mean, self.variance)
            fall = float(np.vdot(stiffness * moved, step) - np.vdot(likelihood.residuals, change))
            if fall <= _OVERSHOOT * rise or not remaining:
                break
            length *= rise / (rise + fall)
        for level, effects in zip(levels, self._by_level(moved), strict=True):
            level.effects = effects
        self.mean, self.whitened = mean, moved[: len(self.whitened)]
        mixed = mix(self.whitened, self.response_basis)
        self.slopes, self.intercepts = self.design.basis @ mixed[:-1], mixed[-1] + self._level
        return length * length * float(np.vdot(likelihood.curvatures * change, change)) / 2

    def _learn_priors(self) -> None:
        means, uncertainty, grown = self.whitened[:-1], self.uncertainty[:-1], 1.0
        if self.by_response:
            means = means / np.sqrt(self.dispersions())
            if self.groups:  # their effects are further draws from N(0, Σ)
                means = np.concatenate([means, *self.groups.whitened()])
                uncertainty = np.concatenate([uncertainty, *self.groups.uncertainties])
                grown = mackay_ratio(float(np.vdot(means, means)), float((1 - uncertainty).sum()))
            means, uncertainty = means.T, uncertainty.T
        self.prior.learn(means, uncertainty)
        if self.groups:
            self.groups.learn(grown)
        self._learn_intercept_prior()

    def _learn_intercept_prior(self) -> None:
        """Intercepts vary round a common level, each on its own and as the slopes do together."""
        stiffness, own = self._stiffness[-1], self.whitened[-1]
        determined, share = 1 - self.uncertainty[-1] * stiffness, self._own_variances * stiffness
        ratio = mackay_ratio(float(share @ (own * own * stiffness)), float(share @ determined))
        self._intercept_variance = max(self._intercept_variance * ratio, 1e-3)
        precision = float(self._ones**2 @ (stiffness * determined)) + 1e-9
        self._level += float(self._ones @ (stiffness * own)) / precision
