"""What users bring, and what they get back."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.gaussian_process.kernels import Matern, WhiteKernel
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from skgenenet import ARDNetworkInferrer
from skgenenet.datasets import make_gene_network
from skgenenet.dynamics.model.settings import Settings
from skgenenet.network.edges import Edges

TRUTH = {("A", "B", 1), ("B", "C", -1)}
WAIVED = {
    "check_methods_sample_order_invariance": "a row is predicted from the rows before it",
    "check_methods_subset_invariance": "a row is predicted from the rows before it",
}


def found(net, threshold=0.5):
    table = net.edges(threshold)[["regulator", "target", "sign"]]
    return set(table.itertuples(index=False, name=None))


@parametrize_with_checks(
    [ARDNetworkInferrer(), ARDNetworkInferrer("map")], expected_failed_checks=lambda _: WAIVED
)
@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.AssumedTimesWarning")
@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.EvidenceWarning")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.AssumedTimesWarning")
@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.EvidenceWarning")
def test_feature_names():
    check_dataframe_column_names_consistency("network", ARDNetworkInferrer(n_sweeps=14))


def test_finds_a_signed_chain(infer, chain):
    net = infer(chain)
    edges = net.edges()
    assert found(net) == TRUTH
    assert len(edges) == 12
    assert edges.probability.is_monotonic_decreasing
    assert (edges.nonlinearity[:2] < 0.15).all()
    assert_allclose(net.decay_rates_, -np.log([0.7, 0.4, 0.4, 0.7]) / 2, rtol=0.45)
    # B's next level moves by 0.6 per unit of A, and the level that it tends to by 0.6 / (1 - 0.4).
    assert net.slopes_.loc["A", "B"] == pytest.approx(0.6 if net.method == "map" else 1, rel=0.2)


def test_chains_agree_on_clear_data(chain):
    net = ARDNetworkInferrer(inputs="drug", random_state=0).fit(chain)
    assert 0 < net.convergence_.max() < 0.15


def test_order_and_units_do_not_matter(infer, chain):
    other = chain.sample(frac=1, random_state=0).iloc[:, ::-1].assign(B=lambda t: 1000 * t.B)
    net, again = infer(chain), infer(other.rename(index=lambda t: 60 * t, level="time"))
    assert_allclose(again.probabilities_.iloc[::-1, ::-1], net.probabilities_, atol=0.12)
    assert again.slopes_.loc["A", "B"] == pytest.approx(1000 * net.slopes_.loc["A", "B"], rel=0.1)
    assert_allclose(60 * again.decay_rates_[::-1], net.decay_rates_, rtol=0.3)


def test_series_and_time_as_columns(infer, chain):
    assert_frame_equal(infer(chain.reset_index()).edges(), infer(chain).edges())


def test_gaps_replicates_and_short_series(infer, chain):
    rng, genes = np.random.default_rng(1), list("ABCD")
    table = pd.concat([chain.loc[:2], chain.loc[:1], chain.loc[[3]][:2]])
    table[genes] = table[genes].mask(rng.random((len(table), 4)) < 0.08)
    table[genes] += rng.normal(0, 0.1, (len(table), 4))
    assert found(infer(table)) == TRUTH


def test_series_of_two_points_are_used(infer, chain):
    pairs = pd.concat({k: chain.loc[k % 4][k // 4 :][:2] for k in range(80)}, names=["series"])
    assert found(infer(pairs)) == TRUTH


def test_uneven_times(chain):
    uneven = chain.sample(frac=0.7, random_state=0)
    assert found(ARDNetworkInferrer(inputs="drug", random_state=0).fit(uneven)) == TRUTH
    with pytest.warns(UserWarning, match="time steps differ"):
        ARDNetworkInferrer("map", inputs="drug").fit(uneven)


def test_every_note_is_also_a_warning(infer, chain):
    with pytest.warns(UserWarning, match="No edges|only 9 steps") as told:
        net = infer(chain[:10].assign(flat=1.0))
    assert [str(warning.message) for warning in told] == net.notes_
    assert len(net.notes_) >= 2


@pytest.mark.parametrize("n_sweeps", [1, 2, 7, 14, 31])
def test_n_sweeps_is_the_number_of_sweeps(chain, n_sweeps, monkeypatch):
    from skgenenet.dynamics.mcmc import chains

    steps, step = [], chains.resample_terms
    monkeypatch.setattr(chains, "resample_terms", lambda *x: steps.append(1) or step(*x))
    monkeypatch.setattr(ARDNetworkInferrer, "_settings", Settings(same_sample=False))
    net = ARDNetworkInferrer(inputs="drug", n_sweeps=n_sweeps, random_state=0).fit(chain)
    assert len(steps) == n_sweeps
    assert np.isfinite(net.score(chain))


def test_lifeless_genes_are_reported_and_get_no_edges(infer, chain):
    table = chain.assign(zero=0.0, flat=3.0, lost=np.nan)
    with pytest.warns(UserWarning, match="No edges for") as told:
        net = infer(table)
    assert all(gene in "".join(str(w.message) for w in told) for gene in ("zero", "flat", "lost"))
    assert_allclose(net.probabilities_.iloc[:4, :4], infer(chain).probabilities_)
    assert not net.probabilities_.iloc[4:].to_numpy().any()
    assert not net.probabilities_.iloc[:, 4:].to_numpy().any()
    assert (net.predict(table).flat == 3).all()
    assert net.score(table) == pytest.approx(infer(chain).score(chain))


def test_identical_genes_share_their_edges(infer, chain):
    probability = infer(chain.assign(A2=chain.A)).probabilities_
    assert_allclose(probability.loc[["A", "A2"], "B"], 0.5, atol=0.02)
    assert probability.loc["A", "A2"] < 1e-6


def test_regulator_list(infer, chain):
    with pytest.warns(UserWarning, match="not in the data: Z"):
        net = infer(chain, regulators=["B", "Z"])
    assert set(net.edges().regulator) == {"B"}
    assert ("B", "C", -1) in found(net)


def test_prior_knowledge(infer, chain):
    rows = [("A", "B", 0.0), ("D", "A", 1.0), ("C", "D", 0.9)]
    prior = pd.DataFrame(rows, columns=["regulator", "target", "probability"])
    told, untold = infer(chain, prior=prior).probabilities_, infer(chain).probabilities_
    assert (told.loc["A", "B"], told.loc["D", "A"]) == (0, 1)
    assert 3 * untold.loc["C", "D"] < told.loc["C", "D"] < 0.9


def test_sequencing_depth_makes_no_edges():
    rng = np.random.default_rng(0)
    index = pd.MultiIndex.from_product([range(3), range(20)], names=["series", "time"])
    depth = 3 ** (0.5 + 0.5 * np.sin(np.arange(60) / 2))[:, None]
    means = np.geomspace(1, 2000, 30) * rng.lognormal(0, 0.1, (60, 30))
    counts = pd.DataFrame(rng.poisson(depth * means), index)
    assert (counts == 0).any(axis=None)
    with pytest.warns(UserWarning, match="library size, which varies 3"):
        net = ARDNetworkInferrer(n_sweeps=30, random_state=0).fit(counts)
    assert net.edges(0.5).empty
    assert net.normalize(counts)[29].std() < 0.4 * counts[29].std()


def test_any_kernel_serves_the_papers_method(chain):
    kernel = Matern(np.ones(5)) + WhiteKernel()
    assert found(ARDNetworkInferrer("map", inputs="drug", kernel=kernel).fit(chain)) == TRUTH


@pytest.mark.parametrize(
    ("options", "rows", "message"),
    [
        ({}, slice(2), "At least 3 time points"),
        ({}, slice(None, None, 25), "2 or more time points"),
        ({"regulators": ["Y", "Z"]}, slice(None), "None of the regulators"),
        ({"inputs": ["light"]}, slice(None), "lack.*light"),
        ({"method": "best"}, slice(None), "method must be"),
        ({"scale": "counts"}, slice(None), "negative values of 'A'"),
        ({"kernel": Matern()}, slice(None), 'needs method="map"'),
        ({"prior": pd.DataFrame({"regulator": ["Z"], "target": "A"})}, slice(None), "Z -> A"),
        (
            {"prior": pd.DataFrame({"regulator": ["B"], "target": "A", "probability": 7})},
            slice(None),
            "B -> A needs a probability",
        ),
    ],
)
def test_errors_name_their_cause(chain, options, rows, message):
    with pytest.raises(ValueError, match=message):
        ARDNetworkInferrer(**options).fit(chain.iloc[rows])


def test_a_repeated_gene_is_named(chain):
    with pytest.raises(ValueError, match="'B'"):
        ARDNetworkInferrer().fit(chain.rename(columns={"C": "B"}))


def test_oversized_problems_are_refused():
    X = np.random.default_rng(0).random((3, 15_000))
    with pytest.raises(ValueError, match=r"225,000,000 regulator-target pairs.*list of regulators"):
        ARDNetworkInferrer().fit(X, time=range(3))


def held_edges(probability, is_held, other=0.0):
    at, values = np.nonzero(is_held), probability[is_held]
    others, has_edges = np.full(len(probability), other, "f"), np.ones(probability.shape[1], bool)
    return Edges(*at, values, -values, 0 * values, values == 1, others, has_edges)


@pytest.mark.parametrize("floor", [0.1, 0.5])
def test_cuts_of_the_edge_table(floor):
    probability, genes = np.array([[0, 0.95, 0.2], [0.99, 0, 0.8]], "f"), pd.Index([*"abc"])
    edges = held_edges(probability, probability > floor, other=0.2)
    assert_allclose(edges.dense("probability", genes[:2], genes), probability)
    assert_allclose(edges.expected_targets(genes[:2], genes), probability.sum(axis=1), 1e-6)

    def pairs(min_probability=0.0, max_fdr=None, top=None):
        table = edges.table(genes[:2], genes, min_probability, max_fdr, top, all_pairs=True)
        return list(table.regulator + table.target)

    assert pairs() == pairs(top=9) == ["ba", "ab", "bc", "ac"]
    assert pairs(0.9) == pairs(top=2) == pairs(max_fdr=0.05) == ["ba", "ab"]
    assert pairs(max_fdr=0.1) == ["ba", "ab", "bc"]
    assert pairs(max_fdr=0.001) == pairs(top=0) == []


def test_known_edges_do_not_dilute_the_false_discovery_rate():
    probability = np.array([[1] * 20 + [0.95, 0.87, 0.6, 0.5, 0.4]], np.float32)
    edges = held_edges(probability, probability > 0)
    table = edges.table(pd.Index(["r"]), pd.Index(range(25)), 0, 0.1, None, all_pairs=True)
    assert table.prior.sum() == 20
    assert list(table.probability[~table.prior]) == pytest.approx([0.95, 0.87])


def test_a_progress_bar_shows_on_long_runs_in_a_terminal_only(capsys, monkeypatch):
    table = make_gene_network(4, n_series=1, n_points=5, random_state=0).expression
    table = table.drop(columns="treatment")
    for quiet, progress, terminal in itertools.product([0, 60], [True, False], [True, False]):
        shown = not quiet and progress and terminal
        monkeypatch.setattr("sys.stderr.isatty", lambda answer=terminal: answer)
        monkeypatch.setattr("skgenenet.base.workers.QUIET_SECONDS", quiet)
        ARDNetworkInferrer(n_sweeps=14, progress=progress).fit(table)
        assert ("Inferring" in capsys.readouterr().err) == shown


@settings(max_examples=40)
@given(
    seed=st.integers(0, 1000),
    method=st.sampled_from(["posterior", "map"]),
    n_rows=st.integers(3, 12),
    n_genes=st.integers(1, 16),
    exponent=st.sampled_from([-100, -8, 0, 12, 100]),
    offset=st.sampled_from([0, 5, 1e9]),
    ties=st.booleans(),
    gaps=st.sampled_from([0, 0.4]),
)
@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.DataWarning")
@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.EvidenceWarning")
def test_any_table_gives_finite_results_or_a_clear_error(
    seed, method, n_rows, n_genes, exponent, offset, ties, gaps
):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(n_rows, n_genes)).round(0 if ties else 9) + offset) * 10.0**exponent
    X[rng.random(X.shape) < gaps] = np.nan
    where = {"series": rng.integers(3, size=n_rows), "time": rng.lognormal(0, 3, n_rows)}
    net = ARDNetworkInferrer(method, n_sweeps=1, random_state=0)
    try:
        net.fit(X, **where)
    except ValueError as error:
        refusal = str(error)
    else:
        refusal = ""
    if refusal:
        assert "No gene can be modelled" in refusal or "time points" in refusal
        return
    edges, modelled = net.edges(), ~net.genes_.isin(list(net.excluded_))
    assert edges.probability.between(0, 1).all()
    assert np.isfinite(edges[["slope", "nonlinearity"]].to_numpy()).all()
    assert np.isfinite(np.array(net.predict(X, return_std=True, **where))[..., modelled]).all()
    assert np.isfinite(np.array(net.forecast(X, 3, **where))[..., modelled]).all()
    assert np.isfinite(net.score(X, **where))
