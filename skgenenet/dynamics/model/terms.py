"""The ways in which a regulator can act: after which delay, and along which curve.

A gene's drive is a sum of a few *terms*. A plain term is one regulator with one delay and one
curve. A product term, for an interaction, multiplies one regulator's switch by its *partner*:
another's, or an input.

Plain terms and inputs are the rows of one table of values. A plain term's number is its row. A
product adds (1 + its partner's row) times the number of rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from skgenenet.arrays import Floats, Ints
from skgenenet.base.standardisation import Standardisation
from skgenenet.base.timeline import stages
from skgenenet.dynamics.design import Design
from skgenenet.dynamics.model.compilation import inner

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
LINE, SWITCH, BUMP = 0, 3, N_CURVES - 1
# How far a line continues beyond the observed range, in ranges.
MAX_EXTRAPOLATION = 3.0
MIN_SPREAD = 1e-3


@dataclass(frozen=True)
class TermLibrary:
    """Every plain term, numbered by curve, then delay, then regulator.

    Attributes
    ----------
    start : ndarray of shape (n_regulators,)
        The mean level at the starts of the series.
    low, span : ndarray of shape (n_delays * n_regulators,)
        The range of each activity in the training data.
    mean, std : ndarray of shape (n_terms,)
        Those of each curve there.
    slope, nonlinearity : ndarray of shape (n_terms,)
        The standardised curve's regression on the activity, and the variance that this leaves.
    inputs : Standardisation
        Of the inputs, whose rows follow those of the terms.
    """

    start: Floats
    low: Floats
    span: Floats
    mean: Floats
    std: Floats
    slope: Floats
    nonlinearity: Floats
    inputs: Standardisation

    @classmethod
    def learn(cls, levels: Floats, design: Design) -> tuple[TermLibrary, Floats]:
        """Return the library of (regulator, point) levels, and the table of values."""
        gaps, inputs = design.gaps, design.inputs
        start = (levels[:, gaps == 0].sum(axis=1) / max((gaps == 0).sum(), 1)).astype(np.float32)
        activity = _activities(levels, levels, design, start)
        low, span = activity.min(axis=1), np.maximum(np.ptp(activity, axis=1), MIN_SPREAD)
        position = (activity - low[:, None]) / span[:, None]
        of_inputs = Standardisation.of(inputs.T)
        by_curve = (_curve(position, np.array(kind)) for kind in range(N_CURVES))
        rows = np.vstack([*by_curve, of_inputs.apply(inputs.T).T], dtype=np.float32)
        curves = rows[: N_CURVES * len(position)].reshape(N_CURVES, *position.shape)
        mean, std = curves.mean(axis=2), np.maximum(curves.std(axis=2), MIN_SPREAD)
        curves -= mean[..., None]
        curves /= std[..., None]
        correlation = np.vecdot(curves, curves[LINE]) / len(gaps)
        slope = correlation / np.maximum(activity.std(axis=1), MIN_SPREAD)
        nonlinearity = np.clip(1 - correlation**2, 0, 1)
        by_term = mean.ravel(), std.ravel(), slope.ravel(), nonlinearity.ravel()
        return cls(start, low, span, *by_term, of_inputs), rows

    @property
    def n_regulators(self) -> int:
        """The number of regulators."""
        return len(self.start)

    @property
    def n_plain(self) -> int:
        """The number of plain terms, which is the row of the first input."""
        return len(self.mean)

    @property
    def n_rows(self) -> int:
        """The number of plain terms and inputs."""
        return self.n_plain + len(self.inputs.centre)

    def number(self, regulator: Ints, delay: Ints | int, curve: Ints | int) -> Ints:
        """Return the terms with these parts."""
        return (curve * N_DELAYS + delay) * self.n_regulators + regulator

    def parts(self, terms: Ints) -> tuple[Ints, Ints, Ints]:
        """Return each term's regulator, delay and curve."""
        rest, regulator = np.divmod(terms % self.n_rows, self.n_regulators)
        return regulator, rest % N_DELAYS, rest // N_DELAYS

    def product(self, terms: Ints, partners: Ints) -> Ints:
        """Return the products of plain terms and the rows `partners`."""
        return terms + self.n_rows * (1 + partners)

    def partner_regulators(self, terms: Ints) -> Ints:
        """Return the regulator of each term's partner; -1 if it has none, or that is an input."""
        row = factors_of(terms, self.n_rows)[1]
        return np.where((row >= 0) & (row < self.n_plain), row % self.n_regulators, -1)

    def shapes(self, terms: Ints) -> tuple[Floats, Floats]:
        """Return the terms' `slope` and `nonlinearity`. A product has no slope on average."""
        row, partner = factors_of(terms, self.n_rows)
        return self.slope[row] * (partner < 0), np.where(partner < 0, self.nonlinearity[row], 1)

    def plain_terms(self, terms: Ints) -> Ints:
        """Return the plain term in each of `terms`, and then those that are their partners."""
        row, partner = factors_of(terms, self.n_rows)
        return np.r_[row, partner[self.partner_regulators(terms) >= 0]]

    def evaluator(self, terms: Ints) -> Callable[[Floats, Floats], Floats]:
        """Return the map from their `plain_terms`' activities and inputs to the terms' values."""
        plain = self.plain_terms(terms)[:, None]
        curve, at = np.divmod(plain, len(self.low))
        low, span, mean, std = self.low[at], self.span[at], self.mean[plain], self.std[plain]
        with_regulator = np.flatnonzero(self.partner_regulators(terms) >= 0)
        of_input = factors_of(terms, self.n_rows)[1] - self.n_plain
        with_input = np.flatnonzero(of_input >= 0)

        def evaluate(activity: Floats, inputs: Floats) -> Floats:
            values = (_curve((activity - low) / span, curve) - mean) / std
            values, partners = np.split(values, [len(terms)])
            values[with_regulator] *= partners
            values[with_input] *= self.inputs.apply(inputs.T).T[of_input[with_input]]
            return values

        return evaluate

    def along(self, terms: Ints, levels: Floats, ends: Floats, design: Design) -> Floats:
        """Return (term, point) values along series of (regulator, point) levels.

        Each point's value supposes that the step to it ends at `ends`, so that a prediction need
        not see the levels at its own point.
        """
        activity = _activities(levels, ends, design, self.start)
        return self.evaluator(terms)(
            activity[self.plain_terms(terms) % len(self.low)], design.inputs
        )


