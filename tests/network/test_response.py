"""A treated and a control series with a general prior: edges, knockouts and what to do next."""

import numpy as np
import pandas as pd
import pytest
from bench_knockouts import explained, th17, yeast
from driver_studies import load_tcell

from skgenenet import ARDNetworkInferrer, load_network
from skgenenet.datasets import make_response_study
from skgenenet.dynamics.model.settings import Settings
from skgenenet.network import methods

pytestmark = pytest.mark.filterwarnings("ignore::skgenenet.exceptions.SkgenenetWarning")
STUDY = make_response_study(3200, n_regulators=40, times=[0, 2, 8], random_state=0)
# The regulators are given genes of their own: the last few, and one with hardly any reads.
X = STUDY.expression.set_axis([*STUDY.expression.columns[:-40], *STUDY.activities], axis=1)
DRIVERS, SILENT_DRIVER = STUDY.drivers.set_index("regulator")[1:], STUDY.drivers.regulator[0]
SILENT_TARGET = STUDY.edges.query("regulator == @DRIVERS.index[0]").target.iloc[0]
X[[SILENT_DRIVER, SILENT_TARGET]] = np.random.default_rng(0).poisson(2, (len(X), 2)).clip(0, 3)


@pytest.fixture(scope="module")
def net():
    return ARDNetworkInferrer(prior=STUDY.prior, random_state=0).fit(X)


def test_listed_edges_that_the_study_bears_out_come_first(net):
    top = net.edges(top=50).merge(STUDY.edges, how="left")
    assert (top.regulator.isin(DRIVERS.index) & top.effect.notna()).mean() > 0.9
    assert top.probability.min() > 0.7


def test_silent_genes_get_no_edges(net):
    assert not net.probabilities_.loc[SILENT_DRIVER].any()
    assert not net.probabilities_[SILENT_TARGET].any()


def test_expressed_drivers_are_suggested_with_a_time_and_genes_to_measure(net, tmp_path):
    table = net.suggest_experiments(len(DRIVERS)).set_index("gene")
    assert set(table.index) == set(DRIVERS.index)
    assert (table.time == DRIVERS.peak[table.index]).mean() >= 0.75
    measured = table.measure.str.split(", ").explode().rename_axis("regulator").rename("target")
    assert len(measured) == 5 * len(table)
    assert len(measured.reset_index().merge(STUDY.edges)) >= 0.8 * len(measured)
    net.save(tmp_path / "model.npz")
    again = load_network(tmp_path / "model.npz").suggest_experiments(len(DRIVERS))
    pd.testing.assert_frame_equal(again.set_index("gene"), table)


def test_a_knockout_lowers_the_targets_and_is_less_sure_of_what_moves(net):
    driver = DRIVERS.index[0]
    effect = STUDY.edges.query("regulator == @driver").set_index("target").effect
    result = net.knockout(driver)
    change = result.log2_fold_change[net.genes_.drop([*net.excluded_, driver])]
    assert change.corr(-effect.reindex(change.index, fill_value=0)) > 0.5
    relative, moves = (result.std / result.mean)[change.index], change.abs() > 0.5
    assert relative[moves].median() > 2 * relative[~moves].median()


def test_a_few_steps_are_not_worth_a_run_of_controls(monkeypatch):
    monkeypatch.setattr(methods, "control_share", lambda *_: pytest.fail("It was sampled."))
    assert ARDNetworkInferrer(prior=STUDY.prior).fit(X).dynamics_weight_ == 0


def test_a_control_that_is_named_must_exist():
    with pytest.raises(ValueError, match="No series is named 'mock'"):
        ARDNetworkInferrer(prior=STUDY.prior, control="mock").fit(X)


def test_a_control_without_a_prior_is_refused_before_anything_is_fitted():
    net = ARDNetworkInferrer(control="control")
    with pytest.raises(ValueError, match="no effect without a prior"):
        net.fit(X.iloc[:, :20])
    assert not hasattr(net, "n_features_in_")


def test_t_cells_bear_out_the_textbooks_edges(data_dir):
    prior = data_dir / "priors" / "collectri.csv"
    net = ARDNetworkInferrer(prior=prior, control="ctr", n_sweeps=1, random_state=0)
    net.fit(load_tcell(data_dir))
    for regulator, target in ("RELA", "NFKBIA"), ("NFATC2", "IL2"), ("E2F1", "TYMS"):
        assert len(net.edges(0.5, regulator=regulator, target=target).query("sign == 1"))


@pytest.mark.parametrize(("cases", "least"), [(th17, 0.2), (yeast, 0.06)])
def test_real_knockouts_are_partly_explained(data_dir, cases, least):
    found = explained(cases(data_dir))
    assert found["Explained share"] > least
    assert 0.9 < found["Within 2 std"] < 0.98


@pytest.mark.parametrize("seed", range(3))
def test_forecasts_follow_an_activity_that_the_shared_factors_hide(seed):
    rng, genes = np.random.default_rng(seed), [f"g{k}" for k in range(600)]
    levels = rng.normal(size=(8, 20, 8)) @ rng.normal(0, 0.6, (8, 600))
    activity = rng.normal(0, 0.25, (8, 20)).cumsum(axis=1) + rng.normal(size=(8, 1))
    levels[..., :30] = activity[..., None]
    levels += rng.normal(size=levels.shape)
    index = pd.MultiIndex.from_product([range(8), range(20)], names=["series", "time"])
    table = pd.DataFrame(levels.reshape(-1, 600), index, genes)
    prior = pd.DataFrame({"regulator": "R", "target": genes[:30]})

    def error(n_factors):
        net = ARDNetworkInferrer(regulators=["R"], prior=prior, scale="log", random_state=0)
        net._settings = Settings(activity_factors=n_factors)
        ahead = net.fit(table.loc[:4]).forecast(table.query("series > 4 and time < 19"), 1).mean
        return np.mean((ahead.to_numpy()[:, :30] - activity[5:, -1:]) ** 2)

    assert error(4) < 0.8 * error(0)
