"""Better offsets for the samples of a small table, from short fits of the network."""

from dataclasses import replace

import numpy as np

from skgenenet.base.workers import Workers
from skgenenet.dynamics.mcmc.offsets_step import offset_corrections
from skgenenet.dynamics.mcmc.sampler import sample
from skgenenet.dynamics.mcmc.schedule import Effort
from skgenenet.dynamics.model.gene import GeneParameters
from skgenenet.dynamics.model.settings import Settings
from skgenenet.dynamics.model.structure import Structure
from skgenenet.network.problem import Problem

# With more genes, the offsets are precise enough as they are.
MAX_GENES = 200
# Where the genes are all noise there is no biology to give back, only chance to be fitted.
MIN_AUTOCORRELATION = 0.1
PILOT = Effort(n_chains=2, n_sweeps=20)
DRAW_SPACING = 4


def refine_offsets(
    problem: Problem, settings: Settings, workers: Workers, rng: np.random.Generator
) -> Problem:
    """Return the problem with its time courses normalised anew."""
    courses, offsets, scale = (
        problem.courses,
        problem.preparation.offsets,
        problem.preparation.scale,
    )
    if offsets is None or problem.may_be_cells or len(courses.genes) > MAX_GENES:
        return problem
    if not courses.is_judged.all():
        return problem
    products = (courses.filled[1:] * courses.filled[:-1])[~courses.first[1:]]
    if not products.size or products.mean() < MIN_AUTOCORRELATION:
        return problem
    genes = np.arange(len(courses.genes))
    candidates = replace(problem.candidates, targets=genes)
    for _ in range(settings.n_offset_fits):
        design, levels, _, _, settings = Structure.of(courses, settings)
        regulators = levels.T[candidates.regulators]
        found = sample(design, regulators, candidates, settings, PILOT, workers, rng)
        units = np.arange(len(found.draws.noise)).reshape(-1, len(genes))[::DRAW_SPACING].ravel()
        corrections = offset_corrections(
            design,
            scale.offset_slopes(design.levels),
            2 * offsets.std,  # Genes are not independent.
            candidates.regulators,
            found.library,
            GeneParameters._make(part[units] for part in found.draws),
            settings,
        )
        moves = corrections[courses.point, None] * scale.offset_slopes(courses.rows)
        courses = courses.with_rows(courses.rows - moves * ~courses.held_rows)
    return problem._replace(courses=courses)
