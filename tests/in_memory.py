"""A config's inputs read with the library: many variations for the cost of one run."""

from dataclasses import asdict, replace
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
from scipy import sparse

from twasflow.data.catalogue import Catalogue
from twasflow.harmonise.alignment import align_weights, labelled
from twasflow.harmonise.design import lay_out
from twasflow.harmonise.gwas_alignment import Frequencies
from twasflow.harmonise.known_variants import KNOWN_COLUMNS, KnownVariants
from twasflow.io.blocks import read_blocks
from twasflow.io.config.read import load_settings
from twasflow.io.genes import read_genes
from twasflow.io.genotypes.index import index_genotypes
from twasflow.io.results import write_result
from twasflow.io.sumstats.matched import match_sumstats
from twasflow.io.sumstats.read import iter_sumstats
from twasflow.io.weights.read import read_panel
from twasflow.ld.source import open_source
from twasflow.methods.protocol import find_method
from twasflow.tables.genome import analyse
from workflow_runs import read_result


class InMemory:
    """A config's one reference, with all its panels."""

    def __init__(self, folder: Path, config: dict):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.settings = folder, load_settings(config, folder)
        (reference,) = self.settings.genotypes.values()
        self._build, chromosomes = reference.build, self.settings.chromosomes
        manifest, listed = index_genotypes(reference, chromosomes, folder / "index")
        self.variants = pd.read_parquet(listed)
        self._known = KnownVariants(pq.ParquetFile(listed).iter_batches(columns=KNOWN_COLUMNS))
        files = [file for files in self.settings.panels.values() for file in files]
        models, weights = zip(*map(self._align, files), strict=True)
        design = lay_out(
            self.variants,
            pd.concat(models, ignore_index=True),
            list(weights),
            read_blocks(reference.blocks, chromosomes),
            self.settings.genes and read_genes(self.settings.genes),
            reference.build,
        )
        source, windows = (
            open_source(manifest, listed),
            list(map(design.window, design.blocks.index)),
        )
        blocks = design.blocks.assign(has_window=list(map(bool, windows)))
        self._catalogue = Catalogue(design.models, blocks, self.variants, design.tissues)
        self._windows = [(window, source.ld(window.variants)) for window in filter(None, windows)]
        self._n_people = source.n_people

    def _align(self, file):
        chromosomes, sd = self.settings.chromosomes, self.variants["sd"].to_numpy()
        panel = read_panel(file, chromosomes)
        aligned = align_weights(
            panel, self._known, sd, chromosomes, file.weights, None, self._build, file.min_tested
        )
        parts = aligned.weight, aligned.variant, aligned.indptr
        weights = sparse.csr_array(parts, shape=(len(aligned.models), len(sd)))
        return labelled(aligned.models, file).to_pandas(), weights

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
        z = match_sumstats(
            source,
            lambda: iter_sumstats(source, settings.chromosomes),
            self._known,
            Frequencies(*counts),
            self._build,
        ).z
        options = {"focus": asdict(settings.focus) | focus}
        chosen = {name: find_method(name)(**options.get(name, {})) for name in methods}
        genome = self._catalogue, self._windows, self._n_people
        tables = analyse(*genome, z, chosen, settings.fdr, settings.fine_map_mhc)
        for name, table in tables.items():
            write_result(self.folder / "results" / trait / f"{name}.tsv", table)
