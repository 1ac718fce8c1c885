"""Which regulators drive a response: ranks, false calls and speed, beside DESeq2 and decoupler."""

import warnings

import numpy as np
import pandas as pd
from driver_studies import (
    CLOCK,
    TREATED,
    drivers,
    judge,
    load,
    load_liver,
    load_tcell,
    random_split,
    rank,
    relabelled,
    score_simulation,
)
from harness import peak_bytes, peer, print_table, run, timed
from scipy import sparse, stats

from skgenenet import RegulatorActivity
from skgenenet.datasets import make_response_study
from skgenenet.io import read_prior

N_SPLITS = 100
DESIGNS = {
    "6 times, 3 subjects": {},
    "The same, 20 drivers": {"n_drivers": 20},
    "No times, 3 subjects": {"times": [0]},
    "6 times, 1 subject": {"n_subjects": 1},
    "No drivers, 3 subjects": {"n_drivers": 0},
    "No drivers, 1 subject": {"n_drivers": 0, "n_subjects": 1},
}


def usual_route(expression, prior):
    """DESeq2's statistic at each time against the nearest control, then decoupler's ULM."""
    import decoupler
    from pydeseq2.dds import DeseqDataSet
    from pydeseq2.ds import DeseqStats

    design = expression.index.to_frame(index=False).fillna({"time": 0})
    counts = expression.drop(columns="subject", errors="ignore").reset_index(drop=True)
    design["group"] = design.series + "_" + design.time.astype(str)
    design["subject"] = expression.get("subject", design.series).to_numpy()
    kept = counts.index[~counts.duplicated()]  # A shared start is there once for each series.
    counts, design = (x.loc[kept].rename(str) for x in (counts, design))
    counts = counts.loc[:, (counts >= 10).sum() >= 2].round().astype(int)
    formula = "~subject + group" if "subject" in expression else "~group"
    fit = DeseqDataSet(counts=counts, metadata=design, design=formula, n_cpus=1, quiet=True)
    fit.deseq2()
    is_control = design.series == "control"
    controls = design[is_control if is_control.any() else design.time == design.time.min()]
    rows = {}
    for point in design.drop(controls.index).drop_duplicates("group").itertuples():
        nearest = controls.group[(controls.time - point.time).abs().idxmin()]
        test = DeseqStats(fit, ["group", point.group, nearest], n_cpus=1, quiet=True)
        test.summary()
        rows[point.group] = test.results_df["stat"].fillna(0)
    edges = prior.drop(columns="source").rename(columns={"regulator": "source", "sign": "weight"})
    scores, fdr = decoupler.mt.ulm(pd.DataFrame(rows).T, edges[["source", "target", "weight"]])
    tables = []
    for series, own in scores.groupby(scores.index.str.rpartition("_").get_level_values(0)):
        extreme = own.where(own.abs() == own.abs().max()).mean()
        table = {"series": series, "direction": np.sign(extreme), "fdr": fdr.loc[own.index].min()}
        tables.append(pd.DataFrame(table).loc[extreme.abs().sort_values(ascending=False).index])
    return pd.concat(tables).rename_axis("regulator").reset_index()


def treatments(data, prior):
    has_peers, rows = peer("pydeseq2") and peer("decoupler"), []
    for name in TREATED:
        expression, truth = load(data, name)
        seconds, table = timed(lambda X=expression: drivers(X, prior))
        theirs, others = np.nan, table[:0]
        if has_peers:
            own = read_prior(prior, expression)
            theirs, others = timed(lambda X=expression, own=own: usual_route(X, own), repeats=1)
        for ours, usual in zip(judge(table, truth), judge(others, truth), strict=True):
            rows.append((*ours, *usual[1:3], seconds, theirs / seconds))
            yield rows[-1]
    _, ranks, calls, found, their_ranks, their_calls, *_ = zip(*rows, strict=True)
    summary = stats.gmean(ranks), np.median(calls), sum(found)
    yield (
        "Geometric mean; median; sum",
        *summary,
        stats.gmean(their_ranks),
        np.median(their_calls),
        "",
        "",
    )


def other_priors(data):
    files = ["collectri.csv", "dorothea.csv", "trrust.tsv", "Literature_ChIP-seq.gmt.gz"]
    priors = {name: read_prior(data / "priors" / name) for name in files}
    studies = [load(data, name) for name in TREATED]
    for name, prior in (priors | {"All four": list(priors.values())}).items():
        _, ranks, _, found = zip(
            *(x for X, truth in studies for x in judge(drivers(X, prior), truth)), strict=True
        )
        yield name, stats.gmean(ranks), sum(found)


