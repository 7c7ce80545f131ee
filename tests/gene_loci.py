"""Made-up genomes for the gene step, with no genotypes."""

import numpy as np
import pandas as pd

from twasflow.data.gene_evidence import GeneEvidence
from twasflow.io.signals import signals_of_frame
from twasflow.methods.genes.weights import shipped_weights
from twasflow.tables.candidates import find_candidates


def made_up_genes(rng, chromosomes=(1, 2, 3, 4, 5, 7), per_chromosome=400, spacing=90_000):
    count = len(chromosomes) * per_chromosome
    gaps = rng.exponential(spacing, (len(chromosomes), per_chromosome))
    start = (1_000_000 + gaps.cumsum(axis=1)).astype(int).ravel()
    stop = start + (25_000 * rng.lognormal(0, 0.8, count)).astype(int)
    forward = rng.random(count) < 0.5
    return pd.DataFrame(
        {
            "gene": [f"ENSG9{n:010d}" for n in range(count)],
            "symbol": [f"GENE{n}X" for n in range(count)],
            "chrom": np.repeat(list(map(str, chromosomes)), per_chromosome),
            "start": start,
            "stop": stop,
            "tss": np.where(forward, start, stop),
            "strand": np.where(forward, "+", "-"),
            "gene_type": "protein_coding",
        }
    )


def leads_of(genes, rng):
    """One lead for each gene: in its promoter, its body or an enhancer."""
    route = rng.integers(3, size=len(genes))
    body = rng.uniform(genes["start"], genes["stop"])
    promoter, enhancer = (genes["tss"] + rng.laplace(0, d, len(genes)) for d in (3e3, 40e3))
    pos = np.choose(route, [promoter, body, enhancer]).astype(int)
    return pd.DataFrame({"chrom": genes["chrom"].to_numpy(), "pos": pos, "p": 1e-15})


def write_genes(path, genes):
    names = {"gene": "gene_id", "symbol": "gene_name"}
    genes.drop(columns="tss").rename(columns=names).to_csv(path, sep="\t", index=False)
    return path


def write_gmt(path, sets):
    path.write_text("".join("\t".join([name, "na", *own]) + "\n" for name, own in sets.items()))
    return path


def weigh(leads, genes, **evidence):
    signals, _ = signals_of_frame(pd.DataFrame(leads))
    return find_candidates(signals, GeneEvidence(genes, **evidence), shipped_weights())


def pips(leads, genes, **evidence):
    return weigh(leads, genes, **evidence).genes.set_index("symbol")["pip"]
