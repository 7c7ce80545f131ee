"""What the joint model must achieve, alone and against a release on the same data."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
from scipy.stats import binom

from benchmarks.calibration.scenarios import SCENARIOS
from benchmarks.calibration.scoring import COUNTS, FDR
from benchmarks.programs import CURRENT, RELEASE

# A share below the first means that calls are being withheld.
POOLED_FALSE_SHARE = (0.02, 0.06)
BLOCKS_PER_NULL_CALL = 500
# Genes found at a true 5% in the realistic scenarios, over release 0.2.0's. Pairs need 1.
GAIN = {"eqtls": 1.3, "expression": 1.3, "weights": 1.0, "bare": 1.0}
# The power that may be lost in one of the paper's scenarios: at a true 5%, and at q <= 0.05.
LOSS = {"found_at_true_fdr": 0.05, "true_calls": 0.10}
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
    joint = joint.assign(true_calls=joint["calls"] - joint["false_calls"])
    # The release takes only weights, and makes no use of what a bare table lacks.
    release = joint[(joint["program"] == RELEASE) & (joint["form"] == "weights")]
    for (form, level), ours in joint[joint["program"] == CURRENT].groupby(["form", "level"]):
        case = f"{level}, {form}"
        ours = ours.set_index("scenario")
        yield from _false_calls(ours, case, blocks)
        theirs = release[release["level"] == level].set_index("scenario")
        both = ours.index.intersection(theirs.index)
        gain = GAIN[form] if level == "genes" else 1.0
        yield from _gain(ours.loc[both], theirs.loc[both], case, gain)
        if level == "genes":
            yield from _loss(ours.loc[both], theirs.loc[both], case)
            yield from _small_reference(ours["calls"], case)


def _false_calls(ours: pd.DataFrame, case: str, blocks: int) -> Iterator[Verdict]:
    calls, false = ours[["calls", "false_calls"]].sum()
    least, most = POOLED_FALSE_SHARE
    met = calls > 0 and least * calls <= false <= most * calls
    measured = f"{false / max(calls, 1):.3f} ({false} of {calls})"
    yield Verdict("pooled false share", case, measured, f"{least} to {most}", met)
    for name, (calls, false) in ours[["calls", "false_calls"]].iterrows():
        if SCENARIOS[name].is_null:
            target, bound = "calls with no causal gene", blocks // BLOCKS_PER_NULL_CALL
        else:
            target, bound = "false calls within the binomial 99% bound", most_false(calls)
        measured = f"{false} of {calls}"
        yield Verdict(target, f"{name}, {case}", measured, f"at most {bound}", false <= bound)


def _gain(ours: pd.DataFrame, theirs: pd.DataFrame, case: str, gain: float) -> Iterator[Verdict]:
    realistic = ours["family"] == "realistic"
    if realistic.any():
        found, before = (
            t.loc[realistic, COUNTS].sum()["found_at_true_fdr"] for t in (ours, theirs)
        )
        target = "found at a true 5% over the release's, in the realistic scenarios"
        measured = f"{found / max(before, 1):.2f} ({found} and {before})"
        yield Verdict(target, case, measured, f"at least {gain}", found >= gain * before)


def _loss(ours: pd.DataFrame, theirs: pd.DataFrame, case: str) -> Iterator[Verdict]:
    for name in ours.index[(ours["family"] == "paper") & (ours["causal_with_model"] > 0)]:
        for (measure, loss), where in zip(LOSS.items(), ("a true 5%", "q ≤ 0.05"), strict=True):
            change = ours.at[name, measure] - theirs.at[name, measure]
            change /= ours.at[name, "causal_with_model"]
            target = f"power at {where}, less the release's"
            required = f"at least {-loss}"
            yield Verdict(target, f"{name}, {case}", f"{change:+.3f}", required, change >= -loss)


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
