"""Whether the genes that are said to be perturbed show it."""

import numpy as np
import pandas as pd

from skgenenet.base.messages import listing
from skgenenet.exceptions import DataWarning
from skgenenet.measurement.preparation import Preparation
from skgenenet.study.courses import TimeCourses
from skgenenet.study.names import GeneNames

# A gene has moved if it changed by so many doublings, or lies so far out among the other samples.
MIN_DOUBLINGS, MIN_DEVIATIONS, MIN_OTHERS = 0.75, 2.5, 4


def unmoved_genes(given: TimeCourses, preparation: Preparation, names: GeneNames) -> list[Warning]:
    """Name each perturbed gene whose level is as in the other samples, and where that is so."""
    if not given.held.any():
        return []
    levels, held = preparation.normalise(given), given.held_rows
    # Each series and steady state is a strain of its own, and may be mislabelled alone.
    groups, found = given.series[given.point], []
    for gene in np.flatnonzero(held.any(axis=0)):
        level, is_held = pd.Series(levels[:, gene]), held[:, gene]
        others, own = level[~is_held].dropna(), level[is_held].groupby(groups[is_held]).median()
        table = np.zeros((len(own) + 1, len(given.genes)))
        table[:, gene] = [*own, others.median()]
        doublings = preparation.log2_fold_change(table[:-1], table[-1])[:, gene]
        distance = (own - others.median()).abs()
        is_far = (distance > MIN_DEVIATIONS * others.std()) & (len(others) >= MIN_OTHERS)
        unmoved = own.index[distance.notna() & ~is_far & (np.abs(doublings) < MIN_DOUBLINGS)]
        if len(unmoved):
            series = given.series_names[unmoved].astype(str)
            places = np.where(given.steady[given.first][unmoved], series, "series " + series)
            found.append(f"{names.label(given.genes[[gene]])[0]} ({listing(places, 4)})")
    note = DataWarning(
        f"The level of a perturbed gene did not move: {listing(found)}. Check those samples' "
        "labels: a perturbation that failed, or that is not there, hides the gene's true edges."
    )
    return [note] if found else []
