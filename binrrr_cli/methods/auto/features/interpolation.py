"""Piecewise linear maps of many columns."""

import numpy as np

from binrrr_cli.core.arrays import blocks
from binrrr_cli.core.threads import in_threads
from binrrr_cli.core.types import Floats

_BLOCK_ROWS = 4000  # at a time, which stay in the cache


def interpolated(columns: Floats, knots: Floats, levels: Floats, dtype: type) -> Floats:
    """Each argument has a row for each column of X. Beyond the knots the map is flat."""
    mapped: Floats = np.empty(columns.shape, dtype)
    low, high = knots[:, :1], knots[:, -1:]
    widths = np.where(high > low, high - low, 1)

    def in_block(rows: slice) -> None:
        values = np.ascontiguousarray(columns[:, rows]).clip(low, high)
        # np.interp is four times as fast on values in rough order, and bytes sort by radix.
        rough = ((values - low) / widths * 255).astype(np.uint8)
        for k, order in enumerate(np.argsort(rough, kind="stable")):
            mapped[k, rows][order] = np.interp(values[k][order], knots[k], levels[k])

    in_threads(in_block, blocks(columns.shape[1], elements=_BLOCK_ROWS))
    return mapped
