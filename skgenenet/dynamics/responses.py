"""How mutants differ from their controls, and which of those differences are more than noise.

A *strain* is the samples in which the same genes were perturbed, about equally strongly. Most genes
do not respond in a given one, so a response has a spike-and-slab prior. Its odds are learnt for
each strain and each gene.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special
from scipy.spatial.distance import cdist

from skgenenet.arrays import Bools, Floats, Ints
from skgenenet.base.standardisation import nan_quantile, robust_std
from skgenenet.study.courses import TimeCourses
from skgenenet.study.perturbations import FREE

# Among so many strains under one condition, a gene's median is its unperturbed level.
MIN_STRAINS = 5
# The variance of a response, relative to that of a measurement.
SLAB_VARIANCE = 30.0
# A gene's spread among replicates is drawn towards the typical one, as by so many more of them.
NOISE_CONCENTRATION = 2.0
# Independent samples differ by somewhat more than neighbours in a series do.
BETWEEN_SERIES = 1.3
STRAIN_CONCENTRATION, GENE_CONCENTRATION, MAX_PRIOR = 0.3, 2.0, 0.9
N_ITERATIONS = 20
# A perturbation below this share of the strongest with its label is of another kind.
FULL_DOSE = 0.6
# A control under the same inputs is better than one at the same time.
INPUT_DISTANCE = 1e6


class Responses(NamedTuple):
    """The responses of standardised genes to each strain.

    Attributes
    ----------
    strain : ndarray of shape (n_points,)
        Each point's strain; -1 if it is not perturbed.
    difference : ndarray of shape (n_points, n_genes)
        From the matched controls; NaN where there are none, and at unperturbed points.
    perturbed : ndarray of shape (n_strains, n_perturbed)
        Whether each strain sets each of `Perturbations.genes`.
    mean, error, probability : ndarray of shape (n_strains, n_genes)
        The mean difference, its standard error, and the probability that it is a response.
    """

    strain: Ints
    difference: Floats
    perturbed: Bools
    mean: Floats
    error: Floats
    probability: Floats

    @classmethod
    def of(cls, courses: TimeCourses, inputs: Floats | None = None) -> Responses:
        """Compare each perturbed point with controls under the same inputs, at the same time.

        Given `inputs`, only a strain's points that come nearest to those count.
        """
        strain, n_genes = courses.perturbations.strains - 1, len(courses.genes)
        if (strain < 0).all():
            nothing = np.broadcast_to(np.nan, (len(strain), n_genes))
            return cls(strain, nothing, np.zeros((0, 0), bool), *np.zeros((3, 0, n_genes)))
        condition, control, n_controls, spread = _match_controls(courses, strain)
        difference = np.where(strain[:, None] < 0, np.nan, courses.values - control)
        strain = _split_by_dose(courses, strain, difference)
        members = np.arange(strain.max() + 1)[:, None] == strain
        perturbed = courses.perturbations.state[members.argmax(axis=1)] != FREE
        if inputs is not None:
            members = np.array([nearest_inputs(courses, points, inputs) for points in members])
        members = members.astype(float)
        weights = np.where(np.isnan(difference), 0, courses.counts)
        n_seen = members @ weights + 1e-12
        mean = members @ (weights * np.nan_to_num(difference)) / n_seen
        # The points of one condition share their controls.
        shared = pd.Series(strain).groupby([strain, condition]).transform("size").to_numpy()
        n_compared = n_seen / (1 + members @ (weights**2 * (shared / n_controls)[:, None]) / n_seen)
        noise = np.fmin(spread, _noise(courses, strain, condition))
        # Without any measure of the noise, every difference is taken as it is.
        error = np.fmax(noise, 1e-3) / np.sqrt(n_compared)
        held = members @ courses.held > 0
        probability = _response_probability(mean / error, n_compared, ~held)
        return cls(strain, difference, perturbed, mean, error, np.where(held, 1, probability))

    def without_noise(self, courses: TimeCourses) -> Floats:
        """Return the (point, gene) levels, with mutants' steady states drawn to their controls.

        A gene that does not respond differs only by noise. Part of that it shares with the other
        targets of its regulators, which it would then seem to regulate.
        """
        at, levels = courses.steady & (self.strain >= 0), courses.filled.copy()
        levels[at] -= np.nan_to_num(self.difference[at]) * (1 - self.probability[self.strain[at]])
        return levels

    def single_mutants(self, courses: TimeCourses, genes: pd.Index) -> Bools:
        """Say whether each (gene, strain) is a strain in which only that gene is perturbed."""
        alone = self.perturbed & (self.perturbed.sum(axis=1, keepdims=True) == 1)
        at = courses.perturbations.genes.get_indexer(genes.astype(object))
        return np.pad(alone, ((0, 0), (0, 1)))[:, at].T


def nearest_inputs(courses: TimeCourses, among: Bools, inputs: Floats) -> Bools:
    """Return those of some points whose inputs come nearest to the given ones."""
    distance = np.where(among, np.abs(_arriving_inputs(courses) - inputs).sum(axis=1), np.inf)
    return distance <= distance.min() + 1e-9


def _arriving_inputs(courses: TimeCourses) -> Floats:
    """Return the inputs on the way to each point, or at it if it is the first."""
    return courses.inputs[np.arange(len(courses.time)) - ~courses.first]


def _split_by_dose(courses: TimeCourses, strain: Ints, difference: Floats) -> Ints:
    """Tell apart a gene's knockout, knockdown and over-expression, which have the same label."""
    dose = pd.Series(np.nansum(difference * courses.held, axis=1))
    dose = dose.groupby([strain, courses.series]).transform("mean")
    strongest = dose.abs().groupby(strain).transform("max")
    kind = np.sign(dose) * (1 + (dose.abs() > FULL_DOSE * strongest))
    return pd.factorize(np.where(strain < 0, np.nan, 5 * strain + kind))[0]


