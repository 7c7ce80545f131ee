"""What is said of a gene's expression: its TWAS, the methods' PIPs, and each of its eQTLs."""

import math

from twasflow.results.expression import METHOD_NAMES, Eqtl, ExpressionResults
from twasflow.results.locus_text import about_untested_hit
from twasflow.results.region import TwasSource
from twasflow.results.results import Results
from twasflow.results.rows import Row, known
from twasflow.results.wording import counted, in_words, pip_text, status_text, z_text

AGREES = "agrees"
_NO_EFFECT = "shows no effect on the trait"
# A z-score under this counts as no association, and a misfit under as many errors as none.
_NOISE = 2
# From this much of a signal, the joint model's reason for giving it to a gene is told.
_LEAST_OWNED = 0.2


def verdict(eqtl: Eqtl) -> str:
    """Of an eQTL, against what the gene's strongest implies."""
    if math.isnan(eqtl.implied_z):
        return AGREES if abs(eqtl.z) >= _NOISE else _NO_EFFECT
    fits = abs(eqtl.z - eqtl.implied_z) <= _NOISE * eqtl.implied_z_sd
    if abs(eqtl.z) < _NOISE:
        return "is too uncertain to tell" if fits else _NO_EFFECT
    if eqtl.z * eqtl.implied_z <= 0:
        return "moves the trait the other way"
    if fits:
        return AGREES
    return f"moves the trait too {'much' if abs(eqtl.z) > abs(eqtl.implied_z) else 'little'}"


def about_expression(results: Results, gene: Row, source: TwasSource | None) -> list[str]:
    """The sentences that matter most come first."""
    if not (expression := results.expression):
        return []
    if not (best := expression.best.get(gene.gene)):
        return ["No panel has a model of it, so its expression was not tested."]
    if best.status != "ok":
        hits = {hit.variant: hit for hit in expression.untested_hits if hit.gene == gene.gene}
        return [about_untested_hit(expression, hit) for hit in hits.values()] or [
            f"Its expression could not be tested: {status_text(best.status)}."
        ]
    sentences = []
    if results.by_any_route and known(best.joint_pip):
        pip = pip_text(best.joint_pip)
        sentences.append(f"The probability that the trait follows its expression is {pip}.")
        sentences += _without_clear_eqtl(results, expression, best)
    sentences += _direction(results, best)
    sentences.append(f"Its best model, in {best.context}, has a TWAS z of {z_text(best.z)}.")
    if results.direction(results.gene_rows[gene.gene]) * best.z < 0:
        sentences.append("That z has the other sign, but does not allow for the other signals.")
    if source and not best.supported:
        sentences += _source(results, expression, best, source)
    if results.by_any_route:
        sentences += _eqtls(results, expression, best)
    return sentences + _other_methods(results, expression, best)


def _without_clear_eqtl(results: Results, expression: ExpressionResults, gene: Row) -> list[str]:
    unshared = [
        f"{signal.lead.variant} ({pip_text(signal.owners[gene.gene])})"
        for signal in results.signals_on.get(gene.chrom, [])
        if signal.owners.get(gene.gene, 0) >= _LEAST_OWNED
        and expression.pp4.get((gene.gene, signal.block, signal.number), 0) < 0.5
    ]
    if not unshared:
        return []
    signals = f"signal{'s' * (len(unshared) > 1)} at {in_words(unshared)}"
    return [
        f"That rests on the {signals}, with which no clear eQTL of it has a PP4 of 0.5: the joint "
        "model also counts weaker eQTLs, and those that the panels may have missed."
    ]


def _direction(results: Results, best: Row) -> list[str]:
    if not best.supported:
        return []
    way = results.direction(results.gene_rows[best.gene])
    if not way:
        sentences = ["The direction of its effect is uncertain."]
    elif results.by_any_route:
        sentences = [f"If it is causal, more of it {'raises' if way > 0 else 'lowers'} the trait."]
    else:
        sentences = [f"More of it goes with a {'higher' if way > 0 else 'lower'} trait value."]
    if results.has_pips:
        doubt = "" if results.is_resolved(best) else "not resolved, but likeliest to be "
        sentences.append(f"The tissue is {doubt}{best.context} (PIP {pip_text(best.tissue_pip)}).")
    return sentences


