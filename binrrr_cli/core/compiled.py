"""Compiling with numba, through a disk cache whose faults cost time and nothing else."""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile


class _CheckedFiles(IndexDataCacheFile):
    """Whatever cannot be read back exactly as it was written counts as absent.

    numba writes its index first, so after a failed write that can name another version's code.
    """

    def _seal(self, key: Any, code: bytes) -> tuple[Any, ...]:
        return self._version, self._source_stamp, key, hashlib.sha256(code).digest()

    def save(self, key: Any, data: Any) -> None:
        code = self._dump(data)
        super().save(key, (self._seal(key, code), code))

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # a damaged pickle can raise anything
            seal, code = super().load(key)
            if seal == self._seal(key, code):
                return pickle.loads(code)
        return None

    def _load_index(self) -> Any:
        with suppress(Exception):
            return super()._load_index()
        return {}


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # such as a full quota
            super().save_overload(sig, data)


def compiled[F: Callable[..., Any]](function: F, **options: Any) -> F:
    """`numba.njit(function, **options)`, cached wherever numba can write.

    The cache notices edits to the function's own file alone, so keep its callees there.
    """
    kernel: Any = numba.njit(function, **options)
    with suppress(RuntimeError):  # no folder is writable
        kernel._cache = _Cache(function)
    return cast(F, kernel)
