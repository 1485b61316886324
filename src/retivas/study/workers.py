"""Worker processes on this machine, one task at a time each.

They are plain processes, rather than a `multiprocessing` pool, for three reasons: when one dies,
its task is known and the others go on; they end when the main process is killed; and a user's
script needs no `if __name__ == "__main__"`.
"""

import gc
import os
import pickle
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any, Protocol

from retivas.errors import RetivasError
from retivas.study import processes
from retivas.study.processes import Process
from retivas.threads import allowed_cores, use_every_core, work_alone

ATTEMPTS = 3
TIME_LIMIT = 600.0
DIED = "the worker died each time that it tried this file; is there enough memory?"

# Ctrl-C reaches every process of the terminal, and is for the main one to handle.
_START = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "from retivas.study.workers import serve; serve(*sys.argv[1:])"
)
_BROKEN = (EOFError, OSError, pickle.UnpicklingError)
_BYTES_EACH = 600_000_000  # What a worker needs for 8 megapixels, and room for more.
_CGROUP_MEMORY = Path("/sys/fs/cgroup/memory.max")
_MOST_ON_A_GPU = 4  # Each holds its own copy of the network in the GPU's memory.
_MOST_EARLY = 8  # They start before the files are counted.
_early: list[Process] = []


class Work[Argument, Answer](Protocol):
    """All that some tasks have in common. It is pickled, and sent to each worker once."""

    def process(self, task: Argument) -> Answer:
        """What is wrong with one task is its answer. A `RetivasError` ends the run."""

    def failed(self, task: Argument, cause: str) -> Answer:
        """The answer for a task that killed its workers, or passed the time limit."""


def run_tasks[Argument, Answer](
    job: Work[Argument, Answer],
    tasks: Sequence[Argument],
    *,
    workers: int | None = None,
    client: Any = None,
    time_limit: float = TIME_LIMIT,
    on_gpu: bool = False,
) -> Generator[Answer]:
    """The answer to every task, as each is done. Closing the generator stops the workers.

    Args:
        workers: How many processes: by default `usual_count`, and with 0 only this one.
        client: From `cluster.connect`, to use a Dask cluster's workers instead.
        time_limit: Seconds that a worker may spend on one task.
        on_gpu: Whether each worker will hold a network in the GPU's memory.
    """
    if client is not None:
        from retivas.study.cluster import on_cluster

        return on_cluster(job, tasks, client, time_limit)
    if workers == 0:
        _end_early()
        return (job.process(task) for task in tasks)
    return _in_processes(job, tasks, workers or usual_count(on_gpu=on_gpu), time_limit)


@contextmanager
def head_start[Loaded](
    load: Callable[[], Loaded], workers: int | None, *modules: str
) -> Iterator[Loaded]:
    """Call `load`, and have workers ready for the first tasks. This is for a command's own process.

    On Linux they are copies of it, which share the libraries and models that it loaded. Elsewhere
    one worker starts afresh, on a spare core, while this process loads them.

    Args:
        workers: As for `run_tasks`.
        modules: For the workers to import while they wait.
    """
    try:
        is_forking = processes.prepare_to_fork()
        if not is_forking and allowed_cores() > 1:
            _early.append(processes.launch(_START, *modules))
        loaded = load()
        if is_forking and processes.can_fork():
            with suppress(OSError):  # Any that are missing start afresh.
                for _ in range(min(workers or usual_count(), _MOST_EARLY)):
                    _early.append(processes.fork(partial(serve, *modules), _early))
        use_every_core()  # The inputs may yet turn out to be one picture, which is done here.
        yield loaded
    finally:
        _end_early()


def _end_early() -> None:
    while _early:
        _early.pop().end()


