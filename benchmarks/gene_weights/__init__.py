"""Fits the gene step's weights on real loci, and reports on chromosomes left out."""
