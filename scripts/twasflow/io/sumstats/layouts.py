"""What GWAS programs call their columns. To support another, add a row to LAYOUTS.

Names are written as `text.column_key` gives them, apart by spaces, the preferred one first.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Layout:
    name: str
    # A header that has all of these is in this layout. * stands for any text.
    signature: str
    # Where the layout departs from COMMON_NAMES, by role.
    columns: dict[str, str] = field(default_factory=dict)
    # Why the header cannot tell, if so. The user must then name `columns`, which are our guess.
    doubt: str = ""
    # Ids are chrom:pos:other:effect, and no column has the alleles.
    alleles_in_id: bool = False
    # Keys of a VCF's FORMAT field, which count as columns.
    format_keys: tuple[str, ...] = ()


COMMON_NAMES = {
    "variant": "rsid rsids rsnumber snp snpid rs markername markerid marker snpname dbsnp "
    "dbsnprsid variantid varid variant id name predictor chrpos",
    "chrom": "chrom chr chromosome chrname chrid chrb37 chrb38 hg19chr hg19chrc seqnames",
    "pos": "pos bp position basepairlocation basepair chrposition bppos posb37 posb38 poshg19 "
    "poshg38 bphg19 bphg38 positionb37 positionb38 ps genpos",
    "effect_allele": "effectallele ea a1effect testedallele testallele codedallele effallele "
    "incallele a1 alt altallele alternateallele alternativeallele",
    "z": "z zscore zstat zstatistic zvalue zval estz",
    "beta": "beta b effect effectsize effects estimate logor lnor logodds logoddsratio stdbeta",
    "odds_ratio": "or oddsratio hazardratio",
    "se": "se standarderror stderr stderror sebeta betase logorse selogor stderrlogor",
    "p": "p pvalue pval pvalues",
    "log10_p": "neglog10pvalue neglog10pval neglog10p minuslog10p mlog10p log10p log10pvalue "
    "mlogp logp lp",
    "n": "n samplesize ntotal totaln totalsamplesize nsamples nanalyzed obsct nmiss neff",
    "frequency": "effectallelefrequency effectallelefreq eaf freqtestedallele codedaf frq freq af "
    "frequency",
    "info": "info infoscore imputationinfo impinfo machr2 rsq",
    "test": "test",
}

# Beside an effect allele's column: where the other allele is, and that allele's own frequency.
OTHER_ALLELE = "otherallele oa nea noneffectallele noncodedallele a2other decallele omitted"
ALLELE_PAIRS = (
    "a1 a2",
    "a1 a0",
    "allele1 allele2",
    "allele1 allele0",
    "ref alt",
    "refallele altallele",
    "referenceallele alternateallele",
    "referenceallele alternativeallele",
)
ALLELE_FREQUENCY = "{0}freq {0}frq {0}af af{0} freq{0} frq{0}"

LAYOUTS = (
    Layout(
        "GWAS-VCF",
        "chrom pos id ref alt qual filter info format",
        {"beta": "es", "z": "ez", "n": "ss", "info": "si"},
        format_keys=("ES", "SE", "LP", "AF", "SS", "EZ", "SI"),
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
    ),
    Layout("GWAS-SSF", "chromosome basepairlocation effectallele otherallele"),
    Layout("FinnGen", "chrom pos ref alt rsids sebeta"),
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
        "BOLT-LMM",
        "allele1 allele0 p*lmm*",
        {"effect_allele": "allele1", "frequency": "a1freq", "p": "pboltlmminf pboltlmm plinreg"},
    ),
    Layout("REGENIE", "allele1 allele0", {"effect_allele": "allele1", "frequency": "a1freq"}),
    Layout("SAIGE", "allele1 allele2 a[cf]allele2", {"effect_allele": "allele2"}),
    Layout(
        "METAL, by standard error",
        "allele1 allele2 effect stderr",
        {"effect_allele": "allele1", "frequency": "freq1"},
    ),
    Layout(
        "METAL, by sample size",
        "allele1 allele2 weight zscore",
        {"effect_allele": "allele1", "frequency": "freq1", "n": "n weight"},
    ),
    Layout(
        "METAL",
        "allele1 allele2 direction",
        {"effect_allele": "allele1", "frequency": "freq1"},
    ),
    Layout("PLINK 2", "id a1 obsct", {"z": "zstat tstat torfstat zorfstat"}),
    Layout("PLINK 1", "snp a1 nmiss stat", {"z": "stat"}),
    Layout("PGC daner", "a1 a2 frqa?* frqu?*", {"frequency": "frqu?*"}),
    Layout("fastGWA", "snp a1 a2 af1", {"frequency": "af1"}),
    Layout("COJO", "snp a1 a2 freq b se p n"),
    Layout(
        "MungeSumstats",
        "snp chr bp a1 a2 lp",
        {"effect_allele": "a2"},
        doubt="MungeSumstats gives the effect of A2, where other programs give that of A1. "
        "Name the effect allele",
    ),
    Layout("SSGAC", "markername a1 a2 eaf beta se pval"),
    Layout("LDSC", "snp a1 a2 z n"),
    Layout("common column names", "effectallele"),
    Layout(
        "Allele1 and Allele2",
        "allele1 allele2",
        {"effect_allele": "allele1"},
        doubt="the effect allele is Allele1 in METAL but Allele2 in SAIGE. Name the right one",
    ),
    Layout("common column names", ""),
)
