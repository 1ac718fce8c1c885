"""What a saved network holds.

The stored names, and the fields of the groups, are the format. A change to any of them needs a new
version, and a migration that keeps the saved files in the tests opening.
"""

import os
from importlib.metadata import version
from inspect import signature
from typing import Any

import numpy as np

from skgenenet.base.standardisation import Standardisation
from skgenenet.dynamics.design import Loads
from skgenenet.dynamics.input_scale import InputScale
from skgenenet.dynamics.model.factors import SharedFactors
from skgenenet.dynamics.model.gene import GeneParameters
from skgenenet.dynamics.model.terms import TermLibrary
from skgenenet.dynamics.treatment import HiddenTreatment
from skgenenet.exceptions import FileFormatError
from skgenenet.gp.covariance import Parameters
from skgenenet.gp.posterior import Posterior
from skgenenet.io.archive import Format, Group, read_archive, write_archive
from skgenenet.io.source import FilePath
from skgenenet.knowledge.prior import as_prior
from skgenenet.measurement.batches import BatchOffsets
from skgenenet.measurement.cells import Pooling
from skgenenet.measurement.offsets import SampleOffsets
from skgenenet.measurement.preparation import Preparation
from skgenenet.measurement.scale import Scale
from skgenenet.network.edges import Edges
from skgenenet.network.fitted import FittedNetwork
from skgenenet.network.migration import migrate
from skgenenet.network.per_gene_gp.dynamics import GeneGP, GPDynamics
from skgenenet.network.predict.averaged import AveragedDynamics
from skgenenet.study.annotation import as_sources
from skgenenet.study.courses import TimeCourses
from skgenenet.study.inputs import InputCoding
from skgenenet.study.names import GeneNames
from skgenenet.study.perturbations import Perturbations
from skgenenet.study.tables import as_labels

FORMAT = Format("skgenenet network", version=3)
# Each stored name, and the attribute that it restores.
_ATTRIBUTES = {
    "genes": "genes_",
    "regulators": "regulators_",
    "targets": "targets_",
    "inputs": "inputs_",
    "symbols": "symbols_",
    "edges": "_edges",
    "active_regulators": "_active",
    "activity_weights": "_activity_weights",
    "drivers": "drivers_",
    "decay_rates": "decay_rates_",
    "convergence": "convergence_",
    "scale": "scale_",
    "time_step": "time_step_",
    "dynamics_weight": "dynamics_weight_",
    "simulated_share": "_simulated_share",
    "n_sweeps": "n_sweeps_",
    "excluded": "excluded_",
    "samples": "samples_",
    "wild_values": "wild_values_",
    "notes": "notes_",
    "pooling": "_pooling",
    "preparation": "_preparation",
    "training": "_training",
    "dynamics": "_dynamics",
    "seed": "_seed",
    "input_categories": "_input_categories",
    "columns": "_training_columns",
    "n_features": "n_features_in_",
    "feature_names": "feature_names_in_",  # Absent for an array.
}
# The class that each group is read into, by its path. Its fields are the constructor's arguments.
_GROUPS: dict[str, Any] = {
    "edges": Edges,
    "pooling": Pooling,
    "preparation": Preparation,
    "preparation/offsets": SampleOffsets,
    "preparation/batches": BatchOffsets,
    "preparation/scale": Scale,
    "preparation/inputs": InputScale,
    "training": TimeCourses,
    "training/input_coding": InputCoding,
    "training/perturbations": Perturbations,
    "dynamics": AveragedDynamics,
    "dynamics/draws": GeneParameters,
    "dynamics/library": TermLibrary,
    "dynamics/library/inputs": Standardisation,
    "dynamics/loads": Loads,
    "dynamics/loads/hidden": HiddenTreatment,
    "dynamics/factors": SharedFactors,
    "dynamics/genes": GeneGP,
    "dynamics/genes/posterior": Posterior,
    "dynamics/genes/posterior/covariance": Parameters,
}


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
    fitted = Group(
        (name, _as_group(getattr(network, attribute)))
        for name, attribute in _ATTRIBUTES.items()
        if hasattr(network, attribute)
    )
    content = Group(arguments=Group(arguments), fitted=fitted)
    write_archive(path, content, FORMAT, f"skgenenet {version('skgenenet')}")


def read_network(path: FilePath, blank: FittedNetwork) -> None:
    """Give an estimator the stored arguments and results."""
    content, stored_version = read_archive(path, FORMAT)
    try:
        fitted = content["fitted"]
        if stored_version < 3:
            fitted = migrate(fitted, _ATTRIBUTES)
        blank.set_params(**content["arguments"])
        groups = _GROUPS | (
            {"dynamics": GPDynamics} if content["arguments"]["method"] == "map" else {}
        )
        for name, attribute in _ATTRIBUTES.items():
            if name in fitted or name != "feature_names":
                setattr(blank, attribute, _from_group(fitted[name], name, groups))
    except KeyError, TypeError:
        raise FileFormatError(
            f"{path}: the file is damaged; it does not hold a whole network."
        ) from None
    blank._names = GeneNames(blank.genes_, blank.symbols_)


def _as_group(value: Any) -> Any:
    if type(value) is list:
        return [*map(_as_group, value)]
    if type(value) not in (*_GROUPS.values(), GPDynamics):
        return value
    return Group(
        (name, _as_group(getattr(value, name))) for name in signature(type(value)).parameters
    )


def _from_group(value: Any, path: str, groups: dict[str, Any]) -> Any:
    if type(value) is list:
        return [_from_group(item, path, groups) for item in value]
    if not isinstance(value, Group):
        return value
    return groups[path](
        **{x: _from_group(part, f"{path}/{x}", groups) for x, part in value.items()}
    )


def _storable(prior: Any) -> Any:
    return (
        as_prior(prior).dropna(axis=1, how="all") if hasattr(prior, "columns") else os.fspath(prior)
    )
