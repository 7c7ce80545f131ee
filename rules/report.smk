# The report of each trait, and the index over traits.


def all_reports(wildcards):
    return []
