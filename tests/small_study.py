"""Small studies written as users' files, with TWAS computed straight from its definition."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from genotype_files import Calls, write_bed


def linked_genotypes(n_variants, n_people, rng, memory=0.93):
    """Variants by people. LD fades along the variants."""
    latent = rng.standard_normal((n_variants, 2, n_people))
    for row in range(1, n_variants):
        latent[row] = memory * latent[row - 1] + np.sqrt(1 - memory**2) * latent[row]
    return (latent > rng.uniform(-0.6, 0.6, (n_variants, 1, 1))).sum(axis=1).astype(float)


def unit_rows(copies):
    centred = copies - copies.mean(axis=1, keepdims=True)
    return centred / np.linalg.norm(centred, axis=1, keepdims=True)


@dataclass
class Study:
    chrom: np.ndarray
    pos: np.ndarray
    copies: np.ndarray

    @property
    def variants(self):
        names = [f"rs{row + 1}" for row in range(len(self.pos))]
        table = {"variant": names, "chrom": self.chrom, "pos": self.pos}
        return pd.DataFrame(table).assign(effect_allele="G", other_allele="A")

    @property
    def calls(self):
        order = ["chrom", "pos", "variant", "other_allele", "effect_allele"]
        sites = list(self.variants[order].itertuples(index=False))
        return Calls([f"p{i}" for i in range(self.copies.shape[1])], sites, self.copies)

    def weight_table(self, models):
        """`models` maps each gene to its weights per allele, by row."""
        variants = self.variants
        return pd.concat(
            variants.iloc[list(weights)].assign(gene=gene, weight=list(weights.values()))
            for gene, weights in models.items()
        ).reset_index(drop=True)

    def prediction(self, weights):
        """Each person's predicted expression, centred and of length one."""
        return unit_rows(np.array([list(weights.values())]) @ self.copies[list(weights)])[0]

    def z_scores(self, trait):
        """With a standard normal `trait`, these are N(0, R)."""
        return unit_rows(self.copies) @ trait

    def write_gwas(self, path, z):
        self.variants.assign(z=z).dropna().to_csv(path, sep="\t", index=False)
        return path

    def write(self, folder, blocks, models, z):
        """Returns the config, whose trait is named `trait`."""
        folder.mkdir(exist_ok=True)
        write_bed(folder / "ref", self.calls)
        lines = ["chr\tstart\tstop", *("\t".join(map(str, block)) for block in blocks)]
        (folder / "blocks.bed").write_text("\n".join(lines) + "\n")
        self.weight_table(models).to_csv(folder / "weights.tsv", sep="\t", index=False)
        reference = {"genotypes": str(folder / "ref"), "blocks": str(folder / "blocks.bed")}
        return {
            "chromosomes": list(dict.fromkeys(map(str, self.chrom))),
            "references": {"ref": reference | {"build": "GRCh37"}},
            "panels": {"own": {"weights": str(folder / "weights.tsv")}},
            "traits": {"trait": {"sumstats": str(self.write_gwas(folder / "gwas.tsv", z))}},
        }


def even_study(n_variants, n_people, spacing, rng, **options):
    """Evenly spaced variants on chromosome 22, from 20 Mb on."""
    positions = 20_000_000 + spacing * np.arange(n_variants)
    copies = linked_genotypes(n_variants, n_people, rng, **options)
    return Study(np.full(n_variants, "22"), positions, copies)


def random_models(n_models, n_variants, size, rng):
    """Each model weighs `size` variants of its own stretch."""
    stretches = np.array_split(np.arange(n_variants), n_models)
    return {
        f"ENSG{number:011}": {
            int(row): rng.normal() for row in np.sort(rng.choice(rows, size, replace=False))
        }
        for number, rows in enumerate(stretches)
    }
