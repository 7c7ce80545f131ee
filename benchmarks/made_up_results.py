"""Random results of any size, as the report takes them. The numbers mean nothing."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd

from twasflow.data.background import Background
from twasflow.data.eqtls import GeneEqtls
from twasflow.data.ld import Ld
from twasflow.data.locus import Locus
from twasflow.data.window import ModelEqtls, Window
from twasflow.methods.fdr import minus_log10_p, p_value, q_from_pips
from twasflow.methods.twas import TwasBlock
from twasflow.qc import QcRow
from twasflow.results.region import Marker, Region, RegionSignal, Shared
from twasflow.results.regions import Chromosome, make_region
from twasflow.results.report import write_report
from twasflow.results.results import Learned, Results
from twasflow.tables.genes import RANKED_METHODS, gene_table, model_table

BLOCK_BASES = 1_600_000
FDR = 0.05


class MadeUp:
    """Genes and variants are counted per block. A locus's first gene is its causal one."""

    def __init__(
        self,
        *,
        n_blocks: int,
        n_loci: int,
        n_genes: int,
        tissues: Sequence[str],
        tissues_per_gene: int,
        n_variants: int = 700,
        n_people: int = 60,
        methods: Sequence[str] = RANKED_METHODS,
        symbol: Callable[[int], str] = "GENE{}".format,
    ) -> None:
        self._n_genes, rng = n_genes, np.random.default_rng(1)
        numbers, self._per_block = np.arange(n_blocks), n_genes * tissues_per_gene
        blocks = pd.DataFrame({"chrom": (numbers * min(22, n_blocks) // n_blocks + 1).astype(str)})
        blocks["start"] = blocks.groupby("chrom").cumcount() * BLOCK_BASES + 1
        blocks["stop"] = blocks["start"] + BLOCK_BASES
        blocks["block"] = [f"{b.chrom}:{b.start}-{b.stop}" for b in blocks.itertuples()]
        peaks = np.zeros(n_blocks)
        peaks[rng.choice(n_blocks, n_loci, replace=False)] = 9 + rng.exponential(5, n_loci)
        offsets = np.sort(rng.integers(BLOCK_BASES, size=(n_blocks, n_variants)))
        self.positions = blocks["start"].to_numpy()[:, None] + offsets
        # All blocks have this LD.
        factor = rng.normal(size=(n_people, n_variants))
        for variant in range(1, n_variants):
            factor[:, variant] = 0.9 * factor[:, variant - 1] + 0.44 * factor[:, variant]
        self.factor = (factor / np.linalg.norm(factor, axis=0)).astype(np.float32)
        self.lead = n_variants // 2
        self._r = self.factor[:, self.lead] @ self.factor
        self.z = peaks[:, None] * self._r + rng.normal(size=offsets.shape)

        self.names = [f"rs{row}" for row in range(self.z.size)]
        count = n_blocks * n_genes
        genes = np.arange(count).repeat(tissues_per_gene)
        home = genes // n_genes
        contexts = rng.random((count, len(tissues))).argsort()[:, :tissues_per_gene].ravel()
        causal = (genes % n_genes == 0) & (peaks[home] > 0)
        self._sites = np.where(causal, self.lead, rng.integers(n_variants, size=count)[genes])
        z = peaks[home] * np.where(causal, 0.9, rng.uniform(-0.5, 0.5, count)[genes])
        z = z * rng.uniform(0.6, 1, len(genes)) + rng.normal(size=len(genes))
        # Every other block's last gene is not tested.
        z[(genes % n_genes == n_genes - 1) & (home % 2 == 1)] = np.nan
        starts = self.positions[home, self._sites]
        twas = pd.DataFrame(
            {
                "block": blocks["block"].to_numpy()[home],
                "gene": [f"ENSG{gene:011d}" for gene in genes],
                "symbol": [symbol(gene) for gene in genes],
                "tissue": np.array(tissues)[contexts],
                "modality": "expression",
                "panel": "panel",
                "model": [f"model{gene}" for gene in genes],
                "chrom": blocks["chrom"].to_numpy()[home],
                "start": starts,
                "stop": starts + rng.integers(2000, 90_000, count)[genes],
                "z": z,
                "log10_p": -minus_log10_p(z),
                "bonferroni": p_value(z) < 0.05 / np.isfinite(z).sum(),
                "n_variants": rng.integers(1, 30, len(genes)),
                "coverage": rng.uniform(0.75, 1, len(genes)),
                "status": np.where(np.isnan(z), "low_coverage", "ok"),
            }
        )
        methods = [method for method in RANKED_METHODS if method in methods]
        pairs, by_gene = {}, {}
        self.summary = {"trait": "trait", "risk_regions": n_loci, "regions_with_twas_gene": n_loci}
        for method in methods:
            noise = np.where(peaks[home] > 0, rng.beta(0.2, 6, count)[genes], 0.001)
            gene_pip = pd.Series(np.where(causal, rng.uniform(0.96, 1, count)[genes], noise))
            shares = rng.dirichlet(np.full(tissues_per_gene, 0.2), count).ravel()
            own = twas.dropna(subset="z").assign(pip=gene_pip * shares)
            pairs[method] = own.assign(
                pair_pip=own["pip"], q=q_from_pips(own["pip"]), in_credible_set=own["pip"] > 0.1
            )
            best = own.loc[own.groupby("gene")["pip"].idxmax()].assign(pip=gene_pip)
            by_gene[method] = best.assign(q=q_from_pips(best["pip"]))
            self.summary[f"{method}_calls"] = int((by_gene[method]["q"] <= FDR).sum())
        models = model_table(twas, pairs)
        table = gene_table(models, by_gene, FDR)
        blocks = blocks.assign(
            lead_variant=[self.names[number * len(self._r) + self.lead] for number in numbers],
            lead_log10_p=-minus_log10_p(self.z[:, self.lead]),
            focus_null=np.where((peaks > 0) & ("focus" in methods), 0.001, np.nan),
            focus_null_in_set=False,
            status="ok",
            flags=np.where(numbers % 2, "ld_outliers=rs1;untested_genes", None),
        )
        qc = [
            QcRow("folder/gwas.tsv", "in_genotypes", 9, 1, "not in the genotypes", "variants"),
            QcRow(tissues[0], "models tested", 7, 3, "2 low_coverage, 1 zero_weights", "models"),
            QcRow("cohort", "withdrawn people", 96, 4, "a negative id", "people"),
        ]
        rates = rng.gamma(2, 0.5, len(tissues))
        by_tissue = pd.DataFrame({"tissue": tissues, "modality": "expression", "n_models": count})
        by_tissue = by_tissue.assign(
            expected_causal=5 * rates, enrichment=rates, p=np.exp(-3 * rates)
        )
        self.results = Results(
            trait="trait",
            build="GRCh37",
            fdr=FDR,
            methods=methods,
            models=models,
            genes=table.assign(conditional_z=table["z"] / 3),
            blocks=blocks,
            qc=pd.DataFrame(map(asdict, qc)),
            bodies=table,
            untested=pd.DataFrame({"block": []}),
            tissues=by_tissue if "joint" in methods else None,
            learned=self._learned(table, by_tissue) if "joint" in methods else None,
        )

    def _learned(self, genes: pd.DataFrame, tissues: pd.DataFrame) -> Learned:
        """Each locus has two signals, and its first gene owns the first."""
        signals, shared = defaultdict(list), {}
        for gene in genes[genes["joint_pip"] > 0.95].itertuples():
            block = gene.Index // self._per_block
            for number, site in enumerate([self.lead, self.lead // 2], 1):
                row, owned = block * len(self._r) + site, gene.joint_pip / number**3
                lead = Marker(self.names[row], self.positions[block, site], self.z[block, site])
                others = {"eqtl": 0.0, "variant": 1 - owned, "no_model": 0.0}
                owners, members = [(gene.symbol, owned)], {lead.variant: 0.96}
                signal = RegionSignal(
                    gene.block, number, lead, row, members, True, owners, others, gene.symbol
                )
                signals[gene.chrom].append(signal)
                shared.setdefault(gene.Index, {row: Shared(signal, 0.02, 0.97)})
        shares = tissues["enrichment"] / tissues["enrichment"].sum()
        heritability = pd.DataFrame(
            {"class": tissues["tissue"], "share": shares, "low": 0, "high": 2 * shares}
        )
        return Learned("learned", Background(1.04, 0.02), heritability, signals, shared)

    def _eqtls(self, models: np.ndarray, first: int) -> ModelEqtls:
        """At the places of a gene's weights, and one more."""
        site, count = self._sites[models[0]], len(self._r)
        places, by_tissue = np.array([site, site // 2, count - 1]), np.ones((len(models) + 1, 3))
        faint = np.full(count, 1 / count), by_tissue[:, 0], by_tissue[:, 0] / 100
        sizes = 0.9 * by_tissue, by_tissue * [0.4, 0.2, 0.1], by_tissue * 0.002
        return ModelEqtls(
            models - first,
            GeneEqtls(np.arange(3), places, np.full(3, 20.0), *sizes, np.arange(count), *faint),
        )

    def region(self, name: str, asked: str | None = None) -> Region:
        block, (_, n_variants) = self.results.block_rows[name], self.z.shape
        number, count = block.Index, self._per_block
        models, variants = (
            number * count + np.arange(count),
            number * n_variants + np.arange(n_variants),
        )
        weights = np.zeros((n_variants, count))
        weights[self._sites[models], np.arange(count)] = 1
        weights[self._sites[models] // 2, np.arange(count)] += 0.5
        eqtls = [self._eqtls(own, models[0]) for own in models.reshape(self._n_genes, -1)]
        window = Window.from_weights(weights, models * 0, models * 0, self.positions[number])
        window = replace(window, block=number, models=models, variants=variants, eqtls=eqtls)
        ld = Ld(self.factor, np.zeros(0))
        locus = Locus(window, self.z[number], ld, len(self.factor), False, [], np.ones(n_variants))
        fields = dict.fromkeys(TwasBlock.__dataclass_fields__) | {
            "models": models,
            "correlation": np.atleast_2d(np.corrcoef((self.factor @ weights).T)),
            "dropped": np.arange(10, 10 + number % 2),
            "lead": variants[self.lead],
            "lead_z": self.z[number, self.lead],
            "lead_correlation": self._r,
        }
        return make_region(self, block, locus, TwasBlock(**fields), asked)

    def chromosome(self, chrom: str) -> Chromosome:
        rows = np.flatnonzero(self.results.blocks["chrom"] == chrom)
        return Chromosome(
            rows[0] * self.z.shape[1], self.positions[rows].ravel(), self.z[rows].ravel()
        )

    def eqtl_z(self, model: int) -> tuple[np.ndarray, np.ndarray]:
        rows = model // self._per_block * len(self._r) + np.arange(len(self._r))
        return rows, 7 * self.factor[:, self._sites[model]] @ self.factor + np.sin(rows)

    def write(self, folder: Path) -> Path:
        """Returns the page."""
        run = {"settings": {"fdr": FDR, "tissue": self.results.models["tissue"][0]}}
        regions, page = map(self.region, self.results.loci), folder / "report.html"
        write_report(self.results, regions, self.summary, run, page, folder / "figures")
        return page
