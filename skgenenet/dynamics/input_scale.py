"""Inputs in the model's units: 0 at their baseline, and at most 1 in size."""

from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Bools, Floats
from skgenenet.dynamics.treatment import TYPICAL_DECAY_FACTOR
from skgenenet.study.courses import TimeCourses

# The top of an input's range is the baseline if series differ this many times more at the bottom.
MIN_CONTRAST = 1.3


class InputScale(NamedTuple):
    """Each input column's baseline, and its signed range from there."""

    baseline: Floats
    unit: Floats

    @classmethod
    def of(cls, courses: TimeCourses) -> InputScale:
        """Find the baselines, given standardised genes.

        An input may act differently in each series, so its baseline is the end of its range at
        which the genes are calmer. A constant input counts as switched on when each series starts.
        """
        low, high = courses.inputs.min(axis=0), courses.inputs.max(axis=0)
        later = np.flatnonzero(~courses.first)
        decay_factor = TYPICAL_DECAY_FACTOR ** courses.gaps[later, None]
        driven = courses.filled[later] - decay_factor * courses.filled[later - 1]
        owners, flipped = courses.input_coding.owners, np.zeros(len(low), bool)
        for k in np.flatnonzero(high > low):
            is_high = courses.inputs[later - 1, k] > (low[k] + high[k]) / 2
            if owners.count(owners[k]) == 1 and min(is_high.sum(), (~is_high).sum()) > 2:
                at_low, at_high = (driven[at].var(axis=0).mean() for at in (~is_high, is_high))
                flipped[k] = at_low > MIN_CONTRAST * at_high
        baseline = np.where(high > low, np.where(flipped, high, low), 0.0)
        unit = np.where(flipped, low, high) - baseline
        return cls(baseline, np.where(unit == 0, 1.0, unit))

    def forward(self, inputs: Floats) -> Floats:
        """Map the user's values to the model's."""
        return (inputs - self.baseline) / self.unit


def acts_before_start(courses: TimeCourses) -> Bools:
    """Say of each input whether it is fixed for each series, and shows from their first samples."""
    if courses.first.all():
        return np.ones(courses.inputs.shape[1], bool)
    courses = courses.in_time
    at_start, later = courses.inputs[courses.first], ~courses.first
    is_fixed = (courses.inputs == at_start[courses.series]).all(axis=0)
    centred = courses.inputs - at_start.mean(axis=0)
    first, rest = (
        centred[at].T @ (courses.filled[at] - courses.filled[at].mean(axis=0)) / at.sum()
        for at in (courses.first, later)
    )
    # The genes that the input moves most decide.
    return is_fixed & ((first * rest**3).sum(axis=1) > (rest**4).sum(axis=1) / 2)
