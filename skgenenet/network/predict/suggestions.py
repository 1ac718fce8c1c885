"""Which knockouts would teach the most about the network."""

import numpy as np
import pandas as pd

from skgenenet.arrays import Floats
from skgenenet.messages import count, listing

# A regulator that a knockout moves is tested less well than the knocked-out gene itself.
INDIRECT_WEIGHT = 0.5
# The reason names the regulators that give at least this share of a knockout's gain.
NOTABLE_SHARE = 0.05


def suggest(regulators: pd.Index, probability: Floats, novelty: Floats, n: int) -> pd.DataFrame:
    """Choose knockouts one by one, each for the doubt that the earlier ones leave.

    An edge's doubt is p (1 - p). A knockout tests the edges of every regulator that it takes to new
    levels. `probability` is (regulator, target), and `novelty` is (knockout, regulator).
    """
    doubt, n_targets = np.vecdot(probability, 1 - probability), probability.sum(axis=1)
    tested = INDIRECT_WEIGHT * novelty
    np.fill_diagonal(tested, novelty.diagonal())
    rows, is_open = [], np.ones(len(regulators), bool)
    for _ in range(min(n, len(regulators))):
        best = int(np.where(is_open, tested @ doubt, -1).argmax())
        gains = tested[best] * doubt
        moved = np.flatnonzero(gains > NOTABLE_SHARE * gains.sum())
        moved = moved[moved != best]
        reason = _reason(probability[best], novelty[best, best], regulators[moved])
        rows.append((regulators[best], gains.sum(), n_targets[best], reason))
        doubt, is_open[best] = doubt - gains, False
    return pd.DataFrame(rows, columns=["gene", "doubt_resolved", "expected_targets", "reason"])


def _reason(probability: Floats, novelty: float, moved: pd.Index) -> str:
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
