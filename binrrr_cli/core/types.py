"""Names for the arrays that pass between the packages."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

type Floats = NDArray[Any]  # float64, or float32 inside a fitting loop
type Ints = NDArray[np.integer]
type Flags = NDArray[np.bool_]
type Labels = NDArray[np.int8]  # +1 yes, -1 no, 0 not observed
type Sparse = csr_array  # for a dataclass's field: naming the class there would load SciPy
type AnyLabels = Labels | csr_array  # sparse: the observed cells alone, as ±1
type AnyFloats = Floats | csr_array
type Diagnostics = dict[str, float | int | str | bool]
