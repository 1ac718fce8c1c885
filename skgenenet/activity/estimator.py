"""The estimator that says which regulators drive a response, and when."""

from collections.abc import Hashable, Iterable
from functools import partial
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from skgenenet.activity.courses import course_table
from skgenenet.activity.density import Density
from skgenenet.activity.experiment import project
from skgenenet.activity.layout import find_controls
from skgenenet.activity.measurements import read_samples
from skgenenet.activity.model import Analysis, Model, find_experiments
from skgenenet.activity.own_gene import NOT_MEASURED, SILENT
from skgenenet.activity.regulons import Regulons
from skgenenet.activity.rhythms import fit_rhythms
from skgenenet.activity.tables import driver_table, target_table
from skgenenet.arrays import Floats
from skgenenet.base.messages import count, listing
from skgenenet.base.refit import atomic_fit
from skgenenet.base.threads import one_blas_thread
from skgenenet.exceptions import FewSamplesWarning, warn
from skgenenet.knowledge.prior import as_prior
from skgenenet.measurement.scale import SCALES
from skgenenet.study.names import GeneNames
from skgenenet.study.study import Study
from skgenenet.study.tables import mean_by_row

# The origin of the activities is the mean of at most so many of the control's rows.
MAX_ORIGIN_ROWS = 4000


