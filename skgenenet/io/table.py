"""A file's rows as a table: its header, its columns of text and its columns of numbers."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from skgenenet.arrays import Floats
from skgenenet.io.cells import (
    MISSING,
    decimal_marks,
    either_mark,
    is_missing,
    keyword,
    to_name,
    to_number,
)
from skgenenet.io.source import FileFormatError, Row, Source

_SAMPLED_ROWS, _SAMPLED_CELLS = 20, 2000


@dataclass(frozen=True)
class FileTable:
    """A header and the rows under it. Columns are known by position, since names may repeat.

    Attributes
    ----------
    source : Source
    top : Row
        The header's row.
    header : list of str
        One name per column; empty where a column has none.
    rows : list of Row
        The rows of data, each with a cell per column.
    given_decimal : {".", ","} or None
        The decimal mark, if the user stated it.
    """

    source: Source
    top: Row
    header: list[str]
    rows: list[Row]
    given_decimal: str | None

    def error(self, cause: str, row: int | None = None, at: int | None = None) -> FileFormatError:
        """Describe a fault in a row of data, or in the header if `row` is None."""
        column = None if at is None else self.header[at] or at + 1
        return self.source.error(cause, self.top if row is None else self.rows[row], column)

    def find(self, words: Collection[str]) -> int | None:
        """Return the column that has one of these keywords for its name."""
        found = [at for at, name in enumerate(self.header) if keyword(name) in words]
        if len(found) > 1:
            names = " and ".join(repr(self.header[at]) for at in found[:2])
            raise self.error(f"the columns {names} mean the same; keep one")
        return found[0] if found else None

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark that the file's numbers show; None if they show neither or both."""
        if self.given_decimal is not None:
            return self.given_decimal
        rows = self.rows[:: len(self.rows) // _SAMPLED_ROWS + 1]
        marked = ((row, cell) for row in rows for cell in self._cells_with_marks(row))
        sample = [(row, cell, decimal_marks(cell)) for row, cell in islice(marked, _SAMPLED_CELLS)]
        shown = {marks for _, _, marks in sample if len(marks) == 1}
        if shown or self.source.separator != ";":
            return shown.pop() if len(shown) == 1 else None
        # Semicolons come from countries that write 1,234 for a fraction, and 1.234 for a count.
        unsettled = [(row, cell) for row, cell, marks in sample if marks]
        if unsettled and not any("," in cell for _, cell in unsettled):
            raise self.source.error(either_mark(unsettled[0][1]), unsettled[0][0])
        return ","

    def _cells_with_marks(self, row: Row) -> Iterable[str]:
        return (cell for cell in self.source.cells(row) if "." in cell or "," in cell)

    def parse(self, text_columns: Iterable[int]) -> pd.DataFrame:
        """Parse the cells. Text columns keep their text; the others are for `numbers`."""
        texts = sorted(text_columns)
        if len(self.header) > max(len(self.rows), len(texts)) and texts == list(range(len(texts))):
            with suppress(ValueError):  # A cell that is no plain number needs the general route.
                return self._parse_wide(len(texts))
        # The space keeps a gene named NA from being taken for a missing value.
        converters = dict.fromkeys(texts, "{} ".format)
        cells = self._read_csv("\n".join(row.text for row in self.rows), converters=converters)
        for at in texts:
            cells[at] = [to_name(text) for text in cells[at].tolist()]
        return cells

    def _parse_wide(self, n_texts: int) -> pd.DataFrame:
        """Parse all numbers as one column, since pandas spends most of its time per column."""
        separator = self.source.separator
        tails = (row.text.split(separator, n_texts)[-1] for row in self.rows)
        column = "".join(f"{tail}{separator}".replace(separator, "\n") for tail in tails)
        if '"' in column:
            raise ValueError("Quoted cells may hold the separator.")
        values = self._read_csv(column, names=[0], dtype=float, skip_blank_lines=False).to_numpy()
        numbers = values.reshape(len(self.rows), len(self.header) - n_texts)
        heads = (separator.join(row.text.split(separator, n_texts)[:-1]) for row in self.rows)
        labels = [self.source.cells(Row(0, head + separator))[:-1] for head in heads]
        return pd.concat([pd.DataFrame(labels), pd.DataFrame(numbers)], axis=1, ignore_index=True)

    def _read_csv(self, text: str, **options: Any) -> pd.DataFrame:
        return pd.read_csv(
            BytesIO(text.encode()),
            sep=self.source.separator,
            header=None,
            na_values=MISSING,
            keep_default_na=False,
            decimal="," if self.decimal == "," else ".",
            skipinitialspace=True,
            low_memory=False,
            **options,
        )

    def numbers(self, cells: pd.DataFrame) -> Floats:
        """Return parsed columns as numbers, NaN where missing; anything else is an error."""
        plain = np.array([dtype.kind in "iufb" for dtype in cells.dtypes], dtype=bool)
        if plain.all():
            values = cells.to_numpy(float)
        else:
            values = np.empty(cells.shape)
            values[:, plain] = cells.loc[:, plain].to_numpy(float)
            values[:, ~plain] = self._written_numbers(cells.loc[:, ~plain])
        if np.isinf(values).any():
            row, k = np.argwhere(np.isinf(values))[0].tolist()
            cause = "the value is infinite; leave the cell empty if it was not measured"
            raise self.error(cause, row, cells.columns[k])
        return values

    def _written_numbers(self, cells: pd.DataFrame) -> Floats:
        """Read the columns that pandas left as text, each distinct cell once."""
        codes, texts = pd.factorize(cells.to_numpy(object).ravel())
        numbers = np.full(len(texts) + 1, np.nan)  # The last is for the code -1 of a missing cell.
        for code, text in enumerate(map(str, texts)):
            try:
                numbers[code] = np.nan if is_missing(text) else to_number(text, self.decimal)
            except ValueError as error:
                row, k = divmod(int(np.argmax(codes == code)), cells.shape[1])
                raise self.error(str(error), row, cells.columns[k]) from None
        return numbers[codes].reshape(cells.shape)

    def filled(self, column: pd.Series, what: str) -> list[str]:
        """Return a text column that has no empty cell."""
        texts = column.tolist()
        if "" in texts:
            raise self.error(f"the {what} is missing", texts.index(""), column.name)
        return texts


def parse_table(
    source: Source, is_key: Callable[[str], object], decimal: str | None = None
) -> FileTable:
    """Find the header below any titles, and check that every row fits it.

    Parameters
    ----------
    source : Source
    is_key : callable
        Whether a cell is the name of a column that this kind of table has.
    decimal : {".", ","}, optional

    Returns
    -------
    FileTable
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ','; got {decimal!r}.")
    at = _header_position(source, is_key)
    top, header = source.rows[at], source.cells(source.rows[at])
    rows = [row for row in source.rows[at + 1 :] if not is_comment(source, row)]
    if not rows:
        raise source.error("there is a header, but no data under it", top)
    widths = [source.width(row) for row in rows]
    if set(widths) == {len(header) + 1} and any(
        not row.text.rstrip(" ").endswith(source.separator) for row in rows
    ):
        header.insert(0, "")  # R gives the column of row names no header cell.
    while len(header) > 1 and not header[-1] and len(header) > max(widths):
        header.pop()
    rows = [
        row if width == len(header) else _fit(source, row, header)
        for row, width in zip(rows, widths, strict=True)
    ]
    return FileTable(source, top, header, rows, decimal)


def is_comment(source: Source, row: Row) -> bool:
    """Tell a remark after ``#`` from a row whose first cell starts with one."""
    return row.text.startswith("#") and not any(map(decimal_marks, source.cells(row)[1:]))


def holds_words(column: pd.Series) -> bool:
    """Tell whether a parsed column has text, and no number among it."""
    if column.dtype.kind in "iufb":
        return False
    texts = [text for text in map(str, column.dropna().unique()) if not is_missing(text)]
    return bool(texts) and not any(map(decimal_marks, texts))


def first_repeat(labels: Sequence[object]) -> tuple[int, int] | None:
    """Return the two positions of the first label that occurs twice."""
    repeated = pd.Index(labels).duplicated()
    if not repeated.any():
        return None
    second = int(repeated.argmax())
    return labels.index(labels[second]), second


def _header_position(source: Source, is_key: Callable[[str], object]) -> int:
    """Find the first row with a key, or else the first, among those as full as the last rows."""
    last = source.rows[-3:]
    width = Counter(map(source.width, reversed(last))).most_common(1)[0][0]
    n_filled = max(sum(map(bool, source.cells(row))) for row in last)
    first = None
    for at, row in enumerate(source.rows):
        corner, *rest = source.cells(row)
        cells = [cell for cell in (corner, *rest) if cell]
        # The corner counts even if empty, as it is above row names.
        if 2 * (len(cells) + (not corner)) > n_filled and any(map(is_key, cells)):
            return at
        if 2 * len(cells) <= n_filled:
            continue
        if first is None and source.width(row) >= width - 1:
            first = at
        # No header stands below data.
        if first is not None and sum(bool(decimal_marks(cell)) for cell in cells[-20:]) > 1:
            break
    return first or 0


def _fit(source: Source, row: Row, header: list[str]) -> Row:
    """Forgive empty cells beyond the last named column. Any other misfit may have shifted cells."""
    cells, separator = source.cells(row), source.separator
    if len(cells) <= len(header) and not any(header[len(cells) :]):
        return row._replace(text=row.text + separator * (len(header) - len(cells)))
    if len(cells) > len(header) and not any(cells[len(header) :]):
        return row._replace(text=row.text.rsplit(separator, len(cells) - len(header))[0])
    raise source.error(f"the header has {len(header)} cells, but this has {len(cells)}", row)
