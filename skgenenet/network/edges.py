"""The edges of a fitted network, of which a genome has too many to hold all."""

from dataclasses import dataclass, replace
from numbers import Integral, Real

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_scalar

from skgenenet.arrays import Bools, Floats, Ints

_COLUMNS = ("probability", "slope", "nonlinearity", "prior")


@dataclass(frozen=True)
class Edges:
    """Each target's likeliest pairs, and one probability for all of a regulator's other pairs.

    Attributes
    ----------
    regulator, target : ndarray of shape (n_pairs,)
        Positions among the network's regulators and targets. No gene is paired with itself.
    probability, slope, nonlinearity, prior : ndarray of shape (n_pairs,)
        As in `FittedNetwork.edges`.
    other_probability : ndarray of shape (n_regulators,)
        That of each pair that is not held, whose slope is 0.
    has_edges : ndarray of shape (n_targets,)
        False for a target that is not modelled.
    """

    regulator: Ints
    target: Ints
    probability: Floats
    slope: Floats
    nonlinearity: Floats
    prior: Bools
    other_probability: Floats
    has_edges: Bools

    def sparse(self, values: np.ndarray) -> sparse.csr_array:
        """Arrange a value for each pair that is held by (regulator, target)."""
        shape = len(self.other_probability), len(self.has_edges)
        return sparse.csr_array((values, (self.regulator, self.target)), shape)

    def dense(self, name: str, regulators: pd.Index, targets: pd.Index) -> np.ndarray:
        """Return a column's value for every (regulator, target) pair, given their names."""
        values = getattr(self, name)
        table = np.zeros((len(regulators), len(targets)), values.dtype)
        if name == "probability":
            table += np.outer(self.other_probability, self.has_edges)
            table[_own_pairs(regulators, targets)] = 0
        table[self.regulator, self.target] = values
        return table

    def expected_targets(self, regulators: pd.Index, targets: pd.Index) -> Floats:
        """Add up each regulator's probabilities, given the names."""
        own, n = targets.get_indexer(regulators), len(regulators)
        n_pairs = self.has_edges.sum() - (self.has_edges[own] & (own >= 0))
        n_others = n_pairs - np.bincount(self.regulator, minlength=n)
        return np.bincount(self.regulator, self.probability, n) + n_others * self.other_probability

    def part(self, rows: Ints, columns: Ints) -> Edges:
        """Return the edges of the regulators and targets at these positions, numbered anew.

        A column of -1 gets no edges.
        """
        has_edges = np.r_[self.has_edges, False]
        new_row, new_column = (np.full(len(x), -1) for x in (self.other_probability, has_edges))
        new_row[rows], new_column[columns] = np.arange(len(rows)), np.arange(len(columns))
        row, column = new_row[self.regulator], new_column[self.target]
        kept = (row >= 0) & (column >= 0)
        return Edges(
            row[kept],
            column[kept],
            **{name: getattr(self, name)[kept] for name in _COLUMNS},
            other_probability=self.other_probability[rows],
            has_edges=has_edges[columns],
        )

    def table(
        self,
        regulators: pd.Index,
        targets: pd.Index,
        min_probability: float,
        max_fdr: float | None,
        top: int | None,
        all_pairs: bool,
    ) -> pd.DataFrame:
        """List the pairs of different genes that pass every given cut, most probable first."""
        check_scalar(min_probability, "min_probability", Real, min_val=0, max_val=1)
        if max_fdr is not None:
            check_scalar(max_fdr, "max_fdr", Real, min_val=0, max_val=1)
        if top is not None:
            check_scalar(top, "top", Integral, min_val=0)
        held = self._passing(min_probability, max_fdr, top)
        # The other pairs count only if the list reaches down to them.
        edges, floor = self, self.other_probability.max(initial=0)
        if all_pairs and min_probability <= floor and len(held) >= (self.probability > floor).sum():
            edges = self._every_pair(regulators, targets, min_probability)
            held = edges._passing(min_probability, max_fdr, top)
        slope = edges.slope[held]
        return pd.DataFrame(
            {
                "regulator": regulators.take(edges.regulator[held]),
                "target": targets.take(edges.target[held]),
                "probability": edges.probability[held],
                "sign": np.where(slope < 0, np.int8(-1), np.int8(1)),
                "slope": slope,
                "nonlinearity": edges.nonlinearity[held],
                "prior": edges.prior[held],
            },
            copy=False,
        )

    def _passing(self, min_probability: float, max_fdr: float | None, top: int | None) -> Ints:
        chosen = np.flatnonzero(self.probability >= min_probability)
        chosen = chosen[_descending(self.probability[chosen])][:top]
        if max_fdr is not None:
            # The excess of expected false edges, in the list so far and among its findings.
            excess = 1 - self.probability[chosen].astype(float) - max_fdr
            chosen = chosen[(excess.cumsum() <= 0) & ((excess * ~self.prior[chosen]).cumsum() <= 0)]
        return chosen

    def _every_pair(self, regulators: pd.Index, targets: pd.Index, min_probability: float) -> Edges:
        passes = self.dense("probability", regulators, targets) >= min_probability
        passes[_own_pairs(regulators, targets)] = False
        columns = {name: self.dense(name, regulators, targets)[passes] for name in _COLUMNS}
        regulator, target = np.nonzero(passes)
        return replace(self, regulator=regulator, target=target, **columns)


def _own_pairs(regulators: pd.Index, targets: pd.Index) -> tuple[Ints, Ints]:
    own = targets.get_indexer(regulators)
    return np.flatnonzero(own >= 0), own[own >= 0]


def _descending(probability: Floats) -> Ints:
    """Order by probability, then position: one sort of packed keys is faster than an argsort."""
    bits = np.abs(probability).astype(np.float32).view(np.uint32)
    keys = (~bits).astype(np.uint64) << np.uint64(32) | np.arange(len(bits), dtype=np.uint64)
    keys.sort()
    return keys.astype(np.uint32)
