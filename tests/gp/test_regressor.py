import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn.base import clone
from sklearn.feature_selection import SelectFromModel
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    check_estimator,
)

from skgenenet import LinearSEGaussianProcessRegressor as GP
from skgenenet.kernels import LinearSEKernel

rng = np.random.default_rng(0)
X, X_NEW = rng.normal(size=(2, 60, 3))
y = 5 + np.sin(2 * X[:, 0]) + X[:, 1] + 0.1 * rng.normal(size=60)
KNOWN = rng.uniform(0.01, 0.2, size=60)
KERNEL = LinearSEKernel(0.3, [0.5, 2.0, 0.1], 1.5, [0.2, 1.0, 3.0], 0.05, [1.0, -2.0, 0.5])


@pytest.fixture(scope="module")
def gp():
    return GP().fit(X, y)


def test_estimator_checks():
    check_estimator(GP(), on_skip=None)


def test_feature_names():
    check_dataframe_column_names_consistency("GP", GP())


def test_fixed_parameters_match_the_dense_formulas():
    def covariance(A, B):
        linear = (A - KERNEL.centre) * KERNEL.linear @ (B - KERNEL.centre).T
        return 0.3 + linear + 1.5 * np.exp(-0.5 * (A[:, None] - B) ** 2 @ KERNEL.nonlinear)

    gp = GP(KERNEL, optimizer=None).fit(X, y, noise_variance=KNOWN)
    K, cross = covariance(X, X) + np.diag(0.05 + KNOWN), covariance(X_NEW, X)
    mean = y.mean() + cross @ np.linalg.solve(K, y - y.mean())
    cov = covariance(X_NEW, X_NEW) - cross @ np.linalg.solve(K, cross.T)
    assert_allclose(gp.predict(X_NEW), mean)
    for noise in (0, 0.05):
        options, noisy = {"include_noise": noise > 0}, cov + noise * np.eye(60)
        assert_allclose(gp.predict(X_NEW, return_cov=True, **options)[1], noisy, atol=1e-10)
        assert_allclose(gp.predict(X_NEW, True, **options), [mean, np.sqrt(noisy.diagonal())])
    assert_allclose(gp.log_marginal_likelihood(), multivariate_normal(cov=K).logpdf(y - y.mean()))

    loo_mean, loo_std = gp.predict_loo(return_std=True)
    weights = np.linalg.solve(K[1:, 1:], K[1:, 0])
    assert_allclose(loo_mean[0], y.mean() + weights @ (y[1:] - y.mean()))
    assert_allclose(loo_std[0] ** 2, K[0, 0] - weights @ K[1:, 0])


def test_the_fitted_kernel_reproduces_the_fit_in_scikit_learn(gp):
    theirs = GaussianProcessRegressor(gp.kernel_, alpha=0, optimizer=None).fit(X, y - y.mean())
    mean, std = gp.predict(X_NEW, return_std=True)
    assert_allclose([mean - y.mean(), std], theirs.predict(X_NEW, return_std=True))
    assert_allclose(gp.log_marginal_likelihood(), theirs.log_marginal_likelihood())
    for theta in (gp.kernel_.theta, np.linspace(-2, 1, 9)):
        ours, expected = (model.log_marginal_likelihood(theta, True) for model in (gp, theirs))
        assert_allclose(np.hstack(ours), np.hstack(expected), atol=1e-8)


def test_slopes_match_finite_differences(gp):
    differences = [gp.predict(X_NEW + h) - gp.predict(X_NEW - h) for h in 1e-5 * np.eye(3)]
    assert_allclose(gp.slopes(X_NEW), np.transpose(differences) / 2e-5, atol=1e-6)


@pytest.mark.parametrize("include_noise", [True, False])
def test_samples_have_the_predicted_moments(gp, include_noise):
    rows = np.vstack([X_NEW[:4], X_NEW[:1]])
    mean, cov = gp.predict(rows, return_cov=True, include_noise=include_noise)
    draws = gp.sample_y(rows, 40_000, include_noise=include_noise)
    assert_allclose(draws.mean(axis=1), mean, atol=0.005)
    assert_allclose(np.cov(draws), cov, atol=0.03 * cov.max())


def test_many_predictions_are_made_in_blocks(gp):
    rows = np.tile(X_NEW, (100, 1))
    assert_allclose(gp.predict(rows, True), np.tile(gp.predict(X_NEW, True), 100))
    assert_allclose(gp.slopes(rows)[-60:], gp.slopes(X_NEW))


