"""One run with every form of meta-analysis, on blocks that it cuts itself, with X."""

import json

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose

import twasflow
from genotype_files import Calls, write_bed
from three_ancestries import (
    COUNT,
    NAMES,
    ON_X,
    PER_BLOCK,
    REFERENCE,
    ROW,
    VARIANTS,
    gwas,
    pooled,
    reference,
)
from twasflow.results.drawing import Figure
from twasflow.results.forest import draw_forest
from twasflow.results.svg import to_svg
from twasflow.workflow.check import check_inputs
from twasflow.workflow.clean import clean
from twasflow.workflow.graph import Plan
from twasflow.workflow.launch import read_config
from workflow_runs import once, read_result, run_to_end

# A gene in each block, with weights on two variants. Three are causal, and one of those is on X.
WEIGHTED = PER_BLOCK * np.arange(12)[:, None] + [40, 62]
WEIGHTS, CAUSAL = np.array([1, -0.6]), [1, 4, 9]
EFFECTS = np.zeros(COUNT)
EFFECTS[WEIGHTED[CAUSAL]] = 0.22 * WEIGHTS
# This one acts in eur alone.
DIFFERING = 650


def studies():
    own = [EFFECTS + 0.35 * (ROW == DIFFERING) * (name == "eur") for name in NAMES]
    return list(map(gwas, NAMES, own))


def write_inputs(folder):
    def write(name, table):
        VARIANTS.join(table, how="inner").rename(columns={"id": "rsid"}).to_csv(
            folder / name, sep="\t", index=False
        )
        return name

    for name in NAMES:
        sites, counts = (
            VARIANTS[["chrom", "pos", "id", "other_allele", "effect_allele"]],
            reference(name),
        )
        if name == "eas":
            sites = sites.assign(pos=sites["pos"] + 5000, other_allele="A", effect_allele="G")
            counts = 2 - counts
        people = [f"{name}{number}" for number in range(REFERENCE)]
        write_bed(
            folder / name, Calls(people, list(sites.itertuples(index=False)), counts.astype(float))
        )
    rows = WEIGHTED.ravel()
    weights = VARIANTS.iloc[rows].rename(columns={"id": "variant"})
    weights = weights.assign(gene=[f"G{row // PER_BLOCK}" for row in rows], r2=0.3, n=500)
    standardised = np.tile(WEIGHTS, 12) * reference("eas")[rows].std(axis=1)
    weights.assign(weight=standardised).to_csv(folder / "weights.tsv", sep="\t", index=False)

    lacking = [
        own[(own.index % 9 != at) | np.isin(own.index, WEIGHTED)]
        for at, own in enumerate(studies())
    ]
    shared = [gwas(name, EFFECTS) for name in NAMES]
    halves = [gwas("eur", EFFECTS, part) for part in (slice(2500), slice(2500, None))]
    traits = {
        "apart": {
            "studies": [
                {"sumstats": write(f"{name}.tsv", own), "reference": name, "name": name}
                for name, own in zip(NAMES, lacking, strict=True)
            ]
        },
        "pooled": {"sumstats": write("pooled.tsv", pooled(shared)), "reference": list(NAMES)},
        "whole": {"sumstats": write("whole.tsv", shared[0]), "reference": "eur"},
        "halves": {
            "studies": [{"sumstats": write(f"half{at}.tsv", own)} for at, own in enumerate(halves)],
            "reference": "eur",
        },
    }
    builds = {"eur": "GRCh37", "eas": "GRCh38", "afr": "GRCh37"}
    return {
        "chromosomes": [22, "X"],
        "references": {n: {"genotypes": n, "build": builds[n], "blocks": "auto"} for n in NAMES},
        "panels": {
            "donors": {"weights": "weights.tsv", "scale": "standardised", "reference": "eas"}
        },
        "traits": traits,
        "methods": ["joint"],
        "jobs_per_step": 1,
    }


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    def build(folder):
        run_to_end(folder, write_inputs(folder), "tables", "results/apart/report.html")

    return once(tmp_path_factory, "meta_analyses", build)


