"""Random results of any size, as the report's step reads them. The numbers mean nothing."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from twasflow.io.results import write_frame, write_result
from twasflow.io.store import write_array, write_json, write_records
from twasflow.methods.fdr import minus_log10_p, p_value, q_from_pips
from twasflow.methods.twas import TwasBlock

BLOCK_BASES = 1_600_000
FDR = 0.05


def write_results(
    folder: Path,
    *,
    n_blocks: int,
    n_loci: int,
    n_genes: int,
    tissues: Sequence[str],
    tissues_per_gene: int,
    n_variants: int = 700,
    methods: Sequence[str] = ("focus", "mfabio", "joint"),
    symbol: Callable[[int], str] = "GENE{}".format,
) -> dict:
    """Genes and variants are counted per block. Returns the arguments of the report's step."""
    rng, trait = np.random.default_rng(1), folder / "trait"
    numbers = np.arange(n_blocks)
    blocks = pd.DataFrame({"chrom": (numbers * min(22, n_blocks) // n_blocks + 1).astype(str)})
    blocks["start"] = blocks.groupby("chrom").cumcount() * BLOCK_BASES + 1
    blocks["stop"] = blocks["start"] + BLOCK_BASES
    blocks["block"] = [f"{b.chrom}:{b.start}-{b.stop}" for b in blocks.itertuples()]
    peaks = np.zeros(n_blocks)
    peaks[rng.choice(n_blocks, n_loci, replace=False)] = 7 + rng.exponential(5, n_loci)
    offsets = np.sort(rng.integers(BLOCK_BASES, size=(n_blocks, n_variants)))
    positions = blocks["start"].to_numpy()[:, None] + offsets
    lead = n_variants // 2
    r = np.exp(-abs(np.arange(n_variants) - lead) / (n_variants / 7)) * rng.random(offsets.shape)
    r[:, lead] = 1
    z = peaks[:, None] * r + rng.normal(size=r.shape)

    count, per_block = n_blocks * n_genes, n_genes * tissues_per_gene
    genes = np.arange(count).repeat(tissues_per_gene)
    home = genes // n_genes
    contexts = rng.random((count, len(tissues))).argsort()[:, :tissues_per_gene].ravel()
    sites = rng.integers(n_variants, size=count)[genes]
    causal = (genes % n_genes == 0) & (peaks[home] > 0)
    model_z = peaks[home] * np.where(causal, 0.9, rng.uniform(-0.5, 0.5, count)[genes])
    model_z = model_z * rng.uniform(0.6, 1, len(genes)) + rng.normal(size=len(genes))
    # Every other block's last gene is not tested.
    model_z[(genes % n_genes == n_genes - 1) & (home % 2 == 1)] = np.nan
    models = pd.DataFrame(
        {
            "block": blocks["block"].to_numpy()[home],
            "gene": [f"ENSG{gene:011d}" for gene in genes],
            "symbol": [symbol(gene) for gene in genes],
            "tissue": np.array(tissues)[contexts],
            "modality": "expression",
            "panel": "panel",
            "model": [f"model{gene}" for gene in genes],
            "z": model_z,
            "log10_p": -minus_log10_p(model_z),
            "bonferroni": p_value(model_z) < 0.05 / np.isfinite(model_z).sum(),
            "n_variants": rng.integers(1, 30, len(genes)),
            "coverage": rng.uniform(0.75, 1, len(genes)),
            "status": np.where(np.isnan(model_z), "low_coverage", "ok"),
        }
    )
    write_result(trait / "twas.tsv", models)
    tested = models[models["z"].notna()]
    summary = {"trait": "trait", "risk_regions": n_loci, "regions_with_twas_gene": n_loci}
    for method in methods:
        noise = np.where(peaks[home] > 0, rng.beta(0.2, 6, count)[genes], 0.001)
        gene_pip = np.where(causal, rng.uniform(0.93, 1, count)[genes], noise)
        shares = rng.dirichlet(np.full(tissues_per_gene, 0.2), count).ravel()
        pairs = tested.assign(pip=pd.Series(gene_pip * shares), gene_pip=pd.Series(gene_pip))
        summary[f"{method}_calls"] = _write_method(trait, method, pairs)
    write_json(trait / "summary.json", summary)
    write_json(trait / "run.json", {"settings": {"fdr": FDR, "tissue": tissues[0]}})
    qc = {"input": tissues[0], "step": "in_genotypes", "kept": 9, "dropped": 1, "reason": "absent"}
    write_result(trait / "qc.tsv", pd.DataFrame([qc]))
    by_tissue = pd.DataFrame({"tissue": tissues, "modality": "expression", "n_models": count})
    rates = rng.gamma(2, 0.5, len(tissues))
    by_tissue = by_tissue.assign(expected_causal=5 * rates, enrichment=rates, p=np.exp(-3 * rates))
    write_result(trait / "tissues.tsv", by_tissue)
    blocks = blocks.assign(
        n_models=per_block,
        lead_variant=[f"rs{number + 1000}" for number in numbers],
        lead_log10_p=-minus_log10_p(z[:, lead]),
        focus_null=np.where((peaks > 0) & ("focus" in methods), 0.001, np.nan),
        focus_null_in_set=False,
        status="ok",
        flags=np.where(numbers % 2, "ld_outliers=rs1;untested_genes", "NA"),
    )
    write_result(trait / "blocks.tsv", blocks)

    files = {"models": "models.parquet", "variants": "variants.parquet", "z": "z.npy"}
    paths = {name: str(folder / file) for name, file in files.items()}
    places = models[["gene"]].assign(
        anchor=positions[home, sites],
        first_row=home * n_variants + np.maximum(sites - n_variants // 8, 0),
        stop_row=home * n_variants + np.minimum(sites + n_variants // 8, n_variants),
    )
    write_frame(paths["models"], places)
    known = {"chrom": blocks["chrom"].to_numpy().repeat(n_variants), "pos": positions.ravel()}
    write_frame(paths["variants"], pd.DataFrame(known))
    write_array(paths["z"], z.ravel())
    write_records(folder / "twas.npy", (_record(b, per_block, r[b], rng) for b in numbers))
    return paths | {
        "twas": [str(folder / "twas.npy")],
        "summary": str(trait / "summary.json"),
        "record": str(trait / "run.json"),
        "methods": list(methods),
        "fdr": FDR,
        "build": "GRCh37",
        "report": str(trait / "report.html"),
        "figures": str(trait / "figures"),
    }


def _write_method(trait: Path, method: str, pairs: pd.DataFrame) -> int:
    """Returns the number of calls."""
    in_set = pairs["pip"] > 0.1
    pairs = pairs.assign(
        q=q_from_pips(pairs["pip"]),
        in_credible_set=in_set,
        credible_set=np.where(in_set, "1", "NA"),
    )
    write_result(trait / f"{method}.pairs.tsv", pairs)
    best = pairs.loc[pairs.groupby("gene")["pip"].idxmax()]
    genes = best[["gene", "symbol"]].assign(
        pip=best["gene_pip"], q=q_from_pips(best["gene_pip"]), top_tissue=best["tissue"]
    )
    write_result(trait / f"{method}.genes.tsv", genes)
    return int((genes["q"] <= FDR).sum())


def _record(block: int, n_models: int, r: np.ndarray, rng: np.random.Generator) -> TwasBlock:
    factor = rng.normal(size=(8, n_models)).astype(np.float32)
    factor /= np.linalg.norm(factor, axis=0)
    variants = block * len(r) + np.arange(len(r))
    unused = dict.fromkeys(TwasBlock.__dataclass_fields__, 0)
    return TwasBlock(
        **unused
        | {
            "block": block,
            "models": block * n_models + np.arange(n_models),
            "correlation": factor.T @ factor,
            "lead": variants[len(r) // 2],
            "outliers": variants[40 : 40 + block % 2],
            "variants": variants,
            "lead_correlation": r,
        }
    )
