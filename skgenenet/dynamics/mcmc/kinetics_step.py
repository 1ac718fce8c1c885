"""The Metropolis step for the kinetics, followed by new coefficients and noise."""

import numpy as np

from skgenenet.arrays import Floats, Ints
from skgenenet.dynamics.design import Design
from skgenenet.dynamics.model.compilation import compiled
from skgenenet.dynamics.model.gene import GeneParameters
from skgenenet.dynamics.model.priors import Priors
from skgenenet.dynamics.model.regression import VARIANCE, Regression, log_evidence, regress

PROPOSAL_STD = np.array([0.4, 0.9, 1.2])
MAX_KINETICS = 10.0


def resample_kinetics(
    design: Design,
    values: Floats,
    parameters: GeneParameters,
    priors: Priors,
    rng: np.random.Generator,
    present: Regression | None = None,
) -> GeneParameters:
    """Move the kinetics with the coefficients integrated out, then draw those.

    The noise is not drawn: it becomes the mean squared residual. No discrepancy is added here.
    `present` is the regression under the present parameters, if it is at hand.
    """
    n_units, (mean, std) = len(parameters.noise), priors.kinetics()
    ridges = priors.ridges(design, parameters, parameters.terms.shape[1])
    normals = rng.normal(size=parameters.coefficients.shape)

    def evaluate(kinetics: Floats, regression: Regression | None = None) -> tuple[Floats, ...]:
        """Return the log posterior, the kinetics, the noise and the coefficients."""
        if regression is None:
            likelihood = priors.filter(design, parameters._replace(kinetics=kinetics))
            regression = likelihood.regression(values, parameters.terms)
        gram, n_seen, included = regression.gram, regression.n_seen, np.arange(1, ridges.shape[1])
        (log_determinant, noise), coefficients = np.empty((2, n_units)), normals.copy()
        _fit_units(gram, ridges, n_seen, included, log_determinant, noise, coefficients)
        log_determinant += regression.log_determinant
        log_prior = -0.5 * (((kinetics - mean) / std) ** 2).sum(axis=1)
        log_prior[np.abs(kinetics).max(axis=1) > MAX_KINETICS] = -np.inf
        score = log_evidence(log_determinant, noise * n_seen, n_seen) + log_prior
        return score, kinetics, noise, coefficients

    jump = PROPOSAL_STD * rng.normal(size=(n_units, 3)) * rng.uniform(0.4, 1.6, (n_units, 1))
    old, new = evaluate(parameters.kinetics, present), evaluate(parameters.kinetics + jump)
    accepted = rng.exponential(size=n_units) > old[0] - new[0]
    _, kinetics, noise, coefficients = (
        np.where(accepted, b.T, a.T).T for a, b in zip(old, new, strict=True)
    )
    return parameters._replace(
        kinetics=kinetics, noise=noise, coefficients=coefficients.astype(np.float32)
    )


@compiled
def _fit_units(
    gram: Floats,
    ridges: Floats,
    n_seen: Ints,
    included: Ints,
    log_determinant: Floats,
    noise: Floats,
    coefficients: Floats,
) -> None:
    """Regress on all columns. `coefficients` come in as standard normal, and leave as draws."""
    n = len(included)
    factor, left = np.empty((n, n + 1)), np.empty((2, n + 1))
    for u in range(len(gram)):
        log_determinant[u] = regress(gram[u], ridges[u], included, n, factor, left)
        noise[u] = left[VARIANCE, 0] / n_seen[u]
        # Solving L' beta = L^-1 X'y + sigma z gives a draw from N(G^-1 X'y, sigma^2 G^-1).
        for k in range(n - 1, -1, -1):
            value = factor[k, 0] + np.sqrt(noise[u]) * coefficients[u, k]
            for later in range(k + 1, n):
                value -= factor[k, 1 + later] * coefficients[u, later]
            coefficients[u, k] = value / factor[k, 1 + k]
