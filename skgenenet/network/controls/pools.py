"""The dynamics of pools of single cells, which are too few for negative controls."""

from dataclasses import replace

from skgenenet.dynamics.model.settings import Settings
from skgenenet.network.controls.non_regulators import MIN_TRUST
from skgenenet.network.data.covariation import Covariation

# Pools are so precise that regulators explain most of a gene, but a pseudotime is no true time.
TERM_VARIANCE, PSEUDOTIME_DISCREPANCY = 0.4, 0.1
# The dynamics get half the weight where there are so many regulators for each step between pools.
REGULATORS_PER_STEP = 3.0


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
