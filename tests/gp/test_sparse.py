"""Inducing points, against dense formulas, differences, quadrature and the exact GP."""

import pickle

import numpy as np
import pytest
from harness import peak_bytes
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal
from sklearn.frozen import FrozenEstimator
from sklearn.gaussian_process.kernels import RBF

from skgenenet import LinearSEGaussianProcessRegressor as GP
from skgenenet import UncertainInputGPPredictor
from skgenenet.gp import fitting, regressor
from skgenenet.gp.covariance import Parameters
from skgenenet.gp.likelihood import Likelihood
from skgenenet.gp.sparse_likelihood import SparseLikelihood
from skgenenet.gp.sparse_posterior import SparsePosterior

RNG = np.random.default_rng(0)
X, Y, KNOWN = RNG.normal(size=(60, 3)), RNG.normal(size=60), RNG.uniform(0, 0.2, 60)
Y -= Y.mean()
VALUES = np.array([0.3, 0.9, 0.4, 0.5, 0, 0.2, 0.8, 0.3, 0])
P, POINTS = Parameters.unpack(VALUES, np.zeros(3)), RNG.normal(size=(9, 3))


def projected(A, B):
    """The covariance whose nonlinear part passes through the points."""
    through = np.linalg.solve(P.nonlinear_part(POINTS, POINTS), P.nonlinear_part(POINTS, B))
    return P.constant + P.linear_part(A, B) + P.nonlinear_part(A, POINTS) @ through


def study(n, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n + 500, 5))
    f = np.sin(X[:, 0]) * X[:, 1] + 0.5 * X[:, 2]
    return X[:n], rng.normal(f, 0.1)[:n], X[n:], f[n:]


def test_the_bound_and_the_posterior_equal_their_dense_formulas():
    noise, new = P.noise + KNOWN, RNG.normal(size=(7, 3))
    K, missed = projected(X, X) + np.diag(noise), P.variance(X) - projected(X, X).diagonal()
    bound = multivariate_normal(cov=K).logpdf(Y) - (missed / noise).sum() / 2
    posterior = SparsePosterior(P, X, Y, KNOWN, POINTS)
    assert SparseLikelihood(X, Y, KNOWN, POINTS).value(VALUES) == pytest.approx(bound)
    assert posterior.log_likelihood == pytest.approx(bound)
    gain = np.linalg.solve(K, projected(X, new)).T
    mean, cov = posterior.predict_covariance(new)
    assert_allclose([mean, posterior.predict(new)], [gain @ Y] * 2, atol=1e-6)
    assert_allclose(cov, P.between(new, new) - gain @ projected(X, new), atol=1e-6)
    precision = np.linalg.inv(K)
    expected = Y - precision @ Y / precision.diagonal(), 1 / precision.diagonal() + missed
    assert_allclose(posterior.leave_one_out(), expected, atol=1e-6)
    assert_allclose(posterior.slopes(new), posterior._central_differences(new), atol=1e-6)


def test_the_gradients_equal_differences():
    def bound(values=VALUES, points=POINTS):
        return SparseLikelihood(X, Y, KNOWN, points).value(values)

    likelihood = SparseLikelihood(X, Y, KNOWN, POINTS)
    likelihood.value(VALUES)
    steps = np.exp(1e-5 * np.eye(9)[VALUES > 0])
    expected = [(bound(VALUES * step) - bound(VALUES / step)) / 2e-5 for step in steps]
    assert_allclose(likelihood.gradient(), expected, rtol=1e-5)
    moves = 1e-5 * np.eye(27).reshape(-1, 9, 3)
    expected = [(bound(points=POINTS + x) - bound(points=POINTS - x)) / 2e-5 for x in moves]
    assert_allclose(likelihood.points_gradient.ravel(), expected, atol=1e-5)


def test_with_every_row_as_a_point_the_information_is_the_exact_one():
    sparse, exact = SparseLikelihood(X, Y, KNOWN, X), Likelihood(X, Y, KNOWN)
    assert sparse.value(VALUES) == pytest.approx(exact.value(VALUES))
    (_, ours), (_, theirs) = sparse.derivatives(), exact.derivatives()
    assert_allclose(ours.T @ ours, theirs.T @ theirs, atol=1e-4)


