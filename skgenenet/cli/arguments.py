"""The command's options. Nothing slow is imported here, so that help comes at once."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import skgenenet

_EXAMPLES = """\
examples:
  skgenenet infer -o results                       try it on a simulated clock
  skgenenet infer clock.xlsx -o results
  skgenenet infer counts.tsv.gz --samples design.csv --regulators tfs.txt -o results
  skgenenet infer clock.csv --inputs light --forecast 12 --knockout LHY,CCA1 -o results
"""
_QUESTIONS = {
    "gene": "list a gene's regulators and targets in a saved network",
    "knockout": "predict what silencing some genes together would change",
    "forecast": "continue each series",
    "screen": "predict every single knockout",
    "suggest": "rank the knockouts that would teach the most",
    "evaluate": "score the network against edges that you trust",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"skgenenet: error: {message} (see {self.prog} --help)\n")


class _Version(argparse.Action):
    """Look the version up only when it is asked for: that is slower than all of --help."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        print(f"skgenenet {skgenenet.__version__}")
        parser.exit()


def _checked(kind: type, valid: Callable[[float], bool], wanted: str) -> Callable[[str], float]:
    def convert(text: str) -> float:
        try:
            if valid(value := kind(text)):
                return value
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"{text!r} is not {wanted}")

    return convert


_count = _checked(int, lambda n: n > 0, "a positive whole number")
_share = _checked(float, lambda p: 0 <= p <= 1, "a number from 0 to 1")
_number = _checked(float, math.isfinite, "a number")


def _assignment(text: str, split: Callable = str.rpartition) -> tuple[str, str]:
    name, _, value = split(text, "=")
    if not (name and value):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name, value


def build_parser() -> argparse.ArgumentParser:
    """Return the parser of the whole command line."""
    parser = _Parser(prog="skgenenet", description="Drivers and gene networks from expression.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True)
    check = commands.add_parser(
        "check",
        help="show what would be read from a file, and its quality",
        prog="skgenenet check",
        description="Show the design, the scale and the quality of a table, without a fit.",
    )
    check.add_argument("files", nargs="+", metavar="FILE", help="tables, as infer takes them")
    for add_group in (_add_data, _add_design, _add_lists):
        add_group(check)
    drivers = commands.add_parser(
        "drivers",
        help="find which regulators drive a response, and when",
        usage="%(prog)s FILE... --prior FILE [--control LABEL] [-o DIR] [options]",
        prog="skgenenet drivers",
        description="Find which regulators drive a response, when, and in which condition.",
    )
    drivers.add_argument("files", nargs="+", metavar="FILE", help="tables, as infer takes them")
    drivers.set_defaults(regulators=None, targets=None)
    _add_output(drivers)
    _add_data(drivers, needs_prior=True)
    for add_group in (_add_design, _add_drivers, _add_quiet):
        add_group(drivers)
    infer = commands.add_parser(
        "infer",
        help="infer a network from an expression time series",
        usage="%(prog)s [FILE...] [-o DIR] [options]",
        prog="skgenenet infer",
        description="Infer a signed gene network from an expression time series.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    infer.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="a CSV, TSV, gzipped or xlsx table, with genes in columns or in rows; one for each "
        "series or sample; or an .h5ad file (default: a built-in simulated clock)",
    )
    for add_group in (
        _add_output,
        _add_data,
        _add_design,
        _add_lists,
        _add_drivers,
        _add_model,
        _add_results,
        _add_running,
        _add_quiet,
    ):
        add_group(infer)
    for name, question in _QUESTIONS.items():
        _add_question(commands.add_parser(name, help=question, description=question), name)
    return parser


def _add_question(parser: argparse.ArgumentParser, name: str) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="DIR", help="the results of infer, or a saved network")
    if name == "gene":
        add("gene", metavar="GENE", help="an identifier or a symbol")
    elif name == "knockout":
        add("genes", nargs="+", metavar="GENE", help="the genes to silence")
        add("--level", type=_number, metavar="X", help="hold them at this level instead")
    elif name == "forecast":
        add("steps", type=_count, metavar="STEPS", help="the number of typical time steps")
    elif name == "screen":
        add("genes", nargs="*", metavar="GENE", help="the regulators to try (default: all)")
    elif name == "evaluate":
        add("reference", metavar="FILE", help="edges, in any form that --prior takes")
    if name not in ("gene", "evaluate"):
        _add_hold(add)
    add("--top", type=_count, default=10, metavar="N", help="the rows to print (default: 10)")
    add("-o", "--output", type=Path, metavar="FILE", help="write the whole answer as a table")


def _add_hold(add: Callable[..., object]) -> None:
    add(
        "--hold",
        type=_assignment,
        action="append",
        default=[],
        metavar="INPUT=VALUE",
        help="an input's value in forecasts and knockouts (default: its last, and its baseline)",
    )


