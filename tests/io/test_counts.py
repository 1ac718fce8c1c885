"""A file for each sample, and long tables, of which only the top is read as text."""

import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from skgenenet import read_expression
from skgenenet.exceptions import DataWarning, FileFormatError
from skgenenet.io import excerpt
from skgenenet.io.counts import join_counts

GENES = [f"g{k}" for k in range(150)]
COUNTS = pd.DataFrame(
    np.random.default_rng(0).integers(900, size=(150, 3)), GENES, ["A1", "A1_2", "A10"]
)
SHEET = pd.DataFrame({"sample": ["A10", "A1", "A1_2"], "time": [8, 0, 4]})
STAR_TOTALS = "".join(
    f"N_{x}\t9\t9\t9\n" for x in ("unmapped", "multimapping", "noFeature", "ambiguous")
)
# A file's name, what stands above its genes, a gene's line, and what stands below.
PROGRAMS = {
    "featureCounts": (
        "{}.txt",
        "# Program:featureCounts v2.0.1\nGeneid\tChr\tStart\tEnd\tStrand\tLength\tbam/{}.bam\n",
        "{0}\t1;1\t5;90\t80;200\t+;+\t187\t{1}\n",
        "",
    ),
    "STAR": ("{}ReadsPerGene.out.tab", STAR_TOTALS, "{0}\t999\t3\t{1}\n", ""),
    "HTSeq": ("{}.counts", "", "{0}\t{1}\n", "__no_feature\t138\n"),
    "HTSeq with names": ("{}.tsv", "", "{0}\tx{0}\t{1}\n", "__no_feature\t\t138\n"),
    "salmon": (
        "{}/quant.sf",
        "Name\tLength\tEffectiveLength\tTPM\tNumReads\n",
        "{0}\t900\t700.5\t0.27\t{1}.000\n",
        "",
    ),
    "kallisto": (
        "{}/abundance.tsv",
        "target_id\tlength\teff_length\test_counts\ttpm\n",
        "{0}\t900\t700.5\t{1}\t0.27\n",
        "",
    ),
}
NOTES = {"STAR": "reverse strand", "HTSeq": "__no_feature", "salmon": "rows are transcripts"}
NOTES |= {"kallisto": NOTES["salmon"], "HTSeq with names": NOTES["HTSeq"]}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(program, counts=COUNTS):
    name, above, line, below = program
    for sample, column in counts.items():
        Path(name.format(sample)).parent.mkdir(exist_ok=True)
        lines = "".join(line.format(*x) for x in column.items())
        Path(name.format(sample)).write_text(above.format(sample) + lines + below)
    return [name.format(sample) for sample in counts]


@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.parametrize("has_sheet", [True, False])
def test_a_file_for_each_sample_gives_one_table(program, has_sheet):
    counts = COUNTS if has_sheet else COUNTS.set_axis(["0h_1", "4h_1", "8h_1"], axis=1)
    with warnings.catch_warnings(record=True, action="always") as notes:
        table = read_expression(write(PROGRAMS[program], counts), SHEET if has_sheet else None)
    assert NOTES.get(program, "") in " ".join(str(x.message) for x in notes)
    assert bool(notes) == (program in NOTES)
    assert (table.index.tolist(), list(table)) == ([(1, 0), (1, 4), (1, 8)], GENES)
    assert_array_equal(table, COUNTS.T)


def test_an_unclear_strand_is_named():
    files = write(("{}.tab", STAR_TOTALS, "{0}\t{1}\t7\t3\n", ""))
    with (
        pytest.warns(DataWarning, match="totals"),
        pytest.warns(DataWarning, match="unclear, with 70%"),
    ):
        assert_array_equal(read_expression(files, SHEET), COUNTS.T)


def test_a_file_that_is_cut_short_is_refused():
    files = write(PROGRAMS["featureCounts"])
    write(PROGRAMS["featureCounts"], COUNTS.iloc[:-1, 2:])
    with pytest.raises(FileFormatError, match=r"A10.txt.*different genes \(g149\)"):
        read_expression(files, SHEET)


def read_table(path):
    return excerpt.read_table(path, None, bool, lambda name: False)


