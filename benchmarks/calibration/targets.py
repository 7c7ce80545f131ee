"""What the joint model must achieve, and the papers' results that the other methods should."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from scipy.stats import binom

from benchmarks.calibration.scoring import FDR, METHODS, RunScore, pool, ratio, standard_error

POOLED_FALSE_SHARE = 0.06
POOLED_GAIN = 1.10
# The power for genes of a prototype of the joint model, on scenarios like these. The harder ones,
# with genes in clusters, are held to the same figures.
PROTOTYPE_POWER = {
    "baseline": {"cohort": 0.90, "sumstats": 0.89},
    "cases_1_50": {"cohort": 0.74, "sumstats": 0.72},
    "dense_pleiotropy": {"cohort": 0.77, "sumstats": 0.81},
    "direct_variants": {"cohort": 0.84, "sumstats": 0.82},
}
PROTOTYPE_POWER |= {
    f"scattered_{short}": power
    for short, power in zip(
        ("baseline", "1_50", "dense", "direct"), PROTOTYPE_POWER.values(), strict=True
    )
}
POWER_MARGIN = 0.06
# Mancuso et al. 2019, and how near to them counts as reproduced.
FOCUS_COVERAGE, COVERAGE_MARGIN = 0.83, 0.05
FOCUS_SET_SIZE, SET_SIZE_MARGIN = 4.4, 1.0
FOCUS_NULL_IN_SET = 0.99


@dataclass(frozen=True)
class Verdict:
    target: str
    case: str
    measured: str
    required: str
    met: bool


def judge(runs: Sequence[RunScore]) -> list[Verdict]:
    checks = (_false_share, _power, _against_other_methods, _papers)
    return [verdict for check in checks for verdict in check(runs)]


def counts_for(run: RunScore, level: str) -> bool:
    """No pair can be right where the causal tissue is not measured."""
    return level == "genes" or run.scenario.measures_causal_tissues


def _case(run: RunScore) -> str:
    return f"{run.scenario.name}, {run.mode}"


def _no_calls(target: str, run: RunScore, method: str) -> Verdict:
    genes, pairs = (run.tallies[method, level].calls[0] for level in ("genes", "pairs"))
    return Verdict(target, _case(run), f"{genes} genes, {pairs} pairs", "none", genes + pairs == 0)


def _false_share(runs: Sequence[RunScore]) -> Iterator[Verdict]:
    for level in ("genes", "pairs"):
        counted = [run for run in runs if counts_for(run, level)]
        if not counted:
            continue
        pooled = pool(run.tallies["joint", level] for run in counted)
        yield Verdict(
            f"joint: pooled false share of {level}",
            "pooled",
            f"{pooled.false_share[0]:.3f}",
            f"at most {POOLED_FALSE_SHARE}",
            pooled.false_calls[0] <= POOLED_FALSE_SHARE * pooled.calls[0],
        )
        for run in counted:
            if not run.scenario.is_null:
                tally = run.tallies["joint", level]
                calls, false = tally.calls[0], tally.false_calls[0]
                bound = int(binom.ppf(0.99, calls, FDR))
                target = f"joint: false {level} within the binomial 99% bound"
                yield Verdict(
                    target, _case(run), f"{false} of {calls}", f"at most {bound}", false <= bound
                )
    for run in runs:
        if run.scenario.is_null:
            yield _no_calls("joint: no calls under the null", run, "joint")


def _power(runs: Sequence[RunScore]) -> Iterator[Verdict]:
    for run in runs:
        if run.scenario.name in PROTOTYPE_POWER:
            least = PROTOTYPE_POWER[run.scenario.name][run.mode] - POWER_MARGIN
            power = run.tallies["joint", "genes"].power[0]
            target = "joint: power for genes"
            yield Verdict(
                target, _case(run), f"{power:.3f}", f"at least {least:.2f}", power >= least
            )


def _against_other_methods(runs: Sequence[RunScore]) -> Iterator[Verdict]:
    for other in ("focus", "mfabio"):
        both = [run for run in runs if other in METHODS[run.mode] and not run.scenario.is_null]
        for run in both:
            ours, theirs = (run.tallies[method, "genes"] for method in ("joint", other))
            lead = ours.power_at_true_fdr - theirs.power_at_true_fdr
            least = -2 * standard_error(lead)
            target = f"joint: power at a true FDR of 5%, less that of {other}"
            yield Verdict(
                target, _case(run), f"{lead[0]:+.3f}", f"at least {least:+.3f}", lead[0] >= least
            )
        if both:
            ours, theirs = (
                pool(run.tallies[method, "genes"] for run in both) for method in ("joint", other)
            )
            gain = ratio(ours.found_at_true_fdr, theirs.found_at_true_fdr)
            yield Verdict(
                f"joint: genes at a true FDR of 5%, over those of {other}",
                "pooled",
                f"{gain[0]:.2f} ± {standard_error(gain):.2f}",
                f"at least {POOLED_GAIN:.2f}",
                ours.found_at_true_fdr[0] >= POOLED_GAIN * theirs.found_at_true_fdr[0],
            )


def _papers(runs: Sequence[RunScore]) -> Iterator[Verdict]:
    for run in runs:
        sets = run.focus_sets
        if run.scenario.name in ("baseline", "ridge_models"):
            for what, value, published, margin in (
                ("causal genes in 90% sets", sets.coverage, FOCUS_COVERAGE, COVERAGE_MARGIN),
                ("genes in a set", sets.genes_per_set, FOCUS_SET_SIZE, SET_SIZE_MARGIN),
            ):
                yield Verdict(
                    f"FOCUS paper: {what}",
                    _case(run),
                    f"{value:.2f}",
                    f"{published} ± {margin}",
                    abs(value - published) <= margin,
                )
        if run.scenario.is_null:
            yield Verdict(
                "FOCUS paper: null blocks whose set holds the null model",
                _case(run),
                f"{sets.null_in_set:.3f}",
                f"over {FOCUS_NULL_IN_SET}",
                sets.null_in_set > FOCUS_NULL_IN_SET,
            )
        if run.scenario.is_null and run.mode == "cohort":
            yield _no_calls("mFABIO paper: no calls under the null", run, "mfabio")
        if run.scenario.name in ("baseline", "scattered_baseline") and run.mode == "cohort":
            for level in ("genes", "pairs"):
                mfabio = run.tallies["mfabio", level].power_at_true_fdr[0]
                for where, tally in (
                    ("in every block", run.tallies["focus", level]),
                    ("at GWAS hits", run.focus_at_hits[level]),
                ):
                    focus = tally.power_at_true_fdr[0]
                    target = f"mFABIO paper: more {level} at a true FDR of 5% than FOCUS {where}"
                    yield Verdict(
                        target, _case(run), f"{mfabio:.3f}", f"over {focus:.3f}", mfabio > focus
                    )
