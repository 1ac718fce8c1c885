"""Sweeps over a block's terms: the pools that are offered, and the count of the votes."""

from typing import NamedTuple

import numpy as np
from scipy import special

from skgenenet.arrays import Floats, Ints
from skgenenet.network.data.candidates import Candidates
from skgenenet.network.mcmc.term_step import Pool, resample_slots
from skgenenet.network.model.gene import Regression, State
from skgenenet.network.model.priors import Population
from skgenenet.network.model.terms import Responses

# Regulators are drawn into pools by this power of their probability so far, plus a floor.
POOL_FOCUS, POOL_FLOOR = 0.4, 0.02
SURVEY_POOL = 64
# Known and excluded edges get log odds that no evidence overturns.
CERTAIN = 1e4


class Shared(NamedTuple):
    """What all blocks are given in a round."""

    responses: Responses
    values: Floats
    population: Population
    candidates: Candidates
    pool_size: int


class Sweeper:
    """Draws pools, resamples the terms, and counts the votes of one round.

    Parameters
    ----------
    targets : ndarray of shape (n_targets,)
        Their positions among the genes.
    so_far, recent : ndarray of shape (n_targets, n_regulators)
        The edge probabilities over all earlier rounds, and over the last ones.
    shared : Shared
    regression : Regression
    temper : float
        The power to which the likelihood is raised.
    rng : Generator

    Attributes
    ----------
    held : ndarray of shape (n_chains, n_targets, n_regulators)
    sums : ndarray of shape (3, n_targets, n_regulators)
        With `held`, the votes: for the edge, for its slope, and for its bent share.
    """

    def __init__(
        self,
        targets: Ints,
        so_far: Floats,
        recent: Floats,
        shared: Shared,
        regression: Regression,
        temper: float,
        rng: np.random.Generator,
    ) -> None:
        self.shared, self.regression, self.rng = shared, regression, rng
        n_targets, n_regulators = recent.shape
        n_chains = len(regression.n_seen) // n_targets
        self.held, self.sums = (np.zeros((k, *recent.shape), np.float32) for k in (n_chains, 3))
        self.target = np.tile(np.arange(n_targets), n_chains)[:, None]
        population, beliefs = shared.population, shared.candidates.beliefs(targets)
        given = np.clip(special.logit(beliefs), -CERTAIN, CERTAIN)
        self.log_odds = np.where(np.isnan(beliefs), population.log_odds(recent), given)
        merit = so_far + np.nan_to_num(beliefs)
        chance = (merit + POOL_FLOOR / n_regulators) ** POOL_FOCUS * np.where(beliefs == 0, 1e-6, 1)
        self.log_chance = np.log(chance / chance.sum(axis=1, keepdims=True))
        self.regulators = _Lottery(chance)
        self.delays = _Lottery(population.delay_weights())
        self.curves = _Lottery(population.curve_weights())
        self.temper, self.n_seen = temper, regression.n_seen

    def sweep(self, state: State) -> State:
        """Redraw every slot from a random pool that favours the likely regulators."""
        places = self.target.repeat(len(state.terms) + self.shared.pool_size, axis=1)
        return self._resample(state, self.regulators.draw(places, self.rng), None)

    def survey(self, state: State) -> State:
        """Offer every regulator once. This only seeds the chain, so it need not be exact."""
        n_regulators, n_slots = self.shared.responses.n_regulators, len(state.terms)
        n_pools = -(-n_regulators // SURVEY_POOL)
        for part in np.array_split(self.rng.permutation(n_regulators), n_pools):
            offered = np.tile(np.resize(part, n_slots + len(part)), (len(self.target), 1))
            state = self._resample(state, offered, -np.log(n_slots + len(part)))
        if n_pools > 1:  # Every pool counted the present terms anew.
            np.minimum(self.held, 1, out=self.held)
        return state

    def _resample(self, state: State, offered: Ints, log_chance: float | None) -> State:
        responses, rng, n_slots = self.shared.responses, self.rng, len(state.terms)
        terms = responses.number(
            offered, self.delays.draw(offered, rng), self.curves.draw(offered, rng)
        )
        filled = responses.none != state.terms.T
        terms[:, :n_slots] = np.where(filled, state.terms.T, terms[:, :n_slots])
        regulator = terms % responses.n_regulators
        members = np.c_[terms, np.full(len(terms), responses.none)]
        pool = Pool(
            self.regression.whitened(state, members.T)[0],
            regulator,
            self.log_odds[self.target, regulator],
            self.log_chance[self.target, regulator]
            if log_chance is None
            else np.full(terms.shape, log_chance),
        )
        slots = np.where(filled, np.arange(n_slots), terms.shape[1])
        slots, votes = resample_slots(pool, slots, state.ridge, self.n_seen, self.temper, rng)
        unit = np.arange(len(terms))[:, None]
        np.add.at(
            self.held.ravel(),
            (unit * responses.n_regulators + regulator).ravel(),
            votes.held.ravel(),
        )
        edge = (self.target * responses.n_regulators + regulator).ravel()
        parts = (
            votes.offered,
            votes.size * responses.slope[terms],
            votes.offered * responses.bend[terms],
        )
        for total, part in zip(self.sums, parts, strict=True):
            np.add.at(total.ravel(), edge, part.ravel().astype(total.dtype))
        return state._replace(terms=members[unit, slots].T)


class _Lottery:
    """Draws a column of a table of weights from each of many given rows."""

    def __init__(self, weights: Floats) -> None:
        shares = weights.cumsum(axis=1)
        self.n_columns = weights.shape[1]
        self.bounds = (shares / shares[:, -1:] + np.arange(len(weights))[:, None]).ravel()

    def draw(self, rows: Ints, rng: np.random.Generator) -> Ints:
        return self.bounds.searchsorted(rows + rng.random(rows.shape), "right") % self.n_columns
