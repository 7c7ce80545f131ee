"""A change reruns what depends on it, and nothing else."""

import hashlib
import json
import os
import re
import shutil

import pandas as pd

from tiny_study import jobs_in, tables_in
from twasflow import __version__
from twasflow.io.config.read import load_settings
from twasflow.io.store import sealing, write_json
from twasflow.workflow import clean as cleaning
from twasflow.workflow.graph import Plan
from twasflow.workflow.record import remove_earlier_files
from workflow_runs import ROOT, read_result, run_to_end

TABLES = {"trait_tables": 1, "summary": 1}
ONE_GWAS = {"sumstats": 1, "twas": 1, "focus": 1, "joint": 1, "joint_priors": 1, **TABLES}


def make_older(path):
    os.utime(path, (1e9, 1e9))


def flip_signs(source, target):
    gwas = pd.read_csv(source, sep="\t")
    gwas.assign(z=-gwas["z"]).to_csv(target, sep="\t", index=False)


def test_a_finished_run_has_calls_and_nothing_to_do(finished):
    assert finished.tables["ldl/calls.tsv"].count(b"\n") > 1
    assert "ill/mfabio.genes.tsv" in finished.tables
    assert "Nothing to be done" in finished.run_to_end().stdout


def test_a_run_records_its_versions_settings_and_inputs(finished):
    text = (finished.folder / "results" / "ldl" / "run.json").read_text()
    record = json.loads(text)
    assert record["versions"]["twasflow"] == __version__
    assert record["settings"]["methods"] == ["focus", "joint"]
    assert '"ill"' not in text
    inputs = {os.path.basename(entry["path"]): entry for entry in record["inputs"]}
    gwas = (finished.folder / "in put" / "gwas.tsv").read_bytes()
    assert inputs["gwas.tsv"]["sha256"] == hashlib.sha256(gwas).hexdigest()
    assert inputs["Liver.pos"]["n_files"] == 13
    assert {"people.bed", "people.bim", "people.fam", "blocks.bed"} < inputs.keys()


def test_a_new_trait_runs_only_its_own_jobs_and_the_summary(finished):
    finished.config["traits"]["hdl"] = dict(finished.config["traits"]["ldl"])
    assert finished.due() == ONE_GWAS


def test_a_new_panel_leaves_alone_the_traits_that_list_theirs(finished):
    finished.config["panels"]["blood"] = {"weights": "in put/blood.tsv"}
    del finished.config["traits"]["ldl"]["panels"]
    new = dict.fromkeys(["import_panel", "align_panel", "weights_used", "windows", "ld"], 1)
    new |= {"fit_panel": 1}
    assert finished.due() == {rule: n for rule, n in ONE_GWAS.items() if rule != "sumstats"} | new


def test_fdr_reruns_no_block_job_even_without_snakemakes_records(finished):
    shutil.rmtree(finished.folder / ".snakemake")
    finished.config["fdr"] = 0.2
    assert finished.due().keys() == {*TABLES, "binary_tables"}


def test_an_older_file_in_an_inputs_place_reruns_that_trait(finished):
    make_older(finished.folder / "in put" / "gwas.tsv")
    assert finished.due() == ONE_GWAS


def test_one_changed_model_file_reruns_its_panel_but_no_genotypes_or_gwas(finished):
    make_older(next(finished.folder.glob("in put/Liver/*.RDat")))
    due = finished.due()
    assert (due["import_panel"], due["ld"], due["twas"], due["trait_tables"]) == (1, 1, 2, 1)
    assert not due.keys() & {"scan_genotypes", "variants", "sumstats", "null_model", "scores"}


def test_changed_genotypes_rerun_all_but_the_import_of_panels(finished):
    (finished.folder / "in put" / "people.fam").touch()
    due = finished.due()
    assert {"scan_genotypes", "align_panel", "ld", "sumstats", "scores", "joint"} < due.keys()
    assert "import_panel" not in due