def _match_controls(courses: TimeCourses, strain: Ints) -> tuple[Ints, Floats, Floats, Floats]:
    """Return each point's condition, control level and number of controls.

    Also returns each gene's spread among the strains of a condition; NaN if there are too few.
    """
    # Failing other controls, a steady state is compared with the starts of the series.
    time = np.where(courses.steady, courses.time[courses.first].min() - 0.01, courses.time)
    keys = np.c_[time, INPUT_DISTANCE * _arriving_inputs(courses)]
    keys, condition = np.unique(keys, axis=0, return_inverse=True)
    free = pd.DataFrame(np.where(courses.held, np.nan, courses.values))
    by_strain = free.groupby([condition, strain]).mean()
    n_points = pd.Series(strain).groupby([condition, strain]).size()
    control, n_controls = np.full((len(keys), free.shape[1]), np.nan), np.ones(len(keys))
    if (strain < 0).any():
        normal, n_normal = by_strain.xs(-1, level=1), n_points.xs(-1, level=1)
        nearest = cdist(keys, keys[normal.index], "cityblock").argmin(axis=1)
        control, n_controls = normal.to_numpy()[nearest], n_normal.to_numpy()[nearest]
    n_strains, deviations = n_points.groupby(level=0).size(), [np.full(free.shape[1], np.nan)]
    for k in n_strains.index[n_strains >= MIN_STRAINS]:
        means = by_strain.loc[k].to_numpy()
        control[k], n_controls[k] = nan_quantile(means, 0.5), n_strains[k]
        deviations.append((means - control[k]) * np.sqrt(n_points.loc[k].to_numpy()[:, None]))
    return condition, control[condition], n_controls[condition], robust_std(np.vstack(deviations))


def _noise(courses: TimeCourses, strain: Ints, condition: Ints) -> Floats:
    """Return the smaller of two bounds on each gene's noise; NaN if there is neither."""
    rows = pd.DataFrame(np.where(courses.held_rows, np.nan, courses.rows))
    groups = rows.groupby([condition[courses.point], strain[courses.point]])
    freedom = (groups.count() - 1).clip(lower=0).sum().to_numpy()
    squares = ((rows - groups.transform("mean")) ** 2).sum().to_numpy()
    typical = nan_quantile(squares / np.where(freedom, freedom, np.nan), 0.5)
    replicates = (squares + NOISE_CONCENTRATION * typical) / (freedom + NOISE_CONCENTRATION)
    # An error from the line between two neighbours has 1.5 times a measurement's variance.
    inner = ~(courses.first | np.roll(courses.first, -1))
    errors = (courses.values - courses.neighbours().expected) * np.sqrt(courses.counts / 1.5)
    errors[~inner[:, None] | courses.held] = np.nan
    return np.fmin(np.sqrt(replicates), BETWEEN_SERIES * robust_std(errors))


def _response_probability(score: Floats, n_compared: Floats, free: Bools) -> Floats:
    """Return the (strain, gene) probabilities that standard normal scores are from the slab."""
    slab = SLAB_VARIANCE * n_compared
    log_factor = 0.5 * (score**2 * slab / (1 + slab) - np.log1p(slab))
    prior: Floats = np.full(score.shape, 0.1)
    for _ in range(N_ITERATIONS):
        probability = special.expit(log_factor + special.logit(prior)) * free
        overall = probability.mean() + 1e-6
        of_strain, of_gene = (
            (probability.sum(axis, keepdims=True) - probability + concentration)
            / (score.shape[axis] - 1 + concentration / overall)
            for axis, concentration in [(1, STRAIN_CONCENTRATION), (0, GENE_CONCENTRATION)]
        )
        prior = np.minimum(of_strain * of_gene / overall, MAX_PRIOR)
    return probability
