"""A study's tables. Workers write each picture's lines, so that a table is little but a copy."""

import csv
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from io import StringIO
from typing import TYPE_CHECKING, Any

from isal import isal_zlib

from retivas.eye.row import PROVENANCE, STATUS, row_columns
from retivas.io.tables import encode_lines, encode_rows
from retivas.study.items import NOT_DONE, Item

if TYPE_CHECKING:
    from retivas.study.ledger import Ledger

_CARRIED = "list_"
"""Put before the name of a list's column if the results have such a column too."""
_END = b"\r\n"


def pack_row(row: Mapping[str, Any]) -> bytes:
    """A row of results, as the ledger keeps it."""
    return isal_zlib.compress(json.dumps(row).encode())


def pack_table(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> bytes:
    """A picture's segments, branchings or regions, as the ledger keeps them."""
    return isal_zlib.compress(encode_lines([columns]) + encode_rows(columns, rows))


def last_columns(table: str) -> tuple[str, ...]:
    """Of a table of details. A row of `regions.csv` is one number, and names its eye only once."""
    return () if table == "regions" else ("output",)


def own_row(item: Item, ledger: Ledger) -> dict[str, Any]:
    """An item's row of `results.csv`, less its list's cells. A stale row is never given."""
    packed = None if item.is_stale else ledger.rows(item.id, "results")
    if not packed or not item.result:
        row = {"file": item.file, "status": "error", "message": item.fault or NOT_DONE}
        if item.review == "excluded":
            row |= {"status": "excluded", "message": item.review_reason or row["message"]}
        return row | {"laterality": item.laterality, "review": item.review}
    named = {"output": item.name, "sha256": item.result.source.digest}
    return {"file": item.file, **json.loads(isal_zlib.decompress(packed)), **named}


class Tables:
    """The tables of some items."""

    def __init__(self, items: Sequence[Item], ledger: Ledger) -> None:
        self._items, self._ledger = items, ledger
        self.is_measured = ledger.note("measured") or any(item.recipe.measuring for item in items)
        names = dict.fromkeys(row_columns(measured=self.is_measured))
        for item in self._one_of_each_version():
            names |= dict.fromkeys(own_row(item, ledger))
        first, last = ("file", *STATUS), ("output", "sha256", *PROVENANCE)
        middle = [name for name in names if name not in (*first, *last)]
        self.carried = self._carried_columns({*first, *middle, *last})
        """The results' name for each column of the lists."""
        self.columns = [*first, *self.carried.values(), *middle, *last]

    def rows(self, items: Iterable[Item]) -> Iterator[dict[str, Any]]:
        """Of `results.csv`. A file has one for each row of a list that names it."""
        for item in items:
            row = own_row(item, self._ledger)
            for listed in item.listed or [{}]:
                yield row | {self.carried[name]: cell for name, cell in listed.items()}

    def results(self) -> Iterator[bytes]:
        """The lines of `results.csv`."""
        yield encode_lines([self.columns])
        for row in self.rows(self._items):
            yield encode_rows(self.columns, [row])

    def details(self, table: str, known: Sequence[str]) -> Iterator[bytes]:
        """The lines of `segments.csv` or the like. An earlier version may add to its columns."""
        names = dict.fromkeys(known)
        for item in self._one_of_each_version():
            names |= dict.fromkeys(next(csv.reader(self._text(item, table)), ()))
        columns, header = list(names), encode_lines([names])
        last = last_columns(table)
        yield encode_lines([("file", *columns, *last)])
        for item in self._items:
            if not (content := self._content(item, table)).startswith(header):
                content = header + encode_rows(columns, csv.DictReader(self._text(item, table)))
            if lines := content[len(header) : -len(_END)]:
                start = encode_lines([(item.file, None)]).removesuffix(_END)
                end = encode_lines([(None, item.name)]) if last else _END
                yield start + lines.replace(_END, end + start) + end

    def _content(self, item: Item, table: str) -> bytes:
        packed = None if item.is_stale else self._ledger.rows(item.id, table)
        return isal_zlib.decompress(packed) if packed else b""

    def _text(self, item: Item, table: str) -> StringIO:
        return StringIO(self._content(item, table).decode(), newline="")

    def _one_of_each_version(self) -> Iterable[Item]:
        done = (item for item in self._items if item.status == "ok" and not item.is_stale)
        return {
            (item.summary["version"], not item.recipe.measuring): item for item in done
        }.values()

    def _carried_columns(self, own: set[str]) -> dict[str, str]:
        listed = {name: None for item in self._items for row in item.listed for name in row}
        carried = {}
        for original in listed:
            name = original
            while name in own or (name != original and name in listed):
                name = _CARRIED + name
            carried[original] = name
        return carried
