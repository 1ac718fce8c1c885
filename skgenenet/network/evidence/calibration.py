"""The one place where a method's estimates become the probabilities that users receive."""

import numpy as np

from skgenenet.network.data.candidates import Candidates
from skgenenet.network.edges import EdgeEstimates
from skgenenet.network.model.settings import Settings

NOTABLE_COINCIDENCE = 0.2


def calibrate(
    estimates: EdgeEstimates, candidates: Candidates, coincidence: float, settings: Settings
) -> list[str]:
    """Adjust the estimates in place, and return notes for the user.

    `coincidence` is the share of confident edges that negative controls show to be chance.
    """
    estimates.probability[:] *= 1 - coincidence
    for table in estimates:
        table[np.arange(len(candidates.regulators)), candidates.regulators] = 0
    if settings.share_identical:
        _share_among_identical(estimates, candidates)
    certain = np.isin(candidates.belief, (0, 1))
    edges = candidates.source[certain], candidates.target[certain]
    estimates.probability[edges] = candidates.belief[certain]
    if coincidence <= NOTABLE_COINCIDENCE:
        return []
    return [
        "Negative controls (regulators whose series were shuffled) often explain these data as "
        f"well as the real ones do, so every probability is lowered by {coincidence:.0%}."
    ]


def _share_among_identical(estimates: EdgeEstimates, candidates: Candidates) -> None:
    """Give regulators with one profile equal shares of the edges that the prior says nothing of."""
    profile = candidates.profile[candidates.regulators]
    for shared in np.flatnonzero(np.bincount(profile) > 1):
        twins = np.flatnonzero(profile == shared)
        with_belief = candidates.target[np.isin(candidates.source, twins)]
        at = np.ix_(twins, np.setdiff1d(np.arange(len(candidates.profile)), with_belief))
        weight = estimates.probability[at] + 1e-30
        for table in estimates[1:]:
            table[at] = np.average(table[at], axis=0, weights=weight)
        estimates.probability[at] = np.minimum(weight.mean(axis=0), 1 / len(twins))
