"""Genes' other names, from a GTF, a GFF or a table."""

import os
import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from skgenenet.base.messages import listing
from skgenenet.exceptions import DataWarning, warn
from skgenenet.io.cells import is_date
from skgenenet.io.features import parse_features
from skgenenet.io.grid import below_titles, read_grid
from skgenenet.io.records import (
    Column,
    columns_of,
    heading_key,
    under_empty_header,
    without_remarks,
)
from skgenenet.io.source import FilePath

# Each species' words in headings, and the start of its Ensembl identifiers.
_SPECIES = {
    "human": ("human|homosapiens|hsapiens|hgnc", "ENS"),
    "mouse": ("mouse|musmusculus|mmusculus|mgi", "ENSMUS"),
    "rat": ("^rat|rat$|norwayrat(bnnhsdmcwi)?|rnorvegicus|rgd", "ENSRNO"),
    "zebrafish": ("zebrafish|drerio|zfin", "ENSDAR"),
    "other": (r"^\w*(ortholog(ue)?|homolog(ue)?)s?", "?"),
}
# What a heading is without its species.
_KINDS = {
    "alias": r"\w*(alias(es)?|synonyms?|prev(ious)?symbols?)(symbols?)?|oldlocustag",
    "transcript": r"(ensembl)?(transcript|tx)(stable)?(id|name)?(version)?"
    r"|refseq(mrna)?(id|accession)?",
    "symbol": r"(approved|official|marker|external|associated)?(gene)?(symbol|name)s?|genes?|",
    "identifier": r"(ensembl|entrez|ncbi|wiki)(gene)?(formerlyentrezgene)?(ids?)?(version)?"
    r"|(gene|feature|probe(set)?)(stable)?id(version)?|id|probe|locus(tag|id)?|orf|agi|tair"
    r"|systematicname|bnumber|uniprot(kb)?(swissprot)?(ids?)?|dbxrefs",
}
_SHAPES = {
    "transcript": r"ENS[A-Z]*T\d+\S*|[NX][MR]_\d+\S*|FBtr\d+",
    "identifier": r"ENS[A-Z]*G\d+\S*|\d+|FBgn\d+|WBGene\d+|MGI:\d+"
    r"|AT.G\d{5}|Y[A-P][LR]\d{3}[CW]\S*",
}
# Several names in one cell. PIP1;2 and PIP1,2 are single names.
_BETWEEN_NAMES = re.compile(r"\s*(?:\||///|[,;](?!\d\b))\s*")
_NO_NAME = {"", "-", "---", "NA", "N/A", "#N/A", "nan", "NaN", "NULL", "null", "None", "<NA>"}
_N_SAMPLED = 200


class Names(NamedTuple):
    """One column of an annotation.

    Attributes
    ----------
    kind : {"identifier", "symbol", "alias", "transcript"}
    species : str
        Empty if nothing says.
    names : Series
        Indexed by row. A row may have no name, or several.
    """

    kind: str
    species: str
    names: pd.Series


class Annotation(NamedTuple):
    """A table in which each row holds names of one gene, or of its orthologues."""

    name: str
    columns: list[Names]


def parse_annotation(source: FilePath | pd.DataFrame) -> Annotation:
    """Read the columns that hold genes' names."""
    if not isinstance(source, pd.DataFrame) and re.search(
        r"\.(gtf|gff3?)(\.gz)?$", os.fspath(source), re.IGNORECASE
    ):
        found = [Names(kind, "", _split(x)) for kind, x in parse_features(source)]
        return Annotation(os.fspath(source), _with_species(found))
    grid = read_grid(
        source, None, lambda grid: any(map(_is_header, map(grid.texts, grid.cells[:5])))
    )
    grid = without_remarks(grid, _is_header)
    if any(_is_header(grid.texts(row)) for row in grid.cells[:10]):
        grid = below_titles(grid, lambda heading: _meaning(heading)[0])
    else:
        grid = under_empty_header(grid)
    columns = columns_of(grid)
    found = _homology_classes(columns) or _with_species(_name_columns(columns))
    if len(found) < 2:
        raise grid.error(
            "an annotation needs two columns of genes' names, under headings such as gene_id, "
            "symbol, alias, human_symbol or transcript_id"
        )
    if dates := {x for column in found if column.kind == "symbol" for x in _dates(column.names)}:
        warn(
            DataWarning(
                f"{grid.name}: Excel turned genes' names into dates: {listing(sorted(dates))}."
            )
        )
    return Annotation(grid.name, found)


def _dates(names: pd.Series) -> list[str]:
    return [name for name in names.tolist() if name[0].isdigit() and is_date(name)]


