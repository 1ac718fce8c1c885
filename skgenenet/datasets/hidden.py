"""Small circuits around one regulator, for removing it and recovering it."""

from typing import Literal

import numpy as np

from skgenenet.arrays import Seed
from skgenenet.datasets.circuits import Circuit
from skgenenet.datasets.simulation import Simulation, label_simulation

# The Hill exponent, and the edges: each word is a regulator, its sign and its target.
_WIRING = {
    "repressilator": (5, "R-A A-B B-R"),
    "ring": (3, "R-A A-B B-R R+C"),
    "fan": (3, "R+A R-B R+C"),
    "feedback": (3, "R+A R+B A+C C-R"),
}


def make_hidden_regulator(
    circuit: Literal["repressilator", "ring", "fan", "feedback"] = "repressilator",
    *,
    n_series: int = 6,
    n_points: int = 40,
    random_state: Seed = None,
) -> Simulation:
    """Simulate a few genes and their regulator R, with Hill kinetics and 5% measurement error.

    Drop the column R to test whether a model finds it.

    Parameters
    ----------
    circuit : {"repressilator", "ring", "fan", "feedback"}, default="repressilator"
        In the repressilator R, A and B repress each other in turn, and oscillate.
        The ring does so more weakly, and has a gene C that follows R.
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
    steepness, wiring = _WIRING[circuit]
    genes = [gene for gene in "RABC" if gene in wiring]
    regulator, target, sign = np.array(
        [(genes.index(w[0]), genes.index(w[2]), int(f"{w[1]}1")) for w in wiring.split()]
    ).T
    edge, gene = np.ones(len(sign)), np.ones(len(genes))
    decay = rng.uniform(0.35, 0.7, len(genes))
    kinetics = Circuit(
        regulator, target, sign, 0.4 * edge, steepness * edge, edge, gene, decay, 3 * gene
    )
    times = np.arange(float(n_points))
    gain = np.ones((n_points, len(genes), n_series))
    if circuit == "fan":
        gain[:, 0] += 0.8 * np.sin(0.4 * times[:, None] + rng.uniform(0, 2 * np.pi, n_series))
    start = rng.uniform(0.05, 1, (len(genes), n_series))
    levels = kinetics.run(start, times, gain.__getitem__, 0.06, rng)
    levels *= rng.lognormal(0, 0.05, levels.shape)
    return label_simulation(levels, times, genes, kinetics.effects())
