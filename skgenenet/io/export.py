"""Results as tables and graphs for other programs."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from skgenenet.base.messages import effect_words
from skgenenet.io.atomic import open_atomic
from skgenenet.io.cells import protect
from skgenenet.io.source import FilePath

if TYPE_CHECKING:
    import networkx

_CELLS_AT_ONCE = 300_000
_ENDS = ["regulator", "target"]
_GRAPHML = "http://graphml.graphdrawing.org/xmlns"
_GRAPHML_TYPES = {"f": "double", "i": "int", "u": "int", "b": "boolean"}
# XML has no way to write most control characters.
_XML_ESCAPES = dict.fromkeys([*range(32), 0xFFFE, 0xFFFF], "\N{REPLACEMENT CHARACTER}") | {
    ord(character): f"&#{ord(character)};" for character in '<>&"\t\n\r'
}


def write_table(table: pd.DataFrame, path: FilePath) -> None:
    """Write a table's columns as tab-separated text, with six significant digits.

    The file appears whole or not at all. Text that a spreadsheet would run as a formula gets an
    apostrophe in front, which this package's readers take off again.

    Parameters
    ----------
    table : DataFrame
        Such as the result of `ARDNetworkInferrer.edges`. The index is not written.
    path : str or path
    """
    step = max(1, _CELLS_AT_ONCE // max(1, table.shape[1]))
    with open_atomic(path) as stream:
        stream.write("\t".join(map(_cell, table.columns)) + "\n")
        for start in range(0, len(table), step):
            stream.write(_lines(table.iloc[start : start + step]))


def _lines(table: pd.DataFrame) -> str:
    """Format many rows in one call, which is several times faster than `DataFrame.to_csv`."""
    cells = np.empty(table.shape, dtype=object)
    formats = []
    for k, (name, column) in enumerate(table.items()):
        numeric = isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf"
        if numeric and not column.hasnans:
            cells[:, k] = column.to_numpy()
            # A time is a label, which rounding could merge with its neighbour.
            formats.append(
                "%d" if column.dtype.kind != "f" else "%.15g" if name == "time" else "%.6g"
            )
        else:
            codes, values = pd.factorize(column)
            texts = [f"{value:.6g}" if numeric else _cell(value) for value in values.tolist()]
            cells[:, k] = np.array([*texts, ""], dtype=object)[codes]
            formats.append("%s")
    return ("\t".join(formats) + "\n") * len(table) % tuple(cells.ravel().tolist())


def _cell(value: Hashable) -> str:
    if not isinstance(value, str):
        return str(value)
    text = protect(value)
    # Commas and semicolons too: a spreadsheet may split there, and find a formula behind them.
    return '"' + text.replace('"', '""') + '"' if re.search('["\t\r\n,;]', text) else text


def to_scenic(edges: pd.DataFrame) -> pd.DataFrame:
    """Return edges as the ``TF``, ``target``, ``importance`` table that SCENIC reads.

    Parameters
    ----------
    edges : DataFrame
        From `ARDNetworkInferrer.edges`. The probability becomes the importance.

    Returns
    -------
    DataFrame
        Save it with `write_table`.
    """
    return edges[[*_ENDS, "probability"]].set_axis(["TF", "target", "importance"], axis=1)


def write_gmt(edges: pd.DataFrame, path: FilePath) -> None:
    """Write each regulator's targets as a gene set, for GSEA, AUCell or decoupler.

    Parameters
    ----------
    edges : DataFrame
        From `ARDNetworkInferrer.edges`. Each set keeps the order of its edges. Genes go by their
        symbols, if the table has them.
    path : str or path
    """
    symbols = _symbols(edges)
    with open_atomic(path) as stream:
        for regulator, targets in edges.groupby("regulator", sort=False, observed=True)["target"]:
            first, *members = (symbols.get(gene, gene) for gene in (regulator, *targets))
            # GMT has no quoting, so a name loses its tabs and line breaks.
            cells = (" ".join(str(name).split()) for name in (first, "regulon", *members))
            stream.write("\t".join(map(protect, cells)) + "\n")


def to_networkx(edges: pd.DataFrame, genes: Iterable[Hashable] = ()) -> networkx.DiGraph:
    """Return edges as a directed graph. This needs the `plot` extra.

    Parameters
    ----------
    edges : DataFrame
        From `ARDNetworkInferrer.edges`. Its other columns become the edges' attributes.
    genes : list, optional
        Genes to include even if they have no edge.

    Returns
    -------
    networkx.DiGraph
    """
    import networkx

    graph = networkx.DiGraph()
    graph.add_nodes_from(genes)
    records = edges.to_dict("records")
    graph.add_edges_from((edge.pop("regulator"), edge.pop("target"), edge) for edge in records)
    return graph


def write_graphml(
    edges: pd.DataFrame, path: FilePath, genes: Iterable[Hashable] = (), *, symbols: Any = None
) -> None:
    """Write edges as a GraphML file, for Cytoscape, Gephi or igraph.

    Nodes get an ``identifier``, and a ``name``: the symbol, if the table has one. Edges get the
    table's other columns, and an ``interaction`` of "activates", "inhibits" or, with no sign,
    "regulates", which Cytoscape can map to arrow shapes.

    Parameters
    ----------
    edges : DataFrame
        From `ARDNetworkInferrer.edges`.
    path : str or path
    genes : list, optional
        Genes to include even if they have no edge.
    symbols : dict or Series, optional
        The symbols of those genes, such as `ARDNetworkInferrer.symbols_`.
    """
    names = _symbols(edges, symbols)
    edges = edges.drop(columns=[f"{end}_symbol" for end in _ENDS], errors="ignore")
    if "sign" in edges:
        edges = edges.assign(interaction=effect_words(edges["sign"].fillna(0)))
    nodes = dict.fromkeys([*genes, *edges["regulator"].unique(), *edges["target"].unique()])
    with open_atomic(path) as stream:
        stream.write(f'<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="{_GRAPHML}">\n')
        for key in ("name", "identifier"):
            stream.write(f'<key id="{key}" for="node" attr.name="{key}" attr.type="string"/>\n')
        line, columns = '<edge source="{}" target="{}">', [map(_xml, edges[end]) for end in _ENDS]
        for k, (name, column) in enumerate(edges.drop(columns=_ENDS).items()):
            kind = _GRAPHML_TYPES.get(column.dtype.kind, "string")
            stream.write(
                f'<key id="e{k}" for="edge" attr.name="{_xml(name)}" attr.type="{kind}"/>\n'
            )
            line += f'<data key="e{k}">{{}}</data>'
            columns.append(map(_xml if kind == "string" else str, column.tolist()))
        stream.write('<graph edgedefault="directed">\n')
        node = (
            '<node id="{0}"><data key="name">{1}</data><data key="identifier">{0}</data></node>\n'
        )
        stream.writelines(node.format(_xml(gene), _xml(names.get(gene, gene))) for gene in nodes)
        stream.writelines(map(f"{line}</edge>\n".format, *columns, strict=True))
        stream.write("</graph>\n</graphml>\n")


def _symbols(edges: pd.DataFrame, others: Any = None) -> dict[Hashable, str]:
    """Return the symbols that tell genes apart; a gene that shares its own keeps its identifier."""
    names = {} if others is None else dict(others.items())
    for end in [x for x in _ENDS if f"{x}_symbol" in edges]:
        names |= dict(zip(edges[end].tolist(), edges[f"{end}_symbol"].tolist(), strict=True))
    names = {gene: x if isinstance(x, str) and x else gene for gene, x in names.items()}
    counts = Counter(names.values())
    return {gene: name for gene, name in names.items() if counts[name] == 1}


def _xml(value: object) -> str:
    return str(value).translate(_XML_ESCAPES)
