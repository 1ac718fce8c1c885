"""One Study from any data in memory, and the designs that it understands."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from skgenenet import ARDNetworkInferrer, GPStateSpaceModel, read_expression
from skgenenet.datasets import make_gene_network
from skgenenet.exceptions import DataWarning
from skgenenet.study.study import Study

VALUES = np.array([[1.5, 0], [0, 2], [3, 4], [5, 0]])
DESIGN = {"series": list("baba"), "time": [4, 4, 0, 0], "subject": list("xxyy")}
TABLE = pd.DataFrame(VALUES, columns=["A", "B"])


def as_polars():
    return pytest.importorskip("polars").DataFrame(TABLE.to_dict("list") | DESIGN), {}


def as_anndata(**obs):
    anndata = pytest.importorskip("anndata")
    obs = pd.DataFrame(DESIGN | obs).rename(index=str)
    return anndata.AnnData(sparse.csr_matrix(VALUES), obs, pd.DataFrame(index=["A", "B"])), {}


@pytest.mark.parametrize(
    "make",
    [
        lambda: (TABLE.assign(**DESIGN), {}),
        lambda: (TABLE.assign(**DESIGN).set_index(["series", "time"]), {}),
        lambda: (TABLE.assign(**DESIGN).rename(columns={"subject": "who"}), {"subject": "who"}),
        lambda: (TABLE.astype(pd.SparseDtype(float, 0)).assign(**DESIGN), {}),
        lambda: (VALUES, DESIGN),
        lambda: (sparse.coo_matrix(VALUES), DESIGN),
        as_polars,
        as_anndata,
        lambda: (as_anndata(series="a", time=1)[0], DESIGN),
    ],
)
def test_any_data_give_the_same_study(make):
    X, given = make()
    study = Study.of(X, **given)
    assert study.samples.to_dict("list") == DESIGN
    assert_array_equal(sparse.csr_array(study.values).toarray(), VALUES)
    assert sparse.issparse(study.values) == (
        "parse" in f"{type(X)}{getattr(X, 'dtypes', '')}" or hasattr(X, "obs")
    )


def test_labels_attrs_and_symbols_are_kept():
    table = TABLE.assign(**DESIGN, light=list("LDLD"), **{"Cell type": "T"}).set_axis(list("pqrs"))
    table.attrs = {"symbols": {"A": "MYC"}, "note": 1}
    study = Study.of(table, inputs="light")
    assert study.genes["symbol"].to_dict() == {"A": "MYC", "B": "B"}
    assert list(study.samples) == ["series", "time", "subject", "cell_type", "light"]
    assert (list(study.index), study.attrs["note"]) == (list("pqrs"), 1)


@pytest.mark.parametrize("index", [range(4), [1, 5, 6, 9], pd.Index(list("pqrs"), name="barcode")])
def test_no_times_are_made_up(index):
    study = Study.of(TABLE.assign(series=DESIGN["series"]).set_axis(index))
    assert study.samples["time"].isna().all()
    assert study.samples["series"].tolist() == DESIGN["series"]


@pytest.mark.parametrize("name", ["time_weeks", "Time in months", "time.hpi"])
def test_a_time_may_have_any_unit_and_reps_may_be_a_gene(name):
    table = TABLE.assign(Reps=[812, 990, 700, 640], **{name: [0, 1, 2, 4]})
    for study in Study.of(table), Study.of(read_expression(table)):
        assert list(study.genes.index) == ["A", "B", "Reps"]
        assert study.samples["time"].tolist() == [0, 1, 2, 4]


def arms(series=("pre", "pre", "a", "a", "a", "b", "b", "b")):
    values = np.random.default_rng(0).lognormal(size=(8, 3))
    return pd.DataFrame(values, columns=list("ABC")).assign(
        series=series, time=[0, 0, *[1, 2, 3] * 2]
    )


def test_a_shared_start_starts_each_series_and_counts_once():
    assert Study.of(arms()).attrs["start"] == "pre"
    with pytest.warns(DataWarning, match="'pre' has only the time 0.*'a', 'b' start from its 2"):
        table = read_expression(arms().assign(dose=[0, 0, 1, 1, 1, 2, 2, 2]), inputs="dose")
    assert table.attrs["start"] == "pre"
    assert table.dose.tolist() == [1] * 5 + [2] * 5
    for series in "ab":
        assert_array_equal(table.loc[series].loc[0, list("ABC")], arms().iloc[:2, :3])
    for X in table.drop(columns="dose"), arms():
        prepared = ARDNetworkInferrer().prepare(X)
        found = ARDNetworkInferrer().check(prepared)
        assert "8 samples in 2 series" in found.summary[0]
        assert "series a, b: 4 times (0, 1, 2, 3)" in found.summary[1]
        assert len(prepared.problem.samples) == 8
    assert "'pre' has only" in found.notes[0]


def test_predictions_keep_the_rows_of_a_table_with_a_shared_start():
    with pytest.warns(DataWarning, match="'pre' has only"):
        net = ARDNetworkInferrer(n_sweeps=2).fit(arms())
    assert net.predict(arms()).index.equals(arms().index)


def test_each_genotype_has_its_own_start():
    table = pd.concat(
        [arms().assign(series=lambda x, g=g: f"{g}, " + x.series) for g in ("wt", "ko")]
    )
    study, _ = Study.of(table.assign(A=np.repeat([1.5, 2.5], 8))).share_start()
    levels = pd.Series(study.values[:, 0]).groupby(study.samples["series"]).agg(["mean", "size"])
    assert levels.to_numpy().tolist() == [[2.5, 5], [2.5, 5], [1.5, 5], [1.5, 5]]
    assert study.attrs["start"] == "pre"


@pytest.mark.parametrize("series", [[3, 3, 1, 1, 1, 2, 2, 2], ["pre", *"aaaabbb"]])
def test_a_short_series_is_no_start(series):
    assert "start" not in Study.of(arms(series)).attrs


LEVELS = make_gene_network(
    4, n_series=2, n_points=6, design="relaxation", random_state=0
).expression


@pytest.mark.parametrize("estimator", [ARDNetworkInferrer(), GPStateSpaceModel()], ids=type)
def test_treatments_and_cell_types_are_not_confused(estimator):
    switch = np.repeat([0, 1], 6)
    with pytest.raises(ValueError, match=r"'treated' is only ever 0 or 1.*inputs="):
        estimator.fit(LEVELS.assign(treated=switch))
    pooled = LEVELS.reset_index().assign(series=1, celltype=np.repeat(["B", "T"], 6))
    with pytest.raises(ValueError, match="differ in their cell type"):
        estimator.fit(pooled)


def test_any_switch_is_named_and_subjects_are_no_genes():
    found = ARDNetworkInferrer().check(LEVELS.assign(IL6=np.arange(12) % 2, subject=7))
    assert "'IL6' is only ever 0 or 1" in found.notes[0]
    assert found.summary[0].startswith("5 genes")


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"sample": list("abcd")}, "times start again"),
        ({"batch": ["one", "One", "two", "two"]}, "may be one batch or two"),
    ],
)
def test_tables_and_files_ask_the_same(labels, message):
    table = TABLE.assign(time=[0, 4, 0, 4], **labels)
    for read in Study.of, read_expression:
        with pytest.raises(ValueError, match=message):
            read(table)


@pytest.mark.parametrize("seed", range(3))
def test_a_barely_expressed_gene_numbers_no_conditions(seed):
    counts = np.random.default_rng(seed).binomial(2, 0.3, (300, 6))
    table = pd.DataFrame(counts, columns=list("ABCDEF")).assign(series=1, time=np.arange(300) % 3)
    assert len(Study.of(table, single_cell=True).genes) == 6
    with pytest.raises(ValueError, match="'A', which looks like no gene"):
        Study.of(table.assign(A=np.arange(300) // 150))
