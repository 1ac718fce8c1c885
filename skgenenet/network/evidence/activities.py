"""The regulators' activities, as a linear map of the network's standardised levels."""

import numpy as np
import pandas as pd
from scipy import sparse

from skgenenet.activity.estimator import RegulatorActivity
from skgenenet.arrays import Floats, Ints
from skgenenet.knowledge.candidates import MIN_REGULON
from skgenenet.knowledge.prior import Prior
from skgenenet.measurement.log_levels import PSEUDOCOUNT
from skgenenet.measurement.scale import AMOUNTS, MEAN_SHARE
from skgenenet.network.predict.direct_effects import Activities
from skgenenet.network.problem import Problem

# More samples than this add little to the loadings.
MAX_SAMPLES = 1000


def fit_activities(problem: Problem, regulators: Ints, regulons: Prior) -> Activities:
    """Have `RegulatorActivity` weigh the targets, given the signs and probabilities of their edges.

    `regulators` are positions among the genes, or -1. One that is measured and has too few targets
    is read from its own level.
    """
    n_targets = np.bincount(regulons.regulator, minlength=len(regulators))
    named = np.flatnonzero((n_targets >= MIN_REGULON) | ((n_targets > 0) & (regulators < 0)))
    regulons, levels = regulons.subset(np.isin(regulons.regulator, named)), problem.samples
    n_genes = levels.shape[1]
    if not len(named):
        return Activities(regulators, named, np.zeros((0, n_genes), np.float32))
    # Regulators are numbered after the genes, since their own levels have had their say.
    ends = {
        "regulator": n_genes + named.searchsorted(regulons.regulator),
        "target": regulons.target,
    }
    prior = pd.DataFrame(ends).assign(
        sign=regulons.sign, probability=regulons.probability.clip(1e-6, 1)
    )
    mean, slope = _log2_levels(problem)
    logs = mean + slope * levels[:: len(levels) // MAX_SAMPLES + 1]
    model = RegulatorActivity(prior, min_targets=1, n_factors=0, scale="log", single_cell=False)
    edges = model.fit(logs).loadings_
    places = (edges["regulator"] - n_genes).astype(int), edges["target"].astype(int)
    weights = sparse.coo_array((edges["weight"], places), (len(named), n_genes)).toarray() * slope
    weights /= np.maximum((levels @ weights.T).std(axis=0), 1e-12)[:, None]
    return Activities(regulators, named, weights.astype(np.float32))


def _log2_levels(problem: Problem) -> tuple[Floats, Floats]:
    """Return each gene's mean log2 level, and its slope in the standardised level there."""
    scale, kind = problem.preparation.scale, problem.preparation.kind
    mean, per_unit = scale.backward(np.zeros(1), np.ones(1))[0], 1 / scale.typical_derivative
    if kind not in AMOUNTS:
        return mean * np.sign(per_unit), np.abs(per_unit)
    shifted = np.abs(mean) + (PSEUDOCOUNT if kind == "counts" else MEAN_SHARE * np.abs(mean).mean())
    return np.log2(shifted), per_unit / (np.log(2) * shifted)
