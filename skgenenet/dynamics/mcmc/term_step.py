"""The Gibbs step for the terms, with the coefficients and the noise integrated out.

There are too many terms to score them all, so each step scores a random pool that includes the
present ones. Dividing a member's weight by the probability of drawing it keeps the step exact.
"""

from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats, Ints
from skgenenet.dynamics.design import Design
from skgenenet.dynamics.model.compilation import compiled, inner
from skgenenet.dynamics.model.gene import GeneParameters
from skgenenet.dynamics.model.priors import Priors
from skgenenet.dynamics.model.regression import (
    COVARIANCE,
    ROUNDING,
    VARIANCE,
    Regression,
    log_evidence,
    regress,
)
from skgenenet.dynamics.model.terms import EMPTY

# A floor on log probabilities keeps the sign of a hopeless edge from vanishing.
MIN_LOG_PROBABILITY = -50.0


class Pool(NamedTuple):
    """The (unit, member) candidates of one step. Member k is the term in slot k, if there is one.

    Attributes
    ----------
    terms : ndarray
    regulators, log_odds : ndarray of shape (n_units, 2, n_members)
        The term's regulator and its partner's, or -1; and the log of the factor by which each
        changes the prior weight, if the gene has no other term of it.
    log_weight : ndarray
        The log of the term's own prior weight, over the probability with which it is drawn into
        each place of the pool. Delays and curves are drawn from their prior, so theirs cancel.
    """

    terms: Ints
    regulators: Ints
    log_odds: Floats
    log_weight: Floats


class Inclusion(NamedTuple):
    """Rao-Blackwellised estimates for a pool, to be added up by regulator.

    Attributes
    ----------
    mean, total : ndarray of shape (n_units, 2, n_members)
        Two unbiased estimates of an edge's probability. `mean` averages, over the slots, the
        probability that the edge exists once the slot is redrawn; it is steadier for likely edges.
        `total` adds up the probability that each slot holds it, and is steadier for unlikely ones.
    coefficient : ndarray of shape (n_units, n_members)
        The term's expected coefficient, which is 0 when it is absent.
    """

    mean: Floats
    total: Floats
    coefficient: Floats


def resample_terms(
    design: Design,
    values: Floats,
    parameters: GeneParameters,
    pool: Pool,
    priors: Priors,
    rng: np.random.Generator,
) -> tuple[GeneParameters, Regression, Inclusion]:
    """Redraw each slot in turn, given the others. Only this step tempers the likelihood.

    The regression on the new terms comes back too, to spare the next step the work.
    """
    settings, n_slots = priors.settings, parameters.terms.shape[1]
    slots = np.where(parameters.terms == EMPTY, EMPTY, np.arange(n_slots))
    shapes = pool.regulators.shape, pool.regulators.shape, pool.terms.shape
    inclusion = Inclusion._make(np.zeros(shape, np.float32) for shape in shapes)
    regression = priors.filter(design, parameters).regression(values, pool.terms)
    ridges = priors.ridges(design, parameters, pool.terms.shape[1])
    ridges[:, 0] += settings.discrepancy * regression.n_seen
    _resample_units(
        regression.gram,
        ridges,
        regression.n_seen,
        settings.tempering,
        pool,
        rng.random(slots.shape),
        slots,
        inclusion,
    )
    terms = np.where(slots == EMPTY, EMPTY, np.take_along_axis(pool.terms, slots, axis=1))
    first = 1 + len(design.fixed)
    columns = np.c_[np.tile(np.arange(first), (len(slots), 1)), slots + first * (slots != EMPTY)]
    return parameters._replace(terms=terms), regression.of_columns(columns), inclusion


