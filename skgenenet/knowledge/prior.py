"""The edges that the user already knows or suspects."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from skgenenet.arrays import Bools, Floats, Ints
from skgenenet.knowledge.signs import read_signs

ENDS = ["regulator", "target"]


class Prior(NamedTuple):
    """Distinct edges between different genes, as arrays of shape (n_edges,).

    Attributes
    ----------
    regulator : ndarray
        A position in the list of regulators.
    target : ndarray
        A position among the modelled genes.
    probability : ndarray
        NaN where the edge is listed, and its reliability is to be learnt.
    sign : ndarray
        +1, -1, or 0 if unknown.
    """

    regulator: Ints
    target: Ints
    probability: Floats
    sign: Ints

    @classmethod
    def empty(cls) -> Prior:
        """Return a prior without edges."""
        return cls(np.zeros(0, int), np.zeros(0, int), np.zeros(0), np.zeros(0, int))

    def subset(self, chosen: Bools) -> Prior:
        """Return some of the edges."""
        return Prior._make(part[chosen] for part in self)


def check_prior(prior: pd.DataFrame | None) -> pd.DataFrame:
    """Return the columns regulator, target, probability and sign, with each pair once."""
    if prior is None:
        prior = pd.DataFrame(columns=ENDS)
    if not isinstance(prior, pd.DataFrame) or not set(ENDS) <= set(prior.columns):
        raise ValueError("prior must be a DataFrame with the columns regulator and target.")
    table = prior[ENDS].astype(object).reset_index(drop=True)
    given = prior.reindex(columns=["probability", "sign"]).reset_index(drop=True)
    table["probability"] = pd.to_numeric(given["probability"], errors="coerce").astype(float)
    table["sign"] = read_signs(given["sign"])
    is_valid = table["probability"].between(0, 1) | given["probability"].isna()
    for wrong, problem in [
        (~is_valid, "needs a probability from 0 to 1"),
        (table["sign"].isna(), "needs a sign of +1, -1 or 0"),
        (
            table.duplicated(ENDS) & ~table.duplicated([*ENDS, "probability"]),
            "is given two different probabilities",
        ),
    ]:
        if wrong.any():
            regulator, target = table.loc[wrong, ENDS].iloc[0]
            raise ValueError(f"The prior edge {regulator} -> {target} {problem}.")
    if table.duplicated(ENDS).any():  # Sources that disagree on the sign leave it open.
        signs = table.groupby(ENDS, sort=False, dropna=False)["sign"]
        table["sign"] = np.sign(signs.transform("max") + signs.transform("min"))
    return table.drop_duplicates(ENDS).astype({"sign": int})
