"""The exact moments of linear + squared-exponential GPs at a Gaussian input x ~ N(u, S).

These are equations 3 to 16 of Wernisch's "Analysing gene expression data using Gaussian
Processes", rearranged in two ways. Nothing inverts S or a relevance, so either may be zero.
And the features' covariances are computed directly, not as I_ij - l_i l_j: the inverse of K
would magnify the rounding of that difference, which must vanish at S = 0.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

import numpy as np

from skgenenet.arrays import Floats, Ints
from skgenenet.gaussian import apply, diagonal, symmetric
from skgenenet.gp.moments_expansion import Expansion

# Work arrays hold about this many numbers, unless one N x N matrix needs more.
_BLOCK_ENTRIES = 2**18
# Bumps whose log mean is lower count as zero. Below it, products turn subnormal and slow.
_LOWEST_LOG = -150.0
_FEW_AXES = 6

type Need = Literal["mean", "variance", "cov"]


class Propagated(NamedTuple):
    """The moments of f(x), for each of n inputs.

    Attributes
    ----------
    mean : ndarray of shape (n, n_outputs)
    cov : ndarray of shape (n, n_outputs, n_outputs)
    slope : ndarray of shape (n, n_outputs, n_inputs)
        The expected gradient. The covariance of x with f(x) is S times its transpose.
    """

    mean: Floats
    cov: Floats
    slope: Floats


class _Bumps(NamedTuple):
    """Arrays over (input, output, point), and for the first two also over the input's axes."""

    offset: Floats  # points - u
    shift: Floats  # how far weighting by a bump moves the mean of x (equation 9)
    mean: Floats  # l (equation 5)
    log_volume: Floats  # over (input, output)


