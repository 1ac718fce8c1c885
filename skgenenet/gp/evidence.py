"""The log marginal likelihood as a function of a scikit-learn kernel's theta."""

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from skgenenet.arrays import Floats
from skgenenet.gp.covariance import Parameters
from skgenenet.gp.custom import KernelLikelihood
from skgenenet.gp.likelihood import Likelihood
from skgenenet.gp.limits import check_rows
from skgenenet.gp.optimise import Differentiable
from skgenenet.gp.posterior import Posterior
from skgenenet.gp.sparse_likelihood import SparseLikelihood
from skgenenet.gp.sparse_posterior import SparsePosterior


def log_marginal_likelihood(
    kernel: Kernel, posterior: Posterior, eval_gradient: bool
) -> tuple[float, Floats]:
    """Return the evidence for a posterior's data under a kernel of its kind, and the gradient.

    The gradient is 0 unless it is asked for and the evidence is finite.
    """
    X, y, row_noise = posterior.X, posterior.y - posterior.mean, posterior.row_noise
    zero = np.zeros(kernel.n_dims)
    if not isinstance(posterior.covariance, Parameters):
        general = KernelLikelihood(kernel, X, y, row_noise)
        value = general.value(np.exp(kernel.theta))
        return value, general.gradient() if eval_gradient and np.isfinite(value) else zero

    p = kernel.parameters(X.shape[1])
    likelihood: Differentiable
    if isinstance(posterior, SparsePosterior):
        check_rows(int((2 * len(X) * len(posterior.factor)) ** 0.5))
        likelihood = SparseLikelihood(X - p.centre, y, row_noise, posterior.points - p.centre)
    else:
        likelihood = Likelihood(X - p.centre, y, row_noise)
    values = p.pack()
    value = likelihood.value(values)
    if not (eval_gradient and np.isfinite(value)):
        return value, zero
    packed = np.zeros(len(values))
    packed[values > 0] = likelihood.gradient()
    named = Parameters.unpack(packed, p.centre)
    free = [getattr(named, spec.name) for spec in kernel.hyperparameters if not spec.fixed]
    return value, np.hstack([*free, []])
