import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import genotype_files as files
from genotype_files import Calls, scan
from twasflow.errors import InputError
from twasflow.io.store import read_qc
from twasflow.settings import SumstatsSource
from twasflow.workflow.jobs import sumstats

COMPLEMENT = str.maketrans("ACGT", "TGCA")


def align(gwas, reference, folder, chromosomes=("22",), **keys):
    path, z, qc = (str(folder / name) for name in ("gwas.tsv", "z.npy", "qc.json"))
    gwas.to_csv(path, sep="\t", index=False, na_rep="NA")
    source = SumstatsSource(path, **keys)
    sumstats.run(
        sampling=folder / "sampling.rec",
        errors=folder / "errors.npy",
        source=source,
        variants=str(reference.path),
        build="GRCh37",
        chromosomes=list(chromosomes),
        z=z,
        summary=str(folder / "summary.rec"),
        qc=qc,
    )
    return np.load(z), {row.step: row.dropped for row in read_qc(qc)}


def swapped(gwas, rows=slice(None)):
    turned = gwas.assign(A1=gwas.A2, A2=gwas.A1, BETA=-gwas.BETA, AF1=1 - gwas.AF1)
    result = gwas.copy()
    result.iloc[rows] = turned.iloc[rows]
    return result


def other_strand(gwas, rows=slice(None)):
    turned = gwas.assign(**{name: gwas[name].str.translate(COMPLEMENT) for name in ("A1", "A2")})
    result = gwas.copy()
    result.iloc[rows] = turned.iloc[rows]
    return result


@pytest.fixture(scope="module")
def references(real_data, tmp_path_factory):
    folders = {"GRCh37": real_data / "reference", "GRCh38": real_data / "reference" / "GRCh38"}
    return {
        build: scan(tmp_path_factory.mktemp(build), folder / "1000G.EUR.22")
        for build, folder in folders.items()
    }


@pytest.fixture(scope="module")
def height(real_data, references):
    """The real GWAS at the variants that both builds have, with their GRCh38 positions."""
    gwas = pd.read_csv(real_data / "gwas" / "ukb_height_chr22.fastGWA.gz", sep="\t")
    places = {
        build: pd.Series(reference.variants["pos"], reference.variants["id"])
        for build, reference in references.items()
    }
    gwas = gwas[gwas.SNP.map(places["GRCh37"]).eq(gwas.POS) & gwas.SNP.isin(places["GRCh38"].index)]
    return gwas.reset_index(drop=True), gwas.SNP.map(places["GRCh38"]).to_numpy()


@pytest.fixture(scope="module")
def height_z(height, references, tmp_path_factory):
    return {
        build: align(height[0], reference, tmp_path_factory.mktemp("z"))[0]
        for build, reference in references.items()
    }


def test_height_equals_a_plain_join_on_rsids(height, references, height_z):
    for build, reference in references.items():
        joined = pd.DataFrame(reference.variants).merge(height[0], "left", None, "id", "SNP")
        sign = np.select(
            [joined.effect_allele == joined.A1, joined.effect_allele == joined.A2], [1, -1], np.nan
        )
        expected = (sign * joined.BETA / joined.SE).to_numpy()
        used = ~np.isnan(height_z[build])
        assert used.sum() > 0.995 * np.isfinite(expected).sum() > 14_000
        assert_allclose(height_z[build][used], expected[used])


def spelled(gwas, pos, pattern):
    ids = [pattern.format(*cells) for cells in zip(pos, gwas.A2, gwas.A1, strict=True)]
    return gwas.drop(columns=["CHR", "POS"]).assign(SNP=ids)


def layout(header, *extra):
    """Rename CHR SNP POS A1 A2 N AF1 BETA SE P, leaving out those named with a dash."""

    def rewrite(gwas, _):
        names = {
            old: new for old, new in zip(gwas.columns, header.split(), strict=True) if new != "-"
        }
        return gwas[list(names)].rename(columns=names).assign(**dict.fromkeys(extra, 1))

    return rewrite


REWRITES = {
    "rsIDs only": lambda g, _: g.drop(columns=["CHR", "POS"]),
    "positions only": lambda g, _: g.drop(columns="SNP"),
    "chr:pos:a:b": lambda g, _: spelled(g, g.POS, "22:{}:{}:{}"),
    "dots": lambda g, _: g.assign(SNP="."),
    "several rsIDs": lambda g, _: g.drop(columns="POS").assign(SNP="rs999999999," + g.SNP),
    "another build": lambda g, b38: g.assign(POS=b38),
    "swapped": lambda g, _: swapped(g, slice(0, None, 3)),
    "other strand": lambda g, _: other_strand(g),
    "shuffled": lambda g, _: g.sample(frac=1, random_state=1),
    "rows twice": lambda g, _: pd.concat([g, swapped(g[:500])]),
    "minor frequencies": lambda g, _: g.assign(AF1=np.minimum(g.AF1, 1 - g.AF1)),
    "odds ratios": lambda g, _: g.assign(BETA=np.exp(g.BETA)).rename(columns={"BETA": "OR"}),
    "GWAS-SSF": layout(
        "chromosome rsid base_pair_location effect_allele other_allele n "
        "effect_allele_frequency beta standard_error p_value"
    ),
    "FinnGen": layout("#chrom rsids pos alt ref - af_alt beta sebeta pval", "nearest_genes"),
    "BOLT-LMM": layout("CHR SNP BP ALLELE1 ALLELE0 - A1FREQ BETA SE P_BOLT_LMM"),
    "REGENIE": layout("CHROM ID GENPOS ALLELE1 ALLELE0 N A1FREQ BETA SE -"),
    "SAIGE": layout(
        "CHR MarkerID POS Allele2 Allele1 N AF_Allele2 BETA SE p.value", "AC_Allele2", "Tstat"
    ),
    "METAL": layout("- MarkerName - Allele1 Allele2 - Freq1 Effect StdErr P-value", "Direction"),
    "COJO": layout("- SNP - A1 A2 N freq b se p"),
    "LDSC": lambda g, _: g[["SNP", "A1", "A2", "N"]].assign(Z=g.BETA / g.SE),
    "PLINK 2": lambda g, _: layout("#CHROM ID POS A1 REF OBS_CT A1_FREQ BETA SE P")(g, _).assign(
        ALT=g.A1, TEST="ADD"
    ),
}


