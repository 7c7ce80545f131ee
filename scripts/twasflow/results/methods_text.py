"""methods.md: a paragraph for a paper, true of one trait's run, with its references."""

import re
from pathlib import Path, PurePath
from typing import Any

import pandas as pd

from twasflow.data.chromosomes import AUTOSOMES
from twasflow.io.blocks import published_blocks
from twasflow.io.store import read_json
from twasflow.results.figure_files import write_text
from twasflow.results.rows import Frames
from twasflow.results.wording import counted, in_words, p_text

# How the text cites each, and its entry in the list.
REFERENCES = {
    "twas": (
        "Gusev et al. 2016",
        "Integrative approaches for large-scale transcriptome-wide association studies. "
        "doi:10.1038/ng.3506",
    ),
    "GRCh37": (
        "Berisa and Pickrell 2016",
        "Approximately independent linkage disequilibrium blocks in human populations. "
        "doi:10.1093/bioinformatics/btv546",
    ),
    "GRCh38": (
        "MacDonald et al. 2022",
        "Ancestry-specific maps of GRCh38 linkage disequilibrium blocks for human genome research. "
        "doi:10.1101/2022.03.04.483057",
    ),
    "focus": (
        "Mancuso et al. 2019",
        "Probabilistic fine-mapping of transcriptome-wide association studies. "
        "doi:10.1038/s41588-019-0367-1",
    ),
    "mfabio": ("the mFABIO paper", "doi:10.1371/journal.pgen.1012157"),
    "coloc": (
        "Wallace 2021",
        "A more accurate method for colocalisation analysis allowing for multiple causal variants. "
        "doi:10.1371/journal.pgen.1009440",
    ),
    "pops": (
        "Weeks et al. 2023",
        "Leveraging polygenic enrichments of gene features to predict genes underlying complex "
        "traits and diseases. doi:10.1038/s41588-023-01443-6",
    ),
    "magma": (
        "de Leeuw et al. 2015",
        "MAGMA: generalized gene-set analysis of GWAS data. doi:10.1371/journal.pcbi.1004219",
    ),
}
_PANELS = {
    "weights": "ready-made weights",
    "eqtls": "weights derived by fine-mapping QTL summary statistics",
    "expression": "weights trained on individual-level data",
}
_PRIORS = {
    "learned": "whose rates were learned from this trait",
    "given": "whose rates were taken from an earlier run",
    "cautious": "with cautious default rates, as there was too little to learn them from",
}
_MOST_TISSUES = 6


def write_methods(path: Path, tables: Frames) -> None:
    """In a trait's folder, from the run.json and priors.json there."""
    priors = read_json(path.with_name("priors.json"))["source"] if "coloc" in tables else None
    write_text(path, methods_text(read_json(path.with_name("run.json")), tables, priors))


def methods_text(record: dict[str, Any], tables: Frames, priors: str | None) -> str:
    """`record` is run.json, and `priors` the source of the joint model's, if that ran."""
    settings = record["settings"]
    version, trait = record["versions"]["twasflow"], _code(settings["trait"]["name"])
    sentences = [f"We analysed {trait} with twasflow {version}."]
    if "twas" in tables:
        study = _cohort if "phenotype" in settings["trait"]["source"] else _summary_statistics
        sentences += study(settings, tables["qc"])
        sentences.append(_blocks(settings["genotypes"], tables["blocks"]))
        sentences += _expression(settings, tables, priors)
    else:
        sentences.append(
            f"Its {counted(len(tables['signals']), 'signal')} came as given from "
            f"{_files([settings['trait']['signals']])}."
        )
    if "candidates" in tables:
        sentences += _genes(settings, tables)
    sentences += _calls(settings, tables)
    text = " ".join(sentences)
    cited = [entry for entry in REFERENCES.values() if entry[0] in re.sub("`.*?`", "", text)]
    lines = ["# Methods", "", text, "", "## References", ""]
    lines.append(f"- The twasflow authors. twasflow, version {version}.")
    lines += [f"- {name[0].upper()}{name[1:]}. {rest}" for name, rest in cited]
    lines += ["", "Cite also the makers of the files named above. run.json lists every input."]
    return "\n".join(lines) + "\n"


