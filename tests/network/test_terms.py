"""The sampler against the posterior that enumeration gives."""

from itertools import combinations_with_replacement
from math import factorial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skgenenet.network.mcmc.term_step import AGAIN, DISCREPANCY, Pool, resample_slots

N_POINTS, N_REGULATORS, N_VARIANTS, N_SLOTS, RIDGE = 25, 4, 2, 3, 2.0
ODDS = np.array([0.2, 0.5, 0.1, 1.0])


def enumerate_posterior(y, basal, terms, temper):
    """Return each regulator's probability and each term's mean size, from dense covariances."""
    total, edges, sizes = 0.0, np.zeros(N_REGULATORS), np.zeros(terms.shape[1])
    for n_terms in range(N_SLOTS + 1):
        for chosen in map(list, combinations_with_replacement(range(terms.shape[1]), n_terms)):
            X = np.c_[basal, terms[:, chosen]]
            K = np.eye(N_POINTS) + X @ X.T / RIDGE
            misfit = y @ np.linalg.solve(K, y) + DISCREPANCY * N_POINTS
            evidence = (np.linalg.det(K) * misfit**N_POINTS) ** (-temper / 2)
            used = np.unique(np.array(chosen, int) % N_REGULATORS)
            repeats = np.prod([factorial(chosen.count(term)) for term in set(chosen)])
            prior = ODDS[used].prod() * AGAIN ** (n_terms - len(used)) / N_VARIANTS**n_terms
            weight = evidence * prior / repeats
            total += weight
            edges[used] += weight
            np.add.at(sizes, chosen, weight * X.T[1:] @ np.linalg.solve(K, y) / RIDGE)
    return edges / total, sizes / total


@pytest.mark.parametrize("temper", [1.0, 0.6])
def test_random_pools_sample_the_exact_posterior(temper):
    rng = np.random.default_rng(3)
    terms = rng.normal(size=(N_POINTS, N_REGULATORS * N_VARIANTS))
    terms[:, 1] += 1.5 * terms[:, 0]
    basal = np.ones(N_POINTS)
    y = 0.7 * terms[:, 0] + 0.35 * terms[:, 6] + rng.normal(size=N_POINTS)
    edges, sizes = enumerate_posterior(y, basal, terms, temper)
    assert ((edges > 0.1) & (edges < 0.9)).sum() >= 2

    n_units, n_members, none = 2000, 6, terms.shape[1]
    chance, table = np.array([0.1, 0.4, 0.3, 0.2]), np.c_[terms, 0 * y, y, basal].astype("f")
    state, unit = np.full((n_units, N_SLOTS), none), np.arange(n_units)[:, None]
    visits, held, offered, size = [], [], [], []
    for _ in range(60):
        members = rng.choice(none, (n_units, n_members), p=np.tile(chance, N_VARIANTS) / N_VARIANTS)
        members[:, :N_SLOTS] = np.where(state == none, members[:, :N_SLOTS], state)
        regulator, padded = members % N_REGULATORS, np.c_[members, np.full(n_units, none)]
        columns = table.T[np.c_[np.tile([-2, -1], (n_units, 1)), padded]].mT
        pool = Pool(columns, regulator, np.log(ODDS)[regulator], np.log(chance)[regulator])
        slots = np.where(state == none, n_members, np.arange(N_SLOTS))
        constants = np.full(n_units, RIDGE), np.full(n_units, N_POINTS)
        slots, votes = resample_slots(pool, slots, *constants, temper, rng)
        state = padded[unit, slots]
        visits.append([((state % 4 == k) & (state != none)).any(axis=1).sum() for k in range(4)])
        held.append(np.bincount(regulator.ravel(), votes.held.ravel()))
        offered.append(np.bincount(regulator.ravel(), votes.offered.ravel()))
        size.append(np.bincount(members.ravel(), votes.size.ravel()))
    for estimate, truth in [(visits, edges), (held, edges), (offered, edges), (size, sizes)]:
        assert_allclose(np.mean(estimate[20:], axis=0) / n_units, truth, atol=0.012)