@pytest.mark.parametrize("name", REWRITES)
def test_height_rewritten_gives_the_same_z(name, height, references, height_z, tmp_path):
    z, _ = align(REWRITES[name](*height), references["GRCh37"], tmp_path)
    assert_allclose(z, height_z["GRCh37"], atol=1e-9)


def test_gtex_ids_need_their_own_build(height, references, height_z, tmp_path):
    gwas = spelled(*height, "chr22_{}_{}_{}_b38")
    assert_allclose(align(gwas, references["GRCh38"], tmp_path)[0], height_z["GRCh38"])
    (tmp_path / "z.npy").unlink()
    with pytest.raises(InputError, match=r"GRCh38.*liftover"):
        align(gwas, references["GRCh37"], tmp_path)
    assert not (tmp_path / "z.npy").exists()


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A reference of two chromosomes, a tenth of it palindromic, and a GWAS that fits it."""
    folder, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(3)
    frequency = rng.uniform(0.1, 0.35, 600)
    frequency[rng.random(600) < 0.07] += 0.55
    sites = [
        (str(21 + i // 300), 1000 * (i + 1), f"rs{i + 1}", "A", "G" if i % 10 else "T")
        for i in range(600)
    ]
    copies = rng.binomial(2, frequency[:, None], (600, 400)).astype(float)
    path = files.write_bed(folder / "g", Calls([f"p{i}" for i in range(400)], sites, copies))
    gwas = pd.DataFrame(sites, columns=["CHR", "POS", "SNP", "A2", "A1"])
    gwas = gwas.assign(N=10_000, AF1=frequency, BETA=rng.normal(size=600), SE=1.0)
    return gwas, scan(folder, path, ["21", "22"])


@pytest.fixture
def run(study, tmp_path):
    return lambda gwas, **keys: align(gwas, study[1], tmp_path, ["21", "22"], **keys)


def test_repeats_low_n_and_odd_frequencies_are_dropped(study, run):
    gwas = study[0].copy()
    gwas.loc[5, "N"] = 40
    gwas.loc[6, "AF1"] = 1 - gwas.AF1[6]
    gwas.loc[300:, "N"] = 5000
    z, dropped = run(pd.concat([gwas, gwas[1:3], gwas[2:4].assign(BETA=5.0)]))
    assert_allclose(z, gwas.BETA.mask(gwas.index.isin([2, 3, 5, 6])))
    expected = {"repeated rows": 1, "conflicting rows": 5, "sample size": 1, "frequency": 1}
    assert expected.items() <= dropped.items()


def test_a_chromosome_without_rows_is_counted(study, run):
    z, dropped = run(study[0][300:])
    assert_allclose(z, study[0].BETA.mask(study[0].CHR == "21"))
    assert dropped["chromosome 21"] == 300


def test_frequencies_settle_palindromes_but_minor_frequencies_do_not(study, run):
    gwas = other_strand(study[0], slice(0, None, 3))
    assert_allclose(run(gwas)[0], gwas.BETA)
    z, _ = run(gwas.assign(AF1=np.minimum(gwas.AF1, 1 - gwas.AF1)))
    assert_allclose(z, gwas.BETA.mask(gwas.index % 10 == 0))


def test_a_placeholder_frequency_is_ignored(study, run):
    assert_allclose(run(study[0].assign(AF1=0.5))[0], study[0].BETA)


def test_a_chain_file_lifts_positions(study, run, tmp_path):
    chain = tmp_path / "lift.chain"
    header = "chain 1 chr{0} 900000 + 77 700077 chr{0} 900000 + 0 700000 {0}\n700000\n\n"
    chain.write_text(header.format(21) + header.format(22))
    gwas = study[0].assign(SNP=".", POS=study[0].POS + 77)
    assert_allclose(run(gwas, liftover=str(chain))[0], gwas.BETA)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda g: g.assign(A1=g.A2, A2=g.A1), "effect allele is wrong"),
        (lambda g: g.assign(AF1=np.linspace(0.05, 0.95, 600)), "another ancestry"),
        (lambda g: g[g.BETA.abs() > 1].assign(SE=0.1), "only the significant"),
        (
            lambda g: g.drop(columns="POS").assign(SNP=g.SNP.mask(g.index > 9, g.SNP + "999")),
            "hardly any overlap.*rs1, rs2.*rs1 at 21:1000",
        ),
        (lambda g: g[:12], "hardly any overlap"),
    ],
)
def test_a_gwas_that_does_not_fit_stops_the_run(spoil, message, study, run, tmp_path):
    with pytest.raises(InputError, match=f"gwas.tsv.*{message}"):
        run(spoil(study[0]))
    assert not (tmp_path / "z.npy").exists()
