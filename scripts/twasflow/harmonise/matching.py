"""Join the variants of a GWAS or a panel to the genotypes': by id, then by position."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twasflow.data.sites import chromosome_of, site_keys
from twasflow.errors import InputError
from twasflow.harmonise.alleles import FLIPPED, INDEL, LONE, MISSING, AlleleCodes
from twasflow.harmonise.builds import BuildEvidence
from twasflow.harmonise.known_variants import (
    N_EXAMPLES,
    KnownVariants,
    Rows,
    chunks,
    describe,
)
from twasflow.harmonise.orientation import (
    AT_LIFTED,
    AT_SITE,
    BY_ID,
    DROPPED_FOR,
    OTHER_NAME,
    REVERSED,
    SAME_NAME,
    AllelePairs,
    orient,
)
from twasflow.harmonise.variant_ids import (
    RS_LIMIT,
    fold_ids,
    id_keys,
    spelled_ids,
    spelled_order,
    text_array,
    to_numpy,
)
from twasflow.qc import QcRow

# Site keys to site keys on another build (0 where there is none), and where the strand turns.
Lift = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

# By chance, half of all pairs of SNPs have alleles that fit.
_ALLELES_FIT_BY_ID = 0.6
_ENOUGH_TO_JUDGE_ALLELES = 50


@dataclass(frozen=True)
class Matches:
    """One entry for each row of the file. Several may have the same `row`."""

    # The row of the genotypes' variants, or -1.
    row: np.ndarray
    # 1 where both have the same effect allele, else -1.
    sign: np.ndarray
    qc: list[QcRow]
    # What was found about the build and the strand.
    notes: list[str]
    # A sentence with a few variants from each side, for a message about poor overlap.
    examples: str
    # A row's place in `reasons`, or -1 if it is matched.
    fate: np.ndarray
    reasons: list[str]
    # The file's site keys on the genotypes' build; None if its positions were of no use.
    to_genotypes: Callable[[np.ndarray], np.ndarray] | None


@dataclass(frozen=True)
class _Query:
    """A chunk of the file, as numbers."""

    chrom: np.ndarray
    site: np.ndarray
    alleles: AlleleCodes
    frequency: np.ndarray
    id_rows: np.ndarray
    id_keys: np.ndarray
    has_rsid: np.ndarray
    spelled_order: np.ndarray


class Matcher:
    """Takes a file in batches and keeps a few bytes for each candidate pair.

    Batches have the columns variant, chrom (1 to 23), pos, effect_allele, other_allele and
    frequency, with nulls allowed. `label` names the file, and `build` is the genotypes'.
    """

    def __init__(
        self, known: KnownVariants, label: str, lift: Lift | None = None, build: str | None = None
    ) -> None:
        self._known = known
        self._label, self._lift, self._build = label, lift, build
        readings = [AT_SITE, AT_LIFTED] if lift else [AT_SITE]
        self._evidence = {bit: BuildEvidence(self._known.per_chromosome) for bit in readings}
        self._id_hit, self._id_fits = np.zeros((2, self._known.count), bool)
        self._pairs = [AllelePairs(*(np.empty(0, kind) for kind in ("i4", "i4", "u2", "f2")))]
        # For each row: the bits of the joins that found a variant, whatever its alleles.
        self._found = [np.empty(0, np.uint8)]
        self._count = self._with_ids = 0
        self._examples: list[str] = []

    def add(self, batch: Rows) -> None:
        for chunk in chunks(batch):
            self._add_chunk(self._encode(chunk))
            self._count += len(chunk)

    def _encode(self, chunk: Rows) -> _Query:
        book = self._known.book
        ids = fold_ids(chunk["variant"])
        chrom = to_numpy(chunk["chrom"].cast(pa.int8()).fill_null(0)).copy()
        pos = to_numpy(chunk["pos"].cast(pa.int32()).fill_null(0)).copy()
        effect = book.encode(text_array(chunk["effect_allele"]))
        other = book.encode(text_array(chunk["other_allele"]))

        lacking = np.flatnonzero((chrom == 0) | (pos <= 0) | (other == MISSING))
        lacking = lacking[to_numpy(pc.match_substring(ids.take(lacking), ":"))]
        if len(lacking):
            spelled = spelled_ids(ids.take(lacking))
            chrom[lacking] = np.where(chrom[lacking] == 0, spelled.chrom, chrom[lacking])
            pos[lacking] = np.where(pos[lacking] <= 0, spelled.pos, pos[lacking])
            lone = other[lacking] == MISSING
            first = book.encode(spelled.first_allele.filter(lone))
            second = book.encode(spelled.second_allele.filter(lone))
            given = effect[lacking[lone]]
            other[lacking[lone]] = np.select([given == first, given == second], [second, first])

        site = site_keys(chrom, pos)
        shown = chunk["variant"][: N_EXAMPLES - len(self._examples)].to_pylist()
        self._examples += map(describe, shown, site[:N_EXAMPLES].tolist())
        rows, keys = id_keys(ids, names=self._known.has_names)
        has_rsid = np.zeros(len(chunk), bool)
        has_rsid[rows[keys < RS_LIMIT]] = True
        alleles = AlleleCodes(effect, other)
        frequency = to_numpy(chunk["frequency"].cast(pa.float64())).clip(-1, 2).astype(np.float16)
        order = spelled_order(ids, book.is_indel(alleles))
        return _Query(chrom, site, alleles, frequency, rows, keys, has_rsid, order)

    def _add_chunk(self, query: _Query) -> None:
        known = self._known
        found = np.zeros(len(query.site), np.uint8)
        readings = {AT_SITE: (query.site, np.zeros(len(found), bool))}
        if self._lift:
            readings[AT_LIFTED] = self._lift(query.site)

        asked, row = known.by_id(query.id_keys)
        # In the file's order, which is usually the genotypes'; a cell's ids may repeat a pair.
        packed = np.sort(query.id_rows[asked].astype(np.int64) << 32 | row)
        packed = packed[np.diff(packed, prepend=-1) != 0]
        at, row = packed >> 32, packed & 0xFFFFFFFF
        there = known.site[row]
        possible = (query.chrom[at] == 0) | (query.chrom[at] == chromosome_of(there))
        at, row, there = at[possible], row[possible], there[possible]
        fits, bits = known.book.relate(query.alleles.take(at), known.alleles.take(row))
        self._with_ids += len(query.id_rows)
        found[at] = BY_ID
        unjoined = np.ones(len(found), bool)
        unjoined[at[fits]] = False
        self._id_hit[row[fits | unjoined[at]]] = True
        at, row, there, bits = at[fits], row[fits], there[fits], bits[fits] | BY_ID
        self._id_fits[row] = True
        for reading, (sites, reverse) in readings.items():
            in_place = sites[at] == there
            self._evidence[reading].id_placed[row[query.site[at] > 0]] = True
            self._evidence[reading].id_in_place[row[in_place]] = True
            bits |= in_place * reading | reverse[at] * REVERSED
        self._keep(query, at, row, bits)

        rest = np.flatnonzero(unjoined & (query.site > 0))
        for reading, (sites, reverse) in readings.items():
            evidence = self._evidence[reading]
            evidence.count_sites(sites)
            asked, row = known.by_site(sites[rest])
            at = rest[asked]
            fits, bits = known.book.relate(query.alleles.take(at), known.alleles.take(row))
            indel = np.flatnonzero(bits & INDEL)
            # On the minus strand an indel starts at another base, which a chain does not give.
            fits[indel] &= ~reverse[at[indel]]
            bits[indel] |= self._names(query, at[indel], row[indel])
            bits |= reading | reverse[at] * REVERSED
            found[at] |= np.uint8(reading)
            # A lone allele fits any SNP once it is flipped, which says nothing about the build.
            telling = fits & (bits & (LONE | FLIPPED) != LONE | FLIPPED)
            explained = np.zeros(len(found), bool)
            explained[at[telling]] = True
            evidence.site_hit[row[telling | ~explained[at]]] = True
            evidence.site_fits[row[telling]] = True
            self._keep(query, at[fits], row[fits], bits[fits])
        self._found.append(found)

    def _names(self, query: _Query, at: np.ndarray, row: np.ndarray) -> np.ndarray:
        """What the ids say of indels that only their position joins."""
        order = query.spelled_order[at] * self._known.spelled_order[row]
        renamed = query.has_rsid[at] & self._known.has_rsid[row]
        return (order > 0) * SAME_NAME | (renamed | (order < 0)) * OTHER_NAME

    def _keep(self, query: _Query, at: np.ndarray, row: np.ndarray, bits: np.ndarray) -> None:
        number = (at + self._count).astype(np.int32)
        self._pairs.append(AllelePairs(number, row.astype(np.int32), bits, query.frequency[at]))

    def finish(self, counted: np.ndarray | None = None) -> Matches:
        """Judge the build and the strand over all rows. Call it once.

        `counted` marks the rows that the counts are to be of, if not all.
        """
        examples = (
            f"Its variants include {', '.join(self._examples) or 'none'}; "
            f"the genotypes' include {', '.join(self._known.examples) or 'none'}."
        )
        self._check_alleles()
        reading, build_note = self._judge_build(examples)
        pairs = self._pairs_under(reading)
        orientation = orient(pairs, self._known.frequency, self._count)

        kept = orientation.dropped_for == 0
        row, sign = np.full(self._count, -1, np.int32), np.ones(self._count, np.int8)
        row[pairs.query[kept]] = pairs.row[kept]
        sign[pairs.query[kept & orientation.swapped]] = -1

        absent = "not in the genotypes"
        if not reading and self._evidence[AT_SITE].possible:
            absent = "no id shared with the genotypes, and positions on another build"
        reasons = {"in_genotypes": absent, "alleles": "alleles differ from the genotypes'"}
        fate = (np.concatenate(self._found) & np.uint8(BY_ID | reading) != 0).astype(np.int8)
        np.maximum.at(fate, pairs.query[~kept], orientation.dropped_for[~kept] + 1)
        fate[row >= 0] = -1
        fates = fate if counted is None else fate[counted]
        qc, left = [], len(fates)
        for code, (step, reason) in enumerate((reasons | DROPPED_FOR).items()):
            dropped = int(np.count_nonzero(fates == code))
            left -= dropped
            if dropped or step in reasons:
                qc.append(QcRow(self._label, step, left, dropped, reason, "variants"))
        matched = f"{left:,} of {len(fates):,} variants match the genotypes'"
        notes, lift = [matched, build_note, orientation.note], self._lift

        def place(sites: np.ndarray) -> np.ndarray:
            return lift(sites)[0] if lift and reading == AT_LIFTED else sites

        texts = list((reasons | DROPPED_FOR).values())
        return Matches(row, sign, qc, notes, examples, fate, texts, place if reading else None)

    def _check_alleles(self) -> None:
        shared, fit = np.count_nonzero(self._id_hit), np.count_nonzero(self._id_fits)
        if shared >= _ENOUGH_TO_JUDGE_ALLELES and fit < _ALLELES_FIT_BY_ID * shared:
            raise InputError(
                f"{self._label}: the alleles match the genotypes' at only {fit:,} of the "
                f"{shared:,} variants whose ids they share. Check that its effect and other "
                "alleles are the right columns, written as bases, and belong to these ids."
            )

    def _judge_build(self, examples: str) -> tuple[np.uint16, str]:
        """The reading of the positions that fits the genotypes (0 for none), and why."""
        written = self._evidence[AT_SITE]
        target = f"the genotypes' build{f' ({self._build})' if self._build else ''}"
        agreeing = [bit for bit, evidence in self._evidence.items() if evidence.agrees()]
        if agreeing:
            best = max(agreeing, key=lambda bit: self._evidence[bit].support)
            how = "lifted to" if best == AT_LIFTED else "on"
            return best, f"positions are {how} {target}: {self._evidence[best].describe()}"
        if not written.possible:
            return np.uint16(0), "no positions on the genotypes' chromosomes: joined by id"

        mismatch = f"positions are not on {target}: {written.describe()}"
        if self._lift:
            mismatch += f"; after liftover, {self._evidence[AT_LIFTED].describe()}"
        joined = np.count_nonzero(self._id_fits)
        mostly_ids = min(self._with_ids / self._count, self._known.share_with_ids) >= 0.5
        if joined >= written.possible / 2 or (joined and mostly_ids):
            return np.uint16(0), f"{mismatch}; joined by id alone"
        marked = re.search(r"_b(3[78])\b", self._examples[0])
        fix = "Check the direction of its" if self._lift else "If it is on another build, give a"
        raise InputError(
            f"{self._label}: hardly any overlap with the genotypes. Its {mismatch}, and too few "
            f"rsIDs are shared to do without positions. "
            f"{f'Its ids say GRCh{marked[1]}. ' if marked else ''}{examples} "
            f"{fix} `liftover:` chain file to {self._build or 'their build'}, "
            "or use files with rsIDs or on one build."
        )

    def _pairs_under(self, reading: np.uint16) -> AllelePairs:
        unused = (AT_SITE | AT_LIFTED) & ~reading | (0 if reading == AT_LIFTED else REVERSED)
        parts = []
        while self._pairs:
            part = self._pairs.pop()
            parts.append(part.take(part.has(BY_ID | reading)))
        return AllelePairs(
            np.concatenate([part.query for part in parts]),
            np.concatenate([part.row for part in parts]),
            np.concatenate([part.bits for part in parts]) & ~unused,
            np.concatenate([part.frequency for part in parts]),
        )


def match_variants(
    query: pa.Table,
    known: KnownVariants,
    label: str,
    lift: Lift | None = None,
    build: str | None = None,
) -> Matches:
    matcher = Matcher(known, label, lift, build)
    matcher.add(query)
    return matcher.finish()
