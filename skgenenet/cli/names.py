"""Genes and inputs as a command line names them: in any letter case, and joined by commas."""

from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from skgenenet.base.messages import closest
from skgenenet.io.cells import respell, split_names


def find_names(texts: Iterable[str], known: Sequence[str], what: str) -> list[str]:
    """Return the known names that the texts list; `what` they are goes into the error."""
    return [_checked(name, known, what) for name in split_names(texts, known)]


def find_genes(texts: Iterable[str], genes: Iterable[Hashable], symbols: Mapping) -> list[Hashable]:
    """Return the genes that the texts list by identifier or by symbol."""
    by_name, found = {str(gene): gene for gene in genes}, []
    for name in find_names(texts, [*by_name, *symbols.values()], "gene"):
        meant = [by_name[name]] if name in by_name else [x for x in symbols if symbols[x] == name]
        if len(meant) > 1:
            raise ValueError(f"{name} is the symbol of several genes; name one of {meant}.")
        found += meant
    return found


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
