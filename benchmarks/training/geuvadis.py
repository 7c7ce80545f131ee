"""The GEUVADIS panel as the workflow sees it, with its donors as their own reference."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from tests.genotype_index import index_genotypes
from twasflow.data.qtl import FittedTrait
from twasflow.harmonise.known_variants import KNOWN_COLUMNS, KnownVariants
from twasflow.io.genotypes import Genotypes
from twasflow.methods.eqtls.prior import EqtlPrior
from twasflow.qtl.packs import MolecularTrait, traits_of_pack
from twasflow.qtl.panel import QtlPanel, joined_models
from twasflow.qtl.studies import Target, align_expression
from twasflow.qtl.training import DonorGenotypes, MeasuredTrait, open_trait, train
from twasflow.settings import PanelFile
from twasflow.workflow.jobs.fit_eqtls import donor_reader, open_reference


@dataclass(frozen=True)
class Files:
    """As in the example data of QTLtools."""

    folder: Path

    @property
    def expression(self) -> Path:
        return self.folder / "genes.50percent.chr22.bed.gz"

    @property
    def covariates(self) -> Path:
        return self.folder / "genes.covariates.pc50.txt.gz"

    @property
    def genotypes(self) -> Path:
        return self.folder / "genotypes.chr22.vcf.gz"


class Geuvadis:
    def __init__(self, files: Files, workdir: Path) -> None:
        source = PanelFile(
            "geuvadis",
            str(files.expression),
            kind="expression",
            donors={"all": str(files.genotypes)},
            covariates=str(files.covariates),
        )
        manifest, listed = index_genotypes(source.donor_source("GRCh37"), ["22"], workdir / "index")
        variants = pq.read_table(listed, columns=KNOWN_COLUMNS)
        self.variants: pd.DataFrame = variants.to_pandas()
        self.people = Genotypes(manifest).people
        target = Target(KnownVariants(variants), "GRCh37", ["22"])
        self._panel = panel = align_expression(source, self.people, variants, target)
        assert panel.donors
        self.basis = panel.donors.basis
        self.models = joined_models([panel], None)
        self.traits = list(traits_of_pack(self.models, 0, 1))
        self.donors = DonorGenotypes([panel.donors], donor_reader(str(manifest)))
        self._reference = open_reference(str(manifest), str(listed))
        read = donor_reader(str(manifest))
        self.prior = QtlPanel([panel], self.models, self._reference, read).learn_prior()

    def levels(self, trait: MolecularTrait) -> np.ndarray:
        first, stop = self.models.loc[trait.models[0], ["first", "stop_at"]]
        return self._panel.values[first:stop]

    def open(self, trait: MolecularTrait, prior: EqtlPrior) -> MeasuredTrait:
        tissue = np.zeros(1, int)
        found = open_trait(trait, [self.levels(trait)], tissue, self.donors, self._reference, prior)
        assert found
        return found[0]

    def train(self, trait: MolecularTrait) -> FittedTrait | None:
        levels, tissue = [self.levels(trait)], np.zeros(1, int)
        opened = open_trait(trait, levels, tissue, self.donors, self._reference, self.prior)
        return train(trait, *opened, self._reference) if opened else None
