"""The Markov chains of one block of targets: the piece of work that a process is handed."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from skgenenet.arrays import Floats, Ints
from skgenenet.network.candidates import Candidates
from skgenenet.network.design import Design
from skgenenet.network.kalman import UNHEARD
from skgenenet.network.population import EFFECT_VARIANCES, TEMPER, Census, Population
from skgenenet.network.regression import Regression, State
from skgenenet.network.responses import N_CURVES, N_DELAYS, Responses
from skgenenet.network.terms import Pool, resample_slots

# Regulators are drawn into pools by this power of their probability so far, plus a floor.
POOL_FOCUS, POOL_FLOOR = 0.4, 0.02
SURVEY_POOL = 64
# The kinetics settle first, or regulators would be recruited to make up for them.
KINETICS_FIRST_STEPS = 10
# Known and excluded edges get log odds that no evidence overturns.
CERTAIN = 1e4
# A chi-squared variable, capped at this quantile, has this mean.
CAP_QUANTILE, CAPPED_MEAN = 0.8, 0.678


class Round(NamedTuple):
    """What all blocks do before they next share their priors."""

    n_sweeps: int
    survey: bool  # whether the first sweep tries every regulator
    wary: bool  # whether unexplained co-movement weakens the evidence
    memory: float  # the weight left to the votes of earlier rounds
    n_kept: int  # the number of states that are kept for prediction


class Shared(NamedTuple):
    """What all blocks are given in a round."""

    responses: Responses
    values: Floats
    population: Population
    candidates: Candidates
    pool_size: int


@dataclass(frozen=True)
class Block:
    """Some targets, each with several chains; unit k is target k % n_targets.

    Attributes
    ----------
    targets : ndarray of shape (n_targets,)
        Their positions among the genes.
    design : Design
        With a column of levels per target.
    state : State
    seed : int
        Of the next round, so that no result depends on where a round runs.
    held : ndarray of shape (n_chains, n_targets, n_regulators)
    sums : ndarray of shape (3, n_targets, n_regulators)
        With `held`, the votes: for the edge, for its slope, and for its bent share.
    weight : float
        The number of sweeps that voted.
    recent : ndarray of shape (n_targets, n_regulators)
        The edge probabilities in the last rounds.
    draws : list of State
        The states kept for prediction.
    census : Census or None
        Of the last round.
    """

    targets: Ints
    design: Design
    state: State
    seed: int
    held: Floats
    sums: Floats
    weight: float
    recent: Floats
    draws: list[State]
    census: Census | None = None


def start_block(design: Design, targets: Ints, n_chains: int, shared: Shared, seed: int) -> Block:
    """Start every chain with no regulators."""
    n_units, n_slots = n_chains * len(targets), shared.candidates.n_slots
    state = State(
        terms=np.full((n_slots, n_units), shared.responses.none),
        kinetics=np.tile(shared.population.kinetics()[0][:, None], n_units).astype(np.float32),
        effect_levels=np.ones((len(design.loads), design.timeline.n_series, n_units), np.int8),
        noise=np.full(n_units, 0.3),
        coefficients=np.ones((1 + len(design.inputs) + n_slots, n_units), np.float32),
    )
    held = np.zeros((n_chains, len(targets), shared.responses.n_regulators), np.float32)
    sums = np.zeros((3, *held.shape[1:]), np.float32)
    return Block(targets, _columns(design, targets), state, seed, held, sums, 0.0, 0 * held[0], [])


def run_round(block: Block, shared: Shared, plan: Round) -> Block:
    """Return the block after a round. The given one is left as it was, so a round can be redone."""
    rng, population = np.random.default_rng(block.seed), shared.population
    n_chains, n_targets, _ = block.held.shape
    regression = Regression(
        _columns(block.design, np.tile(np.arange(n_targets), n_chains)), shared.values
    )
    temper = population.temper if plan.wary else TEMPER
    sweeper, state, visited = _Sweeper(block, shared, regression, temper, rng), block.state, []
    kinetics_prior, effect_weights = population.kinetics(), population.effect_weights()
    for sweep in range(plan.n_sweeps):
        if plan.survey and sweep == 0:
            for _ in range(0 if block.weight else KINETICS_FIRST_STEPS):
                state = regression.resample_kinetics(state, *kinetics_prior, rng)
            state = sweeper.survey(state)
        else:
            state = sweeper.sweep(state)
        state = regression.resample_kinetics(state, *kinetics_prior, rng)
        if len(effect_weights):
            effect = int(rng.integers(len(effect_weights)))
            state = regression.resample_effects(state, effect, effect_weights[effect], rng)
        visited.append(state)
    fresh = 1 - 0.7**plan.n_sweeps if block.weight else 1.0
    recent = (1 - fresh) * block.recent + fresh * sweeper.held.mean(axis=0) / plan.n_sweeps
    return replace(
        block,
        state=state,
        seed=int(rng.integers(2**63)),
        held=plan.memory * block.held + sweeper.held,
        sums=plan.memory * block.sums + sweeper.sums / n_chains,
        weight=plan.memory * block.weight + plan.n_sweeps,
        recent=recent,
        draws=block.draws + visited[:: -(plan.n_sweeps // max(plan.n_kept, 1))][: plan.n_kept],
        census=_census(visited, recent, regression, shared.responses),
    )


class _Sweeper:
    """Draws pools, resamples the terms, and counts the votes of one round."""

    def __init__(
        self,
        block: Block,
        shared: Shared,
        regression: Regression,
        temper: float,
        rng: np.random.Generator,
    ) -> None:
        self.shared, self.regression, self.rng = shared, regression, rng
        self.held, self.sums = np.zeros(block.held.shape, np.float32), np.zeros_like(block.sums)
        n_chains, n_targets, n_regulators = block.held.shape
        self.target = np.tile(np.arange(n_targets), n_chains)[:, None]
        population, beliefs = shared.population, shared.candidates.beliefs(block.targets)
        given = np.clip(special.logit(beliefs), -CERTAIN, CERTAIN)
        self.log_odds = np.where(np.isnan(beliefs), population.log_odds(block.recent), given)
        merit = block.held.mean(axis=0, dtype=float) / max(block.weight, 1) + np.nan_to_num(beliefs)
        chance = (merit + POOL_FLOOR / n_regulators) ** POOL_FOCUS * np.where(beliefs == 0, 1e-6, 1)
        self.log_chance = np.log(chance / chance.sum(axis=1, keepdims=True))
        self.regulators = _Lottery(chance)
        self.delays = _Lottery(population.delay_weights())
        self.curves = _Lottery(population.curve_weights())
        self.temper, self.n_seen = temper, regression.n_seen

    def sweep(self, state: State) -> State:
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


def _columns(design: Design, genes: Ints) -> Design:
    return design._replace(
        levels=design.levels.take(genes, axis=1),
        relative_noise=design.relative_noise.take(genes, axis=1),
    )


def _census(
    visited: list[State], recent: Floats, regression: Regression, responses: Responses
) -> Census:
    n_targets, n_regulators = recent.shape
    states = State._make(np.concatenate(part, axis=-1) for part in zip(*visited, strict=True))
    share = n_targets / len(states.noise)
    regulator, delay, kind = responses.parts(states.terms[states.terms != responses.none])
    delays, curves = np.zeros((n_regulators, N_DELAYS)), np.zeros((n_regulators, N_CURVES))
    np.add.at(delays, (regulator, delay), share)
    np.add.at(curves, (regulator, kind), share)
    levels = states.effect_levels[..., None] == np.arange(len(EFFECT_VARIANCES))
    residuals, variances = regression.residuals(visited[-1])
    heard = regression.design.relative_noise < UNHEARD / 2
    residuals *= heard
    cost = residuals**2 + np.log(variances * visited[-1].noise)
    return Census(
        n_targets,
        recent.sum(axis=0, dtype=float),
        delays,
        curves,
        share * states.kinetics.sum(axis=1, dtype=float),
        share * (states.kinetics**2).sum(axis=1, dtype=float),
        share * levels.sum(axis=(1, 2)),
        n_targets * _misfit(residuals.T.reshape(-1, n_targets, len(residuals))),
        -0.5 * share * len(visited) * cost[heard].sum(),
    )


def _misfit(residuals: Floats) -> float:
    """Compare the correlations of (chain, target, point) residuals with those due to chance."""
    _, n_targets, n_points = residuals.shape
    if n_targets < 2:
        return 1.0
    unit = residuals / (np.linalg.norm(residuals, axis=2, keepdims=True) + 1e-20)
    squares = (unit @ unit.mT)[:, *np.triu_indices(n_targets, 1)] ** 2
    # Capped, so that a few near copies of a gene do not count as a cause that all share.
    cap = np.quantile(squares, CAP_QUANTILE, method="lower")
    return float(n_points * np.minimum(squares, cap).mean() / CAPPED_MEAN)
