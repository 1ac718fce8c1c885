"""The estimator that infers a gene network from expression time series."""

import warnings
from collections.abc import Hashable
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats
from sklearn.base import BaseEstimator
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from skgenenet.arrays import Floats, Ints, Seed
from skgenenet.forecast import Forecast, forecast_each_series
from skgenenet.network.averaging import fit_averaged
from skgenenet.network.data.candidates import choose_regulators, find_candidates
from skgenenet.network.data.limits import check_size
from skgenenet.network.data.preparation import Preparation
from skgenenet.network.edges import edge_table
from skgenenet.network.per_gene_gp.network import fit_one_step
from skgenenet.network.predict.dependency import Dependency, fit_dependency
from skgenenet.network.predict.knockout import (
    Knockout,
    constant_inputs,
    held_levels,
    predict_knockout,
)
from skgenenet.network.predict.simulation import Dynamics, Scenario, trajectory
from skgenenet.network.workers import Workers
from skgenenet.series import TimeCourses, read_courses
from skgenenet.tables import as_labels, mean_by_row

METHODS = ("posterior", "map")


class ARDNetworkInferrer(BaseEstimator):
    """Infer which gene regulates which, with what sign and how surely.

    Parameters
    ----------
    method : {"posterior", "map"}, default="posterior"
        "posterior" averages over each gene's possible regulators. "map" optimises the relevances
        of one GP per gene, as Wernisch did; it suits a handful of evenly sampled genes.
    regulators : list of gene names, optional
        The genes that can regulate. By default all can.
    inputs : list of column names, optional
        Columns that are external inputs, such as light or a drug. A value holds until the next
        time point, and 0 means absent.
    prior : DataFrame, optional
        Columns `regulator`, `target` and `probability`: 1 for a known edge (the default), 0 for an
        excluded one, or a belief in between.
    scale : {"auto", "linear", "log", "counts"}, default="auto"
        What the values are. Counts are normalised for library size. "auto" reads values that go
        negative or all lie between 2 and 25 as logarithms, and whole numbers, or amounts that all
        jump by one factor from sample to sample, as counts.
    n_sweeps : int, optional
        The length of each chain of "posterior", at least 14. By default 30 to 140, fewer for more
        data.
    kernel : scikit-learn kernel, optional
        The covariance for "map". By default linear + squared exponential.
    n_jobs : int, optional
        The number of joblib workers. The result does not depend on it.
    progress : bool, default=True
        Whether runs longer than a few seconds show a progress bar.
    random_state : int, Generator or None
        Seeds the sampler and the simulations.

    Attributes
    ----------
    genes_, regulators_, inputs_ : pandas.Index
    probabilities_, slopes_ : DataFrame of shape (n_regulators, n_genes)
        As in `edges`.
    decay_rates_ : Series
        How fast each gene returns to the level set by its regulators, per unit of time. It
        includes the gene's effect on itself.
    convergence_ : Series
        For each gene, the largest difference in an edge's probability between independent chains.
        0 is best; NaN for "map". If many pass 0.5, raise `n_sweeps`.
    scale_ : str
        The scale that was given or recognised.
    time_step_ : float
        The median time between samples, which is the step of `forecast`.
    excluded_ : dict
        The genes that could not be modelled, each with the reason.
    notes_ : list of str
        What `fit` warned of, and remarks on how far to trust the edges.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        The columns other than `series` and `time`.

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

    def __init__(
        self,
        method: str = "posterior",
        *,
        regulators: Any = None,
        inputs: Any = None,
        prior: pd.DataFrame | None = None,
        scale: str = "auto",
        n_sweeps: int | None = None,
        kernel: Kernel | None = None,
        n_jobs: int | None = None,
        progress: bool = True,
        random_state: Seed = None,
    ) -> None:
        self.method = method
        self.regulators = regulators
        self.inputs = inputs
        self.prior = prior
        self.scale = scale
        self.n_sweeps = n_sweeps
        self.kernel = kernel
        self.n_jobs = n_jobs
        self.progress = progress
        self.random_state = random_state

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
        y : ignored
        series, time : array-like of shape (n_rows,), optional
            For data that do not carry them.

        Returns
        -------
        self
        """
        self._check_arguments()
        given = read_courses(self, X, series=series, time=time, inputs=self.inputs, reset=True)
        given.require_dynamics()
        regulators, notes = choose_regulators(given.genes, self.regulators)
        check_size(
            self.method, len(given.time), len(given.genes), len(regulators), len(given.input_names)
        )
        preparation = Preparation.of(given, self.scale, root=self.method == "posterior")
        courses = preparation.forward(given)
        candidates, prior_notes = find_candidates(courses, regulators, self.prior)
        notes += preparation.notes(given) + prior_notes
        rng, workers = np.random.default_rng(self.random_state), Workers(self.n_jobs, self.progress)
        dynamics: Dynamics
        if self.method == "posterior":
            estimates, dynamics, disagreement, remarks = fit_averaged(
                courses, candidates, self.n_sweeps, workers, rng
            )
        else:
            estimates, dynamics, remarks = fit_one_step(
                courses, candidates, self.kernel, workers, rng
            )
            disagreement = np.full(len(courses.genes), np.nan)
        candidates.settle(estimates)

        self._preparation, self._dynamics, self._seed = (
            preparation,
            dynamics,
            int(rng.integers(2**63)),
        )
        self._training = given.with_rows(given.rows / preparation.depths(given))
        self._start_variance = (
            np.nan_to_num(courses.values[courses.first] ** 2).mean(axis=0).clip(1)
        )
        self._estimates = preparation.edges_back(estimates, given.genes.get_indexer(regulators))
        self.genes_, self.regulators_, self.inputs_ = given.genes, regulators, given.input_names
        rates = pd.Series(dynamics.decay / preparation.step, courses.genes, name="decay_rate")
        self.decay_rates_ = rates.reindex(given.genes)
        self.convergence_ = pd.Series(disagreement, courses.genes, name="convergence").reindex(
            given.genes
        )
        self.scale_, self.time_step_ = preparation.kind, preparation.step
        self.excluded_, self.notes_ = preparation.excluded, notes + remarks
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return self

    @property
    def probabilities_(self) -> pd.DataFrame:
        """The probability of each (regulator, target) edge."""
        return self._by_edge("probability")

    @property
    def slopes_(self) -> pd.DataFrame:
        """The slope of each (regulator, target) edge, if it exists."""
        return self._by_edge("slope")

    def edges(
        self, min_probability: float = 0.0, *, max_fdr: float | None = None, top: int | None = None
    ) -> pd.DataFrame:
        """List pairs of different genes, most probable first.

        Parameters
        ----------
        min_probability : float, default=0.0
            Leave out less probable edges.
        max_fdr : float, optional
            Keep the longest list in which at most this share is expected to be false.
        top : int, optional
            Keep at most so many.

        Returns
        -------
        DataFrame
            `regulator`, `target`, `probability`, and, supposing that the edge exists: `sign` (+1
            or -1); `slope`, the mean change in the level that the target tends to (for "map", in
            its next level) per unit of the regulator; and `nonlinearity`, the share of the effect
            that a straight line misses.
        """
        check_is_fitted(self)
        return edge_table(
            self._estimates, self.regulators_, self.genes_, min_probability, max_fdr, top
        )

    def predict(
        self,
        X: Any,
        *,
        series: ArrayLike | None = None,
        time: ArrayLike | None = None,
        return_std: bool = False,
        include_noise: bool = True,
    ) -> Any:
        """Predict each row from the earlier time points of its series.

        Parameters
        ----------
        X, series, time
            As in `fit`. A series' first rows get the training mean.
        return_std : bool, default=False
            Whether to return the standard deviation too.
        include_noise : bool, default=True
            Whether that is of a measurement, or of the true level.

        Returns
        -------
        mean, std : DataFrame or ndarray of shape (n_rows, n_genes)
            Counts are predicted at the training data's typical library size.
        """
        given = self._read(X, series, time)
        moments = self._one_step(self._preparation.forward(given), include_noise)
        mean, std = self._preparation.backward(*moments)
        return (given.label(mean), given.label(std)) if return_std else given.label(mean)

    def score(
        self,
        X: Any,
        y: Any = None,
        sample_weight: ArrayLike | None = None,
        *,
        series: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> float:
        """Return the mean log density of the values, each given the earlier time points.

        Parameters
        ----------
        X, series, time
            As in `fit`. Excluded genes do not count.
        y : ignored
        sample_weight : array-like of shape (n_rows,), optional

        Returns
        -------
        float
            In the units of `X`, so that methods and scales can be compared.
        """
        given = self._read(X, series, time)
        courses = self._preparation.forward(given)
        mean, variance = self._one_step(courses, include_noise=True)
        density = stats.norm.logpdf(courses.rows, mean, np.sqrt(variance))
        return mean_by_row(density + self._preparation.log_jacobian(given), sample_weight)

    def forecast(
        self,
        X: Any,
        n_steps: int,
        *,
        inputs: Any = None,
        series: ArrayLike | None = None,
        time: ArrayLike | None = None,
        include_noise: bool = True,
    ) -> Forecast:
        """Continue each series by simulating the inferred model, doubt about its edges included.

        Parameters
        ----------
        X, series, time
            The history, as in `fit`.
        n_steps : int
            The number of steps of `time_step_`.
        inputs : DataFrame, dict or array-like of shape (n_steps, n_inputs), optional
            Row k holds the inputs at the k-th forecast time. By default the last ones hold.
        include_noise : bool, default=True
            Whether the std is of a measurement, or of the true level.

        Returns
        -------
        Forecast
            `.mean` and `.std`, labelled by time and gene.
        """
        given, preparation = self._read(X, series, time), self._preparation
        courses = preparation.forward(given)

        def simulate(points: slice, drives: Floats) -> tuple[Floats, Floats]:
            free = np.full(len(courses.genes), np.nan)
            drives = drives / preparation.input_range
            scenario = Scenario(courses.part(points), drives, free, True, self._seed)
            mean, variance = trajectory(self._dynamics, scenario)
            return preparation.backward(mean, variance + include_noise * self._dynamics.noise)

        return forecast_each_series(given, n_steps, self.time_step_, inputs, simulate)

    def knockout(self, genes: Any, level: Any = None, *, inputs: Any = None) -> Knockout:
        """Predict every gene's long-run average level when some genes are held fixed.

        Parameters
        ----------
        genes : gene name or list of gene names
            The genes to hold.
        level : float, list or dict, optional
            Where to hold them, in the data's units. By default 0, which silences them; on a log
            scale it must be given.
        inputs : dict, optional
            The constant value of each input. By default 0.

        Returns
        -------
        Knockout
            `.mean`, `.std` and `.change` by gene, and `.oscillates`, which also warns.
        """
        check_is_fitted(self)
        held = held_levels(self.genes_, self._positions(as_labels(genes)), level, self.scale_)
        drives = constant_inputs(self.inputs_, inputs)
        result = predict_knockout(
            self._dynamics, self._preparation, self._training, held, drives, self._seed
        )
        if result.oscillates:
            warnings.warn(
                "The inferred system oscillates, so it has no steady level: these are averages "
                "over time.",
                stacklevel=2,
            )
        return result

    def normalize(
        self, X: Any, *, series: ArrayLike | None = None, time: ArrayLike | None = None
    ) -> Any:
        """Return the genes' values as predictions are given: counts at the typical library size.

        Parameters
        ----------
        X, series, time
            As in `fit`.

        Returns
        -------
        DataFrame or ndarray of shape (n_rows, n_genes)
            Values that are not counts come back unchanged.
        """
        given = self._read(X, series, time)
        return given.label(given.rows / self._preparation.depths(given))

    def dependency(self, target: Hashable, regulators: Any, n_points: int = 50) -> Dependency:
        """Map a target's next level against one or two regulators, interactions included.

        A GP with the full kernel is fitted to the training transitions, from these regulators, the
        target's own level, its other likely regulators and the inputs. If the edges rest on levels
        in the same sample, the regulators are read at the end of each transition.

        Parameters
        ----------
        target : gene name
        regulators : gene name, or a list of one or two
        n_points : int, default=50
            The grid's size along each regulator.

        Returns
        -------
        Dependency
        """
        check_is_fitted(self)
        check_scalar(n_points, "n_points", Integral, min_val=2, max_val=1000)
        shown, (own,) = self._positions(as_labels(regulators)), self._positions([target])
        if len(shown) not in (1, 2):
            raise ValueError(f"A dependency shows one or two regulators; got {len(shown)}.")
        for gene in self.genes_[[*shown, own]].intersection(list(self.excluded_)):
            raise ValueError(f"{gene!r} is not modelled: {self.excluded_[gene]}.")
        likely = self.regulators_[self._estimates.probability[:, own] > 0.5]
        courses = self._preparation.forward(self._training)
        (own,), shown, others = map(
            courses.genes.get_indexer, (self.genes_[[own]], self.genes_[shown], likely)
        )
        scale, at_once = self._preparation.scale, self._dynamics.at_once
        return fit_dependency(courses, scale, own, shown, others, at_once, n_points)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "genes_")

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

    def _read(self, X: Any, series: ArrayLike | None, time: ArrayLike | None) -> TimeCourses:
        check_is_fitted(self)
        return read_courses(self, X, series=series, time=time, inputs=self.inputs, reset=False)

    def _one_step(self, courses: TimeCourses, include_noise: bool) -> tuple[Floats, Floats]:
        """Return each row's mean and variance in the model's units."""
        mean, variance = self._dynamics.one_step(courses)
        noise = self._dynamics.noise
        variance[courses.first] = np.maximum(self._start_variance - noise, 0)
        return mean[courses.point], variance[courses.point] + include_noise * noise

    def _by_edge(self, name: str) -> pd.DataFrame:
        check_is_fitted(self)
        return pd.DataFrame(
            getattr(self._estimates, name), self.regulators_, self.genes_, copy=True
        )

    def _positions(self, genes: list[Hashable]) -> Ints:
        if absent := [gene for gene in genes if gene not in self.genes_]:
            raise ValueError(f"These genes are not in the data: {absent}.")
        return np.array([self.genes_.get_loc(gene) for gene in genes], dtype=int)
