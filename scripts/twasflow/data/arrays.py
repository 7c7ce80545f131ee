"""Check a user's arrays, and make the parts of a locus of them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from twasflow.data.catalogue import Catalogue
from twasflow.data.window import SPACING, Window
from twasflow.errors import InputError

_NAME = "locus"
# The axes of each argument that go by variant, and by model. Positions set the order.
_VARIANTS = {
    "positions": ("index",),
    "ld": ("index", "columns"),
    "z": ("index",),
    "weights": ("index",),
}
_MODELS = {"weights": ("columns",)} | dict.fromkeys(("genes", "tissues", "n", "r2"), ("index",))


def parts_of_locus(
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
) -> tuple[Window, Catalogue, np.ndarray, np.ndarray]:
    """The window and its catalogue, then the z-scores and the LD in the window's order."""
    given: dict[str, Any] = {"z": z, "ld": ld, "weights": weights, "positions": positions}
    given = _in_one_order(given | {"genes": genes, "tissues": tissues, "n": n, "r2": r2}, _VARIANTS)
    if isinstance(weights, pd.DataFrame) and _names_columns(genes, weights):
        given["genes"] = pd.Series(genes, genes)
    given = _in_one_order(given, _MODELS)
    scores, correlation, matrix, n, r2 = (
        _numbers(name, given[name]) for name in ("z", "ld", "weights", "n", "r2")
    )
    if np.ndim(genes) != 1:
        raise InputError("`genes` must be a list, with each model's gene.")
    genes, tissues, count = list(given["genes"]), given["tissues"], scores.size
    places = np.arange(1, count + 1) * SPACING
    if positions is not None:
        places = np.nan_to_num(_numbers("positions", given["positions"]), nan=-1, posinf=-1)
        places = places.clip(-1, 2**31).astype(int)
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
    _check_sizes(n_reference, in_sample, n, r2)
    models = _model_table(genes, tissues, matrix).assign(
        n=n + np.zeros(len(genes)), r2=r2 + np.zeros(len(genes))
    )
    by_tissue = models.groupby(["tissue", "modality"])
    # A window holds each gene's models together, and none without weights.
    usable = models["status"] == "ok"
    listed = pd.concat([models[usable], models]).drop_duplicates("gene", ignore_index=True)
    models["gene_row"] = pd.Index(listed["gene"]).get_indexer(models["gene"])
    models["tissue_number"] = by_tissue.ngroup()
    used = models[usable].sort_values("gene_row", kind="stable")
    numbers = used["gene_row"].to_numpy(), used["tissue_number"].to_numpy()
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
        listed[["gene", "symbol", "chrom", "start", "stop"]],
        pd.DataFrame([block | {"mhc": False, "has_window": True}]),
        variants.assign(effect_allele=None, other_allele=None),
        names,
    )
    return window, catalogue, scores, correlation


def _names_columns(genes: Any, weights: pd.DataFrame) -> bool:
    """Whether a plain list has the very names of the columns, which then say where each belongs."""
    is_plain = np.ndim(genes) == 1 and not isinstance(genes, pd.Series)
    return is_plain and weights.columns.is_unique and Counter(genes) == Counter(weights.columns)


def _axes(name: str, value: Any, axes: Sequence[str]) -> list[tuple[str, str, pd.Index]]:
    found = ((name, axis, getattr(value, axis, None)) for axis in axes)
    return [(name, axis, labels) for name, axis, labels in found if isinstance(labels, pd.Index)]


def _in_one_order(given: dict[str, Any], axes: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    """Put the pandas objects among the arguments in the order of the first, along these axes."""
    found = [each for name in axes for each in _axes(name, given[name], axes[name])]
    numbered = [labels.equals(pd.RangeIndex(len(labels))) for _, _, labels in found]
    first = next((each for each, plain in zip(found, numbered, strict=True) if not plain), None)
    if first is None:
        return given
    given, order, moved = dict(given), first[2], False
    by_position = [n for n in axes if np.ndim(given[n]) and not _axes(n, given[n], axes[n])]
    for (name, axis, labels), plain in zip(found, numbered, strict=True):
        if labels.equals(order):
            continue
        if labels.is_unique and order.is_unique and set(labels) == set(order):
            given[name], moved = given[name].reindex(**{axis: order}), True
        elif plain:
            by_position.append(name)
        else:
            raise InputError(
                f"`{name}` and `{first[0]}` must have the same labels, once each, to be matched by "
                "them. To match by position, give NumPy arrays."
            )
    if moved and by_position:
        raise InputError(
            f"The labelled arguments are in different orders, so that of `{by_position[0]}` is in "
            "doubt. Give it labels too, or put them all in one order."
        )
    return given


def _numbers(name: str, value: Any) -> np.ndarray:
    try:
        if isinstance(value, pd.Series | pd.DataFrame):
            value = value.to_numpy(float, na_value=np.nan)
        return np.array(value, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"`{name}` must hold numbers.") from None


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
        "`positions` must be base pairs that ascend": (np.diff(places) < 0).any()
        or not ((places >= 0) & (places < 2**31)).all(),
    }
    if any(faults.values()):
        raise InputError("; ".join(fault for fault, found in faults.items() if found) + ".")


def _check_sizes(n_reference: Any, in_sample: Any, n: np.ndarray, r2: np.ndarray) -> None:
    if in_sample not in (True, False) or in_sample == (n_reference is not None):
        raise InputError("Give either `n_reference`, the people behind the LD, or in_sample=True.")
    if not (in_sample or (isinstance(n_reference, Real) and 2 < float(n_reference) < np.inf)):
        raise InputError(f"`n_reference` must be a number of people, not {n_reference!r}.")
    if ((n <= 1) | np.isinf(n)).any():
        raise InputError("`n` must be above 1, or NaN where it is unknown.")
    # Cross-validation's adjusted r2 may be a little below zero.
    if (abs(r2) > 1).any():
        raise InputError("`r2` must be a share of variance, up to 1, or NaN where it is unknown.")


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
