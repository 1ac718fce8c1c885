"""The linear + squared-exponential covariance, and its linear part, as scikit-learn kernels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.gaussian_process.kernels import Hyperparameter, Kernel

from skgenenet.arrays import Floats
from skgenenet.gp.covariance import Parameters
from skgenenet.gp.priors import NAMES

__all__ = ["ARDLinearKernel", "LinearSEKernel"]

_BOUNDS = (1e-10, 1e10)


class _ParametersKernel(Kernel):
    """A kernel whose hyperparameters are some of the fields of `Parameters`; the rest are 0."""

    centre: ArrayLike

    def _hyperparameter(self, name: str) -> Hyperparameter:
        size = np.size(getattr(self, name))
        return Hyperparameter(name, "numeric", getattr(self, f"{name}_bounds"), size)

    @property
    def theta(self) -> Floats:
        """The logs of the free hyperparameters, in alphabetical order; -inf for a pruned one."""
        with np.errstate(divide="ignore"):
            return Kernel.theta.fget(self)

    @theta.setter
    def theta(self, theta: Floats) -> None:
        Kernel.theta.fset(self, theta)

    def parameters(self, n_inputs: int) -> Parameters:
        """Return the hyperparameters, with a relevance and a centre for each input."""
        fields: dict[str, Any] = {}
        for name in Parameters._fields:
            value = np.asarray(getattr(self, name, 0.0), dtype=float)
            size = n_inputs if name in ("linear", "nonlinear", "centre") else None
            if value.ndim > 1 or value.size not in (1, size):
                wanted = "one value" + (f", or one for each of {size} inputs" if size else "")
                raise ValueError(f"The kernel's {name} needs {wanted}, not shape {value.shape}.")
            if not np.isfinite(value).all() or (name != "centre" and (value < 0).any()):
                raise ValueError(f"The kernel's {name} cannot be {value}.")
            fields[name] = np.full(size, value) if size else value.item()
        return Parameters(**fields)

    def __call__(
        self, X: ArrayLike, Y: ArrayLike | None = None, eval_gradient: bool = False
    ) -> Floats | tuple[Floats, Floats]:
        """Return the covariance of the rows of X with those of Y, and optionally its gradient.

        Parameters
        ----------
        X : array-like of shape (n, n_inputs)
        Y : array-like of shape (m, n_inputs), optional
            Without Y, the result is the covariance of observations at X, with their noise.
        eval_gradient : bool
            Also return the derivatives with respect to `theta`. Y must then be None.

        Returns
        -------
        K : ndarray of shape (n, m)
        gradient : ndarray of shape (n, n, len(theta))
            Only with `eval_gradient`.
        """
        rows = _as_rows(X)
        p = self.parameters(rows.shape[1])
        if Y is not None:
            if eval_gradient:
                raise ValueError("The gradient can only be evaluated when Y is None.")
            return p.between(rows, _as_rows(Y))
        K = p.between(rows, rows)
        K.flat[:: len(K) + 1] += p.noise
        if not eval_gradient:
            return K
        parts: list[Floats] = [np.empty((*K.shape, 0))]
        for spec in self.hyperparameters:
            if not spec.fixed:
                part = _log_derivatives(p, spec.name, rows)
                parts.append(part.sum(axis=2, keepdims=True) if spec.n_elements == 1 else part)
        return K, np.concatenate(parts, axis=2)

    def diag(self, X: ArrayLike) -> Floats:
        """Return the diagonal of ``self(X)``."""
        rows = _as_rows(X)
        p = self.parameters(rows.shape[1])
        return p.variance(rows) + p.noise

    def is_stationary(self) -> bool:
        """Return False: the linear part depends on where the inputs lie."""
        return False

    def __repr__(self) -> str:
        def show(value: ArrayLike) -> str:
            numbers = ", ".join(f"{number:.3g}" for number in np.ravel(value))
            return f"[{numbers}]" if np.ndim(value) else numbers

        names = [name for name in Parameters._fields if hasattr(self, name)]
        arguments = ", ".join(f"{name}={show(getattr(self, name))}" for name in names)
        return f"{type(self).__name__}({arguments})"


class ARDLinearKernel(_ParametersKernel):
    """A linear kernel with a relevance for each input.

    ``k(x, x') = sum(linear * (x - centre) * (x' - centre))``

    Parameters
    ----------
    linear : float or array-like of shape (n_inputs,), default=1.0
        The prior variance of each input's slope. A single value is shared by all inputs.
    centre : float or array-like of shape (n_inputs,), default=0.0
        Where the function is 0. It is never optimised.
    linear_bounds : pair of floats, array-like of shape (n_inputs, 2) or "fixed"
        The range in which `linear` is optimised.
    """

    def __init__(
        self, linear: ArrayLike = 1.0, centre: ArrayLike = 0.0, linear_bounds: Any = _BOUNDS
    ) -> None:
        self.linear = linear
        self.centre = centre
        self.linear_bounds = linear_bounds

    hyperparameter_linear = property(lambda self: self._hyperparameter("linear"))


class LinearSEKernel(_ParametersKernel):
    """Constant + ARD linear + ARD squared exponential + noise.

    With a = x - centre and b = x' - centre::

        k(x, x') = constant + sum(linear * a * b)
                   + amplitude * exp(-sum(nonlinear * (a - b)**2) / 2)

    As with ``WhiteKernel``, `noise` is on the diagonal of ``kernel(X)`` but not ``kernel(X, Y)``.

    Parameters
    ----------
    constant : float, default=1.0
        The prior variance of the offset.
    linear : float or array-like of shape (n_inputs,), default=1.0
        Linear relevances: the prior variance of each input's slope.
    amplitude : float, default=1.0
        The variance of the squared-exponential part.
    nonlinear : float or array-like of shape (n_inputs,), default=1.0
        Nonlinear relevances: each input's inverse squared length scale.
    noise : float, default=0.1
        The variance of the noise.
    centre : float or array-like of shape (n_inputs,), default=0.0
        The origin of the linear part. It is never optimised.
    constant_bounds, linear_bounds, amplitude_bounds, nonlinear_bounds, noise_bounds
        The range in which each is optimised, as a pair of floats, or "fixed".
    """

    def __init__(
        self,
        constant: float = 1.0,
        linear: ArrayLike = 1.0,
        amplitude: float = 1.0,
        nonlinear: ArrayLike = 1.0,
        noise: float = 0.1,
        centre: ArrayLike = 0.0,
        constant_bounds: Any = _BOUNDS,
        linear_bounds: Any = _BOUNDS,
        amplitude_bounds: Any = _BOUNDS,
        nonlinear_bounds: Any = _BOUNDS,
        noise_bounds: Any = _BOUNDS,
    ) -> None:
        self.constant = constant
        self.linear = linear
        self.amplitude = amplitude
        self.nonlinear = nonlinear
        self.noise = noise
        self.centre = centre
        self.constant_bounds = constant_bounds
        self.linear_bounds = linear_bounds
        self.amplitude_bounds = amplitude_bounds
        self.nonlinear_bounds = nonlinear_bounds
        self.noise_bounds = noise_bounds

    def chosen_bounds(self, n_inputs: int) -> tuple[Floats, Floats]:
        """Return the least and greatest packed values: equal if fixed, NaN if left at default."""
        values = self.parameters(n_inputs)
        ends = {}
        for spec in self.hyperparameters:
            value = getattr(values, spec.name)
            if spec.fixed:
                pair = np.stack([value, value], axis=-1)
            else:
                pair = np.where((spec.bounds == _BOUNDS).all(), np.nan, spec.bounds)
                if (pair[:, 0] < 0).any() or (pair[:, 0] > pair[:, 1]).any():
                    raise ValueError(f"{spec.name}_bounds must be in order, and not negative.")
            ends[spec.name] = np.broadcast_to(pair, (np.size(value), 2))
        lower, upper = np.concatenate([ends[name] for name in NAMES]).T
        return lower, upper

    hyperparameter_amplitude = property(lambda self: self._hyperparameter("amplitude"))
    hyperparameter_constant = property(lambda self: self._hyperparameter("constant"))
    hyperparameter_linear = property(lambda self: self._hyperparameter("linear"))
    hyperparameter_noise = property(lambda self: self._hyperparameter("noise"))
    hyperparameter_nonlinear = property(lambda self: self._hyperparameter("nonlinear"))


def _as_rows(X: ArrayLike) -> Floats:
    return np.atleast_2d(np.asarray(X, dtype=float))


def _log_derivatives(p: Parameters, name: str, X: Floats) -> Floats:
    """Return the derivatives of K in the logs of one field of p, stacked on a last axis."""
    centred = X - p.centre
    match name:
        case "constant":
            return np.full((len(X), len(X), 1), p.constant)
        case "noise":
            return p.noise * np.eye(len(X))[..., None]
        case "linear":
            return p.linear * centred[:, None] * centred
        case "amplitude":
            return p.nonlinear_part(X, X)[..., None]
        case _:
            return -0.5 * p.nonlinear * (X[:, None] - X) ** 2 * p.nonlinear_part(X, X)[..., None]
