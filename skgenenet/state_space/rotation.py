"""Which mixture of the states to report as each hidden variable."""

import numpy as np
from scipy.optimize import minimize

from skgenenet.arrays import Floats

# The cost of a slope, where one between genes costs 1. Effects on a hidden variable are cheap,
# as they also stand in for causes that the model lacks.
_FROM_HIDDEN, _ONTO_HIDDEN = 0.35, 0.3
# The cost of leaving the fitted mixture, which settles ties.
_MIXING = 0.25


def hidden_readout(slope: Floats, states: Floats, n_genes: int) -> tuple[Floats, Floats]:
    """Return the weights and offset that give standardised hidden profiles from the states.

    Adding multiples of the genes to a hidden variable hardly changes the predictions, only the
    apparent network. As factors are rotated to a simple structure, this picks the multiples that
    leave the smallest sum of absolute slopes. The strongest variable comes first, and each raises
    the gene that it affects most.

    Parameters
    ----------
    slope : ndarray of shape (n_states, n_states)
        The average slope of the dynamics of genes and hidden variables.
    states : ndarray of shape (n_points, n_states)
        Their smoothed training profiles.
    n_genes : int
    """
    n_states, n_hidden = len(slope), len(slope) - n_genes
    if n_hidden == 0:
        return np.zeros((n_states, 0)), np.zeros(0)
    genes, hidden = slice(n_genes), slice(n_genes, None)
    cov = np.cov(states.T, bias=True) + 1e-12 * np.eye(n_states)
    costs = np.ones_like(slope)
    costs[genes, hidden], costs[hidden] = _FROM_HIDDEN, _ONTO_HIDDEN
    np.fill_diagonal(costs, 0)
    reluctance = _MIXING * np.abs(slope[genes, hidden]).max(axis=0).repeat(n_genes)

    def mixed(mixing: Floats) -> tuple[Floats, Floats]:
        """Return the new variables in terms of the old, and the slopes between them."""
        change, undo = np.eye(n_states), np.eye(n_states)
        change[hidden, genes] = mixing.reshape(n_hidden, n_genes)
        undo[hidden, genes] = -change[hidden, genes]
        spread = np.sqrt(np.vecdot(change[hidden] @ cov, change[hidden]))
        change[hidden] /= spread[:, None]
        undo[:, hidden] *= spread
        return change, change @ slope @ undo

    def cost(mixing: Floats) -> float:
        return np.vdot(costs, np.hypot(mixed(mixing)[1], 0.01)) + reluctance @ np.hypot(
            mixing, 0.01
        )

    between = slope[genes, genes] * costs[genes, genes]
    least_squares = np.linalg.pinv(slope[genes, hidden], rtol=0.1) @ between
    starts = np.zeros(n_hidden * n_genes), least_squares.ravel().clip(-10, 10)
    fits = [minimize(cost, start, method="L-BFGS-B", tol=1e-6) for start in starts]
    change, slopes = mixed(min(fits, key=lambda fit: fit.fun).x)

    effects = slopes[genes, hidden]
    strongest = effects[np.abs(effects).argmax(axis=0), np.arange(n_hidden)]
    weights = change[hidden].T * np.where(strongest < 0, -1, 1)
    weights = weights[:, np.argsort(-np.linalg.norm(effects, axis=0), kind="stable")]
    return weights, -states.mean(axis=0) @ weights
