"""Which mixture of the states to report as each hidden variable."""

import numpy as np

from skgenenet.arrays import Floats

_N_REWEIGHTINGS = 30


def hidden_readout(slope: Floats, states: Floats, n_genes: int) -> tuple[Floats, Floats]:
    """Return the weights and offset that give standardised hidden profiles from the states.

    Adding multiples of the genes to a hidden variable changes no prediction, only the genes'
    apparent effects on each other. As factors are rotated to a simple structure, this picks the
    multiples that leave those effects smallest. The strongest variable comes first, and each
    raises the gene that it affects most.

    Parameters
    ----------
    slope : ndarray of shape (n_states, n_states)
        The average slope of the dynamics of genes and hidden variables.
    states : ndarray of shape (n_points, n_states)
        Their smoothed training profiles.
    n_genes : int
    """
    between, effects = slope[:n_genes, :n_genes], slope[:n_genes, n_genes:]
    weights = np.r_[_simplest_mixing(between, effects).T, np.eye(effects.shape[1])]
    spread = (states @ weights).std(axis=0) + 1e-9
    effects = effects * spread
    strongest = effects[np.abs(effects).argmax(axis=0), np.arange(effects.shape[1])]
    weights *= np.where(strongest < 0, -1, 1) / spread
    weights = weights[:, np.argsort(-np.linalg.norm(effects, axis=0), kind="stable")]
    return weights, -states.mean(axis=0) @ weights


def _simplest_mixing(between: Floats, effects: Floats) -> Floats:
    """Minimise the off-diagonal absolute sum of ``between - effects @ mixing``.

    Mixing a gene in costs as much as it saves on one target, so several must agree.
    """
    n_genes, n_hidden = effects.shape
    design = np.r_[effects, np.diag(np.abs(effects).max(axis=0) + 1e-6)]
    targets = np.c_[between.T, np.zeros((n_genes, n_hidden))]
    counted = 1 - np.eye(n_genes, n_genes + n_hidden)
    weights = counted
    for _ in range(_N_REWEIGHTINGS):
        weighted = design.T * weights[:, None]
        mixing = (np.linalg.pinv(weighted @ design) @ weighted @ targets[..., None])[..., 0]
        weights = counted / (np.abs(targets - mixing @ design.T) + 1e-3)
    return mixing.T
