"""The colours and the axes that all pictures share."""

import re
from collections.abc import Hashable
from typing import Any

from matplotlib.axes import Axes

# Okabe and Ito's colours, which stay apart under colour blindness. They differ in lightness too,
# and no picture relies on colour alone.
BLUE = "#0072B2"
ORANGE = "#E69F00"
VERMILLION = "#D55E00"
SKY = "#56B4E9"
INK = "#222222"
GREY = "#8C8C8C"

SEQUENTIAL = "cividis"
BAND_ALPHA = 0.22


def get_axes(ax: Axes | None, figsize: tuple[float, float] = (5.0, 3.6), **options: Any) -> Axes:
    """Return `ax`, or the axes of a new figure made with `options`, without top and right frame."""
    if ax is None:
        # pyplot is slow to import and picks a GUI, which callers with their own axes don't need.
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=figsize, layout="constrained", subplot_kw=options)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def as_text(label: Hashable) -> str:
    """Return a user's label in a form that matplotlib draws as it is, never as mathematics."""
    # Control characters would make an SVG file unreadable.
    return re.sub("[\x00-\x09\x0b-\x1f]", " ", str(label)).replace("$", r"\$")
