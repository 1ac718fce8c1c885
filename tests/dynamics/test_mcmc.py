"""The sampler's steps against posteriors from enumeration and quadrature."""

from itertools import combinations, combinations_with_replacement
from math import factorial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from skgenenet.dynamics.design import Design
from skgenenet.dynamics.mcmc.kinetics_step import resample_kinetics
from skgenenet.dynamics.mcmc.pools import PoolProposal
from skgenenet.dynamics.mcmc.summary import EdgeSums
from skgenenet.dynamics.mcmc.term_step import resample_terms
from skgenenet.dynamics.model.gene import GeneParameters
from skgenenet.dynamics.model.kalman import MIN_MEASUREMENT_SHARE
from skgenenet.dynamics.model.priors import Priors
from skgenenet.dynamics.model.settings import Settings
from skgenenet.dynamics.model.terms import EMPTY, LINE, N_CURVES, N_DELAYS, SWITCH, TermLibrary

N_POINTS, N_REGULATORS, N_SLOTS, N_UNITS, NOISE = 25, 4, 3, 1000, 0.3
BELIEFS = np.array([[0.15, 0.35, 0.1, 0.5]])
KINETICS, SETTINGS = np.log([2.0, 1.0, 1.0]), Settings(product_odds=0.1)
GAPS = np.r_[0, np.ones(N_POINTS - 1)].astype(np.float32)

