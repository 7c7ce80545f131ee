"""Check a user's arrays, and make a locus of them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from twasflow.data.catalogue import Catalogue
from twasflow.data.ld import from_covariance
from twasflow.data.locus import Locus, Origin
from twasflow.data.window import SPACING, Window
from twasflow.errors import InputError

_NAME = "locus"


def locus_of(
    z: ArrayLike,
    ld: ArrayLike,
    weights: ArrayLike,
    genes: Sequence[str],
    n_reference: int | None,
    in_sample: bool,
    tissues: Sequence[str] | None,
    positions: ArrayLike | None,
    n: ArrayLike,
    r2: ArrayLike,
) -> Locus:
    scores, matrix = np.array(z, dtype=float), np.asarray(weights, dtype=float)
    count, correlation = scores.size, np.asarray(ld, dtype=float)
    places = np.arange(1, count + 1) * SPACING if positions is None else np.asarray(positions, int)
    shapes = {
        "z": (scores.shape, (count,)),
        "ld": (correlation.shape, (count, count)),
        "weights": (matrix.shape, (count, len(genes))),
        "positions": (places.shape, (count,)),
        "tissues": (np.shape(genes if tissues is None else tissues), (len(genes),)),
        "n": (np.shape(n) or (len(genes),), (len(genes),)),
        "r2": (np.shape(r2) or (len(genes),), (len(genes),)),
    }
    for name, (found, needed) in shapes.items():
        if found != needed:
            raise InputError(
                f"`{name}` has the shape {found}, but {count} z-scores and the genes of "
                f"{len(genes)} models need {needed}."
            )
    _check_values(scores, correlation, matrix, places)
    if in_sample == (n_reference is not None) or not (in_sample or (n_reference or 0) > 2):
        raise InputError("Give either `n_reference`, the people behind the LD, or in_sample=True.")
    models = _model_table(genes, tissues, matrix).assign(n=n, r2=r2)
    by_tissue = models.groupby(["tissue", "modality"])
    # A window holds each gene's models together, and none without weights.
    models["gene_number"], models["tissue_number"] = -1, by_tissue.ngroup()
    usable = models["status"] == "ok"
    models.loc[usable, "gene_number"] = pd.factorize(models.loc[usable, "gene"])[0]
    used = models[usable].sort_values("gene_number", kind="stable")
    numbers = used["gene_number"].to_numpy(), used["tissue_number"].to_numpy()
    window = replace(
        Window.from_weights(matrix[:, used.index], *numbers, places),
        models=used.index.to_numpy(),
        sample_sizes=used["n"].to_numpy(float),
        accuracy=used["r2"].to_numpy(float),
    )
    names = [list(map(str, name)) for name in by_tissue.groups]
    block = {"block": _NAME, "chrom": None, "start": places[0], "stop": places[-1] + 1}
    variants = pd.DataFrame({"id": np.arange(count).astype(str), "chrom": None, "pos": places})
    catalogue = Catalogue(
        models,
        pd.DataFrame([block | {"mhc": False, "has_window": True}]),
        variants.assign(effect_allele=None, other_allele=None),
        names,
    )
    return Locus(
        window=window,
        z=scores,
        ld=from_covariance(correlation),
        n_people=n_reference or 0,
        in_sample=in_sample,
        tissues=names,
        scale=np.ones(count),
        origin=Origin(catalogue, scores, pd.Series(np.nan, models.index)),
    )


def _check_values(z: np.ndarray, ld: np.ndarray, weights: np.ndarray, places: np.ndarray) -> None:
    faults = {
        "`z` must hold finite z-scores, with NaN for missing ones": np.isinf(z).any()
        or np.isnan(z).all(),
        "`weights` must be finite, and not all zero": not np.isfinite(weights).all()
        or not weights.any(),
        "`ld` must be a symmetric matrix of correlations, with ones on its diagonal": not (
            np.allclose(ld, ld.T, atol=1e-4)
            and np.allclose(np.diag(ld), 1, atol=0.02)
            and (np.abs(ld) <= 1.02).all()
        ),
        "`positions` must ascend": (np.diff(places) < 0).any(),
    }
    if any(faults.values()):
        raise InputError("; ".join(fault for fault, found in faults.items() if found) + ".")


def _model_table(
    genes: Sequence[str], tissues: Sequence[str] | None, weights: np.ndarray
) -> pd.DataFrame:
    table = pd.DataFrame({"block": _NAME, "gene": list(map(str, genes))})
    numbered = "tissue" + (table.groupby("gene").cumcount() + 1).astype(str)
    return table.assign(
        symbol=table["gene"],
        tissue=numbered if tissues is None else list(map(str, tissues)),
        modality="expression",
        panel="arrays",
        model=table.index.astype(str),
        chrom=None,
        start=np.nan,
        stop=np.nan,
        n_variants=np.count_nonzero(weights, axis=0),
        status=np.where(weights.any(axis=0), "ok", "zero_weights"),
        home=0,
        first_row=0,
        stop_row=len(weights),
    )
