"""The three-variable system of Wernisch's "Analysing gene expression data using GPs"."""

import numpy as np
from numpy.typing import ArrayLike

from skgenenet.arrays import Floats, Seed
from skgenenet.datasets.simulation import Simulation, label_simulation

NOISE_VARIANCE = 0.5


def three_variable_map(states: ArrayLike) -> Floats:
    """Return the noise-free next (x, y, z) of each row of an (n, 3) array."""
    x, y, z = np.asarray(states, dtype=float).T
    push = 5 * np.sin(0.3 * y)
    return np.stack([0.35 * x + push, 0.4 * y + 5 * np.cos(0.3 * z), 0.35 * z + push], axis=-1)


def make_three_variables(n_points: int = 100, random_state: Seed = None) -> Simulation:
    """Simulate the paper's map from (1, -1, 1), with noise of variance 0.5 at each step.

    Parameters
    ----------
    n_points : int, default=100
        The length of the one series.
    random_state : int, Generator or None
        Seeds the noise.

    Returns
    -------
    Simulation
        Its edges are y -> x, y -> z and z -> y; none has a fixed sign.
    """
    states = np.random.default_rng(random_state).normal(0, NOISE_VARIANCE**0.5, (n_points, 3))
    states[0] = 1, -1, 1
    for k in range(1, n_points):
        states[k] += three_variable_map(states[k - 1])
    effects = np.array([[0, 0, 0], [1, 0, 1], [0, 1, 0]], dtype=float)
    run = label_simulation(states[None], np.arange(float(n_points)), ["x", "y", "z"], effects)
    return run._replace(edges=run.edges.assign(sign=0))
