"""The series and time of each sample, from columns of a table or from a matrix's header."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from skgenenet.arrays import Floats
from skgenenet.io.cells import Time, is_missing, to_time
from skgenenet.io.source import FileFormatError
from skgenenet.io.table import FileTable, first_repeat

# Makes the error for a cause and the position of the label at fault.
Blame: TypeAlias = Callable[[str, int], FileFormatError]

ASK_FOR_SHEET = "give a sample sheet with each column's time (--samples, or samples= in Python)"
_KEY = re.compile(
    r"(?P<series>series)|(?P<batch>batch)|(?P<replicate>replicates?)"
    r"|(?P<sample>sample([ _.]?(id|name))?)"
    r"|(?P<time>time([ _.]?points?)?(\s*[(\[].*[)\]]|[ _./]+(s|sec|min|h|hrs?|hours|d|days))?)",
    re.IGNORECASE,
)


def key_of(name: str) -> str | None:
    """Return "series", "time", "batch", "replicate" or "sample" if a column's name means that."""
    match = _KEY.fullmatch(name.lstrip("# "))
    return match.lastgroup if match else None


def is_key(name: str) -> bool:
    """Tell whether a column's name marks the header of a table of samples."""
    return key_of(name) in ("series", "time")


def key_columns(table: FileTable) -> dict[str, int]:
    """Return the position of each column that describes the samples."""
    found: dict[str, list[int]] = {}
    for at, name in enumerate(table.header):
        if key := key_of(name):
            found.setdefault(key, []).append(at)
    keys = {}
    for key, positions in found.items():
        # Beside a column named exactly `time`, TIME is a gene.
        meant = [at for at in positions if table.header[at] == key] or positions
        if len(meant) > 1 and key != "sample":
            names = " and ".join(repr(table.header[at]) for at in meant[:2])
            raise table.error(f"the columns {names} both give the {key}; keep one")
        keys[key] = meant[0]
    return keys


def index_from_columns(
    table: FileTable, cells: pd.DataFrame, keys: dict[str, int], others: Sequence[int]
) -> pd.MultiIndex:
    """Label a table's rows by its time column and, if it has one, its series column.

    `others` are columns that describe the samples too, and may hide a division into series.
    """

    def blame(key: str) -> Blame:
        return lambda cause, row: table.error(cause, row, keys[key])

    if "series" in keys:
        names, labels = table.filled(cells[keys["series"]], "series"), cells[keys["time"]].tolist()
        # A series without any time is a steady state; a time that another lacks is a slip.
        in_time = {name for name, label in zip(names, labels, strict=True) if not is_missing(label)}
        is_steady = [name not in in_time for name in names]
        labels = table.filled(cells[keys["time"]].mask(is_steady, "0"), "time")
        times = np.where(is_steady, np.nan, read_times(labels, table.decimal, blame("time")))
        return make_index(read_series(names, blame("series")), times)
    times = read_times(table.filled(cells[keys["time"]], "time"), table.decimal, blame("time"))
    points = [times, cells[keys["replicate"]]] if "replicate" in keys else [times]
    for at in others:
        if cells[at].duplicated().any() and cells[at].groupby(points).nunique().max() > 1:
            raise table.error(
                "samples with the same time differ in this column. Name it 'series' if it tells "
                "time courses apart, or 'replicate' if it tells replicates apart",
                at=at,
            )
    return make_index(None, times)


def check_days(table: FileTable, cells: pd.DataFrame, at: int, index: pd.MultiIndex) -> None:
    """Refuse a time of day that comes round again, where nothing says that it is a replicate."""
    labels = cells[at].tolist()
    if (repeat := first_repeat(index.tolist())) and _all_of_day(labels, table.decimal):
        raise table.error(
            f"{labels[repeat[1]]!r} occurs twice: a replicate, or the next day? Add a column "
            "named 'replicate', or count the hours on past 24",
            repeat[1],
            at,
        )


