import re
import subprocess
import sys

import pytest
import yaml

from twasflow.errors import InputError
from twasflow.io.config.read import load_settings
from twasflow.io.config.schema import load_schema, validate
from twasflow.io.config.spellings import Spellings
from twasflow.locations import WORKFLOW_ROOT
from twasflow.settings import FocusSettings, PhenotypeSource, SumstatsSource

BASE = {
    "references": "{eur: {genotypes: ref.vcf, build: GRCh37, blocks: EUR}}",
    "panels": "{liver: {weights: w.db}}",
    "traits": "{height: {sumstats: gwas.tsv}}",
}
COHORTS = (
    "{bio: {genotypes: ref, build: hg38, blocks: my.bed, phenotypes: pheno.tsv, "
    "covariates: [age, sex], samples: a.txt, exclude: [a.txt, b.txt]}}"
)


@pytest.fixture
def touch(tmp_path):
    def touch(names):
        for name in names.split():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).touch()

    return touch


@pytest.fixture
def load(tmp_path, touch):
    touch("ref.vcf w.db gwas.tsv pheno.tsv my.bed a.txt b.txt")

    def load(more="", **sections):
        path = tmp_path / "my.yaml"
        lines = [f"{key}: {value}\n" for key, value in (BASE | sections).items() if value]
        path.write_text("".join(lines) + more)
        return load_settings(yaml.safe_load(path.read_text()), tmp_path, [path])

    return load


def test_defaults(load, tmp_path):
    settings = load()
    assert (settings.outdir, settings.cachedir) == (f"{tmp_path}/results", f"{tmp_path}/cache")
    assert settings.chromosomes == [str(number) for number in range(1, 23)]
    assert settings.methods == ["focus", "mfabio", "joint"]
    assert (settings.fdr, settings.jobs_per_step, settings.fine_map_mhc) == (0.05, 64, False)
    assert settings.focus == FocusSettings("best", 5e-8, 5, 1e-3, 40, 0.9, False)
    reference = settings.genotypes["eur"]
    assert reference.parts == {"all": f"{tmp_path}/ref.vcf"}
    assert (reference.blocks, reference.min_maf, reference.min_info) == ("EUR", 0, 0.3)
    trait = settings.traits["height"]
    assert (trait.genotypes, trait.panels) == ("eur", ["liver"])
    assert trait.source == SumstatsSource(f"{tmp_path}/gwas.tsv")
    assert [(file.tissue, file.modality) for file in settings.panels["liver"]] == [
        (None, "expression")
    ]


def test_cohorts(load, tmp_path):
    traits = (
        "{asthma: {cohort: bio}, age: {cohort: bio}, ldl: {sumstats: gwas.tsv, reference: bio}, "
        "cancer: {cohort: bio, phenotype: c61, where: {sex: 1, smoker: no}, covariates: []}}"
    )
    settings = load(cohorts=COHORTS, traits=traits)
    cohort, path = settings.genotypes["bio"], f"{tmp_path}/pheno.tsv"
    assert (cohort.build, cohort.blocks) == ("GRCh38", f"{tmp_path}/my.bed")
    assert (cohort.min_maf, cohort.min_info) == (0.01, 0.3)
    assert (len(cohort.samples), len(cohort.exclude)) == (1, 2)
    assert {trait.genotypes for trait in settings.traits.values()} == {"bio"}
    assert settings.traits["asthma"].source == PhenotypeSource(path, "asthma", ["age", "sex"])
    assert settings.traits["age"].source.covariates == ["sex"]
    where = {"sex": "1", "smoker": "no"}
    assert settings.traits["cancer"].source == PhenotypeSource(path, "c61", [], where)


def test_values_as_people_type_them(load):
    settings = load(
        "chromosomes: [chr22, '21', 23, X, 010]\nmethods: FOCUS\ngenes:\n"
        "focus: {prior: 1e-3, gwas_p: 1e-5, max_causal: 3.0, intercept: yes}\n"
    )
    assert settings.chromosomes == ["10", "21", "22", "X"]
    assert (settings.methods, settings.genes) == (["focus"], None)
    assert settings.focus == FocusSettings("best", 1e-5, 3, 1e-3, 40, 0.9, True)
    assert load("methods: []\nchromosomes: 22").methods == []


