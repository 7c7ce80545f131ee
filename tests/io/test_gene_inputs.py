"""Annotations, gene sets, scores, coding variants and signals, as their programs write them."""

import gzip

import numpy as np
import pandas as pd
import pytest

import twasflow
from gene_loci import leads_of, made_up_genes, write_genes, write_gmt
from twasflow.data.chromosomes import AUTOSOMES
from twasflow.errors import InputError
from twasflow.harmonise.chromosome_ends import LENGTHS
from twasflow.io.coding import read_coding
from twasflow.io.gene_features import read_coding_sequence
from twasflow.io.gene_sets import read_gene_sets
from twasflow.io.genes import read_genes
from twasflow.io.signals import read_signals

GENOME = made_up_genes(np.random.default_rng(0), (21, 22), 300)
LEADS = leads_of(GENOME[::25], np.random.default_rng(1))


def written(tmp_path, text, name="file"):
    (tmp_path / name).write_text(text)
    return str(tmp_path / name)


def features(chrom, *lines):
    return "".join(f"{chrom}\tx\t{kind}\t{a}\t{b}\t.\t-\t.\t{text}\n" for kind, a, b, text in lines)


ANNOTATIONS = {
    "RefSeq GTF": features(
        "NW_003315971.2",
        ("gene", 1, 9, 'gene_id "COMT_1"; gene "COMT"; gene_biotype "protein_coding";'),
    )
    + features(
        "NC_000022.11",
        (
            "gene",
            100,
            900,
            'gene_id "COMT"; db_xref "GeneID:1312"; gene "COMT"; gene_biotype "protein_coding";',
        ),
        ("CDS", 200, 300, 'gene_id "COMT"; transcript_id "NM_1.1"; gene "COMT";'),
    ),
    "RefSeq GFF3": features(
        "NC_000022.11",
        ("region", 1, 9999, "ID=NC_000022.11:1..9999;Name=22"),
        (
            "gene",
            100,
            900,
            "ID=gene-COMT;Dbxref=GeneID:1312,HGNC:HGNC:2228;Name=COMT;gene_biotype=protein_coding",
        ),
        ("mRNA", 100, 900, "ID=rna-NM_1.1;Parent=gene-COMT;gene=COMT"),
        ("CDS", 200, 300, "ID=cds-NP_1.1;Parent=rna-NM_1.1;gene=COMT"),
    ),
    "Ensembl GFF3": features(
        "22",
        ("gene", 100, 900, "ID=gene:ENSG01;Name=COMT;biotype=protein_coding;gene_id=ENSG01"),
        ("mRNA", 100, 900, "ID=transcript:ENST01;Parent=gene:ENSG01"),
        ("pseudogene", 100, 900, "ID=transcript:ENST02;Parent=gene:ENSG01"),
        ("CDS", 200, 300, "ID=CDS:ENSP01;Parent=transcript:ENST01"),
    ),
    "GENCODE GFF3": features(
        "chr22",
        ("gene", 100, 900, "ID=ENSG01.2;gene_id=ENSG01.2;gene_type=protein_coding;gene_name=COMT"),
        ("CDS", 200, 300, "ID=CDS:ENST01.1;Parent=ENST01.1;gene_id=ENSG01.2"),
    ),
}


@pytest.mark.parametrize("maker", ANNOTATIONS)
def test_each_makers_genes_and_coding_sequence(tmp_path, maker):
    path = written(tmp_path, ANNOTATIONS[maker])
    gene = read_genes(path).iloc[0]
    assert gene["gene_name":"gene_type"].tolist() == ["COMT", "22", 100, 900, 900, "protein_coding"]
    assert read_coding_sequence(path).to_numpy().tolist() == [[gene["gene_id"], 200, 300]]
    assert (gene["entrez"] == "1312") == maker.startswith("RefSeq")


def test_an_annotation_that_places_no_gene_is_refused(tmp_path):
    with pytest.raises(InputError, match="no gene has a start and a stop on a chromosome"):
        read_genes(written(tmp_path, ANNOTATIONS["RefSeq GTF"].replace("NC_000022", "NC_000067")))


