"""Tables of edges: lists with or without a header, and matrices."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from skgenenet.base.messages import listing
from skgenenet.exceptions import PriorWarning, warn
from skgenenet.io.cells import decimal_marks, is_missing
from skgenenet.io.edge_evidence import Evidence, describes_edges, holds_signs
from skgenenet.io.grid import Grid, below_titles, holds_words, read_grid
from skgenenet.io.networks import parse_gmt, parse_graphml
from skgenenet.io.records import (
    Column,
    columns_of,
    heading_key,
    under_empty_header,
    without_remarks,
)
from skgenenet.io.signs import word_sign
from skgenenet.io.source import FilePath

# It counts the names that are in some list, such as the data's genes.
type Counter = Callable[[Iterable[str]], int]

# A heading is a role, and perhaps the kind of name. The first role that a table has counts.
_KINDS = ["genesymbol", "symbol", "genename", "name", "gene", "", "geneid", "id", "locus", "entrez"]
_REGULATOR = ["regulators?|tfs?|transcriptionfactors?|regulatory", "source|from|gene1"]
_TARGET = ["targets?|tg|regulated|to|gene2|geneshortname", "genes?|symbol|name|id"]


def parse_edges(
    source: FilePath | pd.DataFrame, decimal: str | None, genes: Counter, regulators: Counter
) -> pd.DataFrame:
    """Return the regulator and target of each row, and whatever else the source says of them.

    `genes` and `regulators` settle what the source leaves open, such as a matrix's direction.
    """
    is_frame = isinstance(source, pd.DataFrame)
    if isinstance(source, pd.DataFrame):
        if source.columns.empty:
            raise ValueError("prior must be a DataFrame with the columns regulator and target.")
        grid = read_grid(_with_row_names(source), decimal, _has_header)
    elif re.search(r"\.gmt(\.txt)?(\.gz)?$", str(source), re.IGNORECASE):
        return parse_gmt(source, genes)
    elif str(source).lower().endswith(".graphml"):
        grid, is_frame = parse_graphml(source), True
    else:
        grid = without_remarks(read_grid(source, decimal, _has_header), _is_header)
    if _has_header(grid):
        if not is_frame:
            grid = grid.rows(slice(_header_row(grid), None))
            grid = below_titles(grid, lambda heading: _role(heading, _TARGET))
        columns = columns_of(grid)
        regulator, target = (_end(grid, columns, roles, genes) for roles in (_REGULATOR, _TARGET))
        return _edge_list(grid, columns, regulator, target, keeps_labels=is_frame)
    if _is_matrix(grid):
        grid = grid if is_frame else below_titles(grid, _names_rows)
        return _edge_matrix(grid, regulators)
    if grid.separator == "\t" and not isinstance(source, pd.DataFrame) and _holds_sets(grid):
        return parse_gmt(source, genes)
    is_numbered = is_frame and grid.cells[0].tolist() == list(range(grid.cells.shape[1]))
    bare = under_empty_header(grid.rows(slice(int(is_numbered), None)))
    columns = columns_of(bare)
    if len(columns) < 2 or not (is_numbered or _starts_with_edge(bare, columns, genes)):
        raise _lacks_header(grid)
    return _edge_list(bare, columns, *_unnamed_ends(bare, columns, genes), keeps_labels=is_frame)


def _with_row_names(frame: pd.DataFrame) -> pd.DataFrame:
    """Make the index a column if it names genes, as a matrix's does even where they are numbers."""
    if _is_header([*map(str, frame.columns)]):
        return frame.reset_index(drop=True)
    frame = frame.astype(int) if (frame.dtypes == "bool").all() else frame
    is_numbered = frame.index.names == [None] and frame.index.dtype.kind in "iu"
    is_plain = isinstance(frame.columns, pd.RangeIndex) or isinstance(frame.index, pd.RangeIndex)
    if is_numbered and (is_plain or not all(map(pd.api.types.is_numeric_dtype, frame.dtypes))):
        return frame
    return frame.reset_index(
        names=[name or "" for name in frame.index.names], allow_duplicates=True
    )


