"""Put a QTL study's tests, or its donors' variants, on the genotypes' variants and alleles."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twasflow.data.associations import QtlTests
from twasflow.data.chromosomes import chromosome_number
from twasflow.data.guides import Guides
from twasflow.data.gwas import HIT_Z
from twasflow.data.panel import (
    NO_CHROMOSOME,
    NO_VARIANTS,
    OK,
    REASONS,
    AlignedPanel,
    Model,
    common_fault,
    heavy_table,
)
from twasflow.data.qtl import CIS_BASES, NEAR_CIS_BASES, Donors
from twasflow.data.sites import chromosome_of, position_of, site_keys
from twasflow.data.tissues import tissue_key
from twasflow.errors import InputError
from twasflow.harmonise.alignment import check_testable, model_table, variant_guides, with_counts
from twasflow.harmonise.cis import FAR_BASES, WIDE_BASES, judge_unplaced, within
from twasflow.harmonise.gwas_alignment import (
    FAR_FREQUENCY,
    Frequencies,
    check_frequencies,
    judge_direction,
)
from twasflow.harmonise.known_variants import KnownVariants
from twasflow.harmonise.matching import Lift, Matches, match_variants
from twasflow.harmonise.variant_ids import RS_LIMIT, chromosome_numbers, fold_ids, id_keys, to_numpy
from twasflow.qc import QcRow, refuse_if_contradicted, warning
from twasflow.settings import PanelFile

# In a meta-analysis, a variant from far fewer donors would pass for a weaker eQTL, or a second.
_LEAST_N_SHARE = 0.7
# Only a frequency this far from a half tells which allele it is for.
_TELLING_FREQUENCY = 0.15
_MIRRORED = 0.75
_ENOUGH_VARIANTS = 100


@dataclass(frozen=True)
class Target:
    """The genotypes that a panel is to be used on."""

    known: KnownVariants
    build: str
    chromosomes: list[str]


def _match_tests(tests: QtlTests, target: Target, label: str, lift: Lift | None) -> Matches:
    """The frequencies and the effect allele are judged as a GWAS's are."""
    variants, known = tests.variants, target.known
    has_alleles = pc.any(pc.not_equal(variants["effect_allele"], "")).as_py()
    genotypes = Frequencies(
        known.frequency.astype(np.float32), np.broadcast_to(np.inf, known.count)
    )
    for given in (variants["frequency"], pa.nulls(len(variants), pa.float32())):
        query = variants.drop_columns("frequency").append_column("frequency", given)
        if has_alleles:
            matches = match_variants(query, known, label, lift, target.build)
        else:
            matches = _match_without_alleles(query, known, label)
        at = np.flatnonzero(matches.row >= 0)
        ours = genotypes.of(matches.row[at], matches.sign[at])
        frequency = check_frequencies(to_numpy(variants["frequency"])[at], ours, label)
        if not frequency.misleading:
            break
    matches.row[at[frequency.far]] = -1
    far, reason = int(frequency.far.sum()), f"over {FAR_FREQUENCY} from the genotypes' frequency"
    qc = [*matches.qc, QcRow(label, "frequency", len(at) - far, far, reason, "variants")]
    if has_alleles:
        qc += judge_direction(label, tests.doubt, frequency)
    elif not frequency.confirms:
        qc.append(_assume_alt(known, label))
    return replace(matches, qc=qc, notes=[*matches.notes, frequency.note])


def _assume_alt(known: KnownVariants, label: str) -> QcRow:
    """For tests that have no alleles, and no frequencies to show that they fit the genotypes'."""
    measured = known.frequency[~np.isnan(known.frequency)]
    # PLINK 1 counts the minor allele unless told otherwise. ALT is often the major one.
    by_minor = len(measured) >= _ENOUGH_VARIANTS and np.mean(measured > 0.55) < 0.01
    fix = "Add the columns effect_allele and other_allele, from the ALT and REF of its genotypes"
    if by_minor or not known.counts_alt:
        why = "they count the minor allele" if by_minor else "LD matrices do not say"
        raise InputError(
            f"{label}: it names no alleles, so its effects are for ALT, and which allele that is "
            f"in the reference is not known: {why}. {fix}, or use a reference that keeps REF and "
            "ALT, such as a VCF."
        )
    text = "it names no alleles, so each effect is taken to be for the genotypes' ALT allele."
    return warning(label, f"{text} {fix}, to be sure of the directions.")


