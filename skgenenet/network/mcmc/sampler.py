"""Runs all targets' chains in rounds, between which they share what they have learnt."""

from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats, Ints
from skgenenet.network.data.candidates import Candidates
from skgenenet.network.data.design import Design
from skgenenet.network.edges import EdgeEstimates
from skgenenet.network.mcmc.chains import Block, Round, run_round, start_block
from skgenenet.network.mcmc.pools import Shared
from skgenenet.network.model.gene import State
from skgenenet.network.model.priors import Population
from skgenenet.network.model.terms import Responses, tabulate
from skgenenet.network.workers import Workers

# Units per block: enough to hide Python's overhead, few enough for the arrays to stay in cache.
BLOCK_UNITS, BLOCK_VALUES = 120, 200_000
WARM_ROUNDS, SURVEY_ROUNDS, VOTING_ROUNDS = 8, (0, 3), 6
POOL_SIZES = 24, 96
SWEEPS, SWEEP_BUDGET = (30, 140), 4_000_000
N_DRAWS = 48
# If the first sweep leaves genes covarying this many times more than chance, they may move together
# within a time step. A short trial of both readings, on some of the targets, then decides.
AT_ONCE_MISFIT = 6.0
TRIAL_BLOCKS = 2
TRIAL = [Round(3, k < 2, False, 1.0, 0) for k in range(4)]


class Effort(NamedTuple):
    """How long to sample."""

    n_chains: int
    n_sweeps: int

    @classmethod
    def suited_to(cls, n_targets: int, n_points: int, n_sweeps: int | None) -> "Effort":
        """Give small networks more chains, which cost little, and large ones fewer sweeps."""
        n_chains = int(np.clip(100 // n_targets, 2, 16))
        affordable = SWEEP_BUDGET // (n_chains * n_targets * (n_points + 40))
        return cls(n_chains, n_sweeps or int(np.clip(affordable, *SWEEPS)))

    def rounds(self) -> list[Round]:
        """Warm up for a fifth of the sweeps, sharing often; the rest vote."""
        warm = max(1, round(self.n_sweeps / 5 / WARM_ROUNDS))
        voting = max(1, round((self.n_sweeps - warm * WARM_ROUNDS) / VOTING_ROUNDS))
        n_kept = min(voting, -(-N_DRAWS // (self.n_chains * VOTING_ROUNDS)))
        return [
            *(
                Round(warm if k else 1, k in SURVEY_ROUNDS, k > max(SURVEY_ROUNDS), 1.0, 0)
                for k in range(WARM_ROUNDS)
            ),
            # A trace of the warm-up ranks the edges that are never drawn into a pool again.
            *(Round(voting, False, True, 1.0 if k else 1e-2, n_kept) for k in range(VOTING_ROUNDS)),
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
    at_once : bool
        Whether regulators were found to act within the same sample.
    """

    estimates: EdgeEstimates
    disagreement: Floats
    draws: State
    responses: Responses
    at_once: bool


def sample(
    design: Design,
    regulators: Floats,
    targets: Ints,
    candidates: Candidates,
    effort: Effort,
    workers: Workers,
    rng: np.random.Generator,
    at_once: bool | None = None,
) -> Sample:
    """Sample the posterior of each target's terms, given the (point, regulator) levels.

    Unless `at_once` says so, the data decide whether regulators act within the same sample.
    """
    n_points, n_regulators = regulators.shape
    responses, values = tabulate(regulators, design.timeline)
    pool_size = int(np.clip(n_regulators // 16, *POOL_SIZES))
    units = np.clip(BLOCK_VALUES // n_points, 32, BLOCK_UNITS)
    n_blocks = min(-(-len(targets) * effort.n_chains // int(units)), len(targets))
    # Each block takes targets from all over the table, since neighbours are often co-regulated.
    shares: list[Ints] = [np.arange(k, len(targets), n_blocks) for k in range(n_blocks)]
    plans = effort.rounds()

    def start(at_once: bool, shares: list[Ints]) -> tuple[list[Block], Shared]:
        population = Population.guess(n_regulators, len(design.loads), at_once)
        shared = Shared(responses, values, population, candidates, pool_size)
        seeds = rng.integers(2**63, size=len(shares)).tolist()
        blocks = [
            start_block(design, targets[share], effort.n_chains, shared, seed)
            for share, seed in zip(shares, seeds, strict=True)
        ]
        return blocks, shared

    def advance(blocks: list[Block], shared: Shared, plans: list[Round], cost: int = 1) -> Shared:
        for plan in plans:
            run(run_round, blocks, (shared, plan), cost * plan.n_sweeps)
            shared = _informed(shared, blocks)
        return shared

    def trial(at_once: bool) -> float:
        return advance(*start(at_once, shares[:TRIAL_BLOCKS]), TRIAL, cost=0).population.merit

    with workers.session(sum(plan.n_sweeps for plan in plans) * n_blocks) as run:
        first: list[Block] = []
        if at_once is None:
            probe, shared = start(False, shares[:TRIAL_BLOCKS])
            misfit = advance(probe, shared, plans[:1]).population.misfit
            at_once = misfit > AT_ONCE_MISFIT and trial(True) > trial(False)
            first = [] if at_once else probe
        rest, shared = start(at_once, shares[len(first) :])
        run(run_round, rest, (shared, plans[0]))
        blocks = first + rest
        advance(blocks, _informed(shared, blocks), plans[1:])
    estimates = np.empty((3, n_regulators, len(targets)), np.float32)
    disagreement = np.empty(len(targets))
    for share, block in zip(shares, blocks, strict=True):
        estimates[:, :, share], disagreement[share] = _count_votes(block)
    order, by_block = np.argsort(np.concatenate(shares)), zip(*map(_draws, blocks), strict=True)
    draws = State._make(np.concatenate(parts, axis=-1)[..., order] for parts in by_block)
    return Sample(EdgeEstimates(*estimates), disagreement, draws, responses, at_once)


def _informed(shared: Shared, blocks: list[Block]) -> Shared:
    census = [block.census for block in blocks if block.census]
    return shared._replace(population=shared.population.given(census))


def _count_votes(block: Block) -> tuple[Floats, Floats]:
    """Return the three (regulator, target) estimates, and each target's disagreement."""
    chains, (offered, *totals) = block.held / block.weight, block.sums
    held = chains.mean(axis=0).clip(0, 1)
    # The two estimates err in opposite directions, so this blend is steadier than either.
    probability = (held * held + (1 - held) * offered / block.weight).clip(0, 1)
    estimates = np.array([probability, *(total / (offered + 1e-37) for total in totals)])
    halves = [half.mean(axis=0) for half in np.array_split(chains, min(len(chains), 2))]
    return estimates.mT, np.ptp(halves, axis=0).max(axis=1).clip(0, 1)


def _draws(block: Block) -> State:
    n_targets = len(block.targets)
    parts = (np.concatenate(part, axis=-1) for part in zip(*block.draws, strict=True))
    return State._make(
        part.reshape(*part.shape[:-1], part.shape[-1] // n_targets, n_targets) for part in parts
    )
