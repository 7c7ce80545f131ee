"""Random results of any size, as the report takes them. The numbers mean nothing."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from twasflow.data.background import Background
from twasflow.data.ld import Ld
from twasflow.data.locus import Locus
from twasflow.data.window import Window
from twasflow.methods.fdr import minus_log10_p, p_value, q_from_pips
from twasflow.methods.twas import TwasBlock
from twasflow.qc import QcRow
from twasflow.results.expression import ExpressionResults
from twasflow.results.regions import Chromosome, make_region
from twasflow.results.report import write_report
from twasflow.results.results import Results
from twasflow.results.section import Section, section_of
from twasflow.results.signals import TERMS
from twasflow.tables.genes import RANKED_METHODS, gene_table, model_table

BLOCK_BASES = 1_600_000
FDR = 0.05


class MadeUp:
    """Genes and variants are counted per block. Change `tables` before `results` is first used.

    A locus has two signals. The trait follows its first gene's expression; its likeliest gene is
    that one or, at every third locus, one with no model. `sure` is the share of loci with a call.
    Without `genotypes` it is a trait that was given as signals.
    """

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
        sure: float = 1,
        genotypes: bool = True,
    ) -> None:
        self._genotypes, self.priors = genotypes, "learned"
        self._rng = rng = np.random.default_rng(1)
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
        self._methods = methods = [method for method in RANKED_METHODS if method in methods]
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
        bodies = table[["gene", "symbol", "chrom", "start", "stop"]].sort_index()
        self.tables = {
            "evidence.models": models,
            "evidence.genes": table.assign(conditional_z=table["z"] / 3),
            "evidence.bodies": bodies.assign(
                gene_type="protein_coding", aliases="OLD" + bodies["gene"].str[-6:]
            ),
            "evidence.untested": pd.DataFrame({"block": []}),
            "evidence.lost": pd.DataFrame({"chrom": pd.array([], "str"), "pos": [], "leads": []}),
            "blocks": blocks,
            "qc": pd.DataFrame(map(asdict, qc)),
        }
        if "joint" in methods:
            shares = rates / rates.sum()
            self.tables["tissues"] = by_tissue
            self.tables["heritability"] = pd.DataFrame(
                {"class": tissues, "share": shares, "low": 0, "high": 2 * shares}
            )
            self._add_signals(np.flatnonzero(peaks), sure)
            self._add_genes()
            self._add_eqtls()
        if not genotypes:
            kept = ("genes", "signals", "candidates", "gene_sets", "evidence.bodies", "qc")
            self.tables = {name: self.tables[name] for name in kept}
            self.tables["signals"]["credible_set"] = self.tables["signals"]["lead_variant"]
            self.tables["genes"] = self.tables["genes"].dropna(subset="locus")

    def _add_signals(self, loci: np.ndarray, sure: float) -> None:
        rng, blocks, count = self._rng, self.tables["blocks"], len(self._r)
        bodies, signals, candidates, unmodelled = self.tables["evidence.bodies"], [], [], []
        for at, number in enumerate(loci):
            block, sites = blocks.iloc[number], [self.lead, self.lead // 2]
            first, second = self.positions[number, sites]
            name = f"ENSG9{number:010d}"
            unmodelled.append((name, f"BARE{number}", block.chrom, first + 500, first + 30_000))
            genes = bodies[bodies.index // self._per_block == number].to_numpy()[:4, :2].tolist()
            genes.insert(0 if at % 3 == 2 else 1, unmodelled[-1][:2])
            top = rng.uniform(0.96, 1) if at < sure * len(loci) else rng.uniform(0.25, 0.8)
            for signal, site in enumerate(sites, 1):
                row, pos = number * count + site, self.positions[number, site]
                key = block.block, signal, block.chrom, pos
                lead = self.names[row], row, self.z[number, site], f"{self.names[row]},rs0{row}"
                signals.append((*key, *lead, f"{block.chrom}:{second}-{first}"))
                shares = np.append(top, (1 - top) * 0.3 / np.arange(1, len(genes)) ** 2) / signal**3
                candidates += [(*key, *g, share) for g, share in zip(genes, shares, strict=True)]
        keys = ["block", "signal", "chrom", "pos"]
        columns = [*keys, "lead_variant", "lead_row", "z", "credible_set", "locus"]
        table = pd.DataFrame(signals, columns=columns).assign(probability=1.0, strength=50.0)
        rows = pd.DataFrame(candidates, columns=[*keys, "gene", "symbol", "probability"])
        odds = pd.DataFrame(rng.normal(0, 0.6, (len(rows), len(TERMS))), columns=list(TERMS))
        odds["place_log_odds"] += np.log(rows["probability"].astype(float)) - odds.sum(axis=1)
        nearest = rows["symbol"].astype(str).str.startswith("BARE") & (rows["signal"] == 1)
        members = table.assign(variant=table["credible_set"].astype(str).str.split(",")).explode(
            "variant"
        )
        bare = pd.DataFrame(unmodelled, columns=bodies.columns[:5]).assign(
            gene_type="protein_coding"
        )
        self.tables |= {
            "signals": table,
            "joint.signals": table,
            "joint.owners": rows[rows["probability"] > 0.9],
            "variants": members.assign(pip=np.where(members.index.duplicated(), 0.2, 0.78)),
            "candidates": rows.assign(
                **odds, distance=np.where(nearest, 500, 40_000), nearest=nearest, coding=0.0
            ),
            "evidence.bodies": pd.concat([bodies, bare.set_axis(-1 - bare.index)])
            if len(bare)
            else bodies,
        }

    def _add_genes(self) -> None:
        best, rows = self.tables["evidence.genes"], self.tables["candidates"]
        genes = self.tables["evidence.bodies"].join(best[["status", "block", "z", "joint_pip"]])
        own = rows.merge(self.tables["signals"][["block", "signal", "locus"]]).groupby("gene")
        supported = genes["joint_pip"] >= 0.5
        effect = (genes["z"] / 100).where(supported)
        genes = genes.assign(
            status=genes["status"].fillna("no_model"),
            pip=genes["gene"].map(own["probability"].max()).astype(float).fillna(0),
            locus=genes["gene"].map(own["locus"].first()),
            evidence=np.where(supported, "expression;gene_sets", "nearest"),
            top_tissue=best["tissue"].where(supported),
            effect=effect,
            effect_low=effect - 0.02,
            effect_high=effect + 0.02,
        ).sort_values("pip", ascending=False, kind="stable")
        genes["q"] = q_from_pips(genes["pip"].to_numpy())
        self.tables["genes"] = genes.assign(called=(genes["q"] <= FDR) & (genes["pip"] >= 0.5))
        found, p = np.linspace(12, 2, 30), np.geomspace(1e-9, 0.9, 30)
        sets = pd.DataFrame(
            {"set": [f"GO_process_{at}" for at in range(30)], "found": found, "p": p}
        )
        self.tables["gene_sets"] = sets.assign(expected=2.5, q=p**0.8, genes="GENE1,GENE2")

    def _add_eqtls(self) -> None:
        """Three for each gene that the trait follows, of which the last moves it too little."""
        genes = self.tables["evidence.genes"].query("joint_pip >= 0.5")
        first = genes.index.to_numpy() // self._per_block * len(self._r)
        rows = (first[:, None] + [self.lead, self.lead // 2, 0]).ravel()
        size, slope = np.tile([0.4, -0.2, 0.3], len(genes)), genes["z"].to_numpy().repeat(3) / 100
        effect = slope * size * np.tile([1, 0.9, 0.1], len(genes))
        table = pd.DataFrame({"model_row": genes.index.repeat(3), "eqtl": rows})
        self.tables["evidence.eqtls"] = table.assign(
            variant=[self.names[row] for row in rows],
            eqtl_beta=size,
            eqtl_se=0.04,
            trait_beta=effect,
            trait_se=0.004,
            trait_unit="SD",
            implied_z=np.where(size == 0.4, np.nan, slope * size / 0.004),
            implied_z_sd=1.5,
            imputed=False,
            from_weights=False,
        )
        shared = genes[["block"]].assign(signal=1, model=genes.index, eqtl=first + self.lead)
        self.tables["joint.coloc"] = shared.assign(pp3=0.02, pp4=0.97)
        self.tables["joint.slopes"] = genes[[]].assign(slope=genes["z"], slope_variance=1.0)

    @cached_property
    def expression(self) -> ExpressionResults:
        priors = self.priors if "joint" in self._methods else None
        return ExpressionResults(self.tables, self._methods, priors, Background(1.04, 0.02))

    @cached_property
    def results(self) -> Results:
        expression = self.expression if self._genotypes else None
        return Results("trait", "GRCh37", FDR, self.tables, expression)

    def section(self, name: str, asked: str | None = None, thorough: bool = True) -> Section:
        if not self._genotypes:
            return section_of(self.results, name)
        block, (_, n_variants) = self.expression.block_rows[name], self.z.shape
        number, count = block.Index, self._per_block
        models, variants = (
            number * count + np.arange(count),
            number * n_variants + np.arange(n_variants),
        )
        weights = np.zeros((n_variants, count))
        weights[self._sites[models], np.arange(count)] = 1
        weights[self._sites[models] // 2, np.arange(count)] += 0.5
        window = Window.from_weights(weights, models * 0, models * 0, self.positions[number])
        window = replace(window, block=number, models=models, variants=variants)
        ld = Ld(self.factor, np.zeros(0))
        locus = Locus(window, self.z[number], ld, len(self.factor), False, [], np.ones(n_variants))
        fields = dict.fromkeys(TwasBlock.__dataclass_fields__) | {
            "models": models,
            "variants": variants,
            "correlation": np.atleast_2d(np.corrcoef((self.factor @ weights).T)),
            "dropped": np.arange(10, 10 + number % 2),
            "lead": variants[self.lead],
            "lead_z": self.z[number, self.lead],
            "lead_correlation": self._r,
        }
        region = make_region(self, block, TwasBlock(**fields), lambda: locus, asked, thorough)
        return section_of(self.results, name, region)

    def chromosome(self, chrom: str) -> Chromosome:
        rows = np.flatnonzero(self.expression.blocks["chrom"] == chrom)
        return Chromosome(
            rows[0] * self.z.shape[1], self.positions[rows].ravel(), self.z[rows].ravel()
        )

    def eqtl_z(self, model: int) -> tuple[np.ndarray, np.ndarray]:
        rows = model // self._per_block * len(self._r) + np.arange(len(self._r))
        return rows, 7 * self.factor[:, self._sites[model]] @ self.factor + np.sin(rows)

    def write(self, folder: Path) -> Path:
        """Returns the page."""
        run, page = (
            {"settings": {"fdr": FDR, "gene": self.results.genes["symbol"][0]}},
            folder / "report.html",
        )
        write_report(self.results, self.section, self.summary, run, page, folder / "figures")
        return page
