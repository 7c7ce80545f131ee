# Snakemake reads this in every run. Options on the command line win over it.
logger: twasflow  # leaves the long command lines out of errors
scheduler: greedy  # the default scheduler is slow on thousands of jobs
rerun-incomplete: true  # a killed run goes on where it stopped
