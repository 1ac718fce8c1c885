"""Sequences from a FASTA file."""

import os
from pathlib import Path

import pandas as pd

from skgenenet.io.source import FilePath, faults_reported, text_lines


def read_fasta(path: FilePath) -> pd.Series:
    """Read a FASTA file, gzipped if its name ends in ``.gz``.

    Sequences may run over several lines. Blank lines, spaces and ``;`` comments are passed over;
    the letters are kept as they are.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Series of str
        The sequences in the file's order, indexed by the first word of their headers.

    Raises
    ------
    FileFormatError
        If the file is no FASTA file, or a name is missing or occurs twice.
    """
    with faults_reported(os.fspath(path), save_as="UTF-8"):
        sequences = _parse(text_lines(Path(path).expanduser()))
    return pd.Series(sequences, name="sequence").rename_axis("gene")


def _parse(lines: list[str]) -> dict[str, str]:
    records: dict[str, list[str]] = {}
    pieces = None
    for number, line in enumerate(map(str.strip, lines), start=1):
        if not line or line[0] == ";":
            continue
        if line[0] == ">":
            if line == ">":
                raise ValueError(f"the header on line {number} has no name")
            name = line[1:].split(maxsplit=1)[0]
            if name in records:
                raise ValueError(f"the name {name!r} occurs a second time on line {number}")
            pieces = records[name] = []
        elif pieces is None:
            raise ValueError(f"line {number} should be a FASTA header, which starts with '>'")
        elif ">" in line or line.lower() == "sequence unavailable":
            what = "a header joined to its sequence" if ">" in line else "no sequence"
            raise ValueError(f"the record {name!r} has {what}, on line {number}")
        else:
            pieces.append(line)
    if not records:
        raise ValueError("it holds no sequence")
    return {name: "".join("".join(pieces).split()) for name, pieces in records.items()}
