import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import binom

from gene_loci import leads_of, made_up_genes, pips, weigh
from twasflow.data.gene_evidence import CodingSequence, CodingVariants, GeneEvidence, GeneSets
from twasflow.io.signals import signals_of_frame
from twasflow.methods.genes import sets as set_module
from twasflow.methods.genes.rivals import coding_probability
from twasflow.methods.genes.sets import SetLearner
from twasflow.methods.genes.strongest import strongest_variants, with_strongest
from twasflow.methods.genes.weights import WEIGHTS_FILE, shipped_weights
from twasflow.tables.calls import verdicts
from twasflow.tables.candidates import find_candidates

GENOME = made_up_genes(np.random.default_rng(0))
# Two genes side by side, and then one every 100 kb.
STARTS = np.array([5_000_000, 5_030_000, *range(5_130_000, 9_000_000, 100_000)])
ROW = GENOME[: len(STARTS)].assign(start=STARTS, stop=STARTS + 20_000, tss=STARTS)
A, B = ROW["symbol"][:2]
BETWEEN = {"chrom": ["1"], "pos": [5_022_000]}


def test_a_lone_lead_follows_the_documented_formula():
    w, pos = shipped_weights(), 5_022_000
    genes = ROW.assign(gene_type=["lncRNA", *ROW["gene_type"][1:]])
    body = np.maximum(0, np.maximum(genes["start"] - pos, pos - genes["stop"]))
    odds = (1 + body / 1e3) ** w.log_body_distance * np.exp(w.body_distance * body / 1e5)
    odds *= (1 + abs(genes["tss"] - pos) / 1e3) ** w.log_start_distance * (body <= 500_000)
    odds[0] *= np.exp(w.log_noncoding)
    expected = (odds / (odds.sum() + np.exp(w.log_outside)))[odds > 0]
    assert pips(BETWEEN, genes).to_numpy() == pytest.approx(expected.to_numpy())


def test_the_log_odds_add_up_to_the_probabilities():
    rng = np.random.default_rng(1)
    genes = GENOME.assign(joint_pip=rng.beta(0.2, 1, len(GENOME)), joint_prior=0.02)
    genes["pops"] = rng.normal(0, 0.3, len(genes))
    table = weigh(leads_of(genes.sample(300, replace=True, random_state=1), rng), genes).candidates
    constant = np.log(table["probability"]) - table.filter(like="_log_odds").sum(axis=1)
    by_signal = constant.groupby(table["block"])
    assert (by_signal.max() - by_signal.min()).max() < 1e-9
    assert table["other_signals_log_odds"].abs().max() > 1
    assert table.groupby("block")["probability"].sum().max() < 1


def test_neither_the_order_of_rows_nor_a_mirrored_genome_changes_anything():
    rng = np.random.default_rng(2)
    leads = leads_of(GENOME.sample(200, replace=True, random_state=2), rng)
    leads["p"] = 10 ** -rng.uniform(8, 30, len(leads))
    expected = pips(leads, GENOME).sort_index()
    shuffled = pips(leads.sample(frac=1), GENOME.sample(frac=1, ignore_index=True))
    assert shuffled.sort_index().to_numpy() == pytest.approx(expected.to_numpy())
    end = 60_000_000
    mirrored = GENOME.assign(
        start=end - GENOME["stop"], stop=end - GENOME["start"], tss=end - GENOME["tss"]
    )
    found = pips(leads.assign(pos=end - leads["pos"]), mirrored)
    assert found.sort_index().to_numpy() == pytest.approx(expected.to_numpy())


def test_a_credible_set_is_weighed_by_its_variants():
    rows = {"chrom": "1", "pos": [5_001_000, 5_031_000], "signal": 1}
    first, second = (pips(rows | {"pip": own}, ROW) for own in ([0.9, 0.1], [0.1, 0.9]))
    assert first[A] > 0.6 > first[B]
    assert second[B] > 0.6 > second[A]


def test_the_strongest_variant_shares_a_signal_whose_set_leaves_it_out():
    positions = [5_001_000, 5_020_000, 8_000_000, 8_100_000, 9_000_000]
    variants = pd.DataFrame({"id": list("abcde"), "chrom": "1", "pos": positions})
    findings = SimpleNamespace(
        catalogue=SimpleNamespace(variants=variants), z=np.array([8, np.nan, 8, -10, 8])
    )
    leads = variants.iloc[[0, 2, 4]].rename(columns={"id": "variant"}).assign(z=8)
    signals, _ = signals_of_frame(leads)
    lost = pd.DataFrame({"variant": ["x", "y"], "chrom": "1", "pos": [5_031_000, 9_001_000]})
    lost = lost.assign(z=-16, reason=["not in the genotypes", "low INFO"])
    hedged = with_strongest(signals, strongest_variants(findings, signals.leads, lost))
    found = hedged.variants.set_index("variant")["pip"].to_dict()
    assert found == pytest.approx({"a": 0.125, "x": 0.875, "c": 0.32, "d": 0.68, "e": 1})


