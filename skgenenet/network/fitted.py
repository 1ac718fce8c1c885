"""All that a fit leaves behind, and the questions that it answers."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse, stats
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from skgenenet.arrays import Floats, Ints
from skgenenet.base.messages import listing
from skgenenet.exceptions import PredictionWarning, warn
from skgenenet.forecast import Forecast, forecast_each_series
from skgenenet.measurement.cells import Cells, Pooling
from skgenenet.measurement.preparation import Preparation
from skgenenet.measurement.scale import AMOUNTS
from skgenenet.network.edges import Edges
from skgenenet.network.evaluation import evaluate_edges
from skgenenet.network.predict.dependency import Dependency, fit_dependency
from skgenenet.network.predict.dynamics import NetworkDynamics, forecast_moments
from skgenenet.network.predict.interventions import Intervention, Simulator
from skgenenet.network.predict.knockout import (
    Knockout,
    constant_inputs,
    held_levels,
    mean_levels,
    predict_knockout,
)
from skgenenet.network.predict.programmes import Programmes
from skgenenet.network.predict.sample_factors import SampleFactors, sample_factors
from skgenenet.network.predict.steady_states import predict_steady_states
from skgenenet.network.predict.suggestions import (
    choose_drivers,
    shortlist,
    suggest,
    suggest_drivers,
)
from skgenenet.study.courses import TimeCourses, read_courses
from skgenenet.study.names import GeneNames
from skgenenet.study.study import Study
from skgenenet.study.tables import as_labels, mean_by_row


class FittedNetwork(BaseEstimator):
    """The fitted side of `ARDNetworkInferrer`, whose docstring describes the public attributes.

    Nothing here depends on how the network was inferred. The command and the plots use only this.
    """

    genes_: pd.Index
    regulators_: pd.Index
    targets_: pd.Index
    inputs_: pd.Index
    symbols_: pd.Series
    decay_rates_: pd.Series
    convergence_: pd.Series
    scale_: str
    time_step_: float
    dynamics_weight_: float
    n_sweeps_: int | None
    excluded_: dict[Hashable, str]
    samples_: pd.DataFrame
    wild_values_: pd.DataFrame
    notes_: list[str]
    drivers_: pd.DataFrame

    _names: GeneNames
    _edges: Edges  # In the user's units.
    _active: pd.Index  # The regulators that are modelled, or have targets or mutants.
    _activity_weights: sparse.csr_array  # By (active regulator, modelled gene).
    _simulated_share: float  # Of the dynamics in a knockout.
    _pooling: Pooling | None  # For single cells.
    _preparation: Preparation
    _dynamics: NetworkDynamics
    _training: TimeCourses  # In the model's units.
    _seed: int  # Of the simulations.

    @property
    def probabilities_(self) -> pd.DataFrame:
        """The probability of each (regulator, target) edge."""
        return self._by_edge("probability")

    @property
    def slopes_(self) -> pd.DataFrame:
        """The slope of each (regulator, target) edge, if it exists."""
        return self._by_edge("slope")

    @property
    def in_prior_(self) -> pd.DataFrame:
        """Whether the prior lists each (regulator, target) edge."""
        return self._by_edge("prior")

    @property
    def expected_targets_(self) -> pd.Series:
        """The sum of each regulator's probabilities."""
        check_is_fitted(self)
        return pd.Series(
            self._edges.expected_targets(self.regulators_, self.targets_), self.regulators_
        )

    @property
    def input_categories_(self) -> dict[Hashable, pd.Index]:
        """The categories of each input that is not a number, the reference first."""
        check_is_fitted(self)
        return dict(self._training.input_coding.categories)

    def find_genes(self, names: Any) -> list[Hashable]:
        """Return the identifiers of genes or regulators, as every method looks them up.

        Parameters
        ----------
        names : gene name or list of gene names
            Identifiers, symbols or any name of the data's annotation, in any letter case.

        Returns
        -------
        list
        """
        check_is_fitted(self)
        return self._names.require(as_labels(names), also=self.regulators_)

    def label_genes(self, genes: Any) -> list[str]:
        """Return what a person should read for some identifiers: their symbols, if they have any.

        Parameters
        ----------
        genes : identifier or list of identifiers

        Returns
        -------
        list of str
        """
        check_is_fitted(self)
        return self._names.label(as_labels(genes))

    def edges(
        self,
        min_probability: float = 0.0,
        *,
        max_fdr: float | None = None,
        top: int | None = None,
        regulator: Any = None,
        target: Any = None,
        all_pairs: bool = True,
    ) -> pd.DataFrame:
        """List pairs of different genes, most probable first.

        Parameters
        ----------
        min_probability : float, default=0.0
            Leave out less probable edges.
        max_fdr : float, optional
            Keep the longest list in which at most this share of the findings is expected to be
            false, and of the whole list too. The findings are the edges that the prior lacks.
        top : int, optional
            Keep at most so many.
        regulator, target : gene name or list of gene names, optional
            List only their edges. The cuts then apply to those.
        all_pairs : bool, default=True
            Of more than a million pairs, a network holds the prior's and each target's likeliest.
            A regulator's other pairs share one probability, and have a slope of 0. False leaves
            those out, which is much quicker.

        Returns
        -------
        DataFrame
            `regulator`, `target`, `probability`, and, supposing that the edge exists: `sign` (+1
            or -1); `slope`, the mean change in the level that the target tends to (for "map", in
            its next level) per unit of the regulator; and `nonlinearity`, the share of the effect
            that a straight line misses. `prior` says whether the prior lists the edge. If the
            genes have symbols, `regulator_symbol` and `target_symbol` follow.
        """
        check_is_fitted(self)
        rows, columns = (
            self._chosen(self.regulators_, regulator, "regulators"),
            self._chosen(self.targets_, target, "targets"),
        )
        labels = self.regulators_[rows], self.targets_[columns]
        table = self._edges.part(rows, columns).table(
            *labels, min_probability, max_fdr, top, all_pairs
        )
        for end in ["regulator", "target"] if len(self.symbols_) else []:
            table[f"{end}_symbol"] = table[end].map(self.symbols_)
        return table

    def evaluate(self, reference: pd.DataFrame) -> pd.Series:
        """Score the network against edges that you trust.

        Only pairs of the regulators and targets that the reference mentions count, since it says
        nothing of others. Edges of the prior do not count, since they are no findings.

        Parameters
        ----------
        reference : DataFrame
            Columns `regulator`, `target` and, optionally, `sign`; or any form of a prior.

        Returns
        -------
        Series
            `aupr` (the average precision) beside `chance`. For the 100 likeliest pairs, or as many
            as the reference has edges: `precision`, the `expected_precision` by their
            probabilities, and the share of `right_signs`. Then `precision_above_half` and
            `edges_above_half`, and the numbers of `reference_edges` and `pairs` that count.
        """
        tables = self.probabilities_, self.slopes_.to_numpy(), self.in_prior_.to_numpy()
        return evaluate_edges(*tables, reference, self._names)

    def activities(
        self, X: Any, *, series: ArrayLike | None = None, time: ArrayLike | None = None
    ) -> Any:
        """Estimate each regulator's activity in each sample.

        A regulator with three targets in the prior is read from those, by `RegulatorActivity`'s
        model; any other from its own level. For errors, tests and log2 units, use that estimator.

        Parameters
        ----------
        X, series, time
            As in `fit`.

        Returns
        -------
        DataFrame or ndarray of shape (n_rows, n_regulators)
            In the training data each has mean 0 and variance 1. NaN for a regulator that is not
            modelled and has no targets in the prior.
        """
        given = self._read(X, series, time)
        values = self._preparation.forward(given).filled_rows @ self._activity_weights.T
        table = pd.DataFrame(values, given.index, self._active).reindex(columns=self.regulators_)
        return table.to_numpy() if given.index is None else table

    def input_effects(self) -> pd.DataFrame:
        """List the direct effect of each input on each gene, the clearest first.

        Returns
        -------
        DataFrame
            `input`, `target`, `effect` and its `std`. The effect is the change in the level that
            the target tends to (for "map", in its next level) per unit of the input, as far as it
            is the same in all series. A category, such as "genotype=mutant", is compared with the
            reference category.
        """
        check_is_fitted(self)
        preparation, training = self._preparation, self._training
        per_unit = 1 / np.outer(preparation.inputs.unit, preparation.scale.typical_derivative)
        mean, std = self._dynamics.input_effects(training)
        pairs = [training.input_coding.columns, training.genes]
        table = pd.MultiIndex.from_product(pairs, names=["input", "target"]).to_frame(index=False)
        table["effect"], table["std"] = (mean * per_unit).ravel(), np.abs(std * per_unit).ravel()
        order = np.argsort(-np.abs(mean / (std + 1e-9)).ravel(), kind="stable")
        return table.iloc[order].reset_index(drop=True)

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
            As in `fit`. A series' first rows get the training mean. A steady state is predicted
            from its inputs and perturbed genes, which keep their measured levels.
        return_std : bool, default=False
            Whether to return the standard deviation too.
        include_noise : bool, default=True
            Whether that is of a measurement, or of the true level.

        Returns
        -------
        mean, std : DataFrame or ndarray of shape (n_rows, n_genes)
            They are for a sample without offsets, as `normalize` gives the measurements.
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
            As in `fit`. Excluded and perturbed genes do not count.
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
        std = np.where(courses.held_rows, np.nan, np.sqrt(variance))
        density = stats.norm.logpdf(courses.rows, mean, std)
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
        """Continue each series by simulating the inferred model, its uncertainty included.

        Parameters
        ----------
        X, series, time
            The history, as in `fit`. If `X` is None, it is the training data.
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
        check_is_fitted(self)
        preparation = self._preparation
        given = self._training_design() if X is None else self._read(X, series, time)
        if given.n_steady == len(given.rows):
            raise ValueError("A forecast needs a time series; these are all steady states.")
        given = given.in_time
        courses = self._training.in_time if X is None else preparation.forward(given)

        def simulate(points: slice, drives: Floats) -> tuple[Floats, Floats]:
            history, drives = courses.part(points), preparation.inputs.forward(drives)
            mean, variance = forecast_moments(self._dynamics, history, drives, self._seed)
            return preparation.backward(mean, variance + include_noise * self._dynamics.noise)

        return forecast_each_series(given, n_steps, self.time_step_, inputs, simulate)

    def knockout(self, genes: Any, level: Any = None, *, inputs: Any = None) -> Knockout:
        """Predict every gene's long-run average level when some genes are held fixed.

        Parameters
        ----------
        genes : gene name or list of gene names
            The genes to hold. A regulator that is known only by its targets in the prior is
            silenced, whatever the `level`.
        level : float, list or dict, optional
            Where to hold them, in the data's units. By default they are silenced: at 0 or, for
            logarithms and Ct values, at a tenth of the gene's lowest level.
        inputs : dict, optional
            The constant value of each input. By default 0 if that occurred, and else its baseline.

        Returns
        -------
        Knockout
            `.mean`, `.std`, `.change` and `.log2_fold_change` by gene; `.oscillates` and
            `.depends_on_start`, which also warn.
        """
        simulator = self._simulator(inputs).for_one()
        names = pd.Index(self.find_genes(genes), dtype=object)
        unmeasured = simulator.names[len(self._training.genes) :]
        at = self._positions(list(names[names.isin(self.genes_) | ~names.isin(unmeasured)]))
        if isinstance(level, Mapping | pd.Series):
            level = dict(
                zip(self._names.translate(level.keys()), dict(level).values(), strict=True)
            )
        held = held_levels(self.genes_, at, level, self._preparation)
        intervention = self._intervention(names, held, silenced=level is None)
        result, notes = predict_knockout(
            simulator,
            self._preparation,
            held,
            intervention,
            self._probabilities_from,
            self.label_genes,
        )
        if len(idle := names[~names.isin(self._active)]):
            notes.append(
                f"No candidate regulator: {listing(self.label_genes(idle))}. Such a gene has no "
                "edges, so holding it changes no other, unless its mutant was measured."
            )
        warn(*map(PredictionWarning, notes))
        return result

    def screen(self, genes: Any = None, *, inputs: Any = None) -> pd.DataFrame:
        """Predict the effect of each single knockout.

        Parameters
        ----------
        genes : gene name or list of gene names, optional
            The regulators to silence, one at a time. By default all.
        inputs : dict, optional
            As in `knockout`.

        Returns
        -------
        DataFrame of shape (n_knockouts, n_genes)
            The log2 fold changes. A large screen uses fewer posterior draws than `knockout`.
        """
        check_is_fitted(self)
        names = self.regulators_[self._chosen(self.regulators_, genes, "regulators")]
        simulator, interventions = self._single_knockouts(names, inputs)
        preparation, table = self._preparation, np.empty((len(names), len(self.genes_)), np.float32)
        usual = mean_levels(simulator.usual, preparation)
        for row, outcome in zip(table, simulator.outcomes(interventions), strict=True):
            row[:] = preparation.log2_fold_change(mean_levels(outcome, preparation), usual)
        return pd.DataFrame(table, names.rename("knockout"), self.genes_, copy=False)

    def suggest_experiments(self, n: int = 10, *, inputs: Any = None) -> pd.DataFrame:
        """Rank the knockouts that would teach the most about the network.

        Parameters
        ----------
        n : int, default=10
            The number of knockouts. Each is chosen for what the earlier ones leave open.
        inputs : dict, optional
            The conditions of the experiments, as in `knockout`.

        Returns
        -------
        DataFrame
            `gene`, best first; `doubt_resolved`, the sum of p (1 - p) over the edges that it tests;
            its `expected_targets`; the `reason` in words; and five genes to `measure`. Where the
            dynamics have little weight and there are `drivers_`, only those are suggested, each
            with the `series` that it drives and the `time` to harvest.
        """
        check_is_fitted(self)
        check_scalar(n, "n", Integral, min_val=1)
        drivers = choose_drivers(self.drivers_, self._training.genes, n)
        if len(drivers) and self.dynamics_weight_ < 0.5:
            probability = self._probabilities_from(self._active.get_indexer(drivers["regulator"]))
            return suggest_drivers(drivers, probability, self._training.genes, self.label_genes)
        probability = self._probabilities_from(np.arange(len(self._active)))
        # A name that only the prior has may be a complex, or a measured gene under another name.
        is_gene = self._active.isin([*self.genes_, *self._training.perturbations.genes])
        tried = shortlist(probability, is_gene, max(2 * n, self._simulator(inputs).n_affordable))
        simulator, interventions = self._single_knockouts(self._active[tried], inputs)
        novelty = np.array(
            [
                *map(
                    simulator.novelty,
                    interventions,
                    simulator.outcomes(interventions),
                    strict=True,
                )
            ]
        )
        return suggest(
            self._active, self._training.genes, probability, tried, novelty, n, self.label_genes
        )

    def normalize(
        self, X: Any, *, series: ArrayLike | None = None, time: ArrayLike | None = None
    ) -> Any:
        """Return the genes' values as predictions are given: without sample and batch offsets.

        Parameters
        ----------
        X, series, time
            As in `fit`.

        Returns
        -------
        DataFrame or ndarray of shape (n_rows, n_genes)
            Counts are at the typical library size. Without offsets, the values are unchanged.
        """
        given = self._read(X, series, time)
        return given.label(self._preparation.normalise(given))

    def sample_factors(self, X: Any) -> SampleFactors:
        """Place the training samples on two factors of probabilistic PCA.

        Parameters
        ----------
        X : DataFrame or array-like
            The training data. The 2,000 most variable genes are used, once normalised.

        Returns
        -------
        SampleFactors
        """
        levels = pd.DataFrame(self.normalize(X), columns=self.genes_)
        if len(levels) != len(self.samples_):
            raise ValueError(
                f"X must be the {len(self.samples_)} training samples; got {len(levels)} rows."
            )
        sound = (self.samples_["set_aside"] == "").to_numpy()
        return sample_factors(levels[self._training.genes], self.scale_ in AMOUNTS, sound)

    def pool(
        self, X: Any, *, series: ArrayLike | None = None, time: ArrayLike | None = None
    ) -> Any:
        """Return single cells as the pools that the model sees; other data as they are.

        Parameters
        ----------
        X, series, time
            As in `fit`.

        Returns
        -------
        DataFrame
            A row per pool, indexed by (series, time). Every method and plot takes it for `X`.
        """
        check_is_fitted(self)
        if self._pooling is None:
            return X
        study = Study.of(
            X, series=series, time=time, inputs=self.inputs_, single_cell=True, check_columns=False
        )
        cells = Cells.of(study.share_start()[0], self._pooling.typical_total)
        return cells.pools(self._pooling.root).table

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
        (target,) = self.find_genes([target])
        shown, (own,) = self._positions(self.find_genes(regulators)), self._positions([target])
        if len(shown) not in (1, 2):
            raise ValueError(f"A dependency shows one or two regulators; got {len(shown)}.")
        for gene in self.genes_[[*shown, own]].intersection(list(self.excluded_)):
            raise ValueError(f"{gene!r} is not modelled: {self.excluded_[gene]}.")
        likely = self.edges(0.5, target=target)["regulator"] if target in self.targets_ else []
        courses = self._training
        (own,), shown, others = map(
            courses.genes.get_indexer, (self.genes_[[own]], self.genes_[shown], likely)
        )
        others = others[others >= 0]
        scale, same_sample = self._preparation.scale, self._dynamics.same_sample
        return fit_dependency(courses, scale, own, shown, others, same_sample, n_points)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "genes_")

    def _read(self, X: Any, series: ArrayLike | None, time: ArrayLike | None) -> TimeCourses:
        check_is_fitted(self)
        if self._pooling is not None:
            X, series, time = self.pool(X, series=series, time=time), None, None
        return read_courses(
            self, X, series=series, time=time, inputs=self.inputs_, reset=False, steady_states=True
        )

    def _training_design(self) -> TimeCourses:
        """Return the training times, inputs and genes in the user's terms, without values."""
        training, scale = self._training, self._preparation.inputs
        return replace(
            training.with_rows(np.full((len(training.rows), len(self.genes_)), np.nan)),
            genes=self.genes_,
            time=(training.time * self.time_step_).round(10),
            inputs=scale.baseline + scale.unit * training.inputs,
        )

    def _one_step(self, courses: TimeCourses, include_noise: bool) -> tuple[Floats, Floats]:
        """Return each row's mean and variance in the model's units."""
        mean, variance = self._dynamics.one_step(courses)
        noise = self._dynamics.noise
        starts = np.nan_to_num(self._training.values[self._training.first])
        mean[courses.first] = 0
        variance[courses.first] = np.maximum((starts**2).mean(axis=0).clip(1) - noise, 0)
        if courses.n_steady:
            mean[courses.steady], spread = predict_steady_states(self._simulator(None), courses)
            variance[courses.steady] = spread + self._dynamics.fluctuation
        mean, variance = mean[courses.point], variance[courses.point] + include_noise * noise
        held = courses.held_rows
        return np.where(held, courses.filled_rows, mean), variance * ~held

    def _simulator(self, inputs: Any) -> Simulator:
        check_is_fitted(self)
        drives = constant_inputs(self._preparation, self._training, inputs)
        training, kind = self._training, self._preparation.kind
        edges = self._modelled_edges(np.arange(len(self._active)))
        per_offset = self._preparation.scale.offset_slopes(np.zeros(len(training.genes)))
        programmes = Programmes(
            training,
            self._active,
            edges.sparse(np.copysign(edges.probability, edges.slope)),
            np.bincount(edges.regulator[edges.prior], minlength=len(self._active)),
            np.abs(per_offset) * (np.log(2) if kind in AMOUNTS else 1),
        )
        parts = self._dynamics, self._simulated_share, programmes, 1 - self.dynamics_weight_
        return Simulator(*parts, training, self._simulated, drives, self._seed)

    @property
    def _simulated(self) -> pd.Index:
        """The modelled genes, and then the regulators that are not measured."""
        unmeasured = self._active[~self._active.isin(self._training.genes)]
        return pd.Index([*self._training.genes, *unmeasured], dtype=object)

    def _intervention(self, names: pd.Index, held: pd.Series, silenced: bool) -> Intervention:
        simulated, preparation = self._simulated, self._preparation
        genes, levels = np.flatnonzero(simulated.isin(names)), np.full(len(simulated), -np.inf)
        levels[: len(self._training.genes)] = preparation.scale.forward(
            held.to_numpy()[preparation.modelled]
        )
        return Intervention(genes, levels[genes], silenced | np.isinf(levels[genes]))

    def _single_knockouts(
        self, names: pd.Index, inputs: Any
    ) -> tuple[Simulator, list[Intervention]]:
        simulator = self._simulator(inputs)
        silent = pd.Series(self._preparation.silent_levels(), self.genes_)
        every = self._intervention(simulator.names, silent, silenced=True)
        places = simulator.names.get_indexer(names)
        return simulator.for_many(len(names)), [
            Intervention._make(part[k : k + 1 if k >= 0 else 0] for part in every) for k in places
        ]

    def _probabilities_from(self, active: Ints) -> Floats:
        """Return the edges from some of the active regulators to the modelled genes."""
        return self._modelled_edges(active).dense(
            "probability", self._active[active], self._training.genes
        )

    def _modelled_edges(self, active: Ints) -> Edges:
        rows = self.regulators_.astype(object).get_indexer(self._active[active])
        return self._edges.part(rows, self.targets_.get_indexer(self._training.genes))

    def _by_edge(self, name: str) -> pd.DataFrame:
        check_is_fitted(self)
        table = self._edges.dense(name, self.regulators_, self.targets_)
        return pd.DataFrame(table, self.regulators_, self.targets_, copy=False)

    def _positions(self, genes: list[Hashable]) -> Ints:
        if absent := [gene for gene in genes if gene not in self.genes_]:
            raise ValueError(f"These genes are not in the data: {absent}.")
        return np.array([self.genes_.get_loc(gene) for gene in genes], dtype=int)

    def _chosen(self, names: pd.Index, wanted: Any, what: str) -> Ints:
        if wanted is None:
            return np.arange(len(names))
        wanted = self.find_genes(wanted)
        if absent := self.label_genes([name for name in wanted if name not in names]):
            raise ValueError(f"These are not among the network's {what}: {listing(absent)}.")
        return np.flatnonzero(names.isin(wanted))
