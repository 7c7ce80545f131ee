# Folders, and the look-ups from a job's wildcards to its part of the plan.

import re
import sys

from twasflow.workflow.commands import files, settings, step
from twasflow.workflow.costs import Costs
from twasflow.workflow.keys import KEY_PATTERN
from twasflow.workflow.paths import Paths
from twasflow.workflow.resources import memory, minutes, scaled
from twasflow.workflow.stamps import Stamps

OUT = launch.nearby(plan.settings.outdir)
CACHE = launch.nearby(plan.settings.cachedir)
LOGS = f"{OUT}/logs"
BENCHMARKS = f"{OUT}/benchmarks"
CHROMOSOMES = plan.settings.chromosomes
PYTHON = sys.executable
paths = Paths(CACHE)
stamps = Stamps(plan)
costs = Costs(plan, stamps)


wildcard_constraints:
    genotypes=KEY_PATTERN,
    part=KEY_PATTERN,
    panel=KEY_PATTERN,
    fitting=KEY_PATTERN,
    gene_pack=r"\d+",
    design=KEY_PATTERN,
    study=KEY_PATTERN,
    analysis=KEY_PATTERN,
    trait="|".join(map(re.escape, plan.traits)),
    pack=r"\d+",
    options=KEY_PATTERN,
    priors=KEY_PATTERN,


def paths_at(wildcards, **keys):
    """The cache as one job sees it. What its wildcards leave open, such as packs, gives lists."""
    return paths.where(**plan.keys_for(dict(wildcards.items())) | keys)


def needs(*names, keys={}, **renamed):
    """A rule's inputs from the cache, by their names in workflow/paths.py."""
    return unpack(lambda wildcards: paths_at(wildcards, **keys).named(*names, **renamed))


rule stamp:
    """Note that an input file or a setting has changed."""
    output:
        stamp=paths.stamp,
    log:
        LOGS + "/stamp/{source}.{state}.log",
    benchmark:
        BENCHMARKS + "/stamp/{source}.{state}.tsv"
    wildcard_constraints:
        source="[^/]+",
        state="[0-9a-f]+",
    localrule: True
    resources:
        mem_mb=scaled(100, 0),
        runtime=scaled(5, 0),
    params:
        files=files,
        settings=lambda w: settings(),
    shell:
        step("stamp")
