"""The package's warnings, by which notes can be filtered, and its error for unreadable files.

A fit that has not converged warns with scikit-learn's `ConvergenceWarning`.
"""

import os
import warnings

__all__ = [
    "AssumedTimesWarning",
    "DataWarning",
    "EvidenceWarning",
    "FewSamplesWarning",
    "FileFormatError",
    "PredictionWarning",
    "PriorWarning",
    "SkgenenetWarning",
]


class FileFormatError(ValueError):
    """A file cannot be read as it stands. The message names the file, the place and the cause."""


class SkgenenetWarning(UserWarning):
    """The base of the package's notes."""


class DataWarning(SkgenenetWarning):
    """Something in the data was left out, changed or assumed."""


class AssumedTimesWarning(DataWarning):
    """The data carry no times, so the rows are taken as evenly spaced."""


class PriorWarning(SkgenenetWarning):
    """Part of a prior, or of a list of genes, does not fit the data."""


class EvidenceWarning(SkgenenetWarning):
    """The data decide less than a result may seem to say."""


class FewSamplesWarning(EvidenceWarning):
    """The study is too small to decide much."""


class PredictionWarning(SkgenenetWarning):
    """A caveat about a predicted knockout."""


def warn(*notes: Warning) -> None:
    """Issue each note, as coming from the user's own line of code."""
    for note in notes:
        warnings.warn(note, skip_file_prefixes=(os.path.dirname(__file__) + os.sep,))
