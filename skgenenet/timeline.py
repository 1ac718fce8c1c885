"""Series laid end to end: how a recursion advances them together, and how gaps are filled."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from skgenenet.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Timeline:
    """Every series' first point, then every second point, and so on.

    Longer series come first, so the series that reach a stage are a prefix of those that reached
    the stage before, and no series is padded.

    Attributes
    ----------
    order : ndarray of shape (n_points,)
        Each point's position in series-by-series order.
    stages : list of slice
        The points at each position within their series.
    series : ndarray of shape (n_points,)
        Each point's series, numbered by falling length.
    previous : ndarray of shape (n_points,)
        The point before; a series' first point stands before itself.
    gaps : ndarray of shape (n_points,)
        The time since then.
    """

    order: Ints
    stages: list[slice]
    series: Ints
    previous: Ints
    gaps: Floats

    @classmethod
    def of(cls, gaps: Floats) -> "Timeline":
        """Reorder points given series by series, each series starting with a gap of 0."""
        first = gaps == 0
        series = np.cumsum(first) - 1
        position = positions(first)
        rank = np.argsort(np.argsort(-np.bincount(series), kind="stable"))[series]
        order = np.lexsort((rank, position))
        bounds = [0, *np.cumsum(np.bincount(position)).tolist()]
        stages = [slice(start, stop) for start, stop in pairwise(bounds)]
        return cls(
            order, stages, rank[order], np.argsort(order)[order - ~first[order]], gaps[order]
        )

    @property
    def n_series(self) -> int:
        """The number of series."""
        return self.stages[0].stop

    @property
    def first(self) -> Bools:
        """Whether each point starts its series."""
        return self.gaps == 0

    def sum_by_series(self, values: Floats) -> Floats:
        """Add up an array's rows within each series."""
        total = np.zeros((self.n_series, *values.shape[1:]), values.dtype)
        for stage in self.stages:
            total[: stage.stop - stage.start] += values[stage]
        return total


def positions(first: Bools) -> Ints:
    """Return each point's number of steps from the start of its series; `first` marks those."""
    index = np.arange(len(first))
    return index - np.maximum.accumulate(index * first)


def fill_gaps(values: Floats, time: Floats | Ints, first: Bools) -> Floats:
    """Replace each NaN of standardised (point, gene) values by interpolation within its series.

    Beyond a gene's first and last value, those hold. In a series with none it gets 0, the mean.
    """
    missing = np.isnan(values)
    filled, genes = np.where(missing, 0.0, values), np.flatnonzero(missing.any(axis=0))
    index, series = np.arange(len(first))[:, None], np.cumsum(first)
    before = np.maximum.accumulate(np.where(missing[:, genes], 0, index))
    after = np.minimum.accumulate(np.where(missing[:, genes], index[-1], index)[::-1])[::-1]
    has_before, has_after = (
        ~missing[side, genes] & (series[side] == series[index]) for side in (before, after)
    )
    span = time[after] - time[before]
    share = np.divide(time[index] - time[before], span, out=np.zeros(span.shape), where=span > 0)
    share = np.where(has_before & has_after, share, has_after)
    line = (1 - share) * filled[before, genes] + share * filled[after, genes]
    filled[:, genes] = line * (has_before | has_after)
    return filled
