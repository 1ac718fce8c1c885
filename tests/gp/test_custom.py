import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import (
    RBF,
    ConstantKernel,
    DotProduct,
    ExpSineSquared,
    Matern,
    RationalQuadratic,
    WhiteKernel,
)

from skgenenet import LinearSEGaussianProcessRegressor as GP
from skgenenet.kernels import ARDLinearKernel

rng = np.random.default_rng(0)
X, X_NEW = rng.uniform(-2, 2, size=(2, 60, 2))
truth = lambda rows: np.sin(2 * rows[:, 0]) + 0.5 * rows[:, 1]  # noqa: E731
y = truth(X) + 0.05 * rng.normal(size=60)
KERNELS = [
    Matern(nu=2.5),
    RBF([1.0, 1.0]),
    2.0 * RBF() + WhiteKernel(),
    RationalQuadratic(),
    ARDLinearKernel([1.0, 1.0]) + Matern(),
    DotProduct() ** 2 + RBF(),
    RBF(1.0, "fixed") * ConstantKernel(1.0, "fixed") + WhiteKernel(0.01, "fixed"),
]


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_the_fit_is_accurate_and_scikit_learn_reproduces_it(kernel):
    before = repr(kernel)
    gp = GP(kernel).fit(X, y)
    mean, std = gp.predict(X_NEW, return_std=True)
    assert np.sqrt(np.mean((mean - truth(X_NEW)) ** 2)) < 0.12
    theirs = GaussianProcessRegressor(gp.kernel_, alpha=0, optimizer=None).fit(X, y - y.mean())
    assert_allclose([mean - y.mean(), std], theirs.predict(X_NEW, return_std=True), atol=1e-7)
    theta = gp.kernel_.theta - 0.1
    assert_allclose(
        np.hstack(gp.log_marginal_likelihood(theta, True)),
        np.hstack(theirs.log_marginal_likelihood(theta, True)),
        rtol=1e-6,
    )
    assert repr(kernel) == before


@pytest.mark.parametrize(
    ("kernel", "scales"),
    [(Matern(), [1e4, 1e-3]), (RBF([1, 1]), [1e8, 1]), (RationalQuadratic(), 1e7)],
)
def test_units_do_not_matter(kernel, scales):
    scaled = GP(kernel).fit(X * scales, 1000 * y).predict(X_NEW * scales)
    assert_allclose(scaled / 1000, GP(kernel).fit(X, y).predict(X_NEW), atol=0.02)


@pytest.mark.parametrize("bounds", ["fixed", (20, 28)])
def test_a_period_is_in_the_inputs_units(bounds):
    hours = np.arange(0.0, 200, 2)[:, None]
    level = 500 + 100 * np.exp(np.sin(2 * np.pi * hours[:, 0] / 24))
    kernel = ExpSineSquared(periodicity=24 if bounds == "fixed" else 23, periodicity_bounds=bounds)
    gp = GP(kernel).fit(hours[:36], level[:36] + np.random.default_rng(0).normal(size=36))
    assert_allclose(gp.predict(hours), level, atol=5)


def test_an_indefinite_kernel_is_fitted_with_enough_noise():
    mean, std = GP(ExpSineSquared()).fit(X, y).predict(X_NEW, return_std=True)
    assert np.isfinite(mean).all()
    assert (std > 0).all()


def test_without_an_optimizer_the_kernel_is_used_as_given():
    kernel = Matern(0.7) + WhiteKernel(0.2)
    gp = GP(kernel, optimizer=None).fit(X, y)
    assert gp.kernel_ == kernel
    assert_allclose(gp.noise_variance_, 0.2)


def test_slopes_and_importances_work_but_relevances_are_refused():
    gp = GP(RBF([1.0, 1.0])).fit(X, y)
    rows = X_NEW[np.abs(X_NEW).max(axis=1) < 1.5]
    assert_allclose(gp.slopes(rows)[:, 0], 2 * np.cos(2 * rows[:, 0]), atol=0.25)
    assert gp.feature_importances_[0] > gp.feature_importances_[1] > 0.1
    with pytest.raises(AttributeError, match="closed forms"):
        _ = gp.linear_relevance_


def test_a_constant_column_changes_nothing():
    padded = GP(Matern()).fit(np.c_[X, np.full(60, 3.0)], y)
    expected = GP(Matern()).fit(X, y).predict(X_NEW)
    assert_allclose(padded.predict(np.c_[X_NEW, np.full(60, 9.0)]), expected, atol=1e-3)