def one_sample_each(data, prior):
    for name in TREATED:
        expression, truth = load(data, name)
        if expression.index.get_level_values("time").notna().all():
            # The same seed for each series keeps a shared start the same.
            chosen = (
                pd.concat(
                    x.sample(random_state=1000 * seed + int(time))
                    for (_, time), x in expression.groupby(["series", "time"])
                )
                for seed in range(20)
            )
            rows = [row for X in chosen for row in judge(drivers(X, prior), truth)]
            yield from pd.DataFrame(rows).groupby(0)[3].sum().items()


def false_calls(data, prior):
    rng, untreated = np.random.default_rng(0), load(data, "null_lcl")[0]
    tcell, cells = load_tcell(data), load(data, "sc_ifnb_pbmc")[0].loc[["control"]]
    time = tcell.index.get_level_values("time")
    arms = tcell.index.get_level_values("series").to_series().replace({"ctr": "control"})
    pairs = arms.groupby([time, tcell.subject.to_numpy()])
    resting = tcell.loc[["ctr"]].drop(columns="subject")
    designs = {
        "Untreated lines, 3 against 3": lambda: random_split(untreated, 3, rng),
        "6 against 6": lambda: random_split(untreated, 6, rng),
        "T cells, arms shuffled within donor and time": lambda: relabelled(
            tcell, pairs.transform(rng.permutation).to_numpy(), time
        ),
        "Control cells, split within donors": lambda: relabelled(
            cells, rng.choice(["control", "other"], len(cells))
        ),
        "Resting T cells, one random donor for each series and time": lambda: relabelled(
            resting.groupby("time").sample(2, random_state=rng),
            ["control", "other"] * len(time.unique()),
            time.unique().repeat(2),
        ),
        "Untreated lines, one at each of 4 times in 2 series": lambda: relabelled(
            untreated.sample(8, random_state=rng), ["control", "other"] * 4, np.arange(8) // 2
        ),
    }
    for name, make in designs.items():
        yield name, sum((drivers(make(), prior).fdr < 0.05).any() for _ in range(N_SPLITS))


def textbook(data, prior):
    tcell = RegulatorActivity(prior, control="ctr").fit(load_tcell(data))
    early = tcell.courses().query("series == 'act' and time == 6").nlargest(5, "change")
    yield "T cells: highest at 6 h", " ".join(early.regulator)
    peaks = tcell.drivers().query("fdr < 0.05").groupby("peak").regulator.agg(" ".join)
    yield from ((f"T cells: called, peak at {time:g} h", names) for time, names in peaks.items())
    liver = RegulatorActivity(prior, control="NC").fit(load_liver(data))
    for series, table in liver.rhythms(24).query("n_targets >= 5").groupby("series"):
        names = table.regulator[:10]
        yield (
            f"Liver, {series}: most rhythmic",
            f"{' '.join(names)} ({names.str.lower().isin(CLOCK).sum()} of the clock)",
        )
    raised = liver.drivers().query("direction > 0")[:3]
    yield (
        "Liver: raised by the diet",
        " ".join(f"{x.regulator} ({x.fdr:.2g})" for x in raised.itertuples()),
    )
    cells = drivers(load(data, "sc_ifnb_pbmc")[0], prior).groupby("cell_type").first()
    yield from ((f"{x.Index}: first", f"{x.regulator} ({x.fdr:.2g})") for x in cells.itertuples())


def mutants(data):
    """The fit is not told which gene was deleted, and no regulator's mRNA is in the table."""

    def read(name, *parts):
        folder = data / "networks" / name
        table, *others = (pd.read_csv(folder / f"{part}.tsv", sep="\t") for part in parts)
        hidden = ["perturbed", "time", *(folder / "regulators.txt").read_text().split()]
        return table.drop(columns=hidden, errors="ignore"), *others

    table, prior = read("yeast_tfko", "expression", "chip")
    found = drivers(table, prior, "WT", min_targets=3)
    ranks = [rank(x, [name], -1) for name, x in found.groupby("series") if name in set(x.regulator)]
    yield "Yeast: deleted factors that come first", f"{ranks.count(1)} of {len(ranks)}"
    table, prior, contrasts = read("th17_ciofani", "expression", "collectri", "contrasts")
    table, sizes = table.drop(columns="series").set_index("sample"), prior.regulator.value_counts()
    for title, counted in [
        ("in the prior", sizes),
        ("in the table", prior.regulator[prior.target.isin(table)].value_counts()),
    ]:
        ranks, names = [], counted.index[counted >= 5]
        for row in contrasts[contrasts.regulator.isin(names)].itertuples():
            mutant, control = row.mutants.split(","), row.controls.split(",")
            X = relabelled(
                table.loc[mutant + control], ["mutant"] * len(mutant) + ["control"] * len(control)
            )
            found = drivers(X, prior, min_targets=1)
            ranks.append(rank(found[found.regulator.isin(names)], [row.regulator], -1))
        yield (
            f"Th17: median rank, with five targets {title}",
            f"{np.median(ranks):g} in {len(ranks)} contrasts",
        )


