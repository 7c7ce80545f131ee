"""Do the signals of real traits hold when the blocks or the reference change? Prints Markdown.

python -m benchmarks.signals [--data DIR] [--workdir DIR] [--twasflow COMMAND]
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.genome.timing import TWASFLOW, run_workflow
from benchmarks.known_genes.loci import read_truth, workflow_config
from benchmarks.markdown import markdown_table
from benchmarks.programs import REAL_DATA, forget_other_code
from benchmarks.real_height import STUDIES, Study, config_of
from twasflow.data.gwas import HIT_Z
from twasflow.simulate.founders import standardise
from twasflow.simulate.plink import Sample
from twasflow.simulate.tables import write_table

LDL = Study("gwas/ukb_ldl_chr16.tsv.gz", "known_genes", range(16, 17), ("SNP", "A1", "A2"))
LDL_PEOPLE = 343_621
REACH_BASES, CLUMP_R2, SURE = 3_000_000, 0.1, 0.95


def analyse(config: dict[str, Any], name: str, options: argparse.Namespace) -> Path:
    """Returns the folder of results."""
    folder = options.workdir / name
    forget_other_code(folder)
    config = config | {"methods": ["joint"]}
    run_workflow(folder, "run", config, 1, "tables", twasflow=options.twasflow)
    return folder / "results"


def read(results: Path, trait: str, table: str) -> pd.DataFrame:
    return pd.read_csv(results / trait / f"{table}.tsv", sep="\t", dtype={"chrom": str})


def merged_in_pairs(blocks: pd.DataFrame, offset: int) -> pd.DataFrame:
    pair = (blocks.groupby("chr").cumcount() + offset) // 2
    pairs = blocks.groupby(["chr", pair], sort=False).agg({"start": "min", "stop": "max"})
    return pairs.reset_index(level="chr")


def check_study(name: str, study: Study, options: argparse.Namespace) -> dict[str, object]:
    config = config_of(study, options.data)
    size = {"n": LDL_PEOPLE} if study is LDL else {}
    config["traits"] = {"trait": {"sumstats": str(options.data / study.gwas), **size}}
    reference, runs = config["references"]["eur"], [analyse(config, name, options)]
    blocks = pd.read_csv(reference["blocks"], sep=r"\s+")
    for offset in (0, 1):
        reference["blocks"] = str(options.workdir / f"pairs{offset}.bed")
        write_table(Path(reference["blocks"]), merged_in_pairs(blocks, offset))
        runs.append(analyse(config, f"{name}_pairs{offset}", options))
    pips = [read(run, "trait", "joint.genes").set_index("gene")["pip"] for run in runs]
    moves = pd.concat([pips[0].sub(other, fill_value=0).abs() for other in pips[1:]])
    signals = read(runs[0], "trait", "signals")
    return {
        "trait": name,
        "largest move of a joint PIP": round(moves.max(), 3),
        "moves over 0.15": (moves > 0.15).sum(),
        "signals": len(signals),
        "hits left": count_hits_left(
            study, options.data, read(runs[0], "trait", "variants"), signals
        ),
    }


def count_hits_left(study: Study, data: Path, sets: pd.DataFrame, signals: pd.DataFrame) -> int:
    """Clumps of hits that stay significant given the leads nearby, from the files as they are."""
    gwas = pd.read_csv(data / study.gwas, sep="\t")
    variant, allele, _ = study.columns
    z = gwas["z"] if "z" in gwas else gwas["BETA"] / gwas["SE"]
    hits = pd.DataFrame({"variant": gwas[variant], "effect_allele": gwas[allele], "z": z})
    leads = sets[sets["variant"].isin(signals["lead_variant"])][hits.columns]
    both = pd.concat([leads.assign(lead=True), hits[z.abs() > HIT_Z].assign(lead=False)])
    both, count = both.drop_duplicates("variant"), 0
    for chrom in study.chromosomes:
        prefix = data / study.inputs / "reference" / f"1000G.EUR.{chrom}"
        columns = ["chrom", "variant", "cm", "pos", "counted", "other"]
        own = pd.read_csv(f"{prefix}.bim", sep=r"\s+", names=columns).reset_index().merge(both)
        people = len(Path(f"{prefix}.fam").read_text().splitlines())
        calls = Sample(prefix, people).read(own["index"].to_numpy())
        values = standardise(np.where(calls < 0, calls.clip(0).mean(axis=1, keepdims=True), calls))
        signed = own["z"].where(own["counted"] == own["effect_allele"], -own["z"]).to_numpy()
        count += _count_clumps(values @ values.T / people, signed, own["pos"], own["lead"])
    return count


def _count_clumps(ld: np.ndarray, z: np.ndarray, positions: pd.Series, is_lead: pd.Series) -> int:
    left, count = np.zeros(len(z)), 0
    for hit in np.flatnonzero(~is_lead):
        near = np.flatnonzero(is_lead & ((positions - positions[hit]).abs() < REACH_BASES))
        slopes = np.linalg.lstsq(ld[np.ix_(near, near)], ld[near, hit])[0]
        # As in COJO, a variant that the leads nearly determine is not tested.
        if (variance := 1 - slopes @ ld[near, hit]) > 0.1:
            left[hit] = abs(z[hit] - slopes @ z[near]) / np.sqrt(variance)
    while left.max(initial=0) > HIT_Z:
        left[ld[left.argmax()] ** 2 > CLUMP_R2] = 0
        count += 1
    return count


def check_references(options: argparse.Namespace) -> str:
    loci = options.data / "known_genes"
    truth = read_truth(loci).query("chrom in ('20', '21', '22')")
    config, sets = workflow_config(loci, truth), []
    for number, folder in enumerate([loci, options.data]):
        config["references"]["eur"]["genotypes"] = str(folder / "reference" / "1000G.EUR.{chrom}")
        results = analyse(config, f"reference{number}", options)
        tables = {trait: read(results, trait, "variants") for trait in config["traits"]}
        sets.append(pd.concat(tables).droplevel(1).set_index("variant", append=True)["pip"])
    held = np.concatenate(
        [own[own > SURE].index.isin(other.index) for own, other in (sets, sets[::-1])]
    )
    return f"{held.sum()} of {len(held)} sure variants are in a set under the other reference."


def main() -> None:
    def absolute(path: str) -> Path:
        return Path(path).absolute()

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=absolute, default=str(REAL_DATA), help="the real data")
    parser.add_argument("--workdir", type=absolute, default="known-genes/signals")
    parser.add_argument(
        "--twasflow", type=absolute, default=TWASFLOW, help="another installation's"
    )
    options = parser.parse_args()
    rows = [check_study(name, study, options) for name, study in ({"ldl": LDL} | STUDIES).items()]
    print(markdown_table(pd.DataFrame(rows)), end="\n\n", flush=True)
    print(check_references(options))


if __name__ == "__main__":
    main()
