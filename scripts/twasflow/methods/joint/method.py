"""The joint model as a method of the workflow."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from twasflow.data.catalogue import Tissues
from twasflow.data.locus import Locus
from twasflow.methods.enrichment import enrichment_p
from twasflow.methods.evidence import evidence_of
from twasflow.methods.joint import fit as model
from twasflow.methods.joint import priors as rates
from twasflow.methods.joint.competition import Layout
from twasflow.methods.posterior import EffectsBlock
from twasflow.methods.protocol import Findings, Fitted, LearningMethod, Priors, Tables

# The priors are learned in all rounds but the last.
ROUNDS = 3


@dataclass(frozen=True)
class JointWindow:
    block: int
    # The rows of the locus's models and variants in their tables.
    models: np.ndarray
    variants: np.ndarray
    scores_converged: bool
    locus: model.Locus


@dataclass(frozen=True)
class JointBlock(EffectsBlock):
    # Rows of the variant table that lead a signal which no gene explains as well.
    variant_signals: np.ndarray
    tally: rates.Tally


class Joint(LearningMethod):
    fit_record = JointWindow
    posterior_record = JointBlock
    priors_file = "priors.json"
    tables = ("joint.pairs", "joint.genes", "tissues", "calls")
    block_columns: ClassVar = {"joint_expected_causal": "float", "joint_variant_signals": "Int64"}

    def fit(self, locus: Locus) -> JointWindow | None:
        window = locus.window
        if np.isnan(locus.z).all():
            return None
        evidence = evidence_of(locus, np.ones(len(window.models), dtype=bool))
        tested, variants = evidence.models, evidence.variants
        present, genes = np.unique(window.genes[tested], return_inverse=True)
        layout = Layout(
            genes=genes,
            tissues=window.tissues[tested],
            home_models=window.home[tested],
            home_variants=window.in_block[variants],
            positions=window.positions[variants],
            spans=window.gene_spans()[present],
            centres=window.gene_centres()[present],
        )
        rows = window.models[tested], window.variants[variants]
        return JointWindow(window.block, *rows, locus.converged, model.Locus.of(evidence, layout))

    def learn(self, fits: Sequence[JointWindow], tissues: Tissues, given: Priors | None) -> Fitted:
        priors = rates.starting_priors(len(tissues))
        if given:
            arrays: Any = {name: np.array(value)[()] for name, value in given.items()}
            priors = rates.Priors(**arrays)
        for _ in range(0 if given else ROUNDS - 1):
            priors = rates.learn(_tally([posterior(fit, priors, False) for fit in fits], tissues))
        plain = {name: np.asarray(value).tolist() for name, value in vars(priors).items()}
        return Fitted([posterior(fit, priors, True) for fit in fits], plain)

    def tabulate(self, fitted: Fitted, findings: Findings) -> Tables:
        import pandas as pd

        from twasflow.methods.tables import by_block, effects_tables

        results, catalogue = fitted.results, findings.catalogue
        tables = effects_tables("joint", findings.twas, results)
        signals = [catalogue.variants["id"].iloc[np.unique(r.variant_signals)] for r in results]
        blocks = by_block(results, "converged").assign(
            joint_expected_causal=[r.pip.sum() if r.pip.size else np.nan for r in results],
            joint_variant_signals=[len(r.variant_signals) for r in results],
            flags=[f"variant_signal={','.join(ids)}" if len(ids) else "" for ids in signals],
        )
        every = blocks.reindex([record.block for record in findings.tested])
        count, tally = len(catalogue.tissues), _tally(results, catalogue.tissues)
        learned, n_models = rates.learn(tally), tally.candidates[:count].round().astype(int)
        equal_rates = replace(learned, tissue_rates=np.full(count, learned.pooled_rate))
        expected = tables["joint.pairs"].groupby(["tissue", "modality"])["pip"].sum()
        tissues = pd.DataFrame(catalogue.tissues, columns=["tissue", "modality"]).assign(
            n_models=n_models,
            expected_causal=[expected.get(tuple(tissue), 0.0) for tissue in catalogue.tissues],
            enrichment=np.where(n_models > 0, learned.tissue_rates / learned.pooled_rate, np.nan),
            p=enrichment_p(rates.effects_by_class(tally, equal_rates)[:, :count], n_models),
        )
        blocks = every.fillna({"joint_variant_signals": 0})
        return tables | {"tissues": tissues, "joint.blocks": blocks}

    def combine(self, tables: Tables, findings: Findings) -> Tables:
        from twasflow.methods.tables import call_table

        return {"calls": call_table("joint", tables, findings)}


def _tally(results: Sequence[JointBlock], tissues: Tissues) -> Any:
    return rates.merge([rates.empty_tally(len(tissues)), *(result.tally for result in results)])


def posterior(window: JointWindow, priors: rates.Priors, final: bool) -> JointBlock:
    result = model.fine_map(window.locus, priors, final)
    home, in_block = window.locus.layout.home_models, window.locus.layout.home_variants
    return JointBlock(
        block=window.block,
        models=window.models[home],
        pip=result.posterior.pip[home],
        gene_pip=result.posterior.gene_pip[home],
        effect=result.posterior.effect[home],
        in_set=result.posterior.in_set[:, home],
        converged=result.converged and window.scores_converged,
        variant_signals=window.variants[result.variant_signals[in_block[result.variant_signals]]],
        tally=result.tally,
    )
