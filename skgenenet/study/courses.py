"""Measurements arranged by series and time, as the time-series estimators take them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_array

from skgenenet.arrays import Bools, Floats, Ints
from skgenenet.base.messages import listing
from skgenenet.base.timeline import Neighbours, fill_gaps, find_neighbours, positions
from skgenenet.exceptions import AssumedTimesWarning, warn
from skgenenet.study.frames import require_filled
from skgenenet.study.inputs import InputCoding, category_codes, find_categories
from skgenenet.study.names import GeneNames
from skgenenet.study.perturbations import FREE, Perturbations
from skgenenet.study.restarts import find_cycles, find_restarts, is_ordered
from skgenenet.study.study import Study
from skgenenet.study.tables import as_labels, check_numbers
from skgenenet.study.training import for_training

MIN_POINTS = 3


@dataclass(frozen=True)
class TimeCourses:
    """Measurements arranged by series and time.

    A *row* is a row of the user's table. A *point* is a distinct (series, time); points are sorted
    by series, then by time, and the rows that share one are replicates.

    Attributes
    ----------
    rows : ndarray of shape (n_rows, n_genes)
        The measurements in the user's order; NaN where missing.
    point : ndarray of shape (n_rows,)
        Each row's point.
    series, time : ndarray of shape (n_points,)
        Each point's series, numbered from 0, and its time.
    inputs : ndarray of shape (n_points, n_inputs)
        The external inputs as numbers; each holds until the next point.
    input_coding : InputCoding
    perturbations : Perturbations
        Of each point.
    genes, series_names : pandas.Index
        The user's labels.
    index : pandas.Index or None
        The user's row labels; None for an array.
    batch : pandas.Index or None
        Each row's batch.
    assumed_times : str or None
        If the data carry no times, what was assumed in their place, in words.
    is_ordered : bool
        False if there are no times, and the rows show no order either.
    n_steady : int
        The number of steady states. They come last, each as a series of one point at time 0.
    weights : ndarray of shape (n_rows, n_genes) or None
        Each measurement's relative precision, if they differ.
    """

    rows: Floats
    point: Ints
    series: Ints
    time: Floats
    inputs: Floats
    input_coding: InputCoding
    perturbations: Perturbations
    genes: pd.Index
    series_names: pd.Index
    index: pd.Index | None
    batch: pd.Index | None = None
    assumed_times: str | None = None
    is_ordered: bool = True
    n_steady: int = 0
    weights: Floats | None = None

    @cached_property
    def counts(self) -> Floats:
        """The number of measurements of each gene at each point, or their total weight."""
        return _sum_by_point(self._row_weights, self.point)

    @cached_property
    def values(self) -> Floats:
        """The mean over replicates of each gene at each point; NaN where there is none."""
        weighted = np.where(self._row_weights > 0, self.rows * self._row_weights, 0)
        with np.errstate(invalid="ignore"):
            return _sum_by_point(weighted, self.point) / self.counts

    @cached_property
    def _row_weights(self) -> Floats:
        return np.where(np.isnan(self.rows), 0.0, 1.0 if self.weights is None else self.weights)

    @cached_property
    def filled(self) -> Floats:
        """The standardised `values`, with their gaps interpolated."""
        return fill_gaps(self.values, self.time, self.first)

    @property
    def filled_rows(self) -> Floats:
        """The standardised `rows`, with each gap taken from `filled`."""
        return np.where(np.isnan(self.rows), self.filled[self.point], self.rows)

    @cached_property
    def first(self) -> Bools:
        """Whether each point starts its series."""
        return np.diff(self.series, prepend=-1) != 0

    @property
    def steady(self) -> Bools:
        """Whether each point is a steady state."""
        return np.arange(len(self.time)) >= len(self.time) - self.n_steady

    @cached_property
    def held(self) -> Bools:
        """Whether the experimenter set each gene at each point."""
        return self.perturbations.states_of(self.genes) != FREE

    @property
    def held_rows(self) -> Bools:
        """The same for each row."""
        return self.held[self.point]

    @property
    def is_judged(self) -> Bools:
        """Whether each gene was measured often enough without being set, to be a target."""
        return ((self.counts > 0) & ~self.held).sum(axis=0) >= MIN_POINTS

    @cached_property
    def slices(self) -> list[slice]:
        """The points of each series."""
        bounds = [*np.flatnonzero(self.first), len(self.time)]
        return [slice(int(start), int(stop)) for start, stop in pairwise(bounds)]

    @cached_property
    def gaps(self) -> Floats:
        """The time since the point before; 0 where a series starts."""
        return np.where(self.first, 0.0, np.diff(self.time, prepend=0))

    @cached_property
    def elapsed(self) -> Floats:
        """The time since the start of each point's series."""
        return self.time - self.time[self.first][self.series]

    @property
    def step(self) -> float:
        """The median time between neighbouring points; 1 if there are none."""
        return 1.0 if self.first.all() else float(np.median(self.gaps[~self.first]))

    def with_rows(self, rows: Floats) -> TimeCourses:
        """Return the same design with other measurements."""
        return replace(
            self, rows=rows, weights=None if rows.shape != self.rows.shape else self.weights
        )

    def of_genes(self, chosen: Bools) -> TimeCourses:
        """Return the same design with some of the genes."""
        if chosen.all():
            return self
        weights = None if self.weights is None else self.weights[:, chosen]
        return replace(self, rows=self.rows[:, chosen], genes=self.genes[chosen], weights=weights)

    def merged(self, into: Ints) -> TimeCourses:
        """Make each series a replicate of the series `into`, lined up by their starts."""
        leaders, series = np.unique(into[self.series], return_inverse=True)
        keys = np.c_[series, self.elapsed.round(6)]
        _, chosen, point = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        return replace(
            self,
            point=point.ravel()[self.point],
            series=series[chosen],
            time=(self.time[self.first][into[self.series]] + self.elapsed)[chosen],
            inputs=self.inputs[chosen],
            perturbations=self.perturbations.of_samples(chosen),
            series_names=self.series_names[leaders],
        )

    def neighbours(self) -> Neighbours:
        """Return what the other points of its series say of each of `values`."""
        return find_neighbours(self.values, self.time, self.first)

    @property
    def row_labels(self) -> pd.MultiIndex:
        """Each row's series and time."""
        time = np.where(self.steady, np.nan, self.time)[self.point]
        levels = [self.series_names[self.series[self.point]], time]
        return pd.MultiIndex.from_arrays(levels, names=["series", "time"])

    @cached_property
    def in_time(self) -> TimeCourses:
        """The same without the steady states."""
        return self.part(slice(0, len(self.time) - self.n_steady)) if self.n_steady else self

    def part(self, points: slice) -> TimeCourses:
        """Return the rows at a run of neighbouring points."""
        rows = (self.point >= points.start) & (self.point < points.stop)
        series = self.series[points]
        first, last = (series[0], series[-1]) if len(series) else (0, -1)
        return replace(
            self,
            rows=self.rows[rows],
            point=self.point[rows] - points.start,
            series=series - first,
            time=self.time[points],
            inputs=self.inputs[points],
            perturbations=self.perturbations.of_samples(points),
            series_names=self.series_names[first : last + 1],
            index=None if self.index is None else self.index[rows],
            batch=None if self.batch is None else self.batch[rows],
            n_steady=max(points.stop - (len(self.time) - self.n_steady), 0),
            weights=None if self.weights is None else self.weights[rows],
        )

    def label(self, rows: Floats) -> Floats | pd.DataFrame:
        """Label a (row, gene) result as the user's table was labelled."""
        if self.index is None:
            return rows
        return pd.DataFrame(rows, index=self.index, columns=self.genes)

    def require_dynamics(self) -> None:
        """Refuse data that say nothing about change, over time or between steady states."""
        if self.n_steady >= MIN_POINTS:
            return
        if (n_points := len(self.time) - self.n_steady) < MIN_POINTS:
            raise ValueError(
                f"At least {MIN_POINTS} time points{' or steady states' * bool(self.n_steady)} "
                f"are needed; found {max(n_points, self.n_steady)} "
                f"(n_samples={len(self.rows)})."
            )
        if self.first.all():
            raise ValueError(
                "At least one series needs 2 or more time points; each of these has only one."
            )


