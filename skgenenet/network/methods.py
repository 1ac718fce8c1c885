"""The two methods of inference, which take and give the model's units."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from skgenenet.arrays import Floats
from skgenenet.messages import count
from skgenenet.network.data.design import Design, Loads
from skgenenet.network.data.input_scale import acts_before_start
from skgenenet.network.data.treatment import find_hidden_treatment
from skgenenet.network.edges import EdgeEstimates
from skgenenet.network.evidence.calibration import Controls
from skgenenet.network.evidence.negative_controls import (
    control_share,
    has_controls,
    reciprocal_share,
    sampler_trust,
)
from skgenenet.network.evidence.shuffled_controls import coincidence_share
from skgenenet.network.mcmc.offsets_step import offset_corrections
from skgenenet.network.mcmc.sampler import sample
from skgenenet.network.mcmc.schedule import Effort
from skgenenet.network.model.factors import MAX_PANEL, SharedFactors
from skgenenet.network.model.gene import GeneParameters
from skgenenet.network.model.priors import new_effect_variances
from skgenenet.network.model.settings import Settings
from skgenenet.network.per_gene_gp.network import fit_gene_gps
from skgenenet.network.predict.averaged import AveragedDynamics
from skgenenet.network.predict.draws import for_all_genes, with_known_signs
from skgenenet.network.predict.dynamics import NetworkDynamics
from skgenenet.network.problem import Problem
from skgenenet.network.workers import Workers
from skgenenet.series import TimeCourses

# The chains have not converged if, for this share of the genes, a probability differs this much.
UNCONVERGED_SHARE, DISAGREEMENT = 0.1, 0.5
UNEVEN_STEPS = 0.1
# With more genes, the offsets are precise enough as they are.
MAX_GENES_FOR_REFINING = 200
MIN_AUTOCORRELATION = 0.1
PILOT = Effort(n_chains=2, n_sweeps=20)


class Inference(NamedTuple):
    """What a method finds.

    Attributes
    ----------
    estimates : EdgeEstimates
    dynamics : NetworkDynamics
    disagreement : ndarray of shape (n_targets,)
        Between independent chains; NaN if there are none.
    controls : Controls
    notes : list of str
    """

    estimates: EdgeEstimates
    dynamics: NetworkDynamics
    disagreement: Floats
    controls: Controls
    notes: list[str]


def refine_offsets(
    problem: Problem, settings: Settings, workers: Workers, rng: np.random.Generator
) -> Problem:
    """Improve the offsets of the samples of a small table, by short fits of the network."""
    courses, offsets, candidates = problem.courses, problem.preparation.offsets, problem.candidates
    if offsets is None or len(courses.genes) > MAX_GENES_FOR_REFINING:
        return problem
    # Where the genes are all noise there is no biology to give back, only chance to be fitted.
    if (courses.filled[1:] * courses.filled[:-1])[~courses.first[1:]].mean() < MIN_AUTOCORRELATION:
        return problem
    settings, scale = _suited_to(courses, settings), problem.preparation.scale
    for _ in range(settings.n_offset_fits):
        design, genes = _arrange(courses, settings)[0], np.arange(len(courses.genes))
        regulators = design.levels.T[candidates.regulators]
        found = sample(
            design, regulators, replace(candidates, targets=genes), settings, PILOT, workers, rng
        )
        n_draws = len(found.draws.noise) // len(genes)
        some = (np.arange(0, n_draws, 4)[:, None] * len(genes) + genes).ravel()
        corrections = offset_corrections(
            design,
            scale.offset_slopes(design.levels),
            2 * offsets.std,
            candidates.regulators,
            found.library,
            GeneParameters._make(part[some] for part in found.draws),
            settings,
        )
        moves = corrections[courses.point, None] * scale.offset_slopes(courses.rows)
        courses = courses.with_rows(courses.rows - moves)
    return problem._replace(courses=courses)


def _suited_to(courses: TimeCourses, settings: Settings) -> Settings:
    """Rows that show no order may still correlate, which must not pass for an edge."""
    if courses.is_ordered:
        return settings
    return replace(settings, protein_delays=False, same_sample=False, negative_controls=False)


def _arrange(courses: TimeCourses, settings: Settings) -> tuple[Design, Loads, SharedFactors]:
    hidden = find_hidden_treatment(courses) if settings.hidden_treatment else None
    # In a small panel, series that differ throughout are as likely to be the states of a switch.
    offsets = settings.series_offsets and len(courses.slices) > 1 and len(courses.genes) > MAX_PANEL
    loads = Loads(acts_before_start(courses), hidden, offsets)
    factors, scores = SharedFactors.learn(courses, settings)
    return Design.of(courses, loads, scores), loads, factors


def infer_posterior(
    problem: Problem,
    settings: Settings,
    n_sweeps: int | None,
    workers: Workers,
    rng: np.random.Generator,
) -> Inference:
    """Average over each gene's possible regulators."""
    courses, candidates = problem.courses, problem.candidates
    settings, targets = _suited_to(courses, settings), candidates.targets
    design, loads, factors = _arrange(courses, settings)
    trust, same_sample = 1.0, None
    if settings.negative_controls and has_controls(candidates):
        share, same_sample = control_share(design, candidates, settings, workers, rng)
        trust = sampler_trust(share)
    if not trust:
        # The dynamics then serve only to predict each gene from its own past and the factors.
        candidates, settings, same_sample = (
            candidates.without_edges(),
            replace(settings, n_free_slots=1, all_factors=True),
            False,
        )
        design, loads, factors = _arrange(courses, settings)
    effort = Effort.suited_to(len(targets), len(courses.time), n_sweeps, trust)
    regulators = design.levels.T[candidates.regulators]
    estimates, disagreement, draws, library, same_sample = sample(
        design,
        regulators,
        candidates,
        settings,
        effort,
        workers,
        rng,
        same_sample,
    )
    if not trust:
        estimates = EdgeEstimates(
            *np.zeros((3, len(problem.candidates.regulators), len(targets)), np.float32)
        )
    elif settings.negative_controls and not has_controls(candidates):
        trust = sampler_trust(
            reciprocal_share(estimates.probability, candidates.regulators, targets)
        )
    coincidence = (
        coincidence_share(design, candidates, same_sample, settings, rng) if trust > 0.5 else 0.0
    )
    draws = with_known_signs(draws, library, candidates)
    draws = for_all_genes(draws, targets, len(courses.genes), settings)
    variances = new_effect_variances(settings, draws.effect_classes)
    dynamics = AveragedDynamics(
        draws,
        variances,
        len(courses.genes),
        library,
        candidates.regulators,
        loads,
        factors,
        same_sample,
    )
    # Caveats about the dynamics matter only where the edges rest on them.
    notes = _notes(loads, same_sample, disagreement) if trust > 0.5 else []
    return Inference(estimates, dynamics, disagreement, Controls(trust, coincidence), notes)


