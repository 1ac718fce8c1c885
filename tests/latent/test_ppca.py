from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.stats import multivariate_normal
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning

from skgenenet import ProbabilisticPCA
from skgenenet.latent import em
from skgenenet.latent.factor_model import FactorModel
from skgenenet.latent.rotation import varimax


def table(n=120, d=9, q=3, noise=0.4, gaps=0.0, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, q)) @ rng.normal(size=(q, d)) + noise * rng.normal(size=(n, d))
    return np.where(rng.random((n, d)) < gaps, np.nan, X + rng.normal(size=d))


def dense_log_densities(X, mean, covariance):
    return np.array(
        [
            multivariate_normal(mean[seen], covariance[np.ix_(seen, seen)]).logpdf(row[seen])
            for row, seen in zip(X, ~np.isnan(X), strict=True)
        ]
    )


def random_model(q, d, seed):
    rng = np.random.default_rng(seed)
    return FactorModel(rng.normal(size=(q, d)), rng.normal(size=d), 1.0)


@pytest.mark.parametrize("shape", [(120, 9), (15, 60)])
def test_names_mean_what_they_mean_in_pca(shape):
    X, (n, d) = table(*shape), shape
    ppca, pca = ProbabilisticPCA(3).fit(X), PCA(3, svd_solver="full").fit(X)
    assert_allclose(ppca.mean_, pca.mean_)
    assert_allclose(ppca.components_, pca.components_, atol=1e-10)
    assert_allclose(ppca.explained_variance_, pca.explained_variance_ * (n - 1) / n)
    assert_allclose(ppca.explained_variance_ratio_, pca.explained_variance_ratio_)
    left = X.var(axis=0).sum() - ppca.explained_variance_.sum()
    assert ppca.noise_variance_ == pytest.approx(left / (d - 3))
    assert ppca.subspace_variance_share_ == pytest.approx(pca.explained_variance_ratio_.sum())
    generated = np.trace(ppca.loadings_ @ ppca.loadings_.T) / X.var(axis=0).sum()
    assert ppca.factor_variance_share_ == pytest.approx(generated)
    assert_allclose(ppca.get_precision() @ ppca.get_covariance(), np.eye(d), atol=1e-10)


@pytest.mark.parametrize("shape", [(750, 900), (900, 750)])
def test_lanczos_iteration_agrees_with_the_dense_solver(shape):
    X = table(*shape)
    fast, exact = (ProbabilisticPCA(3, solver=solver).fit(X) for solver in ("auto", "eigen"))
    assert_allclose(fast.loadings_, exact.loadings_, atol=1e-7)
    assert fast.noise_variance_ == pytest.approx(exact.noise_variance_)


def test_em_from_a_random_start_reaches_the_closed_form():
    X = table()
    fit = em.maximise(em.Observed(X, range(9)), random_model(3, 9, 1), 1000, 1e-14)
    exact, (factors, mean, noise) = ProbabilisticPCA(3).fit(X), fit.model
    assert_allclose(factors.T @ factors + noise * np.eye(9), exact.get_covariance(), atol=1e-5)
    assert_allclose(mean, exact.mean_, atol=1e-6)


@pytest.mark.parametrize("gaps", [0.0, 0.4])
def test_a_step_gains_at_least_what_it_promises(gaps):
    X = table(40, gaps=gaps)
    data, model = em.Observed(X, range(9)), random_model(4, 9, 2)
    promised = -np.inf
    for _ in range(8):
        covariance = model.factors.T @ model.factors + model.noise * np.eye(9)
        truth = dense_log_densities(X, model.mean, covariance).sum() / data.size
        step = em.step(data, model)
        assert step.likelihood_before == pytest.approx(truth)
        assert truth >= promised
        assert step.least_gain > 0
        model, promised = step.model, truth + step.least_gain


@pytest.mark.parametrize("seed", range(4))
def test_accelerated_em_never_lowers_the_likelihood(seed):
    X = table(gaps=0.4, seed=seed)
    ppca = ProbabilisticPCA(5, tol=1e-11).fit(X)
    assert ppca.n_iter_ > 10
    assert (np.diff(ppca.log_likelihoods_) > 0).all()
    assert ppca.score_samples(X).sum() == pytest.approx(ppca.log_likelihoods_[-1])


