# twasflow: which gene, in which tissue, causes a trait.

import gc

from twasflow.workflow import closing, internals, launch, preflight

# The job graph is millions of small objects, all of which stay.
gc.set_threshold(100_000)

if not workflow.configfiles and "traits" not in config:

    configfile: launch.default_config()


plan = launch.make_plan(config, workflow.configfiles, workflow.is_main_process)


include: "rules/common.smk"
include: "rules/stamps.smk"
include: "rules/genotypes.smk"
include: "rules/panels.smk"
include: "rules/windows.smk"
include: "rules/structure.smk"
include: "rules/scores.smk"
include: "rules/twas.smk"
include: "rules/fine_mapping.smk"
include: "rules/tables.smk"
include: "rules/genes.smk"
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


# Every cluster job reads this file too.
if workflow.is_main_process:
    internals.clear_dead_locks()
    # An error in an input function comes with a traceback, so their reading is done first.
    with launch.plain_errors():
        all_tables(None)
        refuse_overwriting(plan, stamps)


onstart:
    internals.claim_locks(workflow)
    closing.mark_start(LOGS)
    internals.drop_default_rate_limit(workflow)
    preflight.check_before(plan, stamps, internals.will_keep_going(workflow))


onsuccess:
    closing.remove_outdated_index(OUT, stamps.summaries())
    closing.remove_partial_files(plan.settings, LOGS)
    logger.info(closing.summary(plan.settings), extra={"closing": True})


onerror:
    closing.remove_partial_files(plan.settings, LOGS)
    closing.report_failures(LOGS)
