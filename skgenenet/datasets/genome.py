"""A genome-like study: shared factors, operons, and regulators whose activity is hidden."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from skgenenet.arrays import Floats, Seed
from skgenenet.datasets.simulation import label_simulation

N_FACTORS, FACTOR_STD, OPERON_STD, MEASUREMENT_STD = 3, 0.9, 0.6, 0.5
PERSISTENCE, ACTIVATING_SHARE, MEAN_OPERON_SIZE = 0.6, 0.8, 2.0


class GenomeStudy(NamedTuple):
    """Simulated measurements and what lies behind them.

    Attributes
    ----------
    expression : DataFrame
        Log levels, with rows indexed by (series, time).
    edges : DataFrame
        The true `regulator`, `target` and `sign`.
    activities : DataFrame
        The true activities, with a column for each regulator.
    """

    expression: pd.DataFrame
    edges: pd.DataFrame
    activities: pd.DataFrame


def make_genome_study(
    n_genes: int = 600,
    *,
    n_regulators: int = 30,
    n_series: int = 8,
    n_points: int = 10,
    random_state: Seed = None,
) -> GenomeStudy:
    """Simulate genes that follow hidden activities, and factors that move all genes together.

    The first genes are the regulators. The mRNA of every second one follows its activity; that of
    the others does not. The remaining genes lie in operons, which share one or two regulators and
    their fluctuations.

    Parameters
    ----------
    n_genes, n_regulators : int
    n_series, n_points : int
        The number of series and the length of each. The time step is 1.
    random_state : int, Generator or None

    Returns
    -------
    GenomeStudy
    """
    rng = np.random.default_rng(random_state)

    def courses(count: int) -> Floats:
        x = rng.normal(size=(n_series, n_points, count))
        for k in range(1, n_points):
            x[:, k] = PERSISTENCE * x[:, k - 1] + np.sqrt(1 - PERSISTENCE**2) * x[:, k]
        return x

    starts = rng.random(n_genes) < 1 / MEAN_OPERON_SIZE
    starts[: n_regulators + 1] = True
    operon, n_operons = np.cumsum(starts) - 1, int(starts.sum())
    pull = rng.lognormal(0, 0.8, n_regulators)
    target = np.repeat(
        np.arange(n_regulators, n_operons), rng.integers(1, 3, n_operons - n_regulators)
    )
    regulator = rng.choice(n_regulators, len(target), p=pull / pull.sum())
    sign = np.where(rng.random(len(target)) < ACTIVATING_SHARE, 1, -1)
    effects = np.zeros((n_regulators, n_operons))
    effects[regulator, target] = sign * rng.uniform(0.4, 1.2, len(target))
    effects[:, :n_regulators] = np.diag(np.arange(n_regulators) % 2 == 0)

    activities = courses(n_regulators)
    levels = activities @ effects + OPERON_STD * courses(n_operons)
    levels += courses(N_FACTORS) @ rng.normal(0, FACTOR_STD, (N_FACTORS, n_operons))
    levels = (
        10 + levels[..., operon] + rng.normal(0, MEASUREMENT_STD, (n_series, n_points, n_genes))
    )
    genes = [f"G{k + 1}" for k in range(n_genes)]
    run = label_simulation(levels, np.arange(float(n_points)), genes, effects[:, operon])
    hidden = activities.reshape(-1, n_regulators)
    return GenomeStudy(
        run.expression, run.edges, pd.DataFrame(hidden, run.expression.index, genes[:n_regulators])
    )
