"""The report's sentences: how much the data decide, what to do next, and the methods."""

import pandas as pd

from skgenenet.base.messages import SCALE_WORDS, count
from skgenenet.network.fitted import FittedNetwork

# From so many genes, time courses alone seldom decide.
MANY_GENES = 1000
FEW_SERIES = 3
LIMITS = [
    "A probability is the model's belief, given these data. On simulated data, edges above 0.9 "
    "are true more than nine times in ten.",
    "On genome-wide data, genes that cannot be regulators check the probabilities. A small panel "
    "has no such controls, and a cause that was not measured can look like an edge there.",
    "An edge means that one gene's level helps to predict the other's change. It need not mean "
    "direct binding, and a missing edge is no evidence of absence.",
    "Forecasts and knockouts rest on the same edges, and take the model beyond the data.",
]
REFERENCES = [
    "[1] Wernisch L. Analysing gene expression data using Gaussian Processes.",
    "[2] Tipping ME, Bishop CM (1999). Probabilistic principal component analysis. Journal of the "
    "Royal Statistical Society B 61, 611-622.",
]


def describe_evidence(network: FittedNetwork, edges: pd.DataFrame) -> list[str]:
    """Say how much of the network these data decide, and what the edges rest on."""
    modelled = network.targets_.drop(list(network.excluded_), errors="ignore")
    best = edges.drop_duplicates("target").set_index("target")["probability"]
    best = best.reindex(modelled, fill_value=0)
    n_likely, n_sure = (best > 0.5).sum(), (best > 0.9).sum()
    if n_likely:
        sentences = [
            f"For {n_likely:,} of {count(len(best), 'gene')}, a regulator is more likely than not. "
            f"For {n_sure:,}, one has a probability above 0.9."
        ]
    else:
        sentences = [
            "These data decide no edge: none is more likely than not. The likeliest has a "
            f"probability of {best.max():.2f}. Read the lists below as leads to test."
        ]
    if edges["prior"].any():
        likely = edges["probability"] > 0.5
        n_known = (likely & edges["prior"]).sum()
        sentences.append(
            f"Of the edges above 0.5, {likely.sum() - n_known:,} are new findings, and "
            f"{n_known:,} are in your prior."
        )
    if (weight := network.dynamics_weight_) < 0.995:
        sentences.append(
            f"The edges rest to {weight:.0%} on the time courses. The rest comes from any prior or "
            "mutants, and from co-expression, which cannot tell cause from effect."
        )
    return sentences


def advise(network: FittedNetwork, n_prior: int) -> list[str]:
    """Say what would sharpen this network most."""
    advice, samples = [], network.samples_
    is_wide = len(network.genes_) >= MANY_GENES
    if is_wide and len(network.regulators_) == len(network.genes_):
        advice.append(
            "List the transcription factors with --regulators. The other genes then serve as "
            "negative controls."
        )
    if (is_wide or network.dynamics_weight_ < 0.5) and not n_prior:
        advice.append(
            "Give known targets, ChIP peaks or motifs with --prior. With data like these, that "
            "helps more than any further samples."
        )
    if samples.dropna(subset="time")["series"].nunique() < FEW_SERIES and not is_wide:
        advice.append("Add time series under other conditions; they teach more than replicates.")
    if (network.convergence_ > 0.5).mean() > 0.1:
        advice.append("Run again with more --sweeps: the sampler's chains still disagree.")
    return advice


def describe_methods(
    network: FittedNetwork, version: str, cut: str, has_mutants: bool, n_prior: int
) -> str:
    """Return a paragraph for the methods section of a paper."""
    settings, samples = network.get_params(), network.samples_
    n_aside, weight = (samples["set_aside"] != "").sum(), network.dynamics_weight_
    unit = "pool" if settings["single_cell"] else "sample"
    sentences = [
        f"A gene regulatory network was inferred with skgenenet {version} from "
        f"{count(len(samples), unit)}{' of single cells' * settings['single_cell']}, for "
        f"{count(len(network.targets_), 'target gene')} and "
        f"{count(len(network.regulators_), 'candidate regulator')}.",
        f"Values were treated as {SCALE_WORDS[network.scale_]}"
        + (", and a size factor was removed from each sample." * _has_size_factors(network) or "."),
    ]
    if n_aside or network.excluded_:
        sentences.append(
            f"Quality checks set aside {count(n_aside, unit)} and "
            f"{count(len(network.excluded_), 'gene')}."
        )
    if settings["method"] == "map":
        sentences.append(
            "Each gene's next level was regressed on the regulators' levels by a Gaussian process "
            "with a linear plus squared-exponential kernel, and regulators were chosen by "
            "automatic relevance determination [1]."
        )
    elif weight > 0:
        sentences.append(
            "Each gene was modelled as relaxing towards a level set by a few regulators, with "
            "process and measurement noise, extending the approach of [1]. The posterior over its "
            f"regulators was sampled by Markov chain Monte Carlo ({network.n_sweeps_} sweeps)."
        )
    if weight < 1:
        sentences.append(
            f"The time courses were given a weight of {weight:.2f}, and the rest went to "
            + (
                "the covariation between cells."
                if settings["single_cell"]
                else "co-expression, after whitening by probabilistic principal component "
                "analysis [2]."
            )
        )
    if has_mutants:
        sentences.append("Perturbed genes were treated as set by the experimenter.")
    if n_prior:
        sentences.append(
            f"A prior of {count(n_prior, 'edge')} was included, and regulators' activities were "
            "estimated from their targets in it."
        )
    return " ".join([*sentences, f"Edges were accepted at {cut}."])


def _has_size_factors(network: FittedNetwork) -> bool:
    return bool((network.samples_["size_factor"] != 1).any())
