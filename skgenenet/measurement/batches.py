"""Each gene's offset in each batch of samples.

It is estimated by generalised least squares, with the gene as an autoregression about a smooth
trend, so that a batch of late times does not take the trend with it. The offsets' variance is
learnt from all genes, and shrinks them.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from skgenenet.arrays import Floats
from skgenenet.measurement.scale import AMOUNTS, MEAN_SHARE, PSEUDOCOUNT
from skgenenet.study.courses import TimeCourses

MAX_BATCHES = 200
MAX_AUTOCORRELATION = 0.9
# The trend that all series share is a sum of exponentials with these lifetimes, in time steps.
TREND_LIFETIMES = np.array([0.5, 1.5, 4, 12])


@dataclass(frozen=True)
class BatchOffsets:
    """A table with a row per batch and a column per gene; logarithms for amounts."""

    table: pd.DataFrame

    @classmethod
    def learn(cls, courses: TimeCourses, kind: str) -> BatchOffsets | None:
        """Return None unless there are several batches."""
        if courses.batch is None or courses.batch.nunique() < 2:
            return None
        codes, names = courses.batch.factorize(sort=True)
        if len(names) > MAX_BATCHES:
            raise ValueError(f"{len(names):,} batches are too many: the limit is {MAX_BATCHES}.")
        member, values = np.eye(len(names))[codes], courses.rows
        offsets: Floats = np.zeros((len(names), len(courses.genes)))
        # A factor on amounts moves their shifted logarithm a little less, so the fit is repeated.
        for _ in range(3 if kind in AMOUNTS else 1):
            if kind in AMOUNTS:
                amounts = np.maximum(courses.rows, 0) * np.exp(-offsets[codes])
                pseudocount = PSEUDOCOUNT * (kind == "counts")
                shift = MEAN_SHARE * np.nanmean(amounts, axis=0) + pseudocount + 1e-300
                values = np.log(amounts + shift) + offsets[codes]
            offsets = _fit(courses.with_rows(values), member)
        return cls(pd.DataFrame(offsets, names))

    def of_rows(self, courses: TimeCourses) -> Floats:
        """Return the (row, gene) offsets; 0 in a batch that training did not have."""
        if courses.batch is None:
            return np.zeros((len(courses.rows), 1))
        return self.table.reindex(courses.batch, fill_value=0.0).to_numpy()


def _fit(courses: TimeCourses, member: Floats) -> Floats:
    """Return the (batch, gene) offsets, which average 0 over the (row, batch) `member` table."""
    share, seen, point = member.mean(axis=0), ~np.isnan(courses.rows), courses.point
    y = courses.rows - np.nanmean(courses.rows, axis=0)
    offsets = member.T @ np.nan_to_num(y) / np.maximum(member.T @ seen, 1)
    y = np.where(seen, y, courses.with_rows(y - member @ offsets).filled[point] + member @ offsets)
    trend = np.exp(-courses.elapsed[point, None] / (courses.step * TREND_LIFETIMES))
    X = np.c_[member, trend]
    coefficients = np.vstack([offsets, np.zeros((trend.shape[1], y.shape[1]))])
    follows = ~courses.first[point, None]
    y_before, X_before = (courses.with_rows(x).values[point - 1] * follows for x in (y, X))
    starts = ~follows[:, 0]
    X_start, X_later = X * ~follows, X * follows
    for _ in range(3):
        now, before = y - X @ coefficients, y_before - X_before @ coefficients
        slope = (now * before).sum(axis=0) / ((before * before).sum(axis=0) + 1e-300)
        slope = slope.clip(0, MAX_AUTOCORRELATION)
        # Prais and Winsten's regression: a step is y - slope * (y before), and a start is y itself.
        noise = ((now - slope * before) ** 2).mean(axis=0, where=follows)
        start_weight = (1 - slope**2) * _start_precision(
            y[starts], member[starts], noise / (1 - slope**2)
        )
        steps, cross, a = (
            (y - slope * y_before) * follows,
            X_later.T @ X_before,
            slope[:, None, None],
        )
        gram = X_later.T @ X_later - a * (cross + cross.T) + a * a * (X_before.T @ X_before)
        gram += start_weight[:, None, None] * (X_start.T @ X_start)
        moment = X_later.T @ steps - slope * (X_before.T @ steps) + start_weight * (X_start.T @ y)
        # A large common term leaves the gene's own mean free.
        variance, total = 2 * np.mean((offsets - share @ offsets) ** 2), np.mean(y**2)
        prior = block_diag(
            variance * np.eye(len(share)) + 1e3 * total, total * np.eye(trend.shape[1])
        )
        ridge = (noise + 1e-12)[:, None, None] * np.linalg.pinv(prior)
        coefficients = np.linalg.solve(gram + ridge, moment.T[..., None])[..., 0].T
        offsets = coefficients[: len(share)]
    return offsets - share @ offsets


def _start_precision(y: Floats, member: Floats, variance: Floats) -> float:
    """Return how much more alike than other samples the starts of a batch's series are."""
    fitted, _, rank, _ = np.linalg.lstsq(member, y)
    if len(y) < rank + 2:
        return 1.0
    scatter = ((y - member @ fitted) ** 2).sum(axis=0) / (len(y) - rank)
    return float(1 / np.clip(np.mean(scatter / (variance + 1e-300)), 0.05, 20))
