"""Each cis variant's marginal test in a simulated eQTL study."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from twasflow.io.store import atomic
from twasflow.simulate.donors import HELD_OUT_PEOPLE, SimulatedDonors
from twasflow.simulate.founders import standardise
from twasflow.simulate.tables import write_table

GENES_PER_ROW_GROUP = 200


def marginal_tests(donors: SimulatedDonors, gene: int) -> np.ndarray:
    """Tissues x cis variants: the t statistics of linear regressions, NaN where nothing varies."""
    genotypes = donors.genotypes[donors.cis(gene), :-HELD_OUT_PEOPLE].astype(np.float32)
    observed = donors.levels(gene)[1]
    z = np.empty((len(observed), len(genotypes)), dtype=np.float32)
    for people, tissues in donors.by_size().items():
        used = genotypes[:, :people]
        squares = np.vecdot(used, used) - (used @ np.ones(people, np.float32)) ** 2 / people
        spread = np.sqrt(people * np.where(squares > 0.5, squares, np.nan))
        r = standardise(observed[tissues, :people]) @ used.T / spread
        z[tissues] = r * np.sqrt((people - 2) / (1 - r**2))
    return z


def write_eqtls(path: Path, donors: SimulatedDonors) -> None:
    """The plain table of every cis variant's test, as Parquet or, by the path's suffix, as text."""
    tables = _eqtl_tables(donors)
    if path.suffix != ".parquet":
        write_table(path, pa.concat_tables(tables).to_pandas())
        return
    first = next(tables)
    with atomic(path) as partial, pq.ParquetWriter(partial, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _eqtl_tables(donors: SimulatedDonors) -> Iterator[pa.Table]:
    sites = pa.Table.from_pandas(donors.variants.rename(columns={"id": "variant"}))
    names = pa.array(donors.expression.genes["gene_id"])
    tissue_names, sizes = pa.array(list(donors.people)), np.array(list(donors.people.values()))
    remaining = iter(np.flatnonzero(donors.measured).tolist())
    while batch := list(islice(remaining, GENES_PER_ROW_GROUP)):
        parts = []
        for gene in batch:
            z = marginal_tests(donors, gene)
            tissue, column = np.nonzero(np.isfinite(z))
            rows = np.full(len(tissue), gene), tissue, donors.cis(gene)[column], z[tissue, column]
            parts.append(rows)
        genes, tissues, variants, z = map(np.concatenate, zip(*parts, strict=True))
        of_variant = dict(zip(sites.column_names, sites.take(variants).columns, strict=True))
        of_pair = {"gene": names.take(genes), "tissue": tissue_names.take(tissues)}
        yield pa.table(of_pair | of_variant | {"z": z, "n": sizes[tissues]})
