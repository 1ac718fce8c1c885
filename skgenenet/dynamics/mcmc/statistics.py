"""What blocks of targets report to the priors that all genes share."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from skgenenet.arrays import Floats
from skgenenet.dynamics.design import Design
from skgenenet.dynamics.model.gene import GeneParameters
from skgenenet.dynamics.model.priors import Priors, SufficientStatistics
from skgenenet.dynamics.model.terms import EMPTY, N_CURVES, N_DELAYS, TermLibrary

# A chi-squared variable, capped at this quantile, has this mean.
CAP_QUANTILE, CAPPED_MEAN = 0.8, 0.678


def collect_statistics(
    design: Design,
    library: TermLibrary,
    priors: Priors,
    visited: list[GeneParameters],
    drives: Floats,
    recent: Floats,
) -> SufficientStatistics:
    """Sum up a round's states, the last one's `drives`, and the `recent` edge probabilities."""
    (n_targets, n_regulators), last = recent.shape, visited[-1]
    states = GeneParameters._make(map(np.concatenate, zip(*visited, strict=True)))
    share = n_targets / len(states.noise)
    plain = states.terms[(states.terms != EMPTY) & (states.terms < library.n_plain)]
    regulator, delay, curve = library.parts(plain)
    delays, curves = np.zeros((n_regulators, N_DELAYS)), np.zeros((n_regulators, N_CURVES))
    np.add.at(delays, (regulator, delay), share)
    np.add.at(curves, (regulator, curve), share)
    classes = states.effect_classes[..., None] == np.arange(len(priors.settings.effect_variances))
    likelihood = priors.filter(design, last)
    errors, _ = likelihood.innovations(drives)
    residuals = (errors * np.sqrt(likelihood.gains.precision)).T.reshape(-1, n_targets, len(errors))
    return SufficientStatistics(
        n_targets=n_targets,
        out_degree=recent.sum(axis=0, dtype=float),
        delays=delays,
        curves=curves,
        kinetics=share * states.kinetics.sum(axis=0),
        kinetics_squared=share * (states.kinetics**2).sum(axis=0),
        effect_classes=share * classes.sum(axis=(0, 1)),
        residual_covariation=n_targets * _covariation(residuals),
        log_likelihood=share
        * len(visited)
        * likelihood.log_densities(errors, last.noise).sum(dtype=float),
    )


def updated_priors(priors: Priors, parts: Iterable[SufficientStatistics]) -> Priors:
    """Return the priors given the statistics of all blocks."""
    total = SufficientStatistics._make(map(sum, zip(*parts, strict=True)))
    return replace(priors, statistics=total)


def residual_covariation(priors: Priors) -> float:
    """Return how many times more the genes' residuals covary than chance explains."""
    return max(priors.statistics.residual_covariation / max(priors.statistics.n_targets, 1), 1.0)


def _covariation(residuals: Floats) -> float:
    """Compare the correlations of (chain, target, point) residuals with those due to chance."""
    residuals = residuals[:, :200]  # The pairs of more would only cost time.
    _, n_targets, n_points = residuals.shape
    if n_targets < 2:
        return 1.0
    unit = residuals / (np.linalg.norm(residuals, axis=2, keepdims=True) + 1e-20)
    squares = (unit @ unit.mT)[:, *np.triu_indices(n_targets, 1)] ** 2
    # Capped, so that a few near copies of a gene do not count as a cause that all share.
    cap = np.quantile(squares, CAP_QUANTILE, method="lower")
    return float(n_points * np.minimum(squares, cap).mean() / CAPPED_MEAN)
