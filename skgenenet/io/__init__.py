"""Reading users' files and writing results."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from skgenenet.exceptions import FileFormatError
from skgenenet.io.export import to_networkx, to_scenic, write_gmt, write_graphml, write_table
from skgenenet.io.fasta import read_fasta

if TYPE_CHECKING:
    from skgenenet.knowledge.reading import read_prior, read_regulators
    from skgenenet.study.expression import read_expression

# These readers also interpret what they read, with parts that build on this one.
_HOMES = {
    "read_expression": "study.expression",
    "read_prior": "knowledge.reading",
    "read_regulators": "knowledge.reading",
}

__all__ = [
    "FileFormatError",
    "read_expression",
    "read_fasta",
    "read_prior",
    "read_regulators",
    "to_networkx",
    "to_scenic",
    "write_gmt",
    "write_graphml",
    "write_table",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"skgenenet.{_HOMES[name]}"), name)
