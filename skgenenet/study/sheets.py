"""Which row of a sample sheet describes which sample of a table."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from skgenenet.base.messages import listing
from skgenenet.exceptions import FileFormatError
from skgenenet.io.cells import keyword
from skgenenet.io.grid import Grid
from skgenenet.study.columns import CONDITIONS, key_of
from skgenenet.study.layouts import (
    Samples,
    describing_columns,
    genes_in_rows,
    samples_in_rows,
    warn_left_out,
)
from skgenenet.study.options import Options

_FILE = re.compile(r".+\.(bam|sam|cram|cel|sf|tsv|txt|tab|counts?|results)(\.gz)?", re.IGNORECASE)
# STAR appends its files' names to the sample's, with nothing between.
_WORD_END = re.compile(r"[\W_]+|(?=aligned)")


def join_sheet(
    grids: list[Grid], sheet: Grid, options: Options, paths: Sequence[str] = ()
) -> tuple[list[Samples], str, list[str]]:
    """Describe each table's samples. Any others in the sheet need labels that leave them out.

    Also returns the column that names the samples, and those labels. `paths` are the files that
    the columns of a single table came from.
    """
    about, places = describing_columns(sheet, np.arange(sheet.cells.shape[1]))
    parts, matches = [], []
    for grid in grids:
        labels, found, is_by_row = _match(grid, sheet, about, options, paths)
        matches.append(found)
        found = _once_each(found, about, places, options)
        for row in found.index[found.isin(labels[labels.duplicated()])][:1]:
            cause = f"{grid.name} has several samples named {found[row]!r}; name each its own way"
            raise FileFormatError(f"{places[found.name][row]}: {cause}.")
        positions, reason = labels.get_indexer_for(found), f"are not in {sheet.name}"
        if is_by_row:
            part = samples_in_rows(grid.whole, options, first=1)
            warn_left_out(grid.name, "rows", labels[1:].difference(found), reason)
            part = part._replace(values=part.values[positions - 1])
        else:
            part = genes_in_rows(grid, 1, positions, options, reason)
        described = {"about": about.loc[found.index], "places": places.loc[found.index]}
        parts.append(part._replace(**described, decimal=sheet.decimal))
    by, absent = str(matches[0].name), []
    for row in about.index.difference(pd.concat(matches).index):
        folded, name = set(about.loc[row].str.casefold()), about[by][row]
        absent += (told := [x for x in options.leave_out if x.split("=")[-1].casefold() in folded])
        if not told:
            files, ask = listing(x.name for x in grids), options.flag("leave_out", name)
            cause = f"{files} has no sample {name!r}; drop it with {ask}"
            raise FileFormatError(f"{places[by][row]}: {cause}.")
    return parts, by, absent


def _match(
    grid: Grid, sheet: Grid, about: pd.DataFrame, options: Options, paths: Sequence[str]
) -> tuple[pd.Index, pd.Series, bool]:
    """Find the sheet's column that names the most samples, in a table's header or first column.

    Returns that side's labels, the label for each row of the sheet, and if it is the first column.
    """
    header = grid.texts(grid.cells[0])
    names = [x for x in about if options.role(x) in (None, "sample", "replicate", "subject")]
    # Among equals, one that is headed as the samples' names, or is headed at all.
    names.sort(key=lambda name: (key_of(name) != "sample", not name))

    def best(labels: list[str], files: Sequence[str]) -> pd.Series:
        spelling = {_loose(x): x for x in labels if _loose(x)} | {x: x for x in labels if x}
        columns = []
        for name in names:
            known = _by_file(about[name], labels, files) | spelling
            columns.append(
                about[name].map(lambda x, known=known: known.get(x, known.get(_loose(x))))
            )
        return max(columns, key=pd.Series.nunique, default=pd.Series()).dropna()

    found = best(header, paths or [x if _FILE.fullmatch(x) else "" for x in header])
    if len(found) < len(about) and not paths:
        first = grid.column(0, top=0)
        if (by_row := best(first, [""] * len(first))).nunique() > found.nunique():
            return pd.Index(first), by_row, True
    if found.empty:
        examples = listing(map(repr, header[1:]), 3)
        raise sheet.error(f"no column names the samples of {grid.name}, such as {examples}", 0)
    return pd.Index(header), found, False


def _loose(name: str) -> str:
    """R and others change the punctuation of names."""
    return keyword(name).removeprefix("x")


def _by_file(names: pd.Series, labels: list[str], files: Sequence[str]) -> dict[str, str]:
    """Pair names with the labels of files whose paths hold them, as A1 is in aln/A1.sorted.bam."""
    if not any(files):
        return {}
    words, pairs = {name: _words(name) for name in names if keyword(name)}, []
    for label, path in zip(labels, map(_words, files), strict=True):
        held = [name for name, part in words.items() if part in path]
        # A1_2.bam holds A1 too, but is A1_2's.
        held = [x for x in held if not any(x != y and words[x] in words[y] for y in held)]
        if len(held) == 1:
            pairs.append((held[0], label))
    n_files = Counter(name for name, _ in pairs)
    return {name: label for name, label in pairs if n_files[name] == 1}


def _words(text: str) -> str:
    return f" {' '.join(filter(None, _WORD_END.split(text.lower())))} "


def _once_each(
    found: pd.Series, about: pd.DataFrame, places: pd.DataFrame, options: Options
) -> pd.Series:
    """Keep one row of each sample. It may have a row for each lane, if they agree on its design."""
    inputs = options.inputs_among(list(about))
    design = [x for x in about if options.role(x) or x in inputs or x in CONDITIONS]
    rows = about.loc[found.index]
    # Rows that differ in nothing are a slip, and may stand for a sample that is missing.
    is_lane = rows[[found.name, *design]].duplicated() & ~rows.duplicated()
    for row in found.index[found.duplicated() & ~is_lane][:1]:
        cause = f"the sample {found[row]!r} is listed twice"
        raise FileFormatError(f"{places[found.name][row]}: {cause}.")
    return found.drop_duplicates()
