"""Edges that are not kept as a table: gene sets in GMT, and graphs in GraphML."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from skgenenet.exceptions import PriorWarning, warn
from skgenenet.io.cells import is_missing, to_name
from skgenenet.io.edge_evidence import count_papers
from skgenenet.io.grid import Grid, read_grid
from skgenenet.io.source import FilePath, faults_reported, text_lines


def parse_gmt(path: FilePath, genes: Callable[[Iterable[str]], int]) -> pd.DataFrame:
    """Read a set of targets per line; `genes` counts the names that are the data's genes."""
    name = os.fspath(path)
    # Enrichr writes a weight behind each gene; a spreadsheet may put quotes round it.
    read_name = cache(lambda text: to_name(re.sub(r',\d\.\d+"?$', "", text).strip('"')))
    with faults_reported(name, save_as="UTF-8"):
        lines = [x for x in text_lines(Path(path).expanduser()) if x.strip() and x[0] != "#"]
        rows = [[*map(read_name, line.split("\t"))] for line in lines if "\t" in line]
        if not rows:
            raise ValueError("a GMT file has a name, a description and genes, between tabs")
    members = {gene for row in rows for gene in row[2:]}
    # The format has a description in second place, which ChEA3 leaves out.
    seconds = {row[1] for row in rows if row[1] != row[0] and not is_missing(row[1])}
    start = 1 if 2 * max(len(seconds & members), genes(seconds)) > len(seconds) else 2
    titles = [row[0] for row in rows]
    regulators = _regulators(rows, members, genes)
    # pySCENIC marks a regulon's sign as in MYC(+).
    signs = [("(+)" in title) - ("(-)" in title) for title in titles]
    for title, regulator, sign in zip(titles, regulators, signs, strict=True):
        if title != regulator and not sign:
            cause = f"a set's first word is taken for its regulator, as {regulator} for {title}"
            warn(PriorWarning(f"{name}: {cause}."))
            break
    targets = [[gene for gene in row[start:] if gene] for row in rows]
    of_set = np.repeat(np.arange(len(rows)), [*map(len, targets)])
    ends = {
        "regulator": np.array(regulators, object)[of_set],
        "target": [*np.concat(targets, dtype=object)],
    }
    edges = pd.DataFrame(ends, dtype=object).assign(sign=np.array(signs)[of_set])
    papers = np.array([set(re.findall(r"[ _](\d{7,8})[ _]", x) or [x]) for x in titles])
    if len(set(regulators)) < len(rows):
        edges["support"] = count_papers(edges, papers[of_set])
    return edges


def _regulators(
    rows: list[list[str]], members: set[str], genes: Callable[[Iterable[str]], int]
) -> list[str]:
    """Return the first word of each set's name, unless the whole is a gene's name."""
    titles = [re.sub(r"_?\([+-]\).*", "", row[0]) for row in rows]
    words = [re.split(r"[\s_]", title)[0] for title in titles]
    # A start that all share, and that is no gene, is that of locus tags or of a collection.
    is_shared = len(set(words)) == 1 < len(set(titles)) and not (
        words[0] in members or genes(words[:1])
    )
    if is_shared or all(row[1] == "regulon" for row in rows):
        return titles
    if 2 * max(len(members.intersection(titles)), genes(titles)) > len(titles):
        return titles
    return [title if title in members else word for title, word in zip(titles, words, strict=True)]


def parse_graphml(path: FilePath) -> Grid:
    """Return a directed graph's edges as a table, with their attributes as further columns."""
    name = os.fspath(path)
    with faults_reported(name, save_as="UTF-8"):
        root = ElementTree.fromstringlist(text_lines(Path(path).expanduser()))
        if root.find("{*}graph[@edgedefault='directed']") is None:
            raise ValueError("it holds no directed graph, so it does not say which gene regulates")
    keys = {key.get("id"): key.get("attr.name") for key in root.iterfind("{*}key")}

    def attributes(element: ElementTree.Element) -> dict:
        return {keys.get(data.get("key")): data.text for data in element.iterfind("{*}data")}

    # Cytoscape and igraph number their nodes, and keep the genes in `name`.
    nodes = {node.get("id"): attributes(node) for node in root.iterfind(".//{*}node")}
    genes = {node: x.get("identifier") or x.get("name") or node for node, x in nodes.items()}
    rows = [
        attributes(edge)
        | {"regulator": genes.get(edge.get("source")), "target": genes.get(edge.get("target"))}
        for edge in root.iterfind(".//{*}edge")
    ]
    table = pd.DataFrame(rows) if rows else pd.DataFrame(columns=["regulator", "target"])
    return replace(read_grid(table, ".", bool), name=name)
