"""The scenarios. Each has a trait, a panel and a source of LD, shared where they can be."""

from dataclasses import dataclass, replace
from typing import Literal

from twasflow.simulate.training import Training
from twasflow.simulate.traits import Architecture

# How a panel reaches the workflow: as every cis variant's z-score; as trained weights with r2, n
# and a table of genes; or as weights and nothing else.
# Or as the donors' expression and genotypes, which takes far longer.
FORMS = ("eqtls", "expression", "weights", "bare")
TISSUES = tuple(f"tissue{number:02d}" for number in range(1, 50))
# Causes are counted for this many blocks: those of chromosomes 20 to 22.
PER_BLOCKS = 86


@dataclass(frozen=True)
class GeneDesign:
    name: str
    # "shared" is like GTEx. "even" is the mFABIO paper's, and "normal" has uneven effects.
    eqtls: Literal["shared", "even", "normal"]
    tissues: int = 3
    causal_tissues: int = 3
    per_block: int = 14
    clustered: bool = True
    cis_distance: int = 100_000
    # The odds that a gene which codes for no protein is causal, over those of one that does.
    noncoding_odds: float = 1.0


SHARED = GeneDesign("shared", "shared", 5, 5, 16, cis_distance=200_000, noncoding_odds=1 / 3)
PAPER = GeneDesign("paper", "even", tissues=49)
UNEVEN = GeneDesign("uneven", "normal")
SCATTERED = GeneDesign("scattered", "even", per_block=10, clustered=False)


@dataclass(frozen=True)
class PanelDesign:
    name: str
    genes: GeneDesign = PAPER
    # The tissues' sample sizes, from the tissue after `skipped_tissues`.
    people: tuple[int, ...] = (500, 500, 500)
    skipped_tissues: int = 0
    # The share of genes that the panel does not measure.
    left_out_share: float = 0.0
    # The share of eQTLs and other causal variants that no panel, GWAS or reference has.
    untyped_share: float = 0.0
    training: Training = Training()  # noqa: RUF009

    @property
    def tissues(self) -> dict[str, int]:
        return dict(zip(TISSUES[self.skipped_tissues :], self.people, strict=False))


SHARED_PANEL = PanelDesign("shared", SHARED, (200, 300, 400, 500, 600), left_out_share=0.15)
UNTYPED_PANEL = replace(SHARED_PANEL, name="untyped", untyped_share=0.75)
PAPER_PANEL = PanelDesign("paper")


@dataclass(frozen=True)
class TraitDesign:
    """Counts are for PER_BLOCKS blocks, and sizes are on the scale of z."""

    name: str
    genes: float = 30
    direct_eqtls: float = 0
    direct_variants: float = 0
    # The weakest and strongest genes, by their true expression. Models reach five sixths of that.
    z: tuple[float, float] = (8.2, 8.2)
    direct_z: float = 8.2
    log_size_sd: float = 0.0
    # The summed z² of small effects of all variants, in a block.
    polygenic: float = 0.0
    only_genes_with_a_model: bool = False
    # The share of variants that the summary statistics lack.
    missing_share: float = 0.1
    # In a cohort, for a binary trait.
    case_share: float | None = None

    def architecture(self, blocks: int, unit: float) -> Architecture:
        """`unit` is the effect whose z is 1."""
        scale = blocks / PER_BLOCKS
        return Architecture(
            causal_pairs=round(scale * self.genes),
            pair_effects=(unit * self.z[0], unit * self.z[1]),
            direct_variants=round(scale * self.direct_variants),
            direct_effect=unit * self.direct_z,
            dense_variance=unit**2 * self.polygenic * blocks,
            direct_eqtls=round(scale * self.direct_eqtls),
            log_size_sd=self.log_size_sd,
        )


@dataclass(frozen=True)
class LdDesign:
    name: str
    people: int = 500
    # A related population's concentration and shortening, as for `mosaic.drift`.
    drift: tuple[float, float] | None = None
    is_cohort: bool = False


REFERENCE = LdDesign("reference")
COHORT = LdDesign("cohort", 10_000, is_cohort=True)