@compiled
def _resample_units(
    gram: Floats,
    ridges: Floats,
    n_seen: Ints,
    power: float,
    pool: Pool,
    uniforms: Floats,
    slots: Ints,
    inclusion: Inclusion,
) -> None:
    """Update `slots`, which hold members of the pool, and add to `inclusion`."""
    n_columns, n_members, n_slots = gram.shape[1], pool.terms.shape[1], slots.shape[1]
    first = n_columns - n_members
    included, n_same = np.empty(first + n_slots, np.int64), np.empty((2, n_members), np.int64)
    factor, left = np.empty((first + n_slots, n_columns)), np.empty((2, n_columns))
    probability = np.empty(n_members)
    for u in range(len(slots)):
        for slot in range(n_slots):
            # One empty slot after another has the same conditional distribution.
            if slot == 0 or slots[u, slot] != EMPTY or slots[u, slot - 1] != EMPTY:
                slots[u, slot] = EMPTY
                n_included = _list_included(slots[u], first, pool.regulators[u], included, n_same)
                regress(gram[u], ridges[u], included, n_included, factor, left)
                for m in range(n_members):
                    gain = _log_bayes_factor(left, first + m, ridges[u, first + m], n_seen[u])
                    probability[m] = power * gain + pool.log_weight[u, m]
                    for k in range(2):
                        probability[m] += pool.log_odds[u, k, m] * (n_same[k, m] == 0)
                for k in range(first - 1, n_included):
                    probability[included[k] - first] = -np.inf
                # The prior weight of a set is shared among its arrangements in slots and pool.
                n_others = n_included - (first - 1)
                _normalise(probability, np.log((n_slots - n_others) * (n_members - n_others)))
            _add_inclusion(inclusion, u, slots[u], probability, n_same, left, first)
            slots[u, slot] = _choose(probability, uniforms[u, slot])


@inner
def _list_included(slots: Ints, first: int, regulators: Ints, included: Ints, n_same: Ints) -> int:
    """List the columns in the drive, and count its terms of each member's regulators."""
    n_included = first - 1
    for k in range(n_included):
        included[k] = 1 + k
    for k in range(2):
        for m in range(n_same.shape[1]):
            n_same[k, m] = 0
    for member in slots:
        if member != EMPTY:
            included[n_included] = first + member
            n_included += 1
            own, partner = regulators[0, member], regulators[1, member]
            for k in range(2):
                for m in range(n_same.shape[1]):
                    n_same[k, m] += (regulators[k, m] == own) | (regulators[k, m] == partner)
    return n_included


@inner
def _log_bayes_factor(left: Floats, column: int, ridge: float, n_seen: int) -> float:
    """Return the log evidence for the drive with this column, less that without it."""
    variance, covariance = left[VARIANCE, column], left[COVARIANCE, column]
    unexplained = max(1 - covariance * covariance / (variance * left[VARIANCE, 0]), 10 * ROUNDING)
    return log_evidence(np.log(variance / ridge), unexplained, n_seen)


@inner
def _normalise(weights: Floats, log_empty: float) -> None:
    """Turn the members' log weights into probabilities; the rest is that of an empty slot."""
    largest = log_empty
    for m in range(len(weights)):
        largest = max(largest, weights[m])
    total = np.exp(log_empty - largest)
    for m in range(len(weights)):
        weights[m] = np.exp(max(weights[m] - largest, MIN_LOG_PROBABILITY))
        total += weights[m]
    for m in range(len(weights)):
        weights[m] /= total


@inner
def _choose(probability: Floats, uniform: float) -> int:
    for m in range(len(probability)):
        uniform -= probability[m]
        if uniform < 0:
            return m
    return EMPTY


@inner
def _add_inclusion(
    inclusion: Inclusion,
    unit: int,
    slots: Ints,
    probability: Floats,
    n_same: Ints,
    left: Floats,
    first: int,
) -> None:
    mean, total, coefficient = inclusion
    for m in range(len(probability)):
        coefficient[unit, m] += (
            probability[m] * left[COVARIANCE, first + m] / left[VARIANCE, first + m]
        )
    for k in range(2):
        for m in range(len(probability)):
            total[unit, k, m] += probability[m] / (1 + n_same[k, m])
            mean[unit, k, m] += probability[m] * (n_same[k, m] == 0) / len(slots)
        for member in slots:
            if member != EMPTY:
                mean[unit, k, member] += 1 / (n_same[k, member] * len(slots))
