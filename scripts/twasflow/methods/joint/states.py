"""What a JointFit says of each gene, and of each way in which it could be causal."""

from collections import Counter
from typing import Any

import numpy as np

from twasflow.data.window import Window
from twasflow.methods.joint import records
from twasflow.methods.joint.candidates import WindowGenes
from twasflow.methods.joint.settings import JointSettings

_STATE_FIELDS = {
    "state_gene": int,
    "state_model": int,
    "state_tissue": int,
    "state_share": float,
    "state_source": int,
    "state_stated": bool,
    "state_spread": float,
    "state_untyped": float,
}


def gene_fields(candidates: WindowGenes, window: Window, covered: np.ndarray) -> dict[str, Any]:
    """`covered` marks the variants of which the GWAS says enough."""
    genes, count = candidates.genes, len(candidates.unmeasured_home)
    first_rows = np.flatnonzero(np.diff(candidates.row_genes, prepend=-1))
    models = [window.models[gene.traits[0].models[0]] for gene in genes]
    return {
        "gene_model": np.array(models + [-1] * count, int),
        "gene_noncoding": np.array([gene.noncoding for gene in genes] + [False] * count, bool),
        "gene_home": np.array([*(gene.home for gene in genes), *candidates.unmeasured_home], bool),
        "gene_covered": (candidates.faint @ covered > 0.1)[first_rows],
    }


def state_fields(
    candidates: WindowGenes, window: Window, untyped: np.ndarray, settings: JointSettings
) -> dict[str, Any]:
    """In the order of the genes' claims. `untyped` is by model."""
    known = (~np.isnan(window.accuracy) | ~np.isnan(window.sample_sizes)).tolist()
    rows, tissues = window.models.tolist(), window.tissues.tolist()
    states: list[tuple] = []
    for number, gene in enumerate(candidates.genes):
        counts = Counter(tissues[at] for trait in gene.traits for at in trait.models.tolist())
        for trait in gene.traits:
            models, spreads = trait.models.tolist(), trait.spreads.tolist()
            stated = any(known[at] for at in models)
            # Models of one tissue share its rate, so that a panel listed twice changes nothing.
            own = [(number, rows[at], tissues[at], 1 / counts[tissues[at]]) for at in models]
            last = number, -1, records.ELSEWHERE, 1 / len(gene.traits)
            source = records.FROM_WEIGHTS if trait.eqtls.from_weights else records.FROM_Z
            both = zip([*own, last], spreads, strict=True)
            states += [(*state, source, stated, spread, 0) for state, spread in both]
            if trait.eqtls.from_weights:
                rest = zip(own, spreads, (untyped[models] / counts.total()).tolist(), strict=False)
                states += [(*state, records.AS_GIVEN, stated, *tail) for state, *tail in rest]
    unmeasured = -1, records.NO_MODEL, 1, records.FROM_Z, False, settings.unmeasured_spread, 0
    states += [(gene, *unmeasured) for gene in candidates.row_genes[len(candidates.placed) :]]
    table = np.array(states, list(_STATE_FIELDS.items()))
    return {name: table[name].copy() for name in _STATE_FIELDS}
