"""The linear part with squares and products of covariates: bell-shaped niches, and interactions
of covariates that have no effect alone, which a kernel cannot find among many others."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
lazy from scipy.special import chdtri

from binrrr_cli.core.problem import Problem
from binrrr_cli.core.rows import Rows
from binrrr_cli.core.types import Ints
from binrrr_cli.methods.auto.features import residuals
from binrrr_cli.methods.auto.part import Part, Setting, View
from binrrr_cli.methods.auto.parts.linear import Linear
from binrrr_cli.methods.auto.parts.trees import Trees
from binrrr_cli.methods.gaussian.posterior import Size
from binrrr_cli.stats.scaling import Scaling

_MOST_COLUMNS = 256  # the screen costs their square
_SCREENED_ROWS = 10_000  # a product that so many do not show is worth little
_MOST_TERMS = 100  # a truth that needs more is one for the curves
_FEW_TERMS, _TERMS_A_RESPONSE = 40, 1.25  # past both, all is curved, and trees do better
_FALSE_TERMS = 0.05  # the chance that noise brings in any product, or any square
_LARGEST = 5.0  # standard deviations of a factor


@dataclass(frozen=True)
class Products(Part):
    name: ClassVar = "products"
    stored: ClassVar = {"scaling": "scaling", "pairs": "int[2, pairs]", "linear": "linear"}
    replaces: ClassVar = (Linear.name,)
    usual_weight: ClassVar = 0.2

    scaling: Scaling
    pairs: Ints  # the columns whose products are further covariates
    linear: Linear

    @classmethod
    def suits(cls, problem: Problem) -> bool:
        fits = Linear.suits(problem) and 0 < problem.X.shape[1] <= _MOST_COLUMNS
        if not fits or not (terms := _screened(problem).shape[1]):
            return False
        diffuse = terms > max(_FEW_TERMS, _TERMS_A_RESPONSE * problem.Y.shape[1])
        return not (diffuse and Trees.suits(problem))

    @classmethod
    def learn(cls, problem: Problem, setting: Setting) -> Self:
        scaling, pairs = Scaling.learn(problem.X), _screened(problem)
        extended = Problem(_extended(problem.rows, scaling, pairs), problem.responses)
        linear = Linear.learn(extended, setting)
        bare = replace(linear, left_out=None, left_out_by_cell=None)
        return cls(
            scaling,
            pairs,
            bare,
            left_out=linear.left_out,
            left_out_by_cell=linear.left_out_by_cell,
        )

    def view(self, rows: Rows) -> View:
        return self.linear.view(_extended(rows, self.scaling, self.pairs))

    def random_effects(self) -> Mapping[int | None, Size]:
        return self.linear.random_effects()

    @property
    def switched(self) -> float | None:
        return self.linear.switched


def _extended(rows: Rows, scaling: Scaling, pairs: Ints) -> Rows:
    Z = scaling.apply(rows.X)
    left, right = (Z[:, columns].clip(-_LARGEST, _LARGEST) for columns in pairs)
    gaps = (
        None
        if rows.gap_variances is None
        else np.pad(rows.gap_variances, ((0, 0), (0, left.shape[1])))
    )
    return replace(rows, X=np.hstack([Z, left * right]), gap_variances=gaps)


def _screened(problem: Problem) -> Ints:
    return problem.once("screened products", lambda: _screen(problem))


def _screen(problem: Problem) -> Ints:
    """The pairs whose product's score statistic, summed over the axes, passes χ²'s quantile."""
    X, Y = problem.X[:_SCREENED_ROWS], problem.Y[:_SCREENED_ROWS]
    Z = residuals.damped(X)
    axes, p = residuals.leading_axes(residuals.beyond(Z, residuals.standardised(Y))), X.shape[1]
    if not axes.size:
        return np.zeros((2, 0), int)
    statistics = np.zeros((p, p), np.float32)
    for axis in axes.T:
        statistics += ((Z * axis[:, None]).T @ Z) ** 2
    # Its variance is taken from the rows themselves, less what the product's mean accounts for.
    sizes = (axes * axes).mean(axis=1, keepdims=True)
    means, weighted = Z.T @ Z / len(Z), (Z * sizes).T @ Z
    variances = (Z * Z * sizes).T @ (Z * Z) - 2 * means * weighted + means**2 * sizes.sum()
    statistics /= variances + 1e-6
    two_valued = ((X.min(axis=0) == X) | (X.max(axis=0) == X)).all(axis=0)
    needed = np.full((p, p), chdtri(axes.shape[1], _FALSE_TERMS / max(p * (p - 1) // 2, 1)))
    np.fill_diagonal(needed, np.where(two_valued, np.inf, chdtri(axes.shape[1], _FALSE_TERMS / p)))
    excess = np.triu(statistics / needed)
    best = np.argsort(-excess, axis=None, kind="stable")[:_MOST_TERMS]
    return np.array(np.divmod(best[excess.flat[best] > 1], p))
