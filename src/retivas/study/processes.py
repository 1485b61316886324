"""Starting a worker process: afresh, or as a copy of a command that has loaded its libraries."""

import gc
import os
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple, cast

from retivas.threads import work_alone

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_THREADS = Path("/proc/self/task")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # From glibc's malloc.h.


class Process(NamedTuple):
    """A child process, with pipes to its standard input and from its standard output."""

    stdin: IO[bytes]
    stdout: IO[bytes]
    kill: Callable[[], object]
    wait: Callable[[], object]

    def end(self) -> None:
        """Kill it, and wait until it is gone. It cannot be used afterwards."""
        self.kill()
        for finish in (self.stdin.close, self.stdout.close, self.wait):
            with suppress(OSError):
                finish()


def launch(code: str, *arguments: str) -> Process:
    """A new interpreter that runs some code, with this one's modules in reach."""
    path = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    child = subprocess.Popen(
        [sys.executable, "-P", "-c", code, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | _ONE_THREAD | path,
    )
    pipes = cast(tuple[IO[bytes], IO[bytes]], (child.stdin, child.stdout))
    return Process(*pipes, child.kill, child.wait)


def prepare_to_fork() -> bool:
    """Keep the libraries that are loaded from now on from starting threads, if it is not too late.

    This is for a command's own process: BLAS keeps to one thread for good, and the calling thread
    works alone until `use_every_core`.
    """
    if "numpy" in sys.modules or not can_fork():
        return False
    os.environ.update(_ONE_THREAD)
    work_alone()
    return True


def can_fork() -> bool:
    """Only on Linux, and with no other thread, whose locks would stay held in the copy."""
    return sys.platform == "linux" and _THREADS.is_dir() and len([*_THREADS.iterdir()]) == 1


def fork(work: Callable[[], object], siblings: list[Process]) -> Process:
    """A copy of this process that does some work and ends. It ignores Ctrl-C.

    Args:
        siblings: The earlier copies. One would outlive this process if another held its pipes.
    """
    (child_in, stdin), (stdout, child_out) = os.pipe(), os.pipe()
    gc.freeze()  # A search for garbage would write to every shared page, and so copy it.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        if not (pid := os.fork()):
            try:
                os.dup2(child_in, 0)
                os.dup2(child_out, 1)
                held = [pipe.fileno() for each in siblings for pipe in (each.stdin, each.stdout)]
                for descriptor in {child_in, child_out, stdin, stdout, *held} - {0, 1}:
                    os.close(descriptor)
                work()
            except Exception:
                traceback.print_exc()
            finally:
                os._exit(1)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        os.close(child_in)
        os.close(child_out)

    def kill() -> None:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)

    return Process(
        os.fdopen(stdin, "wb"), os.fdopen(stdout, "rb"), kill, lambda: os.waitpid(pid, 0)
    )


def keep_freed_memory() -> None:
    """Otherwise glibc gives each large array back to the system, which must clear it for the next.

    Those above 32 MB still go back, since the holes that they leave would raise the peak.
    """
    if sys.platform == "linux":
        import ctypes

        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
            mallopt(_M_MMAP_THRESHOLD, 2**25)
            mallopt(_M_TRIM_THRESHOLD, 2**28)
            mallopt(_M_ARENA_MAX, 1)  # What one thread frees, another can use.
