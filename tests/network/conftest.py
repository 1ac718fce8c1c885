import numpy as np
import pandas as pd
import pytest

from skgenenet import ARDNetworkInferrer
from skgenenet.datasets import make_circadian_clock

# A drives B, B represses C, and D stands apart.
CHAIN = np.array([[0.7, 0.6, 0, 0], [0, 0.4, -0.6, 0], [0, 0, 0.4, 0], [0, 0, 0, 0.7]])


@pytest.fixture
def chain():
    """Four series of a linear map, with the input `drug` acting on D."""
    rng = np.random.default_rng(0)
    drug = rng.integers(2, size=(4, 25)) * 10.0
    levels = rng.normal(size=(4, 25, 4)) * [1, 0.4, 0.4, 0.4]
    for k in range(1, 25):
        levels[:, k] += levels[:, k - 1] @ CHAIN
        levels[:, k, 3] += 0.1 * drug[:, k - 1]
    index = pd.MultiIndex.from_product([range(4), range(0, 50, 2)], names=["series", "time"])
    return pd.DataFrame(levels.reshape(-1, 4), index, list("ABCD")).assign(drug=drug.ravel())


@pytest.fixture(params=["posterior", "map"])
def infer(request):
    """Fit quickly with either method."""

    def fit(X, **options):
        inputs = ["drug"] if "drug" in X else None
        defaults = {"inputs": inputs, "n_sweeps": 30, "random_state": 0}
        return ARDNetworkInferrer(request.param, **defaults | options).fit(X)

    return fit


@pytest.fixture(scope="session")
def clock_net():
    clock = make_circadian_clock()
    return ARDNetworkInferrer(inputs=clock.inputs, random_state=0).fit(clock.expression)
