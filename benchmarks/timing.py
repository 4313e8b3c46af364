"""What every benchmark needs: one thread, a fair clock and a table."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tabulate import tabulate


def use_one_thread() -> None:
    """Call this before importing NumPy or a peer: they read the environment as they load."""
    for library in "OMP", "OPENBLAS", "MKL", "NUMBA":
        os.environ[f"{library}_NUM_THREADS"] = "1"
    os.environ.pop("OPENBLAS_CORETYPE", None)  # every BLAS gets this CPU's best kernels
    if hasattr(os, "sched_setaffinity"):  # XLA sizes its thread pools by the CPUs it may use
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """The CPU seconds of one call, in all of this process's threads, and its result."""
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def best_seconds(work: Callable[[], Any], repeats: int = 3) -> float:
    """The least CPU time of several calls, after one that compiles and fills caches."""
    work()
    return min(timed(work)[0] for _ in range(repeats))


def best_in_turns[Key](works: Mapping[Key, Callable[[], Any]], rounds: int) -> dict[Key, float]:
    """The least CPU time of each. They alternate, so that a slow spell hits them alike."""
    times = [{key: timed(work)[0] for key, work in works.items()} for _ in range(rounds)]
    return {key: min(each[key] for each in times) for key in works}


def print_table(title: str, headers: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    print(f"\n{title}\n\n{tabulate(rows, headers, tablefmt='github', floatfmt='.4g')}", flush=True)
