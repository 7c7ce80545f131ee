"""coloc.tsv beside the coloc package, on a finished run whose panels have eQTL z-scores.

python -m benchmarks.coloc_peer CONFIG TRAIT [--rscript PATH]     # R needs the package coloc

First, coloc is given the exported Bayes factors of every row, by the manual's own recipe.

For each model of coloc.tsv, susieR fine-maps the GWAS and the eQTLs over the gene's cis variants,
and coloc.susie compares the two. We are first given susieR's Bayes factors, which tests the
formula, and then judged on coloc.tsv, which has our own fine-mapping of both.
"""

import argparse
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import twasflow
from twasflow.methods.coloc import colocalise
from twasflow.workflow.jobs.reading import Reader
from twasflow.workflow.jobs.region_reading import RegionReader

_PEER = """
library(data.table)
library(coloc)
for (case in Sys.glob(file.path(commandArgs(TRUE), "*.z"))) {
  z <- fread(case)
  ld <- matrix(readBin(paste0(case, ".ld"), "double", nrow(z)^2), nrow(z))
  dimnames(ld) <- list(z$id, z$id)
  fits <- Map(function(z, n) susieR::susie_rss(z, ld, n[1]), z[, .(trait, eqtl)], z[, .(n, donors)])
  found <- suppressWarnings(coloc.susie(fits[[1]], fits[[2]]))$summary
  if (is.null(found)) next
  fwrite(found, paste0(case, ".coloc"))
  for (at in 1:2) fwrite(as.data.table(fits[[at]]$lbf_variable), paste0(case, ".", at))
}
"""


_EVERY_ROW = """
read.delim <- local({{
  read <- list()
  function(path) {{
    if (is.null(read[[path]])) read[[path]] <<- utils::read.delim(path)
    read[[path]]
  }}
}})
count <- sum(read.delim("coloc.tsv")$status == "ok")
gaps <- sapply(seq_len(count), function(at) {{
  theirs <- {{ {recipe} }}
  max(abs(unlist(theirs[, paste0("PP.H", 0:4, ".abf")]) - unlist(row[paste0("pp", 0:4)])))
}})
cat("The exports:", count, "rows, which differ in coloc", format(packageVersion("coloc")),
    "by at most", signif(max(gaps), 1), "\\n")
"""


def compare_exports(rscript: str, folder: Path) -> None:
    manual = (Path(__file__).parents[1] / "docs" / "outputs.md").read_text(encoding="utf-8")
    (recipe,) = re.findall("```r\n(.*?)```", manual, re.S)
    program = _EVERY_ROW.format(recipe=recipe.replace("[1, ]", "[at, ]"))
    subprocess.run([rscript, "-"], input=program, text=True, cwd=folder, check=True)


def write_case(reader: RegionReader, model: int, n: float, path: Path) -> None:
    run = reader.run
    about = run.catalogue.models.loc[model]
    locus, (rows, z) = run.locus(about["home"]), reader.eqtl_z(model)
    kept = np.isin(rows, locus.window.variants) & ~np.isnan(run.z[rows])
    columns = locus.ld.factor[:, np.searchsorted(locus.window.variants, rows[kept])].astype(float)
    np.corrcoef(np.vstack([columns, -columns]).T).tofile(f"{path}.ld")
    table = {
        "id": run.catalogue.variants["id"].array[rows[kept]],
        "trait": run.z[rows[kept]],
        "eqtl": z[kept],
    }
    pd.DataFrame(table).assign(n=n, donors=np.nan_to_num(about["n"], nan=1000)).to_csv(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("trait")
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--n", type=float, default=450_000, help="the GWAS's sample size")
    options = parser.parse_args()
    plan = twasflow.load(options.config).plan
    compare_exports(options.rscript, Path(plan.settings.outdir, options.trait))
    reader = Reader(plan.trait_files(options.trait), **plan.report_settings(options.trait)).regions
    ours = reader.run.table("joint.coloc").query("not from_weights")
    ours = ours.sort_values("pp4").groupby("model").last()
    formula, rows = [], []
    with tempfile.TemporaryDirectory() as folder:
        for model in ours.index:
            write_case(reader, model, options.n, Path(folder, f"{model}.z"))
        Path(folder, "peer.R").write_text(_PEER)
        subprocess.run([options.rscript, f"{folder}/peer.R", folder], check=True)
        for path in Path(folder).glob("*.coloc"):
            theirs, model = pd.read_csv(path), int(path.name.partition(".")[0])
            same = colocalise(
                *(pd.read_csv(path.with_suffix(f".{at}")).to_numpy() for at in (1, 2))
            )
            same = same[theirs["idx1"] - 1, theirs["idx2"] - 1]
            formula += list(abs(same - theirs.filter(like="PP.H").to_numpy()).max(axis=1))
            own, about = ours.loc[model], reader.expression.models.loc[model]
            signal = reader.results.signals[own["block"], own["signal"]]
            # coloc's signals are matched to ours by their leads.
            theirs = theirs[theirs["hit1"].isin(signal.credible_set)]
            rows.append((about["symbol"], about["tissue"], own["pp4"], theirs["PP.H4.abf"].max()))
    print(
        f"The formula: {len(formula)} pairs of signals, which differ by at most {max(formula):.1g}"
    )
    both = pd.DataFrame(rows, columns=["gene", "tissue", "ours", "coloc"]).dropna()
    print(both.sort_values("ours").round(2).to_string(index=False))
    print(f"PP4 of {len(both)} of {len(ours)} models: the others have no such signal in susieR")
    print(f"Median difference {abs(both['ours'] - both['coloc']).median():.2f}")


if __name__ == "__main__":
    main()
