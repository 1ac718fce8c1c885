"""What every time-series estimator's forecast takes and returns."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar

from skgenenet.arrays import Floats
from skgenenet.study.courses import TimeCourses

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
    future = None if inputs is None else history.input_coding.read(inputs, n_steps)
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
