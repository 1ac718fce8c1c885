"""Series laid end to end: how a recursion advances them together, and how gaps are filled."""

from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Bools, Floats, Ints

type Stage = tuple[slice | Ints, slice | Ints]


def stages(first: Bools) -> list[Stage]:
    """List the steps of series that advance together: the points left, and the points reached."""
    depth = positions(first)
    levels = np.split(np.argsort(depth, kind="stable"), np.cumsum(np.bincount(depth))[:-1])
    return [(_as_slice(points - 1), _as_slice(points)) for points in levels[1:]]


def positions(first: Bools) -> Ints:
    """Return each point's number of steps from the start of its series; `first` marks those."""
    index = np.arange(len(first))
    return index - np.maximum.accumulate(index * first)


class Neighbours(NamedTuple):
    """What the other points of its series say of each (point, gene) value.

    Attributes
    ----------
    expected : ndarray
        On the line between the nearest values before and after, or the one of them that exists.
        NaN if the series has no other value.
    step : ndarray
        The largest change per step that the gene shows nearby, without this point.
    """

    expected: Floats
    step: Floats


def find_neighbours(values: Floats, time: Floats | Ints, first: Bools) -> Neighbours:
    """Look on both sides of each of the (point, gene) values, past any NaN."""
    n, index = len(first), np.arange(len(first))[:, None]
    complete = not np.isnan(values).any()
    seen = np.ones((n, 1), bool) if complete else ~np.isnan(values)
    # Row n stands for "none", and has no neighbours itself.
    before, after = np.full((2, n + 1, seen.shape[1]), n)
    before[1:n] = np.maximum.accumulate(np.where(seen, index, -1))[:-1]
    after[: n - 1] = np.minimum.accumulate(np.where(seen, index, n)[::-1])[-2::-1]
    series = np.r_[np.cumsum(first), -1]
    before, after = (
        np.where(series[x] == series[:, None], x % (n + 1), n) for x in (before, after)
    )
    padded, times = np.vstack([values, np.full(values.shape[1], np.nan)]), np.r_[time, np.nan]
    last, following = (np.take_along_axis(padded, x, 0) for x in (before, after))
    share = (times[:, None] - times[before]) / (times[after] - times[before])
    line = np.where(np.isnan(last), following, last)
    line = np.where(np.isnan(share), line, last + share * (following - last))
    into_last = np.take_along_axis(np.abs(padded - last), before, 0)
    from_following = np.take_along_axis(np.abs(following - padded), after, 0)
    step = np.fmax(np.abs(following - last) / 2, np.fmax(into_last, from_following))
    return Neighbours(line[:n], step[:n])


def fill_gaps(values: Floats, time: Floats | Ints, first: Bools) -> Floats:
    """Replace each NaN of standardised (point, gene) values by interpolation within its series.

    Beyond a gene's first and last value, those hold. In a series with none it gets 0, the mean.
    """
    filled, genes = values.copy(), np.isnan(values).any(axis=0)
    if genes.any():
        expected = np.nan_to_num(find_neighbours(values[:, genes], time, first).expected)
        filled[:, genes] = np.where(np.isnan(values[:, genes]), expected, values[:, genes])
    return filled


def _as_slice(points: Ints) -> slice | Ints:
    """Evenly spaced points index faster as a slice."""
    stride = points[1] - points[0] if len(points) > 1 else 1
    if len(points) > 2 and (np.diff(points) != stride).any():
        return points
    return slice(int(points[0]), int(points[-1]) + 1, int(stride))
