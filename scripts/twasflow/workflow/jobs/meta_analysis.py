"""Pool one trait's separate GWAS, each of which has been put on its own reference."""

import logging
from dataclasses import fields, replace

import numpy as np
import pyarrow.parquet as pq

from twasflow.data.gwas import GwasSummary, LostHits
from twasflow.data.members import Members
from twasflow.data.sampling import Sampling
from twasflow.harmonise.variant_ids import variant_sites
from twasflow.io.store import read_array, read_qc, read_record, write_array, write_qc, write_records
from twasflow.ld.mixture import MixtureLd, open_stored
from twasflow.methods.meta_analysis import estimates_of, plan_pooling, pool, study_on


def run(
    *,
    trait: str,
    studies: list[dict],
    manifest: str,
    variants: str,
    study_z: list[str],
    study_sampling: list[str],
    study_errors: list[str],
    study_summary: list[str],
    study_qc: list[str],
    z: str,
    sampling: str,
    summary: str,
    qc: str,
    estimates: str,
    pooling: str,
) -> None:
    """Each of `studies` has its name, its reference's place, and whether that is `on_build`."""
    table = pq.read_table(variants, columns=["chrom", "pos", "sd"])
    ld = open_stored(manifest, variants)
    members = ld.members if isinstance(ld, MixtureLd) else Members.of_one(table["sd"].to_numpy())
    summaries = [read_record(path, GwasSummary) for path in study_summary]
    scores = [
        study_on(
            members,
            own["name"],
            own["reference"],
            read_array(study_z[at]),
            read_array(study_errors[at]),
            read_record(study_sampling[at], Sampling),
            summaries[at],
        )
        for at, own in enumerate(studies)
    ]
    planned, rows = plan_pooling(scores, members.variances, variant_sites(table), trait)
    logging.info("\n".join(row.reason for row in rows if row.step == "study"))
    pooled, sampled = pool(scores, planned, members.variances)
    lost = [
        _still_lost(each.lost_hits, members.rows[own["reference"]], pooled, own["on_build"])
        for each, own in zip(summaries, studies, strict=True)
    ]
    n, n_effective = np.sum([[each.n, each.n_effective] for each in summaries], axis=0).tolist()
    write_records(summary, [GwasSummary(n, n_effective, _strongest_first(lost))])
    write_qc(qc, [*(row for path in study_qc for row in read_qc(path)), *rows])
    write_records(pooling, [planned])
    write_array(estimates, estimates_of(scores, planned, members.variances))
    write_records(sampling, [sampled])
    write_array(z, pooled)


def _still_lost(hits: LostHits, own_rows: np.ndarray, z: np.ndarray, on_build: bool) -> LostHits:
    """One study's lost hits that no other study makes good, on the trait's variants."""
    places = np.full(max(own_rows.max(), hits.row.max(initial=0)) + 2, -1)
    places[own_rows[own_rows >= 0]] = np.flatnonzero(own_rows >= 0)
    rows = places[hits.row]
    moved = replace(hits, row=rows, chrom=hits.chrom * on_build, pos=hits.pos * on_build)
    return _chosen([moved], np.flatnonzero((rows < 0) | np.isnan(z[rows])))


def _strongest_first(parts: list[LostHits]) -> LostHits:
    """Each variant once."""
    names = np.concatenate([part.variant for part in parts])
    order = np.argsort(-np.abs(np.concatenate([part.z for part in parts])), kind="stable")
    return _chosen(parts, order[np.sort(np.unique(names[order], return_index=True)[1])])


def _chosen(parts: list[LostHits], places: np.ndarray) -> LostHits:
    columns = {}
    for field in fields(LostHits):
        values = np.concatenate([getattr(part, field.name) for part in parts])[places]
        columns[field.name] = values if field.type is np.ndarray else values.tolist()
    return LostHits(**columns)
