"""A fit that fails leaves every estimator as it was."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

import skgenenet

WALKS = np.random.default_rng(0).normal(size=(40, 3)).cumsum(axis=0)
GOOD = pd.DataFrame(WALKS, columns=list("abc")).rename_axis("time")
# Other columns, which are recorded before the infinity is found.
BAD = GOOD.set_axis(list("xyz"), axis=1).assign(w=np.inf)
ESTIMATORS = [
    skgenenet.ARDNetworkInferrer("map", random_state=0),
    skgenenet.AutoencoderReducer(1, random_state=0),
    skgenenet.GPStateSpaceModel(0, n_inducing=0, n_restarts=0, tol=0.1),
    skgenenet.LinearSEGaussianProcessRegressor(),
    skgenenet.ProbabilisticPCA(1),
    skgenenet.RegulatorActivity(pd.DataFrame({"regulator": "R", "target": list("abc")})),
    skgenenet.UncertainInputGPPredictor(),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda x: type(x).__name__)
def test_a_failed_fit_changes_nothing(estimator):
    estimator = clone(estimator)
    with pytest.raises(ValueError, match="infinity"):
        estimator.fit(BAD, BAD.x)
    with pytest.raises(NotFittedError):
        check_is_fitted(estimator)
    before = pickle.dumps(estimator.fit(GOOD, GOOD.a + GOOD.b))
    with pytest.raises(ValueError, match="infinity"):
        estimator.fit(BAD, BAD.x)
    assert pickle.dumps(estimator) == before


def test_an_interrupted_refit_keeps_the_earlier_network(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    net = clone(ESTIMATORS[0]).fit(GOOD)
    before = net.predict(GOOD)
    monkeypatch.setattr(type(net), "_infer", interrupt)
    with pytest.raises(KeyboardInterrupt):
        net.fit(GOOD.add_prefix("other_"))
    pd.testing.assert_frame_equal(net.predict(GOOD), before)
