import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.gaussian_process.kernels import RBF, DotProduct, ExpSineSquared, Matern
from sklearn.metrics import average_precision_score

from skgenenet.kernels import LinearSEKernel
from skgenenet.network.per_gene_gp.target import fit_target

rng = np.random.default_rng(0)
X = rng.normal(size=(80, 6))
y = X[:, 0] - 2 * np.tanh(2 * X[:, 1]) + 0.2 * rng.normal(size=80)


@pytest.mark.parametrize("kernel", [None, LinearSEKernel(), Matern(), RBF(np.ones(6))], ids=repr)
def test_parents_signs_and_shapes_are_found(kernel):
    fit = fit_target(X, y, kernel)
    assert (fit.probability[:2] > 0.99).all()
    assert (fit.probability[2:] < 0.4).all()
    assert len(set(fit.probability[2:])) == 4
    assert_allclose(fit.slope[:2], np.linalg.lstsq(X[:, :2], y)[0], atol=0.1)
    assert fit.slope.all()
    assert fit.nonlinearity[0] < 0.1 < fit.nonlinearity[1]


def test_a_sharp_dependence_with_no_slope_is_found():
    fit = fit_target(X, np.cos(5 * X[:, 3]) + 0.1 * X[::-1, 0])
    assert_array_equal(np.flatnonzero(fit.probability > 0.5), [3])
    assert fit.nonlinearity[3] > 0.9


@pytest.mark.parametrize("kernel", [None, Matern()])
def test_identical_inputs_share_and_constant_ones_get_nothing(kernel):
    fit = fit_target(np.c_[X, 3 - 2 * X[:, 0], np.ones(80)], y, kernel)
    assert_allclose(fit.probability[[0, 6, 7]], [0.5, 0.5, 0], atol=0.01)
    assert_allclose(fit.slope[[0, 6, 7]], [0.5, -0.25, 0], atol=0.06)


def test_nearly_identical_inputs_share():
    fit = fit_target(np.c_[X, X[:, 0] + 1e-3 * X[::-1, 1]], y)
    assert_allclose(fit.probability[0], fit.probability[6], atol=0.05)
    assert 0.4 < fit.probability[0] < 0.7


def test_units_and_the_order_of_inputs_do_not_matter():
    scales = 10.0 ** np.arange(6)
    fit, other = fit_target(X, y), fit_target((X * scales + 7)[:, ::-1], 1000 * y)
    assert_allclose(other.probability[::-1], fit.probability, atol=1e-4)
    assert_allclose(other.slope[::-1] * scales / 1000, fit.slope, atol=1e-4)


def test_a_constant_target_has_no_parents():
    assert not np.any(fit_target(X, np.ones(80))[1:])


def test_noise_has_no_likely_parent():
    for seed in range(5):
        assert (
            fit_target(X, np.random.default_rng([1, seed]).normal(size=80)).probability.max() < 0.5
        )


@given(
    n=st.integers(2, 12),
    d=st.integers(1, 20),
    kernel=st.sampled_from([None, None, Matern(), ExpSineSquared(), DotProduct()]),
    decimals=st.sampled_from([0, 8]),
    seed=st.integers(0, 100),
)
def test_tiny_and_tied_data_give_valid_results(n, d, kernel, decimals, seed):
    table = np.random.default_rng(seed).normal(size=(n, d + 1)).round(decimals)
    fit = fit_target(table[:, 1:], table[:, 0], kernel)
    for shares in (fit.probability, fit.nonlinearity):
        assert ((shares >= 0) & (shares <= 1)).all()
    assert np.isfinite(fit.slope).all()
    assert n > 2 or fit.probability.sum() < 0.5


def test_a_dream4_network_is_ranked_well(data_dir):
    folder = data_dir / "networks" / "dream4_10_1"
    table = pd.read_csv(folder / "expression.tsv", sep="\t", index_col=["series", "time"])
    after = table.groupby("series").shift(-1).dropna().drop(columns="treatment")
    before = table.loc[after.index].to_numpy()
    gold = set(pd.read_csv(folder / "gold.tsv", sep="\t").set_index(["regulator", "target"]).index)
    scores = {
        (regulator, target): probability
        for target in after
        for regulator, probability in zip(
            table, fit_target(before, after[target].to_numpy()).probability, strict=True
        )
        if regulator not in (target, "treatment")
    }
    assert average_precision_score([edge in gold for edge in scores], [*scores.values()]) > 0.6
