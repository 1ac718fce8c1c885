"""The network as a graph: arrows for activation, bullets for inhibition."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path
from matplotlib.text import Text

from skgenenet.arrays import Floats
from skgenenet.network.fitted import FittedNetwork
from skgenenet.plotting.layout import MAX_RING, place_genes
from skgenenet.plotting.style import BLUE, GREY, INK, VERMILLION, as_text, get_axes
from skgenenet.study.names import GeneNames
from skgenenet.study.tables import as_labels

MAX_GENES = 200
_EDGES_PER_GENE = 3
# Between these lengths, longer names get smaller letters and wider margins.
_SHORT_NAME, _LONG_NAME = 9, 28


class NetworkArtists(NamedTuple):
    """What `plot_network` drew.

    Attributes
    ----------
    ax : Axes
    nodes : dict
        The label of each gene.
    edges : dict
        The arrow of each (regulator, target).
    """

    ax: Axes
    nodes: dict[Hashable, Text]
    edges: dict[tuple[Hashable, Hashable], FancyArrowPatch]


def plot_network(
    network: FittedNetwork | pd.DataFrame,
    *,
    min_probability: float = 0.5,
    around: Hashable | Sequence[Hashable] | None = None,
    depth: int = 1,
    max_genes: int = 40,
    ax: Axes | None = None,
) -> NetworkArtists:
    """Draw a network: arrows activate, bullets inhibit, and thicker lines are more probable.

    Parameters
    ----------
    network : fitted ARDNetworkInferrer, or DataFrame
        A table needs the columns regulator, target and sign; without a probability, each is 1.
    min_probability : float, default=0.5
        Less probable edges are left out. Those below 0.5 are pale.
    around : gene or list of genes, optional
        Draw only their neighbourhood, which is how to look at a large network.
    depth : int, default=1
        How many edges, in either direction, the neighbourhood reaches.
    max_genes : int, default=40
        The nearest and most probable edges are drawn, up to this many genes (200 at most) and
        three times as many edges. The picture says if any were left out.
    ax : Axes, optional

    Returns
    -------
    NetworkArtists
    """
    if not 2 <= max_genes <= MAX_GENES:
        raise ValueError(f"max_genes must be from 2 to {MAX_GENES}; got {max_genes}.")
    if isinstance(network, pd.DataFrame):
        edges, names = _likely_edges(network, min_probability), _names_in(network)
        known, label, centres = names.genes, names.label, names.require(as_labels(around))
    else:
        edges, known = network.edges(min_probability), network.genes_
        label, centres = network.label_genes, network.find_genes(around)
    if centres:
        edges = _neighbourhood(edges, centres, depth)
    # In a small network, that a gene has no edge is worth seeing.
    always = centres or (list(known) if len(known) <= min(MAX_RING, max_genes) else [])
    genes, shown = _first_that_fit(edges, always, max_genes)

    side = max(4.6, 1.35 * np.sqrt(len(genes)))
    ax = get_axes(ax, figsize=(1.25 * side, side))
    ends = [genes.get_indexer(shown[end]) for end in ("regulator", "target")]
    linked = np.zeros((len(genes), len(genes)), bool)
    linked[*ends] = True
    labels = label(genes)
    letters = min(max(map(len, labels), default=0), _LONG_NAME)
    size = (10.5 if len(genes) <= MAX_RING else 8.5) * (
        _SHORT_NAME / max(letters, _SHORT_NAME)
    ) ** 0.5
    places = place_genes(linked) if len(genes) else np.empty((0, 2))
    nodes = {
        gene: _draw_gene(ax, text, place, size, gene in centres)
        for gene, text, place in zip(genes, labels, places, strict=True)
    }
    arrows: dict[tuple[Hashable, Hashable], FancyArrowPatch] = {}
    for edge, mutual in zip(shown.itertuples(), linked.T[*ends], strict=True):
        arrow = _Edge(nodes[edge.regulator], nodes[edge.target], edge.sign, edge.probability, size)
        arrow.set_connectionstyle("arc3", rad=0.12 if mutual else 0)  # Keeps a pair's edges apart.
        arrows[edge.regulator, edge.target] = arrow
        ax.add_artist(arrow)
    reach = 1.08 + 0.014 * letters
    ax.set(xlim=(-reach, reach), ylim=(-1.28, 1.12))
    ax.set_axis_off()
    _explain(ax, shown, len(edges), min_probability)
    return NetworkArtists(ax, nodes, arrows)


def _names_in(table: pd.DataFrame) -> GeneNames:
    """Return a table's genes, with the symbols that stand beside them."""
    ends = ("regulator", "target")
    symbols: dict = {}
    for end in ends:
        symbols |= dict(table.filter([end, f"{end}_symbol"]).dropna().iloc[:, [0, -1]].to_numpy())
    genes = pd.concat([table[end] for end in ends]).unique()
    return GeneNames(genes, {gene: name for gene, name in symbols.items() if name != gene})


