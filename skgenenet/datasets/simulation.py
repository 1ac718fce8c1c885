"""What a simulator returns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from skgenenet.arrays import Floats


class Simulation(NamedTuple):
    """Simulated measurements and the network behind them.

    Attributes
    ----------
    expression : DataFrame
        Rows indexed by (series, time); a column per gene and per input.
    edges : DataFrame
        The true `regulator`, `target` and `sign`: +1, -1, or 0 where it changes with the level.
    inputs : list of str
        The columns that are external inputs.
    """

    expression: pd.DataFrame
    edges: pd.DataFrame
    inputs: list[str]


def label_simulation(
    levels: Floats, times: Floats, genes: Sequence[str], effects: Floats, **inputs: Floats
) -> Simulation:
    """Label (series, time, gene) levels, (regulator, target) effects and (series, time) inputs."""
    index = pd.MultiIndex.from_product([range(1, len(levels) + 1), times], names=["series", "time"])
    expression = pd.DataFrame(levels.reshape(len(index), -1), index=index, columns=list(genes))
    for name, values in inputs.items():
        expression[name] = np.ravel(values)
    regulator, target = np.nonzero(effects)
    names = np.asarray(genes)
    signs = np.sign(effects[regulator, target]).astype(int)
    edges = pd.DataFrame({"regulator": names[regulator], "target": names[target], "sign": signs})
    return Simulation(expression, edges[regulator != target].reset_index(drop=True), list(inputs))