def test_a_general_optimiser_cannot_improve_the_fit_with_gaps():
    X = table(60, 4, 1, gaps=0.2)
    ppca = ProbabilisticPCA(1).fit(X)
    seen = ~np.isnan(X)
    patterns = [(p, X[(seen == p).all(axis=1)][:, p]) for p in np.unique(seen, axis=0) if p.any()]

    def loss(v):
        cov = np.outer(v[:4], v[:4]) + np.exp(v[8]) * np.eye(4)
        return -sum(
            multivariate_normal.logpdf(x, v[4:8][p], cov[p][:, p]).sum() for p, x in patterns
        )

    best = minimize(loss, np.r_[ppca.loadings_[:, 0], ppca.mean_, np.log(ppca.noise_variance_)])
    assert ppca.score_samples(X).sum() == pytest.approx(-best.fun, abs=2e-3)


def blockwise():
    X = table(300, 30, 4, noise=0.2)
    X[:150, :12] = X[150:, 18:] = np.nan
    return X


def unscaled(load):
    X = load().data
    return np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)


@pytest.mark.parametrize(
    ("X", "q"),
    [
        (blockwise(), 4),
        (table(300, 30, 2, noise=0.05, gaps=0.2), 5),
        (table(20, 200, gaps=0.3), 3),
        (table(300, 40, gaps=0.8), 3),
        (unscaled(load_wine), 4),
        (unscaled(load_breast_cancer), 5),
    ],
)
def test_the_default_tolerance_does_not_stop_early(X, q):
    default, tight = (ProbabilisticPCA(q, tol=tol).fit(X).score(X) for tol in (1e-6, 1e-12))
    assert default > tight - 3e-4 * X.shape[1]


@pytest.mark.parametrize("rotation", [None, "varimax"])
@pytest.mark.parametrize("gaps", [0.0, 0.3])
def test_inference_equals_gaussian_conditioning(gaps, rotation):
    ppca = ProbabilisticPCA(3, rotation=rotation).fit(table(gaps=gaps))
    X = table(12, gaps=gaps, seed=1)
    W, mean, noise = ppca.loadings_, ppca.mean_, ppca.noise_variance_
    C = W @ W.T + noise * np.eye(9)
    assert_allclose(ppca.get_covariance(), C)
    assert_allclose(ppca.score_samples(X), dense_log_densities(X, mean, C))
    codes, covariances = ppca.transform(X, return_cov=True)
    filled, std = ppca.impute(X, return_std=True)
    clean_std = ppca.impute(X, return_std=True, include_noise=False)[1]
    for k, seen in enumerate(~np.isnan(X)):
        inverse, centred = np.linalg.inv(C[seen][:, seen]), (X[k] - mean)[seen]
        assert_allclose(codes[k], W[seen].T @ inverse @ centred)
        assert_allclose(covariances[k], np.eye(3) - W[seen].T @ inverse @ W[seen], atol=1e-10)
        assert_allclose(filled[k], mean + C[:, seen] @ inverse @ centred)
        variances = np.diag(C - C[:, seen] @ inverse @ C[seen])
        assert_allclose(std[k] ** 2, variances, atol=1e-10)
        assert_allclose(clean_std[k] ** 2, variances - noise * ~seen, atol=1e-10)
        assert_array_equal(filled[k, seen], X[k, seen])


def test_blocks_of_rows_change_nothing(monkeypatch):
    X = np.r_[table(200), table(200, gaps=0.2)]
    whole = ProbabilisticPCA(3).fit(X)
    expected = whole.transform(X), whole.score_samples(X), *whole.impute(X, return_std=True)
    monkeypatch.setattr("skgenenet.latent.stacks.CACHE_FLOATS", 1)
    cut = ProbabilisticPCA(3).fit(X)
    found = cut.transform(X), cut.score_samples(X), *cut.impute(X, return_std=True)
    for a, b in zip(expected, found, strict=True):
        assert_allclose(a, b, atol=1e-9)


