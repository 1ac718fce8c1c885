"""The genes and transcripts of a GTF or GFF3 file, which is read line by line for its size."""

import gzip
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd

from skgenenet.io.source import FilePath, faults_reported

_GTF_ATTRIBUTE = re.compile(r'(\w+) +"?((?<=")[^"]*|[^";]+)')
_PARTS = re.compile(r"exon|CDS|\w*UTR|\w+_codon\w*|intron|biological_region|\w*match")
_KINDS = ["identifier", "symbol", "identifier", "identifier", "alias", "transcript"]


def parse_features(path: FilePath) -> list[tuple[str, pd.Series]]:
    """Return each kind of name, with a row for each transcript, and each gene that has none."""
    file = Path(path).expanduser()
    opener: Any = gzip.open if file.suffix.lower() == ".gz" else open
    genes: dict[str, tuple[str, ...]] = {}
    transcripts: dict[str, str] = {}
    with (
        faults_reported(os.fspath(path), save_as="UTF-8"),
        opener(file, "rt", encoding="utf-8-sig") as lines,
    ):
        for kind, about in _features(lines):
            if "ID" not in about:  # In GTF, each line names its gene and its transcript.
                gene, transcript = about.get("gene_id", ""), about.get("transcript_id", "")
            elif kind.endswith("gene") and about.get("Parent") not in genes:
                gene, transcript = about["ID"], ""
            else:
                gene, transcript = (
                    about.get("Parent", ""),
                    about.get("transcript_id") or _bare(about["ID"]),
                )
            if gene and gene not in genes and not ("ID" in about and transcript):
                genes[gene] = _names(gene, about)
            if gene and transcript:
                transcripts[transcript] = gene
        if not genes:
            raise ValueError("it names no gene, by gene_id as in GTF or by ID as in GFF3")
    rows = [(*genes[gene], name) for name, gene in transcripts.items() if gene in genes]
    rows += [(*genes[gene], "") for gene in sorted(genes.keys() - transcripts.values())]
    table = pd.DataFrame(rows, dtype=object)
    return [(kind, table[at]) for at, kind in enumerate(_KINDS)]


def _features(lines: Iterable[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield the type and the attributes of each feature that is not part of the one before."""
    same_transcript = "\0"
    for number, line in enumerate(lines, 1):
        if same_transcript in line:
            continue
        if line.startswith(("##FASTA", ">")):
            return
        if line.startswith("#") or not line.strip():
            continue
        fields = line.rstrip().split("\t", 8)
        if len(fields) < 9:
            raise ValueError(f"line {number} has not the nine fields, between tabs, of GTF and GFF")
        if re.match(r"\s*[\w.-]+=", fields[8]):
            if _PARTS.fullmatch(fields[2]):
                continue
            parts = (part.strip().partition("=") for part in fields[8].split(";"))
            pairs = [(key, unquote(value)) for key, _, value in parts]
        else:
            pairs = _GTF_ATTRIBUTE.findall(fields[8])
        about = dict(pairs)
        for key in about.keys() & {"db_xref", "gene_synonym"}:  # GTF repeats these.
            about[key] = "|".join(value for other, value in pairs if other == key)
        if about.get("transcript_id"):
            same_transcript = f'transcript_id "{about["transcript_id"]}"'
        yield fields[2], about


def _names(gene: str, about: dict[str, str]) -> tuple[str, ...]:
    def first(*keys: str) -> str:
        return next(filter(None, map(about.get, keys)), "")

    entrez = re.search(r"GeneID:(\d+)", first("Dbxref", "db_xref"))
    return (
        first("gene_id") or _bare(gene),
        first("gene_name", "gene_symbol", "symbol", "gene", "Name"),
        first("locus_tag"),
        entrez[1] if entrez else "",
        "|".join(filter(None, map(about.get, ("Alias", "gene_synonym", "old_locus_tag")))),
    )


def _bare(identifier: str) -> str:
    """Drop the type that Ensembl and NCBI put before an ID."""
    return re.sub("^(gene|transcript|rna)[:-]", "", identifier)