def _add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("results"),
        metavar="DIR",
        help="the folder for the results (default: results)",
    )


def _add_quiet(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-q", "--quiet", action="store_true", help="print only notes and errors")


def _add_lists(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("genes").add_argument
    add(
        "--regulators",
        metavar="FILE",
        help="the genes that may regulate (default: all; in a genome, the prior's)",
    )
    add("--targets", metavar="FILE", help="the genes whose regulators are sought (default: all)")


def _add_drivers(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("drivers").add_argument
    add("--control", metavar="LABEL", help="the series that the others are compared with")
    add(
        "--period",
        type=_checked(float, lambda x: 0 < x < math.inf, "a positive number"),
        metavar="HOURS",
        help="also look for rhythms of this period, in the unit of the data's times",
    )


def _add_data(parser: argparse.ArgumentParser, needs_prior: bool = False) -> None:
    add = parser.add_argument_group("data").add_argument
    add("--samples", metavar="FILE", help="a sample sheet: each sample's time, and its series")
    files: dict = {"action": "append", "default": [], "metavar": "FILE"}
    add(
        "--prior",
        required=needs_prior,
        help="edges from elsewhere, such as CollecTRI; repeat for more",
        **files,
    )
    add(
        "--annotation",
        help="a GTF, GFF or table of symbols, aliases or orthologues; repeat for more",
        **files,
    )
    add(
        "--inputs",
        action="append",
        default=[],
        metavar="NAME[,NAME]",
        help="columns that are no genes but external inputs, such as light, a drug or a genotype",
    )
    add("--decimal", choices=".,", metavar="MARK", help="'.' or ',', if 1,234 could mean either")
    add(
        "--scale",
        choices=["auto", "linear", "log", "counts", "ct"],
        default="auto",
        help="what the values are (default: judged from them)",
    )


def _add_design(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("design").add_argument
    many: dict = {"action": "append", "default": []}
    add("--series", metavar="NAME[,NAME]", help="the columns that tell time courses apart", **many)
    for option, what in [
        ("--time", "times"),
        ("--replicate", "replicates' labels"),
        ("--batch", "batches"),
        ("--subject", "donors, animals or cell lines"),
        ("--gene-column", "gene names"),
    ]:
        add(option, metavar="NAME", help=f"the column of {what}")
    add("--time-of", type=_assignment, metavar="LABEL=TIME", help="a label's time: pre=0", **many)
    add("--leave-out", metavar="LABEL", help="drop the samples that have this label", **many)
    add(
        "--perturbed",
        type=lambda text: _assignment(text, str.partition),
        metavar="SERIES=GENE",
        help="a gene that was deleted, knocked down or over-expressed in a series; GENE=0 if it "
        "is inactive whatever was measured",
        **many,
    )
    add("--single-cell", action="store_true", help="the samples are single cells")
    add("--layer", metavar="NAME", help="the layer of an .h5ad file to read, in place of X")


def _add_model(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("model").add_argument
    add(
        "--method",
        choices=["posterior", "map"],
        default="posterior",
        help="average over networks (default), or fit one Gaussian process per gene",
    )
    add("--sweeps", type=_count, metavar="N", help="sampler sweeps; more give steadier results")
    add(
        "--seed",
        type=_checked(int, lambda n: n >= 0, "a whole number from 0 up"),
        default=0,
        metavar="N",
        help="the same seed gives the same network (default: 0)",
    )


def _add_results(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("results")
    add, add_cut = group.add_argument, group.add_mutually_exclusive_group().add_argument
    add_cut(
        "--min-probability",
        type=_share,
        default=0.5,
        metavar="P",
        help="accept edges at least this probable (default: 0.5)",
    )
    add_cut(
        "--max-fdr",
        type=_share,
        metavar="Q",
        help="or accept as many as keep the expected share of false new ones under Q",
    )
    add("--forecast", type=_count, default=0, metavar="STEPS", help="continue each series")
    add(
        "--knockout",
        action="append",
        default=[],
        metavar="GENE[,GENE]",
        help="predict the effect of silencing these together; repeat for more experiments",
    )
    add("--level", type=_number, metavar="X", help="hold the silenced genes at this level")
    _add_hold(add)
    add("--all-edges", action="store_true", help="list hopeless pairs too, however many they are")
    add("--no-report", action="store_true", help="do not write report.html")


def _add_running(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("running")
    add = group.add_argument
    add(
        "-j",
        "--jobs",
        type=_checked(int, bool, "a number of cores, or -1 for all"),
        default=-1,
        metavar="N",
        help="the cores to use on large data (default: all)",
    )
    add("--scheduler", metavar="ADDRESS", help="run on the Dask cluster with this scheduler")
