from itertools import product

import numpy as np
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import multivariate_t

from skgenenet.gp.inclusion import Hypothesis, inclusion_probabilities


def test_the_search_agrees_with_enumerating_every_set():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20, 6))
    X[:, 1] = X[:, 0] + 0.3 * X[:, 1]
    y = 0.7 * X[:, 0] + 0.4 * X[:, 2] + 0.5 * rng.normal(size=20)

    def covariance(used):
        return 0.1 + 0.3 * X[:, used] @ X[:, used].T

    def log_weight(used):
        shapes = [covariance(used) + noise * np.eye(20) for noise in 2.0 ** np.arange(-5, 4)]
        evidence = max(multivariate_t(shape=shape, df=2).logpdf(y) for shape in shapes)
        return evidence / 2 + used.sum() * np.log(0.2 / 0.8)

    sets = np.array(list(product([False, True], repeat=6)))
    exact = softmax([log_weight(used) for used in sets]) @ sets
    hypothesis = Hypothesis(covariance, 1.0, sets[0], 0.0)
    assert_allclose(inclusion_probabilities([hypothesis], y, np.full(6, 0.2)), exact, atol=0.02)