@pytest.mark.parametrize("rotation", [None, "varimax"])
@pytest.mark.parametrize("solver", ["auto", "eigen", "em"])
def test_solver_and_rotation_change_neither_density_nor_reconstruction(solver, rotation):
    X = table()
    plain, pca = ProbabilisticPCA(3).fit(X), PCA(3).fit(X)
    ppca = ProbabilisticPCA(3, solver=solver, rotation=rotation).fit(X)
    assert ppca.score(X) == pytest.approx(plain.score(X))
    assert ppca.noise_variance_ == pytest.approx(plain.noise_variance_)
    assert_allclose(ppca.communalities_, np.square(ppca.loadings_).sum(axis=1))
    assert_allclose(
        ppca.inverse_transform(ppca.transform(X)), pca.inverse_transform(pca.transform(X))
    )


def test_samples_follow_the_model():
    ppca = ProbabilisticPCA(3, random_state=0).fit(table())
    rows = ppca.sample(100_000)
    assert_allclose(rows.mean(axis=0), ppca.mean_, atol=0.03)
    assert_allclose(np.cov(rows.T), ppca.get_covariance(), rtol=0.02, atol=0.04)
    assert_array_equal(ppca.sample(3), ppca.sample(3, random_state=0))


def test_an_empty_row_gets_the_prior_and_changes_no_fit():
    X = np.r_[np.full((1, 9), np.nan), table()]
    ppca = ProbabilisticPCA(3).fit(X)
    codes, covariances = ppca.transform(X, return_cov=True)
    assert_array_equal(codes[0], 0)
    assert_allclose(covariances[0], np.eye(3))
    assert_allclose(ppca.impute(X)[0], ppca.mean_)
    assert ppca.score_samples(X)[0] == 0
    assert_allclose(ppca.loadings_, ProbabilisticPCA(3).fit(X[1:]).loadings_, atol=1e-8)


def test_an_empty_column_is_named():
    X = pd.DataFrame(table(), columns=list("abcdefghi")).assign(e=np.nan)
    with pytest.raises(ValueError, match="No value in column 'e'"):
        ProbabilisticPCA(2).fit(X)
    with pytest.raises(ValueError, match="No value in column 4"):
        ProbabilisticPCA(2).fit(X.to_numpy())


def test_masks_and_pandas_na_are_gaps_and_labels_are_kept():
    X = table(gaps=0.2)
    expected = ProbabilisticPCA(3).fit(X).impute(X)
    masked = np.ma.masked_array(np.nan_to_num(X, nan=999), np.isnan(X))
    assert_allclose(ProbabilisticPCA(3).fit(masked).impute(masked), expected)
    frame = pd.DataFrame(X, index=np.arange(120) * 2, columns=list("abcdefghi"))
    filled = ProbabilisticPCA(3).fit(frame.astype("Float64")).impute(frame.astype("Float64"))
    pd.testing.assert_frame_equal(filled, pd.DataFrame(expected, frame.index, frame.columns))


@pytest.mark.parametrize("gaps", [0.0, 0.2])
@pytest.mark.parametrize("shape", [(120, 9), (15, 60)])
@pytest.mark.parametrize(("scale", "shift"), [(1e4, 1e9), (1e-60, 0), (1e60, 0)])
def test_the_unit_does_not_matter(scale, shift, shape, gaps):
    X = table(*shape, gaps=gaps)
    plain, moved = ProbabilisticPCA().fit(X), ProbabilisticPCA().fit(X * scale + shift)
    assert_allclose(moved.transform(X * scale + shift), plain.transform(X), atol=1e-6)
    assert moved.noise_variance_ / scale**2 == pytest.approx(plain.noise_variance_)


@pytest.mark.parametrize("factor", [1e3, 1e5])
def test_one_huge_column_does_not_hide_the_others(factor):
    X = table(300, 12, 2)
    X[:, 0] = factor * np.random.default_rng(1).normal(size=300)
    holed = np.where(np.random.default_rng(2).random(X.shape) < 0.15, np.nan, X)
    for data in (X, holed):
        assert ProbabilisticPCA(3).fit(data).noise_variance_ == pytest.approx(0.16, rel=0.1)


def test_noise_free_data_are_completed_exactly():
    truth, X = table(80, 20, noise=0), table(80, 20, noise=0, gaps=0.2)
    ppca = ProbabilisticPCA().fit(X)
    assert ppca.n_components_ == ProbabilisticPCA().fit(truth).n_components_ == 3
    assert_allclose(ppca.impute(X), truth, atol=1e-4)


