"""How the variance of each response's score is shared among its sources.

The covariates together have the variance of their score f over the rows. It is split in proportion
to each set's total effect ½·E(f(x) − f(x′))², where x′ takes that set from another row (Jansen's
estimator). If f is linear, that is the variance of the set's own terms.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
lazy from scipy.special import betaincinv

from binrrr_cli.analysis.explain.association import LOGISTIC_VARIANCE
from binrrr_cli.analysis.explain.estimates import Estimates
from binrrr_cli.analysis.explain.ordination import Survey
from binrrr_cli.analysis.explain.probe import Change, Probe
from binrrr_cli.core.arrays import dense
from binrrr_cli.core.rows import Rows
from binrrr_cli.core.types import Floats, Ints
from binrrr_cli.methods.gaussian.likelihood import moderation

_ASKED_ROWS, _FEWEST_ROWS, _CELLS = 2**15, 150, 2**15
_MOST_PAIRS, _FEWEST_PAIRS, _DRAWN_CELLS = 100, 20, 2**22  # of draws e and −e
_LEAST_VARIANCE = 1e-9
_SHIFTS = 60
_LEAST_RESOLVED = 2 / 3  # a range that would leave less is too short to have been measured well
# The draws take the learned priors as known, whose errors move all responses' shares alike. This is
# that common error over a single response's, as found on simulated surveys.
_COMMON_ERROR = 0.4


@dataclass(frozen=True)
class Shares:
    sources: list[str]  # the sets of covariates come first
    sets: int
    by_response: Estimates  # (sources, responses), which sum to one for each response
    mean: Estimates  # (sources,) over the responses
    of_covariates: Estimates  # that of all the sets together
    explained: Estimates  # (responses,) all sources, as a share of the latent variance

    @classmethod
    def of(
        cls,
        probe: Probe,
        sets: Mapping[str, Ints],
        survey: Survey | None,
        responses: Ints,
        level: float,
    ) -> Shares | None:
        """`sets` hold all the covariates. None if no source gives the scores any variance."""
        q = len(probe.model.responses)
        most = min(_CELLS // q, probe.affordable(len(sets) + 1, _ASKED_ROWS))
        X = _rows(probe, survey, max(most, _FEWEST_ROWS))
        cells = (len(sets) + 1) * len(X) * q
        pairs = int(np.clip(_DRAWN_CELLS // cells, _FEWEST_PAIRS, _MOST_PAIRS))
        count = 1 if probe.auto is None else 2 * pairs
        own = list(_of_covariates(probe, list(sets.values()), X, pairs)) if sets else []
        others = _of_others(probe, count)
        if not (own or others):
            return None
        variances = np.stack([*own, *others.values()], axis=1, dtype=float)[..., responses]
        if (total := variances.sum(axis=1)).max() < _LEAST_VARIANCE:
            return None
        shares = (variances + _LEAST_VARIANCE) / (variances + _LEAST_VARIANCE).sum(1, keepdims=True)
        together, explained = (
            shares[:, : len(sets)].sum(axis=1),
            total / (total + LOGISTIC_VARIANCE),
        )
        return cls(
            [*sets, *others],
            len(sets),
            _summary(shares, level),
            _summary_of_mean(shares, level),
            _summary_of_mean(together, level),
            _summary(explained, level),
        )


def _summary(draws: Floats, level: float, variance: Floats | None = None) -> Estimates:
    """By the beta distribution with the draws' mean and variance, which takes far fewer draws than
    their own quantiles would."""
    mean = draws.mean(axis=0).clip(max=1)
    if len(draws) == 1:
        return Estimates.of(mean)
    variance = (1 + _COMMON_ERROR**2) * draws.var(axis=0) if variance is None else variance
    size = np.maximum(mean * (1 - mean) / (variance + 1e-12) - 1, 1e-3)
    shapes = mean * size + 1e-12, (1 - mean) * size + 1e-12
    lower, upper = (betaincinv(*shapes, (1 + side * level) / 2) for side in (-1, 1))
    return Estimates.of(mean, np.minimum(lower, mean), np.maximum(upper, mean))


def _summary_of_mean(draws: Floats, level: float) -> Estimates:
    means, common = draws.mean(axis=-1), _COMMON_ERROR**2 * draws.var(axis=0).mean(axis=-1)
    return _summary(means, level, means.var(axis=0) + common)


def _rows(probe: Probe, survey: Survey | None, most: int) -> Floats:
    if survey is None:
        return probe.made_up(most)
    sample = survey.inputs.take(survey.sample(most, probe.rng()))
    return dense(probe.model.encoding.apply(sample).X, "the covariates")


def _partners(values: Floats) -> Floats:
    """The rows in another order: of a few, the one least correlated with theirs."""
    apart = values - values.mean(axis=0)
    apart /= np.maximum(apart.std(axis=0), 1e-300)
    shifts = range(1, min(len(values), _SHIFTS) + 1)
    best = min(shifts, key=lambda shift: abs(np.vdot(apart, np.roll(apart, shift, axis=0))))
    return np.roll(values, best, axis=0)


def _of_covariates(probe: Probe, sets: list[Ints], X: Floats, pairs: int) -> Floats:
    """(sets, draws, responses)"""
    encoding = probe.model.encoding
    scores, totals = _drawn_scores(probe, encoding.rows_of(X), pairs), []
    for covariates in sets:
        columns = np.r_[tuple(encoding.columns[each] for each in covariates)]
        rows = probe.changed(X, [Change(columns, _partners(X[:, columns]))])
        totals.append(((_drawn_scores(probe, rows, pairs) - scores) ** 2).mean(axis=1))
    return np.array(totals) * scores.var(axis=1) / np.maximum(np.sum(totals, axis=0), 1e-30)


def _drawn_scores(probe: Probe, rows: Rows, pairs: int) -> Floats:
    """(draws, rows, responses). Every call takes the same draws of the posterior."""
    if probe.blend is None:
        return probe.model.fit.predict(rows).scores()[None]
    mixture, rng = probe.view(rows), probe.rng()
    mean = (mixture.scores / moderation(mixture.moderating_variance())).astype(np.float32)
    errors = np.array(
        [mixture.draw_errors(rng, across_rows=True) for _ in range(pairs)], np.float32
    )
    return probe.weight * np.concatenate([mean + errors, mean - errors])


def _of_others(probe: Probe, count: int) -> dict[str, Floats]:
    """Draws of the variances of groups, space and row factors, on the blend's scale."""
    rng, model, found = probe.rng().spawn(1)[0], probe.model, dict[str, Floats]()
    for key, size in (probe.blend.random_effects() if probe.blend else {}).items():
        column = None if key is None else model.encoding.groups[key].column
        name = "space" if key is None else f"groups: {column}" if column else "groups"
        if (variances := size.variances / (_resolved(probe) if key is None else 1)).any():
            scatter = rng.chisquare(size.degrees + 2, (count, len(variances)))
            found[name] = found.get(name, 0) + variances * size.degrees / scatter
    if loadings := probe.loadings:
        errors = np.sqrt(loadings.variances) * rng.standard_normal((count, *loadings.means.shape))
        variance = ((loadings.means + errors) ** 2).sum(axis=2)
        found["row factors"] = variance * moderation(variance) ** 2  # as the blend's scores are
    return found


def _resolved(probe: Probe) -> float:
    """The share of the spatial process's variance that its features hold; the rest is too fine for
    them. They are scaled up by the root of its inverse, which their length in the kernel shows."""
    space = probe.auto.space if probe.auto else None
    assert space is not None
    landmarks = Rows(space.landmarks[:, :0], coordinates=space.origin + space.landmarks)
    features = space.placed(landmarks).spatial
    assert features is not None
    return float(np.clip(1 / (features[:, 0] @ space.to_features[:, 0]), _LEAST_RESOLVED, 1))
