"""Genes' symbols, which label results beside their identifiers."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping


class Symbols(dict):
    """Each gene's symbol, as a table carries them in `attrs["symbols"]`."""

    def __deepcopy__(self, memo: dict) -> Symbols:
        return self  # pandas would copy them at every operation.


def identifiers(names: Iterable, genes: Iterable[Hashable], symbols: Mapping) -> list:
    """Replace each name that is no gene, but the symbol of exactly one, by that gene."""
    known, counts = set(genes), Counter(symbols.values())
    gene_of = {symbol: gene for gene, symbol in symbols.items() if counts[symbol] == 1}
    return [name if name in known else gene_of.get(name, name) for name in names]
