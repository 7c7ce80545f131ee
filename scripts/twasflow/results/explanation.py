"""Why a locus and its genes got their results, in the words of the report and of `explain`."""

import math

import numpy as np

from twasflow.data.gwas import HIT_Z
from twasflow.methods.fdr import minus_log10_p
from twasflow.results.region import (
    Eqtl,
    GeneEvidence,
    Marker,
    Region,
    RegionSignal,
    Row,
    Shared,
    UntestedHit,
)
from twasflow.results.results import METHOD_NAMES, Results
from twasflow.results.wording import (
    counted,
    listed,
    log_p_text,
    pip_text,
    q_text,
    status_text,
    z_text,
)

AGREES = "agrees with the trait"
_UNCLEAR = "is too uncertain to tell"
# A z-score under this counts as no association, and a misfit under as many errors as none.
_NOISE = 2
# A gene with less of a signal is not named as its owner.
_LEAST_SHARE = 0.05
_OWNERS = {
    "eqtl": "an eQTL that does not act through its gene",
    "variant": "a variant that is no measured eQTL",
    "no_model": "a gene that has no model",
}


def verdict(eqtl: Eqtl) -> str:
    fits = abs(eqtl.z - eqtl.expected_z) <= _NOISE * eqtl.tolerance
    if abs(eqtl.z) < _NOISE:
        return _UNCLEAR if fits else "leaves the trait unmoved"
    if eqtl.z * eqtl.expected_z <= 0:
        return "moves the trait the other way"
    if fits:
        return AGREES
    return f"moves the trait too {'much' if abs(eqtl.z) > abs(eqtl.expected_z) else 'little'}"


def about_lost(place: Marker, reason: str) -> str:
    return f"{_marker(place)} is a GWAS hit that takes no part in the analysis: {reason}."


def about_place(region: Region, place: Marker) -> str:
    """`place.z` is NaN where no variant there has a z-score."""
    text = f"{place.variant} has no z-score in this analysis."
    if not math.isnan(place.z):
        text = f"{_marker(place)} is {'' if abs(place.z) > HIT_Z else 'not '}a GWAS hit."
    for signal in region.signals:
        if (pip := signal.credible_set.get(place.variant)) is not None:
            return f"{text} It is in the 95% set of signal {signal.number} (PIP {pip_text(pip)})."
    if not region.signals:
        return text
    nearest = min(region.signals, key=lambda signal: abs(signal.lead.pos - place.pos))
    distance = f"{abs(nearest.lead.pos - place.pos) / 1000:,.0f} kb"
    return f"{text} It is in no signal's 95% set, and {distance} from signal {nearest.number}."


def about_locus(results: Results, region: Region) -> list[str]:
    """Paragraphs on the block's signals, who owns each, and what could not be tested."""
    block, lead = region.block, region.lead
    first = f"Block {block.block} ({results.build}) has no GWAS z-score."
    if lead:
        first = f"The strongest variant of block {block.block} is {_marker(lead)}."
    if block.status == "mhc_not_fine_mapped":
        first += " The block is in the MHC, which is not fine-mapped."
    elif region.signals:
        first += f" The block has {counted(len(region.signals), 'independent signal')}."
        apart = lead and all(lead.variant not in signal.credible_set for signal in region.signals)
        if apart and not math.isnan(region.lead_left):
            first += " That variant is in no signal's 95% set, and given their leads its z is "
            first += f"{z_text(region.lead_left)}."
    elif lead and results.learned:
        first += " No signal stands out from the polygenic background and the neighbouring blocks."
    if not region.shown:
        first += " No gene could be tested here."
    hits = region.untested_hits
    paragraphs = [first, *(_signal(signal, hits) for signal in region.signals)]
    paragraphs += [_untested_hit(hit) for hit in hits if not hit.signal]
    named = {hit.gene.gene for hit in hits}
    by_status: dict[str, list[str]] = {}
    for gene in region.genes:
        if gene.status != "ok" and gene.gene not in named:
            by_status.setdefault(gene.status, []).append(gene.symbol)
    for status, names in by_status.items():
        each = "each " * (len(names) > 1)
        paragraphs.append(f"Not tested, {each}because {status_text(status)}: {', '.join(names)}.")
    return paragraphs


