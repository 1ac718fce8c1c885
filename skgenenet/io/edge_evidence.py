"""What a table says of its edges, beside their ends: sign, probability and support."""

import re
from collections.abc import Iterable
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd

from skgenenet.arrays import Floats
from skgenenet.base.messages import listing
from skgenenet.exceptions import PriorWarning, warn
from skgenenet.io.cells import is_missing
from skgenenet.io.grid import Grid, holds_words
from skgenenet.io.records import NO, YES, Column
from skgenenet.io.signs import to_sign, word_sign

_SIGN = r"sign|mor|tfmode|modeof(regulation|action)|(regulatory)?effect"
# These may also head something else, such as a kind of experiment.
_MAYBE_SIGN = r"(regulation|interaction|edge)?(type|mode)|interaction|regulation|function|direction"
_WEIGHT = r"(edge)?weight|input"
_CLASS = r"(confidence|dorothea|evidence)(level|class|type)|confidence"
_PAPERS = r"(pmid|pubmed(id)?|reference|citation|paper)s?(pmids?)?"
_SCORE = (
    r"likelihood|importance|\w*score|confidence|mi|mutualinformation|strength"
    r"|(n|num|numberof)(references|papers|pmids)|curationeffort"
)
_P_VALUE = r"(adj(usted)?)?[pq](val(ue)?)?(adj)?|fdr"
# OmniPath and DoRothEA flag kinds of evidence, which deny no edge.
_KIND_OF_EVIDENCE = r"is(directed|evidence\w+)|consensus\w+|dorothea\w+"
# Each runs from the weakest class to the strongest. The last two are RegulonDB's.
_CLASSES = ["e d c b a", "low medium high highest", "w s c", "weak strong confirmed"]
# A fit's probabilities are estimates, even where they were rounded to 0 or 1.
_ESTIMATED = 1e-6, 0.99
SIGNIFICANT = 0.05


class Evidence:
    """Reads the columns beside a table's regulators and targets, and keeps track of the rest."""

    def __init__(self, grid: Grid, columns: list[Column], edges: pd.DataFrame) -> None:
        self._grid, self._left, self._edges = grid, columns, edges

    def read(self) -> pd.DataFrame:
        """Return the edges with the columns sign, probability and support."""
        is_fitted = {"slope", "nonlinearity"} <= {column.key for column in self._left}
        probability, sign = self._probability(), self._sign()
        support, is_curated = self._numbers(self._take("support", numeric=True)), False
        for read in (self._classes, self._n_papers):
            if support is None:
                is_curated = (support := read()) is not None
        weight = self._numbers(self._take(_WEIGHT, numeric=True))
        if support is None:
            support = self._numbers(self._take(_SCORE, numeric=True))
            if weight is None and support is not None and np.isin(support, (0, 1)).all():
                weight = support  # It says whether there is an edge.
        if weight is not None:
            # Beside a class or papers, a weight is the mode of regulation, as in decoupler.
            if sign is None and (is_curated or (weight < 0).any()):
                sign = np.sign(np.nan_to_num(weight))
            if support is None and not np.isin(np.abs(weight), (0, 1)).all():
                support = np.abs(weight)
        support = self._significance() if support is None else support
        if is_fitted and probability is not None:
            support, probability = probability, probability.clip(*_ESTIMATED)
        self._name_the_rest(may_deny=probability is None)
        found = {"sign": sign, "probability": probability, "support": support}
        edges = self._edges.assign(**{name: x for name, x in found.items() if x is not None})
        if weight is not None and probability is None and (weight == 0).any():
            self._note(
                f"rows with a weight or score of 0 are no edges: {(weight == 0).sum():,} left out"
            )
            return edges[weight != 0]
        return edges

    def _take(self, heading: str, numeric: bool = False) -> Column | None:
        """Claim the first column with such a heading."""
        headed = self._headed(heading)
        return self._claim(x for x in headed if not (numeric and holds_words(x.distinct)))

    def _headed(self, heading: str) -> list[Column]:
        return [column for column in self._left if re.fullmatch(heading, column.key)]

    def _claim(self, columns: Iterable[Column]) -> Column | None:
        if (column := next(iter(columns), None)) is not None:
            self._left.remove(column)
        return column

    def _numbers(self, column: Column | None) -> Floats | None:
        if column is None:
            return None
        return self._grid.numbers(1 + np.arange(len(self._edges)), np.array([column.at]))[:, 0]

    def _note(self, text: str) -> None:
        warn(PriorWarning(f"{self._grid.name}: {text}."))

    def _refuse(self, column: Column, wrong: np.ndarray, what: str, such: str) -> None:
        for row in np.flatnonzero(wrong)[:1]:
            edge = " -> ".join(map(str, self._edges.iloc[row, :2]))
            cause = f"{column.texts[row]!r} is not a {what}: the edge {edge} needs a {what} {such}"
            raise self._grid.error(cause, row + 1, column.at)

    def _probability(self) -> Floats | None:
        # In a table of results, `prior` says TRUE or FALSE, and is no probability.
        column = self._take("probability|prob") or self._take("prior", numeric=True)
        if column is None:
            return None
        if column.words <= YES | NO:
            return column.map(lambda text: text.lower() in YES if text else np.nan)
        values = self._grid.numbers(1 + np.arange(len(self._edges)), np.array([column.at]))[:, 0]
        self._refuse(column, (values < 0) | (values > 1), "probability", "from 0 to 1")
        return values

    def _sign(self) -> Floats | None:
        if len(flags := self._headed("is(stimulation|inhibition)")) == 2:
            self._left = [column for column in self._left if column not in flags]
            down, up = sorted(flags, key=lambda column: column.key)
            return up.map(lambda x: x.lower() in YES) - down.map(lambda x: x.lower() in YES)
        column = self._take("sign") or self._claim(filter(_gives_signs, self._left))
        if column is None:
            return None
        signs = column.map(to_sign)
        denies = column.map(lambda text: column.key == "sign" or text.lower() in NO, bool)
        self._refuse(column, np.isnan(signs) & denies, "sign", "such as +, -1 or ?")
        if len(unknown := pd.unique(column.texts[np.isnan(signs)])):
            self._note(f"these words are no signs, so their edges have none: {listing(unknown)}")
        if self._grid.separator and "0" in column.distinct:
            self._note("a sign of 0 is read as unknown; if it means no edge, remove those rows")
        return np.nan_to_num(signs)

    def _classes(self) -> Floats | None:
        for column in self._headed(f"{_CLASS}|"):
            # An edge that is in several classes, as in "A;D", takes its best.
            words = {x for text in column.words if not is_missing(text) for x in text.split(";")}
            for classes in map(str.split, _CLASSES):
                if words - {"?"} and words <= {*classes, "?"}:
                    self._left.remove(column)
                    return column.map(partial(_rank, classes=classes))
        return None

    def _n_papers(self) -> Floats | None:
        column = self._take(_PAPERS) or self._claim(filter(_lists_pubmed_ids, self._headed("")))
        if column is None:
            return None
        if all(len(text) < 4 and (text.isdecimal() or not text) for text in column.distinct):
            return self._numbers(column)  # They were counted already.
        return count_papers(self._edges, column.map(_papers, object))

    def _significance(self) -> Floats | None:
        values = self._numbers(self._take(_P_VALUE, numeric=True))
        if values is None or (values > 1).any():  # Peak callers give -log10 themselves.
            return values
        if n_weak := (values > SIGNIFICANT).sum():
            self._note(f"every row is an edge, also the {n_weak:,} with p above {SIGNIFICANT}")
        return -np.log10(values.clip(np.finfo(float).tiny))

    def _name_the_rest(self, may_deny: bool) -> None:
        unused = [x for x in self._left if any(x.distinct) and not x.numbers_rows]
        for column in unused if may_deny else []:
            words = {text for text in column.words if not is_missing(text)}
            denies = words & NO and (words <= YES | NO | {"-1", "-1.0"} or holds_words(words))
            if denies and not re.fullmatch(_KIND_OF_EVIDENCE, column.key):
                cause = "name this column 'probability' if it says which edges hold"
                raise self._grid.error(f"{cause}, or else remove it", 0, column.at)
        if unused:
            names = (repr(column.heading or column.at + 1) for column in unused)
            self._note(f"these columns are ignored: {listing(names)}")


