"""The Markov chains of one block of targets: the piece of work that a process is handed."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats, Ints
from skgenenet.network.data.design import Design
from skgenenet.network.mcmc.pools import Shared, Sweeper
from skgenenet.network.mcmc.statistics import take_census
from skgenenet.network.model.gene import Regression, State
from skgenenet.network.model.priors import TEMPER, Census

# The kinetics settle first, or regulators would be recruited to make up for them.
KINETICS_FIRST_STEPS = 10
# Each sweep leaves this weight to the earlier ones in the recent probabilities.
RECENCY = 0.7


class Round(NamedTuple):
    """What all blocks do before they next share their priors."""

    n_sweeps: int
    survey: bool  # whether the first sweep tries every regulator
    wary: bool  # whether unexplained co-movement weakens the evidence
    memory: float  # the weight left to the votes of earlier rounds
    n_kept: int  # the number of states that are kept for prediction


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
        With `held`, the votes as a `Sweeper` counts them.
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
    so_far = block.held.mean(axis=0, dtype=float) / max(block.weight, 1)
    sweeper = Sweeper(block.targets, so_far, block.recent, shared, regression, temper, rng)
    state, visited = block.state, []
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
    fresh = 1 - RECENCY**plan.n_sweeps if block.weight else 1.0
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
        census=take_census(visited, recent, regression, shared.responses),
    )


def _columns(design: Design, genes: Ints) -> Design:
    return design._replace(
        levels=design.levels.take(genes, axis=1),
        relative_noise=design.relative_noise.take(genes, axis=1),
    )
