"""Edge estimates in the user's units, for the user's regulators and targets."""

import numpy as np
import pandas as pd
from scipy import sparse

from skgenenet.dynamics.estimates import EdgeEstimates
from skgenenet.network.problem import Problem


def label_edges(
    problem: Problem, estimates: EdgeEstimates
) -> tuple[EdgeEstimates, sparse.csr_array, pd.Index]:
    """Place the estimates in whole tables; genes that are not modelled get no edges.

    Also returns whether the prior lists each edge, and the names of the estimates' regulators.
    """
    candidates, genes = problem.candidates, problem.courses.genes
    names = candidates.regulator_names(genes)
    per_unit = problem.preparation.scale.typical_derivative
    # An unmeasured regulator's unit is a standard deviation of its activity.
    of_regulator = np.r_[
        np.abs(per_unit[candidates.regulators]), np.ones(len(candidates.unmeasured))
    ]
    rows = problem.regulators.astype(object).get_indexer(names)
    columns = problem.targets.get_indexer(genes)
    shape = len(problem.regulators), len(problem.targets)
    listed = candidates.prior.subset(
        (candidates.prior.probability != 0) & (columns[candidates.prior.target] >= 0)
    )
    places = rows[listed.regulator], columns[listed.target]
    in_prior = sparse.csr_array((np.ones(len(listed.target), bool), places), shape)
    slope = estimates.slope * of_regulator[:, None]
    slope /= np.abs(per_unit[candidates.targets])
    estimates = estimates._replace(slope=slope)
    if estimates.slope.shape != shape or (np.diff(rows) < 0).any():
        whole = EdgeEstimates._make(np.zeros(shape, table.dtype) for table in estimates)
        for table, part in zip(whole, estimates, strict=True):
            table[np.ix_(rows, columns[candidates.targets])] = part
        estimates = whole
    return estimates, in_prior, names
