"""How many confident edges are coincidences, measured with regulators that cannot be real.

Two genes that jump in the same few series look linked, and no noise model knows how often that
happens by chance. A control is a regulator whose series have changed places. When controls compete
with the real regulators on equal terms, they win about as often as a real one wins wrongly.
"""

import numpy as np

from skgenenet.arrays import Floats
from skgenenet.base.timeline import positions
from skgenenet.base.workers import Workers
from skgenenet.dynamics.design import Design
from skgenenet.dynamics.mcmc.sampler import sample
from skgenenet.dynamics.model.structure import Structure
from skgenenet.knowledge.candidates import Candidates
from skgenenet.knowledge.prior import Prior
from skgenenet.network.controls.non_regulators import EFFORT

MIN_SERIES, MIN_TARGETS, MAX_TARGETS = 3, 15, 120
# Where series repeat one experiment, a control resembles its regulator and wins for a good reason.
MAX_RESEMBLANCE = 0.3
CONFIDENT = 0.5
# One run is a rough count, so one that finds more than this share is repeated with other controls.
REPEAT_ABOVE = 0.15


def coincidence_share(
    structure: Structure, candidates: Candidates, same_sample: bool, rng: np.random.Generator
) -> float:
    """Return the share of confident edges that are chance, beyond the share that they admit to."""
    if (structure.design.gaps == 0).sum() < MIN_SERIES or len(candidates.targets) < MIN_TARGETS:
        return 0.0
    excess, claimed = 0.0, 0.0
    for run in range(structure.settings.n_control_runs):
        more = _run_with_controls(structure, candidates, same_sample, rng)
        excess, claimed = excess + more[0], claimed + more[1]
        if run == 0 and excess <= REPEAT_ABOVE * (claimed + 1):
            break
    return float(np.clip(excess / (claimed + 1), 0, 1))


def _run_with_controls(
    structure: Structure, candidates: Candidates, same_sample: bool, rng: np.random.Generator
) -> tuple[float, float]:
    """Return the controls' edges beyond the false ones admitted, and the true edges claimed."""
    design, levels, _, _, settings = structure
    real = levels[:, candidates.regulators]
    controls = _swap_series(real, design, rng)
    if (real * controls).mean() > MAX_RESEMBLANCE:
        return 0.0, 0.0
    targets = np.sort(rng.permutation(candidates.targets)[:MAX_TARGETS])
    doubled = Candidates(
        np.tile(candidates.regulators, 2), targets, candidates.profile, Prior.empty()
    )
    both = np.hstack([real, controls]).T
    found = sample(design, both, doubled, settings, EFFORT, Workers(), rng, same_sample)
    genuine, false = (half[half > CONFIDENT] for half in np.split(found.estimates.probability, 2))
    return float(len(false) - (1 - genuine).sum()), float(genuine.sum())


def _swap_series(levels: Floats, design: Design, rng: np.random.Generator) -> Floats:
    """Give each column of (point, regulator) levels, in every series, its profile from another.

    Steady states change places with each other.
    """
    if (steady := np.isinf(design.gaps)).any():
        in_time = _swap_series(levels[~steady], design._replace(gaps=design.gaps[~steady]), rng)
        return np.vstack([in_time, rng.permuted(levels[steady], axis=0)])
    starts, first = design.starts, design.gaps == 0
    lengths = np.diff(starts, append=len(levels))
    ring = rng.permuted(np.tile(np.arange(len(starts))[:, None], levels.shape[1]), axis=0)
    donors = np.empty_like(ring)
    np.put_along_axis(donors, ring, np.roll(ring, 1, axis=0), axis=0)
    donor = donors[np.cumsum(first) - 1]
    position = np.minimum(positions(first)[:, None], lengths[donor] - 1)
    return np.take_along_axis(levels, starts[donor] + position, 0)
