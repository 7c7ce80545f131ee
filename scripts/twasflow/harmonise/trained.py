"""Give the models of a QTL study the weights that were trained for them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from twasflow.data.panel import HEAVY_SHARE, NO_EQTL, OK, REASONS, AlignedPanel, heavy_table
from twasflow.data.qtl import FittedTrait, Trained
from twasflow.errors import InputError
from twasflow.harmonise.variant_ids import with_columns
from twasflow.qc import QcRow, refuse_if_contradicted, warning

# Even 100 donors show an eQTL for more of their genes than this.
_FEW_GENES, _ENOUGH_GENES = 0.05, 100


def with_trained(files: Sequence[AlignedPanel], fits: Sequence[FittedTrait]) -> list[AlignedPanel]:
    """The files of any panels, in order. Their `qc` is only what training adds."""
    trained: dict[str, dict[int, Trained]] = defaultdict(dict)
    signs: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2, int))
    for fit in fits:
        if fit.trained:
            copies = map(_compact, fit.trained)
            trained[fit.panel].update(zip(fit.models.tolist(), copies, strict=True))
            signs[fit.panel] += fit.signs_differ, fit.signs_differ + fit.signs_agree
    done, offsets = [], dict.fromkeys((file.panel for file in files), 0)
    for file in files:
        start, label = offsets[file.panel], f"The panel {file.panel}"
        offsets[file.panel] += len(file.models)
        if len(file.weight) or not len(file.values):
            done.append(replace(file, qc=[]))
            continue
        refuse_if_contradicted(
            label,
            "the sign of the z-score is not what LD with the gene's lead eQTL implies",
            *signs[file.panel].tolist(),  # type: ignore[call-arg]
            "The effect allele is swapped for some variants. Check which allele the effects are "
            "for, and that the genotypes are of the donors' ancestry.",
            0.05,
        )
        if not trained[file.panel]:
            raise InputError(
                f"{label}: no gene has an eQTL. Check that each donor's data are under the right "
                "id, and that the genes' positions are on the build of the donors' genotypes."
            )
        own = trained[file.panel]
        done.append(_filled(file, [own.get(start + at) for at in range(len(file.models))], label))
    return done


def _compact(model: Trained) -> Trained:
    """A copy, which does not keep the rest of its gene's record in memory."""
    return replace(model, variant=model.variant.astype("i4"), weight=model.weight.astype("f4"))


def _filled(file: AlignedPanel, trained: list[Trained | None], label: str) -> AlignedPanel:
    found = [model for model in trained if model]
    counts = np.array([len(model.weight) if model else 0 for model in trained], np.int64)
    variant = np.concatenate([np.empty(0, np.int32), *(model.variant for model in found)])
    weight = np.concatenate([np.empty(0), *(model.weight for model in found)])
    owner = np.repeat(np.arange(len(counts)), counts)
    share = weight**2 / np.bincount(owner, weight**2)[owner]
    heavy = share >= HEAVY_SHARE

    status = np.array(file.models["status"].to_pylist(), object)
    tried = int(np.sum(status == OK))
    status[(status == OK) & (counts == 0)] = NO_EQTL
    largest = [model.variant[abs(model.weight).argmax()] if model else -1 for model in trained]
    best = file.models["best_eqtl_row"].to_numpy()
    columns = {
        "status": status,
        "n_variants": counts,
        "best_eqtl_row": np.where(best < 0, largest, best),
    }
    for name in ("method", "r2", "hsq"):
        columns[name] = np.array([model and getattr(model, name) for model in trained], object)
    models = with_columns(file.models, **columns)

    tissues = ", ".join(models["tissue"].unique().to_pylist()[:3])
    qc = [
        QcRow(
            f"{label} in {tissues}",
            "models",
            len(found),
            tried - len(found),
            REASONS[NO_EQTL],
            "models",
        )
    ]
    if tried >= _ENOUGH_GENES and len(found) < _FEW_GENES * tried:
        text = (
            f"only {len(found):,} of {tried:,} genes have an eQTL. Donors' ids may be mixed up, or "
            "the genes' positions on another build than their genotypes."
        )
        qc.append(warning(qc[0].input, text))
    indptr, listed = np.append(0, np.cumsum(counts)), heavy_table(owner[heavy], variant[heavy])
    return replace(
        file, models=models, indptr=indptr, variant=variant, weight=weight, heavy=listed, qc=qc
    )
