import gzip
import math
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import yaml
from scipy.stats import norm

from twasflow.data.chromosomes import CHROMOSOMES
from twasflow.errors import InputError
from twasflow.io import batches
from twasflow.io.associations.checks import count_sizes, refuse_if_only_significant
from twasflow.io.sumstats import read as sumstats
from twasflow.io.sumstats.read import iter_sumstats
from twasflow.settings import SumstatsSource

N = 120
RNG = np.random.default_rng(1)
Z, SE = RNG.normal(0, 3, N), RNG.uniform(0.002, 0.02, N)
EFFECT, OTHER = np.resize(list("ACGT"), N), np.resize(list("GTAC"), N)
POS = 1000 * np.arange(1, N + 1)
FREQUENCY = RNG.uniform(0.05, 0.95, N)
IS_ALT = np.arange(N) % 2 == 0
CELLS = {
    "rs": [f"rs{pos}" for pos in POS],
    "id": [f"22:{pos}:{other}:{ea}" for pos, other, ea in zip(POS, OTHER, EFFECT, strict=True)],
    "chr": 22,
    "pos": POS,
    "ea": EFFECT,
    "oa": OTHER,
    "lower": np.char.lower(EFFECT),
    "alt": np.where(IS_ALT, EFFECT, OTHER),
    "ref": np.where(IS_ALT, OTHER, EFFECT),
    "minor": np.where(FREQUENCY < 0.5, EFFECT, OTHER),
    "maf": np.minimum(FREQUENCY, 1 - FREQUENCY),
    "f": FREQUENCY,
    "z": Z,
    "b": Z * SE,
    "-b": -Z * SE,
    "or": np.exp(Z * SE),
    "se": SE,
    "u": Z / SE,
    "v": SE**-2,
    "chi": Z**2,
    "|b|": np.abs(Z * SE),
    "sign": np.sign(Z).astype(int),
    "+-": np.where(Z > 0, "+", "-"),
    "false": "false",
    "ea/oa": np.char.add(np.char.add(EFFECT, "/"), OTHER),
    "oaea": np.char.add(OTHER, EFFECT),
    "p": 2 * norm.sf(np.abs(Z)),
    "lp": -np.log10(2 * norm.sf(np.abs(Z))),
    "n": 5000,
    "add": "ADD",
    "x": 0.5,
    "0.7z": 0.7 * Z,
    "b'": RNG.normal(0, 0.03, N),
    "or'": np.exp(RNG.normal(0, 0.03, N)),
    "p'": RNG.uniform(size=N),
    "few": np.arange(N) % 7,
    "signs": "+-?",
    "na": "NA",
    "-9": -9,
    "locus": [f"chr22:{pos}" for pos in POS],
    "pair": [f'["{other}","{ea}"]' for other, ea in zip(OTHER, EFFECT, strict=True)],
    "rsinfo": [f"AF=0.1;RSID=rs{pos}" for pos in POS],
    "format": "SE:ES:AF",
    "sample": [f"{se}:{z * se}:{f}" for z, se, f in zip(Z, SE, FREQUENCY, strict=True)],
}
# Each program's header, as NAME=what the column holds.
HEADERS = {
    "fastGWA": "CHR=chr SNP=rs POS=pos A1=ea A2=oa N=n AF1=f BETA=b SE=se P=p",
    "COJO": "SNP=rs A1=ea A2=oa freq=f b=b se=se p=p N=n",
    "Neale lab": "variant=id minor_allele=minor minor_AF=maf low_confidence_variant=x "
    "n_complete_samples=n AC=x ytx=x beta=b se=se tstat=z pval=p",
    "GWAS-SSF": "chromosome=chr base_pair_location=pos effect_allele=ea other_allele=oa "
    "odds_ratio=or standard_error=se effect_allele_frequency=f p_value=p variant_id=id rsid=rs",
    "GWAS Catalog, harmonised": "hm_rsid=rs hm_other_allele=oa hm_effect_allele=ea hm_beta=b "
    "hm_effect_allele_frequency=f effect_allele=oa other_allele=ea beta=-b z=-b "
    "effect_allele_frequency=x standard_error=se",
    "FinnGen": "#chrom=chr pos=pos ref=oa alt=ea rsids=rs mlogp=lp beta=b sebeta=se af_alt=f",
    "BOLT-LMM": "SNP=rs CHR=chr BP=pos GENPOS=x ALLELE1=ea ALLELE0=oa A1FREQ=f P_LINREG=x BETA=b "
    "SE=se P_BOLT_LMM_INF=p",
    "REGENIE": "CHROM=chr GENPOS=pos ID=rs ALLELE0=oa ALLELE1=ea A1FREQ=f TEST=add BETA=b SE=se "
    "LOG10P=lp",
    "SAIGE": "CHR=chr POS=pos MarkerID=rs Allele1=oa Allele2=ea AF_Allele2=f BETA=b SE=se Tstat=x "
    "p.value=p",
    "METAL, by standard error": "MarkerName=rs Allele1=lower Allele2=oa Freq1=f Effect=b StdErr=se",
    "METAL, by sample size": "MarkerName=rs Allele1=lower Allele2=oa Weight=n Zscore=z P-value=p",
    "PLINK 1": "CHR=chr SNP=id BP=pos A1=ea TEST=add NMISS=n OR=or STAT=z P=p",
    "PLINK 2": "#CHROM=chr POS=pos ID=rs REF=ref ALT=alt A1=ea A1_FREQ=f TEST=add OBS_CT=n BETA=b "
    "SE=se T_STAT=z P=p",
    "LDSC": "SNP=rs A1=ea A2=oa Z=z N=n",
    "PGC daner": "CHR=chr SNP=rs BP=pos A1=ea A2=oa FRQ_A_10=x FRQ_U_20=f OR=or SE=se P=p",
    "SSGAC": "MarkerName=rs CHR=chr POS=pos A1=ea A2=oa EAF=f Beta=b SE=se Pval=p",
    "GWAS-VCF": "#CHROM=chr POS=pos ID=rs REF=oa ALT=ea QUAL=x FILTER=x INFO=x FORMAT=format "
    "trait=sample",
    "twasflow's own GWAS": "rsid=rs effect_allele=ea other_allele=oa beta=b standard_error=se "
    "log_odds_ratio=b' log_odds_ratio_standard_error=x",
    "GEMMA": "chr=chr rs=rs ps=pos n_miss=few allele1=ea allele0=oa af=f beta=b se=se logl_H1=b' "
    "l_remle=x p_wald=p",
    "MTAG": "SNP=rs CHR=chr BP=pos A1=ea A2=oa Z=0.7z N=n FRQ=f mtag_beta=b mtag_se=se mtag_z=z "
    "mtag_pval=p",
    "GWAMA": "rs_number=rs reference_allele=ea other_allele=oa eaf=f OR=or OR_se=x OR_95L=or' "
    "OR_95U=or' z=z p-value=p _-log10_p-value=lp q_p-value=x n_studies=few n_samples=-9 "
    "effects=signs",
    "SNPTEST": "alternate_ids=id rsid=rs chromosome=chr position=pos alleleA=oa alleleB=ea info=x "
    "all_total=n all_maf=maf het_OR=or' all_OR=or' frequentist_add_pvalue=p "
    "frequentist_add_beta_1=b frequentist_add_se_1=se comment=na",
    "BGENIE": "chr=chr rsid=rs pos=pos a_0=oa a_1=ea af=f info=x bmi_beta=b bmi_se=se bmi_t=z "
    "bmi-log10p=lp",
    "FinnGen's meta-analysis": "#CHR=chr POS=pos REF=oa ALT=ea SNP=id FINNGEN_beta=b' "
    "all_meta_N=few all_inv_var_meta_beta=b all_inv_var_meta_sebeta=se all_inv_var_meta_p=p "
    "lmso_inv_var_beta=b' all_meta_AF=f rsid=rs",
    "Million Veteran Program": "SNP_ID=rs chrom=chr pos=pos ref=ref alt=alt ea=ea af=f "
    "num_samples=n beta=b sebeta=se pval=p r2=x q_pval=p' direction=signs",
    "Hail": "locus=locus alleles=pair n=n sum_x=x y_transpose_x=b' beta=b standard_error=se "
    "t_stat=z p_value=p",
    "GIANT": "MarkerName=rs Allele1=ea Allele2=oa Freq.Allele1.HapMapCEU=f b=b SE=se p=p N=n",
    "GLGC": "SNP_hg19=locus rsid=rs A1=lower A2=oa beta=b se=se N=n P-value=p Freq.A1.1000G.EUR=f",
    "RAREMETAL": "#CHROM=chr POS=pos REF=oa ALT=ea N=n POOLED_ALT_AF=f DIRECTION_BY_STUDY=signs "
    "EFFECT_SIZE=b EFFECT_SIZE_SD=se H2=x PVALUE=p",
    "RVTESTS": "CHROM=chr POS=pos REF=oa ALT=ea N_INFORMATIVE=n AF=f U_STAT=b' SQRT_V_STAT=x "
    "ALT_EFFSIZE=b PVALUE=p",
    "GENESIS": "variant.id=pos chr=chr pos=pos n.obs=n freq=f Score=b' Score.SE=x Score.Stat=z "
    "Score.pval=p Est=b Est.SE=se effect.allele=ea other.allele=oa",
    "GENESIS, with SPA": "chr=chr pos=pos freq=f Score.SE=x Score.Stat=0.7z SPA.pval=p Est=b "
    "Est.SE=x ref=oa alt=ea",
    "GMMAT": "SNP=rs CHR=chr POS=pos REF=oa ALT=ea N=n MISSRATE=x AF=f SCORE=u VAR=v PVAL=p",
    "LDAK": "Chromosome=chr Predictor=rs Basepair=pos A1=ea A2=oa Wald_Stat=z Wald_P=p Effect=b "
    "SD=se Effect_Liability=b' MAF=maf",
    "Genomic SEM": "SNP=rs CHR=chr BP=pos MAF=maf A1=ea A2=oa est=b SE=se Z_Estimate=z "
    "Pval_Estimate=p",
    "PLINK 1, allelic test": "CHR=chr SNP=rs BP=pos A1=ea F_A=x F_U=f A2=oa CHISQ=x P=p OR=or",
    "PLINK 1, meta-analysis": "CHR=chr BP=pos SNP=rs A1=ea A2=oa N=few P=p P(R)=p' OR=or "
    "OR(R)=or' Q=x I=x",
    "PGC": "#CHROM=chr POS=pos ID=rs A1=ea A2=oa FCAS=x FCON=f IMPINFO=x BETA=b SE=se PVAL=p "
    "NCAS=n NCON=n NEFFDIV2=n",
    "common column names": "Chr=chr Position=pos EA=ea NEA=oa MAF=maf Beta=b -log10P=lp",
}


