"""The estimators together, and inside scikit-learn's pipelines and searches."""

import pickle

import numpy as np
import pandas as pd
import pytest
from joblib import cpu_count
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn import clone, config_context
from sklearn.compose import make_column_transformer
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, TimeSeriesSplit, cross_validate
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info

from skgenenet import (
    ARDNetworkInferrer,
    AutoencoderReducer,
    DNAWalkTraits,
    GPStateSpaceModel,
    LinearSEGaussianProcessRegressor,
    ProbabilisticPCA,
    UncertainInputGPPredictor,
)
from skgenenet.exceptions import AssumedTimesWarning

GP = LinearSEGaussianProcessRegressor


def simulate(rng):
    """Module A inhibits module B; five genes follow each. The rows come in random order."""
    levels = np.zeros((4, 24, 2))
    for t in range(23):
        jolts = rng.normal(0, [1, 0.3], (4, 2))
        levels[:, t + 1] = levels[:, t] @ [[0.6, -0.5], [0, 0.3]] + jolts
    index = pd.MultiIndex.from_product([list("wxyz"), range(0, 48, 2)], names=["series", "time"])
    modules = pd.DataFrame(levels.reshape(-1, 2), index, ["A", "B"]).sample(frac=1, random_state=0)
    genes = rng.normal(modules.to_numpy().repeat(5, axis=1), 0.1)
    return modules, pd.DataFrame(genes, modules.index).add_prefix("gene")


MODULES, GENES = simulate(np.random.default_rng(2))
SERIES, TIME = (MODULES.index.get_level_values(level).to_numpy() for level in ("series", "time"))
TRAIT = np.sin(MODULES["A"]) + MODULES["B"]
WEIGHTS = np.arange(len(MODULES)) % 3
FOLDS = list(GroupKFold(2).split(MODULES, groups=SERIES))


def network(**options):
    return ARDNetworkInferrer(n_sweeps=14, random_state=0, **options)


def state_space(**options):
    return GPStateSpaceModel(0, n_inducing=0, n_restarts=0, tol=0.1, **options)


over_time = pytest.mark.parametrize("make", [network, state_space])
every_model = pytest.mark.parametrize(
    ("model", "X", "y"),
    [
        pytest.param(GP(), MODULES, TRAIT, id="gp"),
        pytest.param(UncertainInputGPPredictor(X_cov=0.01 * np.eye(2)), MODULES, TRAIT, id="blur"),
        pytest.param(ProbabilisticPCA(2), GENES, None, id="ppca"),
        pytest.param(AutoencoderReducer(2), GENES, None, id="autoencoder"),
        pytest.param(network(), MODULES, None, id="posterior"),
        pytest.param(network(method="map"), MODULES, None, id="map"),
        pytest.param(state_space(), MODULES, None, id="state-space"),
    ],
)


@pytest.fixture(params=[False, True], ids=["unrouted", "routed"])
def routing(request):
    with config_context(enable_metadata_routing=request.param):
        yield request.param


def take(values, rows):
    return None if values is None else values.iloc[rows]


def scores_by_hand(model, X, y=None, folds=FOLDS, weights=None):
    return [
        clone(model)
        .fit(X.iloc[train], take(y, train))
        .score(X.iloc[test], take(y, test), None if weights is None else weights[test])
        for train, test in folds
    ]


def top_edge(net):
    best = net.edges().iloc[0]
    assert best.probability > 0.9
    return best.regulator, best.target, best.sign


@every_model
def test_a_parallel_search_over_a_pipeline_scores_as_a_plain_loop_does(model, X, y, routing):
    scaler = StandardScaler().set_output(transform="pandas")
    pipeline = Pipeline([("scale", scaler), ("model", clone(model))])
    search = GridSearchCV(pipeline, {"scale": [scaler, "passthrough"]}, cv=GroupKFold(2), n_jobs=2)
    search = pickle.loads(pickle.dumps(clone(search).fit(X, y, groups=SERIES)))
    unscaled = [search.cv_results_[f"split{k}_test_score"][1] for k in range(2)]
    assert_allclose(unscaled, scores_by_hand(model, X, y), rtol=1e-6)
    best = X if search.best_params_["scale"] == "passthrough" else scaler.fit_transform(X)
    assert_allclose(search.score(X, y), clone(model).fit(best, y).score(best, y), rtol=1e-6)


@every_model
def test_weights_are_routed_to_every_score(model, X, y):
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(clone(model).set_score_request(sample_weight=True))
        params = {"sample_weight": WEIGHTS, "groups": SERIES}
        found = cross_validate(pipeline, X, y, cv=GroupKFold(2), params=params, n_jobs=2)
    assert_allclose(found["test_score"], scores_by_hand(model, X, y, weights=WEIGHTS), rtol=1e-6)


