"""Which regulators explain why their targets respond more than other genes do.

A gene responds for reasons of its own, with odds 1, or through one of its regulators, with odds
`reach` x the edge's odds. A regulator's reach is 0 unless it is active. Its evidence is the
likelihood ratio over its targets, with each edge's switch summed out.

Regulators are then selected one at a time, so that one whose evidence is borrowed from another's
targets is not called. One that could nearly have taken a selected one's place joins its group.
"""

from typing import NamedTuple

import numpy as np

from skgenenet.activity.own_gene import response_log_ratio
from skgenenet.activity.regulons import Regulons
from skgenenet.arrays import Bools, Floats, Ints

REACHES = np.geomspace(0.015, 3, 7).astype(np.float32)
# Selection stops below this log Bayes factor.
MIN_EVIDENCE = 3.0
# A regulator is a selected one's rival if it had this share of its evidence, from the same targets.
RIVAL_SHARE = 0.7
MAX_SELECTED = 60
# Genes with many regulators respond more often, in either direction, whichever is active. So much
# of that is put down to their own reasons; the rest is left for the regulators to explain.
BACKGROUND_SHARE = 0.5
BACKGROUND_ODDS = np.r_[0, np.geomspace(0.002, 0.5, 9)].astype(np.float32)


class Attribution(NamedTuple):
    """The evidence that each regulator is active. An axis of length 2 is up and down.

    Attributes
    ----------
    alone : ndarray of shape (2, n_contrasts, n_regulators)
        The log Bayes factor plus the log prior odds, with no other regulator active.
    beyond : ndarray of shape (2, n_contrasts, n_regulators)
        The same, given the regulators that were selected before it, or before its group.
    reach : ndarray of shape (2, n_contrasts, n_regulators)
        The likeliest, with no other regulator active; 0 in the less likely direction.
    selected : list of int
    group : ndarray of shape (n_regulators,)
        The selected regulator whose targets gave it most of its evidence; or else itself.
    is_rival : ndarray of shape (n_regulators,)
        Whether it could nearly have taken that one's place.
    """

    alone: Floats
    beyond: Floats
    reach: Floats
    selected: list[int]
    group: Ints
    is_rival: Bools

    def edge_probability(self, regulons: Regulons, gene_ratio: Floats) -> Floats:
        """Return the (contrast, edge) probability that a target follows its active regulator."""
        odds = self.reach[..., regulons.regulator] * edge_ratios(regulons, gene_ratio)
        return 1 - 1 / (1 + regulons.odds * odds.sum(axis=0))


def edge_ratios(regulons: Regulons, gene_ratio: Floats) -> Floats:
    """Return the (direction, contrast, edge) likelihood ratio for an edge that is at work."""
    ratio = gene_ratio[..., regulons.target]
    return regulons.activating * ratio + (1 - regulons.activating) * ratio[::-1]


def attribute(
    regulons: Regulons, gene_ratio: Floats, log_prior: Floats, own_gene: Ints
) -> Attribution:
    """Weigh all regulators, given the genes' `Responses.ratio` and the regulators' prior odds."""
    odds, target, sizes = regulons.odds, regulons.target, np.diff(regulons.bounds)
    weighted = odds * edge_ratios(regulons, gene_ratio)
    # Each gene's likelihood ratio is numerator / denominator, given the selected regulators.
    numerator, denominator = _background(regulons, gene_ratio)

    def log_likelihoods(chosen: Bools) -> Floats:
        """Return the (reach, direction, contrast, regulator) gains from adding each of these."""
        edges, starts = chosen[regulons.regulator], sizes[chosen].cumsum() - sizes[chosen]
        gain = weighted[..., edges] / numerator[:, target[edges]]
        cost = odds[edges] / denominator[:, target[edges]]
        terms = (np.log((1 + reach * gain) / (1 + reach * cost)) for reach in REACHES)
        return np.array([np.add.reduceat(x, starts, axis=-1) for x in terms])

    table = log_likelihoods(np.ones(len(sizes), bool))
    alone, first_reach = log_mean_exp(table, 0), _likeliest_reach(table)
    from_mrna = response_log_ratio(gene_ratio, own_gene, log_mean_exp(alone, 1) + log_prior)
    log_prior = (log_prior + from_mrna)[:, None]
    alone = alone + log_prior
    beyond, reach, first = alone.copy(), first_reach.copy(), log_mean_exp(alone, (0, 1))
    total, is_open, selected = first.copy(), first > MIN_EVIDENCE, list[int]()
    group, largest_loss, is_rival = np.arange(len(sizes)), 0 * first, np.zeros(len(sizes), bool)
    while is_open.any() and len(selected) < MAX_SELECTED:
        selected.append(best := np.flatnonzero(is_open)[total[is_open].argmax()])
        is_open[best], group[best], own = False, best, slice(*regulons.bounds[best : best + 2])
        numerator[:, target[own]] += (reach[..., [best]] * weighted[..., own]).sum(axis=0)
        denominator[:, target[own]] += reach[..., [best]].sum(axis=0) * odds[own]
        if not len(others := np.flatnonzero(is_open)):
            break
        table = log_likelihoods(is_open)
        evidence = log_mean_exp(table, 0) + log_prior[..., others]
        loss = total[others] - log_mean_exp(evidence, (0, 1))
        rivals = (total[others] > RIVAL_SHARE * total[best]) & (loss > total[others] / 2)
        group[others[rivals | (loss > largest_loss[others])]] = best
        largest_loss[others] = np.maximum(largest_loss[others], loss)
        is_rival[others], rest = rivals, others[~rivals]
        beyond[..., rest], reach[..., rest] = (
            evidence[..., ~rivals],
            _likeliest_reach(table)[..., ~rivals],
        )
        total[rest] -= loss[~rivals]
        is_open &= ~is_rival & (total > MIN_EVIDENCE)
    group = np.where(is_rival | (total < first / 2), group, np.arange(len(group)))
    return Attribution(alone, beyond, first_reach, selected, group, is_rival)


def _background(regulons: Regulons, gene_ratio: Floats) -> tuple[Floats, Floats]:
    """Return the numerator and denominator of each gene's likelihood ratio, with none active."""
    in_degree = np.bincount(regulons.target, minlength=regulons.n_genes)
    excess, either = np.sqrt(in_degree.clip(1), dtype=np.float32) - 1, gene_ratio.mean(axis=0)
    odds = BACKGROUND_ODDS[:, None, None] * excess[excess > 0]
    fit = np.log((1 + odds * either[:, excess > 0]) / (1 + odds)).sum(axis=2)
    odds = BACKGROUND_SHARE * BACKGROUND_ODDS[fit.argmax(axis=0), None] * excess
    return 1 + odds * either, 1 + odds


def log_mean_exp(values: Floats, axis: int | tuple[int, ...]) -> Floats:
    """Average Bayes factors that are given as logarithms."""
    highest = values.max(axis, keepdims=True)
    return np.log(np.exp(values - highest).mean(axis)) + highest.squeeze(axis)


def _likeliest_reach(table: Floats) -> Floats:
    """Reduce (reach, direction, ...) log likelihoods; 0 unless that direction is likeliest."""
    best = table.max(axis=0)
    return REACHES[table.argmax(axis=0)] * ((best > 0) & (best > best[::-1]))
