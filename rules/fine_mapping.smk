# Each method has a rule of its name over packs of blocks, and one more if it learns priors.


for method in plan.settings.methods:

    rule:
        """Fit the method to each locus of a pack."""
        name:
            method
        input:
            loci(find_method(method).linearised_at),
            backgrounds(method),
            **paths.named("twas", "imputations"),
        output:
            fits=paths.where(method=method).fits,
        log:
            LOGS / method / "{analysis}.{options}.{pack}.log",
        benchmark:
            BENCHMARKS / method / "{analysis}.{options}.{pack}.tsv"
        resources:
            mem_mb=memory(costs.fit),
            runtime=minutes(costs.fit),
        params:
            files=files,
            settings=fit_settings(method),
        shell:
            step("fit")

    if issubclass(find_method(method), LearningMethod):

        rule:
            """Learn the method's priors from all blocks, and apply them."""
            name:
                f"{method}_priors"
            input:
                needs("fits", "tissues", keys={"method": method}),
            output:
                **paths.where(method=method).named("posteriors", "priors"),
            log:
                LOGS / f"{method}_priors" / "{analysis}.{options}.{priors}.log",
            benchmark:
                BENCHMARKS / f"{method}_priors" / "{analysis}.{options}.{priors}.tsv"
            resources:
                mem_mb=scaled(1000, 4),
                runtime=scaled(15, 0.05),
            params:
                files=files,
                settings=learn_settings(method),
            shell:
                step("learn")
