"""Whether a gene follows a regulator's own level in the same sample, given the others'."""

import numpy as np

from skgenenet.arrays import Bools, Floats, Ints
from skgenenet.network.data.covariation import Covariation
from skgenenet.network.scores.profiles import Profiles

RIDGE = 5.0
# Even a repressor is often expressed with its targets, so a negative coefficient counts for less.
NEGATIVE_WEIGHT = 0.5


def associate(
    profiles: Profiles, regulators: Ints, is_perturbed: Bools, cells: Covariation | None
) -> Floats:
    """Return (regulator, gene) ridge coefficients, or correlations between cells, as z-scores.

    `regulators` are positions among the genes, or -1 for those that are not measured.
    """
    measured = np.flatnonzero(regulators >= 0)
    table = np.zeros((len(regulators), profiles.smoothed.shape[1]), np.float32)
    if cells is None:
        sources = profiles.smoothed[:, regulators[measured]]
        gram = sources @ sources.T + RIDGE * np.eye(len(sources), dtype=np.float32)
        table[measured] = np.linalg.solve(gram, sources).T @ profiles.smoothed
    else:
        table[measured] = cells.correlation
    table[measured, regulators[measured]] = 0
    # Few pairs are edges, so the median shows the size of the others.
    sizes = np.abs(table[:, :: table.size // 10**6 + 1])
    typical = np.median(sizes[sizes > 0]) if sizes.any() else 1
    # A perturbed regulator follows a whole factor, which whitening shrinks with all its edges.
    table /= 1.48 * np.where(is_perturbed, np.median(sizes, axis=1), typical)[:, None] + 1e-9
    return table


def association_score(z: Floats, base_rate: float, is_symmetric: bool) -> Floats:
    """Return a log likelihood ratio, which grows slowly since chance has heavy tails too.

    The closest co-expression cannot tell a gene's regulator from another target of that regulator,
    so the ratio levels off where the odds reach 1.
    """
    strength = np.abs(z) if is_symmetric else np.maximum(z, -NEGATIVE_WEIGHT * z)
    return -np.log(2 / (1 + strength * strength / 4) ** 2 + np.float32(base_rate))
