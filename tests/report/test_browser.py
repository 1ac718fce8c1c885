"""The report, driven in a headless browser: Chromium or Chrome on PATH, or SKGENENET_BROWSER."""

import hashlib
import os
import shutil
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from skgenenet import load_network
from skgenenet.cli import main
from skgenenet.datasets import make_circadian_clock, make_genome_study
from skgenenet.report import content, edges

FOUND = map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])
BROWSER = os.environ.get("SKGENENET_BROWSER") or next(filter(None, FOUND), None)
pytestmark = pytest.mark.skipif(BROWSER is None, reason="no browser is installed")
HOSTILE = [
    "</script>",
    "=SUM(A1)",
    "<b>x</b>",
    "$a$ %{y}",
    "007",
    "时钟",
    "<img src=x onerror=f()>",
]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


@pytest.fixture
def open_report(browser):
    """Open a report offline. The test fails if the page logs an error or asks for anything."""
    context, faults = browser.new_context(offline=True), []
    context.set_default_timeout(15_000)

    def opened(folder):
        page = context.new_page()
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda x: x.url.startswith("http") and faults.append(x.url))
        page.goto((folder / "report.html").as_uri())
        return page

    yield opened
    context.close()
    assert not faults


def infer(folder, table, *options):
    table.to_csv(folder / "study.csv")
    arguments = ["infer", str(folder / "study.csv"), "-o", str(folder), "-q", "-j", "1"]
    assert main([*arguments, *map(str, options)]) == 0
    return folder


@pytest.fixture(scope="module")
def clock(tmp_path_factory):
    options = "--inputs light --sweeps 30 --seed 5 --forecast 3 --knockout LHY"
    X = make_circadian_clock().expression
    return infer(tmp_path_factory.mktemp("clock"), X, *options.split())


def search(page, text):
    page.click("#search")
    page.keyboard.type(text)
    page.keyboard.press("Enter")


def slide(page, *keys):
    page.focus("#cut")
    for key in keys:
        page.keyboard.press(key)


def rows(page, name, view="overview"):
    found = page.locator(f"#{view} [data-name={name}] tbody tr")
    expect(found.first).to_be_visible()
    return [text.split("\t") for text in found.all_inner_texts()]


def download(page, name, view="overview"):
    with page.expect_download() as started:
        page.locator(f"#{view} [data-name={name}]").get_by_text("Download").click()
    return pd.read_csv(started.value.path(), sep="\t", dtype={"regulator": str, "target": str})


def traces(page, k):
    return page.locator("#gene .plot").nth(k).evaluate("plot => plot.data")


def test_a_search_leads_to_a_genes_edges_profiles_and_knockout(open_report, clock):
    page, net = open_report(clock), load_network(clock / "model.npz")
    search(page, "lh")
    expect(page.locator("#gene h1")).to_have_text("LHY")
    targets = net.edges(regulator="LHY")
    assert rows(page, "targets", "gene") == [
        [edge.target, "inhibits" if edge.sign < 0 else "activates", f"{edge.probability:.2f}"]
        for edge in targets.itertuples()
    ]
    assert rows(page, "regulators", "gene")[0][0] == net.edges(target="LHY").regulator[0]

    X, drawn = make_circadian_clock().expression, traces(page, 1)
    dots = [trace for trace in drawn if trace["mode"] == "markers"]
    assert len(dots) == 4
    np.testing.assert_allclose(np.concatenate([x["y"] for x in dots]), X.LHY, atol=0.003)
    ahead = [x["y"][1:] for x in drawn if x.get("line", {}).get("dash")]
    np.testing.assert_allclose(np.ravel(ahead), net.forecast(None, 3).mean.LHY, atol=0.003)
    changes = download(page, "knockout", "gene").set_index("gene")["log2 fold change"]
    np.testing.assert_allclose(changes, net.screen().loc["LHY", changes.index], rtol=1e-3)


