"""Fit one output's linear + squared-exponential covariance by maximum a posteriori."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve

from skgenenet.arrays import Bools, Floats, Seed
from skgenenet.base.threads import blas_threads_for
from skgenenet.gp.covariance import AMPLITUDE, NOISE, Parameters, split
from skgenenet.gp.likelihood import Likelihood
from skgenenet.gp.limits import MAX_AUTO_EXACT
from skgenenet.gp.posterior import NOT_POSITIVE, Posterior
from skgenenet.gp.priors import Prior, PriorSpec, make_prior
from skgenenet.gp.scaling import Rows, standardise
from skgenenet.gp.screening import screen
from skgenenet.gp.selection import MANY_ROWS, ROUGH, Search
from skgenenet.gp.sparse_likelihood import SparseLikelihood
from skgenenet.gp.sparse_posterior import PREDICTION_TOLERANCE, SparsePosterior, inducing_points
from skgenenet.gp.sparse_search import Run, place_points, search_with_points

MAX_ITER = 500
TOL = 1e-2
# Without pruning, every Newton step factors a matrix with two rows for each input.
MAX_UNPRUNED_INPUTS = 2000

_RESTART_SPREAD = 1.5
_MOST_STARTING_INPUTS = 100
_JITTER = 1e-10
# With inducing points, the parameters start from an exact GP on so many rows.
_EXACT_START = 750


class GPFit(NamedTuple):
    """A fitted GP, the iterations that it took, and whether they were enough."""

    posterior: Posterior
    n_iter: int
    converged: bool


def fit_posterior(
    X: Floats,
    y: Floats,
    *,
    start: Parameters | None = None,
    bounds: tuple[Floats, Floats] | None = None,
    row_noise: Floats | float = 0.0,
    n_inducing: int | None = None,
    or_exact: bool = False,
    prior: PriorSpec = "auto",
    optimizer: str = "lbfgs",
    n_restarts: int = 0,
    prune: bool = True,
    max_iter: int = MAX_ITER,
    tol: float = TOL,
    random_state: Seed = None,
) -> GPFit:
    """Fit the GP to one output. Arguments and results are in the data's own units.

    Parameters
    ----------
    X : ndarray of shape (n, n_inputs)
    y : ndarray of shape (n,)
    start : Parameters, optional
        A start to try beside the one that the data suggest. Its centre is not used.
    bounds : pair of packed vectors, optional
        The least and greatest values: equal to fix a parameter, NaN for the default range.
    row_noise : ndarray of shape (n,) or float
        Known noise variances, which add to the fitted one.
    n_inducing : int, optional
        The most inducing points. By default the GP is exact.
    or_exact : bool
        Whether the GP is to be exact after all, if those points cannot follow the function.
    prior, optimizer, n_restarts, prune, max_iter, tol, random_state
        As in `LinearSEGaussianProcessRegressor`.

    Returns
    -------
    GPFit
    """
    data = standardise(X, y)
    Z, d = data.X if data.varies.all() else data.X[:, data.varies], int(data.varies.sum())
    if d > MAX_UNPRUNED_INPUTS and not prune:
        raise ValueError(f"prune=False takes at most {MAX_UNPRUNED_INPUTS} inputs, not {d}.")
    kept = np.concatenate([[True] * 3, data.varies, data.varies])
    units = data.units[kept]
    known = np.broadcast_to(row_noise / units[NOISE] + _JITTER, len(y))
    density = make_prior(prior, d)
    if bounds is not None:
        density = _bounded(density, bounds[0][kept] / units, bounds[1][kept] / units)
    density = _without_idle_part(density)

    def best_search(likelihood: Likelihood | SparseLikelihood, starts: list[Floats]) -> Run:
        runs = [_search(Search(likelihood, density, max_iter, prune), each) for each in starts]
        return max(runs, key=lambda run: run[0].merit(run[1]))

    with blas_threads_for(len(y)):
        rows = Rows(Z, data.y, known)
        starts = [] if start is None else [_complete(start.pack()[kept] / units, density, prune)]
        if n_inducing is None:
            starts.append(_suggested_start(rows, density, prune, max_iter))
        else:
            starts.append(_fitted_start(rows.subset(_EXACT_START), density, prune, max_iter))
        if n_restarts:
            starts += scatter(_first_guess(Z, data.y, density, prune), n_restarts, random_state)
        if n_inducing is None:
            run, points_suffice = best_search(Likelihood(*rows), starts), True
        elif sparse := search_with_points(rows, starts, n_inducing, best_search):
            # The choice of points moves the bound by more than a small `tol`.
            run, points_suffice, tol = sparse, True, max(tol, ROUGH)
        else:
            run = best_search(Likelihood(*rows.subset(MAX_AUTO_EXACT)), starts)
            points_suffice, n_inducing = False, None if or_exact else n_inducing
        if run[1] is None:
            raise ValueError(NOT_POSITIVE)
        best = run[0].finish(run[1], optimizer, tol)
        n_iter, converged = run[0].n_iter, not run[0].exhausted
        del run  # Its n x n arrays make room for the posterior's.

        values, points = np.zeros(len(kept)), X[:0]
        if n_inducing is not None and not points_suffice:
            best, placed = place_points(rows, best, n_inducing, density)
            points = np.tile(data.centre, (len(placed), 1))
            points[:, data.varies] += placed * data.spread[data.varies]
        values[kept] = best * units
        p = Parameters.unpack(values, data.centre)
        posterior = condition(p, X, y, row_noise, n_inducing, points)
        if isinstance(posterior, SparsePosterior) and len(points) and p.noise:
            posterior = posterior.recalibrated(np.exp(density.lower[NOISE]) * units[NOISE])
    return GPFit(posterior, n_iter, converged)


def condition(
    p: Parameters,
    X: Floats,
    y: Floats,
    row_noise: Floats | float,
    n_inducing: int | None,
    points: Floats,
) -> Posterior:
    """Return the exact posterior, or that through these points and more, up to `n_inducing`."""
    if n_inducing is None:
        return Posterior(p, X, y, row_noise)
    tolerance = PREDICTION_TOLERANCE * (p.noise + float(np.median(row_noise)))
    more = inducing_points(p, X, tolerance, n_inducing - len(points))
    return SparsePosterior(p, X, y, row_noise, np.r_[points, more])


def default_parameters(X: Floats, y: Floats) -> Parameters:
    """Return the medians of the default priors, in the data's units."""
    data = standardise(X, y)
    values = np.exp(make_prior("auto", X.shape[1]).mean) * data.units
    split(values)[:, ~data.varies] = 0
    return Parameters.unpack(values, data.centre)


