"""What a regulator's own mRNA says of whether it is active."""

import numpy as np
from scipy import special, stats

from skgenenet.activity.experiment import Experiment
from skgenenet.arrays import Floats, Ints

SILENT, NOT_MEASURED = -1, -2
# The log odds against a regulator whose gene is silent. They fade up to this quantile of the
# expressed genes' levels. One that the table lacks, which may be a complex, gets half.
SILENT_LOG_ODDS, LOW_QUANTILE = 4.0, 1 / 3
# An active regulator's mRNA is unmoved, follows it, or opposes it, as a receptor's does under its
# ligand. These are the prior counts of each.
MRNA_COUNTS = np.array([4.0, 0.7, 0.3])
# The log odds that any one regulator is active.
ACTIVE_LOG_ODDS = -4.0


def level_log_odds(experiment: Experiment, own_gene: Ints) -> Floats:
    """Return each regulator's log odds from its gene's level, relative to the likeliest's."""
    level = experiment.means.mean(axis=0)
    if level.var() < experiment.total.mean():  # Ratios do not say what is expressed.
        return np.zeros(len(own_gene))
    quantile = experiment.of_all_genes(stats.rankdata(level) / len(level))
    expression = np.r_[np.minimum(quantile / LOW_QUANTILE, 1), 0.5, 0][own_gene]
    return SILENT_LOG_ODDS * (expression - expression.max())


def response_log_ratio(gene_ratio: Floats, own_gene: Ints, from_targets: Floats) -> Floats:
    """Return the (direction, regulator) evidence from the own gene's response, at any time.

    How often mRNA follows activity is learnt from the regulators that are active by the
    (direction, regulator) evidence `from_targets`.
    """
    same = np.where(own_gene >= 0, gene_ratio[..., own_gene.clip(0)].mean(axis=1), 1)
    likelihoods = np.stack([np.ones(same.shape), same, same[::-1]], axis=-1)
    is_active = special.expit(from_targets + ACTIVE_LOG_ODDS) * (own_gene >= 0)
    counts = MRNA_COUNTS
    for _ in range(10):
        joint = likelihoods * counts
        counts = MRNA_COUNTS + np.tensordot(is_active, joint / joint.sum(axis=-1, keepdims=True), 2)
    return np.log(likelihoods @ counts / counts.sum())
