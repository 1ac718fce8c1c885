"""Writing that either completes or changes nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

from skgenenet.io.source import FilePath


@contextmanager
def staged_folder(folder: FilePath) -> Iterator[Path]:
    """Yield a hidden folder whose files move into `folder` only if the block ends without error."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    # Inside the folder, so that the moves stay on one file system and are atomic.
    with TemporaryDirectory(prefix=".unfinished-", dir=folder) as name:
        yield Path(name)
        files = sorted(Path(name).iterdir())
        for file in files:
            if (old := folder / file.name).exists() and not old.is_file():
                raise FileExistsError(f"{old} is in the way, and is no ordinary file.")
            with file.open("r+b") as stream:
                os.fsync(stream.fileno())
        for file in files:
            file.replace(folder / file.name)


@contextmanager
def open_atomic(path: FilePath) -> Iterator[TextIO]:
    """Open a UTF-8 text file that takes the place of `path` once it is complete."""
    path = Path(path)
    with (
        staged_folder(path.parent) as stage,
        (stage / path.name).open("w", encoding="utf-8", newline="") as stream,
    ):
        yield stream
