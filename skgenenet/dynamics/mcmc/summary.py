"""From the Gibbs steps' estimates to each edge's inclusion probability, slope and shape."""

from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats
from skgenenet.dynamics.mcmc.term_step import Inclusion, Pool
from skgenenet.dynamics.model.terms import TermLibrary


class EdgeSums(NamedTuple):
    """Sums over sweeps, for a block of targets.

    Attributes
    ----------
    by_chain : ndarray of shape (n_chains, n_targets, n_regulators)
        Of `Inclusion.mean`.
    pooled : ndarray of shape (3, n_targets, n_regulators)
        Over the chains too: of `Inclusion.total`, and the slope and nonlinearity that it weights.
    n_sweeps : float
    """

    by_chain: Floats
    pooled: Floats
    n_sweeps: float

    @classmethod
    def zeros(cls, shape: tuple[int, ...], n_sweeps: float = 0) -> EdgeSums:
        """Return empty sums for (chain, target, regulator) edges."""
        return cls(np.zeros(shape, np.float32), np.zeros((3, *shape[1:]), np.float32), n_sweeps)

    def add(self, pool: Pool, inclusion: Inclusion, library: TermLibrary) -> None:
        """Add one Gibbs step's estimates, in place."""
        unit, _, member = at = np.nonzero(pool.regulators >= 0)
        places = unit * library.n_regulators + pool.regulators[at]
        np.add.at(self.by_chain.ravel(), places, inclusion.mean[at])
        places %= self.pooled[0].size
        slope, nonlinearity = library.shapes(pool.terms[unit, member])
        total = inclusion.total[at]
        parts = total, inclusion.coefficient[unit, member] * slope, total * nonlinearity
        for sums, part in zip(self.pooled, parts, strict=True):
            np.add.at(sums.ravel(), places, part)

    def after(self, earlier: EdgeSums, weight: float) -> EdgeSums:
        """Return these sums plus so much of earlier ones."""
        return EdgeSums._make(new + weight * old for new, old in zip(self, earlier, strict=True))  # type: ignore

    def mean(self) -> Floats:
        """Return the (target, regulator) probabilities by `Inclusion.mean` alone."""
        return self.by_chain.mean(axis=0) / max(self.n_sweeps, 1)

    def estimates(self, blend: bool) -> Floats:
        """Return the (regulator, target) inclusion probabilities, slopes and nonlinearities."""
        mean, (total, *weighted) = self.mean().clip(0, 1), self.pooled
        # The two estimates err in opposite directions, so this blend is steadier than either.
        blended = mean * mean + (1 - mean) * total / (self.n_sweeps * len(self.by_chain))
        probability = blended.clip(0, 1) if blend else mean
        return np.array([probability, *(part / (total + 1e-37) for part in weighted)]).mT

    def disagreement(self) -> Floats:
        """Return each target's largest difference in a probability between halves of the chains."""
        halves = np.array_split(self.by_chain / self.n_sweeps, min(len(self.by_chain), 2))
        return np.ptp([half.mean(axis=0) for half in halves], axis=0).max(axis=1).clip(0, 1)