def _role(heading: str, roles: list[str]) -> re.Match | None:
    key = re.sub("^(name|symbol)(tf|target)$", r"\2\1", heading_key(heading))
    return re.fullmatch(f"({'|'.join(roles)})({'|'.join(_KINDS)})", key)


def _is_header(row: list[str]) -> bool:
    return all(any(_role(text, roles) for text in row[:50]) for roles in (_REGULATOR, _TARGET))


def _header_row(grid: Grid) -> int | None:
    rows = enumerate(grid.cells[:20, :50])
    return next((k for k, row in rows if _is_header(grid.texts(row)) and _is_no_matrix(row)), None)


def _is_no_matrix(header: np.ndarray) -> bool:
    """TF is also the gene of transferrin, which may head a column of a wide matrix."""
    return len(header) < 50 or not _role(str(header[0]), _TARGET)


def _has_header(grid: Grid) -> bool:
    return _header_row(grid) is not None


def _lacks_header(grid: Grid) -> Exception:
    return grid.error("a table of prior edges needs a column named 'regulator', and a 'target'", 0)


def _end(grid: Grid, columns: list[Column], roles: list[str], genes: Counter) -> Column:
    """Of the columns that name one end in several ways, choose that which fits the data."""
    for role in roles:
        if found := {x: match for x in columns if (match := _role(x.heading, [role]))}:
            break
    first, *others = found
    for other in others:
        if found[other][2] == found[first][2] and role != _TARGET[1]:
            cause = f"the columns {first.heading!r} and {other.heading!r} mean the same; keep one"
            raise grid.error(cause, 0)
    if not others:
        return first
    # This package's tables have identifiers under `regulator`; OmniPath's `source` is a protein.
    kinds = ["", *_KINDS] if any(column.key == "regulator" for column in columns) else _KINDS
    return min(
        found, key=lambda x: (not all(x.distinct), -genes(x.distinct), kinds.index(found[x][2]))
    )


def _edge_list(
    grid: Grid, columns: list[Column], regulator: Column, target: Column, keeps_labels: bool
) -> pd.DataFrame:
    ends = {"regulator": regulator, "target": target}
    for end, column in ends.items():
        for row in np.flatnonzero(column.texts == "")[:1]:
            raise grid.error(f"the {end} is missing", row + 1, column.at)
    names = {end: grid.cells[1:, x.at] if keeps_labels else x.texts for end, x in ends.items()}
    rest = [column for column in columns if column not in ends.values()]
    if (regulator.heading, target.heading) == tuple(ends):  # As `read_prior` returns them.
        for column in [x for x in rest if x.heading == "source"][:1]:
            names["source"] = column.texts
            rest.remove(column)
    edges = Evidence(grid, rest, pd.DataFrame(names, dtype=object)).read()
    if "probability" in edges:
        stated = edges.dropna(subset="probability")
        differs = stated.duplicated([*names]) & ~stated.duplicated([*names, "probability"])
        for row in stated.index[differs][:1]:
            edge = " -> ".join(map(str, edges.loc[row, [*ends]]))
            raise grid.error(f"the edge {edge} stands above with another probability", row + 1)
    return edges


def _holds_sets(grid: Grid) -> bool:
    """Recognise GMT under another suffix, by its blank descriptions or its long, uneven rows."""
    is_blank = grid.cells.shape[1] > 2 and all(map(is_missing, grid.texts(grid.cells[:, 1])))
    return is_blank or int(np.ptp(grid.widths)) > 10


def _starts_with_edge(grid: Grid, columns: list[Column], genes: Counter) -> bool:
    """Say whether the first row is like the others, and so is no header in unknown words."""
    first = grid.texts(grid.cells[1])
    if any(_role(text, _REGULATOR + _TARGET[:1]) for text in first if text not in ("TF", "TG")):
        return False
    recurs = any((column.texts == column.texts[0]).sum() > 1 for column in columns[:4])
    has_sign = any(holds_signs(x) and np.isfinite(word_sign(first[x.at])) for x in columns)
    return recurs or has_sign or any(map(decimal_marks, first)) or genes(first[:2]) > 0


