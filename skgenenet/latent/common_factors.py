"""How many components are more than columns that happen to be noisier than others.

Probabilistic PCA gives all columns one noise variance, so it takes a noisy column for a factor.
Factor analysis gives each its own, and so finds only what columns have in common.
"""

import numpy as np

from skgenenet.arrays import Floats
from skgenenet.latent.spectrum import RESOLUTION, Scatter

_N_STEPS, _SPARE_AXES = 30, 4
# In standard deviations of the largest eigenvalue of pure noise.
_MARGIN = 2.0
# A column with this many times the typical noise variance is a component by itself.
_LOUD = 25.0


def count_common(scatter: Scatter, most: int) -> int:
    """Return the components needed to hold the common factors, if that is fewer than `most`.

    Each step divides the columns by their noise, counts the eigenvalues that noise cannot explain,
    and takes the noise anew from what those factors leave.
    """
    if most == 1:
        return most
    (n, d), total = scatter.shape, scatter.column_variances()
    total = np.maximum(total, RESOLUTION * total.max())
    noise, count = total, 0
    axes = np.random.default_rng(0).standard_normal((min(most + _SPARE_AXES, d), d))
    for _ in range(_N_STEPS):
        root = np.sqrt(noise)
        basis = np.linalg.qr((axes / root).T)[0].T
        images = scatter.covariance_times(basis / root)
        values, turn = np.linalg.eigh(images / root @ basis.T)
        values, axes = values[::-1], turn.T[::-1] @ images
        count = int(np.sum(values > _noise_edge(max(n - 1 - count, 1), d)))
        # From here on, so few columns could show any further factor that none is ruled out.
        if count >= most or (d - count) ** 2 <= d + count:
            return most
        loadings = axes[:count] * (np.sqrt(values[:count] - 1) / values[:count])[:, None]
        noise = np.maximum(total - (loadings**2).sum(axis=0), 1e-4 * total)
        fitted = root**2, values[:count]
    if _information_criterion(scatter, *fitted) > _equal_noise_criterion(scatter, most):
        return most
    # A column whose noise exceeds the weakest factor comes before it among the components.
    weakest = np.linalg.svd(loadings, compute_uv=False).min(initial=np.inf) ** 2 + np.median(noise)
    n_loud = np.sum(noise > min(weakest, _LOUD * np.median(noise)))
    return int(np.clip(count + n_loud, 1, most))


def _information_criterion(scatter: Scatter, noise: Floats, eigenvalues: Floats) -> float:
    """Return the Bayesian information criterion of factor analysis with these leading values."""
    misfit = np.log(noise).sum() + (scatter.column_variances() / noise).sum()
    misfit += (np.log(eigenvalues) + 1 - eigenvalues).sum()
    return _penalised(scatter, misfit, len(eigenvalues), len(noise))


def _equal_noise_criterion(scatter: Scatter, q: int) -> float:
    """Return that of probabilistic PCA with q components."""
    d, eigenvalues = scatter.shape[1], scatter.eigenvalues
    noise = max(eigenvalues[q:].sum() / (d - q), RESOLUTION * eigenvalues[0])
    misfit = np.log(eigenvalues[:q].clip(noise)).sum() + (d - q) * np.log(noise) + d
    return _penalised(scatter, misfit, q, 1)


def _penalised(scatter: Scatter, misfit: float, n_factors: int, n_variances: int) -> float:
    n, d = scatter.shape
    return n * misfit + np.log(n) * (n_factors * (d - (n_factors - 1) / 2) + n_variances)


def _noise_edge(n: int, d: int) -> Floats:
    """Return a bound on the eigenvalues of unit noise, from Tracy and Widom's law."""
    sides = np.sqrt(n) + np.sqrt(d)
    return (sides**2 + _MARGIN * sides * (n**-0.5 + d**-0.5) ** (1 / 3)) / n