class RegulatorActivity(TransformerMixin, BaseEstimator):
    """Find which regulators drive a response, when, and in which condition.

    Each regulator has a hidden activity, which is smooth in time, and genes follow the activities
    through a prior's edges. An activity's unit is a vector of log2 changes of length 1: at 6, it is
    as if 36 equally trusted targets had each doubled.

    Parameters
    ----------
    prior : DataFrame, path, or a list of them
        Edges from regulators to targets, such as CollecTRI's, in any form that `read_prior` takes.
    control : label, optional
        The series that the others are compared with, at the same times. By default one with a name
        such as "control" or "WT"; or the first time, if there is one series or a shared start.
    min_targets : int, default=3
        Regulators with fewer expressed targets are left out.
    n_factors : int, optional
        The number of shared factors. By default those that stand out from the noise.
    scale : {"auto", "linear", "log", "counts", "ct"}, default="auto"
        What the values are. Logarithms are taken to be log2, and those of cells log(1 + x).
    single_cell : bool, optional
        Whether the rows are cells, which are then pooled by subject. By default they are if they
        are many and mostly zeros, or if each subject has many.

    Attributes
    ----------
    regulators_ : pandas.Index
        By symbol, where the data have symbols. They are the columns of `transform`.
    loadings_ : DataFrame
        A row per edge: `regulator`, `target`, its relative `odds` of being at work, the target's
        `weight` in the activity, and the `probability` that it follows the regulator in a response.
    controls_ : dict
        The control of each series. One that is its own is compared with its first time.
    samples_ : DataFrame
        The samples, or pools of cells, that were used: their design and `size_factor`.
    compared_ : list
        The series that `drivers` lists.
    scale_ : str
    single_cell_ : bool
    notes_ : list of str
        What was left out, and how far to trust the results. `fit` warns of each.
    n_features_in_ : int
    feature_names_in_ : ndarray of str

    Examples
    --------
    >>> from skgenenet.datasets import make_response_study
    >>> study = make_response_study(random_state=0)
    >>> model = RegulatorActivity(prior=study.prior, control="control").fit(study.expression)
    >>> called = model.drivers().query("fdr < 0.05")
    >>> set(called.regulator) <= set(study.drivers.regulator)
    True
    """

    def __init__(
        self,
        prior: Any = None,
        *,
        control: Hashable = None,
        min_targets: int = 3,
        n_factors: int | None = None,
        scale: str = "auto",
        single_cell: bool | None = None,
    ) -> None:
        self.prior = prior
        self.control = control
        self.min_targets = min_targets
        self.n_factors = n_factors
        self.scale = scale
        self.single_cell = single_cell

    @atomic_fit
    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        series: ArrayLike | None = None,
        time: ArrayLike | None = None,
        subject: ArrayLike | None = None,
    ) -> Self:
        """Infer the activities, and compare each series with its control.

        Parameters
        ----------
        X : DataFrame, AnnData, array or sparse matrix of shape (n_rows, n_genes)
            A row per sample or cell, as `read_expression` gives them. `series`, `time`, `subject`,
            `batch` and `cell_type` may be columns or levels of the index; all are optional. Cell
            types are analysed apart.
        y : ignored
        series, time, subject : array-like of shape (n_rows,) or str, optional
            Each row's label, or the name of a column, for data that do not carry these names.

        Returns
        -------
        self
        """
        self._check_arguments()
        study = Study.of(
            X, series=series, time=time, subject=subject, single_cell=bool(self.single_cell)
        )
        genes = study.match_columns(self, reset=True).drop(study.inputs)
        study, notes = study.share_start()
        self._reading, values, samples, more = read_samples(study, self.scale, self.single_cell)
        self.controls_ = find_controls(samples, self.control, study.attrs.get("start"))
        self._names = GeneNames.of(genes, study.attrs)
        self._genes = genes[self._reading.expressed]
        regulons = self._find_regulons()
        own_gene = self._genes.get_indexer(regulons.names)
        own_gene[own_gene < 0] = np.where(regulons.names.isin(genes), SILENT, NOT_MEASURED)[
            own_gene < 0
        ]
        # Without a control there are still activities, which start from the first series.
        controls = self.controls_ or dict.fromkeys(samples["series"], samples["series"].iloc[0])
        with one_blas_thread():
            experiments, lost = find_experiments(
                self._reading, values, samples, controls, self.n_factors
            )
            analyses = [Analysis(*x, regulons, own_gene, self.min_targets) for x in experiments]
            self._model = Model.fit(analyses, bool(self.controls_))
        self.regulators_ = pd.Index(self._names.label(regulons.names), name="regulator")
        self.scale_, self.single_cell_ = self._reading.kind, self._reading.cell_total is not None
        self.compared_ = list(dict.fromkeys(x.series for x in self._model.findings))
        self.samples_ = samples.drop(columns=["offset", "variance"]).assign(
            size_factor=2 ** samples["offset"]
        )
        self._levels = self._reading.scale.levels(
            values[:, self._reading.expressed], samples["offset"].to_numpy()
        )
        self._origin = self._activities(study.values[self._control_rows(study, controls)]).mean(
            axis=0
        )
        notes += more + lost + self._caveats()
        warn(*notes)
        self.notes_ = [*map(str, notes)]
        return self

    @property
    def loadings_(self) -> pd.DataFrame:
        """What the data say of each edge."""
        check_is_fitted(self)
        regulons = self._model.regulons
        table: dict = {"regulator": regulons.regulator, "target": regulons.target}
        table |= {"odds": regulons.odds, "weight": self._model.weights}
        table["probability"] = self._model.at_work
        return self._labelled([(None, pd.DataFrame(table))])

    def drivers(self) -> pd.DataFrame:
        """List every regulator for each series but the control, the strongest first.

        Returns
        -------
        DataFrame
            `series`, `regulator`, and the `direction` (+1 or -1) in which its activity differs from
            the control's. `effect` is the largest difference, at the time `peak`; `onset` is when
            it is first clear. `fdr` is the false discovery rate at which it is called, and
            `n_targets` counts its expressed targets. `evidence`, by which the rows are sorted, is
            a log Bayes factor. Regulators that rest on the same targets share a `group`, which is
            named after the strongest. `n_supporting` and `supporting_targets` give the targets that
            follow it, and the clearest of them.
        """
        findings, labels = self._findings(), np.array(self._names.label(self._genes), object)
        with one_blas_thread():
            courses = {id(x): self._model.courses(x) for x in self._model.analyses}
        return self._labelled(
            (
                x.analysis,
                driver_table(x, courses[id(x.analysis)][x.series], self._model.regulons, labels),
            )
            for x in findings
        )

    def courses(self, regulator: Hashable = None) -> pd.DataFrame:
        """Return each regulator's activity at each time of each series, the control included.

        Parameters
        ----------
        regulator : name, optional
            List only its activity.

        Returns
        -------
        DataFrame
            `series`, `regulator`, `time`, and the posterior `mean` and `std`, which are measured
            from the control's mean. `change` and `change_std` are for the difference from the
            control at that time.
        """
        check_is_fitted(self)
        at = self._position(regulator)
        is_wanted = at is None or np.arange(len(self.regulators_)) == at
        with one_blas_thread():
            return self._labelled(
                (x, course_table(self._model.courses(x), np.flatnonzero(x.tested & is_wanted)))
                for x in self._model.analyses
            )

    def targets(self, regulator: Hashable = None) -> pd.DataFrame:
        """Return genes' own responses against the control, the clearest first at each time.

        Parameters
        ----------
        regulator : name, optional
            List only its targets. By default all expressed genes are listed.

        Returns
        -------
        DataFrame
            `series`, `time`, `target`, `log2_fold_change`, its `std`, and the `fdr` among all genes
            at that time, from a moderated t test. For one regulator, also the edge's `sign` in the
            prior (0 if unknown), and whether the response `supports` the regulator's direction.
        """
        findings, regulons, at = self._findings(), self._model.regulons, self._position(regulator)
        return self._labelled((x.analysis, target_table(x, regulons, at)) for x in findings)

    def rhythms(self, period: float = 24.0) -> pd.DataFrame:
        """List every regulator for each series, the most surely rhythmic first.

        Parameters
        ----------
        period : float, default=24.0
            In the unit of the data's times.

        Returns
        -------
        DataFrame
            `series`, `regulator`, the `amplitude` and `phase` (the time of the peak) of a cosine,
            and `fdr`, `evidence`, `group` and `n_targets` as in `drivers`. Beside a control,
            `amplitude_change`, `phase_shift` and `difference_fdr` compare the two rhythms.
        """
        check_is_fitted(self)
        check_scalar(
            period, "period", Real, min_val=0, max_val=np.inf, include_boundaries="neither"
        )
        model, tables = self._model, []
        for x in model.analyses:
            with one_blas_thread():
                found = fit_rhythms(
                    x.experiment.layout, model.measured(x), period, partial(model.test, x)
                )
            for table in found:
                first = table[["series", "amplitude", "phase", "fdr", "evidence", "group"]]
                first.insert(1, "regulator", table.index)
                last = table.filter(
                    ["amplitude_change", "phase_shift", "difference_fdr"] * bool(self.controls_)
                )
                tables.append((x, first.assign(n_targets=x.n_targets[table.index], **last)))
        if not tables:
            raise ValueError(
                f"No series shows a cycle of {period:g}: that needs three or more times, spread "
                "over at least half of it. The period is in the unit of the data's times."
            )
        return self._labelled(tables)

    def transform(self, X: Any) -> Any:
        """Measure each regulator's activity in each sample or cell, from that row alone.

        Parameters
        ----------
        X : DataFrame, AnnData, array or sparse matrix of shape (n_rows, n_genes)
            It needs no design. Sparse cells are never made dense.

        Returns
        -------
        DataFrame or ndarray of shape (n_rows, n_regulators)
            Relative to the mean of the training data's control. Rows with labels keep them, so the
            result fits an AnnData's `obsm`.
        """
        study = self._read(X)
        activities = self._activities(study.values)
        activities -= self._origin
        if study.index is None:
            return activities
        return pd.DataFrame(activities, study.index, self.get_feature_names_out(), copy=False)

    def score(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Return the mean log density of new samples' log2 levels, per expressed gene.

        Parameters
        ----------
        X : DataFrame, AnnData, array or sparse matrix of shape (n_rows, n_genes)
            The activities and factors of each sample are unknown, and are integrated out. Cells
            are pooled as in `fit`.
        y : ignored
        sample_weight : array-like of shape (n_rows,), optional
            For samples, not for cells.

        Returns
        -------
        float
            It compares priors and settings on the same genes.
        """
        study = self._read(X)
        levels = self._reading.sample_levels(study)
        factors = [
            x.experiment.of_all_genes(x.experiment.factors.loadings) for x in self._model.analyses
        ]
        loadings = sparse.vstack([self._loadings, *map(sparse.csr_array, factors)], format="csr")
        return mean_by_row(Density.of(self._levels, loadings).log_density(levels), sample_weight)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Return the regulators' names, which are the columns of `transform`.

        Parameters
        ----------
        input_features : array-like of str, optional
            They are only checked against those of `fit`.

        Returns
        -------
        ndarray of str
        """
        check_is_fitted(self)
        OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return self.regulators_.to_numpy(object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _check_arguments(self) -> None:
        if self.prior is None:
            raise ValueError("RegulatorActivity needs a prior: edges from regulators to targets.")
        if self.scale not in SCALES:
            raise ValueError(f"scale must be one of {SCALES}; got {self.scale!r}.")
        check_scalar(self.min_targets, "min_targets", Integral, min_val=1)
        if self.n_factors is not None:
            check_scalar(self.n_factors, "n_factors", Integral, min_val=0)

    def _find_regulons(self) -> Regulons:
        prior = as_prior(self.prior, self._names)
        regulons = Regulons.of(prior, self._genes, self.min_targets)
        if not len(regulons.names):
            raise ValueError(
                f"No regulator has {count(self.min_targets, 'target')} among the "
                f"{count(len(self._genes), 'expressed gene')} (n_features={self.n_features_in_}). "
                f"The prior has {listing(prior['target'].unique(), 3)}, and the data have "
                f"{listing(self._names.genes, 3)}. If these are names of different kinds, give an "
                "annotation (--annotation, or annotation= in read_expression)."
            )
        return regulons

    def _caveats(self) -> list[Warning]:
        if all(x.analysis.experiment.design.has_replicates for x in self._model.findings):
            return []
        return [
            FewSamplesWarning(
                "There are no replicates, so the noise is judged from how rough the courses are. A "
                "call then says that these samples differ, which they may for reasons other than "
                "the condition. If the rows are cells, name their subjects."
            )
        ]

    def _findings(self) -> list:
        check_is_fitted(self)
        if not self._model.findings:
            names = listing(map(repr, self.samples_["series"].unique()))
            raise ValueError(
                "There is nothing to compare: that needs several series or several times. If a "
                "column holds the conditions, name it (--series, or series= in Python)."
                if self.controls_
                else f"Say which series is the control (--control, or control= in Python): {names}."
            )
        return self._model.findings

    def _position(self, regulator: Hashable) -> int | None:
        if regulator is None:
            return None
        if regulator in self.regulators_:
            return self.regulators_.get_loc(regulator)
        names = self._model.regulons.names
        if (name := self._names.require([regulator], also=names)[0]) not in names:
            cause = f"the prior gives it fewer than {self.min_targets} expressed targets"
            raise ValueError(f"{regulator!r} has no activity: {cause}.")
        return names.get_loc(name)

    def _read(self, X: Any) -> Study:
        check_is_fitted(self)
        study = Study.of(X, single_cell=self.single_cell_, check_columns=False)
        study.match_columns(self, reset=False)
        return study

    @property
    def _loadings(self) -> sparse.csr_array:
        return self._model.regulons.matrix(self._model.weights)

    def _activities(self, values: Any) -> Floats:
        loadings = self._loadings
        result = np.empty((values.shape[0], loadings.shape[0]))
        start = 0
        for levels in self._reading.row_levels(values):
            result[start : (start := start + levels.shape[0])] = project(levels, loadings)
        return result

    @staticmethod
    def _control_rows(study: Study, controls: dict) -> np.ndarray:
        samples = study.samples
        is_control = samples["series"].isin(controls.values())
        if all(x == y for x, y in controls.items()):
            is_control = ~(samples["time"] > samples["time"].min())
        rows = np.flatnonzero(is_control if is_control.any() else ~is_control)
        return rows[:: len(rows) // MAX_ORIGIN_ROWS + 1]

    def _labelled(self, tables: Iterable[tuple[Analysis | None, pd.DataFrame]]) -> pd.DataFrame:
        """Join tables, and name their regulators and genes: by symbol, with identifiers beside."""
        parts = []
        for analysis, table in tables:
            if analysis is not None and analysis.cell_type is not None:
                table.insert(0, "cell_type", analysis.cell_type)
            parts.append(table)
        table, regulators = pd.concat(parts, ignore_index=True), self._model.regulons.names
        for column, names in [
            ("regulator", regulators),
            ("target", self._genes),
            ("group", regulators),
        ]:
            if column in table:
                at, has_symbols = table[column].to_numpy(), bool(self._names.symbols)
                table[column] = (pd.Index(self._names.label(names)) if has_symbols else names)[at]
                if has_symbols and column != "group":
                    table[f"{column}_id"] = names[at]
        return table
