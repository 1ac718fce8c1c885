"""An order of time points in which a recursion over time advances all series at once."""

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
        position = np.arange(len(gaps)) - np.flatnonzero(first)[series]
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
