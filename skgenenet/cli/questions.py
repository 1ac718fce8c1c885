"""The network and the questions that a command line asks for, checked before any fitting."""

from argparse import Namespace
from collections.abc import Hashable
from typing import NamedTuple

from skgenenet.cli.names import held_inputs
from skgenenet.cli.reading import Files
from skgenenet.forecast import MAX_STEPS
from skgenenet.network.check import DataCheck
from skgenenet.network.estimator import ARDNetworkInferrer
from skgenenet.study.inputs import find_categories


def make_network(files: Files, options: Namespace) -> ARDNetworkInferrer:
    """Return the estimator for these data."""
    return ARDNetworkInferrer(
        regulators=files.regulators,
        targets=files.targets,
        inputs=files.inputs or None,
        prior=files.prior,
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


def read_questions(files: Files, found: DataCheck, options: Namespace) -> Questions:
    """Check the forecasts and knockouts that are asked for, so that no typo wastes a long fit."""
    if options.level is not None and not options.knockout:
        raise ValueError("--level has no effect without --knockout.")
    if options.hold and not (options.knockout or options.forecast):
        raise ValueError("--hold has no effect without --forecast or --knockout.")
    if options.forecast > MAX_STEPS:
        raise ValueError(f"--forecast takes at most {MAX_STEPS:,} steps.")
    in_prior = [] if files.prior is None else files.prior["regulator"].unique().tolist()
    names, others = files.names, [*in_prior, *found.perturbed]
    knockouts = [names.require(names.split(text), also=others) for text in options.knockout]
    if knockouts and options.level is None and found.could_be_ct:
        raise ValueError(
            "The scale of these values is in doubt, so --knockout needs --scale log (base 2), "
            "--scale ct or --scale linear; or --level."
        )
    categories = find_categories(files.expression, files.inputs)
    held = held_inputs(options.hold, files.inputs, categories)
    if held and (loose := [name for name in files.inputs if name not in held]):
        raise ValueError(f"--hold needs a value for every input, {loose[0]!r} too.")
    return Questions(knockouts, held, can_silence=not found.could_be_ct)
