import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize

import twasflow
from joint_windows import Toy, banded, random_toy
from twasflow.data.window import ModelEqtls, OtherGenes
from twasflow.errors import InputError
from twasflow.methods.background import learn_background, with_background
from twasflow.methods.joint import Joint
from twasflow.methods.joint.candidates import candidates_of
from twasflow.methods.joint.genome import Genome
from twasflow.methods.joint.learning import Objective, learn_rates
from twasflow.methods.joint.priors import starting_rates
from twasflow.methods.twas import associate


def test_a_causal_pair_is_found_with_its_effect():
    rng = np.random.default_rng(2)
    toy = random_toy(rng)
    fit = toy.fit(toy.draw(-12 * toy.model(3), rng))
    assert fit.genes["pip"][1] > 0.99
    assert fit.genes["pip"].drop(1).max() < 0.1
    assert fit.pairs["pip"].idxmax() == 3
    assert fit.pairs["effect"][3] == pytest.approx(-12, abs=2.5)
    assert "1" in fit.pairs["credible_set"][3]
    assert fit.signals["gene"][0] == "gene1"
    assert fit.signals["gene_probability"][0] > 0.95


def test_a_direct_variant_is_not_given_to_a_gene_that_weighs_it():
    rng = np.random.default_rng(3)
    toy, effects = random_toy(rng), np.zeros(80)
    variant = np.flatnonzero(toy.weights[:, 0])[0]
    toy.weights[:, 0] = np.sign(toy.weights[:, 0])
    effects[variant] = 14
    z = toy.draw(effects, rng)
    assert abs(toy.model(0) @ z) > 4
    fit = toy.fit(z)
    assert fit.genes["pip"].max() < 0.2
    assert fit.signals["lead_variant"].tolist() == [str(variant)]
    assert fit.signals["variant_probability"][0] > 0.8
    assert fit.variants["variant"].tolist() == [str(variant)]


@pytest.mark.parametrize("n_reference", [None, 500])
@pytest.mark.parametrize(("strength", "decoy"), [(14, 0.55), (9, 0.3)])
def test_a_gene_that_half_predicts_two_causal_genes_loses_its_place(strength, decoy, n_reference):
    weights = np.zeros((200, 3))
    weights[[5, 15], 0] = weights[[140, 150], 2] = 1
    weights[[5, 15, 140, 150], 1] = [1, decoy, 1, decoy]
    toy = Toy(banded(200, 0.3), weights, np.arange(3))
    z = toy.correlation @ (strength * toy.model(0) + strength * toy.model(2))
    pips = toy.fit(z, n_reference).genes["pip"]
    assert pips[1] < 0.1
    assert min(pips[0], pips[2]) > 0.9


@pytest.mark.parametrize("known", [{}, {"n": 500, "r2": 0.2}])
def test_a_gene_keeps_its_pip_beside_an_unlinked_variant_that_is_far_stronger(known):
    weights, variant = np.zeros((300, 1)), 30 * np.eye(300)[250]
    weights[[20, 35, 50], 0] = 1, -0.8, 0.7
    toy = Toy(banded(300), weights, np.zeros(1, int))
    z = toy.draw(8 * toy.model(0), np.random.default_rng(0))
    alone = toy.fit(z, **known).genes["pip"][0]
    beside = toy.fit(z + toy.correlation @ variant, **known)
    assert alone > 0.9
    assert beside.genes["pip"][0] == pytest.approx(alone, abs=0.01)
    assert beside.signals["variant_probability"][0] > 0.95


def test_identical_models_split_the_pair_and_leave_the_gene_whole():
    rng = np.random.default_rng(4)
    toy = random_toy(rng)
    toy.weights[:, 1] = toy.weights[:, 0]
    fit = toy.fit(toy.draw(11 * toy.model(0), rng))
    assert fit.pairs["pip"][:2].tolist() == pytest.approx([0.5, 0.5], abs=0.02)
    assert fit.genes["pip"][0] > 0.99


def test_a_genes_only_model_is_less_surely_its_tissue_the_less_it_predicts():
    weights, other = np.zeros((200, 1)), np.zeros(200)
    weights[[90, 100, 110], 0] = 1
    other[[90, 100, 110]] = 14, 7, 5
    toy = Toy(banded(200, 0.5), weights, np.zeros(1, int))
    exact, rough = (
        toy.fit(toy.correlation @ effects, n=1000, r2=0.4) for effects in (15 * toy.model(0), other)
    )
    assert min(exact.genes["pip"][0], rough.genes["pip"][0]) > 0.9
    assert rough.pairs["pip"][0] < 0.5 < exact.pairs["pip"][0]