def _marker(marker: Marker) -> str:
    p = log_p_text(-float(minus_log10_p(np.array(marker.z))))
    return f"{marker.variant} (position {marker.pos:,}, p = {p})"


def _owners(signal: RegionSignal) -> list[tuple[str, float]]:
    """The likeliest first."""
    owners = [
        *signal.owners,
        *((_OWNERS[kind], share) for kind, share in signal.other_owners.items()),
    ]
    owners.append(("the polygenic background", 1 - sum(share for _, share in owners)))
    return sorted(owners, key=lambda owner: -owner[1])


def _signal(signal: RegionSignal, hits: list[UntestedHit]) -> str:
    text = f"Signal {signal.number} is led by {_marker(signal.lead)}, "
    text += f"with {counted(len(signal.credible_set), 'variant')} in its 95% set. "
    (likeliest, share), *others = _owners(signal)
    text += f"Its likeliest cause is {likeliest} (probability {pip_text(share)})"
    others = [(name, share) for name, share in others[:2] if share >= _LEAST_SHARE]
    text += "".join(f", then {name} ({pip_text(share)})" for name, share in others) + "."
    if signal.masked:
        text += " The other signals mask it, so that its own p understates it."
    if not signal.home:
        text += " Its lead lies in a neighbouring block, but its LD reaches this one."
    if signal.nearest_gene:
        text += f" The nearest gene is {signal.nearest_gene}."
    return " ".join([text, *(_untested_hit(hit) for hit in hits if hit.signal == signal.number)])


def _untested_hit(hit: UntestedHit) -> str:
    return (
        f"{hit.gene.symbol} could not be tested ({status_text(hit.gene.status)}), but has weight "
        f"on the GWAS hit {_marker(hit.hit)}"
        f"{'' if hit.in_genotypes else ', which the genotypes lack'}: it may be the causal gene."
    )


def about_gene(results: Results, region: Region, gene: Row) -> str:
    if gene.status != "ok":
        hits = [_untested_hit(hit) for hit in region.untested_hits if hit.gene.gene == gene.gene]
        return " ".join(hits) or untested(gene)
    evidence = region.evidence[gene.gene]
    sentences = [_outcome(results, gene), _association(results, gene)]
    if results.learned:
        sentences += _eqtls(gene, evidence)
    if not gene.called and results.methods:
        sentences += _rivals(results, region, gene, evidence)
    return " ".join(sentences)


def untested(gene: Row) -> str:
    return f"{gene.symbol} could not be tested: {status_text(gene.status)}."


def _outcome(results: Results, gene: Row) -> str:
    if not results.methods:
        return f"{gene.symbol} is {'' if gene.called else 'not '}significant in TWAS."
    sentences = []
    for method in results.methods:
        pip, q = getattr(gene, f"{method}_pip"), getattr(gene, f"{method}_q")
        name = "the joint model" if method == "joint" else METHOD_NAMES[method]
        if method == results.main_method:
            outcome = "is called" if gene.called else "is not called"
            numbers = "not weighed" if math.isnan(pip) else f"PIP {pip_text(pip)}, q {q_text(q)}"
            sentences.append(f"{gene.symbol} {outcome} by {name} ({numbers}).")
        elif q <= results.fdr:
            but = ", but it lets no variant compete" * (not gene.called and bool(results.learned))
            sentences.append(f"{name} calls it (PIP {pip_text(pip)}){but}.")
        elif getattr(gene, f"{method}_set"):
            sentences.append(f"{name} has it in a credible set (PIP {pip_text(pip)}).")
    return " ".join(sentences)


