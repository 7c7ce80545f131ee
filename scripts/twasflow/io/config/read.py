"""A user's configuration as Settings: checked, with defaults, and with absolute paths."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from twasflow.data.chromosomes import CHROMOSOMES, normalise_chromosome
from twasflow.errors import InputError
from twasflow.io.blocks import published_blocks, published_names
from twasflow.io.config.patterns import genotype_parts, numbered, share_files
from twasflow.io.config.schema import validate
from twasflow.io.config.spellings import read_spellings
from twasflow.io.config.trait_sheet import COHORT_KEYS, SIGNAL_KEYS, SUMSTATS_KEYS, read_trait_sheet
from twasflow.io.matrices import find_matrices
from twasflow.io.patterns import is_pattern, pattern_files, tissue_files
from twasflow.io.text import column_key, find_header, suggest
from twasflow.methods.protocol import find_method
from twasflow.settings import (
    AUTO_BLOCKS,
    PANEL_KINDS,
    STANDARD_METHODS,
    FocusSettings,
    GenotypeSource,
    MetaSource,
    PanelFile,
    PhenotypeSource,
    SeparateStudy,
    Settings,
    SignalTrait,
    StructureSettings,
    SumstatsSource,
    Trait,
)

Entry = dict[str, Any]
Built = TypeVar("Built")

BUILD_NAMES = {"GRCh37": "GRCh37", "GRCh38": "GRCh38", "hg19": "GRCh37", "hg38": "GRCh38"}
# What the output folder holds beside the traits' folders.
RESERVED_NAMES = (
    "weights",
    "trained",
    "logs",
    "benchmarks",
    "summary.tsv",
    "genes.tsv",
    "index.html",
)
_PANEL_KEYS = (
    dict.fromkeys(("weights_dir", "scale", "method"), ("weights",))
    | dict.fromkeys(("columns", "n", "reference"), ("weights", "eqtls"))
    | dict.fromkeys(("genotypes", "covariates", "build", "samples", "exclude"), ("expression",))
)
_MAX_NAME_BYTES = 100
_MAX_PROBLEMS = 20
_MAX_PCS = 50
_MAX_REFERENCES, _MAX_STUDIES = 8, 100


def load_settings(
    config: dict, workdir: Path, config_files: Sequence[Path] = (), keep_going: bool = False
) -> Settings:
    """Check `config`, the merged content of `config_files`. One error lists every problem.

    With `keep_going`, a trait with a problem of its own is left out while others remain.
    """
    if not isinstance(config, Mapping):
        raise _refusal(["it must be a mapping of keys to values."], config_files)
    workdir = Path(workdir).absolute()
    spellings = read_spellings(config_files)
    sources = list(config_files)
    if isinstance(config.get("traits"), str):
        sources.append(Path(_absolute(config["traits"], workdir)))
        config = {**config, "traits": read_trait_sheet(sources[-1])}
    config, problems = validate(config, spellings)
    if problems:
        raise _refusal(problems, sources)

    builder = _Builder(config, workdir, sources)
    settings = builder.settings()
    if builder.problems or (settings.refused_traits and not (keep_going and settings.trait_names)):
        raise _refusal(builder.problems + settings.refused_traits, sources)
    return settings


def _refusal(problems: list[str], sources: Sequence[Path]) -> InputError:
    label = " and ".join(map(str, sources)) or "The config"
    if len(problems) == 1:
        return InputError(f"{label}: {problems[0]}")
    listed = "".join(f"\n  - {problem}" for problem in problems[:_MAX_PROBLEMS])
    return InputError(f"{label}: {len(problems)} problems.{listed}")


def _absolute(path: str, workdir: Path) -> str:
    absolute = str(workdir / os.path.expanduser(path))
    if placeholder := re.search(r"<[a-z][a-z0-9_]*>", absolute):
        raise InputError(
            f"Snakemake would take {placeholder[0]} in {absolute} for a variable. Rename the file."
        )
    return absolute


def _chosen(name: str, choices: Iterable[str], what: str) -> str:
    if name not in choices:
        raise InputError(f"there is no {what} named {name!r}. {suggest(name, choices)}")
    return name


def _among(declared: list[str], columns: list[str]) -> list[str]:
    """Those of `columns` that are declared, in whatever letter case."""
    keys = set(map(column_key, declared))
    return [name for name in columns if column_key(name) in keys]


def _check_trait_name(name: str) -> None:
    if not re.fullmatch(r"\w([\w.+-]*[\w+-])?", name) or len(name.encode()) > _MAX_NAME_BYTES:
        raise InputError(
            f"the trait's name {name!r} is no safe folder name. Use up to {_MAX_NAME_BYTES} "
            "letters, digits and _ . + -, starting with a letter or a digit."
        )
    if name.casefold() in RESERVED_NAMES:
        raise InputError(f"the output folder already uses the name {name!r}. Rename the trait.")


def _panel_kind(entry: Entry) -> str:
    kinds = [kind for kind in PANEL_KINDS if kind in entry]
    if len(kinds) != 1:
        raise InputError("give one of `weights`, `eqtls` and `expression`.")
    for key, its_kinds in _PANEL_KEYS.items():
        if key in entry and kinds[0] not in its_kinds:
            raise InputError(f"`{key}` does not apply to a panel of `{kinds[0]}`. Remove it.")
    if kinds[0] == "expression" and "genotypes" not in entry:
        raise InputError("`genotypes` is missing. Add those of the donors.")
    return kinds[0]


def _kin_beside(path: str) -> str:
    return re.sub(r"\.kin0(\.gz)?$", r".kin\1", path)


def _lack_families(tables: list[str]) -> bool:
    """Whether they have KING's .kin0 and not its .kin. PLINK 2's, with #FID1, has all pairs."""
    headers = [set(map(str.upper, find_header(path, ["ID1", "ID2"]).names)) for path in tables]
    has_kin = any({"FID", "ID1"} <= names for names in headers)
    return not has_kin and any({"FID1", "ID1"} <= names for names in headers)