def test_it_finds_what_the_exact_gp_finds_in_any_units():
    X, y, X_new, _ = study(600)
    exact, sparse = GP().fit(X, y), GP(n_inducing=200).fit(1e4 * X + 1e9, 1000 * y)
    assert len(sparse.posteriors_[0].points) < 200
    assert list(sparse.nonlinear_relevance_ > 0) == [True, True, False, False, False]
    assert list(sparse.linear_relevance_[2:] > 0) == [True, False, False]
    copy = pickle.loads(pickle.dumps(sparse))
    predicted = np.divide(copy.predict(1e4 * X_new + 1e9, return_std=True), 1000)
    assert np.abs(predicted - exact.predict(X_new, return_std=True)).mean() < 0.002
    value, _ = sparse.log_marginal_likelihood(sparse.kernel_.theta, eval_gradient=True)
    assert value == pytest.approx(sparse.log_marginal_likelihood_value_, abs=0.01)


@pytest.mark.parametrize("n_inducing", [8, 100])
def test_moments_at_an_uncertain_input_equal_quadrature(n_inducing):
    X, y, _, _ = study(200)
    gp = GP(n_inducing=n_inducing).fit(X[:, :3], np.c_[y, X[:, 0] + X[:, 3]])
    nodes, weights = np.polynomial.hermite_e.hermegauss(14)
    grid = np.stack(np.meshgrid(*[nodes] * 3), -1).reshape(-1, 3)
    weights = np.einsum("i,j,k", *[weights / weights.sum()] * 3).ravel()
    u, root = np.array([0.3, -0.5, 1.0]), 0.3 * np.tril(np.ones((3, 3)))
    means, stds = gp.predict(u + grid @ root.T, return_std=True)
    mean = weights @ means
    std = np.sqrt(weights @ (stds**2 + (means - mean) ** 2))
    predictor = UncertainInputGPPredictor(FrozenEstimator(gp)).fit(X[:, :3])
    moments = predictor.predict([u], X_cov=root @ root.T, return_std=True)
    assert_allclose(np.squeeze(moments), [mean, std], rtol=1e-4)


def test_many_rows_take_points_by_default_and_little_memory():
    X, y, X_new, truth = study(40_000)
    y[123] += 30
    gp = GP()
    with pytest.warns(UserWarning, match="left out: 123\\."):
        assert peak_bytes(lambda: gp.fit(X, y)) < 250e6
    assert np.sqrt(np.mean((gp.predict(X_new) - truth) ** 2)) < 0.01
    assert gp.noise_variance_ == pytest.approx(0.01, rel=0.1)


def test_too_few_points_keep_every_input_and_honest_error_bars(monkeypatch):
    rng = np.random.default_rng(0)
    X, X_new = rng.normal(size=(2, 700, 4))
    y, y_new = (rng.normal(np.sin(1.5 * x).sum(axis=1), 0.1) for x in (X, X_new))
    gp = GP(n_inducing=40, robust=False).fit(X, y)
    mean, std = gp.predict(X_new, return_std=True)
    assert gp.nonlinear_relevance_.all()
    assert np.std((y_new - mean) / std) == pytest.approx(1, abs=0.15)
    # By default, a table that is not much too long then gets the exact GP.
    monkeypatch.setattr(regressor, "MAX_AUTO_EXACT", 100)
    monkeypatch.setattr(regressor, "AUTO_INDUCING", 40)
    assert len(GP(robust=False).fit(X, y).posteriors_[0].points) == 700


@pytest.mark.parametrize("y", [np.full(60, 7.0), X[:, 0], np.sin(X[:, 0])])
def test_awkward_targets(y):
    mean, std = GP(n_inducing=30).fit(np.c_[X, np.ones(60)], y).predict(np.c_[X, Y], True)
    assert_allclose(mean, y, atol=0.01)
    assert np.isfinite(std).all()


def test_short_length_scales_that_a_subset_suggests_by_chance_do_not_cost_the_points(monkeypatch):
    chance = np.r_[0.05, 0.25, 0.75, np.full(4, 0.01), 10, 2, 50, 1]
    monkeypatch.setattr(fitting, "_fitted_start", lambda *_: chance)
    rng = np.random.default_rng(0)
    gp = GP().fit(rng.normal(size=(3100, 4)), rng.normal(size=3100))
    assert isinstance(gp.posteriors_[0], SparsePosterior)


def test_a_custom_kernel_takes_no_points():
    with pytest.raises(ValueError, match="built-in kernel"):
        GP(RBF(), n_inducing=10).fit(X, Y)
