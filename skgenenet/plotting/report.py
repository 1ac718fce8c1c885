"""One self-contained page that shows a fitted network and says how far to trust it."""

import warnings
from base64 import b64encode
from collections.abc import Hashable, Iterable, Sequence
from html import escape
from importlib.resources import files
from io import BytesIO
from string import Template
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from skgenenet.network.fitted import FittedNetwork
from skgenenet.plotting.dependency import plot_dependency
from skgenenet.plotting.layout import MAX_RING
from skgenenet.plotting.network import plot_network
from skgenenet.plotting.probabilities import plot_probabilities
from skgenenet.plotting.profiles import busiest_genes, plot_profiles
from skgenenet.plotting.samples import plot_samples
from skgenenet.plotting.style import as_text
from skgenenet.signs import effect_words

N_ROWS, N_CURVES, N_PROFILES = 50, 3, 6
# A network with few accepted edges is filled up with leads that are at least this probable.
LEAD = 0.2


def render_report(
    network: FittedNetwork,
    X: pd.DataFrame,
    accepted: pd.DataFrame,
    *,
    title: str,
    facts: Sequence[str],
    notes: Sequence[str],
    findings: Sequence[str],
    trust: Sequence[str],
    n_steps: int = 0,
    inputs: dict[str, Any] | None = None,
    tables: dict[str, pd.DataFrame] | None = None,
) -> str:
    """Return the report as HTML.

    Parameters
    ----------
    network : fitted ARDNetworkInferrer
    X : DataFrame
        Its data, indexed by (series, time).
    accepted : DataFrame
        The edges that passed the user's cut, most probable first.
    title : str
    facts, notes, findings, trust : list of str
        Sentences on what was read, what the user should know, what was found, and its limits.
    n_steps, inputs
        The forecast to draw, as for `plot_profiles`.
    tables : dict, optional
        Further results by heading.

    Returns
    -------
    str
    """
    strongest = network.edges(top=N_ROWS)
    leads = strongest.head(MAX_RING).query("probability >= @LEAD")
    drawn = accepted if len(accepted) >= len(leads) else leads
    listed = strongest.head(max(len(accepted), MAX_RING))
    # Text stays text, so the browser supplies any letters that matplotlib's font lacks.
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "skgenenet", "text.usetex": False}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        pictures = {
            "network": _networks(network, drawn),
            "samples": _samples(network, X),
            "heat_map": _heat_map(network),
            "dependencies": _dependencies(network, X, strongest),
            "profiles": _profiles(network, X, n_steps, inputs),
        }
    page = Template(files(__package__).joinpath("report.html").read_text(encoding="utf-8"))
    return page.substitute(
        pictures,
        title=escape(title),
        facts=_list(facts),
        notes=_list(notes or ["Nothing was left out, and there is no caveat."]),
        findings=_list(findings),
        trust=_list(trust),
        edges=_edge_table(listed, len(accepted)),
        tables="".join(
            f"<h2>{escape(heading)}</h2>{_table(table.head(N_ROWS))}"
            for heading, table in (tables or {}).items()
        ),
    )


def _networks(network: FittedNetwork, edges: pd.DataFrame) -> str:
    if edges.empty:
        return "<p>No edge is probable enough to draw.</p>"
    n_genes = len({*edges["regulator"].unique(), *edges["target"].unique()})
    size, margins = (6.6, 5) if n_genes <= MAX_RING else (9.6, 7.6), (0.02, 0.02, 0.02, 0.02)
    weakest = edges["probability"].min()
    (ax,) = _panels(size, margins)
    drawn = plot_network(network, min_probability=weakest, ax=ax)
    caption = "Arrows activate, bullets inhibit, and thicker lines are more probable."
    if weakest < 0.5:
        caption += " Pale lines are less likely than not: treat them as leads."
    html = _figure(ax, caption)
    if len(drawn.edges) < len(edges):
        hub = edges["regulator"].value_counts().idxmax()
        (ax,) = _panels(size, margins)
        plot_network(network, min_probability=weakest, around=hub, max_genes=30, ax=ax)
        html += _figure(ax, f"Around {hub}, the regulator with the most targets.")
    return html


def _samples(network: FittedNetwork, X: pd.DataFrame) -> str:
    if min(len(network.genes_) - len(network.excluded_), len(X)) < 4:
        return ""
    (ax,) = _panels((6.6, 4), (0.8, 1.7, 0.55, 0.15))
    plot_samples(network, X, ax=ax)
    return _figure(
        ax,
        "The samples on the two strongest factors of probabilistic PCA, with each series joined "
        "in order of time. Look for a sample far from its line, or series that group by batch.",
    )


def _heat_map(network: FittedNetwork) -> str:
    n_rows, n_columns = np.minimum(network.probabilities_.shape, 25)
    room = 0.5 + 0.085 * min(30, max(len(str(gene)) for gene in network.genes_))
    size = room + 1.4 + max(2.5, 0.3 * n_columns), room + max(2.8, 0.3 * n_rows)
    (ax,) = _panels(size, (room, 0.3, room, 0.15))
    plot_probabilities(network, max_genes=25, ax=ax)
    return _figure(
        ax, "Where a column's weight is spread, the data cannot tell those regulators apart."
    )


