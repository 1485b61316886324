"""CSV tables: read as spreadsheets save them, and written so that spreadsheets open them safely."""

import codecs
import csv
import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from io import BytesIO, StringIO
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from retivas.errors import InputError
from retivas.io.atomic import write_atomically
from retivas.io.decoding import reading

_DELIMITERS = ",;\t"
_LINES_TO_HEADER = 20
_FORMULA_STARTS = ("=", "+", "-", "@")
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "-", ".", "?")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_COMMA_NUMBER = re.compile(r"[+-]?\d*,?\d+([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Table:
    """Rows of text by column name, with the line of the file on which each row ends."""

    columns: list[str]
    rows: list[dict[str, str]]
    lines: list[int]
    delimiter: str


def read_table(
    path: str | os.PathLike[str],
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    one_of: Sequence[str] = (),
) -> Table:
    """Read UTF-8 text separated by commas, semicolons or tabs, skipping blank rows.

    The header is the first row with the `required` columns and any of `one_of`. Those and the
    `optional` ones are found in any case and with spaces for underscores, and are returned as
    spelled here.
    """
    with reading(path) as file:
        try:
            text = file.read_text(encoding="utf-8-sig")
            if "\0" in text:  # As in UTF-16.
                raise UnicodeError
            return _parse(text, required, one_of, [*required, *optional, *one_of])
        except UnicodeError as error:
            raise InputError("this is not UTF-8 text: save it as 'CSV UTF-8'") from error
        except csv.Error as error:
            raise InputError(f"this is not a valid CSV file ({error})") from error


def listed_path(table: str | os.PathLike[str], cell: str) -> Path:
    """The file that a cell names, relative to the table, with either kind of slash."""
    return Path(table).parent / cell.replace("\\", "/")


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or holds what R, Stata, Excel or a person puts for no value."""
    return cell.casefold() in _MISSING


def parse_number(text: str, delimiter: str = ";") -> float:
    """Read "1.5" or "1,5". Where commas also separate the cells, "1,500" is ambiguous."""
    text = text.strip()
    if not _NUMBER.fullmatch(text):
        raise InputError(f"'{text}' is not a number")
    if delimiter == "," and _THOUSANDS.fullmatch(text):
        raise InputError(f"'{text}' is ambiguous: use a decimal point and no thousands separator")
    return float(text.replace(",", "."))


def with_decimal_points(table: Table) -> Table:
    """Where semicolons separate the cells, respell each column that holds only decimal commas."""
    if table.delimiter != ";":
        return table
    numeric = {
        column
        for column in table.columns
        if all(
            _COMMA_NUMBER.fullmatch(row[column]) or is_missing(row[column]) for row in table.rows
        )
    }
    rows = [row | {name: row[name].replace(",", ".") for name in numeric} for row in table.rows]
    return replace(table, rows=rows)


def write_table(
    path: str | os.PathLike[str], columns: Sequence[str], rows: Iterable[Mapping[str, object]]
) -> None:
    """Write CSV atomically; see `encode_table`."""
    write_atomically(path, encode_table(columns, rows))


def encode_table(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> bytes:
    """A whole CSV file, as `encode_lines` and `write_lines` make one."""
    file, lines = BytesIO(), encode_lines([columns]) + encode_rows(columns, rows)
    write_lines(file, lambda: [lines])
    return file.getvalue()


def encode_rows(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> bytes:
    """Lines of CSV, with no header."""
    return encode_lines(map(row.get, columns) for row in rows)


def encode_lines(lines: Iterable[Iterable[object]]) -> bytes:
    """UTF-8, with None and NaN left empty, and no text that a spreadsheet takes for a formula."""
    text = StringIO()
    csv.writer(text).writerows(
        [_text(cell) if isinstance(cell, str) else cell if cell == cell else None for cell in line]
        for line in lines
    )
    # File names that are not valid Unicode must not stop the table.
    return text.getvalue().encode(errors="backslashreplace")


def write_lines(file: BinaryIO, pieces: Callable[[], Iterable[bytes]]) -> None:
    """Write a table piece by piece, after a byte order mark unless all of it is ASCII.

    Without the mark, Excel takes UTF-8 for the system's code page, and garbles every accent.
    """
    for piece in pieces():
        if not piece.isascii():
            file.seek(0)
            file.writelines(chain([codecs.BOM_UTF8], pieces()))
            return
        file.write(piece)


@lru_cache(maxsize=4096)
def _text(text: str) -> str:
    is_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(_FORMULA_STARTS)
    return f"'{text}" if is_formula and not _NUMBER.fullmatch(text) else text


def _records(text: str, delimiter: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    for record in reader:
        cells = [cell.strip() for cell in record]
        if any(cells) and not cells[0].lower().startswith("sep="):
            yield reader.line_num, cells


def plain_name(column: str) -> str:
    """One spelling of a column's name: "Pixel size (µm)" is "pixel_size_um"."""
    spelled = unicodedata.normalize("NFKC", column).casefold()
    spelled = spelled.replace("\N{GREEK SMALL LETTER MU}", "u").replace("/", " per ")
    return "_".join(re.findall(r"[^\W_]+", spelled))


def _find_header(
    text: str, required: Sequence[str], one_of: Sequence[str]
) -> tuple[int, str, list[str]]:
    """The header's line, delimiter and cells. The delimiter is the one that gives most cells."""
    top = "\n".join(text.split("\n", _LINES_TO_HEADER)[:_LINES_TO_HEADER])
    found = [
        (line, delimiter, cells)
        for delimiter in _DELIMITERS
        for line, cells in _records(top, delimiter, strict=False)
        if set(map(plain_name, required)) <= set(map(plain_name, cells))
        and (not one_of or set(map(plain_name, one_of)) & set(map(plain_name, cells)))
        and "".join(cells).strip(_DELIMITERS)
    ]
    if not found:
        wanted = f" with the columns {', '.join(required)}" if required else ""
        wanted += f" with a column named {' or '.join(one_of)}" if one_of else ""
        raise InputError(f"no header row{wanted} was found")
    return min(found, key=lambda header: (header[0], -len(header[2])))


def _parse(
    text: str, required: Sequence[str], one_of: Sequence[str], known: Sequence[str]
) -> Table:
    header_line, delimiter, header = _find_header(text, required, one_of)
    spellings = {plain_name(column): column for column in known}
    header = [spellings.get(plain_name(cell), cell) for cell in header]
    columns = [column for column in header if column]
    if repeated := [column for column in columns if columns.count(column) > 1]:
        raise InputError(f"the column '{repeated[0]}' appears twice")
    table = Table(columns, [], [], delimiter)
    for line, cells in _records(text, delimiter, strict=True):
        if line <= header_line:
            continue
        if any(cells[len(header) :]):
            raise InputError(f"line {line} has more cells than the header: is a quote missing?")
        row = dict(zip(header, cells, strict=False))
        table.rows.append({column: row.get(column, "") for column in columns})
        table.lines.append(line)
    return table
