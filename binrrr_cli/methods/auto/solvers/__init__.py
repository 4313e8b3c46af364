"""How the parts for sparse and large data learn, with their compiled loops. See docs/scale.md.

The parts import these lazily, so that a model without such parts needs no numba.
"""

from functools import partial

import numpy as np
from scipy.sparse import csc_array

from binrrr_cli.core.compiled import compiled
from binrrr_cli.core.types import AnyLabels, Floats
from binrrr_cli.methods.paper.vector.simd import VECTOR_BYTES, aligned, round_up

LANES = VECTOR_BYTES // 4  # of float32

# A loop allocates nothing and releases the GIL. Its sums may be reordered, to use vectors.
loop = partial(
    compiled, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"}, _nrt=False
)


def zeros(rows: int, columns: int) -> Floats:
    """In float32, with columns added up to whole vectors."""
    return aligned((rows, round_up(columns, LANES)), np.float32)


def widened(table: Floats) -> Floats:
    """A copy of that form."""
    wider = zeros(*table.shape)
    wider[:, : table.shape[1]] = table
    return wider


def by_response(Y: AnyLabels) -> csc_array:
    """The cells from which a response may get slopes of its own: none where one row alone has a
    label, since the slopes would be that row's covariates."""
    lone = ((Y > 0).sum(axis=0) == 1) | ((Y < 0).sum(axis=0) == 1)
    cells = csc_array(Y, copy=True)
    cells.data[np.repeat(lone, np.diff(cells.indptr))] = 0
    cells.eliminate_zeros()
    return cells
