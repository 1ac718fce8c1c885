"""The commands that question a saved network. None of them refits."""

from argparse import Namespace
from collections.abc import Hashable
from contextlib import nullcontext

import pandas as pd

from skgenenet.base.messages import effect_words
from skgenenet.cli import results
from skgenenet.cli.console import collected_notes, format_table, rounded, say
from skgenenet.cli.names import held_inputs
from skgenenet.cli.ownership import check_not_input, check_replaceable, staged_results
from skgenenet.io import read_prior, write_table
from skgenenet.io.source import split_worksheet
from skgenenet.network.estimator import load_network
from skgenenet.network.fitted import FittedNetwork
from skgenenet.study.names import GeneNames

# The size of a log2 fold change from which the screen counts a gene as changed.
TWOFOLD = 1.0


def ask(options: Namespace) -> None:
    """Print the head of the answer, and write all of it if asked to."""
    path = options.model / results.MODEL if options.model.is_dir() else options.model
    output, among_results = options.output, False
    if output is not None:
        references = [split_worksheet(options.reference)[0]] if "reference" in options else []
        check_not_input(output, [path, *references])
        if among_results := output.parent.resolve() == path.parent.resolve():
            check_replaceable(output.parent, [output.name])
    with collected_notes():
        whole, shown = _ANSWERS[options.command](network := load_network(path), options)
    for title, table in shown.items():
        say(title, *format_table(rounded(results.by_symbol(network, table.head(options.top)))))
    if output is not None:
        with (staged_results if among_results else nullcontext)(output.parent) as folder:
            write_table(whole, folder / output.name)
        say(f"Wrote {output}")


type Answer = tuple[pd.DataFrame, dict[str, pd.DataFrame]]


def _gene(network: FittedNetwork, options: Namespace) -> Answer:
    (gene, *others), parts, shown = _find(network, [options.gene]), [], {}
    if others:
        raise ValueError(f"Ask for one gene at a time, not {options.gene}.")
    (label,) = network.label_genes([gene])
    for end, other, among in [
        ("target", "regulator", network.targets_),
        ("regulator", "target", network.regulators_),
    ]:
        if gene in among:
            chosen: dict = {end: [gene]}
            parts.append(edges := network.edges(**chosen))
            table = edges.filter([other, "probability"])
            table = table.assign(effect=effect_words(edges["sign"]))
            title = f"The likeliest {other}s of {label}:"
            shown[title] = table.assign(prior=edges["prior"]) if edges["prior"].any() else table
    if gene in network.excluded_ and not any(part["probability"].any() for part in parts):
        raise ValueError(f"{label} was left out of the network: {network.excluded_[gene]}.")
    if not parts:
        raise ValueError(f"{label} was neither a target nor a candidate regulator in this fit.")
    return pd.concat(parts), shown


def _knockout(network: FittedNetwork, options: Namespace) -> Answer:
    genes = _find(network, options.genes)
    result = network.knockout(genes, options.level, inputs=_held(network, options))
    table = results.knockout_rows(result, result.log2_fold_change.abs())
    title = f"The largest changes with {', '.join(network.label_genes(genes))} held:"
    shown = table.drop(columns=["oscillates", "depends_on_start"])
    return results.with_symbols(network, table), {title: shown}


def _forecast(network: FittedNetwork, options: Namespace) -> Answer:
    forecast = results.forecast_by_series(network, options.steps, _held(network, options))
    table = results.forecast_table(forecast)
    return results.with_symbols(network, table), {"The forecast begins:": table}


def _screen(network: FittedNetwork, options: Namespace) -> Answer:
    genes = _find(network, options.genes) or None
    changes = network.screen(genes, inputs=_held(network, options))
    others = changes.mask(changes.index.to_numpy()[:, None] == changes.columns.to_numpy(), 0)
    counts = {"up": (others >= TWOFOLD).sum(axis=1), "down": (others <= -TWOFOLD).sum(axis=1)}
    summary = pd.DataFrame(counts).assign(most_changed=others.abs().idxmax(axis=1))
    order = others.abs().sum(axis=1).sort_values(ascending=False).index
    summary = summary.loc[order].rename_axis("gene").reset_index()
    title = "The strongest knockouts, and how many other genes change twofold:"
    return changes.reset_index(allow_duplicates=True), {title: summary}


def _suggest(network: FittedNetwork, options: Namespace) -> Answer:
    table = network.suggest_experiments(options.top, inputs=_held(network, options))
    shown = table[["gene", "reason", "measure"]]
    return results.with_symbols(network, table), {"The knockouts that would teach the most:": shown}


def _evaluate(network: FittedNetwork, options: Namespace) -> Answer:
    names = GeneNames(network.genes_, network.symbols_)
    edges = read_prior(options.reference, names, regulators=network.regulators_)
    table = network.evaluate(edges).rename_axis("measure").reset_index(name="value")
    return table, {f"Against {options.reference}:": table}


_ANSWERS = {
    "gene": _gene,
    "knockout": _knockout,
    "forecast": _forecast,
    "screen": _screen,
    "suggest": _suggest,
    "evaluate": _evaluate,
}


def _find(network: FittedNetwork, texts: list[str]) -> list[Hashable]:
    names = GeneNames(network.genes_, network.symbols_) if "," in "".join(texts) else GeneNames()
    return network.find_genes([name for text in texts for name in names.split(text)])


def _held(network: FittedNetwork, options: Namespace) -> dict | None:
    return held_inputs(options.hold, list(network.inputs_), network.input_categories_)