def growth():
    for n_genes, n_regulators, n_subjects in [
        (20_000, 800, 3),
        (20_000, 800, 30),
        (20_000, 8000, 3),
    ]:
        study = make_response_study(
            n_genes, n_regulators=n_regulators, n_subjects=n_subjects, random_state=0
        )
        X = study.expression
        seconds, model = timed(lambda X=X, prior=study.prior: RegulatorActivity(prior).fit(X))
        calls = (
            model.drivers,
            model.courses,
            model.targets,
            model.rhythms,
            lambda X=X, m=model: m.transform(X),
        )
        # Its time grows with the cube of the number of regulators.
        scoring = timed(lambda X=X, m=model: m.score(X), 1)[0] if n_regulators < 2000 else np.nan
        yield len(X), len(study.prior), seconds, *(timed(call, 1)[0] for call in calls), scoring


def cells(prior):
    """Score 100,000 cells of 20,000 genes, with about 1,200 detected in each."""
    anndata, decoupler, rng = peer("anndata"), peer("decoupler"), np.random.default_rng(0)
    genes = prior.target.unique().tolist()
    genes += [f"other {k}" for k in range(20_000 - len(genes))]
    means = rng.permutation(rng.lognormal(-3.6, 1.5, len(genes)))
    blocks = [
        sparse.csr_matrix(rng.poisson(means, (2000, len(genes))), dtype=np.float32)
        for _ in range(5)
    ]
    obs = pd.DataFrame(
        {"series": ["control", "treated"] * 50_000, "subject": np.arange(100_000) // 25_000}
    )
    data = anndata.AnnData(sparse.vstack(blocks * 10), obs.rename(str), pd.DataFrame(index=genes))
    fitting, model = timed(lambda: RegulatorActivity(prior).fit(data), 1)
    seconds, theirs = timed(lambda: model.transform(data), 1)[0], np.nan
    if decoupler:
        edges = prior[["regulator", "target", "sign"]].set_axis(
            ["source", "target", "weight"], axis=1
        )
        theirs = timed(lambda: decoupler.mt.ulm(data, edges, bsize=10_000), 1)[0]
    yield fitting, seconds, peak_bytes(lambda: model.transform(data)) / 1e9, theirs / seconds


def main(data):
    """Measure RegulatorActivity on simulations and, given their folder, on published studies."""
    warnings.simplefilter("ignore", UserWarning)
    scores = {
        name: pd.DataFrame(
            score_simulation(seed, **options) for seed in range(1000, 1000 + N_SPLITS)
        ).mean()
        for name, options in DESIGNS.items()
    }
    table = pd.DataFrame(scores).T
    print_table("Simulations", ["Design", *table], table.itertuples())
    header = "Samples|Edges|fit|drivers|courses|targets|rhythms|transform|score"
    print_table("Seconds", header.split("|"), growth())
    if not data:
        return
    prior = read_prior(data / "priors" / "collectri.csv")
    for title, header, rows in [
        (
            "Treatments",
            "Treatment|Rank|Called|True one|Usual: rank|called|Seconds|Times as fast",
            treatments(data, prior),
        ),
        ("Other priors", "Prior|Rank, geometric mean|True one called", other_priors(data)),
        ("One sample per series and time", "Treatment|Called, of 20", one_sample_each(data, prior)),
        ("No true difference", f"Design|Any call, of {N_SPLITS}", false_calls(data, prior)),
        ("The textbook", "Study|Regulators (FDR)", textbook(data, prior)),
        ("Mutants", "Study|Result", mutants(data)),
        ("100,000 cells", "fit, seconds|transform|GB|Times as fast as ULM", cells(prior)),
    ]:
        print_table(title, header.split("|"), rows)


if __name__ == "__main__":
    run(main)
