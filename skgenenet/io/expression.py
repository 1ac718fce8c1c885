"""Expression tables, with genes in columns or in rows."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from skgenenet.arrays import Floats
from skgenenet.io import design
from skgenenet.io.cells import is_missing, keyword, respell, to_time
from skgenenet.io.source import FilePath, read_source
from skgenenet.io.table import FileTable, first_repeat, holds_words, parse_table
from skgenenet.messages import listing

_GENE_HEADERS = ("gene", "id", "name", "symbol", "probe", "orf", "locus", "feature", "transcript")
# A spreadsheet's sums, and the unassigned reads that HTSeq and STAR list among the genes.
_TOTAL = re.compile(
    r"(grand )?total|__(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)",
    re.IGNORECASE,
)


def read_expression(
    path: FilePath,
    samples: FilePath | None = None,
    *,
    inputs: Sequence[str] | str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read an expression time series from a CSV, TSV, gzipped or xlsx file.

    Genes may be in columns, beside a ``time`` column and an optional ``series`` column. Or they
    may be in rows, under headers that are times (``0``, ``4h``, ``ZT8``) or that name the samples
    of a sample sheet. Titles, empty rows and decimal commas are understood, and gene names stay
    text. Columns that are left out are named in a warning.

    Parameters
    ----------
    path : str or path
        The expression table. ``"book.xlsx:counts"`` names one of several worksheets.
    samples : str or path, optional
        A sample sheet: a column of sample names, a ``time`` column and an optional ``series``.
    inputs : str or list of str, optional
        Columns of the sample sheet, such as light or a genotype, to add to the result. They may
        hold words, in the table itself too.
    decimal : {".", ","}, optional
        The decimal mark, for the rare file whose numbers all look like ``1,234``.

    Returns
    -------
    DataFrame
        A column per gene, and a row per sample, indexed and sorted by (series, time). A
        column named ``batch``, in the table or the sheet, is kept.

    Raises
    ------
    FileFormatError
        If anything is wrong or ambiguous. The message names the file, the place and the cause.
    """
    table = parse_table(read_source(path), design.is_key, decimal)
    inputs = [inputs] if isinstance(inputs, str) else inputs or []
    if samples is not None:
        sheet = parse_table(read_source(samples), design.is_key, decimal)
        expression = _with_sheet(table, sheet, inputs)
    elif _has_key_rows(table):
        expression = _with_key_rows(table)
    elif "time" in (keys := design.key_columns(table)):
        expression = _genes_in_columns(table, keys, inputs)
    else:
        expression = _with_time_header(table)
    if totals := [name for name in expression.columns.tolist() if _TOTAL.fullmatch(name)]:
        _warn(table, "names", totals, "are totals and not genes")
        expression = expression.drop(columns=totals)
    return expression.sort_index(kind="stable")


def _genes_in_columns(
    table: FileTable, keys: dict[str, int], inputs: Sequence[str]
) -> pd.DataFrame:
    cells = table.parse(keys.values())
    values, genes, words = _gene_columns(table, cells, list(keys.values()))
    for at in words:
        if keyword(table.header[at]) in ("gene", "geneid", "genename", "symbol"):
            cause = "the table has a row per gene and time; give each gene one column or one row"
            raise table.error(cause, at=at)
    index = design.index_from_columns(table, cells, keys, words)
    if "replicate" not in keys:
        design.check_days(table, cells, keys["time"], index)
    named = respell(inputs, table.header)
    _warn_left_out(table, [at for at in words if table.header[at] not in named], "hold no numbers")
    expression = pd.DataFrame(values, index=index, columns=genes, copy=False)
    for at in words:
        if table.header[at] in named:
            expression[table.header[at]] = _categories(cells[at])
    return _with_batch(expression, table, cells, keys)


def _categories(column: pd.Series) -> list[str | None]:
    return [None if pd.isna(text) or not text.strip() else text.strip() for text in column]


def _with_batch(
    expression: pd.DataFrame, table: FileTable, cells: pd.DataFrame, keys: dict[str, int]
) -> pd.DataFrame:
    if "batch" in keys:
        expression["batch"] = table.filled(cells[keys["batch"]], "batch")
    return expression


