"""The samples on their two leading factors, to show failed samples and batches."""

from typing import Any, NamedTuple

import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from skgenenet.network.fitted import FittedNetwork
from skgenenet.plotting.style import GREY, VERMILLION, as_text, get_axes

MAX_LEGEND = 12
MARKERS = "os^Dv"


class SampleArtists(NamedTuple):
    """The axes, each series' line, and the crosses on the samples that were set aside."""

    ax: Axes
    series: dict
    set_aside: Line2D


def plot_samples(
    network: FittedNetwork, X: pd.DataFrame, *, ax: Axes | None = None
) -> SampleArtists:
    """Draw the training samples on two factors of probabilistic PCA, joined in order of time.

    Parameters
    ----------
    network : fitted ARDNetworkInferrer
        With at least two genes.
    X : DataFrame
        The data that it was fitted to. The 2,000 most variable genes are used, once normalised.
    ax : Axes, optional

    Returns
    -------
    SampleArtists
    """
    (scores, shares), samples, ax = network.sample_factors(X), network.samples_, get_axes(ax)
    sound = (samples["set_aside"] == "").to_numpy()
    lines, groups = {}, samples[sound].dropna(subset="time").groupby("series")
    for k, (name, rows) in enumerate(groups):
        colour = colormaps["viridis"](0.9 * k / max(len(groups) - 1, 1))
        style: Any = {"color": colour, "marker": MARKERS[k % len(MARKERS)], "markersize": 4}
        path = pd.DataFrame(scores[rows.index]).groupby(rows["time"].to_numpy()).mean()
        ax.plot(path[0], path[1], color=colour, linewidth=0.8, alpha=0.6)
        (lines[name],) = ax.plot(*scores[rows.index].T, linestyle="", label=as_text(name), **style)
    ax.plot(*scores[sound & samples["time"].isna()].T, ".", color=GREY)  # Steady states.
    (crosses,) = ax.plot(*scores[~sound].T, "x", color=VERMILLION, markersize=9, label="set aside")
    ax.set(xlabel=f"factor 1 ({shares[0]:.0%})", ylabel=f"factor 2 ({shares[1]:.0%})")
    handles = [*lines.values()] * (len(lines) <= MAX_LEGEND) + [crosses] * int(not sound.all())
    if handles:
        ax.legend(
            handles=handles, frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1)
        )
    return SampleArtists(ax, lines, crosses)
