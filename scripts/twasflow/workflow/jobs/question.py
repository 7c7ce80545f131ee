"""`twasflow explain` and `twasflow plot`: one gene, variant or position of a finished run."""

from pathlib import Path

import numpy as np

from twasflow.data.genes import unversioned
from twasflow.errors import InputError
from twasflow.results import explanation
from twasflow.results.cautions import MEANINGS, gene_cautions, locus_cautions
from twasflow.results.export import SUFFIXES, save
from twasflow.results.locus_figure import locus_figure
from twasflow.results.region import Marker, Region, Row
from twasflow.workflow.finished import Place, Run
from twasflow.workflow.jobs.reading import Reader
from twasflow.workflow.keys import file_name


class Question:
    def __init__(self, run: Run, trait: str, what: str) -> None:
        trait, what = run.trait_name(trait), what.strip()
        # Refuses a run that is not finished.
        run.trait(trait)
        reader = Reader(run.plan.trait_files(trait), **run.plan.report_settings(trait))
        cache = reader.run
        self._results, self._folder = reader.results, Path(run.plan.settings.outdir, trait)
        self._gene: Row = None
        self._marker: Marker | None = None
        # What the results do not say of it.
        self._note = ""
        lost = cache.table("evidence.lost")
        if hit := next(lost[lost["variant"].str.lower() == what.lower()].itertuples(), None):
            self._name, self._marker = hit.variant, Marker(hit.variant, hit.pos, hit.z)
            self._note = explanation.about_lost(self._marker, hit.reason)
            block = cache.block_at(Place(hit.variant, hit.chrom, hit.pos, -1))
        elif place := cache.find_place(what) or self._lacking(what):
            z = cache.z[place.row] if place.row >= 0 else np.nan
            self._name, block = place.name, cache.block_at(place)
            self._marker = Marker(place.name, int(place.pos), float(z))
        else:
            model, genes = cache.find_gene(what), self._results.genes
            self._gene = next(genes[genes["gene"] == model["gene"]].itertuples())
            self._name, block = model["symbol"], model["home"]
            hits = self._results.untested
            if block < 0 and len(named := hits.loc[hits["gene"] == model["gene"], "block"]):
                # Nothing places the gene but the hit that it weighs.
                block = self._results.block_rows[named.iloc[0]].Index
        self._region: Region | None = None
        if block >= 0 and cache.catalogue.blocks.loc[block, "has_window"]:
            name = self._results.blocks.loc[block, "block"]
            self._region = reader.region(name, self._gene and self._gene.gene)

    def _lacking(self, what: str) -> Place | None:
        """A gene that no panel has."""
        bodies, genes = self._results.bodies, self._results.genes
        names = [what.casefold(), unversioned(what).casefold()]
        own, known = (
            table[
                table["gene"].str.casefold().isin(names)
                | table["symbol"].str.casefold().isin(names)
            ]
            for table in (genes, bodies)
        )
        if len(own) or known.empty:
            return None
        gene = known.iloc[0]
        self._note = f"{gene['symbol']} could not be tested: no panel has a model of it."
        return Place(gene["symbol"], gene["chrom"], (gene["start"] + gene["stop"]) // 2, -1)

    def explain(self) -> list[str]:
        """Paragraphs: on what was asked, then on its locus and the other genes there."""
        results, region, gene = self._results, self._region, self._gene
        if region is None:
            return [self._nowhere()]
        if self._marker:
            first = self._note or explanation.about_place(region, self._marker)
        else:
            first = explanation.about_gene(results, region, gene)
        others = [g for g in region.genes if g.gene in region.evidence and not g.asked]
        cautions = locus_cautions(results, region)
        cautions += gene_cautions(results, region, gene) if gene else []
        return [
            first,
            *explanation.about_locus(results, region),
            *(explanation.about_gene(results, region, other) for other in others),
            *dict.fromkeys(f"Caution: {MEANINGS[caution.name]}" for caution in cautions),
        ]

    def plot(self, output: Path | None) -> Path:
        """The default output lies outside figures/, which the workflow replaces as a whole."""
        if output and output.suffix.lower() not in SUFFIXES:
            raise InputError(
                f"{output}: the figure's name must end in one of {', '.join(SUFFIXES)}."
            )
        if self._region is None:
            raise InputError(f"There is no locus to draw. {self._nowhere()}")
        name = file_name(self._name.replace("-", "_").replace(":", "_"))
        output = output or self._folder / "plots" / f"{name}.svg"
        save(locus_figure(self._results, self._region, self._marker), output)
        return output

    def _nowhere(self) -> str:
        if self._gene:
            return explanation.untested(self._gene)
        return f"{self._name} lies in a block where the genotypes have no variant."
