"""The numbers that the report's scripts draw. Genes are given by their place in one list."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skgenenet.forecast import Forecast
from skgenenet.gaussian import Z_95
from skgenenet.network.fitted import FittedNetwork
from skgenenet.report.conditions import activity_by_condition
from skgenenet.report.edges import edge_data
from skgenenet.report.encoding import numbers, packed_rows

# These keep the page under 25 MB.
MAX_LEVELS, MAX_ACTIVITIES = 6_000_000, 1_000_000
N_CHANGES, N_DIFFERENCES, N_CURVES = 20, 200, 3
# The smallest log2 fold change that is listed.
MIN_CHANGE = 0.01
AXIS_TITLES = {
    "linear": "level",
    "log": "level (logarithm)",
    "counts": "normalised counts",
    "ct": "Ct (higher is less)",
}


class Predictions(NamedTuple):
    """What the report shows of the future; each may be None.

    Attributes
    ----------
    forecast : Forecast
        Labelled by series and time.
    knockouts : DataFrame
        The largest changes in the experiments that the user asked for.
    screen, suggestions : DataFrame
        From `screen` and `suggest_experiments`.
    """

    forecast: Forecast | None
    knockouts: pd.DataFrame | None
    screen: pd.DataFrame | None = None
    suggestions: pd.DataFrame | None = None


def report_data(
    network: FittedNetwork,
    edges: pd.DataFrame,
    X: pd.DataFrame,
    cut: float,
    predictions: Predictions,
) -> dict[str, Any]:
    """Gather the data for a network, its `edges`, its table `X` and the least accepted edge."""
    genes = network.genes_.append(network.regulators_).unique()
    samples, expected = network.samples_, network.expected_targets_.reindex(genes)
    edges = edges.assign(**{x: genes.get_indexer(edges[x]) for x in ("regulator", "target")})
    activities, symbols = network.activities(X), network.symbols_.to_dict()
    has_regulon = activities.notna().any() & activities.columns.isin(
        genes[edges["regulator"][edges["prior"]]]
    )
    treatments = X[X.columns.intersection([*network.inputs_, "perturbed"])]
    differences = activity_by_condition(activities, samples, treatments).iloc[:, :N_DIFFERENCES]
    # Where not all profiles fit, regulators come first, and then the likeliest targets.
    best = edges.groupby("target")["probability"].max().reindex(range(len(genes)), fill_value=0)
    rank = best.to_numpy() + expected.fillna(-1) + 1
    by_rank = rank.sort_values(ascending=False, kind="stable").index
    regulons = by_rank.intersection(has_regulon.index[has_regulon], sort=False)
    return {
        "names": list(map(str, genes)),
        "symbols": [str(symbols.get(gene, "")) for gene in genes],
        "excluded": {genes.get_loc(gene): why for gene, why in network.excluded_.items()},
        "unmeasured": np.flatnonzero(~genes.isin(network.genes_)).tolist(),
        "expectedTargets": numbers(expected),
        "cut": cut,
        "edges": edge_data(edges),
        "axis": AXIS_TITLES[network.scale_],
        **_profiles(network, X, genes, by_rank, predictions.forecast),
        "activities": packed_rows(activities[regulons[: MAX_ACTIVITIES // len(X)]], genes),
        "conditions": {
            "names": differences.index.tolist(),
            "genes": genes.get_indexer(differences.columns).tolist(),
            "means": [numbers(column) for _, column in differences.items()],
        },
        "factors": _factors(network, X),
        # Edges that rest on co-expression or regulons need show no curve.
        "curves": _curves(network, genes) if network.dynamics_weight_ > 0.5 else [],
        "screen": _largest_changes(predictions.screen, genes),
        "suggestions": _rows(predictions.suggestions, ["gene", "reason"], genes),
        "knockouts": _rows(
            predictions.knockouts,
            ["gene", "knockout", "log2_fold_change", "change", "std"],
            genes,
        ),
    }


def _profiles(
    network: FittedNetwork,
    X: pd.DataFrame,
    genes: pd.Index,
    by_rank: pd.Index,
    forecast: Forecast | None,
) -> dict[str, Any]:
    """Return the measured levels, followed by the forecast's mean, lower and upper limit."""
    samples, parts = network.samples_, [network.normalize(X)]
    names = pd.Index(samples["series"].unique())
    perturbed = X["perturbed"].fillna("") if "perturbed" in X else []
    future = pd.DataFrame({"series": [], "time": []})
    if forecast is not None:
        mean, std = forecast
        future = mean.index.to_frame(index=False)
        least = -np.inf if network.scale_ in ("log", "ct") else 0
        parts += [mean, (mean - Z_95 * std).clip(lower=least), mean + Z_95 * std]
    shown = by_rank[by_rank.isin(network.genes_)][: MAX_LEVELS // sum(map(len, parts))]
    levels = pd.concat([part[shown] for part in parts], ignore_index=True)
    # A failed sample would squeeze the others into a line.
    levels.iloc[np.flatnonzero(samples["set_aside"] != "")] = np.nan

    def design(table: pd.DataFrame) -> dict[str, list]:
        times = [None if np.isnan(time) else time for time in table["time"].tolist()]
        return {"series": names.get_indexer(table["series"]).tolist(), "time": times}

    return {
        "series": list(map(str, names)),
        "samples": design(samples)
        | {"setAside": samples["set_aside"].tolist(), "perturbed": list(map(str, perturbed))},
        "future": design(future),
        "levels": packed_rows(levels, genes),
    }


def _factors(network: FittedNetwork, X: pd.DataFrame) -> dict[str, Any] | None:
    if min(len(network.genes_) - len(network.excluded_), len(X)) < 4:
        return None
    scores, shares = network.sample_factors(X)
    return {"x": numbers(scores[:, 0]), "y": numbers(scores[:, 1]), "shares": numbers(shares)}


def _curves(network: FittedNetwork, genes: pd.Index) -> list[dict[str, Any]]:
    """Fit how the likeliest edges' targets depend on their regulators."""
    curves: list[dict[str, Any]] = []
    for edge in network.edges(top=10 * N_CURVES).query("probability > 0").itertuples():
        # Either gene may be unmeasured, or the two never measured at neighbouring times.
        with suppress(ValueError):
            (grid,), mean, std, points, values = network.dependency(edge.target, edge.regulator)
            parts = {"grid": grid, "mean": mean, "points": points, "values": values}
            parts |= {"low": mean - Z_95 * std, "high": mean + Z_95 * std}
            curves.append(
                {name: numbers(part) for name, part in parts.items()}
                | {"regulator": genes.get_loc(edge.regulator), "target": genes.get_loc(edge.target)}
            )
        if len(curves) == N_CURVES:
            break
    return curves


def _largest_changes(screen: pd.DataFrame | None, genes: pd.Index) -> dict[int, Any] | None:
    """Return each knockout's largest changes in other genes, as (gene, log2 fold change)."""
    if screen is None:
        return None
    found = {}
    for gene, changes in zip(genes.get_indexer(screen.index), screen.to_numpy(), strict=True):
        size = np.where(np.arange(len(changes)) == gene, 0, np.abs(changes))
        largest = np.sort(np.argpartition(-size, min(N_CHANGES, len(size) - 1))[:N_CHANGES])
        largest = largest[np.argsort(-size[largest], kind="stable")]
        largest = largest[size[largest] >= MIN_CHANGE]
        found[int(gene)] = list(zip(largest.tolist(), numbers(changes[largest]), strict=True))
    return found


def _rows(table: pd.DataFrame | None, columns: list[str], genes: pd.Index) -> list[list]:
    if table is None:
        return []
    cells = [
        numbers(column) if column.dtype.kind == "f" else column.tolist()
        for _, column in table[columns].assign(gene=genes.get_indexer(table["gene"])).items()
    ]
    return list(map(list, zip(*cells, strict=True)))
