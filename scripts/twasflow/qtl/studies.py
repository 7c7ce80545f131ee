"""Read a panel of any kind, and put it on a set of genotypes. The check and the run share this."""

import tempfile
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from twasflow.data.panel import AlignedPanel
from twasflow.data.qtl import MARGINAL
from twasflow.errors import InputError
from twasflow.harmonise.qtl_alignment import Target, align_donors, align_tests
from twasflow.io.chain import read_chain
from twasflow.io.qtl.eqtls import read_tests
from twasflow.io.qtl.expression import LEAST_DONORS, Expression, read_covariates, read_expression
from twasflow.io.weights.gene_map import assign_genes
from twasflow.qc import QcRow, warning
from twasflow.settings import PanelFile


def align_eqtls(
    source: PanelFile,
    target: Target,
    scratch: str | None = None,
    allocate: Callable[[int], np.ndarray] = lambda count: np.empty(count, MARGINAL),
) -> AlignedPanel:
    """The tests pass through a nameless file in the folder `scratch`."""
    lift = read_chain(source.liftover) if source.liftover else None
    with tempfile.TemporaryFile(dir=scratch) as spill:
        return align_tests(read_tests(source, spill), source, target, lift, allocate)


def prepare_expression(source: PanelFile, people: list[str]) -> tuple[Expression, np.ndarray]:
    """Each trait's residuals, and the basis of the covariates that they are free of."""
    from twasflow.qtl import expression

    found = read_expression(source.weights, people)
    assign_genes(found.models, source)
    expression.normalise(found.levels)
    if source.covariates:
        covariates = read_covariates(source.covariates, [people[at] for at in found.people])
    else:
        covariates = expression.hidden_factors(found.levels)
    basis = expression.covariate_basis(covariates)
    count, donors = basis.shape[1] - 1, len(basis)
    if donors - count < max(LEAST_DONORS * 2 // 3, donors // 2):
        raise InputError(
            f"{source.covariates}: {count:,} covariates leave too little of {donors:,} donors. "
            "Use fewer."
        )
    what = (
        "covariates were projected out"
        if source.covariates
        else "hidden factors were found and projected out"
    )
    qc = [*found.qc, QcRow(source.weights, "covariates", count, 0, f"{count} {what}", "covariates")]
    if not source.covariates and len(found.levels) < expression.LEAST_TRAITS_FOR_FACTORS:
        qc.append(
            warning(
                source.weights, "it has too few traits to show hidden factors. Give `covariates:`."
            )
        )
    varies = expression.project_out(found.levels, basis)
    models = [model for model, kept in zip(found.models, varies, strict=True) if kept]
    return replace(found, models=models, levels=found.levels[varies], qc=qc), basis


def align_expression(
    source: PanelFile, people: list[str], variants: pa.Table, target: Target
) -> AlignedPanel:
    """`people` and `variants` are those of the donors' genotypes."""
    found, basis = prepare_expression(source, people)
    lift = read_chain(source.liftover) if source.liftover else None
    aligned = align_donors(
        found.models, found.levels, found.people, basis, variants, source, target, lift
    )
    return replace(aligned, qc=found.qc + aligned.qc)
