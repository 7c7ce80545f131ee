"""A trait's tables, from the results of its blocks."""
