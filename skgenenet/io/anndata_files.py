"""Files of single cells, as anndata reads them."""

import os
import sys
import warnings
from pathlib import Path
from typing import Any

from skgenenet.exceptions import FileFormatError

_READ = {".h5ad": "read_h5ad", ".zarr": "read_zarr"}
_TO_H5AD = "put each cell's time in obs, and save it with write_h5ad"
_CONVERT = {
    ".h5": f"an HDF5 file, as from 10x Genomics; open it with scanpy.read_10x_h5, {_TO_H5AD}",
    ".mtx": f"a 10x Genomics matrix; open its folder with scanpy.read_10x_mtx, {_TO_H5AD}",
    ".loom": "a loom file; open it with read_loom of anndata<0.14, and save it with write_h5ad",
    **dict.fromkeys(
        [".rds", ".rda", ".rdata", ".h5seurat"],
        "a file of R's; there, save cells with anndataR::write_h5ad, or a table with write.csv",
    ),
}


def is_annotated(source: Any) -> bool:
    """Say whether this is an AnnData, or the path of some format for cells."""
    if isinstance(source, str | os.PathLike):
        return _format(Path(source).expanduser()) in _READ | _CONVERT
    # Whoever holds an AnnData has imported the library.
    return isinstance(source, getattr(sys.modules.get("anndata"), "AnnData", ()))


def open_annotated(source: str | os.PathLike) -> Any:
    """Return a file's AnnData. The values of an .h5ad file stay on disk until they are used."""
    path = Path(source).expanduser()
    path.stat()
    if (suffix := _format(path)) in _CONVERT:
        raise FileFormatError(f"{source}: this is {_CONVERT[suffix]}.")
    try:
        import anndata

        # It warns of older formats and repeated names, which it reads all the same.
        with warnings.catch_warnings(action="ignore"):
            options = {"backed": "r"} if suffix == ".h5ad" else {}
            return getattr(anndata.io, _READ[suffix])(path, **options)
    except ImportError:
        raise ImportError(f"Reading {source} needs anndata: pip install anndata") from None
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise FileFormatError(
            f"{source}: the file is damaged, or holds no AnnData ({error})."
        ) from None


def _format(path: Path) -> str:
    if path.suffix.lower() != ".zarr" and any(path.glob("*matrix.mtx*")):
        return ".mtx"
    return Path(path.name.lower().removesuffix(".gz")).suffix
