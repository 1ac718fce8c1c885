"""What goes into `report.html`: the run's sentences, its record, and some predictions."""

import platform
import shlex
from argparse import Namespace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from skgenenet.cli import summary
from skgenenet.cli.ownership import checksum
from skgenenet.cli.questions import Questions
from skgenenet.cli.reading import Files, input_paths
from skgenenet.exceptions import SkgenenetWarning, warn
from skgenenet.network.fitted import FittedNetwork
from skgenenet.report import text
from skgenenet.report.content import Predictions, report_data

N_SUGGESTIONS = 5
# Knockouts are simulated for the strongest regulators, up to so many regulators times genes.
# Simulating the dynamics costs far more than predicting from a regulator's programme.
MAX_SIMULATED, MAX_PROGRAMMES = 500_000, 10_000_000


def list_checksums(options: Namespace) -> list[str]:
    """List the files that the command reads, with their checksums."""
    files = filter(Path.is_file, input_paths(options))  # A pipe cannot be read again.
    return [f"SHA-256 of {path}: {checksum(path)}" for path in files]


def _with_screen(network: FittedNetwork, asked: Predictions, questions: Questions) -> Predictions:
    """Add the single knockouts and the suggestions to what the user asked for."""
    if not questions.can_silence:
        return asked
    affordable = (MAX_SIMULATED if network.dynamics_weight_ else MAX_PROGRAMMES) // len(
        network.genes_
    )
    strongest = network.expected_targets_.nlargest(affordable).index
    screen = network.screen(strongest, inputs=questions.held)
    suggestions = network.suggest_experiments(N_SUGGESTIONS, inputs=questions.held)
    return asked._replace(screen=screen, suggestions=suggestions.query("doubt_resolved > 0"))


def write_report(
    network: FittedNetwork,
    files: Files,
    questions: Questions,
    options: Namespace,
    accepted: pd.DataFrame,
    asked: Predictions,
    sentences: dict[str, list[str]],
    path: Path,
) -> None:
    """Write the page. The `sentences` are the run's `facts`, `notes` and `checksums`."""
    try:
        from skgenenet.report.page import render_page
    except ImportError:
        warn(SkgenenetWarning("For report.html too: pip install plotly"))
        return
    cut = options.min_probability
    if options.max_fdr is not None:
        cut = float(np.min(accepted["probability"].to_numpy(), initial=1))
    edges = network.edges(all_pairs=False)
    n_prior = int(edges["prior"].sum())
    data = report_data(
        network, edges, files.expression, cut, _with_screen(network, asked, questions)
    )
    advice = text.advise(network, n_prior)
    if not questions.can_silence:
        advice.append("For knockouts, say what the values are with --scale log or --scale ct.")
    lists = {
        "findings": text.describe_evidence(network, edges)
        + summary.describe_findings(files, accepted, options),
        "advice": advice,
        "facts": sentences["facts"],
        "notes": sentences["notes"] or ["Nothing was left out, and there is no caveat."],
        "limits": text.LIMITS,
        "references": text.REFERENCES,
        "record": _record(network, options) + sentences["checksums"],
    }
    methods = text.describe_methods(
        network,
        version("skgenenet"),
        summary.describe_cut(options),
        "perturbed" in files.expression,
        n_prior,
    )
    page = render_page(f"Gene network of {Path(files.name).name}", lists, methods, data)
    path.write_text(page, encoding="utf-8", errors="replace")


def _record(network: FittedNetwork, options: Namespace) -> list[str]:
    packages = ["skgenenet", "numpy", "scipy", "scikit-learn", "numba"]
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    return [
        f"Command: {shlex.join(['skgenenet', *options.argv])}",
        f"Versions: {versions}, Python {platform.python_version()}",
        f"Seed: {options.seed}",
        f"Sweeps: {network.n_sweeps_ or 'none, as nothing is sampled'}",
    ]
