$schema: https://json-schema.org/draft/2020-12/schema
title: twasflow configuration
type: object
additionalProperties: false
required: [traits]
properties:
  outdir:
    description: The folder for results.
    type: string
    default: results
  cachedir:
    description: The folder for imported panels, LD and other intermediates. Analyses may share it.
    type: string
    default: cache
  chromosomes:
    description: The chromosomes to analyse, from 1 to 22 and X.
    type: array
    minItems: 1
    items: {type: string}
    default: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22]
  genes:
    description: A GTF or GFF3, or a table with gene_id, gene_name and positions.
    type: string
  gene_sets:
    description: GMT files of gene sets. Each trait learns which of them matter.
    type: array
    items: {type: string}
    default: []
  coding:
    description: Protein-altering variants and their genes, as VEP writes them or as a table.
    type: string
  references:
    description: Genotypes or matrices that give LD for summary statistics, by name.
    type: object
    default: {}
    additionalProperties:
      type: object
      additionalProperties: false
      required: [build, blocks]
      properties:
        ld:
          description: A folder of LD matrices from PolyFun, cTWAS or PRS-CS, in place of genotypes.
          type: string
        n:
          description: The number of people that the LD matrices are from.
          type: integer
          minimum: 80
        frequencies:
          description: The trait whose GWAS gives allele frequencies, where the LD files have none.
          type: string
        genotypes: &genotypes
          description: A PLINK 1 or 2 prefix, or a VCF, BCF or BGEN file. It may hold {chrom}.
          type: string
        build: &build
          description: The genome build of these genotypes and of their blocks.
          type: string
          enum: [GRCh37, GRCh38, hg19, hg38]
        blocks: &blocks
          description: The name of a published LDetect set, the path of a BED file, or auto.
          type: string
        samples: &samples
          description: One or more files that list the people to keep.
          type: array
          items: {type: string}
          default: []
        exclude: &exclude
          description: One or more files that list people to leave out.
          type: array
          items: {type: string}
          default: []
        min_maf:
          description: Variants with a lower minor allele frequency are dropped.
          type: number
          minimum: 0
          exclusiveMaximum: 0.5
          default: 0
        min_info: &min_info
          description: Imputed variants with a lower imputation quality are dropped.
          type: number
          minimum: 0
          maximum: 1
          default: 0.3
  cohorts:
    description: Individual-level genotypes and phenotypes, by name.
    type: object
    default: {}
    additionalProperties:
      type: object
      additionalProperties: false
      required: [genotypes, build, blocks]
      properties:
        genotypes: *genotypes
        build: *build
        blocks: *blocks
        samples: *samples
        exclude: *exclude
        min_maf:
          description: Variants with a lower minor allele frequency are dropped.
          type: number
          minimum: 0
          exclusiveMaximum: 0.5
          default: 0.01
        min_info: *min_info
        phenotypes:
          description: A table with IID, traits and covariates.
          type: string
        covariates:
          description: The covariates of every trait that does not list its own. PC{1:10} is ten.
          type: array
          items: {type: string}
          default: []
        covariates_file:
          description: A table with IID and covariates, where they are not in phenotypes.
          type: string
        id_column:
          description: The column of people's ids, where it has an unusual name.
          type: string
        categorical:
          description: Covariates whose numbers stand for categories.
          type: array
          items: {type: string}
          default: []
        quantitative:
          description: Traits and covariates whose numbers are all true values, and not codes.
          type: array
          items: {type: string}
          default: []
        missing:
          description: Further codes for a missing value, in traits and covariates.
          type: array
          items: {type: [string, boolean]}
          default: []
        kinship:
          description: One or more tables of related pairs. Without one, the genotypes are searched.
          type: array
          items: {type: string}
          default: []
        relatives:
          description: Whether to drop people until no two are related, or to keep everyone.
          type: string
          enum: [drop, keep]
          default: drop
        pcs:
          description: How many principal components to add. auto adds those that reflect ancestry.
          type: string
          default: auto
  panels:
    description: Prediction models, by name.
    type: object
    default: {}
    additionalProperties:
      type: object
      additionalProperties: false
      properties:
        weights:
          description: >-
            A FUSION .pos, a PredictDB or FOCUS .db, or a table. It may hold {tissue}, and tables
            may be many files, named with {gene}, {chrom} or *, or by their folder.
          type: string
        eqtls:
          description: >-
            In place of weights: every cis variant's test, as text or Parquet. It may hold {tissue}
            and {chrom}.
          type: string
        expression:
          description: >-
            In place of weights: a BED of molecular traits with a column for each donor. It may
            hold {tissue} and {chrom}.
          type: string
        genotypes:
          description: With expression, the donors' genotypes. It may hold {chrom}.
          type: string
        covariates:
          description: With expression, the donors' covariates. It may hold {tissue}.
          type: string
        build:
          description: With expression, the donors' build, if it is not the reference's.
          type: string
          enum: [GRCh37, GRCh38, hg19, hg38]
        samples:
          description: With expression, one or more files that list the donors to keep.
          type: array
          items: {type: string}
        exclude:
          description: With expression, one or more files that list donors to leave out.
          type: array
          items: {type: string}
        reference:
          description: The reference that is like the donors. The default is each trait's first.
          type: string
        weights_dir:
          description: The folder of a FUSION panel's .wgt.RDat files, if it is not beside the .pos.
          type: string
        scale:
          description: Whether weights are per copy of an allele, or on standardised genotypes.
          type: string
          enum: [per_allele, standardised, standardized]
        columns:
          description: The columns of a table that its header does not make plain.
          type: object
          additionalProperties: false
          properties:
            gene: {type: string, description: The gene.}
            model: {type: string, description: "The model, where a gene has several in a tissue."}
            symbol: {type: string, description: The gene's symbol.}
            tissue: {type: string, description: The tissue.}
            variant: {type: string, description: "An rsID, or an id such as 22:123:A:G."}
            chrom: {type: string, description: The variant's chromosome.}
            pos: {type: string, description: The variant's position.}
            effect_allele: {type: string, description: The allele that the weight is for.}
            other_allele: {type: string, description: The other allele.}
            frequency: {type: string, description: The effect allele's frequency.}
            weight: {type: string, description: The weight.}
            r2: {type: string, description: The model's cross-validated accuracy.}
            hsq: {type: string, description: The gene's cis-heritability.}
            n: {type: string, description: The number of donors.}
            z: {type: string, description: The z-score of an eQTL.}
            beta: {type: string, description: An eQTL's effect.}
            se: {type: string, description: Its standard error.}
            p: {type: string, description: Its p-value.}
            log10_p: {type: string, description: Minus log10 of its p-value.}
            info: {type: string, description: The imputation quality.}
            failed: {type: string, description: True where the test failed.}
            tss: {type: string, description: The transcription start of the gene.}
            alleles_effect_last: {type: string, description: "Both alleles in one cell or id, the effect allele last."}
            alleles_effect_first: {type: string, description: "The same, with the effect allele first."}
            t: {type: string, description: The t statistic.}
            chi_square: {type: string, description: A chi-square of one degree of freedom.}
            direction: {type: string, description: "The sign of the effect, as + and - or as a number."}
            score: {type: string, description: A score statistic.}
            variance: {type: string, description: The variance of the score.}
            test: {type: string, description: "The kind of test, of which only the additive is read."}
        n:
          description: The number of donors, where the file has none.
          type: number
          exclusiveMinimum: 1
        min_tested:
          description: The run stops if a smaller share of the panel's models can be tested.
          type: number
          minimum: 0
          maximum: 1
          default: 0.5
        tissue:
          description: The models' tissue, in place of the file's own or the panel's name.
          type: string
        modality:
          description: What the models predict, such as expression, splicing or protein.
          type: string
          default: expression
        gene_map:
          description: A table with model and gene, for models whose ids are not genes.
          type: string
        method:
          description: The FUSION method to use, in place of each model's best.
          type: string
        liftover:
          description: A chain file to the genotypes' build, for variants that have no rsID.
          type: string
  traits:
    description: The traits by name, or the path of a sheet with a row for each.
    type: object
    minProperties: 1
    additionalProperties:
      type: object
      additionalProperties: false
      properties:
        sumstats: &sumstats
          description: A file of GWAS summary statistics.
          type: string
        signals:
          description: Published lead variants or credible sets, in place of sumstats.
          type: string
        build:
          description: The genome build of signals, which must be that of genes.
          type: string
          enum: [GRCh37, GRCh38, hg19, hg38]
        gene_scores:
          description: The trait's PoPS scores (.preds), MAGMA results (.genes.out), or both.
          type: array
          items: {type: string}
        reference:
          description: >-
            The reference or cohort that gives LD. It may be left out when there is one. For a
            pooled meta-analysis, a list of them, or each with its share of the people.
          type: [string, array, object]
          minItems: 1
          minProperties: 1
          items: {type: string}
          additionalProperties: {type: number, exclusiveMinimum: 0}
        min_info: &gwas_min_info
          description: The GWAS's variants with a lower imputation quality are dropped. The default is 0.3.
          type: number
          minimum: 0
          maximum: 1
        n: &gwas_n
          description: The GWAS sample size, where the file has none.
          type: number
          exclusiveMinimum: 0
        liftover: &gwas_liftover
          description: A chain file to the genotypes' build, for variants that have no rsID.
          type: string
        columns: &gwas_columns
          description: The columns of sumstats that its header does not make plain.
          type: object
          additionalProperties: false
          properties:
            variant: {type: string, description: "An rsID, or an id such as 22:123:A:G."}
            chrom: {type: string, description: The chromosome.}
            pos: {type: string, description: The position.}
            effect_allele: {type: string, description: The allele that the effect is for.}
            other_allele: {type: string, description: The other allele.}
            z: {type: string, description: The signed z-score.}
            beta: {type: string, description: "The effect, or the log odds ratio."}
            se: {type: string, description: The standard error of beta or of the log odds ratio.}
            odds_ratio: {type: string, description: The odds ratio.}
            p: {type: string, description: The two-sided p-value.}
            log10_p: {type: string, description: Minus log10 of the p-value.}
            n: {type: string, description: The variant's sample size.}
            n_effective: {type: string, description: The variant's effective sample size.}
            n_effective_half: {type: string, description: Half of the effective sample size.}
            n_cases: {type: string, description: The variant's number of cases.}
            n_controls: {type: string, description: The variant's number of controls.}
            frequency: {type: string, description: The effect allele's frequency.}
            info: {type: string, description: The imputation quality.}
            failed: {type: string, description: True where the test failed.}
            alleles_effect_last: {type: string, description: "Both alleles in one cell or id, the effect allele last."}
            alleles_effect_first: {type: string, description: "The same, with the effect allele first."}
            t: {type: string, description: The t statistic.}
            chi_square: {type: string, description: A chi-square of one degree of freedom.}
            direction: {type: string, description: "The sign of the effect, as + and - or as a number."}
            score: {type: string, description: A score statistic.}
            variance: {type: string, description: The variance of the score.}
            test: {type: string, description: "The kind of test, of which only the additive is read."}
        studies:
          description: The trait's separate GWAS, to be meta-analysed, in place of sumstats.
          type: array
          minItems: 1
          items:
            type: object
            additionalProperties: false
            required: [sumstats]
            properties:
              sumstats: *sumstats
              name:
                description: The study's name in the results. The default is its file's.
                type: string
              reference:
                description: The reference of its population. The default is the trait's.
                type: string
              min_info: *gwas_min_info
              n: *gwas_n
              liftover: *gwas_liftover
              columns: *gwas_columns
        cohort:
          description: The cohort that holds this trait, in place of sumstats.
          type: string
        phenotype:
          description: The trait's column in the cohort's phenotypes. The default is its name.
          type: string
        covariates:
          description: The trait's covariates, in place of the cohort's.
          type: array
          items: {type: string}
        where:
          description: Keeps the people who have these values in these phenotype columns.
          type: object
          additionalProperties: {type: [string, boolean]}
        case:
          description: The value or values that mark a case.
          type: array
          items: {type: [string, boolean]}
        control:
          description: The value or values that mark a control. Other values are then missing.
          type: array
          items: {type: [string, boolean]}
        missing:
          description: Further codes for a missing value, in this trait's column alone.
          type: array
          items: {type: [string, boolean]}
        priors:
          description: An earlier run's priors.json, for the joint model to use in place of learning them.
          type: string
        tissue:
          description: The tissue that FOCUS prefers for each gene.
          type: string
        panels:
          description: The panels to test. The default is all.
          type: array
          minItems: 1
          items: {type: string}
  methods:
    description: The fine-mapping methods. TWAS always runs, and mfabio needs a binary cohort trait.
    type: array
    items: {type: string}
    default: [focus, mfabio, joint]
  fdr:
    description: The false discovery rate of calls.
    type: number
    exclusiveMinimum: 0
    exclusiveMaximum: 1
    default: 0.05
  focus:
    description: FOCUS's settings.
    type: object
    additionalProperties: false
    default: {}
    properties:
      models:
        description: Weigh one model per gene (best), or every gene-tissue pair (all).
        type: string
        enum: [best, all]
        default: best
      gwas_p:
        description: FOCUS runs in blocks that have a variant with a smaller p-value.
        type: number
        exclusiveMinimum: 0
        maximum: 1
        default: 5.0e-8
      max_causal:
        description: The most causal models in a block that has 20 models or more.
        type: integer
        minimum: 1
        maximum: 10
        default: 5
      prior:
        description: The prior probability that a model is causal.
        type: number
        exclusiveMinimum: 0
        exclusiveMaximum: 1
        default: 1.0e-3
      prior_variance:
        description: The prior variance of causal effects, on the scale of z.
        type: number
        exclusiveMinimum: 0
        default: 40
      level:
        description: The level of credible sets.
        type: number
        exclusiveMinimum: 0
        exclusiveMaximum: 1
        default: 0.9
      intercept:
        description: Whether to fit the pleiotropy intercept.
        type: boolean
        default: false
  fine_map_mhc:
    description: Whether to fine-map the MHC too. It always gets TWAS.
    type: boolean
    default: false
  jobs_per_step:
    description: Blocks are packed into at most this many jobs. 0 gives every block its own job.
    type: integer
    minimum: 0
    default: 64