def read_courses(
    estimator: BaseEstimator,
    X: Any,
    *,
    series: ArrayLike | None = None,
    time: ArrayLike | None = None,
    inputs: Sequence[Hashable] | str | None = None,
    reset: bool,
    split_cycles: bool = False,
    steady_states: bool = False,
) -> TimeCourses:
    """Validate a time-series estimator's data and arrange it by series and time.

    Parameters
    ----------
    estimator : estimator
        Records the columns if `reset`, and checks them otherwise.
    X : DataFrame or array-like of shape (n_rows, n_columns), or Study
        Genes and inputs. A Study for training has been through `for_training`.
    series, time : array-like of shape (n_rows,), optional
        They take precedence over what `X` carries.
    inputs : list of column labels, optional
        The columns that are external inputs; positions for an array.
    reset : bool
        Whether this is the training data.
    split_cycles : bool, default=False
        Whether rows without times that show no jump, but repeat a pattern, are split into series.
    steady_states : bool, default=False
        Whether a row whose time is missing is a steady state, and `perturbed` names genes. If
        not, both are errors.

    Returns
    -------
    TimeCourses
    """
    names = as_labels(inputs)
    known = None if reset else estimator._training_columns
    if known is not None and not hasattr(X, "columns"):  # An array has its inputs by position.
        names = [known.get_loc(name) for name in names]
    study = Study.of(X, series=series, time=time, inputs=names, check_columns=reset)
    if reset and study is not X:
        study, notes = for_training(study)
        warn(*notes)
    rows = check_array(study.values, dtype=np.float64, ensure_all_finite="allow-nan")
    genes, external, coding = _match_training(estimator, study, reset)
    samples, perturbations = study.samples, Perturbations.none(len(rows))
    if "perturbed" in samples:
        perturbations = Perturbations.read(
            pd.Index(samples["perturbed"]), GeneNames.of(genes, study.attrs)
        )
    if len(perturbations.genes) and not steady_states:
        raise ValueError(
            f"{type(estimator).__name__} cannot hold genes fixed. Leave out the perturbed samples, "
            "or give the genotype as an input."
        )
    labels, times, assumed, ordered = samples["series"], samples["time"].to_numpy(), None, True
    if "time" not in study.stated:
        given = labels if "series" in study.stated else None
        labels, times, assumed, ordered = _assume_times(rows, given, split_cycles)
        warn(AssumedTimesWarning(assumed))
    elif not steady_states:
        require_filled(samples["time"])
    if "batch" in samples:
        require_filled(samples["batch"])
    steady, times = np.isnan(times), np.nan_to_num(times).astype(float)
    codes, series_names = _series_codes(labels, steady)
    codes, series_names = _separate_strains(codes, times, series_names, perturbations)
    keys, chosen, point = np.unique(
        np.c_[codes, times], axis=0, return_index=True, return_inverse=True
    )
    point, point_series = point.ravel(), keys[:, 0].astype(np.intp)
    _check_replicates(external, point, coding, series_names[point_series], keys[:, 1])
    return TimeCourses(
        rows=rows,
        point=point,
        series=point_series,
        time=keys[:, 1],
        inputs=coding.expand(_held_inputs(external, point, point_series, coding.names)),
        input_coding=coding,
        perturbations=perturbations.of_samples(chosen),
        genes=genes,
        series_names=series_names,
        index=study.index,
        batch=pd.Index(samples["batch"]) if "batch" in samples else None,
        assumed_times=assumed,
        is_ordered=ordered,
        n_steady=int(steady.sum()),
    )


