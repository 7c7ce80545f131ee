"""Writers of one set of genotypes in every format, and the steps that read them back."""

import gzip
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pgenlib
import pyarrow as pa
import pyarrow.parquet as pq
import pysam
from bgen import BgenWriter

from genotype_index import index_genotypes
from twasflow.io.genotypes import Genotypes
from twasflow.io.store import read_qc
from twasflow.settings import GenotypeSource


@dataclass(frozen=True)
class Calls:
    people: list
    # Each is chrom, pos, id, ref and alt.
    sites: list
    # Copies of alt, sites by people, with NaN for missing.
    copies: np.ndarray

    def of_people(self, columns):
        people = [self.people[column] for column in columns]
        return replace(self, people=people, copies=self.copies[:, columns])


def random_calls(n_sites=12, n_people=41, chrom="22", seed=1, missing=0.05):
    rng = np.random.default_rng(seed)
    copies = rng.binomial(2, rng.uniform(0.2, 0.8, (n_sites, 1)), (n_sites, n_people)).astype(float)
    copies[rng.random(copies.shape) < missing] = np.nan
    alleles = [("A", "G"), ("C", "T"), ("T", "G"), ("T", "TG")]
    sites = [(chrom, 1000 * (i + 1), f"rs{seed}0{i}", *alleles[i % 4]) for i in range(n_sites)]
    return Calls([f"person{i:03}" for i in range(n_people)], sites, copies)


def write_bed(prefix, calls):
    Path(f"{prefix}.fam").write_text("".join(f"{p} {p} 0 0 0 -9\n" for p in calls.people))
    bim = (f"{c}\t{name}\t0\t{pos}\t{alt}\t{ref}\n" for c, pos, name, ref, alt in calls.sites)
    Path(f"{prefix}.bim").write_text("".join(bim))
    codes = np.array([3, 2, 0, 1], np.uint8)[np.nan_to_num(calls.copies, nan=3).astype(int)]
    codes = np.pad(codes, ((0, 0), (0, -len(calls.people) % 4))).reshape(len(codes), -1, 4)
    packed = (codes << np.array([0, 2, 4, 6], np.uint8)).sum(axis=2, dtype=np.uint8)
    Path(f"{prefix}.bed").write_bytes(b"\x6c\x1b\x01" + packed.tobytes())
    return f"{prefix}.bed"


def write_plink2_text(prefix, calls, info=None, ending=".pvar"):
    Path(f"{prefix}.psam").write_text("#IID\tSEX\n" + "".join(f"{p}\tNA\n" for p in calls.people))
    lines = ["##source=test", "#CHROM\tPOS\tID\tREF\tALT\tINFO"]
    for site, text in zip(calls.sites, info or ["."] * len(calls.sites), strict=True):
        lines.append("\t".join(map(str, (*site, text))))
    with pa.output_stream(f"{prefix}{ending}") as stream:
        stream.write("\n".join(lines).encode() + b"\n")


def write_pgen(prefix, calls, **text_options):
    write_plink2_text(prefix, calls, **text_options)
    shape = calls.copies.shape[::-1]
    with pgenlib.PgenWriter(f"{prefix}.pgen".encode(), *shape, dosage_present=True) as writer:
        writer.append_dosages_batch(np.nan_to_num(calls.copies, nan=-9).copy())
    return f"{prefix}.pgen"


def write_vcf_cells(path, calls, keys, cells, info=None):
    lines = [
        "##fileformat=VCFv4.2",
        *(f"##contig=<ID={chrom}>" for chrom in sorted({site[0] for site in calls.sites})),
        '##INFO=<ID=R2,Number=A,Type=Float,Description="">',
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="">',
        '##FORMAT=<ID=DS,Number=A,Type=Float,Description="">',
        "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *calls.people]),
    ]
    for site, row, text in zip(calls.sites, cells, info or ["."] * len(cells), strict=True):
        lines.append("\t".join(map(str, (*site, ".", ".", text, keys, *row))))
    Path(path).write_text("\n".join(lines) + "\n")
    return str(path)


def write_vcf(prefix, calls, keys="GT", info=None):
    def cell(copies):
        if np.isnan(copies):
            return "./." if "GT" in keys else "."
        values = {"GT": ["0/0", "1|0", "1/1"][round(copies)], "DS": f"{copies:.5g}"}
        return ":".join(values[key] for key in keys.split(":"))

    cells = [list(map(cell, row)) for row in calls.copies]
    return write_vcf_cells(f"{prefix}.vcf", calls, keys, cells, info)


def to_gzip(vcf):
    Path(f"{vcf}.gz").write_bytes(gzip.compress(Path(vcf).read_bytes()))
    Path(vcf).unlink()
    return f"{vcf}.gz"


def to_bgzip(vcf):
    return pysam.tabix_index(vcf, preset="vcf")


def to_bcf(vcf):
    path = vcf.removesuffix("vcf") + "bcf"
    with pysam.VariantFile(vcf) as text, pysam.VariantFile(path, "wb", header=text.header) as bcf:
        for record in text:
            bcf.write(record)
    Path(vcf).unlink()
    return path


def write_sample(path, people):
    rows = "".join(f"{person} {person} 0 1\n" for person in people)
    Path(path).write_text("ID_1 ID_2 missing sex\n0 0 0 D\n" + rows)


def write_bgen(prefix, calls, sample=".sample", index=True, bits=8):
    """With `sample` None the ids are inside the file."""
    path = f"{prefix}.bgen"
    inside = [] if sample else calls.people
    with BgenWriter(path, len(calls.people), inside, compression="zlib") as writer:
        for (chrom, pos, name, *alleles), copies in zip(calls.sites, calls.copies, strict=True):
            chances = np.clip(1 - np.abs(copies[:, None] - np.arange(3)), 0, 1)
            writer.add_variant(name, name, chrom.zfill(2), pos, alleles, chances, bit_depth=bits)
    if sample:
        write_sample(f"{prefix}{sample}", calls.people)
    if not index:
        Path(f"{path}.bgi").unlink()
    return path


@dataclass(frozen=True)
class Scanned:
    genotypes: Genotypes
    path: Path
    variants: dict
    dropped: dict

    def copies(self):
        values = self.genotypes.read(np.arange(len(self.variants["id"])))
        return np.where(values == -9, np.nan, values)


def scan(cache, parts, chromosomes=("22",), **keys):
    parts = parts if isinstance(parts, dict) else {"all": str(parts)}
    source = GenotypeSource("ref", parts, "GRCh37", "EUR", **keys)
    manifest, table = index_genotypes(source, list(chromosomes), cache)
    qc = f"{cache}/qc.json"
    dropped = {row.step: row.dropped for row in read_qc(qc) if row.dropped}
    return Scanned(Genotypes(manifest), Path(table), pq.read_table(table).to_pydict(), dropped)
