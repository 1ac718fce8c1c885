"""A user's file, be it text, gzipped text or a worksheet, as a grid of cells."""

import csv
import os
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skgenenet.arrays import Floats, Ints
from skgenenet.exceptions import FileFormatError
from skgenenet.io.cells import decimal_marks, either_mark, is_missing, shown, to_number
from skgenenet.io.source import (
    FilePath,
    check_size,
    faults_reported,
    file_bytes,
    split_lines,
    split_worksheet,
)

# Lines that are no part of any table: GEO's metadata, Excel's hint, a code fence, a remark.
NO_ROW = re.compile(
    r'[\s,;"]*$|"?!s(eries|ample)_|sep=.\s*$|```|#[^\t,;]*[\s,;]*$|"?# ?Program:', re.IGNORECASE
)
_QUOTED = re.compile(r'"[^"]*"')
N_SAMPLED_ROWS, N_SAMPLED_COLUMNS = 30, 60
MAX_CELLS = 200_000_000


@dataclass(frozen=True)
class Grid:
    """Cells, and where the user sees them.

    Attributes
    ----------
    name : str
        The file, as the user named it.
    cells : ndarray of shape (n_rows, n_columns)
        Text; from a worksheet or a DataFrame, also numbers and dates.
    lines, widths : ndarray of shape (n_rows,)
        Each row's number as an editor shows it, and how many cells it had.
    separator : str or None
        None unless the file is text.
    given_decimal : {".", ","} or None
    """

    name: str
    cells: np.ndarray
    lines: Ints
    widths: Ints
    separator: str | None
    given_decimal: str | None

    def rows(self, chosen: Any) -> Grid:
        """Return some of the rows."""
        parts = self.cells[chosen], self.lines[chosen], self.widths[chosen]
        return Grid(self.name, *parts, self.separator, self.given_decimal)

    def texts(self, cells: np.ndarray) -> list[str]:
        """Return a row or column of cells as trimmed text."""
        return [shown(cell, self.given_decimal) for cell in cells.tolist()]

    @property
    def whole(self) -> Grid:
        """The grid of every cell, which an excerpt has yet to read."""
        return self

    def column(self, at: int, top: int = 1) -> list[str]:
        """Return a column as trimmed text, from the row `top` on."""
        return self.texts(self.cells[top:, at])

    def place(self, row: int | None = None, column: object = None) -> str:
        """Name a place; a `column` is its heading, or its number from 1."""
        word = "line" if self.separator else "row"
        text = self.name if row is None else f"{self.name}, {word} {self.lines[row]}"
        return text if column is None else f"{text}, column {column!r}"

    def error(self, cause: str, row: int | None = None, at: int | None = None) -> FileFormatError:
        """Describe a fault at a row and a column, which row 0 names."""
        column = None if at is None else shown(self.cells[0, at]) or int(at) + 1
        return FileFormatError(f"{self.place(row, column)}: {cause}.")

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark that the file's numbers show; None if they show neither or both."""
        if self.given_decimal is not None:
            return self.given_decimal
        steps = np.array(self.cells.shape) // (N_SAMPLED_ROWS, N_SAMPLED_COLUMNS) + 1
        sample = self.cells[:: steps[0], :: steps[1]].ravel().tolist()
        marked = {x: decimal_marks(x) for x in sample if isinstance(x, str) and {*x} & {*".,"}}
        clear = {marks for marks in marked.values() if len(marks) == 1}
        if clear or self.separator != ";":
            return clear.pop() if len(clear) == 1 else None
        # Semicolons come from countries that write 1,234 for a fraction, and 1.234 for a count.
        unsettled = [cell for cell, marks in marked.items() if marks]
        if unsettled and not any("," in cell for cell in unsettled):
            raise self.error(
                either_mark(unsettled[0]), (self.cells == unsettled[0]).any(axis=1).argmax()
            )
        return ","

    def numbers(self, rows: Ints, columns: Ints) -> Floats:
        """Return a block of cells as numbers, NaN where missing; anything else is an error."""
        block = self.cells[np.ix_(rows, columns)]
        values = _plain_numbers(block, self.decimal)
        if values is None:
            codes, distinct = pd.factorize(block.astype(object).ravel())
            numbers = np.full(len(distinct) + 1, np.nan)  # The last serves NaN, whose code is -1.
            for code, cell in enumerate(distinct):
                try:
                    numbers[code] = _number(cell, self.decimal)
                except ValueError as error:
                    row, at = divmod(int(np.argmax(codes == code)), len(columns))
                    raise self.error(str(error), rows[row], columns[at]) from None
            values = numbers[codes].reshape(block.shape)
        for row, at in np.argwhere(np.isinf(values))[:1]:
            cause = "the value is infinite; leave the cell empty if it was not measured"
            raise self.error(cause, rows[row], columns[at])
        return values


