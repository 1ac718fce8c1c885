"""Fit a GP with any scikit-learn kernel, through the kernel's own gradient."""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import blas, lapack
from sklearn.base import clone
from sklearn.gaussian_process.kernels import (
    RBF,
    ConstantKernel,
    Kernel,
    KernelOperator,
    RationalQuadratic,
    WhiteKernel,
)

from skgenenet.arrays import Floats, Seed
from skgenenet.base.threads import blas_threads_for
from skgenenet.gp.covariance import AMPLITUDE, NOISE
from skgenenet.gp.fitting import MAX_ITER, TOL, GPFit, scatter
from skgenenet.gp.optimise import Climber
from skgenenet.gp.posterior import NOT_POSITIVE, Posterior, log_density
from skgenenet.gp.priors import Prior, PriorSpec, make_prior
from skgenenet.gp.scaling import standardise

# The standard deviation of the log of a custom hyperparameter, about its start.
_PRIOR_WIDTH = 3.0


class KernelCovariance(NamedTuple):
    """A scikit-learn kernel as a posterior's covariance."""

    kernel: Kernel
    noise: float

    @classmethod
    def of(cls, kernel: Kernel, X: Floats) -> KernelCovariance:
        """Wrap a kernel. Its noise is what ``kernel(X)`` has, and ``kernel(X, X)`` lacks."""
        row = X[:1]
        return cls(kernel, max(float(kernel(row)[0, 0] - kernel(row, row)[0, 0]), 0.0))

    def between(self, X: Floats, Y: Floats) -> Floats:
        """Return the covariance of f at the rows of X with f at the rows of Y."""
        return self.kernel(X, Y)

    def variance(self, X: Floats) -> Floats:
        """Return the variance of f at each row of X."""
        return self.kernel.diag(X) - self.noise


class KernelLikelihood:
    """The counterpart of `Likelihood` for any kernel. Its parameters are ``exp(kernel.theta)``."""

    def __init__(self, kernel: Kernel, X: Floats, y: Floats, row_noise: Floats | float) -> None:
        self.kernel, self.X, self.y, self.row_noise = clone(kernel), X, y, row_noise

    def value(self, values: Floats) -> float:
        """Return the log likelihood, or minus infinity where K cannot be factored."""
        self._changes = np.empty(0)  # Frees the last point's array before the next is made.
        with np.errstate(divide="ignore"):
            self.kernel.theta = np.log(values)
        K, self._changes = self.kernel(self.X, eval_gradient=True)
        K.flat[:: len(K) + 1] += self.row_noise
        self._factor, failed = lapack.dpotrf(K.T, lower=1, overwrite_a=1)
        if failed:
            return -np.inf
        self._gamma = lapack.dpotrs(self._factor, self.y, lower=1)[0]
        return log_density(self._factor, self.y @ self._gamma)

    def gradient(self) -> Floats:
        """Return the gradient with respect to the kernel's theta."""
        W = lapack.dpotri(self._factor, lower=1)[0]
        blas.dsyr(-1.0, self._gamma, a=W, lower=1, overwrite_a=1)
        W.flat[:: len(W) + 1] *= 0.5  # The other triangle is 0, so this one counts twice.
        return -np.tensordot(W.T, self._changes, axes=2)

    def derivatives(self) -> tuple[Floats, Floats]:
        """Return the gradient, and a root of the average information."""
        changes = np.tensordot(self._gamma, self._changes, axes=1)
        return self.gradient(), blas.dtrsm(0.5**0.5, self._factor, changes, lower=1)


