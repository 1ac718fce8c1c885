"""What becomes of the other genes when some are held at a level."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skgenenet.arrays import Floats, Ints
from skgenenet.forecast import read_inputs
from skgenenet.network.data.preparation import Preparation
from skgenenet.network.predict.simulation import Dynamics, long_run
from skgenenet.series import TimeCourses


class Knockout(NamedTuple):
    """Long-run levels with some genes held.

    Attributes
    ----------
    mean, std : Series
        Each gene's average level, and the uncertainty of that average.
    change : Series
        The difference from the average level with no gene held.
    oscillates : bool
        Whether the system keeps swinging, so that the averages are no steady levels.
    """

    mean: pd.Series
    std: pd.Series
    change: pd.Series
    oscillates: bool


def predict_knockout(
    dynamics: Dynamics,
    preparation: Preparation,
    training: TimeCourses,
    held: Floats,
    inputs: Floats,
    seed: int,
) -> Knockout:
    """Run on from the first training sample, with genes `held` (NaN if free) and without."""
    start, drives = (
        preparation.forward(training.part(slice(0, 1))),
        inputs / preparation.input_range,
    )

    def settle(held: Floats) -> tuple[Floats, bool]:
        fixed = preparation.scale.forward(held[preparation.kept])
        mean, variance, oscillates = long_run(dynamics, start, drives, fixed, seed)
        return np.where(np.isnan(held), preparation.backward(mean, variance)[0], held), oscillates

    (levels, oscillates), (usual, _) = settle(held), settle(np.full_like(held, np.nan))
    # Measured from the first path, a held gene's mean is its level exactly, and its std is 0.
    offsets = levels - levels[0]
    columns = levels[0] + offsets.mean(axis=0), offsets.std(axis=0), (levels - usual).mean(axis=0)
    mean, std, change = (pd.Series(column, training.genes) for column in columns)
    return Knockout(mean, std, change, oscillates)


def held_levels(genes: pd.Index, at: Ints, level: Any, scale: str) -> Floats:
    """Return the level of each gene that is held, and NaN for the others."""
    if level is None and len(at) and scale == "log":
        raise ValueError(
            "The data are on a log scale, where 0 does not mean silenced: give the level at which "
            'to hold the genes, or fit with scale="linear" if they are not logarithms.'
        )
    if isinstance(level, Mapping | pd.Series):
        level = [level.get(gene, np.nan) for gene in genes[at]]
    values = np.asarray(0.0 if level is None else level, dtype=float)
    if values.shape not in ((), at.shape) or not np.isfinite(values).all():
        raise ValueError("level must be a finite number, or one for each held gene.")
    if scale != "log" and (values < 0).any():
        raise ValueError(f"level cannot be negative on the {scale} scale.")
    held = np.full(len(genes), np.nan)
    held[at] = values
    return held


def constant_inputs(names: pd.Index, inputs: Any) -> Floats:
    """Return each input's value; 0 for those that are not given."""
    if inputs is None:
        return np.zeros(len(names))
    if not isinstance(inputs, Mapping | pd.Series):
        return read_inputs(np.atleast_2d(inputs), names, 1)[0]
    given: dict[Hashable, Any] = dict(inputs)
    if unknown := [name for name in given if name not in names]:
        raise ValueError(f"The model has no inputs named {unknown}.")
    return (
        read_inputs(dict.fromkeys(names, 0.0) | given, names, 1)[0]
        if given
        else np.zeros(len(names))
    )
