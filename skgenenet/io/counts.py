"""Files of one sample each, as featureCounts, STAR, HTSeq, salmon, kallisto and RSEM write them."""

import os
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from skgenenet.arrays import Floats
from skgenenet.base.messages import count, listing
from skgenenet.exceptions import DataWarning, warn
from skgenenet.io.cells import decimal_marks
from skgenenet.io.excerpt import N_TOP_LINES, Excerpt
from skgenenet.io.grid import Grid, frame_grid

# The headings of the names and of the reads, in the files of salmon, kallisto and RSEM.
_ESTIMATES = {"Name": "NumReads", "target_id": "est_counts"}
_ESTIMATES |= {"gene_id": "expected_count", "transcript_id": "expected_count"}
# STAR's three columns, each with the share of reads on the forward strand that it implies.
_STRANDS = {"unstranded": (0.4, 0.6), "forward": (0.8, 1.0), "reverse": (0.0, 0.2)}
N_STAR_TOTALS = 4


class _Format(NamedTuple):
    """Where a file has its reads, and its first gene; and what it calls its sample."""

    columns: list[int]
    top: int = 1
    sample: str = ""
    has_transcripts: bool = False


def holds_one_sample(grid: Grid) -> bool:
    """Say whether a file holds the reads of a single sample."""
    return _format(grid) is not None


def join_counts(
    grids: list[Grid], file_names: list[str], genes_of: Callable[[list[str]], Mapping]
) -> tuple[Grid, list[str]]:
    """Return one table of genes by samples, and for each column the paths that identify it.

    `genes_of` maps the transcripts among some names to their genes, whose reads are then added up.
    """
    formats = [x for grid in grids if (x := _format(grid))]
    names, reads = pd.Index(grids[0].column(0, formats[0].top)), []
    for grid, (columns, top, *_) in zip(grids, formats, strict=True):
        own = pd.Index(grid.column(0, top))
        values = grid.numbers(np.arange(top, len(grid.lines)), np.array(columns))
        if len(columns) != len(formats[0].columns):
            raise grid.error(f"another program wrote this than {grids[0].name}")
        if not own.equals(names):
            if len(odd := names.symmetric_difference(own)) or own.has_duplicates:
                raise grid.error(
                    f"this and {grids[0].name} list different genes ({listing(odd, 3)}); one may "
                    "be cut short, or counted with another annotation"
                )
            values = values[own.get_indexer(names)]
        reads.append(values)
    name, at = listing((grid.name for grid in grids), 3), 0
    if len(formats[0].columns) > 1:
        at = _strand(name, np.array(reads)[:, N_STAR_TOTALS:])
    table = pd.DataFrame(np.array([values[:, at] for values in reads]).T, names)
    if formats[0].has_transcripts:
        table = _by_gene(name, table, genes_of(names.tolist()))
    samples = [x.sample for x in formats]
    # A header that is the path of an alignment is a worse name than the file's own.
    is_named = len(set(samples)) == len(samples) and not any("." in x for x in samples)
    table.columns = samples if is_named else file_names
    table = table.rename_axis("gene").reset_index(allow_duplicates=True)
    head, rest = frame_grid(table[: N_TOP_LINES - 1], None, name), table[N_TOP_LINES - 1 :]
    folder = os.path.commonpath([os.path.abspath(grid.name) for grid in grids])
    paths = [f"{os.path.relpath(x.name, folder)}/{y}" for x, y in zip(grids, samples, strict=True)]
    return Excerpt.of(head, rest, lambda: frame_grid(table, None, name)), ["", *paths]


def _format(grid: Grid) -> _Format | None:
    header = grid.texts(grid.cells[0])
    if header[0] == "N_unmapped" and len(header) == 1 + len(_STRANDS):
        return _Format([1, 2, 3], top=0)
    if header[:6] == ["Geneid", "Chr", "Start", "End", "Strand", "Length"] and len(header) == 7:
        return _Format([6], sample=header[6])
    if _ESTIMATES.get(header[0]) in header:
        is_by_gene = header[0] == "gene_id" or ".genes.sf" in grid.name
        return _Format([header.index(_ESTIMATES[header[0]])], has_transcripts=not is_by_gene)
    # HTSeq writes no header, and may put further names before the reads.
    is_number = [bool(decimal_marks(x)) for x in grid.texts(grid.cells[1, 1:])]
    if is_number[-1:] == [True] and sum(is_number) == 1 and len(header) <= 3:
        has_header = not decimal_marks(header[-1])
        return _Format([len(header) - 1], int(has_header), header[-1] * has_header)
    return None


def _strand(name: str, reads: Floats) -> int:
    """Choose among STAR's columns, given its (sample, gene, column) reads."""
    forward, reverse = reads[..., 1].sum(axis=1), reads[..., 2].sum(axis=1)
    share = forward / np.maximum(forward + reverse, 1)
    for at, (strand, (low, high)) in enumerate(_STRANDS.items()):
        if ((low <= share) & (share <= high)).all():
            if at:
                warn(DataWarning(f"{name}: the reads lie on the {strand} strand, so those count."))
            return at
    warn(
        DataWarning(
            f"{name}: the strand is unclear, with {share.min():.0%} to {share.max():.0%} of the "
            "reads on the forward one, so STAR's unstranded counts are used."
        )
    )
    return 0


def _by_gene(name: str, table: pd.DataFrame, gene_of: Mapping) -> pd.DataFrame:
    genes = table.index.map(gene_of.get)
    if genes.isna().all():
        warn(
            DataWarning(
                f"{name}: the rows are transcripts, and no annotation gives their genes, so each "
                "counts as a gene. To add them up, give --annotation (annotation= in Python)."
            )
        )
        return table
    if len(alone := table.index[genes.isna()]):
        warn(
            DataWarning(
                f"{name}: the annotation has no gene for {count(len(alone), 'transcript')}, so "
                f"each counts as one: {listing(alone, 3)}."
            )
        )
    return table.groupby(genes.where(genes.notna(), table.index), sort=False).sum(min_count=1)
