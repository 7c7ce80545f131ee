"""Fit a cohort trait on its covariates. Both outputs hold people's data and stay in the cache."""

import logging

import numpy as np

from twasflow.cohort.probit import Outcome, design_matrix, fit_null
from twasflow.errors import InputError
from twasflow.io.genotypes import Genotypes
from twasflow.io.phenotypes.read import read_phenotype
from twasflow.io.store import write_qc, write_records
from twasflow.settings import PhenotypeSource

# With less of the trait's variance left than this, a covariate is the trait in another form.
_LEAST_UNEXPLAINED = 1e-3


def run(*, source: PhenotypeSource, manifest: str, outcome: str, null: str, qc: str) -> None:
    genotypes = Genotypes(manifest)
    phenotype = read_phenotype(source, genotypes.people)
    design = design_matrix(phenotype.covariates)
    people = Outcome(genotypes.n_people, phenotype.rows, phenotype.values, phenotype.binary, design)
    try:
        model = fit_null(people)
        information = np.square(model.root_weights[people.rows], dtype=float).mean()
        variance = people.values.var()
        unexplained = information / variance if people.binary else 1 / (information * variance)
    except ArithmeticError:
        unexplained = 0
    if not unexplained > _LEAST_UNEXPLAINED:
        raise InputError(
            f"{source.path}: the covariates ({', '.join(source.covariates)}) predict "
            f"{source.phenotype} almost perfectly. Leave out the one that is derived from it."
        )
    for row in phenotype.qc:
        logging.info("%s: kept %d, dropped %d (%s)", row.step, row.kept, row.dropped, row.reason)
    write_records(outcome, [people])
    write_records(null, [model])
    write_qc(qc, phenotype.qc)
