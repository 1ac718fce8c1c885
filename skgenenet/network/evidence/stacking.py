"""Learns from held-out prior edges how to weigh regulons against same-sample association."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from skgenenet.arrays import Bools, Floats, Ints
from skgenenet.network.evidence.association import Association
from skgenenet.network.evidence.profiles import chunks
from skgenenet.network.evidence.regulons import Regulons

# Precisions of the Gaussian priors on the intercept, and on the features' weights.
INTERCEPT_PRECISION, WEIGHT_PRECISION = 0.1, 10.0
N_LISTED, N_UNLISTED = 50_000, 200_000
BASE_INTEREST = 0.03
TINY = 1e-12


class Examples(NamedTuple):
    """Pairs to learn from, and the number of pairs that each stands for."""

    pairs: tuple[Ints, Ints]
    weight: Floats


def logit(probability: Floats) -> Floats:
    """Return log odds that are finite in single precision."""
    return special.logit(np.clip(probability, TINY, 1 - 1e-7))


def predict_listing(
    member: Floats, usable: Bools, regulons: Regulons, association: Association
) -> Floats:
    """Return the probability that each edge is listed, judged by everything but its own listing.

    Parameters
    ----------
    member : ndarray of shape (n_regulators, n_genes)
        The weight of each listed edge, and 0 elsewhere.
    usable : ndarray of shape (n_regulators, n_genes)
        False for a regulator's pair with itself.
    regulons : Regulons
    association : Association
        For the same regulators.

    Returns
    -------
    ndarray of shape (n_regulators, n_genes)
        Just a base rate where the regulator has no other listed target to go by.
    """
    rows, columns = np.arange(len(member)), np.arange(member.shape[1])
    # Where nothing of the regulon is left, a pair is in the table only because it is listed.
    usable = usable & (regulons.size > 1e-3)
    rivals = np.log(np.maximum(regulons.excess[1], 0).sum(axis=0) + 0.1)

    def rate(row: Ints, column: Ints) -> Floats:
        return (regulons.size[row, column] + 0.5) / np.float32(regulons.examined.sum() + 1)

    def features(row: Ints, column: Ints) -> Iterator[Floats]:
        share = rate(row, column)
        sharp, smooth = (excess[row, column] for excess in regulons.excess)
        # Each varies by about 1. Standardising them instead would, for a single regulator, blow up
        # the difference that a pair's own listing makes to its share.
        yield from (np.log(share), 20 * sharp)
        yield from (np.arcsinh(sharp / share), np.arcsinh(smooth / share))
        yield np.broadcast_to(rivals[column], share.shape)
        yield logit(association.probability[row, column])
        yield np.log1p(association.score[row, column] ** 2 / 4)

    at, weight = choose_examples(member > 0, usable, regulons.examined, regulons.excess[0])
    intercept, weights = _fit(np.array([*features(*at)], float), member[at], weight, rate(*at))
    listing = np.empty_like(member)
    for part in chunks(len(columns), len(rows)):
        pairs = rows[:, None], columns[part]
        terms, base = (
            map(np.multiply, weights.tolist(), features(*pairs), strict=True),
            rate(*pairs),
        )
        predicted = special.expit(sum(terms, logit(base) + intercept))
        listing[:, part] = np.where(usable[:, part], predicted, base)
    return listing


def choose_examples(listed: Bools, usable: Bools, weight: Floats, interest: Floats) -> Examples:
    """Thin a table of pairs by importance sampling, in the same way in every run.

    `weight` is by gene. Unlisted pairs of high `interest` (a rough probability) are kept more.
    """
    rng, chosen = np.random.default_rng(0), []
    parts = list(chunks(len(weight), len(listed)))

    def importance(part: slice, label: bool) -> Floats:
        scale = 1 if label else np.maximum(interest[:, part], 0) + BASE_INTEREST
        return (usable[:, part] & (listed[:, part] == label)) * weight[part] * scale

    for label, most in (True, N_LISTED), (False, N_UNLISTED):
        total = sum(float(importance(part, label).sum()) for part in parts)
        crowded = np.count_nonzero(usable & (listed == label)) > most
        for part in parts:
            chance = importance(part, label)
            chance = np.minimum(chance * (most / (total + TINY)), 1) if crowded else np.sign(chance)
            row, column = np.nonzero(rng.random(chance.shape, np.float32) < chance)
            chosen.append((row, column + part.start, weight[part][column] / chance[row, column]))
    row, column, stands_for = map(np.concatenate, zip(*chosen, strict=True))
    return Examples((row, column), stands_for.astype(float))


def _fit(features: Floats, labels: Floats, weight: Floats, rate: Floats) -> tuple[float, Floats]:
    """Fit a logistic regression that, without data, predicts each regulator's `rate`."""
    centre = features @ weight / np.maximum(weight.sum(), TINY)
    x = np.vstack([np.ones(len(labels)), features - centre[:, None]])
    offset = logit(rate)
    precision = np.r_[INTERCEPT_PRECISION, np.full(len(features), WEIGHT_PRECISION)]

    def loss(theta: Floats) -> tuple[float, Floats]:
        score = offset + theta @ x
        misfit = weight @ (np.logaddexp(0, score) - labels * score)
        gradient = x @ (weight * (special.expit(score) - labels))
        return misfit + precision @ theta**2 / 2, gradient + precision * theta

    def curvature(theta: Floats) -> Floats:
        fitted = special.expit(offset + theta @ x)
        return (x * (weight * fitted * (1 - fitted))) @ x.T + np.diag(precision)

    theta = optimize.minimize(loss, 0 * precision, method="trust-exact", jac=True, hess=curvature).x
    return float(theta[0] - theta[1:] @ centre), theta[1:]
