"""A config's traits."""

import os
import re

from twasflow.errors import InputError
from twasflow.io.config.context import BUILD_NAMES, ConfigContext, Entry, chosen
from twasflow.io.config.phenotypes import read_phenotype_source
from twasflow.io.config.trait_sheet import COHORT_KEYS, SIGNAL_KEYS, SUMSTATS_KEYS
from twasflow.settings import (
    MetaSource,
    PhenotypeSource,
    SeparateStudy,
    SignalTrait,
    SumstatsSource,
    Trait,
)

# What the output folder holds beside the traits' folders.
RESERVED_NAMES = (
    "weights",
    "trained",
    "logs",
    "benchmarks",
    "summary.tsv",
    "genes.tsv",
    "index.html",
)
_MAX_NAME_BYTES = 100
_MAX_REFERENCES, _MAX_STUDIES = 8, 100


def read_trait(context: ConfigContext, name: str, entry: Entry) -> Trait | SignalTrait:
    _check_trait_name(name)
    if "signals" in entry:
        return _signal_trait(context, name, entry)
    if sum(key in entry for key in ("sumstats", "studies", "cohort")) != 1:
        raise InputError("give either `sumstats` or `cohort`, or else `studies` or `signals`.")
    if "build" in entry:
        raise InputError("`build` applies only with `signals`: a GWAS's is found. Remove it.")
    if not context.config["panels"]:
        raise InputError("`panels` is missing. Add at least one, or give the trait as `signals`.")
    source: SumstatsSource | PhenotypeSource | MetaSource
    if "sumstats" in entry:
        references, source = context.references(entry), _sumstats(context, entry)
        kind, foreign = "summary statistics", [key for key in COHORT_KEYS if key in entry]
    elif "studies" in entry:
        source = _studies(context, entry)
        references = list(dict.fromkeys(study.reference for study in source.studies))
        kind, foreign = "`studies`", [key for key in (*COHORT_KEYS, "n") if key in entry]
    else:
        references = [chosen(entry["cohort"], context.config["cohorts"], "cohort")]
        source = read_phenotype_source(context, name, entry)
        kind, foreign = "a cohort's trait", [key for key in SUMSTATS_KEYS if key in entry]
    if foreign:
        raise InputError(f"`{foreign[0]}` does not apply to {kind}. Remove it.")
    if len(references) > _MAX_REFERENCES:
        raise InputError(f"it has {len(references)} references. The limit is {_MAX_REFERENCES}.")
    given = entry.get("reference")
    shares = list(given.values()) if isinstance(given, dict) else None
    panels = context.config["panels"]
    listed = {chosen(panel, panels, "panel") for panel in entry.get("panels") or panels}
    return Trait(
        name=name,
        genotypes=references[0],
        other_references=references[1:],
        shares=shares and [share / sum(shares) for share in shares],
        panels=[panel for panel in panels if panel in listed],
        source=source,
        tissue=entry.get("tissue"),
        priors=context.optional_file(entry, "priors"),
        gene_scores=context.files(entry, "gene_scores"),
    )


def _check_trait_name(name: str) -> None:
    if not re.fullmatch(r"\w([\w.+-]*[\w+-])?", name) or len(name.encode()) > _MAX_NAME_BYTES:
        raise InputError(
            f"the trait's name {name!r} is no safe folder name. Use up to {_MAX_NAME_BYTES} "
            "letters, digits and _ . + -, starting with a letter or a digit."
        )
    if name.casefold() in RESERVED_NAMES:
        raise InputError(f"the output folder already uses the name {name!r}. Rename the trait.")


def _signal_trait(context: ConfigContext, name: str, entry: Entry) -> SignalTrait:
    if foreign := [key for key in entry if key not in SIGNAL_KEYS]:
        raise InputError(f"`{foreign[0]}` does not apply to a trait of `signals`. Remove it.")
    if "genes" not in context.config:
        raise InputError("`signals` needs `genes`. Add a GTF on the signals' build.")
    signals, build = context.file(entry["signals"], "signals"), entry.get("build", "")
    return SignalTrait(name, signals, BUILD_NAMES.get(build), context.files(entry, "gene_scores"))


def _studies(context: ConfigContext, entry: Entry) -> MetaSource:
    """What the trait says of reading a file holds for each study that does not say it."""
    entries = [entry | own for own in entry["studies"]]
    if len(entries) > _MAX_STUDIES:
        raise InputError(f"it has {len(entries)} studies. The limit is {_MAX_STUDIES}.")
    if not isinstance(entry.get("reference", ""), str):
        raise InputError("each of `studies` has one `reference`. Give it there.")
    sources = [_sumstats(context, own) for own in entries]
    if len(set(map(repr, sources))) < len(sources):
        raise InputError("`studies` lists one file twice. Remove one.")
    names = [own.get("name") or os.path.basename(own["sumstats"]) for own in entries]
    # Studies may be columns of one file, or files of one name in several folders.
    names = [
        f"{name} ({at + 1})" if names.count(name) > 1 else name for at, name in enumerate(names)
    ]
    references = [context.references(own)[0] for own in entries]
    paths = ", ".join(dict.fromkeys(source.path for source in sources))
    return MetaSource(paths, list(map(SeparateStudy, names, references, sources)))


def _sumstats(context: ConfigContext, entry: Entry) -> SumstatsSource:
    return SumstatsSource(
        path=context.file(entry["sumstats"], "sumstats"),
        columns=entry.get("columns", {}),
        n=entry.get("n"),
        liftover=context.optional_file(entry, "liftover"),
        min_info=entry.get("min_info", SumstatsSource.min_info),
    )
