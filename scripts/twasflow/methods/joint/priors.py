"""The joint model's priors: where they start, and priors.json."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from twasflow.data.catalogue import Tissues
from twasflow.errors import InputError
from twasflow.methods.joint.settings import GENE_BINS, OWN_SIZES, SIZES, VARIANT_CLASSES

FORMAT = 1


@dataclass(frozen=True)
class Start:
    """What is expected of a trait before it is seen, and how firmly."""

    # The odds that a protein-coding gene is causal, and the share of them that goes to tissues
    # and cell types which no panel has.
    gene_odds: float = 0.02
    elsewhere: float = 0.6
    noncoding: float = 0.25
    # Effects for each variant, each eQTL and each gene's surroundings, that act on their own.
    variant_rates: tuple[float, ...] = (1e-4, 1.2e-3, 1e-3)
    # Further effects of a gene near each signal that it owns.
    further: float = 0.2
    # Where nothing can be learned, they are taken to be this much commoner.
    caution: float = 3.0
    gene_sizes: tuple[float, ...] = (0.07, 0.2, 0.27, 0.22, 0.13, 0.06, 0.035, 0.015)
    variant_sizes: tuple[float, ...] = (
        *(0.4, 0.27, 0.16, 0.088, 0.044, 0.02),
        *(0.01, 0.004, 0.002, 0.001, 0.001),
    )
    # The odds that point weights are right as they stand: where the panel states their accuracy,
    # and where all that is known of them is that they are the gene's effects.
    as_given: tuple[float, float] = (1.0, 100.0)
    # All rates scale together with the trait's power. This is the spread of that scale's log.
    log_scale_sd: float = 1.5
    # How many observed effects the starting values are worth: the ratios of the measured genes,
    # the other genes and each class of variant to that scale; the tissues; the gene types; sizes.
    ratio_counts: tuple[float, ...] = (4, 2, 2, 4, 4)
    tissue_count: float = 2.0
    least_tissue_count: float = 0.3
    type_count: float = 3.0
    size_count: float = 10.0
    further_count: float = 2.0


START = Start()


@dataclass(frozen=True)
class Rates:
    # Odds that a protein-coding gene is causal: in each tissue where it has a model; in any other
    # tissue; and if it has no model at all.
    tissues: np.ndarray
    elsewhere: float
    no_model: float
    # Those odds for any other type of gene, relative to them.
    noncoding: float
    # Relative to START.as_given.
    as_given: float
    # How many further effects a gene has near each signal that it owns.
    further: float
    gene_sizes: np.ndarray
    # By class, and by class and size.
    variant_rates: np.ndarray
    variant_sizes: np.ndarray


def starting_rates(n_tissues: int, tissues_per_gene: float) -> Rates:
    measured = START.gene_odds * (1 - START.elsewhere) / max(tissues_per_gene, 1)
    return Rates(
        tissues=np.full(n_tissues, measured),
        elsewhere=START.gene_odds * START.elsewhere,
        no_model=START.gene_odds,
        noncoding=START.noncoding,
        as_given=1.0,
        further=START.further,
        gene_sizes=np.array(START.gene_sizes),
        variant_rates=np.array(START.variant_rates),
        variant_sizes=np.tile(START.variant_sizes, (len(VARIANT_CLASSES), 1)),
    )


def cautious(start: Rates) -> Rates:
    return replace(start, variant_rates=START.caution * start.variant_rates)


def as_json(rates: Rates, tissues: Tissues, source: str) -> dict[str, Any]:
    plain = {name: np.asarray(value).tolist() for name, value in asdict(rates).items()}
    plain["tissues"] = [
        {"tissue": tissue, "modality": modality, "odds": odds}
        for (tissue, modality), odds in zip(tissues, plain["tissues"], strict=True)
    ]
    return {"format": FORMAT, "source": source} | plain


def from_json(stored: dict[str, Any], tissues: Tissues) -> Rates:
    """A tissue that the file lacks gets the mean of those that it has. `further` is optional."""
    advice = "Give `priors` the priors.json of an earlier run, unchanged."
    if stored.get("format") != FORMAT:
        newer = isinstance(stored.get("format"), int) and stored["format"] > FORMAT
        cause = "are from a later twasflow" if newer else "have no known `format`"
        raise InputError(f"The priors {cause}. {advice}")
    shapes = {
        "gene_sizes": (GENE_BINS,),
        "variant_rates": (len(VARIANT_CLASSES),),
        "variant_sizes": (len(VARIANT_CLASSES), len(SIZES[OWN_SIZES])),
    } | dict.fromkeys(["elsewhere", "no_model", "noncoding", "as_given", "further"], ())
    stored = {"further": START.further} | stored
    values: dict[str, Any] = {}
    for name in ["tissues", *shapes]:
        try:
            values[name] = np.array(
                _tissue_odds(stored[name], tissues) if name == "tissues" else stored[name], float
            )[()]
            fits = values[name].shape == shapes.get(name, (len(tissues),))
        except (KeyError, TypeError, ValueError, AttributeError, ZeroDivisionError):
            fits = False
        if not (fits and np.all((values[name] > 0) & (values[name] < 1e6))):
            raise InputError(f"In the priors, `{name}` is missing or damaged. {advice}")
    return Rates(**values)


def _tissue_odds(rows: list[dict[str, Any]], tissues: Tissues) -> list[float]:
    odds = {(row["tissue"].casefold(), row["modality"].casefold()): row["odds"] for row in rows}
    mean = sum(odds.values()) / len(odds)
    return [odds.get((tissue.casefold(), kind.casefold()), mean) for tissue, kind in tissues]
