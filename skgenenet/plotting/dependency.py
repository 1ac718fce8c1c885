"""How a target depends on one regulator, as a curve, or on two, as a surface."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.colorbar import Colorbar
from matplotlib.colors import Normalize

from skgenenet.network.fitted import FittedNetwork
from skgenenet.plotting.profiles import draw_band, lowest_level
from skgenenet.plotting.style import INK, SEQUENTIAL, as_text, get_axes
from skgenenet.study.tables import as_labels

MAX_POINTS = 1000


class DependencyArtists(NamedTuple):
    """What `plot_dependency` drew.

    Attributes
    ----------
    ax : Axes
    mean : Artist
        The curve, the filled contours or the 3-D surface.
    points : PathCollection
        The data.
    interval : PolyCollection or None
        A curve's 95% interval.
    colorbar : Colorbar or None
        The key to filled contours.
    """

    ax: Axes
    mean: Artist
    points: PathCollection
    interval: PolyCollection | None = None
    colorbar: Colorbar | None = None


def plot_dependency(
    network: FittedNetwork,
    target: Hashable,
    regulators: Hashable | Sequence[Hashable],
    *,
    n_points: int = 50,
    ax: Axes | None = None,
) -> DependencyArtists:
    """Draw a target's next level against one or two regulators, with all else at typical levels.

    One regulator gives a curve with its 95% interval. Two give filled contours, or a surface if
    `ax` is three-dimensional. Trust either only near the dots, which are the data less
    the effects of all else.

    Parameters
    ----------
    network : fitted ARDNetworkInferrer
    target : gene
    regulators : gene, or list of one or two genes
    n_points : int, default=50
        The grid's size along each regulator.
    ax : Axes, optional

    Returns
    -------
    DependencyArtists
    """
    fitted = network.dependency(target, regulators, n_points=n_points)
    target, *regulators = network.label_genes(network.find_genes([target, *as_labels(regulators)]))
    every = len(fitted.values) // MAX_POINTS + 1
    points, values = fitted.points[::every].T, fitted.values[::every]
    ax, outcome = get_axes(ax), f"next {as_text(target)}"
    ax.set_xlabel(as_text(regulators[0]))
    if len(regulators) == 1:
        band = draw_band(ax, fitted.grid[0], fitted.mean, fitted.std, lowest_level(network))
        dots = ax.scatter(points[0], values, s=12, color=INK, alpha=0.65, linewidths=0, zorder=3)
        ax.set_ylabel(outcome)
        return DependencyArtists(ax, band.line, dots, interval=band.interval)

    ax.set_ylabel(as_text(regulators[1]))
    grid = np.meshgrid(*fitted.grid, indexing="ij")
    if ax.name == "3d":
        space: Any = ax
        surface = space.plot_surface(*grid, fitted.mean, cmap=SEQUENTIAL, alpha=0.8, linewidth=0)
        space.set_zlabel(outcome)
        return DependencyArtists(ax, surface, space.scatter(*points, values, s=12, color=INK))
    filled = ax.contourf(*grid, fitted.mean, levels=10, cmap=SEQUENTIAL)
    shades = Normalize(*filled.get_clim())
    dots = ax.scatter(
        points[0],
        points[1],
        c=values,
        s=24,
        cmap=SEQUENTIAL,
        norm=shades,
        edgecolors="white",
        clip_on=False,
    )
    return DependencyArtists(ax, filled, dots, colorbar=ax.figure.colorbar(filled, label=outcome))
