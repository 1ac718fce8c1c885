"""Each sample's offset: a factor on amounts, such as library size, or a term on logarithms.

What all genes of a sample share is a robust mean in which the steadiest genes count most. Biology
moves that mean too, but smoothly and some genes more than others. So the mean is split into an
autoregression and white noise, and only the white part is an offset. It is an offset as a whole in
a genome-wide table of counts, and where all genes follow it alike.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from skgenenet.arrays import Bools, Floats
from skgenenet.base.standardisation import nan_quantile, robust_std
from skgenenet.dynamics.design import Design
from skgenenet.dynamics.model.gene import GeneFilter
from skgenenet.dynamics.model.regression import log_evidence
from skgenenet.measurement.scale import AMOUNTS
from skgenenet.study.courses import TimeCourses

MIN_GENES, MIN_GENES_FOR_WHOLE, GENOME_WIDE = 5, 10, 100
MIN_ROWS = 6
MAX_PAIRED_GENES = 150
DEGREES_OF_FREEDOM = 3
# The genes follow the mean alike if the quartiles of their slopes on it differ by less than this.
MAX_SLOPE_SPREAD = 0.25
# An offset correlates all pairs of genes about alike, and a few modules do not.
MIN_EVENNESS = 0.4
# The log decay rates, and log ratios of smooth to white variance, that are tried.
KINETICS = np.array([*product(np.log([0.02, 0.08, 0.3]), np.linspace(-6, 8, 15), [-10])])


@dataclass(frozen=True)
class SampleOffsets:
    """What the training data say of the offsets.

    Attributes
    ----------
    kind : str
        The scale.
    reference, variance : ndarray of shape (n_genes,)
        Each gene's typical value, and its variance about that: relative, for amounts.
    kinetics : ndarray of shape (3,) or None
        Of the smooth part of the shared mean; None if all of it is offset.
    """

    kind: str
    reference: Floats
    variance: Floats
    kinetics: Floats | None

    @classmethod
    def learn(cls, courses: TimeCourses, kind: str, surely: bool) -> SampleOffsets | None:
        """Return None if the data show no offsets. With `surely`, they are library sizes."""
        rows, n_genes = courses.rows, len(courses.genes)
        if n_genes < MIN_GENES:
            return None
        shared: Floats = np.zeros(len(rows))
        for _ in range(4):
            corrected = remove_offsets(rows, shared[:, None], kind)
            reference = _typical(corrected)
            errors = _deviations(corrected, reference, kind)
            variance = _typical(errors * errors)
            # No gene may outweigh the others so far that the mean is that gene alone.
            variance = np.fmax(variance, nan_quantile(variance, max(0.3, 3 / n_genes))) + 1e-12
            model = cls(kind, reference, variance, None)
            shared = model._shared_mean(rows)
            shared -= _typical(shared)
        if surely or (kind == "counts" and n_genes >= GENOME_WIDE):
            return model
        quiet = np.argsort(model.variance)[: max(n_genes // 2, 2 * MIN_GENES_FOR_WHOLE)]
        quiet = quiet[:: -(-len(quiet) // MAX_PAIRED_GENES)]
        values = rows[:, quiet]
        if kind in AMOUNTS:
            values = np.log(np.maximum(values / (model.reference[quiet] + 1e-300), 0) + 0.05)
        if n_genes >= MIN_GENES_FOR_WHOLE and _follow_alike(values, shared):
            return model
        # Taken twice, the departure from the neighbours holds little of a smooth time course.
        jump_together = _most_pairs_covary(_departures(courses, _departures(courses, values)), 1.5)
        if kind == "counts" and (jump_together or _has_spike(courses, shared)):
            return model
        if not jump_together:
            return None
        return replace(model, kinetics=_fit_smooth_part(courses, shared))

    @property
    def std(self) -> float:
        """The standard error of an offset, were the genes independent."""
        return float((1 / self.variance).sum() ** -0.5)

    def of_genes(self, genes: Bools) -> SampleOffsets:
        """Return the same model for some of the genes."""
        return replace(self, reference=self.reference[genes], variance=self.variance[genes])

    def of_rows(self, courses: TimeCourses, look_ahead: bool) -> Floats:
        """Return each row's offset, as a logarithm for amounts.

        Without `look_ahead`, none depends on a later time.
        """
        shared = self._shared_mean(courses.rows)
        if self.kinetics is None:
            return shared
        likelihood = _filter(courses, shared, self.kinetics[None])
        design, white = likelihood.design, likelihood.steps.measurement
        predictions = [_predictions(likelihood)]
        if look_ahead:  # The autoregression is the same in reverse.
            reverse = design._replace(
                gaps=np.roll(design.gaps, -1)[::-1],
                levels=design.levels[::-1].copy(),
                weights=design.weights[::-1].copy(),
            )
            backward = GeneFilter.of(reverse, self.kinetics[None], _no_effects(design, 1))
            predictions.append(_predictions(backward)[:, ::-1])
        precision, weighted = np.sum(predictions, axis=0)
        precision += design.weights[:, 0] / white - look_ahead * (1 + np.exp(-self.kinetics[1]))
        smooth = (weighted + (design.weights * design.levels)[:, 0] / white) / precision
        return shared - smooth[courses.point]

    def _shared_mean(self, rows: Floats) -> Floats:
        """Return each row's Student-t mean over the genes, by reweighted least squares."""
        is_amount, shared = self.kind in AMOUNTS, np.zeros((len(rows), 1))
        for step in range(5):
            corrected = remove_offsets(rows, shared, self.kind)
            errors, variance = _deviations(corrected, self.reference, self.kind), self.variance
            if self.kind == "counts":  # A small library's low counts say little.
                variance = variance + np.expm1(-shared).clip(0) / np.maximum(self.reference, 1e-9)
            weights = np.where(np.isnan(errors), 0, 1 / variance)
            errors = np.nan_to_num(errors)
            if step:
                weights /= DEGREES_OF_FREEDOM + errors * errors / variance
            move = (weights * errors).sum(axis=1) / (weights.sum(axis=1) + 1e-300)
            shared[:, 0] += np.log(np.maximum(1 + move, 1e-2)) if is_amount else move
        return shared[:, 0]


