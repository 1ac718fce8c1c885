"""Runs all targets' chains in rounds, between which they share what they have learnt."""

from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats, Ints
from skgenenet.network.candidates import Candidates
from skgenenet.network.chains import Block, Round, Shared, run_round, start_block
from skgenenet.network.design import Design
from skgenenet.network.edges import EdgeEstimates
from skgenenet.network.population import Population
from skgenenet.network.regression import State
from skgenenet.network.responses import Responses, tabulate
from skgenenet.network.workers import Workers

# Units per block: enough to hide Python's overhead, few enough for the arrays to stay in cache.
BLOCK_UNITS, BLOCK_VALUES = 128, 200_000
WARM_ROUNDS, SURVEY_ROUNDS, RETIMED_ROUNDS, VOTING_ROUNDS = 8, (0, 2, 4), (2, 4), 6
N_DRAWS = 48


class Effort(NamedTuple):
    """How long to sample."""

    n_chains: int
    n_sweeps: int

    @classmethod
    def suited_to(cls, n_targets: int, n_sweeps: int | None) -> "Effort":
        """Give small networks more chains, which cost little, and large ones fewer sweeps."""
        n_chains = int(np.clip(100 // n_targets, 2, 16))
        return cls(n_chains, n_sweeps or int(np.clip(40_000 // n_targets, 30, 80)))

    def rounds(self) -> list[Round]:
        """Warm up for a fifth of the sweeps, sharing often; the rest vote."""
        warm = max(1, round(self.n_sweeps / 5 / WARM_ROUNDS))
        voting = max(1, round((self.n_sweeps - warm * WARM_ROUNDS) / VOTING_ROUNDS))
        n_kept = min(voting, -(-N_DRAWS // (self.n_chains * VOTING_ROUNDS)))
        return [
            *(Round(warm, k in SURVEY_ROUNDS, 1.0, 0) for k in range(WARM_ROUNDS)),
            # A trace of the warm-up ranks the edges that are never drawn into a pool again.
            *(Round(voting, False, 1.0 if k else 1e-2, n_kept) for k in range(VOTING_ROUNDS)),
        ]


class Sample(NamedTuple):
    """The outcome of sampling.

    Attributes
    ----------
    estimates : EdgeEstimates
        In the model's units.
    disagreement : ndarray of shape (n_targets,)
        The largest difference in an edge's probability between two halves of the chains.
    draws : State
        Posterior draws; its arrays end in (n_draws, n_targets).
    responses : Responses
    """

    estimates: EdgeEstimates
    disagreement: Floats
    draws: State
    responses: Responses


def sample(
    design: Design,
    regulators: Floats,
    targets: Ints,
    candidates: Candidates,
    effort: Effort,
    workers: Workers,
    rng: np.random.Generator,
) -> Sample:
    """Sample the posterior of each target's terms, given the (point, regulator) levels."""
    n_points, n_regulators = regulators.shape
    population = Population.guess(n_regulators, len(design.loads))
    pool_size = int(np.clip(n_regulators // 8, 24, 256))
    shared = Shared(*tabulate(regulators, design.timeline, 1.0), population, candidates, pool_size)
    units = np.clip(BLOCK_VALUES // n_points, 32, BLOCK_UNITS)
    n_blocks = min(-(-len(targets) * effort.n_chains // units), len(targets))
    # Each block takes targets from all over the table, since neighbours are often co-regulated.
    blocks = [
        start_block(design, targets[k::n_blocks], effort.n_chains, shared, int(seed))
        for k, seed in enumerate(rng.integers(2**63, size=n_blocks))
    ]
    plans = effort.rounds()
    with workers.session(sum(plan.n_sweeps for plan in plans) * n_blocks) as run:
        for number, plan in enumerate(plans):
            if number in RETIMED_ROUNDS:
                responses, values = tabulate(regulators, design.timeline, population.typical_rate)
                shared = shared._replace(responses=responses, values=values)
            run(run_round, blocks, (shared, plan), plan.n_sweeps)
            population = Population.of([block.census for block in blocks if block.census])
            shared = shared._replace(population=population)
    return _summarise(blocks, shared.responses)


def _summarise(blocks: list[Block], responses: Responses) -> Sample:
    n_targets = sum(len(block.targets) for block in blocks)
    estimates = np.empty((3, responses.n_regulators, n_targets), np.float32)
    disagreement = np.empty(n_targets)
    for k, block in enumerate(blocks):
        chains, (offered, slope, bend) = block.held / block.weight, block.sums
        held, mine = chains.mean(axis=0).clip(0, 1), slice(k, None, len(blocks))
        # The two estimates err in opposite directions, so this blend is steadier than either.
        probability = (held * held + (1 - held) * offered / block.weight).clip(0, 1)
        estimates[:, :, mine] = probability.T, *((np.array([slope, bend]) / (offered + 1e-37)).mT)
        halves = chains[::2].mean(axis=0) - chains[len(chains) > 1 :: 2].mean(axis=0)
        disagreement[mine] = np.abs(halves).max(axis=1).clip(0, 1)
    order = np.argsort(
        np.concatenate([np.arange(n_targets)[k :: len(blocks)] for k in range(len(blocks))])
    )
    by_block = zip(*map(_draws, blocks), strict=True)
    draws = State._make(np.concatenate(parts, axis=-1)[..., order] for parts in by_block)
    return Sample(EdgeEstimates(*estimates), disagreement, draws, responses)


def _draws(block: Block) -> State:
    parts = (np.concatenate(part, axis=-1) for part in zip(*block.draws, strict=True))
    return State._make(
        part.reshape(*part.shape[:-1], part.shape[-1] // len(block.targets), len(block.targets))
        for part in parts
    )
