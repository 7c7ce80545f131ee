"""How a verdict on a sample is kept from being a false alarm."""

from collections.abc import Callable
from typing import TypeVar

from twasflow.errors import InputError
from twasflow.workflow.check.genotypes import Extent, Survey
from twasflow.workflow.check.report import CheckReport

Result = TypeVar("Result")


def confirmed(on_sample: Callable[[], Result], on_whole: Callable[[], Result]) -> Result:
    """A fault in a sample counts only if the whole input has it too."""
    try:
        return on_sample()
    except InputError:
        return on_whole()


def compare_with_genotypes(
    on_sample: Callable[[], list[str]],
    on_whole: Callable[[], list[str]],
    survey: Survey,
    report: CheckReport,
) -> bool:
    """Report a comparison's notes, or its fault as firmly as the survey allows. False if faulty."""
    try:
        if survey.extent is Extent.FRAGMENT or on_sample is on_whole:
            report.note(*on_sample())
        else:
            report.note(*confirmed(on_sample, on_whole))
    except InputError as error:
        if survey.extent is Extent.ALL:
            report.problem(str(error))
        elif survey.extent is Extent.SOME_CHROMOSOMES:
            report.warn(f"On chromosome {', '.join(survey.chromosomes)} alone: {error}")
        else:
            report.note("too little of the genotypes was read to judge the overlap")
        return False
    return True
