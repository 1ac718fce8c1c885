"""Genes and samples that hold nothing to model."""

from collections.abc import Hashable

import numpy as np

from skgenenet.arrays import Bools, Floats
from skgenenet.base.standardisation import nan_quantile
from skgenenet.knowledge.candidates import GENOME_WIDE
from skgenenet.study.courses import MIN_POINTS, TimeCourses

ROUNDING = 1e-12
# A gene that is mostly undetected must reach so many reads, or steps of detection, somewhere.
MIN_READS = 5
# In a sequenced genome, a gene needs so many reads in two samples, as is usual for count data.
GENOME_READS = 10
MIN_GENES_FOR_EMPTY = 3


def unusable_genes(courses: TimeCourses, kind: str) -> dict[Hashable, str]:
    """Return the genes that cannot be modelled, each with the reason."""
    seen = (courses.counts > 0).sum(axis=0)
    low, high = np.fmin.reduce(courses.rows), np.fmax.reduce(courses.rows)
    reasons = np.select(
        [
            np.isnan(low),
            high - low <= ROUNDING * np.abs(high),
            seen < MIN_POINTS,
            _barely_detected(courses, kind),
            _few_reads(courses, kind),
        ],
        [
            "all values are missing",
            "the level never changes",
            f"fewer than {MIN_POINTS} time points have a value",
            "undetected in most samples, and barely detected in the rest",
            f"fewer than two samples have {GENOME_READS} reads",
        ],
        "",
    )
    return {gene: str(x) for gene, x in zip(courses.genes, reasons, strict=True) if x}


def _few_reads(courses: TimeCourses, kind: str) -> Bools:
    is_genome = kind == "counts" and len(courses.genes) >= GENOME_WIDE
    return is_genome & ((courses.rows >= GENOME_READS).sum(axis=0) < 2)


def _barely_detected(courses: TimeCourses, kind: str) -> Bools:
    rows = -courses.rows if kind == "ct" else courses.rows
    above = rows - np.fmin.reduce(rows, axis=None)
    median = nan_quantile(above, 0.5)
    sparse = median == 0
    step: Floats | float
    if kind == "counts":
        step = 1.0
    elif sparse.any() and (median > 0).any():
        # The reads were rescaled, but one read is still the smallest step above the floor.
        steps = np.fmin.reduce(np.where(above[:, sparse] > 0, above[:, sparse], np.nan))
        step = np.fmin(nan_quantile(steps, 0.5), 0.1 * np.median(median[median > 0]))
    else:
        step = 0.0
    second_highest = np.sort(np.nan_to_num(above), axis=0)[-min(2, len(above))]
    return sparse & (second_highest < MIN_READS * step)


def empty_samples(courses: TimeCourses) -> Bools:
    """Return the rows in which all genes have one value, as when nothing was detected.

    Series that all start so are exempt: that is what ratios to the start look like. So is an
    unperturbed start or steady state of zeros among log ratios, whose reference it is.
    """
    low, high = np.fmin.reduce(courses.rows, axis=1), np.fmax.reduce(courses.rows, axis=1)
    flat = (low == high) & ((~np.isnan(courses.rows)).sum(axis=1) >= MIN_GENES_FOR_EMPTY)
    starts = courses.first[courses.point]
    if flat[starts].all():
        flat &= ~starts
    if (low < 0).any():
        flat &= ~(starts & (low == 0) & (courses.perturbations.strains == 0)[courses.point])
    # Where many rows are flat, the table is coarse, and they are no failures.
    return flat & (flat.mean() < 0.25)