def test_names_keep_their_spelling(load):
    names = ["007", "250.20", "no", "1_000", "2024-01-02", "null", "NA"]
    entry = "{sumstats: gwas.tsv, panels: [1.10, on], tissue: 0x1F}"
    settings = load(
        traits="{" + ", ".join(f"{name}: {entry}" for name in names) + "}",
        panels="{1.10: &p {weights: w.db}, on: {<<: *p, tissue: '<b>'}, '=1+1/a;b': *p}",
    )
    assert list(settings.traits) == names
    assert list(settings.panels) == ["1.10", "on", "=1+1/a;b"]
    assert (settings.traits["no"].panels, settings.traits["no"].tissue) == (["1.10", "on"], "0x1F")


def test_the_command_line_wins_over_a_files_spelling(load, tmp_path):
    load("outdir: 007")
    config = yaml.safe_load((tmp_path / "my.yaml").read_text()) | {"outdir": 8}
    assert load_settings(config, tmp_path, [tmp_path / "my.yaml"]).outdir == f"{tmp_path}/8"


def test_chromosome_patterns(load, touch, tmp_path):
    touch("c22.vcf c23.vcf")
    references = "{eur: {genotypes: 'c{chrom}', build: GRCh37, blocks: eur}}"
    parts = load(references=references, chromosomes="[X, 22]").genotypes["eur"].parts
    assert parts == {"22": f"{tmp_path}/c22", "X": f"{tmp_path}/c23"}
    with pytest.raises(InputError, match=r"chromosome 21\..*chromosomes: \[22\]"):
        load(references=references, chromosomes="[21, 22]")


def test_tissue_patterns(load, touch, tmp_path):
    touch("[v8]Lung/Lung.db [v8]Lung/Liver.db [v8]Liver/Liver.db [v8]Liver/Liver.db.gz")
    files = load(panels="{gtex: {weights: '[v8]{tissue}/{tissue}.db'}}").panels["gtex"]
    assert [(file.tissue, file.weights) for file in files] == [
        (tissue, f"{tmp_path}/[v8]{tissue}/{tissue}.db") for tissue in ("Liver", "Lung")
    ]


