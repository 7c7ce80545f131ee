"""Reads an explanation sentence by sentence, and holds each against the published tables.

It shares no code with what writes them. A sentence that it does not know is a failure.
"""

import math
import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

NAME, NUMBER = r"(\S+)", r"([<>]?[-+]?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?)"
MARKER = r"(\S+) \(position ([\d,]+), (whose own z was not used: imputed )?p = (\S+?)\)"
COLUMNS = {
    "position": "place",
    "gene type": "type",
    "gene sets": "gene_sets",
    "other signals": "other_signals",
}
RULES = []


def rule(pattern):
    filled = pattern.replace("{name}", NAME).replace("{n}", NUMBER).replace("{marker}", MARKER)
    return lambda check: RULES.append((re.compile(filled + r"\.(?: |$)"), check)) or check


def shows(text, value):
    """Whether `value` rounds to `text`, or lies on the side of it that it says."""
    number = float(text.lstrip("<>").replace(",", ""))
    if text[0] in "<>":
        return value < number if text[0] == "<" else value > number
    return abs(number - value) <= 0.5001 * 10.0 ** -len(text.partition(".")[2])


def shows_p(text, z):
    mantissa, _, exponent = text.partition("e")
    exact = (norm.logsf(abs(z)) + math.log(2)) / math.log(10)
    return abs(math.log10(float(mantissa)) + int(exponent or 0) - exact) < 0.025


def pairs(text):
    return re.findall(rf"{NAME} \({NUMBER}\)", text)


class Audit:
    """`gene`, `signal` and `block` are what the sentences so far were about."""

    def __init__(self, folder, fdr=0.05):
        def read(name):
            return pd.read_csv(folder / f"{name}.tsv", sep="\t", dtype={"chrom": str})

        self.genes, self.fdr, self.seen = read("genes").set_index("gene"), fdr, Counter()
        self.signals, self.candidates, self.variants = map(
            read, ("signals", "candidates", "variants")
        )
        self.eqtls, self.coloc, self.twas = map(read, ("eqtl_effects", "coloc", "twas"))
        self.blocks = read("blocks").set_index("block")
        self.gene = self.signal = self.block = self.rows = None

    def check(self, text, gene=None):
        self.gene, at = None if gene is None else self.genes.loc[gene], 0
        while at < len(text):
            found = [
                (match, check) for pattern, check in RULES if (match := pattern.match(text, at))
            ]
            assert found, f"no rule for: {text[at : at + 200]}"
            match, check = found[0]
            assert check(self, *match.groups()) is not False, f"{match[0]}\nin: {text}"
            self.seen[check.__name__], at = self.seen[check.__name__] + 1, match.end()

    def led_by(self, variant):
        return self.signals[self.signals["lead_variant"] == variant].iloc[0]

    def at(self, table, signal):
        return table[(table["block"] == signal["block"]) & (table["signal"] == signal["signal"])]

    def share(self, signal, text, **which):
        """Whether the signal has such a candidate. One that is not listed has under 0.01."""
        ((column, name),) = which.items()
        rows = self.at(self.candidates, signal)
        values = rows.loc[rows[column] == name, "probability"]
        return any(shows(text, value) for value in values) or (
            values.empty and text in ("<0.01", "0.01")
        )

    def own(self):
        rows = self.at(self.candidates, self.signal)
        return rows[rows["gene"] == self.gene.name]


def plain_words(pattern, name):
    """For words that hold no number and no verdict."""

    def check(audit, *groups):
        pass

    check.__name__ = name
    rule(pattern)(check)


@rule(
    r"{name} (is called|is likely, but not called|is not called): its probability of being "
    r"causal is {n} \(q {n}\)"
)
def verdict(a, symbol, words, pip, q):
    gene = a.gene
    expected = (
        "is called"
        if gene["called"]
        else "is likely, but not called"
        if gene["pip"] >= 0.5
        else "is not called"
    )
    assert (symbol, words) == (gene["symbol"], expected)
    assert gene["called"] == (gene["q"] <= a.fdr and gene["pip"] >= 0.5)
    assert shows(pip, gene["pip"])
    assert shows(q, gene["q"])


@rule(r"{name} is not called: it has under 0\.01 of any signal")
def no_candidate(a, symbol):
    assert symbol == a.gene["symbol"]
    assert not a.gene["called"]
    assert a.gene.name not in set(a.candidates["gene"])


@rule(r"{name} is not called: signals were not looked for in its block")
def unsearched(a, symbol):
    assert math.isnan(a.gene["pip"])
    assert a.blocks.loc[a.gene["block"], "status"] != "ok"


