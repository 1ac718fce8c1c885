"""`skgenenet check`: what would be read, and its quality, with no fit."""

from argparse import Namespace

from skgenenet.cli.console import collected_notes, say
from skgenenet.cli.questions import make_network
from skgenenet.cli.reading import read_files
from skgenenet.cli.summary import describe_data


def check(options: Namespace) -> None:
    """Print what `infer` prints before it starts."""
    with collected_notes():
        files = read_files(options)
        found = make_network(files, options).check(files.expression)
    say(*describe_data(files, found), *found.notes)
