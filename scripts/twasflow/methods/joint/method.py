"""The joint model as a method of the workflow."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from twasflow.data.catalogue import Tissues
from twasflow.data.locus import Locus
from twasflow.methods.eqtls.prior import EqtlSettings
from twasflow.methods.imputation import TileMemory
from twasflow.methods.joint import priors
from twasflow.methods.joint.records import JointBlock, JointFit
from twasflow.methods.joint.settings import SETTINGS, START, JointSettings, Start
from twasflow.methods.protocol import Findings, Fitted, LearningMethod, Priors, Tables


@dataclass(frozen=True)
class JointConstants:
    model: JointSettings
    start: Start
    eqtls: EqtlSettings


class Joint(LearningMethod):
    fit_record = JointFit
    posterior_record = JointBlock
    priors_file = "priors.json"
    tables = (
        *("joint.pairs", "joint.genes", "signals", "variants", "coloc"),
        *("signal_bayes_factors", "eqtl_bayes_factors"),
        *("tissues", "heritability"),
    )
    block_columns: ClassVar = {"joint_expected_causal": "float", "joint_variant_signals": "Int64"}
    needs_background = True
    constants = JointConstants(SETTINGS, START, EqtlSettings())

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # It is used only with a job's own imputations, which are of one trait and one reference.
        self._memory = TileMemory()

    def fit(self, locus: Locus) -> JointFit | None:
        from twasflow.methods.joint.fit import fit_window

        return None if np.isnan(locus.z).all() else fit_window(locus, self._memory)

    def learn(self, fits: Sequence[JointFit], tissues: Tissues, given: Priors | None) -> Fitted:
        from twasflow.methods.joint.genome import Genome
        from twasflow.methods.joint.learning import learn_rates
        from twasflow.methods.joint.posterior import posteriors

        genome = Genome(fits) if fits else None
        start = priors.starting_rates(len(tissues), genome.tissues_per_gene() if genome else 1)
        if given:
            source, rates = "given", priors.from_json(given, tissues)
        elif genome and sum(fit.exposure.max() > 1 for fit in fits) >= SETTINGS.least_blocks:
            source, rates = "learned", learn_rates(genome, start)
        else:
            source, rates = "cautious", priors.cautious(start)
        blocks = posteriors(fits, genome, rates) if genome else []
        return Fitted(blocks, priors.as_json(rates, tissues, source))

    def tabulate(self, fitted: Fitted, findings: Findings) -> Tables:
        from twasflow.methods.joint.tables import joint_tables

        return joint_tables(fitted, findings)