def count_papers(edges: pd.DataFrame, papers: np.ndarray) -> Floats:
    """Count each edge's different papers, over all its rows, given a set for each row."""
    counts = np.fromiter(map(len, papers), float, len(papers))
    repeated = np.flatnonzero(edges.duplicated(["regulator", "target"], keep=False))
    pairs = list(
        zip(*(edges[x].to_numpy()[repeated] for x in ("regulator", "target")), strict=True)
    )
    of_pair: dict[tuple, set] = {}
    for pair, of_row in zip(pairs, papers[repeated], strict=True):
        of_pair.setdefault(pair, set()).update(of_row)
    counts[repeated] = [len(of_pair[pair]) for pair in pairs]
    return counts


def describes_edges(key: str) -> bool:
    """Say whether a heading is that of a sign, a probability or support."""
    headings = [_SIGN, _WEIGHT, _PAPERS, _SCORE, _P_VALUE, "probability|prob|support"]
    return bool(re.fullmatch("|".join(headings), key))


def holds_signs(column: Column) -> bool:
    """Say whether most of a column is signs in words, whatever its heading."""
    if len(column.distinct) > 20:
        return False
    signs = column.map(word_sign)[column.map(bool, bool)]
    # Dashes alone mark empty cells.
    return column.words != {"-"} and 2 * np.isfinite(signs).sum() > len(signs)


def _gives_signs(column: Column) -> bool:
    if re.fullmatch(_SIGN, column.key):
        return True
    if re.fullmatch(_MAYBE_SIGN, column.key):
        has_words = any(np.isfinite(word_sign(text)) for text in column.distinct)
        return has_words or {"-1"} <= column.words or column.words <= {"1", "+1"}
    if not column.key:
        return holds_signs(column) or {"-1"} <= column.words <= {"-1", "1", "+1"}
    # Under another heading, + and - may be strands, and "up" what a knockout does.
    return holds_signs(column) and any(re.match("activ|repres|inhib", x) for x in column.words)


def _rank(text: str, classes: list[str]) -> float:
    ranks = (1 + classes.index(word) for word in text.lower().split(";") if word in classes)
    return max(ranks, default=np.nan)


def _lists_pubmed_ids(column: Column) -> bool:
    texts = list(islice(filter(None, column.distinct), 100))
    return 2 * sum(bool(re.fullmatch(r"(\d{7,8}[;,| ]*)+", text)) for text in texts) > len(texts)


def _papers(text: str) -> set[str]:
    """Return the PubMed numbers in a cell or, if it has none, its parts."""
    if is_missing(text.strip("-")):
        return set()
    return set(re.findall(r"\d{5,}", text) or re.split("[;|]", text))
