"""An edge's sign in words, and words as signs."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

_SIGN_WORDS = {
    1: r"\+|activat\w*|positive|up",
    -1: r"[-\u2212]|(repress|inhibit)\w*|negative|down",
    0: r"|\?|\+/?-|na|nan|unknown|dual|both|regulates",
}


def effect_words(signs: Iterable[float]) -> list[str]:
    """Name the effect of each edge from its sign, which is 0 if it has none."""
    words = {1: "activates", -1: "inhibits"}
    return [words.get(int(sign > 0) - int(sign < 0), "regulates") for sign in signs]


def read_signs(column: pd.Series) -> pd.Series:
    """Read signs written as numbers, + and -, or words: 0 if there is none, NaN if unreadable."""
    texts = column.astype(str).where(column.notna(), "").str.strip().str.lower()
    signs = pd.Series(np.sign(pd.to_numeric(texts, errors="coerce")), column.index, float)
    for sign, pattern in _SIGN_WORDS.items():
        signs[texts.str.fullmatch(pattern)] = sign
    return signs
