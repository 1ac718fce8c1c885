"""Runs all targets' chains in rounds, between which the shared priors are updated."""

from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats, Ints
from skgenenet.base.workers import Workers
from skgenenet.dynamics.design import Design
from skgenenet.dynamics.estimates import EdgeEstimates
from skgenenet.dynamics.mcmc.chains import Block, Shared, run_round, start_block
from skgenenet.dynamics.mcmc.schedule import Effort, Round
from skgenenet.dynamics.mcmc.statistics import residual_covariation, updated_priors
from skgenenet.dynamics.model.gene import GeneParameters
from skgenenet.dynamics.model.priors import Priors
from skgenenet.dynamics.model.settings import Settings
from skgenenet.dynamics.model.terms import TermLibrary
from skgenenet.knowledge.candidates import Candidates

# Units per block: enough to hide Python's overhead, few enough to share the work out.
BLOCK_UNITS, BLOCK_VALUES = 200, 60_000
# If the first sweep leaves genes covarying this many times more than chance, they may move together
# within a time step. A short trial of both readings, on some of the targets, then decides.
SAME_SAMPLE_COVARIATION = 6.0
TRIAL = [Round(n_sweeps=3, screen=k in (1, 2)) for k in range(4)]


class Sample(NamedTuple):
    """The outcome of sampling.

    Attributes
    ----------
    estimates : EdgeEstimates
        In the model's units.
    disagreement : ndarray of shape (n_targets,)
        The largest difference in an edge's probability between two halves of the chains.
    draws : GeneParameters
        Posterior draws; unit k is target k % n_targets.
    library : TermLibrary
    same_sample : bool
        Whether regulators were found to act within the same sample.
    residual_covariation : float
        How many times more the genes' residuals covary than chance explains.
    """

    estimates: EdgeEstimates
    disagreement: Floats
    draws: GeneParameters
    library: TermLibrary
    same_sample: bool
    residual_covariation: float


def sample(
    design: Design,
    regulators: Floats,
    candidates: Candidates,
    settings: Settings,
    effort: Effort,
    workers: Workers,
    rng: np.random.Generator,
    same_sample: bool | None = None,
) -> Sample:
    """Sample the posterior of each target's terms, given the (regulator, point) levels.

    Unless `same_sample` says so, the data decide whether regulators act within the same sample.
    """
    targets, candidates = candidates.targets, candidates.for_sampler()
    library, values = TermLibrary.learn(regulators, design)
    # A block's targets share a pool of candidates. With one regulator there is nothing to share.
    most = BLOCK_UNITS if len(regulators) > 1 else None
    units = np.clip(BLOCK_VALUES // len(design.gaps), 32, most)
    n_blocks = min(-(-len(targets) * effort.n_chains // int(units)), len(targets))
    # Each block takes targets from all over the table, since neighbours are often co-regulated.
    shares: list[Ints] = [np.arange(k, len(targets), n_blocks) for k in range(n_blocks)]

    def run_chains(
        shares: list[Ints], same_sample: bool, plans: list[Round], cost: int = 0
    ) -> tuple[list[Block], Priors]:
        priors = Priors.initial(settings, len(regulators), len(design.loads), same_sample)
        shared = Shared(library, values, candidates, priors)
        blocks = [
            start_block(design, targets[share], effort.n_chains, shared, int(rng.integers(2**63)))
            for share in shares
        ]
        for plan in plans:
            run(run_round, blocks, (shared._replace(priors=priors), plan), cost * plan.n_sweeps)
            priors = updated_priors(priors, (block.statistics for block in blocks))
        return blocks, priors

    with workers.session(effort.n_sweeps * n_blocks) as run:
        if same_sample is None and settings.same_sample:
            some = shares[:1]
            probe = run_chains(some, False, [Round(n_sweeps=1)])[1]
            same_sample = residual_covariation(probe) > SAME_SAMPLE_COVARIATION
            if same_sample:
                fits = [
                    run_chains(some, x, TRIAL)[1].statistics.log_likelihood for x in (False, True)
                ]
                same_sample = fits[1] > fits[0]
        same_sample = bool(same_sample)
        blocks, priors = run_chains(shares, same_sample, effort.rounds(), cost=1)

    estimates = np.empty((3, len(regulators), len(targets)), np.float32)
    disagreement = np.empty(len(targets))
    for share, block in zip(shares, blocks, strict=True):
        estimates[:, :, share] = block.sums.estimates(settings.blend_estimates)
        disagreement[share] = block.sums.disagreement()
    draws = _gather_draws(blocks, np.argsort(np.concatenate(shares)))
    covariation = residual_covariation(priors)
    return Sample(EdgeEstimates(*estimates), disagreement, draws, library, same_sample, covariation)


def _gather_draws(blocks: list[Block], order: Ints) -> GeneParameters:
    """Join the blocks' stored states, draw by draw, with the targets in their own order."""

    def gather(field: int) -> np.ndarray:
        by_block = []
        for block in blocks:
            units = np.concatenate([draw[field] for draw in block.draws])
            by_block.append(np.stack(np.split(units, len(units) // len(block.targets))))
        return np.concatenate(np.concatenate(by_block, axis=1)[:, order])

    return GeneParameters._make(map(gather, range(len(GeneParameters._fields))))
