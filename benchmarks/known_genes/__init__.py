"""Scores the methods on real loci whose causal gene is known."""