def _gene_columns(
    table: FileTable, cells: pd.DataFrame, keys: list[int]
) -> tuple[Floats, list[str], list[int]]:
    """Return the values and names of the genes, and the positions of the columns of words."""
    rest = cells.drop(columns=keys)
    words = [at for at, dtype in rest.dtypes.items() if dtype.kind == "O" and holds_words(rest[at])]
    skipped = set(words)
    for at in rest.columns:
        if at not in skipped and table.header[at] in ("", "Unnamed: 0"):
            # R and pandas write their row numbers as a first column without a name.
            if at > 0 and rest[at].notna().any():
                raise table.error("this column has values but no name", at=at)
            skipped.add(at)
    rest = rest.drop(columns=list(skipped))
    genes = [table.header[at] for at in rest.columns]
    if not genes:
        raise table.error("no column holds a gene's numbers")
    if repeat := first_repeat(genes):
        first, second = rest.columns[list(repeat)] + 1
        raise table.error(f"the gene {genes[repeat[0]]!r} heads columns {first} and {second}")
    return table.numbers(rest), genes, words


def _with_time_header(table: FileTable) -> pd.DataFrame:
    times = [at for at, name in enumerate(table.header) if to_time(name, table.decimal)]
    if len(times) < 2:
        found = ", ".join(repr(name[:30]) for name in table.header[:4])
        raise table.error(
            f"no times were found in the header ({found}). With genes in columns, add a column "
            f"named 'time'; with genes in rows, head the columns 0, 4h or ZT8, or "
            f"{design.ASK_FOR_SHEET}"
        )
    cells, names, others = _parse_matrix(table, times)
    for at in others:
        if not holds_words(cells[at]):
            raise table.error(f"this header is not a time; {design.ASK_FOR_SHEET}", at=at)
    corner = keyword(table.header[names])
    numbers = design.times_from_header(table, times)
    labelled = not corner or any(word in corner for word in _GENE_HEADERS)
    if not labelled and (np.diff(numbers) < 0).any():
        raise table.error(
            "the numbers are out of order, so this may be a gene's row and not a header of "
            "times; if they are times, head the column of names 'gene'"
        )
    _warn_left_out(table, others, "hold no numbers")
    return _genes_in_rows(table, cells, names, times, design.make_index(None, numbers))


def _has_key_rows(table: FileTable) -> bool:
    """Tell whether the table is a tidy one turned on its side, with time and series as rows."""
    corner, *rest = table.header
    below = table.source.cells(table.rows[0])[0]
    if design.key_of(corner) == "time":
        return all(to_time(name) for name in rest if name) and not to_time(below)
    return design.key_of(corner) == "series" and design.key_of(below) == "time"


def _with_key_rows(table: FileTable) -> pd.DataFrame:
    source, second = table.source, table.rows[0]
    columns = [at for at, name in enumerate(table.header) if at and name]
    if design.is_key(source.cells(second)[0]) and len(table.rows) > 1:
        rows = {design.key_of(source.cells(row)[0]): row for row in (table.top, second)}
        if len(rows) == 1:
            raise table.error("this row repeats the one above", 0)
        table = replace(table, rows=table.rows[1:])

        def read(key: str) -> tuple[list[str], design.Blame]:
            cells = source.cells(rows[key])
            return (
                [cells[at] for at in columns],
                lambda cause, k: source.error(cause, rows[key], columns[k] + 1),
            )

        (series, blame_series), (times, blame_time) = read("series"), read("time")
        if "" in series:
            raise blame_series("the series is missing", series.index(""))
        index = design.make_index(
            design.read_series(series, blame_series),
            design.read_times(times, table.decimal, blame_time),
        )
    else:
        index = design.make_index(None, design.times_from_header(table, columns))
    cells, names, others = _parse_matrix(table, columns)
    if others:
        raise table.error("this column has values but no header", at=others[0])
    return _genes_in_rows(table, cells, names, columns, index)


def _with_sheet(table: FileTable, sheet: FileTable, inputs: Sequence[str]) -> pd.DataFrame:
    keys = design.key_columns(sheet)
    if "time" not in keys:
        raise sheet.error("a sample sheet needs a column named 'time'")
    about = sheet.parse(range(len(sheet.header)))
    at, labels, cells = _sample_names(table, sheet, about, keys)
    chosen = respell(sheet.filled(about[at], "sample's name"), labels)
    if repeat := first_repeat(chosen):
        raise sheet.error(f"the sample {chosen[repeat[0]]!r} is listed twice", repeat[1], at)
    positions = _sample_positions(table, sheet, at, chosen, labels)
    others = [k for k in about.columns if k != at and k not in keys.values()]
    index = design.index_from_columns(sheet, about, keys, others)
    if cells is None:
        cells, names, unused = _parse_matrix(table, positions)
        _warn_left_out(table, unused, f"are not in {sheet.source.name}")
        expression = _genes_in_rows(table, cells, names, positions, index)
    else:
        values, genes, words = _gene_columns(table, cells, [0, *design.key_columns(table).values()])
        _warn_left_out(table, words, "hold no numbers")
        _warn(table, "rows", sorted(set(labels) - set(chosen)), f"are not in {sheet.source.name}")
        expression = pd.DataFrame(values[positions], index=index, columns=genes)
    for name in respell(inputs, sheet.header):
        if name in sheet.header:
            k = sheet.header.index(name)
            if name in expression.columns:
                raise sheet.error(f"{table.source.name} has a gene of this name", at=k)
            is_text = holds_words(about[k])
            expression[name] = _categories(about[k]) if is_text else sheet.numbers(about[[k]])[:, 0]
    return _with_batch(expression, sheet, about, keys)


