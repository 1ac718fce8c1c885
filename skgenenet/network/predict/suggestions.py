"""Which knockouts would teach the most about the network."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from skgenenet.arrays import Bools, Floats, Ints
from skgenenet.base.messages import count, listing

# A regulator that a knockout moves is tested less well than the knocked-out gene itself.
INDIRECT_WEIGHT = 0.5
# The reason names the regulators that give at least this share of a knockout's gain.
NOTABLE_SHARE = 0.05


def shortlist(probability: Floats, allowed: Bools, n: int) -> Ints:
    """Return the n allowed regulators whose own edges are most in doubt."""
    order = np.argsort(-_doubt(probability), kind="stable")
    return np.sort(order[allowed[order]][:n])


def suggest(
    regulators: pd.Index, probability: Floats, tried: Ints, novelty: Floats, n: int, label: Callable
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
        rows.append((regulators[gene], gains.sum(), n_targets[gene], reason))
        doubt, is_open[best] = doubt - gains, False
    return pd.DataFrame(rows, columns=["gene", "doubt_resolved", "expected_targets", "reason"])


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
