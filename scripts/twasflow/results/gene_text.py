"""What is said of a gene: its verdict, and why it won or lost its signals."""

import math

from twasflow.results.expression import METHOD_NAMES
from twasflow.results.expression_text import about_expression
from twasflow.results.locus_text import IN_MHC, LEAST_NAMED, alike, is_passed_over
from twasflow.results.region import TwasSource
from twasflow.results.results import Results, tier
from twasflow.results.rows import Row
from twasflow.results.signals import LEAST_LISTED, TERMS, ListedSignal
from twasflow.results.wording import factor_text, in_words, kilobases, pip_text, q_text

_VERDICTS = {"called": "is called", "likely": "is likely, but not called", "open": "is not called"}
_CARRIERS = {"nearest": "position", "coding": "a coding variant"}
_MOST_SIGNALS = 3
# A kind of evidence that changes the odds by less than this factor is not named.
_LEAST_FACTOR = 1.2


def about_gene(results: Results, gene: Row, source: TwasSource | None = None) -> list[list[str]]:
    """Two paragraphs, as sentences: on the verdict and its reasons, and on expression.

    `gene` is a row of genes.tsv, or the body of a gene that has none.
    """
    row = results.gene_rows.get(gene.gene)
    if results.by_any_route:
        verdict = _by_any_route(results, gene, row)
    else:
        verdict = [_by_one_method(results, row) if row else f"{gene.symbol} is not called."]
    return [verdict, about_expression(results, gene, source)]


def _by_one_method(results: Results, gene: Row) -> str:
    method = results.expression and results.expression.main_method
    if not method:
        return f"{gene.symbol} is {'' if gene.called else 'not '}significant in TWAS."
    numbers = f"PIP {pip_text(gene.pip)}, q {q_text(gene.q)}"
    return (
        f"{gene.symbol} is {'' if gene.called else 'not '}called by {METHOD_NAMES[method]} "
        f"({'not weighed' if math.isnan(gene.pip) else numbers})."
    )


def _by_any_route(results: Results, gene: Row, row: Row) -> list[str]:
    claims = [own for own in results.claims_of.get(gene.gene, []) if not is_passed_over(own[0])]
    if row and math.isnan(row.pip):
        return [f"{gene.symbol} is not called: signals were not looked for in its block."]
    if row and (claims or row.pip >= LEAST_LISTED):
        sentences = [
            f"{gene.symbol} {_VERDICTS[tier(row)]}: its probability of being causal is "
            f"{pip_text(row.pip)} (q {q_text(row.q)})."
        ]
    else:
        sentences = [f"{gene.symbol} is not called: it has under {LEAST_LISTED} of any signal."]
    if not claims:
        return sentences + _nearest_signal(results, gene)
    if row and tier(row) != "open":
        kinds = [_CARRIERS.get(kind, kind.replace("_", " ")) for kind in row.evidence.split(";")]
        sentences.append(f"It is carried by {in_words(kinds)}.")
    signal, own = claims[0]
    place = f"lies {kilobases(own.distance)} from it" if own.distance else "lies within it"
    sentences.append(
        f"It has {pip_text(own.probability)} of the signal at {signal.lead.variant}, whose lead "
        f"{place}{'; it is the nearest gene' * bool(own.nearest)}."
    )
    if own.coding >= LEAST_NAMED:
        sentences.append(
            f"That signal's variant alters its protein with probability {pip_text(own.coding)}."
        )
    sentences += _against_rival(signal, own)
    further = [
        f"{pip_text(claim.probability)} of that at {other.lead.variant}"
        for other, claim in claims[1:]
        if claim.probability >= LEAST_NAMED
    ]
    if (more := len(further) - _MOST_SIGNALS) > 1:
        further[_MOST_SIGNALS:] = [f"part of {more} more"]
    return sentences + [f"It also has {in_words(further)}."] * bool(further)


def _nearest_signal(results: Results, gene: Row) -> list[str]:
    if math.isnan(gene.start):
        return []
    if not (signals := results.signals_on.get(gene.chrom)):
        return [f"Chromosome {gene.chrom} has no signal."]

    def distance(signal: ListedSignal) -> float:
        return max(gene.start - signal.lead.pos, signal.lead.pos - gene.stop, 0)

    nearest = min(signals, key=distance)
    text = f"The nearest signal, at {nearest.lead.variant}, is {kilobases(distance(nearest))} away"
    for first in (row for row in nearest.candidates[:1] if row.probability >= LEAST_LISTED):
        text += f"; its likeliest gene is {first.symbol} ({pip_text(first.probability)})"
    return [f"{text}.", *[IN_MHC] * is_passed_over(nearest)]


def _against_rival(signal: ListedSignal, own: Row) -> list[str]:
    """The factors multiply to the ratio of the two genes' probabilities."""
    if not (rival := next((row for row in signal.candidates if row.gene != own.gene), None)):
        return [f"No other gene has as much as {LEAST_LISTED} of it."]
    named = f"{rival.symbol} ({pip_text(rival.probability)})"
    if alike(own, rival):
        sentences = [f"{named} is about as likely there."]
    elif rival.probability > own.probability:
        sentences = [f"{named} is likelier there."]
    else:
        sentences = [f"Next there is {named}."]
    gaps = {name: getattr(own, term) - getattr(rival, term) for term, name in TERMS.items()}
    factors = [
        f"{factor_text(gap)} for {name}"
        for name, gap in sorted(gaps.items(), key=lambda entry: -abs(entry[1]))
        if abs(gap) >= math.log(_LEAST_FACTOR)
    ]
    if factors:
        sentences.append(f"Its odds against {rival.symbol} are multiplied by {in_words(factors)}.")
    return sentences
