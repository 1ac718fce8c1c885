"""The prior's edges among the expressed genes, and how likely each is to be at work."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from skgenenet.arrays import Floats, Ints
from skgenenet.knowledge.prior import support_rank

# An edge's odds grow as this power of the rarity of its support within its source. The data move
# the power by about so much.
SUPPORT_POWER, POWER_STD = 0.3, 0.1
# They fall as this power of the target's number of regulators. That is not learnt: such genes are
# well studied because they respond to much, which would pass for evidence of their edges.
IN_DEGREE_POWER = -0.5
# How far sources differ in the log odds of their edges.
SOURCE_STD = 1.0
# Most edges of unknown sign activate.
ACTIVATING_SHARE = 0.75


@dataclass(frozen=True)
class Regulons:
    """Distinct edges, sorted by regulator. Each has a *listing* in one or more sources.

    Attributes
    ----------
    names : pandas.Index
        Of the regulators.
    n_genes : int
    regulator, target, activating : ndarray of shape (n_edges,)
        The two positions, and the probability that the edge activates.
    edge, offset : ndarray of shape (n_listings,)
        Each listing's edge, and the log odds from its probability and its target's in-degree.
    features : ndarray of shape (n_listings, n_coefficients)
    coefficients, coefficient_std : ndarray of shape (n_coefficients,)
        Of the features, in a listing's log odds.
    """

    names: pd.Index
    n_genes: int
    regulator: Ints
    target: Ints
    activating: Floats
    edge: Ints
    offset: Floats
    features: Floats
    coefficients: Floats
    coefficient_std: Floats

    @classmethod
    def of(cls, prior: pd.DataFrame, genes: pd.Index, min_targets: int) -> Regulons:
        """Keep the regulators of a prior's table that have so many other genes as targets."""
        target = genes.get_indexer(prior["target"])
        is_other = prior["regulator"].to_numpy(object) != prior["target"].to_numpy(object)
        regulator, names = prior["regulator"].factorize()
        pair = regulator * len(genes) + target
        excluded = pair[(prior["probability"] == 0).to_numpy() & (target >= 0)]
        used = (target >= 0) & is_other & ~np.isin(pair, excluded)
        sizes = np.bincount(np.unique(pair[used]) // len(genes), minlength=len(names))
        used &= sizes[regulator] >= min_targets
        pairs, edge = np.unique(pair[used], return_inverse=True)
        kept, regulator = np.unique(pairs // len(genes), return_inverse=True)
        prior, target = prior[used], pairs % len(genes)
        sign = np.sign(np.bincount(edge, prior["sign"].to_numpy(float), len(pairs)))

        source = pd.get_dummies(prior["source"]).to_numpy(float)
        source = source[:, source.any(axis=0)]
        rarity = -np.log(support_rank(prior).to_numpy())
        in_degree = np.log(np.bincount(target)[target[edge]])
        features = np.c_[source * rarity[:, None], source]
        return cls(
            names[kept],
            len(genes),
            regulator,
            target,
            np.where(sign == 0, ACTIVATING_SHARE, sign > 0).astype(np.float32),
            edge,
            np.log(prior["probability"].fillna(0.5).to_numpy(float)) + IN_DEGREE_POWER * in_degree,
            features,
            np.repeat([SUPPORT_POWER, 0], source.shape[1]),
            np.repeat([POWER_STD, SOURCE_STD], source.shape[1]),
        )

    @cached_property
    def odds(self) -> Floats:
        """Each edge's odds of being at work, relative to the mean edge's."""
        odds = np.bincount(self.edge, np.exp(self.offset + self.features @ self.coefficients))
        return (odds / odds.mean()).astype(np.float32)

    @cached_property
    def bounds(self) -> Ints:
        """Where each regulator's edges start, and where the last one's end."""
        return np.searchsorted(self.regulator, np.arange(len(self.names) + 1))

    def matrix(self, values: Floats) -> sparse.csr_array:
        """Arrange a value for each edge by (regulator, gene)."""
        return sparse.csr_array((values, self.target, self.bounds), (len(self.names), self.n_genes))

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Add up each regulator's edges, along the last axis."""
        return np.add.reduceat(values, self.bounds[:-1], axis=-1)

    def loadings(self, precision: Floats) -> Floats:
        """Return each edge's expected loading before any response is seen, at unit length."""
        values = (2 * self.activating - 1) * self.odds * precision[self.target]
        return values / np.sqrt(self.sums(values**2) + 1e-30)[self.regulator]