def frame(header):
    pairs = [column.split("=") for column in header.split()]
    return pd.DataFrame({name: CELLS[kind] for name, kind in pairs}, range(N))


def read_sumstats(source, chromosomes, limit_rows=None):
    parts = list(iter_sumstats(source, chromosomes, limit_rows))
    return replace(
        parts[-1],
        table=pa.concat_tables(part.table for part in parts),
        rejected=pa.concat_tables(part.rejected for part in parts),
        faults=np.concatenate([part.faults for part in parts]),
    )


@pytest.fixture
def read(tmp_path):
    def read(content, columns=None, chromosomes=CHROMOSOMES, **saving):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False, **{"sep": "\t"} | saving)
        path = tmp_path / "gwas.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_sumstats(SumstatsSource(str(path), columns or {}), chromosomes)

    return read


def column(result, name):
    return result.table[name].to_pylist()


def dropped(result):
    return {row.step: row.dropped for row in result.qc if row.dropped}


def assert_is_the_study(result, header=""):
    assert column(result, "effect_allele") == EFFECT.tolist()
    assert column(result, "other_allele") == OTHER.tolist()
    np.testing.assert_allclose(column(result, "z"), Z, atol=1e-9)
    if re.search(r"=(f|minor|sample)\b", header):
        np.testing.assert_allclose(column(result, "frequency"), FREQUENCY)
    else:
        assert result.table["frequency"].null_count == N
    if re.search(r"=(pos|id|pair)\b", header):
        assert column(result, "pos") == POS.tolist()
        assert column(result, "chrom") == [22] * N
    if "=rs" in header:
        assert column(result, "variant") == CELLS["rs"]


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
@pytest.mark.parametrize("layout", HEADERS)
def test_every_layout_gives_the_same_study(read, layout, case):
    result = read(frame(HEADERS[layout]).rename(columns=case))
    assert result.layout == layout
    assert_is_the_study(result, HEADERS[layout])
    assert [row.step for row in result.qc] == ["read", "z-score"]


