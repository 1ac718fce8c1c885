"""The scale on which expression is modelled, and the way back to the user's units."""

from dataclasses import dataclass

import numpy as np

from skgenenet.arrays import Floats, Ints
from skgenenet.base.standardisation import Standardisation

AMOUNTS = ("linear", "counts")
SCALES = ("auto", "linear", "log", "counts", "ct")
# Added under the square root, so that its slope is finite at 0: a share of each gene's mean and,
# for counts, some reads, which keep a low count's mean from depending on the library size.
MEAN_SHARE, PSEUDOCOUNT = 0.03, 1.0


@dataclass(frozen=True)
class Scale:
    """A monotone map of each gene to mean 0 and variance 1, higher meaning more expressed.

    Amounts go through a square root, under which the noise of molecule counts is even.

    Attributes
    ----------
    shift : ndarray of shape (n_genes,) or None
        What is added under the root; None where no root is taken.
    centre, spread : ndarray of shape (n_genes,)
        The mean and standard deviation after the root. For Ct values the spread is negative.
    """

    shift: Floats | None
    centre: Floats
    spread: Floats

    @classmethod
    def of(cls, rows: Floats, kind: str, root: bool) -> Scale:
        """Find the map for genes that all have values. With `root`, amounts get their root."""
        shift = None
        if root and kind in AMOUNTS:
            # Amounts below 0 come from subtracting a background, and show the size of its noise.
            background = -np.fmin.reduce(rows).clip(None, 0)
            shift = (
                MEAN_SHARE * np.nanmean(np.abs(rows), axis=0) + background + np.finfo(float).tiny
            )
            shift += PSEUDOCOUNT * (kind == "counts")
        centre, spread, _ = Standardisation.of(cls(shift, np.zeros(1), np.ones(1)).forward(rows))
        return cls(shift, centre, -spread if kind == "ct" else spread)

    def of_genes(self, genes: Ints) -> Scale:
        """Return the map of the genes at these positions."""
        shift = None if self.shift is None else self.shift[genes]
        return Scale(shift, self.centre[genes], self.spread[genes])

    def forward(self, rows: Floats) -> Floats:
        """Map the user's values to the model's. Below 0 the root continues as a straight line."""
        if self.shift is not None:
            below = np.minimum(rows, 0) / (2 * np.sqrt(self.shift))
            rows = np.sqrt(np.maximum(rows, 0) + self.shift) + below
        return (rows - self.centre) / self.spread

    def derivative(self, rows: Floats) -> Floats:
        """Return the slope of `forward`."""
        if self.shift is None:
            return np.broadcast_to(1 / self.spread, rows.shape)
        return 0.5 / (np.sqrt(np.maximum(rows, 0) + self.shift) * self.spread)

    def offset_slopes(self, levels: Floats) -> Floats:
        """Return how far standardised levels rise per unit of offset (a log, for amounts)."""
        if self.shift is None:
            return np.broadcast_to(1 / self.spread, levels.shape)
        amounts = self.backward(levels, 0 * levels)[0]
        return amounts * self.derivative(amounts)

    def backward(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """Return the mean and standard deviation, in the user's units, of a Gaussian."""
        mean, std = self.centre + self.spread * mean, np.abs(self.spread) * np.sqrt(variance)
        if self.shift is None:
            return mean, std
        mean = np.maximum(mean, 0)
        return np.maximum(mean**2 + std**2 - self.shift, 0), std * np.sqrt(4 * mean**2 + 2 * std**2)

    @property
    def typical_derivative(self) -> Floats:
        """The slope of `forward` at each gene's mean."""
        return self.derivative(self.backward(np.zeros(1), np.ones(1))[0])
