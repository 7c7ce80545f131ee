"""Which of the joint model's signals may choose a gene that they share."""

from collections import defaultdict

import pandas as pd

from twasflow.data.signals import LEAD_COLUMNS
from twasflow.stages.expression import expression_evidence


def test_a_masked_signal_and_an_echo_are_no_witnesses():
    plain, masked, echo = (8, 64, 60), (3, 40, 35), (6, 36, 0)
    leads = pd.DataFrame([plain, masked, echo], columns=["z", "strength", "explained"])
    leads = leads.assign(block="b", signal=[1, 2, 3]).reindex(columns=[*LEAD_COLUMNS, "explained"])
    tables = defaultdict(lambda: pd.DataFrame(columns=["gene", "tissue_q"]))
    tables["joint.signals"] = leads
    tables["variants"] = leads[["block", "signal", "pos"]].assign(variant="rs1", pip=1.0)
    tables["signals"] = leads.assign(variant_probability=0, untested="", untested_variants="")
    assert expression_evidence(tables).signals.leads["independent"].tolist() == [True, False, False]
