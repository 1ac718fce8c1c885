"""Genome-wide studies: shared factors, regulons, priors and negative controls."""

import numpy as np
import pandas as pd
import pytest
from bench_combiner import measure, without
from bench_real_data import Study, scored
from network_sets import aupr, judged
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics import average_precision_score

from skgenenet import ARDNetworkInferrer
from skgenenet.datasets import make_circadian_clock, make_gene_network, make_genome_study
from skgenenet.network.scores.regulon import hold_out
from skgenenet.network.scores.response import Response

# Expression alone decides little in these studies, and priors name unmeasured genes.
pytestmark = [
    pytest.mark.filterwarnings("ignore::skgenenet.exceptions.EvidenceWarning"),
    pytest.mark.filterwarnings("ignore::skgenenet.exceptions.PriorWarning"),
]
STUDY = make_genome_study(random_state=0)
GENES, REGULATORS = STUDY.expression.columns, list(STUDY.activities)
IS_KNOWN = STUDY.edges.target.isin(GENES[:300])
KNOWN, UNKNOWN = STUDY.edges[IS_KNOWN], STUDY.edges[~IS_KNOWN]
# The mRNA of every second regulator says nothing of its activity.
SILENT = REGULATORS[1::2]
HUB = KNOWN.regulator[KNOWN.regulator.isin(SILENT)].value_counts().idxmax()


def fit(X=STUDY.expression, **options):
    return ARDNetworkInferrer(**{"regulators": REGULATORS, "random_state": 0} | options).fit(X)


@pytest.fixture(scope="module")
def alone():
    return fit()


@pytest.fixture(scope="module")
def told():
    """The largest regulator with a silent mRNA is not even measured."""
    return fit(STUDY.expression.drop(columns=HUB), prior=KNOWN.assign(probability=1))


def test_expression_alone_beats_correlation_and_claims_little(alone):
    correlation = STUDY.expression.corr().abs().loc[REGULATORS].stack().rename("probability")
    plain = (
        correlation.rename_axis(["regulator", "target"]).reset_index().query("regulator != target")
    )
    edges = judged(alone.edges(), STUDY.edges)
    assert aupr(edges) > 1.5 * aupr(judged(plain, STUDY.edges))
    assert alone.dynamics_weight_ < 0.5
    assert any("prior, help most" in note for note in alone.notes_)
    assert edges.probability[:100].mean() < edges.true[:100].mean() + 0.1
    assert not edges.prior.any()


def test_two_seeds_agree(alone):
    tops = [net.edges(top=500)[["regulator", "target"]] for net in (alone, fit(random_state=1))]
    assert len(pd.merge(*tops)) >= 450


def test_predictions_beat_persistence():
    net, test = fit(STUDY.expression.loc[:6]), STUDY.expression.loc[7:]
    change = test.groupby("series").diff().dropna()
    assert ((net.predict(test) - test).loc[change.index] ** 2).mean(axis=None) < 0.9 * (
        change**2
    ).mean(axis=None)


def test_known_targets_reveal_new_ones_with_honest_probabilities(alone, told):
    assert told.evaluate(UNKNOWN).aupr > 1.8 * alone.evaluate(UNKNOWN).aupr
    new = judged(told.edges(max_fdr=0.2, target=GENES[300:]), STUDY.edges)
    assert len(new) > 60
    assert new.true.mean() > 0.7
    assert (new.sign == new.true_sign)[new.true].mean() > 0.9
    assert not new.prior.any()
    assert len(told.edges().query("prior").merge(KNOWN)) == len(KNOWN)


def test_activities_come_from_the_targets(told):
    found = told.activities(STUDY.expression.drop(columns=HUB))
    assert found.index.equals(STUDY.expression.index)
    assert found[SILENT].corrwith(STUDY.activities[SILENT]).mean() > 0.55
    assert STUDY.expression[SILENT].corrwith(STUDY.activities[SILENT]).mean() < 0.2
    assert found[HUB].corr(STUDY.activities[HUB]) > 0.8


def test_an_unmeasured_regulator_has_targets_and_can_be_knocked_out(told):
    assert any(HUB in note and "not measured" in note for note in told.notes_)
    assert judged(told.edges(0.5, regulator=HUB).query("not prior"), STUDY.edges).true.sum() > 5
    result, targets = told.knockout(HUB), STUDY.edges.query("regulator == @HUB")
    truth = targets.set_index("target").sign.reindex(told.genes_, fill_value=0)
    assert result.change.corr(-truth) > 0.7
    assert (result.std[truth != 0] > 0).mean() > 0.9


