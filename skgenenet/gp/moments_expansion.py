"""Several GP posteriors, stacked in the form that the closed-form moments need."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from skgenenet.arrays import Floats, Ints
from skgenenet.gp.posterior import Posterior


class Expansion(NamedTuple):
    """Independent GP posteriors, one per output, in terms of each one's features.

    With z = x - origin, an output's features are 1, z and its bumps
    ``exp(-sum(relevance * (z - points[j])**2) / 2)``. Its f(x) has the mean ``weights @ features``
    and the variance ``amplitude + signs @ (root @ features)**2``.

    Attributes
    ----------
    origin : ndarray of shape (n_inputs,)
    points : ndarray of shape (n_outputs, n_points, n_inputs)
    relevance : ndarray of shape (n_outputs, n_inputs)
    weights : ndarray of shape (n_outputs, n_features)
    amplitude : ndarray of shape (n_outputs,)
    root : ndarray of shape (n_outputs, n_rows, n_features)
    signs : ndarray of shape (n_rows,)
    form : ndarray of shape (n_outputs, n_features, n_features)
        The variance's quadratic form, multiplied out.
    curved : ndarray of shape (n_curved,)
        The outputs whose bumps vary with x.
    """

    origin: Floats
    points: Floats
    relevance: Floats
    weights: Floats
    amplitude: Floats
    root: Floats
    signs: Floats
    form: Floats
    curved: Ints


def make_expansion(
    origin: Floats,
    points: Floats,
    relevance: Floats,
    weights: Floats,
    amplitude: Floats,
    root: Floats,
    signs: Floats,
) -> Expansion:
    """Complete an `Expansion` from its defining parts."""
    form = root.mT @ (root * signs[:, None])
    curved = np.flatnonzero(relevance.any(axis=1) & (points.shape[1] > 0))
    return Expansion(origin, points, relevance, weights, amplitude, root, signs, form, curved)


def expand_posteriors(posteriors: Sequence[Posterior]) -> Expansion:
    """Stack exact GPs, which may differ in their parameters and their training inputs."""
    kernels = [posterior.parameters for posterior in posteriors]
    origin = posteriors[0].X.mean(axis=0)
    n_linear, n_rows = 1 + len(origin), max(len(posterior.X) for posterior in posteriors)
    n_points = n_rows if any(kernel.amplitude for kernel in kernels) else 0
    points = np.zeros((len(kernels), n_points, len(origin)))
    weights = np.zeros((len(kernels), n_linear + n_points))
    root = np.zeros((len(kernels), n_linear + n_rows, n_linear + n_points))
    for k, (posterior, kernel) in enumerate(zip(posteriors, kernels, strict=True)):
        n = len(posterior.X)
        # The constant and linear terms are a dot product of these rows' images of (1, z).
        prior = np.diag(np.sqrt(np.r_[kernel.constant, kernel.linear]))
        prior[1:, 0] = prior.diagonal()[1:] * (origin - kernel.centre)
        images = np.c_[np.ones(n), posterior.X - kernel.centre] * prior.diagonal()
        # The covariance of x with the training rows is `cross @ features`.
        cross = np.c_[images @ prior, kernel.amplitude * np.eye(n, n_points)]
        points[k, :n] = (posterior.X - origin)[:n_points]
        weights[k] = posterior.gamma @ cross
        weights[k, 0] += posterior.mean
        root[k, :n_linear, :n_linear] = prior
        root[k, n_linear : n_linear + n] = solve_triangular(posterior.factor, cross, lower=True)
    relevance = np.array([kernel.nonlinear * (kernel.amplitude > 0) for kernel in kernels])
    amplitude = np.array([kernel.amplitude for kernel in kernels], dtype=float)
    signs = np.repeat([1.0, -1.0], [n_linear, n_rows])
    return make_expansion(origin, points, relevance, weights, amplitude, root, signs)


def reordered(gps: Expansion, order: Ints) -> Expansion:
    """Return the same GPs for inputs whose k-th entry is the former `order[k]`."""
    features = np.arange(gps.weights.shape[1])
    features[1 : 1 + len(order)] = 1 + order
    return gps._replace(
        origin=gps.origin[order],
        points=gps.points[..., order],
        relevance=gps.relevance[:, order],
        weights=gps.weights[:, features],
        root=gps.root.take(features, axis=2),
        form=gps.form.take(features, axis=1).take(features, axis=2),
    )