def propagate(gps: Expansion, u: Floats, S: Floats, need: Need = "cov") -> Propagated:
    """Return the moments of f(x), without noise, for x ~ N(u[k], S[k]).

    Parameters
    ----------
    gps : Expansion
    u : ndarray of shape (n, n_inputs)
    S : ndarray of shape (n, n_inputs, n_inputs)
    need : {"mean", "variance", "cov"}
        How much of `cov` must be exact: none of it, its diagonal, or all. With "variance" the
        rest is that of the best linear approximation, so the matrix is still a covariance.

    Returns
    -------
    Propagated
    """
    n_outputs, n_points, n_inputs = gps.points.shape
    width = max(n_inputs, n_points * (need != "mean"), n_outputs)
    size = max(1, _BLOCK_ENTRIES // (n_outputs * (n_points + n_inputs) * width))
    if len(u) <= size:
        return _propagate(gps, u - gps.origin, S, need)
    parts = [propagate(gps, u[k : k + size], S[k : k + size], need) for k in range(0, len(u), size)]
    return Propagated(*map(np.concatenate, zip(*parts, strict=True)))


class BreakdownError(ValueError):
    """The numbers left the range in which floating point can follow them."""


@contextmanager
def overflow_reported(message: str = "") -> Iterator[None]:
    """Turn an overflow or a singular matrix into a `BreakdownError`."""
    try:
        with np.errstate(over="raise", invalid="raise", divide="raise"):
            yield
    except (FloatingPointError, np.linalg.LinAlgError) as error:
        raise BreakdownError(message) from error


def widened(relevance: Floats, S: Floats) -> tuple[Floats, Floats]:
    """Return (A + S)^-1 and log|A^-1 S + I| / 2, for the relevances on the diagonal of A^-1.

    The results are over (input, output).
    """
    return _on_relevant_axes(relevance, S, lambda scale, _, sum_: scale * np.linalg.inv(sum_))


def expected_bumps(offset: Floats, metric: Floats, log_volume: Floats) -> tuple[Floats, Floats]:
    """Return each bump's mean (equation 5) and the gradient of its log, given `widened`."""
    pull = offset @ metric
    log_mean = -0.5 * np.einsum("...k,...k->...", pull, offset) - log_volume[..., None]
    return np.exp(log_mean) * (log_mean > _LOWEST_LOG), pull


def _narrowed(relevance: Floats, S: Floats) -> tuple[Floats, Floats]:
    """Return (S^-1 + A^-1)^-1 on the relevant axes, and the log determinant of `widened`."""
    return _on_relevant_axes(
        relevance,
        S,
        lambda scale, scaled, sum_: np.linalg.solve(sum_, scaled) / np.where(scale > 0, scale, 1),
    )


def _on_relevant_axes(
    relevance: Floats, S: Floats, work: Callable[[Floats, Floats, Floats], Floats]
) -> tuple[Floats, Floats]:
    """Measure S in length scales, and call `work` with the scale, the result, and I plus it.

    Where most relevances are 0, only the other axes are factored.
    """
    (n_outputs, size), n_relevant = relevance.shape, (relevance > 0).sum(axis=1).max(initial=0)
    sparse, part = size > max(_FEW_AXES, 1.5 * n_relevant), S[:, None]
    if sparse:
        axes, outputs = np.argsort(-relevance)[:, :n_relevant], np.arange(n_outputs)[:, None]
        rows, columns = axes[:, :, None], axes[:, None, :]
        relevance, part = relevance[outputs, axes], S[:, rows, columns]
    root = np.sqrt(relevance)
    scale = root[:, :, None] * root[:, None, :]
    scaled = scale * part
    widening = scaled + np.eye(root.shape[1])
    result = work(scale, scaled, widening)
    if sparse:
        result, compact = np.zeros((len(S), n_outputs, size, size)), result
        result[:, outputs[..., None], rows, columns] = compact
    return result, 0.5 * np.linalg.slogdet(widening)[1]


def _propagate(gps: Expansion, z: Floats, S: Floats, need: Need) -> Propagated:
    (n, n_inputs), n_outputs = z.shape, len(gps.weights)
    x, k = slice(1, 1 + n_inputs), slice(1 + n_inputs, None)
    features = np.ones((n, *gps.weights.shape))
    features[..., x] = z[:, None]
    linear = gps.weights[:, x]
    bend: Floats = np.zeros((n, n_outputs, n_inputs))
    if gps.curved.size:
        offset = gps.points - z[:, None, None]
        metric, log_volume = widened(gps.relevance, S)
        features[..., k], pull = expected_bumps(offset, metric, log_volume)
        bend = apply(pull.mT, features[..., k] * gps.weights[:, k])
    mean, slope = (features * gps.weights).sum(axis=-1), linear + bend
    if need == "mean":
        return Propagated(mean, np.zeros((n, 0, 0)), slope)

    # The covariance of the posterior means, then the mean of the posterior variances.
    cov = symmetric(linear @ S @ (slope + bend).mT)
    variance = gps.amplitude + ((features.swapaxes(0, 1) @ gps.root.mT) ** 2 @ gps.signs).T
    variance += np.einsum("eij,nij->ne", gps.form[:, x, x], S)
    if gps.curved.size:
        bumps = _Bumps(offset, pull @ S[:, None], features[..., k], log_volume)
        variance += 2 * np.einsum("ejk,nejk,nej->ne", gps.form[:, k, x], bumps.shift, bumps.mean)
        _add_bump_covariances(gps, bumps, S, need == "cov", cov, variance)
        if need == "variance":
            cov += symmetric(bend @ S @ bend.mT) * (1 - np.eye(n_outputs))
    diagonal(cov)[:] = np.maximum(diagonal(cov), 0) + np.maximum(variance, 0)
    return Propagated(mean, cov, slope)


def _add_bump_covariances(
    gps: Expansion, bumps: _Bumps, S: Floats, across: bool, cov: Floats, variance: Floats
) -> None:
    """Add the terms that need an N x N matrix for a pair of outputs (equations 10 and 15)."""
    n, _, n_points, n_inputs = bumps.offset.shape
    k = slice(1 + n_inputs, None)
    weighted = bumps.mean * gps.weights[:, k]
    first = second = gps.curved
    if across:
        later, earlier = np.nonzero(gps.curved[:, None] > gps.curved)
        first = np.concatenate([first, gps.curved[earlier]])
        second = np.concatenate([second, gps.curved[later]])
    size = max(1, _BLOCK_ENTRIES // (n * max(n_points, n_inputs) ** 2))
    work = np.empty((n, min(size, len(first)), n_points, n_points))
    for start in range(0, len(first), size):
        a, b = first[start : start + size], second[start : start + size]
        excess = _relative_covariance(gps.relevance, bumps, S, a, b, work[:, : len(a)])
        cov[:, a, b] += (apply(excess, weighted[:, b]) * weighted[:, a]).sum(axis=-1)
        cov[:, b, a] = cov[:, a, b]
        if (same := a[a == b]).size:
            excess, means = excess[:, : len(same)], bumps.mean[:, same]
            excess *= gps.form[same, k, k]
            variance[:, same] += (apply(excess, means) * means).sum(axis=-1)


def _relative_covariance(
    relevance: Floats, bumps: _Bumps, S: Floats, a: Ints, b: Ints, out: Floats
) -> Floats:
    """Return I_ij / (l_i l_j) - 1 between the bumps of outputs a and those of outputs b.

    Its exponent is a term in i, a term in j and a bilinear term, so one product gives it all.
    """
    narrowed, log_volume = _narrowed(relevance[a] + relevance[b], S)
    rate_a, rate_b = relevance[a, None], relevance[b, None]
    left, right = np.ones((2, *out.shape[:3], S.shape[-1] + 2))
    left[..., 2:] = moved = (bumps.offset[:, a] * rate_a) @ narrowed
    right[..., 2:] = pulled = bumps.offset[:, b] * rate_b
    left[..., 0] = -0.5 * apply(moved * bumps.shift[:, a], relevance[b])
    right[..., 1] = -0.5 * apply((pulled @ narrowed) * bumps.shift[:, b], relevance[a])
    left[..., 0] += (bumps.log_volume[:, a] + bumps.log_volume[:, b] - log_volume)[..., None]
    # I_ij is below both l_i and l_j, so only bumps that count as zero could overflow.
    left[bumps.mean[:, a] == 0] = right[bumps.mean[:, b] == 0] = 0
    return np.expm1(np.matmul(left, right.mT, out=out), out=out)