@pytest.mark.parametrize("criterion", ["scree", "mle"])
@pytest.mark.parametrize("gaps", [0.0, 0.4])
@pytest.mark.parametrize(("n", "d", "q"), [(200, 10, 4), (40, 300, 4), (80, 80, 7), (300, 30, 12)])
def test_the_true_number_of_factors_is_found(n, d, q, gaps, criterion):
    assert ProbabilisticPCA(criterion).fit(table(n, d, q, gaps=gaps)).n_components_ == q


def test_gaps_make_no_cliff_in_a_smooth_scree():
    complete, holed = (
        ProbabilisticPCA().fit(X) for X in (load_digits().data, unscaled(load_digits))
    )
    assert abs(holed.n_components_ - complete.n_components_) <= 2


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("rule", ["mle", 0.8])
def test_rules_shared_with_pca_agree_with_it(rule, seed):
    X = np.random.default_rng(seed).normal(size=(150, 12)) * np.sqrt(1 + 20 * 0.5 ** np.arange(12))
    expected = PCA(rule, svd_solver="full").fit(X).n_components_
    assert ProbabilisticPCA(rule).fit(X).n_components_ == expected


def varimax_criterion(loadings, normalize):
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True) if normalize else 1
    return np.square(loadings / lengths).var(axis=0).sum()


@pytest.mark.parametrize("normalize", [True, False])
def test_no_turn_improves_varimax(normalize):
    ppca = ProbabilisticPCA(4, rotation="varimax", kaiser_normalize=normalize).fit(table(q=4))
    best = varimax_criterion(ppca.loadings_, normalize)
    for pair in combinations(range(4), 2):
        for angle in [-1e-3, 1e-3, *np.linspace(0.1, 1.5, 8)]:
            turn = np.eye(4)
            turn[np.ix_(pair, pair)] = [
                [np.cos(angle), -np.sin(angle)],
                [np.sin(angle), np.cos(angle)],
            ]
            assert varimax_criterion(ppca.loadings_ @ turn, normalize) < best


def test_varimax_leaves_a_symmetric_start():
    mixed = np.array([[1.0, 1], [1, 1], [1, -1], [1, -1], [0, 0]])
    assert_allclose(np.sort(mixed @ varimax(mixed))[:4], [[0, 2**0.5]] * 4, atol=1e-12)


