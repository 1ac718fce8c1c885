"""Nested values as one zip file of arrays and JSON, with no pickle; see docs/saving.md."""

import json
import math
import os
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from skgenenet.exceptions import FileFormatError
from skgenenet.io.atomic import staged_folder
from skgenenet.io.source import FilePath

MANIFEST = "model.json"


class Format(NamedTuple):
    """A file format's name, and its newest version."""

    name: str
    version: int


class Group(dict[str, Any]):
    """Values by name, which stay readable as such in the JSON."""


def write_archive(path: FilePath, content: Any, file_format: Format, written_by: str) -> None:
    """Write `content` to a file, which appears whole or not at all."""
    path, arrays = Path(path).expanduser(), list[np.ndarray]()
    manifest = {"format": file_format.name, "version": file_format.version}
    manifest |= {"written_by": written_by, "content": _encode(content, arrays)}
    with staged_folder(path.parent) as stage, zipfile.ZipFile(stage / path.name, "w") as archive:
        archive.writestr(MANIFEST, json.dumps(manifest, allow_nan=False), zipfile.ZIP_DEFLATED)
        for number, array in enumerate(arrays):
            entry = zipfile.ZipInfo(f"{number}.npy")
            if array.dtype.kind != "f":  # Measured values would hardly shrink.
                entry.compress_type, entry.compress_level = zipfile.ZIP_DEFLATED, 1
            with archive.open(entry, "w", force_zip64=True) as stream:
                np.save(stream, array, allow_pickle=False)


def read_archive(path: FilePath, file_format: Format) -> tuple[Any, int]:
    """Return what `write_archive` was given, and the file's version."""
    name = os.fspath(path)
    with Path(path).expanduser().open("rb") as stream:
        is_zip = stream.read(2) == b"PK"
        try:
            manifest = {}
            if is_zip and MANIFEST in (archive := zipfile.ZipFile(stream)).namelist():
                manifest = json.loads(archive.read(MANIFEST))
            is_ours = manifest.get("format") == file_format.name
            if is_ours and manifest["version"] <= file_format.version:
                return _decode(manifest["content"], _read_arrays(archive)), manifest["version"]
        except MemoryError:
            raise
        except Exception as error:  # Damage can surface in zipfile, json, numpy or pandas.
            raise FileFormatError(f"{name}: the file is damaged or cut short ({error}).") from None
    if not is_ours:
        raise FileFormatError(f"{name}: this is no {file_format.name}.")
    raise FileFormatError(
        f"{name}: {manifest.get('written_by')} wrote this in version {manifest['version']} of the "
        f"format, and this release reads up to version {file_format.version}. Upgrade skgenenet."
    )


def _read_arrays(archive: zipfile.ZipFile) -> dict[str, np.ndarray]:
    def read(stream: IO[bytes]) -> np.ndarray:
        return np.lib.format.read_array(stream, allow_pickle=False)

    names = [name for name in archive.namelist() if name != MANIFEST]
    with ExitStack() as opened, ThreadPoolExecutor() as threads:
        streams = [opened.enter_context(archive.open(name)) for name in names]
        return dict(zip(names, threads.map(read, streams), strict=True))


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    def node(kind: str, *parts: Any) -> dict[str, list]:
        return {kind: [_encode(part, arrays) for part in parts]}

    if isinstance(value, str) or value is None or type(value) in (bool, int):
        return value
    if type(value) is float:
        return value if math.isfinite(value) else node("float", str(value))
    if isinstance(value, np.generic):
        return node("scalar", np.array(value))
    if isinstance(value, np.ndarray) and value.dtype == object:
        return {"labels": [x if type(x) is str else _encode(x, arrays) for x in value]}
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return node("array", len(arrays) - 1)
    if isinstance(value, sparse.csr_array):
        return node("sparse", value.data, value.indices, value.indptr, value.shape)
    if isinstance(value, pd.MultiIndex):
        return node("levels", *map(value.get_level_values, range(value.nlevels)))
    if isinstance(value, pd.Index):
        return node("index", value.to_numpy(), value.name)
    if isinstance(value, pd.Series):
        return node("series", value.to_numpy(), value.index, value.name)
    if isinstance(value, pd.DataFrame) and all(dtype == np.float64 for dtype in value.dtypes):
        return node("matrix", value.to_numpy(float), value.index, value.columns)
    if isinstance(value, pd.DataFrame):
        return node("table", value.index, value.columns, *(x.to_numpy() for _, x in value.items()))
    if isinstance(value, Group):
        return {"group": {name: _encode(part, arrays) for name, part in value.items()}}
    if isinstance(value, dict):
        return node("dict", *map(list, value.items()))
    if type(value) is tuple:
        return node("tuple", *value)
    if type(value) is list:
        return node("list", *value)["list"]
    if value is pd.NA:
        return None
    raise ValueError(f"A {type(value).__name__} cannot be saved: {str(value)[:60]}")


def _decode(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, list):
        return [part if type(part) is str else _decode(part, arrays) for part in value]
    if not isinstance(value, dict):
        return value
    ((kind, parts),) = value.items()
    if isinstance(parts, dict):
        return Group({name: _decode(part, arrays) for name, part in parts.items()})
    parts = _decode(parts, arrays)
    if kind == "array":
        return arrays[f"{parts[0]}.npy"]
    return _BUILDERS[kind](*parts)


_BUILDERS: dict[str, Any] = {
    "float": float,
    "scalar": lambda array: array[()],
    "labels": lambda *labels: np.fromiter(labels, object, len(labels)),
    "sparse": lambda data, indices, bounds, shape: sparse.csr_array((data, indices, bounds), shape),
    "levels": lambda *levels: pd.MultiIndex.from_arrays(levels),
    "index": lambda values, name: pd.Index(values, name=name, tupleize_cols=False),
    "series": lambda values, index, name: pd.Series(values, index, name=name),
    "matrix": pd.DataFrame,
    "table": lambda index, columns, *parts: pd.DataFrame(dict(enumerate(parts)), index).set_axis(
        columns, axis=1
    ),
    "dict": lambda *pairs: dict(pairs),
    "tuple": lambda *parts: parts,
}
