"""The parts of a study, from an AnnData, whose `obs` is the sample sheet."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from skgenenet.base.messages import listing
from skgenenet.exceptions import DataWarning, FileFormatError, warn
from skgenenet.io.anndata_files import open_annotated
from skgenenet.io.cells import is_missing, keyword, respell, shown
from skgenenet.study.columns import SYMBOL_HEADING, holds_labels, names_a_branch
from skgenenet.study.description import Description, read_design
from skgenenet.study.frames import one_per_row
from skgenenet.study.names import Symbols
from skgenenet.study.options import Options
from skgenenet.study.tables import named_columns, take_rows


def read_annotated(
    source: Any, layer: str | None, options: Options, given: dict[str, Any]
) -> tuple:
    """Return the fields of a `Study`. `given` holds parts of the design, or columns' names."""
    is_file = isinstance(source, str | os.PathLike)
    name, data = (os.fspath(source), open_annotated(source)) if is_file else ("the AnnData", source)
    try:
        values, var = _measurements(data, name, layer)
    finally:
        if is_file:
            data.file.close()
    description = _describe(data.obs, name, options, given)
    design = read_design(description)
    genes = var.index
    if options.gene_column is not None:
        if (column := respell([options.gene_column], var)[0]) not in var:
            raise FileFormatError(f"{name}: var has no column {column!r}; it has {listing(var)}.")
        genes = pd.Index(var[column].astype(object).fillna(var.index.to_series()).astype(str))
    if genes.has_duplicates:
        raise FileFormatError(f"{name}: several genes are named {genes[genes.duplicated()][0]!r}.")
    attrs = {}
    for column in [x for x in var if SYMBOL_HEADING.fullmatch(keyword(str(x)))][:1]:
        pairs = zip(genes, map(str, var[column]), strict=True)
        attrs["symbols"] = Symbols((gene, x) for gene, x in pairs if not is_missing(x))
    rows, inputs = design.index.to_numpy(), description.inputs
    values = take_rows(values, rows)
    columns = genes.rename(None).append(pd.Index(inputs, dtype=genes.dtype))
    samples = design.reset_index(drop=True)
    return values, samples, columns, inputs, data.obs_names[rows], attrs, description.stated


def _describe(obs: pd.DataFrame, name: str, options: Options, given: dict[str, Any]) -> Description:
    obs = obs.rename(columns=str).reset_index(drop=True)
    for key, value in given.items():
        if not (names := [value] if isinstance(value, str) else named_columns(value, obs)):
            obs[key], names = one_per_row(value, key, len(obs)), [key]
        options = replace(options, **{key: names if key == "series" else names[0]})  # type: ignore[arg-type]
    # The many measures of each cell, such as its depth, say nothing of the design.
    wanted = {*options.inputs_among(list(obs)), *(x.partition("=")[0] for x in options.leave_out)}
    about = pd.DataFrame(index=obs.index)
    for heading, column in obs.items():
        is_label = column.dtype.kind not in "iuf" or holds_labels(column.dropna())
        if is_label or options.role(heading) or heading in wanted or names_a_branch(heading):
            codes, labels = column.factorize()
            texts = np.array([*map(shown, labels.tolist()), ""], object)
            about[heading] = pd.Series(texts[codes], dtype=object)
    places = pd.DataFrame({x: f"{name}, obs column {x!r}" for x in about}, about.index)
    return Description(name, about, places, ".", options, is_ordered=False)


def _measurements(data: Any, name: str, layer: str | None) -> tuple[Any, pd.DataFrame]:
    """Return the values and their `var`. Scaled values give way to those that they came from."""
    stored = {key: (x, data.var) for key, x in data.layers.items() if key is not None}
    if data.raw is not None:
        stored.setdefault("raw", (data.raw.X, data.raw.var))
    if data.X is not None:
        stored["X"] = data.X, data.var
    if (chosen := layer or "X") not in stored:
        raise FileFormatError(f"{name}: there is no layer {chosen!r}; it has {list(stored)}.")
    values = _in_memory(stored[chosen][0])
    unscaled = [key for key in ("counts", "raw") if key in stored]
    numbers = values.data if sparse.issparse(values) else values
    if layer is None and unscaled and (numbers < 0).any():
        chosen = unscaled[0]
        values = _in_memory(stored[chosen][0])
        warn(
            DataWarning(
                f"{name}: X has negative values, as after scaling, so {chosen!r} is read in its "
                f"place. For X, give {Options.flag('layer', 'X')}."
            )
        )
    return values, stored[chosen][1]


def _in_memory(matrix: Any) -> Any:
    matrix = matrix.to_memory() if hasattr(matrix, "to_memory") else matrix
    if not sparse.issparse(matrix):
        return np.asarray(matrix)
    return sparse.csc_array(matrix) if matrix.format == "csc" else sparse.csr_array(matrix)