rng = np.random.default_rng(3)
LEVELS = rng.normal(size=(N_REGULATORS, N_POINTS)).astype(np.float32)
LEVELS[1] += 1.5 * LEVELS[0]
ONES = np.ones((1, N_POINTS), np.float32)
LIBRARY, VALUES = TermLibrary.learn(LEVELS, Design(GAPS, LEVELS.T, ONES.T, ONES, ONES[:0]))
# Only lines with the first two delays, so that all sets can be listed.
VARIANTS = np.array([0.7, 0.3])
SWITCHES = LIBRARY.number(np.arange(2 * N_REGULATORS) % 4, np.arange(8) // 4, SWITCH)
# Each term's regulators, its prior weight and its values.
TERMS = [([k % 4], SETTINGS.repeat_odds * VARIANTS[k // 4], VALUES[k]) for k in range(8)]
TERMS += [
    (
        [a % 4, b % 4],
        SETTINGS.product_odds * VARIANTS[a // 4] * VARIANTS[b // 4],
        VALUES[SWITCHES[a]] * VALUES[SWITCHES[b]],
    )
    for a, b in combinations(range(8), 2)
    if a % 4 != b % 4
]
Y = 0.5 * VALUES[0] + 0.3 * VALUES[6] + 0.2 * TERMS[9][2] + rng.normal(0, 0.6, N_POINTS)


class TwoVariants(Priors):
    def delay_weights(self):
        return np.tile(np.pad(VARIANTS, (0, N_DELAYS - 2)), (N_REGULATORS, 1))

    def curve_weights(self):
        return np.tile(np.eye(N_CURVES)[LINE], (N_REGULATORS, 1))


PRIORS = TwoVariants.initial(SETTINGS, N_REGULATORS, 0, False)
DESIGN = Design(
    GAPS,
    np.tile(Y[:, None], N_UNITS).astype(np.float32),
    np.ones((N_POINTS, N_UNITS), np.float32),
    ONES,
    ONES[:0],
)
START = GeneParameters(
    np.full((N_UNITS, N_SLOTS), EMPTY),
    np.zeros((N_UNITS, 1 + N_SLOTS), np.float32),
    np.tile(KINETICS, (N_UNITS, 1)),
    np.zeros((N_UNITS, 1, 0), np.int8),
    np.full(N_UNITS, NOISE),
)


def dense_fit(terms, kinetics, discrepancy):
    """Return the log evidence and the terms' mean coefficients, from the covariance of y."""
    decay, ratio, start = np.exp(kinetics)
    fading = np.exp(-decay * np.abs(np.subtract.outer(*[np.arange(N_POINTS)] * 2)))
    response = np.tril(fading) * np.where(GAPS, -np.expm1(-decay), 1)
    X = response @ np.vstack([ONES, *(TERMS[k][2] for k in terms)]).T
    variances = np.r_[SETTINGS.basal_variance, [SETTINGS.term_variance] * len(terms)] / NOISE
    K = ratio / (1 + ratio) * fading + start * np.outer(fading[0], fading[0]) + X * variances @ X.T
    K += (1 / (1 + ratio) + MIN_MEASUREMENT_SHARE) * np.eye(N_POINTS)
    alpha = np.linalg.solve(K, Y)
    log_evidence = -0.5 * (np.linalg.slogdet(K)[1] + N_POINTS * np.log(Y @ alpha + discrepancy))
    return log_evidence, (variances * (X.T @ alpha))[1:]


def enumerate_posterior():
    """Return each regulator's inclusion probability and mean slope."""
    total, edges, slopes = 0.0, np.zeros(N_REGULATORS), np.zeros(N_REGULATORS)
    odds = BELIEFS[0] / (1 - BELIEFS[0])
    for n_terms in range(N_SLOTS + 1):
        for chosen in combinations_with_replacement(range(len(TERMS)), n_terms):
            terms = np.array(chosen, int)
            log_evidence, sizes = dense_fit(terms, KINETICS, SETTINGS.discrepancy * N_POINTS)
            used = list({regulator for k in chosen for regulator in TERMS[k][0]})
            prior = np.prod([*odds[used] / SETTINGS.repeat_odds, *(TERMS[k][1] for k in chosen)])
            prior /= np.prod([factorial(chosen.count(x)) for x in {*chosen}])
            weight = np.exp(SETTINGS.tempering * log_evidence) * prior
            total += weight
            edges[used] += weight
            plain = terms < 8
            np.add.at(slopes, terms[plain] % 4, weight * sizes[plain] * LIBRARY.slope[terms[plain]])
    return edges / total, slopes / edges


def test_random_pools_give_the_exact_inclusion_probabilities():
    edges, slopes = enumerate_posterior()
    assert ((edges > 0.1) & (edges < 0.9)).sum() >= 2
    rng, state = np.random.default_rng(0), START
    proposal = PoolProposal(LIBRARY, PRIORS, np.array([[0, 0.9, 0.3, 0]]), 0 * BELIEFS, BELIEFS)
    proposal.size = 3
    for n_sweeps in (20, 40):
        sums, visits = EdgeSums.zeros((N_UNITS, 1, N_REGULATORS), n_sweeps), []
        for _ in range(n_sweeps):
            pool = proposal.draw(state.terms, rng)
            state, _, inclusion = resample_terms(DESIGN, VALUES, state, pool, PRIORS, rng)
            sums.add(pool, inclusion, LIBRARY)
            partner = state.terms // len(VALUES) - 1
            rows = np.c_[state.terms, partner]
            regulator = np.where(rows < 0, -1, rows % N_REGULATORS)
            visits.append([(regulator == k).any(axis=1).mean() for k in range(N_REGULATORS)])
    assert_allclose(np.mean(visits, axis=0), edges, atol=0.015)
    for blend in (False, True):
        probability, slope, _ = sums.estimates(blend)[..., 0]
        assert_allclose(probability, edges, atol=0.015)
        assert_allclose(slope, slopes, atol=0.015)


def test_the_kinetics_step_samples_their_posterior():
    rng, terms = np.random.default_rng(0), np.array([0, 6])
    mean, std = PRIORS.kinetics()
    trials = rng.normal(mean, std, (4000, 3))
    fits = [dense_fit(terms, kinetics, 0) for kinetics in trials]
    weights = softmax([fit[0] for fit in fits])
    state = START._replace(terms=np.tile([0, EMPTY, 6], (N_UNITS, 1)))
    for _ in range(80):
        state = resample_kinetics(DESIGN, VALUES, state._replace(noise=START.noise), PRIORS, rng)
    assert_allclose(state.kinetics.mean(axis=0), weights @ trials, atol=0.12 * std.max())
    assert state.kinetics[:, 0].mean() == pytest.approx(weights @ trials[:, 0], abs=0.08)
    sizes = weights @ [fit[1] for fit in fits]
    assert_allclose(state.coefficients[:, [1, 3]].mean(axis=0), sizes, atol=0.03)
