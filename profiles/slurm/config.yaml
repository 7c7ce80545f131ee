# snakemake --profile slurm. Each rule computes its own memory and time.
executor: slurm
jobs: 100  # queued or running at once
retries: 2  # each doubles the job's memory and time
latency-wait: 60  # seconds for a shared file system to show a new file
local-cores: 2  # for the small jobs that stay on the login node

# Where your cluster has no defaults for these:
# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition
