"""The random pools of terms that the Gibbs step chooses from."""

import numpy as np

from skgenenet.arrays import Floats, Ints
from skgenenet.network.mcmc.term_step import Pool
from skgenenet.network.model.compilation import compiled
from skgenenet.network.model.priors import Priors
from skgenenet.network.model.terms import EMPTY, TermLibrary

# Regulators are drawn by this power of their probability so far, plus a floor.
PROPOSAL_POWER, PROPOSAL_FLOOR = 0.4, 0.005
# The size of a pool, by the number of regulators.
POOL_SIZES = {1: 4, 5: 24, 30: 24, 100: 40, 600: 80}


class PoolProposal:
    """Draws pools that favour the regulators that have been likely so far.

    Parameters
    ----------
    library : TermLibrary
    priors : Priors
    so_far, recent : ndarray of shape (n_targets, n_regulators)
        The edge probabilities over all earlier rounds, and over the last ones.
    beliefs : ndarray of shape (n_targets, n_regulators)
        The user's prior probabilities; NaN where there is none.
    """

    def __init__(
        self, library: TermLibrary, priors: Priors, so_far: Floats, recent: Floats, beliefs: Floats
    ) -> None:
        self.library, self.log_odds = library, priors.edge_log_odds(recent, beliefs)
        promise = so_far + np.nan_to_num(beliefs) + PROPOSAL_FLOOR / library.n_regulators
        weights = promise**PROPOSAL_POWER * np.where(beliefs == 0, 1e-6, 1)
        self.proposal = weights / weights.sum(axis=1, keepdims=True)
        self.regulators, self.delays, self.curves = (
            table.cumsum(axis=1, dtype=float)
            for table in (weights, priors.delay_weights(), priors.curve_weights())
        )
        self.size = int(
            np.interp(library.n_regulators, list(POOL_SIZES), list(POOL_SIZES.values()))
        )

    def draw(self, present: Ints, rng: np.random.Generator) -> Pool:
        """Return a pool for units whose slots hold the `present` terms."""
        targets = self._targets(present).repeat(present.shape[1] + self.size, axis=1)
        regulators = _draw_columns(self.regulators, targets, rng)
        delays, curves = (_draw_columns(x, regulators, rng) for x in (self.delays, self.curves))
        return self._pool(present, self.library.number(regulators, delays, curves))

    def offer(self, present: Ints, terms: Ints) -> Pool:
        """Return a pool of the given (unit, member) terms, as if they were drawn evenly."""
        pool = self._pool(
            present, terms[:, np.arange(-present.shape[1], terms.shape[1]) % terms.shape[1]]
        )
        return pool._replace(log_proposal=np.full(pool.terms.shape, -np.log(pool.terms.shape[1])))

    def _targets(self, present: Ints) -> Ints:
        return np.arange(len(present))[:, None] % len(self.log_odds)

    def _pool(self, present: Ints, terms: Ints) -> Pool:
        terms = np.ascontiguousarray(terms)  # Another layout would be compiled anew.
        np.copyto(terms[:, : present.shape[1]], present, where=present != EMPTY)
        edges = self._targets(present), self.library.parts(terms)[0]
        return Pool(
            terms, edges[1], self.log_odds[edges], np.log(self.proposal[edges], dtype=float)
        )


def _draw_columns(cumulative: Floats, rows: Ints, rng: np.random.Generator) -> Ints:
    """Draw a column from each of the given rows of a table of cumulative weights."""
    columns = np.empty(rows.size, np.int64)
    _bisect(cumulative, rows.ravel(), rng.random(rows.size), columns)
    return columns.reshape(rows.shape)


@compiled
def _bisect(cumulative: Floats, rows: Ints, uniforms: Floats, columns: Ints) -> None:
    """`numpy.searchsorted`, with a row of its own for each value."""
    for k in range(len(rows)):
        value, low, size = uniforms[k] * cumulative[rows[k], -1], 0, cumulative.shape[1]
        while size > 1:
            half = size // 2
            low += half * (cumulative[rows[k], low + half - 1] <= value)
            size -= half
        columns[k] = low
