"""From the cells that describe the samples to their series, times, batches and inputs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from skgenenet.arrays import Floats
from skgenenet.base.messages import closest, listing
from skgenenet.exceptions import DataWarning, FileFormatError, warn
from skgenenet.io.cells import Time, is_missing, respell, to_number, to_time
from skgenenet.io.grid import holds_words
from skgenenet.study.columns import KEYS, names_a_branch
from skgenenet.study.design import check_genes, check_replicates, check_spelling, split_restarts
from skgenenet.study.options import Options

STEADY = "steady"
_SUMMARY = re.compile(r"(grand )?total|sum|mean|average", re.IGNORECASE)
_TIME_HEADING = re.compile(
    r"time|hour|(\b|_)(hrs?|days?|min\w*s|min|weeks?|zt|[hd]p[if])(\b|_)", re.I
)
_TRUTH = {"true": "1", "false": "0"}


@dataclass(frozen=True)
class Description:
    """The cells that describe the samples, with a row for each.

    Attributes
    ----------
    name : str
        Of the file that holds them.
    about, places : DataFrame
        The cells as text, and where each stands.
    decimal : {".", ","} or None
    options : Options
    files : Series or None
        The name of each sample's file, if there are several.
    absent : list of str
        The labels to leave out that belong to samples which the files lack anyway.
    is_ordered : bool
        Whether the order of the rows may mean anything, as that of cells does not.
    sample_column : str or None
        The column by which a sheet names the samples.
    """

    name: str
    about: pd.DataFrame
    places: pd.DataFrame
    decimal: str | None
    options: Options
    files: pd.Series | None = None
    absent: Sequence[str] = ()
    is_ordered: bool = True
    sample_column: str | None = None

    @property
    def is_told(self) -> bool:
        """Whether the user said which columns give the series or the replicates."""
        return bool(self.options.series or self.options.replicate)

    @property
    def way_to_replicates(self) -> str:
        """How to say that samples of one time are replicates."""
        name = self.columns("sample")[0]
        return f"give {self.options.flag('replicate', name)}" if name else "one named 'replicate'"

    @property
    def stated(self) -> frozenset[str]:
        """Which of the series and the time have columns."""
        return frozenset(filter(self.columns, KEYS))

    def error(self, cause: str, column: str | None, row: int | None = None) -> FileFormatError:
        """Describe a fault in a cell or a column, which may go by its part of the design."""
        if column is not None and column not in self.about and self.options.role(column):
            column = next(iter(self.columns(column)), None)
        place = self.name if column is None else f"{self.name}, column {column!r}"
        if column is not None and row is not None:
            place = self.places[column][row] or place
        return FileFormatError(f"{place}: {cause}.")

    def question(self, column: str) -> FileFormatError:
        """Ask whether a column tells series, subjects or replicates apart."""
        flag, series = self.options.flag, ",".join([*self.columns("series"), column])
        return self.error(
            "samples of the same time differ in this column. If it tells time courses apart, add "
            f"{flag('series', series)}; if donors, {flag('subject', column)}; if replicates, "
            f"{flag('replicate', column)}",
            column,
        )

    def columns(self, role: str) -> list[str]:
        """Return the columns that the user named for a part of the design, or else imply it."""
        if named := self.options.named.get(role):
            return self.find(named, role)
        if role == "sample" and self.sample_column is not None:
            return [self.sample_column]
        found = [name for name in self.about if self.options.role(name) == role]
        if role == "time" and all(map(names_a_branch, found)):
            return list(filter(names_a_branch, self.about))
        if len(found) > 1 and role in self.options.named:
            raise FileFormatError(
                f"{self.name}: the columns {found[0]!r} and {found[1]!r} both give the {role}; "
                f"choose one, as in {self.options.flag(role, found[0])}."
            )
        return found[:1] or (self._condition if role == "series" else [])

    @cached_property
    def _condition(self) -> list[str]:
        """A column named `condition`, if it divides most times. One that follows time does not."""
        times = [self.about[x] for x in self.columns("time")] or np.zeros(len(self.about))
        return [
            name
            for name in self.about
            if name.casefold() == "condition"
            and not (self.is_told or self.files is not None or self.options.role(name))
            and name not in self.inputs
            and (self.about[name].groupby(times).nunique() > 1).mean() >= 0.5
        ]

    @property
    def inputs(self) -> list[str]:
        """The columns that the user named as inputs."""
        return self.find(self.options.inputs_among(list(self.about)), "inputs")

    @property
    def unused(self) -> list[str]:
        """The columns that give no part of the design."""
        used = [*self.inputs, *self.columns("series"), *self.columns("time")]
        return [x for x in self.about if x not in used and self.options.role(x) in (None, "series")]

    def find(self, names: Sequence[str], role: str) -> list[str]:
        """Return named columns in their own spelling."""
        found = respell(names, self.about)
        for name in found:
            if name not in self.about:
                raise FileFormatError(
                    f"{self.name}: there is no column {name!r} for the {role}."
                    + (closest(name, self.about) or f" There are {listing(map(repr, self.about))}.")
                )
        return found

    def of_rows(self, rows: pd.Series | pd.Index) -> Description:
        """Return the description of some samples, which keep their numbers."""
        about, places = self.about.loc[rows], self.places.loc[rows]
        files = None if self.files is None else self.files.loc[rows]
        return replace(self, about=about, places=places, files=files)


def read_design(
    description: Description, values: Floats | None = None, genes: pd.Index | None = None
) -> pd.DataFrame:
    """Return the design of the samples that are kept, by their numbers.

    A cell on several branches has a row for each. The genes, if given, are checked for conditions.
    """
    description = _without_left_out(description)
    about, times = description.about, description.columns("time")
    time = _times(description, times[0]) if len(times) == 1 else np.full(len(about), np.nan)
    design = pd.DataFrame({"series": _series(description, time), "time": time}, about.index)
    if len(times) == 1 and description.is_ordered:
        _check_times(description, times[0], design)
    _add_labels(description, design)
    check_spelling(design, description)
    if len(times) > 1:
        design = pd.concat(_on_branch(description, design, name) for name in times)
    samples, about = design.reset_index(drop=True), about.loc[design.index].reset_index(drop=True)
    check_replicates(samples, about[description.unused], description)
    if len(times) > 1:
        return design
    if values is not None:
        check_genes(design, values, genes, description)
    if description.is_ordered and "series" not in description.stated:
        design = split_restarts(design, description)
    check_replicates(design.reset_index(drop=True), about[description.inputs], description)
    return design


def require_times(description: Description) -> None:
    """Ask for the times, unless the samples plainly are groups that have none."""
    if description.columns("time"):
        return
    about = description.about
    like = [x for x in description.unused if x and all(to_time(y) for y in about[x][:20])]
    named = [x for x in description.unused if _TIME_HEADING.search(x) and about[x].nunique() > 1]
    if named or not (description.columns("series") or description.columns("perturbed")):
        flag = description.options.flag
        groups = "" if named else f"; or, for groups without times, {flag('series', 'NAME')}"
        ask = flag("time", ["NAME", *like, *named][-1])
        raise description.error(f"no column is named 'time'; name one: {ask}{groups}", None)


def _add_labels(description: Description, design: pd.DataFrame) -> None:
    about = description.about
    for name in description.columns("batch"):
        design["batch"] = _filled(description, name, about[name], "batch").infer_objects()
    for role in ("replicate", "sample", "subject", "cell_type"):
        for name in description.columns(role):
            if (is_given := ~about[name].map(is_missing)).any():
                design[role] = about[name].where(is_given).infer_objects()
    for name in description.inputs:
        design[name] = _input(description, name).infer_objects()
    _add_perturbed(description, design)


def _on_branch(description: Description, design: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return the cells that have this pseudotime, as a series of its name."""
    is_on = ~description.about[column].map(is_missing)
    part = design[is_on].assign(time=_times(description.of_rows(is_on), column))
    has_series = "series" in description.stated
    return part.assign(series=part["series"].astype(str) + f", {column}" if has_series else column)