def _dependencies(network: FittedNetwork, X: pd.DataFrame, edges: pd.DataFrame) -> str:
    modelled = network.genes_.difference(list(network.excluded_))
    edges = edges[edges["regulator"].isin(modelled) & edges["target"].isin(modelled)]
    measured = X[list({*edges["regulator"], *edges["target"]})].notna()
    seen, steady = (
        measured.groupby(X.index.names).any(),
        measured[X.index.to_frame()["time"].isna()],
    )
    seen_next = seen.groupby(level="series").shift(-1, fill_value=False)
    seen, seen_next = (pd.concat([x, steady], ignore_index=True) for x in (seen, seen_next))

    def has_data(target: Hashable, *regulators: Hashable) -> bool:
        return (seen_next[target] & seen[list(regulators)].all(axis=1)).sum() >= 2

    drawable = [e.probability > 0 and has_data(e.target, e.regulator) for e in edges.itertuples()]
    edges = edges.loc[drawable]
    if edges.empty:
        return "<p>There is no edge to show.</p>"
    best = edges.head(N_CURVES)
    panels = _panels((3.2 * len(best), 2.9), (0.75, 0.25, 0.55, 0.3), (1, len(best)))
    for ax, edge in zip(panels, best.itertuples(), strict=True):
        plot_dependency(network, edge.target, edge.regulator, ax=ax)
        ax.set_title(f"probability {edge.probability:.2f}", size=10)
    html = _figure(
        panels[0],
        "The target's next level against the regulator, with all else typical, and a 95% "
        "interval. Dots are the data, adjusted for the other regulators. Each curve is a fit of "
        "its own, so a flat one is a reason to doubt the edge.",
    )
    shared = edges[edges["target"].duplicated() & (edges["probability"] >= LEAD)]
    for target in shared["target"].head(1):
        pair = edges.loc[edges["target"] == target, "regulator"].head(2).tolist()
        if not has_data(target, *pair):
            break
        (ax,) = _panels((5.2, 3.7), (0.8, 0.35, 0.55, 0.15))
        plot_dependency(network, target, pair, n_points=30, ax=ax)
        html += _figure(
            ax, f"{target} against its two likeliest regulators. Trust it only near the dots."
        )
    return html


def _profiles(
    network: FittedNetwork, X: pd.DataFrame, n_steps: int, inputs: dict[str, Any] | None
) -> str:
    genes, X = busiest_genes(network, N_PROFILES), X[X.index.get_level_values("time").notna()]
    if X.empty:
        return "<p>The samples are all steady states.</p>"
    series = X.index.get_level_values("series").value_counts(sort=False).idxmax()
    shape = -(-len(genes) // 3), min(3, len(genes))
    panels = _panels((9.6, 0.7 + 2 * shape[0]), (0.7, 0.25, 0.5, 0.6), shape, len(genes))
    plot_profiles(network, X, genes, series=series, n_steps=n_steps, inputs=inputs, ax=panels)
    handles, _ = panels[0].get_legend_handles_labels()
    panels[0].figure.legend(handles=handles, loc="upper center", ncols=3, frameon=False)
    panels[0].figure.supxlabel(as_text(f"time in series {series}"), size=10)
    return _figure(
        panels[0],
        "The best-connected genes. Each point is predicted from those before it, with a 95% "
        "interval. The model was fitted to these same data, so new data will fit less well.",
    )


def _panels(
    size: tuple[float, float],
    margins: tuple[float, float, float, float],
    shape: tuple[int, int] = (1, 1),
    n: int | None = None,
) -> list[Axes]:
    """Make axes with left, right, bottom and top margins in inches; automatic layout is slow."""
    figure = Figure(figsize=size)
    figure.set_layout_engine("none")
    left, right, bottom, top = np.divide(margins, np.repeat(size, 2))
    grid = figure.add_gridspec(
        *shape, left=left, right=1 - right, bottom=bottom, top=1 - top, wspace=0.32, hspace=0.42
    )
    panels = [figure.add_subplot(grid[k]) for k in range(n or shape[0] * shape[1])]
    for ax in panels:
        ax.locator_params(nbins=4)
    return panels


def _figure(ax: Axes, caption: str) -> str:
    """Embed the axes' figure. As an image, nothing in it can run or clash with the page."""
    figure, stream = ax.figure, BytesIO()
    assert isinstance(figure, Figure)
    figure.savefig(stream, format="svg", metadata={"Date": None})
    source = "data:image/svg+xml;base64," + b64encode(stream.getvalue()).decode()
    text = escape(caption)
    return f'<figure><img alt="{text}" src="{source}"><figcaption>{text}</figcaption></figure>'


def _list(sentences: Iterable[str]) -> str:
    return "<ul>" + "".join(f"<li>{escape(sentence)}</li>" for sentence in sentences) + "</ul>"


def _edge_table(edges: pd.DataFrame, n_accepted: int) -> str:
    table = edges.assign(sign=effect_words(edges["sign"])).rename(columns={"sign": "effect"})
    return _table(table, n_accepted)


def _table(table: pd.DataFrame, n_strong: int = N_ROWS) -> str:
    def row(tag: str, cells: Iterable[Hashable]) -> str:
        return "".join(
            f'<{tag} class="{"number" if dtype.kind in "iuf" else "text"}">'
            f"{escape(_shown(name, cell))}</{tag}>"
            for (name, dtype), cell in zip(table.dtypes.items(), cells, strict=True)
        )

    body = "".join(
        f'<tr class="{"strong" if k < n_strong else "weak"}">{row("td", cells)}</tr>'
        for k, cells in enumerate(table.itertuples(index=False))
    )
    return f'<div class="wide"><table><tr>{row("th", table.columns)}</tr>{body}</table></div>'


def _shown(column: Hashable, cell: Hashable) -> str:
    if not isinstance(cell, float | np.floating):
        return str(cell)
    return f"{cell:.2f}" if column in ("probability", "nonlinearity") else f"{cell:.3g}"
