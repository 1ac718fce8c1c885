"""`--scheduler`: a fit on a Dask cluster."""

import warnings

import joblib
import pandas as pd

from skgenenet.exceptions import SkgenenetWarning, warn
from skgenenet.network.estimator import ARDNetworkInferrer


def fit_on_cluster(
    network: ARDNetworkInferrer, expression: pd.DataFrame, address: str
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
            data = client.scatter(expression, hash=False)
            network, notes = client.submit(_fit_whole, network, data).result()
            warn(*notes)
            return network
        with joblib.parallel_config(backend="dask"):
            return network.set_params(n_jobs=-1).fit(expression)


def _fit_whole(
    network: ARDNetworkInferrer, expression: pd.DataFrame
) -> tuple[ARDNetworkInferrer, list]:
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as notes:
        network.set_params(n_jobs=1).fit(expression)
    return network, [note.message for note in notes]
