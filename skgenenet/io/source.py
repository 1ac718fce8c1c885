"""A user's file, be it text, gzipped text or a workbook, as numbered rows of text."""

import csv
import gzip
import os
import re
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import partial
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from skgenenet.io.cells import to_name

FilePath: TypeAlias = str | os.PathLike[str]

MAX_BYTES = 2**30
_CHUNK = 2**20
_SEPARATORS = "\t;,"
_QUOTED = re.compile(r'"[^"]*"')
_WORKSHEET = re.compile(r"(.*\.xlsx):(.+)", re.IGNORECASE)
# Rows that are no part of any table: empty ones, GEO's metadata, Excel's hint, a code fence.
_NO_ROW = re.compile(r'[\s,;"]*$|!series_|!sample_|sep=.\s*$|```', re.IGNORECASE)


class FileFormatError(ValueError):
    """A file cannot be read as it stands. The message names the file, the place and the cause."""


class Row(NamedTuple):
    """A row's text, and its number as an editor or a spreadsheet shows it."""

    number: int
    text: str


@dataclass(frozen=True)
class Source:
    """The rows of a file that hold anything.

    Attributes
    ----------
    name : str
        The file, as the user named it.
    rows : list of Row
    separator : str
    row_word : str
        What the user's program calls a row.
    """

    name: str
    rows: list[Row]
    separator: str
    row_word: str = "line"

    def cells(self, row: Row) -> list[str]:
        """Split a row into its trimmed cells."""
        try:
            cells = next(csv.reader([row.text], delimiter=self.separator, skipinitialspace=True))
        except csv.Error:
            raise self.error("a cell never ends; is a quotation mark unpaired?", row) from None
        return [to_name(cell) for cell in cells]

    def width(self, row: Row) -> int:
        """Count a row's cells, much faster than by splitting it."""
        return _width(row.text, self.separator)

    def error(self, cause: str, row: Row | None = None, column: Any = None) -> FileFormatError:
        """Describe a fault and its place."""
        place = "" if row is None else f", {self.row_word} {row.number}"
        place += "" if column is None else f", column {column!r}"
        return FileFormatError(f"{self.name}{place}: {cause}.")


def split_worksheet(path: FilePath) -> tuple[Path, str | None]:
    """Split ``book.xlsx:sheet`` into the file and the worksheet's name."""
    match = _WORKSHEET.fullmatch(os.fspath(path))
    return (Path(match[1]).expanduser(), match[2]) if match else (Path(path).expanduser(), None)


def read_source(path: FilePath) -> Source:
    """Read the rows of a CSV or TSV file, of its gzipped form, or of one worksheet."""
    name, (file, worksheet) = os.fspath(path), split_worksheet(path)
    in_workbook = file.suffix.lower() == ".xlsx"
    with faults_reported(name, save_as="'CSV UTF-8' or as .xlsx"):
        _check_size(file.stat().st_size)
        lines = _worksheet_lines(file, worksheet) if in_workbook else text_lines(file)
        separator = "\t" if in_workbook else _find_separator(lines)
        rows = [row for row in _join_quoted(lines, separator) if not _NO_ROW.match(row.text)]
    if not rows:
        raise FileFormatError(f"{name}: the file is empty.")
    return Source(name, rows, separator, "row" if in_workbook else "line")


@contextmanager
def faults_reported(name: str, save_as: str) -> Iterator[None]:
    """Turn whatever is wrong with a file's content into a `FileFormatError` that names it."""
    try:
        yield
    except UnicodeDecodeError:
        raise FileFormatError(f"{name}: this is not UTF-8 text; save it as {save_as}.") from None
    except (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, SyntaxError) as error:
        raise FileFormatError(
            f"{name}: the file is damaged, cut short or not what its name says ({error})."
        ) from None
    except (ValueError, csv.Error) as error:
        raise FileFormatError(f"{name}: {error}.") from None


