"""How far to trust the dynamics, judged by edges that cannot all be real.

Genes outside the regulator list are negative controls. In a short run on some targets, as many of
them as there are regulators compete for the edges.

Controls also win where the data are merely few, and the probabilities then say so themselves. That
is believed only if the genes' residuals are independent, as the model supposes: causes that it does
not know make them covary.
"""

import numpy as np

from skgenenet.arrays import Bools, Floats, Ints
from skgenenet.base.workers import Workers
from skgenenet.dynamics.mcmc.sampler import sample
from skgenenet.dynamics.mcmc.schedule import Effort
from skgenenet.dynamics.model.structure import Structure
from skgenenet.knowledge.candidates import Candidates
from skgenenet.knowledge.prior import Prior

EFFORT = Effort(n_chains=1, n_sweeps=26)
N_TARGETS = 300
# The run counts the most probable edges, so many for each target.
WINS_PER_TARGET = 0.5
# So many wins are credited to the regulators beforehand: a small network keeps its feedback loops.
PRIOR_WINS = 20
# Controls take about a tenth of the wins where the model holds, and half where it tells nothing.
TRUSTED_SHARE, DISTRUSTED_SHARE = 0.15, 0.4
# Residuals covary up to 1.15 times more than chance where the model holds; real genomes, more.
INDEPENDENT, DEPENDENT = 1.15, 1.3
# A smaller weight is not worth the sampling.
MIN_TRUST = 0.1


def has_enough_steps(structure: Structure, candidates: Candidates) -> bool:
    """Say, without sampling, whether the data could single out one of so many regulators.

    One that explains two thirds of a gene's changes gains about half a nat at each step or steady
    state, and it must gain the logarithm of their number.
    """
    return bool((structure.design.gaps > 0).sum() > 2 * np.log(len(candidates.regulators)))


def has_controls(candidates: Candidates) -> bool:
    """Say whether the genes outside the regulator list are at least as many as those in it."""
    return len(candidates.profile) >= 2 * len(candidates.regulators)


def control_share(
    structure: Structure,
    candidates: Candidates,
    workers: Workers,
    rng: np.random.Generator,
) -> tuple[float, bool]:
    """Return the controls' share of the likeliest edges, and if these act in the same sample.

    The share leaves out the controls that a sound model's probabilities admit to.
    """
    design, levels, _, _, settings = structure
    genes, regulators = np.arange(len(candidates.profile)), candidates.regulators
    both = np.r_[regulators, rng.permutation(np.setdiff1d(genes, regulators))[: len(regulators)]]
    targets = np.sort(rng.permutation(genes[design.n_seen > 0])[:N_TARGETS])
    rivals = Candidates(both, targets, candidates.profile, Prior.empty())
    found = sample(design, levels.T[both], rivals, settings, EFFORT, workers, rng)
    wins = _wins(found.estimates.probability)
    # Half the false edges would go to controls.
    admitted = (1 - found.estimates.probability[wins]).sum() / 2
    soundness = np.interp(found.residual_covariation, [INDEPENDENT, DEPENDENT], [1, 0])
    excess = wins[len(regulators) :].sum() - settings.admitted_errors * soundness * admitted
    return float(excess / (wins.sum() + PRIOR_WINS)), found.same_sample


def reciprocal_share(probability: Floats, regulators: Ints, targets: Ints) -> float:
    """Return the share of the most probable edges whose reverse is among them too.

    This stands in for `control_share` where there are no controls: co-expression is symmetric,
    and regulation seldom is. Only genes that are both regulators and targets count.
    """
    _, rows, columns = np.intersect1d(regulators, targets, return_indices=True)
    wins = _wins(probability[np.ix_(rows, columns)])
    return float((wins & wins.T).sum() / (wins.sum() + PRIOR_WINS))


def sampler_trust(false_share: float) -> float:
    """Return the sampler's weight, which falls smoothly from 1 to 0 as either share rises."""
    excess = np.clip((false_share - TRUSTED_SHARE) / (DISTRUSTED_SHARE - TRUSTED_SHARE), 0, 1)
    trust = float(1 - excess**2 * (3 - 2 * excess))
    return trust if trust > MIN_TRUST else 0.0


def _wins(probability: Floats) -> Bools:
    count = min(int(WINS_PER_TARGET * probability.shape[1]), probability.size)
    if not count:
        return np.zeros(probability.shape, bool)
    return (probability >= np.partition(probability, -count, axis=None)[-count]) & (probability > 0)
