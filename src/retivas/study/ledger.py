"""The record of all that was done in a study. The tables and pages are made from it.

It is one SQLite file. Every transaction is short, so a command and the app can share it. It keeps
SQLite's rollback journal, because the write-ahead log does not work on a network share.
"""

import json
import os
import sqlite3
import threading
import unicodedata
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from retivas.errors import RetivasError, UsageError
from retivas.io.folders import LEDGER
from retivas.study.items import Item, Measuring, Recipe, Result
from retivas.study.locking import explained, make_state
from retivas.study.stamps import Stamp

FORMAT = 2
_SCHEMA = (
    "CREATE TABLE items (id INTEGER PRIMARY KEY, revision INTEGER, claim BLOB UNIQUE, item TEXT)",
    "CREATE INDEX revisions ON items (revision)",
    "CREATE TABLE rows (id INTEGER, kind TEXT, content BLOB, UNIQUE (id, kind))",
    "CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT)",
    f"PRAGMA user_version = {FORMAT}",
)
_PATIENCE = 120  # Seconds to wait for another process's transaction.


class NotFoundError(RetivasError):
    """The study holds no such thing."""


def claim(name: str) -> bytes:
    """The same for any two names that macOS or Windows would take for one."""
    return os.fsencode(unicodedata.normalize("NFD", name).casefold())


class Ledger:
    """Threads may share one. Every change is made inside `transaction`."""

    def __init__(self, folder: Path) -> None:
        make_state(folder)
        self.folder, self._path = folder, folder / LEDGER
        self._lock, self._items, self._seen = threading.RLock(), dict[int, Item](), 0
        with explained(self._path):
            self._database = sqlite3.connect(
                self._path, timeout=_PATIENCE, isolation_level=None, check_same_thread=False
            )
        weakref.finalize(self, self._database.close)
        try:
            self.query("PRAGMA secure_delete = ON")  # No name of a deleted picture is left in it.
            if self._version() != FORMAT or self.note("home") != str(folder):
                with self.transaction():
                    self._upgrade()
                    self._follow_move()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def query(self, statement: str, *values: object) -> list[Any]:
        with self._lock, explained(self._path):
            return self._database.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All the changes of a block are kept, or none. No one else changes anything meanwhile."""
        with self._lock:
            if self._database.in_transaction:
                yield
                return
            try:
                self.query("BEGIN IMMEDIATE")
                yield
                self.query("COMMIT")
            except BaseException:
                self._items, self._seen = {}, 0
                with suppress(sqlite3.Error):
                    self._database.rollback()
                raise

    def revision(self) -> int:
        """A number that grows with every change to an item."""
        return int(self.query("SELECT max(revision) FROM items")[0][0] or 0)

    def last_id(self) -> int:
        return int(self.query("SELECT max(id) FROM items")[0][0] or 0)

    def items(self) -> list[Item]:
        """Every item, absent ones too, in the order in which they were first met."""
        with self._lock:
            return [item for _, item in sorted(self._current().items())]

    def find(self, number: int) -> Item | None:
        with self._lock:
            return self._current().get(number)

    def item(self, number: int) -> Item:
        if item := self.find(number):
            return item
        raise NotFoundError("that picture is no longer in the study")

    def is_claimed(self, name: str) -> bool:
        return bool(self.query("SELECT 1 FROM items WHERE claim = ?", claim(name)))

    def save(self, item: Item) -> Item:
        """Add an item, which is then given its id, or replace it."""
        values = self.revision() + 1, claim(item.name) or None, _encode(item, self.folder)
        with self._lock:
            self._current()
            if item.id:
                statement = "UPDATE items SET revision = ?, claim = ?, item = ? WHERE id = ?"
                self.query(statement, *values, item.id)
            else:
                self.query("INSERT INTO items VALUES (NULL, ?, ?, ?)", *values)
                item = replace(item, id=self.query("SELECT last_insert_rowid()")[0][0])
            self._items[item.id], self._seen = item, values[0]
        return item

    def change(self, number: int, **changes: Any) -> Item:
        """Set some of an item's fields, and leave the others as they now are."""
        with self.transaction():
            item = self.item(number)
            changed = replace(item, **changes)
            return item if changed == item else self.save(changed)

    def merge(self, before: Item, after: Item) -> Item | None:
        """Make the changes between two states of an item, and keep any that others made meanwhile.

        Returns:
            The item as it then is, or None if it has been removed.
        """
        changes = {n: value for n, value in _fields(after).items() if value != getattr(before, n)}
        with self.transaction():
            if (item := self.find(before.id)) and item.basis != before.basis:
                changes.pop("is_stale", None)
            return self.change(item.id, **changes) if item and changes else item

    def remove(self, number: int) -> None:
        """Its place stays, so that other processes learn of it and its id is never used again."""
        statement = "UPDATE items SET revision = ?, claim = NULL, item = NULL WHERE id = ?"
        self.query(statement, self.revision() + 1, number)
        self.set_rows(number, {})

    def rows(self, number: int, kind: str) -> bytes | None:
        """An item's part of one table, as `tables` packed it."""
        found = self.query("SELECT content FROM rows WHERE id = ? AND kind = ?", number, kind)
        return found[0][0] if found else None

    def set_rows(self, number: int, rows: Mapping[str, bytes]) -> None:
        self.query("DELETE FROM rows WHERE id = ?", number)
        for kind, content in rows.items():
            self.query("INSERT INTO rows VALUES (?, ?, ?)", number, kind, content)

    def note(self, name: str) -> Any:
        found = self.query("SELECT value FROM notes WHERE name = ?", name)
        return json.loads(found[0][0]) if found else None

    def set_note(self, name: str, value: object) -> None:
        self.query("REPLACE INTO notes VALUES (?, ?)", name, json.dumps(value))

    def _current(self) -> dict[int, Item]:
        statement = "SELECT id, revision, item FROM items WHERE revision > ? ORDER BY revision"
        for number, self._seen, text in self.query(statement, self._seen):  # noqa: B020
            if text is None:
                self._items.pop(number, None)
            else:
                self._items[number] = _decode(number, text, self.folder)
        return self._items

    def _version(self) -> int:
        version = int(self.query("PRAGMA user_version")[0][0])
        if version > FORMAT:
            raise UsageError(f"{self.folder} was written by a later retivas; upgrade to open it")
        return version

    def _upgrade(self) -> None:
        if (version := self._version()) < FORMAT:
            for statement in _SCHEMA:
                self.query(statement)
        if version == 1:
            from retivas.study.migration import migrate

            migrate(self)

    def _follow_move(self) -> None:
        """Files may have come along with a study that was moved or copied, or stayed behind."""
        home = Path(self.note("home") or self.folder)

        def found(path: Path) -> Path:
            behind = _absolute(_relative(path, self.folder), home)
            return behind if os.path.lexists(behind) and not os.path.lexists(path) else path

        for item in self.items() if home != self.folder else ():
            if not item.is_copy and (paths := _paths(item, found)) != _paths(item, Path):
                self.save(replace(item, **paths))
        self.set_note("home", str(self.folder))