def _refuse_mirrored(
    variants: pa.Table, matches: Matches, known: KnownVariants, label: str
) -> None:
    """Donors may be of any ancestry, so only alleles that are plainly swapped are refused."""
    found = matches.row >= 0
    own = (to_numpy(variants["frequency"]).astype(float)[found] - 0.5) * matches.sign[found]
    theirs = known.frequency[matches.row[found]].astype(float) - 0.5
    telling = (abs(own) > _TELLING_FREQUENCY) & (abs(theirs) > _TELLING_FREQUENCY)
    refuse_if_contradicted(
        label,
        "the effect allele looks swapped: its frequency mirrors the genotypes'",
        int(np.count_nonzero(telling & (own * theirs < 0))),
        int(np.count_nonzero(telling)),
        "Check which allele each file of genotypes counts.",
        _MIRRORED,
    )


def _match_without_alleles(variants: pa.Table, known: KnownVariants, label: str) -> Matches:
    """By id, else by position, where that names one variant. Signs are held against LD later."""
    row = np.full(len(variants), -1, np.int32)
    rows, keys = id_keys(fold_ids(variants["variant"]), names=known.has_names)
    sites = site_keys(*(to_numpy(variants[name]) for name in ("chrom", "pos")))
    sites[rows[keys < RS_LIMIT]] *= not known.has_rsid.any()
    asked, found = known.by_id(keys)
    for at, there in (known.by_site(sites), (rows[asked], found)):
        single = np.bincount(at, minlength=len(row))[at] == 1
        row[at[single]] = there[single]
    kept = int(np.count_nonzero(row >= 0))
    if kept < 0.2 * min(len(row), known.count):
        raise InputError(
            f"{label}: it names no alleles, and only {kept:,} of its {len(row):,} variants are the "
            "genotypes'. Add the columns effect_allele and other_allele, from the ALT and REF of "
            "the genotypes that it was made from."
        )
    lost = QcRow(label, "in_genotypes", kept, len(row) - kept, "not in the genotypes", "variants")
    qc, fate = [lost], np.where(row < 0, 0, -1)
    return Matches(row, np.ones(len(row), np.int8), qc, [], "", fate, [lost.reason], None)


def align_tests(
    tests: QtlTests,
    source: PanelFile,
    target: Target,
    lift: Lift | None,
    allocate: Callable[[int], np.ndarray],
) -> AlignedPanel:
    """`allocate` gives room for so many MARGINALs, which may be on disk."""
    label, known, count = source.weights, target.known, len(tests.models)
    matches = _match_tests(tests, target, label, lift)
    own_chrom = to_numpy(tests.variants["chrom"])
    chrom, sizes = np.zeros((2, count), np.int64)
    most, total, given = np.zeros((3, count))
    for rows in tests.batches():
        owner, has_n = rows["model"], rows["n"] > 0
        chrom[owner] = own_chrom[rows["variant"]]
        np.add.at(sizes, owner, (matches.row[rows["variant"]] >= 0).astype(np.int64))
        if tests.exact_n:
            np.fmax.at(most, owner, rows["n"].astype(float))
        else:
            np.add.at(total, owner[has_n], rows["n"][has_n].astype(float))
            np.add.at(given, owner[has_n], 1.0)
    implied = np.where(given > 0, np.round(total / np.maximum(given, 1)), np.nan)
    n = np.where(most > 0, most, source.n or implied)

    first = np.cumsum(sizes) - sizes
    stop, values, thin = first.copy(), allocate(int(sizes.sum())), 0
    for rows in tests.batches():
        rows = rows[matches.row[rows["variant"]] >= 0]
        few = (rows["n"] < _LEAST_N_SHARE * n[rows["model"]]) & tests.exact_n
        rows, thin = rows[~few], thin + int(few.sum())
        rows = rows[np.argsort(rows["model"], kind="stable")]
        owner, t = rows["model"], rows["t"] * matches.sign[rows["variant"]]
        own_n = np.where((rows["n"] > 0) & tests.exact_n, rows["n"], n[owner])
        owners, starts, lengths = np.unique(owner, return_index=True, return_counts=True)
        places = np.repeat(stop[owners] - starts, lengths) + np.arange(len(rows))
        values["variant"][places] = matches.row[rows["variant"]]
        values["z"][places] = np.where(own_n > 0, t * np.sqrt(n[owner] / (own_n + t**2)), t)
        stop[owners] += lengths

    guides = variant_guides(tests.variants, matches, known)
    cut = _cut_to_cis(tests, values, first, stop, chrom, known, guides, label)
    span, best, conflicts = np.full((2, count), np.nan), np.full(count, -1), 0
    for at in np.flatnonzero(stop > first):
        own, conflicting = _once_each(values[first[at] : stop[at]], known.site)
        stop[at] = first[at] + len(own)
        values[first[at] : stop[at]] = own
        conflicts += conflicting
        best[at] = own["variant"][abs(own["z"]).argmax()]
        sites = known.site[own["variant"][[0, -1]]]
        chrom[at], span[:, at] = chromosome_of(sites[0]), position_of(sites)
    fix = "If it holds several tissues or traits of a gene, name that column in `columns:`."
    claim = "a gene has two different tests of one variant"
    refuse_if_contradicted(label, claim, conflicts, len(values), fix, 0.2)

    models = [
        replace(m, n=size if size > 0 else None)
        for m, size in zip(tests.models, n.tolist(), strict=True)
    ]
    reason = f"tested in under {_LEAST_N_SHARE:.0%} of its gene's donors"
    qc = [*tests.qc, *matches.qc, QcRow(label, "low_n", len(values) - thin, thin, reason, "rows")]
    ranges = np.array([best, first, stop])
    found = _untrained(models, source, chrom, span, ranges, guides, target)
    notes = [*found.notes, f"layout: {tests.layout}", *matches.notes]
    return replace(found, values=values, qc=qc + cut + found.qc, notes=notes)


