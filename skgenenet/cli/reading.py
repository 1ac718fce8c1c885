"""The files that a command line names, read before any fitting."""

from argparse import Namespace
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from skgenenet.base.messages import listing
from skgenenet.cli.names import find_names
from skgenenet.datasets import make_circadian_clock
from skgenenet.io import read_expression, read_prior, read_regulators
from skgenenet.io.source import split_worksheet
from skgenenet.study.columns import KEPT_LABELS
from skgenenet.study.names import GeneNames


@dataclass(frozen=True)
class Files:
    """What to analyse.

    Attributes
    ----------
    name : str
        The data's name in messages.
    expression : DataFrame
    names : GeneNames
        Of its genes.
    inputs, regulators, targets, prior
        As `ARDNetworkInferrer` takes them.
    truth : DataFrame or None
        The true edges, for the built-in data.
    """

    name: str
    expression: pd.DataFrame
    names: GeneNames
    inputs: list[str]
    regulators: list[str] | None
    targets: list[str] | None
    prior: pd.DataFrame | None
    truth: pd.DataFrame | None


def read_files(options: Namespace) -> Files:
    """Read the expression, and the lists and priors in its genes' names."""
    if not options.files and (options.samples is not None or options.annotation):
        raise ValueError("--samples and --annotation describe a FILE, but none was given.")
    inputs: list[str]
    if options.files:
        name, truth, inputs = listing(options.files, 3), None, []
        expression = _read_expression(options)
    else:
        name, (expression, truth, inputs) = "the built-in simulated clock", make_circadian_clock()
    named = find_names(options.inputs, list(expression.columns), "column")
    inputs = list(dict.fromkeys([*inputs, *named]))
    genes = expression.columns.drop([*inputs, *KEPT_LABELS], errors="ignore")
    names = GeneNames.of(genes, expression.attrs)
    lists = options.regulators, options.targets
    regulators, targets = (None if path is None else read_regulators(path, names) for path in lists)
    prior = None
    if options.prior:
        prior = read_prior(options.prior, names, regulators=regulators, decimal=options.decimal)
    return Files(name, expression, names, inputs, regulators, targets, prior, truth)


def input_paths(options: Namespace) -> list[Path]:
    """List the files that the options name."""
    named = [*options.files, options.samples, options.regulators, options.targets]
    named += [*options.prior, *options.annotation]
    return list(dict.fromkeys(split_worksheet(name)[0] for name in named if name))


def _read_expression(options: Namespace) -> pd.DataFrame:
    perturbed: dict[Hashable, str] = {}
    for series, gene in options.perturbed:
        perturbed[series] = f"{perturbed[series]},{gene}" if series in perturbed else gene
    return read_expression(
        options.files,
        options.samples,
        series=[name.strip() for text in options.series for name in text.split(",")],
        time=options.time,
        replicate=options.replicate,
        batch=options.batch,
        subject=options.subject,
        inputs=options.inputs,
        gene_column=options.gene_column,
        annotation=options.annotation,
        time_of=dict(options.time_of),
        leave_out=options.leave_out,
        perturbed=perturbed,
        layer=options.layer,
        decimal=options.decimal,
    )
