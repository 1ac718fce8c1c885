"""Time courses as the default method reads them, hidden treatments included."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats
from skgenenet.network.model.kalman import UNHEARD
from skgenenet.series import TimeCourses
from skgenenet.timeline import Timeline

MIN_ALIKE_SERIES = 4
MIN_ALIKE_POINTS = 5
# Series that differ this much at the start, relative to later, are relaxing, not being driven.
MAX_START_SPREAD = 0.5


class HiddenTreatment(NamedTuple):
    """A time course, shared by all series, that drives some genes in each."""

    times: Floats
    strength: Floats  # on the way to each time


class Design(NamedTuple):
    """Arrays with the points in the timeline's order.

    Attributes
    ----------
    timeline : Timeline
    levels : ndarray of shape (n_points, n_genes)
        The measurements, with gaps interpolated.
    relative_noise : ndarray of shape (n_points, n_genes)
        One over the number of replicates; `UNHEARD` in the gaps.
    inputs : ndarray of shape (n_inputs, n_points)
        The inputs on the way to each point; 0 before a series starts.
    loads : ndarray of shape (n_effects, n_points)
        What acts differently in each series: the inputs, or else a hidden treatment.
    """

    timeline: Timeline
    levels: Floats
    relative_noise: Floats
    inputs: Floats
    loads: Floats


def arrange(courses: TimeCourses, hidden: HiddenTreatment | None, dtype: type) -> Design:
    """Put time courses in the timeline's order."""
    timeline = Timeline.of(courses.gaps)
    order = timeline.order
    inputs = courses.inputs[order][timeline.previous].T * ~timeline.first
    loads = loads_of(inputs, courses.time[order], hidden) * ~timeline.first
    noise = 1 / np.maximum(courses.counts[order], 1 / UNHEARD)
    arrays = (courses.filled[order], noise, inputs, loads)
    return Design(timeline, *(np.ascontiguousarray(array, dtype) for array in arrays))


def loads_of(inputs: Floats, times: Floats, hidden: HiddenTreatment | None) -> Floats:
    """Return the (effect, point) loads. A hidden treatment keeps its last strength."""
    return inputs if hidden is None else np.interp(times, *hidden)[None]


def find_hidden_treatment(courses: TimeCourses) -> HiddenTreatment | None:
    """Look for the time course of a treatment that the user has not named.

    Series that start alike and then part ways have been driven apart. The leading pattern over
    time of those differences, across all genes, tells when.
    """
    schedules = [tuple(courses.time[points]) for points in courses.slices]
    times, n_alike = Counter(schedules).most_common(1)[0]
    if courses.inputs.any() or n_alike < MIN_ALIKE_SERIES or len(times) < MIN_ALIKE_POINTS:
        return None
    values = courses.filled
    alike = [values[at] for at, own in zip(courses.slices, schedules, strict=True) if own == times]
    differences = np.hstack(alike - np.mean(alike, axis=0))
    spread = np.abs(_leading_pattern(differences))
    if spread[0] > MAX_START_SPREAD * spread.max():
        return None
    kept = 0.5 ** np.diff(times)[:, None]
    strength = _leading_pattern(differences[1:] - kept * differences[:-1]) * 0.5 / (1 - kept[:, 0])
    return HiddenTreatment(np.array(times[1:]), strength / np.abs(strength).max())


def _leading_pattern(table: Floats) -> Floats:
    return np.linalg.svd(table, full_matrices=False)[0][:, 0]
