"""Search for the set of relevances to keep above 0.

A lognormal prior never lets a relevance reach 0, and a climb never leaves its hill. So the search
alternates climbs with jumps, and keeps a jump if it raises the *merit*: the log posterior, less a
charge for each input and each relevance in use.
"""

from collections.abc import Iterator
from itertools import product, takewhile

import numpy as np

from skgenenet.arrays import Floats, Ints
from skgenenet.gp.covariance import AMPLITUDE, NOISE, split
from skgenenet.gp.likelihood import Likelihood
from skgenenet.gp.optimise import Climber, Point
from skgenenet.gp.priors import Prior
from skgenenet.gp.screening import screen
from skgenenet.gp.sparse_likelihood import SparseLikelihood

# Gains in log posterior at which a climb stops: before pruning, and to decide a close case.
ROUGH = 0.3
_FINE = 0.05
# The charges, in units of log likelihood.
_INPUT_CHARGE = 1.0
_LINEAR_CHARGE = 0.5
_NONLINEAR_CHARGE = 1.5
# A removal that loses less merit than this may still win once the rest has adjusted.
_MARGIN = 3.0
# Relevances whose estimated loss is below this are dropped together.
_WEAK_LOSS = 0.5
# A relevance is revived if its estimated gain is this share of its charge.
_REVIVAL_SHARE = 0.5
# The most height for each row that an escape or a swap may lose at its start.
_JUMP_LOSS = 0.1
# A relevance that changes no digit of K, but has derivatives.
_TRACE = 1e-30
# The most inputs that one jump tries.
_MOST_TRIED = 10
_FEW_ROWS = 40
_LOUD_NOISE = 0.05
# With this many rows, the costlier jumps are left to a subset of them.
MANY_ROWS = 500


