"""Where a fitted system settles under constant inputs."""

from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Bools, Floats
from skgenenet.base.standardisation import principal_components
from skgenenet.network.predict.dynamics import NetworkDynamics

# A long run lasts so many typical lifetimes, within these numbers of steps.
LIFETIMES_TO_SETTLE, SETTLING_STEPS = 30, (40, 200)
# Swings count as lasting if they reach this share of a gene's observed spread.
MIN_SWING = 0.1
SETTLED = 3e-4
# Each draw runs from several starts; from fewer where there are many genes.
STARTS_PER_DRAW, START_VALUES = (2, 4), 4_000


class LongRun(NamedTuple):
    """The outcome of some experiments.

    Attributes
    ----------
    mean, swing : ndarray of shape (n_experiments, n_starts, n_draws, n_genes)
        The mean and variance over time.
    oscillates : ndarray of shape (n_experiments,)
        Whether most paths keep swinging.
    """

    mean: Floats
    swing: Floats
    oscillates: Bools


def spread_starts(states: Floats, n_draws: int, n_starts: int | None = None) -> Floats:
    """Deal the (point, gene) training states out as (start, draw, gene) starts.

    They are ranked along their first principal component, so that names play no part, and each
    draw gets states from all over that range.
    """
    n_starts = n_starts or int(np.clip(START_VALUES // states.shape[1], *STARTS_PER_DRAW))
    scores = principal_components(states - states.mean(axis=0))[0][:, 0]
    order = np.argsort(scores * np.sign(scores[np.abs(scores).argmax()]))
    ranks = (np.arange(n_starts * n_draws) + 0.5) / (n_starts * n_draws) * len(order)
    return states[order[ranks.astype(int)]].reshape(n_starts, n_draws, -1)


def long_run(
    dynamics: NetworkDynamics, starts: Floats, inputs: Floats, held: Floats, seed: int
) -> LongRun:
    """Let the system settle in each experiment, with (experiment, gene) levels `held` or NaN."""
    n_steps = int(np.clip(LIFETIMES_TO_SETTLE / np.median(dynamics.decay), *SETTLING_STEPS))
    shape, copies = (len(held), *starts.shape), np.tile(starts, (len(held), 1, 1))
    drives, held = np.tile(inputs, (2 * n_steps, 1)), held.repeat(len(starts), axis=0)
    # A smooth window over the second half averages out a cycle wherever the run cuts it off.
    window = np.r_[np.zeros(n_steps), np.hanning(n_steps) / np.hanning(n_steps).sum()]
    last: Floats = np.full(1, np.inf, np.float32)
    mean = squares = travelled = drift = np.zeros_like(last)
    steps = dynamics.relax(copies, drives, held, seed)
    for weight, step in zip(window.tolist(), steps, strict=True):
        levels = step.mean.reshape(shape)
        move = levels - last
        if np.abs(move).mean(axis=(1, 2)).max() < SETTLED:
            return LongRun(levels, np.zeros_like(levels), np.zeros(shape[0], bool))
        if weight:
            mean, squares = mean + weight * levels, squares + weight * levels**2
            travelled, drift = travelled + np.abs(move), drift + move
        last = levels
    swing = np.maximum(squares - mean**2, 0)
    # A drift travels no further than it gets; a cycle does.
    swings = (swing > MIN_SWING**2) & (travelled > 2 * np.abs(drift) + swing**0.5)
    return LongRun(mean, swing, swings.any(axis=3).mean(axis=(1, 2)) > 0.5)
