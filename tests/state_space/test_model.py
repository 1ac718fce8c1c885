import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import norm, spearmanr
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from skgenenet import GPStateSpaceModel
from skgenenet.datasets import make_gene_network, make_hidden_regulator, three_variable_map
from skgenenet.exceptions import AssumedTimesWarning

brief_fits = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
bare_arrays = pytest.mark.filterwarnings("ignore::skgenenet.exceptions.AssumedTimesWarning")


def quick(n_hidden=1, **options):
    return GPStateSpaceModel(n_hidden, **{"n_restarts": 0, "max_iter": 2} | options)


def table(levels, columns=None):
    index = pd.MultiIndex.from_product(map(range, levels.shape[:2]), names=["series", "time"])
    return pd.DataFrame(levels.reshape(len(index), -1), index, columns)


def split(data, at, n_steps=10):
    time = data.index.get_level_values("time")
    return data[time < at], data[(time >= at) & (time < at + n_steps)]


def driven_gene(rng, n_series, n_points):
    """y' = 0.7 y + u + N(0, 0.3^2), measured with N(0, 0.2^2)."""
    u, y = rng.normal(size=(2, n_series, n_points))
    for t in range(1, n_points):
        y[:, t] = 0.7 * y[:, t - 1] + u[:, t - 1] + 0.3 * rng.normal(size=n_series)
    return table(np.dstack([rng.normal(y, 0.2), u]), ["y", "u"])


@pytest.fixture(scope="module")
def circuit():
    data = make_hidden_regulator("fan", n_series=26, random_state=0).expression
    regulator = data.pop("R")
    return GPStateSpaceModel(n_restarts=0).fit(data.loc[:6]), data, regulator


@pytest.fixture(scope="module")
def driven():
    data = driven_gene(np.random.default_rng(0), 40, 30)
    return GPStateSpaceModel(0, inputs="u", n_inducing=0).fit(data), data


def test_a_removed_regulator_is_recovered_and_improves_forecasts(circuit):
    model, data, regulator = circuit
    assert abs(spearmanr(model.transform(data)[:, 0], regulator)[0]) > 0.9
    history, future = split(data.loc[7:], 20)
    without = GPStateSpaceModel(0, n_restarts=0).fit(data.loc[:6])
    errors = [
        ((m.forecast(history, 10).mean - future) ** 2).mean(axis=None) for m in (model, without)
    ]
    assert errors[0] < errors[1]


def test_hidden_profiles_are_standardised_and_less_sure_in_a_gap(circuit):
    model, data, _ = circuit
    profiles = model.transform(data.loc[:6])
    assert_allclose([profiles.mean(), profiles.std()], [0, 1], atol=0.02)
    one = data.loc[7].copy()
    _, std = model.transform(one, return_std=True)
    one.iloc[15:25] = np.nan
    assert model.transform(one, return_std=True)[1][20] > 1.5 * std[20] > 0


def test_intervals_cover_ten_steps_ahead():
    rng = np.random.default_rng(0)
    states = [rng.normal(0, 2, (208, 3))]
    for _ in range(24):
        states.append(three_variable_map(states[-1]) + rng.normal(0, 0.5**0.5, (208, 3)))
    data = table(rng.normal(np.stack(states, axis=1), 0.3))
    history, future = split(data.loc[8:], 15)
    mean, std = GPStateSpaceModel(0, n_restarts=0).fit(data.loc[:7]).forecast(history, 10)
    covered = (abs(future - mean) < 1.96 * std).to_numpy()[9::10].mean()
    assert 0.90 < covered < 0.98


def test_both_noises_are_found_and_neither_collapses(driven):
    model, data = driven
    assert model.process_noise_["y"] == pytest.approx(0.3**2, rel=0.25)
    assert model.measurement_noise_["y"] == pytest.approx(0.2**2, rel=0.35)
    assert model.drift_["y"] == 0
    too_flexible = GPStateSpaceModel(3, inputs="u", n_restarts=0).fit(data.loc[:3])
    assert too_flexible.score(data.loc[4:]) > model.score(data.loc[4:]) - 0.15


def test_the_last_input_drives_the_first_step(driven):
    model, data = driven
    history = data.loc[0]
    still, pushed = (model.forecast(history, 3, inputs={"u": [u, 0, 9 * u]}) for u in (0, 1))
    assert list(still.mean.index) == [30, 31, 32]
    assert_allclose(pushed.mean["y"] - still.mean["y"], [0, 1, 0.7], atol=0.04)
    exact = model.forecast(history, 3, inputs=[0, 0, 0], include_noise=False)
    assert_allclose(still.std**2 - exact.std**2, model.measurement_noise_["y"])


def test_each_series_is_forecast_with_its_own_last_input(driven):
    model, data = driven
    for inputs in (None, [1.0, 2.0, 3.0]):
        together = model.forecast(data.loc[:2], 3, inputs=inputs)
        assert_allclose(together.mean.loc[2], model.forecast(data.loc[2], 3, inputs=inputs).mean)


