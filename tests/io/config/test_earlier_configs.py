"""A config written for release 0.2.0, with every key and spelling that its manual has."""

import shutil

import pytest

from input_files import Inputs
from twasflow.workflow.check import check_inputs
from twasflow.workflow.launch import read_config

SHARED = """
outdir: out
cachedir: kept
chromosomes: [chr22]
genes: genes.gtf
methods: [FOCUS, mfabio, joint]
fdr: 0.1
fine_map_mhc: true
jobs_per_step: 0
focus: {models: all, gwas_p: 1e-5, max_causal: 3, prior: 1e-2, prior_variance: 30, level: 0.8,
        intercept: true}
references:
  007: {genotypes: "by.{chrom}", build: hg19, blocks: blocks.bed, min_maf: 0.02, min_info: 0.5,
        exclude: ids.txt}
cohorts:
  bank: {genotypes: calls.vcf, build: GRCh37, blocks: blocks.bed, phenotypes: phenotypes.tsv,
         covariates: [age], samples: [phenotypes.tsv], exclude: [ids.txt], min_maf: 0.05}
panels:
  fusion: {weights: "{tissue}.pos", method: enet, liftover: lift.chain}
  predixcan: {weights: "Liver #1.db", tissue: Blood}
  focus: {weights: focus.db}
  no: {weights: weights.tsv, tissue: Liver, modality: splicing, gene_map: introns.tsv}
"""
TRAITS = """
traits:
  ldl:
    sumstats: gwas.tsv
    reference: 007
    n: 900
    liftover: lift.chain
    panels: [fusion, no]
    tissue: Liver
    columns: {variant: SNP, chrom: CHR, pos: POS, effect_allele: A1, other_allele: A2, beta: BETA,
              se: SE, n: N, frequency: AF1, info: INFO}
  hdl: {sumstats: neale.tsv, reference: bank, columns: {z: tstat}}
  gout_in_york: {cohort: bank, phenotype: gout, covariates: [], where: {centre: york}}
  gout: {cohort: bank}
"""
SHEET = (
    "trait\tsumstats\tcolumns.variant\tcohort\twhere.centre\tcovariates\n"
    "ldl\tgwas.tsv\tSNP\t\t\t\n"
    "gout\t\t\tbank\tYork\tage\n"
)


def write_study(folder, traits):
    Inputs(folder)
    for suffix in "bed", "bim", "fam":
        shutil.copy(folder / f"reference.{suffix}", folder / f"by.22.{suffix}")
    genes = [f"ENSG{number:011}.3" for number in range(2)]
    (folder / "introns.tsv").write_text("model\tgene\n" + "".join(f"{g}\t{g}\n" for g in genes))
    (folder / "sheet.tsv").write_text(SHEET)
    (folder / "config.yaml").write_text(SHARED + traits)
    return folder / "config.yaml"


@pytest.mark.parametrize("traits", [TRAITS, "traits: sheet.tsv"], ids=["yaml", "sheet"])
def test_it_passes_the_checks_that_a_run_makes(tmp_path, traits):
    settings = read_config([write_study(tmp_path, traits)], tmp_path)
    assert check_inputs(settings).problems == []
    assert settings.traits["ldl"].genotypes == "007"
    assert list(settings.panels) == ["fusion", "predixcan", "focus", "no"]
    assert (settings.methods, settings.fdr) == (["focus", "mfabio", "joint"], 0.1)
