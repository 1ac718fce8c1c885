"""The edges that the user already knows or suspects."""

import os
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skgenenet.arrays import Bools, Floats, Ints
from skgenenet.base.messages import listing
from skgenenet.exceptions import PriorWarning, warn
from skgenenet.io.cells import is_date
from skgenenet.io.edges import parse_edges
from skgenenet.study.annotation import as_sources
from skgenenet.study.names import GeneNames

ENDS = ["regulator", "target"]
COLUMNS = [*ENDS, "sign", "probability", "support", "source"]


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


def as_prior(
    prior: Any,
    names: GeneNames | None = None,
    *,
    regulators: Iterable[Hashable] | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Return any prior as one table, with a row for each source and edge.

    Parameters
    ----------
    prior : path, DataFrame, a list of them, or None
    names : GeneNames, optional
        The data's genes, to which both ends are translated.
    regulators, decimal
        As in `read_prior`.

    Returns
    -------
    DataFrame
        The columns regulator, target, sign (0 if unknown), probability (NaN unless stated), support
        (NaN if there is none) and source.
    """
    sources, genes = as_sources(prior), GeneNames() if names is None else names

    def count_regulators(side: Iterable[str]) -> int:
        listed = GeneNames(genes.translate([] if regulators is None else regulators))
        return listed.count(genes.translate(side))

    tables = []
    for number, source in enumerate(sources, 1):
        if isinstance(source, str | os.PathLike):
            label = os.fspath(source)
        elif isinstance(source, pd.DataFrame):
            label = "prior" if len(sources) == 1 else f"prior {number}"
        else:
            raise ValueError(
                "prior must be a DataFrame with the columns regulator and target, a path, or a "
                f"list of them; got {type(source).__name__}."
            )
        table = parse_edges(source, decimal, genes.count, count_regulators).reindex(columns=COLUMNS)
        given = table["source"].astype(object)
        tables.append(table.assign(source=given.where(given.notna() & (given != ""), label)))
    table = pd.concat(tables or [pd.DataFrame(columns=COLUMNS)], ignore_index=True)
    table = table.astype({"sign": float, "probability": float, "support": float})
    table = table.fillna({"sign": 0}).astype({"sign": int})
    return _merged(table, [*ENDS, "source"]) if names is None else translate_prior(table, names)


def translate_prior(prior: pd.DataFrame, names: GeneNames) -> pd.DataFrame:
    """Give the ends of an `as_prior` table the data's names, and merge edges that become equal."""
    codes, distinct = pd.factorize(prior[ENDS].to_numpy(object).ravel())
    ends = np.fromiter(translate_names(distinct, names), object)[codes].reshape(-1, 2)
    table = prior.copy()
    table[ENDS] = pd.DataFrame(ends, prior.index, dtype=object)
    return _merged(table, [*ENDS, "source"])


def translate_names(listed: Iterable[Hashable], names: GeneNames) -> list[Hashable]:
    """Translate a prior's or a list's names, with a note on those that cannot be placed."""
    listed = list(listed)
    meant = dict(zip(listed, names.candidates(listed), strict=True))
    if unclear := [f"{x} ({listing(genes, 2)})" for x, genes in meant.items() if len(genes) > 1]:
        cause = "These names could each mean several genes, so they match none"
        warn(PriorWarning(f"{cause}: {listing(unclear, 3)}."))
    if dates := [x for x, genes in meant.items() if not genes and is_date(str(x))]:
        warn(PriorWarning(f"Excel turned genes' names into dates: {listing(dates, 3)}."))
    return names.translate(listed)


def check_prior(prior: Any, names: GeneNames | None = None) -> pd.DataFrame:
    """Return the columns regulator, target, probability and sign, with each pair once."""
    return distinct_edges(as_prior(prior, names))


def distinct_edges(table: pd.DataFrame) -> pd.DataFrame:
    """Return the same for the table of `as_prior`."""
    return _merged(table, ENDS)[[*ENDS, "probability", "sign"]]


def support_rank(table: pd.DataFrame) -> pd.Series:
    """Return the share of each edge's source that is as well supported; 1 if it has no support."""
    return table.groupby("source")["support"].rank("max", ascending=False, pct=True).fillna(1)


def _merged(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Keep an edge's first row, with its best support. Signs that disagree leave the sign open."""
    if not (repeated := table.duplicated(keys)).any():
        return table.reset_index(drop=True)
    groups = table.groupby(keys, sort=False)[["sign", "probability", "support"]]
    low, high = groups.transform("min"), groups.transform("max")
    for row in np.flatnonzero((low["probability"] == 0) & (high["probability"] > 0))[:1]:
        regulator, target = table[ENDS].iloc[row]
        raise ValueError(
            f"The prior edge {regulator} -> {target} is given two different probabilities, of "
            "which one excludes it."
        )
    high["sign"] = np.sign(high["sign"] + low["sign"])
    return table.assign(**high)[~repeated].reset_index(drop=True)
