"""The stages of a fit, and what they leave behind for each experiment."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from skgenenet.activity.attribution import Attribution, attribute
from skgenenet.activity.between_samples import SampleTest
from skgenenet.activity.courses import Course, fit_courses
from skgenenet.activity.design import Contrasts
from skgenenet.activity.experiment import Comparison, Experiment, Projection
from skgenenet.activity.inference import learn_loadings, learn_odds, summarise
from skgenenet.activity.layout import Layout
from skgenenet.activity.measurements import Reading
from skgenenet.activity.own_gene import ACTIVE_LOG_ODDS, level_log_odds
from skgenenet.activity.regulons import Regulons
from skgenenet.arrays import Bools, Floats, Ints
from skgenenet.base.messages import listing
from skgenenet.exceptions import DataWarning


@dataclass(frozen=True)
class Analysis:
    """The regulators in one experiment.

    Attributes
    ----------
    experiment : Experiment
    cell_type : label or None
    regulons : Regulons
    own_gene : ndarray of shape (n_regulators,)
        Each one's position among the model's genes; or `SILENT`, or `NOT_MEASURED`.
    min_targets : int
    """

    experiment: Experiment
    cell_type: Hashable
    regulons: Regulons
    own_gene: Ints
    min_targets: int

    @cached_property
    def n_targets(self) -> Ints:
        """Each regulator's number of expressed targets."""
        return self.regulons.sums(self.experiment.expressed[self.regulons.target].astype(int))

    @property
    def tested(self) -> Bools:
        """Whether each regulator has enough of them."""
        return self.n_targets >= self.min_targets

    @cached_property
    def log_prior(self) -> Floats:
        """Each regulator's log odds of being active, relative to the likeliest."""
        return np.where(self.tested, level_log_odds(self.experiment, self.own_gene), -1e3)

    @cached_property
    def _sample_test(self) -> SampleTest:
        return SampleTest.of(self.experiment, self.regulons)

    def attribute(self, comparison: Comparison, regulons: Regulons) -> Attribution:
        """Weigh each regulator against the others, by its targets and its own gene."""
        return attribute(regulons, comparison.responses.ratio, self.log_prior, self.own_gene)

    def test(self, comparison: Comparison, regulons: Regulons) -> tuple[Attribution, pd.DataFrame]:
        """Weigh each regulator in a comparison; the table is that of `summarise`."""
        found = self.attribute(comparison, regulons)
        p_values = self._sample_test.p_values(comparison)
        return found, summarise(found, p_values, self.experiment.design.has_replicates, self.tested)


@dataclass(frozen=True)
class Finding:
    """One series against its control. `times` are those of the comparison's contrasts."""

    analysis: Analysis
    series: Hashable
    times: Floats
    comparison: Comparison
    attribution: Attribution
    table: pd.DataFrame


@dataclass(frozen=True)
class Model:
    """All that is learnt.

    Attributes
    ----------
    regulons : Regulons
        With the odds that the data gave.
    weights : ndarray of shape (n_edges,)
        Of each target in its regulator's activity.
    analyses : list of Analysis
    findings : list of Finding
    """

    regulons: Regulons
    weights: Floats
    analyses: list[Analysis]
    findings: list[Finding]

    @classmethod
    def fit(cls, analyses: list[Analysis], has_control: bool) -> Model:
        """Estimate the genes' responses, then the edges' odds, the drivers and their loadings."""
        compared = [x for analysis in analyses if has_control for x in _comparisons(analysis)]
        regulons = analyses[0].regulons
        regulons = learn_odds(
            regulons, ((x, one.attribute(x, regulons)) for one, *_, x in compared)
        )
        findings = [Finding(*row, *row[0].test(row[-1], regulons)) for row in compared]
        precision = np.mean([x.experiment.precision for x in analyses], axis=0)
        seen = [(x.comparison, x.attribution, x.table) for x in findings]
        weights = learn_loadings(regulons, regulons.loadings(precision), seen)
        return cls(regulons, weights, analyses, findings)

    @cached_property
    def at_work(self) -> Floats:
        """Each edge's probability that the target follows its regulator in some response."""
        best = np.zeros(len(self.weights))
        for x in self.findings:
            is_active = np.zeros(len(self.regulons.names))
            is_active[x.table.index] = special.expit(x.table["evidence"] + ACTIVE_LOG_ODDS)
            follows = x.attribution.edge_probability(self.regulons, x.comparison.responses.ratio)
            best = np.maximum(best, is_active[self.regulons.regulator] * follows.max(axis=0))
        return best

    def measured(self, analysis: Analysis) -> Projection:
        """Return the activities at each point of an experiment, before any smoothing."""
        return analysis.experiment.project(self.regulons.matrix(self.weights))

    def courses(self, analysis: Analysis) -> dict[Hashable, Course]:
        """Return the posterior of each series of an experiment."""
        experiment, regulons = analysis.experiment, self.regulons
        squares = regulons.loadings(experiment.precision) ** 2
        exposure = np.bincount(regulons.target, squares, regulons.n_genes)[experiment.expressed]
        return fit_courses(experiment, self.measured(analysis), exposure / (exposure.sum() + 1e-30))

    def test(self, analysis: Analysis, contrasts: Contrasts) -> pd.DataFrame:
        """Weigh each regulator in any other contrasts."""
        return analysis.test(analysis.experiment.compare(contrasts), self.regulons)[1]


def find_experiments(
    reading: Reading, values: Floats, samples: pd.DataFrame, controls: dict, n_factors: int | None
) -> tuple[list[tuple[Experiment, Hashable]], list[Warning]]:
    """Return an experiment for each control and cell type, with that type; and notes."""
    values, are_own = values[:, reading.expressed], all(x == y for x, y in controls.items())
    levels = reading.scale.levels(values, samples["offset"].to_numpy())
    by_control = {series: 0 if are_own else [*controls].index(x) for series, x in controls.items()}
    keys = [
        samples["series"].map(by_control).astype(float),
        *(x for _, x in samples.filter(["cell_type"]).items()),
    ]
    experiments, used = [], np.zeros(len(samples), bool)
    for _, part in samples.groupby(keys, sort=False):
        control = None if are_own else controls[part["series"].iloc[0]]
        expressed = reading.scale.is_expressed(values[part.index])
        if not (expressed.any() and (are_own or (part["series"] == control).any())):
            continue
        layout, point = Layout.of(part, levels[part.index], control)
        used[part.index], part = True, part.loc[point.index].assign(point=point)
        experiment = Experiment.of(layout, part, levels[part.index], expressed, n_factors)
        experiments.append((experiment, part["cell_type"].iloc[0] if "cell_type" in part else None))
    lost = samples[~used].filter(["cell_type", "series"]).drop_duplicates().astype(str)
    names = listing(map(" in ".join, lost.to_numpy()[:, ::-1]))
    if not experiments:
        raise ValueError(f"There is no control for {names}.")
    return experiments, [DataWarning(f"Left out, for lack of a control: {names}.")] * bool(names)


def _comparisons(analysis: Analysis) -> Iterator[tuple[Analysis, Hashable, Floats, Comparison]]:
    layout = analysis.experiment.layout
    for series, times in layout.series():
        contrasts, differs = layout.against_control(times)
        if differs.any() and analysis.tested.any():
            time = times["time"].to_numpy()[differs]
            yield analysis, series, time, analysis.experiment.compare(contrasts)