@inner
def factors_of(terms: Any, n_rows: int) -> tuple[Any, Any]:
    """Return each term's row and its partner's, which is negative if it has none."""
    return terms % n_rows, terms // n_rows - 1


def look_up(terms: Ints, values: Floats) -> Floats:
    """Return the (term, point) values of any terms, from the table of values."""
    row, partner = factors_of(terms, len(values))
    found = values[row]
    found[partner >= 0] *= values[partner[partner >= 0]]
    return found


def advance_protein(
    protein: Floats, before: Floats, after: Floats, gap: Floats | float, delay: Ints
) -> tuple[Floats, Floats]:
    """Follow an mRNA that moves evenly from `before` to `after` over a time `gap`.

    Returns the protein at the end, and the activity that has acted on a typical target by then.
    """
    if np.ndim(gap):
        decay_factor, early = _step_weights(gap / LIFETIMES[delay])
    else:
        decay_factor, early = (weights[delay] for weights in _step_weights(gap / LIFETIMES))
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
    for left, reached in stages((gaps == 0) | np.isinf(gaps)):
        step = levels[:, left], levels[:, reached], gaps[reached]
        proteins[..., reached] = advance_protein(proteins[..., left], *step, delays)[0]
    return proteins


def _activities(levels: Floats, ends: Floats, design: Design, start: Floats) -> Floats:
    """Return the activity that leads to each point, with a row per delay and regulator."""
    gaps = design.gaps
    earlier = (np.roll(x, 1, axis=-1) for x in (protein_levels(levels, gaps), levels))
    activity = advance_protein(*earlier, ends, gaps, np.arange(N_DELAYS)[:, None, None])[1]  # type: ignore
    # What drove a series to its start was not seen, unless it started at rest.
    apart = ends[:, gaps == 0] - start[:, None]
    activity[:SAME_SAMPLE, :, gaps == 0] = start[:, None] + design.persistence * apart
    activity[..., np.isinf(gaps)] = ends[:, np.isinf(gaps)]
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
