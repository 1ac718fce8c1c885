import gzip
import re
import sys
import warnings
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pandas.testing import assert_frame_equal

from skgenenet import read_expression
from skgenenet.io import FileFormatError, source

CLEAN = pd.DataFrame(
    {"LHY": [2834.5, 571.53, 8.25], "GI": [5.125, np.nan, -0.5]},
    index=pd.MultiIndex.from_product([[1], [0, 4, 8]], names=["series", "time"]),
)
TIDY = "series,time,LHY,GI\n1,0,2834.5,5.125\n1,4,571.53,\n1,8,8.25,-0.5\n"
MATRIX = "gene,0,4,8\nLHY,2834.5,571.53,8.25\nGI,5.125,,-0.5\n"
NAMED = MATRIX.replace("0,4,8", "a,b,c")
SHEET = "sample,time\na,0\nb,4\nc,8\n"


@pytest.fixture
def read(tmp_path):
    def read(text, sheet=None, **options):
        (tmp_path / "data.csv").write_bytes(text.encode())
        if sheet is not None:
            (tmp_path / "sheet.csv").write_bytes(sheet.encode())
        return read_expression(tmp_path / "data.csv", sheet and tmp_path / "sheet.csv", **options)

    return read


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def european(text):
    return text.replace(",", ";").replace(".", ",")


