"""The data and the questions that a command line names, read and checked before any fitting."""

from argparse import Namespace
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from skgenenet.base.messages import listing
from skgenenet.cli.names import find_genes, find_names, held_inputs
from skgenenet.datasets import make_circadian_clock
from skgenenet.forecast import MAX_STEPS
from skgenenet.io import read_expression, read_prior, read_regulators
from skgenenet.io.source import split_worksheet
from skgenenet.network.check import DataCheck
from skgenenet.network.estimator import ARDNetworkInferrer
from skgenenet.study.columns import KEPT_LABELS
from skgenenet.study.inputs import find_categories
from skgenenet.study.symbols import identifiers


@dataclass(frozen=True)
class Study:
    """What to analyse.

    Attributes
    ----------
    name : str
        The data's name in messages.
    expression : DataFrame
    genes : list of str
    inputs, regulators, targets, prior
        As `ARDNetworkInferrer` takes them.
    truth : DataFrame or None
        The true edges, for the built-in data.
    """

    name: str
    expression: pd.DataFrame
    genes: list[str]
    inputs: list[str]
    regulators: list[str] | None
    targets: list[str] | None
    prior: pd.DataFrame | None
    truth: pd.DataFrame | None


def read_study(options: Namespace) -> Study:
    """Read the files."""
    if options.samples is not None and not options.files:
        raise ValueError("--samples describes a FILE, but none was given.")
    inputs: list[str]
    if options.files:
        name, truth, inputs = listing(options.files, 3), None, []
        expression = _read_files(options)
    else:
        name, (expression, truth, inputs) = "the built-in simulated clock", make_circadian_clock()
    columns = list(expression.columns)
    named = find_names(options.inputs, columns, "column")
    inputs = list(dict.fromkeys([*inputs, *named]))
    genes = [column for column in columns if column not in (*inputs, *KEPT_LABELS)]
    symbols = expression.attrs.get("symbols", {})

    def read_list(path: str | None) -> list[str] | None:
        listed = None if path is None else read_regulators(path, [*columns, *symbols.values()])
        return listed and identifiers(listed, columns, symbols)

    regulators, prior = read_list(options.regulators), None
    if options.prior is not None:
        prior = read_edges(options.prior, columns, symbols, regulators, options.decimal)
    targets = read_list(options.targets)
    return Study(name, expression, genes, inputs, regulators, targets, prior, truth)


def input_files(options: Namespace) -> list[Path]:
    """List the files that the options name."""
    named = *options.files, options.samples, options.regulators, options.targets, options.prior
    return list(dict.fromkeys(split_worksheet(name)[0] for name in named if name))


def read_edges(
    path: str, genes: list, symbols: dict, regulators: Iterable | None, decimal: str | None = None
) -> pd.DataFrame:
    """Read edges that name their genes by identifier or by symbol; return them by identifier."""
    edges = read_prior(path, [*genes, *symbols.values()], regulators=regulators, decimal=decimal)
    for end in ("regulator", "target"):
        edges[end] = identifiers(edges[end], genes, symbols)
    return edges


def _read_files(options: Namespace) -> pd.DataFrame:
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
        time_of=dict(options.time_of),
        leave_out=options.leave_out,
        perturbed=perturbed,
        layer=options.layer,
        decimal=options.decimal,
    )


def make_network(study: Study, options: Namespace) -> ARDNetworkInferrer:
    """Return the estimator for these data."""
    return ARDNetworkInferrer(
        regulators=study.regulators,
        targets=study.targets,
        inputs=study.inputs or None,
        prior=study.prior,
        scale=options.scale,
        single_cell=options.single_cell,
    )


class Questions(NamedTuple):
    """The genes to silence in each experiment, and the inputs' values there and in forecasts.

    One `can_silence` a gene unless the values could be on another scale than the one taken.
    """

    knockouts: list[list[Hashable]]
    held: dict[str, float | str] | None
    can_silence: bool


def read_questions(study: Study, found: DataCheck, options: Namespace) -> Questions:
    """Check the forecasts and knockouts that are asked for, so that no typo wastes a long fit."""
    if options.level is not None and not options.knockout:
        raise ValueError("--level has no effect without --knockout.")
    if options.hold and not (options.knockout or options.forecast):
        raise ValueError("--hold has no effect without --forecast or --knockout.")
    if options.forecast > MAX_STEPS:
        raise ValueError(f"--forecast takes at most {MAX_STEPS:,} steps.")
    in_prior = [] if study.prior is None else study.prior["regulator"].unique().tolist()
    known = list(dict.fromkeys([*study.genes, *in_prior, *found.perturbed]))
    symbols = study.expression.attrs.get("symbols", {})
    knockouts = [find_genes([text], known, symbols) for text in options.knockout]
    if knockouts and options.level is None and found.could_be_ct:
        raise ValueError(
            "The scale of these values is in doubt, so --knockout needs --scale log (base 2), "
            "--scale ct or --scale linear; or --level."
        )
    categories = find_categories(study.expression, study.inputs)
    held = held_inputs(options.hold, study.inputs, categories)
    if held and (loose := [name for name in study.inputs if name not in held]):
        raise ValueError(f"--hold needs a value for every input, {loose[0]!r} too.")
    return Questions(knockouts, held, can_silence=not found.could_be_ct)
