"""How a target depends on one or two regulators, under the full kernel."""

from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Floats, Ints
from skgenenet.gp.regressor import LinearSEGaussianProcessRegressor
from skgenenet.measurement.scale import Scale
from skgenenet.study.courses import TimeCourses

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


def fit_dependency(
    courses: TimeCourses,
    scale: Scale,
    target: int,
    shown: Ints,
    others: Ints,
    same_sample: bool,
    n_points: int,
) -> Dependency:
    """Regress a target on regulators, its own last level and the inputs; map the `shown` ones."""
    values, later = courses.values, np.flatnonzero(~courses.first | courses.steady)
    # A steady state leads to itself, so its target's own level must not explain it.
    steady = courses.steady[later]
    before = later - ~steady
    columns = np.r_[shown, np.setdiff1d(others, shown)]
    # A target's own level is always read from before the transition.
    read_at = np.where((columns == target) | (not same_sample), before[:, None], later[:, None])
    own = np.where(steady[:, None], np.nan, values[:, np.setdiff1d([target], shown)][before])
    X, y = np.c_[values[read_at, columns], own, courses.inputs[before]], values[later, target]
    X[np.ix_(steady, np.flatnonzero(columns == target))] = np.nan
    is_free = ~courses.held[later, target]
    rows = np.flatnonzero(~np.isnan(X[:, : len(shown)]).any(axis=1) & ~np.isnan(y) & is_free)
    if len(rows) < 2:
        raise ValueError("Fewer than 2 transitions have values for these genes.")
    if len(rows) > MAX_TRANSITIONS:
        rows = np.random.default_rng(0).choice(rows, MAX_TRANSITIONS, replace=False)
    typical = np.ma.masked_invalid(X[rows]).mean(axis=0).filled(0.0)
    X, y = np.where(np.isnan(X[rows]), typical, X[rows]), y[rows]
    # The network has chosen the regulators, so the GP is not to drop one that has a close rival.
    gp = LinearSEGaussianProcessRegressor(prune=False, robust=False).fit(X, y)

    def with_others_typical(points: Floats) -> Floats:
        return np.c_[points, np.tile(typical[len(shown) :], (len(points), 1))]

    of_shown, of_target = scale.of_genes(shown), scale.of_genes(np.array([target]))
    points = of_shown.backward(X[:, : len(shown)], np.zeros(1))[0]
    grid = tuple(np.linspace(column.min(), column.max(), n_points) for column in points.T)
    mesh = np.stack(np.meshgrid(*grid, indexing="ij"), axis=-1)
    on_grid = with_others_typical(of_shown.forward(mesh.reshape(-1, len(shown))))
    mean, std = gp.predict(on_grid, return_std=True, include_noise=False)
    mean, std = (part.reshape(mesh.shape[:-1]) for part in of_target.backward(mean, std**2))
    adjusted = y - gp.predict(X) + gp.predict(with_others_typical(X[:, : len(shown)]))
    return Dependency(grid, mean, std, points, of_target.backward(adjusted, np.zeros(1))[0])
