"""The one place where a method's estimates become the probabilities that users receive."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skgenenet.arrays import Floats, Ints
from skgenenet.base.messages import listing
from skgenenet.dynamics.estimates import EdgeEstimates
from skgenenet.dynamics.model.settings import Settings
from skgenenet.exceptions import EvidenceWarning, PriorWarning
from skgenenet.knowledge.candidates import Candidates
from skgenenet.network.evidence.activities import fit_activities
from skgenenet.network.evidence.combination import Sampled, weigh_evidence
from skgenenet.network.evidence.mutants import weigh_responses
from skgenenet.network.evidence.profiles import chunks
from skgenenet.network.evidence.single_cells import associate_cells, weigh_by_cells
from skgenenet.network.predict.direct_effects import Activities, DirectEffects
from skgenenet.network.problem import Problem

NOTABLE_COINCIDENCE, NOTABLE_TRUST = 0.2, 0.8
# Edges that add less probability than this play no part in knockouts.
MIN_DIRECT_PROBABILITY = 0.01
# The size of a slope whose sign the levels themselves do not show.
MIN_SLOPE, CONTRADICTED_SLOPE = 0.05, 1e-6


class Controls(NamedTuple):
    """What negative controls say of the dynamics' edges.

    Attributes
    ----------
    trust : float
        Their weight against association in the same sample, from genes that cannot regulate.
    coincidence : float
        The share of the confident ones that are chance, from regulators with shuffled series.
    """

    trust: float = 1.0
    coincidence: float = 0.0


class Calibrated(NamedTuple):
    """The (regulator, target) estimates, with the unmeasured regulators last, and their notes."""

    estimates: EdgeEstimates
    direct: DirectEffects
    notes: list[Warning]


def calibrate(
    problem: Problem, estimates: EdgeEstimates, controls: Controls, settings: Settings
) -> Calibrated:
    """Join the dynamics' `estimates`, which this overwrites, with association and the prior."""
    candidates, levels = problem.candidates, problem.samples
    estimates.probability[:] *= 1 - controls.coincidence
    if problem.cells is not None and controls.trust:
        estimates.probability[:] = weigh_by_cells(estimates.probability, candidates, problem.cells)
    _, *own = np.intersect1d(candidates.regulators, candidates.targets, return_indices=True)
    for table in estimates:
        table[*own] = 0
    if settings.share_identical:
        _share_among_identical(estimates, candidates)
    if n_unmeasured := len(candidates.unmeasured):
        estimates = EdgeEstimates._make(np.pad(x, ((0, n_unmeasured), (0, 0))) for x in estimates)
    regulators = np.r_[candidates.regulators, np.full(n_unmeasured, -1)]
    notes = _notes(controls, problem)
    shape = len(regulators), levels.shape[1]
    if controls.trust == 1 and not len(candidates.prior.target) and not n_unmeasured:
        activities = Activities(regulators, np.zeros(0, int), np.zeros((0, shape[1]), np.float32))
        seen = activities(levels)
        added: tuple[sparse.csr_array, ...] = (sparse.csr_array(shape),) * 2
    else:
        notes += _sign_notes(problem, estimates.slope)
        sampled = Sampled(
            estimates.probability, estimates.slope, candidates.targets, controls.trust
        )
        association = problem.cells and associate_cells(problem.cells, regulators)
        probability, sign, regulons = weigh_evidence(
            levels, regulators, sampled, candidates.prior, association
        )
        _add_mutants(probability, sign, regulators, problem, controls.trust)
        activities = fit_activities(problem, regulators, regulons)
        seen = activities(levels)
        added = _merge(estimates, sampled, probability, sign, seen, levels)
    # Edges that are put down to chance must not move a knockout either.
    weight = controls.trust * (1 - controls.coincidence)
    limits = np.array([seen.min(axis=0), seen.max(axis=0)])
    direct = DirectEffects(weight, activities, limits, *added)
    return Calibrated(estimates, direct, notes)


def _add_mutants(
    probability: Floats, sign: np.ndarray, regulators: Ints, problem: Problem, trust: float
) -> None:
    """Update the edges of perturbed regulators, as far as the dynamics have not done so."""
    courses, responses, candidates = problem.courses, problem.responses, problem.candidates
    mutants = responses.single_mutants(courses, candidates.regulator_names(courses.genes))
    prior, targets = candidates.prior, candidates.targets
    for row in np.flatnonzero(mutants.any(axis=1)):
        own, before = regulators[row], np.zeros(len(courses.genes))
        before[targets] = probability[row]
        after, expected = weigh_responses(
            before, mutants[row], own, responses, problem.preparation.scale
        )
        weight = (1 - trust * (own >= 0)) * (targets != own)
        listed = prior.subset(prior.regulator == row)
        is_certain = np.isin(targets, listed.target[np.isin(listed.probability, (0, 1))])
        probability[row] += weight * ~is_certain * (after - before)[targets]
        has_sign = np.isin(targets, listed.target[listed.sign != 0])
        decides = (weight * np.abs(expected[targets]) > 0.5) & ~has_sign
        sign[row, decides] = np.sign(expected[targets[decides]])