def test_select_from_model_keeps_the_used_inputs():
    table = pd.DataFrame(X * [1, 1e-4, 1e4], columns=["curved", "straight", "unused"])
    selector = SelectFromModel(GP()).set_output(transform="pandas").fit(table, y)
    assert list(selector.transform(table)) == ["curved", "straight"]
    assert_allclose(selector.estimator_.feature_importances_.sum(), 1)


@pytest.mark.parametrize("routing", [False, True])
def test_known_noise_is_split_with_the_rows(routing):
    spoilt = np.arange(60) % 5 == 0
    targets, known = y + 10 * spoilt * np.cos(np.arange(60)), 100.0 * spoilt
    with sklearn.config_context(enable_metadata_routing=routing):
        model = GP().set_fit_request(noise_variance=True) if routing else GP()
        scores = cross_val_score(model, X, targets, cv=3, params={"noise_variance": known})
    for score, (train, test) in zip(scores, KFold(3).split(X), strict=True):
        fitted = GP().fit(X[train], targets[train], known[train])
        assert_allclose(score, fitted.score(X[test], targets[test]))
        assert fitted.score(X[test], y[test]) > 0.9


@pytest.mark.parametrize("routing", [False, True])
def test_pipelines_and_searches_in_parallel(routing):
    with sklearn.config_context(enable_metadata_routing=routing):
        search = GridSearchCV(GP(), {"kernel": [RBF(100.0, "fixed"), None]}, cv=2, n_jobs=2)
        assert search.fit(X, y).best_params_ == {"kernel": None}
        pipeline = make_pipeline(StandardScaler(), GP())
        piped = cross_validate(pipeline, X, y, cv=2, n_jobs=2)
    assert_allclose(piped["test_score"].mean(), search.best_score_, atol=1e-6)


@pytest.mark.parametrize("kernel", [None, Matern()])
def test_a_constant_target(kernel):
    mean, std = GP(kernel).fit(X, np.full(60, 7)).predict(X_NEW, return_std=True)
    assert_allclose(mean, 7)
    assert (std < 0.01).all()


def test_a_constant_column_changes_nothing(gp):
    padded = GP().fit(np.c_[X, np.full(60, 0.1)], y)
    assert padded.linear_relevance_[3] == padded.nonlinear_relevance_[3] == 0
    assert_allclose(padded.predict(np.c_[X_NEW, np.arange(60)], True), gp.predict(X_NEW, True))


def test_replicates_spread_goes_to_the_noise():
    gp = GP().fit([[1], [1], [5], [5]], [10, 12, 30, 28])
    assert_allclose(gp.predict([[1], [5]]), [11, 29], atol=0.3)
    assert 1 < gp.noise_variance_ < 4


def test_units_do_not_matter(gp):
    scaled = GP().fit(X * 1e4 + 1e9, 1000 * y).predict(X_NEW * 1e4 + 1e9, return_std=True)
    assert_allclose(scaled, 1000 * np.array(gp.predict(X_NEW, return_std=True)), rtol=1e-5)


@pytest.mark.parametrize("function", [np.sin, np.square, np.negative])
def test_noise_free_data_at_the_training_points(function):
    rows = np.linspace(-3, 3, 80)[:, None]
    gp = GP().fit(rows, function(rows[:, 0]))
    mean, std = gp.predict(rows, return_std=True, include_noise=False)
    assert_allclose(mean, function(rows[:, 0]), atol=1e-3)
    assert ((std >= 0) & (std < 1e-3)).all()
    assert_allclose(gp.sample_y(rows, include_noise=False)[:, 0], mean, atol=5e-3)


def test_outputs_have_their_own_parameters(gp):
    assert GP().fit(X, y[:, None]).predict(X_NEW).shape == (60,)
    Y = np.c_[y, 1e6 * y, X[:, 2] + KNOWN]
    several = GP().fit(X, Y)
    mean, std = several.predict(X_NEW, return_std=True)
    assert_allclose([mean[:, 0], std[:, 0]], gp.predict(X_NEW, return_std=True))
    assert_allclose([mean[:, 1], std[:, 1]], [1e6 * mean[:, 0], 1e6 * std[:, 0]])
    assert_array_equal(several.linear_relevance_[2] > 0, [False, False, True])
    assert several.predict(X_NEW[:5], return_cov=True)[1].shape == (5, 5, 3)
    assert several.sample_y(X_NEW[:5], 4).shape == (5, 3, 4)
    assert several.slopes(X_NEW[:5]).shape == (5, 3, 3)
    assert_allclose(several.predict_loo()[:, 0], gp.predict_loo())
    value, gradient = several.log_marginal_likelihood([k.theta for k in several.kernel_], True)
    assert_allclose(value, several.log_marginal_likelihood())
    assert gradient.shape == (3, 9)


