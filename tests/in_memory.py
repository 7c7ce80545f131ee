"""A config's inputs read with the library: many variations for the cost of one run."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from genotype_index import index_genotypes
from twasflow.data.catalogue import Catalogue
from twasflow.data.locus import Locus
from twasflow.harmonise.alignment import align_weights
from twasflow.harmonise.design import lay_out
from twasflow.harmonise.gwas_alignment import Frequencies
from twasflow.harmonise.known_variants import KNOWN_COLUMNS, KnownVariants
from twasflow.io.blocks import read_blocks
from twasflow.io.chain import read_chain
from twasflow.io.config.read import load_settings
from twasflow.io.genes import read_genes
from twasflow.io.genotypes import Genotypes
from twasflow.io.matrices.reference import index_reference
from twasflow.io.results import write_result
from twasflow.io.sumstats.matched import match_sumstats
from twasflow.io.sumstats.read import iter_sumstats
from twasflow.io.weights.read import read_panel
from twasflow.ld.stored import StoredLd
from twasflow.methods.protocol import find_method
from twasflow.methods.twas import associate
from twasflow.qtl.panel import QtlPanel, joined_models
from twasflow.qtl.studies import Target, align_eqtls, align_expression
from twasflow.stages.expression import TraitContext, expression_tables, findings_of, fit_loci
from twasflow.tables.genes import Units
from twasflow.workflow.graph import Plan
from twasflow.workflow.jobs.fit_eqtls import donor_reader, open_reference
from workflow_runs import read_result


class InMemory:
    """A config's one reference, with all its panels."""

    def __init__(self, folder: Path, config: dict, eqtls=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.settings = folder, load_settings(config, folder)
        eqtls = "joint" in self.settings.methods if eqtls is None else eqtls
        (reference,) = self.settings.genotypes.values()
        self._build, chromosomes = reference.build, self.settings.chromosomes
        if reference.matrices:
            manifest, listed = (
                str(folder / name) for name in ("manifest.json", "variants.parquet")
            )
            gwas = Plan(self.settings).reference(reference.name).job.options["gwas"]
            index_reference(reference, gwas, chromosomes, manifest, listed)
        else:
            manifest, listed = index_genotypes(reference, chromosomes, folder / "index")
        self.variants = pd.read_parquet(listed)
        self._known = KnownVariants(pq.ParquetFile(listed).iter_batches(columns=KNOWN_COLUMNS))
        source = StoredLd(manifest, listed)
        annotation = self.settings.genes and read_genes(self.settings.genes)
        files, fits = [], []
        for sources in self.settings.panels.values():
            aligned = list(map(self._align, sources))
            files += aligned
            if eqtls or sources[0].kind != "weights":
                donors = self._donors(sources[0]) if sources[0].donors else None
                read = donors and donor_reader(donors[0])
                models = joined_models(aligned, annotation)
                panel = QtlPanel(aligned, models, open_reference(manifest, listed), read)
                fits += panel.fit(panel.learn_prior())
        self.design = design = lay_out(
            self.variants,
            files,
            fits,
            read_blocks(reference.blocks, chromosomes),
            annotation,
            reference.build,
        )
        windows = list(map(design.window, design.blocks.index))
        blocks = design.blocks.assign(has_window=list(map(bool, windows)))
        self._catalogue = Catalogue(
            design.models, design.genes, blocks, self.variants, design.tissues
        )
        self._windows = [(window, source.ld(window.variants)) for window in filter(None, windows)]
        self._n_people, self._nearby = source.n_people, source.nearby

    def _donors(self, file):
        folder = self.folder / f"donors.{file.panel}"
        return index_genotypes(file.donor_source(self._build), self.settings.chromosomes, folder)

    def _align(self, file):
        chromosomes, sd = self.settings.chromosomes, self.variants["sd"].to_numpy()
        target = Target(self._known, self._build, chromosomes)
        if file.kind == "eqtls":
            return align_eqtls(file, target)
        if file.kind == "expression":
            manifest, listed = self._donors(file)
            variants = pq.read_table(listed, columns=KNOWN_COLUMNS)
            return align_expression(file, Genotypes(manifest).people, variants, target)
        panel = read_panel(file, chromosomes)
        lift = read_chain(file.liftover) if file.liftover else None
        return align_weights(panel, self._known, sd, chromosomes, file, lift, self._build)

    def twas(self, trait, gwas=None, **options):
        """Analyse a trait, and return its twas.tsv."""
        self.analyse(trait, gwas, **options)
        return self.result(trait, "twas")

    def result(self, trait, table):
        return read_result(self.folder, trait, table)

    def analyse(self, trait, gwas=None, methods=(), **focus):
        """`gwas` is a path. Without it, the trait is the config's first."""
        settings = self.settings
        source = next(iter(settings.traits.values())).source
        source = replace(source, path=str(gwas)) if gwas else source
        counts = (self.variants[name].to_numpy("float32") for name in ("frequency", "minor_count"))
        matched = match_sumstats(
            source,
            lambda: iter_sumstats(source, settings.chromosomes),
            self._known,
            Frequencies(*counts),
            self._build,
        )
        z, loci = matched.z, []
        for window, ld in self._windows:
            known = z[window.variants], ld, self._n_people, False, self._catalogue.tissues
            locus = Locus(window, *known, np.ones(len(window.variants)), nearby=self._nearby)
            loci.append((locus, associate(locus, z)))
        findings = findings_of(self._catalogue, z, [tested for _, tested in loci], settings.fdr)
        options, fitted = {"focus": asdict(settings.focus) | focus}, {}
        for name in methods:
            method, mhc = find_method(name)(**options.get(name, {})), settings.fine_map_mhc
            wanted = [pair for pair in loci if method.wants(pair[0].window, pair[1], mhc)]
            fitted[name] = fit_loci(method, wanted, findings)
        summary = matched.summary
        units = Units.of_gwas(summary.n, summary.n_effective)
        context = TraitContext("trait", z, [], self.design.heavy, summary.lost_hits, units)
        tables = expression_tables(findings, fitted, context, settings.fine_map_mhc)
        for name, table in tables.items():
            if not name.startswith("evidence."):
                write_result(self.folder / "results" / trait / f"{name}.tsv", table)
