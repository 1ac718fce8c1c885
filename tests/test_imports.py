"""The rules of docs/architecture.md."""

import ast
import tomllib
from graphlib import TopologicalSorter
from pathlib import Path

import skgenenet

PACKAGE = Path(skgenenet.__file__).parent
# A part may import from the layers before its own. The kernels are the GP's, as its users see it.
LAYERS = [
    ["arrays", "exceptions"],
    ["base", "gaussian"],
    ["io"],
    ["study"],
    ["forecast", "knowledge"],
    ["gp", "latent", "datasets", "dynamics"],
    ["measurement"],
    ["activity"],
    ["network", "state_space"],
    ["plotting", "report"],
    ["cli"],
    ["__init__", "__main__"],
]
# The same within the network code.
NETWORK_LAYERS = [
    ["edges", "data"],
    ["problem", "predict", "evaluation"],
    ["per_gene_gp", "scores", "controls", "activities", "fitted", "check"],
    ["combiner", "methods", "refinement", "migration"],
    ["labelling", "storage"],
    ["estimator"],
]
# The public readers are reached through `io`, though they call on the layers above it.
FRONT = "io.__init__"
LEVEL = {part: level for level, parts in enumerate(LAYERS) for part in parts}


def part_of(module):
    return module.split(".")[0].replace("kernels", "gp")


def imports():
    """Yield (importer, module, name) for each import from the package, without its prefix."""
    for file in PACKAGE.rglob("*.py"):
        importer = ".".join(file.relative_to(PACKAGE).with_suffix("").parts)
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "skgenenet":
                module = node.module.partition(".")[2] or "__init__"
                yield from ((importer, module, alias.name) for alias in node.names)


IMPORTS = list(imports())
ACROSS = [row for row in IMPORTS if part_of(row[0]) != part_of(row[1])]


def test_imports_run_one_way():
    assert ACROSS
    upward = [row for row in ACROSS if LEVEL[part_of(row[0])] <= LEVEL[part_of(row[1])]]
    assert not [row for row in upward if row[0] != FRONT]


def test_imports_run_one_way_within_the_network_code():
    level = {part: level for level, parts in enumerate(NETWORK_LAYERS) for part in parts}
    inside = [row[:2] for row in IMPORTS if part_of(row[0]) == part_of(row[1]) == "network"]
    pairs = {tuple(module.split(".")[1] for module in row) for row in inside}
    assert ("estimator", "fitted") in pairs
    assert not [(a, b) for a, b in pairs if a != b and level[a] <= level[b]]


def test_the_plots_use_only_fitted_estimators():
    used = {row[1] for row in ACROSS if part_of(row[0]) in ("plotting", "report")}
    assert {module for module in used if part_of(module) == "network"} == {"network.fitted"}
    assert {module for module in used if part_of(module) == "activity"} == {"activity.estimator"}


def test_no_modules_import_each_other():
    graph = TopologicalSorter()
    for importer, module, _ in IMPORTS:
        graph.add(importer, module)
    order = list(graph.static_order())  # Raises CycleError, which names the cycle.
    assert order.index("gp.covariance") < order.index("kernels") < order.index("gp.regressor")


def test_no_part_imports_the_private_names_of_another():
    assert not [row for row in ACROSS if row[2].startswith("_")]


def test_every_public_name_can_be_imported():
    assert [getattr(skgenenet, name).__name__ for name in dir(skgenenet)] == skgenenet.__all__


def test_the_version_is_that_of_the_project():
    project = tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text(encoding="utf-8"))
    assert skgenenet.__version__ == project["project"]["version"]
