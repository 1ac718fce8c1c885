"""AnnData objects and .h5ad files, whose `obs` is the sample sheet."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from skgenenet.base.messages import listing
from skgenenet.exceptions import FileFormatError
from skgenenet.io.cells import keyword, respell, shown
from skgenenet.io.design import Description, make_index, read_design
from skgenenet.io.layouts import SYMBOL_HEADING
from skgenenet.io.options import Options
from skgenenet.study.symbols import Symbols


def is_annotated(source: Any) -> bool:
    """Say whether this is an AnnData, or the path of one."""
    if isinstance(source, str | os.PathLike):
        return Path(source).suffix.lower() == ".h5ad"
    return type(source).__name__ == "AnnData"


def read_annotated(source: Any, layer: str | None, options: Options) -> pd.DataFrame:
    """Return a row per cell, in their own order. Sparse values stay sparse."""
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "the AnnData"
    matrix, obs, var = _parts(source, name, layer)
    # Of the many columns that describe cells, only those of the design can make it ambiguous.
    wanted = {*options.inputs_among(list(obs)), *(x.partition("=")[0] for x in options.leave_out)}
    used = [x for x in obs if options.role(str(x)) or x in wanted or obs[x].dtype.kind not in "iuf"]
    cells = obs[used or list(obs)].to_numpy(object, na_value="")
    about = pd.DataFrame(cells, columns=map(str, used or obs), dtype=object).map(shown)
    places = pd.DataFrame({x: f"{name}, obs column {x!r}" for x in about}, about.index)
    design = read_design(Description(name, about, places, ".", options))
    genes = var.index
    if options.gene_column is not None:
        if (column := respell([options.gene_column], var)[0]) not in var:
            raise FileFormatError(f"{name}: var has no column {column!r}; it has {listing(var)}.")
        genes = pd.Index(var[column].astype(str))
    if genes.has_duplicates:
        raise FileFormatError(f"{name}: several genes are named {genes[genes.duplicated()][0]!r}.")
    if not design.index.equals(about.index):
        matrix = matrix[design.index.to_numpy()]
    index, genes = make_index(design), genes.rename(None)
    if sparse.issparse(matrix):
        matrix = matrix.tocsc()
        # pandas takes absent floats for NaN.
        expression = pd.DataFrame.sparse.from_spmatrix(matrix, index, genes).fillna(0)
    else:
        expression = pd.DataFrame(np.asarray(matrix), index, genes)
    if len(design.columns) > 2:
        expression = pd.concat([expression, design.iloc[:, 2:].set_axis(index)], axis=1)
    for column in [x for x in var if SYMBOL_HEADING.fullmatch(keyword(str(x)))][:1]:
        expression.attrs["symbols"] = Symbols(zip(genes, var[column].astype(str), strict=True))
    return expression


def _parts(source: Any, name: str, layer: str | None) -> tuple[Any, pd.DataFrame, pd.DataFrame]:
    """Return the values, `obs` and `var`. Nothing else of a file is loaded."""
    if not isinstance(source, str | os.PathLike):
        _check_layer(name, layer, [key for key in source.layers if key is not None])
        return source.X if layer is None else source.layers[layer], source.obs, source.var
    try:
        import h5py
        from anndata.io import read_elem
    except ImportError:
        raise ImportError(f"Reading {name} needs anndata: pip install anndata") from None
    path = Path(source).expanduser()
    path.stat()
    try:
        with h5py.File(path) as file:
            _check_layer(name, layer, list(file.get("layers", [])))
            keys = "X" if layer is None else f"layers/{layer}", "obs", "var"
            matrix, obs, var = (read_elem(file[key]) for key in keys)
    except (OSError, KeyError) as error:
        raise FileFormatError(
            f"{name}: the file is damaged, or holds no AnnData ({error})."
        ) from None
    return matrix, obs, var


def _check_layer(name: str, layer: str | None, layers: list[str]) -> None:
    if layer is not None and layer not in layers:
        raise FileFormatError(f"{name}: there is no layer {layer!r}; it has {layers}.")
