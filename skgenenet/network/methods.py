"""The two methods of inference, which take and give the model's units."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process.kernels import Kernel

from skgenenet.arrays import Floats
from skgenenet.base.messages import count
from skgenenet.base.workers import Workers
from skgenenet.dynamics.design import Loads
from skgenenet.dynamics.estimates import EdgeEstimates
from skgenenet.dynamics.mcmc.sampler import Sample, sample
from skgenenet.dynamics.mcmc.schedule import MIN_SWEEPS, Effort
from skgenenet.dynamics.model.priors import new_effect_variances
from skgenenet.dynamics.model.settings import Settings
from skgenenet.dynamics.model.structure import Structure
from skgenenet.exceptions import DataWarning, EvidenceWarning
from skgenenet.knowledge.candidates import Candidates
from skgenenet.measurement.scale import Scale
from skgenenet.network.activities import activity_weights
from skgenenet.network.controls.non_regulators import (
    control_share,
    has_controls,
    has_enough_steps,
    reciprocal_share,
    sampler_trust,
)
from skgenenet.network.controls.pools import settings_for_pools, trust_in_pools
from skgenenet.network.controls.shuffled import coincidence_share
from skgenenet.network.per_gene_gp.network import fit_gene_gps
from skgenenet.network.predict.averaged import AveragedDynamics
from skgenenet.network.predict.draws import drive_limits, for_all_genes
from skgenenet.network.predict.dynamics import NetworkDynamics
from skgenenet.network.problem import Problem
from skgenenet.network.scores.dynamics import share_evidence

# The chains have not converged if, for this share of the genes, a probability differs this much.
UNCONVERGED_SHARE, DISAGREEMENT = 0.1, 0.5
UNEVEN_STEPS = 0.1
NOTABLE_COINCIDENCE, NOTABLE_TRUST = 0.2, 0.8


class Inference(NamedTuple):
    """What a method finds.

    Attributes
    ----------
    estimates : EdgeEstimates
    dynamics : NetworkDynamics
    disagreement : ndarray of shape (n_targets,)
        Between independent chains; NaN if there are none.
    trust : float
        The weight of the dynamics, against the other evidence.
    coincidence : float
        The share of their confident edges that are chance. The `estimates` allow for it.
    notes : list of Warning
    n_sweeps : int or None
    """

    estimates: EdgeEstimates
    dynamics: NetworkDynamics
    disagreement: Floats
    trust: float
    coincidence: float
    notes: list[Warning]
    n_sweeps: int | None = None


def infer_posterior(
    problem: Problem,
    settings: Settings,
    n_sweeps: int | None,
    workers: Workers,
    rng: np.random.Generator,
) -> Inference:
    """Average over each gene's possible regulators, and check the result against controls."""
    if problem.cells is not None:
        settings = settings_for_pools(settings, problem.cells)
    structure, candidates = Structure.of(problem.courses, settings), problem.candidates
    design, settings = structure.design, structure.settings
    trust, same_sample = 1.0, None
    if not len(candidates.regulators):
        trust = 0.0
    elif problem.cells is not None:
        n_steps = int((design.gaps > 0).sum())
        trust = trust_in_pools(n_steps, len(candidates.regulators))
    elif problem.may_be_cells or not has_enough_steps(structure, candidates):
        trust = 0.0
    elif settings.negative_controls and has_controls(candidates):
        share, same_sample = control_share(structure, candidates, workers, rng)
        trust = sampler_trust(share)
    if not trust:
        return _without_edges(problem, settings, workers, rng)
    effort = Effort.suited_to(len(candidates.targets), len(design.gaps), n_sweeps, trust)
    scale = problem.preparation.scale
    found, dynamics = _fit_dynamics(structure, candidates, scale, effort, workers, rng, same_sample)
    share_evidence(found.estimates, problem, settings)
    if settings.negative_controls and not has_controls(candidates):
        share = reciprocal_share(
            found.estimates.probability, candidates.regulators, candidates.targets
        )
        trust = sampler_trust(share)
    coincidence, notes = 0.0, []
    if trust > 0.5:  # Otherwise the edges hardly rest on the dynamics.
        coincidence = coincidence_share(structure, candidates, found.same_sample, rng)
        notes = _notes(structure.loads, found.same_sample, found.disagreement)
    found.estimates.probability[:] *= 1 - coincidence
    notes += _trust_notes(problem, trust, coincidence)
    return Inference(
        found.estimates, dynamics, found.disagreement, trust, coincidence, notes, effort.n_sweeps
    )


