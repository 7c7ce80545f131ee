# The demo. `twasflow demo DIR` simulates these files, and runs this config in DIR.

chromosomes: [21, 22]
genes: data/genes.tsv
coding: data/coding.tsv  # protein-altering variants, and their genes

references:
  reference:
    genotypes: data/reference
    build: GRCh37
    blocks: data/blocks.bed

cohorts:
  biobank:
    genotypes: data/biobank
    build: GRCh37
    blocks: data/blocks.bed
    phenotypes: data/phenotypes.tsv
    covariates: [age, sex]

panels:
  eqtl:
    weights: data/weights.tsv  # blood and liver, as published weights would come
  own:  # a third tissue, trained here from the donors' expression and genotypes
    expression: data/expression/{tissue}.bed
    genotypes: data/donors

traits:
  cholesterol:  # summary statistics, with LD from the reference
    sumstats: data/cholesterol.tsv
    reference: reference
  disease:  # a binary trait of the cohort
    cohort: biobank
