"""The rules by which samples fall into series and replicates, for files and tables alike.

They work on a *design*: a table with a row per sample, its `series` and `time`, and any `LABELS`.
"""

import unicodedata
from collections.abc import Hashable
from typing import Any, Protocol

import numpy as np
import pandas as pd
from scipy import sparse

from skgenenet.arrays import Floats, Ints
from skgenenet.base.messages import listing
from skgenenet.exceptions import DataWarning, warn
from skgenenet.io.grid import holds_words
from skgenenet.study.columns import CONDITIONS, MAX_LABEL, holds_labels

# Only the first few genes are suspected of being conditions whatever their names. They are
# compared with a corner of the table.
N_LEADING, N_COMPARED = 3, 100
# A series with more distinct times than this, among so many samples, has a pseudotime.
MAX_COLLECTIONS, MIN_CELLS = 30, 100
# The labels that say why a time comes again.
_REPEATS = ["replicate", "subject"]


class Source(Protocol):
    """Where a design came from, which decides how a question about it is put."""

    @property
    def is_told(self) -> bool:
        """Whether the user said which columns give the series or the replicates."""

    @property
    def way_to_replicates(self) -> str:
        """How to say that samples of one time are replicates."""

    def error(self, cause: str, column: Any, row: int | None = None) -> ValueError:
        """Describe a fault in a column of the design."""

    def question(self, column: Any) -> ValueError:
        """Ask whether a column tells series or replicates apart."""


def check_spelling(design: pd.DataFrame, source: Source) -> None:
    """Refuse labels that differ only as a slip of the hand would make them."""
    for name in design.columns.intersection(["series", "batch", "subject", "cell_type"]):
        seen: dict[str, Hashable] = {}
        for row, label in design[name].drop_duplicates().items():
            if isinstance(label, str):
                loose = unicodedata.normalize("NFKC", label).casefold().strip().rstrip(".")
                if (other := seen.setdefault(loose, label)) != label:
                    cause = f"{other!r} and {label!r} may be one {name} or two; respell one"
                    raise source.error(cause, name, row)


def check_replicates(design: pd.DataFrame, others: pd.DataFrame, source: Source) -> None:
    """Refuse to take samples for replicates while one of the `others` may say that they are not."""
    if others.empty:
        return
    series = design.groupby(list(design.filter(["series", "perturbed"])), dropna=False).ngroup()
    pooled = []
    for name in others.nunique().sort_values(kind="stable").index:
        column = others[name]
        suspected = holds_words(column.unique()) or name in design
        divides = divides_replicates(column, series, design["time"], suspected)
        if not (divides or (name in CONDITIONS and mixes_cells(column, series, design["time"]))):
            continue
        # A column that names the same replicates anew, such as their clones, is harmless.
        if any(_is_same_grouping(series, column, design[x]) for x in design.filter(_REPEATS)):
            continue
        if not source.is_told:
            raise source.question(name)
        pooled.append(name)
    if pooled:
        cause = f"samples that differ in {listing(map(repr, pooled))} count as replicates"
        warn(DataWarning(str(source.error(cause, None))))


def check_genes(design: pd.DataFrame, values: Floats, genes: pd.Index, source: Source) -> None:
    """Refuse a column among the values that is no gene, but numbers the conditions."""
    if sparse.issparse(values):
        return
    for k in sorted({*range(min(N_LEADING, len(genes))), *conditions_among(genes)}):
        column, is_named = pd.Series(values[design.index, k]), genes[k] in CONDITIONS
        if (is_named or _may_number_groups(column, design, values, k)) and divides_replicates(
            column, design["series"], design["time"], is_named
        ):
            raise source.question(genes[k])


def conditions_among(genes: pd.Index) -> list[int]:
    """Return the positions of the names, such as `treated`, that conditions have."""
    return sorted(genes.get_indexer_for([x for x in CONDITIONS if x in genes]).tolist())