def test_gene_sets_as_collections_and_spreadsheets_write_them(tmp_path):
    plain = written(tmp_path, "one\thttp://x\tA\tB\t\ntwo\t\tB,1.0\tC,1.0\n\n", "a.gmt")
    saved = written(tmp_path, '\ufeffone,"a, b",B,A,,\r\ntwo,na,D,,,\r\n', "b.csv")
    sets = read_gene_sets([plain, saved])
    members = [{sets.genes[g] for g in own} for own in np.split(sets.members, sets.bounds[1:-1])]
    assert dict(zip(sets.names, members, strict=True)) == {
        "one": {*"AB"},
        "two": {*"BC"},
        "two (2)": {"D"},
    }
    with pytest.raises(InputError, match="holds no gene set"):
        read_gene_sets([written(tmp_path, "A\nB\n")])


VEP_HEADER = (
    "#Uploaded_variation\tLocation\tAllele\tGene\tFeature\tConsequence\tExisting_variation\n"
)
CODING = {
    "table": "SNP,CHR,BP,ensgid\nRS1,22,150,ENSG01\nrs3,22,170,ENSG02\n",
    "VEP": "## ENSEMBL VARIANT EFFECT PREDICTOR v112.0\n"
    + VEP_HEADER
    + "rs1\t22:150\tA\tENSG01\tT1\tmissense_variant,splice_region_variant\t-\n"
    + "rs1\t22:150\tA\tENSG03\tT2\tintron_variant,NMD_transcript_variant\t-\n"
    + "rs2\t22:160\tA\tENSG01\tT1\tsplice_donor_region_variant\t-\n"
    + "22_171_T/-\t22:171\t-\tENSG02\tT3\tframeshift_variant\trs3,COSV1\n",
    "VEP's VCF": "##fileformat=VCFv4.2\n"
    '##INFO=<ID=CSQ,Number=.,Description="VEP. Format: Allele|Consequence|SYMBOL|Gene">\n'
    "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
    "22\t150\trs1\tG\tA\t.\t.\tAC=1;CSQ=A|stop_gained|X|ENSG01,A|upstream_gene_variant|Z|ENSG03\n"
    "22\t160\trs2\tG\tA\t.\t.\tAC=1\n"
    "22\t170\trs3\tGT\tG\t.\t.\tCSQ=-|frameshift_variant&stop_lost|Y|ENSG02\n",
}


@pytest.mark.parametrize("layout", CODING)
def test_only_variants_that_alter_a_protein_are_kept(tmp_path, layout):
    found = read_coding(written(tmp_path, CODING[layout]))[["gene", "variant", "pos"]]
    assert found.to_numpy().tolist() == [["ENSG01", "rs1", 150], ["ENSG02", "rs3", 170]]


