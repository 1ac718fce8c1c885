"""The edges that the report holds, of which a genome has too many to hold all."""

from typing import Any

import pandas as pd

from skgenenet.report.encoding import packed

MAX_EDGES = 120_000
# However improbable they are, each gene keeps its likeliest regulators and targets.
REGULATORS_PER_TARGET, TARGETS_PER_REGULATOR = 5, 15


def edge_data(edges: pd.DataFrame) -> dict[str, Any]:
    """Return the edges, most probable first, and the `floor` above which none is left out.

    The table's regulators and targets are positions among the report's genes.
    """
    floor = edges["probability"].iloc[MAX_EDGES] if len(edges) > MAX_EDGES else 0.0
    kept = edges["probability"] > floor
    for end, n in ("target", REGULATORS_PER_TARGET), ("regulator", TARGETS_PER_REGULATOR):
        kept |= edges.groupby(end).cumcount() < n
    edges = edges[kept & (edges["probability"] > 0)]
    return {
        "floor": float(floor),
        "regulator": packed(edges["regulator"].to_numpy(), "<i4"),
        "target": packed(edges["target"].to_numpy(), "<i4"),
        "probability": packed(edges["probability"].to_numpy(), "<f4"),
        "inhibits": packed(edges["sign"].to_numpy() < 0, "u1"),
        "prior": packed(edges["prior"].to_numpy(), "u1"),
    }
