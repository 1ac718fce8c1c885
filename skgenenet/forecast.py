"""What every time-series estimator's forecast takes and returns."""

from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar

from skgenenet.arrays import Floats
from skgenenet.series import TimeCourses

MAX_STEPS = 100_000


class Forecast(NamedTuple):
    """Predicted trajectories.

    Attributes
    ----------
    mean, std : DataFrame
        A column per gene. Rows are labelled by time, or by (series, time) for several series.
    """

    mean: pd.DataFrame
    std: pd.DataFrame


def forecast_each_series(
    history: TimeCourses,
    n_steps: int,
    step: float,
    inputs: Any,
    simulate: Callable[[slice, Floats], tuple[Floats, Floats]],
) -> Forecast:
    """Continue each series of a history and label the result.

    Parameters
    ----------
    history : TimeCourses
        The series to continue.
    n_steps : int
        The number of forecast times.
    step : float
        The time between them.
    inputs : DataFrame, mapping, array-like or None
        Row k holds the inputs at the k-th forecast time. None keeps their last values.
    simulate : callable
        Takes one series' points and the (n_steps, n_inputs) inputs that drive each step, the first
        of them the history's last. Returns the mean and std, each (n_steps, n_genes).

    Returns
    -------
    Forecast
    """
    check_scalar(n_steps, "n_steps", Integral, min_val=1, max_val=MAX_STEPS)
    future = None if inputs is None else read_inputs(inputs, history.input_names, n_steps)
    means, stds = [], []
    for points in history.slices:
        drives = np.tile(history.inputs[points][-1], (n_steps, 1))
        if future is not None:
            drives[1:] = future[:-1]
        times = pd.Index(history.time[points][-1] + step * np.arange(1, n_steps + 1), name="time")
        mean, std = simulate(points, drives)
        means.append(pd.DataFrame(mean, index=times, columns=history.genes))
        stds.append(pd.DataFrame(std, index=times, columns=history.genes))
    if len(means) == 1:
        return Forecast(means[0], stds[0])
    return Forecast(*(pd.concat(parts, keys=history.series_names) for parts in (means, stds)))


def read_inputs(inputs: Any, names: pd.Index, n_rows: int) -> Floats:
    """Return the values of the named inputs as an (n_rows, n_inputs) array."""
    if names.empty:
        raise ValueError("inputs were given, but the model was fitted without any.")
    if isinstance(inputs, pd.DataFrame | Mapping):
        if absent := [name for name in names if name not in inputs]:
            raise ValueError(f"inputs lacks {absent}.")
        columns = [np.asarray(inputs[name], dtype=float) for name in names]
    else:
        table = np.asarray(inputs, dtype=float)
        columns = list(table.T) if table.ndim == 2 else [table]
    if len(columns) != len(names) or any(c.shape not in ((), (n_rows,)) for c in columns):
        raise ValueError(f"inputs needs {n_rows} rows and a column for each of {list(names)}.")
    values = np.column_stack([np.broadcast_to(column, n_rows) for column in columns])
    if not np.isfinite(values).all():
        raise ValueError("inputs must be finite numbers.")
    return values
