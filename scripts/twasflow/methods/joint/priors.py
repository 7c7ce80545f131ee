"""The joint model's priors: where they start, and priors.json."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from twasflow.data.catalogue import Tissues
from twasflow.errors import InputError
from twasflow.methods.eqtls.prior import log_normal
from twasflow.methods.joint.settings import DIRECT, GENE_Z, SETTINGS, SIZES, START, VARIANT_CLASSES

FORMAT = 1
GENE_SIZES = (
    log_normal(GENE_Z, START.gene_z, START.gene_log_sd).reshape(SETTINGS.gene_bins, -1).sum(axis=1)
)


@dataclass(frozen=True)
class Rates:
    # Odds that a protein-coding gene is causal: in each tissue where it has a model; in any other
    # tissue; and if it has no model at all.
    tissues: np.ndarray
    elsewhere: float
    no_model: float
    # Those odds for any other type of gene, relative to them.
    noncoding: float
    # The odds that point weights of stated accuracy are exact.
    as_given: float
    gene_sizes: np.ndarray
    # Of direct effects: by class, and by class and size.
    variant_rates: np.ndarray
    variant_sizes: np.ndarray

    @property
    def exact(self) -> np.ndarray:
        """The probability that point weights are exact: if bare, and if of stated accuracy."""
        odds = self.as_given * np.array([START.bare_weights_exact, 1])
        return odds / (1 + odds)

    @property
    def direct(self) -> np.ndarray:
        return self.variant_rates[:, None] * self.variant_sizes


def starting_rates(n_tissues: int, tissues_per_gene: float) -> Rates:
    measured = START.gene_odds * (1 - START.elsewhere) / max(tissues_per_gene, 1)
    sizes = SIZES[DIRECT] ** -START.size_power
    return Rates(
        tissues=np.full(n_tissues, measured),
        elsewhere=START.gene_odds * START.elsewhere,
        no_model=START.gene_odds,
        noncoding=START.noncoding,
        as_given=START.weights_exact,
        gene_sizes=GENE_SIZES,
        variant_rates=np.array(START.variant_rates),
        variant_sizes=np.tile(sizes / sizes.sum(), (len(VARIANT_CLASSES), 1)),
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
    """A tissue that the file lacks gets the mean of those that it has."""
    advice = "Give `priors` the priors.json of an earlier run, unchanged."
    if stored.get("format") != FORMAT:
        newer = isinstance(stored.get("format"), int) and stored["format"] > FORMAT
        cause = "are from a later twasflow" if newer else "have no known `format`"
        raise InputError(f"The priors {cause}. {advice}")
    shapes = {
        name: np.shape(value) for name, value in asdict(starting_rates(len(tissues), 1)).items()
    }
    values: dict[str, Any] = {}
    for name, shape in shapes.items():
        try:
            values[name] = np.array(
                _tissue_odds(stored[name], tissues) if name == "tissues" else stored[name], float
            )[()]
            fits = values[name].shape == shape
        except (KeyError, TypeError, ValueError, AttributeError, ZeroDivisionError):
            fits = False
        if not (fits and np.all((values[name] > 0) & (values[name] < 1e6))):
            raise InputError(f"In the priors, `{name}` is missing or damaged. {advice}")
    return Rates(**values)


def _tissue_odds(rows: list[dict[str, Any]], tissues: Tissues) -> list[float]:
    odds = {(row["tissue"].casefold(), row["modality"].casefold()): row["odds"] for row in rows}
    mean = sum(odds.values()) / len(odds)
    return [odds.get((tissue.casefold(), kind.casefold()), mean) for tissue, kind in tissues]