SIGNALS = {
    "plain": "Leads of CRP\nChr;Position;SNP;P-value\n"
    "chr22;3.000.000;rs2;1e-20\n22;1000000;rs1;1,0e-30\n",
    "PLINK 1": " CHR F SNP BP P TOTAL NSIG S05 S01 S001 S0001 SP2\n"
    "  22 1 rs1 1000000 1e-30 1 0 0 0 0 1 rs5(1)\n  22 1 rs2 3000000 1e-20 0 0 0 0 0 0 NONE\n\n\n",
    "PLINK 2": "#CHROM\tPOS\tID\tP\tTOTAL\tNONSIG\tSP2\n22\t1000000\trs1\t1e-30\t1\t0\trs5\n"
    "22\t3000000\trs2\t1e-20\t0\t0\t.\n22\t5000000\trs9\t9e-5\t0\t0\t.\n",
    "COJO": "Chr\tSNP\tbp\trefA\tb\tse\tp\tbJ\tbJ_se\tpJ\n"
    "22\trs1\t1000000\tA\t1.152\t0.1\t1e-30\t1.1\t0.1\t1e-28\n"
    "22\trs2\t3000000\tA\t0.934\t0.1\t1e-20\t0.9\t0.1\t1e-19\n",
    "FinnGen": "trait\tregion\tv\trsid\tchromosome\tposition\tp\tprob"
    "\tcs\tcs_specific_prob\tlow_purity\n"
    "T\tchr22:1-2\t22:1000000:A:G\trs1\tchr22\t1000000\t1e-30\t0.9\t1\t0.9\t0\n"
    "T\tchr22:1-2\t22:1000100:A:G\trs5\tchr22\t1000100\t1e-29\t0.08\t1\t0.08\t0\n"
    "T\tchr22:1-2\t22:1000200:A:G\trs6\tchr22\t1000200\t0.1\t0.01\t-1\tNA\tNA\n"
    "T\tchr22:1-2\t22:1000300:A:G\trs7\tchr22\t1000300\t0.01\t0.2\t2\t0.2\t1\n"
    "T\tchr22:2-4\t22:3000000:A:G\trs2\tchr22\t3000000\t1e-20\t1\t1\t1\t0\n",
    "PolyFun": "CHR\tSNP\tBP\tZ\tP\tPIP\tCREDIBLE_SET\n22\trs1\t1000000\t11.52\t1e-30\t0.9\t1\n"
    "22\trs5\t1000100\t11\t1e-29\t0.08\t1\n22\trs6\t1000200\t1\t0.3\t0.01\t0\n"
    "22\trs2\t3000000\t9.34\t1e-20\t1\t1\n",
}


@pytest.mark.parametrize("layout", SIGNALS)
def test_each_programs_signals(tmp_path, layout):
    signals, _ = read_signals(written(tmp_path, SIGNALS[layout]), "crp", AUTOSOMES)
    leads = signals.leads
    assert leads[["lead_variant", "chrom", "pos"]].to_numpy().tolist() == [
        ["rs1", "22", 1_000_000],
        ["rs2", "22", 3_000_000],
    ]
    assert leads["z"].tolist() == pytest.approx([11.52, 9.34], abs=0.01)
    assert leads["probability"].tolist() == pytest.approx([1, 1])
    assert len(signals.variants) == 2 + (layout in ("FinnGen", "PolyFun"))
    assert leads["independent"].all() != layout.startswith("PLINK")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chrom\tp\n1\t0.1\n", "no column pos"),
        ("rsid\tp\nrs1\t1e-9\n", "an rsID does not place it"),
        ("chrom\tpos\tpip\n1\t5\t0.5\n", "no column signal"),
        ("chrom\tpos\tsignal\tpip\n1\t5\t1\t50\n", "no probability"),
        ("chrom\tpos\tsignal\tpip\n1\t5\t1\tNA\n", "no signal or no pip"),
        ("chrom\tpos\n1\t5.5 Mb\n", "whole base pairs"),
        ("trait\tchrom\tpos\na\t1\t5\nb\t1\t6\n", "holds 2 traits"),
        ("chrom\tpos\n" + "".join(f"1\t{1000 * n + 1}\n" for n in range(99)), "too close together"),
    ],
    ids=range(8),
)
def test_bad_signals_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_signals(written(tmp_path, text), "crp", AUTOSOMES)


def test_sets_and_scores_may_name_genes_in_any_way(tmp_path):
    rng = np.random.default_rng(2)
    genes = GENOME.assign(
        entrez_id=GENOME.index + 1000,
        lower=GENOME["symbol"].str.lower(),
        versioned=GENOME["gene"] + ".3",
    )
    annotation = write_genes(tmp_path / "genes.tsv", genes)
    members = {"pathway": genes.index[::25], **{f"set{n}": rng.choice(600, 20) for n in range(30)}}
    scores, found = rng.normal(size=600), []
    for name in ("gene", "symbol", "lower", "versioned", "entrez_id"):
        ids = genes[name].astype(str)
        sets = write_gmt(tmp_path / "sets.gmt", {key: ids[own] for key, own in members.items()})
        pd.DataFrame({"GENE": ids, "ZSTAT": scores}).to_csv(
            tmp_path / "genes.out", sep=" ", index=False
        )
        found.append(
            twasflow.find_genes(LEADS, annotation, [sets], gene_scores=tmp_path / "genes.out")
        )
        pd.testing.assert_frame_equal(found[-1], found[0])
    assert found[0]["gene_sets"].abs().max() > 0.5

    # With no Entrez ids in the annotation, MAGMA's genes are found by their positions.
    bare = write_genes(tmp_path / "bare.tsv", GENOME)
    with pytest.raises(InputError, match="Entrez ids need"):
        twasflow.find_genes(LEADS, bare, sets)
    places = {"CHR": genes["chrom"], "START": genes["start"] - 50, "STOP": genes["stop"] + 50}
    pd.DataFrame({"GENE": ids, **places, "ZSTAT": scores}).to_csv(
        tmp_path / "genes.out", index=False
    )
    by_place = twasflow.find_genes(LEADS, bare, gene_scores=[tmp_path / "genes.out"])
    expected = by_place["gene"].map(pd.Series(scores, genes["gene"]))
    assert by_place["magma_z"].to_numpy() == pytest.approx(expected.to_numpy())