@pytest.mark.parametrize(
    "header",
    [
        # deCODE, DIAMANTE, CARDIoGRAMplusC4D, GIANT in 2018, GCTA's mixed model.
        "Chrom=chr Pos=pos Name=id rsids=rs effectAllele=ea otherAllele=oa Beta=b Pval=p "
        "minus_log10_pval=lp SE=se N=n ImpMAF=maf",
        "chromosome(b37)=chr position(b37)=pos rsID=rs effect_allele=ea other_allele=oa "
        "effect_allele_frequency=f Fixed-effects_beta=b Fixed-effects_SE=se",
        "markername=rs chr=chr bp_hg19=pos effect_allele=ea noneffect_allele=oa "
        "effect_allele_freq=f median_info=x beta=b se_dgc=se p_dgc=p het_pvalue=p'",
        "CHR=chr POS=pos SNP=rs Tested_Allele=ea Other_Allele=oa Freq_Tested_Allele_in_HRS=f "
        "BETA=b SE=se P=p N=n",
        "Chr=chr SNP=rs bp=pos A1=ea A2=oa Freq=f b=b se=se p=p",
        # Further columns that say the same, say nothing, or are plainly not the effect's.
        "SNP=rs A1=ea A2=oa BETA=b SE=se logOR=b Z_meta=z OR_meta=or beta_95L=b' BETA_male=na",
        "SNP=rs EA=ea NEA=oa REF=ref ALT=alt risk_allele=ea Z=z",
        "SNP=rs A1=ea A2=oa ancestral_allele=ref Z=z",
        "rsid=rs effect_allele=ea other_allele=oa beta=na odds_ratio=na hazard_ratio=or se=se",
        "SNP=rs A1=ea A2=oa BETA=b P=na pval=p",
        "#CHROM=chr POS=pos ID=id REF=oa ALT=ea QUAL=na FILTER=na INFO=rsinfo FORMAT=format "
        "t=sample",
    ],
)
def test_other_headers_give_the_same_study(read, header):
    assert_is_the_study(read(frame(header)), header)


