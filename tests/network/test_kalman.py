import numpy as np
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp
from scipy.stats import multivariate_normal

from skgenenet.network.model.kalman import MIN_MEASUREMENT, UNHEARD, discretise, whiten
from skgenenet.network.model.terms import LIFETIMES, advance_protein
from skgenenet.timeline import Timeline


def test_whitening_gives_the_dense_gaussian_density():
    rng = np.random.default_rng(0)
    times = [np.array([0, 1, 1.5]), np.array([0, 0.5, 2, 3, 7]), np.array([4.0]), np.arange(3.0)]
    gaps = np.concatenate([np.diff(t, prepend=t[0]) for t in times])
    decay, ratio, start, n = 0.6, 2.0, 3.0, len(gaps)
    loads, effect_variance = rng.normal(size=(2, n)) * (gaps > 0), rng.uniform(1, 5, (2, 4))
    y, noise = rng.normal(size=n), rng.choice([1, 0.5], n)
    noise[5], share, truth, at = UNHEARD, ratio / (1 + ratio), 0.0, 0
    for series, t in enumerate(times):
        rows, at = slice(at, at + len(t)), at + len(t)
        fading = np.exp(-decay * np.abs(t[:, None] - t))
        driven = np.tril(fading) * -np.expm1(-decay * gaps[rows]) @ loads[:, rows].T
        K = share * fading + start * np.outer(fading[0], fading[0])
        K += driven * effect_variance[:, series] @ driven.T
        K += np.diag((1 + MIN_MEASUREMENT - share) * noise[rows])
        seen = noise[rows] < UNHEARD
        truth += multivariate_normal(cov=K[np.ix_(seen, seen)]).logpdf(y[rows][seen])

    timeline = Timeline.of(gaps)
    order, kinetics = timeline.order, np.log([[decay], [ratio], [start]])
    steps = discretise(kinetics, timeline.gaps, loads[:, order], noise[order, None])
    changes = (y[order, None] - steps.kept * y[order, None][timeline.previous])[:, None]
    variances = whiten(changes, steps, effect_variance[:, [1, 0, 3, 2], None], timeline)
    terms = changes.ravel() ** 2 + np.log(2 * np.pi * variances.ravel())
    assert_allclose(-0.5 * terms[noise[order] < UNHEARD].sum(), truth, rtol=1e-8)


def test_proteins_follow_their_differential_equation():
    gap, delay = 1.7, np.array([2])
    end, _ = advance_protein(np.array([0.3]), np.array([1.0]), np.array([-2.0]), gap, delay)
    path = solve_ivp(lambda t, p: (1 - 3 * t / gap - p) / LIFETIMES[2], (0, gap), [0.3], rtol=1e-9)
    assert_allclose(end, path.y[:, -1], rtol=1e-5)
