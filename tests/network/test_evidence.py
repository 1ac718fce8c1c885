"""Genome-wide studies: shared factors, regulons, priors and negative controls."""

import numpy as np
import pandas as pd
import pytest
from bench_real_data import Study, scored
from network_sets import aupr, judged
from numpy.testing import assert_allclose
from sklearn.metrics import average_precision_score

from skgenenet import ARDNetworkInferrer
from skgenenet.datasets import make_circadian_clock, make_gene_network, make_genome_study
from skgenenet.network.evidence.regulons import _hold_out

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


def test_a_sign_is_honoured():
    table, edge = make_circadian_clock().expression, {"regulator": ["LHY"], "target": "TOC1"}

    def run(**columns):
        return fit(
            table, regulators=None, inputs="light", prior=pd.DataFrame(edge | columns), n_sweeps=30
        )

    known = run(sign="+", probability=1)
    assert known.edges(regulator="LHY", target="TOC1").loc[0, ["probability", "sign"]].tolist() == [
        1,
        1,
    ]
    assert any("suggest the opposite: LHY -> TOC1" in note for note in known.notes_)
    assert (
        run(sign=1).probabilities_.loc["LHY", "TOC1"]
        < 0.1
        < 0.9
        < run(sign=-1).probabilities_.loc["LHY", "TOC1"]
    )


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
    whitened = np.linalg.solve(np.linalg.cholesky(design @ design.T + np.eye(4)), design)
    found, group = np.empty((2, 9)), np.array([2, 5, 6])
    _hold_out(labels, labels @ whitened.T, whitened, np.ones(9), [group], out=found)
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