def scatter(values: Floats, n_restarts: int, random_state: Seed) -> list[Floats]:
    """Return random starts about these parameters."""
    rng = np.random.default_rng(random_state)
    return list(values * rng.lognormal(0, _RESTART_SPREAD, (n_restarts, len(values))))


def _search(search: Search, start: Floats) -> Run:
    point = search.climb(start, ROUGH)
    if point is None:  # Too little noise for K to be factored.
        point = search.climb(np.where(np.arange(len(start)) == NOISE, 1.0, start), ROUGH)
    return search, point and search.improve(point)


def _bounded(prior: Prior, lower: Floats, upper: Floats) -> Prior:
    """Put given bounds in the place of the default ones. A fixed parameter has no prior."""
    with np.errstate(divide="ignore"):
        low = np.where(np.isnan(lower), prior.lower, np.log(lower))
        high = np.where(np.isnan(upper), prior.upper, np.log(upper))
    # An open end falls back on the default, unless the other end lies beyond that.
    low = np.where(np.isneginf(low), np.minimum(prior.lower, high), low)
    high = np.where(np.isposinf(high), np.maximum(prior.upper, low), high)
    return Prior(prior.mean, prior.precision * (high > low), low, high)


def _without_idle_part(prior: Prior) -> Prior:
    """Fix at 0 what is free of the nonlinear part, if the rest of it can never act."""
    if np.isfinite(prior.upper[AMPLITUDE]) and np.isfinite(split(prior.upper)[1]).any():
        return prior
    idle: Bools = np.zeros(len(prior.mean), dtype=bool)
    idle[AMPLITUDE] = split(idle)[1] = True
    idle &= prior.upper > prior.lower
    lower, upper = (np.where(idle, -np.inf, bound) for bound in (prior.lower, prior.upper))
    return prior._replace(lower=lower, upper=upper)


def _complete(values: Floats, prior: Prior, prune: bool) -> Floats:
    """Raise from 0 what no search would raise, and put fixed parameters in place."""
    needed = np.full(len(values), not prune) | (prior.lower == prior.upper)
    needed[: NOISE + 1] = True
    if prune and prior.upper[AMPLITUDE] > prior.lower[AMPLITUDE]:
        needed[AMPLITUDE] = split(values + needed * np.exp(prior.upper))[1].any()
        values[AMPLITUDE] *= needed[AMPLITUDE]
    return prior.clip(np.where(needed & (values == 0), 1e-2 * np.exp(prior.mean), values))


def _first_guess(X: Floats, y: Floats, prior: Prior, prune: bool) -> Floats:
    """Start smooth and quiet, with short length scales where a ridge fit leaves structure."""
    n, d = X.shape
    if d == 0:
        return _complete(np.array([0.1, 0.0, 1.0]), prior, prune)
    if d > n:
        residuals = solve(X @ X.T + d * np.eye(n), y, assume_a="pos")
    else:
        residuals = y - X @ solve(X.T @ X + 0.3 * d * np.eye(d), y @ X, assume_a="pos")
    suggested, evidence = screen(X, residuals if d <= n / 2 else y)
    # Of very many inputs, only the likeliest start. The search revives any other that is missed.
    k = min(d, _MOST_STARTING_INPUTS, max(20, n // 2)) if prune else d
    chosen = np.argsort(-(evidence + 0.5 * (y @ X) ** 2 / n), kind="stable")[:k]
    values = np.concatenate([[0.1, 0.5, 0.1], np.zeros(2 * d)])
    split(values)[:, chosen] = [[0.3 / k], [1.0 / k]]
    split(values)[1] = np.maximum(split(values)[1], suggested)
    return _complete(values, prior, prune)


def _suggested_start(rows: Rows, prior: Prior, prune: bool, max_iter: int) -> Floats:
    """Return a first guess, refined on a third of the rows if they are many."""
    if len(rows.y) < MANY_ROWS:
        return _first_guess(rows.X, rows.y, prior, prune)
    some = rows.subset(max(MANY_ROWS // 2, len(rows.y) // 3))
    return _fitted_start(some, prior, prune, max_iter)


def _fitted_start(subset: Rows, prior: Prior, prune: bool, max_iter: int) -> Floats:
    """Return the exact GP's parameters for a subset of the rows."""
    start = _suggested_start(subset, prior, prune, max_iter)
    # What a subset cannot tell from chance may be plain in all the rows, so it prunes nothing.
    _, point = _search(Search(Likelihood(*subset), prior, max_iter, prune=False), start)
    return start if point is None else point.values
