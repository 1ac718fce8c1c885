"""Whether an activity differs by more than it varies from sample to sample.

Nothing that is chosen here has seen the samples' series and times. Loadings that were learnt from a
comparison would find it significant, whatever it was.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from skgenenet.activity.design import Contrasts
from skgenenet.activity.experiment import Comparison, Experiment, mean_square, project
from skgenenet.activity.regulons import Regulons
from skgenenet.arrays import Floats

# A gene that varies no more than noise may still respond by this share of the noise's variance.
HIDDEN_SIGNAL = 0.3
# The moderated test needs little of the error rate, since its tails are thin.
MODERATED_SHARE = 0.15
# Where all samples are in pairs, about half of the errors are. Far fewer stand for too few samples.
MIN_PAIRED = 1 / 3


class SampleTest(NamedTuple):
    """A t test of each regulator's measured activity.

    Part of the error rate goes to the moderated test. The rest goes to the plain one, for the
    activities that vary most over all samples: its null distribution does not depend on that.

    Attributes
    ----------
    experiment : Experiment
    loadings : sparse array of shape (n_regulators, n_genes)
        They favour the genes that vary.
    share : ndarray of shape (n_regulators,)
        Of the plain test's error rate. The mean is 1.
    """

    experiment: Experiment
    loadings: sparse.csr_array
    share: Floats

    @classmethod
    def of(cls, experiment: Experiment, regulons: Regulons) -> SampleTest:
        """Choose the loadings and the shares."""
        noise, precision = experiment.usual_noise, experiment.precision
        size = np.sqrt(np.maximum(experiment.total - noise, 0) + HIDDEN_SIGNAL * noise)
        favouring = regulons.matrix(regulons.loadings(precision * experiment.of_all_genes(size)))
        plain = regulons.matrix(regulons.loadings(precision))[:, experiment.expressed]
        excess = mean_square(project(experiment.variation, plain)) / (
            plain.power(2) @ noise + 1e-30
        )
        share = excess**2 + 1e-30
        return cls(experiment, favouring, share / share.mean())

    def p_values(self, comparison: Comparison) -> Floats:
        """Return one-sided (direction, contrast, regulator) p-values.

        They allow for the choice among the contrasts, of which neighbours may be nearly the same.
        """
        pooled = Contrasts(comparison.pooling @ comparison.contrasts.weights, None)
        means, noise = self.experiment.project(self.loadings, self._is_paired(pooled))
        covariance = self.experiment.design.covariance_of(pooled)
        std = np.sqrt(covariance.diagonal())
        change = pooled.weights @ means / std[:, None]
        # Hunter's bound on the maximum of correlated tests, with Rice's formula for each step.
        angles = np.arccos((covariance.diagonal(1) / (std[1:] * std[:-1])).clip(-1, 1))
        highest = np.abs(change).max(axis=0) / np.sqrt(2 * np.pi * noise.variance)
        n_tests = 1 + np.minimum(np.outer(highest, angles), 1).sum(axis=1)
        both = np.array([change, -change])
        if not self.experiment.design.has_replicates:
            return n_tests * noise.tail(both)
        plain = noise.own_tail(both) / (self.share * (1 - MODERATED_SHARE))
        return n_tests * np.minimum(noise.tail(both) / MODERATED_SHARE, plain)

    def _is_paired(self, contrasts: Contrasts) -> bool:
        """Say whether they compare series at equal times, within subjects.

        Their error is then how those differences vary, as in a paired t test.
        """
        n_paired, n_errors = self.experiment.design.paired.shape
        times = pd.get_dummies(self.experiment.layout.points["step"]).to_numpy(float)
        return n_paired > MIN_PAIRED * n_errors and np.allclose(contrasts.weights @ times, 0)
