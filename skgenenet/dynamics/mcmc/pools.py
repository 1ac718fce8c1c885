"""The random pools of terms that the Gibbs step chooses from."""

import numpy as np

from skgenenet.arrays import Floats, Ints
from skgenenet.dynamics.mcmc.term_step import Pool
from skgenenet.dynamics.model.compilation import compiled
from skgenenet.dynamics.model.priors import Priors
from skgenenet.dynamics.model.terms import EMPTY, SWITCH, TermLibrary

# Regulators are drawn by this power of their probability so far, plus a floor.
PROPOSAL_POWER, PROPOSAL_FLOOR = 0.4, 0.005
# The size of a pool, by the number of regulators.
POOL_SIZES = {1: 4, 5: 24, 30: 24, 100: 40, 600: 80}
# The share of a pool that is products, and the share of those whose partner is an input.
PRODUCT_SHARE, INPUT_SHARE = 0.1, 0.25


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
        self.library, self.settings = library, priors.settings
        self.log_odds = priors.edge_log_odds(recent, beliefs) - np.log(self.settings.repeat_odds)
        self.n_inputs = library.n_rows - library.n_plain
        self.product_share = PRODUCT_SHARE * (self.settings.product_odds > 0)
        self.input_share = INPUT_SHARE * (self.n_inputs > 0)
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
        terms = self._draw_plain(targets, rng)
        is_product = rng.random(terms.shape) < self.product_share
        own, other = terms[is_product], self._draw_plain(targets[is_product], rng)
        inputs = self.library.n_plain + rng.integers(max(self.n_inputs, 1), size=len(own))
        partners = np.where(
            rng.random(len(inputs)) < self.input_share, inputs, self._switches(other)
        )
        terms[is_product] = self.library.product(self._switches(own), partners)
        return self._pool(present, terms, self.proposal)

    def offer(self, present: Ints, terms: Ints) -> Pool:
        """Return a pool of the given (unit, member) terms, as if they were drawn evenly."""
        terms = terms[:, np.arange(-present.shape[1], terms.shape[1]) % terms.shape[1]]
        return self._pool(present, terms, np.broadcast_to(1 / terms.shape[1], self.proposal.shape))

    def _draw_plain(self, targets: Ints, rng: np.random.Generator) -> Ints:
        regulators = _draw_columns(self.regulators, targets, rng)
        delays, curves = (_draw_columns(x, regulators, rng) for x in (self.delays, self.curves))
        return self.library.number(regulators, delays, curves)

    def _switches(self, terms: Ints) -> Ints:
        return self.library.number(*self.library.parts(terms)[:2], SWITCH)

    def _targets(self, present: Ints) -> Ints:
        return np.arange(len(present))[:, None] % len(self.log_odds)

    def _pool(self, present: Ints, terms: Ints, proposal: Floats) -> Pool:
        terms = np.ascontiguousarray(terms)  # Another layout would be compiled anew.
        np.copyto(terms[:, : present.shape[1]], present, where=present != EMPTY)
        own, partner = self.library.parts(terms)[0], self.library.partner_regulators(terms)
        regulators, targets = np.stack([own, partner], axis=1), self._targets(present)
        log_odds = self.log_odds[targets[:, None], regulators] * (regulators >= 0)
        # Either regulator of a pair may be drawn first.
        of_partner = np.where(
            partner >= 0,
            2 * (1 - self.input_share) * proposal[targets, partner],
            INPUT_SHARE / max(self.n_inputs, 1),
        )
        weight = np.where(
            terms < self.library.n_plain,
            self.settings.repeat_odds / (1 - self.product_share),
            self.settings.product_odds / (PRODUCT_SHARE * of_partner) * (own != partner),
        )
        with np.errstate(divide="ignore"):
            return Pool(terms, regulators, log_odds, np.log(weight / proposal[targets, own]))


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
