"""The two methods of inference, which take and give the model's units."""

from typing import NamedTuple

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from skgenenet.arrays import Floats
from skgenenet.messages import count
from skgenenet.network.data.candidates import Candidates
from skgenenet.network.data.design import Design
from skgenenet.network.data.treatment import find_hidden_treatment
from skgenenet.network.edges import EdgeEstimates
from skgenenet.network.evidence.negative_controls import coincidence_share
from skgenenet.network.mcmc.sampler import sample
from skgenenet.network.mcmc.schedule import Effort
from skgenenet.network.model.priors import new_effect_variances
from skgenenet.network.model.settings import Settings
from skgenenet.network.per_gene_gp.network import fit_gene_gps
from skgenenet.network.predict.averaged import AveragedDynamics
from skgenenet.network.predict.dynamics import NetworkDynamics
from skgenenet.network.workers import Workers
from skgenenet.series import TimeCourses

# The chains have not converged if, for this share of the genes, a probability differs this much.
UNCONVERGED_SHARE, DISAGREEMENT = 0.1, 0.5
UNEVEN_STEPS = 0.1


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


def infer_posterior(
    courses: TimeCourses,
    candidates: Candidates,
    settings: Settings,
    n_sweeps: int | None,
    workers: Workers,
    rng: np.random.Generator,
) -> Inference:
    """Average over each gene's possible regulators."""
    hidden = find_hidden_treatment(courses) if settings.hidden_treatment else None
    design, genes = Design.of(courses, hidden), np.arange(len(courses.genes))
    regulators = design.levels.T[candidates.regulators]
    effort = Effort.suited_to(len(genes), len(courses.time), n_sweeps)
    estimates, disagreement, draws, library, same_sample = sample(
        design, regulators, genes, candidates, settings, effort, workers, rng
    )
    coincidence = coincidence_share(design, candidates, same_sample, settings, rng)
    variances = new_effect_variances(settings, draws.effect_classes)
    dynamics = AveragedDynamics(
        draws, variances, len(genes), library, candidates.regulators, hidden, same_sample
    )
    notes = []
    if hidden is not None:
        acting = np.flatnonzero(hidden.strength > 0.5) + 1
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
