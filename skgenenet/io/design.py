"""From the cells that describe the samples to their series, times, batches and inputs."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from skgenenet.arrays import Floats
from skgenenet.base.messages import closest, listing
from skgenenet.exceptions import DataWarning, FileFormatError, warn
from skgenenet.io.cells import Time, is_missing, respell, to_number, to_time
from skgenenet.io.grid import holds_words
from skgenenet.io.options import Options
from skgenenet.study.columns import divides_replicates, series_from_restarts

STEADY = "steady"
_SUMMARY = re.compile(r"(grand )?total|sum|mean|average", re.IGNORECASE)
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
    """

    name: str
    about: pd.DataFrame
    places: pd.DataFrame
    decimal: str | None
    options: Options
    files: pd.Series | None = None
    absent: Sequence[str] = ()

    def error(self, cause: str, column: str, row: int | None = None) -> FileFormatError:
        """Describe a fault in a cell, or in a whole column."""
        place = f"{self.name}, column {column!r}" if row is None else self.places[column][row]
        return FileFormatError(f"{place}: {cause}.")

    def columns(self, role: str) -> list[str]:
        """Return the columns that the user named for a part of the design, or else imply it."""
        if named := self.options.named.get(role):
            return self.find(named, role)
        found = [name for name in self.about if self.options.role(name) == role]
        if len(found) > 1 and not all("pseudo" in name.lower() for name in found):
            raise FileFormatError(
                f"{self.name}: the columns {found[0]!r} and {found[1]!r} both give the {role}; "
                "keep one."
            )
        return found

    @property
    def inputs(self) -> list[str]:
        """The columns that the user named as inputs."""
        return self.find(self.options.inputs_among(list(self.about)), "inputs")

    @property
    def unused(self) -> list[str]:
        """The columns that give no part of the design."""
        used = [*self.inputs, *self.columns("series")]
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


def read_design(description: Description) -> pd.DataFrame:
    """Return the design of the samples that are kept, by their numbers.

    It has `series` and `time`, the inputs, and `batch` and `perturbed` if there are any.
    """
    description, options = _without_left_out(description), description.options
    about, times = description.about, description.columns("time")
    if len(times) > 1:  # A pseudotime for each branch.
        parts = [description.of_rows(~about[name].map(is_missing)) for name in times]
        design = pd.concat(
            pd.DataFrame({"series": name, "time": _times(part, name)}, part.about.index)
            for name, part in zip(times, parts, strict=True)
        )
    else:
        if not times and not description.columns("perturbed"):
            like = [x for x in about if all(to_time(y) for y in about[x][:20]) and x] or ["NAME"]
            ask = options.flag("time", like[-1])
            raise FileFormatError(
                f"{description.name}: no column is named 'time'; name one: {ask}."
            )
        time = _times(description, times[0]) if times else np.full(len(about), np.nan)
        design = pd.DataFrame({"series": _series(description, time), "time": time}, about.index)
        if times:
            _check_times(description, times[0], design)
    inputs = description.inputs
    for name in inputs:
        design[name] = _input(description, name)
    for name in description.columns("batch"):
        design["batch"] = _filled(description, name, about[name], "batch")
    _add_perturbed(description, design)
    return design


def split_restarts(description: Description, design: pd.DataFrame) -> pd.DataFrame:
    """Where nothing labels the samples, start a new series wherever the times start again."""
    if any(description.columns(role) for role in ("series", "replicate", "sample")):
        return design
    series = design["series"].astype(object)
    for name, time in design["time"].groupby(design["series"]):
        if (runs := series_from_restarts(time.to_numpy())) is not None:
            series[time.index] = (
                runs if description.files is None else [f"{name}, {k}" for k in runs]
            )
    return design.assign(series=series)


def make_index(design: pd.DataFrame) -> pd.MultiIndex:
    """Build the (series, time) index; whole times are integers."""
    time = design["time"]
    is_whole = (time == time.round()).all() and time.abs().max() < 2**53
    return pd.MultiIndex.from_arrays(
        [design["series"].infer_objects(), time.astype(int) if is_whole else time]
    )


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
    unit = min((time.seconds for time in times.values() if time.seconds), default=None)
    numbers = {}
    for label, time in times.items():
        if unit and time.number and not time.seconds:
            cause = f"{told.get(label, label)!r} has no unit, though other times do"
            raise description.error(cause, column, first[label])
        numbers[label] = time.number * (time.seconds // unit if unit and time.seconds else 1)
    return labels.map(numbers).to_numpy(float)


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
        distinct = labels.drop_duplicates()
        loose = distinct.map(lambda x: unicodedata.normalize("NFKC", x).casefold().rstrip("."))
        for row in loose.index[loose.duplicated()][:1]:
            other = distinct[loose == loose[row]].iloc[0]
            raise description.error(
                f"{other!r} and {labels[row]!r} may be one series or two", name, row
            )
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
    if description.columns("replicate"):
        return
    times = [to_time(label, description.decimal) for label in labels.unique()]
    again = design.duplicated(["series", "time"])
    if all(time and time.of_day for time in times):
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
        design["perturbed"] = description.about[name]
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


def ask_what_it_is(column: str, description: Description) -> str:
    """Say how to settle whether a column tells series or replicates apart."""
    options, series = description.options, ",".join([*description.columns("series"), column])
    return (
        "samples of the same time differ in this column. If it tells time courses apart, add "
        f"{options.flag('series', series)}; if replicates, {options.flag('replicate', column)}"
    )


def check_replicates(description: Description, design: pd.DataFrame, others: list[str]) -> None:
    """Refuse to take samples for replicates while some column may say that they are not."""
    about, options = description.about.loc[design.index], description.options
    series = design.groupby(list(design.filter(["series", "perturbed"]))).ngroup()
    replicate = [about[name] for name in description.columns("replicate")]
    for name in sorted(others, key=lambda name: about[name].nunique()):
        column = about[name]
        if not divides_replicates(
            column,
            series.to_numpy(),
            design["time"].to_numpy(),
            holds_words(column.unique()) or name in design,
        ):
            continue
        # A column that names the same replicates anew, such as their clones, is harmless.
        pairs = pd.concat([series, column, *replicate], axis=1, ignore_index=True).drop_duplicates()
        varying = pairs[pairs.groupby(0)[1].transform("nunique") > 1]
        if replicate and not any(varying.duplicated([0, k]).any() for k in (1, 2)):
            continue
        if not (options.series or options.replicate):
            raise description.error(ask_what_it_is(name, description), name)
        warn(
            DataWarning(
                f"{description.name}: samples that differ in the column {name!r} count as "
                "replicates."
            )
        )
