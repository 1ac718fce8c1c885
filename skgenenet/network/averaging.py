"""The default method: average over networks, then check the result against decoys."""

import numpy as np

from skgenenet.arrays import Floats
from skgenenet.network.data.candidates import Candidates
from skgenenet.network.data.design import arrange, find_hidden_treatment
from skgenenet.network.edges import EdgeEstimates
from skgenenet.network.evidence.negative_controls import coincidence_share
from skgenenet.network.mcmc.sampler import Effort, sample
from skgenenet.network.predict.averaged import AveragedDynamics
from skgenenet.network.workers import Workers
from skgenenet.series import TimeCourses


def fit_averaged(
    courses: TimeCourses,
    candidates: Candidates,
    n_sweeps: int | None,
    workers: Workers,
    rng: np.random.Generator,
) -> tuple[EdgeEstimates, AveragedDynamics, Floats, list[str]]:
    """Infer the network from data in the model's units.

    Returns
    -------
    estimates : EdgeEstimates
    dynamics : AveragedDynamics
    disagreement : ndarray of shape (n_genes,)
        Between independent chains.
    notes : list of str
        For the user.
    """
    hidden = find_hidden_treatment(courses)
    design, genes = arrange(courses, hidden, np.float32), np.arange(len(courses.genes))
    regulators = design.levels[:, candidates.regulators]
    effort = Effort.suited_to(len(genes), len(courses.time), n_sweeps)
    found = sample(design, regulators, genes, candidates, effort, workers, rng)
    coincidence = coincidence_share(courses, design, candidates, found.at_once, rng)
    found.estimates.probability[:] *= 1 - coincidence
    dynamics = AveragedDynamics(
        found.draws, found.responses, candidates.regulators, hidden, found.at_once
    )
    remarks = []
    if found.at_once:
        remarks.append(
            "The genes move together faster than they were sampled, so the edges rest on levels in "
            "the same sample. Their directions are less sure than their probabilities say."
        )
    if coincidence > 0.2:
        remarks.append(
            "Decoy regulators, whose series were shuffled, often explain these data as well as the "
            f"real ones do, so every probability is lowered by {coincidence:.0%}."
        )
    return found.estimates, dynamics, found.disagreement, remarks
