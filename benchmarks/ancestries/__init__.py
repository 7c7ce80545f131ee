"""Meta-analyses of three ancestries, simulated on real haplotypes."""