def split_restarts(design: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Start a new series wherever the times start again, in a design that names no series.

    Named samples are listed in any order, so there a new start may as well be a replicate.
    """
    if any(name in design for name in _REPEATS):
        return design
    series, is_one = design["series"].astype(object), design["series"].nunique() == 1
    for name, part in design.groupby("series"):
        if (runs := series_from_restarts(part["time"].to_numpy())) is None:
            continue
        if "sample" not in design:
            series[part.index] = runs if is_one else [f"{name}, {k}" for k in runs]
        elif part.drop(columns="sample").dropna(subset="time").duplicated().any():
            cause = (
                "the times start again here. If a new time course starts, add a column named "
                f"'series'; if these are replicates, {source.way_to_replicates}"
            )
            raise source.error(cause, "time", part.index[np.argmax(runs == 2)])
    return design.assign(series=series.infer_objects())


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


def divides_replicates(
    column: pd.Series, series: pd.Series, time: pd.Series, suspected: bool
) -> bool:
    """Say whether samples of one series and time fall into groups that look like time courses.

    Unless the column is `suspected` of that, each group must have every time of its series.
    """
    parts = {"group": column, "series": series, "time": time}
    table = pd.DataFrame({name: part.to_numpy() for name, part in parts.items()}).dropna()
    if not (table.groupby(["series", "time"])["group"].nunique() > 1).any():
        return False
    n_times = table.groupby(["series", "group"])["time"].transform("nunique")
    if suspected:
        return bool((n_times > 1).mean() > 0.5)
    return bool(
        ((n_times > 1) & (n_times == table.groupby("series")["time"].transform("nunique"))).all()
    )


def mixes_cells(column: pd.Series, series: pd.Series, time: pd.Series) -> bool:
    """Say whether several groups of cells lie all along one pseudotime."""
    times = time.groupby(series.to_numpy())
    is_long = (times.transform("nunique") > MAX_COLLECTIONS) & (
        times.transform("size") >= MIN_CELLS
    )
    thirds = np.ceil(3 * times.rank(pct=True)).where(is_long)
    return divides_replicates(column, series, thirds, suspected=False)


def find_starts(design: pd.DataFrame) -> tuple[Hashable, dict[Hashable, Hashable]]:
    """Find samples from before the series part: return their label, and each series' start.

    A start is a series that has only the first time, which all the others lack. Where several
    columns make up the series, as in "WT, before", it starts those that share its other labels.
    """
    spans = design["time"].groupby(design["series"], observed=True).agg(["min", "max"]).dropna()
    is_start = spans["max"] == spans["min"].min()
    others = spans[~is_start]
    if (others["min"] == spans["min"].min()).any() or (others["min"] == others["max"]).all():
        return None, {}
    parts = {series: _parts(series) for series in spans.index}
    later = {part for series in others.index for part in parts[series]}
    own = {x: [part for part in parts[x] if part not in later] for x in spans.index[is_start]}
    # Numbers count series, but 0 may be a dose.
    starts = [x for x in own if own[x] and (isinstance(x, str) or x == 0)]
    label, start_of = None, {}
    for series in others.index:
        fitting = [x for x in starts if later.intersection(parts[x]) <= set(parts[series])]
        if len(fitting) == 1:
            start = start_of[series] = fitting[0]
            label = ", ".join(own[start]) if isinstance(start, str) else start
    return label, start_of


def _may_number_groups(column: pd.Series, design: pd.DataFrame, values: Floats, k: int) -> bool:
    """Say whether gene `k` looks like labels. Among low counts, its groups must be of one size."""
    if np.unique_counts(column).counts.min() < 2 or not holds_labels(column):
        return False
    others = np.delete(values[:N_COMPARED, :N_COMPARED], k, axis=1)
    if not ((others % 1 == 0) & (others >= 0) & (others < MAX_LABEL)).all(axis=0).any():
        return True
    sizes = column.groupby([design["series"].to_numpy(), design["time"].to_numpy()]).value_counts()
    return sizes.nunique() == 1


def _parts(label: Hashable) -> list:
    return label.split(", ") if isinstance(label, str) else [label]


def _is_same_grouping(series: pd.Series, column: pd.Series, other: pd.Series) -> bool:
    pairs = pd.concat([series, column, other], axis=1, ignore_index=True).drop_duplicates()
    varying = pairs[pairs.groupby(0)[1].transform("nunique") > 1]
    return not any(varying.duplicated([0, k]).any() for k in (1, 2))
