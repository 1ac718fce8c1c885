"""The manual, the docstrings and the examples do what they show."""

import doctest
import re
import runpy
import sys
from importlib import import_module
from pathlib import Path

import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^```([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def read(path):
    return path.read_text(encoding="utf-8")


def each(argument, paths):
    return pytest.mark.parametrize(argument, paths, ids=lambda path: str(path.relative_to(ROOT)))


def prose(page):
    return FENCE.sub("", read(page))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


@each("page", [page for page in PAGES if "```python" in read(page)])
def test_a_pages_code_runs_from_top_to_bottom(page):
    text, namespace = read(page), {"__name__": "manual"}
    blocks = [block for block in FENCE.finditer(text) if block[1] == "python"]
    assert len(blocks) == text.count("```python")
    for block in blocks:
        # Padded, so that a traceback points at the page's own line.
        code = "\n" * text.count("\n", 0, block.start(2)) + block[2]
        exec(compile(code, page, "exec"), namespace)


@each("page", PAGES)
def test_relative_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub("`[^`\n]*`", "", prose(page))):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


@each("file", [file for file in sorted(ROOT.glob("skgenenet/**/*.py")) if ">>>" in read(file)])
def test_docstring_examples_print_what_they_show(file):
    module = import_module(".".join(file.relative_to(ROOT).with_suffix("").parts))
    result = doctest.testmod(module, verbose=False)
    assert result.attempted
    assert not result.failed


@each("example", sorted(ROOT.glob("examples/*.py")))
def test_an_example_runs_without_data_and_draws_its_pictures(example, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [example.name, "-o", "out"])
    runpy.run_path(str(example), run_name="__main__")
    pictures = list(Path("out").glob("*.png"))
    assert pictures
    assert all(pyplot.imread(picture)[..., :3].std() > 0.05 for picture in pictures)
    assert not re.search(r"\b(nan|inf)\b", capsys.readouterr().out)
    assert [path.name for path in Path().iterdir()] == ["out"]
