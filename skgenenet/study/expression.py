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
from skgenenet.io.counts import holds_one_sample, join_counts
from skgenenet.io.excerpt import read_table
from skgenenet.io.grid import Grid
from skgenenet.io.source import FilePath, split_worksheet
from skgenenet.study.annotated import read_annotated
from skgenenet.study.annotation import read_annotations
from skgenenet.study.columns import KEPT_LABELS
from skgenenet.study.description import Description, read_design, require_times
from skgenenet.study.layouts import Samples, read_layout, warn_left_out
from skgenenet.study.names import GeneNames, Symbols
from skgenenet.study.options import Options
from skgenenet.study.sheets import join_sheet
from skgenenet.study.study import Study
from skgenenet.study.tables import as_labels, as_pandas, take_rows

# A spreadsheet's sums, and the unassigned reads that HTSeq and STAR list among the genes.
_TOTALS = [
    *(
        spell(x)
        for x in ("total", "grand total")
        for spell in (str, str.title, str.capitalize, str.upper)
    ),
    *("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"),
    *("__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned", "__alignment_not_unique"),
]
# What counting programs append to a sample's name.
_FILE_ENDING = re.compile(
    r"([._-]?(ReadsPerGene\.out|htseq|featureCounts|quant|abundance|counts?|genes))+$", re.I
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
    annotation: Any = None,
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
        named after it; or a sample, if it holds one, as from featureCounts, STAR, HTSeq, salmon or
        kallisto.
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
    annotation : path, DataFrame or a list of them, optional
        GTF or GFF3 files, or tables of identifiers, symbols, aliases or orthologues. The result
        carries them, so that every estimator matches a prior's names through them. Files of one
        sample each whose rows are transcripts are added up by gene.
    time_of : dict, optional
        The time of each label that is none, as in ``{"pre": 0}``. It may be "steady".
    leave_out : str or list of str, optional
        Drop the samples that have such a label, in any column; or, as ``"column=label"``, in one.
    perturbed : dict, optional
        For some series, the genes that were set in them, as in ``{"mutant": "PHO4"}``.
    layer : str, optional
        The layer of an AnnData to read, or "raw". By default ``X``, unless that is scaled.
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
    annotations = read_annotations(annotation)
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
        study = _read_tables(sources, as_pandas(samples), options, decimal, annotations)
    if annotations:
        names = GeneNames.of(study.genes.index, study.attrs, annotations)
        study = replace(
            study, attrs=study.attrs | {"names": names, "symbols": Symbols(names.symbols)}
        )
    # The rows are arranged by their numbers, so that the values are copied at most once.
    arranged, notes = replace(study, values=np.arange(len(study.samples))).share_start()
    warn(*notes)
    rows, design = arranged.values, arranged.samples
    if not is_annotated(sources[0]):
        design = design.sort_values(["series", "time"], kind="stable")
        rows = rows[design.index]
    return replace(arranged, values=take_rows(study.values, rows), samples=design).to_frame()


def _read_tables(
    sources: list[Any],
    samples: Any,
    options: Options,
    decimal: str | None,
    annotations: list,
) -> Study:
    """Read tables and their sheet."""

    def genes_of(transcripts: list[str]) -> Mapping:
        return GeneNames(transcripts, annotation=annotations).gene_of_transcript

    def is_key(name: str) -> bool:
        return options.role(name) in ("series", "time")

    def table(source: Any) -> Grid:
        return read_table(_with_numbered_genes(source), decimal, _has_numbers, is_key)

    grids, paths = [table(source) for source in sources], list[str]()
    has_keys = any(is_key(name) for grid in grids for name in grid.texts(grid.cells[0, :3]))
    if len(grids) > 1 and not has_keys and all(map(holds_one_sample, grids)):
        names = [_FILE_ENDING.sub("", name) or name for name in _file_names(sources)]
        grid, paths = join_counts(grids, names, genes_of)
        grids = [grid]
    if samples is None:
        name, parts = listing(grid.name for grid in grids), [read_layout(x, options) for x in grids]
        by, absent = None, list[str]()
    else:
        sheet = table(samples).whole
        name, (parts, by, absent) = sheet.name, join_sheet(grids, sheet, options, paths)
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


def _with_numbered_genes(source: Any) -> Any:
    """Keep an index of whole numbers, which may be Entrez's, unless it just counts the rows."""
    if isinstance(source, pd.DataFrame) and source.index.names == [None]:
        index = source.index
        if index.is_unique and not index.equals(pd.RangeIndex(len(index))):
            return source.rename_axis("")
    return source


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
    values, inputs = take_rows(samples.values, design.index), description.inputs
    if any(name in genes for name in _TOTALS):
        is_total = genes.isin(_TOTALS)
        warn_left_out(name, "names", genes[is_total], "are totals and not genes")
        values, genes = values[:, ~is_total], genes[~is_total]
    for column in design.filter([*inputs, *KEPT_LABELS]):
        if column in samples.genes:
            raise FileFormatError(f"{name}: {column!r} names both a gene and a design column.")
    attrs = {"symbols": Symbols(samples.symbols)} if samples.symbols else {}
    columns = genes.append(pd.Index(inputs)) if inputs else genes
    design = design.reset_index(drop=True)
    return Study(values, design, columns, list(inputs), None, attrs, description.stated)
