"""The model's numerical parts, each against a dense formula or another library."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, sparse, special, stats

from skgenenet.activity import attribution, responses
from skgenenet.activity.density import Density
from skgenenet.activity.design import Contrasts, Design
from skgenenet.activity.regulons import Regulons
from skgenenet.activity.smoothing import Smoother, matern, mixture_weights
from skgenenet.activity.variances import Variances
from skgenenet.knowledge.prior import as_prior

seeds = pytest.mark.parametrize("seed", range(3))
DIFFERENCE = Contrasts(np.array([[-1.0, 1.0]]), None)
TWO_POINTS = pd.DataFrame({"series": ["a", "b"], "step": 1.0})


def t_statistics(samples, levels):
    design = Design.of(samples.assign(variance=1.0, time=0), TWO_POINTS, levels)
    variance = ((design.errors @ levels) ** 2).mean(axis=0) * design.covariance_of(DIFFERENCE)[0]
    return (DIFFERENCE.weights @ design.estimator @ levels)[0] / np.sqrt(variance)


def test_the_design_gives_the_paired_and_the_unpaired_t_test():
    levels = np.random.default_rng(0).normal(size=(8, 5))
    samples = pd.DataFrame({"point": np.repeat([0, 1], 4), "subject": [*"wxyz"] * 2})
    paired, unpaired = (
        test(levels[4:], levels[:4])[0] for test in (stats.ttest_rel, stats.ttest_ind)
    )
    assert_allclose(t_statistics(samples, levels), paired)
    assert_allclose(t_statistics(samples[["point"]], levels), unpaired)


@seeds
def test_a_batch_within_each_condition_is_a_random_effect(seed):
    rng, batch = np.random.default_rng(seed), np.repeat(range(8), 3)
    levels = rng.normal(size=(24, 2000)) + rng.normal(0, 2, (8, 2000))[batch]
    samples = pd.DataFrame({"point": batch // 4, "batch": batch})
    assert t_statistics(samples, levels).std() == pytest.approx(stats.t.std(22), rel=0.07)
    assert t_statistics(samples[["point"]], levels).std() > 1.7


@seeds
@pytest.mark.parametrize("prior_freedom", [3, 10])
def test_moderated_t_statistics_follow_their_distribution(seed, prior_freedom):
    rng, level = np.random.default_rng(seed), np.linspace(0, 3, 20_000)
    std = np.exp(-level) / np.sqrt(rng.chisquare(prior_freedom, len(level)) / prior_freedom)
    contrast, *errors = rng.normal(0, std, (4, len(level)))
    noise = Variances.of(np.array(errors), True, level)
    assert noise.freedom == pytest.approx(3 + prior_freedom, rel=0.15)
    p_values = 2 * stats.t.sf(np.abs(contrast) / np.sqrt(noise.variance), noise.freedom)
    assert (p_values < 0.01).mean() == pytest.approx(0.01, rel=0.25)


def test_the_smoother_is_the_dense_mixture_of_gaussian_processes():
    rng, steps = np.random.default_rng(0), np.array([1.0, 2, 3, 5])
    noise, variance = np.eye(4) + 0.5, rng.uniform(0.5, 2, 30)
    courses = rng.normal(size=(30, 4)).cumsum(axis=1) * rng.lognormal(0, 1, (30, 1))
    smoother = Smoother.learn(courses, variance, noise, steps, most_are_flat=False)
    for y, v, mean, spread in zip(
        courses, variance, *smoother.posterior(courses, variance), strict=True
    ):
        kernels = smoother.amplitudes[:, None, None] * smoother.kernel
        gains = kernels @ np.linalg.inv(kernels + v * noise)
        weights = special.softmax(
            [stats.multivariate_normal.logpdf(y, cov=k + v * noise) for k in kernels]
        )
        given = (kernels - gains @ kernels).diagonal(axis1=1, axis2=2)
        assert_allclose(mean, weights @ (gains @ y))
        assert_allclose(spread, weights @ (given + (gains @ y) ** 2) - mean**2)


@seeds
@pytest.mark.parametrize("length_scale", [0.5, 4.0])
def test_the_length_scale_is_learnt_and_neighbours_lower_the_error(seed, length_scale):
    rng, steps, variance = np.random.default_rng(seed), np.arange(6.0), np.ones(2000)
    truth = rng.multivariate_normal(np.zeros(6), 2 * matern(steps, length_scale), 2000)
    seen = truth + rng.normal(size=truth.shape)
    smoother = Smoother.learn(seen, variance, np.eye(6), steps, most_are_flat=True)
    size = np.sqrt(smoother.kernel.diagonal())
    assert_allclose(smoother.kernel / np.outer(size, size), matern(steps, length_scale))
    pooled, stated = smoother.pooled(seen, variance)
    assert np.mean((pooled - truth) ** 2) == pytest.approx(stated.mean(), rel=0.2)
    assert stated.mean() < (0.6 if length_scale > 1 else 1.01)


def test_mixture_weights_are_recovered():
    rng, std = np.random.default_rng(0), np.array([1, 6])
    x = rng.normal(0, rng.choice(std, 20_000, p=[0.8, 0.2]))
    assert_allclose(mixture_weights(stats.norm.pdf(x[:, None], 0, std)), [0.8, 0.2], atol=0.01)


def test_a_genes_likelihood_ratio_averages_at_most_1_and_vanishes_with_its_precision():
    rng = np.random.default_rng(0)
    noise = np.r_[np.full(20_000, 0.01), 1e4]
    change = np.r_[0.3 * rng.standard_t(2, 20_000).clip(-25, 25) + rng.normal(0, 0.1, 20_000), 3]
    ratio = responses.Responses.of(change[None], noise[None]).ratio[:, 0]
    # It falls short by the driven responses that are larger than any here.
    assert all(0.8 < mean < 1.02 for mean in ratio.mean(axis=1))
    assert ratio[:, -1] == pytest.approx([1, 1], abs=0.01)
    assert ratio[0, change.argmax()] > 20 > 0.01 > ratio[1, change.argmax()]


def test_a_regulators_evidence_sums_over_its_edges_switches():
    rng = np.random.default_rng(0)
    prior = pd.DataFrame({"regulator": "R", "target": range(6), "sign": [1, 1, 1, -1, -1, 0]})
    regulons = Regulons.of(as_prior(prior.assign(support=range(6))), pd.RangeIndex(6), 3)
    ratio = rng.lognormal(0, 1.5, (2, 1, 6)).astype(np.float32)
    found = attribution.attribute(regulons, ratio, np.zeros(1), np.array([-2]))
    up, switches = np.array([1, 1, 1, 0, 0, 0.75]), np.array([*itertools.product([0, 1], repeat=6)])
    for direction in range(2):
        driven = up * ratio[direction, 0] + (1 - up) * ratio[1 - direction, 0]
        on = special.expit(np.log(attribution.REACHES[:, None, None] * regulons.odds))
        factor = np.where(switches, on * driven, 1 - on).prod(axis=2).sum(axis=1).mean()
        assert found.alone[direction, 0, 0] == pytest.approx(np.log(factor), abs=1e-4)
    assert (np.diff(regulons.odds) > 0).all()


def test_the_density_is_that_of_a_multivariate_normal():
    rng = np.random.default_rng(0)
    loadings = rng.normal(size=(3, 12)) * (rng.random((3, 12)) < 0.5)
    levels = rng.normal(size=(25, 3)) @ loadings + rng.normal(size=(25, 12))
    density = Density.of(levels[:20], sparse.csr_array(loadings))
    basis = density.basis.toarray()
    standard = basis.T @ linalg.block_diag(*density.variances) @ basis + density.noise * np.eye(12)
    dense = stats.multivariate_normal(density.mean, standard * np.outer(density.std, density.std))
    assert_allclose(density.log_density(levels[20:]), dense.logpdf(levels[20:]) / 12)
