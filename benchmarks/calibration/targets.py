"""What the joint model must achieve in the simulations."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
from scipy.stats import binom

from benchmarks.calibration.scenarios import SCENARIOS
from benchmarks.calibration.scoring import FDR

# A share below the first means that calls are being withheld.
POOLED_FALSE_SHARE = (0.02, 0.06)
BLOCKS_PER_NULL_CALL = 500
SMALL_REFERENCE_KEEPS = 0.5


@dataclass(frozen=True)
class Verdict:
    target: str
    case: str
    measured: str
    required: str
    met: bool


def most_false(calls: int) -> int:
    """The binomial 99% bound."""
    return int(binom.ppf(0.99, calls, FDR))


def scorable(scores: pd.DataFrame) -> pd.DataFrame:
    """No pair can be right where the causal tissue is not measured."""
    measured = [SCENARIOS[name].measures_causal_tissues for name in scores["scenario"]]
    return scores[(scores["level"] == "genes") | pd.Series(measured, scores.index, bool)]


def judge(scores: pd.DataFrame, blocks: int) -> Iterator[Verdict]:
    joint = scorable(scores[scores["method"] == "joint"])
    for (form, level), own in joint.groupby(["form", "level"]):
        case, by_scenario = f"{level}, {form}", own.set_index("scenario")
        yield from _false_calls(by_scenario, case, blocks)
        if level == "genes":
            yield from _small_reference(by_scenario["calls"], case)


def _false_calls(scores: pd.DataFrame, case: str, blocks: int) -> Iterator[Verdict]:
    calls, false = scores[["calls", "false_calls"]].sum()
    least, most = POOLED_FALSE_SHARE
    met = calls > 0 and least * calls <= false <= most * calls
    measured = f"{false / max(calls, 1):.3f} ({false} of {calls})"
    yield Verdict("pooled false share", case, measured, f"{least} to {most}", met)
    for name, (calls, false) in scores[["calls", "false_calls"]].iterrows():
        if SCENARIOS[name].is_null:
            target, bound = "calls with no causal gene", blocks // BLOCKS_PER_NULL_CALL
        else:
            target, bound = "false calls within the binomial 99% bound", most_false(calls)
        measured = f"{false} of {calls}"
        yield Verdict(target, f"{name}, {case}", measured, f"at most {bound}", false <= bound)


def _small_reference(calls: pd.Series, case: str) -> Iterator[Verdict]:
    if {"reference_100", "modelled_genes"} <= set(calls.index):
        small, large = calls["reference_100"], calls["modelled_genes"]
        yield Verdict(
            "calls with a reference of 100 people, of those with 500",
            case,
            f"{small} of {large}",
            f"at least {SMALL_REFERENCE_KEEPS:.0%}",
            small >= SMALL_REFERENCE_KEEPS * large,
        )
