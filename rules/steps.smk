# A rule for each step. What a step reads and makes is declared in twasflow/workflow/steps/.


for step in plan.steps:
    # Every cluster job reads this file too, and may not have declared the job that it is to run.
    if workflow.is_main_process and step.name not in plan.jobs:
        continue
    parts = RuleParts(plan, step)
    if "record" in parts.outputs:
        # The job reads the last run's, for what that run wrote.
        parts.outputs["record"] = update(parts.outputs["record"])

    rule:
        name:
            step.name
        input:
            parts.inputs,
        output:
            **parts.outputs,
        log:
            f"{LOGS}/{parts.log_name}.log",
        benchmark:
            f"{OUT}/benchmarks/{parts.log_name}.tsv"
        wildcard_constraints:
            job=parts.job_pattern,
            pack=r"\d+",
        priority: step.priority
        localrule: step.local
        resources:
            mem_mb=parts.request("mb"),
            runtime=parts.request("minutes"),
        params:
            step=step.module,
            options=parts.words,
            python=parts.python,
        shell:
            COMMAND

    internals.describe_rule(workflow, step.name, step.declare.__doc__)


rule stamp:
    """Note that an input file or a setting has changed. It starts no process."""
    output:
        touch(os.path.join(stamp_folder(plan.places["cache"]), "{state,[0-9a-f.]+}.stamp")),
    localrule: True
