"""How a target depends on one or two regulators, under the full kernel."""

from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats
from skgenenet.gp.regressor import LinearSEGaussianProcessRegressor

# A picture gains nothing from more transitions than this, and the fit's cost is cubic in them.
MAX_TRANSITIONS = 400


class Dependency(NamedTuple):
    """A target's next level over a grid of regulator levels, in the user's units.

    Attributes
    ----------
    grid : tuple of ndarray
        Each regulator's levels.
    mean, std : ndarray
        With an axis per regulator. The target's own level, its other likely regulators and the
        inputs are at their means. The std is that of the function, without noise.
    points : ndarray of shape (n_transitions, n_regulators)
        The regulators' measured levels.
    values : ndarray of shape (n_transitions,)
        The target's next level there, less what the GP puts down to all else.
    """

    grid: tuple[Floats, ...]
    mean: Floats
    std: Floats
    points: Floats
    values: Floats


def fit_dependency(shown: Floats, others: Floats, after: Floats, n_points: int) -> Dependency:
    """Regress the levels `after` each transition on the columns before it, and map `shown`."""
    X = np.c_[shown, others]
    rows = np.flatnonzero(~np.isnan(shown).any(axis=1) & ~np.isnan(after))
    if len(rows) < 2:
        raise ValueError("Fewer than 2 transitions have values for these genes.")
    if len(rows) > MAX_TRANSITIONS:
        rows = np.random.default_rng(0).choice(rows, MAX_TRANSITIONS, replace=False)
    X, y, n_shown = X[rows], after[rows], shown.shape[1]
    typical = np.ma.masked_invalid(X).mean(axis=0).filled(0.0)
    X = np.where(np.isnan(X), typical, X)
    gp = LinearSEGaussianProcessRegressor(random_state=0).fit(X, y)

    def with_others_typical(points: Floats) -> Floats:
        return np.c_[points, np.tile(typical[n_shown:], (len(points), 1))]

    points = X[:, :n_shown]
    grid = tuple(np.linspace(column.min(), column.max(), n_points) for column in points.T)
    mesh = np.stack(np.meshgrid(*grid, indexing="ij"), axis=-1)
    on_grid = with_others_typical(mesh.reshape(-1, n_shown))
    mean, std = gp.predict(on_grid, return_std=True, include_noise=False)
    values = y - gp.predict(X) + gp.predict(with_others_typical(points))
    return Dependency(
        grid, mean.reshape(mesh.shape[:-1]), std.reshape(mesh.shape[:-1]), points, values
    )
