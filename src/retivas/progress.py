"""Progress reports from long jobs, and bars that show them."""

import sys
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import timedelta

_LOG_EVERY = 10  # Seconds.

type Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the steps done and the steps in all. Raising cancels the job."""


def silent(stage: str, done: int, total: int) -> None:
    """Show nothing."""


def track[Item](items: Collection[Item], stage: str, progress: Progress) -> Iterator[Item]:
    """Yield the items, reporting each as a step."""
    progress(stage, 0, len(items))
    for done, item in enumerate(items, 1):
        yield item
        progress(stage, done, len(items))


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A `Progress` that draws one bar per stage on standard error, with the time left.

    Where that is no terminal, it writes a plain line now and then.

    Examples:
        >>> with retivas.progress_bars() as progress:
        ...     retivas.measure_files("photos", "results", progress=progress)
    """
    if not sys.stderr.isatty():
        yield _Log()
        return
    from rich import console, progress

    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    with progress.Progress(*columns, console=console.Console(stderr=True)) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def show(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total)

        yield show


class _Log:
    def __init__(self) -> None:
        self._starts: dict[str, float] = {}
        self._last = 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        if stage in self._starts and now < self._last + _LOG_EVERY:
            return
        self._last, start = now, self._starts.setdefault(stage, now)
        left = timedelta(seconds=round((now - start) * (total - done) / max(done, 1)))
        estimate = f", {left} left" if done and now > start else ""
        print(f"{stage}: {done} of {total}{estimate}", file=sys.stderr, flush=True)
