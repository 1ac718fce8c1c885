"""The time course of a treatment that the user has not named."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats
from skgenenet.base.standardisation import principal_components
from skgenenet.study.courses import TimeCourses

MIN_ALIKE_SERIES = 4
MIN_ALIKE_POINTS = 5
# Series that differ this much at the start, relative to later, are relaxing, not being driven.
MAX_START_SPREAD = 0.5
TYPICAL_DECAY_FACTOR = 0.5
# The treatment must explain this many times what the leading pattern of white noise would.
MIN_PROMINENCE = 2.0


class HiddenTreatment(NamedTuple):
    """A time course, shared by all series, that drives some genes in each.

    Attributes
    ----------
    elapsed : ndarray
        Times since the start of a series.
    strength : ndarray
        The treatment on the way to each of them, at most 1 in size.
    """

    elapsed: Floats
    strength: Floats


def find_hidden_treatment(courses: TimeCourses) -> HiddenTreatment | None:
    """Look for a treatment in standardised time courses that have no inputs.

    Series that start alike and then part ways have been driven apart. The leading pattern over
    time of those differences, across all genes, tells when.
    """
    strains = courses.perturbations.strains
    series = [points for points in courses.slices if not courses.steady[points.start]]
    if courses.inputs.size or not series:
        return None
    # Mutants part ways for a reason that is known.
    designs = [(tuple(courses.elapsed[x].round(6)), tuple(strains[x])) for x in series]
    common, n_alike = Counter(designs).most_common(1)[0]
    if n_alike < MIN_ALIKE_SERIES or len(times := common[0]) < MIN_ALIKE_POINTS:
        return None
    alike = [courses.filled[x] for x, one in zip(series, designs, strict=True) if one == common]
    differences = np.hstack([*(alike - np.mean(alike, axis=0))])
    spread = np.abs(principal_components(differences)[0][:, 0])
    if spread[0] > MAX_START_SPREAD * spread.max():
        return None
    decay_factor = TYPICAL_DECAY_FACTOR ** np.diff(times)
    driven = differences[1:] - decay_factor[:, None] * differences[:-1]
    patterns, prominence = principal_components(driven)
    if not prominence[0] > MIN_PROMINENCE:
        return None
    strength = patterns[:, 0] / (1 - decay_factor)
    return HiddenTreatment(np.array(times[1:]), strength / strength[np.abs(strength).argmax()])
