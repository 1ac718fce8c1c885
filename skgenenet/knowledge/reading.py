"""Reading what the user already knows, in the data's own names."""

from collections.abc import Hashable, Iterable
from typing import Any

import pandas as pd

from skgenenet.io.gene_lists import parse_gene_list
from skgenenet.knowledge.prior import as_prior, translate_names
from skgenenet.study.names import GeneNames
from skgenenet.study.tables import as_pandas


def read_regulators(path: Any, genes: Any = ()) -> list:
    """Read a list of candidate regulators.

    Parameters
    ----------
    path : str, path or DataFrame
        One name per line, all names on one line, or a table with a column named ``regulator``,
        ``TF`` or ``gene``. Beside a column of genes, ``TF`` or ``is_tf`` may say TRUE or FALSE.
        The file may be gzipped, or an xlsx workbook.
    genes : list or DataFrame, optional
        As in `read_prior`.

    Returns
    -------
    list
        The names in the file's order, each once.
    """
    names = GeneNames.of(genes)
    listed = max(parse_gene_list(as_pandas(path), set(names.genes)), key=names.count)
    return list(dict.fromkeys(translate_names(listed, names)))


def read_prior(
    path: Any,
    genes: Any = (),
    *,
    regulators: Iterable[Hashable] | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read known, suspected or excluded edges, as databases and programs write them.

    Parameters
    ----------
    path : str, path, DataFrame, or a list of them
        A table with the columns ``regulator`` (or ``TF``, ``source``) and ``target``, or with those
        two first and no header; a matrix, whose entries other than 0 are edges; GMT; or GraphML.
    genes : list or DataFrame, optional
        The data's genes, or the table from `read_expression`, which also has their symbols and
        annotation. A name that means one of the genes is replaced by it.
    regulators : list of str, optional
        They tell which side of a matrix holds the regulators, if its corner does not.
    decimal : {".", ","}, optional
        The decimal mark, as in `read_expression`.

    Returns
    -------
    DataFrame
        A row for each ``source`` and edge, with its ``regulator`` and ``target``. Where they are
        known, also ``sign`` (+1, -1, or 0 if unknown), ``probability`` (only if a column has that
        name) and ``support``: the number of papers, the rank of a confidence class, or a score.
        More support is better, within one source.
    """
    prior = as_prior(path, GeneNames.of(genes), regulators=regulators, decimal=decimal)
    unknown = [name for name in ("probability", "support") if prior[name].isna().all()]
    return prior.drop(columns=unknown + ["sign"] * (not prior["sign"].any())).infer_objects()
