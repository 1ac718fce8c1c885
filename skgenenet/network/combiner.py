"""The one place where evidence becomes an edge's probability and sign.

With t the weight of the dynamics, an edge's log odds are

    t dynamics + (1 - t) (log rate + association + sum of weight x score + mutants)
    + listing + response.

docs/network-model.md explains each term.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, sparse, special

from skgenenet.arrays import Floats, Ints
from skgenenet.dynamics.estimates import EdgeEstimates
from skgenenet.knowledge.prior import Prior
from skgenenet.network.problem import Problem
from skgenenet.network.scores.expression import ExpressionScores
from skgenenet.network.scores.listing import Listings
from skgenenet.network.scores.mutants import mutant_score, weigh_responses
from skgenenet.network.scores.profiles import evenly_spaced
from skgenenet.network.scores.signs import sign_log_odds, sign_score

WEIGHTS = {
    "regulon": 1.2,
    "close targets": 0.25,
    "rivals": -0.45,
    "activity": 0.55,
    "has a regulon": -1.1,
}
# What is learnt rests on about so many pairs.
N_EXAMPLES = 250_000
_TINY, _SIDES = 1e-12, ("left", "right")


class Block(NamedTuple):
    """The (regulator, gene) edges into some genes."""

    probability: Floats
    activates: np.ndarray
    from_dynamics: EdgeEstimates


@dataclass(frozen=True)
class Combiner:
    """All the evidence, and how far each kind counts.

    Attributes
    ----------
    problem : Problem
    dynamics : EdgeEstimates
        Of the measured regulators.
    trust : ndarray of shape (n_regulators, 1)
        The weight of the dynamics; 0 for regulators that are not measured.
    expression : ExpressionScores or None
        None if nothing rests on them.
    listings : Listings
    at_work : sparse array of shape (n_regulators, n_genes)
        The probability that a listed gene follows its regulator's response.
    precision : ndarray of shape (n_listings,)
    weights : dict
    """

    problem: Problem
    dynamics: EdgeEstimates
    trust: Floats
    expression: ExpressionScores | None
    listings: Listings
    at_work: sparse.csc_array
    precision: Floats
    weights: dict[str, float]

    @classmethod
    def fit(
        cls, problem: Problem, dynamics: EdgeEstimates, trust: float, at_work: pd.DataFrame
    ) -> Combiner:
        """Learn how far the listed edges hold, and then the weights from them."""
        candidates, genes = problem.candidates, problem.courses.genes
        by_row = np.float32(trust) * (candidates.positions >= 0)[:, None]
        unrated = candidates.place(problem.prior[problem.prior["probability"].isna()], genes)
        listings, working = Listings.of(unrated), candidates.place(at_work, genes)
        entries = working["probability"].astype(float), (working["regulator"], working["target"])
        model = cls(
            problem,
            dynamics,
            by_row,
            ExpressionScores.of(problem) if (by_row < 1).any() else None,
            listings,
            sparse.csc_array(entries, (len(by_row), len(genes)), np.float32),
            np.full(len(unrated), 0.5),
            WEIGHTS,
        )
        model = replace(model, precision=listings.precision(model._ranks()))
        return replace(model, weights=model._learn_weights())

    def __call__(self, genes: Ints) -> Block:
        """Return the edges into some of the targets, which are positions among the genes."""
        rate, log_odds, dynamics = self._without_listing(genes)
        tables = self._stated, self._listed_odds, self.at_work
        stated, listed, working = (table[:, genes].toarray() for table in tables)
        at = np.nonzero(stated + listed)
        # The sampler has seen the stated probabilities already.
        belief = (1 - self.trust[at[0], 0]) * (_logit(stated[at]) - np.log(rate[at]))
        log_odds[at] += np.where(stated[at] > 0, belief, np.log1p(listed[at] / rate[at]))
        log_odds[at] = np.logaddexp(log_odds[at], _logit(working[at]))
        probability = special.expit(log_odds) * (log_odds > np.log(3 * _TINY))
        prior = self.problem.candidates.prior
        certain = prior.subset(np.isin(prior.probability, (0, 1)) & np.isin(prior.target, genes))
        probability[certain.regulator, genes.searchsorted(certain.target)] = certain.probability
        probability[self.problem.candidates.positions[:, None] == genes] = 0
        return Block(probability, self._sign_log_odds(genes, dynamics) >= 0, dynamics)

    def _without_listing(self, genes: Ints) -> tuple[Floats, Floats, EdgeEstimates]:
        """Return the rates, and the log odds by all evidence that has not seen a pair's listing."""
        targets, base_rate = self.problem.candidates.targets, self.problem.candidates.base_rate
        dynamics = EdgeEstimates(*np.zeros((3, len(self.trust), len(genes)), np.float32))
        rate, log_odds = np.full_like(dynamics.slope, base_rate), np.zeros_like(dynamics.slope)
        if self.expression is not None:
            rate, scores = self.expression(genes, self._real)
            log_odds = np.log(rate) + scores.pop("association")
            log_odds += sum(self.weights[name] * score for name, score in scores.items())
            for row, (ratio, _) in self._mutants.items():
                log_odds[row] += mutant_score(log_odds[row], ratio[genes], len(ratio))
        if self.trust.any():
            is_target = np.isin(genes, targets)
            for table, found in zip(dynamics, self.dynamics, strict=True):
                table[: len(found), is_target] = found[:, targets.searchsorted(genes[is_target])]
            # Dynamics cannot rule out an edge that they have not judged, or are not trusted with.
            floor = (1 - self.trust * is_target) * np.float32(base_rate)
            log_odds += self.trust * (_logit(dynamics.probability + floor) - log_odds)
            rate = np.maximum(rate, self.trust * self._sampled_rate)
        return rate, log_odds, dynamics

    def _sign_log_odds(self, genes: Ints, dynamics: EdgeEstimates) -> Floats:
        """A slope of a quarter, a z-score of 2 and a mutant's response each outweigh a prior."""
        log_odds = self.trust * 10 * (dynamics.probability + 1e-9) * dynamics.slope
        if self.expression is not None:
            static = sign_score(self.expression.signs(genes))
            for row, (_, sign) in self._mutants.items():
                static[row] += 10 * sign[genes]
            log_odds += (1 - self.trust) * static
        return log_odds + self._prior_signs[:, genes]

    def _learn_weights(self) -> dict[str, float]:
        """Fit a logistic regression to the listed edges, with priors at the defaults.

        It counts as far as those edges are real, since a noisy list has patterns of its own.
        """
        if not (self.expression and (regulons := self.expression.regulons)):
            return WEIGHTS
        member, named = self.expression.member, self.expression.named
        genes = evenly_spaced(np.flatnonzero(regulons.examined > 0.5), N_EXAMPLES // len(named) + 1)
        rate, scores = self.expression(genes, self._real)
        label = np.zeros_like(rate)
        label[named] = member[:, genes].toarray()
        # Where nothing of a regulon is left, a pair is here only because it is listed.
        used = scores["has a regulon"] > 0.01
        x, y = np.array([scores[name][used] for name in WEIGHTS], float), label[used]
        offset = np.log(rate[used]) + scores["association"][used]
        default = np.array([*WEIGHTS.values()])

        def loss(weights: Floats) -> tuple[float, Floats]:
            score, moved = offset + weights @ x, weights - default
            misfit = np.sum(np.logaddexp(0, score) - y * score) + moved @ moved / 2
            return misfit, x @ (special.expit(score) - y) + moved

        best = optimize.minimize(loss, default, jac=True, method="L-BFGS-B").x
        best = default + (self._real.sum() / member.sum()) ** 2 * (best - default)
        return dict(zip(WEIGHTS, best.tolist(), strict=True))

    def _ranks(self) -> Floats:
        """Rank each listing among its regulator's pairs with listed genes, or else with all."""
        regulator, target = self.listings[:2]
        if not len(target):
            return np.zeros(0)
        genes = np.union1d(target, self._reference)
        log_odds = self._without_listing(genes)[1]
        reference = np.sort(log_odds[:, genes.searchsorted(self._reference)], axis=1)
        own, ranks = log_odds[regulator, genes.searchsorted(target)], np.empty(len(target))
        for row, at in pd.Series(regulator).groupby(regulator).indices.items():
            ranks[at] = np.mean([reference[row].searchsorted(own[at], x) for x in _SIDES], axis=0)
        ranks /= reference.shape[1]
        # Trusted dynamics say nothing of the genes that they left out.
        is_judged = np.isin(target, self.problem.candidates.targets) | (self.trust.max() < 0.5)
        return np.where(is_judged, ranks, np.nan)

    @cached_property
    def _reference(self) -> Ints:
        genes = self.problem.candidates.targets
        if self.trust.max() < 0.5 and self.expression and self.expression.regulons:
            genes = np.flatnonzero(self.expression.regulons.examined > 0.5)
        return genes

    @cached_property
    def _sampled_rate(self) -> np.floating:
        return self.dynamics.probability.mean()

    @cached_property
    def _stated(self) -> sparse.csc_array:
        prior = self.problem.candidates.listed
        return self._table(prior, np.nan_to_num(prior.probability))

    @cached_property
    def _prior_signs(self) -> sparse.csc_array:
        return self._table(prior := self.problem.candidates.listed, sign_log_odds(prior))

    @cached_property
    def _listed_odds(self) -> sparse.csc_array:
        odds = self.precision / (1 - self.precision) * self.listings.odds
        return self.listings.table(odds, self.at_work.shape)

    @cached_property
    def _real(self) -> sparse.csr_array:
        """Each listed edge's probability before its own evidence."""
        unrated = self.listings.table(self.precision, self.at_work.shape).minimum(1)
        return (self._stated + unrated - unrated * (self._stated > 0)).tocsr()

    @cached_property
    def _mutants(self) -> dict[int, tuple[Floats, Floats]]:
        problem, candidates = self.problem, self.problem.candidates
        courses, responses, scale = problem.courses, problem.responses, problem.preparation.scale
        strains = responses.single_mutants(courses, candidates.regulator_names(courses.genes))
        return {
            row: weigh_responses(strains[row], candidates.positions[row], responses, scale)
            for row in np.flatnonzero(strains.any(axis=1)).tolist()
        }

    def _table(self, prior: Prior, values: Floats) -> sparse.csc_array:
        return sparse.csc_array((values, (prior.regulator, prior.target)), self.at_work.shape, "f")


def _logit(probability: Floats) -> Floats:
    """Return log odds that are finite in single precision."""
    return special.logit(np.clip(probability, _TINY, 1 - 1e-7))