def test_coding_variants_of_another_build_go_by_rsid_or_are_refused(tmp_path):
    annotation, own = write_genes(tmp_path / "genes.tsv", GENOME), GENOME[::10]
    leads = pd.DataFrame(
        {"chrom": own["chrom"], "pos": own["stop"], "variant": [f"rs{n}" for n in own.index]}
    )
    listed = leads.assign(gene=own["symbol"], pos=leads["pos"] + 700_000)
    listed.to_csv(tmp_path / "coding.csv", index=False)
    found = twasflow.find_genes(leads, annotation, coding=tmp_path / "coding.csv")
    assert set(found.query("coding == 1")["gene"]) == set(own["gene"])
    listed.drop(columns="variant").to_csv(tmp_path / "coding.csv", index=False)
    with pytest.raises(InputError, match="on another build"):
        twasflow.find_genes(leads, annotation, coding=tmp_path / "coding.csv")


@pytest.mark.filterwarnings("ignore:.*MHC")
def test_a_build_that_is_not_the_annotations_is_caught(tmp_path, real_data):
    leads = pd.read_csv(real_data / "complex_traits" / "leads.tsv.gz", sep="\t", dtype=str)
    height = leads[leads["trait"] == "50"]
    old, new = (real_data / f"genes.{build}.tsv.gz" for build in ("GRCh37", "GRCh38"))
    assert len(twasflow.find_genes(height, old, build="hg19")) > len(height)
    with pytest.raises(InputError, match="is on GRCh38, but `genes:` is on GRCh37"):
        twasflow.find_genes(height, old, build="GRCh38")
    # Signals past a chromosome's end would give the build away more easily.
    inner = height[height["pos"].astype(int) <= height["chrom"].map(LENGTHS["GRCh38"])]
    with pytest.raises(InputError, match="seem to be on GRCh37"):
        twasflow.find_genes(inner, new)
    gtf = tmp_path / "genes.gtf.gz"
    gtf.write_bytes(
        gzip.compress(("#!genome-build GRCh38.p14\n" + ANNOTATIONS["RefSeq GTF"]).encode())
    )
    with pytest.raises(InputError, match="is on GRCh37, but `genes:` is on GRCh38"):
        twasflow.find_genes(height, gtf, build="GRCh37")


@pytest.mark.parametrize(
    "arguments",
    [{"signals": [1]}, {"genes": None}, {"genes": "nowhere.gtf"}, {"build": 19}, {"gene_sets": 5}],
    ids=str,
)
def test_wrong_arguments_get_a_plain_error(tmp_path, arguments):
    given = {"signals": LEADS, "genes": write_genes(tmp_path / "genes.tsv", GENOME)} | arguments
    with pytest.raises(InputError):
        twasflow.find_genes(**given)


def test_no_signal_gives_an_empty_table(tmp_path):
    sets = write_gmt(tmp_path / "sets.gmt", {"one": GENOME["symbol"][:50]})
    found = twasflow.find_genes(LEADS[:0], write_genes(tmp_path / "genes.tsv", GENOME), sets)
    assert found.empty
    assert "probability" in found
