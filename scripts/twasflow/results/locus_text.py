"""What is said of a locus, its signals and its variants, in the report and by `explain`."""

import math

from twasflow.data.blocks import Block, is_mhc
from twasflow.data.gwas import HIT_Z
from twasflow.results.expression import ExpressionResults
from twasflow.results.region import Region
from twasflow.results.results import Results
from twasflow.results.rows import Row, grouped
from twasflow.results.section import Section
from twasflow.results.signals import LEAST_LISTED, ListedSignal, Marker
from twasflow.results.wording import (
    counted,
    kilobases,
    listed,
    p_of_z,
    pip_text,
    status_text,
    z_text,
)

# A gene with less of a signal is not named, unless it is the likeliest.
LEAST_NAMED = 0.05
# Two genes whose probabilities are within this factor are about as likely.
_ALIKE = 1.5
_SURELY_REAL = 0.95
IN_MHC = "That signal lies in the MHC, where no gene is weighed."


def alike(one: Row, other: Row) -> bool:
    """Of two candidates for one signal."""
    low, high = sorted((one.probability, other.probability))
    return bool(high < _ALIKE * low)


def is_passed_over(signal: ListedSignal) -> bool:
    weighed = any(row.probability >= LEAST_LISTED for row in signal.candidates)
    place = Block(signal.chrom, signal.lead.pos, signal.lead.pos + 1)
    return not weighed and is_mhc(place, "GRCh38")


def marker_text(marker: Marker) -> str:
    facts = [f"position {marker.pos:,}"] * (not marker.is_position)
    if not math.isnan(marker.z):
        doubt = "whose own z was not used: imputed " * marker.imputed
        facts.append(f"{doubt}p = {p_of_z(marker.z)}")
    return marker.variant + f" ({', '.join(facts)})" * bool(facts)


def about_lost(hit: Row) -> str:
    marker = marker_text(Marker(hit.variant, hit.pos, hit.z))
    if not hit.leads:
        return f"{marker} is a GWAS hit that takes no part in the analysis: {hit.reason}."
    return (
        f"{marker} is the strongest variant of its locus, but takes no part in the analysis: "
        f"{hit.reason}. The strongest that is kept near it has p = {p_of_z(hit.kept_z)}."
    )


def about_place(results: Results, chrom: str, place: Marker) -> list[str]:
    """On a variant or a position, and on its signal or else the nearest."""
    signal = max(
        results.signals_on.get(chrom, []),
        key=lambda own: (place.variant in own.credible_set, -abs(own.lead.pos - place.pos)),
        default=None,
    )
    if not results.expression:
        text = (
            f"{place.variant} {'leads a' if signal and place == signal.lead else 'is no'} signal."
        )
    elif math.isnan(place.z):
        text = f"{place.variant} has no z-score in this analysis."
    else:
        text = f"{marker_text(place)} is {'' if abs(place.z) > HIT_Z else 'not '}a GWAS hit."
    if not signal:
        return [text]
    if results.expression and (pip := signal.credible_set.get(place.variant)) is not None:
        text += f" It is in the 95% set of signal {signal.number} (PIP {pip_text(pip)})."
    elif place != signal.lead:
        text += " It is in no signal's 95% set." * bool(results.expression)
        text += f" The nearest signal is {kilobases(abs(signal.lead.pos - place.pos))} away."
    return [text, about_signal(signal)]


def about_signal(signal: ListedSignal) -> str:
    text = f"Signal {signal.number} is led by {marker_text(signal.lead)}"
    if signal.credible_set:
        # The level of a published set is not known.
        level = "95%" if signal.row >= 0 else "credible"
        text += f", with {counted(len(signal.credible_set), 'variant')} in its {level} set"
    sentences = [f"{text}.", _genes_of(signal)]
    if signal.probability < _SURELY_REAL:
        sentences.append(f"It is real with probability {pip_text(signal.probability)}.")
    if signal.masked:
        sentences.append("The other signals mask it, so that its own p understates it.")
    if nearest := [row.symbol for row in signal.candidates if row.nearest]:
        sentences.append(f"The nearest gene is {' or '.join(nearest)}.")
    return " ".join(sentences)


def _genes_of(signal: ListedSignal) -> str:
    if is_passed_over(signal):
        return IN_MHC
    if not signal.candidates or signal.candidates[0].probability < LEAST_LISTED:
        return f"No listed gene has as much as {LEAST_LISTED} of it."
    first, *others = signal.candidates
    named = [
        first,
        *(row for row in others[:3] if row.probability >= LEAST_NAMED or alike(first, row)),
    ]
    texts = [f"{row.symbol} ({pip_text(row.probability)})" for row in named]
    tied = sum(alike(first, row) for row in named)
    text = f"Its likeliest gene is {texts[0]}"
    if tied > 1:
        text = f"No gene stands out between {', '.join(texts[: tied - 1])} and {texts[tied - 1]}"
    return text + "".join(f", then {each}" for each in texts[max(tied, 1) :]) + "."


def about_untested_hit(expression: ExpressionResults, hit: Row) -> str:
    return (
        f"{hit.symbol} could not be tested ({status_text(expression.best[hit.gene].status)}), but "
        f"has weight on the GWAS hit {marker_text(Marker(hit.variant, hit.pos, hit.z))}"
        f"{'' if hit.in_genotypes else ', which the genotypes lack'}."
    )


def about_locus(results: Results, section: Section) -> list[str]:
    """Paragraphs on the signals, the genes of each, and what could not be used or tested."""
    expression, region = results.expression, section.region
    if not (expression and region):
        return list(map(about_signal, section.signals))
    hits = expression.untested_hits_of.get(section.name, [])
    # A hit near several signals is told once, at the first.
    once = {(hit.gene, hit.variant): hit for hit in sorted(hits, key=lambda hit: -hit.signal)}
    by_signal = grouped(once.values(), lambda hit: hit.signal)
    paragraphs = [_about_block(results, section, region)]
    paragraphs += map(about_lost, expression.lost_leads_of.get(section.name, []))
    for signal in section.signals:
        own = (about_untested_hit(expression, hit) for hit in by_signal.get(signal.number, []))
        paragraphs.append(" ".join([about_signal(signal), *own]))
    paragraphs += [about_untested_hit(expression, hit) for hit in by_signal.get(0, [])]
    named = {hit.gene for hit in hits}
    untested = [gene for gene in region.genes if gene.status != "ok" and gene.gene not in named]
    for status, genes in grouped(untested, lambda gene: gene.status).items():
        each, names = (
            "each " * (len(genes) > 1),
            listed([gene.symbol for gene in genes], len(genes)),
        )
        paragraphs.append(f"No TWAS, {each}because {status_text(status)}: {names}.")
    return paragraphs


def _about_block(results: Results, section: Section, region: Region) -> str:
    lead, signals = region.lead, section.signals
    text = f"Block {section.name} ({results.build}) has no GWAS z-score."
    if lead:
        text = f"The strongest variant of block {section.name} is {marker_text(lead)}."
    if region.block.status == "mhc_not_fine_mapped":
        text += " The block is in the MHC, which is not fine-mapped."
    elif lead and results.by_any_route:
        count = counted(len(signals), "independent signal") if signals else "no signal of its own"
        text += f" The block has {count}."
        near = results.signals_on.get(section.chrom, [])
        if not any(lead.variant in s.credible_set for s in near) and not math.isnan(
            region.lead_left
        ):
            text += " That variant is in no signal's 95% set, and given the leads of the signals "
            text += f"around it its z is {z_text(region.lead_left)}."
    return text + " No gene has a TWAS test here." * (not region.shown)
