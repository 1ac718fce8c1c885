"""Lognormal priors on the covariance parameters of standardised data."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from skgenenet.arrays import Bools, Floats

type PriorSpec = str | Mapping[str, tuple[float, float] | None] | None

# The median, the standard deviation of the log, and the range, in the order of a packed vector.
# The median of a relevance is shared among the inputs. The ranges keep K well enough conditioned.
_DEFAULTS = {
    "constant": (0.1, 1.5, 1e-6, 1e3),
    "amplitude": (1.0, 2.5, 1e-8, 1e3),
    "noise": (0.05, 1.5, 1e-8, 1e2),
    "linear": (0.2, 2.5, 1e-12, 1e3),
    "nonlinear": (0.2, 2.5, 1e-12, 1e5),
}
NAMES = tuple(_DEFAULTS)


class Prior(NamedTuple):
    """Independent, truncated normal distributions of the logs of parameters.

    A precision of 0 is a flat prior, and equal bounds fix a parameter.
    """

    mean: Floats
    precision: Floats
    lower: Floats
    upper: Floats

    def log_density(self, values: Floats) -> float:
        """Return the log density of the parameters above 0, less its greatest value."""
        used = values > 0
        return -0.5 * float((np.log(values[used]) - self.mean[used]) ** 2 @ self.precision[used])

    def clip(self, values: Floats) -> Floats:
        """Move the parameters above 0 into their bounds."""
        return values.clip(np.exp(self.lower), np.exp(self.upper)) * (values > 0)

    def select(self, chosen: Bools) -> Prior:
        """Return the prior of some of the parameters."""
        return Prior(*(field[chosen] for field in self))


def make_prior(spec: PriorSpec, n_inputs: int) -> Prior:
    """Return the prior of a packed vector.

    Parameters
    ----------
    spec : "auto", None or mapping
        None makes every prior flat. A mapping replaces the named priors by a
        (median, standard deviation of the log), or by None for a flat one.
    n_inputs : int
    """
    median, width, lower, upper = np.array(list(_DEFAULTS.values())).T
    median[3:] /= max(n_inputs, 1)
    if spec is None:
        width[:] = np.inf
    elif isinstance(spec, Mapping):
        for name, pair in spec.items():
            if name not in NAMES:
                raise ValueError(f"prior names {name!r}, which is not one of {list(NAMES)}.")
            i = NAMES.index(name)
            median[i], width[i] = (median[i], np.inf) if pair is None else _read_pair(name, pair)
    elif not (isinstance(spec, str) and spec == "auto"):
        raise ValueError(f"prior must be 'auto', None or a dict, not {spec!r}.")
    fields = np.array([np.log(median), width**-2, np.log(lower), np.log(upper)])
    return Prior(*fields.repeat([1, 1, 1, n_inputs, n_inputs], axis=1))


def _read_pair(name: str, pair: tuple[float, float]) -> Floats:
    numbers = np.asarray(pair, dtype=float)
    if numbers.shape != (2,) or not (np.isfinite(numbers) & (numbers > 0)).all():
        raise ValueError(
            f"The prior of {name} must be None or two positive numbers, the median and the "
            f"standard deviation of the log, not {pair!r}."
        )
    return numbers
