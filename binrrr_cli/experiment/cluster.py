"""A joblib backend on a Dask scheduler that fails, and never hangs, when the cluster does.

joblib's own Dask backend waits for ever for a task that Dask has given up on.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import contextmanager, suppress
from typing import Any

from distributed import Client, KilledWorker
from distributed.client import FutureCancelledError
from joblib import ParallelBackendBase

from binrrr_cli.core.errors import FitError, InputError

CONNECT_SECONDS = 10
PATIENCE_SECONDS = 40  # with no answer from the scheduler, or with no worker
_IN_FLIGHT = 256  # keeps work in the queue for workers that join late
_REMEDY = "Finished rows are kept; run the command again to resume."


class _Backend(ParallelBackendBase):
    supports_retrieve_callback = True

    def __init__(self, client: Client, address: str) -> None:
        super().__init__(nesting_level=0)
        self.client, self.address = client, address
        self.pending: dict[Future[Any], Any] = {}
        self.closing = threading.Event()

    def effective_n_jobs(self, n_jobs: int) -> int:
        return max(_IN_FLIGHT, 2 * self._threads())

    def submit(self, func: Callable[[], Any], callback: Any = None) -> Future[Any]:
        outcome: Future[Any] = Future()
        outcome.add_done_callback(callback)
        self.pending[outcome] = None
        with suppress(Exception):  # the connection is gone, which `watch` will report
            self.pending[outcome] = remote = self.client.submit(func, pure=False)
            remote.add_done_callback(lambda _: self._settle(outcome, remote.result))
        return outcome

    def retrieve_result_callback(self, out: Future[Any]) -> Any:
        return out.result()

    def watch(self) -> None:
        last_well = time.monotonic()
        while not self.closing.wait(1):
            if self._threads():
                last_well = time.monotonic()
            elif self.client.status != "running" or time.monotonic() - last_well > PATIENCE_SECONDS:
                for outcome in list(self.pending):
                    self._settle(outcome, self._give_up)

    def _threads(self) -> int:
        async def ask() -> int:
            answer = await asyncio.wait_for(self.client.scheduler.ncores(), CONNECT_SECONDS)
            return sum(answer.values())

        with suppress(Exception):  # Dask has many ways to say that the scheduler is gone
            return int(self.client.sync(ask))
        return 0

    def _give_up(self) -> None:
        raise FitError(
            f"the Dask scheduler at {self.address} has stopped or has no workers. {_REMEDY}"
        )

    def _result(self, fetch: Callable[[], Any]) -> Any:
        try:
            return fetch()
        except KilledWorker:
            raise FitError(
                f"a task killed its Dask workers, perhaps for lack of memory. {_REMEDY}"
            ) from None
        except FutureCancelledError:
            self._give_up()

    def _settle(self, outcome: Future[Any], fetch: Callable[[], Any]) -> None:
        with suppress(InvalidStateError):  # the watcher and Dask may both come to it
            try:
                outcome.set_result(self._result(fetch))
            except Exception as error:
                outcome.set_exception(error)
        self.pending.pop(outcome, None)


@contextmanager
def connected(address: str) -> Iterator[ParallelBackendBase]:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # its faults come as tracebacks
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except ValueError:
        raise InputError(
            f"--scheduler {address}: expected an address like tcp://HOST:8786"
        ) from None
    except OSError:
        raise FitError(f"no Dask scheduler answers at {address}. {_REMEDY}") from None
    backend = _Backend(client, address)
    threading.Thread(target=backend.watch, daemon=True).start()
    try:
        yield backend
    finally:
        backend.closing.set()
        with suppress(Exception):
            client.close(timeout=2)
