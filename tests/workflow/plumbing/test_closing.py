from dataclasses import replace
from types import SimpleNamespace

import pytest

from twasflow.constants import CONSTANTS
from twasflow.io.config.read import load_settings
from twasflow.io.store import write_json
from twasflow.methods.protocol import find_method
from twasflow.workflow import closing, keys
from twasflow.workflow.graph import Plan


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({"calls": None, "joint_calls": None}, "1 TWAS gene /"),
        ({"calls": 7, "joint_calls": 3}, "7 calls 1 TWAS gene /"),
        ({"calls": None, "focus_calls": 2}, "2 calls (focus) 1 TWAS gene /"),
    ],
)
def test_the_last_lines_count_what_their_heading_says(tmp_path, counts, expected):
    write_json(tmp_path / "ldl" / "summary.json", {"twas_genes": 0, "twas_fdr_genes": 1} | counts)
    text = closing.summary(SimpleNamespace(outdir=str(tmp_path), trait_names=["ldl"], fdr=0.05))
    assert " ".join(text.split()).startswith(
        f"Genes at a false discovery rate of 0.05: ldl {expected}"
    )


def test_other_constants_give_other_keys(finished, monkeypatch):
    def fits():
        files = Plan(load_settings(finished.config, finished.folder)).trait_files("ldl")
        return {name: files[name] for name in ("twas", "focus_fits", "joint_fits")}

    before = fits()
    monkeypatch.setattr(find_method("joint"), "constants", CONSTANTS)
    assert [name for name, own in fits().items() if own != before[name]] == ["joint_fits"]
    monkeypatch.setattr(keys, "CONSTANTS", replace(CONSTANTS, ridge=0.2))
    assert fits()["twas"] != before["twas"]
