"""Updates the edges of the regulators that a prior names."""

import numpy as np
from scipy import special

from skgenenet.arrays import Bools, Floats, Ints
from skgenenet.knowledge.prior import Prior
from skgenenet.network.evidence.association import Association
from skgenenet.network.evidence.profiles import Profiles
from skgenenet.network.evidence.regulons import predict_regulons
from skgenenet.network.evidence.reliability import chance_rates, fit_reliability
from skgenenet.network.evidence.stacking import TINY, logit, predict_listing

# A regulon adds fully to a trusted sampler only if it shows many more missed edges than this.
SAMPLER_CREDIT = 3.0
# The more targets the sampler has found for a regulator, the less the prior revises their number.
HUB_SHAPE_PER_TARGET = 0.1


def update_by_prior(
    prior: Prior,
    regulators: Ints,
    profiles: Profiles,
    association: Association,
    sampled: Floats,
    trust: Floats,
) -> Floats:
    """Return (regulator, gene) probabilities: from the regulons, then each edge's own listing.

    Parameters
    ----------
    prior : Prior
        With an edge for every regulator, and none of probability 0.
    regulators : ndarray of shape (n_regulators,)
        Their positions among the genes, or -1 if not measured.
    profiles : Profiles
    association : Association
    sampled : ndarray of shape (n_regulators, n_genes)
        The sampler's probabilities, which have seen the prior's explicit ones and no others.
    trust : ndarray of shape (n_genes,)
        The sampler's weight: 0 for genes that it left out.
    """
    edges, unrated = (prior.regulator, prior.target), np.isnan(prior.probability)
    distinct = regulators[:, None] != np.arange(len(trust))
    listed = np.zeros(sampled.shape, bool)
    listed[edges] = True
    from_regulon, chance, examined = _from_regulons(
        prior, regulators, profiles, association, distinct
    )

    # The sampler stays out of the stacking, since the prior's explicit edges have leaked into it.
    static = _join(from_regulon, association.probability, distinct, 0)
    real = _join(sampled, from_regulon, ~listed & (trust > 0), SAMPLER_CREDIT)
    del from_regulon
    real[regulators < 0] = static[regulators < 0]
    real = static + trust * (real - static)
    stated = _given_probability(prior, static)
    stated += trust[prior.target] * (regulators >= 0)[prior.regulator] * (sampled[edges] - stated)
    del static

    # Where the sampler is trusted, the genes that it left out say little about the prior.
    weight = examined * (1 - trust.max() + trust)
    if unrated.any():
        # Explicit edges would vouch for the unrated ones, which may have another source.
        distinct[edges] = unrated
    reliability = fit_reliability(listed, distinct, weight, real, chance)
    learnt = special.expit(logit(real[edges]) + reliability.if_listed(chance[edges]))

    odds = logit(real)
    del real
    odds += (1 - trust) * reliability.if_unlisted(chance, examined)
    probability = special.expit(odds, out=odds)
    probability[edges] = np.where(unrated, learnt, stated)
    return probability


def favour_hubs(probability: Floats, prior: Prior, sampled: Floats, trust: Floats) -> Floats:
    """Raise the unlisted edges of regulators with more real listed edges than expected.

    The sampler learns which regulators are hubs, but it has not seen the unrated edges. Each
    regulator's odds change by the posterior mean of a Poisson rate's factor, under a gamma
    prior. The arguments cover all regulators.
    """
    edges, unrated = (prior.regulator, prior.target), np.isnan(prior.probability)
    real = probability[edges] * unrated * trust[prior.target]
    if not real.any():
        return probability
    # Targets that come from a regulon reflect its size already, so only the sampler's share counts.
    n_targets, unlisted = sampled @ trust, probability.copy()
    unlisted[edges] = sampled[edges]
    share = np.minimum(n_targets / (unlisted @ trust + TINY), 1)
    del unlisted
    found = share * np.bincount(prior.regulator, real, len(probability))
    # A prior may be about a few regulators only, so those that it names are compared together.
    compared = np.where(found > 0, n_targets[found > 0].sum(), n_targets.sum())
    shape = 1 + HUB_SHAPE_PER_TARGET * n_targets
    expected = n_targets * found.sum() / (compared + TINY)
    log_ratio = share * np.log((shape + found) / (shape + expected))
    updated = special.expit(logit(probability) + np.outer(log_ratio.astype(np.float32), trust))
    updated[edges] = probability[edges]
    return updated


def _from_regulons(
    prior: Prior, regulators: Ints, profiles: Profiles, association: Association, distinct: Bools
) -> tuple[Floats, Floats, Floats]:
    """Return the predicted listing beyond chance, the chance rates, and `Regulons.examined`."""
    unrated = np.isnan(prior.probability)
    member = np.zeros(distinct.shape, np.float32)
    member[prior.regulator, prior.target] = np.where(unrated, 1, prior.probability)
    regulons = predict_regulons(profiles, member, regulators)
    listing, examined = predict_listing(member, distinct, regulons, association), regulons.examined
    del regulons, member
    share_unrated = np.bincount(prior.regulator, unrated) / np.bincount(prior.regulator)
    chance = chance_rates(listing, share_unrated)
    return np.maximum(listing - chance, 0) / (1 - chance), chance, examined


def _join(first: Floats, second: Floats, counted: Bools, credit: float) -> Floats:
    """Join two sources of edges, counting the second only so far as the first does not repeat it.

    The overlap is each regulator's slope of the first on the second, over the `counted` pairs and
    `credit` more on which both are certain.
    """
    shared, whole = (np.einsum("rg,rg,rg->r", counted, second, table) for table in (first, second))
    overlap = (shared + credit) / (whole + credit + TINY)
    return first + (1 - first) * second * np.maximum(1 - overlap, 0)[:, None]


def _given_probability(prior: Prior, static: Floats) -> Floats:
    """Update explicit probabilities by how each target compares with the regulator's average."""
    edges = prior.regulator, prior.target
    log_ratio = logit(static[edges]) - logit(static.mean(axis=1))[prior.regulator]
    return special.expit(logit(prior.probability) + log_ratio)
