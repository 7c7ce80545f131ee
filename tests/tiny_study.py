"""A study of three blocks, on which a whole run takes seconds."""

import gzip
import re
from pathlib import Path

import numpy as np
import pandas as pd

from weight_files import write_fusion

PEOPLE, BLOCKS, VARIANTS_PER_BLOCK, GENES = 1000, 3, 100, 12


def write_tiny_study(folder: Path) -> dict:
    """Write the inputs, and return a config with a trait of each kind."""
    folder.mkdir(parents=True)
    rng = np.random.default_rng(1)
    count = BLOCKS * VARIANTS_PER_BLOCK
    latent = rng.standard_normal((count, 2, PEOPLE))
    for row in range(1, count):
        latent[row] = 0.7 * latent[row - 1] + 0.71 * latent[row]
    copies = (latent > 0.5).sum(axis=1)
    ids, positions = [f"rs{n + 1}" for n in range(count)], 20_005_000 + 20_000 * np.arange(count)
    variants = pd.DataFrame({"chrom": 22, "variant": ids, "cm": 0, "pos": positions})
    variants = variants.assign(effect_allele="A", other_allele="G")
    people = [f"person{number}" for number in range(PEOPLE)]

    codes = np.array([3, 2, 0])[copies].reshape(count, -1, 4) << np.array([0, 2, 4, 6])
    (folder / "people.bed").write_bytes(b"\x6c\x1b\x01" + codes.sum(2).astype(np.uint8).tobytes())
    variants.to_csv(folder / "people.bim", sep="\t", index=False, header=False)
    (folder / "people.fam").write_text("".join(f"{name} {name} 0 0 0 -9\n" for name in people))
    edges = 20_000_000 + 20_000 * VARIANTS_PER_BLOCK * np.arange(BLOCKS + 1)
    blocks = pd.DataFrame({"chr": "chr22", "start": edges[:-1], "stop": edges[1:]})
    blocks.to_csv(folder / "blocks.bed", sep="\t", index=False)

    rows = (np.arange(GENES)[:, None] * (count // GENES) + [8, 10, 13]).ravel()
    weights = variants.drop(columns="cm").iloc[rows]
    weights = weights.assign(
        gene=np.repeat([f"ENSG{number:011}" for number in range(GENES)], 3),
        weight=rng.uniform(0.3, 1, len(rows)),
    )
    write_fusion(folder, weights, pd.DataFrame({"id": ids, "sd": copies.std(axis=1)}))
    weights.assign(weight=rng.normal(size=len(rows))).to_csv(
        folder / "blood.tsv", sep="\t", index=False
    )

    expression = (weights["weight"].to_numpy()[:, None] * copies[rows]).reshape(GENES, 3, -1).sum(1)
    liability = 0.6 * (expression[1] + expression[9]) + rng.standard_normal(PEOPLE)
    z = np.corrcoef(copies, liability)[-1, :-1] * PEOPLE**0.5
    variants.drop(columns="cm").assign(z=z, n=PEOPLE).to_csv(
        folder / "gwas.tsv", sep="\t", index=False
    )
    ill = (liability > np.median(liability)).astype(int)
    pd.DataFrame({"IID": people, "ill": ill}).to_csv(folder / "ill.tsv", sep="\t", index=False)
    return {
        "chromosomes": [22],
        "cohorts": {
            "cohort": {
                "genotypes": str(folder / "people"),
                "build": "GRCh37",
                "blocks": str(folder / "blocks.bed"),
                "phenotypes": str(folder / "ill.tsv"),
            }
        },
        "panels": {"liver": {"weights": str(folder / "Liver.pos")}},
        "traits": {
            "ldl": {
                "sumstats": str(folder / "gwas.tsv"),
                "reference": "cohort",
                "panels": ["liver"],
            },
            "ill": {"cohort": "cohort", "panels": ["liver"]},
        },
        "jobs_per_step": 1,
    }


def tables_in(results: Path) -> dict[str, bytes]:
    """The content of every table of results."""
    paths = [*results.glob("*.tsv"), *results.glob("*/*.tsv*"), *results.glob("weights/*/*.tsv.gz")]
    return {
        str(path.relative_to(results)): (
            gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        )
        for path in paths
        if not path.name.startswith(".")
    }


def jobs_in(output: str) -> dict[str, int]:
    """Snakemake's count of jobs by rule, without the targets and the stamps."""
    table = output.partition("Job stats:")[2].partition("\ntotal")[0]
    counts = {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)$", table, re.M)}
    return {rule: n for rule, n in counts.items() if rule not in ("all", "tables", "stamp")}