def _paths(item: Any, convert: Callable[[Any], Any]) -> dict[str, Any]:
    """The fields of an item that hold paths, with each converted."""
    return {
        "path": convert(item.path),
        "source": item.source and convert(item.source),
        "lists": {convert(source): rows for source, rows in item.lists.items()},
        "companions": {part: convert(path) for part, path in item.companions.items()},
    }


@lru_cache(maxsize=64)
def _relative(path: Path, folder: Path) -> str:
    is_on_one_drive = path.anchor == folder.anchor
    return (os.path.relpath(path, folder) if is_on_one_drive else str(path)).replace(os.sep, "/")


@lru_cache(maxsize=64)
def _absolute(text: str, folder: Path) -> Path:
    return Path(os.path.normpath(os.path.join(folder, text)))  # noqa: PTH118


def _fields(record: Any) -> dict[str, Any]:
    return {part.name: getattr(record, part.name) for part in fields(record)}


def _encode(item: Item, folder: Path) -> str:
    values = _fields(item) | _paths(item, lambda path: _relative(path, folder))
    values |= {"recipe": _recipe_text(item.recipe), "result": item.result and _fields(item.result)}
    del values["id"]
    return json.dumps(values, separators=(",", ":"))


def _decode(number: int, text: str, folder: Path) -> Item:
    values = json.loads(text)
    if result := values["result"]:
        files = {kind: Stamp(*each) for kind, each in result["files"].items()}
        parts = {"source": Stamp(*result["source"]), "asked": tuple(result["asked"])}
        values["result"] = Result(**result | parts | {"files": files})
    values |= _paths(Item(**values), lambda text: _absolute(text, folder))
    return Item(**values | {"id": number, "recipe": _recipe(values["recipe"])})


# Thousands of items share a recipe, which is therefore converted once.
@lru_cache(maxsize=64)
def _recipe_text(recipe: Recipe) -> str:
    return json.dumps(asdict(recipe))


@lru_cache(maxsize=64)
def _recipe(text: str) -> Recipe:
    values = json.loads(text)
    measuring = values["measuring"] and Measuring(**values["measuring"])
    return Recipe(**values | {"kinds": tuple(values["kinds"]), "measuring": measuring})
