"""TWAS and fine-mapping of one locus, in memory."""

import os
import warnings
from dataclasses import dataclass
from typing import Any

import pandas as pd

from twasflow.data.locus import Locus, Origin
from twasflow.data.tissues import check_tissue
from twasflow.errors import InputError
from twasflow.io.config.schema import load_schema, validate
from twasflow.io.config.spellings import Spellings
from twasflow.methods.protocol import Findings, LearningMethod, Priors, Tables, find_method
from twasflow.methods.twas import associate
from twasflow.stages.expression import findings_of, fit_loci
from twasflow.tables.twas import corrected
from twasflow.workflow.jobs.learn import read_priors


@dataclass(frozen=True, repr=False)
class FineMapping:
    """A method's tables for one locus. Each is an attribute: `genes`, `pairs` and its others."""

    method: str
    tables: Tables
    priors: Priors

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in vars(self).get("tables", ()):
            raise AttributeError(f"this fit has no table {name!r}")
        return self.tables[name]

    def __repr__(self) -> str:
        return f"<{self.method} fit with the tables {', '.join(self.tables)}>"


def twas(locus: Locus) -> pd.DataFrame:
    """The columns of twas.tsv, for the models whose home is the locus's block.

    In a run's locus, `q` and `bonferroni` count all the run's models.
    """
    table = _findings(locus).twas
    p = _origin(locus).model_p.copy()
    p[table.index] = table["p"]
    genome_wide = pd.DataFrame(corrected(p)).loc[table.index]
    return table.assign(**genome_wide).reset_index(drop=True)


def fine_map(locus: Locus, method: str = "joint", **options: Any) -> FineMapping:
    """Fine-map with joint, focus or mfabio. `options` are those of the method's config section.

    A run's locus is fitted with the run's options and priors, and so gets the run's PIPs. Any
    other gets cautious priors, unless `priors=` gives those of a priors.json.
    `q` counts this locus only.
    """
    if not isinstance(method, str):
        raise InputError(f"`method` must be a method's name, not {method!r}.")
    method = method.lower()
    kind, origin = find_method(method), _origin(locus)
    given = origin.priors.get(method)
    if issubclass(kind, LearningMethod) and "priors" in options:
        given = _priors(options.pop("priors"))
    fitter = kind(**_checked(method, origin.options.get(method, {}) | options))
    findings = _findings(locus)
    if origin.fitted and kind.linearised_at == "fitted":
        locus = origin.fitted
    check_tissue(
        options.get("tissue") and str(options["tissue"]), [name for name, _ in locus.tissues]
    )
    fitted = fit_loci(fitter, [(locus, findings.tested[0])], findings, given)
    tables = {
        name.removeprefix(f"{method}."): table.reset_index(drop=True)
        for name, table in fitter.tabulate(fitted, findings).items()
        if name in kind.tables
    }
    return FineMapping(method, tables, fitted.priors)


def _checked(method: str, options: dict[str, Any]) -> dict[str, Any]:
    """With defaults, and held to the rules of the config's section and of a trait's keys."""
    properties = load_schema()["properties"]
    of_traits = properties["traits"]["additionalProperties"]["properties"]
    known = properties.get(method, {}).get("properties", {})
    known = known | {name: of_traits[name] for name in find_method(method).trait_options}
    if unknown := options.keys() - known.keys():
        raise InputError(f"{method} has no option {min(unknown)!r}.")
    typed, problems = validate(options, Spellings(), {"type": "object", "properties": known})
    if problems:
        raise InputError(f"{method}: {' '.join(problems)}")
    return typed


def _priors(given: Any) -> Priors | None:
    if isinstance(given, str | os.PathLike):
        return read_priors(os.fspath(given))
    if not (given is None or isinstance(given, dict)):
        raise InputError("`priors` must be a fit's priors, or the path of a priors.json.")
    return given


def _origin(locus: Locus) -> Origin:
    if not isinstance(locus, Locus) or locus.origin is None:
        raise InputError("Make the locus with Locus.from_arrays, or with a run's `locus`.")
    return locus.origin


def _findings(locus: Locus) -> Findings:
    origin = _origin(locus)
    tested = associate(locus, origin.z)
    if len(tested.outliers):
        message = f"{len(tested.outliers)} z-scores contradict the LD, and count as missing."
        warnings.warn(message, stacklevel=3)
    own = origin.catalogue.models["home"].to_numpy() == locus.window.block
    return findings_of(origin.catalogue, origin.z, [tested], origin.fdr, own, origin.background)