def test_rotated_factors_have_a_fixed_order_and_sign():
    X = table()
    loadings = ProbabilisticPCA(3, rotation="varimax").fit(X).loadings_
    assert (np.diff(np.square(loadings).sum(axis=0)) < 0).all()
    assert_array_equal(loadings.max(axis=0), np.abs(loadings).max(axis=0))
    mirrored = ProbabilisticPCA(3, rotation="varimax", solver="em").fit(-X[::-1, ::-1])
    assert_allclose(mirrored.loadings_[::-1], loadings, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solver": "svd"}, "solver must be one of"),
        ({"solver": "eigen"}, "For gaps, use"),
        ({"rotation": "promax"}, "rotation must be one of"),
        ({"max_iter": 0}, "max_iter"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(ValueError, match=message):
        ProbabilisticPCA(**options).fit(table(gaps=0.1))


def test_running_out_of_steps_is_reported():
    with pytest.warns(ConvergenceWarning, match="2 steps"):
        assert ProbabilisticPCA(5, max_iter=2).fit(table(gaps=0.4)).n_iter_ == 2


def test_too_many_components_for_gaps_are_refused():
    with pytest.raises(ValueError, match="fewer components"):
        ProbabilisticPCA(400).fit(table(500, 700, gaps=0.1))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@given(
    n=st.integers(2, 12),
    d=st.integers(2, 12),
    q=st.sampled_from([1, 2, 5, "scree", "mle", 0.9]),
    exponent=st.integers(-80, 80),
    spread=st.sampled_from([0, 1, 8]),
    ties=st.booleans(),
    gaps=st.sampled_from([0, 0.1, 0.6]),
    seed=st.integers(0, 999),
)
def test_awkward_tables_give_a_sound_model_or_a_clear_error(
    n, d, q, exponent, spread, ties, gaps, seed
):
    X = table(n, d, gaps=gaps, seed=seed)
    X = (np.sign(X) if ties else X) * 10.0 ** (exponent + np.linspace(0, spread, d))
    ppca = ProbabilisticPCA(q, rotation="varimax", max_iter=50)
    if isinstance(q, int) and q >= min(n, d):
        problem = "must be between 1 and"
    elif np.isnan(X).all(axis=0).any():
        problem = "No value in column"
    elif (np.nanmax(X, axis=0) == np.nanmin(X, axis=0)).all():
        problem = "does not vary"
    else:
        results = [*ppca.fit(X).transform(X, True), *ppca.impute(X, return_std=True), ppca.score(X)]
        assert all(np.isfinite(result).all() for result in [*results, ppca.loadings_])
        assert 0 <= ppca.factor_variance_share_ <= ppca.subspace_variance_share_ <= 1
        assert ppca.explained_variance_ratio_.sum() <= 1
        assert_allclose(
            ppca.components_ @ ppca.components_.T, np.eye(ppca.n_components_), atol=1e-8
        )
        return
    with pytest.raises(ValueError, match=problem):
        ppca.fit(X)


def test_spellmans_hidden_entries_are_recovered(data_dir):
    X = pd.read_csv(data_dir / "yeast" / "spellman.tsv", sep="\t", index_col=0).to_numpy()
    hidden = (np.random.default_rng(0).random(X.shape) < 0.05) & ~np.isnan(X)
    seen = np.where(hidden, np.nan, X)
    filled, std = ProbabilisticPCA().fit(seen).impute(seen, return_std=True)
    errors = (filled - X)[hidden]
    assert errors.std() < 0.8 * (np.nanmean(seen, axis=0) - X)[hidden].std()
    assert 0.93 < np.mean(np.abs(errors) < 1.96 * std[hidden]) < 0.97


@pytest.mark.parametrize("X", [np.eye(25), np.eye(200), np.eye(30)[np.arange(300) % 30]])
@pytest.mark.parametrize("n_components", ["scree", "mle", 1, 3])
def test_tied_eigenvalues(X, n_components):
    ppca = ProbabilisticPCA(n_components).fit(X)
    expected = np.linalg.eigvalsh(np.cov(X.T, bias=True))[::-1][: ppca.n_components_]
    np.testing.assert_allclose(ppca.explained_variance_, expected)
    np.testing.assert_allclose(np.var(X @ ppca.components_.T, axis=0), expected)


@pytest.mark.parametrize(
    ("n", "d", "q", "gaps"),
    [(100, 20, 3, 0), (100, 20, 3, 0.2), (30, 500, 3, 0), (1000, 200, 0, 0)],
)
def test_noisier_columns_are_no_factors(n, d, q, gaps):
    for rng in map(np.random.default_rng, range(8)):
        X = rng.normal(size=(n, q)) @ rng.normal(size=(q, d))
        X += 0.5 * rng.lognormal(0, 0.4, d) * rng.normal(size=(n, d))
        X[rng.random(X.shape) < gaps] = np.nan
        assert ProbabilisticPCA().fit(X).n_components_ == max(q, 1)


def test_columns_far_louder_than_the_rest_are_components():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 20)) * rng.lognormal(0, 0.3, 20) * np.r_[30, 20, np.ones(18)]
    assert ProbabilisticPCA().fit(X).n_components_ == 2


def test_few_columns_with_equal_noise_keep_their_factors():
    rngs = map(np.random.default_rng, range(30))
    tables = (r.normal(r.normal(size=(100, 3)) @ r.normal(size=(3, 6)), 0.5) for r in rngs)
    assert np.mean([ProbabilisticPCA().fit(X).n_components_ == 3 for X in tables]) > 0.8


@pytest.mark.parametrize("q", [1, 2])
def test_transform_notices_a_gap_or_an_infinity_in_a_column_without_weight(q):
    X = np.c_[table(50, 6, 2), np.zeros(50)]
    ppca = ProbabilisticPCA(q).fit(X)
    expected, X[7, -1] = ppca.transform(X), np.nan
    np.testing.assert_allclose(ppca.transform(X), expected, atol=1e-9)
    X[7, -1] = np.inf
    with pytest.raises(ValueError, match="infinity"):
        ppca.transform(X)
