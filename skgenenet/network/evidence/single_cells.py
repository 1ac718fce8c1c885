"""What single cells say of edges, beyond the time courses of their pools."""

from dataclasses import replace

import numpy as np

from skgenenet.arrays import Floats, Ints
from skgenenet.base.standardisation import robust_std
from skgenenet.dynamics.model.settings import Settings
from skgenenet.knowledge.candidates import Candidates
from skgenenet.network.data.covariation import Covariation
from skgenenet.network.evidence.association import CEILING, EXPECTED_PARENTS, Association
from skgenenet.network.evidence.negative_controls import MIN_TRUST

# Pools are so precise that regulators explain most of a gene, but a pseudotime is no true time.
TERM_VARIANCE, PSEUDOTIME_DISCREPANCY = 0.4, 0.1
# The dynamics get half the weight where there are so many regulators for each step between pools.
REGULATORS_PER_STEP = 3.0
# How far a partial correlation of 1 would raise an edge's log odds.
PARTIAL_WEIGHT = 2.0


def settings_for_pools(settings: Settings, cells: Covariation) -> Settings:
    """Return the settings for pools. Their series are branches of one sample, and no replicates."""
    return replace(
        settings,
        term_variance=TERM_VARIANCE,
        discrepancy=PSEUDOTIME_DISCREPANCY if cells.is_pseudotime else settings.discrepancy,
        max_factors=0,
        series_offsets=False,
        hidden_treatment=False,
        same_sample=False,
        negative_controls=False,
        n_control_runs=0,
    )


def trust_in_pools(n_steps: int, n_regulators: int) -> float:
    """Return the weight of the dynamics, which a few steps cannot support for many regulators."""
    trust = 1 / (1 + (n_regulators / (REGULATORS_PER_STEP * max(n_steps, 1))) ** 4)
    return trust if trust > MIN_TRUST else 0.0


def weigh_by_cells(probability: Floats, candidates: Candidates, cells: Covariation) -> Floats:
    """Update the dynamics' edges by the covariation within pools, and by the pools' signal."""
    regulators, targets = candidates.regulators, candidates.targets
    strength = np.abs(cells.partial[:, targets])
    factor = np.exp(PARTIAL_WEIGHT * (strength - np.median(strength)))
    updated = probability * factor / (1 + probability * (factor - 1))
    # Pools that differ only by chance still covary as their cells do.
    return updated * cells.signal[regulators, None] * cells.signal[targets]


def associate_cells(cells: Covariation, regulators: Ints) -> Association:
    """Share the expected edges out by squared correlation. Unmeasured regulators are -1."""
    measured = np.flatnonzero(regulators >= 0)
    score = np.zeros((len(regulators), cells.correlation.shape[1]), np.float32)
    score[measured] = cells.correlation
    score[measured, regulators[measured]] = 0
    score /= robust_std(cells.correlation.ravel()[:: max(score.size // 10**6, 1)]) + 1e-6
    odds = score * score
    odds *= EXPECTED_PARENTS / (len(measured) * odds[measured].mean() + 1e-12)
    return Association(score, CEILING * odds / (CEILING + odds))
