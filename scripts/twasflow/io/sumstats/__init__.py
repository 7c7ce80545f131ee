"""GWAS summary statistics."""
