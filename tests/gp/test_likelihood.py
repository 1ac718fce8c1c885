import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal
from sklearn.gaussian_process.kernels import Matern, WhiteKernel

from skgenenet.gp.covariance import Parameters
from skgenenet.gp.custom import KernelLikelihood
from skgenenet.gp.likelihood import Likelihood

rng = np.random.default_rng(0)
N = 270  # More than one block of columns.
X, y, KNOWN = rng.normal(size=(N, 3)), rng.normal(size=N), rng.uniform(0.1, 0.3, N)
VALUES = {
    "all": [0.3, 1.5, 0.2, 0.5, 2.0, 0.1, 0.2, 1.0, 3.0],
    "pruned": [0.3, 1.5, 0.2, 0.0, 2.0, 0.0, 0.2, 0.0, 3.0],
    "linear": [0.3, 0.0, 0.2, 0.5, 2.0, 0.0, 0.0, 0.0, 0.0],
    "no constant, no noise": [0.0, 1.5, 0.0, 0.0, 0.0, 0.0, 0.2, 1.0, 3.0],
    "no amplitude": [0.3, 0.0, 0.2, 0.5, 2.0, 0.1, 0.2, 1.0, 3.0],
}


def dense(values):
    p = Parameters.unpack(values, np.zeros(3))
    smooth = np.exp(-0.5 * (X[:, None] - X) ** 2 @ p.nonlinear)
    return p.constant + X * p.linear @ X.T + p.amplitude * smooth + np.diag(p.noise + KNOWN)


def differences(function, values):
    steps = np.exp(1e-5 * np.eye(len(values)))[values > 0]
    return np.array([function(values * step) - function(values / step) for step in steps]) / 2e-5


@pytest.mark.parametrize("values", VALUES.values(), ids=VALUES)
def test_value_gradient_and_information_match_dense_formulas(values):
    values, likelihood = np.array(values), Likelihood(X, y, KNOWN)
    likelihood.value(np.ones(9))  # Leaves other numbers in the reused arrays.
    K = dense(values)
    assert_allclose(likelihood.value(values), multivariate_normal(cov=K).logpdf(y))
    gradient, root = likelihood.derivatives()
    assert_allclose(gradient, differences(likelihood.value, values), atol=1e-5)
    changes = differences(dense, values) @ np.linalg.solve(K, y)
    assert_allclose(root.T @ root, 0.5 * changes @ np.linalg.solve(K, changes.T), atol=1e-5)


def test_a_custom_kernels_gradient_matches_finite_differences():
    kernel = 2.0 * Matern([1.0, 2.0, 0.5]) + WhiteKernel(0.1)
    likelihood, values = KernelLikelihood(kernel, X[:40], y[:40], KNOWN[:40]), np.exp(kernel.theta)
    normal = multivariate_normal(cov=kernel(X[:40]) + np.diag(KNOWN[:40]))
    assert_allclose(likelihood.value(values), normal.logpdf(y[:40]))
    assert_allclose(likelihood.gradient(), differences(likelihood.value, values), atol=1e-6)


def test_a_singular_covariance_has_no_likelihood():
    assert Likelihood(X, y).value(np.array([1.0, *np.zeros(8)])) == -np.inf


def test_memory_is_a_few_square_arrays_with_many_inputs():
    n, d = 500, 100
    rows, targets = rng.normal(size=(n, d)), rng.normal(size=n)
    tracemalloc.start()
    likelihood = Likelihood(rows, targets)
    likelihood.value(np.full(2 * d + 3, 0.01))
    likelihood.gradient()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 8 * n**2
