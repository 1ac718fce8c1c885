"""The filter and the regression against dense Gaussian formulas."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp
from scipy.linalg import block_diag
from scipy.stats import multivariate_normal

from skgenenet.dynamics.design import Design
from skgenenet.dynamics.model.gene import GeneFilter
from skgenenet.dynamics.model.kalman import MIN_MEASUREMENT_SHARE
from skgenenet.dynamics.model.terms import EMPTY, LIFETIMES, advance_protein

rng = np.random.default_rng(0)
TIMES = [np.array([0, 1, 1.5]), np.array([4.0]), np.arange(3.0), np.array([0, 0.5, 2, 3, 7])]
GAPS = np.concatenate([np.diff(t, prepend=t[0]) for t in TIMES])
N, DECAY, RATIO, START = len(GAPS), 0.6, 2.0, 3.0
LOADS, EFFECTS = rng.normal(size=(2, N)) * (GAPS > 0), rng.uniform(1, 5, (4, 2))
Y, WEIGHTS, VALUES = rng.normal(size=N), rng.choice([1.0, 2], N), rng.normal(size=(3, N))
WEIGHTS[8] = 0
SEEN = WEIGHTS > 0


def dense():
    """Return the map from a drive to the mean of x, and the covariance of x and of y."""
    responses, covariances, at = [], [], 0
    for t, effects in zip(TIMES, EFFECTS, strict=True):
        rows, at = slice(at, at + len(t)), at + len(t)
        fading = np.exp(-DECAY * np.abs(t[:, None] - t))
        responses.append(np.tril(fading) * np.r_[1, -np.expm1(-DECAY * np.diff(t))])
        driven = responses[-1] @ LOADS[:, rows].T
        process = RATIO / (1 + RATIO) * fading + START * np.outer(fading[0], fading[0])
        covariances.append(process + driven * effects @ driven.T)
    K = block_diag(*covariances)
    noise = (1 / (1 + RATIO) + MIN_MEASUREMENT_SHARE) / WEIGHTS[SEEN]
    return block_diag(*responses), K, K[np.ix_(SEEN, SEEN)] + np.diag(noise)


def likelihood():
    arrays = GAPS, Y[:, None], WEIGHTS[:, None], np.ones((1, N)), LOADS
    design = Design(*(np.ascontiguousarray(array, np.float32) for array in arrays))
    return GeneFilter.of(design, np.log([[DECAY, RATIO, START]]), EFFECTS[None])


def test_the_filter_gives_the_dense_density_and_last_state():
    (response, K, covariance), model = dense(), likelihood()
    mean = response @ VALUES[0]
    errors, last = model.innovations(VALUES[:1].T)
    density = (
        model.log_densities(errors, np.array([1.7])).sum() - SEEN.sum() * np.log(2 * np.pi) / 2
    )
    assert_allclose(
        density, multivariate_normal(mean[SEEN], 1.7 * covariance).logpdf(Y[SEEN]), 1e-5
    )
    gain = np.linalg.solve(covariance, K[SEEN, -1])
    assert_allclose(last[0], mean[-1] + gain @ (Y - mean)[SEEN], 1e-4)
    assert_allclose(model.gains.covariance[0, 0], K[-1, -1] - gain @ K[SEEN, -1], 1e-4)


def test_the_gram_matrix_is_that_of_generalised_least_squares():
    response, _, covariance = dense()
    found = likelihood().regression(VALUES.astype(np.float32), np.array([[2, EMPTY, 0]]))
    X = np.c_[Y, response @ np.c_[np.ones(N), VALUES[2], np.zeros(N), VALUES[0]]][SEEN]
    assert_allclose(found.gram[0], X.T @ np.linalg.solve(covariance, X), atol=1e-5)
    assert_allclose(found.log_determinant, np.linalg.slogdet(covariance)[1], 1e-5)


def test_proteins_follow_their_differential_equation():
    gap, delay = 1.7, np.array([2])
    end, _ = advance_protein(np.array([0.3]), np.array([1.0]), np.array([-2.0]), gap, delay)
    path = solve_ivp(lambda t, p: (1 - 3 * t / gap - p) / LIFETIMES[2], (0, gap), [0.3], rtol=1e-9)
    assert_allclose(end, path.y[:, -1], rtol=1e-5)
