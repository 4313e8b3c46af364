"""Bounds on the error rate: the paper's theorems, and a confidence bound from held-out rows."""

import dataclasses
import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from binrrr_cli.core.errors import InputError
from binrrr_cli.core.types import Floats

CHANCE = 0.5  # a coin's error rate: a bound that is no lower says nothing
LARGEST_N = 10**15


@dataclass(frozen=True)
class Assumptions:
    """What the theorems take as known. B is the Bayes classifier's matrix of slopes."""

    n: int
    p: int
    q: int
    rank: int  # of B
    risk: float = 0.0  # B's error rate
    margin: float = 1.0  # C in the margin condition
    s: float = 0.5  # ς, free in (0, 1)
    epsilon: float = 0.05  # the bounds hold with probability 1 − 2ε
    observed: float = 0.7  # the share of the cells that Theorem 4 sees
    x_rms: float = 1.0  # ‖X‖/√(np)
    b_rms: float = math.sqrt(2)  # ‖B‖/√(pq)

    def __post_init__(self) -> None:
        if self.rank > min(self.p, self.q):
            raise InputError(f"the rank is at most min(p, q) = {min(self.p, self.q)}")
        if self.observed > 1:
            raise InputError(f"at most n·q = {self.n * self.q:,} cells can be observed")

    @property
    def d(self) -> int:
        return self.p + self.q + 2

    @property
    def k(self) -> float:
        """The factor on the Bayes risk that the paper's Lemmas 4 and 5 lack."""
        return math.expm1(self.s) / self.s

    def tau(self, cells: float) -> float:
        x_norm = self.x_rms * math.sqrt(self.n * self.p)
        return math.sqrt((self.p + self.q) / (2 * self.p * self.q * cells)) / x_norm

    def complexity(self, cells: float) -> float:
        """The rank times the logarithmic factor."""
        if self.rank == 0:
            return 0.0
        b_norm = self.b_rms * math.sqrt(self.p * self.q)
        return self.rank * math.log1p(b_norm / (self.tau(cells) * math.sqrt(2 * self.rank)))


@dataclass(frozen=True)
class Bound:
    """On the mean error rate of a draw from the posterior with this λ and τ."""

    printed: float
    repaired: float
    lambda_printed: float
    lambda_repaired: float
    tau: float


def theorem_1(given: Assumptions) -> Bound:
    return _fast_rate(given, given.n * given.q)


def corollary_2(given: Assumptions) -> Bound:
    return theorem_1(dataclasses.replace(given, risk=0.0, margin=1.0))


def proposition_3(given: Assumptions) -> Bound:
    cells, d, s = given.n * given.q, given.d, given.s
    confidence, root = -math.log(given.epsilon), math.sqrt(cells * d)
    shared = (given.p + given.q) / (2 * cells) + given.complexity(cells) * d / root
    printed = 2 * given.risk + 1 / (4 * root) + (2 + s * root) * confidence / (2 * cells * s)
    repaired = (1 + given.k) * given.risk + d / root + (1 / (cells * s) + 0.5 / root) * confidence
    return Bound(shared + printed, shared + repaired, 2 * root / d, 2 * root, given.tau(cells))


def theorem_4(given: Assumptions) -> Bound:
    return _fast_rate(given, given.observed * given.n * given.q)


THEOREMS = {rule.__name__: rule for rule in (theorem_1, corollary_2, proposition_3, theorem_4)}


def _fast_rate(given: Assumptions, cells: float) -> Bound:
    C, s = given.margin, given.s
    excess = (
        0.75 * (given.p + given.q)
        + 1.5 * (3 * C + 2) * given.d * given.complexity(cells)
        - (6 + 9 * C * s + 6 * s) * math.log(given.epsilon) / (4 * s)
    ) / cells
    weight = 2 * cells / (3 * C + 2)
    printed, repaired = 2.5 * given.risk, (1 + 1.5 * given.k) * given.risk
    return Bound(printed + excess, repaired + excess, weight, weight, given.tau(cells))


def summary(theorem: Callable[[Assumptions], Bound], given: Assumptions) -> dict[str, Any]:
    result = dataclasses.asdict(theorem(given))
    for version in ("printed", "repaired"):
        result[f"vacuous_{version}"] = result[version] >= CHANCE
        result[f"informative_from_n_{version}"] = _first_informative_n(theorem, given, version)
    return result


def _first_informative_n(
    theorem: Callable[[Assumptions], Bound], given: Assumptions, version: str
) -> int | None:
    """The least n at which the bound, `printed` or `repaired`, beats a coin, if there is one."""

    def informative(n: int) -> bool:
        return bool(getattr(theorem(dataclasses.replace(given, n=n)), version) < CHANCE)

    sizes = range(1, LARGEST_N)
    index = bisect_left(sizes, True, key=informative)
    return sizes[index] if index < len(sizes) else None


def betting_bound(shares: Floats, delta: float) -> float:
    """An upper bound, with confidence 1 − δ, on the mean of independent values in [0, 1].

    Waudby-Smith and Ramdas's bound by betting. It needs the values in a random order.
    """
    goal, seen = -math.log(delta), np.arange(2, len(shares) + 2)
    means = (0.5 + np.cumsum(shares)) / seen
    variances = (0.25 + np.cumsum((shares - means) ** 2)) / seen
    stakes = np.minimum(1, np.sqrt(2 * goal / (len(shares) * np.r_[0.25, variances[:-1]])))

    def refuted(mean: float) -> bool:
        return bool(np.cumsum(np.log1p(stakes * (mean - shares))).max() >= goal)

    grid = 2**40
    return bisect_left(range(grid), True, 1, key=lambda i: refuted(i / grid)) / grid