def remove_offsets(rows: Floats, offsets: Floats, kind: str) -> Floats:
    """Divide amounts by the exponential of their offsets, or subtract those from logarithms."""
    return rows * np.exp(-offsets) if kind in AMOUNTS else rows - offsets


def _deviations(rows: Floats, reference: Floats, kind: str) -> Floats:
    if kind not in AMOUNTS:
        return rows - reference
    return rows / np.where(reference > 0, reference, np.nan) - 1


def _typical(values: Floats) -> Floats:
    """Return each column's mean, with its most extreme values drawn in."""
    low, high = (nan_quantile(values, level) for level in (0.05, 0.95))
    clipped = values.clip(low, high)
    with np.errstate(invalid="ignore"):
        return np.nansum(clipped, axis=0) / (~np.isnan(clipped)).sum(axis=0)


def _follow_alike(values: Floats, shared: Floats) -> bool:
    """Say whether every gene's logarithm has a slope near 1 on the shared mean, and follows it."""
    shared = shared.clip(*np.quantile(shared, [0.05, 0.95]))
    shared, values = shared - shared.mean(), np.nan_to_num(values - _typical(values))
    slopes = shared @ values / (shared @ shared + 1e-300)
    low, high = np.quantile(slopes, [0.25, 0.75])
    return bool(high - low < MAX_SLOPE_SPREAD * (low + high) / 2) and _most_pairs_covary(values, 2)


def _departures(courses: TimeCourses, values: Floats) -> Floats:
    return values - courses.with_rows(values).neighbours().expected[courses.point]


def _has_spike(courses: TimeCourses, shared: Floats) -> bool:
    """Say whether some library is far smaller or larger than those at the times around it."""
    expected, step = (x[courses.point, 0] for x in courses.with_rows(shared[:, None]).neighbours())
    is_far = np.abs(shared - expected) > np.fmax(np.log(1.5), 4 * step)
    return bool((is_far & (~courses.first[courses.point] | (len(courses.slices) > 2))).any())


def _most_pairs_covary(errors: Floats, margin: float) -> bool:
    """Say whether three in four pairs of columns correlate, by so many standard errors."""
    n_rows = (~np.isnan(errors)).any(axis=1).sum()
    if n_rows < MIN_ROWS:
        return False
    errors = np.nan_to_num(errors / (robust_std(errors) + 1e-300)).clip(-2, 2)
    errors /= np.linalg.norm(errors, axis=0) + 1e-300
    correlations = (errors.T @ errors)[np.triu_indices(errors.shape[1], 1)]
    low, high = np.quantile(correlations, [0.25, 0.75])
    return bool(low > max(margin / np.sqrt(n_rows), MIN_EVENNESS * high))


def _fit_smooth_part(courses: TimeCourses, shared: Floats) -> Floats:
    """Return the kinetics under which the shared mean is likeliest."""
    likelihood, n_points = _filter(courses, shared, KINETICS), len(courses.time)
    no_terms = np.zeros((1, n_points), np.float32), np.zeros((len(KINETICS), 0), int)
    fit, white = likelihood.regression(*no_terms), likelihood.steps.measurement
    # Replicates differ by the white part alone.
    scatter = ((shared - likelihood.design.levels[courses.point, 0]) ** 2).sum()
    log_determinant = fit.log_determinant + (len(shared) - n_points) * np.log(white)
    residual = fit.gram[:, 0, 0] + scatter / white + 1e-12
    return KINETICS[log_evidence(log_determinant, residual, len(shared)).argmax()]


def _filter(courses: TimeCourses, shared: Floats, kinetics: Floats) -> GeneFilter:
    design = Design.of(courses.with_rows(shared[:, None])).of_genes(np.zeros(len(kinetics), int))
    design = design._replace(fixed=design.fixed[:1])
    return GeneFilter.of(design, kinetics, _no_effects(design, len(kinetics)))


def _no_effects(design: Design, n_units: int) -> Floats:
    return np.zeros((n_units, len(design.starts), 0))


def _predictions(likelihood: GeneFilter) -> Floats:
    """Return the precision of each point's prediction, and that times its mean."""
    levels, precision = likelihood.design.levels, 1 / likelihood.gains.variance
    mean = levels - likelihood.innovations(np.zeros_like(levels))[0]
    return np.array([precision, precision * mean], float)[..., 0]