SAVED_AS = {
    "plain": str,
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": european,
    "decimal commas and tabs": lambda text: european(text).replace(";", "\t"),
    "thousands points": lambda text: european(text).replace("2834", "2.834"),
    "thousands spaces": lambda text: european(text).replace("2834", "2\N{NO-BREAK SPACE}834"),
    "thousands commas": lambda text: text.replace("2834.5", '"2,834.5"'),
    "typographic minus": lambda text: text.replace("-", "\N{MINUS SIGN}"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "Windows": lambda text: text.replace("\n", "\r\n"),
    "old Mac": lambda text: text.replace("\n", "\r"),
    "title": lambda text: "Clock genes, day 2\n\n" + text,
    "padded title": lambda text: "Clock genes,,,\n,,,\n" + text,
    "title over decimal commas": lambda text: "Clock, day 2, 22 C\n" + european(text),
    "remarks": lambda text: "# exported today\n" + text + "# end\n",
    "Excel's hint": lambda text: "sep=,\n" + text,
    "empty rows": lambda text: text.replace("\n", "\n\n,,,\n  \n"),
    "spaces": lambda text: text.replace(",", " , "),
    "quotes": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "empty last column": lambda text: text.replace("\n", ",\n"),
    "empty first column": lambda text: "".join("," + line for line in text.splitlines(True)),
    "capitals": str.upper,
    "n/a": lambda text: text.replace(",,", ",n/a,").replace(",\n", ",#N/A\n"),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_ways_of_saving_give_the_clean_result(read, save):
    assert_frame_equal(read(save(TIDY)), CLEAN)
    assert_frame_equal(read(save(MATRIX)), CLEAN)
    assert_frame_equal(read(save(NAMED), save(SHEET)), CLEAN)


@pytest.mark.parametrize(
    "text",
    [
        "Time (h),LHY,GI\n8,8.25,-0.5\n0,2834.5,5.125\n4,571.53,NA\n",
        "LHY,GI,time\n2834.5,5.125,ZT0\n571.53,,zt4\n8.25,-0.5,ZT 8\n",
        CLEAN.reset_index().to_csv(),
        CLEAN.T.to_csv(),
        CLEAN.droplevel("series").T.to_csv(),
        MATRIX.replace("gene", "time"),
        MATRIX.replace("0,4,8", "0h,4 h,8hr"),
        MATRIX.replace("0,4,8", "ZT00,ZT04,ZT08"),
        MATRIX.replace("gene,0,4,8", '"X0","X4","X8"'),  # R's write.table
        ",gene,0,4,8\n0,LHY,2834.5,571.53,8.25\n1,GI,5.125,,-0.5\n",
        "X,time,LHY,GI\n1,0,2834.5,5.125\n2,4,571.53,NA\n3,8,8.25,-0.5\n",
        '"0" "4" "8"\n"LHY" 2834.5 571.53 8.25\n"GI" 5.125 NA -0.5\n',
        ",gene,0,4,8\n3,LHY,2834.5,571.53,8.25\n7,GI,5.125,,-0.5\n",
        "0,4,8,name\n2834.5,571.53,8.25,LHY\n5.125,,-0.5,GI\n",
        CLEAN.rename_axis(columns="gene").T.to_csv(),
        CLEAN.reset_index().melt(["series", "time"]).to_csv(),
        MATRIX.replace("0,4,8", "0h_rep1,4h_rep1,8h_rep1"),
        MATRIX.replace("0,4,8", "0:00,4:00,8:00:00"),
        "gene,8,0,4\nLHY,8.25,2834.5,571.53\nGI,-0.5,5.125,\n",
    ],
)
def test_layouts_give_the_clean_result(read, text):
    assert_frame_equal(read(text), CLEAN)


def test_geo_series_matrix(read):
    text = (
        '!Series_title\t"A clock"\n!Sample_title\t"dawn"\t"noon"\t"dusk"\n'
        '!series_matrix_table_begin\n"ID_REF"\t"GSM1"\t"GSM2"\t"GSM3"\n'
        '"LHY"\t2834.5\t571.53\t8.25\n"GI"\t5.125\tnull\t-0.5\n!series_matrix_table_end\n'
    )
    sheet = 'title,accession,time\n"dusk,\nlate",GSM3,8h\ndawn,gsm1,0h\nnoon,GSM2,4h\n'
    assert_frame_equal(read(text, sheet), CLEAN)
    with pytest.raises(FileFormatError, match=r"line 4: no times.*'GSM1'.*sample sheet"):
        read(text)


def test_a_sheet_serves_samples_in_rows_too(read):
    text = ",LHY,GI\nc,8.25,-0.5\na,2834.5,5.125\nb,571.53,\n"
    assert_frame_equal(read(text, SHEET), CLEAN)


def test_a_sheet_gives_series_replicates_and_inputs(read):
    sheet = "id,series,time,Light,RIN\nc,mut,0,0,9.1\na,WT,0,1,8\nb,WT,0,1,7\n"
    expression = read(NAMED, sheet, inputs="light")
    assert expression.index.tolist() == [("WT", 0), ("WT", 0), ("mut", 0)]
    assert expression.columns.tolist() == ["LHY", "GI", "Light"]
    assert expression["Light"].tolist() == [1, 1, 0]
    assert expression["LHY"].tolist() == CLEAN["LHY"].tolist()


@pytest.mark.parametrize(
    ("header", "times"),
    [
        ("0,30min,2h", [0, 30, 120]),
        ("-1h,0h,1.5h", [-1, 0, 1.5]),
        ("day1,day2,day7", [1, 2, 7]),
        ("0,0.1,0.2", [0, 0.1, 0.2]),
        ("0,0.1,0.25", [0, 0.1, 0.25]),
        ("ZT0,ZT12,ZT4", [0, 4, 12]),
    ],
)
def test_times_in_headers(read, header, times):
    expression = read(MATRIX.replace("0,4,8", header))
    assert expression.index.get_level_values("time").tolist() == times


def test_replicate_and_sample_columns_are_no_genes(read):
    expression = read("sample,time,replicate,A\n7,ZT0,1,5\n8,ZT0,2,6\n9,ZT4,1,7\n")
    assert expression["A"].tolist() == [5, 6, 7]
    assert expression.shape == (3, 1)


def test_time_in_capitals_beside_time_is_a_gene(read):
    assert read("time,TIME\n0,1\n4,2\n")["TIME"].tolist() == [1, 2]


NAMES = ["NA", "null", "1-Mar", "007", "1e5", "TRUE", "=SUM(A1)", "<b>x</b>", "$a$", "#1", "é, 2"]


def test_gene_names_stay_text(read):
    table = pd.DataFrame(np.arange(3.0 * len(NAMES)).reshape(3, -1), CLEAN.index, NAMES)
    assert_frame_equal(read(table.to_csv()), table)
    assert_frame_equal(read(table.droplevel("series").T.to_csv()), table)
    assert read("id,0,4\n007,1,2\n010,3,4\n").columns.tolist() == ["007", "010"]


@pytest.mark.parametrize(
    ("text", "sheet", "left_out"),
    [
        (TIDY.replace("\n", ",checked\n"), None, "checked"),
        (re.sub(r"(?m)^(\w+),", r'\1,"kinase, putative",', MATRIX), None, "kinase"),
        (NAMED.replace("\n", ",1200\n"), SHEET, "1200"),
        (MATRIX + "Total,1,2,3\n", None, "Total"),
        (MATRIX + "__no_feature,1,2,3\n", None, "__no_feature"),
    ],
)
def test_what_is_left_out_is_named(read, text, sheet, left_out):
    with pytest.warns(UserWarning, match=f"left out: '{left_out}"):
        assert_frame_equal(read(text, sheet), CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "data.csv: the file is empty"),
        ("time,A\n", "line 1: there is a header, but no data"),
        ("A,B\n1,2\n3,4\n", "line 1: no times were found"),
        ("time,A,B,A\n0,1,2,3\n", "the gene 'A' heads columns 2 and 4"),
        (MATRIX + "1-Mar,1,2,3\n1-Mar,4,5,6\n", "Excel turned several genes' names into the date"),
        (MATRIX + ",1,2,3\n", "line 4, column 'gene': the gene's name is missing"),
        (MATRIX + "time,1,2,3\n", "line 4: a row named 'time'"),
        ("Title\n\n" + TIDY.replace("571.53", "n.d."), "line 5, column 'LHY': 'n.d.' is not a"),
        (TIDY.replace("8.25", "-Inf"), "line 4, column 'LHY': the value is infinite"),
        (TIDY.replace("1,4,", "1,,"), "line 3, column 'time': the time is missing"),
        (TIDY.replace("1,0,", ",0,"), "line 2, column 'series': the series is missing"),
        (TIDY.replace("1,4,", "1,noon,"), "line 3, column 'time': 'noon' is not a time"),
        (TIDY[:-6], "line 4: the header has 4 cells, but this has 3"),
        (TIDY.replace("8.25", "8,25"), "line 4: the header has 4 cells, but this has 5"),
        (TIDY.replace("571", '"571'), "quotation mark on line 3 is never closed"),
        (TIDY.replace("LHY", ""), "line 1, column 3: this column has values but no name"),
        ("Time,time (h),A\n0,0,1\n", "'Time' and 'time .h.' both give the time"),
        ("series,time,A\nWT,0,1\nwt,4,2\n", "line 3, column 'series': 'WT' and 'wt' may be one"),
        ("time,line,A\n0,WT,1\n4,WT,2\n0,mut,3\n4,mut,4\n", "column 'line'.*--series line"),
        ("gene,time,value,sd\nA,0,1,1\nA,4,2,1\n", "needs one column of numbers"),
        ("time,orf,value\n0,A,1\n4,A,2\n0,B,3\n4,B,4\n", "--gene-column orf"),
        ("run,time,A\n1,0,5.5\n1,4,6\n2,0,1\n2,4,2\n", "column 'run'.*--series run"),
        ("gene,X.2,X0,X2\nA,1,2,3\n", "column 'X.2'.*--time-of X.2="),
        ("b-0001\t12\t25\t31\nb-0002\t0\t3\t9\n", "no header"),
        ("time,A\nZT0,1\nZT12,2\nZT0,3\n", "line 4.*a replicate, or the next day"),
        ("gene\t0\t4\nA\t1,234\t567\n", "line 2, column '0': '1,234' may have a decimal mark"),
        ("gene;0;4\nA;1.234;567\n", "line 2: '1.234' may have a decimal mark"),
        ("LHY,9,2,5\nGI,1,2,3\n", "no header"),
        (MATRIX.replace("0,4,8", "0,30,1h"), "'30' has no unit"),
        (MATRIX.replace("0,4,8", "ZT0,ZT4,CT8"), "may count from different starts"),
        ("\0\1\2", "not UTF-8 text"),
    ],
)
def test_faults_are_named_with_their_place(read, text, message):
    with pytest.raises(FileFormatError, match=message) as error:
        read(text)
    assert "data.csv" in str(error.value)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    "header",
    [
        "ZT0,ZT4,ZT4",
        "ZT0,ZT4,ZT4.1",
        "0,4,4.1",
        "0,4,0.1",
        "ZT0.1,ZT0.2,ZT4.1",
        "0,1h,60min",
        "ZT16,ZT20,ZT0",
        "0,4,ctl",
    ],
)
def test_doubtful_time_headers_ask_for_a_sample_sheet(read, header):
    with pytest.raises(FileFormatError, match=r"line 1, column.*sample sheet"):
        read(MATRIX.replace("0,4,8", header))