def test_a_second_signal_is_a_witness_unless_it_may_be_an_echo():
    genes = pd.concat([ROW, GENOME[GENOME["chrom"] != "1"]], ignore_index=True)
    one = pips({"chrom": ["1"], "pos": [5_015_000], "z": [30]}, genes)[A]
    two, echo = (
        pips({"chrom": "1", "pos": [5_015_000, 5_002_000], "z": [30, z]}, genes)[A] for z in (20, 6)
    )
    assert two > one + 0.1
    assert echo < one + (two - one) / 2


def test_distant_signals_of_a_locus_get_two_genes():
    leads = leads_of(
        GENOME[GENOME["chrom"] != "1"].sample(100, random_state=3), np.random.default_rng(3)
    )
    leads = pd.concat(
        [leads, pd.DataFrame({"chrom": "1", "pos": [5_330_100, 6_130_100], "p": 1e-15})]
    )
    found = pips(leads, pd.concat([ROW, GENOME[GENOME["chrom"] != "1"]], ignore_index=True))
    genes = pd.concat([ROW, GENOME[GENOME["chrom"] != "1"]], ignore_index=True)
    for own, dropped in ((4, -1), (12, -2)):
        name, alone = ROW["symbol"][own], leads.iloc[np.delete(np.arange(len(leads)), dropped)]
        assert found[name] == pytest.approx(pips(alone, genes)[name], abs=0.1)


def test_a_doubtful_signal_gives_a_doubtful_gene():
    signals, _ = signals_of_frame(pd.DataFrame({"chrom": "1", "pos": [5_530_100, 5_531_000]}))
    doubtful = replace(signals, leads=signals.leads.assign(probability=0.5))
    found = find_candidates(doubtful, GeneEvidence(ROW), shipped_weights())
    assert 0.6 < found.genes["pip"].max() <= 0.75


def test_leads_that_chance_would_give_make_no_call():
    rng = np.random.default_rng(4)
    leads = leads_of(GENOME.sample(30, random_state=4), rng)
    # The smallest p-values of a million null tests.
    signals, _ = signals_of_frame(leads.assign(p=rng.exponential(1e-6, 30).cumsum()))
    found = find_candidates(signals, GeneEvidence(GENOME), shipped_weights())
    assert verdicts(found, signals, None, 0.05).calls.empty


def test_sure_calls_do_not_carry_an_unlikely_gene():
    signals, _ = signals_of_frame(leads_of(GENOME[::40], np.random.default_rng(5)))
    found = find_candidates(signals, GeneEvidence(GENOME), shipped_weights())
    genes = found.genes[found.genes["locus"].notna()][:41].assign(pip=[*[1.0] * 40, 0.05])
    tables = verdicts(replace(found, genes=genes), signals, None, 0.05).tables
    assert (tables["genes"]["q"] <= 0.05).sum() == 41
    assert len(tables["calls"]) == 40


def test_expression_counts_for_and_against_but_cannot_carry_a_distant_gene():
    def with_pip(row, pip):
        joint = pd.Series({row: pip}).reindex(ROW.index)
        return pips(BETWEEN, ROW.assign(joint_pip=joint, joint_prior=joint * 0 + 0.02))

    plain = pips(BETWEEN, ROW)
    assert with_pip(0, 1e-4)[A] < plain[A] < with_pip(0, 0.9)[A]
    odds = [own[A] / own[B] for own in (with_pip(0, 0.02), plain)]
    assert np.log(odds[0] / odds[1]) == pytest.approx(shipped_weights().modelled)
    assert with_pip(5, 0.999999)[ROW["symbol"][5]] < 0.5


def test_a_joint_pip_that_position_alone_would_give_is_no_evidence():
    signals, _ = signals_of_frame(pd.DataFrame(BETWEEN))
    signals = replace(signals, leads=signals.leads.assign(unmeasured_gene=0.9))
    joint = pd.Series({0: 0.1}).reindex(ROW.index)
    genes = ROW.assign(joint_pip=joint, joint_prior=joint * 0 + 0.005)
    found = find_candidates(signals, GeneEvidence(genes), shipped_weights())
    assert found.candidates.set_index("symbol").at[A, "expression_log_odds"] < 0
    assert found.genes.at[0, "evidence"] == "nearest"


