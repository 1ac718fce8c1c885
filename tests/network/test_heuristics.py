"""Each heuristic of the default method, on data where the result is worse without it."""

import numpy as np
import pandas as pd
import pytest
from bench_ablation import FAMILIES, LISTS, REGULATORS, judge, n_false
from network_sets import aupr

from skgenenet import ARDNetworkInferrer
from skgenenet.datasets import make_gene_network
from skgenenet.dynamics.model.settings import Settings


def with_and_without(cases, measure, options=(), **off):
    options = {"n_sweeps": 40} | dict(options)
    return [
        np.mean([measure(judge(case, settings, **options)) for case in cases])
        for settings in (Settings(), Settings(**off))
    ]


def family(name, n_cases=2):
    return [FAMILIES[name](seed) for seed in range(200, 200 + n_cases)]


def log_loss(table):
    return -np.log(np.where(table.true, table.probability, 1 - table.probability) + 1e-6).sum()


@pytest.mark.parametrize(
    ("off", "name", "n_cases", "gain"),
    [
        ({"hub_prior": False}, "relaxing", 3, 0.03),
        ({"start_persistence": 1.0}, "relaxing", 3, 0.02),
        ({"start_persistence": 0.0}, "mutant series", 3, 0.1),
        ({"product_odds": 0.0}, "products", 3, 0.5),
        ({"hidden_treatment": False}, "untold", 3, 0.1),
        ({"n_offset_fits": 0}, "offsets", 3, 0.01),
    ],
    ids=str,
)
def test_it_ranks_edges_better(off, name, n_cases, gain):
    on, without = with_and_without(family(name, n_cases), aupr, **off)
    assert on > without + gain


@pytest.mark.parametrize(
    ("off", "name"),
    [
        ({"tempering": 1.0}, "unrelated"),
        ({"discrepancy": 0.0}, "precise"),
        ({"series_offsets": False}, "unnamed batch"),
        ({"n_control_runs": 0}, "shuffled"),
        ({"max_factors": 0}, "pulse"),
        ({"denoise_mutants": False}, "knockouts"),
        ({"share_directions": False}, "steady"),
    ],
    ids=str,
)
def test_it_prevents_false_edges(off, name):
    on, without = with_and_without(family(name), n_false, **off)
    assert 1.5 * on + 1 < without


def test_negative_controls_hand_a_genome_over_to_co_expression():
    cases, options = family("genome", 3), {"regulators": REGULATORS}
    on, without = with_and_without(cases, aupr, options, negative_controls=False)
    assert on > 1.3 * without


def test_controls_that_low_probabilities_admit_leave_the_dynamics_their_weight():
    """It matters only in studies whose controls come close, so most gain and none loses."""
    options = {"regulators": LISTS["wide"]}
    gains = [
        np.divide(*with_and_without([case], aupr, options, admitted_errors=False))
        for case in family("wide", 4)
    ]
    assert min(gains) > 0.95
    assert np.mean(gains) > 1.5


def test_the_blend_of_estimates_has_less_sampling_error():
    on, without = with_and_without(
        family("relaxing"), log_loss, {"n_sweeps": 14}, blend_estimates=False
    )
    assert on < 0.98 * without


@pytest.mark.parametrize("seed", range(3))
def test_the_same_sample_reading_finds_fast_targets(seed):
    rng = np.random.default_rng(seed)
    regulators = rng.normal(size=(40, 3))
    targets = regulators.repeat(6, axis=1) * np.resize([1, -1], 18) + rng.normal(0, 0.4, (40, 18))
    table = pd.DataFrame(np.c_[regulators, targets]).add_prefix("G").rename_axis("time")
    edges = pd.DataFrame(
        {"regulator": table.columns[:3].repeat(6), "target": table.columns[3:], "sign": 0}
    )

    def error(same_sample):
        net = ARDNetworkInferrer(regulators=list(table.columns[:3]), n_sweeps=30, random_state=0)
        net._settings = Settings(same_sample=same_sample)
        return np.abs(
            np.abs(net.fit(table).edges().merge(edges[["regulator", "target"]]).slope) - 1
        ).mean()

    with pytest.warns(UserWarning, match="same sample"):
        assert error(True) < error(False) / 2


@pytest.mark.parametrize("seed", range(3))
def test_heavy_tails_let_an_input_have_a_large_effect(seed):
    rng = np.random.default_rng(seed)
    index = pd.MultiIndex.from_product([range(4), range(10)], names=["series", "time"])
    table = pd.DataFrame(rng.normal(0, 0.2, (40, 3)), index, list("ABC"))
    table["mutant"] = np.repeat([0, 0, 1, 1], 10)
    table["A"] += 2 * table["mutant"]

    def effect(heavy):
        net = ARDNetworkInferrer(inputs="mutant", n_sweeps=30, random_state=0)
        net._settings = Settings(heavy_tailed_inputs=heavy)
        return net.fit(table).input_effects().set_index("target").effect["A"]

    assert abs(effect(True) - 2) < 0.4 < abs(effect(False) - 2)


@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.EvidenceWarning")
@pytest.mark.parametrize("seed", range(3))
def test_edges_that_are_put_down_to_chance_hardly_move_a_knockout(monkeypatch, seed):
    def changes():
        study = make_gene_network(8, n_series=4, design="relaxation", random_state=seed)
        net = ARDNetworkInferrer(n_sweeps=20, random_state=0).fit(study.expression)
        return net.knockout(net.edges().regulator[0]).change.drop(net.edges().regulator[0])

    trusted = changes()
    monkeypatch.setattr("skgenenet.network.methods.coincidence_share", lambda *_: 0.9)
    assert changes().abs().sum() < 0.2 * trusted.abs().sum()