def _code(name: str) -> str:
    """A user's text, which no reader of Markdown then acts on."""
    return "`" + re.sub(r"[`\s]+", " ", name) + "`"


def _files(paths: list[str]) -> str:
    return in_words([_code(PurePath(path).name) for path in dict.fromkeys(paths)])


def _cite(key: str) -> str:
    return f"({REFERENCES[key][0]})"


def _cohort(settings: dict[str, Any], qc: pd.DataFrame) -> list[str]:
    source, genotypes = settings["trait"]["source"], settings["genotypes"]
    adjusted = [_code(column) for column in source["covariates"]]
    if qc["kept"][qc["step"] == "principal components"].any():
        adjusted.append("principal components of the genotypes")
    related = qc["dropped"][qc["step"] == "relatives"].sum()
    return [
        f"Association with {_code(source['phenotype'])} was computed by score tests in the cohort "
        f"{_code(genotypes['name'])} ({genotypes['build']})"
        + f", adjusting for {in_words(adjusted)}" * bool(adjusted)
        + f", after leaving out {counted(related, 'relative')}" * bool(related)
        + ". The same people gave the linkage disequilibrium (LD)."
    ]


def _summary_statistics(settings: dict[str, Any], qc: pd.DataFrame) -> list[str]:
    trait, build = settings["trait"], settings["genotypes"]["build"]
    sources = [study["source"] for study in trait["source"].get("studies", [])] or [trait["source"]]
    references = [_code(name) for name in (trait["genotypes"], *trait["other_references"])]
    noun = "a mixture of the references" if references[1:] else "the reference"
    chains = [source["liftover"] for source in sources if source["liftover"]]
    sentences = [
        f"Summary statistics from {_files([source['path'] for source in sources])} were "
        + f"lifted over with {_files(chains)} and " * bool(chains)
        + f"aligned to {noun} {in_words(references)} ({build}), which gave the linkage "
        + "disequilibrium (LD)."
    ]
    if sources[1:]:
        sentences.append(f"The {len(sources)} studies were combined by meta-analysis.")
    if qc["kept"][qc["step"] == "uneven sample size"].any():
        sentences.append("Variants tested in fewer people were completed from their neighbours.")
    if dropped := qc["dropped"][qc["step"] == "LD check"].sum():
        sentences.append(f"We set aside {counted(dropped, 'z-score')} that contradicted the LD.")
    return sentences


def _blocks(genotypes: dict[str, Any], blocks: pd.DataFrame) -> str:
    name, build, covered = (
        genotypes["blocks"],
        genotypes["build"],
        blocks.dropna(subset="lead_variant"),
    )
    origin = (
        "cut from the genotypes' own LD" if name.lower() == "auto" else f"from {_files([name])}"
    )
    if published_blocks(name, build):
        origin = f"of {name.upper()} ancestry {_cite(build)}"
    chromosomes = covered["chrom"].unique().tolist()
    where = f"chromosome{'s' * (len(chromosomes) > 1)} {in_words(chromosomes)}"
    if set(AUTOSOMES) <= set(chromosomes):
        where = "the autosomes" + " and X" * ("X" in chromosomes)
    return f"The analysis covered {counted(len(covered), 'LD block')} {origin}, on {where}."


