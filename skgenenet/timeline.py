"""Series laid end to end: how a recursion advances them together, and how gaps are filled."""

import numpy as np

from skgenenet.arrays import Bools, Floats, Ints

Stage = tuple[slice | Ints, slice | Ints]


def stages(first: Bools) -> list[Stage]:
    """List the steps of series that advance together: the points left, and the points reached."""
    depth = positions(first)
    levels = np.split(np.argsort(depth, kind="stable"), np.cumsum(np.bincount(depth))[:-1])
    return [(_as_slice(points - 1), _as_slice(points)) for points in levels[1:]]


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


def _as_slice(points: Ints) -> slice | Ints:
    """Evenly spaced points index faster as a slice."""
    stride = points[1] - points[0] if len(points) > 1 else 1
    if len(points) > 2 and (np.diff(points) != stride).any():
        return points
    return slice(int(points[0]), int(points[-1]) + 1, int(stride))