def _without_edges(
    problem: Problem, settings: Settings, workers: Workers, rng: np.random.Generator
) -> Inference:
    """Fit dynamics that only predict each gene from its past, inputs, factors and activities."""
    workers = replace(workers, n_jobs=1)  # Starting other processes would take as long.
    settings, activities = replace(settings, n_free_slots=1, all_factors=True), None
    if len((prior := problem.candidates.listed).target):
        prior = prior._replace(probability=np.nan_to_num(prior.probability, nan=0.5))
        weights = activity_weights(problem, prior)[np.unique(prior.regulator)]
        activities = problem.courses.filled @ weights.T
    structure = Structure.of(problem.courses, settings, activities)
    candidates, effort = problem.candidates, Effort(n_chains=1, n_sweeps=MIN_SWEEPS)
    scale = problem.preparation.scale
    _, dynamics = _fit_dynamics(
        structure, candidates.without_edges(), scale, effort, workers, rng, False
    )
    estimates = EdgeEstimates(*np.zeros((3, 0, len(candidates.targets)), np.float32))
    disagreement, notes = np.full(len(candidates.targets), np.nan), _trust_notes(problem, 0, 0)
    return Inference(estimates, dynamics, disagreement, 0.0, 0.0, notes, effort.n_sweeps)


def _fit_dynamics(
    structure: Structure,
    candidates: Candidates,
    scale: Scale,
    effort: Effort,
    workers: Workers,
    rng: np.random.Generator,
    same_sample: bool | None,
) -> tuple[Sample, AveragedDynamics]:
    design, levels, loads, factors, settings = structure
    regulators, n_genes = levels.T[candidates.regulators], design.levels.shape[1]
    found = sample(design, regulators, candidates, settings, effort, workers, rng, same_sample)
    draws = for_all_genes(found.draws, candidates.targets, n_genes, settings)
    return found, AveragedDynamics(
        draws=draws,
        effect_variances=new_effect_variances(settings, draws.effect_classes),
        n_genes=n_genes,
        library=found.library,
        regulators=candidates.regulators,
        loads=loads,
        factors=factors,
        same_sample=found.same_sample,
        limits=drive_limits(design, scale),
    )


def _notes(loads: Loads, same_sample: bool, disagreement: Floats) -> list[Warning]:
    notes: list[Warning] = []
    if loads.hidden is not None:
        acting = np.flatnonzero(loads.hidden.strength > 0.5) + 1
        notes.append(
            DataWarning(
                "The series start alike and then part ways, so a treatment that was not named is "
                f"taken to drive some genes in each, mostly in steps {acting[0]} to {acting[-1]} "
                "of a series. If you know it, give it as an input."
            )
        )
    if same_sample:
        notes.append(
            EvidenceWarning(
                "The genes move together faster than they were sampled, so the edges rest on "
                "levels in the same sample. Their directions are less sure than their "
                "probabilities say."
            )
        )
    n_unconverged = (disagreement > DISAGREEMENT).sum()
    if n_unconverged > UNCONVERGED_SHARE * len(disagreement):
        notes.append(
            ConvergenceWarning(
                f"For {count(n_unconverged, 'gene')}, independent chains differ by more than "
                f"{DISAGREEMENT} in an edge's probability; more sweeps narrow that."
            )
        )
    return notes


def _trust_notes(problem: Problem, trust: float, coincidence: float) -> list[Warning]:
    notes: list[Warning] = []
    if trust < NOTABLE_TRUST and problem.cells is not None:
        notes.append(
            EvidenceWarning(
                "A few pools cannot decide among so many regulators, so their time courses get a "
                f"weight of {trust:.0%}. The rest goes to correlation between cells, "
                "which alone makes no edge likelier than 0.5. Known targets, as a prior, help most."
            )
        )
    elif trust < NOTABLE_TRUST and not problem.may_be_cells:
        rest = (
            "the prior and co-expression beyond shared factors."
            if len(problem.prior)
            else "co-expression beyond shared factors, which alone makes no edge likelier than "
            "0.5. Known targets or binding data, as a prior, help most."
        )
        notes.append(
            EvidenceWarning(
                "The time courses say little about who regulates whom: edges that cannot be real "
                f"would fit them nearly as well. So they get a weight of {trust:.0%}, and the "
                f"rest goes to {rest}"
            )
        )
    if coincidence > NOTABLE_COINCIDENCE:
        notes.append(
            EvidenceWarning(
                "Negative controls (regulators whose series were shuffled) often explain these "
                "data as well as the real ones do, so every probability is lowered by "
                f"{coincidence:.0%}."
            )
        )
    return notes


def infer_map(
    problem: Problem,
    settings: Settings,
    kernel: Kernel | None,
    workers: Workers,
    rng: np.random.Generator,
) -> Inference:
    """Optimise the relevances of one GP per gene."""
    courses, candidates = problem.courses, problem.candidates
    if not len(candidates.regulators):
        raise ValueError('method="map" needs a measured regulator. The default method does not.')
    estimates, dynamics = fit_gene_gps(courses, candidates, kernel, workers, rng)
    uneven = np.abs(courses.gaps[~courses.first] - 1).max() > UNEVEN_STEPS
    notes: list[Warning] = []
    if uneven:
        notes.append(
            EvidenceWarning('The time steps differ, but method="map" treats them all as equal.')
        )
    share_evidence(estimates, problem, settings)
    trust, disagreement = float(not problem.may_be_cells), np.full(len(candidates.targets), np.nan)
    return Inference(estimates, dynamics, disagreement, trust, 0.0, notes)
