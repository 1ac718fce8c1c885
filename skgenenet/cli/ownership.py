"""Which files a command may replace: only those that an earlier run wrote, and never its inputs."""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from skgenenet.exceptions import SkgenenetWarning, warn
from skgenenet.io.atomic import staged_folder

# In the format of sha256sum. A result that was edited since no longer matches, and is the user's.
RECORD = ".skgenenet-sha256"
# Release 0.2 kept no record, so its results are known by how they start.
_UNRECORDED = {
    "genes.tsv": b"gene\tregulators\ttargets\tdecay_rate\tconvergence\tleft_out",
    "samples.tsv": b"series\ttime\tsize_factor\tweight\tset_aside\n",
    "edges.tsv": b"regulator\ttarget\tprobability\tsign\tslope\tnonlinearity",
    "inputs.tsv": b"input\ttarget\teffect\tstd\n",
    "scenic.tsv": b"TF\ttarget\timportance\n",
    "forecast.tsv": b"series\ttime\tgene\tmean\tstd\n",
    "knockouts.tsv": b"knockout\tgene\tmean\tstd\t",
    "network.graphml": b'<key id="name" for="node" attr.name="name"',
    "regulons.gmt": b"\tregulon\t",
    "model.npz": b"model.json",
    "report.html": b"<title>Gene network of ",
}


def checksum(path: Path) -> str:
    """Return a file's SHA-256."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def check_not_input(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse to write over a file that the command reads."""
    for given in inputs:
        if path.exists() and path.samefile(given):
            raise ValueError(f"A result would replace {given}; choose another place with -o.")


def check_replaceable(folder: Path, names: Iterable[str], inputs: Iterable[Path] = ()) -> None:
    """Refuse to write these names into a folder, if that would lose anything of the user's."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"-o needs a folder, but {folder} is a file.")
    inputs, recorded = list(inputs), _recorded(folder)
    for path in filter(Path.is_file, map(folder.joinpath, names)):
        check_not_input(path, inputs)
        if path.stat().st_size and _entry(path) not in recorded:
            raise ValueError(
                f"A result would replace {path}, which no earlier run wrote, or which was edited "
                "since. Move it, or choose another place with -o."
            )


def note_older_results(folder: Path, written: Collection[str]) -> None:
    """Name the results of earlier runs that this one has not renewed."""
    names = (entry.partition("  ")[2] for entry in _recorded(folder))
    if older := sorted(x for x in names if x not in written and (folder / x).is_file()):
        warn(SkgenenetWarning(f"From an earlier run, not this one: {', '.join(older)}."))


@contextmanager
def staged_results(folder: Path) -> Iterator[Path]:
    """Yield a folder whose files move into `folder`, and into its record, once all are written."""
    with staged_folder(folder) as stage:
        yield stage
        files = sorted(stage.iterdir())
        names = [file.name for file in files]
        check_replaceable(folder, names)  # The folder may have changed during a long fit.
        kept = [entry for entry in _recorded(folder) if entry.partition("  ")[2] not in names]
        entries = sorted([*kept, *map(_entry, files)])
        (stage / RECORD).write_text("".join(f"{x}\n" for x in entries), "utf-8", "surrogateescape")


def _entry(path: Path) -> str:
    return f"{checksum(path)}  {path.name}"


def _recorded(folder: Path) -> list[str]:
    if (folder / RECORD).is_file():
        return (folder / RECORD).read_text("utf-8", "surrogateescape").splitlines()
    found = [name for name, start in _UNRECORDED.items() if start in _head(folder / name)]
    # The library's writers make the other files too, but only the command writes this one.
    return [_entry(folder / name) for name in found] if "genes.tsv" in found else []


def _head(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as stream:
        return stream.read(1000)