def _sample_names(
    table: FileTable, sheet: FileTable, about: pd.DataFrame, keys: dict[str, int]
) -> tuple[int, list[str], pd.DataFrame | None]:
    """Find the sheet's column of sample names, and the matrix's labels that they match.

    The matrix's cells are returned too if its samples are rows.
    """
    candidates = [at for at in about.columns if at not in (keys["time"], keys.get("series"))]

    def best(labels: list[str]) -> tuple[int, int]:
        known = {label.casefold() for label in labels if label}
        matches = [len(known & {name.casefold() for name in about[at]}) for at in candidates]
        return max(matches, default=0), candidates[int(np.argmax(matches))] if matches else 0

    n_matches, at = best(table.header)
    if n_matches:
        return at, table.header, None
    cells = table.parse([0])
    n_matches, at = best(cells[0].tolist())
    if n_matches:
        return at, cells[0].tolist(), cells
    examples = ", ".join(map(repr, table.header[1:4]))
    raise sheet.error(f"no column names the samples of {table.source.name} ({examples})")


def _sample_positions(
    table: FileTable, sheet: FileTable, at: int, chosen: list[str], labels: list[str]
) -> list[int]:
    positions: dict[str, list[int]] = {}
    for position, label in enumerate(labels):
        positions.setdefault(label, []).append(position)
    for row, name in enumerate(chosen):
        if name not in positions:
            raise sheet.error(f"{table.source.name} has no sample {name!r}", row, at)
        if len(positions[name]) > 1:
            cause = f"{table.source.name} has several samples named {name!r}; name each its own way"
            raise sheet.error(cause, row, at)
    return [positions[name][0] for name in chosen]


def _parse_matrix(table: FileTable, samples: list[int]) -> tuple[pd.DataFrame, int, list[int]]:
    """Return a matrix's cells, its column of gene names, and the others that are no samples."""
    labels = sorted(set(range(len(table.header))) - set(samples))
    cells = table.parse(labels)
    labels = [at for at in labels if not all(map(is_missing, cells[at]))]
    if len(labels) > 1 and _counts_rows(cells[labels[0]]):
        labels = labels[1:]
    if not labels:
        raise table.error("no column holds the genes' names")
    return cells, labels[0], labels[1:]


def _counts_rows(column: pd.Series) -> bool:
    return column.iloc[0] in ("0", "1") and all(
        text == str(k) for k, text in enumerate(column, int(column.iloc[0]))
    )


def _genes_in_rows(
    table: FileTable, cells: pd.DataFrame, names: int, samples: list[int], index: pd.MultiIndex
) -> pd.DataFrame:
    genes = table.filled(cells[names], "gene's name")
    if repeat := first_repeat(genes):
        before = f"{table.source.row_word} {table.rows[repeat[0]].number}"
        raise table.error(f"the gene {genes[repeat[0]]!r} is on {before} too", repeat[1])
    for key in {"series", "time"}.intersection(genes):
        cause = f"a row named {key!r} must be at the top, or be renamed if it is a gene"
        raise table.error(cause, genes.index(key))
    return pd.DataFrame(table.numbers(cells[samples]).T, index=index, columns=genes, copy=False)


def _warn_left_out(table: FileTable, columns: list[int], reason: str) -> None:
    _warn(table, "columns", [table.header[at] or at + 1 for at in columns], reason)


def _warn(table: FileTable, what: str, names: Sequence[object], reason: str) -> None:
    if names:
        listed = listing(map(repr, names), 8)
        message = f"{table.source.name}: {what} that {reason} were left out: {listed}."
        warnings.warn(message, UserWarning, stacklevel=2)