def test_expression_sorts_a_noisy_list():
    rng = np.random.default_rng(0)
    random = pd.DataFrame(
        {"regulator": rng.choice(REGULATORS, 1000), "target": rng.choice(GENES[30:], 1000)}
    )
    listed = pd.concat([STUDY.edges.sample(frac=0.5, random_state=0), random])[
        ["regulator", "target"]
    ]
    edges = judged(fit(prior=listed).edges().query("prior"), STUDY.edges)
    assert edges.probability[edges.true].mean() > 2.5 * edges.probability[~edges.true].mean()
    assert edges.probability.mean() == pytest.approx(edges.true.mean(), abs=0.15)


def test_a_prior_helps_a_simulation_if_true_and_does_no_harm_if_random():
    expression, truth, inputs = make_gene_network(30, random_state=10)
    rng, genes = np.random.default_rng(0), expression.columns[:30]
    half = truth.sample(frac=0.5, random_state=0)[["regulator", "target"]]
    random = pd.DataFrame({"regulator": rng.choice(genes, 25), "target": rng.choice(genes, 25)})
    none, true, false = (
        judged(
            fit(expression, regulators=None, inputs=inputs, prior=prior, n_sweeps=40).edges(), truth
        )
        for prior in (None, half, random)
    )
    assert aupr(true) > aupr(none) + 0.1
    assert aupr(false) > aupr(none) - 0.02


@pytest.mark.parametrize("columns", [{}, {"probability": 1}], ids=str)
def test_clear_time_courses_overrule_a_sign(columns):
    prior = pd.DataFrame({"regulator": ["LHY"], "target": "TOC1", "sign": "+"} | columns)
    table = make_circadian_clock().expression
    net = fit(table, regulators=None, inputs="light", prior=prior, n_sweeps=30)
    (edge,) = net.edges(0.9, regulator="LHY", target="TOC1").itertuples()
    assert edge.sign == -1
    assert any("opposite of the prior's sign: LHY -> TOC1" in note for note in net.notes_)


def small_study(seed, prior):
    study = make_genome_study(300, n_regulators=15, random_state=seed)
    net = fit(study.expression, regulators=list(study.activities), prior=prior(study))
    return judged(net.edges(0.5), study.edges)


def test_a_prior_of_pluses_keeps_the_repressions():
    def n_repressions(prior):
        tables = pd.concat(small_study(seed, prior) for seed in range(3))
        return len(tables.query("prior and sign == -1 and true_sign == -1"))

    signed = n_repressions(lambda study: study.edges[::2])
    assert n_repressions(lambda study: study.edges[::2].assign(sign=1)) > signed / 2 > 10


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("share_true", [0, 0.5])
def test_a_regulator_that_the_prior_links_to_most_genes_does_not_get_them(seed, share_true):
    def prior(study):
        targets = np.random.default_rng(seed).permutation(study.expression.columns[1:])[:285]
        others = study.edges.query("regulator != 'G1'").sample(frac=share_true, random_state=seed)
        return pd.concat([pd.DataFrame({"regulator": "G1", "target": targets}), others])

    assert len(small_study(seed, prior).query("regulator == 'G1' and not true")) <= 5


def test_a_dense_matrix_of_motifs_gives_few_edges():
    """Its regulators prefer some kinds of gene, as motifs do promoters that are rich in GC."""
    rng, levels = np.random.default_rng(0), STUDY.expression
    kind = np.sign(np.linalg.svd(levels - levels.mean(), full_matrices=False)[2][0])
    is_listed = rng.random((len(REGULATORS), len(GENES))) < 0.4 + 0.15 * kind
    regulator, target = np.nonzero(is_listed)
    prior = pd.DataFrame({"regulator": np.array(REGULATORS)[regulator], "target": GENES[target]})
    assert len(fit(prior=prior).edges(0.5)) < 0.01 * len(prior)


def test_a_fit_needs_no_measured_regulator():
    X = STUDY.expression.drop(columns=REGULATORS)
    net = fit(X, prior=KNOWN)
    new = judged(net.edges(0.5).query("not prior"), STUDY.edges)
    assert new.true.sum() > max(20, 0.8 * len(new))
    assert np.isfinite(net.knockout(HUB).change).all()
    assert np.isfinite(net.predict(X)).all(axis=None)


def test_of_many_pairs_the_likeliest_are_held(monkeypatch, told):
    monkeypatch.setattr("skgenenet.network.labelling.MAX_PAIRS", 5 * len(GENES))
    net = fit(STUDY.expression.drop(columns=HUB), prior=KNOWN.assign(probability=1))
    assert len(net.edges(all_pairs=False)) < len(net.edges()) / 4 == len(told.edges()) / 4
    pd.testing.assert_frame_equal(net.edges(0.5), told.edges(0.5))
    assert_allclose(net.expected_targets_, told.probabilities_.sum(axis=1), rtol=1e-4)


