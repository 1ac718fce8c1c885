"""The first stage of a fit: everything that is decided before any edge is inferred."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skgenenet.arrays import Bools, Floats
from skgenenet.base.messages import count, listing, sample_name
from skgenenet.dynamics.model.settings import Settings
from skgenenet.dynamics.responses import Responses
from skgenenet.exceptions import DataWarning, EvidenceWarning, FewSamplesWarning
from skgenenet.knowledge.candidates import (
    Candidates,
    choose_regulators,
    choose_targets,
    find_candidates,
)
from skgenenet.knowledge.prior import as_prior, distinct_edges
from skgenenet.measurement.cells import Cells, Pools, looks_like_cells
from skgenenet.measurement.mutants import unmoved_genes
from skgenenet.measurement.preparation import DataQuality, Preparation, prepare_measurements
from skgenenet.network.data.covariation import Covariation
from skgenenet.network.data.limits import check_size
from skgenenet.network.data.repeats import find_repeats
from skgenenet.study.courses import TimeCourses
from skgenenet.study.names import GeneNames

FEW_STEPS = 30


class Problem(NamedTuple):
    """What a method is given, and the way back to the user's labels and units.

    Attributes
    ----------
    genes, regulators, targets : pandas.Index
        All of them, modelled or not.
    preparation : Preparation
    courses : TimeCourses
        The series and steady states of the modelled genes, in the model's units.
    samples : ndarray of shape (n_samples, n_modelled)
        The same for every usable sample, with gaps filled; or for small groups of similar cells.
    responses : Responses
    quality : DataQuality
    candidates : Candidates
    notes : list of Warning
        What the user should know of how the data were read.
    cells : Covariation or None
        If the samples are pools of single cells.
    may_be_cells : bool
        Whether the samples look like single cells, which were not declared.
    names : GeneNames
    prior : DataFrame
        From `as_prior`, whether its edges are usable or not.
    """

    genes: pd.Index
    regulators: pd.Index
    targets: pd.Index
    preparation: Preparation
    courses: TimeCourses
    samples: Floats
    responses: Responses
    quality: DataQuality
    candidates: Candidates
    notes: list[Warning]
    cells: Covariation | None
    may_be_cells: bool
    names: GeneNames
    prior: pd.DataFrame


def prepare(
    given: TimeCourses,
    method: str,
    scale: str,
    listed_regulators: Any,
    listed_targets: Any,
    prior: Any,
    names: GeneNames,
    settings: Settings,
    pooled: tuple[Cells, Pools] | None,
    is_copy: Bools,
) -> Problem:
    """Check the data, the lists of genes and the prior; bring them to the model's units.

    A row that `is_copy` starts a further series, but is no further sample.
    """
    given.require_dynamics()
    prior = as_prior(prior, names)
    table = distinct_edges(prior)
    regulators, notes = choose_regulators(given, listed_regulators, table, names)
    targets, target_notes = choose_targets(given.genes, listed_targets, names)
    check_size(method, len(given.time), len(given.genes), len(regulators), given.inputs.shape[1])
    sizes = None if pooled is None else np.bincount(pooled[1].pool)
    preparation, courses, quality = prepare_measurements(given, scale, method == "posterior", sizes)
    samples = courses.filled_rows[~np.isnan(courses.rows).all(axis=1) & ~is_copy].astype(np.float32)
    if method == "map":
        courses = _only_series(courses)
    into = find_repeats(courses) if settings.merge_repeats and not pooled else np.zeros(0, int)
    if (repeats := np.flatnonzero(np.bincount(into) > 1)).size:
        groups = (" = ".join(map(str, courses.series_names[into == k])) for k in repeats)
        notes.append(
            DataWarning(
                "These series differ only by noise, so they count as replicates: "
                f"{listing(groups)}."
            )
        )
        courses = courses.merged(into)
    silent = list(quality.excluded) if preparation.kind == "counts" else []
    candidates, prior_notes = find_candidates(courses, regulators, targets, table, names, silent)
    notes += target_notes + _quality_notes(quality, preparation, names.label) + prior_notes
    notes += unmoved_genes(given, preparation, names)
    if not given.is_ordered:
        notes.append(
            EvidenceWarning(
                "The rows show no order in time, so only effects from one row on the next count. "
                "If they were shuffled, no edge can be found."
            )
        )
    cells, n_steps = None, (~courses.first).sum()
    if may_be_cells := pooled is None and looks_like_cells(courses):
        notes.append(
            EvidenceWarning(
                "These samples look like single cells, whose order says little, so the edges rest "
                "on co-expression alone. For cells, give single_cell=True (--single-cell)."
            )
        )
    if pooled is not None:
        cells = Covariation.of(*pooled, np.flatnonzero(preparation.modelled), candidates.regulators)
        samples = cells.metacells
    elif n_steps and n_steps + courses.n_steady < FEW_STEPS:
        notes.append(
            FewSamplesWarning(
                f"The data hold only {count(n_steps, 'step')} from one time to the next, which "
                "decide little: genes with similar profiles cannot be told apart. Further series, "
                "under other conditions, help most."
            )
        )
    data = preparation, courses, samples, Responses.of(courses), quality
    return Problem(
        given.genes,
        regulators,
        targets,
        *data,
        candidates,
        notes,
        cells,
        may_be_cells,
        names,
        prior,
    )


def _only_series(courses: TimeCourses) -> TimeCourses:
    if courses.first.all():
        raise ValueError('method="map" needs time series. The default method takes steady states.')
    return courses.in_time


def _quality_notes(
    quality: DataQuality, preparation: Preparation, label: Callable
) -> list[Warning]:
    """Name each gene, sample and value that was set aside, and say what was normalised."""
    reasons, samples = pd.Series(quality.excluded, dtype=object), quality.samples
    notes = [
        f"No edges for {listing(label(x.index))}: {reason}."
        for reason, x in reasons.groupby(reasons)
    ]
    if len(reasons) > 10:
        notes[-1] += " All genes that were left out are in excluded_, and in genes.tsv."
    for reason, rows in samples[samples["set_aside"] != ""].groupby("set_aside"):
        names = (f"{sample_name(x.series, x.time)} (row {x.Index})" for x in rows.itertuples())
        notes.append(f"{count(len(rows), 'sample')} set aside ({reason}): {listing(names, 30)}.")
    if len(quality.wild):
        wild = quality.wild.assign(gene=label(quality.wild["gene"]))
        names = (f"{x.gene} in {sample_name(x.series, x.time)}" for x in wild.itertuples())
        notes.append(f"{count(len(quality.wild), 'wild value')} set aside: {listing(names)}.")
    if preparation.offsets is not None:
        factors = samples["size_factor"][samples["set_aside"] == ""]
        what = "library size"
        if preparation.kind != "counts":
            what = "a factor that a sample's genes share, such as library size"
        notes.append(
            f"The values are normalised for {what}, which varies "
            f"{factors.max() / factors.min():.1f}-fold."
        )
    return [*map(DataWarning, notes)]
