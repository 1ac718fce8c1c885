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

AGAIN = 0.4
# No sum of curves is exactly right. This share of a target's variance is counted as unexplained,
# so that precise data do not recruit regulators to mend the curves' shapes.
DISCREPANCY = 0.04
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
    (n_units, n_members), n_slots = pool.regulator.shape, slots.shape[1]
    gram, unit = pool.columns.mT @ pool.columns, np.arange(n_units)
    n_fixed, slots = gram.shape[1] - n_members - 1, slots.T.copy()
    gram[:, 0, 0] += DISCREPANCY * n_seen
    regulator = np.hstack([pool.regulator, np.full((n_units, 1), -1)])
    first_term, further_term = pool.log_odds - pool.log_chance, np.log(AGAIN) - pool.log_chance
    held, offered, size = np.zeros((3, n_units, n_members + 1))
    fit = _Fit(gram, ridge, n_fixed + n_slots)
    for column in range(1, n_fixed):
        fit.add(np.full(n_units, column))
    for slot in range(n_slots):
        # The slots already redrawn stay in the fit; those still to come are put in for now.
        settled = fit.size
        for later in slots[slot + 1 :]:
            fit.add(n_fixed + later)
        score, coefficient = (part[:, n_fixed:] for part in fit.newcomers(temper, n_seen))
        others = np.delete(slots, slot, axis=0)
        n_others = (others < n_members).sum(axis=0)
        n_same = (regulator == regulator[unit, others][:, :, None]).sum(axis=0, dtype=np.int8)
        empty = score[:, -1] + np.log((n_slots - n_others) * (n_members - n_others))
        score[:, :-1] += np.where(n_same[:, :-1], further_term, first_term)
        score[unit, others] = -np.inf
        score[:, -1] = empty
        # The floor keeps the sign of a hopeless edge from vanishing.
        chance = np.exp(np.maximum(score - score.max(axis=1, keepdims=True), -50.0))
        cumulative = chance.cumsum(axis=1)
        total = cumulative[:, -1:]
        slots[slot] = (cumulative < total * rng.random((n_units, 1))).sum(axis=1)
        chance /= total
        size += chance * coefficient
        offered += chance / (1 + n_same)
        held += chance * (n_same == 0)
        held[unit, others] += 1 / n_same[unit, others]
        fit.size = settled
        fit.add(n_fixed + slots[slot])
    return slots.T, Votes(held[:, :-1] / n_slots, offered[:, :-1], size[:, :-1])


class _Fit:
    """Ridge regressions of column 0, as rows of Cholesky factors that grow a regressor at a time.

    Each step serves all units at once: on matrices this small, LAPACK's calls cost more than the
    arithmetic.
    """

    def __init__(self, gram: Floats, ridge: Floats, capacity: int) -> None:
        self.gram, self.unit, self.size = gram, np.arange(len(gram)), 0
        self.rows = np.empty((capacity, *gram.shape[:2]))
        squares = np.diagonal(gram, axis1=1, axis2=2).astype(float)
        self.least = PRECISION * squares + ridge[:, None]
        self.squares = squares + self.least

    def add(self, column: Ints) -> None:
        rows, at = self.rows[: self.size], (self.unit, column)
        overlap = rows[:, self.unit, column]
        novelty = np.maximum(self.squares[at] - (overlap * overlap).sum(axis=0), self.least[at])
        row = self.gram[at] - np.einsum("ku,kum->um", overlap, rows)
        np.divide(row, np.sqrt(novelty)[:, None], out=self.rows[self.size])
        self.size += 1

    def newcomers(self, temper: float, n_seen: Floats) -> tuple[Floats, Floats]:
        """Return each column's log evidence, up to a constant, and coefficient on joining."""
        rows = self.rows[: self.size]
        novelty = np.maximum(self.squares - np.einsum("kum,kum->um", rows, rows), self.least)
        overlap = self.gram[:, 0] - np.einsum("ku,kum->um", rows[:, :, 0], rows)
        unexplained = np.maximum(overlap[:, :1], PRECISION * self.gram[:, :1, 0] + 1e-12)
        coefficient = overlap / novelty
        left = np.maximum(1 - coefficient * overlap / unexplained, 10 * PRECISION)
        return -0.5 * temper * (np.log(novelty) + n_seen[:, None] * np.log(left)), coefficient
