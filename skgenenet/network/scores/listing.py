"""What it means for an edge to be listed, when the prior gives it no probability."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from skgenenet.activity.regulons import IN_DEGREE_POWER, SUPPORT_POWER
from skgenenet.arrays import Floats, Ints
from skgenenet.knowledge.prior import support_rank

# Among a regulator's pairs, a real edge's other evidence has this mean rank; a false one's has 0.5.
REAL_RANK = 0.92
# For each of its regulators, the source's share counts as so many edges.
CONCENTRATION = 40


class Listings(NamedTuple):
    """A row for each source and edge without a probability.

    Attributes
    ----------
    regulator, target, source : ndarray of shape (n_listings,)
    odds : ndarray of shape (n_listings,)
        Relative to the source's others. They rise with the edge's support, and fall with the number
        of regulators that the source gives its target.
    """

    regulator: Ints
    target: Ints
    source: Ints
    odds: Floats

    @classmethod
    def of(cls, table: pd.DataFrame) -> Listings:
        """Read a prior's table, whose ends are positions."""
        source = table["source"].factorize()[0]
        in_degree = table["target"].groupby([source, table["target"]]).transform("size")
        odds = support_rank(table) ** -SUPPORT_POWER * in_degree**IN_DEGREE_POWER
        odds /= odds.groupby(source).transform("mean")
        return cls(*(np.asarray(x) for x in (table["regulator"], table["target"], source, odds)))

    def precision(self, ranks: Floats) -> Floats:
        """Return the share of real edges in each listing's regulon, given their ranks from 0 to 1.

        A regulon that the data do not bear out gets next to nothing, however large it is.
        """
        real = pd.Series((ranks - 0.5) / (REAL_RANK - 0.5))
        total, size = (real.groupby(self.source).transform(x) for x in ("sum", "count"))
        # Less a standard error, so that a short list is not believed by chance.
        share = ((total + 0.5 - 0.7 * np.sqrt(size)) / (size + 1)).clip(0.02)
        by_regulon = real.groupby([self.source, self.regulator])
        total, size = (by_regulon.transform(x) for x in ("sum", "count"))
        return (
            ((total + CONCENTRATION * share) / (size + CONCENTRATION)).clip(0.02, 0.98).to_numpy()
        )

    def table(self, values: Floats, shape: tuple[int, int]) -> sparse.csc_array:
        """Add up each (regulator, gene) pair's values over the sources."""
        return sparse.csc_array((values, (self.regulator, self.target)), shape, np.float32)
