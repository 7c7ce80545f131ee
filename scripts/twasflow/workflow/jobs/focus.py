"""FOCUS for one trait and one pack of blocks."""

import numpy as np

from twasflow.io.store import read_json, read_records, write_records
from twasflow.methods.fdr import p_value
from twasflow.methods.focus import choose_models, fine_map
from twasflow.settings import FocusSettings
from twasflow.workflow.jobs.records import FocusBlock, TwasBlock

# Half of the error that the bounded search promises to stay within.
_SEARCH_TOLERANCE = 0.005


def run(
    *,
    twas: str,
    tissues: str,
    settings: FocusSettings,
    tissue: str | None,
    fine_map_mhc: bool,
    focus: str,
) -> None:
    wanted = (tissue or "").casefold()
    preferred = np.array([name.casefold() == wanted for name, _ in read_json(tissues)])
    blocks = read_records(twas, TwasBlock)
    write_records(focus, (_fine_map(block, settings, preferred, fine_map_mhc) for block in blocks))


def _fine_map(
    block: TwasBlock, settings: FocusSettings, preferred: np.ndarray, fine_map_mhc: bool
) -> FocusBlock:
    chosen = np.flatnonzero(~np.isnan(block.z))
    at_risk = p_value(np.array(block.lead_z)) < settings.gwas_p
    if not (len(chosen) and at_risk) or (block.mhc and not fine_map_mhc):
        return FocusBlock.empty(block.block)
    genes = np.unique(block.genes[chosen], return_inverse=True)[1]
    if settings.models == "best":
        best = choose_models(genes, preferred[block.tissues[chosen]], block.accuracy[chosen])
        chosen, genes = chosen[best], genes[best]
    result = fine_map(
        block.z[chosen],
        block.correlation[np.ix_(chosen, chosen)].astype(float),
        genes,
        max_causal=settings.max_causal,
        prior=settings.prior,
        prior_variance=settings.prior_variance,
        level=settings.level,
        intercept_direction=block.intercept_direction[chosen] if settings.intercept else None,
        seed=0,
    )
    return FocusBlock(
        block=block.block,
        models=block.models[chosen],
        pip=result.pip,
        gene_pip=result.gene_pip[genes],
        in_credible_set=result.in_credible_set,
        fit_p=result.fit_p,
        null=result.null,
        null_in_set=result.null_in_set,
        expected_causal=result.expected_causal,
        converged=result.search_error <= _SEARCH_TOLERANCE,
    )