@over_time
def test_an_arrays_series_and_times_are_routed_and_split_with_its_rows(make):
    with config_context(enable_metadata_routing=True):
        model = make().set_fit_request(series=True, time=True)
        pipeline = make_pipeline(model.set_score_request(series=True, time=True))
        params = {"series": SERIES, "time": TIME}
        found = cross_validate(pipeline, MODULES.to_numpy(), cv=FOLDS, params=params, n_jobs=2)
    assert_allclose(found["test_score"], scores_by_hand(make(), MODULES), rtol=1e-6)


@over_time
def test_time_series_split_scores_the_future_of_every_series(make, routing):
    X, folds = MODULES.sort_index(level="time").reset_index(), TimeSeriesSplit(2, test_size=4 * 6)
    found = cross_validate(make(), X, cv=folds, n_jobs=2)["test_score"]
    by_time = [(start > TIME, (start <= TIME) & (start + 12 > TIME)) for start in (24, 36)]
    assert_allclose(found, scores_by_hand(make(), MODULES, folds=by_time), rtol=1e-6)


def test_a_search_finds_the_true_regulator(routing):
    grid = {"regulators": [["B"], ["A"]]}
    search = GridSearchCV(network(), grid, cv=GroupKFold(2), n_jobs=2).fit(MODULES, groups=SERIES)
    assert search.best_params_ == {"regulators": ["A"]}
    assert top_edge(search.best_estimator_) == ("A", "B", -1)


def test_a_search_finds_how_many_factors_of_data_with_gaps_a_gp_needs(routing):
    holed = GENES.mask(np.random.default_rng(1).random(GENES.shape) < 0.1)
    grid = {"probabilisticpca__n_components": [1, 2]}
    search = GridSearchCV(make_pipeline(ProbabilisticPCA(), GP()), grid, cv=2, n_jobs=2)
    one, two = search.fit(holed[:70], TRAIT[:70]).cv_results_["mean_test_score"]
    assert two > one + 0.2
    assert r2_score(TRAIT[70:], search.predict(holed[70:])) > 0.95


def test_sequences_feed_factors_and_a_gp(routing):
    rng = np.random.default_rng(0)
    rich = rng.uniform(0.1, 0.9, 40)
    genes = ["".join(rng.choice(list("AGCT"), 300, p=[p, 0, 0, 1 - p])) for p in rich]
    pipeline = make_pipeline(DNAWalkTraits(), StandardScaler(), ProbabilisticPCA(2), GP())
    pipeline.set_output(transform="pandas")
    found = cross_validate(pipeline, pd.Series(genes), rich, cv=KFold(2), n_jobs=2)
    assert found["test_score"].min() > 0.9


@pytest.mark.parametrize("as_columns", [[], ["series"], ["series", "time"]])
def test_the_network_of_the_factors_is_that_of_the_modules(as_columns, routing):
    X = GENES.reset_index(as_columns)
    pipeline = make_pipeline(ProbabilisticPCA(2, rotation="varimax"), network())
    pipeline.set_output(transform="pandas").fit(X)
    a, b = pipeline[0].get_feature_names_out()[pipeline[0].loadings_[[0, 5]].argmax(axis=1)]
    assert top_edge(pipeline[-1]) == (a, b, -1)
    assert pipeline[-1].time_step_ == 2
    assert pipeline.predict(X).index.equals(GENES.index)
    ahead = pipeline[-1].forecast(pipeline[:-1].transform(X), n_steps=1).mean
    assert list(ahead.index) == [(name, 48) for name in "wxyz"]


def test_an_input_can_pass_by_the_reducer():
    X = GENES.assign(light=(TIME % 24 < 12).astype(float))
    reduce = make_column_transformer(
        (ProbabilisticPCA(2), list(GENES)), remainder="passthrough", verbose_feature_names_out=False
    )
    pipeline = make_pipeline(reduce, network(inputs=["light"])).set_output(transform="pandas")
    factors = ProbabilisticPCA(2).set_output(transform="pandas").fit_transform(GENES)
    expected = network(inputs=["light"]).fit(factors.assign(light=X["light"]))
    assert_frame_equal(pipeline.fit(X)[-1].edges(), expected.edges())


@over_time
@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.EvidenceWarning")
def test_a_pipeline_that_drops_the_index_is_noticed(make):
    with pytest.warns(AssumedTimesWarning, match="set_output"):
        make_pipeline(ProbabilisticPCA(2), make()).fit(GENES)


def test_a_parallel_network_inside_a_parallel_search_keeps_to_its_share_of_threads(monkeypatch):
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)

    def measure(net, X, y=None):
        return {"score": net.score(X), "threads": max(p["num_threads"] for p in threadpool_info())}

    found = cross_validate(network(n_jobs=2), MODULES, cv=FOLDS, scoring=measure, n_jobs=2)
    assert found["test_threads"].max() <= max(1, cpu_count() // 2)
    assert_allclose(found["test_score"], scores_by_hand(network(), MODULES), rtol=1e-6)
