"""The linear model of the samples: a mean for each series and time, subjects and batches."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, optimize

from skgenenet.arrays import Floats, Ints

NUISANCES = ("subject", "batch")


class Contrasts(NamedTuple):
    """Comparisons that are tested together, such as a series with its control at each time.

    Attributes
    ----------
    weights : ndarray of shape (n_contrasts, n_points)
    steps : ndarray of shape (n_contrasts,) or None
        Their places in time, counted in sampling steps; None if they form no time course.
    """

    weights: Floats
    steps: Floats | None


@dataclass(frozen=True)
class Design:
    """Generalised least squares for any quantity that is measured in each sample.

    A *point* is a series at one time. Variances are in units of a typical sample's.

    Attributes
    ----------
    estimator : ndarray of shape (n_points, n_samples)
        The map from samples to the points' means.
    covariance : ndarray of shape (n_points, n_points)
        Of those means.
    errors : ndarray of shape (n_errors, n_samples)
        Contrasts of unit variance that show the noise. With replicates they are independent, and
        hold nothing else. Without, they are departures from the neighbouring points.
    has_replicates : bool
    paired : ndarray of shape (n_paired, n_errors)
        Orthonormal combinations of the errors that compare samples of one subject and time.
    variation : ndarray of shape (n_contrasts, n_samples)
        Orthonormal contrasts that hold all variation but that between subjects and batches.
    """

    estimator: Floats
    covariance: Floats
    errors: Floats
    has_replicates: bool
    paired: Floats
    variation: Floats

    @classmethod
    def of(cls, samples: pd.DataFrame, points: pd.DataFrame, levels: Floats) -> Design:
        """Build the model of samples that have a `point` and a relative `variance`.

        Subjects and batches are fixed effects if the points can still be compared. Otherwise they
        are random effects, whose variance is learnt from the (sample, gene) `levels`.
        """
        columns, random = np.eye(len(points))[samples["point"]], []
        for name in samples.columns.intersection(NUISANCES):
            member = pd.get_dummies(samples[name]).to_numpy(float)
            wider = np.c_[columns, member - member.mean(axis=0)]
            rank = np.linalg.matrix_rank
            if rank(wider) == len(points) + rank(wider[:, len(points) :]):
                columns = wider
            else:
                random.append(member @ member.T)
        noise = _sample_covariance(np.diag(samples["variance"]), random, columns, levels)
        whitener = linalg.inv(linalg.cholesky(noise, lower=True))
        solution = linalg.pinv(whitener @ columns, rtol=1e-9)[: len(points)]
        estimator, covariance = solution @ whitener, solution @ solution.T
        errors = linalg.null_space((whitener @ columns).T, rcond=1e-9).T @ whitener
        fixed = np.c_[np.ones(len(columns)), columns[:, len(points) :]]
        variation = linalg.null_space(fixed.T, rcond=1e-9).T
        if len(errors):
            return cls(estimator, covariance, errors, True, _paired(samples, errors), variation)
        departures = _departures(points)
        departures /= np.sqrt(np.vecdot(departures @ covariance, departures))[:, None]
        return cls(estimator, covariance, departures @ estimator, False, errors[:, :0], variation)

    def covariance_of(self, contrasts: Contrasts) -> Floats:
        """Return the covariance of some contrasts' estimates."""
        return contrasts.weights @ self.covariance @ contrasts.weights.T


def interpolation(at: Floats, known: Floats) -> Floats:
    """Return the (at, known) weights that interpolate linearly, and hold beyond the ends."""
    return np.transpose([np.interp(at, known, unit) for unit in np.eye(len(known))])


def _paired(samples: pd.DataFrame, errors: Floats) -> Floats:
    if "subject" not in samples:
        return np.zeros((0, len(errors)))
    pair = samples.groupby(["subject", "time"], dropna=False).ngroup()
    shared = errors @ pd.get_dummies(pair).to_numpy(float)
    values, vectors = np.linalg.eigh(shared @ shared.T)
    return vectors[:, values < 1e-9].T


def _sample_covariance(own: Floats, random: list, columns: Floats, levels: Floats) -> Floats:
    """Add the random effects, with variances by restricted maximum likelihood over the genes."""
    basis = linalg.null_space(columns.T, rcond=1e-9)
    if not random or basis.shape[1] < 2:
        return own
    residuals = basis.T @ levels[:, :: levels.shape[1] // 2000 + 1]

    def covariance(log_variances: Floats) -> Floats:
        return own + np.tensordot(np.exp(log_variances), random, 1)

    def loss(log_variances: Floats) -> float:
        factor = linalg.cholesky(basis.T @ covariance(log_variances) @ basis, lower=True)
        squares = (linalg.solve_triangular(factor, residuals, lower=True) ** 2).sum(axis=0)
        return np.log(factor.diagonal()).sum() + len(factor) * np.log(squares + 1e-12).mean() / 2

    return covariance(
        optimize.minimize(loss, np.zeros(len(random)), bounds=[(-6, 6)] * len(random)).x
    )


def _departures(points: pd.DataFrame) -> Floats:
    """Contrast each point with its neighbours in time or, if no series has any, with all others."""
    unit, steps, rows = np.eye(len(points)), points["step"].to_numpy(), []
    own: Ints
    for own in points.groupby("series", sort=False).indices.values():
        for k, point in enumerate(own if len(own) > 1 else []):
            others = np.delete(own, k)
            rows.append(
                unit[point] - interpolation(steps[[point]], steps[others])[0] @ unit[others]
            )
    return np.array(rows) if rows else (unit - unit.mean(axis=0))[: len(unit) * (len(unit) > 1)]