def _without_left_out(description: Description) -> Description:
    about, dropped = description.about, pd.Series(False, description.about.index)
    for label in description.options.leave_out:
        column, _, value = label.partition("=")
        matches = about.map(str.casefold) == label.casefold()
        if not matches.any(axis=None) and (column := respell([column], about)[0]) in about:
            matches = about[[column]].map(str.casefold) == value.casefold()
        matches = matches.loc[:, matches.any()]
        if matches.empty and label not in description.absent:
            raise FileFormatError(f"{description.name}: no sample has the label {label!r}.")
        if len(matches.T.drop_duplicates()) > 1:
            ask = description.options.flag("leave_out", f"{matches.columns[0]}={label}")
            raise FileFormatError(
                f"{description.name}: {label!r} is in several columns; use {ask}."
            )
        dropped |= matches.any(axis=1)
    if len(about) and (about.iloc[-1].map(_SUMMARY.fullmatch).any()):
        label = next(filter(_SUMMARY.fullmatch, about.iloc[-1]))
        if not (about.iloc[:-1] == label).any(axis=None):
            warn(
                DataWarning(
                    f"{description.name}: the row {label!r} is no sample, and was left out."
                )
            )
            dropped.iloc[-1] = True
    if dropped.all():
        raise FileFormatError(f"{description.name}: no sample is left.")
    return description.of_rows(~dropped)


