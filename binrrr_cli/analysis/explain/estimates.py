"""Numbers with their credible limits."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from binrrr_cli.core.links import normal_reach
from binrrr_cli.core.types import Flags, Floats, Ints


@dataclass(frozen=True)
class Estimates:
    """Three arrays of one shape. A limit is NaN where there is no interval."""

    value: Floats
    lower: Floats
    upper: Floats

    @classmethod
    def of(cls, value: Any, lower: Any = None, upper: Any = None) -> Estimates:
        limits = (np.nan if each is None else each for each in (lower, upper))
        return cls(*(np.array(each, float) for each in np.broadcast_arrays(value, *limits)))

    @classmethod
    def normal(cls, value: Floats, variance: Floats, level: float) -> Estimates:
        width = normal_reach(level) * np.sqrt(variance)
        return cls(value, value - width, value + width)

    def __getitem__(self, at: Any) -> Estimates:
        return Estimates(self.value[at], self.lower[at], self.upper[at])

    def times(self, factor: Floats | float) -> Estimates:
        """A factor that is not negative."""
        return Estimates(self.value * factor, self.lower * factor, self.upper * factor)

    def shrunk(self, weight: float) -> Estimates:
        """A weight on the blend's parts serves prediction, but is no evidence of an effect's size.
        So each interval holds both the parts' own and the weighted one."""
        whole = self.times(weight)
        return Estimates(
            whole.value, np.minimum(self.lower, whole.lower), np.maximum(self.upper, whole.upper)
        )

    @property
    def has_limits(self) -> bool:
        return not np.isnan(self.lower).all()

    @property
    def off_zero(self) -> Flags:
        return (self.lower > 0) | (self.upper < 0)

    def strongest(self, most: int) -> tuple[Ints, ...]:
        """The places of the largest, with those whose intervals leave out zero first."""
        order = np.lexsort((-np.abs(self.value).ravel(), ~self.off_zero.ravel()))
        return np.unravel_index(order[:most], self.value.shape)


def leading(sizes: Floats, most: int | None = None) -> Ints:
    return np.argsort(-sizes, kind="stable")[:most]
