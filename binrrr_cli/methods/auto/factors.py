"""Hidden row factors: what the responses of a row share beyond what its covariates predict.

    score_ij = offset_ij + b_j + z_i·L_j,    z_i ~ N(0, I),    (b_j, L_j) ~ a learned normal

With no covariates there is no offset, and this is matrix completion. Rows and responses are
updated in turn, by message passing with the Onsager correction (as in Parker, Schniter and
Cevher's bilinear AMP). The intercept is the loading of a factor that is 1 in every row.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from binrrr_cli.core import progress
from binrrr_cli.core.arrays import pair_products
from binrrr_cli.core.links import logit
from binrrr_cli.core.responses import Responses, rates
from binrrr_cli.core.types import Floats, Ints
from binrrr_cli.methods.gaussian.cells import Cells
from binrrr_cli.methods.gaussian.grades import Grades
from binrrr_cli.methods.gaussian.likelihood import BilinearLikelihood, moderation

MOST_FACTORS = 48  # each costs a pass over the cells
_CANDIDATES = 10  # new factors looked for at a time
_SETTLED = 1e-5  # nats per cell by which a round still moves the predictions
_LEAST_USED = 0.1  # the share of a factor's variance that the cells must explain
_LONGEST_STEP = 2.0  # in a typical score


@dataclass(frozen=True)
class Beliefs:
    """Independent normal beliefs about one vector per row, or per response."""

    means: Floats
    variances: Floats

    def take(self, columns: Ints) -> Beliefs:
        return Beliefs(self.means[:, columns], self.variances[:, columns])

    def extended(self, means: Floats, variance: float) -> Beliefs:
        variances = np.full_like(means, variance)
        return Beliefs(np.hstack([self.means, means]), np.hstack([self.variances, variances]))


@dataclass(frozen=True)
class Factors:
    loadings: Beliefs  # (q, 1 + k), the intercepts first
    rounds: int = 12  # of inference; fixed, so that no row's prediction depends on another row
    leverage: float = 0.0  # of one training cell on the loadings; see _echo. It is never stored
    # The training rows' factors, where grades informed them. They are never stored either.
    graded: Beliefs | None = field(default=None, repr=False)

    @classmethod
    def learn(
        cls,
        cells: Cells,
        offsets: Floats | None,
        rng: np.random.Generator,
        responses: Responses | None = None,
    ) -> Factors:
        """Add factors for as long as the residuals show more structure than noise would."""
        fit = _Fit(cells, offsets, responses or Responses(cells.labels))
        # More factors than that would each stand for the noise of a single response.
        most = min(min(cells.shape) // 2, MOST_FACTORS)
        fit.improve(2)
        spare = 1  # tried even if nothing stands out
        while fit.count < most and (found := _leading_rows(fit.likelihood, spare, rng)).size:
            progress.advance("row factors", fit.count, most)
            before, spare = fit.count, 0
            fit.add(found[:, : most - before])
            fit.improve(6)
            fit.drop_unused()
            if fit.count <= before:
                break
        fit.improve(20)
        fit.drop_unused()
        graded = fit.rows if fit.likelihood.grades else None
        return cls(fit.loadings, leverage=fit.leverages[1], graded=graded)

    @property
    def count(self) -> int:
        return self.loadings.means.shape[1] - 1

    def infer(self, cells: Cells, offsets: Floats | None, places: Ints, dtype: type) -> Beliefs:
        """The factors of rows with these known cells. `places` are those of `Rows.trained`: such
        a row's own mark on the loadings must not count as evidence again."""
        rows, trained = _prior_rows(cells.shape[0], self.count, dtype), places >= 0
        likelihood = BilinearLikelihood(cells)
        loadings = Beliefs(self.loadings.means.astype(dtype), self.loadings.variances.astype(dtype))
        for _ in range(self.rounds if self.count else 0):
            _weigh(likelihood, rows, loadings, offsets)
            rows, _ = _step_rows(likelihood, rows, loadings, self.leverage, trained[:, None])
        if self.graded is not None:
            rows.means[trained] = self.graded.means[places[trained]]
            rows.variances[trained] = self.graded.variances[places[trained]]
        return rows

    def moments(self, rows: Beliefs, offsets: Floats | None) -> tuple[Floats, Floats]:
        """The mean and variance of every score of these rows."""
        mean = rows.means @ self.loadings.means.T
        left, right = _variance_terms(rows, self.loadings)
        return mean if offsets is None else mean + offsets * _stretch(self.loadings), left @ right.T

    def cell_moments(self, rows: Beliefs, at: Ints, columns: Ints) -> tuple[Floats, Floats]:
        """The same at the listed cells alone, where there are no offsets."""
        mean = pair_products(rows.means, self.loadings.means, at, columns)
        return mean, pair_products(*_variance_terms(rows, self.loadings), at, columns)