def _notes(loads: Loads, same_sample: bool, disagreement: Floats) -> list[str]:
    notes = []
    if loads.hidden is not None:
        acting = np.flatnonzero(loads.hidden.strength > 0.5) + 1
        notes.append(
            "The series start alike and then part ways, so a treatment that was not named is taken "
            f"to drive some genes in each, mostly in steps {acting[0]} to {acting[-1]} of a "
            "series. If you know it, give it as an input."
        )
    if same_sample:
        notes.append(
            "The genes move together faster than they were sampled, so the edges rest on levels in "
            "the same sample. Their directions are less sure than their probabilities say."
        )
    if (n_unconverged := (disagreement > DISAGREEMENT).sum()) > UNCONVERGED_SHARE * len(
        disagreement
    ):
        notes.append(
            f"For {count(n_unconverged, 'gene')}, independent chains differ by more than "
            f"{DISAGREEMENT} in an edge's probability; more sweeps narrow that."
        )
    return notes


def infer_map(
    problem: Problem, kernel: Kernel | None, workers: Workers, rng: np.random.Generator
) -> Inference:
    """Optimise the relevances of one GP per gene."""
    courses, candidates = problem.courses, problem.candidates
    estimates, dynamics = fit_gene_gps(courses, candidates, kernel, workers, rng)
    uneven = np.abs(courses.gaps[~courses.first] - 1).max() > UNEVEN_STEPS
    notes = ['The time steps differ, but method="map" treats them all as equal.'] if uneven else []
    return Inference(
        estimates, dynamics, np.full(len(candidates.targets), np.nan), Controls(), notes
    )
