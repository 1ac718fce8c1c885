"""From the user's measurements to those that the models see, and back."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from skgenenet.arrays import Bools, Floats, Ints
from skgenenet.dynamics.input_scale import InputScale
from skgenenet.measurement.batches import BatchOffsets
from skgenenet.measurement.observation import Weights, weigh
from skgenenet.measurement.offsets import MIN_GENES_FOR_WHOLE, SampleOffsets, remove_offsets
from skgenenet.measurement.quality import empty_samples, unusable_genes
from skgenenet.measurement.recognition import ScaleGuess, guess_scale
from skgenenet.measurement.scale import AMOUNTS, SCALES, Scale
from skgenenet.study.courses import TimeCourses
from skgenenet.study.perturbations import INACTIVE

# This share of a gene's mean is added in a fold change, so that silence is not infinitely low.
FOLD_FLOOR = 0.001


class DataQuality(NamedTuple):
    """What was found in the training data.

    Attributes
    ----------
    scale : ScaleGuess
    excluded : dict
        The genes that are not modelled, each with the reason.
    samples : DataFrame
        A row per row of the data: its `series` and `time`, its `size_factor` (1 without offsets),
        its `weight`, and the reason for which it was `set_aside`, if it was.
    wild : DataFrame
        The single values that were set aside: `gene`, `series`, `time` and `value`.
    """

    scale: ScaleGuess
    excluded: dict[Hashable, str]
    samples: pd.DataFrame
    wild: pd.DataFrame


@dataclass(frozen=True)
class Preparation:
    """What the training data decide about how any data are read.

    Attributes
    ----------
    kind : {"linear", "log", "counts", "ct"}
        The scale of the measurements.
    modelled : ndarray of shape (n_genes,)
        Whether each gene is modelled. The fields from `offsets` to `silent` cover only those.
    level : ndarray of shape (n_genes,)
        Each gene's mean, which is all that is predicted for the others.
    offsets : SampleOffsets or None
    batches : BatchOffsets or None
    scale : Scale
    silent : ndarray of shape (n_modelled,) or None
        The level of a gene that is knocked out, in the user's units. None if the scale is in doubt.
    inputs : InputScale
    step : float
        The median time step, which is the models' unit of time.
    """

    kind: str
    modelled: Bools
    level: Floats
    offsets: SampleOffsets | None
    batches: BatchOffsets | None
    scale: Scale
    silent: Floats | None
    inputs: InputScale
    step: float

    def offsets_of(self, courses: TimeCourses) -> Floats:
        """Return the (row, gene) offsets of samples and batches; none rests on a later time."""
        own, offsets = courses.of_genes(self.modelled), np.zeros(courses.rows.shape)
        if self.offsets is not None:
            offsets += self.offsets.of_rows(own, look_ahead=False)[:, None]
        if self.batches is not None:
            offsets[:, self.modelled] += self.batches.of_rows(own)
        return offsets

    def normalise(self, courses: TimeCourses) -> Floats:
        """Return all genes' values without their offsets."""
        return remove_offsets(courses.rows, self.offsets_of(courses), self.kind)

    def forward(self, courses: TimeCourses) -> TimeCourses:
        """Return the modelled genes, the times and the inputs in the models' units."""
        rows = self.normalise(courses)
        if self.kind == "counts":
            rows[empty_samples(courses)] = np.nan
        return self._in_model_units(courses.with_rows(rows).of_genes(self.modelled))

    def log_jacobian(self, courses: TimeCourses) -> Floats:
        """Return the log slope of `forward` at each measurement of a modelled gene."""
        offsets = self.offsets_of(courses)[:, self.modelled]
        rows = remove_offsets(courses.rows[:, self.modelled], offsets, self.kind)
        return np.log(np.abs(self.scale.derivative(rows))) - offsets * (self.kind in AMOUNTS)

    def backward(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """Return every gene's mean and standard deviation in the user's units."""
        means = np.tile(self.level, (*mean.shape[:-1], 1))
        stds = 0 * np.abs(means)
        means[..., self.modelled], stds[..., self.modelled] = self.scale.backward(mean, variance)
        return means, stds

    def log2_fold_change(self, levels: Floats, reference: Floats) -> Floats:
        """Compare every gene's levels in the user's units; 0 for a gene that has none."""
        change = reference - levels if self.kind == "ct" else levels - reference
        if self.kind in AMOUNTS:
            floor = FOLD_FLOOR * np.abs(self.level) + (self.kind == "counts") + np.finfo(float).tiny
            change = np.log2(levels.clip(0) + floor) - np.log2(reference.clip(0) + floor)
        return np.nan_to_num(change)

    def silent_levels(self) -> Floats:
        """Return every gene's level when it is knocked out, or ask for the scale."""
        if self.silent is None:
            raise ValueError(
                "These values could be logarithms, qPCR cycle thresholds or plain levels, so a "
                'silenced gene\'s level and its fold changes are unclear. Fit with scale="log" or '
                'scale="ct", or with scale="linear". Logarithms are to base 2: multiply log10 '
                "values by 3.32."
            )
        levels = np.nan_to_num(self.level) * (self.kind not in AMOUNTS)
        levels[self.modelled] = self.silent
        return levels

    def _in_model_units(self, courses: TimeCourses) -> TimeCourses:
        rows, inactive = courses.rows, _inactive(courses)
        if inactive.any():
            rows = np.where(inactive, self.silent_levels()[self.modelled], rows)
        return replace(
            courses,
            rows=self.scale.forward(rows),
            time=courses.time / self.step,
            inputs=self.inputs.forward(courses.inputs),
        )


def prepare_measurements(
    given: TimeCourses, scale: str, root: bool, pool_sizes: Ints | None = None
) -> tuple[Preparation, TimeCourses, DataQuality]:
    """Fit the model of the measurements; also return the training data in the models' units.

    With `root`, amounts are modelled by their square roots. Pools of cells, which have
    `pool_sizes`, weigh as much as they hold cells, and have neither offsets nor wild values.
    """
    guess = kind, _, _ = choose_scale(given, scale)
    empty = empty_samples(given)
    courses = given.with_rows(np.where(empty[:, None], np.nan, given.rows))
    courses, excluded = _usable(courses, kind, {})

    surely = scale == "counts"
    sample_offsets = SampleOffsets.learn(courses, kind, surely) if pool_sizes is None else None
    offsets: Floats = np.zeros(len(empty))
    if sample_offsets is not None:
        offsets = sample_offsets.of_rows(courses, look_ahead=True) * ~empty
        courses = courses.with_rows(remove_offsets(courses.rows, offsets[:, None], kind))
    elif kind == "counts" and not surely and len(courses.genes) < MIN_GENES_FOR_WHOLE:
        guess = ScaleGuess("linear", "they are a small panel that shows no library sizes")
        kind = guess.kind
    depth = np.exp(offsets) if kind == "counts" else None
    if pool_sizes is None:
        weights = weigh(courses, Scale.of(courses.rows, kind, root=True), depth)
    else:
        weights = Weights.of_pools(pool_sizes, len(courses.genes))

    judged = courses.genes
    rows = np.where(weights.set_aside, np.nan, courses.rows)
    # A gene may be flat once the offsets and its wild values are gone.
    courses, excluded = _usable(
        replace(courses, rows=rows, weights=weights.precision), kind, excluded
    )
    if sample_offsets is not None:
        sample_offsets = sample_offsets.of_genes(judged.isin(courses.genes))
    batches = BatchOffsets.learn(courses, kind)
    if batches is not None:
        courses = courses.with_rows(remove_offsets(courses.rows, batches.of_rows(courses), kind))

    # A gene's spread is that which its regulators have to explain.
    free = np.where(courses.held_rows, np.nan, courses.rows)
    varies = np.fmax.reduce(free) > np.fmin.reduce(free)
    gene_scale, step = Scale.of(np.where(varies, free, courses.rows), kind, root), given.step
    standard = replace(courses, rows=gene_scale.forward(courses.rows), time=courses.time / step)
    preparation = Preparation(
        kind=kind,
        modelled=given.genes.isin(courses.genes),
        level=np.ma.masked_invalid(given.rows).mean(axis=0).filled(np.nan),
        offsets=sample_offsets,
        batches=batches,
        scale=gene_scale,
        silent=None if guess.in_doubt else _silent_levels(courses, kind),
        inputs=InputScale.of(standard),
        step=step,
    )
    reasons = np.select(
        [empty, weights.shallow, weights.noisy],
        ["no gene was detected", "too few reads", "far from the neighbouring times in most genes"],
        "",
    )
    labels = given.row_labels.to_frame(index=False)
    samples = labels.assign(
        size_factor=np.exp(offsets)
        if kind in AMOUNTS
        else 2.0 ** (-offsets if kind == "ct" else offsets),
        weight=np.median(weights.precision, axis=1) * (reasons == ""),
        set_aside=reasons,
    )
    row, gene = np.nonzero(weights.wild)
    values = given.rows[row, given.genes.get_indexer(judged)[gene]]
    wild = labels.iloc[row].reset_index(drop=True).assign(gene=judged[gene], value=values)
    quality = DataQuality(guess, excluded, samples, wild)
    return preparation, preparation._in_model_units(courses), quality


def choose_scale(courses: TimeCourses, scale: str) -> ScaleGuess:
    """Check the scale that the user gave, or guess it."""
    if scale not in SCALES:
        raise ValueError(f"scale must be one of {SCALES}; got {scale!r}.")
    if scale == "counts" and (negative := (courses.rows < 0).any(axis=0)).any():
        gene = courses.genes[negative][0]
        raise ValueError(f"scale={scale!r} does not fit the negative values of {gene!r}.")
    return (
        ScaleGuess(scale, "you said so")
        if scale != "auto"
        else guess_scale(courses.rows, courses.values, courses.first)
    )


def _inactive(courses: TimeCourses) -> Bools:
    return (courses.perturbations.states_of(courses.genes) == INACTIVE)[courses.point]


def _silent_levels(courses: TimeCourses, kind: str) -> Floats:
    """Return 0 for amounts. Logarithms go tenfold below the lowest level, or as low as a mutant."""
    if kind in AMOUNTS:
        return np.zeros(len(courses.genes))
    sign = -1 if kind == "ct" else 1
    return sign * np.fmin.reduce(sign * courses.rows - np.log2(10) * ~courses.held_rows)


def _usable(
    courses: TimeCourses, kind: str, excluded: dict[Hashable, str]
) -> tuple[TimeCourses, dict[Hashable, str]]:
    excluded = excluded | unusable_genes(courses, kind)
    usable = ~courses.genes.isin(list(excluded))
    if not usable.any():
        raise ValueError(f"No gene can be modelled: {'; '.join(sorted(set(excluded.values())))}.")
    return courses.of_genes(usable), excluded
