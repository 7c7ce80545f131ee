import dataclasses
import os
from types import SimpleNamespace

import numpy as np
import pytest

from tiny_study import write_tiny_study
from twasflow.data.window import Window
from twasflow.errors import ERROR_MARK
from twasflow.harmonise.packs import balance
from twasflow.io.config.read import load_settings
from twasflow.io.store import write_json, write_records
from twasflow.workflow import costs
from twasflow.workflow.closing import mark_start, report_failures
from twasflow.workflow.graph import Plan
from twasflow.workflow.rules import RuleParts


def ld_cost(folder, sizes, people, dosages=False):
    blank = Window(
        0, False, 0, 0, *(np.zeros(0, dtype=int) for _ in dataclasses.fields(Window)[4:-2])
    )
    windows = [dataclasses.replace(blank, variants=np.arange(size)) for size in sizes]
    folder = folder / f"{len(sizes)}-{people}-{dosages}"
    write_records(folder / "0.rec", windows)
    write_json(folder / "m.json", {"n_people": people, "n_variants": 0, "dosages": dosages})
    return costs.ld(SimpleNamespace(windows=folder / "0.rec", manifest=folder / "m.json"))


def test_memory_follows_the_largest_window_and_time_the_whole_pack(tmp_path):
    one, many = (ld_cost(tmp_path, sizes, 50_000) for sizes in ([3000], [3000] * 50))
    assert many.mb == pytest.approx(one.mb, abs=5)
    assert many.minutes > 3 * one.minutes


@pytest.mark.parametrize("dosages", [False, True])
def test_a_biobanks_dense_window_asks_for_under_two_gigabytes(tmp_path, dosages):
    few, many = (ld_cost(tmp_path, [4000], people, dosages).mb for people in (500, 337_198))
    assert few < many < 2000


def test_a_dense_window_costs_what_is_left_after_thinning(tmp_path):
    assert ld_cost(tmp_path, [30_000], 50_000).mb < 4000


def test_requests_double_with_each_attempt_and_bear_missing_files(tmp_path):
    (tmp_path / "input").write_bytes(bytes(2_000_000))
    job = SimpleNamespace(cached=[tmp_path / "input", tmp_path / "later"])
    assert costs.by_input(mb=(100, 10), minutes=(5, 1))(job) == costs.Cost(120, 7)
    plan = Plan(load_settings(write_tiny_study(tmp_path / "data"), tmp_path))
    ld = plan.traits["ldl"].design.ld
    need = RuleParts(plan, ld.step).request("mb")
    asked = [need({"job": ld.name, "pack": "0"}, [], attempt) for attempt in (1, 2)]
    assert asked == [costs.BASE_MB, 2 * costs.BASE_MB]


def test_every_job_has_a_cost_before_and_after_its_inputs_exist(finished, tmp_path):
    for cache in (tmp_path / "cache", finished.folder / "cache"):
        plan = Plan(load_settings(finished.config | {"cachedir": str(cache)}, finished.folder))
        assert all(100 < job.cost().mb < 4000 and job.cost().minutes >= 5 for job in plan.needed())


def test_packs_are_balanced_by_cost():
    block_costs = np.random.default_rng(0).lognormal(size=1700).clip(max=20)
    packs = balance(block_costs.tolist(), 64)
    assert sorted(block for pack in packs for block in pack) == list(range(1700))
    loads = [block_costs[pack].sum() for pack in packs]
    assert max(loads) < 1.01 * min(loads)


def test_one_cause_in_many_logs_is_told_once(tmp_path, capsys):
    (tmp_path / "old.log").write_text(f"{ERROR_MARK}an earlier run's")
    os.utime(tmp_path / "old.log", (1e9, 1e9))
    mark_start(tmp_path)
    for number, text in enumerate([f"{ERROR_MARK}the cause", f"x\n{ERROR_MARK}the cause\n", "ok"]):
        (tmp_path / f"{number}.log").write_text(text)
    report_failures(tmp_path)
    assert capsys.readouterr().err.strip() == f"{ERROR_MARK}the cause"


def test_large_packs_hold_runs_of_neighbours_and_stay_balanced():
    block_costs = np.random.default_rng(0).lognormal(size=1700).clip(max=20)
    packs = balance(block_costs.tolist(), 4)
    assert sorted(block for pack in packs for block in pack) == list(range(1700))
    assert min(np.mean(np.diff(pack) == 1) for pack in packs) > 0.9
    loads = [block_costs[pack].sum() for pack in packs]
    assert max(loads) < 1.05 * min(loads)
