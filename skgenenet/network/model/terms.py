"""The ways in which a regulator can act: after which delay, and along which curve.

A *term* is one regulator with one delay and one curve. A gene's drive is a sum of a few terms.
"""

from dataclasses import dataclass

import numpy as np

from skgenenet.arrays import Floats, Ints
from skgenenet.timeline import stages

EMPTY = -1
# The inner delays are protein lifetimes, in time steps. The outer two need no protein: the paper's
# one-step map reads the sample before, and the last reads the same sample.
LIFETIMES = np.array([1.0, 0.2, 0.5, 1.2, 3.0, 1.0])
N_DELAYS = len(LIFETIMES)
PREVIOUS_SAMPLE, SAME_SAMPLE = 0, N_DELAYS - 1
# The curves: a line, five switches as molecular binding makes them, and a bump. They are a small
# fixed dictionary, not draws from a Gaussian process.
CENTRES = np.array([0.0, 0.0, 0.2, 0.35, 0.65, 1.0, 0.5], np.float32)
WIDTHS = np.array([1.0, 0.3, 0.2, 0.35, 0.35, 0.35, 0.35], np.float32)
N_CURVES = len(CENTRES)
LINE, BUMP = 0, N_CURVES - 1
# How far a line continues beyond the observed range, in ranges.
MAX_EXTRAPOLATION = 3.0
MIN_SPREAD = 1e-3


@dataclass(frozen=True)
class TermLibrary:
    """Every term, numbered by curve, then delay, then regulator.

    Attributes
    ----------
    start : ndarray of shape (n_regulators,)
        The activity that is taken to have led to the start of any series.
    low, span : ndarray of shape (n_delays * n_regulators,)
        The range of each activity in the training data.
    mean, std : ndarray of shape (n_terms,)
        Those of each curve there.
    slope, nonlinearity : ndarray of shape (n_terms,)
        The standardised curve's regression on the activity, and the variance that this leaves.
    """

    start: Floats
    low: Floats
    span: Floats
    mean: Floats
    std: Floats
    slope: Floats
    nonlinearity: Floats

    @classmethod
    def learn(cls, levels: Floats, gaps: Floats, neutral: bool) -> tuple["TermLibrary", Floats]:
        """Return the library of (regulator, point) levels, and its (term, point) values."""
        # What drove a series to its start was not seen, and a start cannot tell cause from effect.
        start = levels[:, gaps == 0].mean(axis=1) + (0 if neutral else np.nan)
        activity = _activities(levels, levels, gaps, start)
        low, span = activity.min(axis=1), np.maximum(np.ptp(activity, axis=1), MIN_SPREAD)
        position = (activity - low[:, None]) / span[:, None]
        curves = np.stack([_curve(position, np.array(kind)) for kind in range(N_CURVES)])
        mean, std = curves.mean(axis=2), np.maximum(curves.std(axis=2), MIN_SPREAD)
        curves -= mean[..., None]
        curves /= std[..., None]
        correlation = np.vecdot(curves, curves[LINE]) / len(gaps)
        slope = correlation / np.maximum(activity.std(axis=1), MIN_SPREAD)
        by_term = (x.ravel() for x in (mean, std, slope, np.clip(1 - correlation**2, 0, 1)))
        return cls(start, low, span, *by_term), curves.reshape(-1, len(gaps))

    @property
    def n_regulators(self) -> int:
        """The number of regulators."""
        return len(self.start)

    def number(self, regulator: Ints, delay: Ints | int, curve: Ints | int) -> Ints:
        """Return the terms with these parts."""
        return (curve * N_DELAYS + delay) * self.n_regulators + regulator

    def parts(self, terms: Ints) -> tuple[Ints, Ints, Ints]:
        """Return each term's regulator, delay and curve."""
        rest, regulator = np.divmod(terms, self.n_regulators)
        return regulator, rest % N_DELAYS, rest // N_DELAYS

    def at_activity(self, terms: Ints, activity: Floats) -> Floats:
        """Return the values of terms at (term, column) activities."""
        terms = terms[:, None]
        curve, at = np.divmod(terms, len(self.low))
        values = _curve((activity - self.low[at]) / self.span[at], curve)
        return (values - self.mean[terms]) / self.std[terms]

    def along(self, terms: Ints, levels: Floats, ends: Floats, gaps: Floats) -> Floats:
        """Return (term, point) values along series of (regulator, point) levels.

        Each point's value supposes that the step to it ends at `ends`, so that a prediction need
        not see the levels at its own point.
        """
        activity = _activities(levels, ends, gaps, self.start)
        return self.at_activity(terms, activity[terms % len(self.low)])


def advance_protein(
    protein: Floats, before: Floats, after: Floats, gap: Floats | float, delay: Ints
) -> tuple[Floats, Floats]:
    """Follow an mRNA that moves evenly from `before` to `after` over a time `gap`.

    Returns the protein at the end, and the activity that has acted on a typical target by then.
    """
    decay_factor, early = _step_weights(gap / LIFETIMES[delay])
    end = decay_factor * protein + early * before + (1 - decay_factor - early) * after
    decay_factor, early = _step_weights(np.maximum(gap, 1e-3))
    mean = end + early / (1 - decay_factor) * (protein - end)
    return end, np.where(
        delay == PREVIOUS_SAMPLE, before, np.where(delay == SAME_SAMPLE, after, mean)
    )


def _step_weights(age: Floats) -> tuple[Floats, Floats]:
    """For z' = v - z and v linear in time: the weights of the first z and the first v."""
    age = np.maximum(age, 1e-9, dtype=float)
    decay_factor = np.exp(-age)
    return decay_factor.astype(np.float32), (-np.expm1(-age) / age - decay_factor).astype(
        np.float32
    )


def protein_levels(levels: Floats, gaps: Floats) -> Floats:
    """Return the (delay, regulator, point) proteins of (regulator, point) levels."""
    proteins, delays = np.tile(levels, (N_DELAYS, 1, 1)), np.arange(N_DELAYS)[:, None, None]
    for left, reached in stages(gaps == 0):
        step = levels[:, left], levels[:, reached], gaps[reached]
        proteins[..., reached] = advance_protein(proteins[..., left], *step, delays)[0]
    return proteins


def _activities(levels: Floats, ends: Floats, gaps: Floats, start: Floats) -> Floats:
    """Return the activity that leads to each point, with a row per delay and regulator."""
    earlier = (np.roll(x, 1, axis=-1) for x in (protein_levels(levels, gaps), levels))
    activity = advance_protein(*earlier, ends, gaps, np.arange(N_DELAYS)[:, None, None])[1]  # type: ignore
    activity[:SAME_SAMPLE, :, gaps == 0] = np.where(
        np.isnan(start[:, None]), ends[:, gaps == 0], start[:, None]
    )
    return activity.reshape(-1, len(gaps))


def _curve(position: Floats, kind: Ints) -> Floats:
    """Evaluate curves at positions that run from 0 to 1 over the observed range."""
    switch = np.tanh((position - CENTRES[kind]) / WIDTHS[kind])
    if (kind == BUMP).any():
        switch = np.where(kind == BUMP, 1 - switch * switch, switch)
    if (kind == LINE).any():
        switch = np.where(
            kind == LINE, position.clip(-MAX_EXTRAPOLATION, 1 + MAX_EXTRAPOLATION), switch
        )
    return switch