@pytest.mark.parametrize(
    "header",
    [
        # GMMAT on PLINK and on BGEN, and its Wald test.
        "CHR=chr SNP=rs cM=x POS=pos A1=oa A2=ea N=n AF=f SCORE=u VAR=v PVAL=p",
        "SNP=id RSID=rs CHR=chr POS=pos A1=oa A2=ea N=n AF=f SCORE=u VAR=v PVAL=p",
        "CHR=chr SNP=rs cM=x POS=pos A1=oa A2=ea N=n AF=f BETA=b SE=se PVAL=p converged=n",
        # All by All, and Hail's likelihood ratio test.
        "locus=locus alleles=pair AF_Allele2=f BETA=b SE=se Tstat=u Pvalue=p CHR=chr POS=pos",
        "locus=locus alleles=pair beta=b chi_sq_stat=chi p_value=p",
        # LDAK's old and new summaries, and its score test.
        "Predictor=rs A1=ea A2=oa Direction=sign Stat=chi n=n",
        "Predictor=rs A1=ea A2=oa Z=z n=n A1Freq=f",
        "Predictor=rs A1=ea A2=oa Score_Stat=z Score_P=p Approx_Log_OR=b Approx_SE=se",
        # SAIGE 0.99.
        "MarkerID=rs Allele1=oa Allele2=ea AF_Allele2=f BETA=b SE=se Tstat=u var=v p.value=p "
        "Is.SPA.converge=false",
        "SNP=rs EA=ea NEA=oa Direction=+- P=p",
        "SNP=rs EA=ea NEA=oa OR=or CHISQ=chi",
        "SNP=rs EA=ea NEA=oa t=z",
        "SNP=rs EA=ea alleles=oaea t_stat=z",
    ],
)
def test_other_programs_tests_give_the_same_study(read, header):
    result = read(frame(header))
    assert_is_the_study(result, header)
    assert result.columns.doubt is None


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("SNP=id Z=z", {"alleles_effect_last": "SNP"}),
        ("SNP=rs both=ea/oa Z=z", {"alleles_effect_first": "both"}),
        ("SNP=rs A1=oa A2=ea both=oaea Z=z", {"alleles_effect_last": "both"}),
        ("SNP=rs A1=oa A2=ea Z=z", {"other_allele": "A1"}),
        ("SNP=rs EA=ea NEA=oa way=+- X2=chi", {"direction": "way", "chi_square": "X2"}),
        ("SNP=rs EA=ea NEA=oa way=sign BETA=|b| SE=se", {"direction": "way"}),
        ("SNP=rs EA=ea NEA=oa U=u V=v", {"score": "U", "variance": "V"}),
        ("SNP=rs EA=ea NEA=oa Z=u BETA=b SE=se", {"se": "SE"}),
        ("SNP=rs EA=ea NEA=oa Z=u BETA=b SE=se", {"z": "none"}),
        ("SNP=rs EA=ea NEA=oa stat=z", {"t": "4"}),
    ],
)
def test_columns_say_how_alleles_and_statistics_are_given(read, header, columns):
    assert_is_the_study(read(frame(header), columns), header)


@pytest.mark.parametrize("saving", [{"sep": "\t"}, {"sep": " "}, {"sep": ";", "decimal": ","}])
def test_a_table_with_no_header_is_read_by_column_numbers(read, saving):
    header = "CHR=chr SNP=rs BP=pos A1=ea A2=oa BETA=b SE=se"
    with pytest.raises(InputError, match="no header: give its 7 columns by their numbers"):
        read(frame(header), header=False, **saving)
    roles = ["chrom", "variant", "pos", "effect_allele", "other_allele", "beta", "se"]
    columns = {role: str(number) for number, role in enumerate(roles, 1)}
    assert_is_the_study(read(frame(header), columns, header=False, **saving), header)


def test_parquet_and_hails_failed_fits(read):
    table = frame("locus=locus beta=b standard_error=se").assign(
        alleles=list(map(list, zip(OTHER, EFFECT, strict=True)))
    )
    assert_is_the_study(read(table.to_parquet()), "=pos")
    fits = [f'{{"n_iterations":4,"converged":{word}}}' for word in ["false"] + ["true"] * (N - 1)]
    table = frame(HEADERS["Hail"]).assign(fit=fits)
    table.loc[1, "alleles"] = '["A","C","G"]'
    assert dropped(read(table, quoting=3)) == {"failed test": 1, "variant": 1}


@pytest.mark.parametrize("layout", ["GEMMA", "GWAMA", "PLINK 1, meta-analysis"])
def test_other_counts_and_placeholders_are_no_sample_size(read, layout):
    assert read(frame(HEADERS[layout])).table["n"].null_count == N


