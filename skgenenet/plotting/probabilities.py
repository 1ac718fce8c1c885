"""The edge probabilities as a heat map."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.image import AxesImage

from skgenenet.network.fitted import FittedNetwork
from skgenenet.plotting.style import GREY, as_text, get_axes


class HeatMapArtists(NamedTuple):
    """What `plot_probabilities` drew.

    Attributes
    ----------
    ax : Axes
    image : AxesImage
    colorbar : Colorbar
    """

    ax: Axes
    image: AxesImage
    colorbar: Colorbar


def plot_probabilities(
    network: FittedNetwork, *, max_genes: int = 40, ax: Axes | None = None
) -> HeatMapArtists:
    """Draw each edge's probability, with the sign of those that are more likely than not.

    Parameters
    ----------
    network : fitted ARDNetworkInferrer
    max_genes : int, default=40
        Of a larger network, the regulators with the most expected targets are shown, against the
        targets with the most expected edges from those.
    ax : Axes, optional

    Returns
    -------
    HeatMapArtists
    """
    every = network.probabilities_
    table = every.iloc[_largest(every.sum(axis=1), max_genes)]
    table = table.iloc[:, _largest(table.sum(axis=0), max_genes)]
    own = table.index.to_numpy()[:, None] == table.columns.to_numpy()
    values = np.ma.masked_array(table.to_numpy(), own)
    slopes = network.slopes_.loc[table.index, table.columns].to_numpy()

    n_rows, n_columns = table.shape
    cell = min(0.32, 7 / max(table.shape))
    ax = get_axes(ax, figsize=(2.4 + cell * n_columns, max(2.5, 1.4 + cell * n_rows)))
    image = ax.imshow(values, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    ax.patch.set(hatch="/////", edgecolor=GREY)  # Shows through where a gene meets itself.
    likely = (values >= 0.5).filled(False)
    for marker, signed in (("+", slopes > 0), ("_", slopes < 0)):
        rows, columns = np.nonzero(likely & signed)
        ax.plot(columns, rows, marker, color="white", markersize=25 * cell, markeredgewidth=1.3)
    size = min(10, 42 * cell)
    ax.set_xticks(
        range(n_columns), map(as_text, network.label_genes(table.columns)), rotation=90, size=size
    )
    ax.set_yticks(range(n_rows), map(as_text, network.label_genes(table.index)), size=size)
    ax.set_xlabel(_counted("target", n_columns, every.shape[1]))
    ax.set_ylabel(_counted("regulator", n_rows, every.shape[0]))
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    colorbar = ax.figure.colorbar(
        image, ax=ax, label="probability (+ activates, \N{MINUS SIGN} inhibits)"
    )
    return HeatMapArtists(ax, image, colorbar)


def _largest(totals: pd.Series, n: int) -> np.ndarray:
    """Return the positions of the n largest totals, in their own order."""
    return np.sort(np.argsort(-totals.to_numpy(), kind="stable")[:n])


def _counted(name: str, shown: int, total: int) -> str:
    return name if shown == total else f"{name} ({shown} of {total:,})"
