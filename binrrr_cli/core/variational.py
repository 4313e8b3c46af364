"""The one fitting routine: a Gaussian posterior for the slopes of all responses on any features.

The cells' curvatures are approximated by a row weight times a response weight. The posterior
precision is then a Kronecker product, and one eigenproblem on each side makes it diagonal:
slopes = T·Ξ·Vᵀ, where the entries of Ξ are independent, and N(0, 1) under the prior. The
intercepts ride along as a last row of Ξ, whose feature is the constant 1.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from binrrr_cli.core.arrays import blocks
from binrrr_cli.core.cells import Cells
from binrrr_cli.core.links import logit
from binrrr_cli.core.prevalence import rates
from binrrr_cli.core.sites import Sites, cavity_variance
from binrrr_cli.core.spectral import SpectralPrior, eigen
from binrrr_cli.core.types import Floats, Labels

_CONJUGATE_STEPS = 3
_SHARED_INTERCEPT = 0.4  # the intercepts' variance, in units of the slopes' covariance
_ROUNDS_BEFORE_SWITCHED = 5  # until the scores have their size, no label looks switched
_SETTLED = 1e-5  # nats per cell by which a round still moves the predictions


def _mix(values: Floats, basis: Floats | None) -> Floats:
    """From the responses' basis to the responses. None is the identity, too large to write out."""
    return values if basis is None else values @ basis.T


def _unmix(values: Floats, basis: Floats | None) -> Floats:
    return values if basis is None else values @ basis


def _squared(basis: Floats | None) -> Floats | None:
    return None if basis is None else basis * basis


def _design(centred: Floats, basis: Floats, constant: float = 1.0) -> Floats:
    design = np.empty((len(centred), len(basis) + 1), centred.dtype)
    np.matmul(centred, basis, out=design[:, :-1])
    design[:, -1] = constant
    return design


@dataclass(frozen=True)
class Without:
    """Labels that the rows to predict gave in training, whose influence is to be taken out: that
    of each label on its own score or, with `whole_rows`, that of all of a row's on all of them."""

    labels: Labels
    whole_rows: bool


