"""Fit the parameters of a GP with inducing points, and the points themselves."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from skgenenet.arrays import Floats
from skgenenet.base.threads import blas_threads_for
from skgenenet.gp.covariance import AMPLITUDE, NOISE, Parameters, split
from skgenenet.gp.likelihood import Likelihood
from skgenenet.gp.limits import MAX_AUTO_EXACT
from skgenenet.gp.optimise import Point
from skgenenet.gp.priors import Prior
from skgenenet.gp.scaling import Rows
from skgenenet.gp.selection import Search
from skgenenet.gp.sparse_likelihood import SparseLikelihood
from skgenenet.gp.sparse_posterior import SEARCH_TOLERANCE, inducing_points

# The search uses up to this many points, or this share of all if that is more, and so many rows.
_SEARCH_POINTS, _SEARCH_SHARE = 400, 0.4
_SEARCH_ROWS, _ROWS_PER_POINT = 6000, 10
_MOST_CHOICES, _GROWTH = 4, 1.25
_PLACING_STEPS = 30
# L-BFGS sees log parameters and points, in length scales, in these units, which even out its steps.
_PARAMETER_UNIT, _POINT_UNIT = 0.1, 0.3

type Run = tuple[Search, Point | None]


def search_with_points(
    rows: Rows,
    starts: list[Floats],
    n_inducing: int,
    search: Callable[[SparseLikelihood, list[Floats]], Run],
) -> Run | None:
    """Search with fixed points, and again with others for as long as more are needed.

    The result is None if no affordable number of points can follow the function. The bound would
    then favour too smooth a one, and drop inputs that matter.
    """
    most, some = _affordable(rows, n_inducing)
    points = max((_points_for(start, some, most) for start in starts), key=len)
    if len(points) == most < len(rows.y):
        starts = [_smoothed_if_likelier(start, rows) for start in starts]
        points = max((_points_for(start, some, most) for start in starts), key=len)
    for _ in range(_MOST_CHOICES):
        if len(points) == most < len(rows.y):
            return None
        with blas_threads_for(len(points)):
            run = searcher, point = search(SparseLikelihood(*some, points), starts)
        if point is None:
            break
        # Structure that these points are too few to follow shows in the residuals.
        wanted = searcher.shortened(point)
        more = _points_for(point.values if wanted is None else wanted, some, most)
        if len(more) <= min(_GROWTH * len(points), most - 1):
            break
        points, starts = more, [point.values]
    return run


def _smoothed_if_likelier(start: Floats, rows: Rows) -> Floats:
    """Lengthen the length scales, if more rows do not bear out those that a few suggested."""
    smooth = start.copy()
    relevance = split(smooth)[1]
    relevance /= max(1, relevance.sum())
    smooth[NOISE] = min(1, start[NOISE] + start[AMPLITUDE])
    return max(start, smooth, key=Likelihood(*rows.subset(MAX_AUTO_EXACT)).value)


def place_points(rows: Rows, start: Floats, n_inducing: int, prior: Prior) -> tuple[Floats, Floats]:
    """Move too few points to where they serve best, and the parameters too; return both."""
    most, some = _affordable(rows, n_inducing)
    likelihood = SparseLikelihood(*some, origin := _points_for(start, some, most))
    if not (start[AMPLITUDE] and np.isfinite(likelihood.value(start))):
        return start, origin
    used, relevance = start > 0, split(start)[1]
    own, theta = prior.select(used), np.log(start[used])
    unit = _POINT_UNIT / np.sqrt(np.where(relevance > 0, relevance, np.inf))

    def go_to(x: Floats) -> Floats:
        likelihood.points = origin + unit * x[len(theta) :].reshape(origin.shape)
        values = start.copy()
        values[used] = np.exp(theta + _PARAMETER_UNIT * x[: len(theta)])
        return values

    def loss(x: Floats) -> tuple[float, Floats]:
        values = go_to(x)
        if not np.isfinite(height := likelihood.value(values) + prior.log_density(values)):
            return np.inf, np.zeros_like(x)
        slope = likelihood.gradient() - own.precision * (np.log(values[used]) - own.mean)
        return -height, -np.r_[_PARAMETER_UNIT * slope, (unit * likelihood.points_gradient).ravel()]

    bounds = np.tile([-np.inf, np.inf], (len(theta) + origin.size, 1))
    bounds[: len(theta)] = (np.c_[own.lower, own.upper] - theta[:, None]) / _PARAMETER_UNIT
    options = {"maxiter": _PLACING_STEPS, "maxfun": 2 * _PLACING_STEPS}
    x = np.zeros(len(bounds))
    result = minimize(loss, x, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return go_to(result.x), likelihood.points


def _affordable(rows: Rows, n_inducing: int) -> tuple[int, Rows]:
    """Return the most points, and the rows, that the parameters are fitted with."""
    most = min(n_inducing, max(_SEARCH_POINTS, int(_SEARCH_SHARE * n_inducing)))
    return most, rows.subset(max(_SEARCH_ROWS, _ROWS_PER_POINT * most))


def _points_for(values: Floats, rows: Rows, most: int) -> Floats:
    p = Parameters.unpack(values, np.zeros(rows.X.shape[1]))
    tolerance = SEARCH_TOLERANCE * (p.noise + float(np.median(rows.noise)))
    return inducing_points(p, rows.X, tolerance, most)
