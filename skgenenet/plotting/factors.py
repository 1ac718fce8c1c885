"""The scree plot, the loadings, and a gene's DNA walks."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from skgenenet.latent.dna_walks import dna_walk
from skgenenet.latent.ppca import ProbabilisticPCA
from skgenenet.plotting.style import BLUE, GREY, INK, SKY, VERMILLION, as_text, get_axes

MOST_NUMBERED_FACTORS = 15


class ScreeArtists(NamedTuple):
    """What `plot_scree` drew.

    Attributes
    ----------
    ax : Axes
    eigenvalues, chosen, noise : Line2D
        The curve, the dot on the last component kept, and the level of the noise.
    """

    ax: Axes
    eigenvalues: Line2D
    chosen: Line2D
    noise: Line2D


class LoadingsArtists(NamedTuple):
    """What `plot_loadings` drew.

    Attributes
    ----------
    ax : Axes
    image : AxesImage
    colorbar : Colorbar
    numbers : list of Text
        The cells' labels, row after row.
    """

    ax: Axes
    image: AxesImage
    colorbar: Colorbar
    numbers: list[Text]


class WalkArtists(NamedTuple):
    """What `plot_dna_walk` drew.

    Attributes
    ----------
    ax : Axes
    legs : list of Line2D
        The walks of the three codon positions.
    """

    ax: Axes
    legs: list[Line2D]


def plot_scree(
    ppca: ProbabilisticPCA,
    X: ArrayLike | None = None,
    *,
    max_components: int = 30,
    ax: Axes | None = None,
) -> ScreeArtists:
    """Draw the eigenvalues in order, with a large dot on the last one that the model keeps.

    Parameters
    ----------
    ppca : fitted ProbabilisticPCA
    X : array-like of shape (n_samples, n_features), optional
        The training data. Needed only if the model was given its number of components, since it
        then never computed the other eigenvalues.
    max_components : int, default=30
        How many eigenvalues to show; more if the model keeps nearly as many.
    ax : Axes, optional

    Returns
    -------
    ScreeArtists
    """
    check_is_fitted(ppca)
    reader = ppca if X is None else ProbabilisticPCA().fit(X)
    if reader.eigenvalues_ is None or reader.suggested_n_components_ is None:
        raise ValueError(
            f"This model computed only its {ppca.n_components_} leading eigenvalues. "
            "Pass the data too: plot_scree(ppca, X)."
        )
    q = ppca.n_components_
    values = reader.eigenvalues_[: max(max_components, q + 5)]

    ax = get_axes(ax)
    (curve,) = ax.plot(np.arange(1, len(values) + 1), values, "o-", color=BLUE, markersize=4)
    (chosen,) = ax.plot(q, values[q - 1], "o", color=INK, markersize=11, label=f"{q} kept")
    noise = ax.axhline(ppca.noise_variance_, color=GREY, linestyle="--", label="noise variance")
    readings = "scree reads {scree}, marginal likelihood {mle}"
    ax.legend(title=readings.format(**reader.suggested_n_components_), frameon=False)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="component", ylabel="eigenvalue", ylim=(0, None))
    return ScreeArtists(ax, curve, chosen, noise)


def plot_loadings(
    ppca: ProbabilisticPCA, *, max_features: int = 40, ax: Axes | None = None
) -> LoadingsArtists:
    """Draw each variable's loading on each factor, as a colour and as a number.

    Parameters
    ----------
    ppca : fitted ProbabilisticPCA
    max_features : int, default=40
        Of more variables, the factors take turns to show those that load on them most.
    ax : Axes, optional

    Returns
    -------
    LoadingsArtists
    """
    check_is_fitted(ppca)
    d, q = ppca.loadings_.shape
    names = getattr(ppca, "feature_names_in_", np.arange(d))
    shown = np.arange(d)
    if d > max_features:
        ranks = np.argsort(np.argsort(-np.abs(ppca.loadings_), axis=0), axis=0)
        shown = np.argsort(ranks.min(axis=1), kind="stable")[:max_features]
        shown = shown[np.argsort(ranks[shown].argmin(axis=1), kind="stable")]
    values = ppca.loadings_[shown]
    limit = np.abs(values).max() or 1.0

    size = (2.4 + 0.55 * min(q, MOST_NUMBERED_FACTORS), max(2.5, 1.0 + 0.24 * len(shown)))
    ax = get_axes(ax, figsize=size)
    image = ax.imshow(
        values, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto", interpolation="none"
    )
    # In grey the two ends of the scale look alike, so the text carries the sign.
    numbers = []
    for (row, column), value in np.ndenumerate(values):
        if abs(value) > 0.2 * limit or q <= MOST_NUMBERED_FACTORS:
            text = _number(value, limit) if q <= MOST_NUMBERED_FACTORS else f"{value:+}"[0]
            colour = "white" if abs(value) > 0.6 * limit else INK
            numbers.append(
                ax.text(column, row, text, color=colour, ha="center", va="center", size=8)
            )
    ticks = range(0, q, -(-q // MOST_NUMBERED_FACTORS))
    ax.set_xticks(ticks, [str(k + 1) for k in ticks])
    ax.set_yticks(range(len(shown)), [as_text(name) for name in names[shown]])
    ax.set(xlabel="factor", ylabel=f"{len(shown)} of {d:,} variables" if len(shown) < d else "")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return LoadingsArtists(ax, image, ax.figure.colorbar(image, ax=ax, label="loading"), numbers)


def plot_dna_walk(sequence: str, *, name: str | None = None, ax: Axes | None = None) -> WalkArtists:
    """Draw a coding sequence's spider plot: one leg for each codon position.

    Parameters
    ----------
    sequence : str
    name : str, optional
        The title.
    ax : Axes, optional

    Returns
    -------
    WalkArtists
    """
    walks = dna_walk(sequence)
    ax = get_axes(ax, figsize=(4.8, 4.4))
    legs = []
    for k, (colour, marker) in enumerate([(INK, "o"), (VERMILLION, "s"), (SKY, "^")]):
        (leg,) = ax.plot(*walks[k].T, color=colour, linewidth=1, label=f"position {k + 1}")
        leg.set(marker=marker, markevery=[-1], markersize=8, markeredgecolor=INK)
        legs.append(leg)
    for axis_line in (ax.axhline, ax.axvline):
        axis_line(0, color=GREY, linewidth=0.6, zorder=0)
    ax.set_aspect("equal", adjustable="datalim")
    ax.set(xlabel="A \N{MINUS SIGN} T", ylabel="G \N{MINUS SIGN} C")
    if name is not None:
        ax.set_title(as_text(name))
    ax.legend(frameon=False)
    return WalkArtists(ax, legs)


def _number(value: float, limit: float) -> str:
    """Write a loading to about two digits of the largest."""
    decimals = 1 - int(np.floor(np.log10(limit / 2)))
    text = f"{value:z.{decimals}f}" if 0 <= decimals <= 4 else f"{value:z.3g}"
    return text.replace("-", "\N{MINUS SIGN}")