@pytest.mark.parametrize("empty", ["", "NA"])
def test_a_sheet_gives_the_same_traits_as_yaml(load, tmp_path, empty):
    (tmp_path / "traits.csv").write_text(
        "Our traits\n\nTrait;Sumstats;N;columns.variant;cohort;where.sex;covariates;panels\n"
        "007;gwas.tsv;343.621;id;_;_;_;liver\n"
        ";;;;;;;\n"
        "NA;_;_;_;bio;1;age, bmi\n".replace("_", empty)
    )
    traits = (
        "{007: {sumstats: gwas.tsv, n: 343621, columns: {variant: id}, panels: [liver]}, "
        "NA: {cohort: bio, where: {sex: 1}, covariates: [age, bmi]}}"
    )
    assert load(cohorts=COHORTS, traits="traits.csv") == load(cohorts=COHORTS, traits=traits)


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("trait,sumstat\na,gwas.tsv\n", "unknown column 'sumstat'. Did you mean 'sumstats'"),
        ("trait,sumstats\na,gwas.tsv\na,gwas.tsv\n", "line 3 is a duplicate"),
        ("trait,sumstats\n,gwas.tsv\n", "line 2 has no trait name"),
        ("trait,n,N\na,1,2\n", "the same key"),
        ("sumstats,n\ngwas.tsv,5\n", "no column `trait`"),
        ("trait,sumstats\na,gone.tsv\n", "gone.tsv does not exist"),
    ],
)
def test_bad_sheets(load, tmp_path, sheet, message):
    (tmp_path / "traits.csv").write_text(sheet)
    with pytest.raises(InputError, match=rf"traits\.csv: .*{message}"):
        load(traits="traits.csv")


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"out_dir": "x"}, "unknown key `out_dir`. Did you mean 'outdir'"),
        ({"panels": "{a: {weight: w.db}}"}, "`panels.a.weight`. Did you mean 'weights'"),
        ({"traits": "{a: {sumstats: gwas.tsv, columns: {bta: b}}}"}, "Did you mean 'beta'"),
        ({"traits": ""}, "`traits` is missing"),
        ({"traits": "{a: }"}, "`traits.a` must be a mapping"),
        ({"traits": "[a]"}, "`traits` must be a mapping"),
        ({"fdr": "5"}, "`fdr` must be below 1"),
        ({"fdr": ".nan"}, "`fdr` must be a number"),
        ({"methods": "[susie]"}, "cannot be 'susie'"),
        ({"chromosomes": "[1-22]"}, "`chromosomes` has '1-22'"),
        ({"outdir": "w.db"}, "must be a folder"),
        ({"genes": "gone.gtf"}, "gone.gtf does not exist"),
        ({"panels": "{a: {weights: 'x{tissue}.db'}}"}, "no file matches"),
        ({"panels": "{a: {weights: '{tissue}.db', tissue: b}}"}, "Remove it or `tissue`"),
        ({"references": "{a: {genotypes: gone, build: GRCh37, blocks: EUR}}"}, "gone"),
        ({"references": "{a: {genotypes: ref, build: GRCh37, blocks: SAS}}"}, "EUR, AFR, ASN"),
        ({"references": ""}, "need LD"),
        ({"references": BASE["references"].replace("{eur:", "{b: &r")[:-1] + ", c: *r}"}, "b, c"),
        ({"cohorts": COHORTS.replace("bio", "eur")}, "both named 'eur'"),
        ({"traits": "{a: {sumstats: gwas.tsv, panels: [livr]}}"}, "Did you mean 'liver'"),
        ({"traits": "{a: {sumstats: gwas.tsv, cohort: bio}}"}, "either"),
        ({"traits": "{a: {sumstats: gwas.tsv, where: {sex: 1}}}"}, "`where` does not apply"),
        ({"traits": "{a: {cohort: eur}}"}, "no cohort named 'eur'"),
        ({"traits": "{ldl: &t {sumstats: gwas.tsv}, LDL: *t}"}, "letter case"),
        ({"traits": "{a: &t {sumstats: gwas.tsv}, a: *t}"}, "'a' on line 3 is a duplicate"),
        ({"traits": "{1: &t {sumstats: gwas.tsv}, '1': *t}"}, "duplicate"),
        ({"more": "panels: {b: {weights: w.db}}"}, "'panels' on line 4 is a duplicate"),
    ],
)
def test_each_mistake_gives_one_line_that_names_it(load, sections, message):
    with pytest.raises(InputError, match=rf"my\.yaml: .*{re.escape(message)}") as refusal:
        load(**sections)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    "name",
    [
        "..",
        "a/b",
        "a;b",
        "=1+1",
        "<b>",
        "-x",
        "a b",
        "a" * 101,
        "",
        "Logs",
        "weights",
        "index.html",
    ],
)
def test_unsafe_trait_names(load, name):
    with pytest.raises(InputError, match=r"no safe folder name|already uses"):
        load(traits=f"{{'{name}': {{sumstats: gwas.tsv}}}}")


def test_every_file_that_a_key_names_is_listed_as_an_input(load, touch):
    touch("genes.tsv")
    names = {path.rpartition("/")[2] for path in load("genes: genes.tsv").inputs}
    assert {"genes.tsv", "gwas.tsv"} < names


def test_all_missing_files_are_listed_at_once(load):
    with pytest.raises(InputError, match=r"(?s)2 problems.*gone\.db.*gone\.tsv"):
        load(panels="{a: {weights: gone.db}}", traits="{b: {sumstats: gone.tsv}}")


