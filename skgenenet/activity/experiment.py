"""One control and its series: the genes' responses, and the activities' noise between samples."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from skgenenet.activity.design import Contrasts, Design
from skgenenet.activity.factors import Factors
from skgenenet.activity.layout import Layout
from skgenenet.activity.responses import Responses
from skgenenet.activity.smoothing import Smoother
from skgenenet.activity.variances import Variances, trend
from skgenenet.arrays import Bools, Floats

# A change in activity is tested with the weights on neighbouring times that suit one of this size.
TESTED_SIGNAL_TO_NOISE = 4.0


class Comparison(NamedTuple):
    """The genes' responses in some contrasts, and the map that pools a course over time."""

    contrasts: Contrasts
    responses: Responses
    pooling: Floats


@dataclass(frozen=True)
class Experiment:
    """Samples that are analysed together.

    Attributes
    ----------
    layout : Layout
    design : Design
    expressed : ndarray of shape (n_genes,)
        Whether each of the model's genes is expressed here. The other fields cover only those.
    means : ndarray of shape (n_points, n_expressed)
    errors : ndarray of shape (n_errors, n_expressed)
    noise : Variances
    factors : Factors
    variation : ndarray of shape (n_contrasts, n_expressed)
        Within subjects and batches, whatever the samples' series and times.
    """

    layout: Layout
    design: Design
    expressed: Bools
    means: Floats
    errors: Floats
    noise: Variances
    factors: Factors
    variation: Floats

    @classmethod
    def of(
        cls,
        layout: Layout,
        samples: pd.DataFrame,
        levels: Floats,
        expressed: Bools,
        n_factors: int | None,
    ) -> Experiment:
        """Fit the linear model of `Design` to the (sample, gene) log2 levels."""
        levels = _filled(levels[:, expressed], samples["point"])
        design, mean = Design.of(samples, layout.points, levels), levels.mean(axis=0)
        means, errors = design.estimator @ levels, design.errors @ levels
        noise = Variances.of(errors, design.has_replicates, mean)
        factors = Factors.of(design, errors, noise, mean, n_factors)
        variation = design.variation @ levels
        return cls(layout, design, expressed, means, errors, noise, factors, variation)

    @cached_property
    def total(self) -> Floats:
        """Each gene's variance within subjects and batches."""
        return mean_square(self.variation)

    @cached_property
    def usual_noise(self) -> Floats:
        """The noise variance of genes at each one's level."""
        return np.exp(trend(np.log(self.noise.variance), self.means.mean(axis=0), np.mean))

    @cached_property
    def precision(self) -> Floats:
        """Each of the model's genes' weight in an activity: about 1, unless it is mostly noise."""
        spread = self.total.mean() + 1e-12
        return self.of_all_genes(spread / (spread + self.usual_noise))

    def of_all_genes(self, values: Floats, others: float = 0.0) -> Floats:
        """Widen the last axis from the expressed genes to all of the model's."""
        whole = np.full((*values.shape[:-1], len(self.expressed)), others, values.dtype)
        whole[..., self.expressed] = values
        return whole

    def compare(self, contrasts: Contrasts) -> Comparison:
        """Estimate the genes' responses, without the shared factors and pooled over time."""
        covariance, noise = self.design.covariance_of(contrasts), self.factors.rest.variance
        change: Floats = contrasts.weights @ self.means
        change = change - np.median(change, axis=1, keepdims=True)
        change = self.factors.remove(change, np.sqrt(covariance.diagonal()))
        variance: Floats = np.outer(covariance.diagonal(), noise)
        pooling: Floats = np.eye(len(change))
        if contrasts.steps is not None and len(change) > 1:
            smoother = Smoother.learn(
                change.T, noise, covariance, contrasts.steps, most_are_flat=True
            )
            change, variance = (x.T for x in smoother.pooled(change.T, noise))
            pooling = smoother.weights(TESTED_SIGNAL_TO_NOISE)
        ratio, mean = Responses.of(change, variance)
        responses = Responses(self.of_all_genes(ratio, 1), self.of_all_genes(mean))
        return Comparison(contrasts, responses, pooling)

    def project(self, loadings: sparse.csr_array, paired: bool = False) -> Projection:
        """Read activities off the genes, with these (regulator, gene) loadings.

        The noise may be that between `paired` samples, of one subject and time.
        """
        own = loadings[:, self.expressed]
        means, errors = (project(x, own) for x in (self.means, self.errors))
        errors = self.design.paired @ errors if paired else errors
        # Moderated relative to what independent genes would give.
        base = own.power(2) @ self.usual_noise + 1e-30
        size = np.log1p(np.diff(own.indptr))
        noise = Variances.of(errors / np.sqrt(base), self.design.has_replicates, size)
        return Projection(means, noise.times(base))


class Projection(NamedTuple):
    """The (point, regulator) means of measured activities, and their noise in one sample."""

    means: Floats
    noise: Variances


def project(levels: Floats | sparse.csr_array, loadings: sparse.csr_array) -> Floats:
    """Weigh (row, gene) levels by (regulator, gene) loadings, relative to each row's mean gene."""
    product = levels @ loadings.T
    product = product.toarray() if sparse.issparse(product) else product
    product -= np.outer(levels.sum(axis=1) / levels.shape[1], loadings.sum(axis=1))
    return product


def mean_square(rows: Floats) -> Floats:
    """Return each column's; 0 if there are no rows."""
    return (rows**2).sum(axis=0) / max(len(rows), 1)


def _filled(levels: Floats, point: pd.Series) -> Floats:
    """Give a gap the mean of its replicates or, failing those, of all samples."""
    if (gaps := np.isnan(levels).any(axis=0)).any():
        table = pd.DataFrame(levels[:, gaps])
        levels[:, gaps] = table.fillna(table.groupby(point.to_numpy()).transform("mean")).fillna(
            table.mean()
        )
    return levels
