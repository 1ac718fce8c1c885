"""Predictions, forecasts, knockouts and dependencies, against systems whose answers are known."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from skgenenet import ARDNetworkInferrer
from skgenenet.datasets import make_circadian_clock, make_three_variables, three_variable_map

GENES = list("ABCD")
STEP = np.array([[0.7, 0.6, 0, 0], [0, 0.4, -0.6, 0], [0, 0, 0.4, 0], [0, 0, 0, 0.7]])
NOISE = np.array([1, 0.4, 0.4, 0.4])


def test_predictions_approach_the_true_map(infer, chain):
    held_out = chain.loc[[3]]
    mean, std = infer(chain.loc[:2]).predict(held_out, return_std=True)
    truth = held_out[GENES].to_numpy() @ STEP + np.outer(held_out.drug, [0, 0, 0, 0.1])
    assert (np.sqrt(((mean[1:] - truth[:-1]) ** 2).mean()) < 0.6 * NOISE).all()
    measured = held_out[GENES][1:]
    best = norm.logpdf(measured, truth[:-1], NOISE).mean()
    assert norm.logpdf(measured, mean[1:], std[1:]).mean() > best - 0.15
    assert mean.index.equals(held_out.index)


def test_a_prediction_never_sees_its_row_or_later_ones(infer, chain):
    net, changed = infer(chain), chain.copy()
    changed.iloc[35:50] += 5.0
    changed.iloc[35, 1] = np.nan
    for before, after in zip(
        *(net.predict(X, return_std=True) for X in (chain, changed)), strict=True
    ):
        assert_allclose(after[:36], before[:36], atol=1e-6)  # Single precision.
        assert_allclose(after[50:], before[50:])
    assert not np.allclose(net.predict(changed)[36:37], net.predict(chain)[36:37])


def test_score_is_the_density_of_the_predictions(infer, chain):
    net = infer(chain)
    density = norm.logpdf(chain[GENES], *net.predict(chain, return_std=True))
    assert net.score(chain) == pytest.approx(density.mean())
    assert net.score(chain, sample_weight=np.arange(100) < 30) == pytest.approx(density[:30].mean())


def test_score_is_a_density_in_the_users_units(clock_net):
    table = make_circadian_clock(1).expression.loc[1].iloc[:4].copy()
    table.iloc[3, 1:7] = np.nan
    levels, densities = np.linspace(-0.2, 1.6, 91), []
    for table.iloc[3, 0] in levels:
        densities.append(np.exp(clock_net.score(table, sample_weight=[0, 0, 0, 1])))
    assert np.trapezoid(densities, levels) == pytest.approx(1, abs=0.01)
    mean = np.trapezoid(levels * densities, levels)
    assert clock_net.predict(table).iloc[3, 0] == pytest.approx(mean, rel=0.01)


def test_forecasts_follow_the_linear_theory(infer, chain):
    history, drug = chain.loc[0], np.array([10.0, 0, 0, 10, 10, 0])
    forecast = infer(chain).forecast(history, 6, inputs=drug)
    mean, covariance = history[GENES].to_numpy()[-1], np.zeros((4, 4))
    assert list(forecast.mean.index) == list(range(50, 62, 2))
    for k, dose in enumerate([history.drug.iloc[-1], *drug[:-1]]):
        mean = mean @ STEP + [0, 0, 0, 0.1 * dose]
        covariance = STEP.T @ covariance @ STEP + np.diag(NOISE**2)
        std = np.sqrt(np.diag(covariance))
        assert (np.abs(forecast.mean.iloc[k] - mean) < 0.7 * std).all()
        assert_allclose(forecast.std.iloc[k], std, rtol=0.35)


def test_forecast_intervals_cover_a_new_run_of_the_clock(clock_net):
    errors, covered = [], []
    for _, run in make_circadian_clock(5).expression.groupby("series"):
        mean, std = clock_net.forecast(run[:13], 12, inputs=run[13:])
        error = run[clock_net.genes_][13:].to_numpy() - mean.to_numpy()
        errors.append(error)
        covered.append(np.abs(error) < 1.96 * std.to_numpy())
    assert 0.87 < np.mean(covered) < 0.995
    assert np.sqrt(np.mean(np.square(errors))) < 0.5 * run[clock_net.genes_].std().mean()


def test_a_held_gene_moves_what_lies_downstream(infer, chain):
    net = infer(chain)
    result = net.knockout("A", level=1.5)
    assert_allclose(result.mean, [1.5, 1.5, -1.5, 0], atol=0.25, rtol=0.25)
    assert result.std["A"] == 0
    assert result.std["B"] > 0
    assert abs(result.change["D"]) < 0.2
    assert not result.oscillates
    assert not result.depends_on_start
    assert net.knockout(["A", "B"], {"B": -1, "A": 1}).mean["C"] == pytest.approx(1, abs=0.4)
    assert net.knockout([], inputs={"drug": 10}).mean["D"] == pytest.approx(1 / 0.3, rel=0.25)


def test_knockout_errors(infer, chain):
    net = infer(chain)
    for arguments, message in [
        ({"genes": "Z", "level": 0}, "no gene named 'Z'"),
        ({"genes": "A", "level": [0, 1]}, "one for each"),
        ({"genes": "A", "level": 0, "inputs": {"light": 1}}, "no inputs named.*light"),
    ]:
        with pytest.raises(ValueError, match=message):
            net.knockout(**arguments)


def test_the_clock_stops_only_if_its_ring_is_broken(clock_net):
    broken = clock_net.knockout("LHY")
    assert not broken.oscillates
    assert broken.mean["LHY"] == 0
    assert_allclose(broken.mean[["ELF4", "TOC1", "PRR9", "GI"]], [1, 1, 0.07, 0.07], atol=0.2)
    with pytest.warns(UserWarning, match="oscillates"):
        assert clock_net.knockout("LUX").oscillates


def test_dependency_traces_the_true_curve():
    table = make_three_variables(200, random_state=0).expression
    curve = ARDNetworkInferrer("map").fit(table).dependency("y", "z")
    states = np.column_stack(np.broadcast_arrays(0, table.y.mean(), curve.grid[0]))
    assert_allclose(curve.mean[5:-5], three_variable_map(states)[5:-5, 1], atol=0.5)


def test_dependency_shows_an_interaction():
    rng = np.random.default_rng(0)
    a, b = rng.uniform(0, 2, (2, 150))
    table = pd.DataFrame({"time": range(150), "a": a, "b": b, "c": np.roll(a * b, 1)})
    surface = ARDNetworkInferrer(n_sweeps=14, random_state=0).fit(table).dependency("c", ["a", "b"])
    assert_allclose(surface.mean, np.outer(*surface.grid), atol=0.1)


def toggle_switch():
    """A and B repress each other, and A drives C. Half the series end on each side."""
    rng = np.random.default_rng(0)
    levels = np.empty((12, 15, 3))
    levels[:, 0] = rng.uniform(0.1, 0.9, (12, 3))
    levels[::2, 0, 0] += 0.8
    levels[1::2, 0, 1] += 0.8
    for k in range(1, 15):
        a, b, _ = levels[:, k - 1].T
        goal = 0.1 + 1.5 * np.c_[1 / (1 + (b / 0.7) ** 4), 1 / (1 + (a / 0.7) ** 4), a / 1.6]
        levels[:, k] = (levels[:, k - 1] + goal) / 2 * rng.lognormal(0, 0.12, (12, 3))
    index = pd.MultiIndex.from_product([range(12), range(15)], names=["series", "time"])
    return pd.DataFrame(levels.reshape(-1, 3), index, list("ABC"))


@pytest.mark.filterwarnings("ignore::skgenenet.exceptions.DataWarning")
def test_a_knockout_averages_over_the_training_states(infer):
    table, changes = toggle_switch(), []
    for X in (table, table.rename(index=lambda name: -name, level="series")):
        with pytest.warns(UserWarning, match="depends on the state that the system starts from"):
            result = infer(X, n_sweeps=None).knockout("A")
        assert result.depends_on_start
        changes.append(result.change["B"])
    # B rises by 1.5 in the half of the states where A was winning, and not in the others.
    assert_allclose(changes, 0.75, atol=0.2)
    assert changes[0] == pytest.approx(changes[1], abs=0.1)


def test_a_known_edge_has_a_knockout_effect(infer, chain):
    # A noisy copy of A says nothing more about B, so by the data alone it is dropped.
    table = chain.assign(E=chain.A + np.random.default_rng(0).normal(0, 0.15, len(chain)))
    prior = pd.DataFrame({"regulator": ["E", "A"], "target": "B", "probability": [1, 1e-30]})
    prior.loc[2] = "E", "A", 0
    result = infer(table, prior=prior).knockout("E", level=1.5)
    assert result.mean["B"] == pytest.approx(1.5, rel=0.35)