def text_lines(file: Path) -> list[str]:
    """Read the lines of UTF-8 text, gzipped if the name ends in ``.gz``."""
    opener: Any = gzip.open if file.suffix.lower() == ".gz" else open
    with opener(file, "rt", encoding="utf-8-sig") as stream:
        # In pieces, because a gzipped file's size is known only once it has been read.
        chunks = list(islice(iter(partial(stream.read, _CHUNK), ""), MAX_BYTES // _CHUNK + 1))
    _check_size(sum(map(len, chunks)))
    if any("\0" in chunk for chunk in chunks):
        raise ValueError("it holds zero bytes, so it is damaged or is not UTF-8 text")
    return "".join(chunks).split("\n")


def _check_size(n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise ValueError(f"it holds more than the limit of {MAX_BYTES / 2**30:g} GiB")


def _width(text: str, separator: str) -> int:
    return (_QUOTED.sub("", text) if '"' in text else text).count(separator) + 1


def _find_separator(lines: list[str]) -> str:
    """Choose the separator that splits most of the last lines, which are no titles, alike."""
    last = list(islice((line for line in reversed(lines) if not _NO_ROW.match(line)), 20))

    def agreement(separator: str) -> int:
        widths = Counter(_width(line, separator) for line in last)
        split = sum(count for width, count in widths.items() if width > 1)
        # R leaves the header one cell short, so being split at all counts as well.
        return split + max((count for width, count in widths.items() if width > 1), default=0)

    return max(_SEPARATORS, key=agreement)


def _join_quoted(lines: list[str], separator: str) -> Iterator[Row]:
    """Number the rows; a quoted cell may run over several lines."""
    at = 0
    while at < len(lines):
        span = 1
        if '"' in lines[at] and lines[at].count('"') % 2:
            rest = (lines[k] for k in range(at, len(lines)))
            reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
            try:
                next(reader)
            except csv.Error:
                raise ValueError(f"a quotation mark on line {at + 1} is never closed") from None
            span = reader.line_num
        yield Row(at + 1, " ".join(lines[at : at + span]))
        at += span


def _worksheet_lines(file: Path, worksheet: str | None) -> list[str]:
    """Write a worksheet as tab-separated lines, so that one parser serves every kind of file."""
    sheets = _read_workbook(file, worksheet)
    # Sheets of notes are passed over: they have one column, or no numbers.
    for holds_table in (_has_cells, _has_columns, _has_numbers):
        sheets = {name: rows for name, rows in sheets.items() if holds_table(rows)} or sheets
    if len(sheets) > 1:
        raise ValueError(
            f"the worksheets {list(sheets)} could each be meant; "
            f"name one, as in '{file.name}:{next(iter(sheets))}'"
        )
    (rows,) = sheets.values()
    width = max(map(len, rows), default=0)
    text = StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        [*map(_as_shown, row), *[""] * (width - len(row))] for row in rows
    )
    return text.getvalue().split("\n")


def _read_workbook(file: Path, worksheet: str | None) -> dict[str, list[tuple[Any, ...]]]:
    try:
        import openpyxl
    except ImportError:
        raise ImportError(f"Reading {file.name} needs openpyxl: pip install openpyxl") from None
    with zipfile.ZipFile(file) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()))
        if "[Content_Types].xml" not in archive.namelist():
            raise zipfile.BadZipFile("it holds no workbook")
    with warnings.catch_warnings(), file.open("rb") as stream:
        # It warns of styles and other features that it drops; only the values matter here.
        warnings.filterwarnings("ignore", module="openpyxl")
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        if worksheet is not None:
            if worksheet not in sheets:
                raise ValueError(f"there is no such worksheet; it has {list(sheets)}")
            sheets = {worksheet: sheets[worksheet]}
        for sheet in sheets.values():
            sheet.reset_dimensions()  # Some programs record a wrong size, which would cut rows off.
        return {name: list(sheet.values) for name, sheet in sheets.items()}


def _has_cells(rows: list[tuple[Any, ...]]) -> bool:
    return any(cell is not None for row in rows for cell in row)


def _has_columns(rows: list[tuple[Any, ...]]) -> bool:
    return sum(len(row) - row.count(None) > 1 for row in rows) > 1


def _has_numbers(rows: list[tuple[Any, ...]]) -> bool:
    return sum(any(isinstance(cell, int | float) for cell in row) for row in rows) > 1


def _as_shown(cell: Any) -> Any:
    if isinstance(cell, date):  # Excel makes a date of the gene MARCH1, and shows it as 1-Mar.
        return f"{cell.day}-{cell:%b}"
    return " ".join(cell.splitlines()) if isinstance(cell, str) else cell
