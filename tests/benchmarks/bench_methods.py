"""Every estimator's methods and every command, at a usual size and at ten times that.

Each is timed with the BLAS threads that the machine gives, and with one.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from harness import print_table, run, timed
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

import skgenenet as sk
from skgenenet.datasets import make_gene_network, make_hidden_regulator


def calls(model, names, *arguments):
    return {name: partial(getattr(model, name), *arguments) for name in names.split()}


def regression(size, folder):
    """1,500 rows of 6 inputs."""
    rng = np.random.default_rng(size)
    X = rng.uniform(-2, 2, (1500 * size, 6))
    y = rng.normal(np.cos(2 * X[:, 0]) + X[:, 1] * np.tanh(X[:, 2]), 0.2)
    gp, S = sk.LinearSEGaussianProcessRegressor(), 0.1 * np.eye(6)
    uncertain = sk.UncertainInputGPPredictor(FrozenEstimator(gp))
    return {
        **calls(gp, "fit score", X, y),
        **calls(gp, "predict slopes", X),
        "predict with std": partial(gp.predict, X, return_std=True),
        "sample_y, 500 rows": partial(gp.sample_y, X[:500], 10),
        "predict_loo": gp.predict_loo,
        "log_marginal_likelihood": partial(gp.log_marginal_likelihood, None, True),
        "feature_importances_": lambda: gp.feature_importances_,
        "uncertain fit": partial(uncertain.fit, X),
        "predict_moments, 50 rows": partial(uncertain.predict_moments, X[:50], S),
        "rollout, 50 steps": partial(uncertain.rollout, [0], [[0.1]], 50, inputs=X[:50, 1:]),
    }


def factors(size, folder):
    """1,000 rows of 300 columns, with a tenth missing for PPCA."""
    rng = np.random.default_rng(size)
    whole = rng.normal(rng.normal(size=(1000 * size, 7)) @ rng.normal(size=(7, 300)))
    X = np.where(rng.random(whole.shape) < 0.1, np.nan, whole)
    ppca, reducer = sk.ProbabilisticPCA(rotation="varimax"), sk.AutoencoderReducer()
    sequences = ["".join(bases) for bases in rng.choice(list("ACGT"), (500 * size, 900))]
    return {
        "fit, complete": partial(sk.ProbabilisticPCA().fit, whole),
        **calls(ppca, "fit transform impute score", X),
        "sample": partial(ppca.sample, len(X)),
        **{f"autoencoder {k}": x for k, x in calls(reducer, "fit transform score", whole).items()},
        "DNA walks": partial(sk.DNAWalkTraits().fit_transform, sequences),
    }


def state_space(size, folder):
    """3 series of 30 points of 3 genes."""
    X = make_hidden_regulator("feedback", n_series=3 * size, n_points=30, random_state=31)
    model, X = sk.GPStateSpaceModel(), X.expression.drop(columns="R")
    return calls(model, "fit transform predict score", X) | calls(model, "forecast", X, 20)


def network(size, folder):
    """120 genes, a quarter of them regulators, in 6 series of 14 points."""
    study = make_gene_network(
        120 * size, n_regulators=30 * size, n_series=6, n_points=14, random_state=31
    )
    X, regulators = study.expression, study.expression.columns[: 30 * size]
    net = sk.ARDNetworkInferrer(
        regulators=regulators, inputs=study.inputs, progress=False, random_state=0
    )
    X.to_csv(folder / "study.csv")
    study.edges.to_csv(folder / "edges.csv", index=False)
    (folder / "tfs.txt").write_text("\n".join(regulators))

    def command(line):
        arguments = [sys.executable, "-m", "skgenenet", *line.split()]
        return partial(subprocess.run, arguments, cwd=folder, check=True, capture_output=True)

    data = "study.csv --inputs treatment --regulators tfs.txt"
    questions = ["gene . G1", "knockout . G1", "forecast . 10", "screen .", "suggest ."]
    lines = [f"check {data}", f"infer {data} -o .", *questions, "evaluate . edges.csv"]
    return {
        "fit, in a Pipeline": partial(make_pipeline(net).fit, X),
        **calls(net, "check predict score normalize activities sample_factors", X),
        **calls(net, "edges input_effects screen suggest_experiments"),
        **calls(net, "forecast", X, 10),
        **calls(net, "knockout", "G1"),
        **calls(net, "dependency", "G40", "G1"),
        **calls(net, "evaluate", study.edges),
        **calls(net, "save", folder / "saved.npz"),
        "load_network": partial(sk.load_network, folder / "saved.npz"),
        **{f"skgenenet {line.split()[0]}": command(line) for line in lines},
    }


def measure(name, work):
    start = time.perf_counter()
    work()
    threaded = time.perf_counter() - start
    return threaded, "" if name.startswith("skgenenet") else timed(work, budget=0.5)[0]


def main(data):
    """Time all public methods and commands."""
    warnings.simplefilter("ignore", UserWarning)
    header = ["Seconds", "Usual", "One thread", "Ten times", "One thread"]
    for group in (regression, factors, state_space, network):
        columns = []
        for size in (1, 10):
            with tempfile.TemporaryDirectory() as folder:
                jobs = group(size, Path(folder))
                columns.append([measure(*job) for job in jobs.items()])
        rows = zip(jobs, *columns, strict=True)
        print_table(group.__doc__, header, ((name, *a, *b) for name, a, b in rows))


if __name__ == "__main__":
    run(main)
