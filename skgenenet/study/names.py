"""The one lookup from any name of a gene to the gene in the data."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from copy import copy
from functools import cached_property
from typing import Any

import pandas as pd

from skgenenet.base.messages import closest, listing
from skgenenet.io.annotations import Annotation
from skgenenet.study.annotation import (
    ALIAS,
    IDENTIFIER,
    ORTHOLOGUE,
    ORTHOLOGUES_ALIAS,
    SYMBOL,
    join_annotations,
    name_table,
    read_annotations,
    unversioned,
)

# From the best kind of match to the worst: the name's rank, and whether its letter case agrees.
_MATCHES = [
    *[(rank, is_exact) for is_exact in (True, False) for rank in (IDENTIFIER, SYMBOL)],
    *[(rank, is_exact) for is_exact in (True, False) for rank in (ALIAS, ORTHOLOGUE)],
    *[(ORTHOLOGUES_ALIAS, is_exact) for is_exact in (True, False)],
]


class Symbols(dict):
    """Each gene's symbol, as a table carries them in `attrs["symbols"]`."""

    def __deepcopy__(self, memo: dict) -> Symbols:
        return self  # pandas would copy them at every operation.


class GeneNames:
    """The data's genes, under all their names.

    A name is tried as an identifier, without its version, as a symbol, in any letter case, as an
    alias, and as an orthologue. The first of these that fits decides, even if it fits a gene that
    was not measured, so one gene's symbol is never taken for another's alias.

    Parameters
    ----------
    genes : list
        The data's identifiers.
    symbols : dict, optional
        Symbols that came with the data. They take precedence.
    annotation : path, DataFrame or a list of them, optional
        GTF or GFF3 files, or tables of identifiers, symbols, aliases or orthologues.

    Attributes
    ----------
    genes : list

    Examples
    --------
    >>> table = pd.DataFrame({"mouse": ["Trp53", "Myc"], "human": ["TP53", "MYC"]})
    >>> names = GeneNames(["g1", "g2"], {"g1": "Trp53"}, annotation=table)
    >>> names.find(["TP53", "MYC", "G2"]), names.translate(["MYC"]), names.label(["g1", "g2"])
    (['g1', None, 'g2'], ['Myc'], ['Trp53', 'g2'])
    """

    def __init__(
        self, genes: Iterable[Hashable] = (), symbols: Any = None, annotation: Any = None
    ) -> None:
        self.genes = list(dict.fromkeys(genes))
        given = {} if symbols is None else dict(symbols.items())
        given = {gene: x for gene, x in given.items() if isinstance(x, str) and x.strip()}
        tables = [name_table(self.genes, self.genes, IDENTIFIER)]
        tables.append(name_table(given.values(), given, SYMBOL))
        self._names, self._symbols = pd.concat(tables, ignore_index=True), given
        self._parents: dict[Hashable, str] = {}
        self._is_annotated = False
        self._annotate(read_annotations(annotation))

    def _annotate(self, annotations: list[Annotation]) -> None:
        self._names, symbols, parents = join_annotations(self._names, annotations)
        self._symbols, self._parents = symbols | self._symbols, parents | self._parents
        self._is_annotated |= bool(annotations)

    @classmethod
    def of(cls, genes: Any, attrs: Mapping | None = None, annotation: Any = None) -> GeneNames:
        """Return the names that a table carries, for the genes that it has now.

        Parameters
        ----------
        genes : list, GeneNames or DataFrame
            Of a DataFrame, the columns and `attrs` count.
        attrs : dict, optional
            It may hold "names", a `GeneNames`, or "symbols".
        annotation : optional
            Further annotations.

        Returns
        -------
        GeneNames
        """
        if isinstance(genes, GeneNames):
            genes, attrs = genes.genes, {"names": genes}
        elif isinstance(genes, pd.DataFrame):
            genes, attrs = genes.columns, genes.attrs
        genes, attrs = list(dict.fromkeys(genes)), attrs or {}
        if not isinstance(carried := attrs.get("names"), GeneNames):
            return cls(genes, attrs.get("symbols"), annotation)
        annotations = read_annotations(annotation)
        if genes == carried.genes and not annotations:
            return carried
        names, new = copy(carried), [gene for gene in genes if gene not in carried._measured]
        names.genes, tables = genes, [name_table(new, new, IDENTIFIER), carried._names]
        names._names = pd.concat(tables, ignore_index=True)
        names._annotate(annotations)
        return names

    def __deepcopy__(self, memo: dict) -> GeneNames:
        return self  # pandas would copy them at every operation.

    def __eq__(self, other: object) -> bool:
        # pandas keeps the `attrs` of joined tables only if they are equal.
        return self is other or (
            isinstance(other, GeneNames)
            and (self.genes, self._symbols) == (other.genes, other._symbols)
            and self._names.equals(other._names)
        )

    def __getstate__(self) -> dict:
        # Without what is cached, which a copy for other genes must not inherit.
        return {name: x for name, x in vars(self).items() if not hasattr(GeneNames, name)}

    def __repr__(self) -> str:
        return f"<GeneNames: {len(self.genes):,} genes, {len(self.symbols):,} with a symbol>"

    @cached_property
    def symbols(self) -> dict[Hashable, str]:
        """The symbol of each gene that has one beside its identifier."""
        return {x: self._symbols[x] for x in self.genes if self._symbols.get(x, x) != x}

    @cached_property
    def gene_of_transcript(self) -> dict[Hashable, str]:
        """If the data's rows are transcripts, the gene of each that the annotation holds."""
        return {x: self._parents[x] for x in self.genes if x in self._parents}

    def label(self, genes: Iterable[Hashable]) -> list[str]:
        """Return what a person should read: symbols, with the identifier where genes share one."""
        return [self._labels.get(gene) or str(gene) for gene in genes]

    def candidates(self, names: Iterable[Hashable]) -> list[list[Hashable]]:
        """Return, for each name, all the genes of the data that it could mean."""
        return [[x for x in meant if x in self._measured] for meant in self._meanings(names)]

    def find(self, names: Iterable[Hashable]) -> list[Hashable | None]:
        """Return the data's gene for each name; None if there is none, or if there are several."""
        return [meant[0] if len(meant) == 1 else None for meant in self.candidates(names)]

    def count(self, names: Iterable[Hashable]) -> int:
        """Count the names that mean genes of the data."""
        return sum(map(bool, self.candidates(names))) if self.genes else 0

    def unknown(self, names: Iterable[Hashable]) -> list[Hashable]:
        """Return the names that neither the data nor the annotation hold; none without one."""
        names = list(names) if self._is_annotated else []
        return [x for x, meant in zip(names, self._meanings(names), strict=True) if not meant]

    def require(self, names: Iterable[Hashable], also: Iterable[Hashable] = ()) -> list[Hashable]:
        """Return the gene for each name that a user typed, or raise a ValueError that helps.

        A name may `also` be one of some unmeasured regulators.
        """
        names, others = list(names), GeneNames(also)
        found = []
        for name, meant, own in zip(
            names, self.candidates(names), self.translate(names), strict=True
        ):
            meant = meant or others.candidates([own])[0]
            if len(meant) > 1:
                raise ValueError(f"{name} could mean several genes; name one of {listing(meant)}.")
            if not meant:
                raise ValueError(f"There is no gene named {name!r}.{self.hint(name, others.genes)}")
            found.append(meant[0])
        return found

    def hint(self, name: Hashable, also: Iterable[Hashable] = ()) -> str:
        """Return " Did you mean ...?" if a gene has nearly this name, and else nothing."""
        return closest(name, [*self.genes, *self.symbols.values(), *also])

    def split(self, text: str, separators: str = ",") -> list[str]:
        """Split a typed list of genes, unless the whole text names one, as PIP1,2 does."""
        return [text] if self.count([text]) else [x.strip() for x in re.split(separators, text)]

    def translate(self, names: Iterable[Hashable]) -> list[Hashable]:
        """Return the data's gene for each name or, if it was not measured, its symbol there.

        A name that is unknown, or that could mean several genes, stays as it is.
        """
        names, translated = list(names), []
        for name, meant in zip(names, self._meanings(names), strict=True):
            options = {x for x in meant if x in self._measured}
            options = options or {self._symbols.get(gene, gene) for gene in meant}
            translated.append(options.pop() if len(options) == 1 else name)
        return translated

    @cached_property
    def _measured(self) -> dict[Hashable, Hashable]:
        return {gene: gene for gene in self.genes}

    @cached_property
    def _labels(self) -> dict[Hashable, str]:
        counts = Counter(self.symbols.get(gene, gene) for gene in self.genes)
        return {gene: x if counts[x] == 1 else f"{x} ({gene})" for gene, x in self.symbols.items()}

    @cached_property
    def _folded(self) -> pd.Index:
        return pd.Index([name.casefold() for name in self._names["name"].tolist()], dtype=object)

    def _meanings(self, names: Iterable[Hashable]) -> list[list[Hashable]]:
        """Return the genes, measured or not, that fit each name best."""
        names = list(names)
        texts = {name: unversioned(name) for name in set(names) if name not in self._measured}
        rows = defaultdict(list)
        if texts:
            near = self._names[self._folded.isin({text.casefold() for text in texts.values()})]
            for text, gene, rank in zip(*(near[x].tolist() for x in near), strict=True):
                rows[text.casefold()].append((text, gene, rank))
        meanings = {}
        for name, text in texts.items():
            fits = [
                (_MATCHES.index((rank, x == text)), gene) for x, gene, rank in rows[text.casefold()]
            ]
            best = min((fit for fit, _ in fits), default=None)
            meanings[name] = list(dict.fromkeys(gene for fit, gene in fits if fit == best))
        return [meanings[name] if name in texts else [self._measured[name]] for name in names]