def test_more_inputs_than_rows_in_little_memory():
    rows = np.random.default_rng(1).normal(size=(300, 500))
    targets = (
        np.sin(2 * rows[:, 7]) + rows[:, 400] + 0.1 * np.random.default_rng(2).normal(size=300)
    )
    tracemalloc.start()
    gp = GP().fit(rows, targets)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(np.flatnonzero(gp.feature_importances_), [7, 400])
    assert peak - 3 * rows.nbytes < 10 * 8 * 300**2


def test_types_and_layouts_give_one_result_and_stay_unchanged():
    rows, targets = np.round(10 * X), np.round(10 * y)
    expected = GP().fit(rows, targets).predict(rows)
    for convert in (np.int32, np.float32, np.asfortranarray, np.array):
        inputs, outputs = convert(rows), convert(targets)
        inputs.flags.writeable = outputs.flags.writeable = False
        assert_allclose(GP().fit(inputs, outputs).predict(inputs), expected)


def test_later_changes_to_the_data_do_not_reach_the_model(gp):
    rows, targets = X.copy(), y.copy()
    fitted = GP().fit(rows, targets)
    rows[:] = targets[:] = 0
    assert_allclose(fitted.predict(X_NEW), gp.predict(X_NEW))
    assert_allclose(fitted.predict_loo(), gp.predict_loo())


def test_the_unoptimised_default_kernel_follows_the_datas_units():
    plain = GP(optimizer=None).fit(X, y).predict(X, return_std=True)
    scaled = GP(optimizer=None).fit(1e3 * X, 50 * y).predict(1e3 * X, return_std=True)
    assert_allclose(scaled, 50 * np.array(plain), rtol=1e-6)


def test_pickled_and_cloned_models_agree(gp):
    for other in (pickle.loads(pickle.dumps(gp)), clone(gp).fit(X, y)):
        assert_array_equal(other.predict(X_NEW, True), gp.predict(X_NEW, True))


def test_too_many_rows_are_refused_at_once(gp):
    with pytest.raises(ValueError, match=r"100,000 rows .* limit is 15,000.* 240\.0 GB"):
        GP(n_inducing=None).fit(np.zeros((100_000, 1)), np.zeros(100_000))
    with pytest.raises(ValueError, match="limit is 7,500"):
        GP(RBF()).fit(np.zeros((10_000, 1)), np.zeros(10_000))
    with pytest.raises(ValueError, match="limit is 15,000"):
        gp.predict(np.zeros((20_000, 3)), return_cov=True)


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (GP(optimizer="adam"), {}, "optimizer must be one of"),
        (GP(prior="flat"), {}, "prior must be"),
        (GP(prior={"slope": None}), {}, "'slope', which is not one of"),
        (GP(prior={"noise": (0, 1)}), {}, "prior of noise"),
        (GP(n_restarts=-1), {}, "n_restarts"),
        (GP(LinearSEKernel(noise_bounds=(2, 1))), {}, "noise_bounds"),
        (GP(), {"noise_variance": KNOWN[:5]}, "each of 60 rows"),
        (GP(), {"noise_variance": -KNOWN}, "not negative"),
        (GP(), {"X": X * 1e200}, "column of X"),
        (GP(), {"y": y * 1e-200}, "column of y"),
        (GP(), {"X": np.ma.masked_greater(X, 1)}, "masked"),
        (GP(), {"y": np.ma.masked_greater(y, 6)}, "masked"),
    ],
)
def test_bad_arguments_are_named(model, arguments, message):
    with pytest.raises(ValueError, match=message):
        model.fit(**{"X": X, "y": y} | arguments)


@given(
    n=st.integers(1, 25),
    d=st.integers(1, 30),
    powers=st.tuples(st.integers(-60, 60), st.integers(-60, 60)),
    ties=st.booleans(),
    model=st.sampled_from(
        [GP(), GP(prior=None), GP(prune=False), GP(optimizer="cg"), GP(Matern())]
    ),
    seed=st.integers(0, 100),
)
def test_awkward_data_give_finite_fits_no_worse_than_the_mean(n, d, powers, ties, model, seed):
    rng = np.random.default_rng(seed)
    rows = rng.standard_t(2, size=(n, d))
    targets = rows[:, 0] + rng.normal(size=n)
    if ties:
        rows, targets = rows.round(), targets.round()
    rows, targets = rows * 10.0 ** powers[0], targets * 10.0 ** powers[1]
    mean, std = clone(model).set_params(robust=False).fit(rows, targets).predict(rows, True)
    assert (np.isfinite(std) & (std > 0)).all()
    slack = 1e-9 * np.abs(targets).max()
    assert np.sqrt(np.mean((mean - targets) ** 2)) <= targets.std() + slack