def usual_count(*, on_gpu: bool = False) -> int:
    """One worker for each core, as far as the free memory and the container's limit go."""
    import psutil

    memory = int(psutil.virtual_memory().available)
    if _CGROUP_MEMORY.exists() and (limit := _CGROUP_MEMORY.read_text().strip()).isdigit():
        memory = min(memory, int(limit))
    count = max(1, min(allowed_cores(), memory // _BYTES_EACH))
    return min(count, _MOST_ON_A_GPU) if on_gpu else count


def work_on_one_core[Argument, Answer](job: Work[Argument, Answer], task: Argument) -> Answer:
    """For a worker that is one among several."""
    import cv2

    work_alone()
    cv2.setNumThreads(1)
    return job.process(task)


def overran(time_limit: float) -> str:
    """The cause that is given for a task that took too long."""
    return f"it was stopped after {time_limit:g} seconds; --time-limit allows more"


def _in_processes[Argument, Answer](
    job: Work[Argument, Answer], tasks: Sequence[Argument], count: int, time_limit: float
) -> Generator[Answer]:
    waiting, finished = SimpleQueue[Argument | None](), SimpleQueue[Answer | Exception]()
    for task in (*tasks, *[None] * count):
        waiting.put(task)

    def feed(worker: _Worker) -> None:
        try:
            while (task := waiting.get()) is not None:
                finished.put(worker.attempt(task))
        except Exception as error:
            finished.put(error)
        finally:
            worker.close()

    workers = [_Worker(job, time_limit) for _ in range(min(count, len(tasks)))]
    _end_early()
    threads = [threading.Thread(target=feed, args=(worker,), daemon=True) for worker in workers]
    try:
        for thread in threads:
            thread.start()
        for _ in tasks:
            yield _next(finished)
    finally:
        for worker in workers:
            worker.stop()
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()


def _next[Answer](finished: SimpleQueue[Answer | Exception]) -> Answer:
    while True:
        with suppress(Empty):
            answer = finished.get(timeout=0.5)  # On Windows, Ctrl-C cannot end an endless wait.
            if isinstance(answer, Exception):
                raise answer
            return answer


class _Worker:
    """One process, which is replaced whenever it dies."""

    def __init__(self, job: Work[Any, Any], time_limit: float) -> None:
        self._job, self._time_limit = job, min(time_limit, threading.TIMEOUT_MAX)
        self._process = _early.pop() if _early else None
        self._has_job = self._stopped = False
        self._lock = threading.Lock()

    def attempt(self, task: object) -> Any:
        deadline = None
        for _ in range(ATTEMPTS):
            try:
                if not self._has_job:
                    self._start()
                deadline = time.monotonic() + self._time_limit
                return self._ask_in_time(task)
            except _BROKEN:
                self.close()
                if deadline and time.monotonic() >= deadline:
                    return self._job.failed(task, overran(self._time_limit))
        if not deadline:
            raise RetivasError("no worker process could be started; try --workers 0")
        return self._job.failed(task, DIED)

    def _ask_in_time(self, task: object) -> Any:
        assert self._process is not None
        timer = threading.Timer(self._time_limit, self._process.kill)
        timer.start()
        try:
            return self._ask(task)
        finally:
            timer.cancel()
            timer.join()  # Once the process has been waited for, its number may be another's.

    def _start(self) -> None:
        with self._lock:
            if self._stopped:
                raise RetivasError("the run was stopped")
            self._process = self._process or processes.launch(_START)
        self._ask(self._job)
        self._has_job = True

    def _ask(self, message: object) -> Any:
        assert self._process is not None
        _send(message, self._process.stdin)
        return pickle.load(self._process.stdout)

    def stop(self) -> None:
        """End the process for good. Any thread may call this."""
        with self._lock:
            self._stopped = True
            if self._process:
                self._process.kill()

    def close(self) -> None:
        with self._lock:
            if process := self._process:
                self._process, self._has_job = None, False
                process.end()


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def serve(*modules: str) -> None:
    """A worker's life: take the job, then answer each task, or send a fatal error."""
    # The pipes are moved out of the way of any library that prints, or that starts a process.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    tasks = SimpleQueue[object]()
    work_alone()
    processes.keep_freed_memory()
    gc.disable()  # Garbage is collected after each task, and never among the imports.
    for module in modules:
        import_module(module)
    gc.freeze()

    def listen() -> None:
        try:
            while True:
                tasks.put(pickle.load(requests))
        finally:
            os._exit(0)  # The main process is gone, and another run may already own the folder.

    with suppress(*_BROKEN):
        job = pickle.load(requests)
        threading.Thread(target=listen, daemon=True).start()
        _send(None, replies)
        while True:
            try:
                reply = work_on_one_core(job, tasks.get())
            except RetivasError as error:
                reply = error
            _send(reply, replies)
            gc.collect()
            gc.freeze()  # What is left is libraries and models, which need not be searched again.
    os._exit(0)
