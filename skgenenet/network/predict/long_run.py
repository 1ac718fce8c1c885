"""Where a fitted system settles under constant inputs."""

from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats
from skgenenet.network.predict.dynamics import NetworkDynamics
from skgenenet.standardisation import principal_components

# A long run lasts so many typical lifetimes, within these numbers of steps.
LIFETIMES_TO_SETTLE, SETTLING_STEPS = 30, (40, 200)
# Swings count as lasting if they reach this share of a gene's observed spread.
MIN_SWING = 0.1
SETTLED = 3e-4
# Each draw runs from several starts; from fewer where there are many genes.
STARTS_PER_DRAW, START_VALUES = (2, 4), 4_000


class LongRun(NamedTuple):
    """The (start, draw, gene) mean and variance over time, and whether most paths keep swinging."""

    mean: Floats
    variance: Floats
    oscillates: bool


def spread_starts(states: Floats, n_draws: int) -> Floats:
    """Deal the (point, gene) training states out as (start, draw, gene) starts.

    They are ranked along their first principal component, so that names play no part, and each
    draw gets states from all over that range.
    """
    n_starts = int(np.clip(START_VALUES // states.shape[1], *STARTS_PER_DRAW))
    scores = principal_components(states - states.mean(axis=0))[0][:, 0]
    order = np.argsort(scores * np.sign(scores[np.abs(scores).argmax()]))
    ranks = (np.arange(n_starts * n_draws) + 0.5) / (n_starts * n_draws) * len(order)
    return states[order[ranks.astype(int)]].reshape(n_starts, n_draws, -1)


def long_run(
    dynamics: NetworkDynamics, starts: Floats, inputs: Floats, held: Floats, seed: int
) -> LongRun:
    """Let the system settle, with genes `held` (NaN if free)."""
    n_steps = int(np.clip(LIFETIMES_TO_SETTLE / np.median(dynamics.decay), *SETTLING_STEPS))
    steps = dynamics.relax(starts, np.tile(inputs, (2 * n_steps, 1)), held, seed)
    # A smooth window over the second half averages out a cycle wherever the run cuts it off.
    window = np.r_[np.zeros(n_steps), np.hanning(n_steps) / np.hanning(n_steps).sum()]
    last: Floats = np.full(1, np.inf)
    mean = squares = travelled = drift = np.zeros(1)
    for weight, (levels, noise) in zip(window, steps, strict=True):
        move = levels - last
        if np.abs(move).mean(axis=(0, 1)).max() < SETTLED:
            return LongRun(levels, noise * np.isnan(held), False)
        if weight:
            mean, squares = mean + weight * levels, squares + weight * levels**2
            travelled, drift = travelled + np.abs(move), drift + move
        last = levels
    swing = np.maximum(squares - mean**2, 0)
    # A drift travels no further than it gets; a cycle does.
    swings = (swing > MIN_SWING**2) & (travelled > 2 * np.abs(drift) + swing**0.5)
    return LongRun(mean, swing + noise * np.isnan(held), bool(swings.any(axis=2).mean() > 0.5))