def test_sample_sizes_under_other_names(read):
    def sizes(**columns):
        table = read(frame("SNP=rs A1=ea Z=z").assign(**columns)).table
        return table["n"][0].as_py(), table["n_effective"][0].as_py()

    assert sizes(NMISS=900) == (900, None)
    assert sizes(N_miss=9) == (None, None)
    assert sizes(Nca=100, Nco=400) == (None, 320)
    assert sizes(N=500, N_cases=100) == (500, 320)
    assert sizes(Nca=100, Nco=400, Neff_half=150) == (None, 300)
    assert sizes(N=500, NEFF=310, Cases="many") == (500, 310)
    vcf = frame(HEADERS["GWAS-VCF"]).assign(FORMAT="NS:EZ", trait="700:1.5")[:5]
    assert column(read(vcf), "n") == [700] * 5


@pytest.mark.parametrize(
    ("header", "choice"),
    [
        ("SNP=rs A1=ea A2=oa Z=0.7z z_adjusted=z", 1),
        ("SNP=rs A1=ea A2=oa b=b se=se bC=b' bC_se=x", 0),
        ("SNP=rs A1=ea A2=oa OR=or P=p OR_random=or'", 0),
        ("SNP=rs REF=ref ALT=alt assessed=ea Z=z", 1),
        ("SNP=rs A1=oa A2=ea risk_allele=ea Z=z", 1),
        ("SNP=rs EA=ea NEA=oa coded=alt Z=z", 0),
        ("SNP=rs A1=oa A2=ea A2_freq_all=f Z=z", 1),
    ],
)
def test_a_second_analysis_or_allele_is_a_choice_between_lines_that_work(read, header, choice):
    with pytest.raises(InputError, match="Choose one") as refusal:
        read(frame(header))
    line = re.findall(r"columns: \{.*?\}", str(refusal.value))[choice]
    assert_is_the_study(read(frame(header), **yaml.safe_load(line)), header)


@pytest.mark.parametrize(
    ("header", "spoil", "wrong"),
    [
        ("BETA=b SE=se P=p", {"SE": SE * 2}, "se"),
        ("BETA=b SE=se P=p", {"SE": SE**2}, "se"),
        ("BETA=b SE=se P=p'", {}, "p"),
        ("Z=0.7z BETA=b P=p", {}, "z"),
        ("Z=z BETA=-b", {}, "beta"),
        ("Z=z BETA=b SE=x", {}, "se"),
        ("BETA=b OR=or' SE=se", {}, "odds_ratio"),
    ],
)
def test_statistics_that_contradict_each_other_stop_until_one_is_left_out(
    read, header, spoil, wrong
):
    table = frame(f"SNP=rs A1=ea A2=oa {header}").assign(**spoil)
    with pytest.raises(InputError, match=f"columns: {{{wrong}: none}}"):
        read(table)
    assert_is_the_study(read(table, {wrong: "none"}))


def test_p_from_a_sister_test_is_no_contradiction(read):
    sister = 2 * norm.sf(np.abs(Z + np.random.default_rng(2).normal(0, 0.5, N)))
    assert_is_the_study(read(frame("SNP=rs A1=ea A2=oa BETA=b SE=se").assign(P=sister)))


@pytest.mark.parametrize(
    ("layout", "name", "good", "bad"),
    [
        ("REGENIE", "EXTRA", "NA", "TEST_FAIL"),
        ("Neale lab", "low_confidence_variant", "false", "true"),
        ("PLINK 2", "ERRCODE", ".", "UNFINISHED"),
        ("SAIGE", "Is.SPA.converge", 1, 0),
        ("fastGWA", "CONVERGE", 1, 0),
        ("GENESIS, with SPA", "SPA.converged", "NA", "FALSE"),
        ("GWAS-VCF", "FILTER", "PASS", "lowqual"),
        ("SNPTEST", "comment", "NA", "model_not_fit:failed_to_converge"),
        ("BOLT-LMM", "INFO", 0.31, 0.29),
        ("SAIGE", "imputationInfo", -9, 0),
    ],
)
def test_failed_tests_and_poor_imputation_are_dropped_and_counted(read, layout, name, good, bad):
    result = read(frame(HEADERS[layout]).assign(**{name: [bad] * 3 + [good] * (N - 3)}))
    np.testing.assert_allclose(column(result, "z"), Z[3:])
    assert dropped(result) == {"imputation quality" if "info" in name.lower() else "failed test": 3}


def test_minus_nine_is_missing_unless_its_row_bears_it_out(read):
    rows = ["-9 -9", "-9 NA", "-9 2.257e-19", "1 0.3173"]
    text = "SNP A1 Z P\n" + "".join(f"rs{i} A {row}\n" for i, row in enumerate(rows))
    assert column(read(text), "z") == pytest.approx([-9, 1], abs=1e-3)
    table = frame("SNP=rs A1=ea Z=z").assign(Z=np.where(np.arange(N) < 30, -99, Z))
    np.testing.assert_allclose(column(read(table), "z"), Z[30:])


@pytest.mark.parametrize("saving", [{"sep": " ", "quoting": 2}, {"sep": "\t"}, {"sep": ","}])
def test_row_names_from_r(read, saving):
    text = frame(HEADERS["fastGWA"]).to_csv(index_label=False, **saving)
    assert_is_the_study(read(text), HEADERS["fastGWA"])


