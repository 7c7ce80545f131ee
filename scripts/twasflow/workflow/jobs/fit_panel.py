"""A panel of one pack: its eQTLs' prior, and then their fine-mapping, which shares its start-up."""

from typing import Any

from twasflow.workflow.jobs import eqtl_prior, fit_eqtls


def run(*, fits: str, **files: Any) -> None:
    eqtl_prior.run(**files)
    fit_eqtls.run(pack=0, n_packs=1, fits=fits, **files)