def _association(results: Results, gene: Row) -> str:
    text = f"Its best model, in {gene.context}, has a TWAS z of {z_text(gene.z)}"
    if not gene.called:
        return f"{text}{', which is no sign of an effect' * (abs(gene.z) < _NOISE)}."
    text += f": a higher predicted level goes with a {'higher' if gene.z > 0 else 'lower'} trait"
    if results.methods and not gene.tissue_q <= results.fdr:
        return f"{text} value. The tissue is not resolved (PIP {pip_text(gene.tissue_pip)})."
    return f"{text} value."


def _eqtls(gene: Row, evidence: GeneEvidence) -> list[str]:
    """Of an eQTL, the trait's z is for the allele that raises the gene's level."""
    inferred = evidence.source == "weights"
    if not evidence.eqtls:
        return ["Its weights point to no clear eQTL." if inferred else "It has no clear eQTL."]
    count = f"{counted(len(evidence.eqtls), 'clear eQTL')} in {evidence.context}"
    sentences = [f"Its weights point to {count}." if inferred else f"It has {count}."]
    first = evidence.eqtls[0]
    for eqtl in evidence.eqtls:
        numbers = f"z {z_text(eqtl.z)}"
        if abs(first.z) < _NOISE:
            text = f"{eqtl.variant} leaves the trait unmoved ({numbers})"
        elif eqtl is first:
            text = f"{eqtl.variant} moves the trait ({numbers})"
        else:
            expected = f"where {first.variant} implies {z_text(eqtl.expected_z)}"
            text = f"{eqtl.variant} {verdict(eqtl)} ({numbers}, {expected})"
        opening = "With the locus's other effects taken out, " * (eqtl is first)
        sentences.append(f"{opening}{text}{_sharing(gene, eqtl.shared) if eqtl.shared else ''}.")
    if len(evidence.eqtls) == 1 and first.shared and first.shared.pp4 >= 0.5:
        sentences.append("One eQTL alone cannot show whether it acts through the gene.")
    return sentences


def _sharing(gene: Row, shared: Shared) -> str:
    name = _name(shared.signal, gene)
    if shared.pp3 >= 0.8:
        return f" and is distinct from {name} (PP3 {pip_text(shared.pp3)})"
    verb = "colocalises" if shared.pp4 >= 0.8 else "may colocalise" if shared.pp4 >= 0.2 else ""
    return f" and {verb or 'is unlikely to colocalise'} with {name} (PP4 {pip_text(shared.pp4)})"


def _name(signal: RegionSignal, gene: Row) -> str:
    return f"signal {signal.number}" + f" of block {signal.block}" * (signal.block != gene.block)


def _rivals(results: Results, region: Region, gene: Row, evidence: GeneEvidence) -> list[str]:
    sentences, drawn = [], evidence.draws_on
    if drawn:
        given = " and ".join(_name(signal, gene) for signal in drawn)
        sentences.append(f"Given {given}, its z is {z_text(evidence.z_without)}.")
    for signal in drawn:
        own = dict(signal.owners).get(gene.symbol, 0.0)
        rival, share = next(owner for owner in _owners(signal) if owner[0] != gene.symbol)
        goes = "goes to" if share > own else "could also belong to"
        sentences.append(
            f"S{_name(signal, gene)[1:]} {goes} {rival} "
            f"(probability {pip_text(share)}, against {pip_text(own)} for {gene.symbol})."
        )
    if not drawn and results.learned and abs(gene.z) >= _NOISE and gene.joint_pip < 0.5:
        sentences.append(
            "No signal accounts for its TWAS z, and noise and the polygenic background alone give "
            f"z-scores there a standard deviation of {evidence.spread:.1f}."
        )
    if (called := [other.symbol for other in region.genes if other.called]) and abs(
        gene.z
    ) >= _NOISE:
        sentences.append(
            f"Given the called {listed(called)}, its z is {z_text(gene.conditional_z)}."
        )
    return sentences