class _Fit:
    def __init__(self, cells: Cells, offsets: Floats | None, responses: Responses) -> None:
        covariance, grades = responses.covariance, Grades.of(cells, responses.grades)
        self._kin = None if covariance is None else np.linalg.inv(covariance).astype(np.float32)
        self.likelihood, self._offsets = BilinearLikelihood(cells, grades), offsets
        intercepts = logit(rates(cells.matrix(cells.labels))).astype(np.float32)[:, None]
        if offsets is not None:
            intercepts = np.zeros_like(intercepts)
        self.leverages = [(size / sum(cells.shape)) ** 2 for size in cells.shape]
        self.rows = _prior_rows(cells.shape[0], 0)
        self.loadings = Beliefs(intercepts, np.zeros_like(intercepts))
        spread = intercepts.var(axis=0) + (0.5 if offsets is None else 0.05)
        self._prior = Beliefs(intercepts.mean(axis=0)[None], spread[None])

    @property
    def count(self) -> int:
        return self.rows.means.shape[1] - 1

    def add(self, directions: Floats) -> None:
        """Zero is a fixed point, so new factors start at the residuals' leading directions."""
        n, new = directions.shape
        self.rows = self.rows.extended(directions * (n / 2) ** 0.5, 0.5)
        self.loadings = self.loadings.extended(
            np.zeros((len(self.loadings.means), new), np.float32), 0.0
        )
        self._prior = self._prior.extended(np.zeros((1, new), np.float32), 1.0)

    def drop_unused(self) -> None:
        used = np.flatnonzero((self.rows.means**2).mean(axis=0) > _LEAST_USED)
        self.rows, self.loadings = self.rows.take(used), self.loadings.take(used)
        self._prior = self._prior.take(used)

    def improve(self, rounds: int) -> None:
        likelihood = self.likelihood
        for _ in range(rounds):
            _weigh(likelihood, self.rows, self.loadings, self._offsets)
            if likelihood.grades and self.count:
                likelihood.grades.learn_slope()
            self.loadings, moved = _step(
                likelihood, self.loadings, self.rows, self._prior_given_kin(), self._drag(), 0
            )
            if self.count:
                self.rows, more = _step_rows(
                    likelihood, self.rows, self.loadings, self.leverages[1], True
                )
                moved += more
                self._rescale()
            self._learn_prior()
            if moved < _SETTLED * likelihood.cells.count:
                break

    def _rescale(self) -> None:
        """Scale moves slowly between z and L. This sets E z² to 1, and leaves z·L as it is."""
        rows, loadings = self.rows, self.loadings
        squares = (rows.means**2 + rows.variances).mean(axis=0)
        # Only for loadings that are alike: otherwise, rows with few cells overstate E z².
        alike = self._prior.means[0] ** 2
        squares **= alike / (alike + self._prior.variances[0])
        self.rows = Beliefs(rows.means / np.sqrt(squares), rows.variances / squares)
        self.loadings = Beliefs(loadings.means * np.sqrt(squares), loadings.variances * squares)
        self._prior = Beliefs(self._prior.means * np.sqrt(squares), self._prior.variances * squares)

    def _prior_given_kin(self) -> Beliefs:
        """Of each response's loadings given the others', where they have the covariance C."""
        if self._kin is None:
            return self._prior
        own, means = self._kin.diagonal()[:, None], self.loadings.means
        return Beliefs(
            means - self._kin @ (means - self._prior.means) / own, self._prior.variances / own
        )

    def _drag(self) -> Floats:
        """On the loadings: the rows' echo, less what larger loadings gain by stretching offsets."""
        drag = _echo(self.likelihood, self.rows, self.leverages[0], 0)
        if self._offsets is not None:
            gain = self.likelihood.cells.matrix(self.likelihood.residuals * self._offsets).sum(
                axis=0
            )
            drag[:, 1:] -= (np.pi / 8 * gain / _stretch(self.loadings))[:, None]
        return drag

    def _learn_prior(self) -> None:
        """MacKay's update of each loading's variance, which switches unused factors off."""
        means, variances = self.loadings.means, self.loadings.variances
        centre = means.sum(axis=0, keepdims=True) / (len(means) + 1)
        determined = (1 - variances / self._prior_given_kin().variances).sum(axis=0)
        apart = means - centre
        scatter = (apart * (apart if self._kin is None else self._kin @ apart)).sum(
            axis=0, keepdims=True
        )
        guess = 0.1 * np.minimum(self._prior.variances, 1)
        self._prior = Beliefs(centre, (scatter + guess) / (determined + 0.1) + 1e-4)


def _prior_rows(n: int, count: int, dtype: type = np.float32) -> Beliefs:
    constant = Beliefs(np.ones((n, 1), dtype), np.zeros((n, 1), dtype))
    return constant.extended(np.zeros((n, count), dtype), 1.0)


def _stretch(loadings: Beliefs) -> Floats:
    """Offsets are logits of probabilities. Stretched by this, they give those probabilities back
    when the factors are averaged out."""
    return 1 / moderation((loadings.means[:, 1:] ** 2 + loadings.variances[:, 1:]).sum(axis=1))


