"""Variants, alleles, genes, blocks, windows and packs."""