def times_from_header(table: FileTable, columns: Sequence[int]) -> Floats:
    """Read the times that head a matrix's columns, which must each be a different time."""
    labels = [table.header[at] for at in columns]

    def blame(cause: str, k: int) -> FileFormatError:
        return table.error(f"{cause}; {ASK_FOR_SHEET}", at=columns[k])

    times = read_times(labels, table.decimal, blame)
    if repeat := first_repeat(times.tolist()):
        raise blame("this time occurs twice: a replicate, or the next day?", repeat[1])
    gaps = np.diff(times)
    if (renamed := _renamed_repeat(labels)) is not None and not np.allclose(gaps, gaps[0]):
        raise blame("this may be a repeated time that R or pandas numbered", renamed)
    wraps = (gaps < 0).sum() == 1 and times[-1] < times[0]
    if wraps and _all_of_day(labels, table.decimal):
        raise blame("this may be earlier, or on the next day", int(gaps.argmin()) + 1)
    return times


def read_times(labels: Sequence[str], decimal: str | None, blame: Blame) -> Floats:
    """Read time labels as numbers; mixed units are converted to the smallest."""
    times: dict[str, Time] = {}
    for label in dict.fromkeys(labels):
        if (time := to_time(label, decimal)) is None:
            raise blame(f"{label!r} is not a time such as 4, 4h or ZT4", labels.index(label))
        times[label] = time
    clocks = {time.prefix: label for label, time in times.items() if time.prefix}
    if len(clocks) > 1:
        one, other, *_ = clocks.values()
        raise blame(f"{one!r} and {other!r} may count from different starts", labels.index(other))
    unit = min((time.seconds for time in times.values() if time.seconds), default=None)
    numbers = {}
    for label, time in times.items():
        if unit and time.number and not time.seconds:
            raise blame(f"{label!r} has no unit, though other times do", labels.index(label))
        numbers[label] = time.number * (time.seconds // unit if unit and time.seconds else 1)
    return np.array([numbers[label] for label in labels])


def read_series(labels: Sequence[str], blame: Blame) -> pd.Index:
    """Read series labels: as integers if they all are, else as text."""
    distinct = list(dict.fromkeys(labels))
    loose = [unicodedata.normalize("NFKC", label).casefold().rstrip(".") for label in distinct]
    if repeat := first_repeat(loose):
        one, other = (distinct[k] for k in repeat)
        raise blame(f"{one!r} and {other!r} may be one series or two", labels.index(other))
    whole = [re.fullmatch(r"(0|[1-9]\d{0,17})([.,]0+)?", label) for label in labels]
    return pd.Index([int(match[1]) for match in whole if match] if all(whole) else labels)


def make_index(series: pd.Index | None, times: Floats) -> pd.MultiIndex:
    """Build the (series, time) index; whole times are integers, and a lone series is number 1."""
    whole = (times == np.round(times)).all() and np.abs(times).max() < 2**53
    levels = [[1] * len(times) if series is None else series, times.astype(int) if whole else times]
    return pd.MultiIndex.from_arrays(levels, names=["series", "time"])


def _all_of_day(labels: Sequence[str], decimal: str | None) -> bool:
    times = (to_time(label, decimal) for label in set(labels))
    return all(time is not None and time.of_day for time in times)


def _renamed_repeat(labels: list[str]) -> int | None:
    """Find a header such as 4.1, if every fraction could be a count of repeats: 4, 4.1, 4.2."""
    present, renamed = set(labels), []
    for k, label in enumerate(labels):
        if match := re.fullmatch(r"(.*)\.([1-9]\d*)", label):
            base, count = match[1], int(match[2])
            if (base if count == 1 else f"{base}.{count - 1}") in present:
                renamed.append(k)
            elif count != 5:  # Half hours say nothing about the other labels.
                return None
    return renamed[0] if renamed else None
