import gzip
import pickle

import pandas as pd
import polars as pl
import pytest

from skgenenet.exceptions import FileFormatError
from skgenenet.study.annotation import read_annotations
from skgenenet.study.names import GeneNames

P53, MYC, FOS = "ENSMUSG01.4", "ENSMUSG02.11", "ENSMUSG03.1"
PLACE = "1~x~{}~1~9~.~+~.~"
GENE, MRNA, EXON = map(PLACE.format, ["gene", "mRNA", "exon"])


@pytest.fixture
def save(tmp_path):
    def save(text, name="genes.txt"):
        data = text.replace("~", "\t").encode()
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return tmp_path / name

    return save


def test_the_order_of_matches():
    table = {
        "gene_id": ["a", "b", "c", "d", "e"],
        "symbol": ["b", "Dl", "dl", "Kit", "Gone"],
        "synonyms": ["Kit|Old|Gone", "Both", "Both", None, None],
        "human_symbol": ["KIT", "Old", None, "KITH", "GONE1"],
    }
    names = GeneNames("abcd", annotation=pd.DataFrame(table))
    meant = {"b": "b", "Dl": "b", "dl": "c", "KIT": "d", "Old": "a", "kith": "d", "A": "a"}
    assert names.find(meant) == list(meant.values())
    assert names.find(["DL", "Both", "Gone", "nothing"]) == [None] * 4
    assert names.translate(["GONE1", "e", "Both", "nothing"]) == ["Gone", "Gone", "Both", "nothing"]
    assert names.unknown(["GONE1", "nothing"]) == ["nothing"]


def test_versions_go_only_where_the_format_has_them():
    names = GeneNames([P53, "NM_01.2", "AT1G01010.1", "ENSG05"])
    asked = ["ENSMUSG01", "ENSMUSG01.9", "NM_01", "ENSG05.3", "AT1G01010", "AT1G01010.2"]
    assert names.find(asked) == [P53, P53, "NM_01.2", "ENSG05", None, None]


def test_numbers_match_as_text_or_integers():
    assert GeneNames([4609, "5978"]).find(["4609", "4609.0", 5978]) == [4609, 4609, "5978"]


def test_what_a_user_types():
    names = GeneNames("abcd", {"a": "Trp53", "b": "Twin", "c": "Twin", "d": float("nan")})
    assert names.require(["TRP53", "ap1"], also=["AP1"]) == ["a", "AP1"]
    assert names.label("abdz") == ["Trp53", "Twin (b)", "d", "z"]
    with pytest.raises(ValueError, match="Did you mean 'Trp53'"):
        names.require(["Trp35"])
    with pytest.raises(ValueError, match="name one of b, c"):
        names.require(["twin"])


FILES = {
    "gencode.gtf.gz": f'##x\n{GENE}gene_id "ENSMUSG01.7"; gene_name "Trp53"; level 2;\n'
    f'{EXON}gene_id "ENSMUSG01.7"; transcript_id "T1"; gene_name "Trp53";\n'
    f'{EXON}gene_id "ENSMUSG02.1"; transcript_id "T2"; gene_name "Myc";\n',
    "ensembl.gff3": f"{GENE}ID=gene:ENSMUSG01;Name=Trp53\n{MRNA}ID=transcript:T1;"
    f"Parent=gene:ENSMUSG01;Name=Trp53-201\n{EXON}Parent=transcript:T1;Name=E1\n"
    f"{GENE}ID=gene:ENSMUSG02;Name=M%79c\n{MRNA}ID=transcript:T2;Parent=gene:ENSMUSG02\n"
    "##FASTA\n>1\nACGT\n",
    "biomart.txt": "Gene stable ID,Gene type,Human gene name,Gene name,Gene description\n"
    "ENSMUSG01,protein_coding,TP53,Trp53,a b\nENSMUSG02,protein_coding,,Myc,c d\n",
    "gene_info": "#tax_id~GeneID~Symbol~LocusTag~Synonyms~dbXrefs~description\n"
    "10090~22059~Trp53~-~p44|p53~MGI:MGI:1|Ensembl:ENSMUSG01~a b\n"
    "10090~17869~Myc~-~-~Ensembl:ENSMUSG02|MGI:MGI:2~c d\n",
    "nomenclature.txt": "hgnc_id~name~symbol~prev_symbol~ensembl_gene_id\n"
    'HGNC:1~a b~Trp53~"p44|p53"~ENSMUSG01\nHGNC:2~c d~Myc~~ENSMUSG02\n',
    "features.tsv": "ENSMUSG01~Trp53~Gene Expression\nENSMUSG02~Myc~Gene Expression\n",
    "converted.csv": "From,To\nENSMUSG01,Trp53\nENSMUSG02,Myc\n",
}


