"""Names and numbers as they stand in messages to the user."""

import difflib
import math
from collections.abc import Iterable
from typing import SupportsIndex

SCALE_WORDS = {
    "linear": "levels on a linear scale",
    "log": "logarithms",
    "counts": "counts",
    "ct": "qPCR cycle thresholds",
}


def listing(names: Iterable[object], most: int = 10) -> str:
    """Join the first `most` names, and say how many more there are."""
    texts = [str(name) for name in names]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def count(n: SupportsIndex, noun: str) -> str:
    """Return "1 gene" or "2,000 genes"."""
    return f"{n:,} {noun}" + ("" if n == 1 or noun.endswith("series") else "s")


def sample_name(series: object, time: float) -> str:
    """Name a sample; a steady state has no time, and its series says what it is."""
    return str(series) if math.isnan(time) else f"series {series} at time {time:g}"


def closest(name: object, names: Iterable[object]) -> str:
    """Return " Did you mean ...?" if one of the names is nearly this one, and else nothing."""
    spellings = {str(other).lower(): str(other) for other in names}
    found = difflib.get_close_matches(str(name).lower(), spellings, n=1, cutoff=0.7)
    return f" Did you mean {spellings[found[0]]!r}?" if found else ""


def effect_words(signs: Iterable[float]) -> list[str]:
    """Name the effect of each edge from its sign, which is 0 if it has none."""
    words = {1: "activates", -1: "inhibits"}
    return [words.get(int(sign > 0) - int(sign < 0), "regulates") for sign in signs]
