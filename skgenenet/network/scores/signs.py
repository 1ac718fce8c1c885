"""Whether a gene follows a regulator's activity, and in which direction."""

import numpy as np
from scipy import sparse, special

from skgenenet.activity.regulons import ACTIVATING_SHARE
from skgenenet.arrays import Floats, Ints
from skgenenet.knowledge.prior import Prior

# The probability that a prior's sign is right.
RIGHT_SIGN = 0.92


def sign_log_odds(prior: Prior) -> Floats:
    """Return the log odds that each listed edge activates, before the data.

    A prior that gives more edges a plus than can activate has used it as a default.
    """
    n_plus, n_signed = (prior.sign > 0).sum(), np.count_nonzero(prior.sign)
    if_plus = min(ACTIVATING_SHARE * (n_signed + 10) / (n_plus + 10 * ACTIVATING_SHARE), RIGHT_SIGN)
    return special.logit([1 - RIGHT_SIGN, ACTIVATING_SHARE, if_plus])[prior.sign + 1]


def sign_score(z: Floats) -> Floats:
    """Return the log likelihood ratio for activation. A z-score within chance says little."""
    return z * np.abs(z) / 2


def follow_activities(profiles: Floats, regulators: Ints, prior: Prior, weight: Floats) -> Floats:
    """Return each (regulator, gene) correlation with the signed mean of the other targets.

    They are z-scores for each regulator. `profiles` have unit length, `regulators` are positions
    among the genes or -1, and `weight` is that of each listed edge. A regulator's own gene counts
    as one more target, which it activates.
    """
    own = np.intersect1d(np.flatnonzero(regulators >= 0), prior.regulator)
    row, gene = np.r_[prior.regulator, own], np.r_[prior.target, regulators[own]]
    # What each sign adds to the default.
    given = np.r_[sign_log_odds(prior), np.full(len(own), special.logit(RIGHT_SIGN))]
    weight, given = np.r_[weight, np.ones(len(own))], given - special.logit(ACTIVATING_SHARE)
    shape, covariance = (len(regulators), profiles.shape[1]), profiles @ profiles.T

    def activities(sign: Floats) -> tuple[Floats, Floats]:
        """Return them, scaled so that correlations are z-scores; and each edge's own part."""
        sums = sparse.csr_array((weight * sign, (row, gene)), shape) @ profiles.T
        squares = np.vecdot(sums @ covariance, sums) - np.bincount(
            row, (weight * sign) ** 2, len(sums)
        )
        spread = np.sqrt(np.maximum(squares, np.vecdot(sums, sums) * 1e-2) / shape[1]) + 1e-6
        return sums / spread[:, None], weight * sign / spread[row]

    def agreement(sign: Floats) -> Floats:
        means, own_part = activities(sign)
        return np.vecdot(means[row], profiles.T[gene]) - own_part

    sign = np.where(given < 0, -1.0, 1.0)
    for _ in range(5):
        # Half steps, as two genes that disagree would otherwise swap signs for ever.
        sign = np.clip(sign + np.sign(given + sign_score(agreement(sign)).round(3)), -1, 1)
    # Which way is up: the signs given and the mRNA vote by their scores, so that a flat mRNA has
    # little say. Failing those, most targets are activated.
    votes, majority, total = (
        np.bincount(row, weight * x, shape[0])
        for x in (given * sign_score(agreement(sign)), sign, 1)
    )
    means, own_part = activities(
        np.where(votes + 2 * majority / (total + 1) < 0, -1, 1)[row] * sign
    )
    table = means.astype(np.float32) @ profiles
    table[row, gene] -= own_part
    return table