def _merge(
    estimates: EdgeEstimates,
    sampled: Sampled,
    probability: Floats,
    sign: np.ndarray,
    activities: Floats,
    levels: Floats,
) -> tuple[sparse.csr_array, ...]:
    """Put the final edges into `estimates`; return the probabilities and slopes that they add."""
    rows, genes, added, slopes = [], [], [], []
    for part in chunks(len(sampled.targets), len(probability)):
        targets, final = sampled.targets[part], probability[:, part]
        from_dynamics = np.minimum(sampled.trust * sampled.probability[:, part], final)
        share = np.where(final > 0, from_dynamics / (final + 1e-30), sampled.trust)
        direct = np.maximum(
            sign[:, part] * (activities.T @ levels[:, targets]) / len(levels), MIN_SLOPE
        )
        dynamic = np.maximum(sign[:, part] * sampled.slope[:, part], CONTRADICTED_SLOPE)
        at = np.nonzero(final - from_dynamics > MIN_DIRECT_PROBABILITY)
        rows.append(at[0])
        genes.append(targets[at[1]])
        added.append((final - from_dynamics)[at])
        slopes.append((sign[:, part] * direct)[at])
        estimates.probability[:, part] = final
        estimates.slope[:, part] = sign[:, part] * (share * dynamic + (1 - share) * direct)
        estimates.nonlinearity[:, part] *= share
    places = np.concatenate(rows), np.concatenate(genes)
    shape = len(probability), levels.shape[1]
    return tuple(sparse.csr_array((np.concatenate(x), places), shape) for x in (added, slopes))


def _share_among_identical(estimates: EdgeEstimates, candidates: Candidates) -> None:
    """Give regulators with one profile equal shares of the edges that the prior says nothing of."""
    profile, stated = candidates.profile[candidates.regulators], candidates.stated
    for shared in np.flatnonzero(np.bincount(profile) > 1):
        twins = np.flatnonzero(profile == shared)
        with_belief = stated.target[np.isin(stated.regulator, twins)]
        at = np.ix_(twins, np.flatnonzero(~np.isin(candidates.targets, with_belief)))
        weight = estimates.probability[at] + 1e-30
        for table in estimates[1:]:
            table[at] = np.average(table[at], axis=0, weights=weight)
        estimates.probability[at] = np.minimum(weight.mean(axis=0), 1 / len(twins))


def _notes(controls: Controls, problem: Problem) -> list[Warning]:
    notes: list[Warning] = []
    if controls.trust < NOTABLE_TRUST and problem.cells is not None:
        notes.append(
            EvidenceWarning(
                "A few pools cannot decide among so many regulators, so their time courses get a "
                f"weight of {controls.trust:.0%}. The rest goes to correlation between cells, "
                "which alone makes no edge likelier than 0.5. Known targets, as a prior, help most."
            )
        )
    elif controls.trust < NOTABLE_TRUST and not problem.may_be_cells:
        notes.append(
            EvidenceWarning(
                "The time courses say little about who regulates whom: edges that cannot be real "
                f"fit them nearly as well. So they get a weight of {controls.trust:.0%}, and the "
                "rest goes to co-expression beyond shared factors, which alone makes no edge "
                "likelier than 0.5. Known targets or binding data, as a prior, help most."
            )
        )
    if controls.coincidence > NOTABLE_COINCIDENCE:
        notes.append(
            EvidenceWarning(
                "Negative controls (regulators whose series were shuffled) often explain these "
                "data as well as the real ones do, so every probability is lowered by "
                f"{controls.coincidence:.0%}."
            )
        )
    return notes


def _sign_notes(problem: Problem, slope: Floats) -> list[Warning]:
    """Name the known edges whose sign the time courses contradict."""
    candidates, stated, genes = problem.candidates, problem.candidates.stated, problem.courses.genes
    known = stated.subset((stated.probability == 1) & np.isin(stated.target, candidates.targets))
    slopes = slope[known.regulator, candidates.targets.searchsorted(known.target)]
    against = known.subset(known.sign * slopes < -MIN_SLOPE)
    if not len(against.target):
        return []
    ends = genes[candidates.regulators[against.regulator]], genes[against.target]
    pairs = zip(*map(problem.names.label, ends), strict=True)
    names = listing(f"{regulator} -> {target}" for regulator, target in pairs)
    return [
        PriorWarning(
            f"These known edges keep their signs, though the data suggest the opposite: {names}."
        )
    ]
