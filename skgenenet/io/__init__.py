"""Reading users' files and writing results."""

from skgenenet.exceptions import FileFormatError
from skgenenet.io.export import to_networkx, to_scenic, write_gmt, write_graphml, write_table
from skgenenet.io.expression import read_expression
from skgenenet.io.fasta import read_fasta
from skgenenet.io.knowledge import read_prior, read_regulators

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
