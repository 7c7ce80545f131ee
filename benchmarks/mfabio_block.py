"""CPU time and memory for one block of a biobank, beside the mFABIO authors' R package.

python -m benchmarks.mfabio_block [--people 84300 337198] [--formats bed bgen] [--peer R_LIBRARY]

Each step runs on one core in a process of its own, twice. The second run is the work per block.
What the first takes beyond that is paid once per job. With --once, for a dense window, only
the job is timed. The peer runs on each trait, at the last size only.
"""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from bgen import BgenWriter

from benchmarks import cohort_blocks as blocks
from twasflow.cohort.structure import Structure
from twasflow.data.locus import WindowScores
from twasflow.io.store import read_records, write_json, write_records
from twasflow.io.windows import write_windows
from twasflow.methods.posterior import EffectsBlock
from twasflow.settings import GenotypeSource, PhenotypeSource
from twasflow.simulate.plink import Sample, write_sample

ONE_CORE = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
CAUSAL_Z = 10
# Each trait's share of cases and number of covariates. The peer takes no covariates.
TRAITS = {"plain": (0.5, 0), "covariates": (0.5, 12), "rare": (1 / 51, 12)}
RUNS = 2
PER_BLOCK = ("scores", "linearise", "fit")

# The peak is read from /proc: getrusage would count the parent's memory from before the exec.
TIMED_STEP = """
import importlib, pickle, shutil, sys, time
ends = [0]
runs, folder, step = sys.argv[1:]
run = importlib.import_module(f"twasflow.workflow.jobs.{step}").run
for _ in range(int(runs)):
    if step == "ld":
        shutil.rmtree(f"{folder}/manifest.ld", ignore_errors=True)
    run(**pickle.load(open(f"{folder}/{step}.arguments", "rb")))
    ends.append(time.process_time())
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(ends[1], ends[-1] - ends[-2], peak.split()[1])
"""
TIMED_PRODUCT = """
import sys, time, numpy
people, variants = map(int, sys.argv[1:])
values = numpy.ones((variants, 4096), dtype="float32")
product = values @ values.T
start = time.process_time()
for _ in range(12):
    numpy.matmul(values, values.T, out=product)
print((time.process_time() - start) * people / (12 * 4096))
"""
TIMED_PEER = """
a <- commandArgs(TRUE); library(mFABIO, lib.loc = a[1]); setwd(a[2])
y <- scan("y.txt", quiet = TRUE); W <- as.matrix(read.delim("weights.tsv", check.names = FALSE))
X <- matrix(0, length(y), nrow(W)); calls <- file("calls.int8", "rb")
for (j in seq_len(nrow(W))) X[, j] <- readBin(calls, "integer", length(y), size = 1)
G <- X %*% W
spent <- system.time(capture.output(run_mfabio(G, y, X, verbose = FALSE)))
peak <- grep("VmHWM", readLines("/proc/self/status"), value = TRUE)
cat(spent[[1]] + spent[[2]], gsub("[^0-9]", "", peak))
"""


@dataclass(frozen=True)
class Cost:
    cold: float
    warm: float
    megabytes: float


def measured(*command: object) -> list[float]:
    arguments = [str(part) for part in command]
    done = subprocess.run(arguments, env=ONE_CORE, stdout=subprocess.PIPE, check=True)
    return [float(word) for word in done.stdout.split()]


def run_step(folder: Path, step: str, files: str, **values: object) -> Cost:
    """`files` are the step's arguments that name a file, each as argument=file or one word."""
    names = [word.split("=") for word in files.split()]
    arguments = {name[0]: str(folder / name[-1]) for name in names} | values
    (folder / f"{step}.arguments").write_bytes(pickle.dumps(arguments))
    cold, warm, peak = measured(sys.executable, "-c", TIMED_STEP, RUNS, folder, step)
    return Cost(cold, warm, peak / 1024)


