"""Whether a gene responds to a perturbation of the regulator."""

import numpy as np
from scipy import stats

from skgenenet.arrays import Bools, Floats
from skgenenet.dynamics.responses import Responses
from skgenenet.measurement.scale import Scale

# The share of true targets that do not respond, as when another regulator stands in.
SILENT_SHARE = 0.3
# A gene that someone chose to perturb is expected to have so many targets.
EXPECTED_TARGETS = 20


def mutant_score(log_odds: Floats, ratio: Floats, n_genes: int) -> Floats:
    """Return what a response adds to these log odds. It may be indirect, so they level off at 9."""
    odds = np.exp(log_odds.astype(float))
    added = (1 - SILENT_SHARE) * ratio * (odds + min(EXPECTED_TARGETS / n_genes, SILENT_SHARE))
    return np.log(SILENT_SHARE + added / (1 + added / 9) / odds)


def weigh_responses(
    strains: Bools, own: int, responses: Responses, scale: Scale
) -> tuple[Floats, Floats]:
    """Return each gene's likelihood ratio from one regulator's single mutants, the `strains`.

    A true target's rank among the responses is taken to be log-uniform. `own` is the regulator's
    position among the genes, or -1. Also returns the expected sign of each edge, from -1 to 1.
    """
    mean, error = responses.mean[strains], responses.error[strains]
    # A gene that is not measured was deleted.
    direction = np.sign(mean[:, [own]]) if own >= 0 else -1
    responds = responses.probability[strains].max(axis=0)
    # As in a moderated t-test, a large fold change counts for more than a small and precise one.
    per_fold = np.abs(scale.offset_slopes(np.zeros(len(responds))))
    error = np.hypot(error, per_fold * np.median(error / per_fold, axis=1, keepdims=True))
    t = (direction * mean / error).sum(axis=0) * (np.arange(len(responds)) != own)
    # The clearest responses show whether it mostly activates or represses. Others count half.
    usual = np.sign(t[np.argsort(-np.abs(t))[:EXPECTED_TARGETS]]).mean()
    strength = np.abs(t) * (1 - (-np.sign(t) * usual).clip(0) / 2)
    density = len(t) / (stats.rankdata(-strength) * np.log1p(len(t)))
    return responds * density, responds * np.sign(t)