@dataclass(frozen=True)
class Scenario:
    name: str
    # "realistic" and "paper" are pooled and judged apart. "reference" varies only the LD.
    family: Literal["realistic", "paper", "reference"]
    trait: TraitDesign
    panel: PanelDesign
    ld: LdDesign = REFERENCE

    @property
    def forms(self) -> tuple[str, ...]:
        """Another way of training leaves the z-scores as they are in another scenario."""
        return FORMS if self.panel.training == Training() else FORMS[2:]

    @property
    def is_null(self) -> bool:
        return self.trait.genes == 0

    @property
    def measures_causal_tissues(self) -> bool:
        return self.panel.skipped_tissues == 0


def _realistic(name: str, panel: PanelDesign = SHARED_PANEL, **causes: object) -> Scenario:
    usual = TraitDesign(name, z=(7, 7), direct_z=6, log_size_sd=0.25, missing_share=0.03)
    return Scenario(name, "realistic", replace(usual, **causes), panel)


BASELINE = Scenario("baseline", "paper", TraitDesign("baseline"), PAPER_PANEL)


def _with_trait(name: str, ld: LdDesign = REFERENCE, **changes: object) -> Scenario:
    return replace(BASELINE, name=name, trait=TraitDesign(name, **changes), ld=ld)


def _with_panel(name: str, **changes: object) -> Scenario:
    return replace(BASELINE, name=name, panel=PanelDesign(name, **changes))


def _with_genes(name: str, genes: GeneDesign, z: float) -> Scenario:
    return Scenario(name, "paper", TraitDesign(name, z=(z, z)), PanelDesign(name, genes))


_MIXED = {"direct_eqtls": 20, "direct_variants": 40, "polygenic": 15}
_STRONG = {"genes": 10, "direct_eqtls": 7, "direct_variants": 13, "polygenic": 15}
_MODELLED = _realistic("modelled_genes", only_genes_with_a_model=True)


def _with_reference(name: str, **changes: object) -> Scenario:
    return replace(_MODELLED, name=name, family="reference", ld=LdDesign(name, **changes))


SCENARIOS = {
    scenario.name: scenario
    for scenario in (
        _MODELLED,
        _realistic("any_genes", genes=45),
        _realistic("direct_eqtls", genes=20, direct_eqtls=40, only_genes_with_a_model=True),
        _realistic("no_gene", genes=0, direct_eqtls=40, direct_variants=20),
        _realistic("mixed", **_MIXED),
        _realistic("strong", **_STRONG, z=(21, 21), direct_z=18),
        _realistic("untyped", UNTYPED_PANEL, **_MIXED),
        BASELINE,
        _with_trait("null", genes=0),
        _with_trait("dense_pleiotropy", polygenic=35),
        _with_trait("direct_variants", direct_variants=40),
        _with_trait("large_z", z=(8.2, 45)),
        _with_trait("gwas_small", z=(5.2, 5.2)),
        _with_trait("gwas_large", z=(11.6, 11.6)),
        _with_panel("tissue_left_out", skipped_tissues=3),
        _with_panel("genes_left_out", left_out_share=1 / 3),
        _with_panel("one_variant_models", training=Training(one_variant_share=0.6)),
        _with_panel("ridge_models", training=Training(method="ridge")),
        _with_panel("eqtl_200", people=(200,) * 3),
        _with_panel("eqtl_2000", people=(2000,) * 3),
        _with_panel("tissues_49", people=(500,) * 49),
        _with_genes("uneven_eqtls", UNEVEN, z=8.2),
        _with_genes("scattered", SCATTERED, z=8.9),
        replace(BASELINE, name="drifted_reference", ld=LdDesign("drifted", drift=(0.25, 3))),
        # A cohort that is cheap to analyse is small, and has room for fewer effects of this size.
        _with_trait("cohort", COHORT, genes=8, direct_variants=4, z=(11, 11), direct_z=11),
        _with_trait("cases_1_10", COHORT, genes=6, z=(10, 10), case_share=1 / 11),
        _with_trait("cases_1_50", COHORT, genes=3, z=(9, 9), case_share=1 / 51),
        _with_reference("reference_100", people=100),
    )
}
