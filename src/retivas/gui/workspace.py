"""A study as the app has it open.

Everything is found by an identifier that the study made, so no name from a request ever becomes
part of a path. Every change is on disk before it is acknowledged.
"""

import json
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from retivas.errors import UsageError
from retivas.gui.classifiers import Classifiers
from retivas.gui.eyes import OpenEyes
from retivas.gui.listing import Listing
from retivas.gui.migration import migrate_workspace
from retivas.gui.updating import Updater
from retivas.io.atomic import write_atomically
from retivas.study.study import Study


@dataclass(eq=False)
class _Hold:
    ids: Collection[int]
    refusal: str


class Workspace:
    """The study, and all that the app keeps beside it in memory and in its own subfolder."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.study = Study(folder.resolve())
        own = self.study.state / "app"
        self.classifiers = Classifiers(self.study, own / "names")
        self.eyes = OpenEyes(self.study)
        self.listing = Listing(self.study)
        self.updater = Updater(self.study, self.eyes)
        self.notes = migrate_workspace(self.study, self.classifiers)
        """What the user should be told on opening it."""
        self.visits: dict[str, bytes] = {}
        """The files of the latest page of aligned visits."""
        self._view = own / "view.json"
        self._holds: list[_Hold] = []
        self._deleting = threading.Lock()

    @contextmanager
    def holding(self, ids: Collection[int], refusal: str) -> Iterator[None]:
        """Refuse to delete some images while long work reads them."""
        with self._deleting:
            self._holds.append(hold := _Hold(ids, refusal))
        try:
            yield
        finally:
            self._holds.remove(hold)

    def delete(self, ids: Collection[int]) -> None:
        """Delete images that were added in the app, or none of them if any is held."""
        wanted = set(ids)
        with self._deleting:
            for hold in list(self._holds):
                if not wanted.isdisjoint(hold.ids):
                    raise UsageError(f"Nothing was deleted: {hold.refusal}")
            items = [item for item in self.study.items() if item.id in wanted]
            if kept := next((item for item in items if not item.is_copy), None):
                raise UsageError(f"{kept.file} belongs to a run; exclude it instead")
            self.visits = {}
            with self.updater.paused():
                for item in items:
                    self.study.remove(item.id)
                    self.eyes.close(item.id)

    def stored_view(self) -> dict[str, Any]:
        """Where the page last was. A run is first opened on its measurements."""
        try:
            return dict(json.loads(self._view.read_bytes()))
        except OSError, ValueError, TypeError:
            is_run = any(item.recipe.measuring and not item.is_copy for item in self.study.items())
            return {"tab": "measure"} if is_run else {}

    def store_view(self, view: dict[str, Any]) -> None:
        write_atomically(self._view, json.dumps(view))