def _meaning(heading: str) -> tuple[str | None, str]:
    """Return the kind of names under a heading, and their species."""
    key, species = heading_key(heading), ""
    for name, (words, _) in _SPECIES.items():
        key, n_found = re.subn(words, "", key)
        species = species or name * bool(n_found)
    if key == "id" and re.search("hgnc|mgi|rgd", heading, re.IGNORECASE):
        return None, species  # As bare numbers, these would pass for Entrez's.
    kinds = (kind for kind, pattern in _KINDS.items() if re.fullmatch(pattern, key))
    return (next(kinds, None) if key or species else None), species


def _is_header(row: list[str]) -> bool:
    return sum(map(bool, row)) > 1 and any(_meaning(text)[0] for text in row)


def _name_columns(columns: list[Column]) -> list[Names]:
    """Tell the columns of names by their headings or, if too few are known, by their cells."""
    meanings = [_meaning(column.heading) for column in columns]
    by_cells, found = sum(kind is not None for kind, _ in meanings) < 2, []
    for column, (kind, species) in zip(columns, meanings, strict=True):
        sample = [text for text in column.distinct[:_N_SAMPLED] if text not in _NO_NAME]
        is_prose = 2 * sum(" " in _BETWEEN_NAMES.sub("", text) for text in sample) > len(sample)
        if not sample or (is_prose and kind != "alias"):
            continue
        shapes = (
            x
            for x in _SHAPES
            if 2 * sum(bool(re.fullmatch(_SHAPES[x], y)) for y in sample) > len(sample)
        )
        shape, is_numeric = next(shapes, None), all(map(str.isdecimal, sample))
        if kind is None:
            # Positions and lengths are no names, nor are a few kinds over and over.
            is_varied = len(column.distinct) > len(column.texts) ** 0.5 or column.at < 2
            is_number = not any(re.search("[^\\W\\d_e]", text) for text in sample)
            may_number = is_numeric and column.at < 2 and not column.heading
            is_name = is_varied and (
                not is_number
                or (may_number and sample[1:3] != ["2", "3"] and sample[1:3] != ["1", "2"])
            )
            if not (is_name and (by_cells or (shape and not is_numeric))):
                continue
        if kind in (None, "symbol", "identifier"):
            kind = shape or kind or "symbol"
        texts = pd.Series(column.texts, dtype=object)
        if column.key == "dbxrefs":
            texts = texts.str.extract(r"Ensembl:(\w+)", expand=False).dropna()
        found.append(Names(kind, species, _split(texts)))
    if len(found) > 1 and not columns[0].heading and _are_transcripts(*found[:2]):
        found[:2] = found[0]._replace(kind="transcript"), found[1]._replace(kind="identifier")
    return found


def _are_transcripts(first: Names, second: Names) -> bool:
    """Say whether the first names extend the second, as AT1G01010.1 does."""
    pairs = list(zip(first.names[:_N_SAMPLED], second.names[:_N_SAMPLED], strict=False))
    return 2 * sum(name != gene and name.startswith(gene) for name, gene in pairs) > len(pairs)


def _split(texts: pd.Series) -> pd.Series:
    whole = "".join(texts.tolist())
    if any(mark in whole for mark in "|/,;"):
        texts = texts.map(_BETWEEN_NAMES.split).explode()
    return texts[~texts.isin(_NO_NAME)].astype(object)


def _with_species(found: list[Names]) -> list[Names]:
    """Give the columns that name no species that of the Ensembl identifiers among them."""
    found = [
        x._replace(species=_ensembl_species(x) or x.species) if x.species else x
        for x in found
        if len(x.names)
    ]
    own = next(filter(None, (_ensembl_species(x) for x in found if not x.species)), "")
    return [x._replace(species=x.species or _ensembl_species(x) or own) for x in found]


def _ensembl_species(column: Names) -> str:
    match = re.match(r"(ENS[A-Z]*)[GT]\d", column.names.iloc[0])
    known = {start: name for name, (_, start) in _SPECIES.items()}
    return known.get(match[1], match[1]) if match else ""


def _homology_classes(columns: list[Column]) -> list[Names]:
    """Read MGI's table, in which genes of several organisms share a class, each in its own row."""
    by_key = {column.key: column for column in columns}
    classes = by_key.get("dbclasskey") or by_key.get("homologeneid")
    if classes is None or "commonorganismname" not in by_key:
        return []
    organism = by_key["commonorganismname"].map(lambda text: text.split(",")[0], object)
    rows = pd.DataFrame({"class": classes.texts, "row": np.arange(len(organism))})
    parts = [x.set_index("class")["row"].rename(name) for name, x in rows.groupby(organism)]
    joined = parts[0].to_frame()
    for part in parts[1:]:
        joined = joined.join(part, how="outer")
    found = _name_columns([x for x in columns if x.key in ("symbol", "entrezgeneid", "synonyms")])
    return [
        Names(
            x.kind,
            str(species),
            of_row.dropna()
            .to_frame("row")
            .join(x.names.rename("name"), on="row", how="inner")["name"],
        )
        for species, of_row in joined.reset_index(drop=True).items()
        for x in found
    ]
