"""Train GEUVADIS chromosome 22, and set the results beside PLINK 2's, susieR's and FUSION's.

FUSION needs PLINK 1.9, GEMMA and the R packages that its script loads. It is given our
heritability, which spares it GCTA.
"""

import argparse
import resource
import subprocess
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadr

from benchmarks.markdown import markdown_table
from benchmarks.programs import REAL_DATA
from benchmarks.training.geuvadis import Files, Geuvadis
from twasflow.methods.eqtls.prior import EqtlPrior
from twasflow.qtl.packs import MolecularTrait
from twasflow.qtl.training import FOLDS, HERITABLE, METHODS

# One normal size, no distances, and every effect acting: SuSiE's model. An effect is
# N(size, (spread size)^2), so a size of next to nothing with a wide spread centres it on zero.
SUSIE_VARIANCE, _TINY = 0.1, 1e-6
SUSIE_PRIOR = EqtlPrior(
    most_effects=EqtlPrior.n_effects,
    size_grid=(_TINY, _TINY, 1),
    size_weights=(1.0,),
    spread=SUSIE_VARIANCE**0.5 / _TINY,
    activities=(1.0,),
    activity_weights=(1.0,),
    untagged=0,
    reaches=(1e15,),
    reach_weights=(1.0,),
)


class Peers:
    def __init__(self, options: argparse.Namespace, files: Files, study: Geuvadis) -> None:
        self.options, self.study = options, study
        self.folder = options.workdir
        self.levels = pd.read_csv(files.expression, sep="\t", index_col=3)[study.people]
        table = pd.read_csv(files.covariates, sep=" ", index_col=0, keep_default_na=False)
        table = table[study.people].T.replace("NA", np.nan)
        for name in table:
            if (numbers := pd.to_numeric(table[name], errors="coerce")).notna().all():
                table[name] = numbers
        self.covariates = pd.get_dummies(table, drop_first=True, dtype=float)
        self.covariates.columns = [f"C{at}" for at in range(self.covariates.shape[1])]
        self._write("covariates.txt", self.covariates, header=True)
        self.run(
            options.plink2, "--vcf", files.genotypes, "--double-id", "--make-bed", "--out", "all"
        )

    def run(self, *command: object, folder: Path | None = None) -> str:
        words, place = list(map(str, command)), folder or self.folder
        return subprocess.run(words, cwd=place, check=True, capture_output=True, text=True).stdout

    def _write(self, name: str, table: pd.DataFrame, header: bool) -> None:
        ids = pd.DataFrame({"FID": table.index, "IID": table.index}, table.index)
        ids.join(table).to_csv(self.folder / name, sep="\t", index=False, header=header)

    def choose(self, trait: MolecularTrait, rows: np.ndarray) -> None:
        """Write the gene's levels and its cis variants for the peers."""
        name = self.study.models.at[trait.models[0], "model"]
        self._write("gene.txt", self.levels.loc[[name]].T, header=False)
        self.study.variants["id"][rows].to_csv(self.folder / "cis.txt", index=False, header=False)
        self.run(
            self.options.plink2,
            "--bfile",
            "all",
            "--extract",
            "cis.txt",
            "--make-bed",
            "--out",
            "cis",
        )

    def plink_t(self) -> np.ndarray:
        self.run(
            self.options.plink2,
            *(
                "--bfile",
                "cis",
                "--pheno",
                "gene.txt",
                "--pheno-quantile-normalize",
                "--out",
                "cis",
            ),
            *("--covar", "covariates.txt", "--covar-variance-standardize", "--threads", 1),
            *("--glm", "hide-covar", "omit-ref", "--vif", 1e6),
        )
        return pd.read_csv(self.folder / "cis.PHENO1.glm.linear", sep="\t")["T_STAT"].to_numpy()

    def susie_pips(self, levels: np.ndarray, genotypes: np.ndarray, n: float) -> np.ndarray:
        np.savetxt(self.folder / "susie.txt", np.vstack([levels, genotypes]).T, "%.6g")
        np.savetxt(self.folder / "susie_covariates.txt", self.covariates)
        script, prior = Path(__file__).with_name("susie.R").absolute(), SUSIE_PRIOR
        settings = SUSIE_VARIANCE, prior.presence, prior.n_effects, n
        found = self.run(
            self.options.rscript, script, "susie.txt", "susie_covariates.txt", *settings
        )
        return np.array(found.split(), float)

    def fusion_folds(self) -> np.ndarray:
        count = len(self.study.people)
        code = f"set.seed(1); cat(cut(1:{count}, {FOLDS}, labels=FALSE)[order(sample({count}))])"
        return np.array(self.run(self.options.rscript, "-e", code).split(), int)

    def fusion(self, hsq: float) -> dict[str, float]:
        """Each method's cross-validated r squared, and the CPU seconds that it all took."""
        # GEMMA writes below output/, and FUSION finds its own files from a folder with .here.
        for name, target in (("output", "."), ("utils", self.options.fusion / "utils")):
            if not (self.folder / name).exists():
                (self.folder / name).symlink_to(target)
        (self.folder / ".here").touch()
        before = _children_seconds()
        self.run(
            *(self.options.rscript, self.options.fusion / "FUSION.compute_weights.R"),
            *("--bfile", "cis", "--pheno", "gene.txt", "--covar", "covariates.txt", "--rn"),
            *("--tmp", "scratch", "--out", "fusion", "--hsq_set", hsq, "--verbose", 0),
            *("--PATH_plink", self.options.plink, "--PATH_gemma", self.options.gemma),
        )
        seconds, path = _children_seconds() - before, self.folder / "fusion.wgt.RDat"
        adjusted = pyreadr.read_r(path, ["cv.performance"])["cv.performance"].loc["rsq"]
        path.unlink()
        n = len(self.study.people)
        r2 = (1 - (1 - adjusted) * (n - 2) / (n - 1)).fillna(0)
        return {f"fusion_{name}": value for name, value in r2.items()} | {
            "fusion_best": r2.max(),
            "fusion_seconds": seconds,
        }


