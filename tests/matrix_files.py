"""LD matrices, written as the programs that publish them do."""

import gzip
import struct

import h5py
import numpy as np
import pandas as pd
from scipy import sparse


def _regions(variants, bounds):
    for start, stop in bounds:
        if (inside := variants["pos"].between(start, stop - 1).to_numpy()).any():
            yield start, stop, variants[inside], inside


def write_polyfun(folder, variants, correlation, bounds, layout="coo"):
    """`variants` has the columns of the genotypes' table. `correlation` takes a mask of them."""
    folder.mkdir(parents=True)
    for start, stop, own, inside in _regions(variants, bounds):
        name = folder / f"chr{own['chrom'].iloc[0]}_{start}_{stop}"
        half = np.tril(correlation(inside)) - np.eye(len(own)) / 2
        matrix = sparse.coo_matrix(half.astype(np.float32)).asformat(layout)
        sparse.save_npz(f"{name}.npz", matrix, compressed=len(own) < 500)
        listing = own[["id", "chrom", "pos", "other_allele", "effect_allele"]]
        header = ["rsid", "chromosome", "position", "allele1", "allele2"]
        listing.to_csv(f"{name}.gz", sep="\t", index=False, header=header)
    return str(folder)


def _rds(matrix):
    """R's serialisation, version 2, of a numeric matrix."""
    head = b"X\n" + struct.pack(">5i", 2, 0x40201, 0x20300, 14 | 1 << 9, matrix.size)
    dim = struct.pack(">4i3s5i", 2 | 1 << 10, 1, 9 | 64 << 12, 3, b"dim", 13, 2, *matrix.shape, 254)
    return gzip.compress(head + matrix.astype(">f8").tobytes("F") + dim, 1)


def write_ctwas(folder, variants, correlation, bounds, spreads=True):
    folder.mkdir(parents=True)
    for start, stop, own, inside in _regions(variants, bounds):
        name = f"ref_chr{own['chrom'].iloc[0]}.R_snp.{start}_{stop}"
        (folder / f"{name}.RDS").write_bytes(_rds(correlation(inside)))
        listing = own[["chrom", "id", "pos"]].assign(
            alt=own["effect_allele"], ref=own["other_allele"]
        )
        if spreads:
            listing = listing.assign(variance=own["sd"] ** 2, allele_freq=own["frequency"])
        listing.to_csv(folder / f"{name}.Rvar", sep="\t", index=False)
    return str(folder)


def write_prscs(folder, variants, correlation, bounds):
    folder.mkdir(parents=True)
    with h5py.File(folder / f"ldblk_1kg_chr{variants['chrom'].iloc[0]}.hdf5", "w") as blocks:
        # The published files have empty blocks.
        blocks["blk_1/ldblk"], blocks["blk_1/snplist"] = np.zeros(0), np.zeros(0)
        for number, (_, _, own, inside) in enumerate(_regions(variants, bounds), 2):
            blocks[f"blk_{number}/ldblk"] = correlation(inside)
            blocks[f"blk_{number}/snplist"] = own["id"].to_numpy().astype("S")
    names = {"chrom": "CHR", "id": "SNP", "pos": "BP", "effect_allele": "A1", "other_allele": "A2"}
    listing = pd.DataFrame({new: variants[old] for old, new in names.items()})
    listing.assign(MAF=variants["frequency"]).to_csv(
        folder / "snpinfo_1kg_hm3", sep="\t", index=False
    )
    return str(folder)