class Search(Climber):
    """A `Climber` that can also switch relevances off and on."""

    likelihood: Likelihood | SparseLikelihood

    def __init__(
        self, likelihood: Likelihood | SparseLikelihood, prior: Prior, max_iter: int, prune: bool
    ) -> None:
        super().__init__(likelihood, prior, max_iter)
        self.prunes = prune
        self.free = prior.upper > prior.lower
        self.n_inputs = d = likelihood.X.shape[1]
        # The more inputs there are to pick from, the likelier it is that one fits by chance.
        k = np.arange(1, d + 1)
        charges = _INPUT_CHARGE + np.maximum(np.log((d - k + 1) / k), 0)
        self._input_charges = np.concatenate([[0], charges.cumsum()])

    def charge(self, values: Floats) -> float:
        """Return the charge for the inputs and relevances in use."""
        linear, nonlinear = split(values) > 0
        return self.prunes * float(
            self._input_charges[np.count_nonzero(linear | nonlinear)]
            + _LINEAR_CHARGE * np.count_nonzero(linear)
            + _NONLINEAR_CHARGE * np.count_nonzero(nonlinear)
        )

    def merit(self, point: Point | None) -> float:
        """Return the log posterior less the charge."""
        return -np.inf if point is None else point.height - self.charge(point.values)

    def improve(self, point: Point) -> Point:
        """Prune, then jump for as long as a jump leads to a better place."""
        point = self._prune(point)
        n = len(self.likelihood.y)
        jumps = [self._escape] + [self._roughen] * (n < _FEW_ROWS) + [self._swap] * (n < MANY_ROWS)
        if self.prunes:
            jumps = [self._revive, *jumps, self._straighten]
        while not self.exhausted:
            for jump in jumps:
                if (start := jump(point)) is None:
                    continue
                # Pruning can give back the charge for what the jump added, but no height.
                least = self.merit(point) + min(self.charge(start), self.charge(point.values))
                other = self.climb(start, ROUGH)
                if other is None or other.height < least - _MARGIN:
                    continue
                if self.merit(other := self._prune(other)) > self.merit(point) + ROUGH:
                    point = other
                    break
            else:
                break
        return point

    def _prune(self, point: Point) -> Point:
        while self.prunes and (other := self._drop_weak(point) or self._drop_singly(point)):
            point = other
        return point

    def _drop_weak(self, point: Point) -> Point | None:
        """Drop together the relevances that, by their derivatives, will not be missed."""
        losses = self._losses(point)
        weak = np.argsort(losses)[: np.count_nonzero(losses < _WEAK_LOSS)]
        while len(weak):
            trial = self._without(point.values, weak)
            if self._merit_at(trial) > self.merit(point):
                return self.climb(trial, ROUGH)
            weak = weak[: len(weak) // 2]  # Correlated inputs can spare each other, but not all.
        return None

    def _drop_singly(self, point: Point) -> Point | None:
        """Make the removals that pay at once, or else refit after the most promising."""
        best = self.merit(point)
        trials = [(self._merit_at(trial), trial) for trial in self._removals(point)]
        trials.sort(key=lambda pair: -pair[0])
        if trials and trials[0][0] > best:
            best, values = trials[0]
            for _, trial in takewhile(lambda pair: pair[0] > self.merit(point), trials[1:]):
                both = self._without(np.where(trial != point.values, trial, values), [])
                if (
                    self.charge(both) < self.charge(values)
                    and (merit := self._merit_at(both)) > best
                ):
                    best, values = merit, both
            return self.climb(values, _FINE)
        for merit, trial in trials[:2]:
            if merit > best - _MARGIN:
                other = self.climb(trial, _FINE, target=best + self.charge(trial))
                if self.merit(other) > best:
                    return other
        return None

    def _removals(self, point: Point) -> Iterator[Floats]:
        """Yield the parameters without one relevance or input, unless it is clearly needed."""
        values, charge = point.values, self.charge(point.values)
        losses = self._losses(point)
        for j in np.flatnonzero(split(values * self.free).any(axis=0)).tolist():
            linear, nonlinear = 3 + j, 3 + self.n_inputs + j
            for dropped in ([linear], [nonlinear], [linear, nonlinear]):
                trial = self._without(values, dropped)
                if losses[dropped].sum() > charge - self.charge(trial) + _MARGIN:
                    continue
                if dropped == [nonlinear] and self.free[linear] and not values[linear]:
                    # At a long length scale, the nonlinear part is a linear one in disguise.
                    straight = trial.copy()
                    straight[linear] = min(values[AMPLITUDE] * values[nonlinear], 0.3)
                    yield self.prior.clip(straight)
                yield trial

    def _losses(self, point: Point) -> Floats:
        """Estimate the log likelihood lost without each relevance; infinite if it cannot go."""
        used = point.values > 0
        slope, information = np.zeros((2, len(used)))
        slope[used], information[used] = point.gradient, np.vecdot(point.root.T, point.root.T)
        losses = slope + information
        # A linear relevance changes K by rank one, so its loss is exact.
        g, h = split(slope)[0], split(information)[0]
        fit = g + np.sqrt(g**2 + 2 * h)
        slack = np.maximum(1 - fit + 2 * g, 1e-12)
        split(losses)[0] = 0.5 * (fit / slack + np.log(slack))
        losses[~(used & self.free)] = losses[: NOISE + 1] = np.inf
        return losses

    def _revive(self, point: Point) -> Floats | None:
        """Switch on the relevances at 0 that the gradient asks for."""
        absent = self.free & (point.values == 0)
        absent[AMPLITUDE] = False
        split(absent)[1] &= point.values[AMPLITUDE] > 0
        places = np.flatnonzero(absent)
        gains, sizes = np.zeros((2, len(absent)))
        batch = max(64, len(self.likelihood.y) // 2)  # Bounds the memory, whatever the inputs.
        for first in range(0, len(places), batch):
            probed, probe = places[first : first + batch], point.values.copy()
            probe[probed] = _TRACE
            if not np.isfinite(self.likelihood.value(probe)):
                return None
            gradient, root = self.likelihood.derivatives()
            new = probe[probe > 0] == _TRACE
            slope = np.maximum(gradient[new], 0)
            step = slope / (np.vecdot(root.T, root.T)[new] + 1e-300)
            gains[probed], sizes[probed] = 0.5 * slope * step, _TRACE * step
        values, charge = point.values.copy(), self.charge(point.values)
        for place in np.argsort(-gains)[:_MOST_TRIED]:
            trial = point.values.copy()
            trial[place] = 1.0
            # Seen from 0, a parabola understates both the gain and the best size.
            if gains[place] > max(_REVIVAL_SHARE * (self.charge(trial) - charge), ROUGH):
                values[place] = min(3 * sizes[place], 1.0)
        return values if (values != point.values).any() else None

    def shortened(self, point: Point) -> Floats | None:
        """Shorten the length scales along which the residuals still have structure."""
        if not np.isfinite(self.likelihood.value(point.values)):
            return None
        suggested = screen(self.likelihood.X, self.likelihood.gamma)[0] * split(self.free)[1]
        values = point.values.copy()
        nonlinear = split(values)[1]
        if not (suggested > 2 * nonlinear).any():
            return None
        np.maximum(nonlinear, suggested, out=nonlinear)
        values[AMPLITUDE] = min(max(values[AMPLITUDE], values[NOISE]), 1.0) or 1.0
        values[NOISE] /= 2
        return values

    def _escape(self, point: Point) -> Floats | None:
        """Jump to the `shortened` length scales, unless they plainly fit worse."""
        if (values := self.shortened(point)) is None:
            return None
        # Where the structure is real, even this rough guess fits nearly as well.
        least = point.height - _MARGIN - _JUMP_LOSS * len(self.likelihood.y)
        return values if self.height(self.prior.clip(values)) > least else None

    def _roughen(self, point: Point) -> Floats | None:
        """Try the noise as a wiggly function of each input, where rows are too few to screen."""
        if point.values[NOISE] < _LOUD_NOISE or not self.free[NOISE]:
            return None
        best, height = None, point.height - _MARGIN
        inputs = np.flatnonzero(split(self.free)[1])
        for j, relevance in product(inputs if len(inputs) <= _MOST_TRIED else [], (2.0, 15.0)):
            trial = point.values.copy()
            trial[AMPLITUDE] = min(trial[AMPLITUDE] + trial[NOISE], 1.0)
            trial[NOISE] /= 10
            split(trial)[1, j] += relevance
            if (other := self.height(trial := self.prior.clip(trial))) > height:
                best, height = trial, other
        return best

    def _swap(self, point: Point) -> Floats | None:
        """Exchange a short and a long length scale: dependent inputs can take each other's role."""
        n, nonlinear = len(self.likelihood.y), split(point.values * self.free)[1]
        order = np.argsort(-nonlinear)[: min(np.count_nonzero(nonlinear), _MOST_TRIED)]
        best, lowest_rate = None, np.inf
        for i in order[:3]:
            for j in order[nonlinear[i] > 3 * nonlinear[order] + 0.01]:
                trial = point.values.copy()
                split(trial)[1, [i, j]] = nonlinear[[j, i]]
                loss = point.height - self.height(trial)
                # Two long length scales swap at no loss, and to no end.
                if loss < _JUMP_LOSS * n and (rate := loss / nonlinear[i]) < lowest_rate:
                    best, lowest_rate = trial, rate
                if loss > n:  # No other input can stand in for this one.
                    break
        return best

    def _straighten(self, point: Point) -> Floats | None:
        """Replace the whole nonlinear part by linear terms, if least squares says it could pay."""
        nonlinear = 3 + self.n_inputs + np.arange(self.n_inputs)
        values = self._without(point.values, nonlinear[self.free[nonlinear]])
        if values[AMPLITUDE] or not point.values[AMPLITUDE]:
            return None
        few = 4 * self.n_inputs < len(self.likelihood.y)
        used = (split(point.values).any(axis=0) | few) & split(self.free)[0]
        X, y = self.likelihood.X[:, used], self.likelihood.y
        slopes = np.linalg.lstsq(X, y)[0]
        noise = np.mean((y - X @ slopes) ** 2) + 1e-12
        if -0.5 * len(y) * (np.log(2 * np.pi * noise) + 1) < self.merit(point):
            return None
        split(values)[0, used] = (slopes**2).clip(1e-6, 1.0)
        values[NOISE] = max(noise, values[NOISE]) if values[NOISE] else 0.0
        return values

    def _merit_at(self, values: Floats) -> float:
        return self.height(values) - self.charge(values)

    def _without(self, values: Floats, dropped: Ints | list[int]) -> Floats:
        """Set relevances to 0, and the amplitude with the last nonlinear one."""
        values = values.copy()
        values[dropped] = 0
        if self.free[AMPLITUDE] and not split(values)[1].any():
            values[AMPLITUDE] = 0
        return values
