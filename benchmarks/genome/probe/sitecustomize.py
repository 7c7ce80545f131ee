"""Make every Python process note its CPU time and peak memory as it ends.

Snakemake's own benchmark files poll, and so miss the end of each job.
"""

import atexit
import os
import sys
import time


def _note() -> None:
    words = sys.orig_argv
    if "twasflow.workflow.jobs" not in words:
        return
    # Unlike ru_maxrss, this does not start from the parent's size.
    with open("/proc/self/status") as status:
        peak_mb = next(int(line.split()[1]) / 1024 for line in status if line.startswith("VmHWM"))
    job = words[words.index("twasflow.workflow.jobs") + 1]
    if job == "fit":
        # Every method shares this job. Its log lies in a folder of the method's name.
        job = os.path.basename(os.path.dirname(words[-1]))
    with open(os.environ["TWASFLOW_BENCHMARK_NOTES"], "a") as notes:
        notes.write(f"{job} {time.process_time()} {peak_mb}\n")


atexit.register(_note)
