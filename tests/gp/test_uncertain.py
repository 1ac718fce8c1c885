import pickle
import tracemalloc
from itertools import product as cartesian

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.gaussian_process.kernels import Matern
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from skgenenet import LinearSEGaussianProcessRegressor, UncertainInputGPPredictor
from skgenenet.datasets import make_three_variables, three_variable_map
from skgenenet.gaussian import product, triple_product
from skgenenet.kernels import LinearSEKernel

seeds = st.integers(0, 2**32)


def random_gp(rng, n_inputs, n_rows=None, **fixed):
    """A GP with random parameters and its own training inputs, both kernel parts active."""
    X = rng.normal(rng.normal(size=n_inputs), 1, (n_rows or rng.integers(5, 20), n_inputs))
    settings = {
        "constant": rng.uniform(0.1, 2),
        "linear": rng.uniform(0.1, 2, n_inputs),
        "amplitude": rng.uniform(0.1, 2),
        "nonlinear": rng.uniform(0.1, 1.5, n_inputs),
        "noise": 10 ** rng.uniform(-4, -1),
        "centre": rng.normal(size=n_inputs),
    }
    gp = LinearSEGaussianProcessRegressor(LinearSEKernel(**settings | fixed), optimizer=None)
    return gp.fit(X, 3 + np.sin(X @ rng.normal(size=n_inputs)) + X[:, 0])


def wrap(*gps, **options):
    predictor = UncertainInputGPPredictor([FrozenEstimator(gp) for gp in gps], **options)
    return predictor.fit(gps[0].posteriors_[0].X)


def ordinary(gps, X):
    means, stds = np.stack([gp.predict(X, return_std=True) for gp in gps], axis=-1)
    return means, stds**2