def write_dosages(
    path: Path, sample: Sample, variants: pd.DataFrame, rng: np.random.Generator
) -> None:
    """As UK Biobank's BGEN: 8 bits and zlib, with a tenth of the calls in some doubt."""
    chances = np.empty((sample.people, 3))
    with BgenWriter(path, sample.people, sample.ids, compression="zlib") as writer:
        for row, variant in enumerate(variants.itertuples()):
            dosages = sample.read(np.array([row]))[0].astype(float)
            doubtful = rng.integers(sample.people, size=sample.people // 10)
            dosages[doubtful] = np.abs(dosages[doubtful] - rng.random(len(doubtful)) ** 4)
            chances[:, 0], chances[:, 2] = (1 - dosages).clip(0), (dosages - 1).clip(0)
            chances[:, 1] = 1 - np.abs(dosages - 1)
            alleles = [variant.other_allele, variant.effect_allele]
            writer.add_variant(variant.id, variant.id, variant.chrom, variant.pos, alleles, chances)


def prepare_cohort(folder: Path, genotypes: Path, weights: np.ndarray) -> dict[str, Cost]:
    source = GenotypeSource("cohort", {"all": str(genotypes)}, "GRCh37", "EUR")
    costs = {
        "scan": run_step(
            folder, "scan_genotypes", "output=s.json", source=source, part="all", chromosomes=["22"]
        ),
        "variants": run_step(
            folder, "variants", "manifest variants qc", source=source, parts=[f"{folder}/s.json"]
        ),
    }
    known = pd.read_parquet(folder / "variants")
    window = blocks.make_window(2 * known["frequency"].to_numpy(), known["sd"].to_numpy(), weights)
    write_windows(folder / "windows", [window])
    return costs | {"ld": run_step(folder, "ld", "manifest variants windows thinning")}


def analyse_trait(folder: Path, source: PhenotypeSource) -> dict[str, Cost]:
    linearised = (
        "windows thinning variants z information manifest outcome null null_scores fitted_scores"
    )
    loci = "windows thinning manifest variants tissues z twas imputations"
    mfabio = {"method": "mfabio", "options": {}, "fine_map_mhc": False, "in_sample": True}
    write_json(folder / "tissues", [[f"t{n}", "expression"] for n in range(blocks.TISSUES)])
    steps = {
        "null_model": (
            "manifest structure outcome null qc",
            {"source": source, "expression": [], "donors": []},
        ),
        "scores": ("manifest variants null scores", {"pack": 0, "n_packs": 1}),
        "gwas": (
            "variants outcome null z information gwas qc",
            {"scores": [f"{folder}/scores"], "label": "y"},
        ),
        "linearise": (linearised, {}),
        "twas": (f"{loci} backgrounds linearised=null_scores", {"in_sample": True}),
        "fit": (f"{loci} linearised=fitted_scores fits=effects", mfabio),
    }
    return {name: run_step(folder, name, files, **rest) for name, (files, rest) in steps.items()}


def write_trait(
    path: Path, sample: Sample, expression: np.ndarray, name: str, rng: np.random.Generator
) -> PhenotypeSource:
    case_share, n_covariates = TRAITS[name]
    covariates = rng.normal(size=(sample.people, n_covariates))
    predictor = blocks.effect_for(CAUSAL_Z, sample.people, case_share) * expression
    # Two matter, as age and sex do.
    predictor += 0.3 * covariates[:, :2].sum(axis=1)
    table = pd.DataFrame(covariates.round(3)).add_prefix("c")
    names = list(table)
    table.insert(0, "IID", sample.ids)
    table["y"] = blocks.draw_outcome(predictor, case_share, rng).values.astype(int)
    table.to_csv(path, sep="\t", index=False)
    return PhenotypeSource(str(path), "y", names)


def run_peer(
    library: str, folder: Path, sample: Sample, per_allele: np.ndarray, trait: PhenotypeSource
) -> list[float]:
    pairs = range(per_allele.shape[1])
    names = [f"t{pair % blocks.TISSUES}-g{pair // blocks.TISSUES}" for pair in pairs]
    pd.DataFrame(per_allele, columns=names).to_csv(folder / "weights.tsv", sep="\t", index=False)
    np.savetxt(folder / "y.txt", pd.read_csv(trait.path, sep="\t")["y"], fmt="%d")
    with open(folder / "calls.int8", "wb") as calls:
        for row in range(len(per_allele)):
            calls.write(sample.read(np.array([row])).tobytes())
    (folder / "peer.R").write_text(TIMED_PEER)
    return measured("Rscript", folder / "peer.R", library, folder)


def show(title: str, costs: dict[str, Cost]) -> None:
    print(title)
    for name, cost in costs.items():
        print(
            f"  {name:12}{cost.warm:7.2f} s, as a job {cost.cold:6.2f} s {cost.megabytes:6.0f} MB"
        )


def measure(folder: Path, n_people: int, options: argparse.Namespace) -> None:
    rng = np.random.default_rng(1)
    population = blocks.population(options.variants, rng)
    weights = blocks.random_weights(options.variants, options.pairs, rng)
    sample = Sample(folder / "cohort", n_people)
    write_sample(sample, population, rng)
    per_allele = (
        weights
        / np.array([sample.read(np.array([row])).std() for row in range(len(weights))])[:, None]
    )
    eqtls = np.flatnonzero(weights[:, 0])
    expression = blocks.standardise(per_allele[eqtls, 0] @ sample.read(eqtls))
    traits = {
        name: write_trait(folder / f"{name}.tsv", sample, expression, name, rng) for name in TRAITS
    }
    write_records(folder / "structure", [Structure.none(n_people)])
    times = {}
    for kind in options.formats:
        if kind == "bgen":
            write_dosages(folder / "cohort.bgen", sample, population.founders.variants, rng)
        cohort = prepare_cohort(folder, folder / f"cohort.{kind}", weights)
        show(f"\n{kind}: {n_people:,} people, {len(weights):,} variants", cohort)
        for name in options.traits:
            costs = analyse_trait(folder, traits[name])
            (scores,) = read_records(folder / "fitted_scores", WindowScores)
            (effects,) = read_records(folder / "effects", EffectsBlock)
            ld = "its own" if scores.ld else "the stored"
            show(f"{name}: on {ld} LD, the causal gene's PIP is {effects.gene_pip[0]:.3f}", costs)
            further = sum(costs[step].warm for step in PER_BLOCK)
            times[kind, name] = further + cohort["scan"].warm + cohort["ld"].warm, further
    (product,) = measured(sys.executable, "-c", TIMED_PRODUCT, n_people, len(weights))
    print(f"one float32 X'X takes {product:.2f} s")
    peer = {}
    for name in options.traits if options.peer and n_people == options.people[-1] else ():
        peer[name], peak = run_peer(options.peer, folder, sample, per_allele, traits[name])
        print(f"{name}: the R package takes {peer[name]:.1f} s and {peak / 1024:.0f} MB")
    for (kind, name), (first, further) in times.items():
        line = f"{kind}, {name}: first {first:.2f} s, further {further:.2f} s"
        line += f" = {further / product:.2f} X'X"
        if peer:
            line += f"; {peer[name] / first:.0f} and {peer[name] / further:.0f} times as fast"
        print(line)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, nargs="+", default=[84_300, 337_198])
    parser.add_argument("--variants", type=int, default=1430)
    parser.add_argument("--pairs", type=int, default=83)
    parser.add_argument("--formats", nargs="+", choices=["bed", "bgen"], default=["bed", "bgen"])
    parser.add_argument("--traits", nargs="+", choices=TRAITS, default=list(TRAITS))
    parser.add_argument("--once", action="store_true")
    parser.add_argument("--peer", help="the R library folder where mFABIO is installed")
    arguments = parser.parse_args()
    RUNS -= arguments.once
    for size in arguments.people:
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch), size, arguments)
