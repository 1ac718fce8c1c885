"""The scale on which expression is modelled, and the way back to the user's units."""

from dataclasses import dataclass

import numpy as np

from skgenenet.arrays import Bools, Floats, Ints
from skgenenet.standardisation import Standardisation

SCALES = ("auto", "linear", "log", "counts")
# A share of each gene's mean, added under the square root so that its slope is finite at 0.
OFFSET = 0.03
# With fewer genes, a change in all of them is as likely to be biology as sequencing depth.
MIN_GENES_FOR_DEPTH = 5
MIN_GENES_FOR_JUMPS, MIN_STEPS_FOR_JUMPS = 16, 10
# The logarithms that instruments report lie in this range, far from 0.
LOG_INTENSITIES = (2.0, 25.0)


def recognise_scale(rows: Floats) -> str:
    """Say whether measurements are counts, logarithms or amounts on a linear scale."""
    values = rows[~np.isnan(rows)]
    low, high = values.min(), values.max()
    if low < 0:
        return "log"
    if rows.shape[1] >= MIN_GENES_FOR_DEPTH and (values == np.rint(values)).all():
        return "counts"
    return "log" if low > LOG_INTENSITIES[0] and high < LOG_INTENSITIES[1] else "linear"


@dataclass(frozen=True)
class Scale:
    """A monotone map of each gene to mean 0 and variance 1.

    Amounts go through a square root, under which the noise of molecule counts is even.

    Attributes
    ----------
    unit : ndarray of shape (n_genes,) or None
        Each gene's mean amount; None where no root is taken.
    centre, spread : ndarray of shape (n_genes,)
        The mean and standard deviation after the root.
    """

    unit: Floats | None
    centre: Floats
    spread: Floats

    @classmethod
    def of(cls, rows: Floats, root: bool) -> "Scale":
        """Find the map for genes that all vary."""
        unit = np.nanmean(rows, axis=0) if root else None
        rooted = cls(unit, np.zeros(1), np.ones(1)).forward(rows)
        return cls(unit, *Standardisation.of(rooted)[:2])

    def of_genes(self, genes: Ints) -> "Scale":
        """Return the map of the genes at these positions."""
        unit = None if self.unit is None else self.unit[genes]
        return Scale(unit, self.centre[genes], self.spread[genes])

    def forward(self, rows: Floats) -> Floats:
        """Map the user's values to the model's. Below 0 the root continues as a straight line."""
        if self.unit is not None:
            share = rows / self.unit
            rows = np.sqrt(np.maximum(share, 0) + OFFSET) + np.minimum(share, 0) / (2 * OFFSET**0.5)
        return (rows - self.centre) / self.spread

    def derivative(self, rows: Floats) -> Floats:
        """Return the slope of `forward`."""
        if self.unit is None:
            return np.broadcast_to(1 / self.spread, rows.shape)
        return 0.5 / (np.sqrt(np.maximum(rows / self.unit, 0) + OFFSET) * self.unit * self.spread)

    def backward(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """Return the mean and standard deviation, in the user's units, of a Gaussian."""
        mean, std = self.centre + self.spread * mean, self.spread * np.sqrt(variance)
        if self.unit is None:
            return mean, std
        mean = np.maximum(mean, 0)
        amount = np.maximum(mean**2 + std**2 - OFFSET, 0)
        return self.unit * amount, self.unit * std * np.sqrt(4 * mean**2 + 2 * std**2)

    @property
    def typical_derivative(self) -> Floats:
        """The slope of `forward` at each gene's mean."""
        return self.derivative(self.centre if self.unit is None else self.unit)


def depth_jumps(amounts: Floats, follows: Bools) -> bool:
    """Say whether all genes share a factor that jumps from sample to sample, as biology does not.

    `follows` marks the rows that continue the series of the row before.
    """
    if amounts.shape[1] < MIN_GENES_FOR_JUMPS or follows.sum() < MIN_STEPS_FOR_JUMPS:
        return False
    halves = amounts[:, ::2], amounts[:, 1::2]
    one, other = (np.log(depths(half, depth_reference(half))) for half in halves)
    one, other = one - one.mean(), other - other.mean()
    jumps = np.diff([one, other])[:, follows[1:]]
    # Two halves of the genes jump together, and as far as samples taken at random would differ.
    shared = (jumps[0] * jumps[1]).mean()
    return bool(shared > 0.7 * (jumps**2).mean() and shared > 1.2 * (one * other).mean())


def depth_reference(counts: Floats) -> Floats:
    """Return the log counts of a typical sample, against which `depths` measures."""
    return np.ma.log(np.ma.masked_invalid(counts)).mean(axis=0).filled(np.nan)


def depths(counts: Floats, reference: Floats) -> Floats:
    """Return each sample's relative library size: the median of its ratios to the reference."""
    # Genes that are often 0 are seen only when they run high, so the better-covered half speaks.
    covered = reference >= np.nanmedian(reference)
    covered |= np.isfinite(reference) & (covered.sum() < 10 * MIN_GENES_FOR_DEPTH)
    ratios = np.ma.log(np.ma.masked_invalid(counts[:, covered])) - reference[covered]
    return np.exp(np.ma.median(ratios, axis=1).filled(0.0))