def test_settings_switched_and_switched_back_give_the_first_tables(finished):
    del finished.config["traits"]["ill"]
    finished.config |= {"methods": ["focus"], "focus": {"prior": 0.2}}
    assert jobs_in(finished.run_to_end().stdout) == {"focus": 1, **TABLES}
    switched = finished.results()
    assert switched["ldl/focus.pairs.tsv"] != finished.tables["ldl/focus.pairs.tsv"]
    assert "ldl/calls.tsv" not in switched

    del finished.config["methods"], finished.config["focus"]
    assert jobs_in(finished.run_to_end().stdout) == TABLES
    over_traits = {"summary.tsv": b"", "genes.tsv": b""}
    assert finished.results() | over_traits == finished.tables | over_traits


def test_a_trait_that_changes_its_kind_gives_up_the_other_kinds_stamp(finished):
    """Or going back would find that stamp, and take the other kind's tables for its own."""
    (finished.folder / "genes.tsv").write_text("gene_id\tchrom\tstart\tstop\nENSG1\t22\t1\t9\n")
    finished.config["genes"] = "genes.tsv"

    def stamp():
        (path,) = Plan(load_settings(finished.config, finished.folder)).tables["ldl"].stamps
        return os.path.basename(path).split(".")

    of_gwas = stamp()
    finished.config["traits"]["ldl"] = {"signals": "in put/gwas.tsv"}
    assert stamp()[0] == of_gwas[0]
    assert stamp()[1] != of_gwas[1]


def test_analyses_share_a_cache_by_files_and_not_by_names(finished, tmp_path):
    gwas, flipped = finished.folder / "in put" / "gwas.tsv", tmp_path / "gwas.tsv"
    flip_signs(gwas, flipped)
    trait = finished.config["traits"]["ldl"]
    other = finished.config | {"cachedir": str(finished.folder / "cache"), "methods": []}
    expected = -read_result(finished.folder, "ldl", "twas")["z"]

    same_name = other | {"traits": {"ldl": trait | {"sumstats": str(flipped)}}}
    jobs = jobs_in(run_to_end(tmp_path / "second", same_name, "tables").stdout)
    assert jobs == {"sumstats": 1, "twas": 1, "weights_used": 1, **TABLES}
    pd.testing.assert_series_equal(read_result(tmp_path / "second", "ldl", "twas")["z"], expected)
    assert finished.due() == {}

    # A third analysis has no record of the file that the cache was filled from.
    shutil.copyfile(flipped, gwas)
    make_older(gwas)
    third = run_to_end(tmp_path / "third", other | {"traits": {"ldl": trait}}, "tables", "-n")
    assert {"sumstats", "twas"} < jobs_in(third.stdout).keys()


def test_results_do_not_depend_on_packing_or_cores(finished):
    finished.config["jobs_per_step"] = 0
    assert jobs_in(finished.run_to_end("--cores", "2").stdout)["ld"] == 3
    assert finished.results() == finished.tables


