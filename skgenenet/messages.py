"""Names and numbers as they stand in messages to the user."""

import math
from collections.abc import Iterable


def listing(names: Iterable[object], most: int = 10) -> str:
    """Join the first `most` names, and say how many more there are."""
    texts = [str(name) for name in names]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def count(n: int, noun: str) -> str:
    """Return "1 gene" or "2,000 genes"."""
    return f"{n:,} {noun}" + ("" if n == 1 or noun.endswith("series") else "s")


def sample_name(series: object, time: float) -> str:
    """Name a sample; a steady state has no time, and its series says what it is."""
    return str(series) if math.isnan(time) else f"series {series} at time {time:g}"
