from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, load_wine, make_s_curve
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale

from skgenenet import AutoencoderReducer
from skgenenet.latent.perceptron import loss_and_gradient

WINE = scale(load_wine().data)


def error(reducer, X):
    return np.mean((reducer.inverse_transform(reducer.transform(X)) - X) ** 2)


@pytest.mark.parametrize("sizes", [(4, 2, 4), (3, 5, 4, 2, 4, 5, 3)])
def test_the_gradient_matches_finite_differences(sizes, monkeypatch):
    monkeypatch.setattr("skgenenet.latent.perceptron.MAX_BLOCK", 4)
    rng = np.random.default_rng(0)
    vector = rng.normal(size=sum((a + 1) * b for a, b in pairwise(sizes)))
    args = sizes, rng.normal(size=(9, sizes[0])), 0.1 * rng.random(len(vector))
    numeric = [
        (loss_and_gradient(vector + h, *args)[0] - loss_and_gradient(vector - h, *args)[0]) / 2e-6
        for h in 1e-6 * np.eye(len(vector))
    ]
    assert_allclose(loss_and_gradient(vector, *args)[1], numeric, atol=1e-7)


@pytest.mark.parametrize("X", [WINE, load_wine().data, WINE.T])
def test_the_papers_network_matches_pca(X):
    reducer, share = AutoencoderReducer(3).fit(X), PCA(3).fit(X).explained_variance_ratio_.sum()
    assert share - 1e-3 < reducer.variance_share_ <= share
    assert reducer.variance_share_ == pytest.approx(1 - error(reducer, X) / X.var(axis=0).mean())
    assert reducer.n_iter_ < 50


def test_the_weights_apply_to_the_data_as_given():
    X = load_wine().data
    reducer = AutoencoderReducer(2, hidden_layer_sizes=(8, 4), max_iter=5, random_state=0).fit(X)
    assert [len(bias) for bias in reducer.intercepts_] == [8, 4, 2, 4, 8, 13]
    values = [X]
    for weights, bias in zip(reducer.coefs_[:-1], reducer.intercepts_[:-1], strict=True):
        values.append(np.tanh(values[-1] @ weights + bias))
    output = values[-1] @ reducer.coefs_[-1] + reducer.intercepts_[-1]
    assert_allclose(reducer.transform(X), values[3])
    assert_allclose(reducer.inverse_transform(values[3]), output)
    assert reducer.score(X) == pytest.approx(-np.mean((output - X) ** 2))


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_hidden_layers_unroll_a_curved_surface(solver):
    train, test = train_test_split(make_s_curve(600, noise=0.03, random_state=0)[0], random_state=0)
    reducer = AutoencoderReducer(2, hidden_layer_sizes=(24,), solver=solver, random_state=0)
    reducer.set_params(tol=1e-5)
    assert error(reducer.fit(train), test) < 0.5 * error(PCA(2).fit(train), test)
    assert reducer.loss_curve_[-1] < 0.6 * reducer.loss_curve_[0]
    assert len(reducer.loss_curve_) == reducer.n_iter_ + 1


def test_hidden_layers_beat_pca_on_new_digits():
    train, test = train_test_split(load_digits().data, random_state=5)
    reducer = AutoencoderReducer(6, hidden_layer_sizes=(64,), random_state=0).fit(train)
    assert error(reducer, test) < 0.62 * error(PCA(6).fit(train), test)


def test_training_never_ends_above_its_start():
    options = {"solver": "adam", "learning_rate_init": 0.9, "max_iter": 10, "random_state": 0}
    reducer = AutoencoderReducer(3, **options).fit(WINE)
    assert error(reducer, WINE) == pytest.approx(error(PCA(3).fit(WINE), WINE), rel=1e-3)


def test_weight_decay_shrinks_the_weights():
    options = {"hidden_layer_sizes": (16,), "max_iter": 100, "random_state": 0}
    weak, strong = (AutoencoderReducer(2, alpha=alpha, **options).fit(WINE) for alpha in (0, 30))
    assert np.linalg.norm(strong.coefs_[0]) < 0.3 * np.linalg.norm(weak.coefs_[0])
    assert error(strong, WINE) > error(weak, WINE)


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_early_stopping_keeps_the_best_weights(solver):
    reducer = AutoencoderReducer(2, hidden_layer_sizes=(32,), alpha=0, solver=solver)
    reducer.set_params(early_stopping=True, n_iter_no_change=10, random_state=0).fit(WINE)
    scores = reducer.validation_scores_
    assert np.argmax(scores) == len(scores) - 11
    held = WINE[np.random.default_rng(0).permutation(178)[:18]]
    assert reducer.score(held) == pytest.approx(max(scores))


def test_the_same_seed_gives_the_same_codes_in_any_unit():
    def codes(X, seed):
        options = {"hidden_layer_sizes": (8,), "max_iter": 10, "random_state": seed}
        return AutoencoderReducer(2, **options).fit_transform(X)

    assert_array_equal(codes(WINE, 0), codes(WINE, np.random.default_rng(0)))
    assert_allclose(codes(WINE * 1e4 + 1e9, 0), codes(WINE, 0), atol=1e-3)
    assert not np.allclose(codes(WINE, 0), codes(WINE, 1), atol=1e-3)


def test_running_out_of_iterations_is_reported():
    with pytest.warns(ConvergenceWarning, match="3 iterations"):
        AutoencoderReducer(2, hidden_layer_sizes=8, solver="lbfgs", max_iter=3).fit(WINE)


def test_gaps_are_refused_with_the_remedy():
    with pytest.raises(ValueError, match=r"NaN.*impute"):
        AutoencoderReducer(2).fit(np.where(WINE > 3, np.nan, WINE))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hidden_layer_sizes": (2,)}, r"at least n_components \(3\)"),
        ({"hidden_layer_sizes": (4.5,)}, "whole numbers"),
        ({"hidden_layer_sizes": (10**6,)}, "too large"),
        ({"solver": "sgd"}, "solver must be one of"),
        ({"alpha": -1}, "alpha"),
        ({"early_stopping": True, "validation_fraction": 0.999}, "fewer than 2"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(ValueError, match=message):
        AutoencoderReducer(3, **options).fit(WINE)


@given(
    n=st.integers(3, 12),
    d=st.integers(3, 12),
    q=st.sampled_from([1, 2, "scree"]),
    hidden=st.sampled_from([(), (12,)]),
    exponent=st.integers(-80, 80),
    spread=st.sampled_from([0, 1, 8]),
    ties=st.booleans(),
    seed=st.integers(0, 999),
)
def test_awkward_tables_are_reconstructed(n, d, q, hidden, exponent, spread, ties, seed):
    X = np.random.default_rng(seed).normal(size=(n, d))
    X[:2, 0] = -1, 1
    X = (np.sign(X) if ties else X) * 10.0 ** (exponent + np.linspace(spread, 0, d))
    epochs = 30 if hidden else None
    reducer = AutoencoderReducer(q, hidden_layer_sizes=hidden, max_iter=epochs, random_state=0)
    assert (np.abs(reducer.fit_transform(X)) <= 1).all()
    pca = PCA(reducer.n_components_, svd_solver="full").fit(X).explained_variance_ratio_.sum()
    assert (0 if hidden else pca - 0.05) < reducer.variance_share_ <= 1
