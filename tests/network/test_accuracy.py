"""The probabilities mean what they say."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from skgenenet import ARDNetworkInferrer, read_expression
from skgenenet.datasets import make_circadian_clock, make_gene_network, make_three_variables


def judge(expression, truth, inputs=None, **options):
    net = ARDNetworkInferrer(inputs=inputs, random_state=0, **options).fit(expression)
    edges = net.edges().merge(truth, "left", on=["regulator", "target"], indicator=True)
    return edges.assign(true=edges["_merge"] == "both")


def aupr(edges):
    return average_precision_score(edges.true, edges.probability)


def test_confident_edges_are_true_and_rightly_signed():
    runs = [make_gene_network(30, random_state=seed) for seed in (10, 11, 12)]
    edges = pd.concat([judge(*run, n_sweeps=50) for run in runs])
    likely = edges[edges.probability > 0.5]
    assert len(likely) > 50
    assert likely.true.mean() >= 0.75
    assert likely.true[likely.probability > 0.9].mean() >= 0.9
    assert (likely.sign_x == likely.sign_y)[likely.true].mean() >= 0.95


def test_an_untold_treatment_is_found():
    expression, truth, inputs = make_gene_network(30, random_state=10)
    told = aupr(judge(expression, truth, inputs, n_sweeps=50))
    with pytest.warns(UserWarning, match="treatment that was not named.* steps 1 to [78] "):
        untold = aupr(judge(expression.drop(columns=inputs), truth, n_sweeps=50))
    assert untold > max(0.5, told - 0.12)


@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.DataWarning")
def test_an_untold_treatment_is_timed_from_the_start_of_each_series():
    table = make_gene_network(15, random_state=10).expression.drop(columns="treatment")
    later = table.rename(index=lambda time: time + 100, level="time")
    staggered = table.reset_index().assign(time=lambda x: x.time + 7 * x.series)
    net, other = (
        ARDNetworkInferrer(n_sweeps=20, random_state=0).fit(X) for X in (table, staggered)
    )
    assert "not named" in net.notes_[0]
    assert net.score(later) == pytest.approx(net.score(table))
    assert other.score(table) == pytest.approx(net.score(table))
    assert np.allclose(net.forecast(later[:3], 5).std, net.forecast(table[:3], 5).std)


def test_the_clock_is_recovered(clock_net):
    truth = make_circadian_clock().edges
    assert len(clock_net.edges(0.5).merge(truth)) == len(truth)
    assert len(clock_net.edges(0.5)) <= len(truth) + 1


@pytest.mark.parametrize("seed", range(3))
def test_the_three_variable_system_has_exactly_its_edges(seed):
    edges = judge(*make_three_variables(100, seed), n_sweeps=40)
    assert edges.true.equals(edges.probability > 0.5)
    assert edges.set_index("target").nonlinearity[edges.true.to_numpy()]["y"] > 0.1


def test_unrelated_autocorrelated_genes_get_no_edges():
    levels = np.random.default_rng(0).normal(size=(60, 50))
    for k in range(1, 60):
        levels[k] += 0.85 * levels[k - 1]
    net = ARDNetworkInferrer(n_sweeps=40, random_state=0).fit(levels, time=range(60))
    assert len(net.edges(0.5)) < 50 * 49 / 1000


def test_genes_that_outpace_the_sampling():
    rng = np.random.default_rng(0)
    regulators = rng.normal(size=(100, 2))
    targets = regulators.repeat(10, axis=1) + rng.normal(0, 0.4, (100, 20))
    net = ARDNetworkInferrer(regulators=[0, 1], n_sweeps=30, random_state=0)
    with pytest.warns(UserWarning, match="same sample"):
        net.fit(np.c_[regulators, targets], time=range(100))
    assert np.array_equal(net.probabilities_.iloc[:, 2:] > 0.9, np.eye(2).repeat(10, axis=1))


@pytest.fixture
def dream4(data_dir):
    folder = data_dir / "networks" / "dream4_100_1"
    return read_expression(folder / "expression.tsv"), pd.read_csv(folder / "gold.tsv", sep="\t")


def test_dream4(dream4):
    assert aupr(judge(*dream4, "treatment")) > 0.58


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_shuffled_dream4_has_next_to_no_edges(dream4):
    table, rng = dream4[0], np.random.default_rng(0)
    shuffled = table.apply(lambda gene: rng.permutation(gene.to_numpy().reshape(10, -1)).ravel())
    with pytest.warns(UserWarning, match="Negative controls"):
        net = ARDNetworkInferrer(inputs="treatment", n_sweeps=40, random_state=0).fit(shuffled)
    assert len(net.edges(0.5)) <= 10