def test_two_packs_give_the_same_tables(finished, tmp_path, monkeypatch):
    del finished.config["traits"]["ill"]
    finished.config |= {"methods": ["focus"], "outdir": "two", "jobs_per_step": 2}
    # Three blocks are not worth a second job, unless the genotypes are large.
    assert "ld" not in finished.due()
    (tmp_path / "sitecustomize.py").write_text(
        "from twasflow.workflow import graph; graph._BLOCKS_FOR_TWO_JOBS = 3"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    assert jobs_in(finished.run_to_end().stdout)["ld"] == 2
    tables = tables_in(finished.folder / "two")
    for name in ("ldl/twas.tsv", "ldl/focus.pairs.tsv", "ldl/focus.genes.tsv"):
        assert tables[name] == finished.tables[name]


def test_a_panel_in_two_packs_gives_the_same_tables(finished, tmp_path, monkeypatch):
    del finished.config["traits"]["ill"]
    finished.config["jobs_per_step"] = 2
    (tmp_path / "sitecustomize.py").write_text(
        "from twasflow.workflow import graph; graph._PANEL_BYTES_PER_JOB['weights'] = 1"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    jobs = jobs_in(finished.run_to_end().stdout)
    assert (jobs["eqtl_prior"], jobs["fit_eqtls"]) == (1, 2)
    over_traits = {"summary.tsv": b"", "genes.tsv": b""}
    assert finished.results() | over_traits == finished.tables | over_traits


def test_a_new_panel_reuses_the_ld_of_windows_whose_variants_stay(finished):
    del finished.config["traits"]["ill"], finished.config["traits"]["ldl"]["panels"]
    finished.config["panels"]["blood"] = {"weights": "in put/blood.tsv"}
    finished.config["methods"] = []

    def stored():
        return {
            p: p.stat().st_mtime_ns for p in finished.folder.glob("cache/variants/*/*.ld/*.rec")
        }

    before = stored()
    finished.run_to_end()
    assert len(before) == 3
    assert stored() == before
    assert set(read_result(finished.folder, "ldl", "twas")["panel"]) == {"blood", "liver"}


def test_a_traits_folder_holds_one_runs_files_and_the_record_what_was_read(finished):
    folder, traits = finished.folder / "results" / "ill", finished.config["traits"]
    (folder / "notes.tsv").write_text("mine")
    (folder / "report.html").write_text("of the earlier run")
    traits["ill"] = traits["ldl"]
    finished.config["methods"] = []
    # The same size and time hide this change, so ldl's z-scores stay those of the earlier file.
    gwas = finished.folder / "in put" / "gwas.tsv"
    read, status = gwas.read_bytes(), gwas.stat()
    gwas.write_bytes(read.replace(b"\t1000\n", b"\t1001\n"))
    os.utime(gwas, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert jobs_in(finished.run_to_end().stdout)["sumstats"] == 1

    def checksum(trait):
        record = json.loads((finished.folder / "results" / trait / "run.json").read_text())
        return record["inputs"][0]["sha256"]

    assert checksum("ldl") == hashlib.sha256(read).hexdigest()
    assert checksum("ill") == hashlib.sha256(gwas.read_bytes()).hexdigest() != checksum("ldl")
    assert set(os.listdir(folder)) == {"notes.tsv", *os.listdir(folder.with_name("ldl"))}
    assert not {"gwas.tsv.gz", "calls.tsv", "report.html"} & set(os.listdir(folder))


def test_an_earlier_result_that_is_now_an_input_stays(tmp_path):
    earlier = {"files": ["gwas.tsv.gz", "focus.genes.tsv"]}
    (tmp_path / "run.json").write_text(json.dumps(earlier))
    for name in ("gwas.tsv.gz", "focus.genes.tsv", "calls.tsv"):
        (tmp_path / name).touch()
    remove_earlier_files(tmp_path / "run.json", spared=["gwas.tsv.gz"])
    assert set(os.listdir(tmp_path)) == {"run.json", "gwas.tsv.gz", "calls.tsv"}


def test_clean_removes_what_the_config_has_no_use_for_and_nothing_else(finished, monkeypatch):
    monkeypatch.chdir(finished.folder)
    cache = finished.folder / "cache"
    (cache / "null_model" / "my notes").touch()
    with sealing():
        write_json(next(cache.glob("variants/*/*.ld")) / "unused.rec", [])

    def clean(dry_run=False):
        before = set(cache.rglob("*"))
        cleaning.clean(Plan(load_settings(finished.config, finished.folder)), dry_run)
        gone = before - set(cache.rglob("*"))
        return {path.relative_to(cache) for path in gone if path.suffix != ".seal"}

    assert [path.name for path in clean()] == ["unused.rec"]
    del finished.config["traits"]["ill"]
    assert not clean(dry_run=True)
    of_the_trait = r"/(tables-\w+\.)?ill\b|^(markers|kinship|structure)/|\.stamp$"
    assert [path for path in clean() if not re.search(of_the_trait, str(path))] == []
    assert os.listdir(cache / "null_model") == ["my notes"]
    assert finished.due().keys() <= {"summary"}
    # People were withdrawn, and the workflow has not run since.
    (finished.folder / "in put" / "people.fam").touch()
    clean()
    assert not os.listdir(cache / "scan_genotypes") + os.listdir(cache / "variants")


def test_the_scheduler_has_no_rate_limit_unless_one_is_asked_for(finished, tmp_path):
    """Counting its turns would depend on how long the jobs take."""
    report = 'print("limited:", workflow.scheduler.job_rate_limiter is not None)'
    wrapper = tmp_path / "Snakefile"
    wrapper.write_text(f'include: "{ROOT / "Snakefile"}"\nonsuccess:\n    {report}\n')

    def told(*args):
        return finished.run_to_end("--snakefile", wrapper, *args, "-R", "summary").stdout

    assert "limited: False" in told()
    assert "limited: True" in told("--max-jobs-per-timespan", "50/1s")
