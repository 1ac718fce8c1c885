"""What the user already knows: lists of regulators, and tables of known or excluded edges."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from skgenenet.io.cells import is_date, keyword, respell
from skgenenet.io.grid import Grid, below_titles, holds_words, read_grid
from skgenenet.io.source import FilePath
from skgenenet.knowledge.signs import read_signs
from skgenenet.study.columns import holds_row_numbers

_REGULATOR = {"regulator", "regulators", "tf", "tfs", "transcriptionfactor", "transcriptionfactors"}
_GENE = {"gene", "genes", "geneid", "genename", "genesymbol", "symbol", "name", "id"}
_SOURCE = {"source", "from", "gene1", "sourcegenesymbol", "regulatorygene", "regulatorname"}
_TARGET = {"target", "targets", "targetgene", "to", "gene2", "targetgenesymbol", "regulatedgene"}
_PROBABILITY = {"probability", "prob"}
_SIGN = {"sign", "mor", "effect", "mode", "type", "interaction", "regulation"}
_YES = {"true", "yes", "y", "1", "known"}
_NO = {"false", "no", "n", "0", "excluded", "absent", "rejected", "refuted"}


def read_regulators(path: FilePath, genes: Iterable[Hashable] = ()) -> list[str]:
    """Read a list of candidate regulators.

    Parameters
    ----------
    path : str or path
        One name per line, all names on one line, or a table with a column named ``regulator``,
        ``TF`` or ``gene``. Beside a column of genes, ``TF`` may say TRUE or FALSE. The file may be
        gzipped, or an xlsx workbook.
    genes : list of str, optional
        The genes of the data. A name that differs from one in letter case alone takes its spelling.

    Returns
    -------
    list of str
        The names in the file's order, each once.
    """
    grid, genes = read_grid(path, None, _lists_regulators), list(genes)
    grid = grid.rows([not text.startswith("#") for text in grid.texts(grid.cells[:, 0])])
    rows = [[text for text in grid.texts(row) if text] for row in grid.cells]
    has_heading = any(len(row) > 1 and _REGULATOR & {*map(keyword, row)} for row in rows[:-1])
    if len(rows) > 1 and (has_heading or any(len(row) > 1 for row in rows[-2:])):
        names = _regulator_column(below_titles(grid, lambda x: keyword(x) in _REGULATOR | _GENE))
    else:
        for row in [k for k, texts in enumerate(rows) if k and len(texts) > 1][:1]:
            raise grid.error("this has several cells, where a list has one name", row)
        names = _below_heading([name for row in rows for name in row], genes)
    if not names:
        raise grid.error("the file lists no regulator")
    for name in set(filter(is_date, names)).difference(genes):
        raise grid.error(f"Excel turned a gene's name into the date {name!r}; restore it as text")
    return list(dict.fromkeys(respell(names, genes)))


def _lists_regulators(grid: Grid) -> bool:
    return bool(_REGULATOR & set(map(keyword, grid.texts(grid.cells[:3].ravel()))))


def _regulator_column(grid: Grid) -> list[str]:
    table = _as_text(grid)
    at, of_genes = _find(grid, _REGULATOR), _find(grid, _GENE, first=True)
    if (
        at is not None
        and of_genes is not None
        and table[at].str.lower().isin({""} | _YES | _NO).all()
    ):
        return list(table[of_genes][table[at].str.lower().isin(_YES)])
    named = [k for k in table if not holds_row_numbers(grid.texts(grid.cells[0])[k], table[k])]
    for choice in (at, of_genes, named[0] if len(named) == 1 else None):
        if choice is not None:
            return [name for name in table[choice] if name]
    raise grid.error("there are several columns; head the one with the names 'regulator'", 0)


def _below_heading(names: list[str], genes: list[Hashable]) -> list[str]:
    """Drop a list's heading, and any title above it."""
    for at, name in enumerate(names[:10]):
        # TF is also the gene of transferrin, so it counts only where no name stands above it.
        titled = keyword(name) != "tf" or all(" " in title for title in names[:at])
        is_heading = keyword(name) in _REGULATOR | _GENE or (name == "x" and not at)
        if is_heading and name not in genes and titled:
            return names[at + 1 :]
    return names


