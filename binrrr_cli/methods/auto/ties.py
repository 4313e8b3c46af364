"""A doubt whose errors are tied across rows through sparse terms."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

lazy from scipy.sparse import csr_array

from binrrr_cli.core.types import AnyFloats, Floats
from binrrr_cli.methods.gaussian.doubt import Doubt


class Tie(NamedTuple):
    """Errors of `design @ Ξ`, where the entries of Ξ are independent."""

    design: AnyFloats  # (rows, terms)
    variances: Floats  # of Ξ, with a column for each response or each factor
    mixing: Floats | None = None  # (factors, q): a factor's variance as the responses'


@dataclass(frozen=True, kw_only=True)
class TiedDoubt(Doubt):
    """`of_slopes` is the ties' share of `spread`. They are worked out only when sums need them."""

    ties: Callable[[], Iterable[Tie]]

    def variance_of_sums(self, weights: Floats) -> Floats:
        variance = super().variance_of_sums(weights)
        for tie in self.ties():
            own = (csr_array(weights) @ tie.design) ** 2 @ tie.variances
            variance = variance + (own if tie.mixing is None else own @ tie.mixing) * self.factor**2
        return variance