def _times(description: Description, column: str) -> Floats:
    """Read time labels as numbers; mixed units are converted to the smallest."""
    labels, options = description.about[column], description.options
    first = {label: row for row, label in labels.drop_duplicates().items()}
    told = dict(zip(respell(options.time_of, first), options.time_of.values(), strict=True))
    times: dict[str, Time] = {}
    for label, row in first.items():
        text = told.get(label, label)
        time = to_time(text, None if label in told else description.decimal)
        if time is not None:
            times[label] = time
        elif not is_missing(text) and text.casefold() != STEADY:
            cause = f"{text!r} is not a time such as 4, 4h or ZT4; {options.ask_for_time(label)}"
            raise description.error(cause, column, row)
    clocks = list({time.prefix: label for label, time in times.items() if time.prefix}.values())
    if len(clocks) > 1:
        cause = f"{clocks[0]!r} and {clocks[1]!r} may count from different starts"
        raise description.error(cause, column, first[clocks[1]])
    for label in _minutes_or_months({x: told.get(x, x) for x in times}, times)[:1]:
        ask = options.flag("time_of", f"{label}={times[label].number:g}months")
        cause = f"{label!r} may be minutes or months; write min or months, or give {ask}"
        raise description.error(cause, column, first[label])
    unit = min((time.seconds for time in times.values() if time.seconds), default=None)
    numbers = {}
    for label, time in times.items():
        if unit and time.number and not time.seconds:
            cause = f"{told.get(label, label)!r} has no unit, though other times do"
            raise description.error(cause, column, first[label])
        numbers[label] = time.number * (time.seconds / unit if unit and time.seconds else 1)
    return labels.map(numbers).to_numpy(float)


def _minutes_or_months(texts: dict[str, str], times: dict[str, Time]) -> list[str]:
    """Find labels such as 3m beside days or weeks, with no hours to show that they are minutes."""
    longer = [time.seconds for time in times.values() if time.seconds and time.seconds > 60]
    if min(longer, default=0) < 86400:
        return []
    return [x for x, text in texts.items() if times[x].number and text.lower().endswith("m")]