def _source(
    results: Results, expression: ExpressionResults, gene: Row, source: TwasSource
) -> list[str]:
    if abs(gene.z) < _NOISE:
        return []
    if source.signals:
        leads = in_words([signal.lead.variant for signal in source.signals])
        return [f"Given {leads}, that z is {z_text(source.z_without)}."]
    if results.by_any_route:
        return [
            "No one signal accounts for that z, and noise and the polygenic background alone give "
            f"z-scores there a standard deviation of {source.spread:.1f}."
        ]
    called = [other.symbol for other in expression.genes_of[gene.block] if other.called]
    return [f"Given {in_words(called)}, that z is {z_text(gene.conditional_z)}."] * bool(called)


def _eqtls(results: Results, expression: ExpressionResults, gene: Row) -> list[str]:
    """Of an eQTL, the trait's z is for the allele that raises the gene's level."""
    clear = expression.clear_eqtls(gene)
    if not clear.eqtls:
        # Only near a signal are eQTLs set against the trait.
        near = gene.gene in results.claims_of and known(gene.joint_pip)
        return ["It has no clear eQTL that could be set against the trait."] * near
    count = f"{counted(len(clear.eqtls), 'clear eQTL')} in {clear.context}"
    sentences = [f"Its weights point to {count}." if clear.from_weights else f"It has {count}."]
    first = clear.eqtls[0]
    for eqtl in clear.eqtls:
        numbers = f"{'imputed ' * bool(eqtl.imputed)}z {z_text(eqtl.z)}"
        if abs(first.z) < _NOISE:
            text = f"{eqtl.variant} {_NO_EFFECT} ({numbers})"
        elif eqtl is first:
            text = f"{eqtl.variant} moves the trait ({numbers})"
        else:
            reach = f"\N{PLUS-MINUS SIGN} {_NOISE * eqtl.implied_z_sd:.1f}"
            numbers += f", where {first.variant} implies {z_text(eqtl.implied_z)} {reach}"
            text = f"{eqtl.variant} {verdict(eqtl)} ({numbers})"
        opening = "With the locus's other effects taken out, " * (eqtl is first)
        sentences.append(f"{opening}{text}{_sharing(results, eqtl.shared) if eqtl.shared else ''}.")
    if len(clear.eqtls) == 1 and first.shared and first.shared.pp4 >= 0.5:
        sentences.append("One eQTL alone cannot show whether it acts through the gene.")
    return sentences


def _sharing(results: Results, shared: Row) -> str:
    name = f"the signal at {results.signals[shared.block, shared.signal].lead.variant}"
    if shared.pp3 >= 0.8:
        return f" and is distinct from {name} (PP3 {pip_text(shared.pp3)})"
    verb = "colocalises" if shared.pp4 >= 0.8 else "may colocalise" if shared.pp4 >= 0.2 else ""
    return f" and {verb or 'is unlikely to colocalise'} with {name} (PP4 {pip_text(shared.pp4)})"


def _other_methods(results: Results, expression: ExpressionResults, gene: Row) -> list[str]:
    sentences = []
    for method in expression.methods[1:]:
        name, pip = METHOD_NAMES[method], pip_text(getattr(gene, f"{method}_pip"))
        if getattr(gene, f"{method}_q") <= results.fdr:
            but = ", but it lets no variant compete" * (results.by_any_route and not gene.called)
            sentences.append(f"{name} calls it (PIP {pip}){but}.")
        elif getattr(gene, f"{method}_set"):
            sentences.append(f"{name} has it in a credible set (PIP {pip}).")
    return sentences
