"""First guesses at the hidden profiles, and the models that they imply."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats, Ints
from skgenenet.base.timeline import fill_gaps
from skgenenet.state_space.dynamics import Dynamics, choose_points
from skgenenet.state_space.filtering import Noise
from skgenenet.state_space.grid import Grid

# All on standardised data.
_GENTLE, _SHARP = 0.3, 0.8
_HIDDEN_AMPLITUDE = 0.01
# Of the states and inputs, at most this many act on one state, and this many nonlinearly.
_MAX_AXES, _MAX_CURVED_AXES = 12, 6


class Guess(NamedTuple):
    """The (point, state) profiles to start from, and the GPs' first inverse length scale."""

    states: Floats
    rate: float


def guess_states(grid: Grid, n_hidden: int, rng: np.random.Generator) -> Iterator[Guess]:
    """Yield fixed guesses first, then random ones.

    The hidden profiles are factors of delayed copies of the data, since one gene's future or an
    input's past can reveal several states.
    """
    genes = fill_gaps(np.where(grid.counts > 0, grid.values, np.nan), grid.depth, grid.first)
    if n_hidden == 0:
        yield from (Guess(genes, _GENTLE), Guess(genes, _SHARP))
        return

    def guess(copies: Floats, rate: float = _GENTLE) -> Guess:
        return Guess(np.c_[genes, _factors(copies, n_hidden)], rate)

    span = -(-n_hidden // genes.shape[1])
    window = max(span, min(3 * span + 1, int(grid.depth.max()) // 3))
    # A gene keeps about half its level over a step; the rest is what its regulators did.
    ahead = _copies(genes, grid, range(1, span + 1)) - 0.5 * np.tile(genes, span)
    yield guess(ahead)
    yield guess(_foreseen(genes, grid, window))
    for memory in (3, 6) if grid.inputs.any() else ():
        yield guess(_copies(grid.inputs, grid, range(-memory * n_hidden - 1, 0)))
    yield guess(ahead, _SHARP)
    yield guess(_copies(genes, grid, range(-span, 0)), _SHARP)
    yield guess(_foreseen(genes, grid, window), _SHARP)
    yield guess(_copies(genes, grid, range(-span, 0)))
    data = np.c_[genes, grid.inputs]
    while True:
        back, forth = rng.integers(span, 2 * window + 1, size=2)
        weights = np.tile(rng.lognormal(size=data.shape[1]), back + forth + 1)
        yield guess(_copies(data, grid, range(-back, forth + 1)) * weights, rng.uniform(0.2, 1))


def first_model(guess: Guess, grid: Grid, n_points: int) -> tuple[Dynamics, Noise]:
    """Regress each guessed state on the one before; the genes nonlinearly if `n_points` > 0."""
    states, rate = guess
    z, after = np.c_[states, grid.inputs][grid.room > 0], states[~grid.first]
    (n, n_z), n_states, n_genes = z.shape, states.shape[1], grid.values.shape[1]
    design = np.c_[np.ones(n), z]
    penalty = 0.1 + max(n_z - n / 4, 0)
    rank = _rank_axes(z, after, _ridge(design, after, penalty)[1:].T, n_genes)
    used = np.c_[np.ones(n_states), rank < _MAX_AXES]
    linear = np.array(
        [_ridge(design * on, y, penalty) for on, y in zip(used, after.T, strict=True)]
    )
    variance = ((after - design @ linear.T) ** 2).mean(axis=0) + 1e-5 + np.exp(-n / n_z)
    identity = np.eye(n_states)
    noise = Noise(
        variance / 2, variance[:n_genes] / 2, identity[:n_genes], np.zeros(n_states), identity
    )

    curved = (rank < _MAX_CURVED_AXES) & (np.ptp(z, axis=0) > 0) & (n_points > 0)
    amplitude = np.where(np.arange(n_states) < n_genes, 1.0, _HIDDEN_AMPLITUDE)[:, None]
    dynamics = Dynamics(
        np.c_[linear, np.zeros((n_states, n_points)), rate * curved],
        np.c_[used, np.tile(amplitude, n_points), rate**2 * curved],
        choose_points(z, rate * curved, n_points),
    )
    theta = dynamics.theta.copy()
    for gene, features in enumerate(dynamics.features(z)[:n_genes]):
        fitted = _ridge(np.c_[design * used[gene], features], after[:, gene], variance[gene])
        theta[gene, : len(fitted)] = fitted
    return replace(dynamics, theta=theta), noise


def _rank_axes(z: Floats, after: Floats, slopes: Floats, n_genes: int) -> Ints:
    """For each state, rank the axes of z by their slope and curvature, from 0 for the likeliest."""
    residual = after - after.mean(axis=0) - (z - z.mean(axis=0)) @ slopes.T
    square = z**2 - (z**2).mean(axis=0)
    promise = np.abs(slopes) + np.abs(residual.T @ square) / len(z)
    promise[:, n_genes : after.shape[1]] += 0.2
    np.fill_diagonal(promise, np.inf)
    return np.argsort(np.argsort(-promise, axis=1), axis=1)


def _copies(data: Floats, grid: Grid, shifts: Iterable[int]) -> Floats:
    """Set side by side the data at each shift in time; a series' ends repeat."""
    here = np.arange(len(data))
    return np.hstack([data[here + np.clip(shift, -grid.depth, grid.room)] for shift in shifts])


def _foreseen(genes: Floats, grid: Grid, window: int) -> Floats:
    """Return what the past tells of the future beyond what the present and coming inputs do."""
    past = _copies(np.c_[genes, grid.inputs], grid, range(-window, 0))
    present = np.c_[np.ones(len(genes)), genes]
    design = np.c_[past, present, _copies(grid.inputs, grid, range(window))]
    weights = _ridge(design, _copies(genes, grid, range(1, window + 1)), 1e-3)
    foreseen = past @ weights[: past.shape[1]]
    return foreseen - present @ _ridge(present, foreseen, 1e-3)


def _factors(data: Floats, n_factors: int) -> Floats:
    """Return the leading factors' standardised scores, as factor analysis with equal noise does."""
    scores = np.linalg.svd(data - data.mean(axis=0), full_matrices=False)[0][:, :n_factors]
    return np.pad(scores, ((0, 0), (0, n_factors - scores.shape[1]))) * np.sqrt(len(data))


def _ridge(design: Floats, target: Floats, penalty: float) -> Floats:
    gram = design.T @ design + penalty * np.eye(design.shape[1])
    return np.linalg.solve(gram, design.T @ target)
