"""Whether a regulator explains a gene's changes in time: the sampler's probabilities."""

import numpy as np

from skgenenet.arrays import Floats
from skgenenet.dynamics.estimates import EdgeEstimates
from skgenenet.dynamics.model.settings import Settings
from skgenenet.network.problem import Problem

# How far a partial correlation of 1 between cells would raise an edge's log odds.
PARTIAL_WEIGHT = 2.0


def share_evidence(estimates: EdgeEstimates, problem: Problem, settings: Settings) -> None:
    """Mend in place what genes that are fitted one by one cannot see of each other."""
    probability, candidates, cells = estimates.probability, problem.candidates, problem.cells
    if settings.share_directions and problem.courses.n_steady:
        _share_directions(probability, problem)
    if cells is not None:
        strength = np.abs(cells.partial[:, candidates.targets])
        factor = np.exp(PARTIAL_WEIGHT * (strength - np.median(strength)))
        probability *= factor / (1 + probability * (factor - 1))
        # Pools that differ only by chance still covary as their cells do.
        probability *= np.outer(
            cells.signal[candidates.regulators], cells.signal[candidates.targets]
        )
    for table in estimates:
        table[candidates.regulators[:, None] == candidates.targets] = 0
    if settings.share_identical:
        _share_among_identical(estimates, problem)


def _share_directions(probability: Floats, problem: Problem) -> None:
    """Let opposite edges share their evidence.

    In steady states, a regulator and its target explain each other equally well. Whether one
    responds to a perturbation of the other decides between them. Time series do too, so this fades
    quickly with their share of the points.
    """
    candidates, responses, courses = problem.candidates, problem.responses, problem.courses
    genes, *places = np.intersect1d(candidates.regulators, candidates.targets, return_indices=True)
    mutants, block = responses.single_mutants(courses, courses.genes[genes]), np.ix_(*places)
    responds = 1 - np.exp(mutants @ np.log(1 + 1e-9 - responses.probability[:, genes])).clip(0, 1)
    support = 2 * responds - mutants.any(axis=1, keepdims=True)
    against = (1 - responds) * (1 - np.clip(support - support.T, -1, 1)) / 2
    against *= np.isnan(candidates.beliefs(genes).T[places[0]])
    probability[block] *= 1 - courses.steady.mean() ** 2 * against * probability[block].T


def _share_among_identical(estimates: EdgeEstimates, problem: Problem) -> None:
    """Give regulators with one profile equal shares of the edges that the prior says nothing of."""
    candidates = problem.candidates
    profile, stated = candidates.profile[candidates.regulators], candidates.stated
    for shared in np.flatnonzero(np.bincount(profile) > 1):
        twins = np.flatnonzero(profile == shared)
        with_belief = stated.target[np.isin(stated.regulator, twins)]
        at = np.ix_(twins, np.flatnonzero(~np.isin(candidates.targets, with_belief)))
        weight = estimates.probability[at] + 1e-30
        for table in estimates[1:]:
            table[at] = np.average(table[at], axis=0, weights=weight)
        estimates.probability[at] = np.minimum(weight.mean(axis=0), 1 / len(twins))
