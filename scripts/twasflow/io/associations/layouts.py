"""What GWAS and QTL programs call their columns. To support another, add a row to a table here.

Names are written as `text.column_key` gives them, apart by spaces, the preferred one first, with
* for any text. After =, punctuation counts: PLINK's NMISS is a sample size, unlike GEMMA's n_miss.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Layout:
    name: str
    # A header that has all of these is in this layout.
    signature: str
    # Where the layout departs from COMMON_NAMES, by role. "" leaves a role without a column.
    columns: dict[str, str] = field(default_factory=dict)
    # Further effects and alleles that the program always writes, and that are rightly left unread.
    explains: str = ""
    # Why the header cannot tell, if so. The user must then name `columns`, which are our guess.
    doubt: str = ""
    # Whether the header is so much one program's that it settles which allele has the effect.
    distinctive: bool = True
    # No column has the alleles: the effect is for ALT, which ids such as 22:123:A:G end in.
    alleles_in_id: bool = False
    # The effect allele is always the one that raises the trait.
    raising: bool = False
    # Columns were added to a file that kept its own, which the user may choose instead.
    overlaid: bool = False
    # Keys of a VCF's FORMAT field, which count as columns.
    format_keys: tuple[str, ...] = ()
    # Values that count as columns: the column that holds them, and a pattern with a group `value`.
    inner: dict[str, tuple[str, str]] = field(default_factory=dict)


# Names that say for themselves that the effect is this allele's.
EFFECT_ALLELE = (
    "effectallele ea a1effect testedallele testallele codedallele effallele incallele "
    "assessedallele alleleassessed snpeffectallele"
)

# A program's own mark of a test that it could not do, and what the cell then holds.
_TRUE, _FALSE = "^(true|t|1|yes)$", "^(false|f|0|no)$"
FAILURE_MARKS = {
    "extra": "test_fail",  # REGENIE
    "errcode": ".",  # PLINK 2
    "lowconfidence*": _TRUE,  # The Neale lab, Pan-UK Biobank
    "isspaconverge": "^0$",  # SAIGE before 0.99
    "fit": r"converged\W+false",  # Hail
    "fitconverged": _FALSE,
    "spaconverged": _FALSE,  # GENESIS
    "converge*": _FALSE,  # fastGWA-GLMM, GMMAT
    "filter": "^([a-oq-z]|p[^a]|pa[^s])",  # Anything but PASS, in GWAS-VCF
    "comment": "fail|error|not_fit|not_converge|singular",  # SNPTEST
    "*": _TRUE,
}

COMMON_NAMES = {
    "variant": "rsid rsids rsnumber snp snpid rs markername markerid marker snpname dbsnp "
    "dbsnprsid variantid varid variant id name predictor chrpos chrposid chrbp",
    "chrom": "chrom chr chromosome chrname chrid chrb37 chrb38 hg19chr hg19chrc seqnames "
    "chromosomeb3[78] chrhg19 chrhg38",
    "pos": "pos bp position basepairlocation basepair chrposition bppos posb37 posb38 poshg19 "
    "poshg38 bphg19 bphg38 positionb37 positionb38 posgrch3[78] positiongrch3[78] bpos ps genpos",
    "effect_allele": f"{EFFECT_ALLELE} a1 alt altallele alternateallele alternativeallele",
    "z": "z zscore zstat zstatistic zvalue zval estz",
    "beta": "beta b effect effectsize effects estimate logor lnor logodds logoddsratio stdbeta "
    "fixedeffectsbeta metaleffect",
    "odds_ratio": "or oddsratio hazardratio hr",
    "se": "se standarderror stderr stderror sebeta betase logorse selogor stderrlogor sedgc "
    "fixedeffectsse metalstderr",
    "p": "p pvalue pval pvalues pdgc fixedeffectspvalue metalpvalue",
    "log10_p": "neglog10pvalue neglog10pval neglog10p minuslog10p minuslog10pval mlog10p log10p "
    "log10pvalue pvalueneglog10 mlogp logp lp",
    "n": "n samplesize ntotal totaln totalsamplesize nsamples nsample numsamples nanalyzed "
    "nanalysed obsct nobs ninformative ntotalsum ntot =nmiss",
    "n_effective": "neff neffective effectiven effn effectivesamplesize",
    "n_effective_half": "neffdiv2 neffhalf halfneff",
    "n_cases": "ncase ncases ncas nca numcases casen casesn totalncase totalcases nevent cases",
    "n_controls": "ncontrol ncontrols ncon nco nctrl nctrls numcontrols controln controlsn "
    "totalncontrol totalcontrols ncensor controls",
    "frequency": "effectallelefrequency effectallelefreq eaf freqtestedallele codedaf frq freq af "
    "frequency eafhrc eafukb eafa1 freqtestedalleleinhrs",
    "info": "info infoscore imputationinfo impinfo machr2 rsq medianinfo imputationquality",
    "test": "test",
    "failed": "extra errcode lowconfidencevariant lowconfidence isspaconverge spaconverged "
    "converge converged",
    "alleles": "alleles snpalleles",
}
# These are read only where the common names do not give a signed test.
FALLBACK_NAMES = {
    "t": "tstat tstatistic tvalue",
    "score": "score ustat",
    "variance": "var variance",
    "direction": "direction sign dir",
    "chi_square": "chisq chisquare chi2 chisqstat",
}
QTL_NAMES = COMMON_NAMES | {
    "gene": "gene geneid grpid",
    "model": "model moleculartraitid phenotypeid pheid",
    "symbol": "symbol genename genesymbol",
    "tissue": "tissue",
    "variant": f"{COMMON_NAMES['variant']} snps",
    "chrom": f"{COMMON_NAMES['chrom']} varchr snpchr",
    "pos": f"{COMMON_NAMES['pos']} varfrom snppos",
    "beta": f"{COMMON_NAMES['beta']} slope",
    "se": f"{COMMON_NAMES['se']} slopese",
    "p": f"{COMMON_NAMES['p']} pvalnominal nompval",
    "n": f"{COMMON_NAMES['n']} nrsamples",
    # These imply the sample size or the frequency.
    "an": "an",
    "ac": "ac",
    "maf": "maf",
    "ma_count": "macount",
    # These place the gene.
    "tss": "tss",
    "start_distance": "tssdistance startdistance",
    "end_distance": "enddistance",
}
# Columns that only a QTL program's lists of hits have.
OF_HITS = "pvalnominalthreshold pvalbeta adjbetapval bwdpval csid lbfvariable1"

# Beside an effect allele's column: where the other allele is, and that allele's own frequency.
OTHER_ALLELE = "otherallele oa nea noneffectallele noncodedallele a2other decallele omitted"
ALLELE_PAIRS = (
    "a1 a2",
    "a1 a0",
    "allele1 allele2",
    "allele1 allele0",
    "allelea alleleb",
    "ref alt",
    "refallele altallele",
    "referenceallele alternateallele",
    "referenceallele alternativeallele",
)
ALLELE_FREQUENCY = "{0}freq {0}frq {0}af af{0} freq{0} frq{0} pooled{0}af {0}freq*"

_ALLELE1 = {"effect_allele": "allele1"}
_A1FREQ = _ALLELE1 | {"frequency": "a1freq eaf af freq frq"}
_METAL = _ALLELE1 | {"frequency": "freq1"}
_SAIGE = {"effect_allele": "allele2"}
_GMMAT = {"score": "score", "variance": "var"}
_GENESIS = {"variant": "rsid snp", "beta": "est"}
MUNGE_SUMSTATS = Layout(
    "MungeSumstats",
    "a1 a2 lp",
    {"effect_allele": "a2"},
    doubt="this may be from MungeSumstats, which gives the effect of A2 where other programs give "
    "that of A1, and no frequency says which. Name the effect allele",
)
# How MungeSumstats orders its output, whatever else the file holds.
MUNGED_START = ["snp", "chr", "bp", "a1", "a2"]

LAYOUTS = (
    Layout(
        "GWAS-VCF",
        "chrom pos id ref alt qual filter info format",
        {
            "beta": "es",
            "z": "ez",
            "n": "ss ns",
            "n_effective": "ne",
            "n_cases": "nc",
            "info": "si",
            "failed": "filter",
        },
        format_keys=("ES", "SE", "LP", "AF", "SS", "NS", "NE", "NC", "EZ", "SI"),
        inner={"RSID": ("info", r"(?:^|;)RSID=(?P<value>[^;]+)")},
    ),
    Layout(
        "GWAS Catalog, harmonised",
        "hmeffectallele hmotherallele",
        {
            "variant": "hmrsid",
            "chrom": "hmchrom",
            "pos": "hmpos",
            "effect_allele": "hmeffectallele",
            "other_allele": "hmotherallele",
            # The columns without hm_ may be for the other allele.
            "z": "hmz",
            "beta": "hmbeta",
            "odds_ratio": "hmoddsratio",
            "frequency": "hmeffectallelefrequency",
        },
        explains="*",
        overlaid=True,
    ),
    Layout(
        "twasflow's own GWAS",
        "effectallele beta standarderror logoddsratio logoddsratiostandarderror",
        explains="logoddsratio",
    ),
    Layout("GWAS-SSF", "chromosome basepairlocation effectallele otherallele"),
    Layout(
        "MTAG",
        "mtagbeta",
        {
            "z": "mtagz",
            "beta": "mtagbeta",
            "odds_ratio": "",
            "se": "mtagse",
            "p": "mtagpval",
            "log10_p": "",
            "frequency": "frq metafreq",
        },
        explains="z",
    ),
    Layout(
        "FinnGen's meta-analysis",
        "ref alt *invvarmetabeta",
        {
            "z": "",
            "beta": "allinvvarmetabeta invvarmetabeta",
            "se": "allinvvarmetasebeta invvarmetasebeta",
            "p": "allinvvarmetap invvarmetap",
            "frequency": "allmetaaf",
            "n": "allmetasamplen",
            "n_effective": "allinvvarmetaeffective",
            "n_cases": "allinvvarmetacases ncase",
            "n_controls": "allinvvarmetacontrols nctrl",
        },
        explains="*beta",
    ),
    Layout("FinnGen", "chrom pos ref alt rsids sebeta"),
    Layout("Million Veteran Program", "snpid ref alt ea af numsamples", {"info": "r2"}),
    Layout(
        "Pan-UK Biobank",
        "ref alt beta?* se?* lowconfidence?*",
        {"beta": "betaeur beta?*", "se": "seeur se?*", "frequency": "afeur afcontrolseur af?*"},
        doubt="it has a set of columns for each ancestry. Name those of the reference's ancestry",
    ),
    Layout(
        "Neale lab",
        "variant minorallele minoraf ncompletesamples",
        {
            "z": "tstat",
            "n": "ncompletesamples",
            "minor_allele": "minorallele",
            "minor_frequency": "minoraf",
        },
        alleles_in_id=True,
    ),
    Layout(
        "Hail",
        "locus alleles",
        {
            "variant": "rsid locus",
            "alleles_effect_last": "alleles",
            # Beside SAIGE's Tstat, which is a score, Hail's own names have an underscore.
            "z": "=t_stat zstat z",
            "chi_square": "chisqstat",
            "frequency": "afallele2 af",
            "failed": "fit fitconverged",
        },
    ),
    Layout(
        "BOLT-LMM",
        "allele1 allele0 p*lmm*",
        _A1FREQ | {"p": "pboltlmminf pboltlmm plinreg"},
    ),
    Layout(
        "GEMMA",
        "rs ps allele1 allele0",
        _ALLELE1 | {"p": "pwald plrt pscore p", "n": "nobs n"},
    ),
    Layout("REGENIE", "genpos allele1 allele0", _A1FREQ),
    Layout("ALLELE1 and ALLELE0", "allele1 allele0", _A1FREQ),
    # Since 0.99, which has `var`, Is.SPA.converge is false also where no saddlepoint was needed.
    Layout("SAIGE", "allele1 allele2 a[cf]allele2 var", _SAIGE | {"failed": ""}),
    Layout("SAIGE", "allele1 allele2 a[cf]allele2", _SAIGE),
    Layout(
        "SNPTEST",
        "allelea alleleb frequentistaddbeta1*",
        {
            "variant": "rsid alternateids id",
            "effect_allele": "alleleb",
            "beta": "frequentistaddbeta1*",
            "se": "frequentistaddse1*",
            "p": "frequentistaddpvalue frequentistaddwaldpvalue1 frequentistaddlrtpvalue",
            "n": "alltotal",
            "n_cases": "casestotal",
            "n_controls": "controlstotal",
            "info": "info allinfo",
            "failed": "comment",
        },
        explains="hetor homor allor",
    ),
    Layout(
        "BGENIE", "rsid a0 a1 ?*beta ?*se", {"beta": "*beta", "se": "*se", "log10_p": "*log10p"}
    ),
    Layout("METAL, by standard error", "allele1 allele2 effect stderr", _METAL),
    Layout("METAL, by sample size", "allele1 allele2 weight zscore", _METAL | {"n": "n weight"}),
    Layout("METAL", "allele1 allele2 direction", _METAL),
    Layout(
        "GIANT",
        "allele1 allele2 freqallele1hapmapceu",
        _ALLELE1 | {"frequency": "freqallele1hapmapceu"},
    ),
    Layout("GLGC", "a1 a2 freqa11000geur", {"frequency": "freqa11000geur"}, raising=True),
    Layout(
        "GWAMA",
        "referenceallele otherallele nstudies",
        # Its `effects` are the studies' signs, and its OR_se is not that of the logarithm.
        {"effect_allele": "referenceallele", "beta": "beta"},
    ),
    Layout(
        "RAREMETAL",
        "ref alt pooledaltaf effectsize",
        {"se": "effectsizesd se"},
        explains="metaleffect",
    ),
    Layout(
        "RVTESTS",
        "ref alt ustat alteffsize",
        {"beta": "alteffsize", "frequency": "af allaf", "n": "ninformative"},
    ),
    # Its Score.Stat and Est.SE take no account of the saddlepoint correction.
    Layout("GENESIS, with SPA", "scorese spapval est", _GENESIS | {"p": "spapval"}),
    Layout(
        "GENESIS",
        "scorestat scorepval est",
        _GENESIS | {"z": "scorestat", "se": "estse", "p": "scorepval"},
    ),
    Layout("GMMAT", "ref alt score var pval", _GMMAT),
    Layout("GMMAT, on PLINK or BGEN", "pos a1 a2 af score var", _GMMAT | {"effect_allele": "a2"}),
    Layout("GMMAT, Wald test", "a1 a2 n af beta se pval converged", {"effect_allele": "a2"}),
    Layout(
        "LDAK",
        "predictor a1 a2",
        {
            "beta": "effect logor approxlogor beta",
            "se": "se sd approxse approxsd",
            "p": "waldp scorep p",
            "chi_square": "stat",
        },
        explains="effectliability",
    ),
    Layout(
        "Genomic SEM",
        "a1 a2 est zestimate",
        {"z": "zestimate", "beta": "est", "se": "sec se", "p": "pvalestimate"},
    ),
    Layout(
        "PLINK 2",
        "id a1 obsct",
        {"z": "zstat tstat torfstat zorfstat"},
        explains="ref alt alt1 ax",
    ),
    Layout("PLINK 1", "snp a1 =nmiss stat", {"z": "stat"}),
    Layout("PLINK 1, allelic test", "snp a1 fa fu", {"frequency": "fu"}),
    # Its N counts studies.
    Layout(
        "PLINK 1, meta-analysis", "snp a1 n p pr q i", {"n": ""}, explains="orr betar weightedz"
    ),
    Layout("PGC daner", "a1 a2 frqa?* frqu?*", {"frequency": "frqu?*"}),
    Layout("PGC", "a1 a2 fcas fcon", {"frequency": "fcon"}),
    Layout("fastGWA", "snp a1 a2 af1", {"frequency": "af1"}),
    Layout("COJO", "snp a1 a2 freq b se p n"),
    MUNGE_SUMSTATS,
    Layout("SSGAC", "markername a1 a2 eaf beta se pval"),
    Layout("LDSC", "snp a1 a2 z n", distinctive=False),
    Layout("common column names", "effectallele", distinctive=False),
    Layout(
        "Allele1 and Allele2",
        "allele1 allele2",
        _ALLELE1,
        doubt="the effect allele is Allele1 in METAL but Allele2 in SAIGE. Name the right one",
    ),
    Layout("common column names", "", distinctive=False),
)

# A QTL study may also have been run with any of the GWAS programs.
QTL_LAYOUTS = (
    Layout("the eQTL Catalogue", "moleculartraitid ref alt"),
    Layout(
        "QTLtools",
        "nompval slope",
        {"r_squared": "rsquared", "start": "phefrom", "stop": "pheto", "strand": "phestrd"},
        alleles_in_id=True,
    ),
    Layout("GTEx, tensorQTL or FastQTL", "pvalnominal slope", alleles_in_id=True),
    Layout("GTEx, tensorQTL or FastQTL", "slope slopese", alleles_in_id=True),
    Layout("eQTLGen", "assessedallele zscore"),
    Layout(
        "OneK1K",
        "a1 a2 a2freqonek1k",
        {
            "gene": "geneid gene",
            "symbol": "gene",
            "tissue": "celltype",
            "effect_allele": "a2",
            "frequency": "a2freqonek1k",
            "beta": "spearmansrho",
            # Later rounds are conditional on the eQTLs of the earlier ones.
            "test": "round",
        },
    ),
    Layout("SMR's query", "snp a1 a2 freq probe probebp", {"model": "probe"}),
    Layout("Matrix eQTL", "snp* gene *stat* fdr", {"t": "tstat statistic"}, distinctive=False),
    *LAYOUTS,
)

# The columns of QTL programs that write no header, and what their cells look like.
_QTLTOOLS_STARTS = (
    "phe_id phe_chr phe_from phe_to phe_strd",
    "grp_id phe_chr phe_from phe_to phe_strd n_phe_in_grp",
    "grp_id phe_chr phe_from phe_to phe_strd ve_by_pc1 n_phe_in_grp",
    "grp_id phe_chr phe_from phe_to phe_strd phe_id n_phe_in_grp",
)
_QTLTOOLS_ENDS = (
    "nom_pval slope best_hit",
    "nom_pval r_squared slope best_hit",
    "nom_pval r_squared slope slope_se best_hit",
    # Permutation passes, which hold only each trait's best variant.
    "dof1 dof2 bml1 bml2 nom_pval r_squared slope adj_emp_pval adj_beta_pval",
    "dof1 dof2 bml1 bml2 nom_pval r_squared slope slope_se adj_emp_pval adj_beta_pval",
)
UNWRITTEN_HEADERS = (
    "gene_id variant_id tss_distance ma_samples ma_count maf pval_nominal slope slope_se",
    "gene_id variant_id tss_distance pval_nominal slope",
    *(
        f"{start} n_var_in_cis dist_phe_var var_id var_chr var_from var_to {end}"
        for start in _QTLTOOLS_STARTS
        for end in _QTLTOOLS_ENDS
    ),
)
CELL_PATTERNS = {
    "*_id": r".*[^\d.].*|\.",
    "*_chr": ".+",
    "*_strd": "[+-]",
    "best_hit": "[01]",
    "*_distance": r"-?\d[\d,]*(\.0)?",
    "*_from": r"\d+",
    "*": r"(?i)[^a-df-z]*|-?(nan?|n/a|inf.*)",
}