def test_a_coding_variant_raises_its_gene_and_coding_sequence_less():
    lead, gene = {"chrom": ["1"], "pos": [5_019_000], "variant": ["rs1"]}, np.array([0])
    by_place = CodingVariants(gene, np.array([""], object), np.array([5_019_000]))
    by_id = CodingVariants(gene, np.array(["rs1"], object), np.array([0]))
    of_other = CodingVariants(gene + 5, np.array(["rs2"], object), np.array([5_019_001]))
    sequence = CodingSequence(
        np.array([0, 0]), *np.array([[5_018_000, 5_018_500], [5_018_900, 5_019_000]])
    )
    found = [pips(lead, ROW, coding=own)[A] for own in (by_place, by_id, sequence, of_other, None)]
    assert found[0] == found[1] > found[2] > found[3] == found[4]


def test_without_types_rna_genes_and_pseudogenes_are_told_by_their_names():
    names = [
        "APOB",
        "MMP9",
        "RPL7",
        "HLA-A",
        "RPL7P3",
        "LINC01",
        "AC012345.1",
        "MIR21",
        "APOB-AS1",
        "APOB-MMP9",
    ]
    genes = ROW[: len(names)].assign(symbol=names, gene_type=None)
    assert (coding_probability(genes, shipped_weights()) > 0.5).tolist() == [True] * 4 + [False] * 6


def likely_genes(found, causal):
    likely = found[found["pip"] > 0.5]
    return len(likely), likely["pip"].mean(), likely["gene"].isin(causal).sum()


@pytest.mark.parametrize("listed_share", [1, 0.15])
def test_probabilities_are_not_too_high_whether_or_not_most_genes_are_listed(listed_share):
    rng, totals = np.random.default_rng(6), np.zeros(3)
    for trait in range(6):
        causal = GENOME.sample(100, random_state=trait)
        listed = GENOME[rng.random(len(GENOME)) < listed_share].reset_index(drop=True)
        count, mean, true = likely_genes(weigh(leads_of(causal, rng), listed).genes, causal["gene"])
        totals += count, count * np.nan_to_num(mean), true
    count, expected, true = totals
    assert count > 20
    assert true >= binom.ppf(0.01, count, expected / count)


def sets_with_a_pathway(rng):
    members = rng.random((len(GENOME), 300)) < 0.015
    members[:, 0] = rng.random(len(GENOME)) < 0.05
    return GeneSets([f"set{n}" for n in range(300)], sparse.csr_array(members.astype(np.float32)))


def test_a_pathway_is_learned_and_shuffled_sets_change_little():
    rng = np.random.default_rng(7)
    sets = sets_with_a_pathway(rng)
    causal = GENOME.sample(
        90, weights=1 + 20 * sets.members[:, 0].toarray(), replace=True, random_state=7
    )
    leads = leads_of(causal.drop_duplicates(), rng)
    plain, learned = weigh(leads, GENOME), weigh(leads, GENOME, sets=sets)
    assert learned.gene_sets.query("q <= 0.05")["set"].tolist() == ["set0"]
    own = plain.genes["gene"].isin(causal["gene"])
    assert learned.genes["pip"][own].mean() > plain.genes["pip"][own].mean() + 0.04
    for _ in range(5):
        shuffled = weigh(
            leads, GENOME, sets=replace(sets, members=sets.members[rng.permutation(len(GENOME))])
        )
        assert shuffled.gene_sets["q"].min() > 0.05
        assert (shuffled.genes["pip"] - plain.genes["pip"])[own].abs().mean() < 0.02


def test_one_chromosome_teaches_nothing_of_sets():
    rng = np.random.default_rng(8)
    sets = sets_with_a_pathway(rng)
    leads = leads_of(GENOME[(GENOME["chrom"] == "1") & (sets.members[:, 0].toarray() > 0)], rng)
    assert pips(leads, GENOME, sets=sets).equals(pips(leads, GENOME))


def test_the_ridge_equals_a_direct_solution_without_each_chromosome():
    rng = np.random.default_rng(9)
    members, values = sets_with_a_pathway(rng).members, rng.normal(size=len(GENOME))
    training = (GENOME["chrom"] != "7").to_numpy()
    found = SetLearner.of(GENOME, members, training)._ridge(values)
    design = members.toarray() * members.sum(axis=0) ** set_module.SIZE_POWER
    design /= np.sqrt((design**2).sum(axis=1).mean())
    for chrom in ("1", "4", "7"):
        own = (GENOME["chrom"] == chrom).to_numpy()
        x, y = design[training & ~own], values[training & ~own]
        slopes = np.linalg.solve(x.T @ x + set_module.PENALTY * np.eye(300), x.T @ y)
        assert found[own] == pytest.approx(design[own] @ slopes, abs=0.02 * found.std())


def test_every_fitted_weight_ships_with_its_standard_error():
    errors = json.loads(WEIGHTS_FILE.read_text())["standard_errors"]
    for name in ("log_body_distance", "coding", "expression", "log_further", "function.sets.sets"):
        assert errors[name] > 0