def holds_words(cells: Iterable[Any]) -> bool:
    """Say whether cells hold text, and no number."""
    found = False
    for text in map(shown, cells):
        if decimal_marks(text):
            return False
        found |= not is_missing(text)
    return found


def _plain_numbers(block: np.ndarray, decimal: str | None) -> Floats | None:
    """Convert a block at once; None if some cell needs a closer look."""
    if block.dtype != object:
        block[block == ""] = "nan"
        if decimal == ",":
            if (np.strings.find(block, ".") >= 0).any():
                return None
            block = np.strings.replace(block, ",", ".")
        block[block == "NA"] = "nan"
    elif decimal == ",":
        return None
    try:
        return block.astype(float)
    except ValueError, TypeError:
        return None


def _number(cell: Any, decimal: str | None) -> float:
    if isinstance(cell, int | float):
        return cell
    return np.nan if is_missing(text := shown(cell)) else to_number(text, decimal)


def read_grid(
    source: FilePath | pd.DataFrame,
    decimal: str | None,
    suits: Callable[[Grid], bool],
    content: bytes | None = None,
) -> Grid:
    """Read the rows that hold anything. Of several worksheets, take the one that `suits`.

    `content` is that of a text file which has been read, since a pipe cannot be read again.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ','; got {decimal!r}.")
    if isinstance(source, pd.DataFrame):
        return frame_grid(source, decimal)
    name, (file, worksheet) = os.fspath(source), split_worksheet(source)
    with faults_reported(name, save_as="'CSV UTF-8' or as .xlsx"):
        check_size(file.stat().st_size)
        if file.suffix.lower() == ".xlsx":
            grid = _worksheet_grid(name, file, worksheet, decimal, suits)
        else:
            grid = text_grid(
                name, split_lines(file_bytes(file) if content is None else content), decimal
            )
    if not grid.cells.size:
        raise FileFormatError(f"{name}: the file is empty.")
    return grid


def text_grid(name: str, lines: list[str], decimal: str | None, n_further: int = 0) -> Grid:
    """Split lines into cells. The file has `n_further` rows below these."""
    is_gct = lines[0].startswith(("#1.2", "#1.3"))
    lines = [
        "" if NO_ROW.match(line) and not line.count('"') % 2 else line + "\n" for line in lines
    ]
    separator = _separator([_QUOTED.sub("", line[:5000]) for line in lines if line[:1] not in "#"])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, numbers, end = [], [], 0
    for row in reader:
        if row:
            rows.append(np.array(row, np.dtypes.StringDType()))
            numbers.append(end + 1)
        if row and row[-1].endswith("\n"):
            raise ValueError(f"a quotation mark on line {end + 1} is never closed")
        end = reader.line_num
    if is_gct and len(rows) > 1:  # It states its size, and how many rows describe the samples.
        n_described = int([*rows[0], "", "", ""][3] or 0)
        n_stated, n_found = int(rows[0][0]), len(rows) + n_further - 2 - n_described
        if n_found < n_stated:
            raise ValueError(f"line 2 states {n_stated} rows, but it is cut short after {n_found}")
        for part in (rows, numbers):
            del part[2 : 2 + n_described], part[0]
    widths = np.array([len(row) for row in rows], int)
    if len(rows) * widths.max(initial=0) > MAX_CELLS:
        raise ValueError(f"it holds more than the limit of {MAX_CELLS:,} cells")
    cells = np.zeros((len(rows), widths.max(initial=0)), np.dtypes.StringDType())
    for place, cells_of_row in zip(cells, rows, strict=True):
        place[: len(cells_of_row)] = cells_of_row
    return Grid(name, cells, np.array(numbers), widths, separator, decimal)


def _separator(lines: list[str]) -> str:
    """Return the separator that runs through the most lines in a row, as a table's does."""

    def longest_run(mark: str) -> int:
        runs = (len([*run]) for found, run in groupby(mark in line for line in lines) if found)
        return max(runs, default=0)

    best = max("\t;,", key=longest_run)
    return (
        " "
        if longest_run(best) < 2
        and lines
        and " " in lines[-1].strip("\n\t")
        and best not in lines[-1]
        else best
    )


def _worksheet_grid(
    name: str, file: Path, worksheet: str | None, decimal: str | None, suits: Callable[[Grid], bool]
) -> Grid:
    sheets = _read_workbook(file, data_only=True)
    if worksheet is not None and worksheet not in sheets:
        raise ValueError(f"there is no such worksheet; it has {list(sheets)}")
    grids = {
        key: _cell_grid(name, x, decimal) for key, x in sheets.items() if worksheet in (None, key)
    }
    for test in (lambda grid: grid.cells.size, suits):
        grids = {
            key: grid for key, grid in grids.items() if grid.cells.size and test(grid)
        } or grids
    chosen, *others = grids
    if others and grids[chosen].cells.size:
        raise ValueError(
            f"the worksheets {list(grids)} could each be meant; "
            f"name one, as in '{file.name}:{chosen}'"
        )
    # A formula that no spreadsheet has calculated reads as an empty cell.
    values = sheets[chosen]
    if (values == "").any():
        for (row, at), cell in np.ndenumerate(_read_workbook(file, data_only=False)[chosen]):
            if str(cell).startswith("=") and values[row, at] == "" and '""' not in cell:
                raise ValueError(
                    f"the formula {cell} in row {row + 1}, column {at + 1} has no value; open the "
                    "workbook in a spreadsheet program, and save it"
                )
    return grids[chosen]


