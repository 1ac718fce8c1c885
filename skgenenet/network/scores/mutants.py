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


def mutant_score(
    strains: Bools, own: int, responses: Responses, scale: Scale, rate: float
) -> tuple[Floats, Floats]:
    """Return each gene's log likelihood ratio from one regulator's single mutants, the `strains`.

    A true target's rank among the responses is taken to be log-uniform. `own` is the regulator's
    position among the genes, or -1, and `rate` its share of them as targets. Also returns the
    expected sign of each edge, from -1 to 1.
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
    chosen = 1 + min(EXPECTED_TARGETS / len(t), SILENT_SHARE) / rate
    ratio = SILENT_SHARE + (1 - SILENT_SHARE) * responds * density * chosen
    # Even the largest response may be indirect, so the odds level off at 9.
    return -np.log(1 / ratio + rate / 9), responds * np.sign(t)
