"""The paper's method for a whole network: a GP per gene, from one time point to the next."""

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from skgenenet.arrays import Floats
from skgenenet.base.workers import Workers
from skgenenet.dynamics.estimates import EdgeEstimates
from skgenenet.knowledge.candidates import Candidates
from skgenenet.network.per_gene_gp.dynamics import GeneGP, GPDynamics
from skgenenet.network.per_gene_gp.target import exact_gp, fit_target
from skgenenet.study.courses import TimeCourses

MIN_DECAY_FACTOR = 1e-3


def fit_gene_gps(
    courses: TimeCourses,
    candidates: Candidates,
    kernel: Kernel | None,
    workers: Workers,
    rng: np.random.Generator,
) -> tuple[EdgeEstimates, GPDynamics]:
    """Infer the network from data in the model's units."""
    later, n_genes = np.flatnonzero(~courses.first), len(courses.genes)
    before = np.c_[courses.filled, courses.inputs][later - 1]
    after = np.where(courses.held, np.nan, courses.values)[later]
    fits: list = list(enumerate(rng.integers(2**32, size=n_genes).tolist()))
    with workers.session(n_genes) as run:
        run(_fit_gene, fits, (before, after, candidates.for_sampler(), kernel))
    tables = np.stack([estimates for estimates, _ in fits], axis=-1)
    decay_factors = np.clip(tables[1].diagonal().astype(float), MIN_DECAY_FACTOR, 1)
    dynamics = GPDynamics([gp for _, gp in fits], np.log(1 / decay_factors))
    return EdgeEstimates(*tables[:, candidates.regulators][..., candidates.targets]), dynamics


def _fit_gene(
    task: tuple[int, int],
    before: Floats,
    after: Floats,
    candidates: Candidates,
    kernel: Kernel | None,
) -> tuple[Floats, GeneGP]:
    """Return the three estimates for each column of `before`, and the GP that predicts."""
    target, seed = task
    belief = np.zeros(before.shape[1])
    if target in candidates.targets:
        belief[candidates.regulators] = candidates.beliefs(np.array([target]))[0]
    belief[target] = belief[after.shape[1] :] = np.nan
    columns, seen = np.flatnonzero(belief != 0), ~np.isnan(after[:, target])
    # A gene that is measured only where series start shows no change to learn from.
    X, y = (before[seen], after[seen, target]) if seen.any() else (before, 0 * before[:, 0])
    gp, *found = fit_target(X[:, columns], y, kernel, seed, belief[columns])
    estimates = np.zeros((3, len(belief)), np.float32)
    estimates[:, columns] = found
    if (belief > 0).any():
        # That GP chose its inputs by the data alone. The one that predicts follows the prior too.
        if kernel is None:  # A user's kernel may have a parameter for each column.
            is_input = np.arange(len(belief)) >= after.shape[1]
            columns = np.union1d(
                np.flatnonzero(is_input | (estimates[0] >= 0.5) | (belief == 1)), [target]
            )
        gp = exact_gp(kernel, seed, prune=False)
        gp.fit(X[:, columns], y)
    return estimates, GeneGP(gp.posteriors_[0], columns)
