"""The ways in which a regulator can act: after which delay, and along which curve.

A *term* is one regulator with one delay and one curve. A gene's drive is a sum of a few terms.
"""

from dataclasses import dataclass

import numpy as np

from skgenenet.arrays import Floats, Ints
from skgenenet.timeline import Timeline

# The inner delays are protein lifetimes, in time steps. The outer two need no protein: the paper's
# one-step map reads the sample before, and the last reads the same sample.
LIFETIMES = np.array([1.0, 0.2, 0.5, 1.2, 3.0, 1.0])
N_DELAYS = len(LIFETIMES)
ONE_STEP, AT_ONCE = 0, N_DELAYS - 1
# The curves: the linear kernel's line, five switches, and a bump. Sums of bumps make up the
# squared-exponential kernel; the switches are those sums that molecular binding makes likely.
CENTRES = np.array([0.0, 0.0, 0.2, 0.35, 0.65, 1.0, 0.5])
WIDTHS = np.array([1.0, 0.3, 0.2, 0.35, 0.35, 0.35, 0.35])
N_CURVES = len(CENTRES)
LINE, BUMP = 0, N_CURVES - 1
# How far a line continues beyond the observed range, in ranges.
REACH = 3.0


def curve(position: Floats, kind: Ints | int) -> Floats:
    """Evaluate curves at positions that run from 0 to 1 over the observed range."""
    centre, width = CENTRES.astype(position.dtype)[kind], WIDTHS.astype(position.dtype)[kind]
    switch = np.tanh((position - centre) / width)
    bent = np.where(kind == BUMP, 1 - switch * switch, switch)
    return np.where(kind == LINE, np.clip(position, -REACH, 1 + REACH), bent)


def advance_protein(
    protein: Floats, before: Floats, after: Floats, gap: Floats, delay: Ints
) -> tuple[Floats, Floats]:
    """Follow an mRNA that moves evenly from `before` to `after` over a time `gap`.

    Returns the protein at the end, and the activity that a typical target has felt by then.
    """
    kept, early = _weights(gap / LIFETIMES[delay], before.dtype)
    end = kept * protein + early * before + (1 - kept - early) * after
    kept, early = _weights(np.maximum(gap, 1e-3), before.dtype)
    felt = end + early / (1 - kept) * (protein - end)
    return end, np.where(delay == ONE_STEP, before, np.where(delay == AT_ONCE, after, felt))


def _weights(age: Floats, dtype: np.dtype) -> tuple[Floats, Floats]:
    """For z' = v - z and v linear in time: the weights of the first z and the first v."""
    age = np.maximum(age, 1e-9)
    kept = np.exp(-age)
    return kept.astype(dtype), (-np.expm1(-age) / age - kept).astype(dtype)


def _activities(levels: Floats, timeline: Timeline) -> Floats:
    """Return the (point, delay, regulator) activities that lead to each point."""
    levels, delays = levels[:, None], np.arange(N_DELAYS)[:, None]
    proteins = np.repeat(levels, N_DELAYS, axis=1)
    activities = proteins.copy()
    for stage in timeline.stages[1:]:
        last, gap = timeline.previous[stage], timeline.gaps[stage, None, None]
        proteins[stage], activities[stage] = advance_protein(
            proteins[last], levels[last], levels[stage], gap, delays
        )
    # What drove a series to its start was not seen, and the start cannot tell cause from effect.
    starts = activities[timeline.stages[0], :AT_ONCE]
    starts[:] = starts.mean(axis=0)
    return activities


@dataclass(frozen=True)
class Responses:
    """Every term, numbered by curve, then delay, then regulator; one more number means none.

    Attributes
    ----------
    n_regulators : int
        The number of regulators.
    low, span : ndarray of shape (n_terms + 1,)
        The range of each term's activity in the training data.
    mean, std : ndarray of shape (n_terms + 1,)
        Those of its curve there.
    slope, bend : ndarray of shape (n_terms + 1,)
        The standardised curve's regression on the activity, and the variance that this leaves.
    """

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


def tabulate(levels: Floats, timeline: Timeline) -> tuple[Responses, Floats]:
    """Return the terms of (point, regulator) levels, and their standard (point, term) values."""
    activity = _activities(levels, timeline).reshape(len(levels), -1)
    low, span = activity.min(axis=0), np.maximum(np.ptp(activity, axis=0), 1e-3)
    position = (activity - low) / span
    values = np.hstack([*(curve(position, kind) for kind in range(N_CURVES)), 0 * levels[:, :1]])
    mean, std = values.mean(axis=0), np.maximum(values.std(axis=0), 1e-3)
    values -= mean
    values /= std
    by_curve = values[:, :-1].reshape(len(levels), N_CURVES, -1)
    correlation = np.einsum("nct,nt->ct", by_curve, by_curve[:, LINE]) / len(levels)
    slope = correlation / np.maximum(activity.std(axis=0), 1e-3)
    slope, bend = (np.pad(x.ravel(), (0, 1)) for x in (slope, np.clip(1 - correlation**2, 0, 1)))
    low, span = (np.resize(x, values.shape[1]) for x in (low, span))
    return Responses(levels.shape[1], low, span, mean, std, slope, bend), values
