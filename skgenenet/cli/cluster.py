"""`--scheduler`: a fit on a Dask cluster."""

import warnings

import joblib

from skgenenet.exceptions import SkgenenetWarning, warn
from skgenenet.network.estimator import ARDNetworkInferrer, Prepared


def fit_on_cluster(
    network: ARDNetworkInferrer, prepared: Prepared, address: str
) -> ARDNetworkInferrer:
    """Return the network, fitted by the cluster that has this scheduler."""
    try:
        from distributed import Client
    except ImportError:
        raise ImportError("--scheduler needs Dask: pip install 'dask[distributed]'") from None
    with Client(address) as client:
        if not client.nthreads():
            warn(SkgenenetWarning(f"Waiting for a worker to join {address}."))
            client.wait_for_workers(1)
        if sum(client.nthreads().values()) == 1:  # joblib would do all the work here.
            data = client.scatter(prepared, hash=False)
            network, notes = client.submit(_fit_whole, network, data).result()
            warn(*notes)
            return network
        with joblib.parallel_config(backend="dask"):
            return network.set_params(n_jobs=-1).fit(prepared)


def _fit_whole(network: ARDNetworkInferrer, prepared: Prepared) -> tuple[ARDNetworkInferrer, list]:
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as notes:
        network.set_params(n_jobs=1).fit(prepared)
    return network, [note.message for note in notes]