def test_a_header_that_lacks_some_other_name_is_refused(read):
    with pytest.raises(InputError, match=r"row\.names = FALSE"):
        read("SNP\tA1\tZ\nrs1\tA\tG\t1\nrs2\tA\tG\t1\n")


@pytest.mark.parametrize(
    "saving",
    [
        {"sep": " "},
        {"sep": ",", "lineterminator": "\r\n"},
        {"sep": ";", "decimal": ","},
        {"sep": ",", "decimal": ",", "quoting": 1},
    ],
)
def test_separators_and_decimal_commas(read, saving):
    text = frame(HEADERS["fastGWA"]).to_csv(index=False, **saving)
    content = gzip.compress(f"\ufeff## made up\nOur GWAS, by SNP\n\n{text}".encode())
    assert_is_the_study(read(content), HEADERS["fastGWA"])


@pytest.mark.parametrize(
    "header",
    [
        "SNP=rs CHR=chr BP=pos A1=oa A2=ea FRQ=f BETA=b SE=se LP=lp",
        "SNP=rs CHR=chr BP=pos A1=oa A2=ea BETA=b SE=se P=p",
        "SNP=rs CHR=chr BP=pos A1=oa A2=ea FRQ=na Z=z N=n",
        "SNP=rs A1=oa A2=ea BETA=b LP=lp",
        "SNP=rs Allele1=ea Allele2=oa BETA=b SE=se",
        "chr=chr pos=pos ref=oa alt=ea beta_meta=x se_meta=x af_AFR=x af_EUR=f beta_EUR=b "
        "se_EUR=se low_confidence_EUR=x",
    ],
)
def test_a_header_that_cannot_tell_is_refused_with_a_line_that_works(read, header):
    with pytest.raises(InputError, match="cannot tell") as refusal:
        read(frame(header))
    line = re.search(r"columns: \{.*\}", str(refusal.value))[0]
    assert_is_the_study(read(frame(header), **yaml.safe_load(line)), header)


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("SNP=rs A1=oa A2=ea AF1=x Z=z", {"effect_allele": "a2"}),
        ("SNP=rs REF=ea ALT=oa af_alt=x Z=z", {"effect_allele": "REF"}),
        ("SNP=rs tested=ea REF=ref ALT=alt Z=z", {"effect_allele": "tested"}),
        ("SNP=rs A1=ea A2=oa Z=x BETA=x SE=x P=x b2=b p2=p", {"beta": "b2", "p": "p2"}),
        ("SNP=rs A1=ea A2=oa slope=b SE=se", {"beta": "slope"}),
        ("SNP=rs A1=ea A2=oa BETA=b neglog10_pval_EUR=lp", {"p": "neglog10_pval_EUR"}),
        (
            "rsid=rs hm_effect_allele=oa hm_other_allele=ea hm_beta=-b effect_allele=ea "
            "other_allele=oa beta=b se=se",
            {"beta": "beta"},
        ),
    ],
)
def test_named_columns_are_never_paired_with_the_wrong_ones(read, header, columns):
    assert_is_the_study(read(frame(header), columns), header)


@pytest.mark.parametrize(
    ("header", "columns", "message"),
    [
        ("SNP=rs A1=ea A2=oa P=p", {}, "signed effect.*columns: {beta: COLUMN}"),
        ("SNP=rs A1=na Z=z", {}, "none of its rows.*no effect allele"),
        ("SNP=rs Z=z", {}, "columns: {effect_allele: COLUMN}"),
        ("SNP=id Z=z", {}, "alleles_effect_last: SNP} or .*alleles_effect_first: SNP}"),
        ("SNP=rs A1=ea Direction=sign Stat=chi", {"z": "Stat"}, "no sign.*name it as `chi_square`"),
        ("SNP=rs A1=ea Z=z X=chi", {"z": "Z", "chi_square": "X"}, "Keep one"),
        ("A1=ea A2=oa Z=z", {}, "columns: {variant: COLUMN}"),
        ("SNP=rs A1=ea BETA=b SE=se b2=b", {"beta": "b2"}, "columns: {beta: b2, se: COLUMN}"),
        ("SNP=rs A1=ea Z=z", {"variant": "rsid"}, "no column 'rsid'"),
        ("SNP=rs A1=ea BETA=or SE=se", {}, "'BETA'.*odds ratio"),
        ("SNP=rs A1=ea OR=b SE=se", {}, "'OR'.*no odds ratio"),
        ("SNP=rs A1=ea Z=lp", {}, "no sign"),
        ("SNP=rs A1=ea BETA=b P=lp", {}, "no p-value"),
        ("SNP=rs A1=ea Z=z POS=x", {}, "not a position"),
        ("SNP=rs A1=ea Z=add", {}, "'ADD', which is not a number"),
        (HEADERS["GWAS-VCF"] + " second=sample", {}, "2 sample columns"),
    ],
)
def test_missing_and_mistaken_columns(read, header, columns, message):
    with pytest.raises(InputError, match=rf"gwas\.txt: .*{message}"):
        read(frame(header), columns)


