"""From a grid to samples: which cells are measurements, which name genes, and which say more."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from skgenenet.arrays import Floats, Ints
from skgenenet.base.messages import listing
from skgenenet.exceptions import DataWarning, FileFormatError, warn
from skgenenet.io.cells import either_mark, is_date, is_missing, keyword, respell, to_time
from skgenenet.io.grid import Grid, holds_words
from skgenenet.study.columns import KEYS, SYMBOL_HEADING, holds_row_numbers, key_of
from skgenenet.study.headers import ASK_FOR_SHEET, read_headers
from skgenenet.study.options import Options

# Headings of what is known about a gene, other than its name.
_ANNOTATION = re.compile(r"length|width|start|end$|strand|chr|seqname|type|desc")
_GENE_HEADING = re.compile(
    rf"(?!.*({_ANNOTATION.pattern}))\D*(gene|id|name|symbol|probe|orf|locus"
    r"|feature|transcript|protein|ensembl|entrez|agi|variable)\D*"
)
_LONG_HEADING = re.compile(
    r"(entrez)?gene(id|name|symbol)?|entrez(id)?|symbol|variable|name|probe(id)?|feature|target"
)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_VALUE_HEADING = re.compile(r"values?|expr(ession)?|levels?|counts?|tpm|fpkm|rpkm|intensity")


class Samples(NamedTuple):
    """Measurements, and what the user's files say of each sample.

    Attributes
    ----------
    values : ndarray of shape (n_samples, n_genes)
    genes : list of str
    symbols : dict
        A second name for some of the genes.
    about, places : DataFrame of shape (n_samples, n_columns)
        The cells that describe the samples, as text, and where each stands.
    decimal : {".", ","} or None
        The mark in `about`.
    """

    values: Floats
    genes: list[str]
    symbols: dict[str, str]
    about: pd.DataFrame
    places: pd.DataFrame
    decimal: str | None


def read_layout(grid: Grid, options: Options) -> Samples:
    """Read a table that describes its samples itself."""
    header, first = grid.texts(grid.cells[0]), grid.texts(grid.cells[:6, 0])
    n_keys = int(np.cumprod([options.role(name) is not None for name in first]).sum())
    if n_keys > 1:
        return _with_key_rows(grid, n_keys, options)
    # A matrix may have "time" in its corner, with the times beside it.
    are_times = all(to_time(name) for name in header[1:]) and holds_words(grid.cells[1:, 0])
    if {"time", "perturbed", "series"} & set(map(options.role, header)) and not are_times:
        return samples_in_rows(grid.whole, options)
    if options.time is not None:
        raise grid.error(f"no column is named {options.time!r}; there are {listing(header, 8)}", 0)
    columns, about = read_headers(grid, options)
    for at in np.setdiff1d(np.arange(len(header)), columns)[1:]:
        if (
            not holds_words(grid.cells[1:, at])
            and not _GENE_HEADING.fullmatch(keyword(header[at]))
            and not _ANNOTATION.search(keyword(header[at]))
            and header[at] != options.gene_column
        ):
            cause = (
                f"this header is not a time; {options.ask_for_time(header[at])}, or {ASK_FOR_SHEET}"
            )
            raise grid.error(cause, 0, at)
    samples = genes_in_rows(grid, 1, columns, options, "hold no numbers")
    places = pd.DataFrame({x: [grid.place(0, header[at]) for at in columns] for x in about})
    _check_has_header(grid, columns, options)
    return samples._replace(about=about, places=places)


def describing_columns(grid: Grid, columns: Ints) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return columns as text under their headings, and the place of each cell."""
    names = grid.texts(grid.cells[0, columns])
    for k in np.flatnonzero(pd.Index(names).duplicated()):
        if names[k]:
            raise grid.error("two columns have this name", 0, columns[k])
    about = pd.DataFrame(
        {x: grid.texts(grid.cells[1:, at]) for x, at in zip(names, columns, strict=True)},
        range(len(grid.cells) - 1),
        dtype=object,
    )
    rows = pd.Series([grid.place(row) for row in range(1, len(grid.cells))], dtype=object)
    return about, pd.DataFrame({name: rows + f", column {name!r}" for name in about}, about.index)


