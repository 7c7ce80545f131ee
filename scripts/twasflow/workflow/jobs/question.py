"""`twasflow explain` and `twasflow plot`: one gene, variant or position of a finished run."""

import math
from pathlib import Path

import pandas as pd

from twasflow.errors import InputError
from twasflow.results import answers
from twasflow.results.export import SUFFIXES, save
from twasflow.results.locus_figure import Asked, locus_figure
from twasflow.results.locus_text import about_lost, about_place, about_signal, about_untested_hit
from twasflow.results.names import gene_names
from twasflow.results.results import Results
from twasflow.results.rows import Row, known, rows_of
from twasflow.results.section import Section
from twasflow.results.signals import Marker
from twasflow.workflow.finished import Run, parse_position
from twasflow.workflow.jobs.reading import Reader
from twasflow.workflow.jobs.region_reading import RegionReader
from twasflow.workflow.keys import file_name

# Without blocks, a place goes with the locus of a signal this near.
_NEAR_BASES = 1_000_000
# A variant or a chrom:pos: its chromosome, its marker, and the paragraphs on it.
_Found = tuple[str, Marker, list[str]]


def _in_gwas(regions: RegionReader, what: str) -> _Found | None:
    results, expression, name = regions.results, regions.expression, what.lower()
    lost = results.tables["evidence.lost"]
    for hit in rows_of(lost[lost["variant"].str.lower() == name]):
        return hit.chrom, Marker(hit.variant, hit.pos, hit.z), [about_lost(hit)]
    if place := regions.run.find_place(what):
        z = regions.run.z[place.row] if place.row >= 0 else math.nan
        marker = Marker(place.name, int(place.pos), float(z))
        return place.chrom, marker, about_place(results, place.chrom, marker)
    # Where the GWAS gives no positions, only a panel places a variant that the genotypes lack.
    for hit in (hit for hit in expression.untested_hits if hit.variant.lower() == name):
        return hit.chrom, Marker(hit.variant, hit.pos, hit.z), [about_untested_hit(expression, hit)]
    return None


def _among_signals(results: Results, what: str) -> _Found | None:
    name, position = what.lower(), parse_position(what)
    for signal in results.signals.values():
        chrom, lead = signal.chrom, signal.lead
        if lead.variant.lower() == name or position == (chrom, lead.pos):
            return chrom, lead, about_place(results, chrom, lead)
        if name in map(str.lower, signal.credible_set):
            text = f"{what} is in the credible set of the signal at {lead.variant}."
            return chrom, lead, [text, about_signal(signal)]
    if not position:
        return None
    marker = Marker(what, position[1], math.nan)
    return position[0], marker, about_place(results, position[0], marker)


class Question:
    def __init__(self, run: Run, trait: str, what: str) -> None:
        trait, what = run.trait_name(trait), what.strip()
        # Refuses a run that is not finished.
        run.trait(trait)
        self._reader = Reader(run.plan.trait_files(trait), **run.plan.report_settings(trait))
        self._results, self._folder = self._reader.results, Path(run.plan.settings.outdir, trait)
        # What is said of a place that was asked for.
        self._of_place: list[str] = []
        regions = self._reader.regions
        if found := _in_gwas(regions, what) if regions else _among_signals(self._results, what):
            chrom, place, self._of_place = found
            self._asked, self._name = Asked(place=place), place.variant
            self._section = self._section_at(chrom, place.pos)
            if self._section is None:
                raise InputError(f"{what} lies in none of the blocks.")
        else:
            gene = self._find_gene(what)
            self._asked, self._name = Asked(gene=gene), gene.symbol
            self._section = self._section_of(gene)

    def _find_gene(self, what: str) -> Row:
        """Its row of genes.tsv, or else its body."""
        gene = gene_names(self._results.tables).one(what)
        bodies: pd.DataFrame = self._results.tables["evidence.bodies"]
        return self._results.gene_rows.get(gene) or rows_of(bodies[bodies["gene"] == gene])[0]

    def _section_of(self, gene: Row) -> Section | None:
        """A tested gene's own block has its expression. Any other gene goes by its signal."""
        results, expression = self._results, self._results.expression
        best = expression and expression.best.get(gene.gene)
        name = best.block if best and best.status == "ok" else results.home_of(gene.gene)
        if not name and expression:
            # Nothing may place the gene but a hit that it weighs.
            name = next(
                (hit.block for hit in expression.untested_hits if hit.gene == gene.gene), None
            )
        if name:
            return self._reader.section(name, gene.gene)
        return (
            self._section_at(gene.chrom, int(gene.start + gene.stop) // 2)
            if known(gene.start)
            else None
        )

    def _section_at(self, chrom: str, position: int) -> Section | None:
        if expression := self._results.expression:
            blocks = expression.block_rows.values()
            inside = (b.block for b in blocks if b.chrom == chrom and b.start <= position < b.stop)
            return next(map(self._reader.section, inside), None)
        signals = self._results.signals_on.get(chrom, [])
        nearest = min(signals, key=lambda signal: abs(signal.lead.pos - position), default=None)
        if nearest and abs(nearest.lead.pos - position) <= _NEAR_BASES:
            return self._reader.section(nearest.locus)
        return Section(f"{chrom}:{position}-{position}", [], None)

    def explain(self, long: bool = False) -> list[str]:
        """Paragraphs. The long answer goes on to the locus and the other genes there."""
        if gene := self._asked.gene:
            return answers.of_gene(self._results, gene, self._section, long)
        assert self._section
        return answers.of_place(self._results, self._of_place, self._section, long)

    def plot(self, output: Path | None) -> Path:
        if output and output.suffix.lower() not in SUFFIXES:
            raise InputError(
                f"{output}: the figure's name must end in one of {', '.join(SUFFIXES)}."
            )
        if self._section is None:
            raise InputError(f"There is no locus to draw: {self._name} lies in none of the blocks.")
        name = file_name(self._name.replace("-", "_").replace(":", "_"))
        output = output or self._folder / "plots" / f"{name}.svg"
        save(locus_figure(self._results, self._section, self._asked), output)
        return output
