"""The default network method's speed, growth and memory."""

import threading
import time
import warnings

from harness import peer, print_table, run, timed
from network_sets import aupr, judged, published
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skgenenet import ARDNetworkInferrer
from skgenenet.datasets import make_gene_network

FOREST_GENES = 10


def inferrer(case, **options):
    return ARDNetworkInferrer(inputs=case.inputs, progress=False, random_state=0, **options)


def simulated(n_genes, n_regulators, n_series=10, n_points=20):
    case = make_gene_network(
        n_genes, n_regulators=n_regulators, n_series=n_series, n_points=n_points, random_state=7
    )
    return case, list(case.expression.columns[:n_regulators])


def against_forests(data):
    case = published(data, "dream4_100_1") if data else simulated(100, 100)[0]
    genes = case.expression.drop(columns=case.inputs)
    before = genes.groupby("series").shift().dropna()
    after = genes.loc[before.index].to_numpy().T

    def forests():
        forest = RandomForestRegressor(1000, max_features="sqrt", random_state=0)
        return [forest.fit(before, y).feature_importances_ for y in after[:FOREST_GENES]]

    peer_seconds = timed(forests)[0] * len(after) / FOREST_GENES
    for name, model in [
        ("estimator", inferrer(case)),
        ("Pipeline", make_pipeline(FunctionTransformer(), inferrer(case))),
    ]:
        seconds = timed(lambda model=model: model.fit(case.expression), budget=10)[0]
        yield name, seconds, peer_seconds, peer_seconds / seconds


def growth():
    for name, sizes in [
        ("base", (200, 20, 5)),
        ("10x series", (200, 20, 50)),
        ("10x targets", (2000, 20, 5)),
        ("10x regulators", (200, 200, 5)),
    ]:
        case, regulators = simulated(*sizes)
        net, table = inferrer(case, regulators=regulators, n_sweeps=30), case.expression
        calls = [
            lambda: net.fit(table),  # noqa: B023  Each is called before the loop moves on.
            net.edges,
            lambda: net.predict(table),  # noqa: B023
            lambda: net.forecast(table.loc[1], 10),  # noqa: B023
            lambda: net.knockout("G1"),  # noqa: B023
        ]
        yield name, *sizes, *(timed(call, repeats=1)[0] for call in calls)


def watched(work, psutil):
    """Return the seconds, the peak memory of this process and its workers in GB, and the result."""
    me, peak, done = psutil.Process(), [0], threading.Event()

    def watch():
        while not done.wait(0.1):
            peak.append(sum(p.memory_info().rss for p in [me, *me.children(recursive=True)]))

    watcher, start = threading.Thread(target=watch), time.perf_counter()
    watcher.start()
    try:
        result = work()
    finally:
        done.set()
    return time.perf_counter() - start, max(peak) / 1e9, result


def at_scale(name, case, regulators, psutil):
    net = inferrer(case, regulators=regulators, n_jobs=2)
    seconds, memory, edges = watched(lambda: net.fit(case.expression).edges(0.05), psutil)
    table = judged(edges, case.edges)
    recalled = aupr(table) * table.true.sum() / len(case.edges)
    return name, len(net.genes_), len(net.regulators_), seconds, memory, float(recalled)


def large(data, psutil):
    if data:
        regulators = (data / "networks" / "bsubtilis" / "regulators.txt").read_text().split()
        yield *at_scale("bsubtilis", published(data, "bsubtilis"), regulators, psutil)[:-1], ""
    yield at_scale("simulated", *simulated(20_000, 1_500), psutil)
    yield at_scale("simulated", *simulated(5_000, 5_000), psutil)


def main(data):
    """Time the default network method; the largest problems take ten minutes."""
    warnings.simplefilter("ignore", UserWarning)
    header = ["Interface", "skgenenet (s)", "Forests (s)", "Ratio"]
    print_table("100 genes, against a forest per gene", header, against_forests(data))
    header = ["Case", "Genes", "Regulators", "Series", "fit", "edges", "predict", "forecast"]
    print_table("Growth (seconds)", [*header, "knockout"], growth())
    if psutil := peer("psutil"):
        header = ["Data", "Genes", "Regulators", "Seconds", "Peak GB", "AUPR"]
        print_table("Large networks on two cores", header, large(data, psutil))


if __name__ == "__main__":
    run(main)
