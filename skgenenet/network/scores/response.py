"""Whether a listed gene follows its regulator's response to the treatment in this study."""

import warnings
from collections.abc import Hashable
from typing import NamedTuple

import pandas as pd

from skgenenet.activity.estimator import RegulatorActivity
from skgenenet.activity.own_gene import ACTIVE_LOG_ODDS
from skgenenet.exceptions import SkgenenetWarning
from skgenenet.study.study import Study

_EDGES = ["regulator", "target", "probability"]
_DRIVERS = [
    "series",
    "regulator",
    "direction",
    "effect",
    "fdr",
    "onset",
    "peak",
    "evidence",
    "group",
    "supporting_targets",
]


class Response(NamedTuple):
    """What `RegulatorActivity` finds, by the genes' identifiers.

    Attributes
    ----------
    edges : DataFrame
        `regulator`, `target`, and the `probability` that the edge is at work in some response.
    drivers : DataFrame
        Those with at least even odds of being active.
    """

    edges: pd.DataFrame
    drivers: pd.DataFrame

    @classmethod
    def empty(cls) -> Response:
        """Return tables without rows."""
        return cls(*(pd.DataFrame(columns=columns) for columns in (_EDGES, _DRIVERS)))


def find_response(study: Study, prior: pd.DataFrame, control: Hashable, scale: str) -> Response:
    """Return nothing if there is nothing to compare, or no regulon; unless a control was named."""
    model = RegulatorActivity(prior, control=control, scale=scale, single_cell=False)
    try:
        # The network's own notes say what was left out.
        with warnings.catch_warnings(action="ignore", category=SkgenenetWarning):
            tables = model.fit(study).loadings_, model.drivers()
    except ValueError:
        if control is not None:
            raise
        return Response.empty()
    edges, drivers = (
        x.assign(**{end: x[f"{end}_id"] for end in ("regulator", "target") if f"{end}_id" in x})
        for x in tables
    )
    drivers = drivers[drivers["evidence"] > -ACTIVE_LOG_ODDS].reset_index(drop=True)
    return Response(edges[_EDGES], drivers[_DRIVERS])