@rule(r"Chromosome {name} has no signal")
def no_signal(a, chrom):
    assert chrom == a.gene["chrom"]
    assert chrom not in set(a.signals["chrom"])


@rule(
    r"The nearest signal, at {name}, is (under 1|[\d,]+) kb away(?:; its likeliest gene is "
    r"{name} \({n}\))?"
)
def nearest_signal(a, variant, distance, symbol, share):
    own = a.signals[a.signals["chrom"] == a.gene["chrom"]]
    gaps = np.maximum(a.gene["start"] - own["pos"], own["pos"] - a.gene["stop"]).clip(lower=0)
    assert gaps[own["lead_variant"] == variant].iloc[0] == gaps.min()
    assert shows(distance.replace("under ", "<"), gaps.min() / 1000)
    assert not symbol or (
        a.led_by(variant)["symbol"] == symbol and a.share(a.led_by(variant), share, symbol=symbol)
    )


@rule(
    r"It has {n} of the signal at {name}, whose lead lies (?:within it|(under 1|[\d,]+) kb "
    r"from it)(; it is the nearest gene)?"
)
def surest_signal(a, share, variant, distance, nearest):
    a.signal, gene = a.led_by(variant), a.gene
    assert a.share(a.signal, share, gene=gene.name)
    for row in a.own().itertuples():
        assert row.probability == a.candidates.query("gene == @gene.name")["probability"].max()
        assert (
            shows(distance.replace("under ", "<"), row.distance / 1000)
            if distance
            else not row.distance
        )
        assert bool(nearest) == row.nearest


@rule(r"It is carried by ([a-z, ]+)")
def carriers(a, text):
    words = a.gene["evidence"].replace("nearest", "position").replace("coding", "a coding variant")
    assert re.split(", | and ", text) == words.replace("_", " ").split(";")


@rule(r"That signal's variant alters its protein with probability {n}")
def coding(a, probability):
    assert all(shows(probability, value) for value in a.own()["coding"])


@rule(r"(Next there is )?{name} \({n}\)( is likelier there| is about as likely there)?")
def rival(a, behind, symbol, share, words):
    assert a.share(a.signal, share, symbol=symbol)
    rows = a.at(a.candidates, a.signal)
    a.rows = rows[rows["gene"] != a.gene.name][:1]
    assert a.rows["symbol"].tolist() in ([symbol], [])
    if len(a.rows) and len(a.own()):
        ratio = a.rows["probability"].item() / a.own()["probability"].item()
        expected = (
            " is likelier there"
            if ratio >= 1.5
            else " is about as likely there"
            if ratio > 1 / 1.5
            else None
        )
        assert (words, bool(behind)) == (expected, expected is None)


@rule(r"No other gene has as much as 0\.01 of it")
def no_rival(a):
    assert set(a.at(a.candidates, a.signal)["gene"]) <= {a.gene.name}


@rule(r"Its odds against {name} are multiplied by (.*?[a-z])")
def factors(a, symbol, text):
    if a.rows.empty or a.own().empty:
        return
    gaps = a.own().filter(like="_log_odds").iloc[0] - a.rows.filter(like="_log_odds").iloc[0]
    assert math.exp(gaps.sum()) == pytest.approx(
        a.own()["probability"].item() / a.rows["probability"].item()
    )
    for factor, name in re.findall(rf"{NUMBER} for ([a-z ]+?)(?:, | and |$)", text):
        gap = gaps.pop(f"{COLUMNS.get(name, name)}_log_odds")
        assert float(factor.replace(",", "")) == pytest.approx(math.exp(gap), rel=0.051)
    assert (gaps.abs() < math.log(1.2)).all(), "a kind of evidence that matters is not named"


@rule(r"It also has (.*?(?:\d|more))")
def further_signals(a, text):
    for share, variant in re.findall(rf"{NUMBER} of that at ([^\s,]+)", text):
        assert a.share(a.led_by(variant), share, gene=a.gene.name)


@rule(r"No panel has a model of it, so its expression was not tested")
def no_model(a):
    assert a.gene["status"] == "no_model"
    assert a.gene.name not in set(a.twas["gene"])


@rule(r"Its expression could not be tested: [^.]*")
def untested(a):
    assert a.gene["status"] not in ("ok", "no_model")


@rule(
    r"{name} could not be tested \(.*?\), but has weight on the GWAS hit {marker}(?:, which "
    r"the genotypes lack)?"
)
def untested_hit(a, symbol, variant, position, imputed, p):
    assert not a.twas.loc[a.twas["symbol"] == symbol, "z"].notna().all()
    assert float(p) < 5e-8


