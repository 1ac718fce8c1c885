"""Which edges are possible, and what is believed of them beforehand."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from skgenenet.arrays import Bools, Floats, Ints
from skgenenet.base.messages import count, listing
from skgenenet.exceptions import PriorWarning
from skgenenet.knowledge.prior import Prior, translate_names
from skgenenet.study.courses import TimeCourses
from skgenenet.study.names import GeneNames
from skgenenet.study.tables import as_labels

MAX_KNOWN_PARENTS = 50
WIDE, GENOME_WIDE, MIN_SHARE = 1000, 3000, 0.02
# A regulator whose own level says nothing needs so many prior targets, to show its activity.
MIN_REGULON = 3
_TRANSLATE = "An annotation (--annotation) translates between kinds of name."


@dataclass(frozen=True)
class Candidates:
    """The possible regulators and targets, and the user's prior.

    Attributes
    ----------
    regulators, targets : ndarray
        Their positions among the modelled genes. The targets are in rising order.
    profile : ndarray of shape (n_genes,)
        A number that genes with identical profiles share.
    prior : Prior
        It numbers `regulators` first, and then `unmeasured`.
    unmeasured : tuple
        The names of the regulators that are not modelled, but have mutants or prior targets.
    """

    regulators: Ints
    targets: Ints
    profile: Ints
    prior: Prior
    unmeasured: tuple = ()

    @cached_property
    def stated(self) -> Prior:
        """The prior edges that have a probability and a modelled regulator."""
        prior = self.prior
        return prior.subset(~np.isnan(prior.probability) & (prior.regulator < len(self.regulators)))

    @cached_property
    def listed(self) -> Prior:
        """The prior edges that are not excluded."""
        return self.prior.subset(self.prior.probability != 0)

    @cached_property
    def positions(self) -> Ints:
        """Every regulator's position among the modelled genes; -1 if it is not measured."""
        return np.r_[self.regulators, np.full(len(self.unmeasured), -1)]

    @property
    def base_rate(self) -> float:
        """The share of pairs that are edges, if a gene has about one regulator that data reveal."""
        return 1 / (len(self.positions) + 10)

    def place(self, edges: pd.DataFrame, genes: pd.Index) -> pd.DataFrame:
        """Return the edges that are candidates, with positions for the names of their ends."""
        regulator = self.regulator_names(genes).get_indexer(edges["regulator"].astype(object))
        target = genes.astype(object).get_indexer(edges["target"].astype(object))
        usable = (regulator >= 0) & (target >= 0) & (self.positions[regulator] != target)
        return edges.assign(regulator=regulator, target=target)[usable]

    def regulator_names(self, genes: pd.Index) -> pd.Index:
        """Return the names of the regulators, measured or not, given those of the genes."""
        return pd.Index([*genes[self.regulators], *self.unmeasured], dtype=object)

    @property
    def most_expected_parents(self) -> int:
        """The largest number of regulators that the user's beliefs lead any gene to expect."""
        expected = np.bincount(self.stated.target, self.stated.probability, minlength=1).max()
        return min(round(expected), MAX_KNOWN_PARENTS)

    def beliefs(self, targets: Ints) -> Floats:
        """Return the (target, regulator) prior probabilities of sorted targets; NaN if unknown.

        A gene's copy says no more about it than the gene itself, so it is no candidate either.
        """
        table = np.where(self.profile[targets, None] == self.profile[self.regulators], 0.0, np.nan)
        here = self.stated.subset(np.isin(self.stated.target, targets))
        table[np.searchsorted(targets, here.target), here.regulator] = here.probability
        return table

    def without_edges(self) -> Candidates:
        """Return the same targets with a single regulator, whose edges are all excluded."""
        zeros = np.zeros(len(self.targets), int)
        excluded = Prior(zeros, self.targets, zeros.astype(float), zeros)
        return Candidates(self.targets[:1], self.targets, self.profile, excluded)

    def for_sampler(self) -> Candidates:
        """Leave out what the methods do not read, which would be sent to every worker."""
        return Candidates(self.regulators, self.targets, self.profile, self.stated)


