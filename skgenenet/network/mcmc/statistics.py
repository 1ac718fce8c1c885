"""What a block of targets reports to the priors that all genes share."""

import numpy as np

from skgenenet.arrays import Floats
from skgenenet.network.model.gene import Regression, State
from skgenenet.network.model.kalman import UNHEARD
from skgenenet.network.model.priors import EFFECT_VARIANCES, Census
from skgenenet.network.model.terms import N_CURVES, N_DELAYS, Responses

# A chi-squared variable, capped at this quantile, has this mean.
CAP_QUANTILE, CAPPED_MEAN = 0.8, 0.678


def take_census(
    visited: list[State], recent: Floats, regression: Regression, responses: Responses
) -> Census:
    """Sum up a round's states, and the `recent` (target, regulator) edge probabilities."""
    n_targets, n_regulators = recent.shape
    states = State._make(np.concatenate(part, axis=-1) for part in zip(*visited, strict=True))
    share = n_targets / len(states.noise)
    regulator, delay, kind = responses.parts(states.terms[states.terms != responses.none])
    delays, curves = np.zeros((n_regulators, N_DELAYS)), np.zeros((n_regulators, N_CURVES))
    np.add.at(delays, (regulator, delay), share)
    np.add.at(curves, (regulator, kind), share)
    levels = states.effect_levels[..., None] == np.arange(len(EFFECT_VARIANCES))
    residuals, variances = regression.residuals(visited[-1])
    heard = regression.design.relative_noise < UNHEARD / 2
    residuals *= heard
    cost = residuals**2 + np.log(variances * visited[-1].noise)
    return Census(
        n_targets,
        recent.sum(axis=0, dtype=float),
        delays,
        curves,
        share * states.kinetics.sum(axis=1, dtype=float),
        share * (states.kinetics**2).sum(axis=1, dtype=float),
        share * levels.sum(axis=(1, 2)),
        n_targets * _misfit(residuals.T.reshape(-1, n_targets, len(residuals))),
        -0.5 * share * len(visited) * cost[heard].sum(),
    )


def _misfit(residuals: Floats) -> float:
    """Compare the correlations of (chain, target, point) residuals with those due to chance."""
    _, n_targets, n_points = residuals.shape
    if n_targets < 2:
        return 1.0
    unit = residuals / (np.linalg.norm(residuals, axis=2, keepdims=True) + 1e-20)
    squares = (unit @ unit.mT)[:, *np.triu_indices(n_targets, 1)] ** 2
    # Capped, so that a few near copies of a gene do not count as a cause that all share.
    cap = np.quantile(squares, CAP_QUANTILE, method="lower")
    return float(n_points * np.minimum(squares, cap).mean() / CAPPED_MEAN)
