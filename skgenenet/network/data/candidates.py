"""Which edges are possible, and what is believed of them beforehand."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from skgenenet.arrays import Floats, Ints
from skgenenet.messages import listing
from skgenenet.series import TimeCourses
from skgenenet.tables import as_labels

MAX_KNOWN_PARENTS = 50
WIDE, GENOME_WIDE, MIN_SHARE = 1000, 3000, 0.02
PRIOR_COLUMNS = ["regulator", "target", "probability"]


@dataclass(frozen=True)
class Candidates:
    """The possible regulators, and the prior probabilities that the user gave.

    Attributes
    ----------
    regulators : ndarray of shape (n_regulators,)
        Their positions among the modelled genes.
    profile : ndarray of shape (n_genes,)
        A number that genes with identical profiles share.
    source, target, belief : ndarray of shape (n_beliefs,)
        Each belief's position among the regulators and among the genes, and its probability.
    """

    regulators: Ints
    profile: Ints
    source: Ints
    target: Ints
    belief: Floats

    @property
    def n_prior_edges(self) -> int:
        """The number of the user's edges that can be used."""
        return len(self.belief)

    @property
    def most_expected_parents(self) -> int:
        """The largest number of regulators that the user's beliefs lead any gene to expect."""
        expected = np.bincount(self.target, self.belief, minlength=1).max()
        return min(round(expected), MAX_KNOWN_PARENTS)

    def beliefs(self, targets: Ints) -> Floats:
        """Return the (target, regulator) prior probabilities of sorted targets; NaN if unknown.

        A gene's copy says no more about it than the gene itself, so it is no candidate either.
        """
        same = self.profile[targets, None] == self.profile[self.regulators]
        table, here = np.where(same, 0.0, np.nan), np.isin(self.target, targets)
        table[np.searchsorted(targets, self.target[here]), self.source[here]] = self.belief[here]
        return table


def choose_regulators(genes: pd.Index, regulators: Any) -> tuple[pd.Index, list[str]]:
    """Return the listed regulators that the data hold, and a note on those that they lack."""
    if regulators is None:
        return genes, []
    listed = pd.Index(as_labels(regulators), dtype=object).unique()
    absent = listed[~listed.isin(genes)]
    n_found = len(listed) - len(absent)
    # A panel, or a choice of variable genes, lacks most regulators for good reason.
    is_wide = len(genes) >= GENOME_WIDE or (len(genes) >= WIDE and n_found < MIN_SHARE * len(genes))
    if is_wide and 0 < n_found < len(absent):
        raise ValueError(
            f"Only {n_found:,} of the {len(listed):,} regulators are among the {len(genes):,} "
            f"genes, so the names may be of another kind: the list has {listing(absent, 3)}, and "
            f"the data have {listing(genes, 3)}. Translate the names or, if the rest were left "
            "out on purpose, list only those in the data."
        )
    if not n_found:
        raise ValueError(
            f"None of the regulators ({listing(listed, 3)}) is among the genes "
            f"({listing(genes, 3)})."
        )
    notes = [f"These regulators are not in the data: {listing(absent)}."] if len(absent) else []
    return genes[genes.isin(listed)], notes


def find_candidates(
    courses: TimeCourses, regulators: pd.Index, prior: pd.DataFrame | None
) -> tuple[Candidates, list[str]]:
    """Place the regulators and the prior table among the modelled genes; note what does not fit."""
    modelled = courses.genes
    positions = np.flatnonzero(modelled.isin(regulators))
    if not len(positions):
        raise ValueError(f"No regulator varies enough to be modelled: {listing(regulators)}.")
    table = _checked_prior(prior)
    source = modelled[positions].get_indexer(pd.Index(table["regulator"], dtype=object))
    target = modelled.get_indexer(pd.Index(table["target"], dtype=object))
    usable = (source >= 0) & (target >= 0) & (table["regulator"] != table["target"]).to_numpy()
    notes = []
    if not usable.all():
        lost = pd.Index([f"{row.regulator} -> {row.target}" for row in table[~usable].itertuples()])
        edges = f"a regulator and another modelled gene: {listing(lost)}."
        if not usable.any():
            raise ValueError(f"No prior edge joins {edges}")
        notes.append(f"These prior edges are ignored, as they do not join {edges}")
    belief = table["probability"].to_numpy(float)
    n_known = np.bincount(target[usable & (belief == 1)], minlength=1)
    if n_known.max() > MAX_KNOWN_PARENTS:
        raise ValueError(
            f"The prior gives {modelled[n_known.argmax()]} {n_known.max()} certain regulators; "
            f"the limit is {MAX_KNOWN_PARENTS}."
        )
    # Adding 0 turns -0 into 0.
    profile = pd.factorize(
        np.array([gene.tobytes() for gene in courses.values.T.round(7) + 0], object)
    )[0]
    return Candidates(positions, profile, source[usable], target[usable], belief[usable]), notes


def _checked_prior(prior: pd.DataFrame | None) -> pd.DataFrame:
    if prior is None:
        return pd.DataFrame(columns=PRIOR_COLUMNS)
    if not isinstance(prior, pd.DataFrame) or not {"regulator", "target"} <= set(prior.columns):
        raise ValueError("prior must be a DataFrame with the columns regulator and target.")
    table = prior.astype({"regulator": object, "target": object})
    table["probability"] = pd.to_numeric(table.get("probability", 1.0), errors="coerce")
    table = table[PRIOR_COLUMNS].drop_duplicates()
    for wrong, problem in [
        (~table["probability"].between(0, 1), "needs a probability from 0 to 1"),
        (table.duplicated(["regulator", "target"]), "is given two different probabilities"),
    ]:
        if wrong.any():
            regulator, target, _ = table[wrong].iloc[0]
            raise ValueError(f"The prior edge {regulator} -> {target} {problem}.")
    return table
