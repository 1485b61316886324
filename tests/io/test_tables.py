import csv
from io import StringIO

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from retivas.errors import InputError
from retivas.io.tables import encode_lines, parse_number, read_table, write_table


@pytest.mark.parametrize(
    "text",
    [
        'file,size\n"é, 1.jpg",1.5\n',
        "\ufeffFile;Size;\r\n;;\r\né, 1.jpg;1,5;\r\n\r\n",
        'sep=;\nfile;size\n"é, 1.jpg"; 1,5\n',
        "My study\n\nfile\tsize\né, 1.jpg\t1.5",
    ],
)
def test_spreadsheet_spellings_agree(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    table = read_table(tmp_path / "a.csv", required=["file"], optional=["size"])
    assert table.columns == ["file", "size"]
    assert [(row["file"], parse_number(row["size"])) for row in table.rows] == [("é, 1.jpg", 1.5)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"name\na\n", "columns file"),
        (b"file,File\na,b\n", "twice"),
        (b"file,size\na,1,5\n", "line 2"),
        (b'file\n"a\nb\n', "not a valid CSV"),
        (b"file\n\xe9.jpg\n", "UTF-8"),
    ],
)
def test_bad_tables_name_the_cause(tmp_path, content, cause):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(InputError, match=rf"a\.csv.*{cause}"):
        read_table(tmp_path / "a.csv", required=["file"])


@pytest.mark.parametrize("text", ["", "nan", "1_0", "1.234,5", "1,500"])
def test_doubtful_numbers_are_refused(text):
    with pytest.raises(InputError):
        parse_number(text, ",")


def test_written_text_stays_text_and_numbers_stay_numbers(tmp_path):
    values = ["=1+1", "@a", "-a.jpg", " +b", "é,\n", -1.5, "-2", None, np.float32("nan")]
    write_table(tmp_path / "a.csv", ["file", "other"], ({"file": value} for value in values))
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [row["file"] for row in csv.DictReader(file)]
    assert cells == ["'=1+1", "'@a", "'-a.jpg", "' +b", "é,\n", "-1.5", "-2", "", ""]


def test_a_failed_write_keeps_the_old_table(tmp_path):
    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(ZeroDivisionError):
        write_table(tmp_path / "a.csv", ["x"], ({"x": 1 / number} for number in (1, 0)))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@given(st.lists(st.lists(st.floats(allow_nan=False) | st.text('a ,"\r\né').map("a".__add__))))
def test_written_cells_are_read_back_exactly(lines):
    read = csv.reader(StringIO(encode_lines(lines).decode(), newline=""))
    for line, cells in zip(lines, read, strict=True):
        assert [type(value)(cell) for value, cell in zip(line, cells, strict=True)] == line


@given(st.floats(allow_nan=False))
@example(1e-5)
@example(-1.5e-7)
@example(1e16)
def test_a_number_is_spelt_as_python_spells_it(number):
    assert encode_lines([[number, np.float64(number)]]) == f"{number},{number}\r\n".encode()
