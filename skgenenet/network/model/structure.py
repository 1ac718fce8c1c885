"""The parts of the model that the data settle before any edge is sampled."""

from dataclasses import replace
from typing import NamedTuple

from skgenenet.network.data.design import Design, Loads
from skgenenet.network.data.input_scale import acts_before_start
from skgenenet.network.data.treatment import find_hidden_treatment
from skgenenet.network.model.factors import MAX_PANEL, SharedFactors
from skgenenet.network.model.settings import Settings
from skgenenet.series import TimeCourses


class Structure(NamedTuple):
    """The training design, how to build one for new data, and the settings that suit the data."""

    design: Design
    loads: Loads
    factors: SharedFactors
    settings: Settings

    @classmethod
    def of(cls, courses: TimeCourses, settings: Settings) -> "Structure":
        """Find the loads and the shared factors of standardised time courses."""
        if not courses.is_ordered:  # Such rows still correlate, which must not pass for an edge.
            settings = replace(
                settings, protein_delays=False, same_sample=False, negative_controls=False
            )
        hidden = find_hidden_treatment(courses) if settings.hidden_treatment else None
        # In a small panel, series that differ throughout may be the states of a switch.
        may_differ = len(courses.slices) > 1 and len(courses.genes) > MAX_PANEL
        loads = Loads(acts_before_start(courses), hidden, settings.series_offsets and may_differ)
        factors, scores = SharedFactors.learn(courses, settings)
        return cls(Design.of(courses, loads, scores), loads, factors, settings)