@pytest.mark.parametrize("seed", range(3))
def test_swapping_alleles_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    toy = random_toy(rng)
    z = toy.draw(7 * toy.model(1) + 5 * toy.model(4), rng)
    z[rng.choice(np.flatnonzero(np.abs(toy.weights).max(axis=1) < 0.3), 8)] = np.nan
    signs = rng.choice([-1, 1], 80)
    swapped = Toy(toy.correlation * np.outer(signs, signs), toy.weights * signs[:, None], toy.genes)
    first, second = toy.fit(z, 500).pairs, swapped.fit(z * signs, 500).pairs
    assert first["pip"].max() > 0.3
    assert second["pip"].to_numpy() == pytest.approx(first["pip"], abs=1e-4)
    assert second["effect"].to_numpy() == pytest.approx(first["effect"], abs=1e-3)


def test_twins_in_a_reference_that_differ_in_the_gwas_are_no_signal():
    rng = np.random.default_rng(5)
    toy = random_toy(rng)
    z = toy.draw(np.zeros(80), rng)
    copies = np.arange(80) // 2 * 2
    twins = toy.correlation[np.ix_(copies, copies)] + 1e-6 * np.eye(80)
    fit = replace(toy, correlation=twins).fit(z, 500)
    assert fit.signals.empty
    assert fit.genes["pip"].max() < 0.1


def test_a_hit_that_the_background_absorbs_is_still_listed():
    toy = random_toy(np.random.default_rng(0))
    locus = replace(toy.locus(6 * toy.correlation[40]), background=9.0)
    (block,) = Joint().learn([Joint().fit(locus)], locus.tissues, None).results
    assert [signal.fit.lead for signal in block.signals] == [40]


def genome(rng, ridge=0.0, inflation=1.0, count=150):
    """Every third locus has a causal gene, always in the first tissue."""
    loci = []
    for number in range(count):
        toy = random_toy(rng, n_variants=240)
        # LD scores that differ tell confounding from the polygenic background.
        toy.correlation = banded(240, (0.3, 0.9)[number % 2])
        effects = rng.normal(0, np.sqrt(ridge), 240)
        if number % 3 == 0:
            effects += 9 * toy.model(2 * rng.integers(4))
        noise = np.sqrt(inflation) * toy.draw(np.zeros(240), rng)
        locus = toy.locus(toy.correlation @ effects + noise)
        loci.append(replace(locus, window=replace(locus.window, block=number)))
    tested = [associate(locus, locus.z) for locus in loci]
    background = learn_background(block.background for block in tested)
    pairs = zip(loci, tested, strict=True)
    return [with_background(locus, background, own.background) for locus, own in pairs], background


def test_rates_and_the_background_are_learned():
    loci, background = genome(np.random.default_rng(6), ridge=0.05)
    priors = Joint().learn(list(map(Joint().fit, loci)), loci[0].tissues, None).priors
    first, second = (row["odds"] for row in priors["tissues"])
    assert priors["source"] == "learned"
    assert first == pytest.approx(50 / 600, rel=0.4)
    assert second < first / 5
    assert background.slope == pytest.approx(0.05, rel=0.3)


def test_learning_ends_at_the_top_of_its_objective():
    loci, _ = genome(np.random.default_rng(8), count=24)
    whole, start = Genome(list(map(Joint().fit, loci))), starting_rates(2, 2)
    objective = Objective(whole, start)
    terms = np.random.default_rng(0).normal(size=objective.loadings.shape[1])
    steps = 1e-5 * np.eye(len(terms))
    slopes = [(objective(terms + step)[0] - objective(terms - step)[0]) / 2e-5 for step in steps]
    assert objective(terms)[1] == pytest.approx(slopes, abs=1e-4)
    best = optimize.minimize(lambda x: tuple(-v for v in objective(x)), terms, jac=True)
    learned, expected = learn_rates(whole, start), objective.rates(best.x)
    assert learned.tissues == pytest.approx(expected.tissues, rel=0.01)
    assert learned.direct == pytest.approx(expected.direct, rel=0.01)


