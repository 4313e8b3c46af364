"""Sharing work among threads, and keeping the linear algebra on one."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import copy_context
from functools import cache

from threadpoolctl import ThreadpoolController

from binrrr_cli.core.limits import cores


@cache
def _pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (only a BLAS that is already loaded can be limited)

    return ThreadpoolController()


def one_thread() -> AbstractContextManager[object]:
    return _pools().limit(limits=1)


def in_threads[Item, Result](work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`work` on each item, on the cores allowed. So that their number cannot change a result, an
    item brings its own random numbers and writes nothing that another reads."""
    items = list(items)
    count = min(cores(), len(items))
    if count < 2:
        return [work(item) for item in items]
    waiting, results = iter(range(len(items))), dict[int, Result]()

    def drain() -> None:
        try:
            for place in waiting:  # a range's iterator hands each out once
                results[place] = work(items[place])
        finally:
            deque(waiting, 0)  # after an error or Ctrl-C, nothing more is begun

    pool = ThreadPoolExecutor(count - 1)
    others = [pool.submit(copy_context().run, drain) for _ in range(count - 1)]
    pool.shutdown(wait=False)
    drain()  # this thread works too, since waking it again would take as long as a small item
    for other in others:
        other.result()
    return [results[place] for place in range(len(items))]
