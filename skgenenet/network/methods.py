"""The two methods of inference, which take and give the model's units."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from skgenenet.arrays import Floats
from skgenenet.messages import count
from skgenenet.network.data.candidates import Candidates
from skgenenet.network.data.design import Design, Loads
from skgenenet.network.data.input_scale import acts_before_start
from skgenenet.network.data.treatment import find_hidden_treatment
from skgenenet.network.edges import EdgeEstimates
from skgenenet.network.evidence.negative_controls import coincidence_share
from skgenenet.network.mcmc.offsets_step import offset_corrections
from skgenenet.network.mcmc.sampler import sample
from skgenenet.network.mcmc.schedule import Effort
from skgenenet.network.model.factors import SharedFactors
from skgenenet.network.model.gene import GeneParameters
from skgenenet.network.model.priors import new_effect_variances
from skgenenet.network.model.settings import Settings
from skgenenet.network.per_gene_gp.network import fit_gene_gps
from skgenenet.network.predict.averaged import AveragedDynamics
from skgenenet.network.predict.dynamics import NetworkDynamics
from skgenenet.network.problem import Problem
from skgenenet.network.workers import Workers
from skgenenet.series import TimeCourses

# The chains have not converged if, for this share of the genes, a probability differs this much.
UNCONVERGED_SHARE, DISAGREEMENT = 0.1, 0.5
UNEVEN_STEPS = 0.1
# With more genes, the offsets are precise enough as they are.
MAX_GENES_FOR_REFINING = 200
PILOT = Effort(n_chains=2, n_sweeps=20)


class Inference(NamedTuple):
    """What a method finds.

    Attributes
    ----------
    estimates : EdgeEstimates
    dynamics : NetworkDynamics
    disagreement : ndarray of shape (n_genes,)
        Between independent chains; NaN if there are none.
    coincidence : float
        The share of confident edges that negative controls show to be chance.
    notes : list of str
    """

    estimates: EdgeEstimates
    dynamics: NetworkDynamics
    disagreement: Floats
    coincidence: float
    notes: list[str]


def refine_offsets(
    problem: Problem, settings: Settings, workers: Workers, rng: np.random.Generator
) -> Problem:
    """Improve the offsets of the samples of a small table, by short fits of the network."""
    courses, offsets, candidates = problem.courses, problem.preparation.offsets, problem.candidates
    if offsets is None or len(courses.genes) > MAX_GENES_FOR_REFINING:
        return problem
    settings, scale = _suited_to(courses, settings), problem.preparation.scale
    for _ in range(settings.n_offset_fits):
        design, genes = _arrange(courses, settings)[0], np.arange(len(courses.genes))
        regulators = design.levels.T[candidates.regulators]
        found = sample(design, regulators, genes, candidates, settings, PILOT, workers, rng)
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
    return replace(settings, protein_delays=False, same_sample=False)


def _arrange(courses: TimeCourses, settings: Settings) -> tuple[Design, Loads, SharedFactors]:
    hidden = find_hidden_treatment(courses) if settings.hidden_treatment else None
    loads = Loads(
        acts_before_start(courses), hidden, settings.series_offsets and len(courses.slices) > 1
    )
    factors, scores = SharedFactors.learn(courses, settings)
    return Design.of(courses, loads, scores), loads, factors


def infer_posterior(
    courses: TimeCourses,
    candidates: Candidates,
    settings: Settings,
    n_sweeps: int | None,
    workers: Workers,
    rng: np.random.Generator,
) -> Inference:
    """Average over each gene's possible regulators."""
    settings, genes = _suited_to(courses, settings), np.arange(len(courses.genes))
    design, loads, factors = _arrange(courses, settings)
    regulators = design.levels.T[candidates.regulators]
    effort = Effort.suited_to(len(genes), len(courses.time), n_sweeps)
    estimates, disagreement, draws, library, same_sample = sample(
        design, regulators, genes, candidates, settings, effort, workers, rng
    )
    coincidence = coincidence_share(design, candidates, same_sample, settings, rng)
    variances = new_effect_variances(settings, draws.effect_classes)
    dynamics = AveragedDynamics(
        draws, variances, len(genes), library, candidates.regulators, loads, factors, same_sample
    )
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
    if (n_unconverged := (disagreement > DISAGREEMENT).sum()) > UNCONVERGED_SHARE * len(genes):
        notes.append(
            f"For {count(n_unconverged, 'gene')}, independent chains differ by more than "
            f"{DISAGREEMENT} in an edge's probability; more sweeps narrow that."
        )
    return Inference(estimates, dynamics, disagreement, coincidence, notes)


def infer_map(
    courses: TimeCourses,
    candidates: Candidates,
    kernel: Kernel | None,
    workers: Workers,
    rng: np.random.Generator,
) -> Inference:
    """Optimise the relevances of one GP per gene."""
    estimates, dynamics = fit_gene_gps(courses, candidates, kernel, workers, rng)
    uneven = np.abs(courses.gaps[~courses.first] - 1).max() > UNEVEN_STEPS
    notes = ['The time steps differ, but method="map" treats them all as equal.'] if uneven else []
    return Inference(estimates, dynamics, np.full(len(courses.genes), np.nan), 0.0, notes)
