"""Ways to read the number of components from the eigenvalues of a covariance."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from skgenenet.arrays import Floats
from skgenenet.latent.common_factors import count_common
from skgenenet.latent.spectrum import RESOLUTION, Scatter

CRITERIA = ("scree", "mle")

# A cliff stands this far above the line through the next few eigenvalues.
CLIFF = 1.2
LINE_POINTS = 8
# A lower step than this share of the mean eigenvalue would not show on the plot.
VISIBLE = 0.05


class Choice(NamedTuple):
    """A number of components and, if it was read from the data, what it was read from."""

    n_components: int
    eigenvalues: Floats | None = None
    suggestions: dict[str, int] | None = None


def most_components(n_samples: int, n_features: int) -> int:
    """Return the most components that a table can determine, leaving a dimension for noise."""
    return min(n_samples, n_features) - 1


def given_count(n_components: object, n_samples: int, n_features: int) -> int | None:
    """Validate `n_components`; return it if it is a count, and None if the data must give one."""
    most = most_components(n_samples, n_features)
    if isinstance(n_components, Integral) and not isinstance(n_components, bool):
        if 1 <= int(n_components) <= most:
            return int(n_components)
    elif n_components in CRITERIA or (
        isinstance(n_components, Real) and 0 < float(n_components) < 1
    ):
        return None
    raise ValueError(
        f"n_components must be between 1 and {most} (n_samples={n_samples}, "
        f"n_features={n_features}), a share of the variance between 0 and 1, 'scree' or 'mle'; "
        f"got {n_components!r}."
    )


def choose(
    rule: float | str,
    scatter: Scatter,
    supported: int | None = None,
    false_cliff: int | None = None,
    common: Callable[[int], int] | None = None,
) -> Choice:
    """Apply a criterion, or a share of the variance, to a table's eigenvalues.

    `supported` is the model-based count, if it is known from more than the eigenvalues.
    `false_cliff` is a count at which the scree must not stop. `common` replaces `count_common`.
    """
    eigenvalues, shares = scatter.eigenvalues, _shares(scatter)
    supported = supported or supported_count(scatter)
    scree = scree_count(shares, supported, false_cliff)
    scree = common(scree) if common else count_common(scatter, scree)
    suggestions = {"scree": scree, "mle": supported}
    if isinstance(rule, str):
        return Choice(suggestions[rule], eigenvalues, suggestions)
    count = int(np.searchsorted(shares.cumsum(), rule)) + 1
    return Choice(min(count, most_components(*scatter.shape)), eigenvalues, suggestions)


def supported_count(scatter: Scatter) -> int:
    """Return the count of the rule "mle"."""
    return evidence_count(_shares(scatter), max(scatter.shape))


def _shares(scatter: Scatter) -> Floats:
    return np.maximum(scatter.eigenvalues / scatter.eigenvalues.sum(), RESOLUTION)


def scree_count(eigenvalues: Floats, most: int, false_cliff: int | None) -> int:
    """Return the last cliff among the first `most` eigenvalues: after it, the decay is linear.

    At least a quarter of the eigenvalues must follow, because a drop at the very end only shows
    that some columns are sums of others. Without any cliff, count those above the mean.
    """
    visible = VISIBLE * eigenvalues.mean()
    for count in range(min(most, 3 * len(eigenvalues) // 4), 0, -1):
        tail = eigenvalues[count : count + LINE_POINTS]
        steps = np.arange(len(tail)) - (len(tail) - 1) / 2
        slope = steps @ tail / (steps @ steps) if len(tail) > 1 else 0.0
        line = tail.mean() + slope * (steps[0] - 1)
        foot, top = max(line, tail[0]), eigenvalues[count - 1]
        only_noise_follows = count == most and len(tail) > 1
        stands_out = top > CLIFF * foot and (only_noise_follows or top - foot > visible)
        if stands_out and count != false_cliff:
            return count
    return int(np.clip(np.sum(eigenvalues > eigenvalues.mean()), 1, most))


def evidence_count(shares: Floats, n: int) -> int:
    """Return the count with the highest marginal likelihood, by Minka's Laplace approximation.

    `shares` are eigenvalues that sum to 1, and `n` is the table's longer side: a wide table has the
    eigenvalues of its transpose, for which the approximation holds.
    """
    d = len(shares)
    rank = int(np.sum(shares > 10 * RESOLUTION))
    if rank < d or d == 1:  # Without noise, the likelihood has no bound at the rank.
        return rank
    k = np.arange(1, d)
    logs = np.log(shares[:-1])
    noise = shares[::-1].cumsum()[-2::-1] / (d - k)
    likelihood = -n / 2 * (logs.cumsum() + (d - k) * np.log(noise))
    half = (d - k + 1) / 2
    prior = np.cumsum(gammaln(half) - half * np.log(np.pi) - np.log(2))
    angles = d * k - k * (k + 1) / 2

    def log_gaps(larger: Floats, smaller: Floats) -> float:
        # A tie leaves an angle as vague as its prior, not infinitely so.
        return np.log(np.maximum(larger - smaller, larger / np.sqrt(n))).sum()

    to_later = np.cumsum([log_gaps(shares[i], shares[i + 1 :]) for i in range(d - 1)])
    among_kept = np.cumsum([log_gaps(shares[:i], shares[i]) for i in range(d - 1)])
    to_noise = np.array([log_gaps(shares[: i + 1], noise[i]) for i in range(d - 1)])
    curvature = (
        to_later
        + among_kept
        + (d - k) * (to_noise - k * np.log(noise))
        - (d - 1) * logs.cumsum()
        + angles * np.log(n)
    )
    volume = (angles + k) * np.log(2 * np.pi) - curvature - k * np.log(n)
    return int(np.argmax(likelihood + prior + volume / 2)) + 1