def test_confounding_is_measured_and_allowed_for():
    loci, background = genome(np.random.default_rng(7), inflation=2.0, count=60)
    assert background.intercept == pytest.approx(2, abs=3 * background.intercept_se)
    assert np.mean([locus.background for locus in loci]) == pytest.approx(2, abs=0.15)
    blocks = Joint().learn(list(map(Joint().fit, loci)), loci[0].tissues, None).results
    assert max(block.gene_pip.max() for block in blocks if block.block % 3) < 0.5


def test_stored_priors_give_the_same_pips_and_one_block_learns_none():
    rng = np.random.default_rng(2)
    toy = random_toy(rng)
    locus = toy.locus(toy.draw(5 * toy.model(3), rng))
    fit = twasflow.fine_map(locus)
    assert fit.priors["source"] == "cautious"
    stored = json.loads(json.dumps(fit.priors))
    assert twasflow.fine_map(locus, priors=stored).pairs.equals(fit.pairs)
    rarer = twasflow.fine_map(locus, priors=stored | {"noncoding": 1, "variant_rates": [0.1] * 3})
    assert rarer.genes["pip"][1] < fit.genes["pip"][1]
    for change, message in [
        ({"format": 2}, "later twasflow"),
        ({"format": None}, "`format`"),
        ({"gene_sizes": [1]}, "`gene_sizes`"),
        ({"elsewhere": -1}, "`elsewhere`"),
        ({"tissues": []}, "`tissues`"),
        ({"no_model": "often"}, "`no_model`"),
    ]:
        with pytest.raises(InputError, match=message):
            twasflow.fine_map(locus, priors=stored | change)


def test_two_signals_that_mask_each_other_are_one_witness():
    """The gene's two eQTLs are in LD. With opposite signs, they may be one untyped variant."""

    def pip(sign):
        weights = np.zeros((60, 1))
        weights[[28, 30], 0] = 1, sign
        toy = Toy(banded(60, 0.85), weights, np.zeros(1, int))
        return toy.fit(toy.correlation @ (20 * toy.model(0)), n=2000, r2=0.2).genes["pip"][0]

    masked, added = (p / (1 - p) for p in map(pip, (-1, 1)))
    assert 1 < masked < added / 10


def test_a_lucky_model_names_its_gene_but_less_its_tissue_where_weights_are_seldom_exact():
    """Both tissues have the same three eQTLs, and the first's estimates happen to be the truth."""
    weights = np.zeros((200, 2))
    weights[[40, 100, 160]] = [[1, 0.7], [1, 1], [1, 1.3]]
    toy = Toy(banded(200), weights, np.zeros(2, int))
    locus = toy.locus(toy.correlation @ (20 * toy.model(0)), n=300, r2=0.2)
    usual = twasflow.fine_map(locus, "joint")
    often, seldom, never = (
        twasflow.fine_map(locus, "joint", priors=usual.priors | {"as_given": odds})
        for odds in (1, 0.1, 1e-9)
    )
    assert usual.pairs["pip"][0] < 0.7
    assert often.pairs["pip"][0] > 0.8
    assert min(seldom.genes["pip"][0], never.genes["pip"][0]) > 0.99
    assert never.pairs["pip"][0] < seldom.pairs["pip"][0] < often.pairs["pip"][0]

    # By Bayes' rule, the tissue's odds against the second grow in a line with `as_given`.
    def gain(fit):
        return np.divide(*fit.pairs["pip"]) - np.divide(*never.pairs["pip"])

    assert gain(often) == pytest.approx(10 * gain(seldom), rel=0.05)


@pytest.mark.parametrize("known", [{}, {"n": 5000, "r2": 0.4}])
def test_the_true_tissue_does_not_lose_by_having_more_eqtls(known):
    """The second tissue lacks the last eQTL. Each has a z of 7 in the trait."""
    pips = []
    for count in range(3, 11):
        weights = np.zeros((220, 2))
        weights[10 : 20 * count : 20, 0] = weights[10 : 20 * count - 20 : 20, 1] = 1
        toy = Toy(banded(220), weights, np.zeros(2, int))
        locus = toy.locus(toy.correlation @ (7 * weights[:, 0]), **known)
        (block,) = Joint().learn([Joint().fit(locus)], locus.tissues, None).results
        assert block.pip[1] < 0.05
        assert block.effect[0] == pytest.approx(7 * count**0.5, rel=0.1)
        pips.append(block.pip[0])
    assert pips[0] > 0.5
    assert np.diff(pips).min() > -0.02


