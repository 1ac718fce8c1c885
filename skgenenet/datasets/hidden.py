"""Small circuits around one regulator, for removing it and recovering it."""

from typing import Literal

import numpy as np

from skgenenet.arrays import Seed
from skgenenet.datasets.circuits import _Circuit
from skgenenet.datasets.simulation import Simulation, label_simulation

GENES = "RABC"
# Each word is a regulator, its sign and its target.
_WIRING = {
    "ring": "R-A A-B B-R R+C",
    "fan": "R+A R-B R+C",
    "feedback": "R+A R+B A+C C-R",
}


def make_hidden_regulator(
    circuit: Literal["ring", "fan", "feedback"] = "ring",
    *,
    n_series: int = 6,
    n_points: int = 40,
    random_state: Seed = None,
) -> Simulation:
    """Simulate genes A, B and C and their regulator R, with Hill kinetics and 5% measurement error.

    Drop the column R to test whether a model finds it.

    Parameters
    ----------
    circuit : {"ring", "fan", "feedback"}, default="ring"
        In the ring R, A and B repress each other in turn and oscillate, and C follows R.
        In the fan an unseen rhythm, with its own phase in each series, drives R and R all others.
        With feedback R drives A and B, and A represses R through C.
    n_series, n_points : int
        The number of series, each from random levels, and their length. The time step is 1.
    random_state : int, Generator or None
        Seeds the rates, the starting levels and the noise.

    Returns
    -------
    Simulation
    """
    if circuit not in _WIRING:
        raise ValueError(f"circuit must be one of {list(_WIRING)}; got {circuit!r}.")
    rng = np.random.default_rng(random_state)
    regulator, target, sign = np.array(
        [(GENES.index(w[0]), GENES.index(w[2]), int(f"{w[1]}1")) for w in _WIRING[circuit].split()]
    ).T
    edge, gene = np.ones(len(sign)), np.ones(len(GENES))
    decay = rng.uniform(0.35, 0.7, len(GENES))
    kinetics = _Circuit(regulator, target, sign, 0.4 * edge, 3 * edge, edge, gene, decay, 3 * gene)
    times = np.arange(float(n_points))
    gain = np.ones((n_points, len(GENES), n_series))
    if circuit == "fan":
        gain[:, 0] += 0.8 * np.sin(0.4 * times[:, None] + rng.uniform(0, 2 * np.pi, n_series))
    start = rng.uniform(0.05, 1, (len(GENES), n_series))
    levels = kinetics.run(start, times, gain.__getitem__, 0.06, rng)
    levels *= rng.lognormal(0, 0.05, levels.shape)
    return label_simulation(levels, times, list(GENES), kinetics.effects())
