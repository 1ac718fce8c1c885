"""The regulators' activities, as a linear map of the network's standardised levels."""

import numpy as np
import pandas as pd
from scipy import sparse

from skgenenet.activity.estimator import RegulatorActivity
from skgenenet.arrays import Floats
from skgenenet.knowledge.candidates import MIN_REGULON
from skgenenet.knowledge.prior import Prior
from skgenenet.measurement.log_levels import PSEUDOCOUNT
from skgenenet.measurement.scale import AMOUNTS, MEAN_SHARE
from skgenenet.network.problem import Problem

# More samples than this add little to the loadings.
MAX_SAMPLES = 1000


def activity_weights(problem: Problem, regulons: Prior) -> sparse.csr_array:
    """Have `RegulatorActivity` weigh the targets, given the signs and probabilities of their edges.

    The (regulator, gene) weights give activities of variance 1. A regulator that is measured and
    has too few targets is read from its own level.
    """
    own, levels = problem.candidates.positions, problem.samples
    n_targets, n_genes = np.bincount(regulons.regulator, minlength=len(own)), levels.shape[1]
    has_regulon = (n_targets >= MIN_REGULON) | ((n_targets > 0) & (own < 0))
    plain, shape = np.flatnonzero(~has_regulon & (own >= 0)), (len(own), n_genes)
    from_mrna = sparse.csr_array((np.ones(len(plain), np.float32), (plain, own[plain])), shape)
    if not has_regulon.any():
        return from_mrna
    regulons = regulons.subset(has_regulon[regulons.regulator])
    # Regulators are numbered after the genes, since their own levels have had their say.
    prior = pd.DataFrame(regulons._asdict()).assign(
        regulator=n_genes + regulons.regulator, probability=regulons.probability.clip(1e-6, 1)
    )
    mean, slope = _log2_levels(problem)
    logs = mean + slope * levels[:: len(levels) // MAX_SAMPLES + 1]
    model = RegulatorActivity(prior, min_targets=1, n_factors=0, scale="log", single_cell=False)
    edges = model.fit(logs).loadings_
    row, gene = (edges["regulator"] - n_genes).astype(int), edges["target"].astype(int)
    weights = sparse.csr_array((edges["weight"] * slope[gene], (row, gene)), shape)
    weights /= np.maximum((weights @ levels.T).std(axis=1), 1e-12)[:, None]
    return sparse.csr_array(weights + from_mrna, dtype=np.float32)


def _log2_levels(problem: Problem) -> tuple[Floats, Floats]:
    """Return each gene's mean log2 level, and its slope in the standardised level there."""
    scale, kind = problem.preparation.scale, problem.preparation.kind
    mean, per_unit = scale.backward(np.zeros(1), np.ones(1))[0], 1 / scale.typical_derivative
    if kind not in AMOUNTS:
        return mean * np.sign(per_unit), np.abs(per_unit)
    shifted = np.abs(mean) + (PSEUDOCOUNT if kind == "counts" else MEAN_SHARE * np.abs(mean).mean())
    return np.log2(shifted), per_unit / (np.log(2) * shifted)
