"""Functions of single covariates, and forward selection among them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array
from scipy.special import chdtri

from binrrr_cli.core.arrays import blocks, dense
from binrrr_cli.core.limits import require_memory
from binrrr_cli.core.rows import Rows
from binrrr_cli.core.types import AnyFloats, Flags, Floats, Ints
from binrrr_cli.stats.selection import shapes
from binrrr_cli.stats.selection.spans import NOTHING_LEFT, beside, combined, constant, unit_axes

SLOPE, OPTIMUM, STEP, CURVE, ADJUST = range(5)  # a term's role: the last is never tested
_ROLES = SLOPE, OPTIMUM, ADJUST, ADJUST  # of `shapes.standard`
_NOBODY = -1  # the owner of the terms for places and groups
_MOST_TARGETS = 3  # for a covariate's learned shapes: among the responses, and among covariates
_SAMPLE_ROWS = 4000
_CHANCE, _SLIGHT = 1e-6, 0.005  # a proxy's p-value is less, and its explained variance more

Chosen = tuple[int, ...]  # terms, in order


@dataclass(frozen=True)
class Terms:
    values: Floats  # (rows, terms), each of mean 0 and length 1, or all 0
    gram: Floats
    owners: Ints  # each term's covariate
    roles: Ints

    @classmethod
    def of(cls, rows: Rows, owners: Ints, responses: Floats) -> Terms:
        """`owners` has the covariate of each column of X, and `responses` are whitened."""
        n, widths = len(rows), [1 if shapes.is_two_valued(x) else 4 for x in _columns(rows.X)]
        size = sum(widths)
        require_memory(
            16 * size * (n + size), f"selection among {len(widths):,} columns of {n:,} rows"
        )
        values = np.empty((size, n))
        for row, term in enumerate(term for x in _columns(rows.X) for term in shapes.standard(x)):
            values[row] = _unit(term)
        roles = np.concatenate([_ROLES[:width] for width in widths])
        terms = cls(values.T, values @ values.T, np.repeat(owners, widths), roles)
        further = [(_NOBODY, ADJUST, term) for term in shapes.of_rows(rows)]
        return terms._adding([*further, *terms._learned(responses)])

    def _learned(self, responses: Floats) -> Iterator[tuple[int, int, Floats]]:
        """A cause with a threshold or a curve leaves it in the responses, and in its proxies.

        Only a shape that was placed without a look at the responses may be tested."""
        n, slopes = len(responses), np.flatnonzero(self.roles == SLOPE)
        cross, sample = self.values.T @ responses, slice(None, None, 1 + n // _SAMPLE_ROWS)
        sampled = np.hstack([responses[sample], math.sqrt(n) * self.values[sample][:, slopes]])
        for optimum in np.flatnonzero(self.roles == OPTIMUM):
            own, owner = slice(optimum - 1, optimum + 3), self.owners[optimum]
            # Signs of a relation, as standard normal noise would give them: from the covariate's
            # terms, and from bins, which also see a curve that those miss.
            axes = unit_axes(self.gram[own, own], NOTHING_LEFT)
            by_terms = axes.T @ np.hstack([cross[own], math.sqrt(n) * self.gram[own, slopes]])
            signs = np.vstack([by_terms, shapes.binned(self.values[sample, own.start], sampled)])
            on_responses, on_others = np.split(signs, [responses.shape[1]], axis=1)
            _, strengths, directions = np.linalg.svd(on_responses, full_matrices=False)
            clear = strengths > math.sqrt(len(signs)) + math.sqrt(responses.shape[1]) + 1
            effects = combined(responses, directions[clear][:_MOST_TARGETS].T)
            squares = (on_others**2).sum(axis=0) * (self.owners[slopes] != owner)
            closest = np.argsort(-squares)[:_MOST_TARGETS]
            closest = closest[squares[closest] > max(chdtri(len(signs), _CHANCE), n * _SLIGHT)]
            proxies = self.values[:, slopes[closest]]
            found = list(shapes.learned(self.values[:, own], beside(effects, proxies)))
            yield from ((owner, ADJUST, term) for term in found)
            if found:
                for term in shapes.learned(self.values[:, own], proxies):
                    yield owner, STEP if shapes.is_two_valued(term) else CURVE, term

    def _adding(self, owned: Sequence[tuple[int, int, Floats]]) -> Terms:
        if not owned:
            return self
        owners, roles, terms = zip(*owned, strict=True)
        new = np.array(list(map(_unit, terms)))
        across = new @ self.values
        return Terms(
            beside(self.values, new.T),
            np.block([[self.gram, across.T], [across, new @ new.T]]),
            np.r_[self.owners, owners],
            np.r_[self.roles, roles],
        )

    def span(self, chosen: Chosen) -> Floats:
        """An orthonormal basis of the constant and those terms."""
        axes = unit_axes(self.gram[np.ix_(chosen, chosen)])
        return beside(constant(len(self.values)), combined(self.values[:, list(chosen)], axes))

    def explaining(self, cross: Floats, barred: Flags, level: float) -> Chosen:
        """Forward selection for targets of length 1, given their products with every term."""
        n, width = len(self.values), cross.shape[1]
        needed, unexplained = chdtri(width, level), float(width)
        left = np.where(barred, 0.0, self.gram.diagonal())
        cross, chosen = cross.copy(), list[int]()
        factor = np.empty((min(n // 4, len(left)), len(left)))  # rows of a Cholesky factor
        for step in range(len(factor)):
            gains = np.where(left > NOTHING_LEFT, np.vecdot(cross, cross) / left.clip(1e-12), 0)
            best = int(gains.argmax())
            if gains[best] * (n - step) <= needed * max(unexplained / width, NOTHING_LEFT):
                break
            length = math.sqrt(left[best])
            factor[step] = (self.gram[best] - factor[:step, best] @ factor[:step]) / length
            cross -= np.outer(factor[step], cross[best] / length)
            left, unexplained = left - factor[step] ** 2, unexplained - gains[best]
            chosen.append(best)
        return tuple(sorted(chosen))


def _columns(X: AnyFloats) -> Iterator[Floats]:
    X = X if isinstance(X, np.ndarray) else csc_array(X, dtype=float)
    for block in blocks(X.shape[1], X.shape[0]):
        yield from np.ascontiguousarray(dense(X[:, block], "the covariates").T)


def _unit(term: Floats) -> Floats:
    centred = term - term.mean()
    return centred / np.linalg.norm(centred) if term.max() > term.min() else 0 * centred
