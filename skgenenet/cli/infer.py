"""`skgenenet infer`: read, fit, write, tell."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from skgenenet.base.messages import effect_words
from skgenenet.cli import results, summary
from skgenenet.cli.cluster import fit_on_cluster
from skgenenet.cli.console import collected_notes, format_table, printable, rounded
from skgenenet.cli.ownership import check_replaceable, earlier_results, staged_results
from skgenenet.cli.report import list_checksums, write_report
from skgenenet.cli.study import (
    Questions,
    Study,
    input_files,
    make_network,
    read_questions,
    read_study,
)
from skgenenet.exceptions import SkgenenetWarning, warn
from skgenenet.io import write_table
from skgenenet.network.estimator import ARDNetworkInferrer
from skgenenet.network.fitted import FittedNetwork
from skgenenet.report.content import Predictions

N_PRINTED = 12
N_CHANGES = 8


def infer(options: Namespace) -> None:
    """Run the analysis. The results replace earlier ones only once all of them are written."""

    def say(*lines: str) -> None:
        if not options.quiet:
            print(*map(printable, lines), sep="\n", flush=True)

    with collected_notes() as notes:
        study = read_study(options)
        planned = results.planned_files(study, options)
        check_replaceable(options.output, planned, input_files(options))
        checksums = [] if options.no_report else list_checksums(options)
        network = _configured(make_network(study, options), options)
        prepared = network.prepare(study.expression)
        found = network.check(prepared)
        questions = read_questions(study, found, options)
        facts = summary.describe_data(study, found)
        if study.truth is not None:
            say("No file was given, so this analyses a simulated circadian clock.")
        say(*facts, *found.notes)
        with staged_results(options.output) as stage:
            if options.scheduler is None:
                network.fit(prepared)
            else:
                network = fit_on_cluster(network, prepared, options.scheduler)
            if options.single_cell:
                study = replace(study, expression=prepared.study.to_frame())
            facts.append(summary.describe_model(network, options))
            if options.max_fdr is None:
                accepted = network.edges(options.min_probability)
            else:
                accepted = network.edges(max_fdr=options.max_fdr)
            asked = _write_predictions(network, study, questions, options, stage)
            results.write_network(network, accepted, stage, options.all_edges)
            network.save(stage / results.MODEL)
            if not options.no_report:
                sentences = {"facts": facts, "notes": notes, "checksums": checksums}
                page = stage / "report.html"
                write_report(network, study, questions, options, accepted, asked, sentences, page)
            written = [name for name in planned if (stage / name).exists()]
        if older := sorted(earlier_results(options.output).difference(written)):
            warn(SkgenenetWarning(f"From an earlier run, not this one: {', '.join(older)}."))

    say(facts[-1], "", "The most probable edges:")
    say(*format_table(_strongest(network, study)), "")
    if asked.knockouts is not None:
        say("The largest predicted changes:", *format_table(rounded(asked.knockouts)), "")
    say(*summary.describe_findings(study, accepted, options))
    say(f"Wrote {', '.join(written)} to {options.output}")


def _configured(network: ARDNetworkInferrer, options: Namespace) -> ARDNetworkInferrer:
    return network.set_params(
        method=options.method,
        n_sweeps=options.sweeps,
        n_jobs=options.jobs,
        progress=not options.quiet,
        random_state=options.seed,
    )


def _write_predictions(
    network: FittedNetwork, study: Study, questions: Questions, options: Namespace, folder: Path
) -> Predictions:
    """Write the forecast and knockouts that were asked for; keep the latter's largest changes."""
    forecast, changes = None, None
    if n_steps := options.forecast:
        forecast = results.forecast_by_series(network, n_steps, questions.held, study.expression)
        write_table(results.forecast_table(forecast), folder / "forecast.tsv")
    if questions.knockouts:
        table = results.knockout_table(network, study, questions, options.level)
        write_table(table, folder / "knockouts.tsv")
        changes = table.groupby("knockout", sort=False).head(N_CHANGES)
    return Predictions(forecast, changes)


def _strongest(network: FittedNetwork, study: Study) -> pd.DataFrame:
    edges = network.edges(top=N_PRINTED)
    table = edges[["regulator", "target"]].assign(
        probability=edges["probability"].map("{:.2f}".format)
    )
    table.insert(1, "effect", effect_words(edges["sign"]))
    if study.prior is not None:
        table["source"] = np.where(edges["prior"], "prior", "new")
    if study.truth is not None:
        signs = summary.true_signs(edges, study.truth)
        table["truth"] = np.select(
            [signs == edges["sign"], signs.notna()], ["right", "wrong sign"], "no edge"
        )
    return table
