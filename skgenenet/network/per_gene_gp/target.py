"""The paper's network method for one target: a GP from one time point to the next."""

from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from skgenenet.arrays import Bools, Floats, Ints, Seed
from skgenenet.base.threads import blas_threads_for
from skgenenet.gp.covariance import AMPLITUDE, Parameters, split
from skgenenet.gp.fitting import fit_posterior
from skgenenet.gp.inclusion import Hypothesis, inclusion_probabilities
from skgenenet.gp.posterior import Posterior
from skgenenet.gp.regressor import LinearSEGaussianProcessRegressor
from skgenenet.gp.scaling import Standardised, standardise
from skgenenet.kernels import LinearSEKernel

# The prior: a gene has about two parents, itself included, and no input is likely beforehand.
_EXPECTED_PARENTS = 2.0
_HIGHEST_PRIOR = 0.25
_HIGHEST_BELIEF = 1 - 1e-9
# A gentle dependence of a standardised target on a standardised parent.
_TYPICAL = LinearSEKernel(constant=0.1, linear=0.1, amplitude=0.3, nonlinear=0.1, noise=0.1)
# The log evidence that a relevance is charged for having been fitted to the same data.
_FITTED_CHARGE = 5.0
_LINEAR_ONLY = LinearSEKernel(amplitude=0.0, amplitude_bounds="fixed")
_WEAK_RELEVANCE = 0.01


class TargetFit(NamedTuple):
    """One target's GP, and what it says of each input.

    Attributes
    ----------
    gp : LinearSEGaussianProcessRegressor
        Predicts the target at the next time point.
    probability : ndarray of shape (n_inputs,)
        The probability that the input acts on the target. Identical inputs share theirs.
    slope : ndarray of shape (n_inputs,)
        The slope in a linear-only fit, in the data's units.
    nonlinearity : ndarray of shape (n_inputs,)
        The share of the GP's mean squared slope that a straight line lacks; 0 for an unused input.
    """

    gp: LinearSEGaussianProcessRegressor
    probability: Floats
    slope: Floats
    nonlinearity: Floats


def exact_gp(
    kernel: Kernel | None, random_state: Seed, prune: bool = True
) -> LinearSEGaussianProcessRegressor:
    """Return the paper's GP. The network has set wild values aside before it sees any."""
    return LinearSEGaussianProcessRegressor(
        kernel, prune=prune, robust=False, n_inducing=None, random_state=random_state
    )


def fit_target(
    X: Floats,
    y: Floats,
    kernel: Kernel | None = None,
    random_state: Seed = None,
    belief: Floats | None = None,
) -> TargetFit:
    """Regress a target on the inputs one time point earlier.

    Parameters
    ----------
    X : ndarray of shape (n_transitions, n_inputs)
        The inputs at the start of each transition.
    y : ndarray of shape (n_transitions,)
        The target at its end.
    kernel : Kernel, optional
        As in `LinearSEGaussianProcessRegressor`.
    random_state : int, Generator, RandomState or None
    belief : ndarray of shape (n_inputs,), optional
        Each input's prior probability; NaN where there is none.

    Returns
    -------
    TargetFit
    """
    gp = exact_gp(kernel, random_state).fit(X, y)
    posterior = gp.posteriors_[0]
    data = standardise(posterior.X, posterior.y)
    if not (data.y.any() and data.varies.any()):
        return TargetFit(gp, *np.zeros((3, len(data.varies))))
    first, group, sign = _identical_inputs(data.X)
    share = data.varies / np.bincount(group)[group]
    with blas_threads_for(len(y)):
        candidates = data.varies[first]
        prior = min(_EXPECTED_PARENTS / candidates.sum(), _HIGHEST_PRIOR) * candidates
        if belief is not None:
            given = np.minimum(belief[first], _HIGHEST_BELIEF) * candidates
            prior = np.where(np.isnan(given), prior, given)
        hypotheses = _hypotheses(gp, data, group)
        probability = inclusion_probabilities(hypotheses, data.y, prior)[group] * share
        slope = _linear_slopes(data.X[:, first], data.y)[group] * sign * share
        local = posterior.slopes(posterior.X) * (data.spread / data.scale)
    # A slope that is all rounding error has no shape.
    nonlinearity = np.minimum(local.var(axis=0) / ((local**2).mean(axis=0) + 1e-12), 1.0)
    return TargetFit(gp, probability, slope * data.scale / data.spread, nonlinearity.round(12))


