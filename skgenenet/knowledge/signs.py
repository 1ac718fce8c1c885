"""Signs, as priors write them."""

import numpy as np
import pandas as pd

_SIGN_WORDS = {
    1: r"\+|activat\w*|positive|up",
    -1: r"[-\u2212]|(repress|inhibit)\w*|negative|down",
    0: r"|\?|\+/?-|na|nan|unknown|dual|both|regulates",
}


def read_signs(column: pd.Series) -> pd.Series:
    """Read signs written as numbers, + and -, or words: 0 if there is none, NaN if unreadable."""
    texts = column.astype(str).where(column.notna(), "").str.strip().str.lower()
    signs = pd.Series(np.sign(pd.to_numeric(texts, errors="coerce")), column.index, float)
    for sign, pattern in _SIGN_WORDS.items():
        signs[texts.str.fullmatch(pattern)] = sign
    return signs
