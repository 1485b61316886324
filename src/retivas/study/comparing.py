"""`compare_files`: the change between visits, for one eye or for a list of them."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import retivas
from retivas.errors import InputError, UsageError
from retivas.eye import quality as grading
from retivas.eye.api import analyse
from retivas.io.atomic import write_atomically
from retivas.io.folders import STATE, refuse_study
from retivas.io.tables import write_table
from retivas.models.registry import DEFAULT, ModelSource, load_model
from retivas.progress import Progress, silent
from retivas.registration.changes import CHANGE_COLUMNS, VESSEL_COLUMNS, compare_visits
from retivas.registration.visits import Visit
from retivas.report.changes import write_followed_page, write_visits
from retivas.study.entries import Entry, given_path
from retivas.study.locking import hold, make_state
from retivas.study.owning import OwnFiles
from retivas.study.portable import Portable
from retivas.study.stamps import Stamp, is_same, short_hash, stamp
from retivas.study.visits import Series, find_series
from retivas.study.workers import TIME_LIMIT, run_tasks

_TABLES = {"changes": CHANGE_COLUMNS, "vessel_changes": VESSEL_COLUMNS}
_RECORD = "comparison.json"
"""In each eye's folder of state. It only saves work, so one that cannot be read is made again."""


@dataclass(frozen=True)
class ComparisonSummary:
    """What came of `compare_files`."""

    counts: Counter[str]
    """Of the photographs, by status: "ok", "unusable", "refused" or "error"."""
    errors: list[str]
    """The message of each that was refused or could not be read."""
    reused: int
    """The eyes that an earlier run had done."""
    set_aside: list[Path]
    """The new names of any of the user's files that were in the way."""


def compare_files(
    inputs: Iterable[str | os.PathLike[str]] | str | os.PathLike[str],
    output: str | os.PathLike[str],
    model: ModelSource = DEFAULT,
    *,
    quality: Literal["fast", "best"] = "fast",
    device: Literal["cpu", "cuda"] = "cpu",
    modality: str | None = None,
    pixel_size_um: float | None = None,
    anatomy_model: ModelSource = "anatomy",
    despite_quality: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    time_limit: float = TIME_LIMIT,
    progress: Progress = silent,
) -> ComparisonSummary:
    """Measure the change between visits, and write `changes.csv`, aligned pictures and a page.

    A run that was stopped goes on from there. `measure_files` describes the other arguments.

    Args:
        inputs: Two or more photographs of one eye, earliest first; or a CSV list with the columns
            file, person, eye and visit.
        output: The folder for the results.
        pixel_size_um: Of each eye's baseline, unless the list gives it.

    Returns:
        The counts and errors. A photograph that does not align stops no other.

    Raises:
        UsageError: There are too few photographs, or the list or the folder will not do.

    Examples:
        >>> retivas.compare_files(["2021.jpg", "2024.jpg"], "change").counts
    """
    sources = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    everything, folder = find_series(sources), given_path(output).resolve()
    refuse_study(folder)
    if any(given_path(s).resolve() == folder / f"{name}.csv" for s in sources for name in _TABLES):
        raise UsageError(
            f"the list would be replaced by a table in {folder}; choose another folder"
        )
    if pixel_size_um is not None and not 0 < pixel_size_um < float("inf"):
        raise UsageError(f"pixel_size_um must be above 0, not {pixel_size_um}")
    loaded = load_model(model, output="vessels").run_with(quality=quality, device=device)
    anatomy = load_model(anatomy_model, output="arteries")
    versions = retivas.__version__, loaded.digest, anatomy.digest, grading.digest(), quality, device
    models = Portable(loaded), Portable(anatomy)
    job = _Comparer(folder, *models, modality, pixel_size_um, despite_quality, versions)
    with ExitStack() as stack:
        client = None
        if scheduler:
            from retivas.study.cluster import connect

            client = stack.enter_context(connect(scheduler))
        stack.enter_context(hold(folder, progress))
        left = [series for series in everything if not job.is_done(series)]
        # A lone eye is quicker here, with every core.
        workers = 0 if workers is None and len(everything) == 1 else workers
        answers = run_tasks(
            job,
            left,
            workers=workers,
            client=client,
            time_limit=time_limit,
            on_gpu=device == "cuda",
        )
        aside: list[Path] = []
        with closing(answers):
            progress("Comparing", 0, len(left))
            for done, renamed in enumerate(answers, 1):
                aside += renamed
                progress("Comparing", done, len(left))
        visits = [[*job.rows(series, "visits")] for series in everything]
        aside += _publish(job, everything, visits)
    rows = [row for own in visits for row in own]
    errors = [row["message"] for row in rows if row["status"] in ("refused", "error")]
    counts = Counter(row["status"] for row in rows)
    return ComparisonSummary(counts, errors, len(everything) - len(left), aside)