def _match_training(
    estimator: BaseEstimator, study: Study, reset: bool
) -> tuple[pd.Index, Floats, InputCoding]:
    """Record or check the columns; return the genes, the inputs as numbers, and their coding."""
    columns = study.match_columns(estimator, reset)
    external = study.samples[study.inputs]
    if reset:
        estimator._input_categories = find_categories(external, study.inputs)
    categories = estimator._input_categories
    for name in external.columns.intersection(list(categories)):
        external[name] = category_codes(name, external[name], categories[name])
    check_numbers(external)
    numbers = external.to_numpy(float, na_value=np.nan)
    if np.isinf(numbers).any():
        raise ValueError("The inputs contain infinity.")
    at = study.columns.get_indexer(pd.Index(study.inputs, dtype=object))
    return columns.delete(at), numbers, InputCoding(columns[at], categories)


def _assume_times(
    rows: Floats, series: ArrayLike | None, split_cycles: bool
) -> tuple[ArrayLike, Ints, str, bool]:
    """Return the series and times of evenly spaced rows, those in words, and if they show order."""
    read_as = "evenly spaced in each series"
    if series is None:
        first = find_restarts(rows)
        if split_cycles and (cycles := find_cycles(rows)).sum() > first.sum():
            first |= cycles
        series, starts = np.cumsum(first), np.flatnonzero(first)
        read_as = "one evenly spaced series"
        if len(starts) > 1:
            read_as = f"{len(starts)} evenly spaced series, which start at rows {listing(starts)}"
            read_as += " (counting from 0)"
    codes = _series_codes(series, np.zeros(len(rows), bool))[0]
    order = np.argsort(codes, kind="stable")
    first, time = np.diff(codes[order], prepend=-1) != 0, np.empty(len(rows), int)
    time[order] = positions(first)
    text = (
        f"The data carry no times, so the rows are read as {read_as}. To give the times, use a "
        "DataFrame indexed by (series, time), or pass series= and time=. In a Pipeline, "
        'set_output(transform="pandas") keeps the index.'
    )
    return series, time, text, is_ordered(rows[order], first)


