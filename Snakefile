# twasflow: which gene, in which tissue, causes a trait.

import time

from twasflow.plan import launch

if not config:

    configfile: launch.default_config()


plan = launch.make_plan(config, workflow.configfiles)
STARTED = time.time()


include: "rules/common.smk"
include: "rules/genotypes.smk"
include: "rules/panels.smk"
include: "rules/windows.smk"
include: "rules/scores.smk"
include: "rules/twas.smk"
include: "rules/fine_mapping.smk"
include: "rules/tables.smk"
include: "rules/report.smk"


rule tables:
    input:
        all_tables,
    localrule: True


rule all:
    default_target: True
    input:
        all_tables,
        all_reports,
    localrule: True


onerror:
    launch.report_errors(LOGS, STARTED)