def fit_kernel(
    X: Floats,
    y: Floats,
    kernel: Kernel,
    *,
    row_noise: Floats | float = 0.0,
    prior: PriorSpec = "auto",
    optimizer: str = "lbfgs",
    n_restarts: int = 0,
    max_iter: int = MAX_ITER,
    tol: float = TOL,
    random_state: Seed = None,
) -> GPFit:
    """Fit ``scale * kernel + noise`` to one output; see `fit_posterior` for the arguments.

    The scale is left out if the kernel fixes a variance, and the noise if it has its own.
    """
    data = standardise(X, y)
    # Only RBF and Matern kernels can take the inputs' spreads back into their length scales.
    rescalable = all(_is_rescalable(part) for part in _parts(kernel))
    inputs, spread = (data.X, data.spread) if rescalable else (X, np.ones(X.shape[1]))
    distance = np.sqrt(inputs.var(axis=0).sum()) or 1.0
    given, suited = clone(kernel), clone(kernel)
    for ours, theirs in zip(_parts(suited), _parts(given), strict=True):
        if _has_free_distance(ours):
            ours.length_scale = np.full(np.shape(ours.length_scale), distance)[()]
            scales = spread if np.size(theirs.length_scale) > 1 else np.exp(np.log(spread).mean())
            theirs.length_scale = theirs.length_scale / scales
            if _has_default_bounds(ours):
                low, high = ours.length_scale_bounds
                widened = min(low, low * distance), max(high, high * distance)
                ours.length_scale_bounds = theirs.length_scale_bounds = widened
    starts = [given] if np.allclose(given.theta, suited.theta) else [suited, given]
    defaults = make_prior(prior, 1)
    models = [_with_scale_and_noise(start, inputs, data.scale**2, defaults) for start in starts]
    model, density = models[0]

    with blas_threads_for(len(y)):
        if model.n_dims:
            known = row_noise + 1e-10 * data.scale**2
            likelihood = KernelLikelihood(model, inputs, data.y * data.scale, known)
            values = [np.exp(each.theta) for each, _ in models]
            values += scatter(values[0], n_restarts, random_state)
            best, n_iter = _best_climb(likelihood, density, values, optimizer, max_iter, tol)
            model.theta = np.log(best)
        else:
            n_iter = 0
        for part in _parts(model) if rescalable else []:
            if isinstance(part, RBF):
                part.length_scale = np.where(data.varies, part.length_scale * spread, 1e100)
        posterior = Posterior(KernelCovariance.of(model, X), X, y, row_noise)
    return GPFit(posterior, n_iter, n_iter < max_iter)


def _best_climb(
    likelihood: KernelLikelihood,
    prior: Prior,
    starts: list[Floats],
    optimizer: str,
    max_iter: int,
    tol: float,
) -> tuple[Floats, int]:
    """Return the best parameters that any start leads to, and the iterations to get there."""
    noisy = ["noise" in spec.name for spec in _free_entries(likelihood.kernel)]
    runs = []
    for start in starts:
        climber = Climber(likelihood, prior, max_iter)
        # A periodic kernel of several inputs is indefinite until its noise outweighs that.
        for factor in 10.0 ** np.arange(5):
            if point := climber.climb(np.where(noisy, factor * start, start), 10 * tol):
                runs.append((climber, point))
                break
    if not runs:
        raise ValueError(NOT_POSITIVE)
    climber, point = max(runs, key=lambda run: run[1].height)
    return climber.finish(point, optimizer, tol), climber.n_iter


def _with_scale_and_noise(
    kernel: Kernel, X: Floats, variance: float, defaults: Prior
) -> tuple[Kernel, Prior]:
    """Complete a kernel for targets of this variance, and return it with its prior."""
    variances = [part for part in _parts(kernel) if isinstance(part, ConstantKernel | WhiteKernel)]
    added = {}
    if not any(part.hyperparameters[0].fixed for part in variances):
        size = variance / (np.mean(kernel.diag(X)) or 1.0)
        kernel = ConstantKernel(*_start_and_bounds(size, defaults, AMPLITUDE)) * kernel
        added[0] = AMPLITUDE
    if not any(isinstance(part, WhiteKernel) for part in variances):
        kernel = kernel + WhiteKernel(*_start_and_bounds(variance, defaults, NOISE))
        added[-1] = NOISE
    lower, upper = kernel.bounds.reshape(-1, 2).T
    kernel.theta = mean = kernel.theta.clip(lower, upper)
    precision = np.full(len(mean), defaults.precision.any() / _PRIOR_WIDTH**2)
    for place, name in added.items():
        precision[place] = defaults.precision[name]
    return kernel, Prior(mean, precision, lower, upper)


def _start_and_bounds(unit: float, defaults: Prior, name: int) -> tuple[float, tuple[float, float]]:
    start, lower, upper = unit * np.exp([defaults.mean, defaults.lower, defaults.upper])[:, name]
    return start, (lower, upper)


def _parts(kernel: Kernel) -> list[Any]:
    """Return the kernels that a sum or product is made of."""
    if isinstance(kernel, KernelOperator):
        return _parts(kernel.k1) + _parts(kernel.k2)
    return [kernel]


def _free_entries(kernel: Kernel) -> list[Any]:
    """Return the hyperparameter that each entry of theta belongs to."""
    return [
        spec for spec in kernel.hyperparameters if not spec.fixed for _ in range(spec.n_elements)
    ]


def _has_free_distance(part: Kernel) -> bool:
    """Whether the kernel has a free length scale in the inputs' units. Matern is an RBF."""
    return isinstance(part, RBF | RationalQuadratic) and not part.hyperparameter_length_scale.fixed


def _has_default_bounds(part: Kernel) -> bool:
    return np.array_equal(part.length_scale_bounds, RBF().length_scale_bounds)


def _is_rescalable(part: Kernel) -> bool:
    """Whether the kernel says nothing in the inputs' units that must be kept."""
    if isinstance(part, RBF):
        return _has_default_bounds(part)
    return isinstance(part, ConstantKernel | WhiteKernel)
