"""A joblib backend on a Dask scheduler that fails, and never hangs, when the cluster does.

joblib's own Dask backend waits for ever for a task that Dask has given up on, and the data that
it scatters are lost with the workers that hold them.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from distributed import Client, KilledWorker
from distributed.comm import get_address_host_port
from joblib import ParallelBackendBase

from binrrr_cli.core.errors import FitError, InputError
from binrrr_cli.parallel.parcel import Parcel

CONNECT_SECONDS = 10
PATIENCE_SECONDS = 30  # with no answer from the scheduler, or with no worker
_IN_FLIGHT = 256  # keeps work in the queue for workers that join late
_PIECE_BYTES = 2**21  # the scheduler makes several copies of each message that it passes on


def _settle(outcome: Future[Any], compute: Callable[[], Any]) -> None:
    with suppress(InvalidStateError):  # two threads may come to the same outcome
        try:
            outcome.set_result(compute())
        except Exception as error:
            outcome.set_exception(error)


def _settle_later(outcome: Future[Any], compute: Callable[[], Any]) -> None:
    threading.Thread(target=_settle, args=(outcome, compute), daemon=True).start()


def _within(seconds: float, compute: Callable[[], Any]) -> Any:
    """Dask's own timeouts do not cover a peer that accepts a connection and then says nothing."""
    outcome: Future[Any] = Future()
    _settle_later(outcome, compute)
    return outcome.result(seconds)


def _joined(name: str, *pieces: bytes) -> Parcel:
    return Parcel(b"".join(pieces), name)


def _with_parcel(parcel: Parcel, batch: Callable[[], Any]) -> Any:
    parcel.deliver()
    return batch()


class _Backend(ParallelBackendBase):
    supports_retrieve_callback = True

    def __init__(self, client: Client, address: str) -> None:
        super().__init__(nesting_level=0)
        self.client, self.address = client, address
        self.pending: dict[Future[Any], Any] = {}  # Dask forgets a task that nothing refers to
        self.closing = threading.Event()
        self.parcel: Any = None

    def send(self, parcel: Parcel) -> None:
        """As the result of tasks, which the scheduler runs again if it is lost with a worker."""
        content, pieces = parcel.content or b"", []
        for start in range(0, len(content), _PIECE_BYTES):
            piece = content[start : start + _PIECE_BYTES]
            pieces.append(self.client.submit(bytes, piece, pure=False))
            self._worker_threads()  # a round trip, or Dask would gather the pieces in one message
        self.parcel = self.client.submit(_joined, parcel.name, *pieces, pure=False)

    def effective_n_jobs(self, n_jobs: int) -> int:
        return max(_IN_FLIGHT, 2 * self._worker_threads())

    def submit(self, func: Callable[[], Any], callback: Any = None) -> Future[Any]:
        outcome: Future[Any] = Future()
        outcome.add_done_callback(self.pending.pop)
        outcome.add_done_callback(callback)
        self.pending[outcome] = []
        with suppress(Exception):  # the connection is gone, which `watch` will report
            remote = self.client.submit(_with_parcel, self.parcel, func, pure=False)
            self.pending[outcome].append(remote)
            remote.add_done_callback(lambda _: _settle_later(outcome, partial(self._fetch, remote)))
        return outcome

    def retrieve_result_callback(self, out: Future[Any]) -> Any:
        return out.result()

    def watch(self) -> None:
        last_well = time.monotonic()
        while not self.closing.wait(1):
            if self._worker_threads():
                last_well = time.monotonic()
            elif self.client.status != "running" or time.monotonic() - last_well > PATIENCE_SECONDS:
                for outcome in list(self.pending):
                    _settle(outcome, self._give_up)

    def _worker_threads(self) -> int:
        with suppress(Exception):  # Dask has many ways to say that the scheduler is gone
            return int(sum(_within(CONNECT_SECONDS, self.client.nthreads).values()))
        return 0

    def _fetch(self, remote: Any) -> Any:
        """With no time limit: a result that is lost with its worker is first computed again."""
        failed = remote.status == "error"
        try:
            outcome = remote.exception() if failed else remote.result()
        except Exception as error:  # of the connection, not of the task
            if isinstance(error, CancelledError | OSError) or self.client.status != "running":
                self._give_up()
            raise
        if not failed:
            return outcome
        if isinstance(outcome, KilledWorker):
            raise FitError("a task killed its Dask workers, perhaps for lack of memory")
        raise outcome

    def _give_up(self) -> None:
        raise FitError(f"the Dask scheduler at {self.address} has stopped or has no workers")


@contextmanager
def connected(address: str, parcel: Parcel) -> Iterator[ParallelBackendBase]:
    # They log a lost connection as tracebacks. Dask gives its client's log a level of its own.
    for library in "distributed", "distributed.client", "asyncio":
        logging.getLogger(library).setLevel(logging.CRITICAL)
    connect = partial(Client, address, timeout=CONNECT_SECONDS, set_as_default=False)
    try:
        get_address_host_port(address)  # a Client that finds it malformed is slow to close
        client = _within(2 * CONNECT_SECONDS, connect)
    except ValueError:
        raise InputError(f"--scheduler {address}: expected the form tcp://HOST:8786") from None
    except OSError:
        raise FitError(f"no Dask scheduler answers at {address}") from None
    backend = _Backend(client, address)
    threading.Thread(target=backend.watch, daemon=True).start()
    try:
        backend.send(parcel)
        yield backend
    finally:
        backend.closing.set()
        with suppress(Exception):
            _within(2, client.close)
