"""The uncertainty about the dynamics, which is large where training visited no similar state."""

from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats
from skgenenet.gp.covariance import Parameters
from skgenenet.gp.posterior import Posterior

# The prior variances of the linear and the nonlinear part, in units of a step's squared error.
_LINEAR, _NONLINEAR = 100.0, 3.0
_MOST_STATES = 200


class Doubt(NamedTuple):
    """The posterior variance of a GP in which nothing is pruned.

    The fitted GPs would understate it: they have chosen their inputs and their smoothness from the
    same few points. It depends on the training states alone, so all genes share it.

    Attributes
    ----------
    posterior : Posterior
        Of a GP on (state, inputs) whose noise variance is 1.
    errors : ndarray of shape (n_states,)
        The variance of a step's error; 0 for a state that is no gene.
    """

    posterior: Posterior
    errors: Floats

    @classmethod
    def of(cls, z: Floats, errors: Floats) -> Doubt:
        """Return the doubt that remains after seeing the steps from the rows of z."""
        some, even = z[:: -(-len(z) // _MOST_STATES)], np.full(z.shape[1], 1 / z.shape[1])
        prior = Parameters(
            _LINEAR,
            _LINEAR * even,
            _NONLINEAR,
            even,
            len(some) / len(z),
            z.mean(axis=0),
        )
        return cls(Posterior(prior, some, np.zeros(len(some))), errors)

    def variance(self, states: Floats, inputs: Floats) -> Floats:
        """Return what the doubt adds to the variance of a step from each of the states."""
        n_driven = self.posterior.X.shape[1] - inputs.shape[1]
        z = np.c_[states[:, :n_driven], inputs]
        return self.posterior.predict_variance(z)[1][:, None] * self.errors