def test_the_search_box_takes_keys_and_lets_tab_through(open_report, clock):
    page = open_report(clock)
    page.click("#search")
    page.keyboard.type("tocx")
    expect(page.locator("#matches")).to_have_text("No such gene")
    page.keyboard.press("Backspace")
    expect(page.locator("#search")).to_have_value("toc")
    page.keyboard.press("Tab")
    expect(page.locator("#matches a")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#gene h1")).to_have_text("TOC1")


def test_graphs_can_be_clicked_through_and_the_back_button_returns(open_report, clock):
    page, title = open_report(clock), "#gene h1"
    page.locator("#network .annotation-text-g", has_text="TOC1").click()
    expect(page.locator(title)).to_have_text("TOC1")
    page.locator("#gene .annotation-text-g", has_text="LHY").first.click()
    expect(page.locator(title)).to_have_text("LHY")
    page.go_back()
    expect(page.locator(title)).to_have_text("TOC1")
    page.get_by_text("Overview").click()
    expect(page.locator("#edges table")).to_be_visible()


def test_the_slider_moves_the_cut_and_tables_sort_and_download(open_report, clock):
    page, net = open_report(clock), load_network(clock / "model.npz")
    expect(page.locator("#accepted")).to_contain_text(f"0.50: {len(net.edges(0.5))} edges")
    slide(page, "Home", *["ArrowRight"] * 5)
    wanted = net.edges(0.05)
    assert len(wanted) > 12
    expect(page.locator("#edges")).to_contain_text(f"Download {len(wanted)} rows")
    saved = download(page, "edges")
    assert saved[["regulator", "target"]].equals(wanted[["regulator", "target"]])
    np.testing.assert_allclose(saved.probability, wanted.probability, rtol=1e-5)
    degrees = {row[0]: int(row[1]) for row in rows(page, "regulators") if row[1] != "0"}
    assert degrees == wanted.regulator.value_counts().to_dict()
    for first in (min, max):
        page.locator("#edges th", has_text="target").get_by_role("button").click()
        assert rows(page, "edges")[0][1] == first(wanted.target)


def test_it_records_the_run(open_report, clock):
    text = open_report(clock).inner_text("#overview")
    checksum = hashlib.sha256((clock / "study.csv").read_bytes()).hexdigest()
    for fact in [f"skgenenet {version('skgenenet')}", "--inputs light --sweeps 30", checksum]:
        assert fact in text
    assert all(fact in text for fact in ["Seed: 5", "Sweeps: 30", "(30 sweeps)", "[1] Wernisch"])


def test_names_stay_text_in_the_page_and_its_downloads(open_report, tmp_path):
    X = make_circadian_clock().expression.drop(columns="light").set_axis(HOSTILE, axis=1)
    X = X.rename(index=lambda k: f"<i>{k}</i>", level="series")
    page = open_report(infer(tmp_path, X, "--sweeps", 10, "--min-probability", 0))
    assert set(page.locator("#network .annotation-text").all_text_contents()) == set(HOSTILE)
    assert set(download(page, "edges").target) == {"'=SUM(A1)", *HOSTILE} - {"=SUM(A1)"}
    for name in HOSTILE:
        search(page, name)
        expect(page.locator("#gene h1")).to_have_text(name)
        assert page.locator("#gene .ytitle").first.text_content() == f"{name}: level"
    assert page.locator("#gene .legendtext").first.text_content() == "<i>1</i>"
    assert not page.locator("b, i, img").count()


def test_a_genome_with_a_prior_and_two_genotypes(open_report, tmp_path, monkeypatch):
    monkeypatch.setattr(edges, "MAX_EDGES", 400)
    monkeypatch.setattr(content, "MAX_LEVELS", 15_000)
    study = make_genome_study(250, n_regulators=10, random_state=0)
    X, prior = study.expression.copy(), study.edges[::2]
    is_mutant = X.index.get_level_values("series") > 4
    regulon = study.edges.query("regulator == 'G3'")
    X.loc[is_mutant, regulon.target] += 3 * regulon.sign.to_numpy() * X[regulon.target].std()
    X = X.drop(columns="G3").copy().assign(genotype=np.where(is_mutant, "mutant", "wt"))
    prior.to_csv(tmp_path / "prior.csv", index=False)
    (tmp_path / "tfs.txt").write_text("\n".join(study.activities))
    knowledge = "--prior", tmp_path / "prior.csv", "--regulators", tmp_path / "tfs.txt"
    page = open_report(infer(tmp_path, X, "--inputs", "genotype", *knowledge))
    net = load_network(tmp_path / "model.npz")

    # The slider stops where the page no longer holds every edge.
    lowest = page.get_attribute("#cut", "min")
    slide(page, "Home")
    wanted = net.edges(float(lowest))
    assert float(lowest) > 0
    expect(page.locator("#edges")).to_contain_text(f"Download {(~wanted.prior).sum()} rows")
    page.get_by_label("Only new findings").uncheck()
    assert list(download(page, "edges").source == "prior") == list(wanted.prior)

    gene, _, highest, least = rows(page, "activities")[0]
    assert (gene, highest, least) == ("G3", "genotype: mutant", "genotype: wt")
    search(page, "g3")
    expect(page.locator("#gene")).to_contain_text("G3 was not measured")
    drawn = np.concatenate([x["y"] for x in traces(page, -1) if x["mode"] == "markers"])
    np.testing.assert_allclose(drawn, net.activities(X).G3, atol=0.02)
    search(page, net.probabilities_.max().drop(net.regulators_, errors="ignore").idxmin())
    expect(page.locator("#gene")).to_contain_text("did not fit in this page")


@pytest.mark.parametrize("kind", ["one gene", "steady states", "gaps", "cells", "could be Ct"])
def test_any_study_gets_a_report(open_report, tmp_path, kind):
    X = make_circadian_clock().expression.drop(columns="light")
    table, *options = {
        "one gene": [X[["LHY"]].iloc[:3]],
        "steady states": [X.rename(index=lambda _: np.nan, level="time")],
        # The two are never measured at neighbouring times.
        "gaps": [X.loc[[1], ["LHY", "TOC1"]].mul(np.resize([1, np.nan], 25), axis=0)],
        "cells": [
            (20 * pd.concat([X] * 5)).apply(np.random.default_rng(0).poisson),
            "--single-cell",
        ],
        "could be Ct": [25 + 5 * X],
    }[kind]
    page = open_report(infer(tmp_path, table, "--sweeps", 4, *options))
    search(page, "LHY")
    expect(page.locator("#gene .ytitle").first).to_contain_text("LHY")
