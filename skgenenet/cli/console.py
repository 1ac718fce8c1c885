"""What the command prints."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def printable(text: object) -> str:
    """Return text as one line, with no control character that a terminal would obey."""
    line = " ".join(str(text).splitlines())
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def say(*lines: str, quiet: bool = False) -> None:
    """Print lines of results, unless the user wants none."""
    if not quiet:
        print(*map(printable, lines), sep="\n", flush=True)


def format_table(table: pd.DataFrame) -> list[str]:
    """Return the lines of a small table of text, with aligned columns."""
    columns = [[printable(cell) for cell in (name, *column)] for name, column in table.items()]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    return [("  " + "  ".join(row)).rstrip() for row in zip(*padded, strict=True)]


@contextmanager
def collected_notes() -> Iterator[list[str]]:
    """Print each warning once, as a plain line, and keep it in the list that this yields."""
    notes: list[str] = []

    def show(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in notes:
            notes.append(str(message))
            print(f"Note: {printable(message)}", file=sys.stderr)

    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = show
        yield notes


def rounded(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table whose fractions have three significant digits."""
    columns = table.select_dtypes("floating")
    return table.assign(**{name: x.map("{:.3g}".format) for name, x in columns.items()})
