"""Long tables of names and words, in which most cells repeat."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from skgenenet.io.cells import keyword
from skgenenet.io.grid import Grid

YES = {"true", "yes", "y", "1", "1.0", "known"}
NO = {"false", "no", "n", "0", "0.0", "excluded", "absent", "rejected", "refuted"}
# What R and pandas call the row numbers that they wrote themselves.
_ROW_NUMBERS = re.compile(r"x|unnamed0|1|index")


class Column:
    """The cells under a grid's header, each distinct one read once.

    Attributes
    ----------
    heading, key : str
        As it was written, and as a keyword without a number such as RegulonDB's ``1)``.
    distinct : list of str
    """

    def __init__(self, grid: Grid, at: int) -> None:
        self.at, self.heading = at, grid.texts(grid.cells[:1, at])[0]
        self.key = heading_key(self.heading)
        self._codes, cells = pd.factorize(grid.cells[1:, at].astype(object))
        self.distinct = grid.texts(cells)

    def map(self, read: Callable[[str], Any], dtype: type = float) -> np.ndarray:
        """Return what a function makes of each row's text."""
        return np.fromiter(map(read, self.distinct), dtype, len(self.distinct))[self._codes]

    @property
    def texts(self) -> np.ndarray:
        """Each row's text."""
        return np.array(self.distinct, object)[self._codes]

    @property
    def words(self) -> set[str]:
        """The texts that occur, in lower case."""
        return {text.lower() for text in self.distinct if text}

    @property
    def numbers_rows(self) -> bool:
        """Whether R or pandas numbered the rows in this column."""
        is_named = bool(_ROW_NUMBERS.fullmatch(self.key)) if self.key else self.at == 0
        return (
            is_named
            and len(self.distinct) == len(self._codes)
            and all(map(str.isdecimal, self.distinct))
        )


def heading_key(heading: str) -> str:
    """Reduce a heading to its letters and digits, without a number before them."""
    return keyword(re.sub(r"^\W*\d+\)", "", heading))


def columns_of(grid: Grid) -> list[Column]:
    """Return the columns of a grid whose first row is its header."""
    return [Column(grid, at) for at in range(grid.cells.shape[1])]


def without_remarks(grid: Grid, is_header: Callable[[list[str]], object]) -> Grid:
    """Drop the rows that start with #, but for a header."""
    first = grid.cells[:, 0].astype(np.dtypes.StringDType())
    keep = ~np.strings.startswith(first, "#")
    for row in np.flatnonzero(~keep):
        keep[row] = bool(is_header(grid.texts(grid.cells[row])))
    if not keep.any():
        raise grid.error("the file holds only remarks")
    return grid.rows(keep)


def under_empty_header(grid: Grid) -> Grid:
    """Give a table that has no header an empty one, in place of any titles."""
    start = int(np.argmax((grid.cells[:100] != "").sum(axis=1) > 1))
    grid = grid.rows(np.r_[start, start : len(grid.cells)])
    grid.cells[0] = ""
    return replace(grid, cells=grid.cells[:, (grid.cells != "").any(axis=0)])
