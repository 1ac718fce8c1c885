"""Which columns describe the samples. These rules serve files and DataFrames alike."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

KEYS = ("series", "time")
# Further columns that describe a sample, and are never measurements.
LABELS = ("batch", "replicate", "perturbed", "sample", "subject", "cell_type")
# Those that a table keeps once it is read.
KEPT_LABELS = ("batch", "perturbed", "subject", "cell_type")
TIME_UNITS = r"s|secs?|seconds?|mins?|minutes?|h|hrs?|hours?|d|days?|wks?|weeks?|months?|years?"
_KEY = re.compile(
    r"(?P<series>series)|(?P<batch>batch)|(?P<replicate>replicates?|reps?)|(?P<perturbed>perturbed)"
    r"|(?P<sample>sample([ _.]?(id|name))?)|(?P<subject>subject([ _.]?id)?)"
    r"|(?P<cell_type>cell[ _.-]?types?)|(?P<time>(dpt_)?pseudo[ _.]?time[ _.]?\d*"
    rf"|time([ _.]?points?)?(\s*[(\[].*[)\]]|[ _./]+(in[ _.])?({TIME_UNITS}|[hd]p[if])\.?)?)",
    re.IGNORECASE,
)
_CONDITION_WORDS = (
    "experiment exp condition group genotype strain treatment treated dose drug control plant stim "
    "stimulus stimulated stimulation infected infection induced mutant knockout mouse animal donor "
    "patient"
)
# Spelt out, since a genome's names are looked up among them.
CONDITIONS = frozenset(
    spell(prefix + word)
    for word in _CONDITION_WORDS.split()
    for prefix in ("", "is_")
    for spell in (str.lower, str.capitalize, str.upper)
)
# BEELINE and slingshot number the pseudotimes of their branches.
_BRANCH = re.compile(r"((sling)?pseudo[ _.]?time|lineage|curve)[ _.]?\d+", re.IGNORECASE)
SYMBOL_HEADING = re.compile(r"\w*symbols?|(external)?genenames?|featurename")
# What R and pandas call the row numbers that they wrote themselves.
_ROW_NUMBERS = re.compile(r"|X(\.\d)?|Unnamed: 0(\.\d)?|\.\.\.1|index")
# Numbered labels are below this.
MAX_LABEL = 100


def key_of(name: Hashable, column: pd.Series | pd.Index | None = None) -> str | None:
    """Return which of `KEYS` and `LABELS` a column's name means, if any."""
    match = _KEY.fullmatch(name.strip().lstrip("# ")) if isinstance(name, str) else None
    if match is None:
        return None
    # E. coli has a gene named rep, and the fly one named Reps.
    may_be_gene = match[0].lower() in ("rep", "reps") and column is not None
    return None if may_be_gene and not holds_labels(column) else match.lastgroup


def names_a_branch(name: str) -> bool:
    """Say whether a column's name, such as `Lineage2`, is that of one branch's pseudotime."""
    return _BRANCH.fullmatch(name) is not None


def holds_labels(column: pd.Series | pd.Index) -> bool:
    """Say whether a column holds words, or a few small whole numbers over and over."""
    numbers = np.asarray(pd.to_numeric(column, errors="coerce"), float)
    is_small = (numbers == numbers.round()) & (numbers >= 0) & (numbers < MAX_LABEL)
    return bool(np.isnan(numbers).all() or is_small.all()) and 0 < 2 * column.nunique() <= len(
        column
    )


def holds_row_numbers(name: Hashable, column: pd.Series) -> bool:
    """Say whether R or pandas numbered the rows in this column."""
    if not (isinstance(name, str) and _ROW_NUMBERS.fullmatch(name)):
        return False
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(float)
    return bool((numbers == numbers.round()).all()) and column.is_unique
