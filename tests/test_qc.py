import pytest

from twasflow.errors import InputError
from twasflow.qc import QcRow, refuse_if_contradicted, refuse_if_gutted, warning
from twasflow.workflow.check.report import CheckReport


def filters(*losses):
    left, rows = 100, []
    for step, lost in enumerate(losses):
        left -= lost
        rows.append(QcRow("f", str(step), left, lost, f"cause {step}", "models"))
    return rows


def test_losses_add_up_and_the_greatest_is_named_with_its_fix():
    refuse_if_gutted("f", filters(20, 30), "")
    refuse_if_gutted("f", filters(100), "", least=0)
    with pytest.raises(InputError, match=r"only 49 of its 100 models .*\(31: cause 1; 20.* Two"):
        refuse_if_gutted("f", filters(20, 31, 0), {"0": "One", "1": "Two"})


def test_a_reading_falls_only_to_most_of_enough_rows():
    refuse_if_contradicted("f", "x", 10, 10, "")
    refuse_if_contradicted("f", "x", 50, 100, "")
    with pytest.raises(InputError, match="x in 51 of 100 rows"):
        refuse_if_contradicted("f", "x", 51, 100, "")


def test_a_check_is_all_clear_only_of_what_it_read_whole():
    assert "No problems found" in CheckReport().text()
    sampled, doubted = CheckReport(), CheckReport()
    sampled.sampled("panel liver")
    doubted.findings([warning("f", "a doubt"), *filters(3)])
    assert "panel liver" in sampled.text()
    assert "f: a doubt" in doubted.text()
    assert "left out 3 of 100 models: cause 0" in doubted.text()
    assert "No problems found" not in sampled.text()
    assert doubted.text().endswith("read the warnings.\n")
