"""Networks that were saved in versions 1 and 2 of the format, which held every pair."""

from typing import Any

import numpy as np
from scipy import sparse

from skgenenet.io.archive import Group
from skgenenet.network.scores.response import Response


def migrate(old: dict[str, Any], attributes: dict[str, str]) -> dict[str, Any]:
    """Return version 3's results, given the `attributes` by which the old versions named them."""
    fitted = {name: old[attribute] for name, attribute in attributes.items() if attribute in old}
    regulators, targets, direct = old["regulators_"], old["targets_"], old["_direct"]
    at = np.nonzero(regulators.to_numpy(object)[:, None] != targets.to_numpy(object))
    edges = Group(
        regulator=at[0].astype(np.int32),
        target=at[1].astype(np.int32),
        **{name: table[at] for name, table in old["_estimates"].items()},
        prior=old["_in_prior"].toarray()[at],
        other_probability=np.zeros(len(regulators), np.float32),
        has_edges=~targets.isin(list(old["excluded_"])),
    )
    genes, with_regulon, weights = direct["activities"].values()
    table = np.zeros((len(genes), weights.shape[1]), np.float32)
    table[genes >= 0, genes[genes >= 0]] = 1
    table[with_regulon] = weights
    return (
        {"n_sweeps": None}
        | fitted
        | {
            "edges": edges,
            "activity_weights": sparse.csr_array(table),
            "drivers": Response.empty().drivers,
            "simulated_share": direct["trust"],
        }
    )
