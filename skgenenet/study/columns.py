"""Which columns describe the samples. These rules serve files and DataFrames alike."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from skgenenet.arrays import Floats, Ints

KEYS = ("series", "time")
# Further columns that describe a sample, and are never measurements.
LABELS = ("batch", "replicate", "perturbed", "sample")
TIME_UNITS = r"s|sec|seconds?|min|mins|minutes?|h|hrs?|hours?|d|days?"
_KEY = re.compile(
    r"(?P<series>series)|(?P<batch>batch)|(?P<replicate>replicates?|reps?)|(?P<perturbed>perturbed)"
    r"|(?P<sample>sample([ _.]?(id|name))?)|(?P<time>(dpt_)?pseudo[ _.]?time[ _.]?\d*"
    rf"|time([ _.]?points?)?(\s*[(\[].*[)\]]|[ _./]+({TIME_UNITS})\.?)?)",
    re.IGNORECASE,
)
_CONDITION = re.compile(
    r"experiment|exp|condition|group|genotype|strain|treatment|treated|dose|plant|mouse|subject",
    re.IGNORECASE,
)
# What R and pandas call the row numbers that they wrote themselves.
_ROW_NUMBERS = re.compile(r"|X(\.\d)?|Unnamed: 0(\.\d)?|\.\.\.1|index")
# Numbered labels are below this. Only the first few columns are suspected whatever their names.
MAX_LABEL, N_LEADING = 100, 3


def key_of(name: Hashable, column: pd.Series | pd.Index | None = None) -> str | None:
    """Return which of `KEYS` and `LABELS` a column's name means, if any."""
    match = _KEY.fullmatch(name.strip().lstrip("# ")) if isinstance(name, str) else None
    # E. coli has a gene named rep.
    if match is None or (len(match[0]) == 3 and not (column is None or holds_labels(column))):
        return None
    return match.lastgroup


def holds_labels(column: pd.Series | pd.Index) -> bool:
    """Say whether a column holds words, or a few small whole numbers over and over."""
    numbers = np.asarray(pd.to_numeric(column, errors="coerce"), float)
    is_small = (numbers == numbers.round()) & (numbers >= 0) & (numbers < MAX_LABEL)
    return bool(np.isnan(numbers).all() or is_small.all()) and 0 < 2 * column.nunique() <= len(
        column
    )


def holds_row_numbers(name: Hashable, column: pd.Series) -> bool:
    """Say whether R or pandas numbered the rows in this column."""
    if not (isinstance(name, str) and _ROW_NUMBERS.fullmatch(name)):
        return False
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(float)
    return bool((numbers == numbers.round()).all()) and column.is_unique


def series_from_restarts(time: Floats) -> Ints | None:
    """Number the runs of rising times, if these are several that all start at the same time."""
    timed = ~np.isnan(time)
    first = np.diff(time[timed], prepend=np.inf) <= 0
    runs = np.cumsum(first)
    if first.sum() < 2 or np.ptp(time[timed][first]) or np.bincount(runs)[1:].min() < 2:
        return None
    series = np.zeros(len(time), int)
    series[timed] = runs
    return series


def divides_replicates(column: pd.Series, series: Ints, time: Floats, suspected: bool) -> bool:
    """Say whether samples of one series and time fall into groups that look like time courses.

    Unless the column is `suspected` of that, each group must have every time of its series.
    """
    table = pd.DataFrame({"group": column.to_numpy(), "series": series, "time": time}).dropna()
    if not (table.groupby(["series", "time"])["group"].nunique() > 1).any():
        return False
    n_times = table.groupby(["series", "group"])["time"].transform("nunique")
    if suspected:
        return bool((n_times > 1).mean() > 0.5)
    return bool(
        ((n_times > 1) & (n_times == table.groupby("series")["time"].transform("nunique"))).all()
    )


def numbered_condition(values: Floats, names: pd.Index, series: Ints, time: Floats) -> int | None:
    """Find a column among the (sample, gene) values that is no gene, but numbers conditions."""
    for k, name in enumerate(names.tolist()):
        is_named = isinstance(name, str) and bool(_CONDITION.fullmatch(name))
        if is_named or k < N_LEADING:
            column = pd.Series(values[:, k])
            if (is_named or holds_labels(column)) and divides_replicates(
                column, series, time, is_named
            ):
                return k
    return None