@rule(r"The probability that the trait follows its expression is {n}")
def joint_pip(a, pip):
    assert shows(pip, a.gene["joint_pip"])


@rule(r"If it is causal, more of it (raises|lowers) the trait")
def direction(a, way):
    assert a.gene["joint_pip"] >= 0.5
    assert a.gene["effect_low"] > 0 if way == "raises" else a.gene["effect_high"] < 0


@rule(r"The direction of its effect is uncertain")
def no_direction(a):
    assert a.gene["effect_low"] <= 0 <= a.gene["effect_high"]


@rule(r"The tissue is (?:not resolved, but likeliest to be )?{name} \(PIP {n}\)")
def tissue(a, name, pip):
    assert name == a.gene["top_tissue"]
    assert shows(pip, a.gene["tissue_pip"])


@rule(
    r"That rests on the signals? at (.*?), with which no clear eQTL of it has a PP4 of 0.5: [^.]*"
)
def without_clear_eqtl(a, text):
    for variant, share in pairs(text):
        rows = a.at(a.coloc, a.led_by(variant))
        assert not (rows.loc[rows["gene"] == a.gene.name, "pp4"] >= 0.5).any()
        assert float(share.lstrip(">")) <= 1.005 - a.led_by(variant)["variant_probability"]


@rule(r"Its best model, in {name}, has a TWAS z of {n}")
def twas_z(a, name, z):
    assert name == a.gene["twas_tissue"]
    assert shows(z, a.gene["z"])


@rule(r"That z has the other sign, but does not allow for the other signals")
def other_sign(a):
    assert a.gene["z"] * a.gene["effect"] < 0


@rule(r"Given (.*?), that z is {n}")
def given(a, leads, z):
    assert set(re.split(", | and ", leads)) <= set(a.signals["lead_variant"])
    assert not a.gene["joint_pip"] >= 0.5


@rule(r"No one signal accounts for that z, .*? a standard deviation of {n}")
def background(a, spread):
    assert float(spread) >= 1
    assert abs(a.gene["z"]) >= 2


@rule(r"It has no clear eQTL that could be set against the trait")
def no_eqtl(a):
    assert a.gene.name not in set(a.eqtls["gene"])


@rule(r"(?:It has|Its weights point to) (\d+) clear eQTLs? in {name}")
def eqtl_count(a, count, name):
    a.rows = a.eqtls[(a.eqtls["gene"] == a.gene.name) & (a.eqtls["tissue"] == name)]
    # Only candidates' eQTLs are published.
    assert len(a.rows) == int(count) * (a.gene.name in set(a.candidates["gene"]))


@rule(
    r"(?:With the locus's other effects taken out, )?{name} ([a-z ]+) \((imputed )?z {n}"
    r"(?:, where {name} implies {n} ± {n})?\)"
    r"(?: and ([a-z ]+) (?:with|from) the signal at {name} \(PP([34]) {n}\))?"
)
def eqtl(a, variant, words, imputed, z, first, implied, reach, sharing, lead, which, pp):
    for row in a.rows[a.rows["variant"] == variant].itertuples():
        sign = np.sign(row.eqtl_beta)
        assert shows(z, sign * row.trait_beta / row.trait_se)
        assert bool(imputed) == row.imputed
        assert not first or (
            shows(implied, sign * row.implied_z) and shows(reach, 2 * row.implied_z_sd)
        )
    assert a.rows.empty or variant in set(a.rows["variant"])
    # The words follow from the numbers beside them, up to their rounding.
    z, implied, reach = float(z), float(implied or "nan"), float(reach or "nan")
    moves, still = abs(z) >= 2, abs(z) <= 2
    inside, outside = abs(z - implied) <= reach + 0.15, abs(z - implied) >= reach - 0.15
    assert {
        "moves the trait": moves and not first,
        "shows no effect on the trait": still and (outside or not first),
        "is too uncertain to tell": still and inside,
        "agrees": moves and inside and z * implied >= 0,
        "moves the trait the other way": moves and z * implied <= 0,
        "moves the trait too much": outside and abs(z) >= abs(implied),
        "moves the trait too little": moves and outside and abs(z) <= abs(implied),
    }[words]
    if sharing:
        low, high = {
            "is distinct": (0.8, 1),
            "colocalises": (0.8, 1),
            "may colocalise": (0.2, 0.8),
        }.get(sharing, (0, 0.2))
        assert low <= float(pp.lstrip("<>")) <= high
        assert (which == "3") == (sharing == "is distinct")
        rows = a.at(a.coloc, a.led_by(lead))
        rows = rows[rows["gene"] == a.gene.name]
        # coloc.tsv has the best of a model's eQTLs.
        assert (
            which == "3"
            or shows(pp, rows["pp4"].max())
            or float(pp.lstrip("<>")) < rows["pp4"].max()
            or pp == "<0.01"
        )
        for row in rows[
            (rows["eqtl"] == variant) & rows["tissue"].isin(a.rows["tissue"])
        ].itertuples():
            assert shows(pp, row.pp3 if which == "3" else row.pp4)


