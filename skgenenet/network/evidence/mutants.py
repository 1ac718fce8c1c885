"""What mutants say of edges, beyond what the dynamics make of them."""

import numpy as np
from scipy import stats

from skgenenet.arrays import Bools, Floats, Ints
from skgenenet.dynamics.responses import Responses
from skgenenet.measurement.scale import Scale
from skgenenet.study.courses import TimeCourses

# The share of true targets that do not respond, as when another regulator stands in.
SILENT_SHARE = 0.3
# A gene that someone chose to perturb is expected to have so many targets, or such a share.
EXPECTED_TARGETS, MAX_TARGET_SHARE = 20, 0.3
# Even the largest response may be indirect.
CEILING = 0.9
# So many of the clearest responses show whether the gene mostly activates or represses.
N_CLEAREST, OTHER_SIGN_WEIGHT = 20, 0.5


def weigh_responses(
    probability: Floats, strains: Bools, own: int, responses: Responses, scale: Scale
) -> tuple[Floats, Floats]:
    """Update one regulator's edges by the responses to its single mutants, the `strains`.

    As for association, a true target's rank is taken to be log-uniform. `own` is the regulator's
    position among the genes, or -1. Also returns the expected sign of each edge, from -1 to 1.
    """
    mean, error = responses.mean[strains], responses.error[strains]
    # A gene that is not measured was deleted.
    direction = np.sign(mean[:, [own]]) if own >= 0 else -1
    responds = responses.probability[strains].max(axis=0)
    # As in a moderated t-test, a large fold change counts for more than a small and precise one.
    per_fold = np.abs(scale.offset_slopes(np.zeros(len(responds))))
    error = np.hypot(error, per_fold * np.median(error / per_fold, axis=1, keepdims=True))
    score = (direction * mean / error).sum(axis=0) * (np.arange(len(responds)) != own)
    usual = np.sign(score[np.argsort(-np.abs(score))[:N_CLEAREST]]).mean()
    strength = np.abs(score) * (1 - (1 - OTHER_SIGN_WEIGHT) * (-np.sign(score) * usual).clip(0))
    n_genes = len(score)
    density = n_genes / (stats.rankdata(-strength) * np.log1p(n_genes))
    before = probability / (1 - probability + 1e-9)
    expected = before + min(EXPECTED_TARGETS / n_genes, MAX_TARGET_SHARE)
    odds = SILENT_SHARE * before + (1 - SILENT_SHARE) * responds * density * expected
    ceiling = np.maximum(probability, CEILING)
    return ceiling * odds / (ceiling + odds), responds * np.sign(score)


def share_directions(
    probability: Floats, genes: Ints, responses: Responses, courses: TimeCourses
) -> Floats:
    """Return the probabilities among `genes`, once opposite edges have shared their evidence.

    In steady states, a regulator and its target explain each other equally well. Whether one
    responds to a perturbation of the other decides between them. Time series do too, so this fades
    quickly with their share of the points.
    """
    mutants = responses.single_mutants(courses, courses.genes[genes])
    responds = 1 - np.exp(mutants @ np.log(1 + 1e-9 - responses.probability[:, genes])).clip(0, 1)
    support = 2 * responds - mutants.any(axis=1, keepdims=True)
    against = (1 - responds) * (1 - np.clip(support - support.T, -1, 1)) / 2
    return probability * (1 - courses.steady.mean() ** 2 * against * probability.T)
