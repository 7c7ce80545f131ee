"""Small genotypes and panels, written in each format of weights."""

import gzip
import sqlite3
import struct
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import pandas as pd

from twasflow.io.store import read_qc
from twasflow.settings import PanelFile
from twasflow.workflow.jobs import align_panel, import_panel

COMPLEMENT = str.maketrans("ACGT", "TGCA")
UNAMBIGUOUS = ["AC", "AG", "CA", "CT", "GA", "GT", "TC", "TG"]


def make_variants(count=200, chrom="22", seed=0):
    """Rows of variants.parquet: SNPs that are not palindromic."""
    rng = np.random.default_rng(seed)
    alleles = rng.choice(UNAMBIGUOUS, count)
    frequency = rng.choice([0.1, 0.2, 0.3, 0.7, 0.8, 0.9], count)
    return pd.DataFrame(
        {
            "chrom": chrom,
            "pos": 1000 + np.cumsum(rng.integers(20, 2000, count)).astype(np.int32),
            "id": [f"rs{100_000 * seed + number + 1}" for number in range(count)],
            "effect_allele": [pair[0] for pair in alleles],
            "other_allele": [pair[1] for pair in alleles],
            "frequency": frequency,
            "sd": np.sqrt(2 * frequency * (1 - frequency)),
        }
    )


def make_weights(variants, genes=6, size=5, seed=0):
    """A table of weights per allele, in which gene i has the i-th run of variants."""
    table = variants.iloc[: genes * size].rename(columns={"id": "variant"}).reset_index(drop=True)
    table["gene"] = np.repeat([f"ENSG{number:011}.3" for number in range(genes)], size)
    table["weight"] = np.random.default_rng(seed).normal(size=len(table))
    return table[["gene", "variant", "chrom", "pos", "effect_allele", "other_allele", "weight"]]


def _ints(*values):
    return struct.pack(f">{len(values)}i", *values)


def _text(text):
    return _ints(0x40009, len(text)) + text.encode()


def _pairs(items):
    return b"".join(_ints(0x402, 1) + _text(tag) + value for tag, value in items) + _ints(254)


def _vector(values, **attributes):
    """One of R's vectors, or a list of those already serialised."""
    if isinstance(values[0], bytes):
        kind, body = 19, b"".join(values)
    elif isinstance(values[0], str):
        kind, body = 16, b"".join(map(_text, values))
    elif isinstance(values[0], float):
        kind, body = 14, struct.pack(f">{len(values)}d", *values)
    else:
        kind, body = 10 if isinstance(values[0], bool) else 13, _ints(*values)
    flags = kind | 0x200 * bool(attributes) | 0x100 * ("class" in attributes)
    return _ints(flags, len(values)) + body + (_pairs(attributes.items()) if attributes else b"")


def _matrix(columns, rows):
    return _vector(
        [float(value) for column in columns.values() for value in column],
        dim=_vector([len(rows), len(columns)]),
        dimnames=_vector([_vector(list(rows)), _vector(list(columns))]),
    )


def write_rdat(path, rows, methods, performance, scores=("rsq", "pval"), **numbers):
    """`methods` has each method's weights, and `performance` its (rsq, pval), or is None."""
    columns = [rows["chrom"].astype(int), rows["variant"], rows["pos"] * 0, rows["pos"]]
    columns += [rows["effect_allele"], rows["other_allele"]]
    frame = {"class": _vector(["data.frame"]), "row.names": _vector([-(2**31), -len(rows)])}
    names = _vector([f"V{number}" for number in range(1, 7)])
    objects = {
        "wgt.matrix": _matrix(methods, rows["variant"]),
        "snps": _vector([_vector(column.tolist()) for column in columns], names=names, **frame),
    }
    if performance:
        objects["cv.performance"] = _matrix(performance, scores)
    objects |= {name.replace("_", "."): _vector(values) for name, values in numbers.items()}
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(
        gzip.compress(b"RDX2\nX\n" + _ints(2, 0x40000, 0x20300) + _pairs(objects.items()))
    )


def _standardised(weights, variants):
    return weights["weight"] * weights["variant"].map(variants.set_index("id")["sd"]).fillna(0.5)


