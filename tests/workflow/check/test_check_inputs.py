import numpy as np
import pandas as pd
import pytest

import genotype_files as files
from genotype_files import random_calls
from twasflow.io import genes
from twasflow.io.config.read import load_settings
from twasflow.workflow import preflight
from twasflow.workflow.check import check_inputs, genotypes, panels, survey, trial
from twasflow.workflow.graph import Plan


def checked(config, folder):
    return check_inputs(load_settings(config, folder))


@pytest.fixture
def real(real_data, tmp_path):
    return {
        "outdir": str(tmp_path / "results"),
        "cachedir": str(tmp_path / "cache"),
        "chromosomes": [22],
        "genes": "genes.GRCh38.tsv.gz",
        "references": {
            "eur": {"genotypes": "reference/1000G.EUR.{chrom}", "build": "GRCh37", "blocks": "EUR"}
        },
        "panels": {"pancreas": {"weights": "weights/GTExv8.EUR.Pancreas.pos"}},
        "traits": {"height": {"sumstats": "gwas/ukb_height_chr22.fastGWA.gz"}},
    }


def test_real_inputs_pass_and_are_described(real, real_data):
    assert "Not tried: downloading the blocks EUR.GRCh37." in checked(real, real_data).text()
    real["references"]["eur"]["blocks"] = "blocks/EUR.GRCh37.bed"
    report = checked(real, real_data)
    assert (report.problems, report.warnings) == ([], [])
    for expected in (
        "489 people",
        "17,489 variants",
        "build: GRCh37 (the chromosomes' ends agree)",
        "positions are not on the genotypes' build",
        "layout: fastGWA",
        "effect allele: the column A1",
        "positions are on the genotypes' build (GRCh37)",
        "allele frequencies agree",
        "No problems found.",
    ):
        assert expected in report.text()
    assert "HG000" not in report.text()


@pytest.mark.parametrize(
    ("folder", "build", "blocks", "fits"),
    [
        ("reference", "GRCh37", "EUR.GRCh38.bed", False),
        ("reference", "GRCh37", "AFR.GRCh37.bed", True),
        ("reference", "GRCh38", "EUR", False),
        ("reference/GRCh38", "GRCh37", "EUR", False),
        ("reference/GRCh38", "GRCh38", "EUR.GRCh37.bed", False),
        ("reference/GRCh38", "GRCh38", "EUR.GRCh38.bed", True),
    ],
)
def test_blocks_of_another_build_are_found(folder, build, blocks, fits, real, real_data, tmp_path):
    if blocks != "EUR":
        # With one more line, the file is no longer known by its checksum.
        (tmp_path / blocks).write_text((real_data / "blocks" / blocks).read_text() + "\n")
        blocks = str(tmp_path / blocks)
    own = {"genotypes": f"{folder}/1000G.EUR.22", "build": build, "blocks": blocks}
    report = checked(real | {"references": {"eur": own}}, real_data)
    assert ["use blocks of that build" in problem for problem in report.problems] == [True] * (
        not fits
    )


class Study:
    """A cohort on two chromosomes, with a panel, a GWAS and a phenotype that all fit it."""

    def __init__(self, folder):
        self.folder, rng = folder, np.random.default_rng(1)
        self.calls = {c: random_calls(300, 200, c, int(c), missing=0) for c in ("21", "22")}
        for chrom, calls in self.calls.items():
            files.write_bed(folder / f"chr{chrom}", calls)
        sites = [site for calls in self.calls.values() for site in calls.sites]
        table = pd.DataFrame(
            sites, columns=["chrom", "pos", "variant", "other_allele", "effect_allele"]
        )
        frequency = np.concatenate([calls.copies.mean(axis=1) / 2 for calls in self.calls.values()])
        self.gwas = table.assign(z=rng.normal(size=600), frequency=frequency)
        self.weights = table.assign(gene=[f"g{i // 5}" for i in range(600)], weight=0.1)
        self.phenotypes = pd.DataFrame({"IID": calls.people, "asthma": np.arange(200) < 60})
        self.blocks = pd.DataFrame({"chr": [21, 22], "start": 0, "stop": 400_000})
        cohort = {"genotypes": "chr{chrom}", "build": "GRCh37", "blocks": "blocks.tsv"}
        self.config = {
            "chromosomes": [21, 22],
            "cohorts": {"bank": cohort | {"phenotypes": "phenotypes.tsv"}},
            "panels": {"own": {"weights": "weights.tsv"}},
            "traits": {
                "ldl": {"sumstats": "gwas.tsv", "reference": "bank"},
                "asthma": {"cohort": "bank"},
            },
        }

    def settings(self):
        for name in ("gwas", "weights", "phenotypes", "blocks"):
            getattr(self, name).to_csv(self.folder / f"{name}.tsv", sep="\t", index=False)
        return load_settings(self.config, self.folder)

    def check(self):
        return check_inputs(self.settings())

    def spoil_everything(self):
        self.gwas["frequency"] = 1 - self.gwas["frequency"]
        self.weights = self.weights.assign(variant=".", pos=self.weights["pos"] + 7)
        self.phenotypes["asthma"] = False
        self.blocks = self.blocks.assign(start=500_000, stop=600_000)


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)