def test_the_blocks_are_cut_between_the_true_ones_on_x_too(run):
    blocks = read_result(run, "whole", "blocks")
    assert blocks["chrom"].tolist() == ["22"] * 8 + ["X"] * 4
    inner = blocks["start"][blocks["start"] > 0]
    assert (abs((inner - 20_000_000 + 800_000) % 1_600_000 - 800_000) < 20_000).all()


@pytest.mark.parametrize(("trait", "names"), [("whole", NAMES[:1]), ("pooled", NAMES)])
def test_twas_tests_the_donors_weights_per_allele_in_the_gwas_people(run, trait, names):
    score, variance = np.zeros((2, 12))
    for name in names:
        study, counts = gwas(name, EFFECTS), reference(name)
        score += (study["beta"] / study["se"] ** 2).reindex(ROW).to_numpy()[WEIGHTED] @ WEIGHTS
        spread = (study["se"] ** -2 / study["n"]).mean() / counts.var(axis=1).mean()
        variance += study["n"].max() * (WEIGHTS @ counts[WEIGHTED]).var(axis=1) * spread
    z = read_result(run, trait, "twas").set_index("gene")["z"][[f"G{at}" for at in range(12)]]
    assert_allclose(z, score / np.sqrt(variance), rtol=0.06, atol=0.25)
    assert ON_X[WEIGHTED[CAUSAL[-1]]].all()


@pytest.mark.parametrize("trait", ["apart", "pooled"])
def test_the_causal_genes_are_called(run, trait):
    genes = read_result(run, trait, "joint.genes")
    assert sorted(genes["gene"][genes["pip"] > 0.5]) == [f"G{at}" for at in CAUSAL]


def test_two_halves_give_the_whole(run):
    whole, halves = (
        read_result(run, t, "joint.genes").set_index("gene")["pip"] for t in ("whole", "halves")
    )
    assert_allclose(halves[whole.index], whole, atol=0.05)


def test_each_studys_effects_are_listed_and_the_one_that_differs_is_one_signal(run):
    table, signals = read_result(run, "apart", "studies"), read_result(run, "apart", "signals")
    assert len(table) == 3 * len(signals)
    for name, study in zip(NAMES, studies(), strict=True):
        own = table[table["study"] == name].dropna(subset="beta")
        expected = study.loc[own["variant"].str[2:].astype(int) - 1]
        assert_allclose(own[["beta", "standard_error"]], expected[["beta", "se"]], rtol=1e-3)
    (block,) = table["block"][table["heterogeneity_p"] < 1e-6].unique()
    (members,) = signals["credible_set"][signals["block"] == block]
    assert f"rs{DIFFERING + 1}" in members
    figure = Figure("", 340)
    draw_forest(figure, table[table["block"] == block])
    assert all(text in to_svg(figure) for text in (*NAMES, "Heterogeneity"))


def test_the_record_and_the_locus_know_all_the_references(run):
    record = json.loads((run / "results" / "apart" / "run.json").read_text())
    paths = " ".join(source["path"] for source in record["inputs"])
    assert all(f"{name}{suffix}" in paths for name in NAMES for suffix in (".bed", ".tsv"))
    locus = twasflow.load(run / "config.yaml", run).locus("apart", "G4")
    assert locus.ld.factor.shape[1] == len(locus.z)
    assert REFERENCE < locus.n_reference <= 3 * REFERENCE


def test_check_names_the_mixture_and_stops_without_a_population(run, tmp_path):
    report = check_inputs(read_config([run / "config.yaml"], run))
    assert not report.problems
    assert "% eur, " in report.text()
    assert "afr has " in report.text()
    config = yaml.safe_load((run / "config.yaml").read_text())
    config["traits"]["pooled"]["reference"] = ["eur", "afr"]
    (tmp_path / "fewer.yaml").write_text(yaml.safe_dump(config))
    (problem,) = check_inputs(read_config([tmp_path / "fewer.yaml"], run)).problems
    assert "do not make up its allele frequencies" in problem


def test_clean_finds_nothing_to_remove(run):
    assert "Would remove 0 of" in clean(Plan(read_config([run / "config.yaml"], run)), dry_run=True)
