"""Genotypes in PLINK 1, PLINK 2, VCF, BCF and BGEN. Importing this loads no table library."""

from twasflow.io.genotypes.files import genotype_files
from twasflow.io.genotypes.reader import Genotypes

__all__ = ["Genotypes", "genotype_files"]