def test_targets_get_the_edges_of_the_whole_run(told):
    some = list(GENES[400:420])
    net = fit(STUDY.expression.drop(columns=HUB), prior=KNOWN.assign(probability=1), targets=some)
    assert list(net.probabilities_) == some
    assert_allclose(net.probabilities_, told.probabilities_[some], atol=0.1)
    assert np.isfinite(net.predict(STUDY.expression.drop(columns=HUB))).all(axis=None)


def test_targets_with_either_method(infer, chain):
    net = infer(chain, targets=["C"])
    assert net.edges(0.5)[["regulator", "target", "sign"]].to_numpy().tolist() == [["B", "C", -1]]
    assert net.decay_rates_.isna().tolist() == [True, True, False, True]
    assert net.knockout("B", level=1).change["C"] < -0.3
    with pytest.raises(ValueError, match="not among the network's targets: A"):
        net.edges(target="A")


def test_steady_states_count_as_samples(alone):
    table = STUDY.expression.reset_index()
    mixed = table.assign(time=table.time.where(table.series <= 2))
    with_steady, without = fit(mixed), fit(mixed.dropna())
    assert with_steady.evaluate(STUDY.edges).aupr > 1.3 * without.evaluate(STUDY.edges).aupr
    assert with_steady.samples_.time.isna().sum() == 60
    assert_allclose(
        with_steady.forecast(mixed, 2).mean, with_steady.forecast(mixed.dropna(), 2).mean
    )


def test_evaluate_agrees_with_a_merge_of_the_tables(alone):
    edges = judged(alone.edges(), UNKNOWN)
    edges = edges[edges.regulator.isin(UNKNOWN.regulator) & edges.target.isin(UNKNOWN.target)]
    found = alone.evaluate(UNKNOWN)
    assert_allclose(
        found[["aupr", "chance", "pairs"]], [aupr(edges), edges.true.mean(), len(edges)], 1e-6
    )
    assert found.precision == pytest.approx(edges.true[:100].mean(), abs=0.011)
    with pytest.raises(ValueError, match="reference has x, and the network has G1"):
        alone.evaluate(pd.DataFrame({"regulator": ["x"], "target": "G1"}))


def test_held_out_predictions_equal_refits():
    rng = np.random.default_rng(0)
    design, labels = rng.normal(size=(4, 9)), rng.random((2, 9))
    lengths, axes = np.linalg.eigh(design @ design.T)
    basis, group = axes.T @ design, np.array([2, 5, 6])
    found = hold_out(
        sparse.csc_array(labels), labels @ basis.T, basis, 1 / (lengths + 1), np.ones(9), [group]
    )
    for left_out in [group, [0], [8]]:
        X, y = np.delete(design, left_out, axis=1), np.delete(labels, left_out, axis=1)
        weights = np.linalg.solve(X @ X.T + np.eye(4), X @ y.T)
        assert_allclose(found[:, left_out], weights.T @ design[:, left_out])


@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.DataWarning")
def test_known_edges_of_e_coli_predict_the_others(data_dir):
    study = Study(data_dir / "networks" / "ecoli_stress")
    net = fit(
        study.expression, regulators=study.regulators, prior=study.known.assign(probability=1)
    )
    true, stated = scored(net, study.gold[~study.gold.target.isin(study.known.target)])
    assert average_precision_score(true, stated) > 0.3
    assert true[stated > 0.5].mean() > 0.6


@pytest.fixture(scope="module")
def yeast(data_dir):
    """Two of the ablation's cases, each with its AUPR."""
    study, cases = Study(data_dir / "networks" / "yeast_kelliher"), {}
    for name, prior in (
        ("Known", study.known.assign(probability=1)),
        ("Motifs", study.table("motifs")),
    ):
        net = ARDNetworkInferrer(regulators=study.regulators, prior=prior)
        gold = study.gold[~study.gold.target.isin(prior.target)] if name == "Known" else study.gold
        case = name, net.prepare(study.expression).problem, Response.empty().edges, gold
        cases[name] = case, measure([case], None)[name]
    return cases


@pytest.mark.parametrize(
    ("score", "name"),
    [
        ("regulon", "Motifs"),
        ("activity", "Motifs"),
        ("close targets", "Known"),
        ("rivals", "Known"),
        ("has a regulon", "Known"),
    ],
)
@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.DataWarning")
def test_each_regulon_score_helps_on_real_data(yeast, score, name):
    case, with_all = yeast[name]
    assert measure([case], ("ExpressionScores", without(score)))[name] < with_all
