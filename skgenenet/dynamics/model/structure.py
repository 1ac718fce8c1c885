"""The parts of the model that the data settle before any edge is sampled."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats
from skgenenet.dynamics.design import Design, Loads
from skgenenet.dynamics.input_scale import acts_before_start
from skgenenet.dynamics.model.factors import MAX_PANEL, SharedFactors
from skgenenet.dynamics.model.settings import Settings
from skgenenet.dynamics.responses import Responses
from skgenenet.dynamics.treatment import find_hidden_treatment
from skgenenet.study.courses import TimeCourses

SLOW_DECAY_FACTOR = 0.88


class Structure(NamedTuple):
    """The training design, how to build one for new data, and the settings that suit the data.

    `levels` holds the (point, gene) levels by which genes act as regulators.
    """

    design: Design
    levels: Floats
    loads: Loads
    factors: SharedFactors
    settings: Settings

    @classmethod
    def of(
        cls, courses: TimeCourses, settings: Settings, activities: Floats | None = None
    ) -> Structure:
        """Find the loads and the shared factors of standardised time courses."""
        if not courses.is_ordered:  # Such rows still correlate, which must not pass for an edge.
            settings = replace(
                settings, protein_delays=False, same_sample=False, negative_controls=False
            )
        hidden = find_hidden_treatment(courses) if settings.hidden_treatment else None
        # In a small panel, series that differ throughout may be the states of a switch.
        may_differ = len(courses.slices) > 1 and len(courses.genes) > MAX_PANEL
        if (persistence := settings.start_persistence) is None:
            persistence = _start_persistence(courses.in_time)
        has_offset = settings.series_offsets and may_differ
        loads = Loads(acts_before_start(courses), hidden, has_offset, persistence)
        factors, scores = SharedFactors.learn(courses, settings, activities)
        design = Design.of(courses, loads, scores)
        levels = design.levels
        if settings.denoise_mutants and courses.n_steady and courses.held.any():
            levels = Responses.of(courses).without_noise(courses).astype(np.float32)
        return cls(design, levels, loads, factors, settings)


def _start_persistence(courses: TimeCourses) -> float:
    """Return how much of the differences between the series' starts is left in their last thirds.

    It is near 1 if series start at rest, as mutants do, and near 0 if they start alike or relax.
    """
    if len(courses.slices) < 2:
        return 0.0
    starts = courses.filled[courses.first] - courses.filled[courses.first].mean(axis=0)
    thirds = [np.array_split(np.r_[points][::-1], 3)[0] for points in courses.slices]
    ends = [courses.filled[points].mean(axis=0) for points in thirds]
    left = (starts * ends).sum() / ((starts**2).sum() + 1e-9)
    # In a short series, so much is left even if the genes only relax slowly.
    by_chance = np.mean([SLOW_DECAY_FACTOR ** courses.elapsed[x].mean() for x in thirds])
    return float(np.clip((left - by_chance) / (1 - by_chance + 1e-9), 0, 1))
