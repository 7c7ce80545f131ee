"""A trait's results, joined so that each model and each gene has all its evidence."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from twasflow.data.background import Background
from twasflow.data.gwas import GENOME_WIDE_P
from twasflow.results.region import Body, Marker, RegionSignal, Row, Shared, UntestedHit

METHOD_NAMES = {"joint": "Joint", "mfabio": "mFABIO", "focus": "FOCUS"}


@dataclass(frozen=True)
class Learned:
    """What the joint model found over the whole genome."""

    # learned, given or cautious.
    priors: str
    background: Background
    heritability: pd.DataFrame
    # By chromosome.
    signals: dict[str, list[RegionSignal]]
    # By a model's row and then its eQTL's.
    shared: dict[int, dict[int, Shared]]


@dataclass(frozen=True)
class Results:
    trait: str
    build: str
    fdr: float
    # The first makes the calls.
    methods: list[str]
    # twas.tsv, with `context` and each method's pip, q and set.
    models: pd.DataFrame
    # Each gene's best row of `models`, with the gene's own PIPs; the best genes first.
    genes: pd.DataFrame
    blocks: pd.DataFrame
    qc: pd.DataFrame
    # gene, symbol, chrom, start and stop of every gene whose position is known.
    bodies: pd.DataFrame
    # Untested genes' GWAS hits, as `tables.untested.at_signals` gives them.
    untested: pd.DataFrame
    tissues: pd.DataFrame | None
    learned: Learned | None

    @property
    def main_method(self) -> str | None:
        return self.methods[0] if self.methods else None

    @cached_property
    def tested(self) -> pd.DataFrame:
        return self.genes[self.genes["status"] == "ok"]

    @cached_property
    def calls(self) -> pd.DataFrame:
        return self.genes[self.genes["called"]]

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """Genes that are not called, but that another method calls or a credible set holds."""
        return self.genes[self.genes["candidate"] & ~self.genes["called"]]

    @cached_property
    def loci(self) -> list[str]:
        """The blocks that the report explains, the strongest first."""
        blocks = self.blocks[self.blocks["status"] != "no_variants"]
        blocks = blocks.sort_values("lead_log10_p", kind="stable")
        at_risk = blocks.loc[blocks["lead_log10_p"] < np.log10(GENOME_WIDE_P), "block"]
        named = pd.concat([self.calls["block"], self.candidates["block"], at_risk])
        # The genotypes may lack a hit, so that its block has no strong variant of its own.
        lost = blocks["block"][blocks["block"].isin(self.untested["block"])]
        return list(dict.fromkeys([*named, *lost]))

    @cached_property
    def bonferroni_log10_p(self) -> float:
        return float(np.log10(0.05 / self.models["z"].count()))

    @cached_property
    def bonferroni_z(self) -> float:
        return float(-ndtri(10**self.bonferroni_log10_p / 2))

    # The rest is for work by locus, where pandas would take most of the time.

    @cached_property
    def block_rows(self) -> dict[str, Row]:
        return {row.block: row for row in self.blocks.itertuples()}

    @cached_property
    def genes_of(self) -> dict[str, list[Row]]:
        """By block. `asked` marks the gene that a user named."""
        found: dict[str, list[Row]] = {block: [] for block in self.blocks["block"]}
        placed = self.genes[self.genes["block"].notna()].astype({"start": float, "stop": float})
        for gene in placed.assign(asked=False).itertuples():
            found[gene.block].append(gene)
        return found

    @cached_property
    def untested_hits_of(self) -> dict[str, list[UntestedHit]]:
        genes = {gene.gene: gene for gene in self.genes[self.genes["status"] != "ok"].itertuples()}
        found: dict[str, list[UntestedHit]] = {}
        for row in self.untested.itertuples():
            hit = Marker(row.variant, row.pos, row.z)
            entry = UntestedHit(genes[row.gene], hit, row.in_genotypes, row.signal)
            found.setdefault(row.block, []).append(entry)
        return found

    def bodies_near(self, chrom: str, start: float, stop: float) -> list[Body]:
        starts, stops, bodies = self._bodies_on.get(chrom, (np.zeros(0), np.zeros(0), []))
        return [bodies[at] for at in np.flatnonzero((stops >= start) & (starts <= stop))]

    @cached_property
    def _bodies_on(self) -> dict[str, tuple[np.ndarray, np.ndarray, list[Body]]]:
        """A gene that nothing places stands at its model's weights."""
        columns = ["gene", "symbol", "start", "stop"]
        known = pd.concat([table[[*columns, "chrom"]] for table in (self.genes, self.bodies)])
        return {
            str(chrom): (
                own["start"].to_numpy(float),
                own["stop"].to_numpy(float),
                [Body(*row) for row in own[columns].itertuples(index=False)],
            )
            for chrom, own in known.dropna().drop_duplicates("gene").groupby("chrom")
        }

    @cached_property
    def models_of(self) -> dict[str, np.ndarray]:
        """By gene, the rows of its tested models."""
        return self.models.groupby(self.models["gene"].where(self.models["z"].notna())).indices

    @cached_property
    def model_z(self) -> np.ndarray:
        return self.models["z"].to_numpy()

    @cached_property
    def model_pip(self) -> np.ndarray:
        return self.models[f"{self.main_method}_pip"].to_numpy()

    @cached_property
    def model_context(self) -> np.ndarray:
        return self.models["context"].to_numpy()
