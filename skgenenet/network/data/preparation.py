"""From the user's measurements to those that the models see, and back."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from skgenenet.arrays import Bools, Floats, Ints
from skgenenet.messages import listing
from skgenenet.network.data.scale import (
    SCALES,
    Scale,
    depth_jumps,
    depth_reference,
    depths,
    recognise_scale,
)
from skgenenet.network.edges import EdgeEstimates
from skgenenet.series import MIN_POINTS, TimeCourses

ROUNDING = 1e-12


@dataclass(frozen=True)
class Preparation:
    """What the training data decide about how any data are read.

    Attributes
    ----------
    kind : {"linear", "log", "counts"}
        The scale of the measurements.
    reference : ndarray of shape (n_genes,) or None
        For counts, the typical sample to whose depth all are brought.
    modelled : ndarray of shape (n_genes,)
        The genes that are modelled.
    excluded : dict
        Why each of the others is not.
    level : ndarray of shape (n_genes,)
        Each gene's mean, which is all that is predicted for an excluded one.
    scale : Scale
        Of the modelled genes.
    step : float
        The median time step, which is the models' unit of time.
    input_range : ndarray of shape (n_inputs,)
        The models' unit for each input.
    """

    kind: str
    reference: Floats | None
    modelled: Bools
    excluded: dict[Hashable, str]
    level: Floats
    scale: Scale
    step: float
    input_range: Floats

    @classmethod
    def of(cls, courses: TimeCourses, kind: str, root: bool) -> "Preparation":
        """Learn from training data. With `root`, amounts are modelled by their square roots."""
        if kind not in SCALES:
            raise ValueError(f"scale must be one of {SCALES}; got {kind!r}.")
        excluded = _unusable(courses)
        modelled = ~courses.genes.isin(list(excluded))
        if not modelled.any():
            reasons = "; ".join(sorted(set(excluded.values())))
            raise ValueError(f"No gene can be modelled: {reasons}.")
        rows = courses.rows[:, modelled]
        if kind == "auto":
            kind = guess_scale(courses)
        elif kind != "log" and (negative := (rows < 0).any(axis=0)).any():
            gene = courses.genes[modelled][negative][0]
            raise ValueError(f"scale={kind!r} does not fit the negative values of {gene!r}.")
        reference = depth_reference(rows) if kind == "counts" else None
        if reference is not None:
            rows = rows / depths(rows, reference)[:, None]
        scale = Scale.of(rows, root and kind != "log")
        # A gene that only follows the depth is flat by now.
        scale = replace(scale, spread=np.maximum(scale.spread, ROUNDING * np.abs(scale.centre)))
        level = np.ma.masked_invalid(courses.rows).mean(axis=0).filled(np.nan)
        span = np.ptp(np.vstack([courses.inputs, np.zeros(len(courses.input_names))]), axis=0)
        input_range = np.where(span > 0, span, 1.0)
        return cls(kind, reference, modelled, excluded, level, scale, courses.step, input_range)

    def depths(self, courses: TimeCourses) -> Floats:
        """Return each row's relative library size as a column; 1 unless the data are counts."""
        if self.reference is None:
            return np.ones((len(courses.rows), 1))
        return depths(courses.rows[:, self.modelled], self.reference)[:, None]

    def forward(self, courses: TimeCourses) -> TimeCourses:
        """Return the modelled genes, the times and the inputs in the models' units."""
        return replace(
            courses,
            rows=self.scale.forward(courses.rows[:, self.modelled] / self.depths(courses)),
            genes=courses.genes[self.modelled],
            time=courses.time / self.step,
            inputs=courses.inputs / self.input_range,
        )

    def log_jacobian(self, courses: TimeCourses) -> Floats:
        """Return the log slope of `forward` at each measurement of a modelled gene."""
        depth = self.depths(courses)
        return np.log(self.scale.derivative(courses.rows[:, self.modelled] / depth) / depth)

    def backward(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """Return every gene's mean and standard deviation in the user's units."""
        means = np.tile(self.level, (*mean.shape[:-1], 1))
        stds = 0 * np.abs(means)
        means[..., self.modelled], stds[..., self.modelled] = self.scale.backward(mean, variance)
        return means, stds

    def edges_back(self, estimates: EdgeEstimates, regulators: Ints) -> EdgeEstimates:
        """Return estimates in the user's units, for the genes at `regulators` and all targets."""
        rows = self.modelled[regulators]
        per_unit = self.scale.typical_derivative
        of_regulator = per_unit[np.cumsum(self.modelled)[regulators[rows]] - 1, None]
        estimates = estimates._replace(slope=estimates.slope * of_regulator / per_unit)
        if self.modelled.all():
            return estimates
        whole = [
            np.zeros((len(regulators), len(self.modelled)), table.dtype) for table in estimates
        ]
        for table, part in zip(whole, estimates, strict=True):
            table[np.ix_(rows, self.modelled)] = part
        return EdgeEstimates(*whole)

    def notes(self, courses: TimeCourses) -> list[str]:
        """Return what the user should know of how the training data were read."""
        reasons = pd.Series(self.excluded, dtype=object)
        notes = [
            f"No edges for {listing(genes.index)}: {reason}."
            for reason, genes in reasons.groupby(reasons)
        ]
        if self.kind == "counts":
            depth = self.depths(courses)
            notes.append(
                "The values are read as counts and normalised for library size, which varies "
                f"{depth.max() / depth.min():.1f}-fold. Choose the linear scale to prevent that."
            )
        return notes


def guess_scale(courses: TimeCourses) -> str:
    """Say what the values are, judging by the genes that can be modelled."""
    modelled = ~courses.genes.isin(list(_unusable(courses)))
    kind = recognise_scale(courses.rows[:, modelled]) if modelled.any() else "linear"
    if kind == "linear" and depth_jumps(courses.values[:, modelled], ~courses.first):
        return "counts"
    return kind


def _unusable(courses: TimeCourses) -> dict[Hashable, str]:
    seen = (courses.counts > 0).sum(axis=0)
    low, high = np.fmin.reduce(courses.rows), np.fmax.reduce(courses.rows)
    reasons = np.select(
        [seen == 0, high - low <= ROUNDING * np.abs(high), seen < MIN_POINTS],
        [
            "all values are missing",
            "the level never changes",
            f"fewer than {MIN_POINTS} time points have a value",
        ],
        "",
    )
    return {
        gene: str(reason) for gene, reason in zip(courses.genes, reasons, strict=True) if reason
    }
