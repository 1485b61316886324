"""Rows of results."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from retivas.arrays import Array


class Record(dict[str, Any]):
    """A dict of plain Python values, whose keys can also be read as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"there is no column {name!r}")
        return self[name]

    @classmethod
    def rows(cls, columns: Mapping[str, Array]) -> list[Self]:
        """Turn columns into records. NaN becomes None."""
        cells = ([v if v == v else None for v in column.tolist()] for column in columns.values())
        return [cls(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]


@dataclass(frozen=True)
class Missing:
    """In place of a value that cannot be measured."""

    reason: str


type Row = dict[str, float | str | Missing]
