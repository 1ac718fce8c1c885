"""Signs, as priors write them."""

import re
from contextlib import suppress

import numpy as np

from skgenenet.io.cells import is_missing, to_number

_SIGN_WORDS = {
    1: re.compile(r"\+|(activat|stimulat|induc|up-?regulat)\w*|positive(ly)?|up"),
    -1: re.compile(
        r"[-\u2212\u2013]|(repress|inhibit|suppress|down-?regulat)\w*|negative(ly)?|down"
    ),
    0: re.compile(r"\?|\+/?-|-/?\+|±|unknown|dual|both|regulates"),
}


def word_sign(text: str) -> float:
    """Read + and -, or a word such as "represses": 0 if it leaves the sign open, NaN if no sign."""
    for sign, pattern in _SIGN_WORDS.items():
        if pattern.fullmatch(text.lower()):
            return sign
    return np.nan


def to_sign(text: str) -> float:
    """Read a number, a word or an empty cell as +1, -1 or 0; NaN if it is none of these."""
    with suppress(ValueError):
        return np.sign(to_number(text, "."))  # Either decimal mark gives the same sign.
    return 0 if is_missing(text) else word_sign(text)