@dataclass(frozen=True)
class Posterior:
    centre: Floats  # (d,) of the features
    level: float  # the prior mean of the intercepts
    feature_basis: Floats  # T
    response_basis: Floats | None  # V
    whitened: Floats  # (d + 1, q) the mean of Ξ
    uncertainty: Floats  # its variances
    dispersions: Floats  # (q,) factors on those, for what a row's responses share
    scale_variances: Floats  # (q,) of each response's scores as a whole, relative
    unseen_variance: float  # of the prior in the responses' basis, per unit of unseen feature
    switched: float

    def moments(
        self, features: Floats, unseen: Floats, without: Without | None = None
    ) -> tuple[Floats, Floats]:
        """The mean and variance of each score. `unseen` is each row's squared length outside the
        span of the features."""
        mean, spread = self._project(_design(features - self.centre, self.feature_basis))
        mean += self.level
        if without is not None:
            basis, squares = self.response_basis, _squared(self.response_basis)
            sites, variance = Sites(Cells.of(without.labels), self.switched), _mix(spread, squares)
            for _ in range(3):
                sites.update(mean, variance)
            if without.whole_rows:
                spread = cavity_variance(spread, _unmix(sites.curvatures, squares))
                mean -= _mix(_unmix(sites.residuals, basis) * spread, basis)
            else:
                mean -= sites.residuals * cavity_variance(variance, sites.curvatures)
        return mean, self._variances(spread, unseen)

    @property
    def intercepts(self) -> Floats:
        """The scores at the centre of the features."""
        return self.level + _mix(self.whitened[-1], self.response_basis)

    def total_variance(self, mean: Floats, variance: Floats) -> Floats:
        """With the doubt about each response's steepness, which widens intervals but cannot
        change a score's sign, and so stays out of the predictions."""
        return variance + self.scale_variances * (mean - self.intercepts) ** 2

    def contrasts(self, changes: Floats, unseen: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of what each change in the features adds to each score."""
        mean, spread = self._project(_design(changes, self.feature_basis, 0.0))
        return mean, self._variances(spread, unseen) + self.scale_variances * mean**2

    def _project(self, design: Floats) -> tuple[Floats, Floats]:
        """The scores, and their variances in the responses' basis."""
        means = _mix(self.whitened, self.response_basis)
        return design @ means, (design * design) @ self.uncertainty

    def _variances(self, spread: Floats, unseen: Floats) -> Floats:
        spread = (spread + self.unseen_variance * unseen[:, None]) * self.dispersions
        return _mix(spread, _squared(self.response_basis))


class Regression:
    """A fit in progress. Give it features with `use`, then `improve` it; both may be repeated."""

    def __init__(
        self, cells: Cells, width: int, variance: float, by_response: bool, switched: float = 0.0
    ) -> None:
        """`variance` is a first guess for each slope. The prior's covariance is learned over the
        responses if `by_response`, else over the features."""
        q = cells.shape[1]
        self._cells, self._sites, self._by_response = cells, Sites(cells, switched), by_response
        self._prior = SpectralPrior(q if by_response else width, variance)
        self._slopes = np.zeros((width, q), np.float32)
        self._intercepts = logit(rates(cells.matrix(cells.labels))).astype(np.float32)
        self._level = float(self._intercepts.mean())
        self._tempered = False
        self._intercept_variance = float(self._intercepts.var()) + 1
        self._mean = np.zeros_like(cells.labels) + cells.of_columns(self._intercepts)
        self._sites.update(self._mean, np.zeros_like(self._mean))

    def use(self, features: Floats) -> None:
        """Go on with these float32 features, which are centred in place."""
        cells, curvatures = self._cells, self._sites.curvatures
        weights = cells.matrix(curvatures).sum(axis=1) + 1e-12
        self._row_weights = weights / weights.sum()
        self._centre = self._row_weights @ features
        features -= self._centre
        self._gram = np.zeros((features.shape[1],) * 2, np.float32)
        for part in blocks(*features.shape):
            weighted = features[part] * np.sqrt(self._row_weights[part, None])
            self._gram += weighted.T @ weighted
        if self._by_response:
            self._feature_precisions, self._feature_basis = eigen(self._gram)
            self._design = _design(features, self._feature_basis)
        else:
            self._features = features
        # The slopes carry over, and the intercepts keep the scores as near as they can.
        scores = cells.products(features, self._slopes.T)
        self._intercepts = cells.matrix(curvatures * (self._mean - scores)).sum(axis=0)
        self._intercepts /= cells.matrix(curvatures).sum(axis=0) + 1e-12
        self._mean = scores + cells.of_columns(self._intercepts)

    def improve(self, rounds: int) -> None:
        for done in range(rounds):
            if done:
                self._learn_priors()
            if done > _ROUNDS_BEFORE_SWITCHED:
                self._sites.learn_switched()
            self._whiten()
            variance = self._variance()
            self._sites.update(self._mean, variance)
            moved = self._newton_step(variance)
            least = _ROUNDS_BEFORE_SWITCHED + 2 if self._sites.switched else 2
            if moved < _SETTLED * self._cells.count and done >= least:
                break

    def temper(self) -> bool:
        """Start allowing for noise that a row's responses share, if a settled fit shows any. From
        the start, signal that is not yet fitted would pass for such noise."""
        self._tempered = True
        self._tempered = bool(self._dispersions().max() > 2.5)
        return self._tempered

    def posterior(self) -> Posterior:
        return Posterior(
            self._centre,
            self._level,
            self._feature_basis,
            self._response_basis,
            self._whitened,
            self._uncertainty,
            self._dispersions(),
            self._scale_variances(),
            1.0 if self._by_response else self._prior.scale,
            self._sites.switched,
        )

    def feature_evidence(self) -> tuple[Floats, Floats]:
        """The gradient of the log evidence in the features, as the two terms whose difference it
        is: what the residuals ask for, and what the model expects them to. For `by_response`."""
        design, weights = self._design[:, :-1], self._row_weights[:, None]
        residuals = self._cells.matrix(self._sites.residuals) @ self._response_basis
        residuals -= weights * residuals.sum(axis=0)
        asked = residuals @ (residuals.T @ design @ self._feature_basis.T)
        expected = design * weights * (self._uncertainty[:-1] @ self._response_precisions)
        return asked, expected @ self._feature_basis.T

    def _scale_variances(self) -> Floats:
        """Only the cells near a response's boundary tell how steep it is, which one weight for
        each row cannot express."""
        slopes_part = self._mean - self._cells.of_columns(self._intercepts)
        told = self._cells.matrix(self._sites.curvatures * slopes_part**2).sum(axis=0)
        return 1.5 / (told + 4)  # the half stands for the error in the response's direction

    def _whiten(self) -> None:
        """Find the bases for the present curvatures and prior, and express the fit in them."""
        totals = self._cells.matrix(self._sites.curvatures).sum(axis=0)
        own = self._intercepts - self._level
        self._response_basis: Floats | None = None
        if self._by_response:
            self._response_precisions, self._response_basis, inverse = self._prior.whiten(
                np.diag(totals)
            )
            self._whitened = np.vstack([self._feature_basis.T @ self._slopes, own]) @ inverse.T
            self._own_variances = self._intercept_variance * np.vecdot(inverse, inverse)
            self._ones, shared = inverse.sum(axis=1), _SHARED_INTERCEPT
        else:
            self._feature_precisions, self._feature_basis, inverse = self._prior.whiten(self._gram)
            self._response_precisions = totals
            self._design = _design(self._features, self._feature_basis)
            self._whitened = np.vstack([inverse @ self._slopes, own])
            self._own_variances = np.full_like(totals, self._intercept_variance)
            self._ones, shared = np.ones_like(totals), 0.0
        self._stiffness = np.ones_like(self._whitened)
        self._stiffness[-1] = 1 / (self._own_variances + shared)
        precisions = np.append(self._feature_precisions, np.float32(1))
        self._uncertainty = 1 / (self._stiffness + precisions[:, None] * self._response_precisions)

    def _variance(self) -> Floats:
        spread = _mix(self._uncertainty, _squared(self._response_basis))
        return self._cells.products(self._design * self._design, spread.T)

    def _pull(self, forces: Floats) -> Floats:
        """Forces on the cells as forces on Ξ."""
        return _unmix(self._design.T @ self._cells.matrix(forces), self._response_basis)

    def _newton_step(self, variance: Floats) -> float:
        """Move the means, and return by how many nats that moved the predictions."""
        sites, prior_pull = self._sites, self._stiffness * self._whitened
        gradient = self._pull(sites.residuals) - prior_pull
        step, change = self._solve(gradient)

        # A rare response's curvature grows along the step, so shorten one that overshoots.
        rise, length = float(np.vdot(gradient, step)), 1.0
        for remaining in reversed(range(4)):
            mean = self._mean + length * change
            sites.update(mean, variance)
            held = np.vdot(prior_pull + length * self._stiffness * step, step)
            fall = float(held - np.vdot(sites.residuals, change))
            if fall <= 0.3 * abs(rise) or not remaining:
                break
            length *= min(abs(rise) / (abs(rise) + fall), 0.7)
        self._mean, self._whitened = mean, self._whitened + length * step
        mixed = _mix(self._whitened, self._response_basis)
        self._slopes, self._intercepts = self._feature_basis @ mixed[:-1], mixed[-1] + self._level
        return length * length * float(np.vdot(sites.curvatures * change, change)) / 2

    def _solve(self, gradient: Floats) -> tuple[Floats, Floats]:
        """A step in Ξ, and its change in the scores: conjugate gradients on the exact curvatures,
        preconditioned by the posterior variances."""
        direction = self._uncertainty * gradient
        size = float(np.vdot(direction, gradient))
        step, change = np.zeros_like(gradient), np.zeros_like(self._mean)
        for remaining in reversed(range(_CONJUGATE_STEPS)):
            pushed = self._cells.products(self._design, _mix(direction, self._response_basis).T)
            resisted, held = self._sites.curvatures * pushed, self._stiffness * direction
            length = size / (float(np.vdot(resisted, pushed) + np.vdot(held, direction)) + 1e-30)
            step += length * direction
            change += length * pushed
            if remaining:
                gradient = gradient - length * (self._pull(resisted) + held)
                size, last = float(np.vdot(self._uncertainty * gradient, gradient)), size
                direction = self._uncertainty * gradient + size / (last + 1e-30) * direction
        return step, change

    def _learn_priors(self) -> None:
        slopes, uncertainty = self._whitened[:-1], self._uncertainty[:-1]
        if self._by_response:
            slopes, uncertainty = (slopes / np.sqrt(self._dispersions())).T, uncertainty.T
        self._prior.learn(slopes, uncertainty)
        self._learn_intercept_prior()

    def _dispersions(self) -> Floats:
        """How much noisier each combination of responses is than independent cells would be.

        What a row's responses share would otherwise count once for each of them, and enough
        covariates can fit any such row effect.
        """
        basis = self._response_basis
        if basis is None or not self._tempered:
            return np.ones_like(self._response_precisions)
        residuals, squares = self._cells.matrix(self._sites.residuals), basis * basis
        combined = residuals @ basis
        apart = (residuals * residuals).sum(axis=0)[:, None] * squares
        # The fit has absorbed some of the noise; a cavity gives back only its own cell's share.
        own = (apart * apart).sum(axis=0) / (apart.sum(axis=0) ** 2 + 1e-30)
        absorbed = (1 - self._uncertainty[:-1]).sum(axis=0) / len(combined)
        expected = apart.sum(axis=0) * (1 - (1 - own) * absorbed)
        return np.maximum((combined * combined).sum(axis=0) / (expected + 1e-30), 1)

    def _learn_intercept_prior(self) -> None:
        """Intercepts vary round a common level, each on its own and as the slopes do together."""
        stiffness, own = self._stiffness[-1], self._whitened[-1]
        determined = 1 - self._uncertainty[-1] * stiffness
        say = self._own_variances * stiffness
        ratio = float((say @ (own * own * stiffness) + 1e-9) / (say @ determined + 1e-9))
        self._intercept_variance = max(self._intercept_variance * min(max(ratio, 0.2), 5), 1e-3)
        precision = float(self._ones**2 @ (stiffness * determined)) + 1e-9
        level = self._level + float(self._ones @ (stiffness * own)) / precision
        # A level within its own noise is taken for zero.
        self._level = level * max(1 - 2 / (level * level * precision + 1e-9), 0)