def _likely_edges(table: pd.DataFrame, min_probability: float) -> pd.DataFrame:
    """Return the edges, most probable first."""
    edges = table if "probability" in table else table.assign(probability=1.0)
    edges = edges[edges["probability"] >= min_probability]
    edges = edges[edges["regulator"].to_numpy() != edges["target"].to_numpy()]
    return edges.sort_values("probability", ascending=False, kind="stable")


def _neighbourhood(edges: pd.DataFrame, centres: list[Hashable], depth: int) -> pd.DataFrame:
    """Return the edges that reach out from the centres, ring by ring, then those among the rim."""
    reached, rings = set(centres), []
    for _ in range(depth):
        touches = edges["regulator"].isin(reached) | edges["target"].isin(reached)
        rings.append(edges[touches])
        reached.update(rings[-1]["regulator"], rings[-1]["target"])
        edges = edges[~touches]
    among = edges["regulator"].isin(reached) & edges["target"].isin(reached)
    return pd.concat([*rings, edges[among]])


def _first_that_fit(
    edges: pd.DataFrame, always: list[Hashable], max_genes: int
) -> tuple[pd.Index, pd.DataFrame]:
    """Take genes in their edges' order until the picture is full, and the edges among them."""
    genes = dict.fromkeys(always[:max_genes])
    for pair in zip(edges["regulator"], edges["target"], strict=True):
        if len(genes.keys() | pair) > max_genes:
            break
        genes.update(dict.fromkeys(pair))
    names = pd.Index(list(genes), dtype=object)
    among = edges["regulator"].isin(names) & edges["target"].isin(names)
    return names, edges[among].head(_EDGES_PER_GENE * max_genes)


def _draw_gene(ax: Axes, name: str, place: Floats, size: float, is_centre: bool) -> Text:
    box = {
        "boxstyle": "round,pad=0.4,rounding_size=0.8",
        "facecolor": INK if is_centre else "white",
        "edgecolor": INK,
        "linewidth": 0.9,
    }
    colour = "white" if is_centre else INK
    x, y = place
    return ax.text(x, y, as_text(name), size=size, color=colour, ha="center", va="center", bbox=box)


def _line_style(probability: float) -> dict[str, Any]:
    return {"linewidth": 0.5 + 2.0 * probability**2, "alpha": 1.0 if probability >= 0.5 else 0.5}


class _Edge(FancyArrowPatch):
    """An arrow or a bullet from one label's box to another's."""

    def __init__(self, start: Text, end: Text, sign: int, probability: float, size: float) -> None:
        self._ends = start, end
        head: Any = _bullet if sign < 0 else "-|>,head_length=0.75,head_width=0.3" if sign else "-"
        super().__init__(
            start.get_position(),
            end.get_position(),
            patchA=start.get_bbox_patch(),
            patchB=end.get_bbox_patch(),
            arrowstyle=head,
            mutation_scale=size,
            color=VERMILLION if sign < 0 else BLUE if sign > 0 else GREY,
            in_layout=False,
            **_line_style(probability),
        )

    def draw(self, renderer: RendererBase) -> None:
        # The labels are drawn later, on top, so their boxes are not yet in place.
        for label in self._ends:
            label.update_bbox_position_size(renderer)
        super().draw(renderer)


def _bullet(
    path: Path, mutation_size: float, linewidth: float, aspect_ratio: float = 1.0
) -> tuple[list[Path], list[bool]]:
    """An arrow style, as `matplotlib.patches.ArrowStyle` defines one, that ends in a disc."""
    radius = 0.33 * mutation_size
    before, tip = np.asarray(path.vertices)[-2:]
    centre = tip + (before - tip) * (radius + linewidth / 2) / max(np.hypot(*(before - tip)), 1e-9)
    line = Path([*np.asarray(path.vertices)[:-1], centre], path.codes)
    return [line, Path.circle(centre, radius)], [False, True]


def _explain(ax: Axes, shown: pd.DataFrame, n_edges: int, min_probability: float) -> None:
    if shown.empty:
        note = f"No edge has a probability of {min_probability:g} or more"
    elif len(shown) < n_edges:
        note = f"{len(shown):,} of {n_edges:,} edges"
    else:
        note = None
    keys = [
        Line2D([], [], color=BLUE, marker=">", label="activates"),
        Line2D([], [], color=VERMILLION, marker="o", label="inhibits"),
    ]
    if (shown["probability"] < 1).any():
        levels = (1, 0.6, 0.3) if (shown["probability"] < 0.5).any() else (1, 0.6)
        keys += [Line2D([], [], color=INK, label=f"P = {p}", **_line_style(p)) for p in levels]
    ax.legend(
        handles=keys,
        title=note,
        loc="lower center",
        ncols=len(keys),
        frameon=False,
        fontsize=8.5,
        title_fontsize=8.5,
        columnspacing=1.2,
        borderaxespad=0,
    )
