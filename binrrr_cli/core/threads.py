"""Keeping the linear algebra on one thread."""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController


@cache
def _pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (only a BLAS that is already loaded can be limited)

    return ThreadpoolController()


def one_thread() -> AbstractContextManager[object]:
    return _pools().limit(limits=1)
