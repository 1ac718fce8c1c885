"""`skgenenet check`: what would be read, and its quality, with no fit."""

from argparse import Namespace

from skgenenet.cli.console import collected_notes, printable
from skgenenet.cli.study import make_network, read_study
from skgenenet.cli.summary import describe_data


def check(options: Namespace) -> None:
    """Print what `infer` prints before it starts."""
    with collected_notes():
        study = read_study(options)
        found = make_network(study, options).check(study.expression)
    print(*map(printable, describe_data(study, found) + found.notes), sep="\n")
