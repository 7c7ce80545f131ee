"""Panels: each file is aligned to a set of genotypes, and a panel's files fine-mapped together."""

from dataclasses import dataclass
from functools import partial

from twasflow.io.patterns import pattern_files
from twasflow.io.weights import panel_files
from twasflow.methods.eqtls.prior import EqtlSettings
from twasflow.settings import PanelFile
from twasflow.workflow import costs
from twasflow.workflow.step import Input, Job, Options, inputs, step
from twasflow.workflow.steps.genotypes import GenotypeSet


@dataclass(frozen=True)
class PlacedPanel:
    """A panel on its `home`: the genotypes on which it is aligned and fine-mapped."""

    files: list[PanelFile]
    home: GenotypeSet
    # For each of the files.
    aligned: list[Job]
    # Of a panel of expression.
    donors: GenotypeSet | None


def aligned_files(*panels: PlacedPanel) -> Options:
    jobs = [job for panel in panels for job in panel.aligned]
    return {
        "panel_models": [job.models for job in jobs],
        "panel_weights": [job.weights for job in jobs],
        "panel_values": [job.model_values for job in jobs],
    }


def panel_inputs(file: PanelFile, chromosomes: list[str]) -> list[Input]:
    own = Input(file.kind, file.weights, partial(panel_files, file, chromosomes))
    return [own, *inputs(file.kind, *file.companions)]


@step(costs.import_panel, {"output": "panel.npz"})
def import_panel(file: PanelFile, chromosomes: list[str]) -> Options:
    """Read one file of prediction models."""
    return {"source": file, "chromosomes": chromosomes, "reads": panel_inputs(file, chromosomes)}


@step(costs.align_panel, "models.parquet weights.npz model_values.npy qc.json")
def align_panel(
    file: PanelFile,
    home: GenotypeSet,
    chromosomes: list[str],
    imported: Job | None,
    donors: GenotypeSet | None,
) -> Options:
    """Put a panel's weights, eQTL tests or donors on the genotypes' variants and alleles."""
    options: Options = {
        "source": file,
        "variants": home.job.variants,
        "build": home.source.build,
        "chromosomes": chromosomes,
    }
    if file.kind == "weights":
        assert imported
        return options | {"panel": imported.output}
    # A QTL study is too large to keep, and is read for each use.
    options["reads"] = panel_inputs(file, chromosomes)
    if donors:
        options |= {
            "donors": donors.job.manifest,
            "donor_variants": donors.job.variants,
            "cohort": home.job.manifest if home.source.is_tested else None,
            "people_in": inputs(file.kind, *pattern_files(file.weights), file.covariates),
        }
    return options


def _fine_mapping(panel: PlacedPanel, genes: Input | None) -> Options:
    return {
        **panel.home.files,
        **aligned_files(panel),
        "donors": panel.donors and panel.donors.job.manifest,
        "genes": genes,
        "constants": EqtlSettings(),
    }


@step(costs.fit_eqtls, "eqtl_prior.json")
def eqtl_prior(panel: PlacedPanel, genes: Input | None) -> Options:
    """Learn the sizes, distances and sharing of a panel's eQTLs from a sample of its genes."""
    return _fine_mapping(panel, genes)


@step(costs.fit_eqtls, "fits.{pack}.rec")
def fit_eqtls(panel: PlacedPanel, genes: Input | None, prior: Job, n_packs: int) -> Options:
    """Fine-map a pack of a panel's genes across its tissues, and train weights if it has none."""
    return _fine_mapping(panel, genes) | prior.outputs | {"packs": n_packs, "n_packs": n_packs}


@step(costs.fit_eqtls, "eqtl_prior.json fits.rec")
def fit_panel(panel: PlacedPanel, genes: Input | None) -> Options:
    """Learn the prior of a small panel's eQTLs and fine-map them, in one job."""
    return _fine_mapping(panel, genes)


@step(costs.windows, {"output": "{outdir}/{job}.tsv.gz"})
def weights_used(panel: PlacedPanel, fitted: Job, genes: Input | None, trained: bool) -> Options:
    """List the variants and weights that each model has, as used or as trained."""
    return {
        **aligned_files(panel),
        "variants": panel.home.job.variants,
        "fits": [] if panel.files[0].kind == "weights" else fitted.fits.of_all_packs(),
        "trained": trained,
        "genes": genes if trained else None,
    }