def align_donors(
    models: list[Model],
    levels: np.ndarray,
    people: np.ndarray,
    basis: np.ndarray,
    variants: pa.Table,
    source: PanelFile,
    target: Target,
    lift: Lift | None,
) -> AlignedPanel:
    """`variants` are those of the donors' genotypes, with KNOWN_COLUMNS."""
    variants = variants.rename_columns({"id": "variant"})
    at = variants.schema.get_field_index("chrom")
    variants = variants.set_column(at, "chrom", [chromosome_numbers(variants["chrom"])])
    label, known = f"The donors' genotypes of the panel {source.panel}", target.known
    matches = match_variants(variants, known, label, lift, target.build)
    _refuse_mirrored(variants, matches, known, label)
    rows, own = np.unique(matches.row, return_index=True)
    rows, own = rows[rows >= 0], own[rows >= 0]
    means = 2 * to_numpy(variants["frequency"])[own].astype(np.float32)
    donors = Donors(people, basis, rows, own.astype(np.int32), matches.sign[own], means)

    guides = variant_guides(variants, matches, known)
    chrom = np.array([model.chrom for model in models])
    sites = site_keys(chrom, np.array([max(model.stop or 1, 1) for model in models]))
    sites += np.nan_to_num(guides.shifts(sites)).astype(np.int64)
    near = np.diff(
        np.searchsorted(known.site[rows], sites[:, None] + [-NEAR_CIS_BASES, NEAR_CIS_BASES])
    )[:, 0]
    first = np.arange(len(models)) * len(people)
    ranges = np.array([np.full(len(models), -1), first, first + len(people) * (near > 0)])
    models = [replace(model, n=len(people)) for model in models]
    span = np.full((2, len(models)), np.nan)
    found = _untrained(models, source, chrom, span, ranges, guides, target)
    qc, notes = matches.qc + found.qc, found.notes + matches.notes
    return replace(found, values=levels.ravel(), donors=donors, qc=qc, notes=notes)


