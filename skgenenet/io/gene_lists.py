"""Lists of genes, such as the candidate regulators."""

import re
from collections.abc import Container

import pandas as pd

from skgenenet.io.cells import is_date, keyword
from skgenenet.io.grid import Grid, below_titles, read_grid
from skgenenet.io.records import NO, YES, Column, columns_of
from skgenenet.io.source import FilePath

_REGULATOR = r"(is|isa)?(regulator|tf|transcriptionfactor)s?"
_GENE = r"genes?|(gene|hgnc|mgi|ensembl(gene)?|tf)?(id|name|symbol)"


def parse_gene_list(source: FilePath | pd.DataFrame, genes: Container) -> list[list[str]]:
    """Return the listed names; several times over, if a table has identifiers and symbols."""
    grid = read_grid(source, None, _lists_regulators)
    grid = grid.rows([not text.startswith("#") for text in grid.texts(grid.cells[:, 0])])
    rows = [[text for text in grid.texts(row) if text] for row in grid.cells]
    has_heading = any(len(row) > 1 and any(map(_says_regulator, row)) for row in rows[:-1])
    if len(rows) > 1 and (has_heading or any(len(row) > 1 for row in rows[-2:])):
        lists = _name_columns(below_titles(grid, _is_heading))
    else:
        for row in [k for k, texts in enumerate(rows) if k and len(texts) > 1][:1]:
            raise grid.error("this has several cells, where a list has one name", row)
        lists = [_below_heading([name for row in rows for name in row], genes)]
    if not any(lists):
        raise grid.error("the file lists no regulator")
    for name in [x for names in lists for x in names if is_date(x) and x not in genes][:1]:
        raise grid.error(f"Excel turned a gene's name into the date {name!r}; restore it as text")
    return lists


def _says_regulator(text: str) -> bool:
    return bool(re.fullmatch(_REGULATOR, keyword(text)))


def _is_heading(text: str) -> bool:
    return bool(re.fullmatch(f"{_REGULATOR}|{_GENE}", keyword(text)))


def _lists_regulators(grid: Grid) -> bool:
    return any(map(_says_regulator, grid.texts(grid.cells[:3].ravel())))


def _is_flag(column: Column) -> bool:
    return bool(column.words) and column.words <= YES | NO | {"na"}


def _name_columns(grid: Grid) -> list[list[str]]:
    columns = [x for x in columns_of(grid) if not x.numbers_rows]
    flags, columns = [*filter(_is_flag, columns)], [x for x in columns if not _is_flag(x)]
    named = [x for x in columns if _says_regulator(x.heading)]
    if len(named) > 1:
        names = " and ".join(repr(column.heading) for column in named[:2])
        raise grid.error(f"the columns {names} mean the same; keep one", 0)
    says = [x for x in flags if _says_regulator(x.heading)]
    for column in [] if says or named else [x for x in flags if x.words - YES][:1]:
        cause = "name this column 'is_tf' if it says which genes are regulators, or else remove it"
        raise grid.error(cause, 0, column.at)
    named = named or [x for x in columns if _is_heading(x.heading)]
    if not named and len(columns) != 1:
        raise grid.error("there are several columns; head the one with the names 'regulator'", 0)
    chosen = says[0].map(lambda x: x.lower() in YES, bool) if says else slice(None)
    return [[*filter(None, column.texts[chosen])] for column in named or columns]


def _below_heading(names: list[str], genes: Container) -> list[str]:
    """Drop a list's heading, and any title above it."""
    for at, name in enumerate(names[:10]):
        # TF is also the gene of transferrin, so it counts only where no name stands above it.
        titled = keyword(name) != "tf" or all(" " in title for title in names[:at])
        is_heading = _is_heading(name) or (name in ("x", "0") and not at)
        if is_heading and name not in genes and titled:
            return names[at + 1 :]
    return names
