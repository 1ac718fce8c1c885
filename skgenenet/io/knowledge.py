"""What the user already knows: lists of regulators, and tables of known or excluded edges."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from skgenenet.io.cells import keyword, respell
from skgenenet.io.source import FilePath, Source, read_source
from skgenenet.io.table import FileTable, holds_words, is_comment, parse_table
from skgenenet.signs import read_signs

_REGULATOR = {"regulator", "regulators", "tf", "tfs", "transcriptionfactor", "transcriptionfactors"}
_GENE = {"gene", "genes", "geneid", "genename", "genesymbol", "symbol", "name", "id"}
_SOURCE = _REGULATOR | {"source", "from"}
_TARGET = {"target", "targets", "targetgene", "to"}
_PROBABILITY = {"probability", "prob", "prior"}
_SIGN = {"sign"}


def read_regulators(path: FilePath, genes: Iterable[Hashable] = ()) -> list[str]:
    """Read a list of candidate regulators.

    Parameters
    ----------
    path : str or path
        One name per line, all names on one line, or a table with a column named ``regulator``,
        ``TF`` or ``gene``. It may be gzipped, or an xlsx workbook.
    genes : list of str, optional
        The genes of the data. A name that differs from one in letter case alone takes its spelling.

    Returns
    -------
    list of str
        The names in the file's order, each once.
    """
    source, genes = read_source(path), list(genes)
    rows = [row for row in source.rows if not is_comment(source, row)]
    filled = [[cell for cell in source.cells(row) if cell] for row in rows]
    if len(filled) > 1 and any(len(cells) > 1 for cells in filled[-2:]):
        names = _regulator_column(source)
    else:
        for row, cells in zip(rows[1:], filled[1:], strict=True):
            if len(cells) > 1:
                raise source.error("this has several cells, where a list has one name", row)
        names = _below_heading([name for cells in filled for name in cells], genes)
    if not names:
        raise source.error("the file lists no regulator")
    return list(dict.fromkeys(respell(names, genes)))


def _regulator_column(source: Source) -> list[str]:
    table = parse_table(source, lambda name: keyword(name) in _REGULATOR | _GENE)
    at = table.find(_REGULATOR)
    if at is None and (at := table.find(_GENE)) is None:
        raise table.error("there are several columns; head the one with the names 'regulator'")
    return [name for name in table.parse([at])[at] if name]


def _below_heading(names: list[str], genes: list[Hashable]) -> list[str]:
    """Drop a list's heading, and any title above it."""
    for at, name in enumerate(names[:10]):
        # TF is also the gene of transferrin, so it counts only where no name stands above it.
        titled = keyword(name) != "tf" or all(" " in title for title in names[:at])
        if keyword(name) in _REGULATOR | _GENE and name not in genes and titled:
            return names[at + 1 :]
    return names


def read_prior(
    path: FilePath, genes: Iterable[Hashable] = (), *, decimal: str | None = None
) -> pd.DataFrame:
    """Read a table of known, suspected or excluded edges.

    Parameters
    ----------
    path : str or path
        A table with the columns ``regulator`` (or ``TF``, ``source``), ``target`` and, optionally,
        ``probability``: 1 for a known edge, 0 for an excluded one. Without that column, the
        edges are evidence whose reliability is learnt. An optional ``sign`` may be a number, + or
        -, or a word such as "represses".
    genes : list of str, optional
        The genes of the data. A name that differs from one in letter case alone takes its spelling.
    decimal : {".", ","}, optional
        The decimal mark, as in `read_expression`.

    Returns
    -------
    DataFrame
        The columns regulator and target, and probability and sign if the file has them: the
        ``prior`` that `ARDNetworkInferrer` takes.
    """
    genes = list(genes)
    table = parse_table(read_source(path), lambda name: keyword(name) in _TARGET, decimal)
    regulator = table.find(_REGULATOR)
    ends = {
        "regulator": table.find(_SOURCE) if regulator is None else regulator,
        "target": table.find(_TARGET),
    }
    cells = table.parse(range(len(table.header)))
    prior = pd.DataFrame()
    for name, at in ends.items():
        if at is None:
            raise table.error(f"a table of prior edges needs a column named {name!r}")
        prior[name] = respell(table.filled(cells[at], name), genes)
    if (values := _probabilities(table, cells.drop(columns=list(ends.values())))) is not None:
        prior["probability"] = values
    clash = prior.duplicated(list(ends)) & ~prior.duplicated()
    if (at := table.find(_SIGN)) is not None:
        signs = read_signs(cells[at])
        if signs.hasnans:
            row = int(signs.isna().argmax())
            raise table.error(f"{cells[at][row]!r} is not a sign such as +, -1 or 0", row, at)
        prior["sign"] = signs.astype(int)
    if clash.any():
        row = clash.idxmax()
        edge = " -> ".join(prior.loc[row, list(ends)])
        raise table.error(f"the edge {edge} stands above with another probability", row)
    return prior.drop_duplicates(ignore_index=True)


def _probabilities(table: FileTable, cells: pd.DataFrame) -> np.ndarray | None:
    # A table of results has both, and its column `prior` is no probability.
    at = table.find(_PROBABILITY - {"prior"})
    at = table.find(_PROBABILITY) if at is None else at
    if at is None:
        for other, column in cells.items():
            numeric = any(column) and not holds_words(column)
            if numeric and keyword(table.header[other]) not in {"", *_SIGN}:
                cause = "name this column 'probability' if it is one, or else remove it"
                raise table.error(cause, at=other)
        return None
    values = table.numbers(cells[[at]])[:, 0]
    if (wrong := ~((values >= 0) & (values <= 1))).any():
        row = int(wrong.argmax())
        raise table.error(f"{cells[at][row]!r} is not a probability from 0 to 1", row, at)
    return values
