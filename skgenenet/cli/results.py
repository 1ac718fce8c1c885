"""The files that a run writes."""

from argparse import Namespace
from pathlib import Path

import numpy as np
import pandas as pd

from skgenenet.cli.questions import Questions
from skgenenet.cli.reading import Files
from skgenenet.exceptions import SkgenenetWarning, warn
from skgenenet.forecast import Forecast
from skgenenet.io import to_scenic, write_gmt, write_graphml, write_table
from skgenenet.network.fitted import FittedNetwork
from skgenenet.network.predict.knockout import Knockout

MODEL = "model.npz"
# SCENIC prunes by motif, so it wants weak edges too, but not every pair.
SCENIC_FLOOR = 0.01
MAX_GRAPH_EDGES = 1_000_000
# Of more pairs than this, edges.tsv keeps those above that floor, the accepted and the prior's.
MANY_PAIRS = 250_000


def planned_files(files: Files, options: Namespace) -> list[str]:
    """List the files that `infer` is going to write."""
    optional = {
        "inputs.tsv": files.inputs,
        "forecast.tsv": options.forecast,
        "knockouts.tsv": options.knockout,
        "report.html": not options.no_report,
    }
    always = [
        "edges.tsv",
        "genes.tsv",
        "samples.tsv",
        "network.graphml",
        "scenic.tsv",
        "regulons.gmt",
    ]
    return [*always, MODEL, *(name for name, is_wanted in optional.items() if is_wanted)]


def write_network(
    network: FittedNetwork, accepted: pd.DataFrame, folder: Path, all_edges: bool
) -> None:
    """Write the edges in each format, and what is known of each gene."""
    if len(accepted) > MAX_GRAPH_EDGES:
        warn(
            SkgenenetWarning(
                f"network.graphml holds the {MAX_GRAPH_EDGES:,} most probable edges only."
            )
        )
    edges = _listed_edges(network, accepted, all_edges)
    write_table(edges, folder / "edges.tsv")
    write_gmt(accepted, folder / "regulons.gmt")
    leads = edges[edges["probability"] >= SCENIC_FLOOR]
    write_table(to_scenic(leads), folder / "scenic.tsv")
    write_graphml(
        accepted.head(MAX_GRAPH_EDGES),
        folder / "network.graphml",
        network.genes_,
        symbols=network.symbols_,
    )
    write_table(_gene_table(network, accepted), folder / "genes.tsv")
    write_table(network.samples_, folder / "samples.tsv")
    if len(network.inputs_):
        write_table(with_symbols(network, network.input_effects()), folder / "inputs.tsv")


def with_symbols(network: FittedNetwork, table: pd.DataFrame) -> pd.DataFrame:
    """Add the symbols of a table's genes, for a file."""
    for name in table.filter(["gene", "target"]).columns[: len(network.symbols_)]:
        table = table.assign(symbol=table[name].map(network.symbols_))
    return table


def by_symbol(network: FittedNetwork, table: pd.DataFrame) -> pd.DataFrame:
    """Name a table's genes as a person should read them."""
    columns = table.filter(["gene", "regulator", "target", "most_changed"])
    return table.assign(**{name: network.label_genes(genes) for name, genes in columns.items()})


def _listed_edges(network: FittedNetwork, accepted: pd.DataFrame, all_edges: bool) -> pd.DataFrame:
    if all_edges or len(network.regulators_) * len(network.targets_) <= MANY_PAIRS:
        return network.edges()
    edges = network.edges(all_pairs=False)
    if len(accepted) > len(edges):
        return accepted
    is_accepted = np.arange(len(edges)) < len(accepted)
    return edges[(edges["probability"] >= SCENIC_FLOOR) | is_accepted | edges["prior"]]


def _gene_table(network: FittedNetwork, accepted: pd.DataFrame) -> pd.DataFrame:
    def degree(end: str) -> pd.Series:
        return accepted[end].value_counts().reindex(network.genes_, fill_value=0)

    table = pd.DataFrame(
        {
            "regulators": degree("target"),
            "targets": degree("regulator"),
            "decay_rate": network.decay_rates_,
            "convergence": network.convergence_,
            "left_out": pd.Series(network.excluded_, dtype=object),
        },
        index=network.genes_,
    )
    if len(network.symbols_):
        table["symbol"] = network.symbols_
    return table.rename_axis("gene").reset_index()


def forecast_by_series(
    network: FittedNetwork, n_steps: int, inputs: dict | None, history: pd.DataFrame | None = None
) -> Forecast:
    """Return the forecast, labelled by series and time even if there is only one series."""
    forecast = network.forecast(history, n_steps, inputs=inputs)
    if "series" in forecast.mean.index.names:
        return forecast
    name = network.samples_.dropna(subset="time")["series"].iloc[0]
    index = pd.MultiIndex.from_product([[name], forecast.mean.index], names=["series", "time"])
    return Forecast._make(part.set_axis(index) for part in forecast)


def forecast_table(forecast: Forecast) -> pd.DataFrame:
    """Return a `forecast_by_series` with a row per series, time and gene."""
    mean, std = forecast
    keys = mean.index.to_frame(index=False)
    table = keys.loc[keys.index.repeat(mean.shape[1])].reset_index(drop=True)
    return table.assign(
        gene=np.tile(mean.columns, len(mean)),
        mean=mean.to_numpy().ravel(),
        std=std.to_numpy().ravel(),
    )


def knockout_table(
    network: FittedNetwork, files: Files, questions: Questions, level: float | None
) -> pd.DataFrame:
    """Return a row per experiment and gene, those that change most for their spread first."""
    spread = files.expression[files.names.genes].std().replace(0, np.nan)
    tables = []
    for genes in questions.knockouts:
        result = network.knockout(genes, level=level, inputs=questions.held)
        tables.append(knockout_rows(result, result.change.abs() / spread[result.change.index]))
        tables[-1].insert(0, "knockout", ",".join(network.label_genes(genes)))
    return pd.concat(tables, ignore_index=True)


def knockout_rows(result: Knockout, size: pd.Series) -> pd.DataFrame:
    """Return a row per gene, those of the largest `size` first."""
    table = pd.DataFrame(result._asdict()).loc[size.sort_values(ascending=False).index]
    return table.rename_axis("gene").reset_index()
