"""The model x = mean + W z + noise, with z ~ N(0, I), and what it says about rows with gaps."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Bools, Floats
from skgenenet.latent import stacks
from skgenenet.latent.spectrum import RESOLUTION, Axes

# Gaps need an array of n_features x n_components^2 / 2 numbers, and a few like it.
MAX_PAIR_PRODUCTS = 100_000_000


class FactorModel(NamedTuple):
    """The distribution N(mean, W W' + noise I); `factors` is W', a row for each factor."""

    factors: Floats
    mean: Floats
    noise: float

    @classmethod
    def from_axes(cls, axes: Axes, mean: Floats) -> FactorModel:
        """Return the maximum-likelihood model of data with these principal axes."""
        q, d = axes.directions.shape
        noise = max((axes.total - axes.variances.sum()) / (d - q), RESOLUTION * axes.total / d)
        lengths = np.sqrt(np.maximum(axes.variances - noise, 0))
        return cls(axes.directions * lengths[:, None], mean, float(noise))

    def axes(self) -> Axes:
        """Return the principal axes of the model's covariance."""
        _, lengths, directions = np.linalg.svd(self.factors, full_matrices=False)
        total = lengths @ lengths + len(self.mean) * self.noise
        return Axes(directions, lengths**2 + self.noise, float(total))


class FactorPosterior(NamedTuple):
    """The distribution of z given some rows, N(means, R'R), with the rows along the last axis.

    `roots` holds each R; complete rows all share one, and its last axis then has length 1.
    """

    rows: slice
    means: Floats
    roots: Floats

    def covariances(self) -> Floats:
        """Return the covariances, the rows along the first axis."""
        return stacks.inverses(self.roots).T[:, stacks.packed_positions(len(self.roots))]


def check_size_with_gaps(n_components: int, n_features: int) -> None:
    """Refuse a model whose arrays for gaps would not fit in memory."""
    if n_features * n_components**2 > MAX_PAIR_PRODUCTS:
        raise ValueError(
            f"With missing values, n_features x n_components^2 may be at most "
            f"{MAX_PAIR_PRODUCTS:,}; got {n_features:,} x {n_components}^2. Use fewer components."
        )


def precision_roots(packed: Floats, q: int) -> Floats:
    """Factor the posterior precisions I + W'W / noise, given their second terms (overwritten)."""
    packed[stacks.packed_positions(q).diagonal()] += 1
    return stacks.inverse_roots(packed, q)


def posteriors(model: FactorModel, X: Floats) -> Iterator[FactorPosterior]:
    """Yield the posterior of z given each row's observed values, a block of rows at a time."""
    q, d = model.factors.shape
    whitened = model.factors / np.sqrt(model.noise)
    shared = np.linalg.inv(np.linalg.cholesky(np.eye(q) + whitened @ whitened.T))
    pairs = None
    for rows in stacks.blocks(len(X), q, d):
        centred = X[rows] - model.mean
        observed = centred == centred
        if observed.all():
            means = shared.T @ (shared @ (model.factors @ centred.T / model.noise))
            yield FactorPosterior(rows, means, shared[:, :, None])
            continue
        if pairs is None:
            check_size_with_gaps(q, d)
            pairs = stacks.outer_products(whitened)
        roots = precision_roots(pairs @ observed.T.astype(float), q)
        projections = model.factors @ zero_gaps(centred, observed).T / model.noise
        yield FactorPosterior(rows, stacks.solve(roots, projections), roots)


class Encoder(NamedTuple):
    """The map from a complete row to its posterior mean, as one product."""

    weights: Floats
    offset: Floats

    @classmethod
    def of(cls, model: FactorModel, rotation: Floats) -> Encoder | None:
        """Return that of orthogonal factors; None if a large mean would cost it digits."""
        factors, mean, noise = model
        if np.abs(mean).max() > 1e5 * np.sqrt(noise):
            return None
        weights = rotation.T / (np.vecdot(factors, factors) + noise) @ factors
        return cls(weights, weights @ mean[:, None])

    @np.errstate(over="ignore", invalid="ignore")
    def apply(self, X: Floats) -> Floats | None:
        """Return the means; None if X is not finite."""
        means = self.weights @ X.T
        means -= self.offset
        # Any NaN or infinity reaches every factor, even through a weight of 0.
        return means.T if np.isfinite(means[0].sum()) else None


def log_densities(model: FactorModel, X: Floats) -> Floats:
    """Return the log density of each row's observed values; 0 for a row without any."""
    parts = []
    for rows, means, roots in posteriors(model, X):
        # From the residuals, not by Woodbury's identity, which cancels when the noise is small.
        residuals: Floats = X[rows] - model.mean
        residuals -= means.T @ model.factors
        observed = residuals == residuals
        residuals = residuals if observed.all() else zero_gaps(residuals, observed)
        parts.append(
            np.einsum("nd,nd->n", residuals, residuals) / model.noise
            + np.einsum("qn,qn->n", means, means)
            + stacks.log_determinants(roots)
            + np.count_nonzero(observed, axis=1) * np.log(2 * np.pi * model.noise)
        )
    return -0.5 * np.concatenate(parts)


def fill_gaps(model: FactorModel, X: Floats, *, with_variance: bool) -> tuple[Floats, Floats]:
    """Return X with each gap's conditional mean, and the variance of mean + W z (0 if observed)."""
    filled, variances = np.empty(X.shape), np.zeros(X.shape)
    q = len(model.factors)
    if with_variance and np.isnan(X).any():
        check_size_with_gaps(q, X.shape[1])
        pairs = stacks.outer_products(model.factors) * stacks.multiplicities(q)[:, None]
    for rows, means, roots in posteriors(model, X):
        gaps = np.isnan(X[rows])
        filled[rows] = np.where(gaps, means.T @ model.factors + model.mean, X[rows])
        if with_variance and gaps.any():
            variances[rows] = gaps * np.maximum(stacks.inverses(roots).T @ pairs, 0)
    return filled, variances


def draw_gaps(model: FactorModel, X: Floats, rng: np.random.Generator) -> Floats:
    """Return X with its gaps drawn from their distribution given the rest of each row."""
    filled = X.copy()
    for rows, means, roots in posteriors(model, X):
        gaps = np.isnan(X[rows])
        z = means + np.einsum("abn,an->bn", roots, rng.standard_normal(means.shape))
        noise = rng.normal(scale=np.sqrt(model.noise), size=np.count_nonzero(gaps))
        filled[rows][gaps] = (z.T @ model.factors + model.mean)[gaps] + noise
    return filled


def zero_gaps(X: Floats, observed: Floats | Bools) -> Floats:
    """Return X with 0 for NaN, without the branches that make `where` slow on scattered gaps."""
    zeroed = np.fmax(X, np.finfo(float).min)
    zeroed *= observed
    return zeroed