@pytest.mark.parametrize("name", FILES)
def test_kinds_of_annotation(save, name):
    names = GeneNames([P53, MYC, FOS], annotation=save(FILES[name], name))
    assert names.symbols == {P53: "Trp53", MYC: "Myc"}
    assert names.find(["TRP53", "Myc", "protein_coding", "-", "10090"]) == [P53, MYC, *[None] * 3]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *((name, FILES[name]) for name in ("gencode.gtf.gz", "ensembl.gff3")),
        ("tx2gene.csv", "TXNAME,GENEID\nT1,ENSMUSG01.7\nT2,ENSMUSG02\n"),
    ],
)
def test_transcripts_have_genes(save, name, text):
    annotation = read_annotations(save(text, name))
    genes = GeneNames(["T1", "T2", "T3"], annotation=annotation).gene_of_transcript
    assert genes == {"T1": "ENSMUSG01", "T2": "ENSMUSG02"}
    assert not GeneNames(genes.values(), annotation=annotation).gene_of_transcript


def test_transcripts_without_a_header(save):
    names = GeneNames(["AT1G01010.1", "AT1G01010.2"], annotation=save("AT1G01010.1,AT1G01010\n"))
    assert names.gene_of_transcript == {"AT1G01010.1": "AT1G01010"}


@pytest.mark.parametrize("step", [1, -1])
def test_annotations_chain_in_any_order(save, step):
    homology = save(
        "DB Class Key~Common Organism Name~NCBI Taxon ID~Symbol~EntrezGene ID\n"
        "1~mouse, laboratory~10090~Trp53~22059\n1~human~9606~TP53~7157\n"
        "2~mouse, laboratory~10090~Zfp1~5\n2~human~9606~ZNF1~6\n2~human~9606~ZNF2~7\n"
    )
    symbols = pl.DataFrame({"gene_id": ["ENSMUSG01", "ENSMUSG02"], "symbol": ["Trp53", "Myc"]})
    aliases = pd.DataFrame({"Approved symbol": ["TP53"], "Alias symbols": "LFS1, BCC7"})
    names = GeneNames([P53, MYC], annotation=[symbols, homology, aliases][::step])
    assert names.find(["TP53", 7157, "BCC7", "MYC"]) == [P53, P53, P53, MYC]
    assert names.symbols == {P53: "Trp53", MYC: "Myc"}
    assert names.translate(["ZNF2"]) == ["Zfp1"]


def test_the_data_may_have_an_older_symbol():
    table = pd.DataFrame({"symbol": ["Bmal1", "Myc", "Other"], "synonyms": ["Arntl", "", "Myc"]})
    names = GeneNames(["Arntl", "Myc"], annotation=table)
    assert names.find(["BMAL1", "Other"]) == ["Arntl", None]


@pytest.mark.parametrize(
    ("name", "text", "error", "message"),
    [
        ("a.gtf", "1 x gene\n", FileFormatError, "line 1 has not the nine fields"),
        ("a.gff", "##gff-version 3\n", FileFormatError, "names no gene"),
        (
            "a.csv",
            "gene_id,length\nENSMUSG01,900\n",
            FileFormatError,
            "two columns of genes' names",
        ),
        ("a.csv", "gene_id,symbol\nENSG01,TP53\n", ValueError, "names none of the genes"),
    ],
)
def test_faults(save, name, text, error, message):
    with pytest.raises(error, match=message):
        GeneNames([P53], annotation=save(text, name))


def test_names_travel_with_a_table(save):
    table = pd.DataFrame({P53: [1], MYC: [2]})
    table.attrs["names"] = names = GeneNames(table, annotation=save(FILES["biomart.txt"]))
    assert names.find(["Myc"]) == [MYC]
    joined = pd.concat([table * 2, pickle.loads(pickle.dumps(table))])
    assert GeneNames.of(joined) is names
    fewer = GeneNames.of(joined.drop(columns=P53).assign(light=1))
    assert fewer.translate(["TP53", "MYC", "Light"]) == ["Trp53", MYC, "light"]
    assert fewer.symbols == {MYC: "Myc"}
    assert GeneNames.of(["a"], {"symbols": {"a": "Fos"}}).find(["FOS"]) == ["a"]


def test_mouse_liver_with_human_names(data_dir):
    genes = pd.read_csv(data_dir / "studies/liver/counts.csv.gz", usecols=[0]).iloc[:, 0]
    names = GeneNames(genes, annotation=data_dir / "priors/mouse_genes.csv.gz")
    assert names.label(names.require(["TP53", "ARNTL"])) == ["Trp53", "Arntl"]
    assert names.unknown(["BMAL1", "MYC"]) == ["BMAL1"]