def _series(description: Description, time: Floats) -> pd.Series:
    """Join the columns and the file that tell series apart. Whole numbers stay numbers."""
    about, columns, files = description.about, description.columns("series"), description.files
    parts = [] if files is None or description.options.series else [files]
    for name in columns:
        # A merged cell names only the first row of its series.
        continues = (about[name] == "") & (pd.Series(time, about.index).diff() > 0)
        labels = about[name].groupby((~continues).cumsum()).transform("first")
        is_unlabelled = description.places[name] == ""
        _filled(description, name, labels[~np.isnan(time) & ~is_unlabelled], "series")
        parts.append(labels)
    labels = pd.Series(
        [", ".join(filter(None, row)) for row in zip(*parts, strict=True)] or "1", about.index
    )
    whole = labels.str.extract(r"^(0|[1-9]\d{0,17})(?:[.,]0+)?$")[0].mask(labels == "", "0")
    return whole.astype(int) if whole.notna().all() else labels.replace("", STEADY)


def _filled(description: Description, column: str, labels: pd.Series, what: str) -> pd.Series:
    for row in labels.index[labels == ""][:1]:
        raise description.error(f"the {what} is missing", column, row)
    return labels


def _check_times(description: Description, column: str, design: pd.DataFrame) -> None:
    """Refuse a gap within a series' times, and a time of day that may be the next day's."""
    labels, by_series = description.about[column], design["time"].groupby(design["series"])
    is_inside = by_series.ffill() < by_series.bfill()
    for row in labels.index[is_inside & (labels == "")][:1]:
        cause = f"the time is missing; for a steady state, write {STEADY!r}"
        raise description.error(cause, column, row)
    untold = labels[~labels.isin(list(description.options.time_of))]
    times = [to_time(label, description.decimal) for label in labels.unique()]
    is_of_day = all(time and time.of_day for time in times)
    is_clock = untold.str.fullmatch(r"([01]?\d|2[0-3]):\d\d(:\d\d)?").all()
    if not (is_clock or is_of_day):
        return
    new = design.drop_duplicates(["series", "time"])
    order = new["time"].groupby(new["series"])
    is_back = order.diff() < 0
    if not is_clock:
        # Labels such as ZT4 are often listed in no order, so only one plain turn of the day counts.
        turns = is_back.groupby(new["series"]).transform("sum")
        is_back &= (turns == 1) & (order.transform("last") < order.transform("first"))
    for row in new.index[is_back].intersection(untold.index)[:1]:
        ask = description.options.flag("time_of", f"{labels[row]}={new['time'][row] + 24:g}h")
        cause = f"{labels[row]!r} may be earlier, or on the next day; sort the rows, or give {ask}"
        raise description.error(cause, column, row)
    if description.columns("replicate") or description.columns("subject"):
        return
    again = design.duplicated(["series", "time"])
    if is_of_day:
        for row in labels.index[again & (design["time"].diff() < 0)][:1]:
            raise description.error(
                f"{labels[row]!r} occurs twice: a replicate, or the next day? Add a column named "
                "'replicate', or count the hours on past 24",
                column,
                row,
            )


def _input(description: Description, column: str) -> pd.Series:
    texts = description.about[column]
    if all(text.lower() in _TRUTH or is_missing(text) for text in texts.unique()):
        texts = texts.map(lambda text: _TRUTH.get(text.lower(), ""))
    if holds_words(texts.unique()):
        return texts.mask(texts == "", None)
    numbers = {}
    for row, text in texts.drop_duplicates().items():
        try:
            numbers[text] = np.nan if is_missing(text) else to_number(text, description.decimal)
        except ValueError as error:
            raise description.error(str(error), column, row) from None
    return texts.map(numbers).astype(float)


def _add_perturbed(description: Description, design: pd.DataFrame) -> None:
    for name in description.columns("perturbed"):
        design["perturbed"] = description.about[name].infer_objects()
    labels = design["series"].astype(str)
    for series, genes in description.options.perturbed.items():
        # The label may be one of several that make up a series.
        chosen = (", " + labels.str.casefold() + ", ").str.contains(
            f", {series.casefold()}, ", regex=False
        )
        if not chosen.any():
            found = listing(map(repr, labels.unique()))
            raise FileFormatError(
                f"{description.name}: no series is named {series!r}; there are {found}."
            )
        before = design.get("perturbed", pd.Series("", design.index))
        design["perturbed"] = before.mask(chosen, (before + "," + genes).str.lstrip(","))
