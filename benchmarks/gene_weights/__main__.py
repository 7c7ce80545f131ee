"""Fit the gene step's weights, and print how they do on chromosomes that they were not fitted on.

Place, coding, sets and scores are fitted on complex traits; type, expression and shared signals
on molecular loci. docs/gene-accuracy.md describes the data.
"""

import argparse
import json
import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.gene_weights import annotation, complex_traits, molecular
from benchmarks.gene_weights.caldera import caldera_scores
from benchmarks.gene_weights.folds import ALL, Folds, fit_folds
from benchmarks.known_genes.loci import read_truth, run_loci, with_ids_of, workflow_config
from benchmarks.known_genes.scoring import measure, read_genes
from benchmarks.markdown import markdown_table
from benchmarks.programs import REAL_DATA, run_main
from twasflow.harmonise.gene_evidence import gene_evidence
from twasflow.harmonise.signal_builds import BUILDS_FILE
from twasflow.io.gene_inputs import read_gene_inputs
from twasflow.methods.genes.weights import WEIGHTS_FILE, shipped_weights

log = logging.getLogger(__name__)
# What each row of the tables leaves out.
PLACE_TERMS = ("log_body_distance", "log_start_distance", "body_distance", "coding")
MOLECULAR_TERMS = ("log_noncoding", "expression", "modelled", "log_further")
FULL = "sets+pops+magma"


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parse(arguments)
    data, labels, loci = options.data, options.data / "complex_traits", options.data / "known_genes"
    truth = read_truth(loci)
    config = workflow_config(loci, truth)
    truth = with_ids_of(config["genes"], truth)
    run = options.run or run_loci(config, options.workdir / "run", options.cores).parent
    sets = sorted(map(str, data.glob("gene_sets/*.gmt*")))
    inputs = read_gene_inputs(
        str(data / "genes.GRCh37.tsv.gz"), sets, str(labels / "coding_variants.tsv.gz")
    )
    with_cds = read_gene_inputs(config["genes"], [], None)
    evidence, _ = gene_evidence(inputs.genes, inputs, [])
    leads = complex_traits.read_table(labels, "leads.tsv.gz")

    start = replace(
        shipped_weights(), **annotation.usual_genes(inputs.genes, leads), **_score_limits(labels)
    )
    pairs = complex_traits.labelled_pairs(labels, evidence, start)
    start = replace(start, **complex_traits.fit_place(pairs))
    log.info("Learning each trait's gene sets")
    scores = complex_traits.function_scores(labels, pairs, evidence, start)
    traits = molecular.read_traits(run, truth, with_cds)
    in_sequence = annotation.in_sequence(with_cds, inputs, leads)

    def fit(*without: str, with_molecular: bool = True) -> Folds:
        log.info("Fitting%s", f" without {', '.join(without)}" * bool(without))
        molecular_traits = traits if with_molecular else []
        return fit_folds(
            start, inputs.genes, in_sequence, pairs.join(scores), molecular_traits, without
        )

    whole = fit()
    start = whole.weights[ALL]
    if options.write:
        other = read_gene_inputs(str(data / "genes.GRCh38.tsv.gz"), [], None).genes
        BUILDS_FILE.write_text(json.dumps(annotation.build_differences(inputs.genes, other)) + "\n")
        WEIGHTS_FILE.write_text(json.dumps(_with_errors(whole), indent=1) + "\n")
    ablations = {t: fit(t) for t in (*PLACE_TERMS, *MOLECULAR_TERMS)} if options.ablate else {}

    rows = {"gene step": molecular.listing(whole.molecular, truth)}
    rows["nearest gene"] = molecular.nearest_genes(traits, truth)
    rows |= {name: read_genes(run / "results", name, truth) for name in ("joint", "focus")}
    rows |= {
        f"without {t}": molecular.listing(own.molecular, truth) for t, own in ablations.items()
    }
    _show(
        f"{len(truth):,} molecular loci", {name: measure(own, truth) for name, own in rows.items()}
    )

    for kind, own in pairs.join(scores).groupby("labels"):
        figures = {"nearest gene": complex_traits.measure(own, complex_traits.nearest(own), False)}

        def add(
            name: str,
            folds: Folds,
            given: str,
            coding: bool,
            own: pd.DataFrame = own,
            figures: dict = figures,
        ) -> None:
            figures[name] = complex_traits.measure(own, folds.of_complex_traits(own, given, coding))

        add("place", whole, "", False)
        add("place+coding", whole, "", True)
        best = FULL if kind == "burden" else ""
        if kind == "burden":
            for given in whole.weights[ALL].function:
                add(f"place+{given}", whole, given, False)
            add(f"place+coding+{FULL}", whole, FULL, True)
            add("  without magma_sets", fit("magma_sets", with_molecular=False), FULL, True)
        for term in (*PLACE_TERMS, "log_noncoding") if options.ablate else ():
            add(f"  without {term}", ablations[term], best, True)
        if kind == "burden":
            shuffled = complex_traits.function_scores(labels, own, evidence, start, seed=1)
            add("place+shuffled sets", whole, "sets", False, own.assign(sets=shuffled["sets"]))
            if options.caldera:
                found = caldera_scores(options.caldera, labels, own, options.workdir / "caldera")
                figures["CALDERA, with PoPS and coding"] = complex_traits.measure(own, found)
            for name, table in (("real", own), ("shuffled", shuffled)):
                counts = table["significant"].groupby(own["trait"]).first()
                print(
                    f"{(counts > 0).sum()} of {len(counts)} traits have a significant {name} set."
                )
        _show(f"Complex traits, {kind} labels", figures)
    return 0


def _score_limits(labels: Path) -> dict[str, float]:
    found = {}
    for name in ("pops", "magma"):
        scores = complex_traits.read_table(labels, f"{name}.tsv.gz").set_index("gene")
        found[f"largest_{name}"] = np.nanquantile((scores - scores.mean()).abs(), 0.9999)
    return found


def _with_errors(folds: Folds) -> dict[str, Any]:
    """Standard errors are the jackknife's, over the chromosomes that bear on each weight."""
    table = pd.json_normalize([asdict(own) for own in folds.weights.values()]).set_axis(
        folds.weights
    )
    table = table.select_dtypes("number")
    moved = table.drop(ALL) - table.loc[ALL]
    count = (moved.abs() > 1e-9).sum()
    errors = np.sqrt((moved**2).sum() * (count - 1) / count)[count > 0]
    rounded = json.loads(
        json.dumps(asdict(folds.weights[ALL])), parse_float=lambda text: round(float(text), 3)
    )
    return {"weights": rounded, "standard_errors": errors.round(3).to_dict()}


def _show(title: str, rows: dict[str, dict[str, Any]]) -> None:
    table = pd.DataFrame([{"": name} | row for name, row in rows.items()], dtype=object).fillna("")
    print(f"\n{title}\n\n{markdown_table(table)}\n", flush=True)


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.gene_weights", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, default=REAL_DATA, help="default: %(default)s")
    add("--run", type=Path, help="a finished run of the molecular loci; by default one is made")
    add("--caldera", type=Path, help="a checkout of kheilbron/caldera, to run beside ours")
    add("--write", action="store_true", help="replace the package's weights")
    add("--no-ablation", dest="ablate", action="store_false", help="leave no term out in turn")
    add("--workdir", type=Path, default="known-genes")
    add("--cores", type=int, default=1)
    options = parser.parse_args(arguments)
    options.data, options.workdir = options.data.resolve(), options.workdir.resolve()
    return options


if __name__ == "__main__":
    run_main(main)