@pytest.mark.parametrize(
    ("text", "sheet", "message"),
    [
        (NAMED, "sample,hour\na,0\nb,4\nc,8\n", "--time hour"),
        (NAMED, "sample,time\nx,0\ny,4\n", "no column names the samples"),
        (NAMED, SHEET + "d,12\n", "line 5, column 'sample'.*has no sample 'd'"),
        (NAMED, SHEET + "a,12\n", "line 5, column 'sample': the sample 'a' is listed twice"),
        (NAMED.replace(",c", ",b"), SHEET, "several samples named 'b'"),
        (NAMED, "sample,line,time\na,WT,0\nb,WT,4\nc,mut,0\n", "--series line"),
    ],
)
def test_faults_in_a_sample_sheet(read, text, sheet, message):
    with pytest.raises(FileFormatError, match=f"sheet.csv.*{message}"):
        read(text, sheet)


@pytest.mark.parametrize(("decimal", "value"), [(",", 1.234), (".", 1234)])
def test_decimal_settles_an_ambiguous_number(read, decimal, value):
    assert read("gene\t0\t4\nA\t1,234\t567\n", decimal=decimal)["A"].tolist() == [value, 567]


def test_gzip(tmp_path):
    path = tmp_path / "data.CSV.GZ"
    path.write_bytes(gzip.compress(MATRIX.encode()))
    assert_frame_equal(read_expression(path), CLEAN)
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(FileFormatError, match="cut short"):
        read_expression(path)


