"""The same tasks on an existing Dask cluster, whose workers share this machine's files."""

import threading
from collections.abc import Generator, Sequence
from concurrent.futures import CancelledError, Future
from importlib.util import find_spec
from itertools import islice
from typing import Any

from retivas.errors import RetivasError, UsageError
from retivas.study.workers import DIED, Work, overran, work_on_one_core

_IN_FLIGHT = 4096
"""Enough to keep a few thousand cores busy, and no burden on the scheduler."""


def connect(address: str) -> Any:
    """A client of the scheduler at an address, to be used in a `with` block."""
    if not find_spec("distributed"):
        raise UsageError(
            "a scheduler needs the `cluster` extra: in the folder that you installed retivas "
            'from, run: pip install ".[cluster]"'
        )
    from distributed import Client

    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"no Dask scheduler answers at {address} ({error})") from error


def on_cluster[Argument, Answer](
    job: Work[Argument, Answer], tasks: Sequence[Argument], client: Any, time_limit: float
) -> Generator[Answer]:
    """The answer to every task, as each is done. Dask gives a dead worker's tasks to another."""
    from distributed import KilledWorker, as_completed

    # As a task's result, unlike scattered data, the job outlives the workers that hold it.
    shared = client.submit(_itself, job, pure=False)
    waiting, running = iter(tasks), dict[str, Argument]()
    finished = as_completed(loop=client.loop)

    def submit(count: int) -> None:
        for task in islice(waiting, count):
            future = client.submit(_work_in_time, shared, task, time_limit, pure=False)
            running[future.key] = task
            finished.add(future)

    submit(_IN_FLIGHT)
    for future in finished:
        task = running.pop(future.key)
        try:
            answer = future.result()
        except KilledWorker:
            answer = job.failed(task, DIED)
        except (CancelledError, OSError, ImportError) as error:
            raise RetivasError(
                f"the cluster failed ({error!r}); put it right, then run the same command to go on"
            ) from error
        yield answer
        submit(1)


def _work_in_time[Argument, Answer](
    job: Work[Argument, Answer], task: Argument, time_limit: float
) -> Answer:
    """The cluster's processes are not ours to kill, so a thread that hangs is left behind."""
    answer = Future[Answer]()

    def work() -> None:
        try:
            answer.set_result(work_on_one_core(job, task))
        except Exception as error:
            answer.set_exception(error)

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    thread.join(min(time_limit, threading.TIMEOUT_MAX))
    return answer.result() if answer.done() else job.failed(task, overran(time_limit))


def _itself(job: object) -> object:
    return job
