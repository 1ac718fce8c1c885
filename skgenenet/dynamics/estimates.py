"""What a method finds of each edge."""

from typing import NamedTuple

from skgenenet.arrays import Floats


class EdgeEstimates(NamedTuple):
    """What a method finds, each of shape (n_regulators, n_targets)."""

    probability: Floats
    slope: Floats
    nonlinearity: Floats
