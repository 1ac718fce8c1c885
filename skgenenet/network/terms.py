"""Gibbs sampling of which terms drive each unit, with their sizes and the noise integrated out.

A unit has a few slots, each empty or holding a term. The prior weight of a set of terms is the
product, over its regulators, of their prior odds, times `AGAIN` for each further term of a
regulator, times each term's chance among its regulator's delays and curves.

There are too many terms to score them all, so each sweep scores a random pool that includes the
present ones. Dividing a member's weight by the chance of drawing it keeps the sampler exact.
"""

from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats, Ints

AGAIN = 0.2
# Products are formed in single precision, so differences smaller than this are rounding.
PRECISION = 1e-5


class Pool(NamedTuple):
    """The (unit, member) candidates of one sweep.

    Attributes
    ----------
    columns : ndarray of shape (n_units, n_points, n_fixed + n_members + 1)
        Whitened: the target, the regressors that are always in, the members, and zeros for "none".
    regulator : ndarray of shape (n_units, n_members)
        Each member's regulator.
    log_odds : ndarray of shape (n_units, n_members)
        That regulator's prior log odds.
    log_chance : ndarray of shape (n_units, n_members)
        The log probability with which it is drawn into each place of the pool.
    """

    columns: Floats
    regulator: Ints
    log_odds: Floats
    log_chance: Floats


class Votes(NamedTuple):
    """Sums over a sweep for each (unit, member), to be added up by regulator.

    Attributes
    ----------
    held, offered : ndarray
        Two unbiased estimates of an edge's probability. The first is steadier for likely edges,
        the second for unlikely ones.
    size : ndarray
        The term's expected coefficient, 0 when it is absent.
    """

    held: Floats
    offered: Floats
    size: Floats


def resample_slots(
    pool: Pool,
    slots: Ints,
    ridge: Floats,
    n_seen: Floats,
    temper: float,
    rng: np.random.Generator,
) -> tuple[Ints, Votes]:
    """Redraw each slot in turn, given the others.

    Parameters
    ----------
    pool : Pool
    slots : ndarray of shape (n_units, n_slots)
        The member in each slot; `n_members` where it is empty.
    ridge : ndarray of shape (n_units,)
        The noise variance over the prior variance of a coefficient.
    n_seen : ndarray of shape (n_units,)
        The number of points with a measurement.
    temper : float
        The power to which the likelihood is raised.
    rng : Generator

    Returns
    -------
    slots : ndarray of shape (n_units, n_slots)
    votes : Votes
    """
    columns, (n_units, n_members), n_slots = pool.columns, pool.regulator.shape, slots.shape[1]
    n_fixed, unit = columns.shape[2] - n_members - 1, np.arange(n_units)[:, None]
    regulator = np.c_[pool.regulator, np.full(n_units, -1)]
    chosen = np.c_[np.tile(np.arange(n_fixed), (n_units, 1)), n_fixed + slots]
    products = columns[unit, :, chosen] @ columns
    squares = np.einsum("upm,upm->um", columns, columns)[:, n_fixed:]
    first_term = (pool.log_odds - pool.log_chance).astype(columns.dtype)
    further_term = (np.log(AGAIN) - pool.log_chance).astype(columns.dtype)
    held, offered, size = np.zeros((3, n_units, n_members + 1), columns.dtype)
    for slot in range(n_fixed, n_fixed + n_slots):
        rest = np.r_[1:slot, slot + 1 : n_fixed + n_slots]
        score, coefficient = _evidence(products, chosen, rest, squares, ridge, n_seen)
        others = chosen[:, rest[n_fixed - 1 :]] - n_fixed
        n_others = (others < n_members).sum(axis=1, keepdims=True)
        n_same = np.zeros(regulator.shape, np.int8)
        for other in regulator[unit, others].T:
            n_same += regulator == other[:, None]
        score *= temper
        score[:, :-1] += np.where(n_same[:, :-1], further_term, first_term)
        score[:, -1:] += np.log((n_slots - n_others) * (n_members - n_others))
        empty = score[:, -1].copy()
        score[unit, others] = -np.inf
        score[:, -1] = empty
        # The floor keeps the sign of a hopeless edge from vanishing.
        chance = np.exp(np.maximum(score - score.max(axis=1, keepdims=True), -40.0))
        cumulative = chance.cumsum(axis=1)
        total = cumulative[:, -1:]
        pick = (cumulative < total * rng.random((n_units, 1), np.float32)).sum(axis=1)
        chance /= total
        size += chance * coefficient
        offered += chance / (1 + n_same)
        held += chance * (n_same == 0)
        held[unit, others] += 1 / n_same[unit, others]
        chosen[:, slot] = n_fixed + pick
        products[:, slot] = (columns[unit, :, chosen[:, slot, None]] @ columns)[:, 0]
    votes = Votes(held[:, :-1] / n_slots, offered[:, :-1], size[:, :-1])
    return chosen[:, n_fixed:] - n_fixed, votes


def ridged_cholesky(gram: Floats, ridge: Floats) -> Floats:
    """Factor (unit, k, k) Gram matrices in double precision, with `ridge` on their diagonals."""
    gram, diagonal = gram.astype(float), np.arange(gram.shape[1])
    gram[:, diagonal, diagonal] = gram[:, diagonal, diagonal] * (1 + PRECISION) + ridge
    return np.linalg.cholesky(gram)


def _evidence(
    products: Floats, chosen: Ints, rest: Ints, squares: Floats, ridge: Floats, n_seen: Floats
) -> tuple[Floats, Floats]:
    """Return each member's log evidence, up to a constant, and coefficient on joining `rest`."""
    rows, n_members, ridge = products[:, rest], squares.shape[1], ridge[:, None]
    factor = ridged_cholesky(np.take_along_axis(rows, chosen[:, None, rest], axis=2), ridge)
    explained = np.linalg.inv(factor).astype(rows.dtype) @ rows
    residual = products[:, 0] - (explained[:, :, :1].mT @ explained)[:, 0]
    unexplained = np.maximum(residual[:, :1], PRECISION * products[:, :1, 0] + 1e-12)
    explained, overlap = explained[:, :, -n_members:], residual[:, -n_members:]
    novelty = squares - np.einsum("ukm,ukm->um", explained, explained)
    novelty = np.maximum(novelty, PRECISION * squares) + ridge
    coefficient = overlap / novelty
    left = np.maximum(1 - coefficient * overlap / unexplained, 10 * PRECISION)
    return -0.5 * (np.log(novelty) + n_seen[:, None] * np.log(left)), coefficient
