import errno
import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from studies.processes import cluster, rows, started, wait_until

from binrrr_cli.parallel.runner import run_tasks

LOCAL, REMOTE = Path("local"), Path("remote")


def once_rows_exceed(count, act):
    return ThreadPoolExecutor(1).submit(
        lambda: (wait_until(lambda: len(rows(REMOTE)) > count), act())
    )


def test_a_killed_worker_loses_nothing_and_a_killed_scheduler_is_an_error(
    run, study, tmp_path, monkeypatch
):
    run(LOCAL, replicates=40)
    monkeypatch.setenv("GUESS_SECONDS", "0.03")
    # The first run has 60 tasks. The second has 100, and must not end before its scheduler does.
    monkeypatch.setenv("GUESS_HANGS_AFTER", "80")
    with cluster(tmp_path, workers=2) as dask:
        killing = once_rows_exceed(20, dask.workers[0].kill)
        run(REMOTE, "--scheduler", dask.address, replicates=15)
        killing.result()
        assert len(rows(REMOTE)) == 120

        # A process of its own shows what Dask logs, too.
        command = "binrrr_cli", *study(REMOTE, replicates=40), "--scheduler", dask.address
        with started(*command, stderr=subprocess.PIPE, text=True) as child:
            once_rows_exceed(130, dask.scheduler.kill).result()
            message = child.communicate(timeout=60)[1]
    assert child.returncode == 1
    assert f"scheduler at {dask.address}" in message
    assert "distributed" not in message
    monkeypatch.delenv("GUESS_SECONDS")
    monkeypatch.delenv("GUESS_HANGS_AFTER")
    run(REMOTE, replicates=40)
    assert rows(REMOTE) == rows(LOCAL)


def test_a_task_that_kills_its_workers_and_a_cluster_with_none_are_errors(
    run, tmp_path, monkeypatch
):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    fatal = {"methods": [{"method": "guess", "fatal": True}]}
    with cluster(tmp_path, workers=1) as dask:
        assert "killed" in run(REMOTE, "--scheduler", dask.address, code=1, **fatal).stderr
        monkeypatch.setattr("binrrr_cli.parallel.cluster.PATIENCE_SECONDS", 0)
        assert "no workers" in run(LOCAL, "--scheduler", dask.address, code=1).stderr


def counting_copies(size):
    """Work that holds `size` bytes, and says which process's copy of them it ran on."""

    class Work:
        def __init__(self):
            self.data = os.urandom(size)

        def __setstate__(self, state):
            vars(self).update(state, copy=os.urandom(8))

        def __call__(self, task):
            if task == "fail":
                raise OSError(errno.ENOSPC, "No space left on device", "scratch.bin")
            return os.getpid(), self.copy, len(self.data)

    return Work()


@pytest.mark.parametrize("size", [10, 10**6])
def test_local_workers_unpack_the_data_once(size):
    results = set(run_tasks(counting_copies(size), range(20), total=20, jobs=2))
    assert len(results) == len({pid for pid, _, _ in results})
    assert {length for _, _, length in results} == {size}


def test_a_cluster_gets_the_data_once_and_a_tasks_error_is_its_own(run, tmp_path):
    size = 30 * 10**6
    with cluster(tmp_path, workers=1) as dask:
        on_cluster = {"total": 40, "scheduler": dask.address}
        with pytest.raises(OSError, match=r"No space left on device: 'scratch\.bin'"):
            list(run_tasks(counting_copies(1), ["fail"], **on_cluster))
        scheduler = psutil.Process(dask.scheduler.pid)
        before, peak, results = scheduler.memory_info().rss, 0, set()
        for result in run_tasks(counting_copies(size), range(40), **on_cluster):
            results.add(result)
            peak = max(peak, scheduler.memory_info().rss)
        assert [length for _, _, length in results] == [size]
        assert peak - before < 3 * size

        # A worker that lives on runs each version of a plugin's helper.
        Path("code").mkdir()
        Path("code/own.py").write_text(
            "import binrrr_cli, helper, numpy\n"
            "fit = binrrr_cli.PointFit(numpy.full(3, helper.SIGN), numpy.zeros((4, 3)))\n"
            "binrrr_cli.register('own', lambda *_: fit)"
        )
        for turn, sign in enumerate([1, -1, 1]):
            Path("code/helper.py").write_text(f"SIGN = {sign}")
            options = "--plugin", "code/own.py"
            run(f"remote{turn}", *options, "--scheduler", dask.address, methods="own")
            run(f"local{turn}", *options, methods="own")
            assert rows(Path(f"remote{turn}")) == rows(Path(f"local{turn}"))


@pytest.mark.parametrize("listens", [False, True])
def test_an_address_without_a_scheduler_is_an_error(run, monkeypatch, listens):
    monkeypatch.setattr("binrrr_cli.parallel.cluster.CONNECT_SECONDS", 0.5)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listens:
            ours.listen()
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        assert f"answers at {address}" in run(REMOTE, "--scheduler", address, code=1).stderr


@pytest.mark.parametrize("address", ["127.0.0.1", "127.0.0.1:port", "mail://127.0.0.1:1"])
def test_a_malformed_address_is_refused(run, address):
    assert "tcp://HOST:8786" in run(REMOTE, "--scheduler", address, code=2).stderr


def test_evaluate_scores_a_plugin_on_a_cluster_as_it_does_here(survey, call, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from binrrr_cli import PointFit, register\n"
        "register('mine', lambda p, *_: PointFit(p.Y.mean(0), 1e-7 * p.X.T @ p.Y))\n"
    )
    options = "evaluate", "X.csv", "Y.csv", "--plugin", "mine.py", "--method", "mine", "--folds", 2
    call(*options, "--predictions", "here.csv", "--jobs", 1)
    with cluster(tmp_path, workers=1) as dask:
        call(*options, "--predictions", "there.csv", "--scheduler", dask.address)
    assert (tmp_path / "here.csv").read_bytes() == (tmp_path / "there.csv").read_bytes()
