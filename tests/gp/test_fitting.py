"""What the search finds: relevant inputs, good optima, and the values that the user fixed."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning

from skgenenet import LinearSEGaussianProcessRegressor as GP
from skgenenet.datasets import make_three_variables, three_variable_map
from skgenenet.gp.fitting import fit_posterior
from skgenenet.kernels import LinearSEKernel


def sample(function, n, d, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    return X, function(X) + noise * rng.normal(size=n)


def mixed(X):
    return np.sin(2 * X[:, 0]) + X[:, 1]


def used(gp):
    return gp.linear_relevance_ + gp.nonlinear_relevance_ > 0


def test_three_variable_system_is_recovered():
    truth = np.array([[1, 1, 0], [0, 1, 1], [0, 1, 1]], dtype=bool)
    exact = 0
    for seed in range(10):
        states = make_three_variables(200, random_state=seed).expression.to_numpy()
        gp = GP().fit(states[:-1], states[1:])
        errors = gp.predict(states) - three_variable_map(states)
        assert np.sqrt(np.mean(errors**2, axis=0)).max() < 0.25  # The noise's is 0.71.
        assert used(gp)[truth].all()
        exact += (used(gp) == truth).all()
    assert exact >= 8


@pytest.mark.parametrize("seed", range(5))
def test_a_linear_truth_switches_the_nonlinear_part_off(seed):
    X, y = sample(lambda X: 2 * X[:, 0] - X[:, 2], 100, 5, seed=seed)
    gp = GP().fit(X, y)
    assert gp.kernel_.amplitude == 0
    assert not gp.nonlinear_relevance_.any()
    assert_allclose(gp.slopes(X[:1])[0], [2, 0, -1, 0, 0], atol=0.04)


def test_pure_noise_uses_no_input():
    X, y = sample(lambda X: 0 * X[:, 0], 100, 10)
    gp = GP().fit(X, y)
    assert not used(gp).any()
    assert_array_equal(gp.feature_importances_, 0)


@pytest.mark.parametrize(
    ("function", "n", "d", "n_used"),
    [
        (lambda X: X[:, 0] * X[:, 1], 100, 50, 2),
        (lambda X: np.sin(6 * X[:, 0]) + X[:, 1], 100, 30, 2),
        (lambda X: np.sin(2 * X[:, 0]) * np.cos(2 * X[:, 1]) + 0.5 * X[:, 2], 150, 30, 3),
        (lambda X: X[:, 0] * X[:, 1] * X[:, 2], 100, 10, 3),
        (lambda X: np.sin(X[:, 0]) + X[:, 1] * X[:, 2], 600, 8, 3),
    ],
    ids=["product", "wiggly", "chequered", "triple", "many rows"],
)
def test_structure_that_gradients_miss_is_found(function, n, d, n_used):
    gp = GP().fit(*sample(function, n, d))
    assert_array_equal(np.flatnonzero(used(gp)), np.arange(n_used))
    assert 0.07 < np.sqrt(gp.noise_variance_) < 0.14


@pytest.mark.parametrize("seed", range(3))
def test_a_wiggly_function_is_not_taken_for_noise_in_few_rows(seed):
    X, y = sample(lambda X: np.sin(5 * X[:, 0]) + X[:, 1], 15, 2, noise=0.02, seed=seed)
    assert GP().fit(X, y).noise_variance_ < 0.05  # The sine's variance is 0.5.


@pytest.mark.parametrize("optimizer", ["lbfgs", "cg"])
def test_without_priors_the_fit_maximises_the_likelihood(optimizer):
    gp = GP(prior=None, prune=False, optimizer=optimizer, tol=1e-6).fit(*sample(mixed, 50, 3))
    loss = lambda theta: [-part for part in gp.log_marginal_likelihood(theta, True)]  # noqa: E731
    further = minimize(loss, gp.kernel_.theta, jac=True, method="L-BFGS-B")
    assert -further.fun < gp.log_marginal_likelihood() + 0.01


def test_a_tight_prior_holds_its_parameter():
    X, y = sample(mixed, 50, 2)
    gp = GP(prior={"noise": (0.3, 0.001), "linear": None}).fit(X, y)
    assert_allclose(gp.noise_variance_, 0.3 * y.var(), rtol=0.01)


def test_without_pruning_every_relevance_stays():
    gp = GP(prune=False).fit(*sample(mixed, 50, 4))
    assert gp.linear_relevance_.all()
    assert gp.nonlinear_relevance_.all()


def test_fixed_values_and_bounds_hold():
    X, y = sample(mixed, 60, 3)
    kernel = LinearSEKernel(
        noise=0.04, noise_bounds="fixed", linear=[0, 2, 0], linear_bounds="fixed",
        amplitude_bounds=(3, 4),
    )  # fmt: skip
    fitted = GP(kernel).fit(X, y).kernel_
    assert_allclose([fitted.noise, fitted.amplitude, *fitted.linear], [0.04, 3, 0, 2, 0])
    assert_array_equal(fitted.nonlinear > 0, [True, False, False])


def test_a_fixed_amplitude_of_zero_gives_linear_regression():
    X, y = sample(mixed, 200, 2)
    gp = GP(LinearSEKernel(amplitude=0, amplitude_bounds="fixed"), prune=False).fit(X, y)
    slopes = np.linalg.lstsq(X - X.mean(axis=0), y)[0]
    assert not gp.nonlinear_relevance_.any()
    assert_allclose(gp.slopes(X[:1])[0], slopes, atol=0.03)


def test_a_fixed_noise_of_zero_interpolates():
    X, y = sample(mixed, 30, 2, noise=0)
    gp = GP(LinearSEKernel(noise=0, noise_bounds="fixed")).fit(X, y)
    assert gp.noise_variance_ == 0
    assert_allclose(gp.predict(X), y, atol=1e-4)


def test_a_start_in_the_wrong_units_does_no_harm():
    X, y = sample(mixed, 60, 3)
    X, y = 1e4 * X + 1e9, 1e8 * y
    assert_allclose(GP(LinearSEKernel()).fit(X, y).predict(X), GP().fit(X, y).predict(X), atol=1e6)


def test_restarts_are_seeded_and_find_what_one_start_misses():
    X, y = sample(lambda X: np.sin(2 * X[:, 0]) * np.cos(2 * X[:, 1]), 30, 5, seed=4)
    first, again = (GP(n_restarts=15, random_state=0).fit(X, y) for _ in range(2))
    assert first.kernel_ == again.kernel_
    assert first.log_marginal_likelihood() > GP().fit(X, y).log_marginal_likelihood() + 3


def test_too_few_iterations_are_reported():
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        assert GP(max_iter=2).fit(*sample(mixed, 50, 3)).n_iter_ == 2


@pytest.mark.parametrize("prune", [True, False])
def test_a_given_start_does_not_hide_an_input_that_it_lacks(prune):
    X, y = sample(mixed, 80, 3)
    start = fit_posterior(X, y, prune=prune).posterior.parameters
    changed = fit_posterior(X, y + X[:, 2], start=start, prune=prune).posterior
    assert_allclose(changed.slopes(X)[:, 2].mean(), 1, atol=0.05)


def test_dependent_inputs_do_not_trap_the_yacht_fit(data_dir):
    table = pd.read_csv(data_dir / "regression" / "yacht.tsv", sep="\t").to_numpy()
    splits = (data_dir / "regression" / "yacht_test_rows.txt").read_text().splitlines()
    for rows in splits[:4]:
        train = np.delete(table, np.array(rows.split(), dtype=int), axis=0)
        # The other optima, where another input tells the hulls apart, are at -238 and below.
        assert GP().fit(train[:, :-1], train[:, -1]).log_marginal_likelihood() > -237
