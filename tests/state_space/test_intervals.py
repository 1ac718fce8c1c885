"""Intervals that carry the doubt about the model."""

import numpy as np
import pandas as pd
import pytest
from bench_state_space import inside
from numpy.testing import assert_allclose

from skgenenet import GPStateSpaceModel
from skgenenet.datasets import make_circadian_clock, make_hidden_regulator
from skgenenet.state_space import averaging, doubt

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def autoregression(noise):
    shocks, y = np.random.default_rng(0).normal(0, noise), [0.0]
    for shock in shocks:
        y.append(0.8 * y[-1] + shock)
    return pd.DataFrame({"time": range(len(shocks)), "y": y[1:]}).set_index("time")


def test_a_short_series_gets_intervals_that_cover_from_the_first_step(monkeypatch):
    def coverage():
        hits = []
        for seed in range(4):
            data = make_hidden_regulator("ring", n_series=20, n_points=12, random_state=seed)
            data = data.expression.drop(columns="R")
            model = GPStateSpaceModel(n_restarts=1).fit(data.loc[[1]])
            hits.append(inside(model, data.loc[2:]).reshape(19, 12, -1).mean(axis=(0, 2)))
        return np.mean(hits, axis=0)

    by_step = coverage()
    assert 0.88 < by_step[1:].mean() < 0.985
    assert by_step[1] > 0.8
    monkeypatch.setattr(doubt.Doubt, "variance", lambda *_: 0)
    assert coverage()[1] < 0.7


def test_with_an_input_the_simulation_errors_do_not_count_a_short_series_twice():
    hits = []
    for seed in (10, 11):
        data = make_circadian_clock(random_state=seed).expression.loc[[1]]
        model = GPStateSpaceModel(inputs=["light"], n_restarts=1).fit(data.iloc[:12])
        hits.append(inside(model, data)[12:])
    assert np.mean(hits) > 0.85


def test_intervals_widen_when_the_noise_grows_but_never_look_ahead(monkeypatch):
    data = autoregression(np.repeat([0.1, 0.35], 200))
    model = GPStateSpaceModel(0, n_inducing=0).fit(data[:200])
    assert 0.92 < inside(model, data)[:200].mean() < 0.99
    assert inside(model, data)[200:].mean() > 0.85
    whole, cut = (model.predict(x, return_std=True)[1] for x in (data, data[:205]))
    assert_allclose(whole[:205], cut)
    assert_allclose(model.forecast(data[:300], 1).std, whole[300:301], rtol=0.05)
    monkeypatch.setattr(averaging, "_PRIOR_ERRORS", 1e9)
    assert inside(model, data)[200:].mean() < 0.6


def test_the_average_has_the_moments_of_the_mixture():
    rng = np.random.default_rng(0)
    means, roots, weights = rng.normal(size=(2, 3)), rng.normal(size=(2, 3, 3)), [0.7, 0.3]
    models = averaging.ModelAverage([averaging.Member(None, None, None, w) for w in weights])
    mixed = models._mixed(list(zip(means, roots @ roots.mT, strict=True)))
    which = rng.choice(2, 200_000, p=weights)
    draws = means[which] + np.matvec(roots[which], rng.normal(size=(len(which), 3)))
    assert_allclose(mixed.mean, draws.mean(axis=0), atol=0.02)
    assert_allclose(mixed.cov, np.cov(draws.T), atol=0.06)
