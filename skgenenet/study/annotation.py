"""Joining annotations to the data's genes, and to each other."""

import re
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import pandas as pd

from skgenenet.base.messages import listing
from skgenenet.io.annotations import Annotation, Names, parse_annotation
from skgenenet.io.cells import shown
from skgenenet.study.tables import as_pandas

# How directly a name means a gene.
IDENTIFIER, SYMBOL, ALIAS, ORTHOLOGUE, ORTHOLOGUES_ALIAS = range(5)
# Only Ensembl and RefSeq define versions: AT1G01010.1 is a transcript, and RP11-34P13.7 a gene.
# An Entrez number gains a .0 in a column with gaps.
_VERSIONED = re.compile(r"(ENS[A-Z]*\d+|[NXYW][MRP]_\d+|\d+(?=\.0$))\.\d+(_\d+)?", re.IGNORECASE)


def unversioned(name: Hashable) -> str:
    """Return a name as text, without the version of an Ensembl or RefSeq identifier."""
    text = name if isinstance(name, str) else shown(name)
    return match[1] if "." in text and (match := _VERSIONED.fullmatch(text)) else text


def as_sources(sources: Any) -> list:
    """Read None, a path, a pandas or polars frame, or a list of them, as a list."""
    listed = sources if type(sources) in (list, tuple) else [] if sources is None else [sources]
    return [as_pandas(source) for source in listed]


def read_annotations(sources: Any) -> list[Annotation]:
    """Parse paths and frames. What was parsed already stays, so a large file is read once."""
    return [x if isinstance(x, Annotation) else parse_annotation(x) for x in as_sources(sources)]


def name_table(names: Iterable[Hashable], genes: Iterable[Hashable], rank: int) -> pd.DataFrame:
    """Return a row for each name of a gene."""
    table = pd.DataFrame({"name": [*map(unversioned, names)], "gene": [*genes]}, dtype=object)
    return table.assign(rank=rank)


def join_annotations(
    known: pd.DataFrame, annotations: list[Annotation]
) -> tuple[pd.DataFrame, dict[Hashable, str], dict[Hashable, str]]:
    """Add to a `name_table` all that annotations give; genes that it lacks are added too.

    Returns
    -------
    names : DataFrame
    symbols : dict
        The symbol of each gene that is not named by one.
    parents : dict
        If the genes are transcripts, the gene of each.
    """
    symbols: dict[Hashable, str] = {}
    parents: dict[Hashable, str] = {}
    left = [
        Annotation(name, [x._replace(names=_mapped(x.names, unversioned)) for x in columns])
        for name, columns in annotations
    ]
    while left:
        # The best fit goes first, since another may join only through the names that it adds.
        fit, at, key, links = max(_joins(known, left), key=lambda join: join[0])
        annotation = left.pop(at)
        if not fit:
            raise ValueError(
                f"{annotation.name} names none of the genes: it has {listing(key.names, 3)}, and "
                f"the data have {listing(known['gene'], 3)}."
            )
        is_foreign = links["rank"].iloc[0] == ORTHOLOGUE
        others = [x for x in annotation.columns if x is not key and x.kind != "transcript"]
        own = [x for x in others if not is_foreign and _same_species(x, key, others)]
        genes = _genes_of_rows(key, links, [x for x in own if x.kind == "alias"])
        added = [known, name_table(*_pairs(key.names, genes), ORTHOLOGUE if is_foreign else SYMBOL)]
        symbol = next((x for x in own if x.kind == "symbol" and key.kind != "symbol"), None)
        for column in others:
            names, of_names = _pairs(column.names, genes)
            is_alias, is_own = column.kind == "alias", any(column is x for x in own)
            rank = (SYMBOL if is_own else ORTHOLOGUE) + is_alias
            added.append(name_table(names, of_names, rank))
            if column is symbol:
                symbols = dict(zip(of_names[::-1], names[::-1], strict=True)) | symbols
        if key.kind == "transcript" and own:
            names, of_names = _pairs(min(own, key=lambda x: x.kind != "identifier").names, genes)
            parents = dict(zip(of_names, names, strict=True)) | parents
        known = pd.concat(added, ignore_index=True).drop_duplicates(["name", "gene"])
    return known, symbols, parents


def _mapped(names: pd.Series, change: Any) -> pd.Series:
    return pd.Series([*map(change, names.tolist())], names.index, object)


def _joins(
    known: pd.DataFrame, annotations: list[Annotation]
) -> Iterable[tuple[int, int, Names, pd.DataFrame]]:
    """Yield how many known names each column holds, its annotation, the column and those names."""
    for links in (known[known["rank"] <= SYMBOL], known[known["rank"] == ORTHOLOGUE]):
        exact = set(links["name"].tolist())
        folded = set(map(str.casefold, exact))
        for at, annotation in enumerate(annotations if exact else []):
            for column in annotation.columns:
                names = set() if column.kind == "alias" else set(column.names.tolist())
                fit = len(names & exact) + len(folded.intersection(map(str.casefold, names)))
                yield fit, at, column, links


def _same_species(column: Names, key: Names, others: list[Names]) -> bool:
    if column.species == key.species:
        return True
    # Beside Entrez numbers alone, hgnc_symbol is the gene's own symbol.
    has_own = any(x.kind == "symbol" and x.species == key.species for x in [key, *others])
    return not (key.species or has_own) and column.species == others[0].species


def _genes_of_rows(key: Names, links: pd.DataFrame, aliases: list[Names]) -> pd.Series:
    """Return the genes that each row describes. One that is not known goes by the row's name."""
    rows = pd.DataFrame({"row": key.names.index, "own": key.names.to_numpy()}, dtype=object)
    rows["name"] = rows["own"]
    exact = rows["name"].isin(links["name"])
    if 2 * exact.sum() < len(rows):
        folded = _mapped(rows["name"], str.casefold), _mapped(links["name"], str.casefold)
        if 2 * exact.sum() < folded[0].isin(folded[1]).sum():
            rows["name"], links = folded[0], links.assign(name=folded[1])
    for alias in aliases if key.kind == "symbol" else []:
        # The data may have an older symbol, which only one gene lists among its aliases.
        lost = links["name"][~links["name"].isin(rows["name"])]
        old = pd.DataFrame({"row": alias.names.index, "old": alias.names.to_numpy()}, dtype=object)
        old = old.merge(rows[~rows["name"].isin(links["name"])]).drop_duplicates(["old", "own"])
        old = old[old["old"].isin(lost) & ~old["old"].duplicated(keep=False)]
        renamed: Mapping = dict(zip(old["own"], old["old"], strict=True))
        rows["name"] = _mapped(rows["name"], lambda name, new=renamed: new.get(name, name))
    joined = rows.merge(links[["name", "gene"]], how="left", on="name")
    genes = joined["gene"].where(joined["gene"].notna(), joined["own"])
    return pd.Series(genes.to_numpy(), joined["row"].to_numpy(int), object)


def _pairs(names: pd.Series, genes: pd.Series) -> tuple[list[str], list[Hashable]]:
    """Return the names and the genes that share a row."""
    pairs = names.to_frame("name").join(genes.to_frame("gene"), how="inner").drop_duplicates()
    return pairs["name"].tolist(), pairs["gene"].tolist()
