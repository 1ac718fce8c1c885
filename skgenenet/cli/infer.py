"""`skgenenet infer`: read, fit, write, tell."""

from argparse import Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from skgenenet.base.messages import effect_words
from skgenenet.cli import results, summary
from skgenenet.cli.cluster import fit_on_cluster
from skgenenet.cli.console import collected_notes, format_table, rounded, say
from skgenenet.cli.drivers import describe_drivers, driver_tables, fit_activities, planned_tables
from skgenenet.cli.ownership import check_replaceable, note_older_results, staged_results
from skgenenet.cli.questions import Questions, make_network, read_questions
from skgenenet.cli.reading import Files, input_paths, read_files
from skgenenet.cli.report import list_checksums, write_report
from skgenenet.exceptions import PriorWarning, warn
from skgenenet.io import write_table
from skgenenet.network.estimator import ARDNetworkInferrer
from skgenenet.network.fitted import FittedNetwork
from skgenenet.report.content import Predictions

N_PRINTED = 12
N_CHANGES = 8


def infer(options: Namespace) -> None:
    """Run the analysis. The results replace earlier ones only once all of them are written."""
    tell = partial(say, quiet=options.quiet)
    with collected_notes() as notes:
        files = read_files(options)
        planned = results.planned_files(files, options)
        planned += planned_tables(options) if options.prior else []
        check_replaceable(options.output, planned, input_paths(options))
        checksums = [] if options.no_report else list_checksums(options)
        network = _configured(make_network(files, options), options)
        prepared = network.prepare(files.expression)
        found = network.check(prepared)
        questions = read_questions(files, found, options)
        facts = summary.describe_data(files, found)
        if files.truth is not None:
            tell("No file was given, so this analyses a simulated circadian clock.")
        tell(*facts, *found.notes)
        tables = _driver_tables(files, options)
        with staged_results(options.output) as stage:
            for name, table in tables.items():
                write_table(table, stage / name)
            if options.scheduler is None:
                network.fit(prepared)
            else:
                network = fit_on_cluster(network, prepared, options.scheduler)
            if options.single_cell:
                files = replace(files, expression=prepared.study.to_frame())
            facts.append(summary.describe_model(network, options))
            if options.max_fdr is None:
                accepted = network.edges(options.min_probability)
            else:
                accepted = network.edges(max_fdr=options.max_fdr)
            asked = _write_predictions(network, files, questions, options, stage)
            results.write_network(network, accepted, stage, options.all_edges)
            network.save(stage / results.MODEL)
            if not options.no_report:
                sentences = {"facts": facts, "notes": notes, "checksums": checksums}
                page = stage / "report.html"
                write_report(network, files, questions, options, accepted, asked, sentences, page)
            written = [name for name in planned if (stage / name).exists()]
        note_older_results(options.output, written)

    tell(facts[-1], *describe_drivers(tables), "", "The most probable edges:")
    tell(*format_table(_strongest(network, files)), "")
    if asked.knockouts is not None:
        tell(
            "The largest predicted changes:",
            *format_table(rounded(results.by_symbol(network, asked.knockouts))),
            "",
        )
    tell(*summary.describe_findings(files, accepted, options))
    tell(f"Wrote {', '.join(written)} to {options.output}")


def _driver_tables(files: Files, options: Namespace) -> dict[str, pd.DataFrame]:
    """Return the tables of `skgenenet drivers`. Unless they were asked for, a fault is a note."""
    is_asked = options.control is not None or options.period is not None
    if files.prior is None:
        if is_asked:
            raise ValueError("--control and --period have no effect without --prior.")
        return {}
    try:
        model, study = fit_activities(files, options)
    except ValueError as error:
        if is_asked:
            raise
        warn(PriorWarning(f"There are no tables of drivers. {error}"))
        return {}
    if not model.controls_:
        warn(PriorWarning("For drivers.tsv too, name the control series with --control."))
    return driver_tables(model, study, options.period, needs_drivers=False)


def _configured(network: ARDNetworkInferrer, options: Namespace) -> ARDNetworkInferrer:
    return network.set_params(
        method=options.method,
        control=options.control,
        n_sweeps=options.sweeps,
        n_jobs=options.jobs,
        progress=not options.quiet,
        random_state=options.seed,
    )


def _write_predictions(
    network: FittedNetwork, files: Files, questions: Questions, options: Namespace, folder: Path
) -> Predictions:
    """Write the forecast and knockouts that were asked for; keep the latter's largest changes."""
    forecast, changes = None, None
    if n_steps := options.forecast:
        forecast = results.forecast_by_series(network, n_steps, questions.held, files.expression)
        write_table(
            results.with_symbols(network, results.forecast_table(forecast)), folder / "forecast.tsv"
        )
    if questions.knockouts:
        table = results.knockout_table(network, files, questions, options.level)
        write_table(results.with_symbols(network, table), folder / "knockouts.tsv")
        changes = table.groupby("knockout", sort=False).head(N_CHANGES)
    return Predictions(forecast, changes)


def _strongest(network: FittedNetwork, files: Files) -> pd.DataFrame:
    edges = network.edges(top=N_PRINTED)
    table = results.by_symbol(network, edges[["regulator", "target"]]).assign(
        probability=edges["probability"].map("{:.2f}".format)
    )
    table.insert(1, "effect", effect_words(edges["sign"]))
    if files.prior is not None:
        table["source"] = np.where(edges["prior"], "prior", "new")
    if files.truth is not None:
        signs = summary.true_signs(edges, files.truth)
        table["truth"] = np.select(
            [signs == edges["sign"], signs.notna()], ["right", "wrong sign"], "no edge"
        )
    return table