def test_a_file_name_that_snakemake_would_expand_is_refused(load, touch):
    touch("w_<b>.db")
    with pytest.raises(InputError, match=r"take <b> in .* for a variable"):
        load(panels='{a: {weights: "w_{tissue}.db"}}')


def test_loading_imports_no_table_library():
    script = "import sys, twasflow.io.config.read; print({'pandas', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_the_example_fits_the_schema_with_its_commented_settings_too():
    text = (WORKFLOW_ROOT / "config" / "example.yaml").read_text()
    uncommented = re.sub(r"(?m)^( *)# ( *\w+:( |$))", r"\1\2", text)
    assert "cohorts" in yaml.safe_load(uncommented)
    for version in text, uncommented:
        assert validate(yaml.safe_load(version), Spellings())[1] == []


def schema_keys(schema, prefix=""):
    if isinstance(schema.get("additionalProperties"), dict):
        yield from schema_keys(schema["additionalProperties"], prefix)
    for key, inner in schema.get("properties", {}).items():
        yield prefix + key, inner
        yield from schema_keys(inner, f"{prefix}{key}.")


def test_the_manual_has_every_key_and_default_of_the_schema():
    documented = {}
    for line in (WORKFLOW_ROOT / "docs" / "configuration.md").read_text().splitlines():
        if line.startswith("## "):
            prefixes = [f"{section}." for section in re.findall(r"`(.+?)`", line)] or [""]
        elif row := re.match(r"\| `(\w+)` \|(?: `([^`]+)` \|)?", line):
            documented |= {prefix + row[1]: row[2] for prefix in prefixes}
    keys = dict(schema_keys(load_schema()))
    assert documented.keys() == keys.keys()
    for key, schema in keys.items():
        assert schema["description"]
        if key != "chromosomes":
            default = documented[key] and yaml.safe_load(documented[key])
            assert default == (None if schema.get("default") in ([], {}) else schema.get("default"))


TWO = "{eur: &own {genotypes: ref.vcf, build: GRCh37, blocks: Auto}, afr: *own}"


def test_references_may_be_listed_given_shares_or_left_to_studies(load):
    traits = load(
        references=TWO,
        traits="{a: {sumstats: gwas.tsv, reference: {afr: 1e5, eur: 300000}}, "
        "b: {reference: afr, min_info: 0.8, "
        "studies: [{sumstats: a.txt, reference: eur, n: 9}, {sumstats: b.txt}]}}",
    ).traits
    assert (traits["a"].references, traits["a"].shares) == (["afr", "eur"], [0.25, 0.75])
    studies = [
        (s.name, s.reference, s.source.n, s.source.min_info) for s in traits["b"].source.studies
    ]
    assert studies == [("a.txt", "eur", 9, 0.8), ("b.txt", "afr", None, 0.8)]


@pytest.mark.parametrize(
    ("trait", "message"),
    [
        ("{sumstats: gwas.tsv, reference: [eur, eas]}", "no reference or cohort named 'eas'"),
        ("{sumstats: gwas.tsv, reference: {eur: 1, afr: 0}}", "reference.afr` must be above 0"),
        ("{sumstats: gwas.tsv, studies: [{sumstats: a.txt}]}", "give either"),
        ("{studies: [{sumstats: a.txt}]}", "`reference` is missing"),
        ("{studies: [{sumstats: a.txt, reference: [eur, afr]}]}", "one piece of text"),
        ("{studies: [{sumstats: a.txt}, {sumstats: a.txt}], reference: eur}", "one file twice"),
        ("{studies: [{sumstats: a.txt}], reference: eur, n: 5}", "`n` does not apply"),
        ("{studies: [a.txt], reference: eur}", "a mapping"),
    ],
)
def test_a_wrong_meta_analysis_is_named(load, trait, message):
    with pytest.raises(InputError, match=message):
        load(references=TWO, traits=f"{{t: {trait}}}")
