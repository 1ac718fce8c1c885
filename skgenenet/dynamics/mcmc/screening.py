"""A quick look at every regulator, which starts the chains. It is not exact."""

import numpy as np

from skgenenet.arrays import Floats, Ints
from skgenenet.dynamics.design import Design
from skgenenet.dynamics.model.gene import GeneFilter, GeneParameters
from skgenenet.dynamics.model.priors import Priors, effect_variances
from skgenenet.dynamics.model.terms import LINE, TermLibrary

N_CHOSEN = 40


def screen_terms(
    design: Design,
    library: TermLibrary,
    values: Floats,
    parameters: GeneParameters,
    drives: Floats,
    priors: Priors,
    beliefs: Floats,
) -> Ints:
    """Return, for each unit, the lines of the regulators that best match its residuals.

    The lines are whitened once, by the filter of a typical unit.
    """
    likelihood, n_regulators = priors.filter(design, parameters), library.n_regulators
    residuals = likelihood.innovations(drives)[0] * np.sqrt(likelihood.gains.precision)
    shape = len(design.gaps), n_regulators
    variances = effect_variances(priors.settings, parameters.effect_classes).mean(axis=0)
    typical = GeneFilter.of(
        design._replace(levels=np.zeros(shape, np.float32), weights=np.ones(shape, np.float32)),
        np.tile(np.median(parameters.kinetics, axis=0), (n_regulators, 1)),
        np.tile(variances, (n_regulators, 1, 1)),
    )
    best = np.zeros((len(parameters.noise), n_regulators), np.float32)
    terms, scale = np.zeros(best.shape, int), np.sqrt(typical.gains.precision)
    for delay in np.flatnonzero(priors.delay_weights()[0]):
        lines = library.number(np.arange(n_regulators), int(delay), LINE)
        whitened = typical.innovations(values[lines].T)[0] * scale
        overlap = np.abs(residuals.T @ whitened) / (np.linalg.norm(whitened, axis=0) + 1e-9)
        np.copyto(terms, lines, where=overlap >= best)
        np.maximum(best, overlap, out=best)
    # Edges that the user believes in come first, and those that are excluded last.
    preference = np.tile(np.nan_to_num(2 * beliefs - 1), (len(best) // len(beliefs), 1))
    best += preference * best.max(axis=1, keepdims=True)
    count = min(N_CHOSEN, n_regulators)
    return np.take_along_axis(terms, np.argpartition(-best, count - 1, axis=1)[:, :count], axis=1)
