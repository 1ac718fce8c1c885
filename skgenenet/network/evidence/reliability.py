"""What it means for an edge to be listed, when the prior gives it no probability.

A real edge is listed with probability `coverage`, and any other at a chance rate. If the listing is
unrelated to the data, the two come out equal, and it changes nothing.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize

from skgenenet.arrays import Bools, Floats
from skgenenet.network.evidence.stacking import TINY, choose_examples

# The data cannot show real edges that neither the prior nor the expression reveals.
MAX_COVERAGE = 0.5
MAX_CHANCE = 0.9
PRIOR_STD = 2.0


class Reliability(NamedTuple):
    """The rate at which real edges are listed, and a correction to the rate for false ones."""

    coverage: float
    chance_factor: float

    def false_rate(self, chance: Floats) -> Floats:
        """Return the corrected chance rates, which never make a listing count against an edge."""
        return np.clip(self.chance_factor * chance, TINY, self.coverage)

    def if_listed(self, chance: Floats) -> Floats:
        """Return the log likelihood ratio for a listed edge being real."""
        return np.log(self.coverage / self.false_rate(chance))

    def if_unlisted(self, chance: Floats, examined: Floats) -> Floats:
        """Return the same for (regulator, gene) pairs that are not listed."""
        return np.log1p(-self.coverage * examined) - np.log1p(-self.false_rate(chance) * examined)


def chance_rates(listing: Floats, unrated: Floats) -> Floats:
    """Return the part of the predicted listing that does not depend on regulation.

    Most genes are no targets of a given regulator, so its median gene shows its chance rate. That
    is scaled by the share of the listing that such rates explain, which is small for a curated
    prior. The noisier the prior, the more a gene that is listed often (it may have a long promoter)
    is put down to chance too.

    Parameters
    ----------
    listing : ndarray of shape (n_regulators, n_genes)
        From `predict_listing`.
    unrated : ndarray of shape (n_regulators,)
        The share of each regulator's edges that come without a probability.
    """
    typical = np.median(listing, axis=1)
    share = min(float(typical.sum() / (listing.mean(axis=1).sum() + TINY)), 1.0)
    # Counting one listing more keeps a lone regulator's targets from explaining themselves away.
    totals = listing.sum(axis=0) + 1
    of_regulator = (share * unrated * typical).astype(listing.dtype)
    return np.minimum(np.outer(of_regulator, (totals / np.median(totals)) ** share), MAX_CHANCE)


def fit_reliability(
    listed: Bools, usable: Bools, weight: Floats, real: Floats, chance: Floats
) -> Reliability:
    """Find the most probable rates, given probabilities `real` that ignore each pair's listing.

    `weight` is by gene, and the rest by (regulator, gene). Both rates have log-normal priors, so
    that a handful of listed edges count as moderate evidence.
    """
    at, weight = choose_examples(listed, usable, weight, real)
    listed, real, chance = listed[at], real[at].astype(float), chance[at].astype(float)

    def rates(theta: Floats) -> Reliability:
        return Reliability(MAX_COVERAGE * float(np.exp(theta[0])), float(np.exp(theta[1])))

    def loss(theta: Floats) -> float:
        model = rates(theta)
        shown = model.coverage * real + model.false_rate(chance) * (1 - real)
        return float(
            theta @ theta / (2 * PRIOR_STD**2) - weight @ np.log(np.where(listed, shown, 1 - shown))
        )

    return rates(optimize.minimize(loss, [-0.5, 0], bounds=[(-12, 0), (-12, 12)]).x)
