"""`twasflow plot`: the locus figure of any gene, from a finished run."""

import difflib
from pathlib import Path

import pandas as pd

from twasflow.errors import InputError
from twasflow.methods.protocol import find_method
from twasflow.results.export import SUFFIXES, save
from twasflow.results.locus import make_locus
from twasflow.results.locus_figure import locus_figure
from twasflow.results.wording import listed
from twasflow.workflow.graph import Plan
from twasflow.workflow.jobs.loci import read_loci, read_trait
from twasflow.workflow.keys import file_name


def plot_gene(plan: Plan, trait: str, gene: str, output: Path | None) -> Path:
    """The default output lies outside figures/, which the workflow replaces as a whole."""
    if output and output.suffix.lower() not in SUFFIXES:
        raise InputError(f"{output}: the figure's name must end in one of {', '.join(SUFFIXES)}.")
    traits = {name.casefold(): analysis for name, analysis in plan.traits.items()}
    if trait.casefold() not in traits:
        raise InputError(f"The config has no trait {trait!r}. It has {listed(list(plan.traits))}.")
    analysis = traits[trait.casefold()]
    design, folder = analysis.design, Path(plan.settings.outdir, analysis.trait.name)
    methods, files = plan.methods_of(analysis), plan.trait_files(analysis.trait.name)
    models, variants, z, twas = (files[name] for name in ("models", "variants", "z", "twas"))
    tables = ["twas", *(table for method in methods for table in find_method(method).tables)]
    for path in [*(f"{folder}/{table}.tsv" for table in tables), models, variants, z, *twas]:
        if not Path(path).is_file():
            raise InputError(f"{path} is missing. Run the workflow with this config first.")
    results = read_trait(folder, methods, plan.settings.fdr, models)
    model = _find_gene(results.models, gene, folder / "twas.tsv")
    found = next(read_loci(results, [model["block"]], variants, z, twas), None)
    if found is None:
        raise InputError(
            f"{model['symbol']} has no locus to draw: it lies in no block that has variants. "
            f"Its status in {folder / 'twas.tsv'} is {model['status']}."
        )
    locus = make_locus(results, *found, wanted=model["gene"])
    output = output or folder / "plots" / f"{file_name(model['symbol'].replace('-', '_'))}.svg"
    save(locus_figure(results, locus, design.genotypes.source.build, model["gene"]), output)
    return output


def _find_gene(models: pd.DataFrame, name: str, table: Path) -> pd.Series:
    """A model of the gene that an id, a symbol or a model's id names, in that order."""
    name = name.strip()
    spellings = [name, name.partition(".")[0]] if name.upper().startswith("ENS") else [name]
    for fold in (str, str.casefold):
        for column in ("gene", "symbol", "model"):
            matches = models[models[column].map(fold).isin(map(fold, spellings))]
            genes = matches["gene"].unique().tolist()
            if len(genes) == 1:
                return matches.iloc[0]
            if genes:
                raise InputError(f"{name} names several genes. Give one of {listed(genes)}.")
    symbols = {symbol.upper(): symbol for symbol in models["symbol"]}
    close = [symbols[match] for match in difflib.get_close_matches(name.upper(), symbols)]
    raise InputError(
        f"{table} has no gene {name!r}: no panel models it on the chosen chromosomes, or the "
        "panels know it by another name." + (f" Similar names: {listed(close)}." if close else "")
    )
