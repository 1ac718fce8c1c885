"""Columns and inputs as a command line names them: in any letter case, and joined by commas."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from skgenenet.base.messages import closest
from skgenenet.io.cells import respell, split_names


def find_names(texts: Iterable[str], known: Sequence[str], what: str) -> list[str]:
    """Return the known names that the texts list; `what` they are goes into the error."""
    return [_checked(name, known, what) for name in split_names(texts, known)]


def held_inputs(
    assignments: list[tuple[str, str]], inputs: Sequence[str], categories: Mapping
) -> dict[str, float | str] | None:
    """Read the values of `--hold`, given the categories of the inputs that have some."""
    held: dict[str, float | str] = {}
    for text, value in assignments:
        name = _checked(text, inputs, "input")
        if name in categories:
            by_name = {str(category): category for category in categories[name]}
            held[name] = by_name[_checked(value, list(by_name), f"category of {name}")]
        elif np.isfinite(number := pd.to_numeric(value, errors="coerce")):
            held[name] = float(number)
        else:
            raise ValueError(f"--hold: {name} needs a number, not {value!r}.")
    return held or None


def _checked(text: str, known: Sequence[str], what: str) -> str:
    (name,) = respell([text], known)
    if name not in known:
        raise ValueError(f"There is no {what} named {name!r}.{closest(name, known)}")
    return name
