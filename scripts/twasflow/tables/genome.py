"""Summary statistics over many windows, in one process and in memory."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from twasflow.data.catalogue import Catalogue
from twasflow.data.ld import Ld, SampleLd
from twasflow.data.locus import Locus
from twasflow.data.window import Window
from twasflow.methods.protocol import Fitted, LearningMethod, Method, Tables
from twasflow.methods.twas import associate
from twasflow.tables import filter_tables, findings_of, method_tables


def analyse(
    catalogue: Catalogue,
    windows: Iterable[tuple[Window, Ld | SampleLd]],
    n_reference: int,
    z: np.ndarray,
    methods: Mapping[str, Method],
    fdr: float = 0.05,
    fine_map_mhc: bool = False,
    nearby: Callable | None = None,
) -> Tables:
    """The tables that the workflow gives. `z` is by row of the catalogue's variants.

    `nearby` is as in a Locus.
    """
    loci = [
        Locus(
            w,
            z[w.variants],
            ld,
            n_reference,
            False,
            catalogue.tissues,
            np.ones(len(w.variants)),
            nearby=nearby,
        )
        for w, ld in windows
    ]
    findings = findings_of(catalogue, z, [associate(locus, z) for locus in loci], fdr)
    background = findings.background
    fits: dict[str, list] = {name: [] for name in methods}
    for locus, tested in zip(loci, findings.tested, strict=True):
        for name, method in methods.items():
            if method.wants(locus.window, tested, fine_map_mhc):
                fits[name] += filter(None, [method.fit_tested(locus, tested, background)])
    fitted = {
        name: method.learn(fits[name], catalogue.tissues, None)
        if isinstance(method, LearningMethod)
        else Fitted(fits[name])
        for name, method in methods.items()
    }
    return method_tables(findings, fitted, fine_map_mhc) | filter_tables("trait", findings, z, [])
