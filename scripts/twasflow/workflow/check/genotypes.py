"""References and cohorts, and their blocks. A sample of one is described by the same files."""

import os
import shutil
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq

from twasflow.data.members import Members
from twasflow.io.genotypes.files import find_fileset
from twasflow.io.matrices import PRSCS, find_matrices, has_frequencies
from twasflow.io.matrices.index import index_matrices, write_index
from twasflow.io.matrices.read import read_triangle
from twasflow.io.store import read_json, read_qc, read_record, write_records
from twasflow.workflow.check.survey import survey_genotypes
from twasflow.workflow.check.trial import Extent, Trial
from twasflow.workflow.step import Job

# Genotypes are scanned whole if that takes so many seconds, at these bytes a second by the file's
# ending. Work is estimated and not timed, so that a check is repeatable.
SCAN_SECONDS = 4
_BYTES_A_SECOND = {".bed": 5e8, ".pgen": 1e8, ".bim": 2e7, ".pvar": 2e7, ".vcf": 3e7}
_OTHER_BYTES_A_SECOND = 3e6
_MATRIX_LISTING_BYTES = 15_000_000
_MOST_MATRIX_CELLS = 4000**2


def try_genotypes(trial: Trial, job: Job) -> None:
    source, scans, report = job.options["source"], job.needs, trial.report
    filesets = map(find_fileset, source.parts.values())
    files = [path for each in filesets for path in (each.genotypes, each.variants) if path]
    rates = (_BYTES_A_SECOND.get(Path(path).suffix, _OTHER_BYTES_A_SECOND) for path in files)
    if sum(os.path.getsize(p) / rate for p, rate in zip(files, rates, strict=True)) > SCAN_SECONDS:
        report.sampled(f"the genotypes of {source.name}")
        chromosomes = scans[0].options["chromosomes"]
        trial.extents[job.key] = survey_genotypes(source, chromosomes, report, *_paths(job))
    else:
        for scan in scans:
            with report.collecting():
                trial.run(scan, is_quiet=True)
        if trial.extent(*scans):
            trial.run(job, is_quiet=True)
            report.findings(read_qc(job.qc.path))
    if trial.extent(job):
        report.note(f"{read_json(job.manifest.path)['n_people']:,} people")
        _note_variants(trial, job)


def _note_variants(trial: Trial, job: Job) -> None:
    chrom = pq.read_table(job.variants.path, columns=["chrom"])["chrom"]
    trial.chromosomes[job.key] = found = chrom.unique().to_pylist()
    scope = "a sample of " if trial.extent(job) < Extent.SAMPLE else ""
    trial.report.note(f"{scope}{len(chrom):,} variants on chromosome {', '.join(found)}")


def try_matrices(trial: Trial, job: Job) -> None:
    source, report = job.options["source"], trial.report
    files = find_matrices(source.parts["all"], job.options["chromosomes"])
    report.note(f"{len(files):,} files of LD in {files[0].format}'s format")
    if not has_frequencies(files) and (gwas := job.options["gwas"]):
        report.note(f"no frequencies: weights per allele use those of {gwas.path}")
    # PRS-CS's files share one listing.
    sizes = [os.path.getsize(file.listing) * (file.format != PRSCS) for file in files]
    count = max(1, sum(total <= _MATRIX_LISTING_BYTES for total in accumulate(sizes)))
    if count == len(files):
        trial.run(job)
    else:
        whole = sum(file.chrom != files[count].chrom for file in files[:count])
        index = index_matrices(files[: whole or count], source.name, source.n, source.min_maf)
        # Without frequencies, any spread serves to see which weights are found.
        sd = np.nan_to_num(index.variants["sd"].to_numpy(), nan=0.5)
        variants = index.variants.drop_columns("sd").append_column("sd", [sd])
        write_index(replace(index, variants=variants), source.n, "", *_paths(job))
        trial.extents[job.key] = Extent.SOME_CHROMOSOMES if whole else Extent.FRAGMENT
    _note_variants(trial, job)

    matrices = read_json(Path(job.manifest.path).with_suffix(".matrices.json"))
    matrices.sort(key=lambda matrix: matrix["stop"] - matrix["start"])
    widths = [matrix["stop"] - matrix["start"] for matrix in matrices]
    tried = sum(cells <= _MOST_MATRIX_CELLS for cells in accumulate(w**2 for w in widths))
    for matrix, width in zip(matrices[:tried], widths, strict=False):
        read_triangle(files[0].format, matrix["path"], matrix["name"], width)
    if tried < len(matrices) or count < len(files):
        report.sampled(f"the LD of {source.name}")


def _paths(job: Job) -> tuple[str, str]:
    return job.manifest.path, job.variants.path


def try_mixture(trial: Trial, job: Job) -> None:
    extent = trial.extent(*job.needs)
    if extent is Extent.WHOLE:
        return trial.run(job)
    tables = (pq.read_table(own.variants.path, columns=["frequency"]) for own in job.needs)
    if not extent or any(pc.all(pc.is_nan(table[0])).as_py() for table in tables):
        return trial.report.left_to_run(f"finding the mixture of {job.label}")
    # Its warnings would be of variants that were not read. And one that was not measured would
    # pass for one that does not vary, so only those that all references have measured are kept.
    trial.run(job, Extent.NOTHING, is_quiet=True)
    members = read_record(path := Path(job.manifest.path).with_suffix(".members.rec"), Members)
    shared = (members.rows >= 0).all(axis=0) & ~np.isnan(members.frequencies).any(axis=0)
    write_records(path, [members.on(shared)])
    union = pq.read_table(job.variants.path)
    pq.write_table(union.filter(shared), job.variants.path)
    if shared.any():
        trial.extents[job.key] = Extent.SOME_CHROMOSOMES
        _note_variants(trial, job)


def try_blocks(trial: Trial, job: Job) -> None:
    listed = {
        Extent.NOTHING: "none",
        Extent.FRAGMENT: "none",
        Extent.SOME_CHROMOSOMES: "some chromosomes",
    }
    trial.run(job, listed=listed.get(trial.extent(*job.needs), "all"))


def try_download(trial: Trial, job: Job) -> None:
    """Published blocks are used if a run has fetched them."""
    fetched = Path(trial.settings.cachedir, "blocks", Path(job.output.path).name)
    if fetched.exists():
        Path(job.output.path).parent.mkdir(exist_ok=True)
        shutil.copyfile(fetched, job.output.path)
        trial.extents[job.key] = Extent.WHOLE
    else:
        trial.report.left_to_run(f"downloading the blocks {job.label}")


def leave_cutting(trial: Trial, job: Job) -> None:
    trial.report.left_to_run(f"cutting blocks from the LD of {job.label}")
