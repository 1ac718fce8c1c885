"""RegulatorActivity as a scikit-learn transformer, on samples and on cells."""

import pickle
import tracemalloc

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from skgenenet import RegulatorActivity
from skgenenet.datasets import make_response_study
from skgenenet.exceptions import DataWarning

STUDY = make_response_study(1500, n_regulators=50, random_state=0)
# It fits scikit-learn's arrays and tables, whatever their columns are called.
ANY_COLUMN = [name for k in range(10) for name in (k, f"col_{k}", f"col{k}")]
SMALL = RegulatorActivity(pd.DataFrame({"regulator": "R", "target": ANY_COLUMN}), min_targets=1)


@pytest.fixture(scope="module")
def model():
    return RegulatorActivity(STUDY.prior).fit(STUDY.expression)


@estimator_checks.parametrize_with_checks([SMALL])
@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.DataWarning")
def test_scikit_learns_checks(estimator, check):
    check(estimator)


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
def test_scikit_learns_output_and_name_checks(check):
    getattr(estimator_checks, check)("RegulatorActivity", SMALL)


def test_transform_scatters_about_the_courses(model):
    scores = model.transform(STUDY.expression)
    assert scores.index.equals(STUDY.expression.index)
    assert_allclose(scores.loc["control"].mean(), 0, atol=1e-9)
    courses = model.courses().pivot_table("mean", ["series", "time"], "regulator")
    names = STUDY.drivers.regulator
    assert_allclose(scores.groupby(["series", "time"]).mean()[names], courses[names], atol=0.7)
    assert_frame_equal(model.transform(STUDY.expression[7:9]), scores[7:9])
    assert_frame_equal(pickle.loads(pickle.dumps(model)).drivers(), model.drivers())


def test_a_search_prefers_the_true_prior_and_the_shared_factors():
    rng, X = np.random.default_rng(0), STUDY.expression
    shuffled = STUDY.prior.assign(target=rng.permutation(STUDY.prior.target))
    grid = {"prior": [shuffled, STUDY.prior], "n_factors": [0, 2]}
    folds = [
        (np.flatnonzero(~held), np.flatnonzero(held))
        for held in (np.arange(36) % 4 == k for k in range(2))
    ]
    search = GridSearchCV(RegulatorActivity(), grid, cv=folds).fit(X)
    assert search.best_params_["prior"] is STUDY.prior
    assert search.best_params_["n_factors"] == 2


def test_a_pipeline_classifies_new_subjects_by_their_activities():
    X = STUDY.expression.query("time == 24")
    pipeline = make_pipeline(RegulatorActivity(STUDY.prior), LogisticRegression())
    y = X.index.get_level_values("series")
    assert cross_val_score(pipeline, X, y, groups=X.subject, cv=GroupKFold(3)).mean() == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": None}, "needs a prior"),
        ({"control": "contrl"}, "No series is named 'contrl'.*Did you mean 'control'"),
        ({"prior": STUDY.prior.assign(target="ENSG" + STUDY.prior.target)}, "give an annotation"),
        ({"scale": "tpm"}, "scale must be"),
    ],
)
def test_faults_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        RegulatorActivity(**{"prior": STUDY.prior} | options).fit(STUDY.expression)


def test_without_a_control_there_are_courses_but_no_drivers(model):
    unnamed = RegulatorActivity(STUDY.prior).fit(STUDY.expression.rename({"control": "a"}))
    assert set(unnamed.courses().series) == {"a", "treated"}
    with pytest.raises(ValueError, match=r"which series is the control.*'a', 'treated'"):
        unnamed.drivers()
    with pytest.raises(ValueError, match="fewer than 3 expressed targets"):
        model.targets("G1")


def cells(seed, effect=1.5, donor_std=0.0, n_cells=60):
    """Two types of cell from four donors. The treatment raises R0 in type A, and R1 in type B."""
    rng = np.random.default_rng(seed)
    levels = [["A", "B"], ["control", "treated"], [*"wxyz"]]
    obs = pd.MultiIndex.from_product(levels, names=["cell_type", "series", "subject"])
    logs = rng.normal(-1.5, 1.2, (2, 1, 1, 1000)) + rng.normal(0, 0.1, (2, 2, 4, 1000))
    logs[..., :600] += rng.normal(0, donor_std, (2, 2, 4, 30)).repeat(20, axis=-1)
    logs[0, 1, :, :20] += effect
    logs[1, 1, :, 20:40] += effect
    means = np.exp(logs.reshape(16, -1)).repeat(n_cells, axis=0)
    counts = sparse.csr_matrix(
        rng.poisson(means * rng.lognormal(0, 0.3, (len(means), 1))), dtype=np.float32
    )
    obs = obs.repeat(n_cells).to_frame(index=False).rename("cell{}".format)
    return anndata.AnnData(counts, obs, pd.DataFrame(index=[f"g{k}" for k in range(1000)]))


CELL_PRIOR = pd.DataFrame(
    [(f"R{k // 20}", f"g{k}", 1) for k in range(600)], columns=["regulator", "target", "sign"]
)


@pytest.mark.parametrize("form", ["counts", "dense", "log1p"])
def test_cell_types_are_compared_apart_and_each_cell_is_scored(form):
    data = cells(0)
    if form == "log1p":
        data.X = sparse.csr_matrix(data.X.multiply(1e3 / data.X.sum(axis=1))).log1p()
    X = pd.concat([data.to_df(), data.obs], axis=1) if form == "dense" else data
    model = RegulatorActivity(CELL_PRIOR).fit(X)
    found = model.drivers().query("fdr < 0.05")
    assert found[["cell_type", "regulator"]].to_numpy().tolist() == [["A", "R0"], ["B", "R1"]]
    assert model.samples_.n_cells.tolist() == [60] * 16
    data.obsm["activity"] = model.transform(X)
    scores = (
        data.obsm["activity"].R0[data.obs.cell_type == "A"].groupby(data.obs.series, observed=True)
    )
    assert scores.quantile(0.05)["treated"] > scores.quantile(0.95)["control"]


def test_subjects_are_the_replicates_and_never_the_cells():
    n_called = np.zeros(2)
    for seed in range(5):
        data = cells(seed, effect=0, donor_std=0.6)[:480]
        for k, subject in enumerate([None, np.arange(480) // 10]):  # Or each ten cells.
            table = RegulatorActivity(CELL_PRIOR).fit(data, subject=subject).drivers()
            n_called[k] += (table.fdr < 0.05).sum()
    assert n_called[0] <= 1
    assert n_called[1] > 5


def test_a_cell_type_without_a_control_is_named():
    data = cells(0)
    with pytest.warns(DataWarning, match="lack of a control: treated in B"):
        RegulatorActivity(CELL_PRIOR).fit(
            data[(data.obs.series == "treated") | (data.obs.cell_type == "A")]
        )


def test_sparse_cells_are_never_made_dense():
    data = cells(0)
    model = RegulatorActivity(CELL_PRIOR).fit(data)
    many = anndata.AnnData(
        sparse.random(100_000, 1000, 0.01, "csr", np.float32, rng=0), var=data.var
    )
    tracemalloc.start()
    model.transform(many)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000 * 1000 * 4 / 5