def _unnamed_ends(grid: Grid, columns: list[Column], genes: Counter) -> tuple[Column, Column]:
    """The regulator comes first, and then the target."""
    n_names = next((column.at for column in columns[1:] if holds_signs(column)), None)
    if len(columns) == 3 and (n_names == 1 or grid.name.lower().endswith(".sif")):
        return columns[0], columns[2]
    n_pairs = len(set(zip(columns[0].texts, columns[1].texts, strict=True)))
    is_one_gene = n_pairs == len(columns[0].distinct) == len(columns[1].distinct)
    has_repeats = n_pairs < len(grid.cells) - 1
    if n_names == 4 or (n_names is None and len(columns) > 3 and is_one_gene and has_repeats):
        # Each end has an identifier and a symbol, which has fewer digits.
        def fit(column: Column) -> tuple[int, int]:
            return -genes(column.distinct), sum(map(str.isdigit, "".join(column.distinct)))

        return min(columns[:2], key=fit), min(columns[2:4], key=fit)
    if n_names not in (None, 2) or columns[0].distinct[1:3] == ["2", "3"]:
        raise _lacks_header(grid)
    return columns[0], columns[1]


def _names_rows(heading: str) -> bool:
    return bool(_role(heading, _REGULATOR) or _role(heading, _TARGET[:1]))


def _corner(header: list[str]) -> int:
    """Return the column of a matrix's row names, before which CellOracle has its peaks."""
    keys = [*map(heading_key, header[:3])]
    return keys.index("geneshortname") if "geneshortname" in keys else 0


def _is_matrix(grid: Grid) -> bool:
    """A matrix has names above columns of numbers; a list of numbered genes has none."""
    top = grid.texts(grid.cells[np.argmax((grid.cells[:20] != "").sum(axis=1) > 1)])
    corner, last = _corner(top), grid.cells[1:][-20:]
    if not last[:, corner + 2 :].size or any(map(holds_words, last[-1:, corner + 1 : 50].T)):
        return False
    if len(top) < 10 and any(describes_edges(heading_key(text)) for text in top):
        return False
    if _names_rows(top[corner]) or not top[0]:
        return True
    return holds_words(top[1:]) and holds_words(last[:, 0])


def _edge_matrix(grid: Grid, regulators: Counter) -> pd.DataFrame:
    header = grid.texts(grid.cells[0])
    corner = _corner(header)
    down, across = grid.texts(grid.cells[1:, corner]), header[corner + 1 :]
    for row in [k for k, name in enumerate(down, 1) if name.lower() in ("", "total")][:1]:
        raise grid.error("this row is no gene's; name or remove it", row)
    if ignored := [*filter(None, header[:corner])]:
        warn(
            PriorWarning(f"{grid.name}: these columns are ignored: {listing(map(repr, ignored))}.")
        )
    in_rows = bool(_role(header[corner], _REGULATOR))
    if not _names_rows(header[corner]):
        shares = [regulators(side) / len(side) for side in (down, across)]
        if max(shares) - min(shares) < 0.3:
            raise grid.error(
                "this matrix could have its regulators in rows or in columns; write what the rows "
                "are in its first cell, 'regulator' or 'target'",
                0,
            )
        in_rows = shares[0] > shares[1]
    values = grid.numbers(1 + np.arange(len(down)), np.arange(corner + 1, len(header)))
    rows, columns = np.nonzero(np.nan_to_num(values))
    entries = values[rows, columns]
    is_fraction = ((entries > 0) & (entries <= 1)).all() and (entries < 1).any()
    if is_fraction and len(entries) > (values == 0).sum():
        raise grid.error(
            "these entries could be p-values, probabilities or scores, and any but 0 would be an "
            "edge; write 1 for an edge and 0 for none, or list the edges under the headings "
            "regulator, target, and pvalue, probability or score"
        )
    ends = [np.array(down, object)[rows], np.array(across, object)[columns]]
    edges = pd.DataFrame({"regulator": ends[not in_rows], "target": ends[in_rows]}, dtype=object)
    if (entries < 0).any():  # A matrix of 0 and 1 says nothing of signs.
        edges["sign"] = np.sign(entries)
    return edges.assign(support=np.abs(entries)) if (np.abs(entries) != 1).any() else edges
