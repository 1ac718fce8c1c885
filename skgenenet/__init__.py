"""Drivers, gene networks and latent factors from expression data, as scikit-learn estimators."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skgenenet.activity.estimator import RegulatorActivity
    from skgenenet.gp.regressor import LinearSEGaussianProcessRegressor
    from skgenenet.gp.uncertain import UncertainInputGPPredictor
    from skgenenet.latent.autoencoder import AutoencoderReducer
    from skgenenet.latent.dna_walks import DNAWalkTraits
    from skgenenet.latent.ppca import ProbabilisticPCA
    from skgenenet.network.estimator import ARDNetworkInferrer, load_network
    from skgenenet.state_space.model import GPStateSpaceModel
    from skgenenet.study.expression import read_expression

    __version__: str

# Imported on first use, so that `skgenenet --help` does not wait for scikit-learn.
_HOMES = {
    "ARDNetworkInferrer": "network.estimator",
    "AutoencoderReducer": "latent.autoencoder",
    "DNAWalkTraits": "latent.dna_walks",
    "GPStateSpaceModel": "state_space.model",
    "LinearSEGaussianProcessRegressor": "gp.regressor",
    "ProbabilisticPCA": "latent.ppca",
    "RegulatorActivity": "activity.estimator",
    "UncertainInputGPPredictor": "gp.uncertain",
    "load_network": "network.estimator",
    "read_expression": "study.expression",
}

__all__ = [
    "ARDNetworkInferrer",
    "AutoencoderReducer",
    "DNAWalkTraits",
    "GPStateSpaceModel",
    "LinearSEGaussianProcessRegressor",
    "ProbabilisticPCA",
    "RegulatorActivity",
    "UncertainInputGPPredictor",
    "load_network",
    "read_expression",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