def read_prior(
    path: FilePath,
    genes: Iterable[Hashable] = (),
    *,
    regulators: Iterable[Hashable] | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read a table of known, suspected or excluded edges.

    Parameters
    ----------
    path : str or path
        A table with the columns ``regulator`` (or ``TF``, ``source``, ``Gene1``), ``target`` and,
        optionally, ``probability``: 1 for a known edge, 0 for an excluded one. Without that column,
        the edges are evidence whose reliability is learnt. An optional ``sign`` may be a number,
        + or -, or a word such as "represses". Or a matrix, whose entries other than 0 are edges.
    genes : list of str, optional
        The genes of the data. A name that differs from one in letter case alone takes its spelling.
    regulators : list of str, optional
        They tell which side of a matrix holds the regulators, if its corner does not.
    decimal : {".", ","}, optional
        The decimal mark, as in `read_expression`.

    Returns
    -------
    DataFrame
        The columns regulator and target, and probability and sign if the file has them: the
        ``prior`` that `ARDNetworkInferrer` takes.
    """
    grid, genes = read_grid(path, decimal, _lists_edges), list(genes)
    grid = below_titles(grid, lambda name: keyword(name) in _TARGET)
    regulator, target = _find(grid, _REGULATOR), _find(grid, _TARGET)
    regulator = _find(grid, _SOURCE) if regulator is None else regulator
    if regulator is not None and target is None:
        target = _find(grid, _GENE)
    if regulator is not None and target is not None:
        prior = _edge_list(grid, regulator, target)
    elif grid.cells.shape[1] > 1 and not any(map(holds_words, grid.cells[1:, 1:].T)):
        prior = _edge_matrix(grid, regulators)
    else:
        name = "regulator" if regulator is None else "target"
        raise grid.error(f"a table of prior edges needs a column named {name!r}", 0)
    ends = ["regulator", "target"]
    prior[ends] = np.transpose([respell(prior[end], genes) for end in ends])
    for row in prior.index[
        prior.duplicated(ends) & ~prior.drop(columns="sign", errors="ignore").duplicated()
    ][:1]:
        edge = " -> ".join(prior.loc[row, ends])
        raise grid.error(f"the edge {edge} stands above with another probability", row + 1)
    return prior.drop_duplicates(ignore_index=True)


def _lists_edges(grid: Grid) -> bool:
    return bool(_TARGET & set(map(keyword, grid.texts(grid.cells[:5].ravel()))))


def _edge_list(grid: Grid, regulator: int, target: int) -> pd.DataFrame:
    table, header = _as_text(grid), [keyword(name) for name in grid.texts(grid.cells[0])]
    prior = pd.DataFrame({"regulator": table.pop(regulator), "target": table.pop(target)})
    for row, end in np.argwhere(prior == "")[:1]:
        raise grid.error(f"the {prior.columns[end]} is missing", row + 1, (regulator, target)[end])
    # A table of results has both, and its column `prior` is no probability.
    stated = _find(grid, _PROBABILITY if _PROBABILITY & {*header} else {"prior"})
    if stated is not None:
        prior["probability"] = _probabilities(grid, table[stated], stated)
    signed = [at for at in table if header[at] == "sign"]
    signed += [at for at in table if header[at] in _SIGN and read_signs(table[at]).notna().all()]
    for at in signed[:1]:
        signs = read_signs(table[at])
        for row in signs.index[signs.isna()][:1]:
            raise grid.error(f"{table[at][row]!r} is not a sign such as +, -1 or ?", row + 1, at)
        for row in signs.index[(table[at] == "0") & (stated is None)][:1]:
            cause = "0 may mean no edge, or no known sign; remove the row, or write ? for the sign"
            raise grid.error(cause, row + 1, at)
        prior["sign"] = signs.astype(int)
    for at in [] if stated is not None else table.columns.difference(signed[:1]):
        may_deny = table[at].str.lower().isin(_NO).any() or not holds_words(table[at])
        if header[at] and (table[at] != "").any() and may_deny:
            raise grid.error(
                "name this column 'probability' if it says which edges hold, or else remove it",
                0,
                at,
            )
    return prior


def _probabilities(grid: Grid, texts: pd.Series, at: int) -> np.ndarray:
    if texts.str.lower().isin(_YES | _NO).all():
        return texts.str.lower().isin(_YES).to_numpy(float)
    values = grid.numbers(np.arange(1, len(grid.cells)), np.array([at]))[:, 0]
    for row in np.flatnonzero(~((values >= 0) & (values <= 1)))[:1]:
        raise grid.error(f"{texts[row]!r} is not a probability from 0 to 1", row + 1, at)
    return values


def _edge_matrix(grid: Grid, regulators: Iterable[Hashable] | None) -> pd.DataFrame:
    (corner, *across), down = grid.texts(grid.cells[0]), grid.texts(grid.cells[1:, 0])
    listed = {str(name).casefold() for name in (() if regulators is None else regulators)}
    shares = [np.mean([name.casefold() in listed for name in side]) for side in (down, across)]
    in_rows = keyword(corner) in _REGULATOR | _SOURCE
    if not in_rows and keyword(corner) not in _TARGET:
        if max(shares) - min(shares) < 0.3:
            raise grid.error(
                "this matrix could have its regulators in rows or in columns; write what the rows "
                "are in its first cell, 'regulator' or 'target'",
                0,
            )
        in_rows = bool(shares[0] > shares[1])
    values = np.nan_to_num(grid.numbers(1 + np.arange(len(down)), 1 + np.arange(len(across))))
    rows, columns = np.nonzero(values)
    ends = [np.array(down, object)[rows], np.array(across, object)[columns]]
    prior = pd.DataFrame({"regulator": ends[not in_rows], "target": ends[in_rows]})
    # A matrix of 0 and 1 says nothing of signs.
    return (
        prior.assign(sign=np.sign(values[rows, columns]).astype(int)) if values.min() < 0 else prior
    )


def _as_text(grid: Grid) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate(map(grid.texts, grid.cells[1:].T))))


def _find(grid: Grid, words: set[str], first: bool = False) -> int | None:
    """Return the column that has one of these keywords for its name."""
    header = grid.texts(grid.cells[0])
    found = [at for at, name in enumerate(header) if keyword(name) in words]
    if len(found) > 1 and not first:
        names = " and ".join(repr(header[at]) for at in found[:2])
        raise grid.error(f"the columns {names} mean the same; keep one", 0)
    return found[0] if found else None
