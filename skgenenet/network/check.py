"""What a fit would read, and its quality, in words."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from skgenenet.base.messages import SCALE_WORDS, count, listing, sample_name
from skgenenet.network.problem import Problem
from skgenenet.study.courses import TimeCourses
from skgenenet.study.names import GeneNames
from skgenenet.study.study import Study

MAX_DESIGN_LINES = 12


class DataCheck(NamedTuple):
    """The result of `ARDNetworkInferrer.check`; printing it gives the summary and the notes.

    Attributes
    ----------
    summary : list of str
        The design, the scale and why, the library sizes, and how many regulators match.
    notes : list of str
        What `fit` would warn of before it infers any edge.
    scale, excluded, samples, wild_values
        As the estimator's attributes of those names.
    could_be_ct : bool
        Whether the values could be qPCR cycle thresholds, or on another scale than the one taken.
    perturbed : pandas.Index
        The genes that were set in any sample.
    """

    summary: list[str]
    notes: list[str]
    scale: str
    excluded: dict
    samples: pd.DataFrame
    wild_values: pd.DataFrame
    could_be_ct: bool
    perturbed: pd.Index

    def __str__(self) -> str:
        return "\n".join(self.summary + self.notes)


def describe(study: Study, given: TimeCourses, problem: Problem, n_listed: int | None) -> DataCheck:
    """Sum up the `given` data, with so many listed regulators."""
    (kind, reason, in_doubt), excluded, samples, wild = problem.quality
    lines = [
        *_design(study, given, problem.names),
        f"The values are taken as {SCALE_WORDS[kind]}, because {reason}.",
    ]
    if problem.cells is not None:
        how = "along pseudotime" if problem.cells.is_pseudotime else "by time of collection"
        lines[-1] = (
            f"Each sample is a pool of cells, made {how}; its values are {SCALE_WORDS[kind]}."
        )
    if kind == "counts":
        low, median, high = np.quantile(np.nansum(given.rows[~study.is_copy], axis=1), [0, 0.5, 1])
        lines.append(f"Library sizes: {low:,.0f} to {high:,.0f} reads, median {median:,.0f}.")
    distinct = samples[~study.is_copy]
    n_aside, weak = (distinct["set_aside"] != "").sum(), distinct.query("0 < weight < 0.5")
    lines.append(
        f"Set aside: {count(n_aside, 'sample')}, {count(len(excluded), 'gene')} and "
        f"{count(len(wild), 'single value')}."
    )
    if len(weak):
        names = (sample_name(row.series, row.time) for row in weak.itertuples())
        lines.append(f"Used at less than half the usual weight: {listing(names)}.")
    if n_listed is not None:
        n_found = problem.regulators.isin(given.genes).sum()
        lines.append(f"{n_found:,} of {count(n_listed, 'listed regulator')} are in the data.")
    if n_prior := len(problem.prior.drop_duplicates(["regulator", "target"])):
        n_usable = len(problem.candidates.prior.target)
        lines.append(f"{n_usable:,} of {count(n_prior, 'prior edge')} can be used.")
    perturbed = given.perturbations.genes
    notes = [*map(str, problem.notes)]
    return DataCheck(lines, notes, kind, excluded, samples, wild, in_doubt, perturbed)


def _design(study: Study, given: TimeCourses, genes: GeneNames) -> list[str]:
    """Describe series x times x replicates; series that are laid out alike share a line."""
    n_samples, n_steady, perturbed = (
        (~study.is_copy).sum(),
        given.n_steady,
        given.perturbations.genes,
    )
    gaps, batch, given = np.isnan(given.rows[~study.is_copy]).sum(), given.batch, given.in_time
    replicates = np.bincount(given.point)
    layouts: dict[str, list] = {}
    for name, points in zip(given.series_names, given.slices, strict=True):
        low, high = replicates[points].min(), replicates[points].max()
        each = count(high, "sample") if low == high else f"{low} to {high} samples"
        times = given.time[points]
        shown = (
            listing(map("{:g}".format, times))
            if len(times) <= 10
            else f"{times[0]:g} to {times[-1]:g}"
        )
        layouts.setdefault(f"{count(len(times), 'time')} ({shown}), {each} at each", []).append(
            name
        )
    lines = [f"  series {listing(names)}: {layout}" for layout, names in layouts.items()]
    if len(lines) > MAX_DESIGN_LINES:
        lines[MAX_DESIGN_LINES:] = [
            f"  and {count(len(lines) - MAX_DESIGN_LINES, 'further layout')}"
        ]
    text = f"{count(len(given.genes), 'gene')}, {count(n_samples, 'sample')}"
    parts = [(len(given.slices), "series"), (n_steady, "steady state")]
    text += " in " + " and ".join(count(*part) for part in parts if part[0])
    if study.is_copy.any():
        text += f", which share the start {study.attrs['start']}"
    if len(perturbed):
        text += f"; perturbed: {listing(genes.label(perturbed))}"
    if len(given.input_coding.names):
        text += f"; inputs: {listing(given.input_coding.names)}"
    if batch is not None:
        text += f"; batches: {listing(batch.unique())}"
    if "subject" in study.samples:
        text += f"; subjects: {listing(study.samples['subject'].dropna().unique())}"
    if gaps:
        text += f"; {count(gaps, 'missing value')}"
    return [f"{text}:", *lines]
