"""Fit a cohort trait on its covariates. Both outputs hold people's data and stay in the cache."""

from twasflow.cohort.structure import Structure
from twasflow.cohort.trait import prepare_trait
from twasflow.io.genotypes import Genotypes
from twasflow.io.phenotypes.read import read_phenotype
from twasflow.io.qtl.donors import trained_in
from twasflow.io.store import read_record, write_qc, write_records
from twasflow.settings import PhenotypeSource


def run(
    *,
    source: PhenotypeSource,
    manifest: str,
    structure: str,
    expression: list[str],
    donors: list[str],
    outcome: str,
    null: str,
    qc: str,
) -> None:
    """For each of the trait's files of `expression`, `donors` has its genotypes' manifest."""
    genotypes = Genotypes(manifest)
    panels = zip(expression, (Genotypes(each).people for each in donors), strict=True)
    trained = trained_in(panels, genotypes.people)
    phenotype = read_phenotype(source, genotypes.people)
    trait = prepare_trait(
        source, phenotype, read_record(structure, Structure), genotypes.n_people, trained
    )
    write_records(outcome, [trait.people])
    write_records(null, [trait.null])
    write_qc(qc, trait.qc)
