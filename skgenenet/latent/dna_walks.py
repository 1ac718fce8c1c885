"""The traits of a coding sequence's DNA walk."""

from collections.abc import Hashable, Iterator, Mapping, Sequence, ValuesView
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from skgenenet.arrays import Floats, Ints
from skgenenet.base.refit import atomic_fit

TRAITS = (
    *("ang1", "ang2", "ang3"),
    *("x1", "y1", "x2", "y2", "x3", "y3"),
    *("lgth", "rho1", "rho2", "rho3"),
)

# The IUPAC codes, and the bases that each may stand for.
BASES = {"A": "A", "C": "C", "G": "G", "T": "T", "U": "T", "N": "ACGT"}
BASES |= {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC"}
BASES |= {"B": "CGT", "D": "AGT", "H": "ACT", "V": "ACG"}

# Steps count in sixths, so that sums are exact and a walk that comes home has the angle 0.
SIXTHS = 6
NO_BASE = -128
BATCH_BASES = 2**18


def _step_table(forward: str, backward: str) -> bytes:
    """Return each byte's step along one axis: the mean over the bases that it may stand for."""
    steps = np.full(256, NO_BASE, np.int8)
    for code, bases in BASES.items():
        step = SIXTHS * ((forward in bases) - (backward in bases)) // len(bases)
        steps[[ord(code), ord(code.lower())]] = step
    return steps.tobytes()


STEP_TABLES = _step_table("A", "T"), _step_table("G", "C")


class DNAWalkTraits(TransformerMixin, BaseEstimator):
    """Describe each coding sequence by the 13 traits of its three DNA walks.

    A walker reads one position of every codon, stepping right for A, left for T, up for G and down
    for C. After n codons, the walk of position k ends at ``xk`` = (A - T) / sqrt(n) and ``yk`` =
    (G - C) / sqrt(n), at the angle ``angk`` (radians) and distance ``rhok``. ``lgth`` is n.

    Lower case counts as upper case and U as T. An ambiguous IUPAC base takes the mean step of the
    bases that it may be, so N stays in place. There is nothing to learn: `fit` is optional.

    Examples
    --------
    >>> traits = DNAWalkTraits().set_output(transform="pandas").fit_transform(["ATGAAAGCTTAA"])
    >>> print(traits[["x1", "y1", "lgth"]])
        x1   y1  lgth
    0  0.5  0.5   4.0
    """

    @atomic_fit
    def fit(self, X: Any, y: None = None) -> Self:
        """Return the transformer, which learns nothing from the sequences `X`."""
        return self

    def transform(self, X: Any) -> Floats | pd.DataFrame:
        """Compute the traits.

        Parameters
        ----------
        X : list, array, Series, dict or one-column table of str
            Coding sequences in frame. The index or the keys name them in errors. A dict gives a
            DataFrame, since its keys would otherwise be lost.

        Returns
        -------
        ndarray of shape (n_sequences, 13)
            In the order of `get_feature_names_out`.
        """
        names, sequences = _named_sequences(X)
        codons = _count_codons(names, sequences)
        ends = np.empty((len(sequences), 3, 2))
        for batch in _batches(codons):
            starts = codons[batch].cumsum() - codons[batch]
            for axis, steps in enumerate(_steps(names[batch], sequences[batch])):
                ends[batch, :, axis] = np.add.reduceat(steps, starts, axis=0, dtype=np.int64)
        ends /= SIXTHS * np.sqrt(codons)[:, None, None]
        x, y = ends[..., 0], ends[..., 1]
        traits = np.c_[np.arctan2(y, x), ends.reshape(-1, 6), codons, np.hypot(x, y)]
        return (
            pd.DataFrame(traits, index=names, columns=TRAITS) if isinstance(X, Mapping) else traits
        )

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Return the traits' names; `input_features` is ignored."""
        return np.array(TRAITS, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags


def dna_walk(sequence: str) -> Floats:
    """Return the three walks of a coding sequence, the legs of its spider plot.

    Parameters
    ----------
    sequence : str

    Returns
    -------
    ndarray of shape (3, n_codons + 1, 2)
        For each codon position, (A - T, G - C) after each codon, starting from the origin.
    """
    _count_codons([0], [sequence])
    steps = np.stack(_steps([0], [sequence]), axis=-1)
    return np.pad(steps, [(1, 0), (0, 0), (0, 0)]).cumsum(axis=0).swapaxes(0, 1) / SIXTHS


def _named_sequences(X: Any) -> tuple[Sequence[Hashable], list[Any]]:
    if isinstance(X, str | bytes):
        raise ValueError(
            "Expected a list of sequences, not one string. For a file, use read_fasta."
        )
    if isinstance(X, Mapping):
        X = pd.Series(dict(X), dtype=object)
    sequences = np.asarray(list(X) if isinstance(X, Iterator | ValuesView) else X, dtype=object)
    if sequences.ndim == 0 or sequences.shape[1:] not in [(), (1,)] or not len(sequences):
        raise ValueError(f"Expected one column of sequences; got the shape {sequences.shape}.")
    labelled = isinstance(X, pd.Series | pd.DataFrame)
    return X.index.tolist() if labelled else range(len(sequences)), sequences.ravel().tolist()


def _count_codons(names: Sequence[Hashable], sequences: list[Any]) -> Ints:
    for name, sequence in zip(names, sequences, strict=True):
        if not isinstance(sequence, str):
            raise ValueError(f"Sequence {name!r} is not text, but {type(sequence).__name__}.")
        if not sequence:
            raise ValueError(f"Sequence {name!r} is empty.")
        if len(sequence) % 3:
            _check_letters(name, sequence)  # A stray character is the likelier cause.
            raise ValueError(
                f"Sequence {name!r} has {len(sequence)} bases, which is not a multiple of 3."
            )
    return np.fromiter(map(len, sequences), np.int64) // 3


def _check_letters(name: Hashable, sequence: str) -> None:
    for position, letter in enumerate(sequence, start=1):
        if letter.upper() not in BASES or not letter.isascii():
            raise ValueError(f"Sequence {name!r} has {letter!r} at {position}, which is no base.")


def _steps(names: Sequence[Hashable], sequences: list[str]) -> list[Ints]:
    """Return the steps along x and along y of all the codons, each of shape (n_codons, 3)."""
    text = "".join(sequences).encode("ascii", errors="replace")
    steps: list[Ints] = [
        np.frombuffer(text.translate(table), np.int8).reshape(-1, 3) for table in STEP_TABLES
    ]
    if steps[0].min() == NO_BASE:
        for name, sequence in zip(names, sequences, strict=True):
            _check_letters(name, sequence)
    return steps


def _batches(codons: Ints) -> list[slice]:
    """Group neighbouring sequences, so that memory does not grow with their number."""
    batch = 3 * codons.cumsum() // BATCH_BASES
    starts = np.flatnonzero(np.diff(batch, prepend=-1)).tolist()
    return [slice(*bounds) for bounds in zip(starts, [*starts[1:], len(codons)], strict=True)]
