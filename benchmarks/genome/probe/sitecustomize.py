"""Make every Python process note its CPU time and peak memory as it ends.

Snakemake's own benchmark files poll, and so miss the end of each job.
"""

import atexit
import os
import sys
import time


def _note() -> None:
    words = sys.orig_argv
    if "twasflow.steps" not in words:
        return
    # Unlike ru_maxrss, this does not start from the parent's size.
    with open("/proc/self/status") as status:
        peak_mb = next(int(line.split()[1]) / 1024 for line in status if line.startswith("VmHWM"))
    with open(os.environ["TWASFLOW_BENCHMARK_NOTES"], "a") as notes:
        notes.write(f"{words[words.index('twasflow.steps') + 1]} {time.process_time()} {peak_mb}\n")


atexit.register(_note)
