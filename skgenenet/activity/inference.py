"""From comparisons to each regulator's evidence and FDR, and to what the data say of the edges."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import optimize, stats

from skgenenet.activity.attribution import (
    Attribution,
    edge_ratios,
    log_mean_exp,
)
from skgenenet.activity.experiment import Comparison
from skgenenet.activity.regulons import Regulons
from skgenenet.arrays import Bools, Floats, Ints

CALLED = 0.05
# By chance, a Bayes factor passes x with a probability under 1 / x. With shuffled genes it was
# 0.003 to 0.03 times that, in real and simulated studies. Without replicates, the chance
# fluctuations that a regulator's targets share cannot be told from a response, so 1 / x is used.
NULL_TAIL, UNREPLICATED_TAIL = 0.03, 1.0


def summarise(
    found: Attribution, between_samples: Floats, has_replicates: bool, tested: Bools
) -> pd.DataFrame:
    """Return the `direction`, `evidence`, `p_value`, `fdr` and `group` of each tested regulator.

    A call needs both kinds of evidence in one contrast and direction: that the targets stand out
    from other genes, and the p-values `between_samples`.
    """
    # What a stronger regulator explains too counts half.
    evidence = log_mean_exp((found.alone + found.beyond) / 2, 1)
    tail = NULL_TAIL if has_replicates else UNREPLICATED_TAIL
    between_genes = found.beyond.shape[1] * tail * np.exp(-found.beyond.clip(np.log(tail)))
    direction = evidence.argmax(axis=0)
    own = direction, slice(None), np.arange(len(direction))
    between_genes, between_samples = 2 * between_genes[own], 2 * between_samples[own]
    is_counted = tested & ~found.is_rival
    p_values = np.maximum(between_genes, between_samples).min(axis=1)
    if has_replicates:
        fdr = _adjusted(p_values, is_counted)
    else:  # The noise is known too roughly for its far tail, so only the best are held against it.
        fdr = _adjusted(between_genes.min(axis=1), is_counted)
        at_best = between_samples[own[2], between_genes.argmin(axis=1)]
        fdr = np.maximum(
            fdr, np.where(fdr < CALLED, _adjusted(at_best, is_counted & (fdr < CALLED)), 0)
        )
    table = pd.DataFrame(
        {
            "direction": 1 - 2 * direction,
            "evidence": evidence.max(axis=0).astype(float),
            "p_value": p_values,
            "fdr": fdr,
            "group": found.group,
        }
    )
    return table[tested].sort_values("evidence", ascending=False, kind="stable")


def _adjusted(p_values: Floats, is_counted: Bools) -> Floats:
    """Adjust as Benjamini and Hochberg do, in which only some of the tests count as discoveries."""
    if not is_counted.any():
        return np.ones(len(p_values))
    ordered = np.sort(p_values[is_counted].clip(0, 1))
    adjusted = np.r_[stats.false_discovery_control(ordered), 1]
    place = ordered.searchsorted(p_values)
    return np.minimum(
        adjusted[place], p_values * len(ordered) / np.minimum(place + 1, len(ordered))
    )


def learn_odds(regulons: Regulons, seen: Iterable[tuple[Comparison, Attribution]]) -> Regulons:
    """Learn what an edge's support and source say of it, from the regulators that were selected."""
    edges, ratios, log_reaches = [], [], []
    for comparison, found in seen:
        ratio = edge_ratios(regulons, comparison.responses.ratio)
        for regulator in found.selected:
            best = np.unravel_index(found.alone[..., regulator].argmax(), ratio.shape[:2])
            edges.append(np.arange(*regulons.bounds[regulator : regulator + 2]))
            ratios.append(ratio[*best, edges[-1]])
            log_reaches.append(np.log(found.reach[*best, regulator] + 1e-3))
    if not edges:
        return regulons
    owner = np.repeat(np.arange(len(edges)), list(map(len, edges)))
    coefficients = _maximise(
        regulons, np.concatenate(edges), np.concatenate(ratios), owner, log_reaches
    )
    return replace(regulons, coefficients=coefficients)


def _maximise(regulons: Regulons, edges: Ints, ratio: Floats, owner: Ints, start: list) -> Floats:
    """Return the likeliest coefficients of the odds, with a reach for each `owner` of edges."""
    listings = np.flatnonzero(np.isin(regulons.edge, edges))
    distinct, place = np.unique(edges, return_inverse=True)
    features, edge = regulons.features[listings], distinct.searchsorted(regulons.edge[listings])
    usual = regulons.offset[listings] + features @ regulons.coefficients
    usual += np.log(regulons.odds[distinct] / np.bincount(edge, np.exp(usual)))[edge]
    features = (features - features.mean(axis=0)) * regulons.coefficient_std
    n = features.shape[1]

    def loss(parameters: Floats) -> tuple[float, Floats]:
        listed = np.exp(usual + features @ parameters[:n])
        total = np.bincount(edge, listed)
        odds = total[place] * np.exp(parameters[n:])[owner]
        slope = odds * ratio / (1 + odds * ratio) - odds / (1 + odds)
        by_listing = listed * (np.bincount(place, slope) / total)[edge]
        gradient = np.r_[parameters[:n] - by_listing @ features, -np.bincount(owner, slope)]
        gain = (np.log1p(odds * ratio) - np.log1p(odds)).sum()
        return parameters[:n] @ parameters[:n] / 2 - gain, gradient

    first = np.r_[np.zeros(n), start]
    bounds = [(-12, 12)] * len(first)
    best = optimize.minimize(loss, first, jac=True, bounds=bounds, options={"ftol": 1e-5}).x
    return regulons.coefficients + regulons.coefficient_std * best[:n]


def learn_loadings(
    regulons: Regulons, before: Floats, seen: list[tuple[Comparison, Attribution, pd.DataFrame]]
) -> Floats:
    """Return each edge's weight in an activity, given the responses to the called regulators.

    A target then counts by how surely and how far it follows. The unit stays that of the loadings
    `before`: either way, an activity is the regulator's effect projected on those.
    """
    first, second, total = (
        np.zeros(len(before)),
        np.zeros(len(before)),
        np.zeros(len(regulons.names)),
    )
    for comparison, found, table in seen:
        is_called = np.isin(regulons.regulator, table.index[table["fdr"] < CALLED])
        probability = found.edge_probability(regulons, comparison.responses.ratio) * is_called
        effect = probability * comparison.responses.mean[:, regulons.target]
        activity = regulons.sums(before * effect)
        first += (effect * activity[:, regulons.regulator]).sum(axis=0)
        second += (probability * activity[:, regulons.regulator] ** 2).sum(axis=0)
        total += (activity**2).sum(axis=0)
    # The expected loading, and the probability that it is not 0.
    mean, probability = (x / (total[regulons.regulator] + 1e-30) for x in (first, second))
    length = regulons.sums(mean**2 / (probability + 1e-12))[regulons.regulator]
    weights = mean / (length + 1e-30)
    # Weak targets are seldom sure, so the size is taken from all targets if that is more.
    changes = np.vstack([np.zeros(regulons.n_genes), *(x.responses.mean for x, *_ in seen)]).T
    learnt, plain = (regulons.matrix(x) @ changes for x in (weights, before))
    factor = np.maximum(np.vecdot(learnt, plain) / (np.vecdot(learnt, learnt) + 1e-30), 1)
    return np.where(length > 0, weights * factor[regulons.regulator], before)