def test_transcripts_are_added_up_by_gene():
    grids = [*map(read_table, write(PROGRAMS["salmon"]))]
    with pytest.warns(DataWarning, match="no gene for 1 transcript"):
        grid, _ = join_counts(grids, list(COUNTS), lambda names: dict.fromkeys(names[1:], "X"))
    assert grid.column(0) == ["g0", "X"]
    assert_array_equal(grid.numbers(np.array([2]), np.arange(1, 4))[0], COUNTS[1:].sum())


def outcome(path):
    with warnings.catch_warnings(record=True, action="always") as notes:
        try:
            found = read_expression(path)
        except FileFormatError as error:
            return pd.DataFrame([str(error)]), []
    return found, [found.attrs, *(str(x.message) for x in notes)]


PLAIN = COUNTS.set_axis(["0h", "4h", "8h"], axis=1).rename_axis("gene")
STYLES = {
    "counts": (PLAIN.to_csv(), ",", "."),
    "fractions": ((PLAIN / 4).to_csv(sep="\t", lineterminator="\r\n"), "\t", "."),
    "European": ("A title\n\n" + (PLAIN / 4).to_csv(sep=";", decimal=","), ";", ","),
    "R": (PLAIN.to_csv(sep=" ", index_label=False, quoting=2), " ", "."),
}
ODD_LINES = [
    *["z|1|2|3", "NA|1|NA|3", "007||2|", " é |1|2|3", "'=A|1|2|3", "g3|1|2|3", "Total|1|2|3"],
    *["z|1|2", "z|1|2|3|4", "|1|2|3", "|||", "", "# end", "#a|b|c|d", "time|1|2|3", '"z|1|2|3'],
    *[
        "z|1|n.d.|3",
        "z|1|inf|3",
        "z|1|2~5|3",
        "z|1|2|True",
        "!series_matrix_table_end",
        "z|1|2\0|3",
    ],
]


@pytest.mark.parametrize(("text", "separator", "mark"), STYLES.values(), ids=STYLES)
def test_an_excerpt_reads_as_every_cell_does(monkeypatch, text, separator, mark):
    path, lines = Path("a.txt"), text.split("\n")
    path.write_text(text)
    assert isinstance(read_table(path), excerpt.Excerpt)
    for odd in ODD_LINES:
        line = odd.replace("|", separator).replace("~", mark)
        for at in (120, len(lines) - 1):
            path.write_text("\n".join([*lines[:at], line, *lines[at:]]))
            table, notes = outcome(path)
            with monkeypatch.context() as patch:
                patch.setattr(excerpt, "N_TOP_LINES", 1000)
                expected, expected_notes = outcome(path)
            assert_frame_equal(table, expected, obj=repr(odd))
            assert notes == expected_notes


def test_a_long_table_keeps_its_symbols_and_numbered_names():
    table = PLAIN.assign(symbol=["", *GENES[1:]], entrez=[f"0{k}" for k in range(150)])
    table.to_csv("a.csv.gz")
    with pytest.warns(DataWarning, match="'gene'"):
        read = read_expression("a.csv.gz", gene_column="entrez")
    assert read.attrs["symbols"] == dict(zip(table.entrez[1:], GENES[1:], strict=True))


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="needs pipes that have paths")
def test_a_pipe_is_read_once():
    outlet, inlet = os.pipe()
    os.write(inlet, PLAIN[:5].to_csv().encode())
    os.close(inlet)
    assert_array_equal(read_expression(f"/dev/fd/{outlet}"), PLAIN[:5].T)
    os.close(outlet)


def test_a_long_gct_file_must_have_the_rows_that_it_states():
    text = COUNTS.rename_axis("Name").to_csv(sep="\t")
    Path("a.gct").write_text("#1.2\n150\t3\n" + text)
    assert isinstance(read_table("a.gct"), excerpt.Excerpt)
    assert_array_equal(read_expression("a.gct", SHEET), COUNTS.T)
    Path("a.gct").write_text("#1.2\n151\t3\n" + text)
    with pytest.raises(FileFormatError, match="cut short after 150"):
        read_expression("a.gct", SHEET)
