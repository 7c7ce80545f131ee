"""Panels of every cis variant's test, in each layout, from the file to the windows' eQTLs."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.stats import norm

from in_memory import InMemory
from qtl_files import GENES, WIDTH, Study
from twasflow.errors import InputError
from twasflow.harmonise.known_variants import KnownVariants
from twasflow.io.qtl.eqtls import read_tests
from twasflow.qtl.studies import Target, align_eqtls
from twasflow.settings import PanelFile
from weight_files import write_rdat

PLAIN = ["gene", "variant", "effect_allele", "other_allele"]
# The columns of QTLtools with --grp-best.
GROUPED = [0, 1, 2, 3, 4, 16, 15, *range(5, 15)]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return Study(tmp_path_factory.mktemp("study"))


@pytest.fixture(scope="module")
def tests(study):
    table = study.tests()
    spelt = table[["chrom", "pos", "other_allele", "effect_allele"]].astype(str)
    minor = np.minimum(table["frequency"], 1 - table["frequency"])
    t = table["beta"] / table["se"]
    more = {"z": t, "t_stat": t, "maf": minor, "ma_count": (600 * minor).round()}
    return table.assign(
        spelt="chr" + spelt.agg("_".join, axis=1), distance=table["pos"] - table["tss"], **more
    )


def renamed(table, **names):
    return pd.DataFrame({new: table.get(old, old) for new, old in names.items()})


def catalogue(t):
    table = renamed(
        t,
        molecular_trait_id="gene",
        chromosome="chrom",
        position="pos",
        ref="other_allele",
        alt="effect_allele",
        variant="spelt",
        pvalue="p",
        beta="beta",
        se="se",
        gene_id="gene",
        rsid="variant",
    )
    table = table.assign(ac=(600 * t["frequency"]).round(), an=600, r2=0.99)
    # A variant with two rsIDs has two rows.
    return pd.concat([table, table[:9].assign(rsid="rs999")]).sort_values("position")


def gtex(t):
    table = renamed(
        t,
        gene_id="gene",
        variant_id="spelt",
        tss_distance="distance",
        ma_count="ma_count",
        maf="maf",
        pval_nominal="p",
        slope="beta",
        slope_se="se",
    )
    return table.assign(variant_id=table["variant_id"] + "_b37", gene_id=table["gene_id"] + ".7")


def tensorqtl(t):
    return renamed(
        t,
        phenotype_id="gene",
        variant_id="variant",
        start_distance="distance",
        af="frequency",
        ma_count="ma_count",
        pval_nominal="p",
        slope="beta",
        slope_se="se",
    )


def qtltools(t):
    return renamed(
        t.assign(r2=t["r"] ** 2),
        phe_id="gene",
        phe_chr="chrom",
        phe_from="tss",
        phe_to="tss",
        phe_strd="+",
        n_var_in_cis="30",
        dist_phe_var="distance",
        var_id="variant",
        var_chr="chrom",
        var_from="pos",
        var_to="pos",
        nom_pval="p",
        r_squared="r2",
        slope="beta",
        best_hit="0",
    )


def eqtlgen(t):
    return renamed(
        t.assign(z=np.sign(t["z"]) * norm.isf(t["p"] / 2)).sort_values("p"),
        Pvalue="p",
        SNP="variant",
        SNPChr="chrom",
        SNPPos="pos",
        AssessedAllele="effect_allele",
        OtherAllele="other_allele",
        Zscore="z",
        Gene="gene",
        NrSamples="n",
    )


def saige_qtl(t):
    table = renamed(t, MarkerID="spelt", Allele1="other_allele", Allele2="effect_allele")
    more = renamed(t, AF_Allele2="frequency", BETA="beta", SE="se", N="n", gene="gene")
    return table.join(more).assign(Tstat=t["z"] / t["se"], var=t["se"] ** -2, **{"p.value": t["p"]})


def onek1k(t):
    table = renamed(
        t,
        RSID="variant",
        GENE="SYMBOL",
        GENE_ID="gene",
        A1="other_allele",
        A2="effect_allele",
        A2_FREQ_ONEK1K="frequency",
        SPEARMANS_RHO="r",
        P_VALUE="p",
        N="n",
    )
    return pd.concat([table.assign(ROUND=1), table[:99].assign(ROUND=2, P_VALUE=0.5)])


def matrix_eqtl(t):
    return renamed(
        t, SNP="spelt", gene="gene", beta="beta", **{"t-stat": "z", "p-value": "p"}, FDR="p"
    )


def align(study, folder, table, saved="tsv", genotypes=None, **source):
    path = folder / "tests"
    if saved == "parquet":
        table.astype({table.columns[0]: "category"}).to_parquet(path, index=False)
    else:
        table.to_csv(
            path, sep=" " if saved == "bare" else "\t", header=saved != "bare", index=False
        )
    variants = study.variants.assign(frequency=study.genotypes.mean(axis=1) / 2)
    known = genotypes(variants) if genotypes else pa.Table.from_pandas(variants)
    target = Target(KnownVariants(known), "GRCh37", ["21", "22"])
    return align_eqtls(PanelFile("own", str(path), kind="eqtls", **source), target)


def z_scores(aligned):
    z = np.full(WIDTH * len(GENES), np.nan)
    for first, stop in zip(
        aligned.models["first"].to_numpy(), aligned.models["stop_at"].to_numpy(), strict=True
    ):
        assert (np.diff(aligned.values["variant"][first:stop]) > 0).all()
        z[aligned.values["variant"][first:stop]] = aligned.values["z"][first:stop]
    return z


@pytest.mark.parametrize(
    ("layout", "saved"),
    [
        (lambda t: t[[*PLAIN, "t_stat", "n"]], "tsv"),
        # The p-values show this z to be a t.
        (lambda t: t[[*PLAIN, "z", "p", "n"]], "tsv"),
        (lambda t: eqtlgen(t).drop(columns="Pvalue"), "tsv"),
        (lambda t: gtex(t).assign(ma_samples=9).iloc[:, [0, 1, 2, 8, 3, 4, 5, 6, 7]], "bare"),
        (lambda t: qtltools(t).assign(n=1, again=t["gene"]).iloc[:, GROUPED], "bare"),
        (saige_qtl, "tsv"),
        (onek1k, "tsv"),
        (lambda t: t[[*PLAIN, "beta", "se", "n", "chrom", "pos"]], "parquet"),
        (lambda t: t[[*PLAIN, "beta", "p", "n"]], "tsv"),
        *((layout, "tsv") for layout in (catalogue, gtex, qtltools, eqtlgen)),
        (tensorqtl, "parquet"),
        (qtltools, "bare"),
    ],
)
def test_every_layout_gives_the_same_z_scores(study, tests, tmp_path, monkeypatch, layout, saved):
    monkeypatch.setattr("twasflow.io.batches.BATCH_CHARACTERS", 9000)
    found = align(study, tmp_path, layout(tests), saved)
    np.testing.assert_allclose(z_scores(found), tests["r"] * 300**0.5, rtol=0.006, atol=1e-4)
    assert sorted(found.models["gene"].to_pylist()) == GENES
    np.testing.assert_allclose(found.models["n"].to_numpy(), 300, atol=1)
    if layout in (gtex, qtltools):
        assert found.models["tss"].to_pylist() == study.starts.tolist()


def test_alleles_are_turned_and_a_variant_of_few_donors_is_left_out(study, tests, tmp_path):
    table = tests[[*PLAIN, "t_stat", "n"]].copy()
    table.loc[::2, PLAIN[2:]] = table.loc[::2, PLAIN[:1:-1]].to_numpy()
    table.loc[::2, "t_stat"] *= -1
    table.loc[5, "n"] = 100
    expected = (tests["r"] * 300**0.5).mask(tests.index == 5)
    np.testing.assert_allclose(z_scores(align(study, tmp_path, table)), expected, rtol=0.004)


def warnings(aligned):
    return " ".join(row.reason for row in aligned.qc if row.step == "warning")


@pytest.mark.parametrize(
    ("layout", "word"),
    [
        (matrix_eqtl, {"alleles_effect_last": "SNP"}),
        (
            lambda t: renamed(t, gene="gene", SNP="variant", A1="effect_allele", t_stat="z"),
            {"effect_allele": "A1"},
        ),
    ],
)
def test_an_effect_allele_by_custom_warns_until_it_is_borne_out(
    study, tests, tmp_path, layout, word
):
    table = layout(tests)
    found = align(study, tmp_path, table, n=300)
    np.testing.assert_allclose(z_scores(found), tests["r"] * 300**0.5, rtol=0.006, atol=1e-4)
    assert "directions of effect are unconfirmed" in warnings(found)
    assert not warnings(align(study, tmp_path, table, columns=word))
    assert not warnings(align(study, tmp_path, table.assign(AF=tests["frequency"])))


def test_tests_without_alleles_need_genotypes_whose_alt_is_known(study, tests, tmp_path):
    def matrices(variants):
        return pa.Table.from_pandas(variants).replace_schema_metadata({"alt": "unknown"})

    def by_minor_allele(variants):
        return pa.Table.from_pandas(variants.assign(frequency=tests["maf"]))

    for genotypes, why in (matrices, "LD matrices do not say"), (by_minor_allele, "minor allele"):
        with pytest.raises(InputError, match=f"names no alleles.*{why}"):
            align(study, tmp_path, qtltools(tests), genotypes=genotypes)
    # Frequencies show which allele the effects are for.
    assert not warnings(align(study, tmp_path, tensorqtl(tests), genotypes=matrices))


def test_a_genes_left_end_is_not_its_start_on_the_minus_strand(study, tests, tmp_path):
    left, right = tests["tss"] - 900, tests["tss"]
    table = qtltools(tests).assign(phe_from=left, phe_to=right, phe_strd="-")
    assert align(study, tmp_path, table).models["tss"].to_pylist() == study.starts.tolist()
    ends = {"start_distance": tests["pos"] - left, "end_distance": tests["pos"] - right}
    models = align(
        study, tmp_path, tensorqtl(tests).assign(variant_id=tests["spelt"], **ends)
    ).models
    assert models["tss"].null_count == len(GENES)
    assert models["start"].to_pylist() == (study.starts - 900).tolist()
    assert models["stop"].to_pylist() == study.starts.tolist()


@pytest.mark.parametrize("placed", [["chrom", "pos"], []])
def test_of_genome_wide_tests_those_near_the_gene_are_kept(
    study, tests, tmp_path, monkeypatch, placed
):
    def on_two_chromosomes(variants):
        return variants.assign(chrom=np.where(variants.index < 2 * WIDTH, "21", "22"))

    monkeypatch.setattr("twasflow.io.batches.BATCH_CHARACTERS", 3000)
    table = on_two_chromosomes(tests)[[*PLAIN, *placed, "t_stat", "n"]]
    table = pd.concat([table.assign(gene=gene) for gene in ("ALPHA", GENES[3], "NOWHERE")])
    genes = {"gene_id": GENES, "gene_name": ["ALPHA", *GENES[1:]], "chrom": [21] * 2 + [22] * 6}
    genes |= {"start": study.starts, "stop": study.starts + 9}
    pd.DataFrame(genes).to_csv(tmp_path / "genes.csv", index=False)
    given = {"genotypes": lambda variants: pa.Table.from_pandas(on_two_chromosomes(variants))}
    with pytest.raises(InputError, match=r"beyond a cis window.*`genes:`"):
        align(study, tmp_path, table, **given)
    found = align(study, tmp_path, table, genes=str(tmp_path / "genes.csv"), **given)
    expected = (tests["r"] * 300**0.5).where(tests["gene"].isin([GENES[0], GENES[3]]))
    np.testing.assert_allclose(z_scores(found), expected, rtol=0.004)
    assert found.models["chrom"].to_pylist()[:2] == ["21", "22"]
    assert "such as NOWHERE" in warnings(found)


def test_the_start_of_a_genome_wide_file_may_hold_nothing_near_the_gene(tests, tmp_path):
    path, genes = tmp_path / "ALPHA.tsv", tmp_path / "genes.csv"
    tests[[*PLAIN[1:], "chrom", "pos", "z"]].to_csv(path, index=False)
    genes.write_text("gene_id,gene_name,chrom,start,stop\nENSG1,ALPHA,21,5,900\n")
    source = PanelFile("own", str(tmp_path / "{gene}.tsv"), kind="eqtls", genes=str(genes))
    with (tmp_path / "spill").open("w+b") as spill:
        found = read_tests(source, spill, sample=True)
        assert not list(found.batches())
    assert (found.qc[-1].step, found.qc[-1].dropped) == ("far", len(tests))


def test_the_strongest_eqtls_outlive_a_p_of_zero_or_a_clamped_one(study, tests, tmp_path):
    table = tests[[*PLAIN, "beta", "p"]].assign(p=tests["p"].mask(tests.index == 13, 0))
    assert z_scores(align(study, tmp_path, table))[13] == pytest.approx(38.5)
    table = eqtlgen(tests).assign(NrSamples=30_000)
    table.loc[:150, ["Zscore", "Pvalue"]] = 100, 3.2717e-310
    z = z_scores(align(study, tmp_path, table))
    assert z[150] == pytest.approx(np.sqrt(30_000 * (1 - np.exp(-(100**2) / 30_000))))


@pytest.mark.parametrize(
    "form", ["chr22:1:9:clu_4:{}.2", "{}.grp_1.contained.ENST00000700001", "{}.12_22_100_200"]
)
def test_parts_of_genes_belong_to_the_gene_in_their_id(study, tests, tmp_path, form):
    table = tensorqtl(tests.assign(gene=tests["gene"].map(form.format)))
    assert align(study, tmp_path, table, modality="splicing").models["gene"].to_pylist() == GENES


def half_swapped(t):
    return pd.concat(
        [t[::2], t[1::2].rename(columns=dict(zip(PLAIN[2:], PLAIN[:1:-1], strict=True)))]
    )


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: eqtlgen(t[t["p"] < 0.05]), "only the significant tests.*all-pairs"),
        (lambda t: gtex(t).assign(pval_beta=0.1), "only significant or fine-mapped"),
        (
            lambda t: catalogue(t).rename(columns={"ref": "alt", "alt": "ref"}),
            "fit the other allele",
        ),
        (lambda t: eqtlgen(t[t["p"] < 0.5]), "only the significant tests"),
        (lambda t: half_swapped(t[[*PLAIN, "z", "frequency"]]), "far from the reference's"),
        (lambda t: t[PLAIN].assign(beta=np.exp(t["beta"]), se=t["se"]), "as an odds ratio does"),
        (lambda t: matrix_eqtl(t.assign(spelt=t["variant"])), "effect_allele: none"),
        (lambda t: matrix_eqtl(t).assign(counted=t["other_allele"]), "or of counted"),
        (lambda t: catalogue(t.assign(se=t["se"] ** 2)), "far from that of 'pvalue'"),
        (lambda t: t[PLAIN].assign(z=t["z"].astype(str).str.replace("-", "~")), "not a number"),
        (lambda t: t[[*PLAIN[:2], "z"]], "no column is known to give the effect allele"),
        (lambda t: t[PLAIN].assign(z=np.where(t.index % 4, np.nan, 1)), "only 60 of its 240 rows"),
        (
            lambda t: pd.concat([eqtlgen(t), eqtlgen(t).assign(Zscore=t["z"] / 2, Pvalue=None)]),
            "two different",
        ),
    ],
)
def test_a_file_that_would_mislead_is_refused(study, tests, tmp_path, spoil, message):
    with pytest.raises(InputError, match=message):
        align(study, tmp_path, spoil(tests))


def eqtls_of(run):
    """Each gene's chance of an eQTL at each variant, in its first tissue."""
    chances = np.zeros((len(GENES), len(run.variants)))
    for window in map(run.design.window, [0, 1]):
        for fit in window.eqtls:
            genes = set(run.design.models["gene"][window.models[fit.models]])
            assert len(genes) == 1
            assert len(fit.eqtls.probability) == len(fit.models) + 1
            np.add.at(
                chances[GENES.index(genes.pop())],
                window.variants[fit.eqtls.variant],
                fit.eqtls.probability[0],
            )
    return chances


