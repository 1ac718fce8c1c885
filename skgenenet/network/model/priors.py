"""The priors that all genes share, learnt from all genes together."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from skgenenet.arrays import Floats
from skgenenet.network.model.terms import AT_ONCE, N_CURVES, N_DELAYS

# Each prior below is centred on a fixed guess, which counts as so many observations.
EXPECTED_PARENTS, PARENTS_WEIGHT, MAX_DENSITY = 1.5, 3.0, 0.3
TYPICAL_DECAY, KINETICS_STD, KINETICS_WEIGHT = 0.7, np.array([1.0, 2.0, 2.5]), 4.0
VARIANT_WEIGHT = 3.0
# How many of a regulator's own terms it takes to outweigh the other regulators' habits.
DELAY_LOYALTY, CURVE_LOYALTY = 4.0, 10.0
# The gamma shape of regulators' numbers of targets: the lower, the more a few hubs dominate.
EVENNESS, TYPICAL_EVENNESS = np.geomspace(0.05, 20, 14), 0.3
SHARPENING = 0.7
# The variances, relative to the noise, of an input's effect on a gene in one series.
EFFECT_VARIANCES = np.array([0.0, 10.0, 60.0], np.float32)
# The typical decay rate where genes follow their regulators within a time step.
AT_ONCE_DECAY = 5.0
TEMPER, LEAST_TEMPER = 0.9, 0.25


class Census(NamedTuple):
    """Sums over targets, each averaged over its chains."""

    n_targets: float
    out_degree: Floats  # (regulator,)
    delays: Floats  # (regulator, delay)
    curves: Floats  # (regulator, curve)
    kinetics: Floats  # (3,)
    kinetics_squared: Floats
    effect_levels: Floats  # (effect, level)
    misfit: float  # the mean squared correlation of genes' residuals, over that due to chance
    log_likelihood: float


@dataclass(frozen=True)
class Population:
    """The shared priors, given the latest census.

    With `at_once`, regulators act within the same sample; otherwise after some delay.
    """

    census: Census
    at_once: bool

    @classmethod
    def guess(cls, n_regulators: int, n_effects: int, at_once: bool) -> "Population":
        """Return the priors before any gene has been seen."""
        census = Census(
            n_targets=0,
            out_degree=np.zeros(n_regulators),
            delays=np.zeros((n_regulators, N_DELAYS)),
            curves=np.zeros((n_regulators, N_CURVES)),
            kinetics=np.zeros(3),
            kinetics_squared=np.zeros(3),
            effect_levels=np.zeros((n_effects, len(EFFECT_VARIANCES))),
            misfit=0,
            log_likelihood=0,
        )
        return cls(census, at_once)

    def given(self, parts: list[Census]) -> "Population":
        """Pool the censuses of blocks of targets."""
        return Population(Census._make(map(sum, zip(*parts, strict=True))), self.at_once)

    def log_odds(self, own: Floats) -> Floats:
        """Return the prior log odds of (target, regulator) edges, given the other targets' edges.

        `own` is what these targets gave to the census.
        """
        n_others, degree = max(self.census.n_targets - 1, 0), self.census.out_degree
        parents = (degree.sum() + PARENTS_WEIGHT * EXPECTED_PARENTS) / (
            self.census.n_targets + PARENTS_WEIGHT
        )
        density, evenness = min(parents / len(degree), MAX_DENSITY), self.evenness()
        rate = (np.maximum(degree - own, 0) + evenness) / (n_others + evenness / density)
        return special.logit(np.minimum(rate, 0.99))

    def evenness(self) -> float:
        """Estimate how evenly targets are spread over regulators, from a negative binomial."""
        degree, shape = self.census.out_degree, EVENNESS[:, None]
        mean = degree.mean() + 1e-9
        fit = special.gammaln(degree + shape) - special.gammaln(shape)
        fit += shape * np.log(shape / (shape + mean)) + degree * np.log(mean / (shape + mean))
        weight = special.softmax(fit.sum(axis=1) - 0.5 * np.log(EVENNESS / TYPICAL_EVENNESS) ** 2)
        # Probabilities are smoother than the counts that they stand for, which hides some hubs.
        return SHARPENING * float(np.exp(weight @ np.log(EVENNESS)))

    def delay_weights(self) -> Floats:
        """Return the (regulator, delay) prior weights."""
        weights = _variant_weights(self.census.delays, DELAY_LOYALTY)
        return weights * ((np.arange(N_DELAYS) == AT_ONCE) == self.at_once)

    def curve_weights(self) -> Floats:
        """Return the (regulator, curve) prior weights."""
        return _variant_weights(self.census.curves, CURVE_LOYALTY)

    def effect_weights(self) -> Floats:
        """Return the (effect, level) probabilities of each of `EFFECT_VARIANCES`."""
        counts = self.census.effect_levels + 1
        return counts / counts.sum(axis=1, keepdims=True)

    def kinetics(self) -> tuple[Floats, Floats]:
        """Return the prior mean and standard deviation of a gene's kinetics."""
        n, total = self.census.n_targets, self.census.kinetics
        guess = np.log([AT_ONCE_DECAY if self.at_once else TYPICAL_DECAY, 1, 1])
        mean = (total + guess) / (n + 1)
        scatter = self.census.kinetics_squared - 2 * mean * total + n * mean**2
        return mean, np.sqrt((scatter + KINETICS_WEIGHT * KINETICS_STD**2) / (n + KINETICS_WEIGHT))

    @property
    def merit(self) -> float:
        """The log likelihood, less the price of having had a choice of delays."""
        n_choices = 1 if self.at_once else N_DELAYS - 1
        return float(self.census.log_likelihood - self.census.delays.sum() * np.log(n_choices))

    @property
    def temper(self) -> float:
        """The likelihood's power: below 1, and lower still if genes share unexplained causes."""
        return max(TEMPER / self.misfit, LEAST_TEMPER)

    @property
    def misfit(self) -> float:
        """How many times more the genes' residuals covary than chance explains."""
        return max(self.census.misfit / max(self.census.n_targets, 1), 1.0)


def _variant_weights(counts: Floats, loyalty: float) -> Floats:
    common = counts.sum(axis=0) + VARIANT_WEIGHT
    return counts + loyalty * common / common.sum()