def gauss_hermite(gps, u, root, order=32):
    """The moments at x = u + root @ N(0, I), from ordinary predictions alone."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(order)
    picks = np.array(list(cartesian(range(order), repeat=root.shape[1])))
    offsets, weights = nodes[picks] @ root.T, (weights / weights.sum())[picks].prod(axis=1)
    means, variances = ordinary(gps, u + offsets)
    gaps = means - weights @ means
    cov = (gaps.T * weights) @ gaps + np.diag(weights @ variances)
    return weights @ means, cov, (offsets.T * weights) @ gaps


@pytest.fixture(scope="module")
def paper():
    states = make_three_variables(120, random_state=0).expression.reset_index(drop=True)
    return states[:-1], states[1:]


@given(seeds, st.integers(1, 4), st.integers(1, 2))
def test_moments_match_quadrature(seed, n_inputs, rank):
    rng = np.random.default_rng(seed)
    gps = [
        random_gp(rng, n_inputs),
        random_gp(rng, n_inputs),
        random_gp(rng, n_inputs, amplitude=0),
    ]
    u, root = rng.normal(size=n_inputs), rng.uniform(-0.5, 0.5, (n_inputs, rank))
    model, expected = wrap(*gps), gauss_hermite(gps, u, root)
    for ours, theirs in zip(model.predict_moments(u, root @ root.T), expected, strict=True):
        assert_allclose(ours, theirs, atol=1e-6, rtol=1e-6)
    mean, std = model.predict([u], root @ root.T, return_std=True)
    assert_allclose([mean[0], std[0] ** 2], [expected[0], expected[1].diagonal()], atol=1e-6)


@given(seeds)
def test_moments_match_quadrature_when_most_inputs_are_pruned(seed):
    rng = np.random.default_rng(seed)
    gps = [random_gp(rng, 9, nonlinear=1.0 * (rng.permutation(9) < k)) for k in (0, 1, 3)]
    u, root = rng.normal(size=9), rng.uniform(-0.4, 0.4, (9, 2))
    ours = wrap(*gps).predict_moments(u, root @ root.T)
    for part, expected in zip(ours, gauss_hermite(gps, u, root), strict=True):
        assert_allclose(part, expected, atol=1e-6)


def test_fitted_moments_match_quadrature_in_three_dimensions(paper):
    X, Y = (part.to_numpy() for part in paper)
    gps = [LinearSEGaussianProcessRegressor().fit(X, y) for y in Y.T]
    root = np.random.default_rng(0).normal(size=(3, 3))
    ours = UncertainInputGPPredictor().fit(X, Y).predict_moments(X[5], root @ root.T)
    for part, expected in zip(ours, gauss_hermite(gps, X[5], root, 20), strict=True):
        assert_allclose(part, expected, atol=1e-6)


@given(seeds)
def test_bump_moments_follow_from_the_gaussian_identities(seed):
    rng = np.random.default_rng(seed)
    gps = [random_gp(rng, 3, constant=0, linear=0) for _ in range(2)]
    u, S = rng.normal(size=3), np.cov(rng.normal(size=(3, 9)))
    a, b = (gp.posteriors_[0] for gp in gps)
    A, B = (np.diag(1 / p.parameters.nonlinear) for p in (a, b))
    # A bump is its amplitude times a Gaussian density that lacks its normalising constant.
    weight_a, weight_b = (
        p.gamma * p.parameters.amplitude * np.linalg.det(2 * np.pi * cov) ** 0.5
        for p, cov in ((a, A), (b, B))
    )
    tilted = product(a.X, A, u, S)
    terms = weight_a * np.exp(tilted.log_scale)
    mean_b = weight_b @ np.exp(product(b.X, B, u, S).log_scale)
    both = weight_a @ np.exp(triple_product(a.X[:, None], A, b.X, B, u, S).log_scale) @ weight_b
    moments = wrap(*gps).predict_moments(u, S)
    assert_allclose(moments.mean, [a.mean + terms.sum(), b.mean + mean_b])
    assert_allclose(moments.cov[0, 1], both - terms.sum() * mean_b, atol=1e-9)
    assert_allclose(moments.input_output_cov[:, 0], terms @ (tilted.mean - u), atol=1e-9)


@given(seeds, st.sampled_from([0, 1e-18]), st.sampled_from([1e-2, 1e-9]))
def test_a_certain_input_gives_the_ordinary_prediction(seed, variance, noise):
    rng = np.random.default_rng(seed)
    gps = [random_gp(rng, 2, 40, noise=noise) for _ in range(2)]
    X = np.r_[rng.normal(size=(3, 2)), gps[0].posteriors_[0].X[:3]]
    moments = wrap(*gps).predict_moments(X, variance * np.eye(2))
    means, variances = ordinary(gps, X)
    assert_allclose(moments.mean, means, atol=1e-7)
    assert_allclose(moments.cov, variances[:, None] * np.eye(2), atol=1e-10, rtol=1e-6)
    assert_allclose(moments.input_output_cov, 0, atol=1e-12)


@given(seeds)
def test_without_the_nonlinear_part_it_is_bayesian_linear_regression(seed):
    rng = np.random.default_rng(seed)
    gp = random_gp(rng, 3, amplitude=0)
    posterior, kernel = gp.posteriors_[0], gp.posteriors_[0].parameters
    design = np.c_[np.ones(len(posterior.X)), posterior.X - kernel.centre]
    prior = np.diag(1 / np.r_[kernel.constant, kernel.linear])
    cov = np.linalg.inv(design.T @ design / kernel.noise + prior)
    w = cov @ design.T @ (posterior.y - posterior.mean) / kernel.noise
    u, S = rng.normal(size=3), np.cov(rng.normal(size=(3, 9)))
    at = np.r_[1, u - kernel.centre]
    moments = wrap(gp).predict_moments(u, S, include_noise=False)
    assert_allclose(moments.mean, posterior.mean + w @ at, atol=1e-7)
    assert_allclose(moments.cov, at @ cov @ at + np.vdot(cov[1:, 1:], S) + w[1:] @ S @ w[1:])
    assert_allclose(moments.input_output_cov[:, 0], S @ w[1:], atol=1e-7)


@pytest.mark.parametrize("scales", [(1e-3, 1e-3), (1e6, 1e6), (1e-3, 1e6), (1, 1)])
@pytest.mark.parametrize("S", [np.eye(2), np.ones((2, 2)), 1e-6 * np.eye(2), 1e4 * np.eye(2)])
def test_extreme_length_scales_and_distant_inputs(scales, S):
    rng = np.random.default_rng(0)
    gps = [random_gp(rng, 2, nonlinear=np.array(order) ** -2.0) for order in (scales, scales[::-1])]
    X = np.array([gps[0].posteriors_[0].X[0], [50, -50], 50 * S.diagonal() ** 0.5])
    moments = wrap(*gps).predict_moments(X, S)
    assert all(np.isfinite(part).all() for part in moments)
    draws = rng.multivariate_normal([0, 0], S, 4000)
    for u, mean, cov in zip(X, moments.mean, moments.cov, strict=True):
        means, variances = ordinary(gps, u + draws)
        assert_allclose(cov.diagonal(), means.var(axis=0) + variances.mean(axis=0), rtol=0.1)
        assert (np.abs(mean - means.mean(axis=0)) < 0.1 * cov.diagonal() ** 0.5).all()


@given(seeds, st.integers(1, 12), st.integers(1, 15), st.integers(-30, 30), st.booleans())
def test_odd_data_give_valid_moments_that_follow_the_units(seed, n_rows, n_inputs, power, ties):
    rng = np.random.default_rng(seed)
    X, Y = rng.normal(size=(n_rows, n_inputs)).round(0 if ties else 9), rng.normal(size=(n_rows, 2))
    units = 2.0 ** (power * rng.choice([-1, 1], n_inputs))
    u, S = X[0], np.diag(X.var(axis=0))
    plain = UncertainInputGPPredictor().fit(X, Y).predict_moments(u, S)
    model = UncertainInputGPPredictor().fit(X * units, Y * 2.0**power)
    scaled = model.predict_moments(u * units, S * np.outer(units, units))
    assert np.linalg.eigvalsh(plain.cov).min() > 0
    assert_allclose(scaled.mean / 2.0**power, plain.mean, atol=1e-5)
    assert_allclose(scaled.cov / 4.0**power, plain.cov, atol=1e-5)


def test_a_large_batch_equals_its_rows_and_needs_little_memory():
    rng = np.random.default_rng(0)
    model = wrap(*(random_gp(rng, 10, 150) for _ in range(3)))
    U, roots = rng.normal(size=(30, 10)), rng.normal(size=(30, 10, 10)) / 5
    tracemalloc.start()
    batch = model.predict_moments(U, roots @ roots.mT)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6
    for whole, one in zip(
        batch, model.predict_moments(U[17], roots[17] @ roots[17].T), strict=True
    ):
        assert_allclose(whole[17], one, atol=1e-12)


@pytest.mark.parametrize(
    ("S", "fault"),
    [
        ([[1, 0.5], [0, 1]], "not symmetric"),
        ([[1, 2], [2, 1]], "not positive semi-definite"),
        (np.eye(3), "wrong shape"),
        ([1, 1], "wrong shape"),
        (np.ones((3, 2, 2)), "wrong shape"),
    ],
)
def test_a_bad_covariance_is_named(S, fault):
    gp = random_gp(np.random.default_rng(0), 2)
    with pytest.raises(ValueError, match=fault):
        wrap(gp).predict(np.zeros((2, 2)), X_cov=S)
    with pytest.raises(ValueError, match=fault):
        wrap(gp, X_cov=S)


def test_what_has_no_closed_form_is_refused(paper):
    X, Y = paper[0][:15], paper[1][:15]
    with pytest.raises(ValueError, match="closed forms"):
        UncertainInputGPPredictor(LinearSEGaussianProcessRegressor(Matern())).fit(X, Y.x)
    with pytest.raises(TypeError, match="Ridge"):
        UncertainInputGPPredictor(Ridge()).fit(X, Y)
    frozen = UncertainInputGPPredictor(
        FrozenEstimator(LinearSEGaussianProcessRegressor().fit(X, Y))
    )
    with pytest.raises(ValueError, match="not those that a GP was fitted on"):
        frozen.fit(X[["z", "y", "x"]])
    with pytest.raises(ValueError, match="y has 1 columns"):
        frozen.fit(X, Y.x)


def test_a_list_mixes_frozen_and_unfitted_gps(paper):
    X, Y = paper
    frozen = LinearSEGaussianProcessRegressor().fit(X[:20], Y.x[:20])
    gps = [FrozenEstimator(frozen), LinearSEGaussianProcessRegressor()]
    model = clone(UncertainInputGPPredictor(gps)).fit(X, Y[["x", "y"]])
    expected = np.c_[frozen.predict(X), clone(gps[1]).fit(X, Y.y).predict(X)]
    assert_allclose(model.predict(X), expected)


def test_rollout_follows_the_true_system_and_stays_valid(paper):
    model = UncertainInputGPPredictor().fit(*paper)
    path = model.rollout([1, -1, 1], 0.2 * np.eye(3), n_steps=1000)
    assert (path.cov == path.cov.mT).all()
    assert np.linalg.eigvalsh(path.cov).min() > 0.1
    rng = np.random.default_rng(0)
    states = rng.normal([1, -1, 1], 0.2**0.5, (5000, 3))
    for mean, cov in zip(path.mean[:10], path.cov[:10], strict=True):
        states = three_variable_map(states) + rng.normal(0, 0.5**0.5, states.shape)
        assert (np.abs(states - mean) < 1.96 * cov.diagonal() ** 0.5).mean() > 0.88
        assert_allclose(cov.diagonal() ** 0.5, states.std(axis=0), rtol=0.4)


def test_rollout_finds_states_by_name_and_takes_known_inputs(paper):
    X, Y = paper
    model = UncertainInputGPPredictor().fit(X, Y[["z", "x"]])
    start, drives = pd.Series({"x": 1.0, "z": 2.0}), [0.5, -2.0]
    path = model.rollout(start, np.diag([0.3, 0.1]), 2, inputs={"y": drives})
    mean, cov = np.array([2.0, 1.0]), np.diag([0.3, 0.1])
    for step, drive in enumerate(drives):
        S = np.zeros((3, 3))
        S[np.ix_([2, 0], [2, 0])] = cov
        mean, cov, _ = model.predict_moments([mean[1], drive, mean[0]], S)
        assert_allclose(path.mean[step], mean)
        assert_allclose(path.cov[step], cov)
    batch = model.rollout([[0, 0], [2, 1]], np.diag([0.3, 0.1]), 2, inputs=drives)
    assert_allclose(batch.cov[1], path.cov)
    with pytest.raises(ValueError, match=r"inputs must give the columns \['y'\]"):
        model.rollout(start, n_steps=2)


def test_an_exploding_rollout_says_so():
    X = np.arange(10.0)[:, None]
    with pytest.raises(ValueError, match="unstable"):
        UncertainInputGPPredictor().fit(X, 30 * X).rollout([1], [[1]], n_steps=1000)


@pytest.mark.parametrize("routing", [False, True])
def test_cross_validation_finds_the_input_noise(routing):
    rng = np.random.default_rng(0)
    X = rng.uniform(-3, 3, (60, 1))
    frozen = FrozenEstimator(LinearSEGaussianProcessRegressor().fit(X, np.sin(3 * X[:, 0])))
    truth = rng.uniform(-2, 2, 400)
    blurred, y = (truth + rng.normal(0, 0.4, 400))[:, None], np.sin(3 * truth)
    grid = {"X_cov": [[[0.0]], [[0.16]], [[1.0]]]}
    with sklearn.config_context(enable_metadata_routing=routing):
        search = GridSearchCV(UncertainInputGPPredictor(frozen), grid, n_jobs=2).fit(blurred, y)
        pipeline = make_pipeline(StandardScaler(), UncertainInputGPPredictor(X_cov=[[1e-4]]))
        pipeline.set_output(transform="pandas")
        scores = cross_validate(pipeline, X, np.sin(X[:, 0]), cv=3, n_jobs=2, params={})[
            "test_score"
        ]
    assert search.best_params_ == {"X_cov": [[0.16]]}
    assert scores.min() > 0.99
    assert_allclose(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


@parametrize_with_checks([UncertainInputGPPredictor()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_feature_names():
    check_dataframe_column_names_consistency("predictor", UncertainInputGPPredictor())
