"""How many cores retivas uses, and the one thread pool that its kernels share."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

_CGROUP_QUOTA = Path("/sys/fs/cgroup/cpu.max")
_local = threading.local()


@cache
def allowed_cores() -> int:
    """The cores that this process may use, given its affinity and its container's quota."""
    cores = os.process_cpu_count() or 1
    if _CGROUP_QUOTA.exists():
        quota, period = _CGROUP_QUOTA.read_text().split()
        if quota != "max":
            return max(1, min(cores, round(int(quota) / int(period))))
    return cores


def thread_count() -> int:
    """The threads that work started from the calling thread may spread over."""
    return 1 if getattr(_local, "alone", False) else allowed_cores()


def work_alone() -> None:
    """Keep the calling thread's later work on that thread: it is one worker among several."""
    _local.alone = True


def use_every_core() -> None:
    """Undo `work_alone`."""
    _local.alone = False


def thread_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> list[Result]:
    """Apply a function that releases the GIL to every item, in order. Nested calls run serially."""
    if thread_count() == 1:
        return [function(item) for item in items]
    return list(_pool(os.getpid()).map(function, items))


def start_early(work: Callable[[], object]) -> None:
    """Start work that keeps its own result on a spare core, if there is one.

    The caller still asks for the result in the usual way, and meets any error then.
    """
    if thread_count() > 1:
        _pool(os.getpid()).submit(work)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool per process, because a forked child inherits none of its parent's threads."""
    return ThreadPoolExecutor(allowed_cores(), "retivas", initializer=work_alone)
