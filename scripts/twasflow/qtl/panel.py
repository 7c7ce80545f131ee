"""Fine-map the molecular traits of a panel, whichever of its three kinds it is."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pandas as pd

from twasflow.data.panel import AlignedPanel
from twasflow.data.qtl import FittedTrait
from twasflow.harmonise.genes import join_models
from twasflow.methods.eqtls.prior import EqtlPrior
from twasflow.qtl.packs import traits_of_pack
from twasflow.qtl.summary import Reference, fit_marginals, fit_weights


def fit_panel(
    files: Iterable[AlignedPanel],
    annotation: pd.DataFrame | None,
    reference: Reference,
    read_donors: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None,
    pack: int = 0,
    n_packs: int = 1,
    prior: EqtlPrior = EqtlPrior(),  # noqa: B008
) -> Iterator[FittedTrait]:
    """One pack of the traits in a panel's files. `read_donors` is for a panel of expression."""
    parts = list(files)
    tables = [part.models.to_pandas() for part in parts]
    models = join_models(tables, [part.guides for part in parts], annotation).models
    file, place = models["file"].to_numpy(), models["file_row"].to_numpy()
    first, stop = models["first"].to_numpy(), models["stop_at"].to_numpy()
    n, r2 = (models[name].to_numpy(float, na_value=np.nan) for name in ("n", "r2"))
    if read_donors:
        from twasflow.qtl.training import DonorGenotypes, train

        donors = DonorGenotypes([part.donors for part in parts if part.donors], read_donors)

    for trait in traits_of_pack(models, pack, n_packs):
        rows = trait.models
        values = [parts[file[row]].values[first[row] : stop[row]] for row in rows]
        if read_donors:
            fit = train(trait, values, file[rows], donors, reference, prior)
        elif len(values[0]):
            untrained = not len(parts[file[rows[0]]].weight)
            fit = fit_marginals(trait, values, n[rows], reference, prior, untrained)
        else:
            variants, weights = zip(
                *(parts[file[r]].weights_of(place[r]) for r in rows), strict=True
            )
            fit = fit_weights(trait, variants, weights, n[rows], r2[rows], reference, prior)
        if fit:
            yield fit
