"""A cohort's trait: its columns, and what is done about relatives and ancestry."""

import os
import re

from twasflow.errors import InputError
from twasflow.io.config.context import ConfigContext, Entry
from twasflow.io.config.patterns import numbered
from twasflow.io.text import column_key, find_header, suggest
from twasflow.settings import (
    PhenotypeSource,
    StructureSettings,
)

_MAX_PCS = 50


def read_phenotype_source(context: ConfigContext, name: str, entry: Entry) -> PhenotypeSource:
    cohort = context.config["cohorts"][entry["cohort"]]
    if "phenotypes" not in cohort:
        raise InputError(f"the cohort {entry['cohort']!r} has no `phenotypes`. Add its table.")
    phenotype = entry.get("phenotype", name)
    # One of a cohort's covariates may be studied as a trait.
    inherited = [column for column in numbered(cohort["covariates"]) if column != phenotype]
    covariates = list(dict.fromkeys(numbered(entry.get("covariates", inherited))))
    categorical, quantitative = (numbered(cohort[k]) for k in ("categorical", "quantitative"))
    _check_declared(context, entry["cohort"], categorical)
    return PhenotypeSource(
        path=context.absolute(cohort["phenotypes"]),
        phenotype=phenotype,
        covariates=covariates,
        where={column: str(value) for column, value in entry.get("where", {}).items()},
        id_column=cohort.get("id_column"),
        covariates_file=context.optional_file(cohort, "covariates_file"),
        categorical=_among(categorical, covariates),
        quantitative=_among(quantitative, [phenotype, *covariates]),
        missing=list(map(str, cohort["missing"])),
        own_missing=list(map(str, entry.get("missing", []))),
        case=list(map(str, entry.get("case", []))),
        control=list(map(str, entry.get("control", []))),
        structure=_structure(context, cohort),
    )


def _among(declared: list[str], columns: list[str]) -> list[str]:
    """Those of `columns` that are declared, in whatever letter case."""
    keys = set(map(column_key, declared))
    return [name for name in columns if column_key(name) in keys]


def _check_declared(context: ConfigContext, cohort: str, categorical: list[str]) -> None:
    """A misspelt name would leave the categories to be used as numbers."""
    traits = [each for each in context.config["traits"].values() if each.get("cohort") == cohort]
    entries = [context.config["cohorts"][cohort], *traits]
    used = [name for each in entries for name in numbered(each.get("covariates", []))]
    for name in categorical:
        if not _among([name], used):
            raise InputError(
                f"the cohort's `categorical` has {name!r}, which is in no list of "
                f"`covariates`. {suggest(name, used)}"
            )


def _structure(context: ConfigContext, cohort: Entry) -> StructureSettings:
    pcs = cohort["pcs"].lower()
    if pcs != "auto" and not (pcs.isdecimal() and int(pcs) <= _MAX_PCS):
        raise InputError(f"the cohort's `pcs` must be auto, or a number from 0 to {_MAX_PCS}.")
    kinship = [context.file(path, "kinship") for path in cohort["kinship"]]
    # KING writes the pairs within families beside those between them.
    within = [kin for path in kinship if os.path.isfile(kin := _kin_beside(path))]
    kinship = list(dict.fromkeys([*kinship, *(context.file(kin, "kinship") for kin in within)]))
    lacks_families = _lack_families(kinship)
    return StructureSettings(
        kinship, cohort["relatives"], pcs if pcs == "auto" else int(pcs), lacks_families
    )


def _kin_beside(path: str) -> str:
    return re.sub(r"\.kin0(\.gz)?$", r".kin\1", path)


def _lack_families(tables: list[str]) -> bool:
    """Whether they have KING's .kin0 and not its .kin. PLINK 2's, with #FID1, has all pairs."""
    headers = [set(map(str.upper, find_header(path, ["ID1", "ID2"]).names)) for path in tables]
    has_kin = any({"FID", "ID1"} <= names for names in headers)
    return not has_kin and any({"FID1", "ID1"} <= names for names in headers)
