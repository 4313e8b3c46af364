"""The one place where tasks run: in this process, on local workers or on a Dask cluster."""

import os
import pickle
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import Any

import joblib
from tqdm import tqdm

from binrrr_cli.core.errors import FitError, InputError
from binrrr_cli.parallel.garbage import collect_seldom
from binrrr_cli.parallel.parcel import Parcel, on_one_thread

Work = Callable[[Any], Any]

# Larger work is sent once, as a worker starts. Smaller work goes with each task, so that the
# workers of one call can serve the next.
_MOST_BYTES_IN_A_TASK = 250_000


def run_tasks[T, R](
    work: Callable[[T], R],
    tasks: Iterable[T],
    *,
    total: int,
    jobs: int | None = None,
    scheduler: str | None = None,
    label: str = "",
) -> Generator[R]:
    """`work(task)` for each of `total` tasks, in the order in which they finish.

    Put the data in `work`, which reaches each worker once, and keep the tasks small. They are
    drawn as workers need them. Each runs on one thread, so that its result does not depend on
    where it ran. `jobs` of None or -1 means all cores, and 1 means this process.
    """
    if not total:
        return
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", r"\d+ tasks (have been|which were)")  # after Ctrl-C
        stack.enter_context(_quiet_abort())
        call, options = (
            _on_cluster(work, scheduler, stack) if scheduler else _local(work, jobs, total)
        )
        parallel = joblib.Parallel(return_as="generator_unordered", batch_size=1, **options)
        bar = stack.enter_context(
            tqdm(total=total, desc=label, disable=None, leave=False, smoothing=0.02)
        )
        calls = map(joblib.delayed(call), tasks)
        try:
            for result in stack.enter_context(closing(parallel(calls))):
                yield result
                bar.update()
        except BrokenExecutor:
            raise FitError(
                "a worker was killed, perhaps for lack of memory; try fewer --jobs"
            ) from None


def _packed(work: Work) -> bytes:
    """By value, where a worker could not import it."""
    return pickle.dumps(joblib.wrap_non_picklable_objects(work, keep_wrapper=False))


def _local(work: Work, jobs: int | None, total: int) -> tuple[Work, dict[str, Any]]:
    workers = min(joblib.effective_n_jobs(jobs or -1), total)
    if workers == 1:
        return partial(on_one_thread, work), {"n_jobs": 1}
    parcel, ahead = Parcel(content := _packed(work)), None
    if len(content) > _MOST_BYTES_IN_A_TASK:
        parcel, ahead = Parcel(None, parcel.name), parcel
    return parcel, {
        "n_jobs": workers,
        "pre_dispatch": 4 * workers,
        "max_nbytes": None,  # numba would compile again for a read-only memory map
        "initializer": _serve,
        "initargs": (os.getpid(), ahead),
    }


def _on_cluster(work: Work, address: str, stack: ExitStack) -> tuple[Work, dict[str, Any]]:
    try:
        from binrrr_cli.parallel.cluster import connected
    except ModuleNotFoundError:
        raise InputError(
            '--scheduler needs Dask: in the checkout, pip install ".[cluster]"'
        ) from None
    parcel = Parcel(_packed(work))
    backend = stack.enter_context(connected(address, parcel))
    return Parcel(None, parcel.name), {"backend": backend, "n_jobs": -1, "pre_dispatch": "n_jobs"}


def _serve(parent: int, parcel: Parcel | None) -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    collect_seldom()
    if parcel:
        parcel.deliver()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _quiet_abort() -> Iterator[None]:
    """When a run is cut short, loky's manager thread can look up a task that it has just dropped.
    Its workers are gone by then and nothing is lost, so its KeyError is not shown."""

    def hook(failure: threading.ExceptHookArgs) -> None:
        name = failure.thread.name if failure.thread else ""
        if (failure.exc_type, name) != (KeyError, "ExecutorManagerThread"):
            usual(failure)

    usual, threading.excepthook = threading.excepthook, hook
    try:
        yield
    finally:
        threading.excepthook = usual
