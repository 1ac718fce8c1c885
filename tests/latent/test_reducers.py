"""What the two reducers share: scikit-learn's conventions and the reading of tables."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import clone, config_context
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from skgenenet import AutoencoderReducer, ProbabilisticPCA

both = pytest.mark.parametrize("reducer", [ProbabilisticPCA, AutoencoderReducer])

rng = np.random.default_rng(0)
Z = rng.normal(size=(90, 3))
X = Z @ rng.normal(size=(3, 10)) + 0.3 * rng.normal(size=(90, 10))
INDEX = pd.MultiIndex.from_product([list("abc"), np.arange(30) ** 1.2], names=["series", "time"])
FRAME = pd.DataFrame(X, index=INDEX).add_prefix("gene")


@pytest.mark.parametrize(
    "estimator",
    [
        ProbabilisticPCA(),
        ProbabilisticPCA(rotation="varimax", solver="em"),
        AutoencoderReducer(),
        AutoencoderReducer(hidden_layer_sizes=(12,), max_iter=3),
    ],
    ids=repr,
)
def test_scikit_learns_checks(estimator):
    results = estimator_checks.check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@both
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_get_feature_names_out_error",
        "check_dataframe_column_names_consistency",
    ],
)
def test_scikit_learns_output_and_name_checks(reducer, check):
    getattr(estimator_checks, check)(reducer.__name__, reducer())


@both
@pytest.mark.parametrize("n_components", [0, 10, 1.5, True, "many", None])
def test_a_wrong_number_of_components_gets_the_valid_range(reducer, n_components):
    with pytest.raises(ValueError, match="between 1 and 9"):
        reducer(n_components).fit(X)


@both
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.full((9, 4), 0.1), "does not vary"),
        (X * 1e-170, "does not vary"),
        (X * 1e170, "too large"),
        (np.where(X > 3, np.inf, X), "infinity"),
        (np.where(X > 3, -np.inf, X), "infinity"),
        (FRAME.assign(gene4="high"), "'gene4' holds 'high'"),
        (FRAME.rename(columns={"gene1": "gene2"}), "named 'gene2'"),
    ],
)
def test_unusable_data_are_explained(reducer, data, message):
    with pytest.raises(ValueError, match=message):
        reducer(2).fit(data)


@both
def test_the_arrays_type_and_layout_do_not_matter(reducer):
    whole = np.round(10 * X)
    expected = reducer(3).fit_transform(whole)
    for data in (whole.astype(int), whole.astype(np.float32), np.asfortranarray(whole), whole):
        data.flags.writeable = False
        assert_allclose(reducer(3).fit_transform(data), expected, atol=1e-7)


@both
def test_copies_give_the_same_codes(reducer):
    fitted = reducer().fit(X)
    assert fitted.n_components_ == 3
    for copy in (pickle.loads(pickle.dumps(fitted)), clone(fitted).fit(X)):
        assert_array_equal(copy.transform(X), fitted.transform(X))
    with pytest.raises(ValueError, match="2 columns, but the model has 3"):
        fitted.inverse_transform(Z[:, :2])


@both
def test_weights_count_as_repeated_rows(reducer):
    fitted, weights = reducer(2).fit(X), np.arange(90) % 3
    repeated = fitted.score(X.repeat(weights, axis=0))
    assert fitted.score(X, sample_weight=weights) == pytest.approx(repeated)
    with pytest.raises(ValueError, match="one weight per row"):
        fitted.score(X, sample_weight=weights[1:])


@both
def test_weights_are_routed_to_the_score(reducer):
    weights, folds = np.arange(90) % 3, KFold(2)
    expected = [
        reducer(2).fit(X[train]).score(X[test], sample_weight=weights[test])
        for train, test in folds.split(X)
    ]
    with config_context(enable_metadata_routing=True):
        routed = reducer(2).set_score_request(sample_weight=True)
        result = cross_validate(routed, X, cv=folds, params={"sample_weight": weights}, n_jobs=2)
    assert_allclose(result["test_score"], expected)


@both
@pytest.mark.parametrize("routing", [False, True])
def test_a_grid_search_finds_the_factors(reducer, routing):
    grid = {f"{reducer.__name__.lower()}__n_components": [1, 2, 3]}
    with config_context(enable_metadata_routing=routing):
        search = GridSearchCV(make_pipeline(reducer()), grid, cv=2, n_jobs=2).fit(FRAME)
    assert (np.diff(search.cv_results_["mean_test_score"]) > 0).all()


@both
@pytest.mark.parametrize("as_columns", [[], ["time"], ["series", "time"]])
def test_series_and_time_reach_the_codes_and_are_no_variables(reducer, as_columns):
    codes = reducer(3).set_output(transform="pandas").fit_transform(FRAME.reset_index(as_columns))
    assert codes.index.equals(INDEX)
    assert codes.index.names == ["series", "time"]
    assert_allclose(codes, reducer(3).fit_transform(X), atol=1e-7)


@both
def test_a_time_index_is_kept_beside_a_series_column(reducer):
    codes = reducer(3).fit_transform(FRAME.reset_index("series").rename_axis("hour"))
    assert codes.index.equals(INDEX)
    assert codes.index.names == ["series", "time"]