def _children_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def compare(study: Geuvadis, peers: Peers, trait: MolecularTrait) -> dict[str, float]:
    data = study.open(trait, study.prior)
    (found,) = data.candidates(np.ones(1, bool)).values()
    row = dict(zip(METHODS, found.accuracy**2, strict=True)) | {"best": found.accuracy.max() ** 2}
    row["variants"] = len(data.cis.rows)
    peers.choose(trait, data.cis.rows)

    n, t = data.n[0], peers.plink_t()
    row["z_difference"] = np.nanmax(abs(data.z[0] - t * np.sqrt(n / (n - 2 + t**2))))
    ours = study.open(trait, SUSIE_PRIOR).fine_map(settled_z=1e-4).pip
    theirs = peers.susie_pips(study.levels(trait), data.cis.genotypes, n)
    row["pip_difference"] = abs(ours - theirs).max()
    return row | (peers.fusion(found.hsq) if peers.options.fusion else {})


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parse(arguments)
    options.workdir.mkdir(parents=True, exist_ok=True)
    files, start = Files(options.geuvadis), time.process_time()
    study = Geuvadis(files, options.workdir)
    reading = (time.process_time() - start) / len(study.traits)
    peers = Peers(options, files, study)
    study.donors.folds = peers.fusion_folds()

    seconds, methods = [], []
    for trait in study.traits:
        start = time.process_time()
        fit = study.train(trait)
        seconds.append(reading + time.process_time() - start)
        methods.append(fit.trained[0].method if fit else "none")
    print(f"{len(seconds)} genes, {np.mean(seconds):.3f} s each:", dict(Counter(methods)))

    # Like FUSION, only heritable genes: by a test that favours neither side's predictions.
    rows = []
    for at in np.random.default_rng(0).permutation(len(study.traits)):
        if (
            len(rows) < options.genes
            and study.open(study.traits[at], study.prior).ridge(0).evidence > HERITABLE
        ):
            rows.append(compare(study, peers, study.traits[at]) | {"seconds": seconds[at]})
    table = pd.DataFrame(rows)
    table.to_csv(options.workdir / "genes.tsv", sep="\t", index=False)
    summary = (
        table.agg(["mean", "median", "max"]).T.round(4).reset_index(names=f"{len(rows)} genes")
    )
    print(markdown_table(summary))


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.training", description=__doc__)
    add, absolute = parser.add_argument, lambda path: Path(path).resolve()
    add("--geuvadis", type=absolute, default=str(REAL_DATA / "qtl" / "geuvadis"))
    add("--fusion", type=absolute, help="a checkout of gusevlab/fusion_twas")
    add("--genes", type=int, default=20, help="to compare; default: %(default)s")
    add("--workdir", type=absolute, default="training")
    for name, usual in {
        "plink2": "plink2",
        "plink": "plink1.9",
        "gemma": "gemma",
        "rscript": "Rscript",
    }.items():
        add(f"--{name}", default=usual, help="default: %(default)s")
    return parser.parse_args(arguments)


if __name__ == "__main__":
    main()