def test_effects_that_are_all_positive_need_the_users_word(read):
    table = frame("SNP=rs A1=ea BETA=b SE=se").assign(BETA=np.abs(Z) * SE)
    with pytest.raises(InputError, match=r"no sign.*columns: {beta: BETA}"):
        read(table)
    np.testing.assert_allclose(column(read(table, {"beta": "BETA"}), "z"), np.abs(Z))
    with pytest.raises(InputError, match="odds ratio"):
        read(frame("SNP=rs A1=ea OR=or SE=se"), {"beta": "OR"})


def test_an_empty_id_column_beside_positions(read):
    result = read(frame("CHR=chr BP=pos A1=ea Z=z").assign(SNP=""))
    assert result.table["variant"].null_count == N
    assert column(result, "pos") == POS.tolist()


def test_a_damaged_file_is_never_read_in_part(read):
    text = frame(HEADERS["fastGWA"]).to_csv(index=False)
    for content, message in [
        (gzip.compress(text.encode())[:-100], "truncated"),
        (text[:-60], "truncated"),
        ("", "empty"),
        (text.splitlines()[0], "no rows"),
        ("SNP,A1,Z,Z\nrs1,A,1,2\n", "2 columns are named"),
        ("SNP,A1,Z\nrs1,A,NA\n", "none of its rows"),
    ]:
        with pytest.raises(InputError, match=message):
            read(content)


def test_ids_stay_as_written_and_fill_in_positions(read):
    ids = ["22:123:A:G", "chr22_124_A_G_b38", "chrX:125", "22:126_A/G", "rs1,rs2", "rs3:127:A:G"]
    result = read("SNP\tA1\tA2\tZ\n" + "".join(f"{id}\tA\tG\t1\n" for id in [*ids, "."]))
    assert column(result, "variant") == ids
    assert column(result, "chrom") == [22, 22, 23, 22, None, None]
    assert column(result, "pos") == [123, 124, 125, 126, None, None]
    assert dropped(result) == {"variant": 1}


def test_rows_are_dropped_and_counted_by_cause(read):
    rows = [
        "chr22 1 . A ADD 1",
        "22 1 rs1 A age 9",
        "22 1 rs1 A DOMDEV 9",
        "chr22_KI270731v1_random 2 rs2 A ADD 2",
        "21 3 rs3 A ADD 3",
        "23 4 rs4 A ADD 4",
        "NA NA rs5 A ADD 5",
        "22 6 rs6 A ADD NA",
    ]
    result = read("CHR BP SNP A1 TEST Z\n" + "\n".join(rows), chromosomes=["22", "X"])
    assert column(result, "z") == [1, 4, 5]
    assert column(result, "variant") == [None, "rs4", "rs5"]
    assert dropped(result) == {"additive test": 2, "contig": 1, "chromosome": 1, "z-score": 1}
    assert result.qc[-1].kept == 3


@pytest.mark.parametrize(
    ("beta_se_p", "expected"),
    [
        ("0.5 0.01 0", 50),
        ("0.5 0.01 <1e-16", 50),
        ("-0.5 NA 1e-400", -42.826406),
        ("0.123456 0.0234567 NA", 0.123456 / 0.0234567),
        ("0.01 0 0.05", 1.959964),
        ("-0.01 Inf 0.05", -1.959964),
        ("0.027 0.003 2.693e-24", norm.isf(2.693e-24 / 2)),
        ("-0.000 0.001 0.7", -norm.isf(0.35)),
        ("0.0123456 0.00654321 0.06", 0.0123456 / 0.00654321),
        # This p is from another test: rounding cannot explain it.
        ("0.0123 0.00654 0.00012345", 0.0123 / 0.00654),
        ("0.5 NA 0", None),
        ("0.5 0 NA", None),
        ("Inf 0.1 NA", None),
        ("NA 0.1 0.01", None),
        ("0 NA 1e-8", None),
    ],
)
def test_z_comes_from_the_most_precise_columns_and_is_finite(read, beta_se_p, expected):
    result = read(f"SNP A1 BETA SE P\nrs1 A 1 1 NA\nrs2 A {beta_se_p}\n")
    assert column(result, "z")[1:] == ([] if expected is None else [pytest.approx(expected)])


@pytest.mark.parametrize("coarse", [{"BETA": 3, "SE": 3}, {"BETA": 4, "SE": 4}, {"P": 2}])
def test_rounding_some_columns_does_not_move_z(read, coarse):
    table = frame("SNP=rs A1=ea BETA=b SE=se P=p").round(coarse)
    signed = table.get("BETA") != 0
    np.testing.assert_allclose(np.array(column(read(table), "z"))[signed], Z[signed], atol=2e-4)


