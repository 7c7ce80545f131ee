"""TWAS and the fine-mapping methods, over packs of blocks."""

from dataclasses import dataclass, field, replace
from functools import cache

from twasflow.methods.protocol import find_method
from twasflow.settings import Trait
from twasflow.workflow import costs
from twasflow.workflow.step import Input, Job, Options, Step, step
from twasflow.workflow.steps.scores import Scoring
from twasflow.workflow.steps.windows import Design


@dataclass
class Analysis:
    """A trait's z-scores in a design, with its jobs as they are declared."""

    trait: Trait
    design: Design
    study: Scoring
    # Only a cohort's trait is linearised.
    linearised: Job = field(init=False)
    twas: Job = field(init=False)
    # By method.
    fits: dict[str, Job] = field(default_factory=dict)
    learned: dict[str, Job] = field(default_factory=dict)

    def loci(self, linearised_at: str) -> Options:
        """What makes a pack's loci."""
        if self.study.is_cohort:
            own = {"linearised": self.linearised.outputs[f"{linearised_at}_scores"]}
        else:
            own = {"sampling": self.study.job.sampling}
        return {
            **self.design.pack,
            "tissues": self.design.windows.tissues,
            "z": self.study.job.z,
            "in_sample": self.study.is_cohort,
            **own,
        }


@step(costs.linearise, "null_scores.{pack}.rec fitted_scores.{pack}.rec")
def linearise(design: Design, gwas: Job, null_model: Job) -> Options:
    """Turn a cohort trait's likelihood into z-scores and LD, window by window."""
    of_people = {"outcome": null_model.outcome, "null": null_model.null}
    return design.pack | of_people | {"z": gwas.z, "information": gwas.information}


@step(costs.from_ld, "twas.{pack}.rec backgrounds.{pack}.rec imputations.{pack}.rec")
def twas(analysis: Analysis) -> Options:
    """Check z-scores against the LD, impute the missing, and test each model."""
    return analysis.loci("null")


@step(costs.fit, "fits.{pack}.rec")
def fit(analysis: Analysis, name: str, options: Options, fine_map_mhc: bool) -> Options:
    """Fit the method to each locus of a pack."""
    method, tested = find_method(name), analysis.twas
    return {
        "method": name,
        "options": options,
        "constants": method.constants,
        "fine_map_mhc": fine_map_mhc,
        **analysis.loci(method.linearised_at),
        "twas": tested.twas,
        "imputations": tested.imputations,
        "backgrounds": tested.backgrounds.of_all_packs() if method.needs_background else None,
    }


@step(costs.by_input(mb=(1000, 4), minutes=(15, 0.05)), "posteriors.rec priors.json")
def learn(analysis: Analysis, name: str, options: Options) -> Options:
    """Learn the method's priors from all blocks, and apply them."""
    given = analysis.trait.priors
    takes_them = getattr(find_method(name), "priors_file", None) == "priors.json"
    return {
        "method": name,
        "options": options,
        "given": Input("priors", given) if given and takes_them else None,
        "fits": analysis.fits[name].fits.of_all_packs(),
        "tissues": analysis.design.windows.tissues,
    }


@cache
def steps_of(method: str) -> tuple[Step, Step]:
    """Each method has a rule of its own name, and one more in which to learn its priors."""
    return replace(fit, name=method), replace(learn, name=f"{method}_priors")
