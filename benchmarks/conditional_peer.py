"""Conditional z beside FUSION.post_process.R's, on a finished run with FUSION's panels.

python -m benchmarks.conditional_peer CONFIG TRAIT --fusion CHECKOUT --reference 1000G.EUR.

FUSION gets each block's genes, and chooses those to condition on. We are then given the same.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import twasflow
from twasflow.methods.conditional import given_the_called


def fusion_input(run, trait: str) -> pd.DataFrame:
    """Each gene's best model, indexed by its row."""
    cache, files = run.trait(trait), {}
    for name, (panel,) in run.plan.settings.panels.items():
        if panel.weights.endswith(".pos"):
            for row in pd.read_csv(panel.weights, sep=r"\s+").itertuples():
                files[name, row.ID] = Path(panel.weights).parent / row.WGT
    best = cache.table("evidence.genes")["gene"].reset_index(name="gene")
    genes = cache.table("genes").merge(best).set_index("index").dropna(subset="z")
    models = cache.catalogue.models.loc[genes.index]
    columns = {
        "FILE": [files.get(key) for key in zip(models["panel"], models["model"], strict=True)],
        "ID": genes.index,
        "CHR": genes["chrom"],
        "MODEL": models["method"],
        "TWAS.Z": genes["z"],
        "TWAS.P": genes["p"],
        "home": models["home"],
    }
    # FUSION's script predicts a top1 model from all its z-scores, and not from the best alone.
    return pd.DataFrame(columns).dropna().query("MODEL != 'top1'")


def run_fusion(genes: pd.DataFrame, options: argparse.Namespace, min_r2: float) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        genes.to_csv(f"{folder}/in", sep="\t", index=False)
        arguments = {
            "input": f"{folder}/in",
            "out": f"{folder}/out",
            "ref_ld_chr": options.reference.absolute(),
            "chr": genes["CHR"].iloc[0],
            "min_r2": min_r2,
        }
        command = [
            "Rscript",
            "FUSION.post_process.R",
            *(f"--{k}={v}" for k, v in arguments.items()),
        ]
        # It writes both tables, and then stops for want of the GWAS.
        subprocess.run(command, cwd=options.fusion, capture_output=True)
        kept, dropped = (
            pd.read_csv(f"{folder}/out.joint_{name}.dat", sep=r"\s+", index_col="ID")
            for name in ("included", "dropped")
        )
    z = pd.concat([kept["JOINT.Z"], dropped["COND.Z"]])
    return pd.DataFrame({"theirs": z, "given": z.index.isin(kept.index)}).sort_index()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("trait")
    parser.add_argument("--fusion", type=Path, required=True)
    parser.add_argument("--reference", type=Path, required=True, help="as --ref_ld_chr")
    parser.add_argument("--blocks", type=int, default=5, help="those with most significant genes")
    options = parser.parse_args()
    run = twasflow.load(options.config)
    genes = fusion_input(run, options.trait)
    blocks = genes.loc[genes["TWAS.P"] < 1e-4, "home"].value_counts().index[: options.blocks]
    for min_r2 in (0, 0.05):
        differences = []
        for block in blocks:
            found = run_fusion(genes[genes["home"] == block], options, min_r2)
            tested = run.trait(options.trait).tested(block)
            at = np.searchsorted(tested.models, found.index)
            correlation = tested.correlation[np.ix_(at, at)].astype(float)
            ours = given_the_called(tested.z[at], correlation, found["given"].to_numpy())
            differences += list(abs(found["theirs"] - ours).dropna())
        median, most = np.median(differences), max(differences)
        print(f"--min_r2 {min_r2}: {len(differences)} genes, median {median:.3f}, most {most:.3f}")


if __name__ == "__main__":
    main()
