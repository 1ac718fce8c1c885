"""The combiner's edges in the user's units, for the user's regulators and targets."""

from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from skgenenet.arrays import Floats
from skgenenet.base.messages import listing
from skgenenet.exceptions import PriorWarning
from skgenenet.knowledge.prior import Prior
from skgenenet.network.activities import activity_weights
from skgenenet.network.combiner import Combiner
from skgenenet.network.edges import Edges
from skgenenet.network.problem import Problem
from skgenenet.network.scores.profiles import chunks

# The targets share so many pairs, which are their likeliest. The prior's are held too.
MAX_PAIRS = 1_000_000
# The size of a slope whose sign the levels, or the dynamics, do not show.
MIN_SLOPE, MIN_DYNAMIC_SLOPE = 0.05, 1e-6


def label_edges(combiner: Combiner) -> tuple[Edges, sparse.csr_array, list[Warning]]:
    """Return the edges, the (regulator, gene) weights that give activities, and notes."""
    problem = combiner.problem
    candidates, genes, levels = problem.candidates, problem.courses.genes, problem.samples
    prior, names = candidates.listed, candidates.regulator_names(genes)
    listed = np.unique(prior.target)
    found = combiner(listed)
    at = prior.regulator, listed.searchsorted(prior.target)
    regulons = Prior(*prior[:2], found.probability[at], 2 * found.activates[at] - 1)
    weights = activity_weights(problem, regulons)
    others = np.zeros((2, len(names)))
    pairs = pd.concat(_likeliest(combiner, weights @ levels.T, others), ignore_index=True)

    rows = problem.regulators.astype(object).get_indexer(names)
    columns = problem.targets.get_indexer(genes)
    per_unit = np.abs(problem.preparation.scale.typical_derivative)
    # An unmeasured regulator's unit is a standard deviation of its activity.
    of_regulator = np.where(candidates.positions >= 0, per_unit[candidates.positions], 1)
    pairs["slope"] *= (of_regulator[pairs["regulator"]] / per_unit[pairs["target"]]).astype("f")
    pairs["regulator"] = rows[pairs["regulator"]].astype(np.int32)
    pairs["target"] = columns[pairs["target"]].astype(np.int32)
    pairs = pairs.sort_values("regulator", kind="stable")
    other = np.zeros(len(problem.regulators), np.float32)
    other[rows] = others[0] / np.maximum(others[1], 1)
    has_edges = np.isin(np.arange(len(problem.targets)), columns[candidates.targets])
    edges = Edges(
        **{name: x.to_numpy() for name, x in pairs.items()},
        other_probability=other,
        has_edges=has_edges,
    )
    overruled = regulons.subset((regulons.sign == -prior.sign) & (regulons.probability > 0.5))
    return edges, weights, _sign_notes(problem, names[overruled.regulator], genes[overruled.target])


def _likeliest(combiner: Combiner, activities: Floats, others: Floats) -> Iterator[pd.DataFrame]:
    """Yield the pairs that are held. Add up each regulator's `others`: their sum and number."""
    candidates, levels, trust = (
        combiner.problem.candidates,
        combiner.problem.samples,
        combiner.trust,
    )
    n_held, prior = max(MAX_PAIRS // len(candidates.targets), 1), candidates.listed
    in_prior = sparse.csc_array(
        (np.ones(len(prior.target), bool), prior[:2]), (len(trust), levels.shape[1])
    )
    for part in chunks(len(candidates.targets), len(trust)):
        genes = candidates.targets[part]
        probability, activates, dynamics = combiner(genes)
        is_listed, is_pair = in_prior[:, genes].toarray(), candidates.positions[:, None] != genes
        is_held = is_pair.copy()
        if n_held < len(trust):
            least = np.partition(probability.T, -n_held - 1)[:, -n_held - 1]
            is_held &= is_listed | (probability > least)
        others += (probability * ~is_held).sum(axis=1), (is_pair & ~is_held).sum(axis=1)
        row, column = at = np.nonzero(is_held)
        sign, share = 2 * activates[at] - np.float32(1), trust[row, 0]
        direct = np.maximum(sign * (activities @ levels[:, genes])[at] / len(levels), MIN_SLOPE)
        dynamic = np.maximum(sign * dynamics.slope[at], MIN_DYNAMIC_SLOPE)
        yield pd.DataFrame(
            {
                "regulator": row,
                "target": genes[column],
                "probability": probability[at],
                "slope": (sign * (share * dynamic + (1 - share) * direct)).astype(np.float32),
                "nonlinearity": share * dynamics.nonlinearity[at],
                "prior": is_listed[at],
            }
        )


def _sign_notes(problem: Problem, *ends: list[Hashable] | pd.Index) -> list[Warning]:
    pairs = listing(map(" -> ".join, zip(*map(problem.names.label, ends), strict=True)))
    cause = "The data give these likely edges the opposite of the prior's sign"
    return [PriorWarning(f"{cause}: {pairs}.")] if pairs else []
