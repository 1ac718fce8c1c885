"""A Gauss-Newton step for the samples' offsets, given draws of the network.

With few genes, the mean that estimates an offset also holds some biology, which normalising then
takes from every gene. The network predicts that biology, and so tells the two apart.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from skgenenet.arrays import Floats, Ints
from skgenenet.dynamics.design import Design
from skgenenet.dynamics.model.gene import Drive, GeneFilter, GeneParameters
from skgenenet.dynamics.model.priors import effect_variances
from skgenenet.dynamics.model.settings import Settings
from skgenenet.dynamics.model.terms import EMPTY, TermLibrary

# An offset's effect on the innovations has faded after so many points, so points this far apart
# can share one finite difference.
BAND = 8


def offset_corrections(
    design: Design,
    slopes: Floats,
    std: float,
    regulators: Ints,
    library: TermLibrary,
    draws: GeneParameters,
    settings: Settings,
) -> Floats:
    """Return what to add to each point's offset, under a normal prior with this `std`.

    `slopes` says how far each (point, gene) level falls per unit of offset.
    """
    n_points, n_genes = design.levels.shape
    genes, points = np.arange(len(draws.noise)) % n_genes, np.arange(n_points)
    variances = effect_variances(settings, draws.effect_classes)
    likelihood = GeneFilter.of(design.of_genes(genes), draws.kinetics, variances)
    scale = np.sqrt(likelihood.gains.precision / draws.noise * n_genes / len(genes))
    terms, rows = np.unique(draws.terms[draws.terms != EMPTY], return_inverse=True)
    drive = Drive.of(draws, rows, len(terms))

    def residuals(offsets: Floats) -> Floats:
        levels = (design.levels - offsets[:, None] * slopes).astype(np.float32)
        values = library.along(terms, levels.T[regulators], levels.T[regulators], design)
        moved = GeneFilter(
            design._replace(levels=levels).of_genes(genes), likelihood.steps, likelihood.gains
        )
        return moved.innovations(drive(design.fixed, values))[0] * scale

    now, step = residuals(np.zeros(n_points)), std / 2
    # Entry (t, k) is the latest point, up to t, that the k-th difference moves.
    moved_point = points[:, None] - (points[:, None] - np.arange(BAND)) % BAND
    jacobian = np.stack([residuals(step * (points % BAND == k)) - now for k in range(BAND)], axis=1)
    jacobian *= (moved_point >= 0)[:, :, None] / step
    pairs = np.broadcast_arrays(moved_point[:, :, None].clip(0), moved_point[:, None].clip(0))
    entries = (jacobian @ jacobian.mT).ravel(), tuple(part.ravel() for part in pairs)
    hessian = sparse.csc_array(entries, (n_points, n_points)) + sparse.eye_array(n_points) / std**2
    gradient = np.bincount(moved_point.clip(0).ravel(), np.vecdot(jacobian, now[:, None]).ravel())
    return -np.atleast_1d(spsolve(hessian.tocsc(), gradient))