def warn_left_out(name: str, what: str, labels: Iterable[object], reason: str) -> None:
    """Name what was not read."""
    if labels := list(labels):
        listed = listing(map(repr, labels), 8)
        warn(DataWarning(f"{name}: {what} that {reason} were left out: {listed}."))


def samples_in_rows(grid: Grid, options: Options, first: int = 0) -> Samples:
    """Read a column per gene, or a long table. The `first` columns are labels in any case."""
    header, body = grid.texts(grid.cells[0]), grid.cells[1:]
    exact, inputs = {"time", "series"}.intersection(header), options.inputs_among(header)

    def describes(at: int, name: str) -> bool:
        role = options.role(name, lambda: pd.Series(grid.texts(body[:, at])))
        # Beside a column named exactly `time`, TIME is a gene.
        is_key = role is not None and not (role in exact and name == role.upper())
        return (
            at < first or is_key or name in inputs or numbers_genes(at) or holds_words(body[:, at])
        )

    def numbers_genes(at: int) -> bool:
        """A long table may name its genes by numbers, as Entrez does."""
        if not _LONG_HEADING.fullmatch(keyword(header[at])):
            return header[at] == options.gene_column
        texts = grid.column(at)
        return all(map(str.isdigit, texts)) and 2 * len(set(texts)) <= len(texts)

    labels = [at for at, name in enumerate(header) if describes(at, name)]
    numbering = [
        at
        for at in range(min(3, len(header)))
        if holds_row_numbers(header[at], pd.Series(grid.texts(body[:, at]))) and at < max(labels)
    ]
    columns = np.setdiff1d(np.arange(len(header)), labels + numbering)
    about, places = describing_columns(grid, np.setdiff1d(labels, numbering))
    long_by = [x for x in about if x == options.gene_column or _LONG_HEADING.fullmatch(keyword(x))]
    genes = [header[at] for at in columns]
    if not genes:
        raise grid.error("no column holds a gene's numbers", 0)
    if "" in genes:
        raise grid.error("this column has values but no name", 0, columns[genes.index("")])
    for k in np.flatnonzero(pd.Index(genes).duplicated())[:1]:
        places = f"{columns[genes.index(genes[k])] + 1} and {columns[k] + 1}"
        raise grid.error(f"the gene {genes[k]!r} heads columns {places}", 0)
    samples = Samples(
        _measurements(grid, np.arange(1, len(grid.cells)), columns),
        genes,
        {},
        about,
        places,
        grid.decimal,
    )
    if long_by and about[long_by[0]].duplicated().any():
        by = next((x for x in long_by if x == options.gene_column), long_by[0])
        return _from_long(grid, samples, by, long_by)
    others = [x for x in about if not options.role(x) and x not in inputs]
    if len(genes) <= 2 and _VALUE_HEADING.fullmatch(keyword(genes[-1])):
        for name in [*genes[:-1], *others][:1]:
            ask = options.flag("gene_column", name)
            raise grid.error(f"this seems to have a row per gene and sample; if so, give {ask}", 0)
    return samples


