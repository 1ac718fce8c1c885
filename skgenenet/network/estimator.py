"""The estimator that infers a gene network from expression time series."""

from collections.abc import Hashable
from copy import copy
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from skgenenet.arrays import Seed
from skgenenet.base.refit import atomic_fit
from skgenenet.base.workers import Workers
from skgenenet.dynamics.model.settings import Settings
from skgenenet.exceptions import warn
from skgenenet.io.anndata_files import is_annotated
from skgenenet.io.source import FilePath
from skgenenet.measurement.cells import Cells, Pooling
from skgenenet.network.check import DataCheck, describe
from skgenenet.network.combiner import Combiner
from skgenenet.network.fitted import FittedNetwork
from skgenenet.network.labelling import label_edges
from skgenenet.network.methods import Inference, infer_map, infer_posterior
from skgenenet.network.problem import Problem, prepare
from skgenenet.network.refinement import refine_offsets
from skgenenet.network.scores.response import Response, find_response
from skgenenet.network.storage import read_network, write_network
from skgenenet.study.courses import TimeCourses, read_courses
from skgenenet.study.frames import is_sparse_table
from skgenenet.study.names import GeneNames
from skgenenet.study.study import Study
from skgenenet.study.tables import as_labels
from skgenenet.study.training import for_training

METHODS = ("posterior", "map")
# What reading the training data leaves on an estimator.
_RECORDED = (
    "_pooling",
    "_input_categories",
    "_training_columns",
    "n_features_in_",
    "feature_names_in_",
)


@dataclass(frozen=True)
class Prepared:
    """Data that `ARDNetworkInferrer.prepare` has made ready, and that its `fit` takes for `X`."""

    study: Study
    courses: TimeCourses
    problem: Problem
    recorded: dict[str, Any]


