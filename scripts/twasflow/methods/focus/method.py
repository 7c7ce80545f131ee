"""FOCUS as a method of the workflow: in risk regions, on the models whose home the block is."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from twasflow.data.locus import Locus
from twasflow.data.tissues import tissue_key
from twasflow.data.window import Window
from twasflow.methods.fdr import p_value
from twasflow.methods.focus.choice import choose_models
from twasflow.methods.focus.fit import fine_map
from twasflow.methods.imputation import completed_of
from twasflow.methods.protocol import Findings, Fitted, Method, Tables
from twasflow.methods.twas import TwasBlock, predict_models

# Half of the error that the bounded search promises to stay within.
_SEARCH_TOLERANCE = 0.005


@dataclass(frozen=True)
class FocusBlock:
    block: int
    models: np.ndarray
    pip: np.ndarray
    gene_pip: np.ndarray
    in_credible_set: np.ndarray
    fit_p: np.ndarray
    null: float
    null_in_set: bool
    expected_causal: float
    converged: bool


class Focus(Method):
    fit_record = FocusBlock
    tables = ("focus.pairs", "focus.genes")
    needs_eqtls = False
    block_columns: ClassVar = {
        "focus_null": "float",
        "focus_null_in_set": "boolean",
        "focus_expected_causal": "float",
    }
    linearised_at = "null"
    trait_options = ("tissue",)

    def wants(self, window: Window, tested: TwasBlock, fine_map_mhc: bool) -> bool:
        at_risk = p_value(np.array(tested.lead_z)) < self.options["gwas_p"]
        return bool(at_risk) and super().wants(window, tested, fine_map_mhc)

    def fit(self, locus: Locus) -> FocusBlock | None:
        window, options = locus.window, self.options
        completed = completed_of(locus)
        predictions = predict_models(locus, completed, window.home)
        columns = np.flatnonzero(~np.isnan(predictions.z))
        if not len(columns):
            return None
        chosen = np.flatnonzero(window.home)[columns]
        genes = np.unique(window.genes[chosen], return_inverse=True)[1]
        if options["models"] == "best":
            wanted = tissue_key(options.get("tissue") or "")
            preferred = np.array([tissue_key(name) == wanted for name, _ in locus.tissues])
            best = choose_models(
                genes,
                preferred[window.tissues[chosen]],
                window.accuracy[chosen],
                window.heritability[chosen],
            )
            columns, chosen, genes = columns[best], chosen[best], genes[best]
        factor = predictions.factor[:, columns]
        # W'R1.
        direction = (locus.ld.factor @ (window.in_block & completed.observed)) @ factor
        result = fine_map(
            predictions.z[columns],
            (factor.T @ factor).astype(np.float32).astype(float),
            genes,
            max_causal=options["max_causal"],
            prior=options["prior"],
            prior_variance=options["prior_variance"],
            level=options["level"],
            intercept_direction=direction if options["intercept"] else None,
            seed=0,
        )
        return FocusBlock(
            block=window.block,
            models=window.models[chosen],
            pip=result.pip,
            gene_pip=result.gene_pip[genes],
            in_credible_set=result.in_credible_set,
            fit_p=result.fit_p,
            null=result.null,
            null_in_set=result.null_in_set,
            expected_causal=result.expected_causal,
            converged=result.search_error <= _SEARCH_TOLERANCE,
        )

    def tabulate(self, fitted: Fitted, findings: Findings) -> Tables:
        from twasflow.methods.tables import by_block, joined, pairs_and_genes

        fits = fitted.results
        extra = {"in_credible_set": joined(fits, "in_credible_set", bool)}
        tables = pairs_and_genes("focus", findings.twas, fits, **extra, fit_p=joined(fits, "fit_p"))
        blocks = by_block(fits, "null", "null_in_set", "expected_causal").add_prefix("focus_")
        return tables | {"focus.blocks": blocks.join(by_block(fits, "converged"))}
