import gzip

import pandas as pd
import pytest

from twasflow.errors import InputError
from twasflow.harmonise.gene_names import unify_genes
from twasflow.io.genes import read_genes

GTF = (
    "##description: made up\n"
    'chr1\tX\tgene\t10\t90\t.\t+\t.\tgene_id "ENSG01.5"; gene_type "a gene"; gene_name "NA";\n'
    'chr1\tX\texon\t10\t20\t.\t+\t.\tgene_id "ENSG01.5"; gene_name "NA";\n'
    'chrX\tX\tgene\t30\t50\t.\t-\t.\tgene_id "ENSG02.1_3"; gene_name "AC01.2";\n'
    'chrY\tX\tgene\t35\t55\t.\t-\t.\tgene_id "ENSG02.1_PAR_Y"; gene_name "AC01.2";\n'
)
GFF = (
    "##gff-version 3\n"
    "1\tX\tgene\t10\t90\t.\t+\t.\tID=gene:ENSG01;Name=NA;gene_id=ENSG01\n"
    "X\tX\tncRNA_gene\t30\t50\t.\t-\t.\tID=gene:ENSG02;Name=AC01.2;gene_id=ENSG02\n"
)
TABLE = "Gene ID,Gene name,chr,start,end\nENSG01.5,NA,1,10,90\nENSG02,AC01.2,23,30,50\n"


@pytest.mark.parametrize("text", [GTF, GFF, TABLE])
def test_every_kind_of_annotation(tmp_path, text):
    (tmp_path / "genes").write_bytes(gzip.compress(text.encode()))
    assert read_genes(tmp_path / "genes").iloc[:, :5].to_numpy().tolist() == [
        ["ENSG01", "NA", "1", 10, 90],
        ["ENSG02", "AC01.2", "X", 30, 50],
    ]


def test_positions_are_optional(tmp_path):
    (tmp_path / "genes").write_text("gene_id\tgene_name\nENSG01.2\tA\nENSG02\t\n")
    genes = read_genes(tmp_path / "genes")
    assert genes[["chrom", "start", "stop"]].isna().all(axis=None)
    assert unify([("A", None, "1"), ("ENSG02", None, "1")], genes) == [
        ("ENSG01", "A"),
        ("ENSG02", "ENSG02"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gene_id\tother\nENSG01\tA\n", "no column gene_name"),
        (GTF.replace("\tgene\t", "\texon\t"), "no gene"),
        (GTF + "chr2\tX\tgene\t1", "line 6"),
        (TABLE.replace("90", "about 90"), "line 2"),
    ],
)
def test_bad_annotation_is_refused(tmp_path, text, message):
    (tmp_path / "genes").write_text(text)
    with pytest.raises(InputError, match=message):
        read_genes(tmp_path / "genes")


def unify(rows, annotation=None):
    models = pd.DataFrame(rows, columns=["gene", "symbol", "chrom"]).assign(r2=0.5)
    if isinstance(annotation, list):
        annotation = pd.DataFrame(annotation, columns=["gene_id", "gene_name", "chrom"])
    unified = unify_genes(models, annotation)
    assert unified[["chrom", "r2"]].equals(models[["chrom", "r2"]])
    return list(zip(unified["gene"], unified["symbol"], strict=True))


def test_versions_and_symbols_are_one_gene():
    rows = [("ENSG01.5", None, "1"), ("ENSG01", None, "1"), ("C1ORF2", None, "1")]
    assert unify(rows, [("ENSG01", "C1orf2", "1")]) == [("ENSG01", "C1orf2")] * 3


def test_one_panel_joins_another_whatever_their_order():
    rows = [("A", None, "1"), ("ENSG01", "A", "1"), ("ENSG01.5", "B", "1"), ("1234", "A", "1")]
    assert unify(rows) == unify(rows[::-1]) == [("ENSG01", "A")] * 4


def test_a_symbol_with_several_ids_is_settled_by_chromosome_or_left_alone():
    annotation = [("ENSG01", "U6", "1"), ("ENSG02", "U6", "2"), ("ENSG03", "U6", "2")]
    rows = [("U6", None, chrom) for chrom in "123"]
    assert unify(rows, annotation) == [("ENSG01", "U6"), ("U6", "U6"), ("U6", "U6")]


def test_other_names_keep_their_dots_and_stay_text():
    names = ["AC01.1", "AC01.2", "NA", "=1+1"]
    assert unify([(name, None, "1") for name in names]) == [(name, name) for name in names]
    assert unify([]) == []


def test_gencode(real_data):
    genes = read_genes(real_data / "genes.GRCh38.tsv.gz")
    assert unify([("COMT", None, "22")], genes) == [("ENSG00000093010", "COMT")]
