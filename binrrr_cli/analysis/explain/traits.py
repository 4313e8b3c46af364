"""Which traits go with which effects of a covariate.

The responses' effects are regressed on all their traits together, with residuals that are alike
among kin. This is done for each of some draws of the posterior, and pooled by Rubin's rules.
"""

from dataclasses import dataclass

import numpy as np

from binrrr_cli.analysis.explain.effects import Contrast
from binrrr_cli.analysis.explain.estimates import Estimates
from binrrr_cli.analysis.explain.probe import Probe
from binrrr_cli.core.responses import OWN, TREE
from binrrr_cli.core.types import Floats, Ints
from binrrr_cli.data import columns
from binrrr_cli.data.relatives import Relatives

_DRAWS, _ROWS = 40, 400
_MOST_LEVELS = 12
FEWEST_RESPONSES = 5  # among fewer, a pattern over the responses is little but its prior


@dataclass(frozen=True)
class TraitEffects:
    columns: Ints  # of X
    traits: list[str]  # a number, or "category: level"
    # (columns, traits): the change in an effect per sd, for one sd of a number or for a level
    effects: Estimates
    left_out: list[str]  # categories with too many levels, such as a genus

    @classmethod
    def of(
        cls, probe: Probe, slopes: Floats, covariates: Ints, level: float
    ) -> TraitEffects | None:
        """`slopes` are the whole model's. None where it has no traits or no effects."""
        encoding, observed = probe.model.encoding, probe.observed
        relatives, kinship = encoding.relatives, probe.auto and probe.auto.kinship
        if not (relatives and kinship and probe.weight and len(observed) >= FEWEST_RESPONSES):
            return None
        design = _Design.of(relatives)
        if not (design.names and len(covariates)):
            return None
        kernels = relatives.kernels()
        alike = kinship.weights[OWN] * np.eye(len(relatives.values))
        for source in kernels.keys() & {TREE, *(f"trait: {name}" for name in design.left_out)}:
            alike += kinship.weights[source] * kernels[source]
        regression = _Regression(design.values[observed], alike[np.ix_(observed, observed)])

        own = np.r_[tuple(encoding.columns[each] for each in covariates)]
        scale = encoding.spread[own, None]
        means = slopes[np.ix_(own, observed)] * scale / probe.weight
        errors = np.concatenate([_errors(probe, each) for each in covariates.tolist()], axis=1)
        errors = errors[..., observed] * scale
        onto = design.contrasts @ regression.onto
        within = np.outer(
            regression.residual_variance(means + errors).mean(axis=0),
            np.vecdot(design.contrasts @ regression.covariance, design.contrasts),
        )
        between = ((errors @ onto.T) ** 2).mean(axis=0)
        effects = Estimates.normal(means @ onto.T, within + between, level)
        return cls(own, design.names, effects.shrunk(probe.weight), design.left_out)


@dataclass(frozen=True)
class _Design:
    names: list[str]
    values: Floats  # (responses, columns)
    contrasts: Floats  # from the coefficients to what is reported: a level against all levels
    left_out: list[str]

    @classmethod
    def of(cls, relatives: Relatives) -> _Design:
        names, used, left_out = list[str](), list[int](), list[str]()
        contrasts = np.eye(relatives.values.shape[1])
        most = min(_MOST_LEVELS, max(len(relatives.values) // 3, 2))
        parts = relatives.traits, relatives.levels, columns.slices(relatives.levels)
        for name, levels, at in zip(*parts, strict=True):
            if levels is not None and len(levels) > most:
                left_out.append(name)
            elif relatives.values[:, at].any():
                used += range(at.start, at.stop)
                names += [name] if levels is None else [f"{name}: {each}" for each in levels]
                if levels is not None:
                    contrasts[at, at] -= relatives.scaling.centre[at]
        return cls(names, relatives.values[:, used], contrasts[np.ix_(used, used)], left_out)


class _Regression:
    """y ~ N(a + T·g, σ²·C), with a flat and g ~ N(0, σ²·I): that only steadies collinear traits."""

    def __init__(self, traits: Floats, alike: Floats) -> None:
        precision = np.linalg.inv(alike / alike.diagonal().mean())
        totals = precision.sum(axis=0)
        self._precision = precision - np.outer(totals, totals) / totals.sum()  # a is averaged out
        self._weighted = traits.T @ self._precision
        self.covariance = np.linalg.inv(self._weighted @ traits + np.eye(traits.shape[1]))  # in σ²
        self.onto = self.covariance @ self._weighted
        residuals = np.eye(len(traits)) - traits @ self.onto
        self._degrees = max(np.trace(residuals) - 3, 1)  # less the intercept's, and 2 for σ²'s mean

    def residual_variance(self, values: Floats) -> Floats:
        explained = np.vecdot(values @ self._weighted.T, values @ self.onto.T)
        return (np.vecdot(values @ self._precision, values) - explained) / self._degrees


def _errors(probe: Probe, covariate: int) -> Floats:
    """(draws, its columns, responses)"""
    changes = len(probe.model.encoding.levels[covariate] or ("lower", "higher"))
    contrast, rng = Contrast.of(probe, covariate, probe.affordable(changes, _ROWS)), probe.rng()
    draws = (contrast.mixture.draw_errors(rng, across_rows=True) for _ in range(_DRAWS))
    return np.array([contrast.weights @ each for each in draws])
