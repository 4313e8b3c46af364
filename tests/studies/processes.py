"""Real processes for the tests and benchmarks of studies: the command, and a Dask cluster."""

import csv
import json
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def rows(*folders):
    """The whole rows of run folders, without their timings, in one order."""
    found = []
    for folder in folders:
        path = folder / "replicates.csv"
        lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        found += csv.DictReader(line.decode() for line in lines)
    return sorted(tuple(item for item in row.items() if item[0] != "seconds") for row in found)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


@contextmanager
def started(module, *arguments, **options):
    """`python -m module`, which does not outlive the block."""
    with subprocess.Popen([sys.executable, "-m", module, *map(str, arguments)], **options) as child:
        try:
            yield child
        finally:
            child.kill()


@contextmanager
def cluster(folder, workers):
    """A scheduler and its one-thread workers, all on loopback."""
    file = folder / "scheduler.json"
    options = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with ExitStack() as stack:

        def start(role, *arguments):
            command = (f"distributed.cli.dask_{role}", *LOOPBACK, *arguments)
            return stack.enter_context(started(*command, **options))

        scheduler = start("scheduler", "--port", 0, "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        alone = ("--no-nanny", "--nthreads", 1, "--local-directory", folder)
        children = [start("worker", address, *alone) for _ in range(workers)]
        yield SimpleNamespace(address=address, scheduler=scheduler, workers=children)
