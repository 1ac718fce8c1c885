"""The numerical functions, against dense Gaussian formulas and finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import block_diag
from scipy.stats import multivariate_normal

from skgenenet.state_space import tracking
from skgenenet.state_space.dynamics import Dynamics
from skgenenet.state_space.filtering import (
    Noise,
    log_densities,
    refilter,
    run_filter,
    run_smoother,
)
from skgenenet.state_space.grid import Grid
from skgenenet.state_space.noise_step import with_baselines
from skgenenet.state_space.rotation import hidden_readout

N_GENES, N_STATES = 2, 3


def random_model(rng, lengths, n_points, baselines=False):
    """Two genes, a hidden variable and an input; gaps and replicates in the data."""
    n, n_z = sum(lengths), N_STATES + 1
    counts = rng.integers(0, 3, (n, N_GENES)).astype(float)
    first = np.isin(np.arange(n), np.cumsum([0, *lengths]))
    values = rng.normal(size=counts.shape) * (counts > 0)
    grid = Grid(values, counts, np.zeros(N_GENES), rng.normal(size=(n, 1)), first)
    theta = rng.normal(0, 0.35, (N_STATES, 1 + n_z + n_points + n_z))
    theta[: 1 if n_points else None, 1 + n_z :] = 0
    dynamics = Dynamics(theta, 1.0 * (theta != 0), rng.normal(size=(N_STATES, n_points, n_z)))
    noise = Noise(
        process=rng.uniform(0.05, 0.5, N_STATES),
        measurement=rng.uniform(0.05, 0.5, N_GENES),
        sensor=np.eye(N_GENES, N_STATES),
        start_mean=rng.normal(size=N_STATES),
        start_cov=np.cov(rng.normal(size=(N_STATES, 9))),
    )
    return dynamics, with_baselines(noise, grid) if baselines else noise, grid


def joint_of_all_states(dynamics, noise, grid):
    """Solve ``states = drive + shift @ states + shocks`` for all points at once."""
    n, size = len(grid.first), len(noise.process)
    transition, drive = np.eye(size), np.zeros((n, size))
    transition[:N_STATES, :N_STATES] = dynamics.theta[:, 1 : 1 + N_STATES]
    drive[1:, :N_STATES] = dynamics.theta[:, 0] + grid.inputs[:-1] * dynamics.theta[:, 1 + N_STATES]
    drive[grid.first] = noise.start_mean
    shocks = block_diag(*(noise.start_cov if f else np.diag(noise.process) for f in grid.first))
    shift = np.kron(np.diag(1.0 * ~grid.first[1:], -1), transition)
    solve = np.linalg.inv(np.eye(n * size) - shift)
    return solve @ drive.ravel(), solve @ shocks @ solve.T


@given(st.integers(0, 2**32), st.lists(st.integers(1, 7), min_size=1, max_size=4), st.booleans())
def test_linear_dynamics_give_the_kalman_filter_and_smoother(seed, lengths, baselines):
    dynamics, noise, grid = random_model(np.random.default_rng(seed), [4, *lengths], 0, baselines)
    mean, cov = joint_of_all_states(dynamics, noise, grid)
    n, size = len(grid.first), len(noise.process)
    seen = grid.counts.ravel() > 0
    sensor, values = np.kron(np.eye(n), noise.sensor)[seen], grid.values.ravel()[seen]
    errors = (noise.measurement / np.maximum(grid.counts, 1)).ravel()[seen]
    spread, point = sensor @ cov @ sensor.T + np.diag(errors), np.flatnonzero(seen) // N_GENES

    def state_given(used, t):
        at = slice(t * size, (t + 1) * size)
        cross = sensor[used] @ cov[:, at]
        gain = np.linalg.solve(spread[np.ix_(used, used)], cross).T
        return mean[at] + gain @ (values - sensor @ mean)[used], cov[at, at] - gain @ cross

    filtered = run_filter(dynamics.expansion(), noise, grid)
    smoothed = run_smoother(filtered, noise, grid)
    for t in range(n):
        for ours, used in zip(
            (*filtered, smoothed), (point < t, point <= t, point < n), strict=True
        ):
            expected_mean, expected_cov = state_given(used, t)
            assert_allclose(ours.mean[t], expected_mean, atol=1e-9)
            assert_allclose(ours.cov[t], expected_cov, atol=1e-9)
    expected = multivariate_normal(sensor @ mean, spread).logpdf(values)
    assert log_densities(filtered.posterior).sum() == pytest.approx(expected)


@pytest.mark.parametrize("baselines", [False, True])
def test_holding_the_gains_or_cutting_the_series_reproduces_the_filter(baselines):
    dynamics, noise, grid = random_model(np.random.default_rng(0), [40, 3, 20], 5, baselines)
    filtered = run_filter(dynamics.expansion(), noise, grid, "variance")
    path = tracking.track(dynamics, tracking.hold(filtered, noise, grid))
    assert_allclose(path.mean, filtered.posterior.mean, atol=1e-10)
    again = refilter(dynamics.expansion(), noise, grid, filtered, path.mean)
    for ours, expected in zip(again.prior, filtered.prior, strict=True):
        assert_allclose(ours, expected, atol=1e-10)


@pytest.mark.parametrize("block_entries", [2**22, 700])
@pytest.mark.parametrize("baselines", [False, True])
def test_normal_equations_match_finite_differences(baselines, block_entries, monkeypatch):
    monkeypatch.setattr(tracking, "_BLOCK_ENTRIES", block_entries)
    dynamics, noise, grid = random_model(np.random.default_rng(1), [12, 3, 8, 5], 4, baselines)
    observer = tracking.hold(run_filter(dynamics.expansion(), noise, grid), noise, grid)

    def errors(change):
        moved = replace(dynamics, theta=dynamics.theta + change.reshape(dynamics.theta.shape))
        return tracking.track(moved, observer).errors.ravel()

    steps = 1e-6 * np.eye(dynamics.theta.size)[dynamics.prior.ravel() > 0]
    jacobian = np.array([errors(-step) - errors(step) for step in steps]) / 2e-6
    path = tracking.track(dynamics, observer)
    grams, gradients = tracking.normal_equations(dynamics, observer, path, 3)
    assert_allclose(grams.sum(axis=0), jacobian @ jacobian.T, atol=1e-6)
    assert_allclose(gradients.sum(axis=0), jacobian @ path.errors.ravel(), atol=1e-6)


def test_rescaling_the_hidden_variable_changes_no_prediction():
    dynamics, noise, grid = random_model(np.random.default_rng(2), [15], 5)
    centre, scale = np.array([0, 0, 2.0]), np.array([1, 1, 3.0])
    rescaled = noise._replace(
        process=noise.process / scale**2,
        start_mean=(noise.start_mean - centre) / scale,
        start_cov=noise.start_cov / np.outer(scale, scale),
    )
    before = run_filter(dynamics.expansion(), noise, grid).prior.mean
    after = run_filter(dynamics.rescaled(centre, scale).expansion(), rescaled, grid).prior.mean
    assert_allclose(after * scale + centre, before, atol=1e-9)


def test_the_readout_unmixes_genes_from_a_hidden_variable():
    slope = np.diag([0.5, 0.6, 0.4, 0.3, 0.9])
    slope[:4, 4] = 0.7, -0.8, 0.6, 0.5
    states = np.random.default_rng(0).normal(size=(200, 5))
    mixing = np.eye(5)
    mixing[4] = 0.8, -0.5, 0, 1, 2
    mixed = states @ mixing.T
    weights, offset = hidden_readout(mixing @ slope @ np.linalg.inv(mixing), mixed, 4)
    expected = -(states[:, 4] - states[:, 4].mean()) / states[:, 4].std()
    assert_allclose((mixed @ weights + offset)[:, 0], expected, atol=0.02)