def choose_targets(
    genes: pd.Index, targets: Any, names: GeneNames
) -> tuple[pd.Index, list[Warning]]:
    """Return the listed targets that the data hold, and a note on those that they lack."""
    if targets is None:
        return genes, []
    listed = _listed(targets, names)
    absent = listed[~listed.isin(genes)]
    if len(absent) == len(listed):
        raise ValueError(
            f"None of the targets ({listing(listed, 3)}) is among the genes ({listing(genes, 3)})."
        )
    return genes[genes.isin(listed)], _note("These targets are not in the data", absent)


def choose_regulators(
    courses: TimeCourses, regulators: Any, prior: pd.DataFrame, names: GeneNames
) -> tuple[pd.Index, list[Warning]]:
    """Return the listed regulators that the data or the prior hold, and notes on the others.

    Without a list, every gene may regulate; but in a genome-wide table with a prior, only the
    prior's regulators and the perturbed genes.
    """
    genes, perturbed = courses.genes, courses.perturbations.genes
    notes = []
    if len(prior) and not prior["target"].isin(genes).any():
        raise _no_edge(prior, genes, names.label)
    # A regulator that the user listed is wanted, however few its targets.
    with_regulons = _with_regulons(prior, genes, MIN_REGULON if regulators is None else 1)
    # Under a name that the annotation lacks, a measured gene could pass for an unmeasured one.
    unknown = names.unknown(with_regulons)
    in_prior = [*with_regulons[~with_regulons.isin(unknown)], *perturbed]
    if regulators is not None:
        listed = _listed(regulators, names)
    else:
        chosen = genes[genes.isin(prior["regulator"][prior["probability"] != 0])]
        if len(genes) < GENOME_WIDE or not (len(chosen) or len(with_regulons)):
            chosen = genes
        listed = pd.Index([*chosen, *in_prior], dtype=object).unique()
        if len(chosen) < len(genes):
            cause = (
                f"Only the prior's regulators and any perturbed genes may regulate: {len(listed):,}"
            )
            notes.append(f"{cause}. For others, give a list of regulators (--regulators).")
    unmeasured = listed[~listed.isin(genes) & listed.isin(in_prior)]
    absent = listed[~listed.isin(genes) & ~listed.isin(in_prior)]
    n_found = len(listed) - len(absent)
    # A panel, or a choice of variable genes, lacks most regulators for good reason.
    is_wide = len(genes) >= GENOME_WIDE or (len(genes) >= WIDE and n_found < MIN_SHARE * len(genes))
    if is_wide and 0 < n_found < len(absent):
        raise ValueError(
            f"Only {n_found:,} of the {len(listed):,} regulators are among the {len(genes):,} "
            f"genes, so the names may be of another kind: the list has {listing(absent, 3)}, and "
            f"the data have {listing(genes, 3)}. {_TRANSLATE} If the rest were left out on "
            "purpose, list only those in the data."
        )
    if not n_found:
        raise ValueError(
            f"None of the regulators ({listing([*listed, *unknown], 3)}) is among the genes "
            f"({listing(genes, 3)}). {_TRANSLATE}"
        )
    measured = genes[genes.isin(listed)]
    return (measured.append(unmeasured) if len(unmeasured) else measured), [
        *map(PriorWarning, notes),
        *_note("These regulators are not in the data", names.label(absent)),
        *_note(
            "These regulators of the prior are absent from the data and the annotation, so they "
            "are left out",
            [name for name in unknown if regulators is None and name not in perturbed],
        ),
        *_note(
            "These perturbed genes are not among the regulators, so they get no edges",
            names.label(perturbed[~perturbed.isin(listed)]),
        ),
    ]


def _listed(genes: Any, names: GeneNames) -> pd.Index:
    return pd.Index(translate_names(as_labels(genes), names), dtype=object).unique()


def _note(cause: str, names: Collection) -> list[Warning]:
    return [PriorWarning(f"{cause}: {listing(names)}.")] if len(names) else []


def _with_regulons(prior: pd.DataFrame, genes: pd.Index, least: int) -> pd.Index:
    """Return the regulators that the prior gives enough targets among these genes."""
    sizes = prior["regulator"][
        prior["target"].isin(genes) & (prior["probability"] != 0)
    ].value_counts(sort=False)
    return pd.Index(sizes.index[sizes >= least].tolist())


