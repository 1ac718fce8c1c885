"""Each regulator's activity over time, and when it leaves the control's."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from skgenenet.activity.design import Contrasts
from skgenenet.activity.experiment import Experiment, Projection
from skgenenet.activity.smoothing import Smoother
from skgenenet.arrays import Floats

# The onset is when a change first reaches this share of its peak, and is beyond doubt.
ONSET_SHARE, ONSET_SCORE = 0.2, float(stats.norm.isf(0.025))


class Course(NamedTuple):
    """One series' posterior, by (time, regulator): of the activity, and of its change."""

    time: Floats
    mean: Floats
    std: Floats
    change: Floats
    change_std: Floats

    def timing(self, regulators: np.ndarray, direction: np.ndarray) -> dict[str, Floats]:
        """Return the `effect`, `onset` and `peak` of some regulators' changes in one direction."""
        change, std = self.change[:, regulators] * direction, self.change_std[:, regulators]
        peak = np.where(std > 0, change, -np.inf).argmax(axis=0)
        size = np.maximum(change[peak, np.arange(len(peak))], 0)
        is_on = change > np.maximum(ONSET_SHARE * size, ONSET_SCORE * std)
        onset = np.where(is_on.any(axis=0), np.minimum(is_on.argmax(axis=0), peak), peak)
        return {"effect": direction * size, "onset": self.time[onset], "peak": self.time[peak]}


def fit_courses(
    experiment: Experiment, measured: Projection, exposure: Floats
) -> dict[Hashable, Course]:
    """Smooth the measured activities of each series. They are relative to the control's mean.

    `exposure` weighs the expressed genes by how much they count in activities.
    """
    layout, noise = experiment.layout, measured.noise.variance
    by_point = np.zeros((2, *measured.means.shape))
    covariance: Floats
    own = layout.times[layout.times["series"] == layout.control]
    if len(own) > 1:
        weights = layout.at(own)
        contrasts = Contrasts(weights - weights.mean(axis=0), own["step"].to_numpy())
        covariance = weights @ experiment.design.covariance @ weights.T
        by_point[:, own["point"]] = _posterior(
            experiment, measured, exposure, contrasts, covariance
        )
    courses = {}
    for series, times in layout.series():
        contrasts, differs = layout.against_control(times)
        change, variance = np.zeros((2, len(times), len(noise)))
        if differs.any():
            covariance = experiment.design.covariance_of(contrasts)
            change[differs], variance[differs] = _posterior(
                experiment, measured, exposure, contrasts, covariance
            )
        baseline = layout.baseline(times)
        level, level_variance = baseline @ by_point
        # The control's mean is the origin, and is itself measured with noise.
        origin = baseline.mean(axis=0) @ experiment.design.covariance @ baseline.mean(axis=0)
        level_variance += np.where(differs[:, None], variance, origin * noise)
        std, change_std = np.sqrt(level_variance), np.sqrt(variance)
        courses[series] = Course(times["time"].to_numpy(), level + change, std, change, change_std)
    return courses


def _posterior(
    experiment: Experiment,
    measured: Projection,
    exposure: Floats,
    contrasts: Contrasts,
    covariance: Floats,
) -> tuple[Floats, Floats]:
    """Return the (contrast, regulator) mean and variance.

    A measured activity errs by the samples' noise, and by its targets' responses to other causes.
    """
    genes = contrasts.weights @ experiment.means
    genes = genes - genes.mean(axis=1, keepdims=True)
    total = (genes * exposure) @ genes.T - exposure @ experiment.noise.variance * covariance
    values, vectors = np.linalg.eigh(total)
    other_causes = (vectors * values.clip(0)) @ vectors.T
    noise = measured.noise.variance
    typical = other_causes + np.median(noise) * covariance
    relative = (np.trace(other_causes) + noise * np.trace(covariance)) / np.trace(typical)
    courses = (contrasts.weights @ measured.means).T
    smoother = Smoother.learn(
        courses, relative, typical, np.asarray(contrasts.steps), most_are_flat=False
    )
    mean, variance = smoother.posterior(courses, relative)
    return mean.T, variance.T


def course_table(courses: dict[Hashable, Course], regulators: np.ndarray) -> pd.DataFrame:
    """Return a row per series, regulator and time. The regulators are positions."""
    tables = []
    for series, (time, *parts) in courses.items():
        keys = {"regulator": regulators.repeat(len(time)), "time": np.tile(time, len(regulators))}
        values = {
            name: x[:, regulators].T.ravel()
            for name, x in zip(Course._fields[1:], parts, strict=True)
        }
        tables.append(pd.DataFrame({"series": series} | keys | values))
    return pd.concat(tables, ignore_index=True)