def test_a_rounded_odds_ratio_and_a_huge_logarithm(read):
    result = read("SNP A1 OR SE LOG10P\nrs1 A 0.98 0.005 5.12345\nrs2 A 1.5 NA 400\n")
    assert column(result, "z") == pytest.approx([-norm.isf(10**-5.12345 / 2), 42.826406])


def test_batches_and_limits(tmp_path, monkeypatch):
    path = tmp_path / "gwas.csv"
    frame(HEADERS["FinnGen"]).to_csv(path, index=False)
    source = SumstatsSource(str(path))
    whole = read_sumstats(source, ["22"])
    monkeypatch.setattr(batches, "BATCH_CHARACTERS", 2000)
    assert len(list(iter_sumstats(source, ["22"]))) > 3
    batched = read_sumstats(source, ["22"])
    assert (batched.table, batched.qc) == (whole.table, whole.qc)
    assert read_sumstats(source, ["22"], limit_rows=50).table == whole.table[:50]
    assert len(read_sumstats(source, ["1"], limit_rows=50).table) == 0
    monkeypatch.setattr(sumstats, "MAX_FILE_BYTES", 100)
    with pytest.raises(InputError, match="limit"):
        read_sumstats(source, ["22"])


def test_a_gwas_of_hits_alone_is_refused_but_a_strong_one_is_not():
    strong = np.random.default_rng(1).normal(0, 8, 1000)
    refuse_if_only_significant(count_sizes(strong), "gwas.txt")
    with pytest.raises(InputError, match="only the significant"):
        refuse_if_only_significant(count_sizes(strong[np.abs(strong) > 5.45]), "gwas.txt")


# For each real file: the effect allele's column, and the two whose ratio is z.
REAL = {
    "gwas_ssf_harmonised.tsv": ("effect_allele", "beta", "standard_error"),
    "gwas_catalog_old_harmonised.tsv": ("hm_effect_allele", "hm_beta", "standard_error"),
    "finngen_r9.tsv": ("alt", "beta", "sebeta"),
    "pan_ukb.tsv": ("alt", "beta_EUR", "se_EUR"),
    "bolt_lmm.tsv": ("ALLELE1", "BETA", "SE"),
    "regenie.txt": ("ALLELE1", "BETA", "SE"),
    "saige.tsv": ("Allele2", "BETA", "SE"),
    "metal_stderr.tsv": ("Allele1", "Effect", "StdErr"),
    "metal_samplesize.tsv": ("Allele1", "Zscore", None),
    "plink1_assoc_logistic_padded.txt": ("A1", "STAT", None),
    "plink2_glm_firth.tsv": ("A1", "Z_STAT", None),
    "ldsc.sumstats": ("A1", "Z", None),
    "pgc_daner.tsv": ("A1", "OR", "SE"),
    "mungesumstats.tsv": ("A2", "BETA", "SE"),
}


@pytest.mark.parametrize("name", REAL)
def test_real_files(real_data, name):
    allele, effect, se = REAL[name]
    path = real_data / "gwas" / "layouts" / name
    named = {
        "pan_ukb.tsv": {"beta": effect, "se": se},
        "mungesumstats.tsv": {"effect_allele": allele},
    }.get(name, {})
    if named:
        with pytest.raises(InputError, match="cannot tell"):
            read_sumstats(SumstatsSource(str(path)), CHROMOSOMES)
    result = read_sumstats(SumstatsSource(str(path), named), CHROMOSOMES)
    table = pd.read_csv(path, sep=r"\s+" if name.endswith(".txt") else "\t").dropna(subset=effect)
    if "INFO" in table:
        table = table[table["INFO"] >= 0.3]
    if "low_confidence_EUR" in table:
        table = table[~table["low_confidence_EUR"].astype(bool)]
    z = table[effect].map(math.log if effect == "OR" else float) / (table[se] if se else 1)
    assert column(result, "effect_allele") == table[allele].astype(str).str.upper().tolist()
    # Where the effect is rounded, z follows p.
    np.testing.assert_allclose(column(result, "z"), z, atol=0.03)


def test_real_files_whose_z_is_best_told_by_p(real_data):
    folder = real_data / "gwas" / "layouts"
    ssgac = pd.read_csv(folder / "ssgac.tsv", sep="\t")
    result = read_sumstats(SumstatsSource(str(folder / "ssgac.tsv")), CHROMOSOMES)
    z = np.sign(ssgac["Beta"]) * norm.isf(ssgac["Pval"] / 2)
    np.testing.assert_allclose(column(result, "z"), z, atol=1e-3)

    vcf = pd.read_csv(folder / "gwas_vcf.vcf", sep="\t", comment="#", header=None)
    effect, _, log_p = vcf[9].str.split(":", expand=True)[[0, 1, 2]].astype(float).T.to_numpy()
    result = read_sumstats(SumstatsSource(str(folder / "gwas_vcf.vcf")), CHROMOSOMES)
    assert column(result, "effect_allele") == vcf[4].tolist()
    z = np.sign(effect) * norm.isf(10**-log_p / 2)
    np.testing.assert_allclose(column(result, "z"), z, atol=0.03)
