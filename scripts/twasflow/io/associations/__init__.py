"""Tables of association tests: what the readers of GWAS and of QTL studies share."""
