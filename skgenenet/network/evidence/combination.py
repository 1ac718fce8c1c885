"""Joins all the evidence into a probability and a sign for each edge."""

from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats, Ints
from skgenenet.knowledge.prior import Prior
from skgenenet.network.evidence.association import Association, associate
from skgenenet.network.evidence.prior_update import favour_hubs, update_by_prior
from skgenenet.network.evidence.profiles import chunks, remove_shared_factors
from skgenenet.network.evidence.signs import infer_signs
from skgenenet.network.evidence.stacking import TINY


class Sampled(NamedTuple):
    """The sampler's result, from a run with the prior's explicit probabilities and no others.

    Attributes
    ----------
    probability, slope : ndarray of shape (n_regulators, n_targets)
        0 for regulators that are not measured.
    targets : ndarray of shape (n_targets,)
        Their positions among the genes.
    trust : float
        From `sampler_trust`.
    """

    probability: Floats
    slope: Floats
    targets: Ints
    trust: float


class Evidence(NamedTuple):
    """The final edges.

    Attributes
    ----------
    probability : ndarray of shape (n_regulators, n_targets)
    sign : ndarray of shape (n_regulators, n_targets)
        +1 or -1, supposing that the edge exists.
    regulons : Prior
        The prior's edges, with the probabilities and signs that the data give them.
    """

    probability: Floats
    sign: Ints
    regulons: Prior


def weigh_evidence(
    levels: Floats,
    regulators: Ints,
    sampled: Sampled,
    prior: Prior,
    association: Association | None = None,
) -> Evidence:
    """Combine the sampler's edges with same-sample association and the prior. Nothing is random.

    Parameters
    ----------
    levels : ndarray of shape (n_samples, n_genes)
        Standardised, without gaps, and of all genes, targets or not.
    regulators : ndarray of shape (n_regulators,)
        Their positions among the genes, or -1 if flat or not measured.
    sampled : Sampled
    prior : Prior
    association : Association, optional
        In place of that of the levels.
    """
    levels, targets = np.asarray(levels, np.float32), sampled.targets
    edges, listed = (prior.regulator, prior.target), prior.probability != 0
    named, row = np.unique(prior.regulator[listed], return_inverse=True)
    others = np.setdiff1d(np.arange(len(regulators)), named)
    regulons = Prior(row, prior.target[listed], prior.probability[listed], prior.sign[listed])
    trust = np.zeros(levels.shape[1], np.float32)
    trust[targets] = sampled.trust

    def by_gene(rows: Ints | slice) -> Floats:
        chosen = sampled.probability[rows]
        table = np.zeros((len(chosen), len(trust)), np.float32)
        table[:, targets] = chosen
        return table

    profiles = remove_shared_factors(levels)
    association = association or associate(profiles, regulators)
    score, probability = association
    probability[others] += trust * (by_gene(others) - probability[others])
    if len(named):
        # Slicing copies nothing, which matters most when the prior names every regulator.
        rows = named if len(others) else slice(None)
        association = Association(score[rows], probability[rows])
        probability[named] = update_by_prior(
            regulons, regulators[named], profiles, association, by_gene(rows), trust
        )
        probability = favour_hubs(probability, prior, by_gene(slice(None)), trust)
    del association
    certain = np.isin(prior.probability, (0, 1))
    probability[edges] = np.where(certain, prior.probability, probability[edges])
    measured = np.flatnonzero(regulators >= 0)
    probability[measured, regulators[measured]] = 0

    if len(named):
        regulons = regulons._replace(probability=probability[edges][listed])
        signs, score[named] = infer_signs(
            levels, profiles, regulators[named], regulons, sampled.trust
        )
        regulons = regulons._replace(regulator=named[row], sign=signs)

    expected = _expected_sign(score, probability, sampled)
    # A listed edge keeps its sign, so data that show the other sign count against it.
    probability[edges] *= np.where(certain, 1, np.clip(1 + prior.sign * expected[edges], 0, 1))
    sign = np.where(expected < 0, np.int8(-1), np.int8(1))
    sign[edges] = np.where(prior.sign == 0, sign[edges], prior.sign)
    return Evidence(probability[:, targets], sign[:, targets], regulons)


def _expected_sign(score: Floats, probability: Floats, sampled: Sampled) -> Floats:
    """Average the signs of the score and of the slope, by their shares of the probability."""
    expected = np.tanh(score / 2)
    for part in chunks(len(sampled.targets), len(score)):
        genes, sure = sampled.targets[part], sampled.probability[:, part] + TINY
        share = np.minimum(sampled.trust * sure / (probability[:, genes] + TINY), 1)
        from_slope = sure * np.sign(sampled.slope[:, part])
        expected[:, genes] = share * from_slope + (1 - share) * expected[:, genes]
    return expected