@rule(
    r"(FOCUS|mFABIO) (?:calls it|has it in a credible set) \(PIP {n}\)(?:, but it lets no "
    r"variant compete)?"
)
def other_method(a, method, pip):
    assert shows(pip, a.gene[f"{method.lower()}_pip"])


@rule(r"The strongest variant of block {name} is {marker}")
def block_lead(a, block, variant, position, imputed, p):
    a.block, row = block, a.blocks.loc[block]
    assert variant == row["lead_variant"]
    assert not imputed
    assert row["start"] <= int(position.replace(",", "")) < row["stop"]
    assert shows_p(p, norm.isf(row["lead_p"] / 2)) or row["lead_p"] == 0


@rule(r"The block has (?:(\d+) independent signals?|no signal of its own)")
def signal_count(a, count):
    assert int(count or 0) == (a.signals["block"] == a.block).sum()


@rule(
    r"That variant is in no signal's 95% set, and given the leads of the signals around it "
    r"its z is {n}"
)
def lead_apart(a, z):
    assert a.blocks.loc[a.block, "lead_variant"] not in set(a.variants["variant"])


@rule(r"No gene has a TWAS test here")
def none_tested(a):
    assert a.twas.loc[a.twas["block"] == a.block, "z"].isna().all()


@rule(r"Signal (\d+) is led by {marker}, with ([\d,]+) variants? in its 95% set")
def signal_lead(a, number, variant, position, imputed, p, count):
    a.signal = signal = a.at(a.signals, {"block": a.block, "signal": int(number)}).iloc[0]
    members = a.at(a.variants, signal)
    assert (variant, position, count) == (
        signal["lead_variant"],
        f"{signal['pos']:,}",
        f"{len(members):,}",
    )
    assert shows_p(p, signal["z"])
    assert bool(imputed) == members.loc[members["variant"] == variant, "z"].isna().all()


@rule(r"(Its likeliest gene is|No gene stands out between) (.*?\))((?:, then \S+ \(\S+\))*)")
def signal_genes(a, words, leading, others):
    rows, tied = a.at(a.candidates, a.signal), len(pairs(leading))
    named = pairs(leading + others)
    assert [symbol for symbol, _ in named][: len(rows)] == rows["symbol"].tolist()[: len(named)]
    assert all(a.share(a.signal, share, symbol=symbol) for symbol, share in named)
    close = (rows["probability"] * 1.5 > rows["probability"].max()).sum()
    assert (tied > 1) == words.startswith("No")
    assert tied >= min(close, 4)


@rule(r"No listed gene has as much as 0\.01 of it")
def no_gene(a):
    assert a.at(a.candidates, a.signal).empty


@rule(r"It is real with probability {n}")
def real(a, probability):
    assert shows(probability, a.signal["probability"])


@rule(r"The nearest gene is (\S+(?: or \S+)*)")
def nearest_gene(a, symbols):
    assert a.signal["nearest_gene"] in symbols.split(" or ")


@rule(
    r"{marker} is the strongest variant of its locus, but takes no part in the analysis: "
    r".*?\. The strongest that is kept near it has p = {name}"
)
def lost_lead(a, variant, position, imputed, p, kept):
    assert variant not in set(a.variants.dropna(subset="z")["variant"])
    assert float(p) <= float(kept)
    assert float(p) <= 5e-8


@rule(r"No TWAS, (?:each )?because [^:]*: (.*?)")
def not_tested(a, symbols):
    own = a.twas[a.twas["block"] == a.block]
    assert set(symbols.split(", ")) <= set(own["symbol"][own["z"].isna()])


plain_words("One eQTL alone cannot show whether it acts through the gene", "one_eqtl")
plain_words("The other signals mask it, so that its own p understates it", "masked")
plain_words(r"Caution(?: \(.*?\))?: .*", "caution")
plain_words("Add --long for all that is known of the locus", "more")
