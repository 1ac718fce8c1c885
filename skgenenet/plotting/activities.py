"""Regulators' activities: one regulator's courses, and the drivers by time."""

from collections.abc import Hashable
from itertools import cycle
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from skgenenet.activity.estimator import RegulatorActivity
from skgenenet.base.messages import listing
from skgenenet.plotting.probabilities import HeatMapArtists
from skgenenet.plotting.style import (
    BAND_ALPHA,
    BLUE,
    GREY,
    INK,
    ORANGE,
    SKY,
    VERMILLION,
    as_text,
    get_axes,
)

INTERVAL = 1.96


class ActivityArtists(NamedTuple):
    """What `plot_activity` drew.

    Attributes
    ----------
    ax : Axes
    lines, bands : dict
        The mean and the 95% interval of each series.
    """

    ax: Axes
    lines: dict[Hashable, Line2D]
    bands: dict[Hashable, Artist]


def plot_activity(
    model: RegulatorActivity,
    regulator: Hashable,
    *,
    cell_type: Hashable = None,
    ax: Axes | None = None,
) -> ActivityArtists:
    """Draw a regulator's activity in each series, with 95% bands. The control is grey and dashed.

    Parameters
    ----------
    model : fitted RegulatorActivity
    regulator : name
    cell_type : label, optional
        Needed if there are several.
    ax : Axes, optional

    Returns
    -------
    ActivityArtists
    """
    courses = _of_one(model.courses(regulator), "cell_type", cell_type)
    has_times, names = courses["time"].notna().any(), courses["series"].unique()
    controls = {x for series, x in model.controls_.items() if x != series}
    styles = cycle(zip([VERMILLION, BLUE, ORANGE, SKY, INK], "osD^v", strict=True))
    ax, lines, bands = get_axes(ax), {}, dict[Hashable, Artist]()
    ax.axhline(0, color=GREY, linewidth=0.5)
    for place, (series, course) in enumerate(courses.groupby("series", sort=False)):
        colour, marker = (GREY, "o") if series in controls else next(styles)
        x = course["time"] if has_times else [place]
        low, high = (course["mean"] + sign * INTERVAL * course["std"] for sign in (-1, 1))
        line = "--" if series in controls else "-"
        (lines[series],) = ax.plot(x, course["mean"], marker + line, color=colour, markersize=4)
        if len(course) > 1:
            bands[series] = ax.fill_between(x, low, high, color=colour, alpha=BAND_ALPHA, lw=0)
        else:
            bands[series] = ax.vlines(x, low, high, color=colour)
    if has_times:
        ax.set_xlabel("time")
        ax.legend(lines.values(), map(as_text, lines), frameon=False)
    else:
        ax.set_xticks(range(len(names)), map(as_text, names))
        ax.set_xlim(-0.5, len(names) - 0.5)
    ax.set(ylabel="activity, with its 95% interval", title=as_text(courses["regulator"].iloc[0]))
    return ActivityArtists(ax, lines, bands)


def plot_drivers(
    model: RegulatorActivity,
    series: Hashable = None,
    *,
    top: int = 15,
    max_fdr: float = 0.05,
    cell_type: Hashable = None,
    ax: Axes | None = None,
) -> HeatMapArtists:
    """Draw the drivers' differences from the control by time, the earliest at the top.

    Parameters
    ----------
    model : fitted RegulatorActivity
    series : label, optional
        Needed if several are compared with the control.
    top : int, default=15
        The number of regulators: the strongest of those that are called, then of the others.
    max_fdr : float, default=0.05
        Regulators that are not called at this rate are named in grey, in brackets.
    cell_type : label, optional
        Needed if there are several.
    ax : Axes, optional

    Returns
    -------
    HeatMapArtists
    """
    drivers = _of_one(_of_one(model.drivers(), "cell_type", cell_type), "series", series)
    drivers = drivers.assign(uncalled=drivers["fdr"] >= max_fdr)
    drivers = drivers.sort_values("uncalled", kind="stable").head(top)
    drivers = drivers.sort_values(["uncalled", "onset", "peak"], kind="stable")
    keys = list(drivers.filter(["cell_type", "series", "regulator"]))
    courses = drivers[keys].merge(model.courses())
    change = courses["change"].to_numpy().reshape(len(drivers), -1)
    ax = get_axes(ax, figsize=(3.4 + 0.35 * min(change.shape[1], 15), 1.6 + 0.24 * len(change)))
    limit = np.abs(change).max()
    image = ax.imshow(change, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
    # A sign on the peak, so that the direction does not rest on colour alone.
    for direction, marker in [(1, "+"), (-1, "_")]:
        rows = np.flatnonzero(drivers["direction"] == direction)
        peaks = (direction * change[rows]).argmax(axis=1)
        outline = withStroke(linewidth=2.5, foreground="white")
        ax.plot(peaks, rows, marker, color=INK, path_effects=[outline])
    times = courses["time"][: change.shape[1]]
    ax.set_xticks(range(len(times)), ["" if np.isnan(x) else f"{x:g}" for x in times])
    names = np.where(drivers["uncalled"], "({})", "{}")
    labels = map(as_text, map(str.format, names, drivers["regulator"], strict=True))
    ax.set_yticks(range(len(drivers)), labels)
    for label, is_uncalled in zip(ax.get_yticklabels(), drivers["uncalled"], strict=True):
        label.set_color(GREY if is_uncalled else INK)
    title = ", ".join(map(as_text, drivers[keys[:-1]].iloc[0]))
    cut = (
        f"in brackets: FDR of {max_fdr:g} or more"
        if drivers["uncalled"].any()
        else f"FDR < {max_fdr:g}"
    )
    ax.set_title(f"Drivers in {title}\n{cut}", size="medium")
    ax.set_xlabel("time" if times.notna().any() else "")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    colorbar = ax.figure.colorbar(
        image, ax=ax, label="activity against the control (+, \N{MINUS SIGN}: peak)"
    )
    return HeatMapArtists(ax, image, colorbar)


def _of_one(table: pd.DataFrame, column: str, label: Hashable) -> pd.DataFrame:
    labels = table[column].unique().tolist() if column in table else [None]
    if label is None and len(labels) == 1:
        return table
    if label not in labels:
        raise ValueError(f"Give {column}=, as one of {listing(map(repr, labels))}.")
    return table[table[column] == label]
