"""Whatever stops a run, running again gives the same tables."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from twasflow.errors import ERROR_MARK
from twasflow.io.store import read_records, write_records
from twasflow.methods.focus.method import FocusBlock
from twasflow.methods.protocol import Skipped
from twasflow.workflow.jobs import __main__ as jobs

# Python reads sitecustomize.py as it starts. This one strikes in the step `focus` alone.
FAULT = """\
import os, resource, signal, sys

def when_written(act):
    sys.addaudithook(lambda event, args: event == "os.rename" and act(args[0]))

def kill_job(partial):
    os.truncate(partial, 100)
    os.kill(os.getpid(), signal.SIGKILL)

def kill_snakemake(partial):
    import psutil
    for parent in psutil.Process().parents():
        if parent.cmdline()[1:3] == ["-m", "snakemake"]:
            parent.kill()
            break
    kill_job(partial)

if "twasflow.workflow.jobs" in sys.orig_argv and "/focus/" in sys.orig_argv[-1]:
    {action}
"""


@pytest.fixture
def unfinished(finished):
    """An analysis that still lacks one trait's FOCUS and its tables."""
    focus_pack(finished).unlink()
    (finished.folder / "results" / "ldl" / "focus.genes.tsv").unlink()
    return finished


def focus_pack(analysis):
    (path,) = analysis.folder.glob("cache/focus/ldl-*/fits.0.rec")
    return path


def run_with_fault(analysis, folder, action):
    (folder / "sitecustomize.py").write_text(FAULT.format(action=action))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
        return analysis.run()


def only_error(run):
    assert run.returncode == 1
    assert "Traceback" not in run.stdout
    assert '{"' not in run.stdout
    (error,) = [line for line in run.stdout.splitlines() if line.startswith(ERROR_MARK)]
    return error


def assert_recovers(analysis):
    analysis.run_to_end()
    assert analysis.results() == analysis.tables
    assert not list(analysis.folder.rglob(".partial-*"))


def test_a_job_killed_mid_write_and_then_a_killed_snakemake(unfinished, tmp_path):
    run = run_with_fault(unfinished, tmp_path, "when_written(kill_job)")
    assert run.returncode == 1
    assert "ended with status 137" in run.stdout
    assert "Error in rule focus" in run.stdout
    assert list(unfinished.folder.rglob(".partial-*"))
    assert "ldl/focus.genes.tsv" not in unfinished.results()

    run = run_with_fault(unfinished, tmp_path, "when_written(kill_snakemake)")
    assert run.returncode == -signal.SIGKILL
    assert list(unfinished.folder.glob(".snakemake/locks/*"))
    assert_recovers(unfinished)


def test_a_full_disk(unfinished, tmp_path):
    limit = "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"
    assert "make room and run again" in only_error(run_with_fault(unfinished, tmp_path, limit))
    assert not list(unfinished.folder.rglob(".partial-*"))
    assert_recovers(unfinished)


def test_a_damaged_pack_is_named(unfinished):
    (pack,) = unfinished.folder.glob("cache/twas/ldl-*/twas.0.rec")
    status = pack.stat()
    os.truncate(pack, status.st_size // 2)
    os.utime(pack, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "twas.0.rec is damaged. Delete it" in only_error(unfinished.run())
    pack.unlink()
    assert unfinished.due()["twas"] == 1


def test_a_block_cannot_drop_out_of_the_tables(finished):
    pack = focus_pack(finished)
    write_records(pack, list(read_records(pack, FocusBlock | Skipped))[1:])
    assert "do not hold each block once" in only_error(finished.run())
    assert "ldl/calls.tsv" not in finished.results()


def test_a_bad_trait_stops_a_run_before_any_job_but_not_with_keep_going(unfinished):
    (unfinished.folder / "bad.tsv").write_text("variant\tcolour\nrs1\tred\n")
    traits = unfinished.config["traits"]
    traits["bad"] = traits["ldl"] | {"sumstats": "bad.tsv"}
    run = unfinished.run()
    assert "bad.tsv" in only_error(run)
    assert "Finished jobid" not in run.stdout

    run = unfinished.run("--keep-going")
    assert run.returncode == 1
    assert "bad.tsv" in run.stdout.rpartition(ERROR_MARK)[2]
    assert "Traceback" not in run.stdout
    assert unfinished.results() == unfinished.tables


def test_a_missing_file_stops_a_run_but_with_keep_going_only_its_trait(unfinished):
    traits = unfinished.config["traits"]
    traits["lost"] = traits["ldl"] | {"sumstats": "mistyped.tsv"}
    assert "mistyped.tsv" in only_error(unfinished.run())

    run = unfinished.run("--keep-going")
    assert run.returncode == 1
    assert "mistyped.tsv does not exist" in run.stdout.rpartition(ERROR_MARK)[2]
    assert "Traceback" not in run.stdout
    assert unfinished.results() == unfinished.tables


def test_an_unreadable_panel_gives_one_message_while_the_graph_is_built(finished):
    (finished.folder / "in put" / "Liver.pos").write_text("colour\nred\n")
    assert "Liver.pos" in only_error(finished.run())


LOCKING = """
import socket, sys
from pathlib import Path
from types import SimpleNamespace as Has
from twasflow.workflow import internals

socket.gethostname = lambda: sys.argv[1]
internals.clear_dead_locks()
for lock in sys.argv[2:]:
    Path(lock).write_text("cache/panels/liver.npz")
    internals.claim_locks(Has(persistence=Has(_lockfile={"output": lock})))
    print(flush=True)
    input()
"""


def test_only_a_lock_that_is_surely_dead_is_cleared(tmp_path):
    locks = tmp_path / ".snakemake" / "locks"
    locks.mkdir(parents=True)
    (locks / "0.output.lock").write_text("aligned/sample.bam\n")

    def left_by_a_call_on(node):
        subprocess.run([sys.executable, "-c", LOCKING, node], cwd=tmp_path, check=True)
        return sorted(os.listdir(locks))

    command = [sys.executable, "-c", LOCKING, "login1", locks / "1.output.lock"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as live:
        live.stdout.readline()
        assert len(left_by_a_call_on("login1")) == 2
        live.kill()
    # To another node, a live run's flock may look as free as a dead one's.
    assert len(left_by_a_call_on("login2")) == 2
    assert left_by_a_call_on("login1") == ["0.output.lock"]


@pytest.mark.parametrize(
    "pattern", ["sumstats/*/z.npy", "windows/*/models.parquet", "windows/*/tissues.json"]
)
def test_a_damaged_input_of_any_job_is_named(finished, tmp_path, monkeypatch, pattern):
    monkeypatch.chdir(finished.folder)
    (path,) = Path("cache").glob(pattern)
    with open(path, "r+b") as stream:
        stream.seek(path.stat().st_size // 2)
        stream.write(bytes(4))
    words = ["--panel-models", "--panel-weights", "--panel-values", "--fits", "--trained=false"]
    words += [f"--variants={path}", "--output=x", "--cachedir=cache", f"--log={tmp_path}/log"]
    assert jobs.main("weights_used", *words) == 1
    assert f"{ERROR_MARK}{path} is damaged. Delete it" in (tmp_path / "log").read_text()
