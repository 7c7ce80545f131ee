# A twasflow analysis. Replace the paths with your own, then:
#
#     twasflow check --configfile config.yaml
#     twasflow run --configfile config.yaml --cores 8
#
# Paths are absolute, or relative to the working directory. A commented setting shows an example
# or its default. docs/configuration.md lists every key.

# Genotypes that give LD for summary statistics. Their ancestry must be that of the GWAS.
references:
  eur:
    genotypes: reference/1000G.EUR.{chrom}  # a PLINK 1 or 2 prefix, or a VCF, BCF or BGEN file
    build: GRCh37                           # of these genotypes; a GWAS or a panel may differ
    blocks: EUR                             # a published LDetect set, a BED file, or auto
    # samples: reference/europeans.txt

# Prediction models: FUSION .pos files, PredictDB or FOCUS .db files, or plain tables.
panels:
  gtex:
    weights: weights/GTExv8.EUR.{tissue}.pos  # every file that matches, one tissue each
  # splicing:
  #   weights: weights/sqtl_Liver.db
  #   tissue: Liver
  #   modality: splicing
  #   gene_map: weights/introns.tsv
  # catalogue:  # a QTL study's tests of every cis variant, in place of weights
  #   eqtls: sumstats/{tissue}.all.tsv.gz
  # own:  # or your own donors
  #   expression: expression/{tissue}.bed.gz
  #   genotypes: genotypes/donors.{chrom}
  #   covariates: covariates/{tissue}.txt

# Each trait gets a folder of results. For many traits, give a sheet: `traits: traits.tsv`.
traits:
  height:
    sumstats: gwas/height.tsv.gz  # as its program wrote it
  # ldl:
  #   sumstats: gwas/ldl.tsv.gz
  #   tissue: Liver                     # FOCUS prefers this tissue's models
  #   columns: {effect_allele: Tested}  # only what the header does not make plain
  # asthma:
  #   cohort: biobank
  # prostate_cancer:
  #   cohort: biobank
  #   where: {sex: 1}

# Individual-level data. A cohort gives its own LD. Relatives are left out, and ancestry is allowed for.
# cohorts:
#   biobank:
#     genotypes: biobank/chr{chrom}.bgen
#     build: GRCh37
#     blocks: EUR
#     exclude: [biobank/withdrawn.txt]
#     kinship: biobank/rel.dat
#     phenotypes: biobank/phenotypes.tsv
#     covariates: [age, sex, "PC{1:10}"]

# Advised, as it gives symbols and gene types, and lets genes with no model compete for signals.
# genes: gencode.annotation.gtf.gz

# chromosomes: [22]  # one chromosome makes a quick first run; the default is 1 to 22
# methods: [focus, mfabio, joint]
# fdr: 0.05
# outdir: results
# cachedir: cache