def find_candidates(
    courses: TimeCourses,
    regulators: pd.Index,
    targets: pd.Index,
    table: pd.DataFrame,
    names: GeneNames,
    silent: Collection = (),
) -> tuple[Candidates, list[Warning]]:
    """Place the regulators, targets and prior among the modelled genes; note what does not fit.

    A regulator whose gene is `silent` is not read from its targets, unless an edge is stated.
    """
    modelled, label = courses.genes, names.label
    positions, target_positions = (np.flatnonzero(modelled.isin(x)) for x in (regulators, targets))
    target_positions = target_positions[courses.is_judged[target_positions]]
    if not len(target_positions):
        raise ValueError(f"No target varies enough to be modelled: {listing(label(targets))}.")
    have_regulons = regulators.isin(_with_regulons(table, modelled, 1))
    stated = table["regulator"][table["probability"] > 0]
    have_regulons &= ~regulators.isin(silent) | regulators.isin(stated)
    have_evidence = have_regulons | regulators.isin(courses.perturbations.genes)
    unmeasured = regulators[~regulators.isin(modelled) & have_evidence]
    if not len(positions) + len(unmeasured):
        raise ValueError(
            f"No regulator varies enough to be modelled: {listing(label(regulators))}."
        )
    active = pd.Index([*modelled[positions], *unmeasured], dtype=object)
    source = active.get_indexer(pd.Index(table["regulator"], dtype=object))
    target = modelled.get_indexer(pd.Index(table["target"], dtype=object))
    usable = (source >= 0) & (target >= 0) & (table["regulator"] != table["target"]).to_numpy()
    prior = Prior(source, target, table["probability"].to_numpy(), table["sign"].to_numpy()).subset(
        usable
    )
    if len(table) and not usable.any():
        raise _no_edge(table, modelled, label)
    notes = _unusable(table, source < 0, target < 0, ~usable, label) + _note(
        "These regulators are flat or not measured, so their activities come from their "
        "targets in the prior",
        label(regulators[~regulators.isin(modelled) & have_regulons]),
    )
    n_known = np.bincount(prior.target[prior.probability == 1], minlength=1)
    if n_known.max() > MAX_KNOWN_PARENTS:
        raise ValueError(
            f"The prior gives {label([modelled[n_known.argmax()]])[0]} {n_known.max()} certain "
            f"regulators; the limit is {MAX_KNOWN_PARENTS}. A database's edges hold in some cells "
            "only: leave the probability out, and how far they hold here is learnt."
        )
    # Adding 0 turns -0 into 0.
    profiles = np.array([gene.tobytes() for gene in courses.values.T.round(7) + 0], object)
    profile = pd.factorize(profiles)[0]
    return Candidates(positions, target_positions, profile, prior, tuple(unmeasured)), notes


def _unusable(
    table: pd.DataFrame, no_regulator: Bools, no_target: Bools, lost: Bools, label: Callable
) -> list[Warning]:
    """Count the ignored edges by cause, and name the genes that cost the most."""
    causes = []
    for end, rows, cause in [
        ("regulator", no_regulator, "from a gene that is not among the modelled regulators"),
        ("target", no_target & ~no_regulator, "to a gene that is absent or not modelled"),
        ("target", lost & ~no_regulator & ~no_target, "from a gene to itself"),
    ]:
        if rows.any():
            genes = label(table[end][rows].value_counts().index)
            causes.append(f"{rows.sum():,} {cause} ({listing(genes, 3)})")
    share = f"{lost.sum():,} of {count(len(table), 'prior edge')} cannot be used"
    return [PriorWarning(f"{share}: {'; '.join(causes)}.")] if causes else []


def _no_edge(table: pd.DataFrame, genes: pd.Index, label: Callable) -> ValueError:
    ends = zip(label(table["regulator"]), label(table["target"]), strict=True)
    return ValueError(
        "No prior edge joins a regulator and another modelled gene: the prior has "
        f"{listing(map(' -> '.join, ends), 3)}, and the data have {listing(genes, 3)}. {_TRANSLATE}"
    )
