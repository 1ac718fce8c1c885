from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.linalg import inv, slogdet
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.stats import multivariate_normal, norm, ortho_group

from skgenenet.gaussian import (
    check_covariance,
    log_density,
    nearest_covariance,
    product,
    triple_product,
)


@st.composite
def gaussians(draw, count, decades=2):
    """Means and covariances in one space, with eigenvalues that span `decades` powers of 10."""
    size = draw(st.integers(2, 5))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    parts = []
    for _ in range(count):
        axes = ortho_group.rvs(size, random_state=rng)
        variances = np.logspace(0, -draw(st.integers(0, decades)), size)
        parts += [rng.normal(size=size), (axes * variances) @ axes.T]
    return parts


def exact_product(a, A, b, B):
    """Equation 17 in rational arithmetic, where no conditioning matters."""

    def inverse(matrix):
        rows = np.c_[matrix, np.eye(len(matrix), dtype=int).astype(object)]
        for k in range(len(rows)):
            rows[k] /= rows[k, k]
            others = np.arange(len(rows)) != k
            rows[others] -= np.outer(rows[others, k], rows[k])
        return rows[:, len(rows) :]

    a, A, b, B = (np.vectorize(Fraction)(x) for x in (a, (A + A.T) / 2, b, (B + B.T) / 2))
    D = inverse(inverse(A) + inverse(B))
    return (D @ (inverse(A) @ a + inverse(B) @ b)).astype(float), D.astype(float)


@given(gaussians(1))
def test_log_density_is_scipys(parts):
    mean, cov = parts
    x = np.random.default_rng(0).normal(size=(7, len(mean)))
    assert_allclose(log_density(x, mean, cov), multivariate_normal(mean, cov).logpdf(x))


@given(gaussians(2, decades=6))
def test_product_holds_at_every_point(parts):
    a, A, b, B = parts
    d, D, log_z = product(*parts)
    x = np.random.default_rng(0).normal(size=(5, len(a)))
    expected = log_density(x, a, A) + log_density(x, b, B)
    assert_allclose(log_z + log_density(x, d, D), expected, rtol=1e-6)


@given(gaussians(2, decades=10))
def test_badly_conditioned_product_matches_exact_arithmetic(parts):
    d, D, log_z = product(*parts)
    exact_d, exact_D = exact_product(*parts)
    assert_allclose(d, exact_d, atol=1e-7 * np.abs(exact_d).max())
    assert_allclose(D, exact_D, atol=1e-13 + 1e-7 * np.abs(exact_D).max())
    assert np.isfinite(log_z)


@given(gaussians(2, decades=5))
def test_woodbury_forms(parts):
    _, A, _, B = parts
    D, expected = product(*parts).cov, inv(A + B)
    forms = [
        inv(A) - inv(A) @ D @ inv(A),
        inv(B) - inv(B) @ D @ inv(B),
        inv(A) @ D @ inv(B),
        inv(B) @ D @ inv(A),
    ]
    rounding = 1e-13 * max(np.linalg.cond(A), np.linalg.cond(B)) ** 2
    for form in forms:
        assert_allclose(form, expected, atol=rounding)


@given(gaussians(2, decades=5))
def test_determinant_quadratic_and_constant_identities(parts):
    a, A, b, B = parts
    d, D, log_z = product(*parts)
    log_det = slogdet(D)[1] - slogdet(A)[1] - slogdet(B)[1]
    assert_allclose(log_det, -slogdet(A + B)[1], atol=1e-8)
    apart = a @ inv(A) @ a + b @ inv(B) @ b
    quadratic = apart - d @ inv(D) @ d
    assert_allclose(quadratic, (a - b) @ inv(A + B) @ (a - b), atol=1e-8 * apart)
    assert_allclose(
        log_z, (log_det - len(a) * np.log(2 * np.pi) - quadratic) / 2, atol=1e-8 * apart
    )


@given(gaussians(3, decades=5))
def test_triple_product_is_equation_22(parts):
    means, precisions = parts[::2], [inv(cov) for cov in parts[1::2]]
    h, H, log_z = triple_product(*parts)
    assert_allclose(H, inv(sum(precisions)), atol=1e-10)
    assert_allclose(h, H @ sum(P @ m for P, m in zip(precisions, means, strict=True)), atol=1e-6)
    apart = sum(m @ P @ m for P, m in zip(precisions, means, strict=True))
    log_det = slogdet(H)[1] + sum(slogdet(P)[1] for P in precisions)
    expected = (log_det - apart + h @ inv(H) @ h) / 2 - len(h) * np.log(2 * np.pi)
    assert_allclose(log_z, expected, atol=1e-8 * apart)


def test_constants_are_the_integrals():
    first, second, third = norm(0.3, 0.5).pdf, norm(-1, 2).pdf, norm(1, 1.5).pdf
    parts = [0.3], [[0.25]], [-1], [[4]], [1], [[2.25]]
    two = quad(lambda x: first(x) * second(x), -9, 9)[0]
    three = quad(lambda x: first(x) * second(x) * third(x), -9, 9)[0]
    assert np.exp(product(*parts[:4]).log_scale) == pytest.approx(two)
    assert np.exp(triple_product(*parts).log_scale) == pytest.approx(three)


def test_far_apart_or_certain_gaussians():
    assert product([0], [[1]], [1e4], [[1]]).log_scale == pytest.approx(-2.5e7, rel=1e-6)
    assert product([0], [[1e20]], [3], [[1e-20]]).cov == pytest.approx(1e-20, abs=0)
    certain = product([1, 2], np.zeros((2, 2)), [0, 0], np.eye(2))
    assert_allclose(certain.mean, [1, 2])
    assert_allclose(certain.cov, 0, atol=1e-30)
    with pytest.raises(ValueError, match="singular"):
        product([0], [[0]], [1], [[0]])


def test_leading_axes_broadcast():
    means = np.arange(6.0).reshape(3, 2)
    covs = np.eye(2) * np.array([1.0, 2, 3])[:, None, None]
    batch = product(means, covs, [0, 1], np.eye(2))
    for k in range(3):
        for whole, one in zip(batch, product(means[k], covs[k], [0, 1], np.eye(2)), strict=True):
            assert_allclose(whole[k], one)


@pytest.mark.parametrize("units", [[1, 1], [1e-9, 1e9]])
@pytest.mark.parametrize(
    ("cov", "fault"),
    [
        ([[1, 0.5], [0.2, 1]], "not symmetric"),
        ([[1, 2], [2, 1]], "not positive semi-definite"),
        ([[-1, 0], [0, 1]], "not positive semi-definite"),
        ([[1, 0], [0, np.nan]], "NaN"),
    ],
)
def test_faults_are_named_in_any_units(cov, fault, units):
    with pytest.raises(ValueError, match=fault):
        check_covariance(cov * np.outer(units, units), 2, "S")


def test_nearest_covariance_keeps_small_variables():
    units = np.outer([1e-8, 1, 1e8], [1e-8, 1, 1e8])
    rounded = np.ones((3, 3)) - 1e-9 * np.eye(3)
    mended = nearest_covariance(rounded * units) / units
    assert np.linalg.eigvalsh(mended).min() > -1e-14
    assert_allclose(mended, rounded, atol=1e-8)
