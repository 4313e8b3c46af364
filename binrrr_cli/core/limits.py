"""What the machine allows: memory, past which a job is refused at once, and cores."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path, PurePosixPath
lazy import resource

lazy from threadpoolctl import threadpool_limits

from binrrr_cli.core.errors import InputError

_GB = 2**30
_jobs: ContextVar[int | None] = ContextVar("jobs", default=None)


def cores() -> int:
    """The threads that a fit may use. As in scikit-learn, -1 jobs is all and -2 all but one."""
    allowed = getattr(os, "sched_getaffinity", None)
    count, jobs = len(allowed(0)) if allowed else os.cpu_count() or 1, _jobs.get()
    if not jobs:
        asked = os.environ.get("OMP_NUM_THREADS", "")  # as set by batch queues and by joblib
        jobs = int(asked) if asked.isdecimal() and int(asked) else count
    return max(1, min(jobs if jobs > 0 else count + 1 + jobs, count))


@contextmanager
def using_cores(jobs: int | None) -> Iterator[None]:
    """Limit `cores()` and the linear algebra. None changes nothing."""
    if jobs is None:
        yield
        return
    import scipy.linalg  # noqa: F401  (only a BLAS that is already loaded can be limited)

    token = _jobs.set(jobs)
    try:
        with threadpool_limits(cores()):
            yield
    finally:
        _jobs.reset(token)


def memory_limit() -> int:
    """Bytes of memory: the least of the machine's, the control groups' and `ulimit -v`."""
    if os.name != "posix":
        return 64 * _GB
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *_group_limits(Path("/"))]
    limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)


@cache
def _group_limits(root: Path) -> list[int]:
    """Those of the process's control group and of all above it, in cgroup v1 and v2. A container
    sees its own group at the top, and a batch job has its limit some levels down."""
    groups = {"/"}
    with suppress(OSError):
        lines = (root / "proc/self/cgroup").read_text().splitlines()
        entries = (line.split(":", 2) for line in lines)
        groups |= {path for _, kinds, path in entries if not kinds or "memory" in kinds}
    levels = {each for path in map(PurePosixPath, groups) for each in (path, *path.parents)}
    limits = []
    for level in levels:
        for pattern in (".{}/memory.max", "memory{}/memory.limit_in_bytes"):
            with suppress(OSError, ValueError):  # no such group, or "max"
                limits.append(int((root / "sys/fs/cgroup" / pattern.format(level)).read_text()))
    return limits


def require_memory(size: float, what: str, remedy: str = "use fewer rows or columns") -> None:
    if size > (limit := memory_limit()):
        raise InputError(
            f"{what} would need about {size / _GB:,.1f} GB of memory, "
            f"and the limit here is {limit / _GB:,.1f} GB; {remedy}"
        )
