"""Every path in the cache."""

import itertools
import os
import re
from collections.abc import Iterable
from typing import Any

from twasflow.io.seals import COMPLETE

# The first two parts of a path name an entry, which `twasflow clean` keeps or removes.
FILES = {
    "stamp": "stamps/{source}/{state}",
    "published_blocks": "blocks/{name}.{build}.bed",
    # A reference or a cohort. What is named after the manifest lies beside it, as the LD does.
    "scan": "genotypes/{genotypes}/scans/{part}.json",
    "manifest": "genotypes/{genotypes}/manifest.json",
    "variants": "genotypes/{genotypes}/variants.parquet",
    "genotypes_qc": "genotypes/{genotypes}/qc.json",
    "cut_blocks": "genotypes/{genotypes}/blocks.bed",
    # A cohort's relatives and ancestry.
    "markers": "genotypes/{genotypes}/markers.rec",
    "planes": "genotypes/{genotypes}/markers.npy",
    "pairs": "genotypes/{genotypes}/kinship/{share}.{shares}.rec",
    "structure": "structures/{structure}/structure.rec",
    # A panel's file, and the same on a set of genotypes.
    "panel": "panels/{panel}.npz",
    "panel_models": "aligned/{genotypes}.{panel}/models.parquet",
    "panel_weights": "aligned/{genotypes}.{panel}/weights.npz",
    "panel_values": "aligned/{genotypes}.{panel}/values.npy",
    "panel_qc": "aligned/{genotypes}.{panel}/qc.json",
    # All the files of a panel, fine-mapped on a set of genotypes.
    "eqtl_prior": "eqtls/{genotypes}.{fitting}/prior.json",
    "eqtl_fits": "eqtls/{genotypes}.{fitting}/{gene_pack}.rec",
    # Genotypes, blocks and panels together.
    "models": "designs/{design}/models.parquet",
    "block_table": "designs/{design}/blocks.parquet",
    "tissues": "designs/{design}/tissues.json",
    "gene_table": "designs/{design}/genes.parquet",
    "heavy": "designs/{design}/heavy.parquet",
    "transfers": "designs/{design}/transfers.rec",
    "design_qc": "designs/{design}/qc.json",
    "design_checksums": "designs/{design}/checksums.json",
    "packs": "designs/{design}/packs",
    "windows": "designs/{design}/packs/{pack}.rec",
    "thinning": "designs/{design}/thinning/{pack}.rec",
    # A source of z-scores. `studies` is "sumstats" or "cohorts".
    "z": "{studies}/{study}/z.npy",
    "study_qc": "{studies}/{study}/qc.json",
    "study_checksums": "{studies}/{study}/checksums.json",
    "gwas_summary": "sumstats/{study}/summary.rec",
    "sampling": "sumstats/{study}/sampling.rec",
    "errors": "sumstats/{study}/errors.npy",
    # A meta-analysis of other such sources.
    "pooling": "sumstats/{study}/pooling.rec",
    "estimates": "sumstats/{study}/estimates.npy",
    "outcome": "cohorts/{study}/outcome.rec",
    "null": "cohorts/{study}/null.rec",
    "people_qc": "cohorts/{study}/people.qc.json",
    "scores": "cohorts/{study}/scores/{pack}.rec",
    "information": "cohorts/{study}/information.npy",
    "gwas": "cohorts/{study}/gwas.tsv.gz",
    # A study in a design.
    "null_scores": "traits/{analysis}/linearised/{pack}.null.rec",
    "fitted_scores": "traits/{analysis}/linearised/{pack}.fitted.rec",
    "twas": "traits/{analysis}/twas/{pack}.rec",
    "imputations": "traits/{analysis}/twas/{pack}.imputation.rec",
    "backgrounds": "traits/{analysis}/twas/{pack}.background.rec",
    "fits": "traits/{analysis}/{method}/{options}/{pack}.rec",
    "posteriors": "traits/{analysis}/{method}/{options}/{priors}/posteriors.rec",
    "priors": "traits/{analysis}/{method}/{options}/{priors}/priors.json",
    # The annotation, gene sets and coding variants.
    "gene_inputs": "genes/{annotation}/inputs",
    # A trait's tables with their types and row numbers, as NAME.parquet: those of expression, and
    # those of the gene step.
    "frames": "tables/{outdir}.{trait}/frames",
    "gene_frames": "tables/{outdir}.{trait}/genes",
}
_KEY = re.compile(r"\{(\w+)\}")
FOLDERS = {"sumstats", *(path.split("/")[0] for path in FILES.values())} - {"{studies}"}


def folder_in(cache: str, path: str | os.PathLike) -> str | None:
    """Which of the cache's FOLDERS holds the path. Other files may lie beside those."""
    folder = os.path.relpath(path, cache).split(os.sep)[0]
    return folder if folder in FOLDERS else None


def whole(folder: str | os.PathLike) -> str:
    """What a rule names in place of a folder that one job fills. Its step is given the folder."""
    return f"{folder}/{COMPLETE}"


class Paths:
    """Each name in FILES is an attribute.

    A key that is not given stays a wildcard. A key that is given as a list gives a list of paths.
    """

    def __init__(self, cache: str, **keys: str | int | Iterable[str | int]) -> None:
        self.cache, self._keys = cache, keys

    def where(self, **keys: Any) -> "Paths":
        return Paths(self.cache, **self._keys | keys)

    def __getattr__(self, name: str) -> Any:
        if name not in FILES:
            raise AttributeError(name)
        values = {key: self._keys.get(key, f"{{{key}}}") for key in _KEY.findall(FILES[name])}
        choices = [[v] if isinstance(v, str | int) else v for v in values.values()]
        paths = [
            f"{self.cache}/{FILES[name].format_map(dict(zip(values, chosen, strict=True)))}"
            for chosen in itertools.product(*choices)
        ]
        return paths[0] if all(isinstance(v, str | int) for v in values.values()) else paths

    def named(self, *names: str, **renamed: str) -> dict[str, Any]:
        """The paths as a job's arguments."""
        wanted = {name: name for name in names} | renamed
        return {argument: getattr(self, name) for argument, name in wanted.items()}