def _cut_to_cis(
    tests: QtlTests,
    values: np.ndarray,
    first: np.ndarray,
    stop: np.ndarray,
    chrom: np.ndarray,
    known: KnownVariants,
    guides: Guides,
    label: str,
) -> list[QcRow]:
    """Keep only the tests near the gene, of traits that have more. Changes `stop` and `chrom`."""
    wide = tests.wide.copy()
    if not pc.max(tests.variants["pos"]).as_py():
        for at in np.flatnonzero(stop > first):
            sites = known.site[values["variant"][first[at] : stop[at]]]
            # An id may have moved from one build to the next.
            wide[at] = np.ptp(np.quantile(sites, [0.01, 0.99], method="nearest")) > WIDE_BASES
    unplaced, missed, before = [], [], int((stop - first).sum())
    for at in np.flatnonzero(wide):
        own, model = values[first[at] : stop[at]], tests.models[at]
        start, end = tests.locate(model)
        sites = known.site[own["variant"]]
        # The annotation may be on the genotypes' build, or on the file's.
        shift = int(np.nan_to_num(guides.shifts(np.array([start]))[0]))
        near = within(sites, start + min(shift, 0), end + max(shift, 0), CIS_BASES)
        around = abs(own["z"][within(sites, start, end, FAR_BASES) & ~near]).max(initial=0)
        if not start:
            unplaced.append(model)
        elif around > max(HIT_Z, abs(own["z"][near]).max(initial=0)):
            missed.append(model.gene)
        stop[at] = first[at] + near.sum()
        values[first[at] : stop[at]] = own[near]
        chrom[at] = chromosome_of(start) or chrom[at]
    qc, left = judge_unplaced(label, unplaced, len(wide)), int((stop - first).sum())
    if wide.any():
        reason = f"over {CIS_BASES // 10**6} Mb from the gene"
        qc.append(QcRow(label, "cis", left, before - left, reason, "rows"))
    if missed:
        text = (
            f"the strongest signal near {len(missed):,} genes, such as {missed[0]}, is over "
            f"{CIS_BASES // 10**6} Mb away and was left out. Check that `genes:` is on the build "
            "of this file or of the genotypes."
        )
        qc.append(warning(label, text))
    return qc


def _once_each(own: np.ndarray, sites: np.ndarray) -> tuple[np.ndarray, int]:
    """In order and once each, on the chromosome that has most. Also counts repeats that differ."""
    conflicts = 0
    if not (np.diff(own["variant"]) > 0).all():
        own = own[np.lexsort((-abs(own["z"]), own["variant"]))]
        again = np.diff(own["variant"]) == 0
        conflicts = int(np.count_nonzero(again & (abs(np.diff(own["z"])) > 0.01)))
        own = own[np.append(True, ~again)]
    if chromosome_of(sites[own["variant"][0]]) != chromosome_of(sites[own["variant"][-1]]):
        chrom = chromosome_of(sites[own["variant"]])
        own = own[chrom == np.bincount(chrom).argmax()]
    return own, conflicts


def _untrained(
    models: list[Model],
    source: PanelFile,
    chrom: np.ndarray,
    span: np.ndarray,
    ranges: np.ndarray,
    guides: Guides,
    target: Target,
) -> AlignedPanel:
    """The traits of the chosen tissue and chromosomes, without their values.

    `ranges` has the columns best_eqtl_row, first and stop_at as its rows.
    """
    label, known, wanted = source.weights, target.known, tissue_key(source.tissue or "")
    status = np.array([model.status for model in models], object)
    if fault := common_fault(status.tolist()):
        raise InputError(f"{label}: {fault}")
    empty = (status == OK) & (ranges[1] == ranges[2])
    status[empty] = np.where(known.per_chromosome[chrom[empty].clip(0)], NO_VARIANTS, NO_CHROMOSOME)
    listed = np.isin(chrom, [chromosome_number(name) for name in target.chromosomes])
    tissues = [tissue_key(model.tissue or "") for model in models]
    if wanted and len(set(tissues)) > 1:
        listed &= np.array(tissues) == wanted
    if not (status[listed] == OK).any():
        raise InputError(
            f"{label}: none of its genes has a variant of the genotypes on the chosen chromosomes. "
            "Check `chromosomes`, the panel's `tissue`, and that both share rsIDs or a build."
        )
    judged = status[listed & (status != NO_CHROMOSOME)]
    note = check_testable(judged, np.ones(len(judged)), label, source.min_tested)
    left, reason = int(listed.sum()), "not in the chosen tissue and chromosomes"
    qc = [QcRow(label, "chosen", left, len(listed) - left, reason, "models")]
    for name, count in sorted(Counter(status[listed & (status != OK)]).items()):
        left -= count
        qc.append(QcRow(label, "models", left, count, REASONS[name], "models"))
    for model in models:
        model.tissue = source.tissue or model.tissue or source.listed_before or source.panel
    table = model_table(models, source, chrom.clip(0), span, span * np.nan, guides)
    table = with_counts(table, status.tolist(), 0 * chrom, np.ones(len(chrom)), *ranges)
    none, indptr = np.empty(0, np.int32), np.zeros(listed.sum() + 1, np.int64)
    return AlignedPanel(
        table.filter(listed),
        indptr,
        none,
        np.empty(0),
        none,
        guides,
        heavy_table(none, none),
        None,
        qc,
        [note],
    )
