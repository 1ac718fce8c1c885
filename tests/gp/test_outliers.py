"""Gross errors and gaps in the targets."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.gaussian_process.kernels import RBF
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_score

from skgenenet import LinearSEGaussianProcessRegressor as GP
from skgenenet import UncertainInputGPPredictor


def study(seed, n=150, noise=0.1):
    """Return inputs, targets, and further inputs with the true function."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n + 500, 5))
    f = np.sin(2 * X[:, 0]) + 0.5 * X[:, 1]
    return X[:n], rng.normal(f, noise)[:n], X[n:], f[n:]


@pytest.mark.parametrize(("n_wild", "error"), [(1, 10), (1, -3), (1, 1e6), (15, 10), (25, 8)])
@pytest.mark.parametrize("seed", range(4))
def test_wild_targets_are_left_out_and_named(seed, n_wild, error):
    X, y, X_new, truth = study(seed)
    y[:n_wild] += error
    with pytest.warns(UserWarning, match="left out: s0"):
        gp = GP().fit(X, pd.Series(y).rename("s{}".format))
    assert list(np.flatnonzero(gp.outliers_)) == list(range(n_wild))
    assert gp.score(X_new, truth) > 0.98
    assert_allclose(gp.predict(X_new), GP().fit(X[n_wild:], y[n_wild:]).predict(X_new))
    assert_allclose(gp.predict_loo()[:n_wild], gp.predict(X[:n_wild]))


def test_a_gross_error_is_named_though_it_does_not_dominate_the_noise():
    X, y, _, _ = study(0, n=400, noise=1)
    y[5] += 10
    with pytest.warns(UserWarning, match="left out: 5\\."):
        GP().fit(X, y)


def test_the_plain_fit_keeps_them_and_a_custom_kernel_does_not():
    X, y, X_new, truth = study(0)
    y[0] += 10
    assert GP(robust=False).fit(X, y).noise_variance_ > 0.1
    with pytest.warns(UserWarning, match="left out: 0\\."):
        assert GP(RBF(np.ones(5))).fit(X, y).score(X_new, truth) > 0.97


@pytest.mark.parametrize(
    "draw",
    [
        lambda X, rng: rng.normal(X[:, 0] ** 3 * X[:, 1], 0.1),
        lambda X, rng: rng.normal(np.exp(-30 * X[:, 0] ** 2), 0.02),
        lambda X, rng: rng.normal(np.abs(X[:, 0]) ** 0.5, 0.001),
        lambda X, rng: 1.0 * (rng.random(len(X)) < 0.05),
        lambda X, rng: rng.normal(X[:, 0], 0.05 * np.exp(X[:, 0].clip(max=1.5) * 2)),
    ],
    ids=["long tails", "a peak", "a cusp", "rare events", "noise that grows"],
)
def test_sound_targets_stay(draw):
    for rng in map(np.random.default_rng, range(4)):
        X = rng.normal(size=(200, 3))
        assert not GP().fit(X, draw(X, rng)).outliers_.any()


def test_nan_is_a_gap_in_its_output_alone():
    X, y, X_new, _ = study(0, n=60)
    Y = np.c_[y, X[:, 2] - y]
    Y[::3, 1], known = np.nan, np.full((60, 2), 0.001)
    gp = GP().fit(X, Y, noise_variance=np.where(np.isnan(Y), np.nan, known))
    for k, seen in enumerate(~np.isnan(Y.T)):
        alone = GP().fit(X[seen], Y[seen, k], noise_variance=0.001)
        assert_allclose(gp.predict(X_new)[:, k], alone.predict(X_new))
    assert not gp.outliers_.any()
    assert_allclose(gp.predict_loo()[::3, 1], gp.predict(X[::3])[:, 1])
    each = r2_score(y, gp.predict(X)[:, 0]), r2_score(Y[seen, 1], gp.predict(X[seen])[:, 1])
    assert gp.score(X, Y) == pytest.approx(np.mean(each))
    assert cross_val_score(UncertainInputGPPredictor(), X, Y, cv=3).min() > 0.8
    with pytest.raises(ValueError, match="Output 1 of y is NaN in every row"):
        GP().fit(X, Y * [1, np.nan])
