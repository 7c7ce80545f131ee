"""The scenarios. Each pairs a set of traits with a panel, and both are shared where they can be."""

from dataclasses import dataclass, replace

from twasflow.simulate.training import Training
from twasflow.simulate.traits import Architecture, effect_for_z

MODES = ("cohort", "sumstats")
TISSUES = tuple(f"tissue{number:02d}" for number in range(1, 50))
CAUSAL_TISSUES = TISSUES[:3]


@dataclass(frozen=True)
class GeneDesign:
    name: str = "clustered"
    per_block: int = 14
    clustered: bool = True
    # Whether a gene's eQTLs explain equal shares, as in the mFABIO paper.
    even_eqtls: bool = True


CLUSTERED = GeneDesign()
UNEVEN = GeneDesign("uneven", even_eqtls=False)
SCATTERED = GeneDesign("scattered", per_block=10, clustered=False)


@dataclass(frozen=True)
class TraitSet:
    name: str
    # The weakest and strongest pairs' z, for true expression at the baseline's GWAS size. Trained
    # models reach about five sixths of it, and large effects also mask each other.
    z: tuple[float, float] | None = (8.8, 8.8)
    case_share: float = 0.5
    # Over the baseline's GWAS size.
    size: float = 1.0
    direct_variants_per_pair: float = 0.0
    # The variance of all variants' small direct effects, over that of the genes.
    dense_ratio: float = 0.0
    # Its panel's must be the same.
    genes: GeneDesign = CLUSTERED

    def architecture(self, baseline_people: int, causal_pairs: int) -> Architecture:
        if self.z is None:
            return Architecture()
        weakest, strongest = (effect_for_z(z, baseline_people, self.case_share) for z in self.z)
        return Architecture(
            causal_pairs,
            (weakest, strongest),
            direct_variants=round(self.direct_variants_per_pair * causal_pairs),
            direct_effect=weakest,
            dense_variance=self.dense_ratio * causal_pairs * weakest**2,
        )


@dataclass(frozen=True)
class PanelDesign:
    name: str
    tissues: tuple[str, ...] = CAUSAL_TISSUES
    # The name of the random stream, shared by panels that are made from one eQTL study.
    study: str = "baseline"
    training: Training = Training()  # noqa: RUF009
    genes: GeneDesign = CLUSTERED


BASELINE_TRAITS = TraitSet("baseline")
BASELINE_PANEL = PanelDesign("baseline")


@dataclass(frozen=True)
class Scenario:
    name: str
    traits: TraitSet = BASELINE_TRAITS
    panel: PanelDesign = BASELINE_PANEL
    reference: str = "reference"
    modes: tuple[str, ...] = MODES

    @property
    def is_null(self) -> bool:
        return self.traits.z is None

    @property
    def measures_causal_tissues(self) -> bool:
        return set(CAUSAL_TISSUES) <= set(self.panel.tissues)


def _with_traits(name: str, **changes: object) -> Scenario:
    return Scenario(name, traits=replace(BASELINE_TRAITS, name=name, **changes))


def _with_panel(name: str, **changes: object) -> Scenario:
    return Scenario(name, panel=replace(BASELINE_PANEL, name=name, **changes))


def _scattered(name: str, **changes: object) -> Scenario:
    """Like the prototype's simulation, by its causal z, its ridge and FOCUS's results in it."""
    traits = replace(TraitSet(name, z=(9.5, 9.5), genes=SCATTERED), **changes)
    return Scenario(name, traits, PanelDesign("scattered", genes=SCATTERED))


SCENARIOS = {
    scenario.name: scenario
    for scenario in (
        Scenario("baseline"),
        _with_traits("null", z=None),
        _with_traits("cases_1_10", case_share=1 / 11, z=(7.5, 7.5)),
        _with_traits("cases_1_50", case_share=1 / 51, z=(6.3, 6.3)),
        _with_traits("dense_pleiotropy", dense_ratio=6 / 4),
        _with_traits("direct_variants", direct_variants_per_pair=40 / 30),
        _with_traits("large_z", z=(8.8, 55.0)),
        _with_traits("gwas_small", size=0.4),
        _with_traits("gwas_large", size=2.0),
        _with_panel("tissue_left_out", tissues=TISSUES[3:6], study="other tissues"),
        _with_panel("genes_left_out", training=Training(left_out_share=1 / 3)),
        _with_panel("one_variant_models", training=Training(one_variant_share=0.6)),
        _with_panel("ridge_models", training=Training(method="ridge")),
        _with_panel("eqtl_200", training=Training(people=200), study="small"),
        _with_panel("eqtl_2000", training=Training(people=2000), study="large"),
        _with_panel("tissues_49", tissues=TISSUES, study="all tissues"),
        Scenario(
            "uneven_eqtls",
            TraitSet("uneven_eqtls", genes=UNEVEN),
            PanelDesign("uneven_eqtls", genes=UNEVEN),
            modes=("sumstats",),
        ),
        Scenario("drifted_reference", reference="drifted_reference", modes=("sumstats",)),
        _scattered("scattered_baseline"),
        _scattered("scattered_1_50", case_share=1 / 51, z=(6.5, 6.5)),
        _scattered("scattered_dense", dense_ratio=0.65),
        _scattered("scattered_direct", direct_variants_per_pair=40 / 30),
    )
}
