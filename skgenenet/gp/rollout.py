"""Uncertainty carried over many steps of a GP map, by matching moments at each."""

from collections.abc import Callable, Iterator

import numpy as np

from skgenenet.arrays import Floats
from skgenenet.gaussian import diagonal, nearest_covariance
from skgenenet.gp.moments import Need, Propagated, overflow_reported, propagate
from skgenenet.gp.moments_expansion import Expansion


def advance(
    gps: Expansion, mean: Floats, cov: Floats, inputs: Floats, need: Need = "cov"
) -> Propagated:
    """Return the moments of f(state, inputs) for states ~ N(mean, cov) and known inputs.

    The arrays have a row per state. Entries of the state beyond the GPs' outputs are carried along
    unchanged. The slope is with respect to the state alone.
    """
    n_moved, n_states = len(gps.weights), mean.shape[1]
    x, rest = slice(n_moved), slice(n_moved, None)
    moved = propagate(gps, *with_inputs(mean[:, x], cov[:, x, x], inputs), need)
    if n_moved == n_states:
        return Propagated(moved.mean, moved.cov, moved.slope[..., x])
    whole = Propagated(mean.copy(), cov.copy(), np.tile(np.eye(n_states), (len(mean), 1, 1)))
    whole.mean[:, x], whole.cov[:, x, x] = moved.mean, moved.cov
    whole.slope[:, x, x] = moved.slope[..., x]
    whole.cov[:, x, rest] = moved.slope[..., x] @ cov[:, x, rest]
    whole.cov[:, rest, x] = whole.cov[:, x, rest].mT
    return whole


def with_inputs(mean: Floats, cov: Floats, inputs: Floats) -> tuple[Floats, Floats]:
    """Return the joint mean and covariance of uncertain states and known inputs."""
    u = np.concatenate([mean, inputs], axis=1)
    S = np.zeros((*u.shape, u.shape[1]))
    S[:, : mean.shape[1], : mean.shape[1]] = cov
    return u, S


def roll(
    gps: Expansion,
    noise: Callable[[Floats, Floats], Floats],
    mean: Floats,
    cov: Floats,
    inputs: Floats,
) -> Iterator[tuple[Floats, Floats]]:
    """Yield the means and covariances after each step of f(state, inputs) + noise.

    `noise` gives the variances for the states' means and the inputs.
    `mean` and `cov` have a row per start. `inputs` has shape (n_steps, n_starts, n_inputs).
    """
    for step, drive in enumerate(inputs, start=1):
        with overflow_reported(
            f"The fitted dynamics are unstable: the forecast overflows at step {step}. "
            "Ask for fewer steps."
        ):
            moved = advance(gps, mean, cov, drive)
            diagonal(moved.cov)[:] += noise(mean, drive)
            mean, cov = moved.mean, nearest_covariance(moved.cov)
        yield mean, cov