def _identical_inputs(Z: Floats) -> tuple[Ints, Ints, Floats]:
    """Group standardised columns that are equal up to sign.

    Returns each group's first column, each column's group, and its sign against that first one.
    """
    rounded = Z.round(8)
    sign = np.sign(rounded[(rounded != 0).argmax(axis=0), np.arange(Z.shape[1])])
    _, first, group = np.unique(rounded * sign, axis=1, return_index=True, return_inverse=True)
    group = group.ravel()
    return first, group, sign * sign[first][group]


def _hypotheses(
    gp: LinearSEGaussianProcessRegressor, data: Standardised, group: Ints
) -> list[Hypothesis]:
    """Return the covariances under which sets of parents are compared.

    Fitted relevances flatter the inputs that they were fitted to, so typical ones compete with
    them. The fitted ones prevail where they capture a shape that the typical ones cannot.
    """
    covariance, X = gp.posteriors_[0].covariance, gp.posteriors_[0].X
    noise = max(covariance.noise / data.scale**2, 1e-8)
    if not isinstance(covariance, Parameters):

        def masked(parents: Bools) -> Floats:
            rows = np.where(parents[group], X, data.centre)
            return covariance.between(rows, rows) / data.scale**2

        return [Hypothesis(masked, noise, np.bincount(group, data.varies) > 0, 0.0)]

    def restricted(values: Floats, parents: Bools) -> Floats:
        values = values.copy()
        split(values)[:] *= parents[group]
        return Parameters.unpack(values, np.zeros(len(group))).between(data.X, data.X)

    lower, upper = (gp.kernel or _TYPICAL).chosen_bounds(len(group))
    typical = _TYPICAL.parameters(len(group)).pack()
    split(typical)[:] /= np.bincount(group)[group]
    typical = np.fmin(np.fmax(typical, lower / data.units), upper / data.units)
    fitted = covariance.pack() / data.units
    used = np.bincount(group, split(fitted).any(axis=0)) > 0
    charge = _FITTED_CHARGE * (np.count_nonzero(split(fitted)) + 1)
    # A newcomer's effect is small beside what the fit leaves unexplained.
    newcomer = split(typical) * min(1.0, noise / _TYPICAL.noise)
    newcomer[1] /= max(1.0, fitted[AMPLITUDE] / _TYPICAL.amplitude)
    # But one that resembles a used input must be able to take its place.
    incumbents = np.flatnonzero(split(fitted).any(axis=0))
    resemblance = (data.X.T @ data.X[:, incumbents] / len(X)) ** 4
    inherited = (split(fitted)[:, None, incumbents] * resemblance).max(axis=2, initial=0.0)
    newcomer = newcomer * np.maximum(1 - resemblance.max(axis=1, initial=0.0), 0.0) + inherited
    split(fitted)[:, ~used[group]] = newcomer[:, ~used[group]]
    return [
        Hypothesis(partial(restricted, typical), _TYPICAL.noise, used, 0.0),
        Hypothesis(partial(restricted, fitted), noise, used, charge),
    ]


def _linear_slopes(Z: Floats, t: Floats) -> Floats:
    """Return a linear-only fit's slopes. Pruned inputs get a weak relevance, and so a sign."""
    p = fit_posterior(Z, t, bounds=_LINEAR_ONLY.chosen_bounds(Z.shape[1])).posterior.parameters
    weak = _WEAK_RELEVANCE * min(1.0, 10 / Z.shape[1])
    return Posterior(p._replace(linear=np.maximum(p.linear, weak)), Z, t).slopes(Z[:1])[0]
