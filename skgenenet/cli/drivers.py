"""`skgenenet drivers`: which regulators drive the response. `infer` with a prior includes it."""

from argparse import Namespace
from functools import partial

import pandas as pd

from skgenenet.activity.estimator import RegulatorActivity
from skgenenet.activity.inference import CALLED
from skgenenet.base.messages import SCALE_WORDS, count, listing
from skgenenet.cli.console import collected_notes, format_table, say
from skgenenet.cli.ownership import check_replaceable, note_older_results, staged_results
from skgenenet.cli.reading import Files, input_paths, read_files
from skgenenet.io import write_table
from skgenenet.study.study import Study

N_PRINTED, N_PRINTED_TARGETS, MAX_PRINTED_SERIES = 8, 5, 12


def drivers(options: Namespace) -> None:
    """Run the analysis. The results replace earlier ones only once all of them are written."""
    tell = partial(say, quiet=options.quiet)
    with collected_notes():
        files = read_files(options)
        check_replaceable(options.output, planned_tables(options), input_paths(options))
        model, study = fit_activities(files, options)
        tell(*_describe_data(files, model))
        tables = driver_tables(model, study, options.period, options.period is None)
        with staged_results(options.output) as stage:
            for name, table in tables.items():
                write_table(table, stage / name)
        note_older_results(options.output, tables)
    tell(*describe_drivers(tables), "", f"Wrote {', '.join(tables)} to {options.output}")


def planned_tables(options: Namespace) -> list[str]:
    """List the files that `driver_tables` may give."""
    names = ["drivers.tsv", "courses.tsv", "responses.tsv", "activities.tsv"]
    return names + ["rhythms.tsv"] * (options.period is not None)


def fit_activities(files: Files, options: Namespace) -> tuple[RegulatorActivity, Study]:
    """Return the fitted model, and the study that it saw."""
    study = Study.of(files.expression, inputs=files.inputs, single_cell=options.single_cell)
    model = RegulatorActivity(
        files.prior,
        control=options.control,
        scale=options.scale,
        single_cell=options.single_cell or None,
    )
    return model.fit(study), study


def driver_tables(
    model: RegulatorActivity, study: Study, period: float | None, needs_drivers: bool
) -> dict[str, pd.DataFrame]:
    """Return the results by their files' names. Without a control there are no drivers."""
    tables: dict[str, pd.DataFrame] = {}
    if needs_drivers or model.compared_:
        tables |= {"drivers.tsv": model.drivers(), "responses.tsv": model.targets()}
    tables["courses.tsv"] = model.courses()
    if period is not None:
        tables["rhythms.tsv"] = model.rhythms(period)
    if not model.single_cell_:  # A table of all cells would be as large as their counts.
        scores = pd.DataFrame(model.transform(study)).set_axis(model.regulators_, axis=1)
        design = study.samples.filter(["series", "time", "subject", "batch", "cell_type"])
        tables["activities.tsv"] = pd.concat([design, scores.set_axis(design.index)], axis=1)
    return tables


def describe_drivers(tables: dict[str, pd.DataFrame]) -> list[str]:
    """Show the first rows for each series, of the drivers and of the rhythms."""
    lines = []
    for name, title, columns in [
        ("drivers.tsv", "Drivers", ["effect", "fdr", "onset", "peak"]),
        ("rhythms.tsv", "Rhythms", ["amplitude", "phase", "fdr", "phase_shift", "difference_fdr"]),
    ]:
        if name not in tables:
            continue
        keys = list(tables[name].filter(["cell_type", "series"]))
        groups = list(tables[name].groupby(keys, sort=False))
        for labels, table in groups[:MAX_PRINTED_SERIES]:
            n_called = (table["fdr"] < CALLED).sum()
            verdict = f"{n_called or 'none'} called at an FDR of {CALLED:g}"
            lines += ["", f"{title} in {', '.join(map(str, labels))}: {verdict}. The strongest:"]
            lines += format_table(_shown(table.head(N_PRINTED), columns))
        if len(groups) > MAX_PRINTED_SERIES:
            lines.append(f"{name} has {len(groups) - MAX_PRINTED_SERIES:,} more series.")
    return lines


def _shown(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    shown = table[["regulator"]].assign(
        called=(table["fdr"] < CALLED).map({True: "yes", False: "no"})
    )
    for name, column in table.filter(columns).dropna(axis=1, how="all").items():
        style = "{:.2g}" if "fdr" in name else "{:g}" if name in ("onset", "peak") else "{:.1f}"
        shown[name] = column.map(("{:+.1f}" if name == "effect" else style).format)
    shown["group"] = table["group"]
    if "supporting_targets" in table:
        shown["targets"] = (
            table["supporting_targets"].str.split(", ").str[:N_PRINTED_TARGETS].str.join(", ")
        )
    return shown


def _describe_data(files: Files, model: RegulatorActivity) -> list[str]:
    samples = model.samples_
    what = "pool" if model.single_cell_ else "sample"
    genes = count(len(files.names.genes), "gene")
    text = f"Read {files.name}: {genes}, as {SCALE_WORDS[model.scale_]}"
    text += f", in {count(len(files.expression), 'cell')}" * model.single_cell_
    if "subject" in samples:
        text += f"; subjects: {listing(samples['subject'].unique())}"
    lines = [f"{text}."]
    for series, own in list(samples.groupby("series", sort=False))[:MAX_PRINTED_SERIES]:
        times = listing(map("{:g}".format, own["time"].dropna().sort_values().unique()))
        control = model.controls_.get(series)
        role = f", against {control}" if control not in (None, series) else ""
        if control == series and series in model.compared_:
            role = ", against its first time"
        lines.append(
            f"  series {series}: {count(len(own), what)}{f' at times {times}' * bool(times)}{role}"
        )
    edges = count(len(model.loadings_), "edge")
    return [
        *lines,
        f"{count(len(model.regulators_), 'regulator')} have {edges} to expressed genes.",
    ]
