"""What a saved network holds.

The names in this file, and the fields of these classes, are the stored format. A change to any of
them needs a new version, and a migration that keeps the saved files in the tests opening.
"""

import dataclasses
import os
from importlib.metadata import version
from typing import Any

import numpy as np

from skgenenet.base.standardisation import Standardisation
from skgenenet.dynamics.design import Loads
from skgenenet.dynamics.estimates import EdgeEstimates
from skgenenet.dynamics.input_scale import InputScale
from skgenenet.dynamics.model.factors import SharedFactors
from skgenenet.dynamics.model.gene import GeneParameters
from skgenenet.dynamics.model.terms import TermLibrary
from skgenenet.dynamics.treatment import HiddenTreatment
from skgenenet.exceptions import FileFormatError
from skgenenet.gp.covariance import Parameters
from skgenenet.gp.posterior import Posterior
from skgenenet.io.archive import Format, Record, read_archive, write_archive
from skgenenet.io.source import FilePath
from skgenenet.knowledge.prior import as_prior
from skgenenet.measurement.batches import BatchOffsets
from skgenenet.measurement.cells import Pooling
from skgenenet.measurement.offsets import SampleOffsets
from skgenenet.measurement.preparation import Preparation
from skgenenet.measurement.scale import Scale
from skgenenet.network.fitted import FittedNetwork
from skgenenet.network.per_gene_gp.dynamics import GeneGP, GPDynamics
from skgenenet.network.predict.averaged import AveragedDynamics
from skgenenet.network.predict.direct_effects import Activities, DirectEffects
from skgenenet.study.annotation import as_sources
from skgenenet.study.courses import TimeCourses
from skgenenet.study.inputs import InputCoding
from skgenenet.study.names import GeneNames
from skgenenet.study.perturbations import Perturbations
from skgenenet.study.tables import as_labels

_CLASSES: dict[str, Any] = {
    "activities": Activities,
    "averaged_dynamics": AveragedDynamics,
    "batch_offsets": BatchOffsets,
    "direct_effects": DirectEffects,
    "edge_estimates": EdgeEstimates,
    "gene_gp": GeneGP,
    "gene_parameters": GeneParameters,
    "gp_dynamics": GPDynamics,
    "gp_parameters": Parameters,
    "hidden_treatment": HiddenTreatment,
    "input_coding": InputCoding,
    "input_scale": InputScale,
    "loads": Loads,
    "perturbations": Perturbations,
    "pooling": Pooling,
    "preparation": Preparation,
    "sample_offsets": SampleOffsets,
    "scale": Scale,
    "shared_factors": SharedFactors,
    "standardisation": Standardisation,
    "term_library": TermLibrary,
    "time_courses": TimeCourses,
}
FORMAT = Format(
    "skgenenet network",
    version=2,
    records={
        name: Record(
            kind, getattr(kind, "_fields", None) or [x.name for x in dataclasses.fields(kind)]
        )
        for name, kind in _CLASSES.items()
    }
    | {"gp_posterior": Record(Posterior, ["covariance", "X", "y", "row_noise"])},
)
# What a fit leaves behind, and what it records of the columns. The last is absent for an array.
_FITTED = [x for x in FittedNetwork.__annotations__ if x != "_names"]  # Symbols are stored.
_FITTED += ["_input_categories", "_training_columns"]
_FITTED += ["n_features_in_", "feature_names_in_"]


def write_network(network: FittedNetwork, path: FilePath) -> None:
    """Store a fitted network's arguments and results."""
    arguments = network.get_params(deep=False)
    if arguments["kernel"] is not None:
        raise ValueError("A network with a custom kernel cannot be saved, since a kernel is code.")
    for name in ("regulators", "targets", "inputs"):
        if arguments[name] is not None:
            arguments[name] = as_labels(arguments[name])
    if arguments["prior"] is not None:
        priors = [_storable(source) for source in as_sources(arguments["prior"])]
        arguments["prior"] = priors if isinstance(arguments["prior"], list | tuple) else priors[0]
    if not isinstance(arguments["random_state"], int | np.integer):
        arguments["random_state"] = None  # The simulations have a seed of their own.
    fitted = {name: getattr(network, name) for name in _FITTED if hasattr(network, name)}
    content = {"arguments": arguments, "fitted": fitted}
    write_archive(path, content, FORMAT, f"skgenenet {version('skgenenet')}")


def read_network(path: FilePath, blank: FittedNetwork) -> None:
    """Give an estimator the stored arguments and results."""
    content = read_archive(path, FORMAT)
    fitted = {"n_sweeps_": None} | content.get("fitted", {})  # Version 1 lacks it.
    if not set(_FITTED[:-1]) <= set(fitted) <= set(_FITTED):
        raise FileFormatError(f"{path}: the file is damaged; it does not hold a whole network.")
    vars(blank.set_params(**content["arguments"])).update(fitted)
    blank._names = GeneNames(blank.genes_, blank.symbols_)


def _storable(prior: Any) -> Any:
    return (
        as_prior(prior).dropna(axis=1, how="all") if hasattr(prior, "columns") else os.fspath(prior)
    )
