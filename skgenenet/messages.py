"""Names and numbers as they stand in messages to the user."""

from collections.abc import Iterable


def listing(names: Iterable[object], most: int = 10) -> str:
    """Join the first `most` names, and say how many more there are."""
    texts = [str(name) for name in names]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def count(n: int, noun: str) -> str:
    """Return "1 gene" or "2,000 genes"."""
    return f"{n:,} {noun}" + ("" if n == 1 or noun.endswith("series") else "s")


def effect_words(signs: Iterable[float]) -> list[str]:
    """Name the effect of each edge from its sign, which is 0 if it has none."""
    words = {1: "activates", -1: "inhibits"}
    return [words.get(int(sign > 0) - int(sign < 0), "regulates") for sign in signs]
