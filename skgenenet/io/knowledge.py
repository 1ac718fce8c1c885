"""The readers of priors and lists, as `skgenenet.io` offers them. They import this package."""

from typing import Any

import pandas as pd


def read_prior(*arguments: Any, **options: Any) -> pd.DataFrame:
    """Call `skgenenet.knowledge.reading.read_prior`."""
    from skgenenet.knowledge import reading

    return reading.read_prior(*arguments, **options)


def read_regulators(*arguments: Any, **options: Any) -> list:
    """Call `skgenenet.knowledge.reading.read_regulators`."""
    from skgenenet.knowledge import reading

    return reading.read_regulators(*arguments, **options)
