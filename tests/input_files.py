"""One small study with a file of every kind, and the code that reads each."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import genotype_files as genotypes
import matrix_files as matrices
import weight_files as weights
from twasflow.errors import InputError
from twasflow.io.config.read import load_settings
from twasflow.io.config.trait_sheet import read_trait_sheet
from twasflow.io.genes import read_genes
from twasflow.io.kinship import read_kinship
from twasflow.io.people import People, listed_people
from twasflow.methods.joint import priors
from twasflow.settings import GenotypeSource, PanelFile, PhenotypeSource, SumstatsSource, Trait
from twasflow.workflow.check import ATTEMPTS
from twasflow.workflow.check.report import CheckReport
from twasflow.workflow.check.survey import survey_genotypes
from twasflow.workflow.check.trial import Trial
from twasflow.workflow.graph import Plan
from twasflow.workflow.jobs.learn import read_priors
from twasflow.workflow.launch import read_config

CHROMOSOMES = ["22"]
COUNT, N_PEOPLE = 60, 100


class Inputs:
    """`readers` maps each file, by its path in `folder`, to what reads it from there."""

    def __init__(self, folder: Path, people=None):
        self.folder, self.rng = folder, np.random.default_rng(1)
        calls = genotypes.random_calls(COUNT, N_PEOPLE, missing=0.01)
        self.calls = replace(calls, people=people or calls.people)
        names = ["chrom", "pos", "id", "other_allele", "effect_allele"]
        frequency = np.nanmean(calls.copies, axis=1) / 2
        self.variants = pd.DataFrame(calls.sites, columns=names).assign(frequency=frequency, sd=0.6)
        self.readers = {}
        genotypes.write_bed(folder / "reference", self.calls)
        self.source = GenotypeSource("ref", {"all": str(folder / "reference")}, "GRCh37", "EUR")
        for add in self._genotypes, self._people, self._sumstats, self._panels, self._the_rest:
            add()
        self._studies()
        self._matrices()
        reference = {"genotypes": "reference", "build": "GRCh37", "blocks": "EUR"}
        config = {"chromosomes": CHROMOSOMES, "cachedir": "tried", "methods": []}
        config |= {
            "references": {"ref": reference},
            "panels": {"panel": {"weights": "weights.tsv"}},
        }
        self.settings = load_settings(config | {"traits": {"t": {"sumstats": "gwas.tsv"}}}, folder)
        # What all the readers share is done once.
        self.done = {}
        cohort = Trait(
            "t", "ref", ["panel"], PhenotypeSource(str(folder / "phenotypes.tsv"), "gout")
        )
        self.done = self._try("structure", CheckReport(), traits={"t": cohort})

    def _try(self, step, report, **changes):
        """As `twasflow check` tries that step, and those before it, with these settings."""
        settings = replace(self.settings, **changes)
        trial = Trial(report, settings, ATTEMPTS)
        trial.extents |= self.done
        (last,) = Plan(settings).jobs[step].values()
        for job in last.lineage:
            if job.key not in self.done:
                trial.attempt(job)
        return trial.extents

    def read(self, name):
        """All that the user would be told, and whether the file was refused."""
        report = CheckReport()
        try:
            self.readers[name](str(self.folder / name), report)
        except InputError as error:
            report.problem(str(error))
        return report.text(), bool(report.problems)

    def _add(self, name, content, reader):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(sep="\t", index=False)
        if content is not None:
            (self.folder / name).write_text(content)
        self.readers[name] = reader

    def _genotypes(self):
        def scanning(main):
            def read(_, report):
                shutil.rmtree(self.folder / "cache", ignore_errors=True)
                source = replace(self.source, parts={"all": main})
                survey = (str(self.folder / "cache" / name) for name in ("survey.json", "survey"))
                survey_genotypes(source, CHROMOSOMES, report, *survey)
                genotypes.scan(self.folder / "cache", main).copies()

            return read

        folder, calls = self.folder, self.calls
        for main, suffixes in (
            (genotypes.write_bed(folder / "plink1", calls), "bed bim fam"),
            (genotypes.write_pgen(folder / "plink2", calls), "pgen pvar psam"),
            (genotypes.write_bgen(folder / "oxford", calls, index=False), "bgen sample"),
            (genotypes.write_vcf(folder / "calls", calls), "vcf"),
            (genotypes.write_vcf(folder / "dosages", calls, "GT:DS", ["R2=0.9"] * COUNT), "vcf"),
            (genotypes.to_bcf(genotypes.write_vcf(folder / "binary", calls)), "bcf"),
        ):
            for suffix in suffixes.split():
                self._add(f"{Path(main).stem}.{suffix}", None, scanning(main))

    def _trait(self, source, report):
        step = "sumstats" if isinstance(source, SumstatsSource) else "null_model"
        self._try(step, report, traits={"t": Trait("t", "ref", ["panel"], source)})

    def _people(self):
        def listed(path, _):
            listed_people(path, People(self.calls.people, self.calls.people))

        def phenotypes(path, report):
            self._trait(PhenotypeSource(path, "gout", ["age", "centre"]), report)

        people = self.calls.people
        self._add("ids.txt", "".join(f"{person}\n" for person in people[:9]), listed)
        self._add("withdrawn.csv", "".join(f"{person},moved\n" for person in people[:9]), listed)
        pairs = pd.DataFrame({"ID1": people[:9], "ID2": people[9:18], "Kinship": 0.25})
        self._add("pairs.kin0", pairs, lambda path, _: read_kinship(path, People(people)))
        table = pd.DataFrame({"IID": people, "gout": np.arange(N_PEOPLE) % 2})
        table["age"] = self.rng.normal(50, 8, N_PEOPLE).round(1)
        table["centre"] = self.rng.choice(["Leeds", "York"], N_PEOPLE)
        self._add("phenotypes.tsv", table, phenotypes)

    def _sumstats(self):
        def read(path, report):
            self._trait(SumstatsSource(path), report)

        def lifted(path, report):
            self._trait(SumstatsSource(str(self.folder / "neale.tsv"), liftover=path), report)

        v, z = self.variants, np.append(self.rng.normal(size=COUNT - 1), 7).round(3)
        sites = {"CHR": v.chrom, "POS": v.pos, "SNP": v.id}
        alleles = {"A1": v.effect_allele, "A2": v.other_allele, "AF1": v.frequency.round(3)}
        statistics = {"BETA": (z / 50).round(5), "SE": 0.02, "N": 900, "INFO": 0.9, "Nca": 90}
        self._add("gwas.tsv", pd.DataFrame(sites | alleles | statistics), read)
        ids = v[["chrom", "pos", "other_allele", "effect_allele"]].astype(str).agg(":".join, axis=1)
        neale = {"variant": ids, "minor_allele": v.effect_allele, "minor_AF": v.frequency}
        neale |= {"low_confidence_variant": "false", "n_complete_samples": 900, "tstat": z}
        self._add("neale.tsv", pd.DataFrame(neale), read)
        vcf = {"#CHROM": v.chrom, "POS": v.pos, "ID": ".", "REF": v.other_allele}
        vcf |= {"ALT": v.effect_allele, "QUAL": ".", "FILTER": "PASS", "INFO": "RSID=" + v.id}
        vcf |= {"FORMAT": "ES:SE:NS", "trait": [f"{value}:1:900" for value in z]}
        self._add("gwas.vcf", pd.DataFrame(vcf), read)
        chain = "chain 1 chr22 900000 + 0 700010 chr22 900000 + 0 700010 1\n100 10 10\n699900\n\n"
        self._add("lift.chain", chain, lifted)

    def _panels(self):
        def reading(path=None, key="weights"):
            def read(own, report):
                source = PanelFile("panel", str(path or own))
                source = source if path and key == "weights" else replace(source, **{key: own})
                self._try("align_panel", report, panels={"panel": [source]})

            return read

        table = weights.make_weights(self.variants, genes=2)
        for write in weights.write_table, weights.write_predictdb, weights.write_focus:
            self._add(write(self.folder, table, self.variants).name, None, reading())
        pos = weights.write_fusion(self.folder, table, self.variants)
        self._add(pos.name, None, reading())
        self._add(f"Liver/{table.gene[0]}.wgt.RDat", None, reading(pos))
        names = pd.DataFrame({"id": table.gene.unique(), "gene": ["SORT1", "PSRC1"]})
        self._add("gene_map.tsv", names, reading(self.folder / "weights.tsv", "gene_map"))

    def _studies(self):
        def reading(kind, path=None):
            def read(own, report):
                more = {"donors": self.source.parts, "covariates": path and own}
                source = PanelFile("panel", str(path or own), kind=kind)
                source = replace(source, **more) if kind == "expression" else source
                self._try("align_panel", report, panels={"panel": [source]})

            return read

        v, z = self.variants, self.rng.normal(size=COUNT).round(3)
        tests = v.rename(columns={"id": "variant"}).assign(gene="ENSG1", beta=z, se=1, n=300)
        self._add("eqtls.tsv", tests, reading("eqtls"))
        tests.to_parquet(self.folder / "eqtls.parquet")
        self._add("eqtls.parquet", None, reading("eqtls"))
        rows = (
            f"ENSG1 22 900 900 + 60 5 {name} 22 {pos} {pos} 0.5 {t * t / 300:.5f} {t} 0\n"
            for name, pos, t in zip(v.id, v.pos, z, strict=True)
        )
        self._add("qtltools.txt", "".join(rows), reading("eqtls"))
        levels = pd.DataFrame(self.rng.normal(size=(3, N_PEOPLE)).round(2), None, self.calls.people)
        places = {"#chr": 22, "start": 899, "end": 900, "gene_id": ["ENSG1", "ENSG2", "ENSG3"]}
        self._add("levels.bed", pd.DataFrame(places).join(levels), reading("expression"))
        covariates = levels[:2].abs().set_axis(["PC1", "PC2"]).reset_index(names="ID")
        self._add("factors.tsv", covariates, reading("expression", self.folder / "levels.bed"))

    def _matrices(self):
        correlation = np.corrcoef(np.nan_to_num(self.calls.copies, nan=1))
        for write in matrices.write_polyfun, matrices.write_ctwas, matrices.write_prscs:
            folder = self.folder / write.__name__.removeprefix("write_")
            write(folder, self.variants, lambda _: correlation, [(0, 90_000)])
            source = replace(self.source, parts={"all": str(folder)}, matrices=True, n=500)
            for path in sorted(folder.iterdir()):
                self._add(
                    str(path.relative_to(self.folder)),
                    None,
                    lambda _, report, source=source: self._try(
                        "list_matrices", report, genotypes={"ref": source}
                    ),
                )

    def _the_rest(self):
        def blocks(path, report):
            source = replace(self.settings.genotypes["ref"], blocks=path)
            self._try("judge_blocks", report, genotypes={"ref": source})

        def check_genes(path, _):
            read_genes(path)

        self._add("blocks.bed", "chr\tstart\tstop\nchr22\t0\t30000\nchr22\t30000\t90000\n", blocks)
        genes = {"gene_id": ["ENSG1.2", "ENSG2"], "gene_name": ["A", "B"], "chrom": 22}
        self._add("genes.tsv", pd.DataFrame(genes).assign(start=5, stop=900), check_genes)
        attributes = 'gene_id "ENSG1.2"; gene_type "protein_coding"; gene_name "A";'
        self._add("genes.gtf", f"chr22\tX\tgene\t5\t900\t.\t+\t.\t{attributes}\n" * 2, check_genes)
        tissues = [["Liver", "expression"]]
        stored = json.dumps(
            priors.as_json(priors.starting_rates(1, 1), tissues, "learned"), indent=1
        )
        self._add(
            "priors.json", stored, lambda path, _: priors.from_json(read_priors(path), tissues)
        )
        sheet = "trait,sumstats,n,columns.z,covariates\nldl,gwas.tsv,900,Z,\nhdl,gwas.tsv,,,\n"
        self._add("traits.csv", sheet, lambda path, _: read_trait_sheet(path))
        config = (
            "chromosomes: [22]\nfdr: 0.05\nreferences:\n"
            "  ref: {genotypes: reference, build: GRCh37, blocks: blocks.bed}\n"
            "panels:\n  own: &own\n    weights: weights.tsv\n  again: {<<: *own, tissue: no}\n"
            "traits:\n  ldl:\n    sumstats: gwas.tsv\n    n: 1e3\n    columns: {z: Z}\n"
        )
        self._add("config.yaml", config, lambda path, _: read_config([Path(path)], self.folder))