def test_other_encodings_are_refused(tmp_path):
    (tmp_path / "data.txt").write_text(TIDY, encoding="utf-16")
    with pytest.raises(FileFormatError, match="save it as 'CSV UTF-8'"):
        read_expression(tmp_path / "data.txt")


def test_the_size_limit_counts_unpacked_text(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MAX_BYTES", 2**20)
    (tmp_path / "data.csv.gz").write_bytes(gzip.compress(b"0,1\n" * 2**20))
    with pytest.raises(FileFormatError, match="more than the limit"):
        read_expression(tmp_path / "data.csv.gz")


ROWS = [["gene", 0, 4, 8], ["LHY", 2834.5, "571.53", 8.25], ["GI", 5.125, None, -0.5]]


def test_a_workbook_with_notes_a_title_and_margins(tmp_path):
    table = [["Clock"], [], *([None, *row] for row in ROWS)]
    path = save_workbook(tmp_path / "a.xlsx", notes=[["Read me"], ["first"]], data=table)
    assert_frame_equal(read_expression(path), CLEAN)


def test_a_workbook_of_several_tables_needs_a_name(tmp_path):
    matrix = [["gene", "a", "b", "c"], *ROWS[1:]]
    sheet = [["sample", "time"], ["a", 0], ["b", 4], ["c", 8]]
    path = save_workbook(tmp_path / "a.xlsx", counts=matrix, design=sheet)
    with pytest.raises(FileFormatError, match=r"name one, as in 'a\.xlsx:counts'"):
        read_expression(path)
    with pytest.raises(FileFormatError, match="no such worksheet"):
        read_expression(f"{path}:count")
    assert_frame_equal(read_expression(f"{path}:counts", f"{path}:design"), CLEAN)


def test_a_workbook_keeps_what_excel_shows(tmp_path):
    path = save_workbook(tmp_path / "a.xlsx", data=[*ROWS, [datetime(2020, 3, 1), 1, 2, 3]])
    assert read_expression(path).columns[-1] == "1-Mar"
    save_workbook(path, data=[[], *ROWS, ["TOC1", 1, "#DIV/0!", 3]])
    with pytest.raises(FileFormatError, match="row 5, column '4': '#DIV/0!' is not a number"):
        read_expression(path)


def test_a_workbook_without_openpyxl(tmp_path, monkeypatch):
    path = save_workbook(tmp_path / "a.xlsx", data=ROWS)
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(ImportError, match="pip install openpyxl"):
        read_expression(path)


@given(
    values=arrays(float, (3, 4), elements=st.floats(-1e200, 1e200) | st.just(np.nan)),
    style=st.sampled_from([{}, {"sep": "\t"}, {"sep": ";", "decimal": ","}]),
)
def test_what_pandas_writes_is_read_back(tmp_path_factory, values, style):
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    table = pd.DataFrame(values, CLEAN.index, list("ABCD"))
    for saved in (table, table.droplevel("series").T):
        saved.to_csv(path, **style)
        assert_frame_equal(read_expression(path), table, rtol=1e-10, atol=1e-15)


@given(st.data())
@pytest.mark.parametrize("clean", [TIDY, MATRIX, CLEAN.T.to_csv()])
def test_a_damaged_file_gives_a_table_or_a_clear_error(tmp_path_factory, clean, data):
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    start = data.draw(st.integers(0, len(clean)))
    junk = data.draw(st.text('",;\t\n #.-0e', max_size=4))
    path.write_text(clean[:start] + junk + clean[start + data.draw(st.integers(0, 9)) :])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*left out")
        try:
            outcome = read_expression(path).index.names
        except FileFormatError as error:
            outcome = str(error)
    assert outcome == ["series", "time"] or outcome.startswith(str(path))


def test_published_files_match_pandas(data_dir):
    for name in ("arabidopsis_ll", "dream4_10_1", "bsubtilis"):
        path = data_dir / "networks" / name / "expression.tsv"
        expected = pd.read_csv(path, sep="\t", index_col=[0, 1]).astype(float)
        assert read_expression(path).equals(expected)
