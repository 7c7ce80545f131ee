"""Small made-up files in place of those that the manual's configs name.

A new key that names a file needs a writer in WRITERS. Without one, its config fails `check`.
"""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd

from genotype_files import Calls, write_bed, write_bgen, write_vcf
from matrix_files import write_polyfun
from qtl_files import GENES
from weight_files import write_fusion, write_predictdb

TISSUE = "Liver"
BLOCKS = "22\t1\t9000000\n22\t9000000\t30000000\n"


def furnish(config, folder, study):
    """Write each file that the config names. `study` is a qtl_files.Study."""

    def visit(value, key, entry):
        if isinstance(value, dict):
            for name, inner in value.items():
                if name not in ("columns", "where"):
                    visit(inner, name, value)
        elif isinstance(value, list):
            for item in value:
                visit(item, key, entry)
        elif key in WRITERS and isinstance(value, str):
            path = value.replace("{chrom}", "22").replace("{tissue}", TISSUE)
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            WRITERS[key](folder / path, study, entry)

    visit(config, None, None)


def write_text(path, text):
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())


def write_table(path, table):
    if path.suffix == ".parquet":
        table.to_parquet(path)
    else:
        write_text(path, table.to_csv(sep="\t", index=False))


def weights_of(study):
    table = study.tests().iloc[[row + step for row in study.causal for step in (0, 3)]]
    columns = ["gene", "variant", "chrom", "pos", "effect_allele", "other_allele"]
    return table[columns].assign(weight=np.tile([1, 0.1], len(study.causal)))


def genotypes(path, study, _):
    order = ["chrom", "pos", "id", "other_allele", "effect_allele"]
    sites = list(study.variants[order].itertuples(index=False))
    calls = Calls(study.sample.ids, sites, study.genotypes.astype(float))
    if path.name.endswith((".vcf", ".vcf.gz")):
        write_text(path, Path(write_vcf(path.with_name("plain"), calls)).read_text())
    elif path.suffix == ".bgen":
        write_bgen(path.with_suffix(""), calls)
    else:
        write_bed(path, calls)


def matrices(path, study, _):
    if not path.exists():
        ld = np.corrcoef(study.genotypes)
        write_polyfun(path, study.variants, lambda own: ld[np.ix_(own, own)], [(1, 30_000_001)])


def blocks(path, _, entry):
    """A published set is put where its download would be."""
    if entry["blocks"].isupper():
        path = path.parent / "cache" / "blocks" / f"{entry['blocks']}.{entry['build']}.bed"
        path.parent.mkdir(parents=True, exist_ok=True)
    if entry["blocks"] != "auto":
        write_text(path, BLOCKS)


def weights(path, study, entry):
    table = weights_of(study)
    if path.suffix == ".pos":
        write_fusion(path.parent, table, study.variants).replace(path)
    elif path.suffix == ".db":
        write_predictdb(path.parent, table).replace(path)
    elif "{gene}" in path.name or entry["weights"].endswith("/"):
        pattern = path if "{gene}" in path.name else path / "{gene}.txt"
        pattern.parent.mkdir(exist_ok=True)
        for gene, rows in table.groupby("gene"):
            write_table(Path(str(pattern).replace("{gene}", gene)), rows)
    else:
        write_table(path, table)


def annotation(path, study, _):
    rows = [
        f"chr22\tmade_up\tgene\t{start}\t{start + 20_000}\t.\t+\t.\t"
        f'gene_id "{gene}"; gene_type "protein_coding"; gene_name "GENE{number}";\n'
        for number, (gene, start) in enumerate(zip(GENES, study.starts, strict=True))
    ]
    assert ".gtf" in path.suffixes, "only a GTF is furnished"
    write_text(path, "".join(rows))


def sumstats(path, study, entry):
    table = pd.read_csv(study.folder / "gwas.tsv", sep="\t")
    if "name" in entry:
        # One of a trait's studies, which must not be copies of each other.
        noise = np.random.default_rng(list(entry["name"].encode())).normal(size=table["n"][0])
        trait = study.genotypes[study.causal[0]] + noise
        table["z"] = np.corrcoef(trait, study.genotypes)[0, 1:] * len(noise) ** 0.5
    write_table(path, table.assign(effect_allele_frequency=study.genotypes.mean(axis=1) / 2))


def covariates(path, study, entry):
    """A cohort's key of this name lists columns, and no file."""
    if "expression" in entry:
        values = np.random.default_rng(0).normal(size=(2, len(study.sample.ids)))
        write_table(path, pd.DataFrame(values, ["PC1", "PC2"], study.sample.ids).reset_index())


def phenotypes(path, study, entry):
    """The covariates are noise, and asthma follows the first gene's eQTL."""
    rng, ids = np.random.default_rng(0), study.sample.ids
    table = pd.DataFrame({name: rng.normal(size=len(ids)) for name in entry["covariates"]})
    liability = study.genotypes[study.causal[0]] + rng.normal(0, 0.5, len(ids))
    write_table(path, table.assign(IID=ids, asthma=(liability > liability.mean()).astype(int)))


def gene_scores(path, *_):
    names = ("ENSGID", "PoPS_Score") if path.suffix == ".preds" else ("GENE", "ZSTAT")
    write_table(path, pd.DataFrame(dict(zip(names, (GENES, range(len(GENES))), strict=True))))


def table_of(make):
    return lambda path, study, _: write_table(path, make(study))


def text_of(make):
    return lambda path, study, _: write_text(path, make(study))


# By the config's key. Each takes the path, the study, and the mapping that holds the key.
WRITERS = {
    "genotypes": genotypes,
    "ld": matrices,
    "blocks": blocks,
    "weights": weights,
    "genes": annotation,
    "sumstats": sumstats,
    "phenotypes": phenotypes,
    "covariates": covariates,
    "eqtls": table_of(lambda study: study.tests().drop(columns="r")),
    "expression": table_of(lambda study: study.bed()),
    "gene_map": table_of(lambda _: pd.DataFrame({"model": GENES, "gene": GENES})),
    "samples": text_of(lambda study: "\n".join(study.sample.ids[5:])),
    "exclude": text_of(lambda study: study.sample.ids[0]),
    "gene_sets": text_of(lambda _: "\t".join(["pathway", "made up", *GENES])),
    "coding": table_of(lambda study: weights_of(study)[["gene", "variant"]]),
    "gene_scores": gene_scores,
    "signals": table_of(lambda study: study.variants.iloc[study.causal][["chrom", "pos"]]),
    "liftover": text_of(
        lambda _: "chain 1 chr22 51304566 + 0 50000000 chr22 50818468 + 0 50000000 1\n50000000\n\n"
    ),
}
