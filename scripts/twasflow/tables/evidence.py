"""The tables that draw on all the others: each gene's evidence, and each signal's neighbours."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from twasflow.data.chromosomes import CHROMOSOMES
from twasflow.data.gwas import LostHits
from twasflow.methods.protocol import Findings, Tables
from twasflow.tables.exports import per_allele
from twasflow.tables.genes import Units, gene_tables
from twasflow.tables.heritability import heritability_table
from twasflow.tables.strongest import strongest_variants
from twasflow.tables.untested import SIGNAL_COLUMNS, at_signals, weighed_hits, with_neighbours


@dataclass(frozen=True)
class Context:
    """What the fits did not need. `heavy` is a BlockDesign's."""

    heavy: pd.DataFrame
    # With those that contradict the LD.
    z: np.ndarray
    lost_hits: LostHits | None
    units: Units


def evidence_tables(findings: Findings, tables: Tables, context: Context) -> Tables:
    """Those named evidence.* are for the report."""
    made = gene_tables(findings, tables, context.units)
    untested = made["genes"].query("status not in ('ok', 'no_eqtl')")["gene"]
    hits = weighed_hits(findings.catalogue, untested, context.heavy, context.z, context.lost_hits)
    signals = tables.get("signals", pd.DataFrame(columns=SIGNAL_COLUMNS))
    hits = at_signals(hits, signals, findings.catalogue.blocks)
    if "signals" in tables:
        made["signals"] = with_neighbours(signals, hits, findings.catalogue.placed_genes)
        made["evidence.eqtls"] = per_allele(tables["joint.eqtls"], context.units)
        made["heritability"] = heritability_table(
            tables, findings.background, _n_variants(findings), context.units.n_people
        )
    made["evidence.lost"] = lost = _lost_table(context.lost_hits)
    if "signals" in tables:
        made["evidence.strongest"] = strongest_variants(findings, tables["joint.signals"], lost)
    return made | {"evidence.untested": hits, "evidence.bodies": findings.catalogue.placed_genes}


def _lost_table(lost: LostHits | None) -> pd.DataFrame:
    """Those whose place is known."""
    columns = ["variant", "chrom", "pos", "z", "reason", "leads", "kept_z"]
    table = pd.DataFrame({name: getattr(lost, name, []) for name in columns}).query("chrom > 0")
    table["chrom"] = [CHROMOSOMES[number - 1] for number in table["chrom"]]
    return table.astype({"variant": "str", "chrom": "str", "reason": "str"})


def _n_variants(findings: Findings) -> int:
    """Those that the LD scores add up: the windows', each counted once."""
    used = np.zeros(len(findings.z), bool)
    for block in findings.tested:
        used[block.variants] = True
    return int(used.sum())