def write_fusion(folder, weights, variants):
    lines = ["WGT ID CHR P0 P1"]
    for gene, rows in weights.groupby("gene"):
        methods = {"top1": np.arange(len(rows)), "enet": _standardised(rows, variants)}
        performance = {"enet": (0.2, 1e-9), "top1": (0.3, 1e-3)}
        write_rdat(folder / "Liver" / f"{gene}.wgt.RDat", rows, methods, performance)
        span = f"{rows['pos'].min()} {rows['pos'].max()}"
        lines.append(f"Liver/{gene}.wgt.RDat {gene} {rows['chrom'].iloc[0]} {span}")
    (folder / "Liver.pos").write_text("\n".join(lines) + "\n")
    return folder / "Liver.pos"


def write_database(path, **tables):
    with closing(sqlite3.connect(path)) as connection:
        for name, table in tables.items():
            pd.DataFrame(table).to_sql(name, connection, index=False)
    return path


def write_predictdb(folder, weights, variants=None, var_id=True):
    names = {"variant": "rsid", "effect_allele": "eff_allele", "other_allele": "ref_allele"}
    table = weights.rename(columns=names)
    if var_id:
        parts = table[["chrom", "pos", "ref_allele", "eff_allele"]].astype(str)
        table["varID"] = "chr" + parts.agg("_".join, axis=1) + "_b38"
    genes = table["gene"].unique()
    extra = {"gene": genes, "genename": [f"SYM{gene[-3]}" for gene in genes], "pred.perf.R2": 0.2}
    table = table.drop(columns=["chrom", "pos"])
    return write_database(folder / "Liver #1.db", weights=table, extra=extra)


def write_focus(folder, weights, variants, tissues=("Liver",), inference="enet"):
    codes, genes = pd.factorize(weights["gene"])
    ids = np.arange(len(genes) * len(tissues))
    rows = weights.rename(columns={"variant": "snp", "other_allele": "alt_allele"})
    rows["effect"] = _standardised(weights, variants) if inference == "enet" else weights["weight"]
    features = {"id": range(len(genes)), "ens_gene_id": genes, "ens_tx_id": "<NA>", "chrom": 22}
    return write_database(
        folder / "focus.db",
        model={
            "id": ids,
            "inference": inference,
            "ref_id": ids // len(genes),
            "mol_id": ids % len(genes),
        },
        modelattribute={"attr_name": "cv.R2", "value": 0.2, "model_id": ids},
        molecularfeature=features,
        refpanel={"id": range(len(tissues)), "ref_name": "study", "tissue": tissues},
        weight=pd.concat(
            rows.assign(model_id=codes + at * len(genes)) for at in range(len(tissues))
        ),
    )


def write_table(folder, weights, variants=None, **options):
    weights.to_csv(folder / "weights.tsv", index=False, **({"sep": "\t"} | options))
    return folder / "weights.tsv"


@dataclass
class Aligned:
    models: pd.DataFrame
    # Models by variants.
    matrix: np.ndarray
    qc: list
    # The marginal z-scores, in the same shape, with NaN for none.
    z: np.ndarray

    def dropped(self, step):
        return sum(row.dropped for row in self.qc if row.step == step)


def align(folder, path, variants, chromosomes=("22",), **source):
    """Run both steps on a panel's file."""
    out = folder / "out"
    out.mkdir(exist_ok=True)
    variants.to_parquet(out / "variants.parquet", index=False)
    common = {"source": PanelFile("own", str(path), **source), "chromosomes": list(chromosomes)}
    import_panel.run(**common, output=str(out / "panel.npz"))
    files = {
        "panel": "npz",
        "variants": "parquet",
        "models": "parquet",
        "weights": "npz",
        "model_values": "npy",
        "qc": "json",
    }
    paths = {name: str(out / f"{name}.{suffix}") for name, suffix in files.items()}
    align_panel.run(**common, **paths, build="GRCh37")
    models, stored = pd.read_parquet(paths["models"]), dict(np.load(paths["weights"]))
    owner = np.repeat(np.arange(len(models)), np.diff(stored["indptr"]))
    assert (np.diff(owner * len(variants) + stored["variant"]) > 0).all()
    assert ((np.diff(stored["indptr"]) > 0) == (models["status"] == "ok")).all()
    matrix = np.zeros((len(models), len(variants)))
    matrix[owner, stored["variant"]] = stored["weight"]
    z = np.full(matrix.shape, np.nan)
    values = np.load(paths["model_values"])
    for at, (first, stop) in enumerate(models[["first", "stop_at"]].to_numpy()):
        z[at, values["variant"][first:stop]] = values["z"][first:stop]
    return Aligned(models, matrix, read_qc(paths["qc"]), z)
