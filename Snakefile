# twasflow: which gene, in which tissue, causes a trait.

import atexit
import gc
import os
import sys

# The libraries and the job graph are millions of small objects, all of which stay.
gc.set_threshold(100_000)
atexit.register(gc.freeze)

from twasflow.workflow import closing, internals, launch, preflight
from twasflow.workflow.inputs import refuse_overwriting
from twasflow.workflow.options import as_words
from twasflow.workflow.rules import COMMAND, KEEP_MEMORY, RuleParts, prepare_jobs, wanted_files
from twasflow.workflow.step import stamp_folder

os.environ.update(KEEP_MEMORY)

if not workflow.configfiles and "traits" not in config:

    configfile: launch.default_config()


plan = launch.make_plan(config, workflow.configfiles, workflow.is_main_process)
OUT = plan.places["outdir"]
LOGS = f"{OUT}/logs"

# Every cluster job reads this file too, but needs only its own rule.
targets = {}
if workflow.is_main_process:
    internals.clear_dead_locks()
    with launch.plain_errors():
        refuse_overwriting(plan)
        targets["tables"] = wanted_files(plan, with_reports=False)
        targets["all"] = wanted_files(plan, with_reports=True)


include: "rules/steps.smk"


for target, files in targets.items():
    if plan.settings.refused_traits:

        rule:
            """Finish the other traits, as --keep-going asks. Then name those left out, and fail."""
            name:
                target
            default_target: target == "all"
            input:
                files,
            log:
                f"{LOGS}/refuse/{target}.log",
            localrule: True
            params:
                python=sys.executable,
                step="refuse",
                options=lambda _: as_words({"problems": plan.settings.refused_traits}),
            shell:
                COMMAND

    else:

        rule:
            name:
                target
            default_target: target == "all"
            input:
                files,
            localrule: True


onstart:
    internals.claim_locks(workflow)
    closing.mark_start(LOGS)
    internals.drop_default_rate_limit(workflow)
    preflight.check_before(plan, internals.will_keep_going(workflow))
    with launch.plain_errors():
        prepare_jobs(plan)


onsuccess:
    closing.report_warnings(plan, LOGS)
    closing.remove_outdated_index(plan)
    closing.remove_partial_files(plan.settings, LOGS)
    logger.info(closing.summary(plan.settings), extra={"closing": True})


onerror:
    closing.remove_partial_files(plan.settings, LOGS)
    closing.report_warnings(plan, LOGS)
    closing.report_failures(LOGS)
