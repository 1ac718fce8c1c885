"""How many confident edges are coincidences, measured with regulators that cannot be real.

Two genes that jump in the same few series look linked, and no noise model knows how often that
happens by chance. A decoy is a regulator whose series have changed places. When decoys compete
with the real regulators on equal terms, they win about as often as a real one wins wrongly.
"""

import numpy as np

from skgenenet.arrays import Floats, Ints
from skgenenet.network.data.candidates import Candidates
from skgenenet.network.data.design import Design
from skgenenet.network.mcmc.sampler import Effort, sample
from skgenenet.network.workers import Workers
from skgenenet.series import TimeCourses

MIN_SERIES, MIN_TARGETS, MAX_TARGETS = 3, 15, 120
# Where series repeat one experiment, a decoy resembles its regulator and wins for a good reason.
MAX_RESEMBLANCE = 0.3
EFFORT = Effort(n_chains=1, n_sweeps=26)
CONFIDENT = 0.5
SUSPICIOUS, N_REMATCHES = 0.15, 3


def coincidence_share(
    courses: TimeCourses,
    design: Design,
    candidates: Candidates,
    at_once: bool,
    rng: np.random.Generator,
) -> float:
    """Return the share of confident edges that are chance, beyond the share that they admit to."""
    if len(courses.slices) < MIN_SERIES or len(courses.genes) < MIN_TARGETS:
        return 0.0
    excess, trusted = _contest(courses, design, candidates, at_once, rng)
    # One contest is a rough count, so a bad one is repeated with other decoys.
    for _ in range(N_REMATCHES if excess > SUSPICIOUS * (trusted + 1) else 0):
        more = _contest(courses, design, candidates, at_once, rng)
        excess, trusted = excess + more[0], trusted + more[1]
    return float(np.clip(excess / (trusted + 1), 0, 1))


def _contest(
    courses: TimeCourses,
    design: Design,
    candidates: Candidates,
    at_once: bool,
    rng: np.random.Generator,
) -> tuple[float, float]:
    """Return the decoys' wins beyond the false edges admitted, and the true edges claimed."""
    real = design.levels[:, candidates.regulators]
    decoys = _decoys(courses, candidates.regulators, rng)[design.timeline.order].astype(real.dtype)
    if (real * decoys).mean() > MAX_RESEMBLANCE:
        return 0.0, 0.0
    targets = np.sort(rng.permutation(len(courses.genes))[:MAX_TARGETS])
    nothing = np.zeros(0, int)
    doubled = Candidates(
        np.tile(candidates.regulators, 2), candidates.profile, nothing, nothing, np.zeros(0)
    )
    found = sample(
        design, np.hstack([real, decoys]), targets, doubled, EFFORT, Workers(), rng, at_once
    )
    genuine, false = (half[half > CONFIDENT] for half in np.split(found.estimates.probability, 2))
    return float(len(false) - (1 - genuine).sum()), float(genuine.sum())


def _decoys(courses: TimeCourses, regulators: Ints, rng: np.random.Generator) -> Floats:
    """Give each regulator, in every series, its profile from another series."""
    values, slices = courses.filled[:, regulators], courses.slices
    starts = np.array([points.start for points in slices])
    lengths = np.array([points.stop - points.start for points in slices])
    position = np.arange(len(values)) - starts[courses.series]
    ring = rng.permuted(np.tile(np.arange(len(slices))[:, None], len(regulators)), axis=0)
    donors = np.empty_like(ring)
    np.put_along_axis(donors, ring, np.roll(ring, 1, axis=0), axis=0)
    donor = donors[courses.series]
    return np.take_along_axis(
        values, starts[donor] + np.minimum(position[:, None], lengths[donor] - 1), 0
    )
