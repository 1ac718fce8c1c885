"""The sampler's draws, made ready for prediction."""

import numpy as np

from skgenenet.arrays import Floats, Ints
from skgenenet.dynamics.design import Design
from skgenenet.dynamics.model.gene import GeneParameters
from skgenenet.dynamics.model.settings import Settings
from skgenenet.dynamics.model.terms import EMPTY
from skgenenet.measurement.scale import Scale

HEADROOM = 0.1


def for_all_genes(
    draws: GeneParameters, targets: Ints, n_genes: int, settings: Settings
) -> GeneParameters:
    """Let the genes that are no targets relax towards their means, with typical kinetics."""
    if len(targets) == n_genes:
        return draws
    n_draws = len(draws.noise) // len(targets)
    units = (np.arange(n_draws)[:, None] * n_genes + targets).ravel()
    defaults = EMPTY, 0, np.log([settings.typical_decay, 1, 1]), 0, 1
    parts = []
    for part, default in zip(draws, defaults, strict=True):
        parts.append(np.full((n_draws * n_genes, *part.shape[1:]), default, part.dtype))
        parts[-1][units] = part
    return GeneParameters._make(parts)


def drive_limits(design: Design, scale: Scale) -> Floats:
    """Return the range of each gene's long-run level. A promoter saturates, and a sum does not.

    Amounts run from 0 to a little above their highest. Logarithms get no limits.
    """
    if scale.shift is None:
        return np.outer([-np.inf, np.inf], np.ones(len(scale.centre))).astype(np.float32)
    seen = np.where(design.weights > 0, design.levels, 0)
    low, high = seen.min(axis=0), seen.max(axis=0)
    return np.array([scale.forward(np.zeros(1)), high + HEADROOM * (high - low)], np.float32)
