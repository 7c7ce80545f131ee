"""What TWAS and the fine-mapping of expression found, joined by model, gene and block."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np
import pandas as pd

from twasflow.data.background import Background
from twasflow.results.rows import Frames, Row, grouped, rows_of

# The first of these that ran is the main one.
METHOD_NAMES = {"joint": "Joint", "mfabio": "mFABIO", "focus": "FOCUS"}


@dataclass(frozen=True)
class Eqtl:
    """One effect on a gene in one tissue, per copy of the allele that raises expression."""

    variant: str
    # In standard deviations of expression.
    size: float
    size_error: float
    # On the trait, with the gene's other eQTLs and the other signals taken out.
    effect: float
    effect_error: float
    unit: str
    imputed: bool
    # The z that the gene's strongest eQTL implies for it, and the standard deviation of the
    # difference. NaN for that eQTL itself.
    implied_z: float
    implied_z_sd: float
    # Its row of joint.coloc with the highest PP4, if it has one.
    shared: Row

    @property
    def z(self) -> float:
        return self.effect / self.effect_error


@dataclass(frozen=True)
class ClearEqtls:
    """Of a gene's best model, or of its next that has any. The first moves the trait most."""

    model: int
    context: str
    from_weights: bool
    eqtls: list[Eqtl]


@dataclass(frozen=True)
class ExpressionResults:
    tables: Frames
    ran: Sequence[str]
    # Of the joint model: whether its priors were learned, given or cautious, and the background.
    priors: str | None
    background: Background | None

    @cached_property
    def methods(self) -> list[str]:
        return [method for method in METHOD_NAMES if method in self.ran]

    @property
    def main_method(self) -> str | None:
        return self.methods[0] if self.methods else None

    @cached_property
    def models(self) -> pd.DataFrame:
        """twas.tsv, with `context` and each method's pip, q and set."""
        return self.tables["evidence.models"]

    @cached_property
    def genes(self) -> pd.DataFrame:
        """Each gene's best row of `models`, with the gene's own PIPs; the best genes first.

        `called` is the run's verdict, and `supported` whether expression has a part in it.
        """
        genes = self.tables["evidence.genes"]
        if "candidates" not in self.tables:
            return genes.assign(supported=genes["called"])
        final = self.tables["genes"]
        return genes.assign(
            called=genes["gene"].isin(final["gene"][final["called"]]),
            supported=genes["gene"].isin(final["gene"][final["top_tissue"].notna()]),
        )

    @cached_property
    def blocks(self) -> pd.DataFrame:
        return self.tables["blocks"]

    @cached_property
    def bonferroni_log10_p(self) -> float:
        return math.log10(0.05 / self.models["z"].count())

    @cached_property
    def bonferroni_z(self) -> float:
        return -NormalDist().inv_cdf(10**self.bonferroni_log10_p / 2)

    @cached_property
    def block_rows(self) -> dict[str, Row]:
        return {row.block: row for row in rows_of(self.blocks)}

    @cached_property
    def best(self) -> dict[str, Row]:
        """The rows of `genes`. `asked` marks the gene that a user named."""
        return {row.gene: row for row in rows_of(self.genes.assign(asked=False))}

    @cached_property
    def genes_of(self) -> dict[str, list[Row]]:
        return grouped(self.best.values(), lambda gene: gene.block)

    @cached_property
    def untested_hits(self) -> list[Row]:
        """Untested genes' GWAS hits, as `tables.untested.at_signals` gives them."""
        return rows_of(self.tables["evidence.untested"])

    @cached_property
    def untested_hits_of(self) -> dict[str, list[Row]]:
        return grouped(self.untested_hits, lambda hit: hit.block)

    @cached_property
    def lost_leads_of(self) -> dict[str, list[Row]]:
        """By block, the hits that take no part in the analysis and are their locus's strongest."""
        lost = self.tables["evidence.lost"]
        both = lost[lost["leads"].astype(bool)].merge(
            self.blocks[["block", "chrom", "start", "stop"]], on="chrom"
        )
        inside = both[(both["start"] <= both["pos"]) & (both["pos"] < both["stop"])]
        return grouped(rows_of(inside), lambda hit: hit.block)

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

    def clear_eqtls(self, gene: Row) -> ClearEqtls:
        """Of a tested row of `best`."""
        columns, rows = self._eqtls
        others = sorted(self.models_of[gene.gene], key=lambda row: -abs(self.model_z[row]))
        model = next((row for row in (gene.Index, *others) if row in rows), gene.Index)
        eqtls, from_weights = [], False
        for at in rows.get(model, []):
            own = {name: cells[at] for name, cells in columns.items()}
            sign, from_weights = math.copysign(1, own["eqtl_beta"]), own["from_weights"]
            eqtl = Eqtl(
                variant=own["variant"],
                size=sign * own["eqtl_beta"],
                size_error=own["eqtl_se"],
                effect=sign * own["trait_beta"],
                effect_error=own["trait_se"],
                unit=own["trait_unit"],
                imputed=own["imputed"],
                implied_z=sign * own["implied_z"],
                implied_z_sd=own["implied_z_sd"],
                shared=self._shared.get((model, own["eqtl"])),
            )
            eqtls.append(eqtl)
        eqtls.sort(key=lambda eqtl: (not math.isnan(eqtl.implied_z), -abs(eqtl.z)))
        return ClearEqtls(model, self.model_context[model], from_weights, eqtls)

    @cached_property
    def _eqtls(self) -> tuple[dict[str, np.ndarray], dict[int, np.ndarray]]:
        if "evidence.eqtls" not in self.tables:
            return {}, {}
        table = self.tables["evidence.eqtls"]
        names = ["variant", "eqtl", "imputed", "from_weights"]
        names += list(table.filter(regex="^(eqtl|trait|implied)_"))
        return {name: table[name].to_numpy() for name in names}, table.groupby("model_row").indices

    @cached_property
    def _coloc(self) -> list[Row]:
        """The highest PP4 last."""
        table = self.tables["joint.coloc"][["block", "signal", "model", "eqtl", "pp3", "pp4"]]
        return rows_of(table.sort_values("pp4", kind="stable"))

    @cached_property
    def _shared(self) -> dict[tuple[int, int], Row]:
        return {(row.model, row.eqtl): row for row in self._coloc}

    @cached_property
    def pp4(self) -> dict[tuple[str, str, int], float]:
        """By gene, block and signal: the highest of the gene's eQTLs in any tissue."""
        genes = self.models["gene"].to_numpy()
        return {(genes[row.model], row.block, row.signal): row.pp4 for row in self._coloc}

    @cached_property
    def slopes(self) -> dict[int, Row]:
        """Of the best models that support their gene."""
        table = self.tables["joint.slopes"]
        supporting = table.index.isin(self.genes.index[self.genes["supported"]])
        return {row.Index: row for row in rows_of(table[supporting])}
