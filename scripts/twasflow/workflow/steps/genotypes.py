"""A reference's or cohort's people and variants, and a cohort's relatives and ancestry."""

from dataclasses import dataclass, field

from twasflow.io.genotypes import genotype_files
from twasflow.settings import GenotypeSource, StructureSettings, SumstatsSource
from twasflow.workflow import costs
from twasflow.workflow.step import Job, Options, inputs, step

# Every source of LD is described by the same files.
_DESCRIPTION = "manifest.json variants.parquet qc.json"


@dataclass(frozen=True)
class GenotypeSet:
    """Genotypes, LD matrices or a mixture of them, and the job that describes them."""

    source: GenotypeSource
    job: Job
    # Of the user's files, in bytes.
    size: int
    members: list["GenotypeSet"] = field(default_factory=list)

    @property
    def files(self) -> Options:
        return {"manifest": self.job.manifest, "variants": self.job.variants}


@step(costs.scan_genotypes, {"output": "scan.json"})
def scan_genotypes(source: GenotypeSource, part: str, chromosomes: list[str], role: str) -> Options:
    """Choose the people of one genotype file, and measure its variants among them."""
    files = inputs(role, *genotype_files(source.parts[part]), *source.samples, *source.exclude)
    return {"source": source, "part": part, "chromosomes": chromosomes, "people_in": files}


@step(costs.variants, _DESCRIPTION)
def variants(source: GenotypeSource, scans: list[Job]) -> Options:
    """Filter the variants, and number them along the genome."""
    return {"source": source, "parts": [scan.output for scan in scans]}


@step(costs.list_matrices, _DESCRIPTION)
def list_matrices(
    source: GenotypeSource, files: list[str], gwas: SumstatsSource | None, chromosomes: list[str]
) -> Options:
    """List the variants of a reference that has LD matrices in place of genotypes."""
    of_frequencies = [gwas.path, gwas.liftover] if gwas else []
    return {
        "source": source,
        "gwas": gwas,
        "chromosomes": chromosomes,
        "reads": inputs("genotypes", *files, *of_frequencies),
    }


@step(costs.by_input(mb=(1200, 12), minutes=(10, 0.05)), _DESCRIPTION)
def mix_references(members: list[GenotypeSet]) -> Options:
    """Join the variants of the references that make up a meta-analysis."""
    return {
        "names": [each.source.name for each in members],
        "manifests": [each.job.manifest for each in members],
        "tables": [each.job.variants for each in members],
        "filters": [each.job.qc for each in members],
    }


@step(costs.markers, "markers.rec planes.npy", priority=10)
def markers(cohort: GenotypeSet) -> Options:
    """Choose common variants in little LD, and pack their genotypes as bits."""
    return cohort.files


@step(costs.kinship, "pairs.{pack}.rec", priority=10)
def kinship(chosen: Job, n_packs: int) -> Options:
    """Look for relatives, in shares of the pairs of people."""
    shares = {"packs": n_packs, "n_packs": n_packs}
    return chosen.outputs | shares | {"also_check": chosen.options["manifest"]}


@step(costs.structure, "structure.rec", priority=10)
def structure(
    cohort: GenotypeSet, settings: StructureSettings, chosen: Job, search: Job
) -> Options:
    """Gather the relatives, and compute the principal components without them."""
    return {
        "source": cohort.source,
        "settings": settings,
        "manifest": cohort.job.manifest,
        "people_in": inputs("trait", *settings.kinship),
        **(chosen.outputs if settings.needs_markers else {}),
        **({"pairs": search.pairs.of_all_packs()} if settings.searches else {}),
    }