def test_predict_forecast_and_score_agree(driven):
    model, data = driven
    one = data.loc[1]
    mean, std = model.predict(one, return_std=True)
    ahead = model.forecast(one[:-1], 1)
    assert_allclose([ahead.mean, ahead.std], [mean[-1:], std[-1:]])
    densities, weights = norm.logpdf(one["y"], mean["y"], std["y"]), np.arange(30.0)
    assert model.score(one) == pytest.approx(densities.mean())
    weighted = np.average(densities, weights=weights)
    assert model.score(one, sample_weight=weights) == pytest.approx(weighted)
    with pytest.raises(ValueError, match="nothing to score"):
        model.score(one.assign(y=np.nan))


def test_the_other_genes_update_the_state_when_one_is_missing(circuit):
    model, data, _ = circuit
    full = data.loc[7]
    one, every = full.copy(), full.copy()
    one.loc[20, "A"], every.loc[20] = np.nan, np.nan
    stds = [model.predict(X, return_std=True)[1].loc[21] for X in (full, one, every)]
    assert stds[0]["A"] < stds[1]["A"]
    assert (stds[1] < stds[2]).all()
    # A time without a row is a step without a measurement.
    assert_allclose(model.predict(full.drop(20)), model.predict(every).drop(20))


def test_series_start_afresh_and_rows_come_in_any_order(circuit):
    model, data, _ = circuit
    parts = {
        "a": data.loc[7].head(9),
        "b": data.loc[8].head(1),
        "c": data.loc[9],
        "d": data.loc[10].head(4),
    }
    together = pd.concat(parts, names=["series"])
    order = np.random.default_rng(0).permutation(len(together))
    apart = np.concatenate([model.transform(part) for part in parts.values()])
    assert_allclose(model.transform(together.iloc[order]), apart[order], atol=1e-9)
    assert_allclose(model.transform(together.reset_index()), apart, atol=1e-9)
    assert_allclose(model.forecast(together, 2).mean.loc["b"], model.forecast(parts["b"], 2).mean)


def test_uneven_times_with_replicates_recover_the_step_and_the_noise():
    rng = np.random.default_rng(1)
    data = driven_gene(rng, 60, 13)
    data = data[data.index.get_level_values("time").isin([0, 2, 5, 7, 10, 12])]
    noisy = [data.assign(y=rng.normal(data["y"], 0.5)) for _ in range(3)]
    hours = pd.concat(noisy).reset_index().assign(time=lambda rows: (rows["time"] / 3).round(2))
    model = GPStateSpaceModel(0, n_inducing=0).fit(hours.drop(columns="u"))
    assert model.time_step_ == pytest.approx(1 / 3)
    assert model.measurement_noise_["y"] == pytest.approx(0.25, rel=0.15)


def test_a_drifting_baseline_is_followed_into_the_forecast():
    data = driven_gene(np.random.default_rng(0), 1, 330).loc[0]
    data["y"] += np.linspace(-2, 2, 330)
    model = GPStateSpaceModel(0, inputs="u", n_inducing=0).fit(data[:300])
    errors = (
        model.forecast(data[:300], 30, inputs=data[300:]).mean["y"] - data["y"].to_numpy()[300:]
    )
    assert model.drift_["y"] > 0
    assert abs(errors.mean()) < 0.6


def test_a_long_forecast_stays_bounded(circuit):
    model, data, _ = circuit
    mean, std = model.forecast(data.loc[7], 1000)
    assert ((mean > data.min()) & (mean < data.max())).all(axis=None)
    assert ((std > 0) & (std < 3 * data.std())).all(axis=None)


@brief_fits
def test_results_follow_the_units(circuit):
    data = circuit[1].loc[:2]
    units = np.array([1e-8, 1, 1e12])
    plain, scaled = quick().fit(data), quick().fit(data * units + 1e4 * units)
    assert_allclose(
        scaled.predict((data + 1e4) * units) / units - 1e4, plain.predict(data), atol=1e-5
    )
    expected = plain.score(data) - np.log(units).mean()
    assert scaled.score((data + 1e4) * units) == pytest.approx(expected, abs=1e-4)


