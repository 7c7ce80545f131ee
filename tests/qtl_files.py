"""A small QTL study with known eQTLs, written as its makers would."""

import numpy as np
import pandas as pd
from scipy import stats

from twasflow.simulate.plink import Sample, write_genotypes
from weight_files import make_variants

GENES = [f"ENSG{number:011}" for number in range(8)]
WIDTH = 30


class Study:
    """Gene i has its cis variants in the i-th run of WIDTH. The last two genes have no eQTL."""

    def __init__(self, folder, people=300, seed=0):
        rng = np.random.default_rng(seed)
        self.folder, self.variants = folder, make_variants(WIDTH * len(GENES))
        self.variants["pos"] += (2_000_000 * (self.variants.index // WIDTH + 1)).astype(np.int32)
        # Runs of three variants share a frequency and most of their haplotypes.
        frequency = np.repeat(self.variants["frequency"].to_numpy()[::3], 3)
        draws = np.repeat(rng.random((len(frequency) // 3, 2, people)), 3, axis=0)
        draws = np.where(rng.random(draws.shape) < 0.04, rng.random(draws.shape), draws)
        self.genotypes = (draws < frequency[:, None, None]).sum(axis=1).astype(np.int8)
        self.sample = Sample(folder / "donors", people)
        write_genotypes(self.sample, self.variants, [self.genotypes])
        self.causal = WIDTH * np.arange(6) + 13
        self.levels = rng.normal(size=(len(GENES), people))
        self.levels[:6] += 0.6 * stats.zscore(self.genotypes[self.causal], axis=1)
        self.starts = self.variants["pos"].to_numpy()[15::WIDTH]
        (folder / "blocks.bed").write_text("22\t1\t9000000\n22\t9000000\t30000000\n")
        trait = self.genotypes[self.causal[0]] + rng.normal(size=people)
        z = np.corrcoef(trait, self.genotypes)[0, 1:] * people**0.5
        gwas = self.variants.rename(columns={"id": "rsid"}).drop(columns=["sd", "frequency"])
        gwas.assign(z=z, n=people).to_csv(folder / "gwas.tsv", sep="\t", index=False)

    def tests(self):
        """The plain table, with what other layouts add."""
        table = self.variants.rename(columns={"id": "variant"}).drop(columns="sd")
        gene = table.index // WIDTH
        pairs = zip(self.genotypes.astype(float), self.levels[gene], strict=True)
        slope, _, r, p, error = np.array([stats.linregress(*pair) for pair in pairs]).T
        return table.assign(
            gene=np.array(GENES)[gene],
            beta=slope,
            se=error,
            p=p,
            r=r,
            n=self.levels.shape[1],
            frequency=self.genotypes.mean(axis=1) / 2,
            tss=self.starts[gene],
        )

    def bed(self):
        places = {"#chr": "chr22", "start": self.starts - 1, "end": self.starts, "gene_id": GENES}
        return pd.DataFrame(places).join(pd.DataFrame(self.levels, columns=self.sample.ids))

    def config(self, **panels):
        reference = {"genotypes": "donors", "build": "GRCh37", "blocks": "blocks.bed"}
        config = {"references": {"ref": reference}, "chromosomes": [22], "methods": []}
        return config | {"panels": panels, "traits": {"t": {"sumstats": "gwas.tsv"}}}
