"""A config's panels, each as its files."""

import os
from collections.abc import Mapping
from typing import Any

from twasflow.errors import InputError
from twasflow.io.config.context import BUILD_NAMES, ConfigContext, Entry
from twasflow.io.config.patterns import genotype_parts, share_files
from twasflow.io.patterns import is_pattern, pattern_files, tissue_files
from twasflow.settings import (
    PANEL_KINDS,
    GenotypeSource,
    PanelFile,
)

_PANEL_KEYS = (
    dict.fromkeys(("weights_dir", "scale", "method"), ("weights",))
    | dict.fromkeys(("columns", "n", "reference"), ("weights", "eqtls"))
    | dict.fromkeys(("genotypes", "covariates", "build", "samples", "exclude"), ("expression",))
)


def read_panel_files(
    context: ConfigContext,
    genes: str | None,
    cohorts: list[GenotypeSource],
    listed: dict[str, str],
    name: str,
    entry: Entry,
) -> list[PanelFile]:
    """`listed` has the first panel that named each file, and is added to."""
    kind = _panel_kind(entry)
    path = context.absolute(entry[kind])
    files: Mapping[Any, str] = {entry.get("tissue"): path}
    if "{tissue}" in path:
        if "tissue" in entry:
            raise InputError(f"{{tissue}} in `{kind}` names the tissues. Remove it or `tissue`.")
        files = tissue_files(path)
    elif is_pattern(path):
        pattern_files(path)
    else:
        context.file(path, kind)
    donors = {}
    if kind == "expression":
        donors = genotype_parts(context.absolute(entry["genotypes"]), context.chromosomes)
    cohorts = [each for each in cohorts if share_files(each.parts, donors)]
    exclude = [context.file(path, "exclude") for path in entry.get("exclude", [])]
    exclude += [path for cohort in cohorts for path in cohort.exclude]
    first = listed.setdefault(os.path.realpath(next(iter(files.values()))), name)
    return [
        PanelFile(
            panel=name,
            weights=context.absolute(weights),
            tissue=tissue,
            modality=entry["modality"],
            gene_map=context.optional_file(entry, "gene_map"),
            method=entry.get("method"),
            liftover=context.optional_file(entry, "liftover"),
            weights_dir=_weights_dir(context, entry, tissue),
            scale=entry.get("scale", "").replace("ized", "ised") or None,
            columns=entry.get("columns", {}),
            n=entry.get("n"),
            min_tested=entry["min_tested"],
            listed_before=None if first == name or tissue else first,
            kind=kind,
            reference=context.references(entry)[0] if "reference" in entry else None,
            genes=genes if kind == "eqtls" else None,
            donors=donors,
            samples=[context.file(path, "samples") for path in entry.get("samples", [])],
            exclude=list(dict.fromkeys(exclude)),
            id_column=next((each.id_column for each in cohorts if each.exclude), None),
            build=BUILD_NAMES.get(entry.get("build", "")),
            covariates=entry.get("covariates")
            and context.file(entry["covariates"].replace("{tissue}", tissue or ""), "covariates"),
        )
        for tissue, weights in files.items()
    ]


def _panel_kind(entry: Entry) -> str:
    kinds = [kind for kind in PANEL_KINDS if kind in entry]
    if len(kinds) != 1:
        raise InputError("give one of `weights`, `eqtls` and `expression`.")
    for key, its_kinds in _PANEL_KEYS.items():
        if key in entry and kinds[0] not in its_kinds:
            raise InputError(f"`{key}` does not apply to a panel of `{kinds[0]}`. Remove it.")
    if kinds[0] == "expression" and "genotypes" not in entry:
        raise InputError("`genotypes` is missing. Add those of the donors.")
    return kinds[0]


def _weights_dir(context: ConfigContext, entry: Entry, tissue: str | None) -> str | None:
    if "weights_dir" not in entry:
        return None
    path = context.absolute(entry["weights_dir"].replace("{tissue}", tissue or ""))
    if not os.path.isdir(path):
        raise InputError(f"`weights_dir`: {path} is not a folder. Check the path.")
    return path
