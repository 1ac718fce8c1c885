"""The Markov chains of one block of targets: the piece of work that a process is handed."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats, Ints
from skgenenet.dynamics.design import Design
from skgenenet.dynamics.mcmc.effects_step import resample_effect_classes
from skgenenet.dynamics.mcmc.kinetics_step import resample_kinetics
from skgenenet.dynamics.mcmc.pools import PoolProposal
from skgenenet.dynamics.mcmc.schedule import Round
from skgenenet.dynamics.mcmc.screening import screen_terms
from skgenenet.dynamics.mcmc.statistics import collect_statistics
from skgenenet.dynamics.mcmc.summary import EdgeSums
from skgenenet.dynamics.mcmc.term_step import Pool, resample_terms
from skgenenet.dynamics.model.gene import Drive, GeneParameters
from skgenenet.dynamics.model.priors import Priors, SufficientStatistics
from skgenenet.dynamics.model.regression import Regression
from skgenenet.dynamics.model.terms import EMPTY, TermLibrary, look_up
from skgenenet.knowledge.candidates import Candidates

# The kinetics settle first, or regulators would be recruited to make up for them.
N_FIRST_KINETICS_STEPS = 10
# The effects' classes change little, and their step is dear.
EFFECTS_EVERY = 2
# Each sweep leaves this weight to the earlier ones in the recent probabilities.
FORGETTING_FACTOR = 0.7


class Shared(NamedTuple):
    """What all blocks are given in a round; `values` is the table of every plain term and input."""

    library: TermLibrary
    values: Floats
    candidates: Candidates
    priors: Priors


@dataclass(frozen=True)
class Block:
    """Some targets, each with several chains; unit k is target k % n_targets.

    Attributes
    ----------
    targets : ndarray of shape (n_targets,)
        Their positions among the genes.
    design : Design
        With a column per unit.
    parameters : GeneParameters
        Where each chain stands.
    seed : int
        Of the next round, so that no result depends on where a round runs.
    sums : EdgeSums
    recent : ndarray of shape (n_targets, n_regulators)
        The edge probabilities in the last rounds.
    draws : list of GeneParameters
        The states stored for prediction.
    statistics : SufficientStatistics
        Of the last round.
    """

    targets: Ints
    design: Design
    parameters: GeneParameters
    seed: int
    sums: EdgeSums
    recent: Floats
    draws: list[GeneParameters]
    statistics: SufficientStatistics


def start_block(design: Design, targets: Ints, n_chains: int, shared: Shared, seed: int) -> Block:
    """Start every chain with no regulators."""
    n_units = n_chains * len(targets)
    n_slots = shared.priors.settings.n_free_slots + shared.candidates.most_expected_parents
    parameters = GeneParameters(
        terms=np.full((n_units, n_slots), EMPTY),
        coefficients=np.ones((n_units, len(design.fixed) + n_slots), np.float32),
        kinetics=np.tile(shared.priors.kinetics()[0], (n_units, 1)),
        effect_classes=np.zeros((n_units, len(design.starts), len(design.loads)), np.int8),
        noise=np.full(n_units, 0.3),
    )
    sums = EdgeSums.zeros((n_chains, len(targets), shared.library.n_regulators))
    own, statistics = design.of_genes(np.tile(targets, n_chains)), shared.priors.statistics
    return Block(targets, own, parameters, seed, sums, sums.mean(), [], statistics)


def run_round(block: Block, shared: Shared, plan: Round) -> Block:
    """Return the block after a round. The given one is left as it was, so a round can be redone."""
    rng, (library, values, candidates, priors) = np.random.default_rng(block.seed), shared
    design, is_first = block.design, not block.sums.n_sweeps
    beliefs = candidates.beliefs(block.targets)
    proposal = PoolProposal(library, priors, block.sums.mean(), block.recent, beliefs)
    sums = EdgeSums.zeros(block.sums.by_chain.shape, plan.n_sweeps)

    def term_step(state: GeneParameters, pool: Pool) -> tuple[GeneParameters, Regression]:
        state, regression, inclusion = resample_terms(design, values, state, pool, priors, rng)
        sums.add(pool, inclusion, library)
        return state, regression

    def drives(state: GeneParameters) -> Floats:
        terms = state.terms[state.terms != EMPTY]
        drive = Drive.of(state, np.arange(len(terms)), len(terms))
        return drive(design.fixed, look_up(terms, values))

    def effects_step(state: GeneParameters) -> GeneParameters:
        if not len(design.loads):
            return state
        return resample_effect_classes(design, drives(state), state, priors, rng)

    state, visited = block.parameters, []
    for _ in range(N_FIRST_KINETICS_STEPS if is_first else 0):
        state = effects_step(resample_kinetics(design, values, state, priors, rng))
    for sweep in range(plan.n_sweeps):
        if plan.screen and sweep == 0:
            terms = screen_terms(design, library, values, state, drives(state), priors, beliefs)
            state, regression = term_step(state, proposal.offer(state.terms, terms))
        else:
            state, regression = term_step(state, proposal.draw(state.terms, rng))
        state = resample_kinetics(design, values, state, priors, rng, regression)
        if sweep % EFFECTS_EVERY == 0:
            state = effects_step(state)
        visited.append(state)

    old_weight = 0.0 if is_first else FORGETTING_FACTOR**plan.n_sweeps
    recent = old_weight * block.recent + (1 - old_weight) * sums.mean()
    spacing = plan.n_sweeps // max(plan.n_draws, 1)
    return replace(
        block,
        parameters=state,
        seed=int(rng.integers(2**63)),
        sums=sums.after(block.sums, plan.earlier_weight),
        recent=recent,
        draws=block.draws + visited[::-spacing][: plan.n_draws],
        statistics=collect_statistics(design, library, priors, visited, drives(state), recent),
    )
