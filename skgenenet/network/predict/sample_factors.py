"""The samples on their two leading factors, to show failed samples and batches."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from skgenenet.arrays import Bools, Floats
from skgenenet.latent.ppca import ProbabilisticPCA

MAX_GENES = 2000


class SampleFactors(NamedTuple):
    """The samples on two factors of probabilistic PCA.

    Attributes
    ----------
    scores : ndarray of shape (n_samples, 2)
    shares : ndarray of shape (2,)
        Of the variance.
    """

    scores: Floats
    shares: Floats


def sample_factors(levels: pd.DataFrame, are_amounts: bool, sound: Bools) -> SampleFactors:
    """Fit the factors to the most variable genes in the `sound` samples, and place all samples."""
    if are_amounts:
        levels = np.log(levels.clip(lower=0) + 0.1 * levels.abs().mean())
    values = levels[levels[sound].var().nlargest(MAX_GENES).index].to_numpy()
    model = ProbabilisticPCA(2).fit(values[sound])
    scores = np.asarray(model.transform(values))
    # A failed sample may lie so far out that it would squeeze all others into a dot.
    low, high = scores[sound].min(axis=0), scores[sound].max(axis=0)
    scores = scores.clip(low - (high - low) / 4, high + (high - low) / 4)
    return SampleFactors(scores, model.explained_variance_ratio_)
