"""The sampler's draws, made ready for prediction."""

import numpy as np

from skgenenet.arrays import Ints
from skgenenet.network.data.candidates import Candidates
from skgenenet.network.model.gene import GeneParameters
from skgenenet.network.model.settings import Settings
from skgenenet.network.model.terms import EMPTY, TermLibrary


def with_known_signs(
    draws: GeneParameters, library: TermLibrary, candidates: Candidates
) -> GeneParameters:
    """Drop the terms that act against the sign of a prior edge."""
    signed = candidates.prior.subset(candidates.prior.sign != 0)
    unit, slot = np.nonzero(draws.terms != EMPTY)
    terms, n_genes = draws.terms[unit, slot], len(candidates.profile)
    sign = np.sign(draws.coefficients[unit, slot - draws.terms.shape[1]] * library.slope[terms])
    edge = library.parts(terms)[0] * n_genes + candidates.targets[unit % len(candidates.targets)]
    forbidden = -signed.sign * (1 + signed.regulator * n_genes + signed.target)
    against = np.isin(sign.astype(int) * (1 + edge), forbidden)
    remaining = draws.terms.copy()
    remaining[unit[against], slot[against]] = EMPTY
    return draws._replace(terms=remaining)


def for_all_genes(
    draws: GeneParameters, targets: Ints, n_genes: int, settings: Settings
) -> GeneParameters:
    """Let the genes that are no targets relax towards their means, with typical kinetics."""
    if len(targets) == n_genes:
        return draws
    n_draws = len(draws.noise) // len(targets)
    units = (np.arange(n_draws)[:, None] * n_genes + targets).ravel()
    defaults = EMPTY, 0, np.log([settings.typical_decay, 1, 1]), 0, 1
    parts = []
    for part, default in zip(draws, defaults, strict=True):
        parts.append(np.full((n_draws * n_genes, *part.shape[1:]), default, part.dtype))
        parts[-1][units] = part
    return GeneParameters._make(parts)
