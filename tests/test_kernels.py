import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct, Matern, WhiteKernel
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge

from skgenenet.kernels import ARDLinearKernel, LinearSEKernel

X, Y = np.random.default_rng(0).normal(size=(2, 12, 3))
ARD = LinearSEKernel(0.3, [0.5, 2.0, 0.1], 1.5, [0.2, 1.0, 3.0], 0.05, centre=[1.0, -2.0, 0.5])
KERNELS = [
    ARD,
    LinearSEKernel(),
    LinearSEKernel(linear=[1.0, 2.0, 3.0], nonlinear_bounds="fixed", constant_bounds="fixed"),
    ARDLinearKernel([0.5, 2.0, 0.1], centre=1.0),
    ARDLinearKernel(2.0),
    2.0 * ARDLinearKernel([1.0, 2.0, 3.0]) * Matern() + ARD,
]


def test_equals_the_sum_of_scikit_learns_kernels():
    smooth = ConstantKernel(0.3) + 1.5 * RBF(np.array(ARD.nonlinear) ** -0.5) + WhiteKernel(0.05)
    A, B = ((rows - ARD.centre) * np.sqrt(ARD.linear) for rows in (X, Y))
    assert_allclose(ARD(X), smooth(X) + DotProduct(0)(A))
    assert_allclose(ARD(X, Y), smooth(X, Y) + DotProduct(0)(A, B))


@pytest.mark.parametrize("kernel", KERNELS, ids=range(len(KERNELS)))
def test_gradient_matches_finite_differences(kernel):
    K, gradient = kernel(X, eval_gradient=True)
    assert gradient.shape == (12, 12, kernel.n_dims)
    for i, step in enumerate(1e-6 * np.eye(kernel.n_dims)):
        above, below = (kernel.clone_with_theta(kernel.theta + s)(X) for s in (step, -step))
        assert_allclose(gradient[..., i], (above - below) / 2e-6, atol=1e-6)
    assert_allclose(kernel.diag(X), K.diagonal())
    assert_allclose(pickle.loads(pickle.dumps(clone(kernel)))(X), K)


def test_distances_keep_their_digits_far_from_the_origin():
    kernel = LinearSEKernel(linear=0.0)
    assert_allclose(kernel(X + 1e9, Y + 1e9), kernel(X, Y), atol=1e-5)


def test_a_pruned_relevance_survives_a_round_trip_through_theta():
    kernel = LinearSEKernel(linear=[0.0, 1.0, 0.0])
    assert_allclose(kernel.clone_with_theta(kernel.theta)(X), kernel(X))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_scikit_learns_regressor_finds_the_relevant_inputs():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(60, 3))
    y = np.sin(2 * rows[:, 0]) + rows[:, 1] + 0.05 * rng.normal(size=60)
    kernel = LinearSEKernel(linear=np.ones(3), nonlinear=np.ones(3))
    fitted = GaussianProcessRegressor(kernel).fit(rows, y).kernel_
    assert fitted.linear.argmax() == 1
    assert fitted.nonlinear[0] > 100 * fitted.nonlinear[2]


def test_kernel_ridge_with_the_linear_part_is_ridge():
    scales = np.array([1.0, 2.0, 0.5])
    ours = KernelRidge(kernel=ARDLinearKernel(scales**2)).fit(X, Y[:, 0])
    ridge = Ridge(fit_intercept=False).fit(X * scales, Y[:, 0])
    assert_allclose(ours.predict(Y), ridge.predict(Y * scales))


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (LinearSEKernel(linear=[1.0, 2.0]), "linear needs one value, or one for each of 3"),
        (LinearSEKernel(noise=-1.0), "noise cannot be"),
        (ARDLinearKernel(centre=np.nan), "centre cannot be"),
    ],
)
def test_bad_hyperparameters_are_named(kernel, message):
    with pytest.raises(ValueError, match=message):
        kernel(X)


def test_repr_shows_the_values():
    assert repr(ARDLinearKernel([1.0, 0.12345])) == "ARDLinearKernel(linear=[1, 0.123], centre=0)"