def _variance_terms(rows: Beliefs, loadings: Beliefs, both: bool = True) -> tuple[Floats, Floats]:
    """Two matrices whose product is the variance of z·L, with or without the term var(z)·var(L)."""
    squares = loadings.means**2 + (loadings.variances if both else 0)
    return np.hstack([rows.means**2, rows.variances]), np.hstack([loadings.variances, squares])


def _weigh(
    likelihood: BilinearLikelihood, rows: Beliefs, loadings: Beliefs, offsets: Floats | None
) -> None:
    cells = likelihood.cells
    mean = cells.products(rows.means, loadings.means)
    if offsets is not None:
        mean += offsets * cells.of_columns(_stretch(loadings))
    variance = cells.products(*_variance_terms(rows, loadings, both=False))
    likelihood.update_products(
        mean, variance, both=cells.products(rows.variances, loadings.variances)
    )


def _totals(cells: Cells, values: Floats, weights: Floats, axis: int) -> Floats:
    """Weighted sums over each row's cells (axis 1), or over each response's (axis 0)."""
    matrix = cells.matrix(values)
    return (matrix if axis else matrix.T) @ weights


def _echo(likelihood: BilinearLikelihood, other: Beliefs, leverage: float, axis: int) -> Floats:
    """The Onsager term: the other side has fitted these same cells, so part of their pull is an
    echo. Its expected size will do, unless single cells move the other side far, as they do a row
    with few responses."""
    echoes = likelihood.expected + leverage * (likelihood.observed - likelihood.expected)
    return _totals(likelihood.cells, echoes, other.variances, axis)


def _step_rows(
    likelihood: BilinearLikelihood,
    rows: Beliefs,
    loadings: Beliefs,
    leverage: float,
    trained: NDArray[np.bool_] | bool,
) -> tuple[Beliefs, float]:
    factors = np.arange(1, rows.means.shape[1])
    loadings, prior = (
        loadings.take(factors),
        Beliefs(np.zeros(1, np.float32), np.ones(1, np.float32)),
    )
    drag = trained * _echo(likelihood, loadings, leverage, 1)
    rest, moved = _step(likelihood, rows.take(factors), loadings, prior, drag, 1)
    means, variances = rows.means.copy(), rows.variances.copy()
    means[:, 1:], variances[:, 1:] = rest.means, rest.variances
    return Beliefs(means, variances), moved


def _step(
    likelihood: BilinearLikelihood,
    own: Beliefs,
    other: Beliefs,
    prior: Beliefs,
    drag: Floats,
    axis: int,
) -> tuple[Beliefs, float]:
    """A step for each row (axis 1) or each response (axis 0), and the nats that it moved."""
    cells = likelihood.cells
    precision = _totals(cells, likelihood.curvatures, other.means**2, axis) + 1 / prior.variances
    gradient = _totals(cells, likelihood.residuals, other.means, axis) - drag * own.means
    gradient -= (own.means - prior.means) / prior.variances
    direction = gradient / (precision + np.abs(drag))

    change = cells.products(*((direction, other.means) if axis else (other.means, direction)))
    resisted = likelihood.curvatures * change
    resistance = _totals(cells, resisted * change, np.ones(len(other.means), np.float32), axis)
    held = np.vecdot((np.abs(drag) + 1 / prior.variances) * direction, direction)
    length = np.vecdot(direction, gradient) / (resistance + held + 1e-20)
    typical = np.sqrt(direction**2 @ (other.means**2).mean(axis=0))
    length = np.minimum(length, _LONGEST_STEP / (typical + 1e-10))
    likelihood.residuals -= resisted * (cells.of_rows(length) if axis else cells.of_columns(length))
    moved = float(resistance @ length**2) / 2
    return Beliefs(own.means + length[:, None] * direction, 1 / precision), moved


def _leading_rows(likelihood: BilinearLikelihood, spare: int, rng: np.random.Generator) -> Floats:
    """The residuals' left singular vectors that stand above those of the same residuals with
    random signs, and `spare` more."""
    cells = likelihood.cells
    information = cells.matrix(likelihood.curvatures)
    by_row, by_column = information.sum(axis=1), information.sum(axis=0)
    scaled = likelihood.residuals / cells.of_rows(np.sqrt(by_row + by_row.mean() / 4 + 1e-9))
    scaled /= cells.of_columns(np.sqrt(by_column + by_column.mean() / 4 + 1e-9))
    signs = np.zeros_like(scaled)
    signs[cells.labels != 0] = np.sign(rng.random(cells.count, np.float32) - 0.5)
    start = rng.standard_normal((cells.shape[1], min(_CANDIDATES, *cells.shape)), np.float32)
    vectors, values = _singular(cells.matrix(scaled), start)
    noise = _singular(cells.matrix(scaled * signs), start[:, :3])[1][0]
    return vectors[:, : np.count_nonzero(values > 1.03 * noise) + spare]


def _singular(matrix: Floats, right: Floats) -> tuple[Floats, Floats]:
    for _ in range(4):
        right = np.linalg.qr(matrix.T @ (matrix @ right))[0]
    vectors, values, _ = np.linalg.svd(matrix @ right, full_matrices=False)
    return vectors, values
