"""FOCUS's speed beside pyfocus's, and the bounded search's error against exact answers.

python -m benchmarks.focus_kernel speed --pyfocus CHECKOUT_OF_BOGDANLAB_FOCUS
python -m benchmarks.focus_kernel accuracy --models 56 --seeds 50
python -m benchmarks.focus_kernel accuracy --models 12 --copies 49 --seeds 10
"""

import argparse
import itertools
import math
import resource
import runpy
import sys
import time
import types
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from tests.focus_blocks import KINDS, hard_block
from tests.focus_reference import largest_error, posterior_of_copies
from twasflow.methods.focus import fine_map, posterior

PRIOR, PRIOR_VARIANCE = 1e-3, 40.0
PRIORS = {"prior": PRIOR, "prior_variance": PRIOR_VARIANCE}


def cpu_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    start = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - start) / repeats


def fit_seconds(block: tuple, max_causal: int, repeats: int = 1) -> float:
    work = partial(fine_map, *block, max_causal=max_causal, level=0.9, seed=0, **PRIORS)
    return cpu_seconds(work, repeats)


def first_models(kind: str, seed: int, n_models: int) -> tuple:
    z, correlation, genes = hard_block(kind, seed, n_models + 3)
    return z[:n_models], correlation[:n_models, :n_models], genes[:n_models]


def beside_pyfocus(checkout: Path) -> None:
    # Its Bayes factor uses nothing of its package, whose import needs a database library.
    sys.modules["pyfocus"] = types.ModuleType("pyfocus")
    bayes_factor = runpy.run_path(str(checkout / "pyfocus" / "finemap.py"))["bayes_factor"]
    print("models  max_causal  sets  pyfocus us/set  twasflow us/set  ratio")
    for n_models, max_causal in [(25, 3), (25, 5), (40, 5), (60, 5), (300, 3)]:
        block = first_models("several", 1, n_models)
        n_sets = sum(math.comb(n_models, size) for size in range(1, max_causal + 1))
        sets = list(itertools.islice(itertools.combinations(range(n_models), max_causal), 20_000))
        start = time.process_time()
        for members in sets:
            bayes_factor(block[0], members, block[1], PRIOR_VARIANCE, PRIOR)
        theirs = (time.process_time() - start) / len(sets) * 1e6
        work = partial(posterior, *block, largest_set=max_causal, **PRIORS)
        ours = cpu_seconds(work, 1 + 500_000 // n_sets) / n_sets * 1e6
        print(n_models, max_causal, n_sets, f"{theirs:.1f} {ours:.3f} {theirs / ours:.0f}")


def speed(checkout: Path) -> None:
    beside_pyfocus(checkout)
    milliseconds = 1e3 * fit_seconds(first_models("several", 1, 25), 3, repeats=200)
    print(f"25 models, max_causal 3: {milliseconds:.2f} ms")
    kinds = itertools.cycle(["several", "strong", "masked", "null", "crowded"])
    sizes = np.linspace(15, 300, 300).astype(int)
    seconds = sum(fit_seconds(first_models(next(kinds), *at), 5) for at in enumerate(sizes))
    print(f"300 blocks of 15 to 300 models, max_causal 5: {seconds:.1f} s")
    for kind in KINDS:
        block = hard_block(kind, 1, 1323)
        print(f"{len(block[0])} models, {kind}: {fit_seconds(block, 5):.1f} s", flush=True)
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


def accuracy(n_models: int, copies: int, seeds: range) -> None:
    for kind in KINDS:
        errors = []
        for seed in seeds:
            z, correlation, genes = hard_block(kind, seed, n_models)
            if copies > 1:
                exact = posterior_of_copies(z, correlation, copies, 5, **PRIORS)
                genes = np.repeat(np.arange(len(z)), copies)
                z, correlation = z[genes], correlation[np.ix_(genes, genes)]
            else:
                full = posterior(z, correlation, genes, largest_set=5, most_listed=np.inf, **PRIORS)
                exact = full.pip, full.gene_pip, full.null
            found = posterior(z, correlation, genes, largest_set=5, most_listed=0, **PRIORS)
            errors.append(largest_error(found, exact))
        print(f"{kind:15} largest {max(errors):.4f}  mean {np.mean(errors):.4f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("speed").add_argument("--pyfocus", type=Path, required=True)
    sweep = commands.add_parser("accuracy")
    sweep.add_argument("--models", type=int, default=56)
    sweep.add_argument("--copies", type=int, default=1, help="identical tissues of each model")
    sweep.add_argument("--seeds", type=int, default=50)
    sweep.add_argument("--first-seed", type=int, default=1000)
    options = parser.parse_args()
    if options.command == "speed":
        speed(options.pyfocus)
    else:
        first = options.first_seed
        accuracy(options.models, options.copies, range(first, first + options.seeds))


if __name__ == "__main__":
    main()
