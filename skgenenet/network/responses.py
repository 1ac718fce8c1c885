"""The ways in which a regulator can act: after which delay, and along which curve.

A *term* is one regulator with one delay and one curve. A gene's drive is a sum of a few terms.
"""

from dataclasses import dataclass

import numpy as np

from skgenenet.arrays import Floats, Ints
from skgenenet.network.timeline import Timeline

# Three delays are protein lifetimes, relative to the typical mRNA's. Two need no protein: the
# paper's one-step map, which reads the sample before, and one that reads the same sample.
LIFETIMES = np.array([1.0, 0.25, 0.7, 2.0, 1.0])
N_DELAYS = len(LIFETIMES)
ONE_STEP, AT_ONCE = 0, N_DELAYS - 1
# Curve 0 is the line of the linear kernel. The squared exponential is a sum of bumps, and the
# switches are sums of bumps too: those that molecular binding makes likely.
THRESHOLDS = np.array([0.0, 1 / 3, 2 / 3, 1.0])
WIDTH = 0.3
N_CURVES = 2 + len(THRESHOLDS)
# How far a line continues beyond the observed range, in ranges.
REACH = 3.0


def curve(position: Floats, kind: Ints | int) -> Floats:
    """Evaluate curves at positions that run from 0 to 1 over the observed range."""
    centre = np.r_[0.0, THRESHOLDS, 0.5].astype(position.dtype)[kind]
    switch = np.tanh((position - centre) / WIDTH)
    bent = np.where(kind == N_CURVES - 1, 1 - switch * switch, switch)
    return np.where(kind == 0, np.clip(position, -REACH, 1 + REACH), bent)


def advance_protein(
    protein: Floats, before: Floats, after: Floats, age: Floats | float, delay: Ints
) -> tuple[Floats, Floats]:
    """Follow an mRNA that moves evenly from `before` to `after` over `age` typical lifetimes.

    Returns the protein at the end, and the activity that a typical target has felt by then.
    """
    kept, early = _weights(age / LIFETIMES[delay], before.dtype)
    end = kept * protein + early * before + (1 - kept - early) * after
    kept, early = _weights(np.maximum(age, 1e-3), before.dtype)
    felt = end + early / (1 - kept) * (protein - end)
    return end, np.where(delay == ONE_STEP, before, np.where(delay == AT_ONCE, after, felt))


def _weights(age: Floats, dtype: np.dtype) -> tuple[Floats, Floats]:
    """For z' = v - z and v linear in time: the weights of the first z and the first v."""
    age = np.maximum(age, 1e-9)
    kept = np.exp(-age)
    return kept.astype(dtype), (-np.expm1(-age) / age - kept).astype(dtype)


def trace_proteins(levels: Floats, timeline: Timeline, rate: float) -> tuple[Floats, Floats]:
    """Return the (point, delay, regulator) proteins, and the activities that lead to each point."""
    levels, delays = levels[:, None], np.arange(N_DELAYS)[:, None]
    proteins = np.repeat(levels, N_DELAYS, axis=1)
    activities = proteins.copy()
    for stage in timeline.stages[1:]:
        last, age = timeline.previous[stage], rate * timeline.gaps[stage, None, None]
        proteins[stage], activities[stage] = advance_protein(
            proteins[last], levels[last], levels[stage], age, delays
        )
    return proteins, activities


@dataclass(frozen=True)
class Responses:
    """Every term, numbered by curve, then delay, then regulator; one more number means none.

    Attributes
    ----------
    rate : float
        The typical decay rate, which sets the delays.
    n_regulators : int
        The number of regulators.
    low, span : ndarray of shape (n_terms + 1,)
        The range of each term's activity in the training data.
    mean, std : ndarray of shape (n_terms + 1,)
        Those of its curve there.
    slope, bend : ndarray of shape (n_terms + 1,)
        The standardised curve's regression on the activity, and the variance that this leaves.
    """

    rate: float
    n_regulators: int
    low: Floats
    span: Floats
    mean: Floats
    std: Floats
    slope: Floats
    bend: Floats

    @property
    def none(self) -> int:
        """The number that stands in an empty slot."""
        return len(self.low) - 1

    def number(self, regulator: Ints, delay: Ints, kind: Ints) -> Ints:
        """Return the terms with these parts."""
        return (kind * N_DELAYS + delay) * self.n_regulators + regulator

    def parts(self, terms: Ints) -> tuple[Ints, Ints, Ints]:
        """Return each term's regulator, delay and curve."""
        rest, regulator = np.divmod(terms % self.none, self.n_regulators)
        return regulator, rest % N_DELAYS, rest // N_DELAYS


def tabulate(levels: Floats, timeline: Timeline, rate: float) -> tuple[Responses, Floats]:
    """Return the terms of (point, regulator) levels, and their standardised (point, term) values."""
    activity = trace_proteins(levels, timeline, rate)[1].reshape(len(levels), -1)
    low, span = activity.min(axis=0), np.maximum(np.ptp(activity, axis=0), 1e-3)
    position = (activity - low) / span
    values = np.hstack([*(curve(position, kind) for kind in range(N_CURVES)), 0 * levels[:, :1]])
    mean, std = values.mean(axis=0), np.maximum(values.std(axis=0), 1e-3)
    values -= mean
    values /= std
    by_curve = values[:, :-1].reshape(len(levels), N_CURVES, -1)
    correlation = np.einsum("nct,nt->ct", by_curve, by_curve[:, 0]) / len(levels)
    slope = np.append(correlation / np.maximum(activity.std(axis=0), 1e-3), 0)
    bend = np.append(np.clip(1 - correlation**2, 0, 1), 0)
    low, span = np.append(np.tile(low, N_CURVES), 0), np.append(np.tile(span, N_CURVES), 1)
    return Responses(rate, levels.shape[1], low, span, mean, std, slope, bend), values
