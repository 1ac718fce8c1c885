"""Opening a user's file, and saying what is wrong with it."""

import csv
import gzip
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from io import BytesIO, TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import Any

from skgenenet.exceptions import FileFormatError

type FilePath = str | os.PathLike[str]

MAX_BYTES = 2**30
_CHUNK = 2**24
_WORKSHEET = re.compile(r"(.*\.xlsx):(.+)", re.IGNORECASE)


def split_worksheet(path: FilePath) -> tuple[Path, str | None]:
    """Split ``book.xlsx:sheet`` into the file and the worksheet's name."""
    match = _WORKSHEET.fullmatch(os.fspath(path))
    return (Path(match[1]).expanduser(), match[2]) if match else (Path(path).expanduser(), None)


@contextmanager
def faults_reported(name: str, save_as: str) -> Iterator[None]:
    """Turn whatever is wrong with a file's content into a `FileFormatError` that names it."""
    try:
        yield
    except UnicodeDecodeError:
        raise FileFormatError(f"{name}: this is not UTF-8 text; save it as {save_as}.") from None
    except (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, SyntaxError) as error:
        raise FileFormatError(
            f"{name}: the file is damaged, cut short or not what its name says ({error})."
        ) from None
    except (ValueError, csv.Error) as error:
        raise FileFormatError(f"{name}: {error}.") from None


def file_bytes(file: Path) -> bytes:
    """Read a text file's content, gzipped if the name ends in ``.gz``."""
    opener: Any = gzip.open if file.suffix.lower() == ".gz" else open
    with opener(file, "rb") as stream:
        # In pieces, because a gzipped file's size is known only once it has been read.
        chunks = list(islice(iter(partial(stream.read, _CHUNK), b""), MAX_BYTES // _CHUNK + 1))
    check_size(sum(map(len, chunks)))
    return b"".join(chunks)


def split_lines(content: bytes) -> list[str]:
    """Return the lines of UTF-8 text."""
    text = TextIOWrapper(BytesIO(content), encoding="utf-8-sig").read()
    if "\0" in text:
        raise ValueError("it holds zero bytes, so it is damaged or is not UTF-8 text")
    return text.split("\n")


def text_lines(file: Path) -> list[str]:
    """Read the lines of UTF-8 text, gzipped if the name ends in ``.gz``."""
    return split_lines(file_bytes(file))


def check_size(n_bytes: int) -> None:
    """Refuse a file that is too large."""
    if n_bytes > MAX_BYTES:
        raise ValueError(f"it holds more than the limit of {MAX_BYTES / 2**30:g} GiB")
