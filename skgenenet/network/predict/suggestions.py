"""Which knockouts would teach the most about the network."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from skgenenet.activity.inference import CALLED
from skgenenet.arrays import Bools, Floats, Ints
from skgenenet.base.messages import count, listing

# A regulator that a knockout moves is tested less well than the knocked-out gene itself.
INDIRECT_WEIGHT = 0.5
# The reason names the regulators that give at least this share of a knockout's gain.
NOTABLE_SHARE = 0.05
N_MEASURED = 5
_COLUMNS = ["gene", "doubt_resolved", "expected_targets", "reason", "measure", "series", "time"]


def choose_drivers(drivers: pd.DataFrame, expressed: pd.Index, n: int) -> pd.DataFrame:
    """Return the n strongest drivers that are expressed genes, one from each group first."""
    table = drivers[drivers["regulator"].isin(expressed)]
    table = table.assign(uncalled=table["fdr"] >= CALLED)
    table = table.sort_values(["uncalled", "evidence"], ascending=[True, False])
    table = table.drop_duplicates("regulator")
    table["turn"] = table.groupby(["series", "group"]).cumcount()
    return table.sort_values(["uncalled", "turn"], kind="stable").head(n)


def suggest_drivers(
    drivers: pd.DataFrame, probability: Floats, genes: pd.Index, label: Callable
) -> pd.DataFrame:
    """Say how to test each driver, given its row of (driver, gene) probabilities."""
    rows = []
    for x, edges in zip(drivers.itertuples(), probability, strict=True):
        clearest = [
            *filter(None, str(x.supporting_targets).split(", ")),
            *_likeliest(edges, genes, label),
        ]
        measure = ", ".join(list(dict.fromkeys(clearest))[:N_MEASURED])
        verb, effect = "rises", "the knockout should blunt the response"
        if x.direction == -1:
            verb, effect = "falls", "in the control, the knockout should mimic the response"
        when = "" if pd.isna(x.peak) else f" at time {x.peak:g}"
        reason = f"Its activity {verb} in {x.series} (FDR {x.fdr:.1g}), so {effect}{when}."
        rows.append((x.regulator, _doubt(edges), edges.sum(), reason, measure, x.series, x.peak))
    return pd.DataFrame(rows, columns=_COLUMNS)


def shortlist(probability: Floats, allowed: Bools, n: int) -> Ints:
    """Return the n allowed regulators whose own edges are most in doubt."""
    order = np.argsort(-_doubt(probability), kind="stable")
    return np.sort(order[allowed[order]][:n])


def suggest(
    regulators: pd.Index,
    genes: pd.Index,
    probability: Floats,
    tried: Ints,
    novelty: Floats,
    n: int,
    label: Callable,
) -> pd.DataFrame:
    """Choose among the `tried` knockouts one by one, each for the doubt that earlier ones leave.

    A knockout tests the edges of every regulator that it takes to new levels. `probability` is
    (regulator, target), and `novelty` is (knockout, regulator).
    """
    doubt, n_targets = _doubt(probability), probability.sum(axis=1)
    tested = novelty * np.where(tried[:, None] == np.arange(len(regulators)), 1, INDIRECT_WEIGHT)
    rows, is_open = [], np.ones(len(tried), bool)
    for _ in range(min(n, len(tried))):
        best = int(np.where(is_open, tested @ doubt, -1).argmax())
        gains, gene = tested[best] * doubt, tried[best]
        moved = np.flatnonzero(gains > NOTABLE_SHARE * gains.sum())
        reason = _reason(
            probability[gene], novelty[best, gene], label(regulators[moved[moved != gene]])
        )
        measure = ", ".join(_likeliest(probability[gene], genes, label))
        rows.append((regulators[gene], gains.sum(), n_targets[gene], reason, measure, None, np.nan))
        doubt, is_open[best] = doubt - gains, False
    return pd.DataFrame(rows, columns=_COLUMNS)


def _likeliest(probability: Floats, genes: pd.Index, label: Callable) -> list[str]:
    order = np.argsort(-probability, kind="stable")[:N_MEASURED]
    return label(genes[order[probability[order] > 0]])


def _doubt(probability: Floats) -> Floats:
    """Sum p (1 - p) over each regulator's edges."""
    return np.vecdot(probability, 1 - probability)


def _reason(probability: Floats, novelty: float, moved: list[str]) -> str:
    likely = probability > 0.5
    text = (
        f"It has {count(likely.sum(), 'likely target')}, and about "
        f"{probability[~likely].sum():.1f} more are expected among the other genes."
    )
    if novelty < 0.5:
        text += " The data already show it nearly silent."
    if len(moved):
        text += f" The knockout would also test the edges of {listing(moved)}, which it moves."
    return text
