"""The signs of edges, from how a regulator's targets move together."""

import numpy as np
from scipy import sparse

from skgenenet.arrays import Floats, Ints
from skgenenet.knowledge.prior import Prior
from skgenenet.network.evidence.profiles import Profiles, unit_columns

N_ROUNDS = 5
# Failing other evidence, most of a regulator's targets are taken to be activated.
ACTIVATION_VOTE = 2.0


def infer_signs(
    levels: Floats, profiles: Profiles, regulators: Ints, prior: Prior, trust: float
) -> tuple[Ints, Floats]:
    """Return the signs of a prior's edges, and a (regulator, gene) score whose sign is any edge's.

    The score is a gene's correlation with the regulator's other targets and its own gene, over the
    root mean square of the regulator's correlations.

    Parameters
    ----------
    levels : ndarray of shape (n_samples, n_genes)
    profiles : Profiles
    regulators : ndarray of shape (n_regulators,)
        Their positions among the genes, or -1 if not measured.
    prior : Prior
        With the edges' posterior probabilities.
    trust : float
        The sampler's weight. Where its model holds, shared factors are regulation, and are kept.
    """
    gain = profiles.gain ** np.float32(1 - trust)
    scores = levels @ profiles.axes.T
    genes = (np.linalg.norm(scores, axis=0) * gain)[:, None] * profiles.axes
    genes /= np.maximum(np.linalg.norm(genes, axis=0), 1e-12)

    measured = np.flatnonzero(regulators >= 0)
    row, gene = np.r_[prior.regulator, measured], np.r_[prior.target, regulators[measured]]
    weight = np.r_[prior.probability, np.ones(len(measured))].astype(np.float32)
    given = np.r_[prior.sign, np.ones(len(measured))].astype(np.float32)

    def loadings(sign: Floats) -> sparse.csr_array:
        return sparse.csr_array((weight * sign, (row, gene)), (len(regulators), levels.shape[1]))

    def scored(sign: Floats) -> Floats:
        table = (loadings(sign) @ genes.T) @ genes
        table[row, gene] -= weight * sign
        return unit_columns(table.T).T * np.float32(np.sqrt(levels.shape[1]))

    sign = np.where(given == 0, np.float32(1), given)
    for _ in range(N_ROUNDS):
        # Half steps, as two genes that disagree would otherwise swap signs for ever.
        # Rounding leaves a gene alone if there is no other to compare it with.
        agreement = scored(sign)[row, gene].round(3)
        sign = np.where(given == 0, np.clip(sign + np.sign(agreement), -1, 1), given)

    # Which way is up: the signs given and the mRNA vote by their squared scores, so that a flat
    # mRNA has little say.
    agreement = scored(sign)[row, gene]
    votes = np.bincount(row, weight * given * agreement * np.abs(agreement), len(regulators))
    free = weight * (given == 0)
    majority = np.bincount(row, free * sign, len(regulators))
    votes += ACTIVATION_VOTE * majority / (np.bincount(row, free, len(regulators)) + 1)
    sign = np.where((given == 0) & (votes < 0)[row], -sign, sign)

    return np.sign(sign[: len(prior.sign)]).astype(int), scored(sign)
