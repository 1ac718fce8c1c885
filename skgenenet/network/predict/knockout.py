"""What becomes of the other genes when some are held at a level."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skgenenet.arrays import Floats, Ints
from skgenenet.base.messages import listing
from skgenenet.measurement.preparation import Preparation
from skgenenet.measurement.scale import AMOUNTS
from skgenenet.network.predict.interventions import Intervention, Outcome, Simulator
from skgenenet.study.courses import TimeCourses
from skgenenet.study.inputs import InputCoding

# An outcome depends on the start if starts move it by this share of a gene's observed spread.
MIN_START_EFFECT = 0.5
# The error of any predicted change, as a share of it.
CHANGE_ERROR = 0.22
# Beyond the data, a regulator may move a target by this share of the target's observed range,
# whatever its curve within them. An interval allows for that even if the edge is this unlikely.
CURVE_ERROR, NOTABLE_PROBABILITY = 0.75, 0.02


class Knockout(NamedTuple):
    """Long-run levels with some genes held.

    Attributes
    ----------
    mean, std : Series
        Each gene's average level, and the uncertainty of that average. It covers the doubt about
        the edges and their curves, and is large where a regulator leaves its observed range.
    change : Series
        The difference from the average level with no gene held.
    oscillates : bool
        Whether the system keeps swinging, so that the averages are no steady levels.
    depends_on_start : bool
        Whether the outcome differs between the training states that it was run from, as in a
        switch. The other results are then averages over those states.
    log2_fold_change : Series
        The same change, as a ratio. Values on a log scale are taken to be log2.
    """

    mean: pd.Series
    std: pd.Series
    change: pd.Series
    oscillates: bool
    depends_on_start: bool
    log2_fold_change: pd.Series


def predict_knockout(
    simulator: Simulator,
    preparation: Preparation,
    held: pd.Series,
    intervention: Intervention,
    probability: Callable[[Ints], Floats],
    label: Callable[[pd.Index], list[str]],
) -> tuple[Knockout, list[str]]:
    """Predict an intervention, in which all genes are `held` at the user's level or NaN; add notes.

    `probability` gives the edges from some of the regulators to the modelled genes, and `label`
    the names of genes in notes.
    """
    (outcome,) = simulator.outcomes([intervention])
    usual, trust = simulator.usual, simulator.trust
    doubt = outcome.doubt
    if simulator.programme_weight < 1:
        error = _model_error(simulator, intervention, outcome, probability)
        doubt = doubt + (1 - simulator.programme_weight) * error
    doubt = doubt / (1 + doubt * outcome.precision) + outcome.error
    paths = preparation.backward(outcome.levels, outcome.swing)[0].reshape(-1, len(held))
    beyond_paths = preparation.backward(outcome.levels.mean(axis=(0, 1)), doubt)[1]
    is_held = held.notna().to_numpy()
    mean = np.where(is_held, held, paths.mean(axis=0))
    std = np.where(is_held, 0, np.hypot(paths.std(axis=0), beyond_paths))
    usual_mean = mean_levels(usual, preparation)
    start_effect = np.ptp([outcome.levels, usual.levels], axis=1).mean(axis=1).max(axis=0)
    unsettled = simulator.training.genes[trust * start_effect > MIN_START_EFFECT]
    notes = []
    if oscillates := outcome.oscillates and trust > 0.5:
        notes.append(
            "The inferred system oscillates, so it has no steady level: these are averages "
            "over time."
        )
    if len(unsettled):
        notes.append(
            f"The outcome for {listing(label(unsettled))} depends on the state that the system "
            "starts from: these are averages over the training states."
        )
    columns = mean, std, mean - usual_mean, preparation.log2_fold_change(mean, usual_mean)
    mean, std, change, fold = (pd.Series(column, held.index) for column in columns)
    return Knockout(mean, std, change, oscillates, len(unsettled) > 0, fold), notes


def mean_levels(outcome: Outcome, preparation: Preparation) -> Floats:
    """Return every gene's level in the user's units, averaged over the paths."""
    return preparation.backward(outcome.levels, outcome.swing)[0].mean(axis=(0, 1))


def _model_error(
    simulator: Simulator,
    intervention: Intervention,
    outcome: Outcome,
    probability: Callable[[Ints], Floats],
) -> Floats:
    """Return the variance that the draws lack, since they all take the model to be true."""
    novelty = simulator.novelty(intervention, outcome)
    edges = probability(beyond := np.flatnonzero(novelty))
    exposure = novelty[beyond] @ (edges / (edges + NOTABLE_PROBABILITY))
    change = (outcome.levels - simulator.usual.levels).mean(axis=(0, 1))
    curves = CURVE_ERROR * np.ptp(simulator.training.filled, axis=0)
    return (CHANGE_ERROR * change) ** 2 + curves**2 * exposure / (1 + exposure)


def held_levels(genes: pd.Index, at: Ints, level: Any, preparation: Preparation) -> pd.Series:
    """Return the level of each gene that is held, and NaN for the others."""
    if level is None:
        level = preparation.silent_levels()[at] if len(at) else 0.0
    if isinstance(level, Mapping | pd.Series):
        level = [level.get(gene, np.nan) for gene in genes[at]]
    values = np.asarray(level, dtype=float)
    if values.shape not in ((), at.shape) or not np.isfinite(values).all():
        raise ValueError("level must be a finite number, or one for each held gene.")
    if preparation.kind in AMOUNTS and (values < 0).any():
        raise ValueError(f"level cannot be negative on the {preparation.kind} scale.")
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