def test_eqtls_give_weights_to_the_genes_that_have_one(study, tests):
    table = tests[[*PLAIN, "z", "n"]]
    pd.concat([table.assign(tissue="A"), table[60:].assign(tissue="B")]).to_csv(
        study.folder / "e.csv", index=False
    )
    run = InMemory(study.folder, study.config(own={"eqtls": "e.csv"}))
    twas = run.twas("t").query("tissue == 'A'").set_index("gene").loc[GENES]
    assert twas["status"].tolist() == ["ok"] * 6 + ["no_eqtl"] * 2
    assert twas["z"].iloc[0] > 6
    assert run.design.models["r2"].dropna().between(0.15, 0.4).all()
    assert (eqtls_of(run)[:6].argmax(axis=1) // 3 == study.causal // 3).all()


def test_signs_that_contradict_ld_are_refused(study, tests):
    table = pd.concat([tests.assign(gene=tests["gene"] + copy) for copy in "123"])[
        [*PLAIN, "z", "n"]
    ]
    table.assign(z=table["z"] * np.where(table.index % 3, 1, -1)).to_csv(
        study.folder / "s.csv", index=False
    )
    with pytest.raises(InputError, match="swapped for some variants"):
        InMemory(study.folder, study.config(own={"eqtls": "s.csv"}))


@pytest.mark.parametrize("with_z", [True, False])
def test_a_panel_of_weights_keeps_them_and_gains_eqtls(study, tests, with_z):
    lines = ["WGT ID CHR P0 P1 N"]
    for gene, rows in tests[: 6 * WIDTH].groupby("gene"):
        methods = {"lasso": np.arange(WIDTH) == 13} | ({"top1": rows["z"]} if with_z else {})
        write_rdat(study.folder / "f" / f"{gene}.RDat", rows, methods, {"lasso": (0.2, 1e-9)})
        lines.append(f"f/{gene}.RDat {gene} 22 {rows['tss'].min()} {rows['tss'].min()} 300")
    (study.folder / "f.pos").write_text("\n".join(lines))
    (study.folder / "g.csv").write_text(
        "gene_id,gene_name,chrom,start,stop,gene_type\nENSG9,NEAR,22,2500000,2600000,lncRNA\n"
    )
    config = study.config(own={"weights": "f.pos"}) | {"genes": "g.csv"}
    run = InMemory(study.folder, config, eqtls=True)
    assert run.design.models["n_variants"].tolist() == [1] * 6
    assert (eqtls_of(run)[:6].argmax(axis=1) // 3 == study.causal // 3).all()
    window = run.design.window(0)
    assert (window.gene_tss % 10**9).tolist() == study.starts[:4].tolist()
    assert (window.other_genes.coding.tolist(), len(run.design.genes)) == ([0], 7)


def test_a_neighbouring_blocks_gene_is_a_rival_without_its_models(study, tests):
    tests[[*PLAIN, "z", "n"]].to_csv(study.folder / "plain.csv", index=False)
    ends = np.array([study.starts, study.starts + 1000])
    # The fifth gene's eQTLs lie in the second block, but its body reaches back to the first.
    ends[0, 4] = 8_300_000
    genes = {"gene_id": GENES, "gene_name": GENES, "chrom": 22, "start": ends[0], "stop": ends[1]}
    pd.DataFrame(genes).to_csv(study.folder / "long.csv", index=False)
    run = InMemory(study.folder, study.config(own={"eqtls": "plain.csv"}) | {"genes": "long.csv"})
    first, second = map(run.design.window, (0, 1))
    assert GENES[4] in set(run.design.models["gene"][second.models])
    assert (first.other_genes.starts % 10**9).tolist() == [8_300_000]
    assert 8_300_000 not in second.other_genes.starts % 10**9
