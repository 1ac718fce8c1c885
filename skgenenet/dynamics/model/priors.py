"""Every prior of the model. Those that genes share are learnt from all genes, by empirical Bayes.

A gene's set of terms has the prior weight

    product over its regulators of their odds
    x `repeat_odds` to the power of (its plain terms - its regulators)
    x `product_odds` for each product term
    x each term's probability among its regulators' delays and curves.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from skgenenet.arrays import Floats, Ints
from skgenenet.dynamics.design import Design
from skgenenet.dynamics.model.gene import GeneFilter, GeneParameters
from skgenenet.dynamics.model.settings import Settings
from skgenenet.dynamics.model.terms import N_CURVES, N_DELAYS, PREVIOUS_SAMPLE, SAME_SAMPLE

DEGREE_SHAPES = np.geomspace(0.05, 20, 14)
# Known and excluded edges get log odds that no evidence overturns.
CERTAIN = 1e4
MIN_RIDGE = 1e-3


class SufficientStatistics(NamedTuple):
    """Sums over targets, each averaged over its chains.

    Attributes
    ----------
    n_targets : float
    out_degree : ndarray of shape (n_regulators,)
        The expected number of targets.
    delays, curves : ndarray of shape (n_regulators, n_delays or n_curves)
        The number of terms of each kind.
    kinetics, kinetics_squared : ndarray of shape (3,)
    effect_classes : ndarray of shape (n_effects, n_classes)
    residual_covariation : float
        The mean squared correlation of genes' residuals, over that due to chance.
    log_likelihood : float
    """

    n_targets: float
    out_degree: Floats
    delays: Floats
    curves: Floats
    kinetics: Floats
    kinetics_squared: Floats
    effect_classes: Floats
    residual_covariation: float
    log_likelihood: float


@dataclass(frozen=True)
class Priors:
    """The priors, given the latest statistics of all genes.

    With `same_sample`, regulators act within the same sample; otherwise after some delay.
    """

    settings: Settings
    statistics: SufficientStatistics
    same_sample: bool

    @classmethod
    def initial(
        cls, settings: Settings, n_regulators: int, n_effects: int, same_sample: bool
    ) -> Priors:
        """Return the priors before any gene has been seen."""
        statistics = SufficientStatistics(
            n_targets=0,
            out_degree=np.zeros(n_regulators),
            delays=np.zeros((n_regulators, N_DELAYS)),
            curves=np.zeros((n_regulators, N_CURVES)),
            kinetics=np.zeros(3),
            kinetics_squared=np.zeros(3),
            effect_classes=np.zeros((n_effects, len(settings.effect_variances))),
            residual_covariation=0,
            log_likelihood=0,
        )
        return cls(settings, statistics, same_sample)

    def edge_log_odds(self, own: Floats, beliefs: Floats) -> Floats:
        """Return the prior log odds of (target, regulator) edges, given the other targets' edges.

        Each regulator has a gamma-distributed rate of targets. `own` is what these targets gave to
        the statistics. The user's `beliefs` take precedence where they are not NaN.
        """
        settings, (n_targets, degree, *_) = self.settings, self.statistics
        weight = settings.parents_concentration
        parents = (degree.sum() + weight * settings.expected_parents) / (n_targets + weight)
        density = min(float(parents) / len(degree), settings.max_density)
        shape = self._degree_shape() if settings.hub_prior else 1e9
        rate = (np.maximum(degree - own, 0) + shape) / (max(n_targets - 1, 0) + shape / density)
        probability = np.where(np.isnan(beliefs), np.minimum(rate, 0.99), beliefs)
        return np.clip(special.logit(probability), -CERTAIN, CERTAIN)

    def _degree_shape(self) -> float:
        """Estimate the shape of those rates, from the negative binomial of the out-degrees."""
        degree, shape = self.statistics.out_degree, DEGREE_SHAPES[:, None]
        mean = degree.mean() + 1e-9
        fit = special.gammaln(degree + shape) - special.gammaln(shape)
        fit += shape * np.log(shape / (shape + mean)) + degree * np.log(mean / (shape + mean))
        log_prior = -0.5 * np.log(DEGREE_SHAPES / self.settings.typical_degree_shape) ** 2
        weights = special.softmax(fit.sum(axis=1) + log_prior)
        return float(np.exp(weights @ np.log(DEGREE_SHAPES)))

    def delay_weights(self) -> Floats:
        """Return the (regulator, delay) prior weights."""
        weights = self._variant_weights(self.statistics.delays, self.settings.delay_concentration)
        delay = np.arange(N_DELAYS)
        allowed = (delay == SAME_SAMPLE) == self.same_sample
        return weights * (allowed if self.settings.protein_delays else delay == PREVIOUS_SAMPLE)

    def curve_weights(self) -> Floats:
        """Return the (regulator, curve) prior weights."""
        return self._variant_weights(self.statistics.curves, self.settings.curve_concentration)

    def _variant_weights(self, counts: Floats, concentration: float) -> Floats:
        """A hierarchical Dirichlet: each regulator's habits, shrunk towards those of all."""
        common = counts.sum(axis=0) + self.settings.variant_concentration
        return counts + concentration * common / common.sum()

    def ridges(self, design: Design, parameters: GeneParameters, n_terms: int) -> Floats:
        """Return each unit's noise over the variances of its coefficients' Gaussian priors.

        The columns are those of a `Regression`, so the first, the gene itself, gets none.
        """
        settings, n_inputs = self.settings, len(design.fixed) - 1 - design.n_factors
        variances = np.full(
            (len(parameters.noise), 1 + len(design.fixed) + n_terms), settings.term_variance
        )
        variances[:, :2] = 1e9, settings.basal_variance
        variances[:, 2 : 2 + n_inputs] = self._input_variances(parameters, n_inputs)
        variances[:, 2 + n_inputs : -n_terms] = 1  # The shared factors come scaled.
        return np.maximum(parameters.noise, MIN_RIDGE * settings.term_variance)[:, None] / variances

    def _input_variances(self, parameters: GeneParameters, n_inputs: int) -> Floats:
        """Most effects are small, but a few are not, as under a Cauchy prior.

        So an effect widens its own prior, and so do large effects in single series.
        """
        variance = self.settings.input_variance
        if not self.settings.heavy_tailed_inputs:
            return np.full(1, variance)
        common = parameters.coefficients[:, 1 : 1 + n_inputs] ** 2
        in_series = effect_variances(self.settings, parameters.effect_classes[..., :n_inputs])
        of_their_mean = in_series.mean(axis=1) * parameters.noise[:, None] / in_series.shape[1]
        return (variance + common) / 2 + of_their_mean

    def filter(self, design: Design, parameters: GeneParameters) -> GeneFilter:
        """Return the likelihood under these kinetics and the Gaussian priors of the effects."""
        variances = effect_variances(self.settings, parameters.effect_classes)
        return GeneFilter.of(design, parameters.kinetics, variances)

    def effect_class_weights(self, classes: Ints, effect: int) -> Floats:
        """Return the (unit, series, class) weights of one effect, given its other series'."""
        common = self.statistics.effect_classes[effect] + 1
        own = classes[:, :, effect, None] == np.arange(len(common))
        others = own.sum(axis=1, keepdims=True) - own
        return others + self.settings.effect_concentration * common / common.sum()

    def kinetics(self) -> tuple[Floats, Floats]:
        """Return the mean and standard deviation of the Gaussian prior on a gene's kinetics."""
        settings, n, total = self.settings, self.statistics.n_targets, self.statistics.kinetics
        decay = settings.same_sample_decay if self.same_sample else settings.typical_decay
        mean = (total + np.log([decay, 1, 1])) / (n + 1)
        scatter = self.statistics.kinetics_squared - 2 * mean * total + n * mean**2
        weight = settings.kinetics_concentration
        return mean, np.sqrt((scatter + weight * np.square(settings.kinetics_std)) / (n + weight))


def effect_variances(settings: Settings, classes: Ints) -> Floats:
    """Return the Gaussian prior variances of effects in these classes, relative to the noise."""
    return np.array(settings.effect_variances, np.float32)[classes]


def new_effect_variances(settings: Settings, classes: Ints) -> Floats:
    """Return the (unit, 1, effect) variances of the effects in a series not seen before."""
    variances, weight = effect_variances(settings, classes), settings.effect_concentration
    total = variances.sum(axis=1, keepdims=True) + weight * variances.mean(axis=(0, 1))
    return total / (classes.shape[1] + weight)
