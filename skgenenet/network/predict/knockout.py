"""What becomes of the other genes when some are held at a level."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skgenenet.arrays import Floats, Ints
from skgenenet.inputs import InputCoding
from skgenenet.messages import listing
from skgenenet.network.data.scale import AMOUNTS
from skgenenet.network.predict.direct_effects import DirectEffects
from skgenenet.network.predict.dynamics import NetworkDynamics
from skgenenet.network.predict.long_run import long_run, spread_starts
from skgenenet.network.preparation import Preparation
from skgenenet.series import TimeCourses

# An outcome depends on the start if starts move it by this share of a gene's observed spread.
MIN_START_EFFECT = 0.5
# A silenced gene's Ct is this much above its highest: ten times less than it ever had.
SILENCING_CYCLES = np.log2(10)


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
    depends_on_start : bool
        Whether the outcome differs between the training states that it was run from, as in a
        switch. The other results are then averages over those states.
    """

    mean: pd.Series
    std: pd.Series
    change: pd.Series
    oscillates: bool
    depends_on_start: bool


def predict_knockout(
    dynamics: NetworkDynamics,
    direct: DirectEffects,
    preparation: Preparation,
    training: TimeCourses,
    held: pd.Series,
    silenced: Ints,
    inputs: Floats,
    seed: int,
) -> tuple[Knockout, list[str]]:
    """Run on from the `training` states, with genes `held` (NaN if free) and without; add notes.

    The regulators at the positions `silenced` lose their activity, measured or not.
    """
    starts = spread_starts(training.filled, dynamics.n_draws)
    fixed = preparation.scale.forward(held.to_numpy()[preparation.modelled])
    usual = long_run(dynamics, starts, inputs, np.full(len(fixed), np.nan), seed)
    perturbed = long_run(dynamics, starts, inputs, fixed, seed) if direct.trust else usual
    activities = np.where(direct.activities.genes >= 0, fixed[direct.activities.genes], np.nan)
    activities[silenced] = -np.inf
    shifts = direct.shifts(activities, starts[..., 0].size, seed).reshape(starts.shape)
    moved = usual.mean + direct.trust * (perturbed.mean - usual.mean) + shifts
    levels, usual_levels = (
        preparation.backward(mean, run.variance)[0].reshape(-1, len(held))
        for mean, run in [(moved, perturbed), (usual.mean, usual)]
    )
    levels = np.where(np.isnan(held), levels, held)
    # Measured from the first path, a held gene's mean is its level exactly, and its std is 0.
    offsets, change = levels - levels[0], (levels - usual_levels).mean(axis=0)
    columns = levels[0] + offsets.mean(axis=0), offsets.std(axis=0), change
    start_effect = np.ptp([perturbed.mean, usual.mean], axis=1).mean(axis=1).max(axis=0)
    unsettled = training.genes[direct.trust * start_effect > MIN_START_EFFECT]
    notes = []
    if oscillates := perturbed.oscillates and direct.trust > 0.5:
        notes.append(
            "The inferred system oscillates, so it has no steady level: these are averages "
            "over time."
        )
    if len(unsettled):
        notes.append(
            f"The outcome for {listing(unsettled)} depends on the state that the system starts "
            "from: these are averages over the training states."
        )
    mean, std, change = (pd.Series(column, held.index) for column in columns)
    return Knockout(mean, std, change, oscillates, len(unsettled) > 0), notes


def held_levels(
    genes: pd.Index, at: Ints, level: Any, preparation: Preparation, training: TimeCourses
) -> pd.Series:
    """Return the level of each gene that is held, and NaN for the others."""
    scale = preparation.kind
    if level is None and len(at) and scale == "log":
        raise ValueError(
            "The data are on a log scale, where 0 does not mean silenced: give the level at which "
            'to hold the genes. If they are no logarithms, fit with scale="linear", or with '
            'scale="ct" for qPCR cycle thresholds.'
        )
    if level is None and scale == "ct":
        lowest = np.fmin.reduce(training.rows)
        level = preparation.backward(lowest, 0 * lowest)[0][at] + SILENCING_CYCLES
    if isinstance(level, Mapping | pd.Series):
        level = [level.get(gene, np.nan) for gene in genes[at]]
    values = np.asarray(0.0 if level is None else level, dtype=float)
    if values.shape not in ((), at.shape) or not np.isfinite(values).all():
        raise ValueError("level must be a finite number, or one for each held gene.")
    if scale in AMOUNTS and (values < 0).any():
        raise ValueError(f"level cannot be negative on the {scale} scale.")
    held = np.full(len(genes), np.nan)
    held[at] = values
    return pd.Series(held, genes)


def constant_inputs(preparation: Preparation, training: TimeCourses, inputs: Any) -> Floats:
    """Return the inputs in the model's units. One that is not given is 0 if that occurred.

    Otherwise it is at its baseline, or at its only value.
    """
    coding, scale = training.input_coding, preparation.inputs
    if inputs is not None and not isinstance(inputs, Mapping | pd.Series):
        return scale.forward(coding.read(np.atleast_2d(inputs), 1)[0])
    given: dict[Hashable, Any] = {} if inputs is None else dict(inputs)
    if unknown := [name for name in given if name not in coding.names]:
        raise ValueError(f"The model has no inputs named {unknown}.")
    zero, seen = scale.forward(np.zeros(len(scale.unit))), training.inputs
    is_number = np.array([name not in coding.categories for name in coding.owners], bool)
    values = np.where(np.isclose(seen, zero).any(axis=0) & is_number, zero, seen.min(axis=0))
    if given:
        chosen = InputCoding(pd.Index(list(given), dtype=object), coding.categories)
        at = coding.columns.get_indexer(chosen.columns)
        values[at] = (chosen.read(given, 1)[0] - scale.baseline[at]) / scale.unit[at]
    return values
