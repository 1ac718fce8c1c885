"""The first stage of a fit: everything that is decided before any edge is inferred."""

from typing import Any, NamedTuple

import pandas as pd

from skgenenet.messages import count
from skgenenet.network.data.candidates import Candidates, choose_regulators, find_candidates
from skgenenet.network.data.limits import check_size
from skgenenet.network.data.preparation import Preparation
from skgenenet.series import TimeCourses

FEW_STEPS = 30


class Problem(NamedTuple):
    """What a method is given, and the way back to the user's labels and units.

    Attributes
    ----------
    genes, regulators : pandas.Index
        All of them, modelled or not.
    preparation : Preparation
    courses : TimeCourses
        Of the modelled genes, in the model's units.
    candidates : Candidates
    notes : list of str
        What the user should know of how the data were read.
    """

    genes: pd.Index
    regulators: pd.Index
    preparation: Preparation
    courses: TimeCourses
    candidates: Candidates
    notes: list[str]


def prepare(
    given: TimeCourses, method: str, scale: str, listed: Any, prior: pd.DataFrame | None
) -> Problem:
    """Check the data, the `listed` regulators and the prior; bring them to the model's units."""
    given.require_dynamics()
    regulators, notes = choose_regulators(given.genes, listed)
    check_size(method, len(given.time), len(given.genes), len(regulators), len(given.input_names))
    preparation = Preparation.of(given, scale, root=method == "posterior")
    courses = preparation.forward(given)
    candidates, prior_notes = find_candidates(courses, regulators, prior)
    notes += preparation.notes(given) + prior_notes
    if (n_steps := (~courses.first).sum()) < FEW_STEPS:
        notes.append(
            f"The data hold only {count(n_steps, 'step')} from one time to the next, which decide "
            "little: genes with similar profiles cannot be told apart. Further series, under other "
            "conditions, help most."
        )
    return Problem(given.genes, regulators, preparation, courses, candidates, notes)