class ARDNetworkInferrer(FittedNetwork):
    """Infer which gene regulates which, with what sign and how surely.

    Parameters
    ----------
    method : {"posterior", "map"}, default="posterior"
        "posterior" averages over each gene's possible regulators. "map" optimises the relevances
        of one GP per gene, as Wernisch did; it suits a handful of evenly sampled genes.
    regulators : list of gene names, optional
        The genes that can regulate. By default all can; in a genome with a prior, its regulators.
    targets : list of gene names, optional
        The genes whose regulators are sought. By default all. The others still help to find the
        shared factors and the regulators' activities.
    inputs : list of column names, optional
        Columns that are external inputs, such as light, a drug or a genotype: numbers in any units,
        or categories. A value holds until the next time point.
    prior : DataFrame, path, or a list of them, optional
        Curated edges, ChIP peaks or motifs, in any form that `read_prior` takes. Their reliability
        is learnt. An optional `probability` states it instead: 1 for a known edge, 0 for an
        excluded one, or a belief in between. An optional `sign` is +1, -1, or 0 if unknown; the
        data may overrule it.
    control : label, optional
        With a prior, the series that the others are compared with, as in `RegulatorActivity`.
    scale : {"auto", "linear", "log", "counts", "ct"}, default="auto"
        What the values are. "auto" recognises all but qPCR cycle thresholds, which it reads as
        logarithms.
    single_cell : bool, default=False
        Whether the rows are single cells, with their pseudotime or time of collection as `time`.
        They are pooled, and `predict` and its kin then give a row per pool. `X` may be sparse, or
        an AnnData.
    n_sweeps : int, optional
        The length of each chain of "posterior". By default 30 to 140, fewer for more
        data.
    kernel : scikit-learn kernel, optional
        The covariance for "map". By default linear + squared exponential.
    n_jobs : int, optional
        The number of joblib workers. The result does not depend on it.
    progress : bool, default=True
        Whether runs longer than a few seconds show a progress bar, in a terminal or a notebook.
    random_state : int, Generator or None
        Seeds the sampler and the simulations.

    Attributes
    ----------
    genes_, regulators_, targets_, inputs_ : pandas.Index
    symbols_ : Series
        The genes' symbols, if the table carries any in `attrs["symbols"]`.
    probabilities_, slopes_, in_prior_ : DataFrame of shape (n_regulators, n_targets)
        As in `edges`.
    drivers_ : DataFrame
        With a prior and a control, the regulators that drive the response, as `RegulatorActivity`
        lists them, by identifier. Empty where the dynamics have all the weight, and for cells.
    input_categories_ : dict
        The categories of each input that is not a number, the reference first.
    n_sweeps_ : int or None
        The length of each chain; None for "map".
    decay_rates_ : Series
        How fast each gene returns to the level set by its regulators, per unit of time. It
        includes the gene's effect on itself. NaN without time series.
    convergence_ : Series
        For each gene, the largest difference in an edge's probability between independent chains.
        0 is best; NaN for "map", and where `dynamics_weight_` is 0.
        If many pass 0.5, raise `n_sweeps`.
    dynamics_weight_ : float
        From 0 to 1: how far the edges rest on the time courses, rather than on co-expression.
    scale_ : str
        The scale that was given or recognised.
    time_step_ : float
        The median time between samples, which is the step of `forecast`.
    excluded_ : dict
        The genes that could not be modelled, each with the reason.
    samples_ : DataFrame
        For each training row: its `series` and `time`, the `size_factor` that was divided out, its
        `weight`, and the reason for which it was `set_aside`, if it was.
    wild_values_ : DataFrame
        The single values that were set aside: `series`, `time`, `gene` and `value`.
    notes_ : list of str
        What was left out or changed, and how far to trust the edges. `fit` warns of each.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        The columns of genes and inputs.

    Examples
    --------
    >>> from skgenenet.datasets import make_circadian_clock
    >>> clock = make_circadian_clock()
    >>> net = ARDNetworkInferrer(inputs=["light"], random_state=0).fit(clock.expression)
    >>> strongest = net.edges(max_fdr=0.05)
    >>> strongest.query("regulator == 'LHY'").sort_values("target")[["target", "sign"]].values
    array([['ELF4', -1],
           ['TOC1', -1]], dtype=object)
    """

    _settings = Settings()

    def __init__(
        self,
        method: str = "posterior",
        *,
        regulators: Any = None,
        targets: Any = None,
        inputs: Any = None,
        prior: Any = None,
        control: Hashable = None,
        scale: str = "auto",
        single_cell: bool = False,
        n_sweeps: int | None = None,
        kernel: Kernel | None = None,
        n_jobs: int | None = None,
        progress: bool = True,
        random_state: Seed = None,
    ) -> None:
        self.method = method
        self.regulators = regulators
        self.targets = targets
        self.inputs = inputs
        self.prior = prior
        self.control = control
        self.scale = scale
        self.single_cell = single_cell
        self.n_sweeps = n_sweeps
        self.kernel = kernel
        self.n_jobs = n_jobs
        self.progress = progress
        self.random_state = random_state

    @atomic_fit
    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        series: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> Self:
        """Infer the network.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            A row per sample and a column per gene or input, indexed by (series, time) or with
            columns of those names. Rows with the same series and time are replicates. NaN is a gap.
            A row with no time is a steady state.
            A column or index level `batch` marks samples that were processed together. One named
            `perturbed` lists the genes that were set in a sample, joined by commas: "A" is at its
            measured level, and "A=0" is inactive whatever was measured.
        y : ignored
        series, time : array-like of shape (n_rows,), optional
            For data that do not carry them.

        Returns
        -------
        self
        """
        prepared = self.prepare(X, series=series, time=time)
        problem = prepared.problem
        if not len(problem.prior) and self.control is not None:
            raise ValueError("control has no effect without a prior.")
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(prepared.recorded)
        rng = np.random.default_rng(self.random_state)
        if self.method == "posterior":
            problem = refine_offsets(problem, self._settings, Workers(self.n_jobs), rng)
        inference = self._infer(problem, rng)
        response = self._response(prepared, inference.trust)
        combiner = Combiner.fit(problem, inference.estimates, inference.trust, response.edges)
        self._edges, self._activity_weights, sign_notes = label_edges(combiner)
        self._label(problem, inference, int(rng.integers(2**63)))
        self.drivers_ = response.drivers
        self._names = problem.names
        self.symbols_ = pd.Series(problem.names.symbols, dtype=object, name="symbol")
        notes = problem.notes + inference.notes + sign_notes
        warn(*notes)
        # Reading the data has already warned of assumed times.
        self.notes_ = [*filter(None, [problem.courses.assumed_times]), *map(str, notes)]
        return self

    def check(
        self, X: Any, *, series: ArrayLike | None = None, time: ArrayLike | None = None
    ) -> DataCheck:
        """Say what `fit` would read, and how sound it is, without inferring anything.

        Parameters
        ----------
        X, series, time
            As in `fit`.

        Returns
        -------
        DataCheck
            Print it. The estimator is left as it was.
        """
        prepared = self.prepare(X, series=series, time=time)
        n_listed = None if self.regulators is None else len(set(as_labels(self.regulators)))
        return describe(prepared.study, prepared.courses, prepared.problem, n_listed)

    def prepare(
        self, X: Any, *, series: ArrayLike | None = None, time: ArrayLike | None = None
    ) -> Prepared:
        """Read and normalise the data once, for both `check` and `fit`.

        Parameters
        ----------
        X, series, time
            As in `fit`.

        Returns
        -------
        Prepared
            Give it as `X` to this estimator, with its parameters unchanged.
        """
        return X if isinstance(X, Prepared) else copy(self)._prepare(X, series, time)

    def save(self, path: FilePath) -> None:
        """Write the fitted network to one file, which `load_network` opens.

        Parameters
        ----------
        path : str or path
            Such as "model.npz". The file appears whole or not at all.
        """
        check_is_fitted(self)
        write_network(self, path)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _check_arguments(self) -> None:
        if self.method not in METHODS:
            raise ValueError(f"method must be one of {METHODS}; got {self.method!r}.")
        if self.kernel is not None and self.method != "map":
            raise ValueError(
                'A custom kernel needs method="map": the default method is built from the parts '
                "of the linear + squared-exponential kernel."
            )
        if self.n_sweeps is not None:
            check_scalar(self.n_sweeps, "n_sweeps", Integral, min_val=1)

    def _prepare(self, X: Any, series: ArrayLike | None, time: ArrayLike | None) -> Prepared:
        self._check_arguments()
        if not self.single_cell and (is_annotated(X) or is_sparse_table(X)):
            raise ValueError("These are single cells: give single_cell=True (--single-cell).")
        study, notes = for_training(
            Study.of(X, series=series, time=time, inputs=self.inputs, single_cell=self.single_cell)
        )
        pooled, scale, self._pooling = None, self.scale, None
        if self.single_cell:
            cells = Cells.of(study)
            if scale in ("auto", "counts"):  # Pools hold means, which are no counts.
                scale = "log" if cells.is_signed else "linear"
            self._pooling = Pooling(cells.typical_total, scale == "linear" and not cells.is_signed)
            pooled = cells, cells.pools(self._pooling.root)
            study = Study.of(pooled[1].table, inputs=study.inputs, check_columns=False)
        given = read_courses(self, study, reset=True, split_cycles=True, steady_states=True)
        knowledge = (
            self.regulators,
            self.targets,
            self.prior,
            GeneNames.of(given.genes, study.attrs),
        )
        problem = prepare(
            given, self.method, scale, *knowledge, self._settings, pooled, study.is_copy
        )
        recorded = {name: getattr(self, name) for name in _RECORDED if hasattr(self, name)}
        return Prepared(study, given, problem._replace(notes=notes + problem.notes), recorded)

    def _infer(self, problem: Problem, rng: np.random.Generator) -> Inference:
        workers = Workers(self.n_jobs, self.progress)
        if self.method == "map":
            return infer_map(problem, self._settings, self.kernel, workers, rng)
        return infer_posterior(problem, self._settings, self.n_sweeps, workers, rng)

    def _response(self, prepared: Prepared, trust: float) -> Response:
        """Find the drivers, unless the dynamics explain the response or the rows are pools."""
        problem = prepared.problem
        if not len(problem.prior) or trust == 1 or self.single_cell:
            return Response.empty()
        return find_response(prepared.study, problem.prior, self.control, self.scale)

    def _label(self, problem: Problem, inference: Inference, seed: int) -> None:
        """Set the fitted attributes, by gene and in the user's units."""
        preparation, courses, targets = (
            problem.preparation,
            problem.courses,
            problem.candidates.targets,
        )

        def by_gene(values: Any, name: str) -> pd.Series:
            return pd.Series(values, courses.genes[targets], name=name).reindex(problem.genes)

        self.genes_, self.inputs_ = problem.genes, courses.input_coding.names
        self.regulators_, self.targets_ = problem.regulators, problem.targets
        self.decay_rates_ = by_gene(
            inference.dynamics.decay[targets] / preparation.step, "decay_rate"
        )
        if courses.first.all():  # Steady states say nothing of speed.
            self.decay_rates_[:] = np.nan
        self.convergence_ = by_gene(inference.disagreement, "convergence")
        self.dynamics_weight_, self.n_sweeps_ = inference.trust, inference.n_sweeps
        self.scale_, self.time_step_ = preparation.kind, preparation.step
        self.excluded_, self.samples_, self.wild_values_ = problem.quality[1:]
        self._active = problem.candidates.regulator_names(courses.genes)
        self._preparation, self._dynamics = preparation, inference.dynamics
        # Edges that are put down to chance must not move a knockout either.
        self._simulated_share = inference.trust * (1 - inference.coincidence)
        self._training, self._seed = courses, seed


def load_network(path: FilePath) -> ARDNetworkInferrer:
    """Open a network that `ARDNetworkInferrer.save` or the command wrote.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    ARDNetworkInferrer
        It is fitted, and answers as the saved one did.

    Raises
    ------
    FileFormatError
        If the file is damaged, is no network, or is of a newer format.
    """
    read_network(path, network := ARDNetworkInferrer())
    return network
