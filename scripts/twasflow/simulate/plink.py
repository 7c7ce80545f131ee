"""Simulated people on disk, as PLINK 1 files."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pgenlib

from twasflow.io.store import atomic
from twasflow.simulate.mosaic import Population, draw_chunks

BED_MAGIC = b"\x6c\x1b\x01"
CHUNK_VARIANTS = 128


@dataclass(frozen=True)
class Sample:
    prefix: Path
    people: int

    @property
    def bed(self) -> Path:
        return Path(f"{self.prefix}.bed")

    @property
    def ids(self) -> list[str]:
        return [f"{self.prefix.name}_{number}" for number in range(1, self.people + 1)]

    def read(self, variants: np.ndarray) -> np.ndarray:
        """Those variants x people, as int8 copies of the effect allele."""
        genotypes = np.empty((len(variants), self.people), dtype=np.int8)
        with pgenlib.PgenReader(bytes(self.bed), raw_sample_ct=self.people) as reader:
            reader.read_list(variants.astype(np.uint32), genotypes)
        return genotypes

    def chunks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield every variant in order, as rows and their float32 genotypes."""
        with pgenlib.PgenReader(bytes(self.bed), raw_sample_ct=self.people) as reader:
            count = reader.get_variant_ct()
            for first in range(0, count, CHUNK_VARIANTS):
                stop = min(first + CHUNK_VARIANTS, count)
                genotypes = np.empty((stop - first, self.people), dtype=np.int8)
                reader.read_range(first, stop, genotypes)
                yield slice(first, stop), genotypes.astype(np.float32)


def write_sample(sample: Sample, population: Population, rng: np.random.Generator) -> None:
    chunks = draw_chunks(population, sample.people, rng)
    write_genotypes(sample, population.founders.variants, chunks)


def write_genotypes(sample: Sample, variants: pd.DataFrame, chunks: Iterable[np.ndarray]) -> None:
    """The .bed appears last, so it marks a whole set of files."""
    bim = variants.assign(centimorgans=0)
    bim = bim[["chrom", "id", "centimorgans", "pos", "effect_allele", "other_allele"]]
    ids = sample.ids
    fam = pd.DataFrame({"FID": ids, "IID": ids, "father": 0, "mother": 0, "sex": 0, "trait": -9})
    for suffix, table in (("bim", bim), ("fam", fam)):
        with atomic(f"{sample.prefix}.{suffix}") as partial:
            table.to_csv(partial, sep="\t", header=False, index=False)
    with atomic(sample.bed) as partial, partial.open("wb") as bed:
        bed.write(BED_MAGIC)
        for chunk in chunks:
            bed.write(_pack(chunk).tobytes())


def _pack(genotypes: np.ndarray) -> np.ndarray:
    variants, people = genotypes.shape
    codes = np.zeros((variants, -(-people // 4) * 4), dtype=np.int8)
    # PLINK spells 0, 1 and 2 copies of the first allele as 3, 2 and 0.
    codes[:, :people] = 3 - genotypes - (genotypes >> 1)
    # The product gathers four bytes' two-bit codes in the top byte.
    return ((codes.view("<u4") * np.uint32(0x01041040)) >> 24).astype(np.uint8)