def _read_workbook(file: Path, data_only: bool) -> dict[str, np.ndarray]:
    try:
        from openpyxl import load_workbook
    except ImportError:
        raise ImportError(f"Reading {file.name} needs openpyxl: pip install openpyxl") from None
    with zipfile.ZipFile(file) as archive:
        check_size(sum(member.file_size for member in archive.infolist()))
        if "[Content_Types].xml" not in archive.namelist():
            raise zipfile.BadZipFile("it holds no workbook")
    with warnings.catch_warnings(), file.open("rb") as stream:
        # It warns of styles and other features that it drops; only the values matter here.
        warnings.filterwarnings("ignore", module="openpyxl")
        sheets = load_workbook(stream, read_only=True, data_only=data_only).worksheets
        for sheet in sheets:
            sheet.reset_dimensions()  # Some programs record a wrong size, which would cut rows off.
        columns = {sheet.title: list(zip_longest(*sheet.values)) or [()] for sheet in sheets}
    cells = {title: np.array(of_sheet, object).T for title, of_sheet in columns.items()}
    return {title: np.where(pd.isna(table), "", table) for title, table in cells.items()}


def frame_grid(frame: pd.DataFrame, decimal: str | None, name: str = "the DataFrame") -> Grid:
    """Return a DataFrame's cells, with its index unless that numbers the rows."""
    is_numbered = frame.index.names == [None] and frame.index.dtype.kind in "iu"
    levels = range(0 if is_numbered else frame.index.nlevels)
    index = pd.DataFrame({k: frame.index.get_level_values(k) for k in levels})
    header = [*(level or "" for level in frame.index.names[: index.shape[1]]), *frame.columns]
    body = np.hstack([part.astype(object).to_numpy() for part in (index, frame) if part.shape[1]])
    cells = np.vstack([np.array(header, object), np.where(pd.isna(body), "", body)])
    return _cell_grid(name, cells, decimal)


def _cell_grid(name: str, cells: np.ndarray, decimal: str | None) -> Grid:
    grid = Grid(
        name, cells, 1 + np.arange(len(cells)), np.full(len(cells), cells.shape[1]), None, decimal
    )
    return grid.rows((cells != "").any(axis=1))


def below_titles(grid: Grid, is_key: Callable[[str], object]) -> Grid:
    """Return the header and the rows under it, without remarks and empty columns."""
    filled = (grid.cells != "").sum(axis=1)
    n_full, width, header = filled[-3:].max(), grid.widths[-3:].min(), None
    # The corner counts even if it is empty or left out, as it is above row names.
    with_corner = filled + ((grid.cells[:, 0] == "") | (grid.widths == width - 1))
    for row in np.flatnonzero(2 * with_corner > n_full)[:100]:
        texts = grid.texts(grid.cells[row])
        if any(map(is_key, texts)):
            header = row
            break
        is_full = 2 * filled[row] > n_full or (with_corner[row] == n_full and not texts[0])
        if header is None and is_full and grid.widths[row] >= width - 1:
            header = row
        if header is not None and sum(bool(decimal_marks(text)) for text in texts[-20:]) > 1:
            break  # No header stands below data.
    rows = np.arange(header or 0, len(filled))
    remarks = [
        k for k in rows[1:] if str(grid.cells[k, 0]).startswith("#") and holds_words(grid.cells[k])
    ]
    grid = grid.rows(np.setdiff1d(rows, remarks) if remarks else slice(rows[0], None))
    if len(grid.cells) < 2:
        raise grid.error("there is a header, but no data under it", 0)
    cells, widths = grid.cells, grid.widths
    if (widths[1:] == widths[0] + 1).all() and (cells[1:, widths[0]] != "").any():
        cells[0], widths[0] = np.roll(cells[0], 1), widths[0] + 1  # R gives row names no heading.
    n_named = np.flatnonzero(cells[0] != "").max(initial=0) + 1
    for row in np.flatnonzero((widths < n_named) | (cells[:, widths[0] :] != "").any(axis=1))[:1]:
        raise grid.error(f"the header has {widths[0]} cells, but this has {widths[row]}", row)
    used = (cells != "").any(axis=0)
    return grid if used.all() else replace(grid, cells=cells[:, used])
