"""Score one share of a cohort's variants against a trait's null model."""

import numpy as np

from twasflow.cohort.probit import NullModel, Scorer
from twasflow.io.genotypes import Genotypes
from twasflow.io.store import read_records, write_records
from twasflow.ld.genotypes import groups_of, read_means, stream


def run(*, manifest: str, variants: str, null: str, pack: int, n_packs: int, scores: str) -> None:
    genotypes = Genotypes(manifest)
    (model,) = read_records(null, NullModel)
    scorer = Scorer(model)
    all_means = read_means(variants)
    # The groups are cut before they are dealt out, so that packing cannot change a rounding.
    groups = list(groups_of(len(all_means), genotypes.n_people))
    own = groups[len(groups) * pack // n_packs : len(groups) * (pack + 1) // n_packs]
    rows = [np.arange(*group.indices(len(all_means))) for group in own]
    means = (all_means[group] for group in own)
    write_records(scores, map(scorer.score, stream(genotypes, rows), means))
