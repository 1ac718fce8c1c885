import gzip

import pytest

from skgenenet.io import FileFormatError
from skgenenet.io.fasta import read_fasta

CLEAN = ">NA first gene\nATGAAA\n>007\nATGCCCTAA\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\N{BYTE ORDER MARK}" + CLEAN.rstrip(),
        "; a comment\n\n> NA\tx > y\nATG\nAAA \n\n>007\nATG CCC\nTAA\n\n",
    ],
)
@pytest.mark.parametrize(("name", "pack"), [("a.fa", bytes), ("a.fa.gz", gzip.compress)])
def test_every_layout_gives_the_same_sequences(tmp_path, text, name, pack):
    (tmp_path / name).write_bytes(pack(text.encode()))
    assert list(read_fasta(tmp_path / name).items()) == [("NA", "ATGAAA"), ("007", "ATGCCCTAA")]


def test_a_record_without_bases_is_kept(tmp_path):
    (tmp_path / "a.fa").write_text(">a\n>b\natg\n")
    assert read_fasta(tmp_path / "a.fa").to_dict() == {"a": "", "b": "atg"}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.fa", b"\n", "no sequence"),
        ("a.fa", b"\nATG\n", "line 2 should be a FASTA header"),
        ("a.fa", b">a\nATG\n> \nATG\n", "line 3 has no name"),
        ("a.fa", b">a 1\nATG\n>a 2\nATG\n", "'a' occurs a second time on line 3"),
        ("a.fa", CLEAN.encode("utf-16"), "not UTF-8"),
        ("a.fa.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cut short"),
    ],
)
def test_a_fault_names_the_file_and_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(FileFormatError, match=f"{name}.*{cause}"):
        read_fasta(tmp_path / name)


@pytest.mark.parametrize("text", [">a\nACGT>b\nTT\n", ">a\nSequence unavailable\n>b\nTT\n"])
def test_a_broken_record_is_named(tmp_path, text):
    (tmp_path / "genes.fa").write_text(text)
    with pytest.raises(FileFormatError, match="the record 'a'"):
        read_fasta(tmp_path / "genes.fa")