@pytest.mark.parametrize("write", [files.write_pgen, files.write_vcf, files.write_bgen])
def test_a_good_study_passes_in_every_format_and_nothing_is_written(write, study):
    paths = [write(study.folder / f"other{c}", calls) for c, calls in study.calls.items()]
    study.config["cohorts"]["bank"]["genotypes"] = paths[0].replace("other21", "other{chrom}")
    settings, before = study.settings(), set(study.folder.iterdir())
    report = check_inputs(settings)
    # As in a run's qc.tsv: 600 variants cannot tell all relatives.
    (warning,) = report.warnings
    assert "too little of the genome to tell all degrees of kinship" in warning
    assert report.problems == []
    assert "60 cases and 140 controls" in report.text()
    assert "agree with the genotypes' at 100.0% of 600" in report.text()
    assert set(study.folder.iterdir()) == before


def test_a_small_reference_serves_twas_but_not_fine_mapping(study):
    (study.folder / "few.txt").write_text("\n".join(study.calls["22"].people[:70]))
    study.config["cohorts"]["bank"]["samples"] = "few.txt"
    del study.config["traits"]["asthma"]
    (problem,) = study.check().problems
    assert "too small, with 70 people" in problem
    study.config["methods"] = []
    assert study.check().problems == []


def test_all_problems_are_listed_at_once(study):
    study.spoil_everything()
    report = study.check()
    causes = [
        "do not fit the genotypes",
        "hardly any overlap",
        "effect allele is wrong",
        "one class",
    ]
    assert len(report.problems) == len(causes)
    for problem, cause in zip(report.problems, causes, strict=True):
        assert cause in problem
        assert problem in report.text()
    assert "person0" not in report.text()


def test_broken_genotypes_do_not_hide_other_problems(study):
    for chrom in study.calls:
        (study.folder / f"chr{chrom}.bed").write_bytes(b"\x6c\x1b\x01abc")
    study.gwas = study.gwas.drop(columns="z")
    study.weights = study.weights.drop(columns="weight")
    names = ["chr21.bed", "chr22.bed", "weights.tsv", "gwas.tsv"]
    assert [name in text for name, text in zip(names, study.check().problems, strict=True)] == [
        True
    ] * 4


def unusual_starts(gwas):
    elsewhere = gwas.assign(chrom="1", variant=gwas["variant"] + "77")
    unknown = gwas.assign(variant=gwas["variant"] + "77", pos=gwas["pos"] + 1)
    return {
        "another chromosome": pd.concat([elsewhere, gwas]),
        "unknown variants": pd.concat([unknown, gwas]).drop(columns=["chrom", "pos"]),
        "sorted by z": gwas.sort_values("z", ascending=False),
        "sorted by p": gwas.assign(z=3 * gwas["z"]).sort_values("z", key=abs, ascending=False),
    }


@pytest.mark.parametrize(
    "start", ["another chromosome", "unknown variants", "sorted by z", "sorted by p"]
)
def test_the_first_rows_raise_no_false_alarm(start, study, monkeypatch, capsys):
    monkeypatch.setattr(preflight, "SAMPLE_ROWS", 150)
    study.gwas = unusual_starts(study.gwas)[start]
    preflight.check_before(Plan(study.settings()), keep_going=False)
    assert not capsys.readouterr().err


def test_a_few_models_raise_no_false_alarm(study, monkeypatch):
    monkeypatch.setattr(panels, "SAMPLE_MODELS", 1)
    monkeypatch.setattr(trial, "PANEL_BYTES", 0)
    study.weights.loc[study.weights["gene"] == "g0", ["variant", "pos"]] = ".", 7
    assert study.check().problems == []


@pytest.mark.parametrize(("budget", "n_warnings"), [("MEASURING_BUDGET", 1), ("LISTING_BUDGET", 2)])
def test_a_sample_of_the_genotypes_gives_only_warnings(budget, n_warnings, study, monkeypatch):
    monkeypatch.setattr(genotypes, "SCAN_SECONDS", 0)
    monkeypatch.setattr(survey, budget, 300)
    study.gwas["frequency"] = 1 - study.gwas["frequency"]
    if budget == "LISTING_BUDGET":
        study.weights = study.weights.assign(variant=".", pos=study.weights["pos"] + 7)
        long = random_calls(2500, 200, missing=0)
        files.write_vcf(study.folder / "chr22", long)
        (study.folder / "chr22.bed").unlink()
    report = study.check()
    assert report.problems == []
    assert len(report.warnings) == n_warnings
    assert "effect allele is wrong" in report.warnings[-1]


def test_a_sample_still_finds_each_problem_that_it_can_be_sure_of(study, monkeypatch):
    monkeypatch.setattr(genotypes, "SCAN_SECONDS", 0)
    monkeypatch.setattr(survey, "MEASURING_BUDGET", 300)
    monkeypatch.setattr(trial, "PANEL_BYTES", 0)
    good = study.check()
    assert (good.problems, good.warnings) == ([], [])
    assert "Only a part was tried of the genotypes of bank, the panel own" in good.text()
    study.spoil_everything()
    causes = ["do not fit the genotypes", "hardly any overlap", "one class"]
    for problem, cause in zip(study.check().problems, causes, strict=True):
        assert cause in problem


def test_the_annotation_is_read_once(real, real_data, monkeypatch):
    real["references"]["eur"]["blocks"] = "blocks/EUR.GRCh37.bed"
    read, table = [], genes._read_table
    genes._read_genes.cache_clear()
    monkeypatch.setattr(genes, "_read_table", lambda path: read.append(path) or table(path))
    assert "No problems found" in checked(real, real_data).text()
    assert len(read) == 1
