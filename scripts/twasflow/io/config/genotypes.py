"""A config's references and cohorts."""

import os

from twasflow.errors import InputError
from twasflow.io.blocks import published_blocks, published_names
from twasflow.io.config.context import BUILD_NAMES, ConfigContext, Entry, chosen
from twasflow.io.config.patterns import genotype_parts
from twasflow.io.matrices import find_matrices
from twasflow.settings import (
    AUTO_BLOCKS,
    GenotypeSource,
)


def read_genotype_source(context: ConfigContext, name: str, entry: Entry) -> GenotypeSource:
    build = BUILD_NAMES[entry["build"]]
    if ("ld" in entry) == ("genotypes" in entry):
        raise InputError("give either `genotypes` or `ld`.")
    if "ld" in entry:
        return _matrices(context, name, entry, build)
    if foreign := [key for key in ("n", "frequencies") if key in entry]:
        raise InputError(f"`{foreign[0]}` applies only with `ld`. Remove it.")
    return GenotypeSource(
        name=name,
        parts=genotype_parts(context.absolute(entry["genotypes"]), context.chromosomes),
        build=build,
        blocks=_blocks(context, entry["blocks"], build),
        samples=[context.file(path, "samples") for path in entry["samples"]],
        exclude=[context.file(path, "exclude") for path in entry["exclude"]],
        min_maf=entry["min_maf"],
        min_info=entry["min_info"],
        phenotypes=context.optional_file(entry, "phenotypes"),
        id_column=entry.get("id_column"),
        is_tested="phenotypes" in entry,
    )


def _matrices(context: ConfigContext, name: str, entry: Entry, build: str) -> GenotypeSource:
    if foreign := [key for key in ("samples", "exclude") if entry[key]]:
        raise InputError(f"`{foreign[0]}` needs genotypes: LD matrices hold no people.")
    if "n" not in entry:
        raise InputError("`n` is missing. Give the number of people that the LD is from.")
    folder, traits = context.absolute(entry["ld"]), context.config["traits"]
    find_matrices(folder, context.chromosomes)
    users = [
        trait
        for trait, own in traits.items()
        for study in own.get("studies", [own])
        if "sumstats" in study and (own | study).get("reference", name) in (name, [name])
    ]
    frequencies = next(iter(users), None)
    if "frequencies" in entry:
        frequencies = chosen(entry["frequencies"], dict.fromkeys(users), "trait of this reference")
    return GenotypeSource(
        name=name,
        parts={"all": folder},
        build=build,
        blocks=_blocks(context, entry["blocks"], build),
        min_maf=entry["min_maf"],
        matrices=True,
        n=entry["n"],
        frequencies=frequencies,
    )


def _blocks(context: ConfigContext, blocks: str, build: str) -> str:
    if published_blocks(blocks, build):
        return blocks.upper()
    if blocks.lower() == AUTO_BLOCKS:
        return AUTO_BLOCKS
    if blocks.isalpha() and not os.path.exists(context.absolute(blocks)):
        raise InputError(
            f"`blocks`: {blocks!r} is neither a file nor a set published for {build} "
            f"({', '.join(published_names(build))}), nor auto."
        )
    return context.file(blocks, "blocks")