def _expression(settings: dict[str, Any], tables: Frames, priors: str | None) -> list[str]:
    twas, methods, focus = tables["twas"], settings["methods"], settings["focus"]
    tested = twas[twas["z"].notna()]
    tissues = tested["tissue"].unique().tolist()
    where = counted(len(tissues), "tissue")
    if len(tissues) <= _MOST_TISSUES:
        where = in_words(list(map(_code, tissues)))
    panels = [
        f"{_code(name)} ({_PANELS[files[0]['kind']]})" for name, files in settings["panels"].items()
    ]
    sentences = [
        f"A transcriptome-wide association study {_cite('twas')} tested "
        f"{counted(len(tested), 'model')} of {counted(tested['gene'].nunique(), 'gene')} in "
        f"{where}, from {in_words(panels)}"
        + "; missing z-scores were imputed from the LD" * bool(tested["n_imputed"].any())
        + "."
    ]
    if "focus" in methods:
        sentences.append(
            f"FOCUS {_cite('focus')} fine-mapped the blocks with a variant at p < "
            f"{p_text(focus['gwas_p'])}, with a prior of {focus['prior']:g}, a prior variance of "
            f"{focus['prior_variance']:g}, at most {counted(focus['max_causal'], 'causal model')} "
            f"and {100 * focus['level']:g}% credible sets."
        )
    if "mfabio" in methods:
        sentences.append(f"mFABIO {_cite('mfabio')} fine-mapped pairs of gene and tissue.")
    if priors:
        sentences.append(
            f"twasflow's joint model, {_PRIORS[priors]}, found "
            f"{counted(len(tables['signals']), 'independent signal')}, and weighed whether the "
            "trait follows each gene's expression against variants that act in other ways."
        )
        if tables["coloc"]["pp4"].notna().any():
            sentences.append(
                f"Signals were colocalised with fine-mapped eQTLs as in coloc {_cite('coloc')}, "
                "with its default priors."
            )
    if (tables["blocks"]["status"] == "mhc_not_fine_mapped").any() and methods:
        sentences.append("The MHC was not fine-mapped.")
    return sentences


def _genes(settings: dict[str, Any], tables: Frames) -> list[str]:
    candidates = tables["candidates"]
    if candidates.empty:
        return []
    coding = [settings["coding"] or settings["genes"] or ""]
    evidence = {
        "distance": "its position",
        "gene_type": "whether it codes for a protein",
        "coding": f"protein-altering variants (from {_files(coding)})",
        "joint_pip": "the joint model's evidence for its expression",
        "gene_sets": f"membership of the gene sets in {_files(settings['gene_sets'])}, whose "
        "relevance was learned from the trait's other chromosomes",
        "pops": f"its PoPS score {_cite('pops')}",
        "magma_z": f"its MAGMA z-score {_cite('magma')}",
    }
    # With signals on one chromosome alone, nothing is learned of the gene sets.
    if not candidates["gene_sets_log_odds"].any():
        del evidence["gene_sets"]
    used = [text for column, text in evidence.items() if candidates[column].notna().any()]
    used += ["the locus's other signals"] * bool(candidates["other_signals_log_odds"].any())
    genes = (
        f"the genes of {_files([settings['genes']])}" if settings["genes"] else "the panels' genes"
    )
    return [
        f"Each signal was then shared among {genes} around it by a conditional logit model, with "
        "weights that twasflow's authors fitted on loci whose gene is known.",
        f"A gene was weighed by {'; '.join(used[:-1])}{'; and ' * (len(used) > 1)}{used[-1]}.",
        "Its posterior inclusion probability (PIP) is the probability that any signal acts "
        "through it.",
    ]


def _calls(settings: dict[str, Any], tables: Frames) -> list[str]:
    ranked = [name for name in ("mFABIO", "FOCUS") if name.lower() in settings["methods"]]
    if "candidates" not in tables and not ranked:
        count = tables["twas"].query("bonferroni")["gene"].nunique()
        return [
            f"After Bonferroni correction, {counted(count, 'gene was', 'genes were')} significant."
        ]
    by = "" if "candidates" in tables else f" by {ranked[0]}"
    return [
        f"Genes were called{by} at a Bayesian false discovery rate of {100 * settings['fdr']:g}% "
        f"and a PIP of at least 0.5, which gave {counted(tables['genes']['called'].sum(), 'gene')}."
    ]