@dataclass(frozen=True)
class _Comparer:
    """Compares one eye's visits, and keeps the rows beside its pictures."""

    folder: Path
    model: Portable
    anatomy_model: Portable
    modality: str | None
    pixel_size_um: float | None
    despite_quality: bool
    versions: tuple[str, ...]

    def process(self, series: Series) -> list[Path]:
        if series.fault:
            return self.failed(series, series.fault)
        stamps: list[Stamp] | None = None
        with suppress(OSError, InputError):
            stamps = [stamp(path) for path in _files(series)]
        try:
            comparison = compare_visits(
                list(map(self._visit, series.labels, series.entries, strict=True))
            )
        except UsageError:
            raise
        except Exception as error:  # One eye must not end a cohort's run.
            return self.failed(series, f"{type(error).__name__}: {error}")
        own = OwnFiles(self.folder / series.place, "visits")
        names = [str(entry.path) for entry in series.entries]
        with own.writing():
            title = f"{series.person} {series.eye}".strip()
            write_visits(comparison, names, own.place, title, is_listed=bool(series.place.parts))
        tables = {"visits": comparison.visit_rows(), "changes": comparison.changes}
        self._keep(series, stamps, tables | {"vessel_changes": comparison.vessel_changes})
        return own.set_aside

    def failed(self, series: Series, cause: str) -> list[Path]:
        rows = [
            {"index": n, "visit": label, "status": "error", "message": f"{entry.path}: {cause}"}
            for n, (label, entry) in enumerate(zip(series.labels, series.entries, strict=True))
        ]
        with OwnFiles(self.folder / series.place, "visits").writing():
            self._keep(series, None, {"visits": rows, "changes": rows, "vessel_changes": []})
        return []

    def is_done(self, series: Series) -> bool:
        try:
            record = self._record(series)
            stamps = zip(_files(series), record["stamps"], strict=True)
            is_current = all(is_same(path, Stamp(*parts)) for path, parts in stamps)
            is_current = is_current and record["key"] == self._key(series)
        except OSError, ValueError, TypeError, KeyError:
            return False
        return is_current and OwnFiles(self.folder / series.place, "visits").are_there()

    def rows(self, series: Series, table: str) -> Iterator[dict[str, Any]]:
        named = {"person": series.person, "eye": series.eye}
        for row in self._record(series)[table]:
            yield named | {"file": str(series.entries[row["index"]].path)} | row

    def _visit(self, label: str, entry: Entry) -> Visit:
        if entry.fault:
            return Visit(label, "error", entry.fault)
        # The list's side is not passed on: a refusal should say which eye the picture shows.
        try:
            eye = analyse(
                entry.path,
                self.model.model,
                anatomy_model=self.anatomy_model.model,
                despite_quality=self.despite_quality,
                fov=entry.fov,
                modality=self.modality,
                pixel_size_um=entry.pixel_size_um or self.pixel_size_um,
            )
        except InputError as error:
            return Visit(label, "error", str(error))
        return Visit.of(label, eye)

    def _key(self, series: Series) -> str:
        listed = [(str(e.path), str(e.fov), e.pixel_size_um, e.fault) for e in series.entries]
        settings = self.versions, self.modality, self.pixel_size_um, self.despite_quality
        return short_hash(settings, series.labels, listed, series.fault)

    def _keep(self, series: Series, stamps: list[Stamp] | None, tables: dict[str, Any]) -> None:
        record = json.dumps({"key": self._key(series), "stamps": stamps, **tables})
        write_atomically(make_state(self.folder / series.place) / _RECORD, record)

    def _record(self, series: Series) -> Any:
        return json.loads((self.folder / series.place / STATE / _RECORD).read_bytes())


def _files(series: Series) -> list[Path]:
    return [path for entry in series.entries for path in (entry.path, entry.fov) if path]


def _publish(
    job: _Comparer, everything: list[Series], visits: list[list[dict[str, Any]]]
) -> list[Path]:
    own = OwnFiles(job.folder, "changes")
    with own.writing():
        for table, columns in _TABLES.items():
            rows = (row for series in everything for row in job.rows(series, table))
            write_table(own.place(f"{table}.csv"), ["person", "eye", "file", *columns], rows)
        if any(series.place.parts for series in everything):
            pages = [series.place / "index.html" for series in everything]
            links = [page.as_posix() if (job.folder / page).exists() else "" for page in pages]
            write_followed_page(own.place("index.html"), list(zip(links, visits, strict=True)))
    return own.set_aside