@pytest.mark.parametrize("known", [{}, {"n": 500, "r2": 0.2}])
def test_a_genes_prior_is_the_same_however_its_weights_are_known(known):
    toy = random_toy(np.random.default_rng(2))
    assert toy.fit(np.zeros(80), **known).genes["prior"].to_numpy() == pytest.approx(0.02 / 1.02)


def test_the_priors_of_release_0_3_are_used_whole():
    sizes = [0.4, 0.27, 0.16, 0.088, 0.044, 0.02, 0.01, 0.004, 0.002, 0.001, 0.001]
    stored = {
        "format": 1,
        "source": "learned",
        "tissues": [{"tissue": "Liver", "modality": "expression", "odds": 0.03}],
        **{"elsewhere": 0.01, "no_model": 0.04, "noncoding": 0.2, "as_given": 0.7, "further": 0.3},
        "gene_sizes": [0.07, 0.2, 0.27, 0.22, 0.13, 0.06, 0.035, 0.015],
        "variant_rates": [2e-4, 3e-3, 4e-3],
        "variant_sizes": [sizes] * 3,
    }
    toy = Toy(banded(60), np.eye(60)[:, [20]] + np.eye(60)[:, [40]], np.zeros(1, int))
    locus = toy.locus(toy.correlation @ (10 * toy.model(0)), tissues=["Liver"])
    fit = twasflow.fine_map(locus, priors=stored)
    assert fit.priors | {"further": 0.3} == stored | {"source": "given"}
    assert fit.genes["prior"][0] == pytest.approx(0.04 / 1.04)
    assert fit.genes["pip"][0] > 0.99


def test_every_hand_set_number_is_among_the_constants():
    """A module's own number would be neither in run.json nor in the cache's key."""
    folder = Path(twasflow.__file__).parent / "methods"
    paths = [*folder.glob("joint/*.py"), *folder.glob("eqtls/*.py")]
    paths += [folder / f"{name}.py" for name in ("background", "linkage", "shadows")]
    lines = [line for path in paths for line in path.read_text().splitlines()]
    own = [line for line in lines if re.match(r"[A-Z_, ]+ = \(?-?\d", line)]
    assert sorted(own) == ["FORMAT = 1", "_TISSUES_AT_ONCE = 8"]


def test_an_unmeasured_gene_reaches_as_far_as_the_panels_eqtls_do():
    """The measured gene's one eQTL is the signal, and a gene with no model lies 150 kb away."""
    toy = Toy(banded(120), np.eye(120)[:, [80]], np.zeros(1, int))
    locus = toy.locus(12 * toy.correlation[80], n=400, r2=0.2)
    (eqtls,) = (trait.eqtls for trait in candidates_of(locus).traits)
    other = OtherGenes(np.array([1]), *np.array([[1], [250_000], [255_000], [250_000]], float))

    def unmeasured(reach_weights):
        own = [ModelEqtls(np.zeros(1, int), replace(eqtls, reach_weights=reach_weights))]
        window = replace(locus.window, eqtls=own, other_genes=other)
        fit = Joint().fit(replace(locus, window=window))
        return Joint().learn([fit], locus.tissues, None).results[0].signals[0].unmeasured

    assert unmeasured((0.01, 0.01, 0.28, 0.7)) > 3 * unmeasured((0.5, 0.4, 0.05, 0.05))


def test_two_eqtls_that_may_be_one_untyped_variant_count_for_less_than_two_far_apart():
    """They are unlinked and agree with the trait either way, so only their distance differs."""

    def fit(second):
        weights = np.zeros((200, 1))
        weights[[60, second], 0] = 1, 0.7
        toy = Toy(np.eye(200), weights, np.zeros(1, int))
        return toy.fit(15 * toy.model(0), n=2000, r2=0.2)

    close, apart = fit(61), fit(110)
    near, far = (p / (1 - p) for p in (close.genes["pip"][0], apart.genes["pip"][0]))
    assert 1 < near < far / 10
    assert len(close.signals) == len(apart.signals) == 2