def _from_long(grid: Grid, rows: Samples, by: str, gene_columns: list[str]) -> Samples:
    """Gather the rows of each sample. A gene that comes again starts a replicate."""
    if len(rows.genes) > 1:
        raise grid.error(
            f"a table with a row per gene and sample needs one column of numbers, but this has "
            f"{listing(map(repr, rows.genes), 4)}. Remove the others, or name them with --series, "
            "--replicate or --inputs",
            0,
        )
    is_named = (rows.about[by] != "").to_numpy()
    warn_left_out(grid.name, "lines", grid.lines[1:][~is_named].tolist(), "name no gene")
    about, places = rows.about[is_named], rows.places[is_named]
    if about.empty:
        raise grid.error("no row names a gene")
    gene, genes = about[by].factorize()
    # A column that follows the gene, such as its description, says nothing of the sample.
    of_sample = [
        x
        for x in about
        if x not in gene_columns and (key_of(x) or about[x].groupby(gene).nunique().max() > 1)
    ]
    label = about.groupby(of_sample, sort=False).ngroup()
    sample = about.groupby([label, label.groupby([label, gene]).cumcount()], sort=False).ngroup()
    values = np.full((sample.max() + 1, len(genes)), np.nan)
    values[sample, gene] = rows.values[is_named, 0]
    # The fly's dl and Dl are two genes, and a sample has both.
    spelling = genes.str.casefold()
    for k in np.flatnonzero(spelling.duplicated()):
        other = spelling.tolist().index(spelling[k])
        if not np.isin(sample[gene == k], sample[gene == other]).any():
            cause = f"{genes[other]!r} and {genes[k]!r} may be one gene or two; respell one"
            raise FileFormatError(f"{places[by].iloc[np.argmax(gene == k)]}: {cause}.")
    first = ~sample.duplicated()
    symbol = [x for x in about if x != by and SYMBOL_HEADING.fullmatch(keyword(x))]
    symbols = dict(zip(about[by], about[symbol[0]], strict=True)) if symbol else {}
    return Samples(
        values,
        list(genes),
        symbols,
        about.loc[first, of_sample],
        places.loc[first, of_sample],
        rows.decimal,
    )


def _with_key_rows(grid: Grid, n_keys: int, options: Options) -> Samples:
    """Read a tidy table that was turned on its side."""
    columns, names = np.arange(1, grid.cells.shape[1]), grid.texts(grid.cells[:n_keys, 0])
    about = pd.DataFrame(
        {name: grid.texts(grid.cells[k, 1:]) for k, name in enumerate(names)}, dtype=object
    )
    places = {name: [grid.place(k, int(at) + 1) for at in columns] for k, name in enumerate(names)}
    # pandas adds a row for the name of the genes' index.
    has_title = len(grid.cells) > n_keys and (grid.cells[n_keys, 1:] == "").all()
    samples = genes_in_rows(grid, n_keys + has_title, columns, options, "")
    return samples._replace(about=about, places=pd.DataFrame(places))


def genes_in_rows(grid: Grid, top: int, samples: Ints, options: Options, reason: str) -> Samples:
    """Read the rows from `top` on. The samples' descriptions are left for the caller."""
    header, rows = grid.texts(grid.cells[0]), np.arange(top, len(grid.lines))
    others = {
        at: pd.Series(grid.texts(grid.cells[top:, at]), dtype=object)
        for at in np.setdiff1d(np.arange(len(header)), samples).tolist()
    }
    symbol = [at for at in others if _holds_symbols(header, at, others[at])]
    others = {at: x for at, x in others.items() if not all(map(is_missing, x))}
    at = _gene_column(grid, header, others, options)
    genes, symbol = pd.Index(grid.column(at, top), dtype=object), [k for k in symbol if k != at][:1]
    unused = [k for k, x in others.items() if k != at and not holds_row_numbers(header[k], x)]
    warn_left_out(
        grid.name, "columns", [header[k] or k + 1 for k in unused if k not in symbol], reason
    )
    for name in (x for x in KEYS if x in genes):
        cause = f"a row named {name!r} must be at the top, or be renamed if it is a gene"
        raise grid.error(cause, rows[np.argmax(genes == name)])
    is_named = np.ones(len(genes), bool)
    is_named[genes.get_indexer_for([x for x in ("", "---") if x in genes])] = False
    if options.gene_column is None and not is_named.all():
        raise grid.error("the gene's name is missing", rows[is_named.argmin()], at)
    warn_left_out(grid.name, "lines", grid.lines[rows[~is_named]].tolist(), "name no gene")
    symbols = {}
    for k in symbol:
        pairs = zip(genes.tolist(), grid.column(k, top), strict=True)
        symbols = {gene: x for gene, x in pairs if not is_missing(x)}
    if not is_named.all():
        rows, genes = rows[is_named], genes[is_named]
    table = pd.DataFrame(_measurements(grid, rows, samples), genes, copy=False)
    table, nothing = _merge_repeats(grid, table), pd.DataFrame()
    return Samples(
        table.to_numpy().T, table.index.tolist(), symbols, nothing, nothing, grid.decimal
    )


