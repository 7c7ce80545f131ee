"""A validated configuration, as typed records. Paths are absolute."""

from dataclasses import dataclass, field

# The methods that run by default. Tables that span methods have columns for these, run or not.
STANDARD_METHODS = ("focus", "mfabio", "joint")
# A trait has summary statistics, or is one of a cohort's two kinds.
TRAIT_KINDS = ("sumstats", "quantitative", "binary")
# The `blocks` that are cut from the genotypes' own LD.
AUTO_BLOCKS = "auto"
PANEL_KINDS = ("weights", "eqtls", "expression")


@dataclass(frozen=True)
class GenotypeSource:
    """A reference or a cohort. Only a cohort has phenotypes."""

    name: str
    # Chromosome to path or prefix where the config has {chrom}, else one entry under "all".
    parts: dict[str, str]
    build: str
    # The name of a published LDetect set, the path of a BED file, or AUTO_BLOCKS.
    blocks: str
    samples: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    min_maf: float = 0.0
    min_info: float = 0.0
    phenotypes: str | None = None
    # Whether the one part is a folder of LD matrices. If so, they are from `n` people, and
    # `frequencies` names the trait whose GWAS gives those, should the files have none.
    matrices: bool = False
    n: int = 0
    frequencies: str | None = None
    id_column: str | None = None
    # Whether traits may be tested in these people. It stays where `phenotypes` is set aside.
    is_tested: bool = False


@dataclass(frozen=True)
class PanelFile:
    """One file, or the parts of one table. A panel with a {tissue} pattern has several."""

    panel: str
    weights: str
    # None leaves the tissue to the file's own tissue column, or else to the panel's key.
    tissue: str | None = None
    modality: str = "expression"
    gene_map: str | None = None
    method: str | None = None
    liftover: str | None = None
    weights_dir: str | None = None
    # per_allele or standardised. None leaves it to the format.
    scale: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    n: float | None = None
    min_tested: float = 0.5
    # An earlier panel with the same file: one file is one tissue, under however many names.
    listed_before: str | None = None
    # The config's key for the path in `weights`: one of PANEL_KINDS.
    kind: str = "weights"
    # For expression: the parts of the donors' genotypes, their build if given, and covariates.
    donors: dict[str, str] = field(default_factory=dict)
    build: str | None = None
    covariates: str | None = None
    # Lists of donors. `exclude` also has those of each cohort on the same genotypes.
    samples: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    id_column: str | None = None
    # For eqtls: the annotation, which says which of a genome-wide study's tests are near each gene.
    genes: str | None = None
    # The reference that is like the donors. None leaves it to each trait.
    reference: str | None = None

    @property
    def companions(self) -> list[str]:
        """The other files that are read with it."""
        return list(filter(None, [self.gene_map, self.liftover, self.covariates, self.genes]))

    def donor_source(self, build: str) -> GenotypeSource:
        """`build` is that of the genotypes that the panel is used on."""
        return GenotypeSource(
            name=f"{self.panel}'s donors",
            parts=self.donors,
            build=self.build or build,
            blocks="",
            samples=self.samples,
            exclude=self.exclude,
            min_maf=0.01,
            min_info=0.3,
            id_column=self.id_column,
        )


@dataclass(frozen=True)
class SumstatsSource:
    path: str
    columns: dict[str, str] = field(default_factory=dict)
    n: float | None = None
    liftover: str | None = None
    min_info: float = 0.3


@dataclass(frozen=True)
class SeparateStudy:
    name: str
    reference: str
    source: SumstatsSource


@dataclass(frozen=True)
class MetaSource:
    """A trait's separate GWAS."""

    # All their paths, for messages.
    path: str
    studies: list[SeparateStudy]


@dataclass(frozen=True)
class StructureSettings:
    """What is done about a cohort's relatives and ancestry."""

    kinship: list[str] = field(default_factory=list)
    # "drop" or "keep".
    relatives: str = "drop"
    # "auto", or how many principal components to add.
    pcs: int | str = "auto"
    # Whether `kinship` is KING's .kin0 alone, which has no pair within a family.
    lacks_families: bool = False

    @property
    def searches(self) -> bool:
        """Whether relatives are looked for in the genotypes."""
        return self.relatives == "drop" and not self.kinship

    @property
    def needs_markers(self) -> bool:
        return self.searches or self.lacks_families or bool(self.pcs)


@dataclass(frozen=True)
class PhenotypeSource:
    path: str
    phenotype: str
    covariates: list[str] = field(default_factory=list)
    where: dict[str, str] = field(default_factory=dict)
    id_column: str | None = None
    covariates_file: str | None = None
    # Columns whose kind the user states.
    categorical: list[str] = field(default_factory=list)
    quantitative: list[str] = field(default_factory=list)
    # Codes for a missing value: in the trait and its covariates, and in the trait alone.
    missing: list[str] = field(default_factory=list)
    own_missing: list[str] = field(default_factory=list)
    case: list[str] = field(default_factory=list)
    control: list[str] = field(default_factory=list)
    structure: StructureSettings = field(default_factory=StructureSettings)

    @property
    def files(self) -> list[str]:
        return [*filter(None, [self.path, self.covariates_file]), *self.structure.kinship]


@dataclass(frozen=True)
class Trait:
    name: str
    # The key of the reference or cohort that gives this trait's LD, or of the first of several.
    genotypes: str
    panels: list[str]
    source: SumstatsSource | PhenotypeSource | MetaSource
    tissue: str | None = None
    # An earlier run's priors.json, to use in place of learning them.
    priors: str | None = None
    gene_scores: list[str] = field(default_factory=list)
    # The rest of a mixture's references; and the shares of all, if they are given.
    other_references: list[str] = field(default_factory=list)
    shares: list[float] | None = None

    @property
    def references(self) -> list[str]:
        return [self.genotypes, *self.other_references]

    @property
    def parts(self) -> list["Trait"]:
        """Each of its separate studies, as a trait on that study's reference."""
        studies = self.source.studies if isinstance(self.source, MetaSource) else []
        return [Trait(self.name, study.reference, [], study.source) for study in studies]


@dataclass(frozen=True)
class SignalTrait:
    """A trait of published lead variants or credible sets, which has the gene step alone."""

    name: str
    signals: str
    # None takes the signals to be on the build of `genes`.
    build: str | None = None
    gene_scores: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class FocusSettings:
    models: str
    gwas_p: float
    max_causal: int
    prior: float
    prior_variance: float
    level: float
    intercept: bool


@dataclass(frozen=True)
class Settings:
    outdir: str
    cachedir: str
    chromosomes: list[str]
    genes: str | None
    gene_sets: list[str]
    coding: str | None
    genotypes: dict[str, GenotypeSource]
    panels: dict[str, list[PanelFile]]
    traits: dict[str, Trait]
    signal_traits: dict[str, SignalTrait]
    # Of both kinds, in the config's order.
    trait_names: list[str]
    methods: list[str]
    fdr: float
    focus: FocusSettings
    fine_map_mhc: bool
    jobs_per_step: int
    # What is wrong with each trait that was left out, where that is allowed.
    refused_traits: list[str]
    # The config's own files, and those that it names singly. workflow/inputs.py has them all.
    inputs: list[str] = field(compare=False)

    def home(self, panel: str, trait: Trait) -> str:
        """The reference or cohort on which a panel is aligned and fine-mapped for a trait."""
        files = self.panels[panel]
        return (files and files[0].reference) or trait.genotypes
