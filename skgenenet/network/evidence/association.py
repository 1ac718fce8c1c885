"""Edges from levels in the same sample, calibrated by genes that cannot be regulators."""

from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats, Ints
from skgenenet.base.standardisation import robust_std
from skgenenet.network.evidence.profiles import Profiles, chunks, evenly_spaced

RIDGE = 5.0
# Even a repressor is often expressed with its targets, so a negative coefficient counts for less.
NEGATIVE_WEIGHT = 0.5
# The number of regulators per gene that levels in the same sample can reveal.
EXPECTED_PARENTS = 0.8
# The closest co-expression cannot tell a gene's regulator from another target of that regulator.
CEILING = 0.5
# No genome has a much larger share of regulators, so a longer list is diluted with other genes.
REGULATOR_SHARE = 0.15
N_CONTROLS, N_CONTROL_TARGETS = 1000, 2000
HIGHEST_SHARE = 0.003


class Association(NamedTuple):
    """Same-sample evidence, each of shape (n_regulators, n_genes).

    Attributes
    ----------
    score : ndarray
        The ridge coefficient, in robust standard deviations of the controls' coefficients.
    probability : ndarray
    """

    score: Floats
    probability: Floats


def associate(profiles: Profiles, regulators: Ints) -> Association:
    """Regress each gene on all regulators, and rank each coefficient among the controls'.

    If E candidates are expected to match a coefficient without regulating the gene, the edge's
    odds are proportional to 1 / E: a true regulator's rank is taken to be log-uniform. The controls
    do not give a false discovery rate directly, because in real data they are co-expressed with
    other genes more often than regulators are.

    Parameters
    ----------
    profiles : Profiles
    regulators : ndarray of shape (n_regulators,)
        Their positions among the genes, or -1 if not measured.
    """
    genes, measured = np.arange(profiles.smoothed.shape[1]), regulators >= 0
    n_candidates = max(int(measured.sum()), 2)
    sources = profiles.smoothed[:, regulators] * measured
    precision = np.linalg.inv(sources @ sources.T + RIDGE * np.eye(len(sources), dtype=np.float32))
    score = sources.T @ precision @ profiles.smoothed
    score[measured, regulators[measured]] = 0

    # Where nearly all genes are candidates, most candidates are no regulators, and serve instead.
    others = np.setdiff1d(genes, regulators)
    controls = evenly_spaced(others if len(others) >= n_candidates else genes, N_CONTROLS)
    targets = evenly_spaced(genes, N_CONTROL_TARGETS)
    distinct = controls[:, None] != targets
    if not distinct.any():
        return Association(score, np.zeros_like(score))
    null = _control_coefficients(profiles.smoothed, precision, controls, regulators)
    null = (null @ profiles.smoothed[:, targets])[distinct]
    spread = np.float32(max(float(robust_std(null)), 1e-12))
    score /= spread
    grid, tail = _upper_tail(_strength(null / spread))

    correlation = (profiles.whitened[:, controls].T @ profiles.whitened[:, targets])[distinct]
    genuine = _share_beyond_chance(correlation)
    ceiling = CEILING * min(REGULATOR_SHARE * len(genes) / n_candidates, 1)
    odds = EXPECTED_PARENTS / (n_candidates * tail * np.log1p(n_candidates))
    chance = min(EXPECTED_PARENTS / n_candidates, ceiling)
    curve = genuine * ceiling * odds / (ceiling + odds) + (1 - genuine) * chance
    probability = np.empty_like(score)
    for part in chunks(len(genes), len(regulators)):
        strength = _strength(score[:, part])
        # The last term keeps the order of edges that are stronger than every control.
        probability[:, part] = np.interp(strength, grid, curve) * (1 - 0.01 / (1 + strength))
    return Association(score, probability)


def _strength(score: Floats) -> Floats:
    return np.maximum(score, -NEGATIVE_WEIGHT * score)


def _control_coefficients(
    profiles: Floats, precision: Floats, controls: Ints, regulators: Ints
) -> Floats:
    """Return the map from a profile to each control's coefficient, were it one more candidate."""
    solved = profiles[:, controls].T @ precision
    leverage = (solved * profiles[:, controls].T).sum(axis=1) * ~np.isin(controls, regulators)
    return solved / (1 + leverage[:, None])


def _upper_tail(values: Floats) -> tuple[Floats, Floats]:
    """Return rising thresholds, and the share of the values that reach each."""
    ranks = np.unique(np.geomspace(1, len(values), 100).astype(int))[::-1]
    return np.sort(values)[-ranks], ranks / len(values)


def _share_beyond_chance(correlation: Floats) -> float:
    """Return the share of the highest correlations that no negative one mirrors.

    Chance and leftover shared factors give both signs alike; co-regulation is mostly positive.
    """
    threshold = np.quantile(correlation, 1 - HIGHEST_SHARE)
    mirrored = (np.sum(correlation <= -threshold) + 1) / (np.sum(correlation >= threshold) + 1)
    return float(max(1 - mirrored, 0))
