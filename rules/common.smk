# Folders, and the look-ups from a job's wildcards to its part of the plan.

import re
import sys

from twasflow.workflow.commands import files, settings, step
from twasflow.workflow.costs import Costs
from twasflow.workflow.graph import JOINT_ROUNDS
from twasflow.workflow.keys import KEY_PATTERN
from twasflow.workflow.resources import memory, minutes, scaled
from twasflow.workflow.stamps import Stamps

OUT = launch.nearby(plan.settings.outdir)
CACHE = launch.nearby(plan.settings.cachedir)
LOGS = f"{OUT}/logs"
BENCHMARKS = f"{OUT}/benchmarks"
CHROMOSOMES = plan.settings.chromosomes
PYTHON = sys.executable
stamps = Stamps(plan)
costs = Costs(plan, stamps)


wildcard_constraints:
    genotypes=KEY_PATTERN,
    part=KEY_PATTERN,
    panel=KEY_PATTERN,
    design=KEY_PATTERN,
    study=KEY_PATTERN,
    analysis=KEY_PATTERN,
    trait="|".join(map(re.escape, plan.traits)),
    pack=r"\d+",
    round=r"\d+",


def of_genotypes(genotypes, name):
    return f"{CACHE}/genotypes/{genotypes.key}/{name}"


def of_panels(genotypes, panels, name):
    return [f"{CACHE}/aligned/{genotypes.key}/{panel}/{name}" for panel in panels]


def of_design(design, name):
    return f"{CACHE}/designs/{design.key}/{name}"


def of_study(study, name):
    return f"{CACHE}/{'cohorts' if study.is_cohort else 'sumstats'}/{study.key}/{name}"


def of_packs(analysis, name):
    packs = range(analysis.design.n_packs)
    return [f"{CACHE}/traits/{analysis.key}/{name.format(pack=pack)}" for pack in packs]


def pack_ld(wildcards):
    design = plan.analyses[wildcards.analysis].design
    return {
        "windows": of_design(design, f"ld/{wildcards.pack}.windows.npy"),
        "ld": of_design(design, f"ld/{wildcards.pack}.ld.npy"),
    }


rule stamp:
    """Note that an input file or a setting has changed."""
    output:
        stamp=CACHE + "/stamps/{source,[^/]+}/{state,[0-9a-f]+}",
    log:
        LOGS + "/stamp/{source}.{state}.log",
    benchmark:
        BENCHMARKS + "/stamp/{source}.{state}.tsv"
    localrule: True
    resources:
        mem_mb=scaled(100, 0),
        runtime=scaled(5, 0),
    params:
        files=files,
        settings=lambda w: settings(),
    shell:
        step("stamp")
