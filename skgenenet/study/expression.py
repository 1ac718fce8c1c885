"""Expression tables in any accepted layout, as one table with a row per sample."""

import os
import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skgenenet.base.messages import listing
from skgenenet.exceptions import DataWarning, FileFormatError, warn
from skgenenet.io.anndata_files import is_annotated
from skgenenet.io.cells import decimal_marks, respell
from skgenenet.io.grid import Grid, below_titles, read_grid
from skgenenet.io.source import FilePath, split_worksheet
from skgenenet.study.annotated import read_annotated
from skgenenet.study.columns import KEPT_LABELS
from skgenenet.study.description import Description, read_design, require_times
from skgenenet.study.layouts import Samples, join_sheet, read_layout, warn_left_out
from skgenenet.study.options import Options
from skgenenet.study.study import Study
from skgenenet.study.symbols import Symbols
from skgenenet.study.tables import as_labels, as_pandas

# A spreadsheet's sums, and the unassigned reads that HTSeq and STAR list among the genes.
_TOTAL = re.compile(
    r"(grand )?total|__(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)",
    re.IGNORECASE,
)


def read_expression(
    path: Any,
    samples: FilePath | pd.DataFrame | None = None,
    *,
    series: Sequence[str] | str | None = None,
    time: str | None = None,
    replicate: str | None = None,
    batch: str | None = None,
    subject: str | None = None,
    inputs: Sequence[str] | str | None = None,
    gene_column: str | None = None,
    time_of: Mapping[str, float | str] | None = None,
    leave_out: Sequence[str] | str | None = None,
    perturbed: Mapping[Hashable, str] | None = None,
    layer: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read expression data from CSV, TSV, gzipped, xlsx or h5ad files.

    Genes may be in columns, beside a ``time`` column; in a long table; or in rows, under headers
    that hold times (``4h``, ``ZT8``, ``WT_4h_2``) or that name the samples of a sample sheet.
    Titles, empty rows and decimal commas are understood, and gene names stay text. What is left
    out is named in a warning.

    Parameters
    ----------
    path : str, path, DataFrame, AnnData, or a list of files
        ``"book.xlsx:counts"`` names one of several worksheets. Each of several files is a series,
        named after it.
    samples : str, path or DataFrame, optional
        A sample sheet, with a column of sample names; or BEELINE's file of pseudotimes.
    series : str or list of str, optional
        The columns that together tell the time courses apart. By default one named ``series``.
    time, replicate, batch : str, optional
        The columns that give these, if they have other names.
    subject : str, optional
        The column of the donor, animal or cell line that several samples share.
    inputs : str or list of str, optional
        Columns such as light or a genotype, to keep in the result. They may hold words.
    gene_column : str, optional
        The column of gene names. By default the first that could be one.
    time_of : dict, optional
        The time of each label that is none, as in ``{"pre": 0}``. It may be "steady".
    leave_out : str or list of str, optional
        Drop the samples that have such a label, in any column; or, as ``"column=label"``, in one.
    perturbed : dict, optional
        For some series, the genes that were set in them, as in ``{"mutant": "PHO4"}``.
    layer : str, optional
        The layer of an AnnData to read, in place of ``X``.
    decimal : {".", ","}, optional
        The decimal mark, for the rare file whose numbers all look like ``1,234``.

    Returns
    -------
    DataFrame
        A column per gene and input, and a row per sample, indexed and sorted by (series, time).
        ``batch``, ``subject``, ``cell_type`` and ``perturbed`` are further columns. The time is NaN
        for samples that have none. ``attrs["symbols"]`` holds the genes' symbols, and
        ``attrs["start"]`` the label of samples that were copied to start several series.
        An AnnData keeps its order, and stays sparse.

    Raises
    ------
    FileFormatError
        If anything is wrong or ambiguous. The message names the file, the place and the cause.
    """
    options = Options(
        list(map(str, as_labels(series))),
        time if isinstance(time, str) else None,
        replicate,
        batch,
        subject,
        gene_column,
        list(map(str, as_labels(inputs))),
        {str(label): str(value) for label, value in (time_of or {}).items()},
        list(map(str, as_labels(leave_out))),
        {str(label): genes for label, genes in (perturbed or {}).items()},
    )
    sources = list(path) if isinstance(path, list | tuple) else [as_pandas(path)]
    if len(sources) == 1 and is_annotated(sources[0]):
        if samples is not None:
            raise ValueError("An AnnData describes its cells in obs, and takes no sample sheet.")
        given = {} if time is None else {"time": time}
        study = Study(*read_annotated(sources[0], layer, options, given))
        if not study.stated and "perturbed" not in study.samples:
            ask = options.flag("time", "NAME")
            raise FileFormatError(f"No column of obs is named 'time'; name one: {ask}.")
    elif layer is not None or not sources or any(map(is_annotated, sources)):
        raise ValueError("Give one AnnData, with or without a layer; or one or more tables.")
    elif time is not None and options.time is None:
        raise ValueError("For a table, time must be the name of a column.")
    else:
        study = _read_tables(sources, as_pandas(samples), options, decimal)
    study, notes = study.share_start()
    warn(*notes)
    return (study if is_annotated(sources[0]) else _sorted(study)).to_frame()


def _read_tables(sources: list[Any], samples: Any, options: Options, decimal: str | None) -> Study:
    def table(source: Any) -> Grid:
        grid = read_grid(source, decimal, _has_numbers)
        return below_titles(grid, lambda name: options.role(name) in ("series", "time"))

    grids = [table(source) for source in sources]
    absent: list[str] = []
    if samples is None:
        name, parts = listing(grid.name for grid in grids), [read_layout(x, options) for x in grids]
        by = None
    else:
        sheet = table(samples)
        name, (parts, by, absent) = sheet.name, _join(grids, sheet, options)
    whole = _stack(parts, grids)
    files = None
    if len(parts) > 1 and not (samples is not None and "series" in map(options.role, whole.about)):
        files = pd.Series(np.repeat(_file_names(sources), [len(part.values) for part in parts]))
    description = Description(
        name, whole.about, whole.places, whole.decimal, options, files, absent, sample_column=by
    )
    require_times(description)
    genes = pd.Index(whole.genes)
    design = read_design(description, whole.values, genes)
    if samples is None:
        warn_left_out(name, "columns", filter(None, description.unused), "hold no numbers")
    return _assemble(grids[0].name, whole, genes, design, description)


def _has_numbers(grid: Grid) -> bool:
    """Tell a worksheet with a table from one with notes."""
    rows = (grid.texts(row[:50]) for row in grid.cells[-50:])
    return grid.cells.shape[1] > 1 and sum(any(map(decimal_marks, row)) for row in rows) > 1


def _join(grids: list[Grid], sheet: Grid, options: Options) -> tuple[list[Samples], str, list[str]]:
    """Describe each table's samples. Any others in the sheet need labels that leave them out."""
    parts, names = zip(*(join_sheet(grid, sheet, options) for grid in grids), strict=True)
    at, absent = sheet.texts(sheet.cells[0]).index(str(names[0].name)), []
    for row in 1 + np.setdiff1d(np.arange(len(sheet.cells) - 1), pd.concat(names).index):
        texts = sheet.texts(sheet.cells[row])
        folded = set(map(str.casefold, texts))
        absent += (
            labels := [x for x in options.leave_out if x.split("=")[-1].casefold() in folded]
        )
        if not labels:
            files, ask = listing(x.name for x in grids), options.flag("leave_out", texts[at])
            raise sheet.error(f"{files} has no sample {texts[at]!r}; drop it with {ask}", row, at)
    return list(parts), str(names[0].name), absent


def _stack(parts: list[Samples], grids: list[Grid]) -> Samples:
    """Join the samples of several files. A gene that a file lacks is missing there."""
    first = parts[0]
    spelling: dict[str, str] = {}
    for part in parts:
        spelling |= dict(zip(part.about, respell(part.about, spelling.values()), strict=True))
    about, places = (
        pd.concat([x.rename(columns=spelling) for x in tables], ignore_index=True).fillna("")
        for tables in zip(*((part.about, part.places) for part in parts), strict=True)
    )
    if len(parts) == 1:
        return first._replace(about=about, places=places)
    tables = [pd.DataFrame(x.values, columns=respell(x.genes, first.genes)) for x in parts]
    whole = pd.concat(tables)
    for grid, table in zip(grids, tables, strict=True):
        if 2 * len(lacking := pd.Index(first.genes).difference(table.columns)) > len(first.genes):
            raise grid.error(
                f"it lacks most genes of the first file, such as {listing(lacking, 3)}"
            )
    for grid, table in zip(grids, tables, strict=True):
        if len(lacking := whole.columns.difference(table.columns)):
            warn(DataWarning(f"{grid.name} lacks {listing(lacking)}; they count as missing."))
    symbols = {gene: symbol for part in parts for gene, symbol in part.symbols.items()}
    marks = {part.decimal for part in parts} - {None}
    decimal = marks.pop() if len(marks) == 1 else None
    return Samples(whole.to_numpy(), list(whole), symbols, about, places, decimal)


def _file_names(sources: list[Any]) -> list[str]:
    """Name files or worksheets as briefly as tells them apart."""
    if any(isinstance(source, pd.DataFrame) for source in sources):
        return [str(k + 1) for k in range(len(sources))]
    places = [split_worksheet(source) for source in sources]
    for names in (
        [sheet or Path(file.name.removesuffix(".gz")).stem for file, sheet in places],
        [file.parent.name for file, _ in places],
        [os.fspath(source) for source in sources],
    ):
        if len({name.casefold() for name in names}) == len(names):
            return names
    raise ValueError("A file is given twice.")


def _assemble(
    name: str, samples: Samples, genes: pd.Index, design: pd.DataFrame, description: Description
) -> Study:
    values, inputs = samples.values, description.inputs
    if not design.index.equals(pd.RangeIndex(len(values))):
        values = values[design.index]
    if totals := list(filter(_TOTAL.fullmatch, samples.genes)):
        warn_left_out(name, "names", totals, "are totals and not genes")
        values, genes = values[:, ~genes.isin(totals)], genes.drop(totals)
    for column in design.filter([*inputs, *KEPT_LABELS]):
        if column in samples.genes:
            raise FileFormatError(f"{name}: {column!r} names both a gene and a design column.")
    attrs = {"symbols": Symbols(samples.symbols)} if samples.symbols else {}
    columns = genes.append(pd.Index(inputs)) if inputs else genes
    design = design.reset_index(drop=True)
    return Study(values, design, columns, list(inputs), None, attrs, description.stated)


def _sorted(study: Study) -> Study:
    samples = study.samples.sort_values(["series", "time"], kind="stable")
    return replace(study, values=study.values[samples.index], samples=samples)