class _Builder:
    """Turns a configuration that fits the schema into records, noting each entry's problem."""

    def __init__(self, config: Entry, workdir: Path, sources: Sequence[Path]) -> None:
        self.config = config
        # `_file` adds to these, so no key's file can be overwritten by the results.
        self._inputs = list(map(os.path.abspath, sources))
        self.workdir = workdir
        self.problems: list[str] = []
        self.chromosomes = self._chromosomes()
        self._listed: dict[str, str] = {}
        self._genes: str | None = None
        self._cohorts: dict[str, GenotypeSource] = {}

    def settings(self) -> Settings:
        config = self.config
        self._check_names()
        gene_sets, coding = [], None
        try:
            self._genes = self._optional_file(config, "genes")
            gene_sets = self._files(config, "gene_sets")
            coding = self._optional_file(config, "coding")
        except InputError as error:
            self.problems.append(str(error))
        refused: list[str] = []
        references = self._each("references", self._genotypes, self.problems)
        self._cohorts = self._each("cohorts", self._genotypes, self.problems)
        panels = self._each("panels", self._panel, self.problems)
        traits = self._each("traits", self._trait, refused)
        return Settings(
            outdir=self._folder("outdir"),
            cachedir=self._folder("cachedir"),
            chromosomes=self.chromosomes,
            genes=self._genes,
            gene_sets=gene_sets,
            coding=coding,
            genotypes=references | self._cohorts,
            panels=panels,
            traits={name: own for name, own in traits.items() if isinstance(own, Trait)},
            signal_traits={
                name: own for name, own in traits.items() if isinstance(own, SignalTrait)
            },
            trait_names=list(traits),
            methods=self._methods(),
            fdr=config["fdr"],
            focus=FocusSettings(**config["focus"]),
            fine_map_mhc=config["fine_map_mhc"],
            jobs_per_step=config["jobs_per_step"],
            refused_traits=refused,
            inputs=list(dict.fromkeys(self._inputs)),
        )

    def _methods(self) -> list[str]:
        listed = [name.lower() for name in self.config["methods"]]
        traits = self.config["traits"].values()
        given = [key for key in ("gene_sets", "coding") if self.config.get(key)]
        given *= not any("signals" in trait for trait in traits)
        given += ["gene_scores" for own in traits if "gene_scores" in own and "signals" not in own]
        if given and "joint" not in listed:
            self.problems.append(
                f"`{given[0]}` needs the signals that `joint` finds. Add it to `methods`."
            )
        for name in listed:
            try:
                find_method(name)
            except InputError as error:
                self.problems.append(str(error))
        return [name for name in dict.fromkeys([*STANDARD_METHODS, *listed]) if name in listed]

    def _each(
        self, section: str, build: Callable[[str, Entry], Built], problems: list[str]
    ) -> dict[str, Built]:
        built = {}
        for name, entry in self.config[section].items():
            try:
                built[name] = build(name, entry)
            except InputError as error:
                problems.append(f"in `{section}.{name}`, {error}")
        return built

    def _chromosomes(self) -> list[str]:
        spelt = {name: normalise_chromosome(name) for name in self.config["chromosomes"]}
        self.problems += [
            f"`chromosomes` has {name!r}. List them one by one, from 1 to 22 and X: [21, 22]."
            for name, chrom in spelt.items()
            if chrom is None
        ]
        return [chrom for chrom in CHROMOSOMES if chrom in spelt.values()]

    def _check_names(self) -> None:
        self.problems += [
            f"a reference and a cohort are both named {name!r}. Rename one."
            for name in self.config["references"]
            if name in self.config["cohorts"]
        ]
        folders: dict[str, str] = {}
        for name in self.config["traits"]:
            other = folders.setdefault(unicodedata.normalize("NFC", name).casefold(), name)
            if other != name:
                self.problems.append(
                    f"the traits {other!r} and {name!r} differ only in letter case, so on some "
                    "file systems they would share a folder. Rename one."
                )

    def _folder(self, key: str) -> str:
        path = _absolute(self.config[key], self.workdir)
        if os.path.exists(path) and not os.path.isdir(path):
            self.problems.append(f"`{key}` must be a folder, but {path} is a file.")
        return path

    def _file(self, path: str, key: str) -> str:
        path = _absolute(path, self.workdir)
        if not os.path.isfile(path):
            problem = "is not a file" if os.path.exists(path) else "does not exist"
            raise InputError(
                f"`{key}`: {path} {problem}. Give a file's path, absolute or relative to "
                f"{self.workdir}."
            )
        self._inputs.append(path)
        return path

    def _optional_file(self, entry: Entry, key: str) -> str | None:
        return self._file(entry[key], key) if key in entry else None

    def _files(self, entry: Entry, key: str) -> list[str]:
        return list(dict.fromkeys(self._file(path, key) for path in entry.get(key, [])))

    def _blocks(self, blocks: str, build: str) -> str:
        if published_blocks(blocks, build):
            return blocks.upper()
        if blocks.lower() == AUTO_BLOCKS:
            return AUTO_BLOCKS
        if blocks.isalpha() and not os.path.exists(_absolute(blocks, self.workdir)):
            raise InputError(
                f"`blocks`: {blocks!r} is neither a file nor a set published for {build} "
                f"({', '.join(published_names(build))}), nor auto."
            )
        return self._file(blocks, "blocks")

    def _genotypes(self, name: str, entry: Entry) -> GenotypeSource:
        build = BUILD_NAMES[entry["build"]]
        if ("ld" in entry) == ("genotypes" in entry):
            raise InputError("give either `genotypes` or `ld`.")
        if "ld" in entry:
            return self._matrices(name, entry, build)
        if foreign := [key for key in ("n", "frequencies") if key in entry]:
            raise InputError(f"`{foreign[0]}` applies only with `ld`. Remove it.")
        return GenotypeSource(
            name=name,
            parts=genotype_parts(_absolute(entry["genotypes"], self.workdir), self.chromosomes),
            build=build,
            blocks=self._blocks(entry["blocks"], build),
            samples=[self._file(path, "samples") for path in entry["samples"]],
            exclude=[self._file(path, "exclude") for path in entry["exclude"]],
            min_maf=entry["min_maf"],
            min_info=entry["min_info"],
            phenotypes=self._optional_file(entry, "phenotypes"),
            id_column=entry.get("id_column"),
            is_tested="phenotypes" in entry,
        )

    def _matrices(self, name: str, entry: Entry, build: str) -> GenotypeSource:
        if foreign := [key for key in ("samples", "exclude") if entry[key]]:
            raise InputError(f"`{foreign[0]}` needs genotypes: LD matrices hold no people.")
        if "n" not in entry:
            raise InputError("`n` is missing. Give the number of people that the LD is from.")
        folder, traits = _absolute(entry["ld"], self.workdir), self.config["traits"]
        find_matrices(folder, self.chromosomes)
        users = [
            trait
            for trait, own in traits.items()
            for study in own.get("studies", [own])
            if "sumstats" in study and (own | study).get("reference", name) in (name, [name])
        ]
        frequencies = next(iter(users), None)
        if "frequencies" in entry:
            frequencies = _chosen(
                entry["frequencies"], dict.fromkeys(users), "trait of this reference"
            )
        return GenotypeSource(
            name=name,
            parts={"all": folder},
            build=build,
            blocks=self._blocks(entry["blocks"], build),
            min_maf=entry["min_maf"],
            matrices=True,
            n=entry["n"],
            frequencies=frequencies,
        )

    def _panel(self, name: str, entry: Entry) -> list[PanelFile]:
        kind = _panel_kind(entry)
        path = _absolute(entry[kind], self.workdir)
        files: Mapping[Any, str] = {entry.get("tissue"): path}
        if "{tissue}" in path:
            if "tissue" in entry:
                raise InputError(
                    f"{{tissue}} in `{kind}` names the tissues. Remove it or `tissue`."
                )
            files = tissue_files(path)
        elif is_pattern(path):
            pattern_files(path)
        else:
            self._file(path, kind)
        donors = {}
        if kind == "expression":
            donors = genotype_parts(_absolute(entry["genotypes"], self.workdir), self.chromosomes)
        cohorts = [each for each in self._cohorts.values() if share_files(each.parts, donors)]
        exclude = [self._file(path, "exclude") for path in entry.get("exclude", [])]
        exclude += [path for cohort in cohorts for path in cohort.exclude]
        first = self._listed.setdefault(os.path.realpath(next(iter(files.values()))), name)
        return [
            PanelFile(
                panel=name,
                weights=_absolute(weights, self.workdir),
                tissue=tissue,
                modality=entry["modality"],
                gene_map=self._optional_file(entry, "gene_map"),
                method=entry.get("method"),
                liftover=self._optional_file(entry, "liftover"),
                weights_dir=self._weights_dir(entry, tissue),
                scale=entry.get("scale", "").replace("ized", "ised") or None,
                columns=entry.get("columns", {}),
                n=entry.get("n"),
                min_tested=entry["min_tested"],
                listed_before=None if first == name or tissue else first,
                kind=kind,
                reference=self._references(entry)[0] if "reference" in entry else None,
                genes=self._genes if kind == "eqtls" else None,
                donors=donors,
                samples=[self._file(path, "samples") for path in entry.get("samples", [])],
                exclude=list(dict.fromkeys(exclude)),
                id_column=next((each.id_column for each in cohorts if each.exclude), None),
                build=BUILD_NAMES.get(entry.get("build", "")),
                covariates=entry.get("covariates")
                and self._file(entry["covariates"].replace("{tissue}", tissue or ""), "covariates"),
            )
            for tissue, weights in files.items()
        ]

    def _weights_dir(self, entry: Entry, tissue: str | None) -> str | None:
        if "weights_dir" not in entry:
            return None
        path = _absolute(entry["weights_dir"].replace("{tissue}", tissue or ""), self.workdir)
        if not os.path.isdir(path):
            raise InputError(f"`weights_dir`: {path} is not a folder. Check the path.")
        return path

    def _trait(self, name: str, entry: Entry) -> Trait | SignalTrait:
        _check_trait_name(name)
        if "signals" in entry:
            return self._signal_trait(name, entry)
        if sum(key in entry for key in ("sumstats", "studies", "cohort")) != 1:
            raise InputError("give either `sumstats` or `cohort`, or else `studies` or `signals`.")
        if "build" in entry:
            raise InputError("`build` applies only with `signals`: a GWAS's is found. Remove it.")
        if not self.config["panels"]:
            raise InputError(
                "`panels` is missing. Add at least one, or give the trait as `signals`."
            )
        source: SumstatsSource | PhenotypeSource | MetaSource
        if "sumstats" in entry:
            references, source = self._references(entry), self._sumstats(entry)
            kind, foreign = "summary statistics", [key for key in COHORT_KEYS if key in entry]
        elif "studies" in entry:
            source = self._studies(entry)
            references = list(dict.fromkeys(study.reference for study in source.studies))
            kind, foreign = "`studies`", [key for key in (*COHORT_KEYS, "n") if key in entry]
        else:
            references = [_chosen(entry["cohort"], self.config["cohorts"], "cohort")]
            source = self._phenotype(name, entry)
            kind, foreign = "a cohort's trait", [key for key in SUMSTATS_KEYS if key in entry]
        if foreign:
            raise InputError(f"`{foreign[0]}` does not apply to {kind}. Remove it.")
        if len(references) > _MAX_REFERENCES:
            raise InputError(
                f"it has {len(references)} references. The limit is {_MAX_REFERENCES}."
            )
        given = entry.get("reference")
        shares = list(given.values()) if isinstance(given, dict) else None
        panels = self.config["panels"]
        listed = {_chosen(panel, panels, "panel") for panel in entry.get("panels") or panels}
        return Trait(
            name=name,
            genotypes=references[0],
            other_references=references[1:],
            shares=shares and [share / sum(shares) for share in shares],
            panels=[panel for panel in panels if panel in listed],
            source=source,
            tissue=entry.get("tissue"),
            priors=self._optional_file(entry, "priors"),
            gene_scores=self._files(entry, "gene_scores"),
        )

    def _signal_trait(self, name: str, entry: Entry) -> SignalTrait:
        if foreign := [key for key in entry if key not in SIGNAL_KEYS]:
            raise InputError(f"`{foreign[0]}` does not apply to a trait of `signals`. Remove it.")
        if "genes" not in self.config:
            raise InputError("`signals` needs `genes`. Add a GTF on the signals' build.")
        signals, build = self._file(entry["signals"], "signals"), entry.get("build", "")
        return SignalTrait(name, signals, BUILD_NAMES.get(build), self._files(entry, "gene_scores"))

    def _studies(self, entry: Entry) -> MetaSource:
        """What the trait says of reading a file holds for each study that does not say it."""
        entries = [entry | own for own in entry["studies"]]
        if len(entries) > _MAX_STUDIES:
            raise InputError(f"it has {len(entries)} studies. The limit is {_MAX_STUDIES}.")
        if not isinstance(entry.get("reference", ""), str):
            raise InputError("each of `studies` has one `reference`. Give it there.")
        sources = list(map(self._sumstats, entries))
        if len(set(map(repr, sources))) < len(sources):
            raise InputError("`studies` lists one file twice. Remove one.")
        names = [own.get("name") or os.path.basename(own["sumstats"]) for own in entries]
        # Studies may be columns of one file, or files of one name in several folders.
        names = [
            f"{name} ({at + 1})" if names.count(name) > 1 else name for at, name in enumerate(names)
        ]
        references = [self._references(own)[0] for own in entries]
        paths = ", ".join(dict.fromkeys(source.path for source in sources))
        return MetaSource(paths, list(map(SeparateStudy, names, references, sources)))

    def _references(self, entry: Entry) -> list[str]:
        references, cohorts = self.config["references"], self.config["cohorts"]
        if "reference" in entry:
            given = entry["reference"]
            listed = [given] if isinstance(given, str) else dict.fromkeys(given)
            return [_chosen(name, references | cohorts, "reference or cohort") for name in listed]
        names = list(references or cohorts)
        if not names:
            raise InputError("summary statistics need LD. Add genotypes under `references`.")
        if len(names) > 1:
            raise InputError(f"`reference` is missing. Choose from: {', '.join(names)}.")
        return names

    def _sumstats(self, entry: Entry) -> SumstatsSource:
        return SumstatsSource(
            path=self._file(entry["sumstats"], "sumstats"),
            columns=entry.get("columns", {}),
            n=entry.get("n"),
            liftover=self._optional_file(entry, "liftover"),
            min_info=entry.get("min_info", SumstatsSource.min_info),
        )

    def _phenotype(self, name: str, entry: Entry) -> PhenotypeSource:
        cohort = self.config["cohorts"][entry["cohort"]]
        if "phenotypes" not in cohort:
            raise InputError(f"the cohort {entry['cohort']!r} has no `phenotypes`. Add its table.")
        phenotype = entry.get("phenotype", name)
        # One of a cohort's covariates may be studied as a trait.
        inherited = [column for column in numbered(cohort["covariates"]) if column != phenotype]
        covariates = list(dict.fromkeys(numbered(entry.get("covariates", inherited))))
        categorical, quantitative = (numbered(cohort[k]) for k in ("categorical", "quantitative"))
        self._check_declared(entry["cohort"], categorical)
        return PhenotypeSource(
            path=_absolute(cohort["phenotypes"], self.workdir),
            phenotype=phenotype,
            covariates=covariates,
            where={column: str(value) for column, value in entry.get("where", {}).items()},
            id_column=cohort.get("id_column"),
            covariates_file=self._optional_file(cohort, "covariates_file"),
            categorical=_among(categorical, covariates),
            quantitative=_among(quantitative, [phenotype, *covariates]),
            missing=list(map(str, cohort["missing"])),
            own_missing=list(map(str, entry.get("missing", []))),
            case=list(map(str, entry.get("case", []))),
            control=list(map(str, entry.get("control", []))),
            structure=self._structure(cohort),
        )

    def _structure(self, cohort: Entry) -> StructureSettings:
        pcs = cohort["pcs"].lower()
        if pcs != "auto" and not (pcs.isdecimal() and int(pcs) <= _MAX_PCS):
            raise InputError(f"the cohort's `pcs` must be auto, or a number from 0 to {_MAX_PCS}.")
        kinship = [self._file(path, "kinship") for path in cohort["kinship"]]
        # KING writes the pairs within families beside those between them.
        within = [kin for path in kinship if os.path.isfile(kin := _kin_beside(path))]
        kinship = list(dict.fromkeys([*kinship, *(self._file(kin, "kinship") for kin in within)]))
        lacks_families = _lack_families(kinship)
        return StructureSettings(
            kinship, cohort["relatives"], pcs if pcs == "auto" else int(pcs), lacks_families
        )

    def _check_declared(self, cohort: str, categorical: list[str]) -> None:
        """A misspelt name would leave the categories to be used as numbers."""
        traits = [each for each in self.config["traits"].values() if each.get("cohort") == cohort]
        entries = [self.config["cohorts"][cohort], *traits]
        used = [name for each in entries for name in numbered(each.get("covariates", []))]
        for name in categorical:
            if not _among([name], used):
                raise InputError(
                    f"the cohort's `categorical` has {name!r}, which is in no list of "
                    f"`covariates`. {suggest(name, used)}"
                )
