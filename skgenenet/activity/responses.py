"""How much likelier each gene's response is if a regulator drives it than if none does.

True responses follow one distribution, which is learnt from all genes. A driven gene's response is
drawn from a broad distribution of large ones instead. Both are seen through the gene's own noise,
so a gene with few reads says nothing either way.
"""

from typing import NamedTuple

import numpy as np

from skgenenet.activity.smoothing import mixture_weights
from skgenenet.arrays import Floats

# Sizes of responses, in standard deviations of all genes' measured ones.
_SIZES = np.geomspace(0.1, 30, 14)
GRID = np.r_[-_SIZES[::-1], 0, _SIZES].astype(np.float32)
# Each point of the grid stands for a Gaussian of this relative width.
WIDTH = 0.2
# The log-normal distribution of a driven gene's response, in the same unit.
DRIVEN_MEDIAN, DRIVEN_LOG_STD = 4.0, 1.0


class Responses(NamedTuple):
    """The evidence of each gene.

    Attributes
    ----------
    ratio : ndarray of shape (2, n_contrasts, n_genes)
        The likelihood ratio for being driven up, and down.
    mean : ndarray of shape (n_contrasts, n_genes)
        The posterior mean response.
    """

    ratio: Floats
    mean: Floats

    @classmethod
    def of(cls, change: Floats, variance: Floats) -> Responses:
        """Judge (contrast, gene) log2 changes that have these variances."""
        driven = np.exp(-0.5 * (np.log(_SIZES / DRIVEN_MEDIAN) / DRIVEN_LOG_STD) ** 2)
        up = np.r_[np.zeros(len(_SIZES) + 1), driven / driven.sum()].astype(np.float32)
        ratio, mean = np.empty((2, *change.shape), np.float32), np.empty(change.shape)
        for k, (measured, noise) in enumerate(zip(change, variance, strict=True)):
            unit = measured.std() + 1e-12
            spread = (noise[:, None] / unit**2 + 1e-4).astype(np.float32) + (WIDTH * GRID) ** 2
            distance = (measured[:, None] / unit).astype(np.float32) - GRID
            likelihood = np.exp(np.maximum(-0.5 * distance**2 / spread, -60)) / np.sqrt(spread)
            usual = mixture_weights(likelihood)
            ratio[0, k], ratio[1, k], mean[k] = (
                [up, up[::-1], usual * GRID * unit] @ likelihood.T / (likelihood @ usual)
            )
        return cls(ratio, mean)
