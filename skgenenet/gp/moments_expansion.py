"""Several GP posteriors, stacked in the form that the closed-form moments need."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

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
    """Stack GPs, which may differ in their parameters and their points."""
    kernels = [posterior.parameters for posterior in posteriors]
    origin, n_linear = posteriors[0].X.mean(axis=0), 1 + len(kernels[0].centre)
    n_rows = max(len(posterior.factor) for posterior in posteriors)
    n_points = max(len(x.points) * (x.parameters.amplitude > 0) for x in posteriors)
    points = np.zeros((len(kernels), n_points, len(origin)))
    weights = np.zeros((len(kernels), n_linear + n_points))
    root = np.zeros((len(kernels), n_linear + n_rows, n_linear + n_points))
    for k, (posterior, kernel) in enumerate(zip(posteriors, kernels, strict=True)):
        n = min(len(posterior.points), n_points)
        width, explained = n_linear + n, posterior.explained_root()
        points[k, :n] = posterior.points[:n] - origin
        weights[k, :width] = posterior.coefficients[:width]
        root[k, :n_linear, :n_linear] = np.diag(np.sqrt(np.r_[kernel.constant, kernel.linear]))
        root[k, n_linear : n_linear + len(explained), :width] = explained[:, :width]
        # x - centre is z + shift, and the shift goes to the constant feature.
        shift = origin - kernel.centre
        weights[k, 0] += posterior.mean + weights[k, 1:n_linear] @ shift
        root[k, :, 0] += root[k, :, 1:n_linear] @ shift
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
