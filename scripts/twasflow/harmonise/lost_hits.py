"""Follow a GWAS's hits through matching and filtering, so that none is lost unseen."""

import numpy as np
import pyarrow as pa

from twasflow.data.gwas import HIT_Z, LostHits
from twasflow.data.sites import chromosome_of, position_of, site_keys
from twasflow.harmonise.known_variants import KnownVariants, describe
from twasflow.harmonise.matching import Matches
from twasflow.qc import QcRow, warning

LOCUS_BASES = 250_000
# The position of one row in so many is kept, to learn how the file's build is shifted.
_STRIDE = 8
_NAMED = 5


class HitTracker:
    """Takes the same batches as the matcher, with z. Their rows are numbered as it numbers them."""

    def __init__(self) -> None:
        self._count = 0
        self._hits: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        self._ids: list[str | None] = []
        self._landmarks: list[np.ndarray] = []

    def add(self, table: pa.Table) -> None:
        z = table["z"].to_numpy()
        sites = site_keys(*(table[name].fill_null(0).to_numpy() for name in ("chrom", "pos")))
        hits = np.flatnonzero(np.abs(z) > HIT_Z)
        self._hits.append((hits + self._count, sites[hits], z[hits]))
        self._ids += table["variant"].take(hits).to_pylist()
        self._landmarks.append(sites[-self._count % _STRIDE :: _STRIDE].copy())
        self._count += len(table)

    @property
    def rows(self) -> np.ndarray:
        return np.concatenate([rows for rows, _, _ in self._hits])

    def lost(
        self, matches: Matches, reasons: list[str], known: KnownVariants, kept_z: np.ndarray
    ) -> LostHits:
        """`reasons` says why each of `rows` would be lost. `kept_z` is by the genotypes' rows."""
        rows, written, z = map(np.concatenate, zip(*self._hits, strict=True))
        row = matches.row[rows]
        sites = np.where(row >= 0, known.site[row], self._moved(written, matches, known))
        lost = np.where(
            row >= 0, np.isnan(kept_z[row]), known.per_chromosome[chromosome_of(written)] > 0
        )
        # A row without a position may be anywhere.
        lost |= (row < 0) & (written == 0)
        at = np.flatnonzero(lost)
        at = at[np.argsort(sites[at], kind="stable")]
        sites, size = sites[at], np.abs(z[at])
        near = _strongest_near(sites, known.site, np.nan_to_num(np.abs(kept_z)))
        near[sites == 0] = np.nan
        leads = (size > near) & (size >= _strongest_near(sites, sites, size))
        order = np.argsort(-size, kind="stable")
        at, sites = at[order], sites[order]
        return LostHits(
            variant=[self._ids[hit] or describe(None, int(written[hit])) for hit in at],
            chrom=chromosome_of(sites).astype(np.int8),
            pos=position_of(sites).astype(np.int32),
            row=row[at],
            z=z[at],
            reason=[reasons[hit] for hit in at],
            leads=leads[order],
            kept_z=near[order],
        )

    def _moved(self, sites: np.ndarray, matches: Matches, known: KnownVariants) -> np.ndarray:
        if matches.to_genotypes:
            return matches.to_genotypes(sites)
        theirs, rows = np.concatenate(self._landmarks), matches.row[::_STRIDE]
        shared = np.flatnonzero((rows >= 0) & (theirs > 0))
        if not len(shared):
            return np.zeros_like(sites)
        shared = shared[np.argsort(theirs[shared])]
        theirs, ours = theirs[shared], known.site[rows[shared]]
        nearest = np.searchsorted((theirs[1:] + theirs[:-1]) // 2, sites)
        # A midpoint between two chromosomes lies far beyond the end of the first.
        gap = sites - theirs[nearest]
        moved = ours[nearest] + gap
        return moved * (
            (np.abs(gap) <= LOCUS_BASES) & (chromosome_of(moved) == chromosome_of(sites))
        )


def _strongest_near(sites: np.ndarray, others: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Both lists of sites are sorted."""
    if not len(sites):
        return np.empty(0)
    bounds = np.searchsorted(others, sites[:, None] + [-LOCUS_BASES, LOCUS_BASES + 1])
    strongest = np.maximum.reduceat(np.append(size, 0), bounds.ravel())[::2]
    return np.where(bounds[:, 0] < bounds[:, 1], strongest, 0.0)


def lost_hit_rows(hits: LostHits, label: str) -> list[QcRow]:
    """A dense GWAS has many hits that the genotypes lack. Warn only where a locus's lead was
    there to be used, or where no hit is left in its place."""
    grave = hits.leads & ((hits.row >= 0) | (hits.kept_z <= HIT_Z))
    rows = []
    for which, what in (
        (grave, "the strongest variant of a locus was lost, and its gene may be missed"),
        (hits.leads & ~grave, "a weaker hit stands in for the strongest variant of a locus"),
    ):
        if not (at := np.flatnonzero(which)).size:
            continue
        sites = site_keys(hits.chrom, hits.pos)
        named = "; ".join(
            f"{describe(hits.variant[hit], int(sites[hit]))}, with |z| = {abs(hits.z[hit]):.1f} "
            f"where the best kept has {hits.kept_z[hit]:.1f} ({hits.reason[hit]})"
            for hit in at[:_NAMED]
        )
        more = f"; and {len(at) - _NAMED:,} more" * (len(at) > _NAMED)
        text = f"{what}: {named}{more}."
        note = QcRow(label, "lost hits", len(at), 0, text, "loci")
        rows.append(warning(label, text, len(at), "loci") if which is grave else note)
    return rows
