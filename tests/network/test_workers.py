"""The same network wherever the work runs."""

import os
import signal
import threading
import time

import joblib
import pytest
from pandas.testing import assert_frame_equal

from skgenenet import ARDNetworkInferrer
from skgenenet.datasets import make_gene_network

# The chains are short: only their agreement between back ends matters.
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
RUN = make_gene_network(420, n_regulators=10, n_series=2, n_points=8, random_state=0)


def infer(n_jobs, **options):
    settings = {"regulators": RUN.expression.columns[:10], "inputs": RUN.inputs, "n_sweeps": 14}
    net = ARDNetworkInferrer(n_jobs=n_jobs, progress=False, random_state=0, **settings | options)
    return net.fit(RUN.expression).edges()


@pytest.fixture(scope="module")
def alone():
    return infer(1)


@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
def test_any_backend_gives_the_same_network(alone, backend):
    with joblib.parallel_config(backend):
        assert_frame_equal(infer(2), alone, check_exact=True)


def test_the_papers_method_in_parallel():
    table = RUN.expression.iloc[:, :6]
    one, two = (ARDNetworkInferrer("map", n_jobs=n, random_state=0).fit(table) for n in (1, 2))
    assert_frame_equal(one.edges(), two.edges(), check_exact=True)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_dask_cluster_survives_the_loss_of_a_worker(alone):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        processes, killed, done = client.run(os.getpid), [], threading.Event()

        def kill_a_busy_worker():
            while not (killed or done.is_set()):
                workers = list(cluster.scheduler.workers.items())
                busy = [address for address, worker in workers if worker.processing]
                if busy and cluster.scheduler.n_tasks > 12:
                    os.kill(processes[busy[0]], signal.SIGTERM)
                    killed.append(busy[0])
                time.sleep(0.001)

        killer = threading.Thread(target=kill_a_busy_worker)
        killer.start()
        try:
            with joblib.parallel_config("dask"):
                edges = infer(-1)
        finally:
            done.set()
            killer.join()
        assert killed[0] not in client.scheduler_info()["workers"]
    assert_frame_equal(edges, alone, check_exact=True)
