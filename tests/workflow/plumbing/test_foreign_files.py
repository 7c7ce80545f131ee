"""No run, failure or clean changes or removes a file that twasflow did not write."""

import os
import random
import shutil
import subprocess
import sys
import uuid

import pytest
import yaml

from tiny_study import write_tiny_study
from twasflow.cli import main
from twasflow.errors import InputError
from twasflow.io.config.read import load_settings
from twasflow.workflow.check import check_inputs
from twasflow.workflow.graph import Plan
from twasflow.workflow.inputs import refuse_overwriting
from workflow_runs import run_to_end, run_workflow


def lookalike(rng):
    """A name of the kinds that twasflow gives its own files."""
    digits = f"{rng.getrandbits(48):012x}"
    stem = rng.choice([f"paper-{digits}", digits, str(uuid.UUID(int=rng.getrandbits(128))), "7"])
    return stem + rng.choice(["", ".tsv", ".rec", ".npy", ".json", ".svg", ".log", "/notes.txt"])


@pytest.mark.parametrize("seed", [1, 2])
def test_foreign_files_and_inputs_outlive_runs_failures_and_cleans(seed, tmp_path, capsys):
    rng, folder = random.Random(seed), tmp_path / "analysis"
    cache, out = [("cache", "results"), (".", ".")][seed % 2]
    config = write_tiny_study(tmp_path / "data") | {"cachedir": cache, "outdir": out, "methods": []}
    config["panels"] = {"liver": {"weights": str(tmp_path / "data" / "blood.tsv")}}
    config["references"] = {"cohort": config.pop("cohorts")["cohort"]}
    del config["references"]["cohort"]["phenotypes"], config["traits"]["ill"]
    config["traits"]["hdl"] = dict(config["traits"]["ldl"])
    steps = [step.name for step in Plan(load_settings(config, folder)).steps]
    places = [
        *(folder / cache / name for name in [*steps, "tables", "blocks", ".twasflow"]),
        folder / out / "ldl" / "figures",
    ]
    places += [folder / out / name for name in ("ldl", "weights", "trained", "logs")]
    mine = {}

    def put(place, content):
        path = place / lookalike(rng)
        if os.path.lexists(path) or path.parent.is_file():
            return put(place, content)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        mine[path] = content, path.stat().st_mtime_ns
        return str(path)

    def check_and_scatter():
        assert {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in mine} == mine
        found = [path for path in folder.rglob("*") if path.is_dir()]
        for place in sorted({*places, *(p for p in found if ".snakemake" not in p.parts)}):
            put(place, rng.randbytes(rng.choice([0, 40])))

    def move_inputs():
        inputs = [(trait, "sumstats") for trait in config["traits"].values()]
        inputs += [
            (config["references"]["cohort"], "blocks"),
            (config["panels"]["liver"], "weights"),
        ]
        for entry, key in inputs:
            with open(entry[key], "rb") as stream:
                entry[key] = put(rng.choice(places), stream.read())

    def clean():
        assert main(["clean", "-d", str(folder)]) == 0
        return capsys.readouterr().out

    move_inputs()
    check_and_scatter()
    run_to_end(folder, config)
    check_and_scatter()
    # The same entries are made anew, and then the job that writes the tables fails.
    (tmp_path / "data" / "people.fam").touch()
    del config["traits"]["hdl"]
    config["traits"]["ldl"]["tissue"] = "Nope"
    assert "Error in rule trait_tables" in run_workflow(folder, config).stdout
    check_and_scatter()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        assert f"{folder / out / 'hdl'}\n" in clean()
        check_and_scatter()
        del config["traits"]["ldl"]["tissue"]
        run_to_end(folder, config)
        assert "hdl" not in (folder / out / "summary.tsv").read_text()
        assert "hdl" not in (folder / out / "index.html").read_text()
        check_and_scatter()
        move_inputs()
        (folder / "config.yaml").write_text(yaml.safe_dump(config))
        clean()
    check_and_scatter()
    assert not set(folder.glob("**/sumstats/*/z.npy"))


def refusal(config, folder):
    plan = Plan(load_settings(config, folder))
    with pytest.raises(InputError) as raised:
        refuse_overwriting(plan)
    assert str(raised.value) in check_inputs(plan.settings).problems
    return str(raised.value)


def test_no_input_is_an_output(finished):
    folder, config = finished.folder, finished.config
    (folder / "link.json").symlink_to(folder / "results" / "ill" / "priors.json")
    ldl, gwas = config["traits"]["ldl"], next(folder.glob("cache/gwas/*/gwas.tsv.gz"))
    for change in (
        {"traits": {"ldl": ldl | {"priors": "results/ldl/priors.json"}}},
        {"traits": config["traits"] | {"ldl": ldl | {"priors": "link.json"}}},
        {"traits": config["traits"] | {"ldl": ldl | {"sumstats": "results/ill/gwas.tsv.gz"}}},
        {"traits": {"ldl": ldl | {"sumstats": str(gwas)}}},
        {"panels": {"liver": {"weights": "results/weights/cohort/"}}},
        {"genes": "results/ldl/../genes.tsv"},
    ):
        assert "is an input, but" in refusal(config | change, folder)

    config["traits"]["ldl"] |= {"priors": "results/ldl/priors.json"}
    assert "would overwrite" in finished.run().stdout
    assert finished.results() == finished.tables
    assert (folder / "results" / "ldl" / "priors.json").exists()


def test_results_do_not_take_the_place_of_a_users_file(finished):
    folder, config = finished.folder, finished.config
    for name in ("index.html", "ldl/calls.tsv"):
        outdir = folder / f"mine{len(name)}"
        (outdir / name).parent.mkdir(parents=True)
        (outdir / name).write_text("mine")
        assert "did not write" in refusal(config | {"outdir": str(outdir)}, folder)
    # Results that were copied without their logs are still twasflow's.
    shutil.copytree(folder / "results", folder / "copy", ignore=shutil.ignore_patterns("logs"))
    plan = Plan(load_settings(config | {"outdir": "copy"}, folder))
    refuse_overwriting(plan)


def test_a_removed_trait_leaves_the_summaries_without_snakemakes_records(finished):
    shutil.rmtree(finished.folder / ".snakemake")
    index = finished.folder / "results" / "index.html"
    index.write_text("twasflow: ldl, ill")
    del finished.config["traits"]["ill"]
    finished.run_to_end()
    assert b"ill" not in finished.results()["summary.tsv"]
    assert not index.exists()


@pytest.mark.parametrize("arguments", [[], ["config.yaml"], ["--configfile", "config.yaml"]])
def test_deep_yaml_gives_one_message_under_run(tmp_path, arguments):
    (tmp_path / "config.yaml").write_text("traits: " + "[" * 5000 + "]" * 5000)
    command = [sys.executable, "-c", "import sys, twasflow.cli as cli; sys.exit(cli.main())", "run"]
    run = subprocess.run([*command, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 1
    assert "config.yaml: this is not valid YAML" in run.stderr
    assert "Traceback" not in run.stderr
