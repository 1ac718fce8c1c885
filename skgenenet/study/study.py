"""One study: its values, a table of its samples and a table of its genes."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from skgenenet.arrays import Bools
from skgenenet.base.messages import count, listing
from skgenenet.exceptions import DataWarning
from skgenenet.io.anndata_files import is_annotated
from skgenenet.study.annotated import read_annotated
from skgenenet.study.columns import KEPT_LABELS
from skgenenet.study.design import find_starts
from skgenenet.study.frames import read_frame
from skgenenet.study.options import Options
from skgenenet.study.tables import as_labels, as_pandas, match_columns


@dataclass(frozen=True)
class Study:
    """Measurements, and what is known of their samples and genes. Make one with `Study.of`.

    Attributes
    ----------
    values : ndarray or sparse array of shape (n_samples, n_genes)
        NaN where missing.
    samples : DataFrame
        In the user's order, numbered from 0. It has `series` and `time`, which is NaN for a sample
        without one; where given, `subject`, `batch`, `replicate`, `perturbed`, `sample` and
        `cell_type`; and the inputs.
    columns : pandas.Index
        The genes' identifiers and the inputs' names, in the user's order. Positions for an array.
    inputs : list
        The inputs' names.
    index : pandas.Index or None
        The user's row labels; None for an array.
    attrs : dict
        Those of the user's table. "symbols" maps identifiers to symbols, and "start" is the label
        of samples from which several series start.
    stated : frozenset of str
        Which of "series" and "time" the data carry. Without them, these are 1 and NaN.
    """

    values: Any
    samples: pd.DataFrame
    columns: pd.Index
    inputs: list[Hashable]
    index: pd.Index | None
    attrs: dict
    stated: frozenset[str]

    @classmethod
    def of(
        cls,
        X: Any,
        *,
        series: Any = None,
        time: Any = None,
        subject: Any = None,
        inputs: Sequence[Hashable] | str | None = None,
        single_cell: bool = False,
        check_columns: bool = True,
    ) -> Study:
        """Read data in memory. No row is added, dropped or moved.

        Parameters
        ----------
        X : DataFrame of pandas or polars, array, sparse matrix, AnnData or Study
            A row per sample. Sparse values stay sparse, and a Study is returned as it is.
        series, time, subject : array-like of shape (n_samples,) or str, optional
            Each sample's label, or the name of a column. They take precedence over those of `X`.
        inputs : list of column labels, optional
            The columns that are external inputs; positions for an array.
        single_cell : bool, default=False
            Whether the rows are cells, whose order means nothing, as in sparse data.
        check_columns : bool, default=True
            Whether to refuse columns that look like no genes. Data for a fitted model need not be.

        Returns
        -------
        Study
        """
        if isinstance(X, Study):
            return X
        given = {"series": series, "time": time, "subject": subject}
        given = {name: x for name, x in given.items() if x is not None}
        names = list(dict.fromkeys(as_labels(inputs)))
        if is_annotated(X):
            study = cls(*read_annotated(X, None, Options(inputs=list(map(str, names))), given))
        else:
            study = cls(*read_frame(as_pandas(X), given, names, single_cell, check_columns))
        label, start_of = find_starts(study.samples)
        return replace(study, attrs=study.attrs | {"start": label}) if start_of else study

    @cached_property
    def genes(self) -> pd.DataFrame:
        """A row per gene, indexed by identifier. Its `symbol` is the identifier if it has none."""
        names = self.columns.drop(self.inputs) if self.inputs else self.columns
        symbols = self.attrs.get("symbols", {})
        return pd.DataFrame(
            {"symbol": [symbols.get(x, x) for x in names.tolist()]}, names, dtype=object
        )

    @cached_property
    def is_copy(self) -> Bools:
        """Whether each row only repeats a sample of the shared start, for a further series."""
        copies, time = np.zeros(len(self.samples), bool), self.samples["time"]
        if "start" in self.attrs:
            rows = np.flatnonzero(time == time.min())
            values = sparse.csr_array(self.values[rows], dtype=float)
            values.data = np.nan_to_num(values.data)
            mark = pd.Series(values @ np.random.default_rng(0).random(values.shape[1]), rows)
            # Samples of one series may be equal by chance.
            turn = mark.groupby([mark, self.samples["series"].iloc[rows]]).cumcount()
            copies[rows] = pd.concat([mark, turn], axis=1, ignore_index=True).duplicated()
        return copies

    def share_start(self) -> tuple[Study, list[Warning]]:
        """Give each series the samples from which it starts, if these are a series of their own.

        They join the first series in place, and copies for the others follow the last row.
        Also returns the note that says so.
        """
        label, start_of = find_starts(self.samples)
        if not start_of:
            return self, []
        samples, parts = self.samples.astype({"series": object}), []
        for series, start in start_of.items():
            part = samples[(samples["series"] == start) & samples["time"].notna()]
            part = part.assign(series=series)
            own = samples.loc[samples["series"] == series, self.inputs]
            # An input holds until the next time, so a series' own treatment begins at its start.
            for name in own.columns[own.nunique() == 1]:
                part[name] = own[name].dropna().iloc[[0] * len(part)].array
            parts.append(part)
        starts = pd.concat(parts)
        again = starts.index.duplicated()
        kept = pd.concat([samples.drop(starts.index), starts[~again]]).sort_index()
        samples = pd.concat([kept, starts[again]])
        rows = samples.index.to_numpy()
        note = DataWarning(
            f"{label!r} has only the time {starts['time'].iloc[0]:g}, which the other series lack, "
            f"so {listing(map(repr, start_of))} start{'s' * (len(start_of) == 1)} from its "
            f"{count((~again).sum(), 'sample')}."
        )
        study = replace(
            self,
            values=self.values[rows],
            samples=samples.reset_index(drop=True).infer_objects(),
            index=None if self.index is None else self.index[rows],
            attrs=self.attrs | {"start": label},
        )
        return study, [note]

    def match_columns(self, estimator: BaseEstimator, reset: bool) -> pd.Index:
        """Record an estimator's columns or check them. Those of training name an array's."""
        named, n_columns = None if self.index is None else self.columns, len(self.columns)
        heading = np.empty((0, n_columns))
        heading = heading if named is None else pd.DataFrame(heading, columns=named)
        validate_data(estimator, heading, reset=reset, skip_check_array=True)
        return match_columns(estimator, named, n_columns, reset)

    def to_frame(self) -> pd.DataFrame:
        """Return a table indexed by (series, time), which `Study.of` reads back."""
        time = self.samples["time"]
        is_whole = (time == time.round()).all() and time.abs().max() < 2**53
        index = pd.MultiIndex.from_arrays(
            [self.samples["series"].infer_objects(), time.astype(int) if is_whole else time]
        )
        genes = self.columns.drop(self.inputs) if self.inputs else self.columns
        if sparse.issparse(self.values):  # pandas takes absent floats for NaN.
            table = pd.DataFrame.sparse.from_spmatrix(self.values.tocsc(), index, genes).fillna(0)
        else:
            table = pd.DataFrame(self.values, index, genes, copy=False)
        if labels := list(self.samples.filter(dict.fromkeys([*self.inputs, *KEPT_LABELS]))):
            table = pd.concat([table, self.samples[labels].set_axis(index)], axis=1)
        table.attrs = self.attrs
        return table