def _series_codes(series: ArrayLike, steady: Bools) -> tuple[Ints, pd.Index]:
    """Number the series in the order of their names; each `steady` row follows on its own."""
    codes, labels = np.empty(len(steady), np.intp), pd.Index(series)
    labels = labels.astype(object) if steady.any() else labels
    codes[~steady], names = labels[~steady].factorize(sort=True)
    if steady.any():
        codes[steady] = len(names) + np.arange(steady.sum())
        names = names.append(
            pd.Index([f"steady state in row {row}" for row in np.flatnonzero(steady)])
        )
    return codes, names.rename("series")


def _separate_strains(
    codes: Ints, times: Floats, names: pd.Index, perturbations: Perturbations
) -> tuple[Ints, pd.Index]:
    """Split each series in which samples of one time were perturbed differently."""
    if not len(perturbations.genes):
        return codes, names
    strains = perturbations.strains
    differ = pd.Series(strains).groupby([codes, times]).transform("nunique") > 1
    is_split = np.isin(codes, codes[differ])
    if not is_split.any():
        return codes, names
    _, rows, new = np.unique(
        np.c_[codes, strains * is_split], axis=0, return_index=True, return_inverse=True
    )
    labels = [
        f"{names[codes[row]]}, {perturbations.describe(row)}"
        if is_split[row] and strains[row]
        else names[codes[row]]
        for row in rows
    ]
    return new.ravel(), pd.Index(labels, name="series")


def _check_replicates(
    inputs: Floats, point: Ints, coding: InputCoding, series: pd.Index, time: Floats
) -> None:
    """Refuse rows that share a series and a time but were treated differently."""
    if len(time) == len(point):
        return
    by_point = pd.DataFrame(inputs).groupby(point)
    for at, column in np.argwhere(by_point.nunique().to_numpy() > 1)[:1]:
        rows, name = np.flatnonzero(point == at), coding.names[column]
        values = np.unique(inputs[rows, column][~np.isnan(inputs[rows, column])])
        shown = (
            coding.categories[name][values.astype(int)]
            if name in coding.categories
            else map("{:g}".format, values)
        )
        raise ValueError(
            f"Rows {listing(rows)} (counting from 0) are all series {series[at]} at time "
            f"{time[at]:g}, but their input {name!r} differs: "
            f"{listing(shown)}. Replicates share their "
            "inputs; give each condition a series of its own."
        )


def _held_inputs(by_row: Floats, point: Ints, series: Ints, names: pd.Index) -> Floats:
    """Return each point's inputs, which keep their last given value through the gaps."""
    inputs = np.full((len(series), len(names)), np.nan)
    np.fmax.at(inputs, point, by_row)
    if np.isnan(inputs).any():
        inputs = pd.DataFrame(inputs).groupby(series).ffill().to_numpy()
    unknown = np.isnan(inputs).any(axis=0)
    if unknown.any():
        raise ValueError(f"Input {names[unknown][0]!r} has no value at the start of a series.")
    return inputs


def _sum_by_point(rows: Floats | Bools, point: Ints) -> Floats:
    order = np.argsort(point, kind="stable")
    starts = np.flatnonzero(np.diff(point[order], prepend=-1))
    ordered = rows[order].astype(float, copy=False)
    return ordered if len(starts) == len(rows) else np.add.reduceat(ordered, starts, axis=0)