def _measurements(grid: Grid, rows: Ints, columns: Ints) -> Floats:
    """Read numbers, unless their points may all group thousands, as in 571 above 2.834."""
    values = grid.numbers(rows, columns)
    if grid.separator and grid.decimal is None:
        cells = grid.cells[np.ix_(rows[rows < len(grid.cells)], columns)]
        has_point, top = np.strings.find(cells, ".") >= 0, values[: len(cells)]
        is_count = ~has_point & (top > 1)
        if (
            (has_point.any(axis=0) & is_count.any(axis=0)).any()
            and top[is_count].max() < 1000
            and all(_THOUSANDS.fullmatch(x.strip()) for x in cells[has_point])
        ):
            row, k = np.argwhere(has_point)[0]
            raise grid.error(either_mark(cells[row, k]), rows[row], columns[k])
    return values


def _holds_symbols(header: list[str], at: int, texts: pd.Series) -> bool:
    """A GCT file's descriptions are symbols, unless they are sentences."""
    if at == 1 and list(map(keyword, header[:2])) == ["name", "description"]:
        return bool(texts.str.contains(" ").mean() < 0.5)
    return SYMBOL_HEADING.fullmatch(keyword(header[at])) is not None


def _gene_column(
    grid: Grid, header: list[str], others: dict[int, pd.Series], options: Options
) -> int:
    if options.gene_column is not None:
        named = [at for at in others if header[at] in respell([options.gene_column], header)]
        if not named:
            found = listing((repr(header[at]) for at in others), 8)
            raise grid.error(f"no column is named {options.gene_column!r}; there are {found}", 0)
        return named[0]
    if not others:
        raise grid.error("no column holds the genes' names", 0)
    # Whole numbers under no heading are R's row numbers or, with no names beside them, Entrez's.
    numbered = [at for at, x in others.items() if holds_row_numbers(header[at], x)]
    likely = [
        at
        for at, x in others.items()
        if at not in numbered
        and (
            _GENE_HEADING.fullmatch(keyword(header[at]))
            or not header[at]
            or (holds_words(x) and not (numbered and _ANNOTATION.search(keyword(header[at]))))
        )
    ]
    unnumbered = [at for at in others if at not in numbered]
    if numbered and unnumbered and not likely:
        if not (np.diff(pd.to_numeric(others[numbered[0]])) == 1).all():
            return numbered[0]
        ask = options.flag("gene_column", header[unnumbered[0]])
        raise grid.error(
            f"the first column may number rows or genes; head it 'gene', or give {ask}", 0
        )
    # Identifiers are unique and complete, which symbols seldom are.
    return min(
        likely,
        key=lambda at: bool(SYMBOL_HEADING.fullmatch(keyword(header[at]))),
        default=next(iter(others)),
    )


def _merge_repeats(grid: Grid, table: pd.DataFrame) -> pd.DataFrame:
    """Join the rows of one gene, such as its probes or transcripts."""
    if table.index.is_unique:
        return table
    repeated = table.index[table.index.duplicated()].unique()
    for name in filter(is_date, repeated):
        raise grid.error(f"Excel turned several genes' names into the date {name!r}; restore them")
    are_counts = (table.isna() | ((table % 1 == 0) & (table >= 0))).all(axis=None)
    warn(
        DataWarning(
            f"{grid.name}: these genes have several rows, which were "
            f"{'added up' if are_counts else 'averaged'}: {listing(repeated)}."
        )
    )
    groups = table.groupby(level=0, sort=False)
    return groups.sum(min_count=1) if are_counts else groups.mean()


def _check_has_header(grid: Grid, columns: Ints, options: Options) -> None:
    """Bare numbers are times only beside a heading that cannot be a gene's name."""
    header = grid.texts(grid.cells[0])
    if holds_words(grid.cells[0, columns]) or options.gene_column is not None:
        return
    headings = [keyword(name) for at, name in enumerate(header) if at not in columns]
    if not any(not x or key_of(x) or _GENE_HEADING.fullmatch(x) for x in headings):
        raise grid.error(
            f"there seems to be no header, since {header[0]!r} may be a gene. Add one or, if these "
            f"numbers are times, give {options.flag('gene_column', header[0])}",
            0,
        )
