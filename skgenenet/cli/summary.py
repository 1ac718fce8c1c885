"""A run in sentences, for the terminal and the report alike."""

from argparse import Namespace

import pandas as pd

from skgenenet.base.messages import count
from skgenenet.cli.reading import Files
from skgenenet.network.check import DataCheck
from skgenenet.network.fitted import FittedNetwork


def describe_data(files: Files, found: DataCheck) -> list[str]:
    """Say what was read."""
    first, *rest = found.summary
    return [f"Read {files.name}: {first}", *rest]


def describe_model(network: FittedNetwork, options: Namespace) -> str:
    """Say how the data were analysed."""
    candidates = count(len(network.regulators_), "candidate regulator")
    return f"Method {options.method}, seed {options.seed}, with {candidates}."


def describe_cut(options: Namespace) -> str:
    """Say which edges are accepted."""
    if options.max_fdr is None:
        return f"a probability of {options.min_probability:g} or more"
    return f"a false discovery rate of {options.max_fdr:g}"


def describe_findings(files: Files, accepted: pd.DataFrame, options: Namespace) -> list[str]:
    """Say how many edges passed the cut and, for the built-in data, how many are right."""
    cut = describe_cut(options)
    if accepted.empty:
        sentences = [f"No edge is accepted at {cut}."]
    else:
        new = accepted[~accepted["prior"]]
        which = "them" if len(new) == len(accepted) else f"the {len(new):,} that the prior lacks"
        false = f"the model expects {(1 - new['probability']).sum():,.1f} of {which} to be false"
        verdict = false if len(new) else "none is new to the prior"
        sentences = [f"{count(len(accepted), 'edge')} accepted at {cut}; {verdict}."]
    if files.truth is not None:
        signs = true_signs(accepted, files.truth)
        sentences.append(
            f"Against the true network: {signs.count()} of its {len(files.truth)} edges found, "
            f"{(signs == accepted['sign']).sum()} with the right sign, "
            f"and {count(signs.isna().sum(), 'false edge')}."
        )
    return sentences


def true_signs(edges: pd.DataFrame, truth: pd.DataFrame) -> pd.Series:
    """Return each edge's true sign; NaN where there is no such edge."""
    ends = ["regulator", "target"]
    signs = truth.set_index(ends)["sign"].reindex(pd.MultiIndex.from_frame(edges[ends]))
    return signs.set_axis(edges.index)
