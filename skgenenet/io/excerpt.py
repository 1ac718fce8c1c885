"""A table of many rows: its top as a grid, which shows the layout, and the rest from pandas."""

import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from itertools import islice, takewhile

import numpy as np
import pandas as pd

from skgenenet.arrays import Floats, Ints
from skgenenet.io.cells import decimal_marks, is_missing, shown
from skgenenet.io.grid import NO_ROW, Grid, below_titles, read_grid, text_grid
from skgenenet.io.source import FilePath, faults_reported, file_bytes, split_lines, split_worksheet

N_TOP_LINES, N_TYPED_ROWS, N_END_BYTES = 100, 5, 1000
_MISSING = ["", "NA", "N/A", "#N/A", "NaN", "nan", "null", "None"]


@dataclass(frozen=True)
class Excerpt(Grid):
    """A grid whose `cells` hold only the top rows; `lines`, `column` and `numbers` cover all.

    Attributes
    ----------
    rest : DataFrame
        The other rows. Each column holds either text or numbers.
    read_whole : callable
        Gives every cell, where text is needed from a column of numbers, or the reverse.
    """

    rest: pd.DataFrame
    read_whole: Callable[[], Grid]

    @classmethod
    def of(cls, top: Grid, rest: pd.DataFrame, whole: Callable[[], Grid]) -> Excerpt:
        """Continue a grid of the first `N_TOP_LINES` lines."""
        lines = N_TOP_LINES + 1 + np.arange(len(rest))
        parts = top.name, top.cells, np.r_[top.lines, lines], top.widths
        return cls(*parts, top.separator, top.given_decimal, rest, whole)

    @cached_property
    def whole(self) -> Grid:
        """The grid of every cell."""
        return self.read_whole()

    def column(self, at: int, top: int = 1) -> list[str]:
        """Return a column as trimmed text, from the row `top` on."""
        if self.rest.dtypes.iloc[at].kind in "iuf":
            return self.whole.column(at, top)
        texts = self.rest.iloc[:, at].tolist()
        joined = "".join(texts)
        is_plain = joined.isascii() and not any(mark in joined for mark in "'\r\n")
        return [*super().column(at, top), *map(str.strip if is_plain else shown, texts)]

    def numbers(self, rows: Ints, columns: Ints) -> Floats:
        """Return a block of cells as numbers, with the rows in their order."""
        rest, n_top = [self.rest.iloc[:, at].to_numpy() for at in columns], len(self.cells)
        if any(column.dtype.kind not in "iuf" for column in rest):
            return self.whole.numbers(rows, columns)
        values, n = np.empty((len(rows), len(columns)), order="F"), np.sum(rows < n_top)
        values[:n] = super().numbers(rows[:n], columns)
        below = rows[n:] - n_top if len(rows) - n < len(self.rest) else slice(None)
        for k, column in enumerate(rest):
            values[n:, k] = column[below]
        return values


def read_table(
    source: FilePath | pd.DataFrame,
    decimal: str | None,
    suits: Callable[[Grid], bool],
    is_key: Callable[[str], object],
) -> Grid:
    """Read a table from its header on: as an `Excerpt` if it is long, and regular below its top."""
    content = None

    def whole() -> Grid:
        return below_titles(read_grid(source, decimal, suits, content), is_key)

    if isinstance(source, pd.DataFrame) or decimal not in (None, ".", ","):
        return whole()
    name, file = os.fspath(source), split_worksheet(source)[0]
    if file.suffix.lower() == ".xlsx":
        return whole()
    with faults_reported(name, save_as="'CSV UTF-8' or as .xlsx"):
        content = file_bytes(file)
    try:
        excerpt = _excerpt(name, content, decimal, is_key)
    except ValueError:  # Reading every cell will name the fault and its place, if there is one.
        excerpt = None
    return whole() if excerpt is None else Excerpt.of(*excerpt, whole)


def _excerpt(
    name: str, content: bytes, decimal: str | None, is_key: Callable[[str], object]
) -> tuple[Grid, pd.DataFrame] | None:
    """Return the top and the rest of a matrix; None if the file is short, or is something else."""
    last = split_lines(content[content.find(b"\n", -N_END_BYTES) + 1 :])
    n_after = len([*takewhile(NO_ROW.match, reversed(last))])
    n_rest = (
        np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n")) + 1 - n_after - N_TOP_LINES
    )
    stream = BytesIO(content)
    lines = split_lines(b"".join(islice(stream, N_TOP_LINES)))[:-1]
    if len(lines) != N_TOP_LINES or b"\0" in content:
        return None
    if n_rest <= max(map(lines[-1].count, "\t;,")):  # pandas is no faster on a wide table.
        return None
    untrimmed = text_grid(name, lines, decimal, int(n_rest))
    top = below_titles(untrimmed, is_key)
    width, separator = top.cells.shape[1], top.separator or ""
    if width < untrimmed.cells.shape[1] or any(map(is_key, top.texts(top.cells[0]))):
        return None
    is_text = [
        at == 0 or not all(decimal_marks(x) or is_missing(x) for x in set(cells.tolist()))
        for at, cells in enumerate(top.cells[-N_TYPED_ROWS:].T)
    ]
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        rest = pd.read_csv(
            stream,
            nrows=n_rest,
            sep=separator,
            header=None,
            decimal=top.decimal or ".",
            skipinitialspace=separator == " " or f"{separator} " in lines[-1],
            dtype={at: object for at in range(width) if is_text[at]},
            keep_default_na=False,
            na_values={at: _MISSING for at in range(width) if not is_text[at]},
        )
    if rest.shape != (n_rest, width):
        return None
    numbers = [rest[at].to_numpy() for at in range(width) if not is_text[at]]
    # With no decimal mark known, 1.234 may be a count.
    if not {x.dtype.kind for x in numbers} <= set("iuf" if top.decimal else "iu"):
        return None
    # pandas pads a row that is cut short.
    if rest[width - 1].isna().any() or (is_text[-1] and not all(rest[width - 1].tolist())):
        n_marks = content.count(separator.encode()) - "".join(lines).count(separator)
        if n_marks != n_rest * (width - 1):
            return None
    names = rest[0].tolist()
    is_regular = all(names) and "\n#" not in "\n" + "\n".join(names)
    has_infinity = any(np.isinf(x).any() for x in numbers if x.dtype.kind == "f")
    return (top, rest) if is_regular and not has_infinity else None
