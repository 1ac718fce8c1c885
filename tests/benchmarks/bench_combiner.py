"""What each score and constant of the edges' combiner buys, on the real sets.

Each score is left out in turn. Each constant is halved and doubled, or set to the values named.
"""

import pkgutil
import warnings
from importlib import import_module
from unittest import mock

import numpy as np
import pandas as pd
from bench_real_data import SETS, Study
from driver_studies import load_tcell
from harness import print_table, run
from joblib import Parallel, delayed
from sklearn.metrics import average_precision_score

from skgenenet import ARDNetworkInferrer, read_expression
from skgenenet.network import combiner, scores
from skgenenet.network.scores.response import Response, find_response

MODULES = [combiner] + [
    import_module(x.name) for x in pkgutil.iter_modules(scores.__path__, f"{scores.__name__}.")
]
# Probabilities cannot be doubled.
VALUES = {"REAL_RANK": (0.8, 0.99), "RIGHT_SIGN": (0.8, 0.99), "ACTIVATING_SHARE": (0.5, 0.9)}
# Only cells have this score; bench_cells.py measures it.
ELSEWHERE = ["PARTIAL_WEIGHT"]
# Edges that any textbook of T-cell activation has.
TEXTBOOK = ["RELA NFKBIA", "NFATC2 IL2", "JUN IL2", "STAT5A IL2RA", "E2F1 TYMS", "MYC ODC1"]


def without(name):
    class Scores(combiner.ExpressionScores):
        def __call__(self, *arguments):
            rate, scores = super().__call__(*arguments)
            return rate, {x: score * (x != name) for x, score in scores.items()}

    return Scores


def variants():
    """Yield each one's name, and the module and value that it patches."""
    yield "Nothing", None
    for name, weight in combiner.WEIGHTS.items():
        yield f"Without {name}", ("ExpressionScores", without(name))
        yield f"{name} at {2 * weight:g}", ("WEIGHTS", combiner.WEIGHTS | {name: 2 * weight})
    yield "Without association", ("association_score", lambda z, *_: 0 * z)
    yield "Without mutants", ("mutant_score", lambda *_: 0)
    yield (
        "Without the listing",
        ("Listings.table", lambda self, x, shape: _TABLE(self, 0 * x, shape)),
    )
    yield "Without the response", ("response", None)
    constants = {
        name: value
        for module in MODULES
        for name, value in vars(module).items()
        if name.isupper() and name[0] != "_" and isinstance(value, int | float)
    }
    for name, value in constants.items():
        for other in VALUES.get(name, (type(value)(value / 2), 2 * value)) * (
            name not in ELSEWHERE
        ):
            yield f"{name} at {other:g}", (name, other)


_TABLE = combiner.Listings.table


def problems(data):
    """Yield each case's column, problem, response and true edges."""

    def case(column, X, gold, **options):
        prepared = ARDNetworkInferrer(**options).prepare(X)
        problem, response = prepared.problem, Response.empty()
        if len(problem.prior):
            response = find_response(prepared.study, problem.prior, None, "auto")
        return column, problem, response.edges, gold

    for study in (Study(data / "networks" / name) for name in SETS[:1] + SETS[2:]):
        X, gold, listed = study.expression, study.gold, {"regulators": study.regulators}
        yield case("Alone", X, gold, **listed)
        unknown = gold[~gold.target.isin(study.known.target)]
        yield case("Known", X, unknown, prior=study.known.assign(probability=1), **listed)
        if (study.folder / "motifs.tsv").exists():
            motifs = study.table("motifs")
            yield case(
                "Motifs", X, gold[gold.regulator.isin(motifs.regulator)], prior=motifs, **listed
            )
    study = Study(data / "networks" / "th17_ciofani")
    X = study.expression[study.expression.perturbed.isna()]
    for name in "atac", "collectri":
        yield case("Th17", X, study.gold, prior=study.table(name), regulators=study.regulators)
    folder = data / "studies" / "pho4"
    files = sorted(folder.glob("Ex009_*"), reverse=True)
    design = {"series": "Genotype", "time_of": {"pre": 0}, "leave_out": "del80"}
    X = read_expression(*files, perturbed={"del4": "CAGL0D05170g"}, **design)
    gold = pd.DataFrame(
        {"regulator": "CAGL0D05170g", "target": (folder / "targets.txt").read_text().split()}
    )
    yield case("PHO4", X, gold, regulators=(folder / "regulators.txt").read_text().split())
    X, gold = (
        load_tcell(data),
        pd.DataFrame(map(str.split, TEXTBOOK), columns=["regulator", "target"]),
    )
    X = X.loc[:, X.columns.isin(pd.read_csv(prior := data / "priors" / "collectri.csv").target)]
    yield case("T cells", X, gold, prior=prior)


def measure(cases, patch):
    """Return the mean of each column: AUPR, but for the T cells' probabilities and signs."""
    name, value = patch or ("", None)
    owners = [x for x in MODULES if hasattr(x, name)]
    patches = [mock.patch.object(x, name, value) for x in owners]
    if name == "Listings.table":
        patches = [mock.patch.object(combiner.Listings, "table", value)]
    rows = []
    for x in patches:
        x.start()
    for column, problem, at_work, gold in cases:
        genes, candidates = problem.courses.genes, problem.candidates
        model = combiner.Combiner.fit(
            problem, None, 0.0, at_work[: None if name != "response" else 0]
        )
        found, edges = model(np.arange(len(genes))), candidates.place(gold, genes)
        true = np.zeros(found.probability.shape, bool)
        true[edges.regulator, edges.target] = True
        judged = np.outer(true.any(axis=1), true.any(axis=0) | (column == "PHO4"))
        if column == "T cells":
            rows.append((column, found.probability[true].mean()))
        else:
            rows.append((column, average_precision_score(true[judged], found.probability[judged])))
        if column == "Known":
            stated = found.probability[judged].clip(1e-6, 1 - 1e-6)
            rows.append(("Log loss", -np.log(np.where(true[judged], stated, 1 - stated)).mean()))
        if column == "Th17":
            signs = 2 * found.activates[edges.regulator, edges.target] - 1
            rows.append(("Signs", (signs == edges.sign)[edges.sign.abs() == 1].mean()))
    mock.patch.stopall()
    return pd.DataFrame(rows).groupby(0, sort=False)[1].mean()


def main(data):
    """Print the change in each measure under each variant."""
    if not data:
        return
    warnings.simplefilter("ignore", UserWarning)
    cases, patches = list(problems(data)), dict(variants())
    table = pd.DataFrame(
        Parallel(-1)(delayed(measure)(cases, x) for x in patches.values()), patches
    )
    table.iloc[1:] -= table.iloc[0]
    print_table("The combiner", ["Changed", *table], table.round(3).itertuples())


if __name__ == "__main__":
    run(main)