@brief_fits
@settings(max_examples=12)
@given(
    seed=st.integers(0, 2**32),
    shape=st.tuples(st.integers(1, 3), st.integers(3, 9), st.integers(1, 8)),
    n_hidden=st.integers(0, 4),
    kind=st.sampled_from(["ties", "constant", "twins", "spike", "ramp"]),
    power=st.integers(-80, 80),
    missing=st.sampled_from([0, 0.5]),
)
def test_odd_data_give_finite_results(seed, shape, n_hidden, kind, power, missing):
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=shape)
    levels = {
        "ties": noise.round(),
        "constant": np.full(shape, 7.0),
        "twins": noise[..., :1] * np.ones(shape),
        "spike": noise**9,
        "ramp": np.ones(shape).cumsum(axis=1),
    }[kind]
    data = table(levels * 10.0**power)
    data.iloc[1:] = data.iloc[1:].mask(rng.random(data[1:].shape) < missing)
    model = quick(n_hidden, max_iter=9).fit(data)
    mean, std = model.predict(data, return_std=True)
    results = mean, *model.transform(data, return_std=True), *model.forecast(data, 5)
    assert all(np.isfinite(result).all(axis=None) for result in (*results, model.score(data)))
    assert (std > 0).all(axis=None)
    if kind == "constant":
        assert_allclose(mean, 7 * 10.0**power)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda X: X.set_axis(np.arange(40) ** 1.3), {}, "not small multiples of one step"),
        (lambda X: X.head(2), {}, "At least 3 time points"),
        (lambda X: X.assign(B=np.nan), {}, r"no value at all: \['B'\]"),
        (lambda X: X * 1e200, {}, "Rescale"),
        (lambda X: X, {"n_hidden": 38}, "the limit is 40"),
        (lambda X: X, {"n_hidden": -1}, "n_hidden"),
        (lambda X: X, {"inputs": "light"}, "light"),
    ],
)
def test_bad_training_data_are_named(circuit, change, options, message):
    with pytest.raises(ValueError, match=message):
        GPStateSpaceModel(**options).fit(change(circuit[1].loc[1]))


def test_new_times_must_lie_on_the_fitted_grid(circuit):
    model, data, _ = circuit
    with pytest.raises(ValueError, match="multiples of the step"):
        model.predict(data.loc[1], time=np.arange(40) * 1.5)
    with pytest.raises(ValueError, match="the limit is 100,000"):
        model.predict(data.loc[1], time=np.arange(40) * 1e9)


def test_assumed_times_and_an_unfinished_fit_are_reported(circuit):
    with pytest.warns(AssumedTimesWarning), pytest.warns(ConvergenceWarning):
        quick().fit(circuit[1].loc[1].to_numpy())


@brief_fits
def test_random_starts_follow_the_seed(circuit):
    data = circuit[1].loc[1].head(12)
    first, second = (quick(n_restarts=6, random_state=3).fit_transform(data) for _ in range(2))
    assert_allclose(first, second)


@brief_fits
@pytest.mark.parametrize("routing", [False, True])
def test_grid_search_finds_that_a_variable_is_hidden(routing):
    times = np.arange(25) + np.random.default_rng(0).uniform(0, 20, (6, 1))
    data = table(np.random.default_rng(1).normal(np.sin(0.8 * times), 0.05)[..., None], ["wave"])
    with sklearn.config_context(enable_metadata_routing=routing):
        pipeline = make_pipeline(StandardScaler(), quick(max_iter=5, n_inducing=0))
        grid = {"gpstatespacemodel__n_hidden": [0, 1]}
        search = GridSearchCV(
            pipeline.set_output(transform="pandas"), grid, cv=GroupKFold(2), n_jobs=2
        )
        search.fit(data, groups=data.index.get_level_values("series"))
    without, with_one = search.cv_results_["mean_test_score"]
    assert with_one > without + 0.5
    profiles = pickle.loads(pickle.dumps(search)).transform(data)
    assert profiles.index.equals(data.index)
    assert list(profiles.columns) == ["hidden0"]
    state, slope = np.c_[data, profiles], np.cos(0.8 * times).ravel()
    assert LinearRegression().fit(state, slope).score(state, slope) > 0.95


def test_the_rectified_drive_is_simulated_where_linear_models_fail(data_dir):
    data = pd.read_csv(data_dir / "dynamics" / "drive.tsv", sep="\t", index_col="time")
    train, test = data.iloc[: len(data) // 2], data.iloc[len(data) // 2 :]
    forecast = GPStateSpaceModel(3, inputs=["u"]).fit(train).forecast(train, len(test), inputs=test)
    assert np.sqrt(np.mean((forecast.mean["y"].to_numpy() - test["y"].to_numpy()) ** 2)) < 0.45


WAIVED = {
    "check_methods_sample_order_invariance": "Without times, the order of the rows is time.",
    "check_methods_subset_invariance": "A row's result depends on the other rows of its series.",
}


@brief_fits
@bare_arrays
@estimator_checks.parametrize_with_checks(
    [quick(max_iter=1, n_inducing=3)], expected_failed_checks=lambda _: WAIVED
)
def test_estimator_checks(estimator, check):
    check(estimator)


@brief_fits
@bare_arrays
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_global_output_transform_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
    ],
)
def test_output_and_name_checks(check):
    getattr(estimator_checks, check)("GPStateSpaceModel", quick(max_iter=1, n_inducing=0))


def test_series_that_lost_their_index_start_afresh():
    table = make_gene_network(8, n_series=6, design="relaxation", random_state=1).expression
    model = GPStateSpaceModel(0, n_inducing=0, n_restarts=0, tol=0.1)
    expected = model.fit(table).process_noise_.to_numpy()
    with pytest.warns(AssumedTimesWarning, match="start at rows 0, 15, 30, 45, 60, 75 "):
        assert_allclose(model.fit(table.to_numpy()).process_noise_, expected)
