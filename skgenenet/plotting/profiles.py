"""Measured profiles, with the model's one-step predictions and its forecast."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from skgenenet.arrays import Floats
from skgenenet.gaussian import Z_95
from skgenenet.network.fitted import FittedNetwork
from skgenenet.plotting.style import BAND_ALPHA, BLUE, INK, VERMILLION, as_text, get_axes
from skgenenet.study.courses import read_courses

DEFAULT_GENES = 12
MAX_PANELS = 100


class Band(NamedTuple):
    """A predicted curve and its 95% interval.

    Attributes
    ----------
    line : Line2D
    interval : PolyCollection
    """

    line: Line2D
    interval: PolyCollection


class ProfileArtists(NamedTuple):
    """What `plot_profiles` drew, each as a dict by gene.

    Attributes
    ----------
    axes : dict of Axes
    points : dict of Line2D
    fits, forecasts : dict of Band
    """

    axes: dict[Hashable, Axes]
    points: dict[Hashable, Line2D]
    fits: dict[Hashable, Band]
    forecasts: dict[Hashable, Band]


def plot_profiles(
    network: FittedNetwork,
    X: pd.DataFrame,
    genes: Hashable | Sequence[Hashable] | None = None,
    *,
    series: Hashable | None = None,
    n_steps: int = 0,
    inputs: Any = None,
    ax: Axes | Sequence[Axes] | np.ndarray | None = None,
) -> ProfileArtists:
    """Draw one series' measurements, each point's prediction from those before, and a forecast.

    Parameters
    ----------
    network : fitted ARDNetworkInferrer
    X : DataFrame
        Expression, as for `fit`. It may be held-out data. Counts are drawn at one library size.
    genes : gene or list of genes, optional
        One panel each. By default all, or the 12 with the most expected edges.
    series : label, optional
        By default the first.
    n_steps : int, default=0
        How many steps to forecast past the series' end.
    inputs : DataFrame, mapping or array-like, optional
        The inputs during the forecast, as for `forecast`.
    ax : Axes or array of Axes, optional
        One per gene.

    Returns
    -------
    ProfileArtists
    """
    genes = busiest_genes(network, DEFAULT_GENES) if genes is None else network.find_genes(genes)
    if absent := [gene for gene in genes if gene not in network.genes_]:
        raise ValueError(f"genes names genes that the network lacks: {absent}.")
    if not 1 <= len(genes) <= MAX_PANELS:
        raise ValueError(f"From 1 to {MAX_PANELS} genes can be drawn; got {len(genes)}.")
    history, levels = _one_series(network, X, series)
    mean, std = (
        table[genes].groupby(level="time").mean()
        for table in network.predict(history, return_std=True)
    )
    future = network.forecast(history, n_steps, inputs=inputs) if n_steps else None

    panels = _new_panels(len(genes)) if ax is None else list(np.ravel(np.array(ax, dtype=object)))
    if len(panels) != len(genes):
        raise ValueError(f"ax needs one Axes for each of {len(genes)} genes; got {len(panels)}.")
    artists = ProfileArtists(dict(zip(genes, map(get_axes, panels), strict=True)), {}, {}, {})
    floor = lowest_level(network)
    for gene, panel in artists.axes.items():
        measured = levels[gene]
        (artists.points[gene],) = panel.plot(
            measured.index, measured, "o", color=INK, markersize=3.2, zorder=3, label="measured"
        )
        # Nothing comes before the first point, so it has no prediction worth the name.
        fit = mean[gene].iloc[1:], std[gene].iloc[1:]
        artists.fits[gene] = draw_band(panel, fit[0].index, *fit, floor, label="one step ahead")
        if future is not None:
            ahead = future.mean.index, future.mean[gene], future.std[gene]
            style = {"color": VERMILLION, "linestyle": "--", "label": "forecast"}
            artists.forecasts[gene] = draw_band(panel, *ahead, floor, **style)
        panel.set_title(as_text(network.label_genes([gene])[0]), size=10)
    if ax is None:
        figure = panels[0].figure
        figure.supxlabel("time", size=10)
        figure.supylabel("expression, with 95% intervals", size=10)
        handles, _ = panels[0].get_legend_handles_labels()
        figure.legend(handles=handles, loc="outside upper center", ncols=3, frameon=False)
    return artists


def busiest_genes(network: FittedNetwork, n: int) -> list[Hashable]:
    """Return the n genes with the most expected edges, in the data's order."""
    table = network.probabilities_
    degree = table.sum(axis=0) + table.sum(axis=1).reindex(table.columns, fill_value=0)
    degree = degree.drop(list(network.excluded_), errors="ignore")
    return list(degree.index[degree.rank(ascending=False, method="first") <= n])


def lowest_level(network: FittedNetwork) -> float:
    """Return the level below which no gene can be."""
    return -np.inf if network.scale_ in ("log", "ct") else 0.0


def draw_band(
    ax: Axes,
    x: ArrayLike,
    mean: Floats | pd.Series,
    std: Floats | pd.Series,
    floor: float,
    color: str = BLUE,
    **style: Any,
) -> Band:
    """Draw a curve with its 95% interval, which stops at `floor`."""
    low, high = (np.maximum(mean + z * std, floor) for z in (-Z_95, Z_95))
    interval = ax.fill_between(x, low, high, color=color, alpha=BAND_ALPHA, linewidth=0)
    (line,) = ax.plot(x, mean, color=color, **style)
    return Band(line, interval)


def _one_series(
    network: FittedNetwork, X: pd.DataFrame, series: Hashable
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return one series' rows, indexed by (series, time), and its genes' levels by time."""
    courses = read_courses(
        network, X, inputs=list(network.inputs_), reset=False, steady_states=True
    )
    names = courses.series_names
    if series is not None and series not in names:
        raise ValueError(f"There is no series {series!r}; the first are {list(names[:5])}.")
    code = 0 if series is None else names.get_loc(series)
    rows = courses.series[courses.point] == code
    index = pd.MultiIndex.from_product(
        [[names[code]], courses.time[courses.point[rows]]], names=["series", "time"]
    )
    measured = X.columns.isin([*courses.genes, *network.inputs_, "batch"])
    history = X.loc[rows, measured].set_axis(index)
    # Counts are predicted at one library size, so the dots must be brought to it too.
    return history, network.normalize(history).droplevel("series")


def _new_panels(n: int) -> list[Axes]:
    from matplotlib import pyplot  # Slow to import; see get_axes.

    n_rows = -(-n // max(4, round(np.sqrt(n))))
    n_columns = -(-n // n_rows)
    size = max(5, 0.4 + 2.6 * n_columns), max(3.4, 0.8 + 1.9 * n_rows)
    figure = pyplot.figure(figsize=size, layout="constrained")
    return [figure.add_subplot(n_rows, n_columns, k + 1) for k in range(n)]
