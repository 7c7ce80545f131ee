"""The files of a panel of expression, as their programs and users write them."""

import gzip

import numpy as np
import pandas as pd
import pytest

from qtl_files import Study
from twasflow.data.qtl import Donors
from twasflow.errors import InputError
from twasflow.io import text
from twasflow.io.config.read import load_settings
from twasflow.io.qtl.expression import read_covariates, read_expression
from twasflow.qtl.training import DonorGenotypes
from twasflow.workflow.check import check_inputs


@pytest.fixture
def study(tmp_path):
    study = Study(tmp_path, 60)
    study.bed().to_csv(tmp_path / "whole.bed", sep="\t", index=False)
    return study


@pytest.mark.parametrize("spelling", ["{0}_{0}", "0_{0}"])
def test_ids_that_plink_joined_to_their_families(study, tmp_path, spelling):
    ids = study.sample.ids
    found = read_expression(str(tmp_path / "whole.bed"), list(map(spelling.format, ids)))
    np.testing.assert_allclose(found.levels, study.levels, atol=1e-5)


def test_a_bed_for_each_chromosome_is_read_as_one(study, tmp_path):
    bed, ids = study.bed(), study.sample.ids
    bed[:3].assign(**{"#chr": "chr21"}).to_csv(tmp_path / "e_chr21", sep="\t", index=False)
    bed[3:][[*bed.columns[:4], *ids[::-1]]].to_csv(tmp_path / "e_chr22", sep="\t", index=False)
    found = read_expression(str(tmp_path / "e_chr{chrom}"), ids)
    np.testing.assert_allclose(found.levels, study.levels, atol=1e-5)
    config = study.config(own={"expression": "e_chr{chrom}", "genotypes": "donors"})
    assert check_inputs(load_settings(config, tmp_path)).problems == []
    bed[3:].drop(columns=ids[0]).to_csv(tmp_path / "e_chr22", sep="\t", index=False)
    with pytest.raises(InputError, match="e_chr22 has other donors than"):
        read_expression(str(tmp_path / "e_chr{chrom}"), ids)


def test_a_panel_takes_samples_and_exclude(study, tmp_path):
    (tmp_path / "keep.txt").write_text("\n".join(study.sample.ids[:50]))
    (tmp_path / "drop.txt").write_text("\n".join(study.sample.ids[48:52]))
    panel = {"expression": "whole.bed", "genotypes": "donors"}
    config = study.config(own=panel | {"samples": "keep.txt", "exclude": "drop.txt"})
    assert "up to 48 donors" in check_inputs(load_settings(config, tmp_path)).text()


def test_a_category_is_one_level_in_any_letter_case(study, tmp_path):
    table = pd.DataFrame({"IID": study.sample.ids, "batch": ["Leeds", "LEEDS", "york"] * 20})
    table.to_csv(tmp_path / "c.tsv", sep="\t", index=False)
    assert read_covariates(str(tmp_path / "c.tsv"), study.sample.ids).sum(0).tolist() == [40, 20]


@pytest.mark.parametrize(
    ("between", "cause"), [("\t", "header but no rows"), ("\n", "no covariate")]
)
def test_covariates_that_are_only_ids_are_refused(study, tmp_path, between, cause):
    (tmp_path / "c.tsv").write_text(between.join(["ID", *study.sample.ids]) + "\n")
    with pytest.raises(InputError, match=cause):
        read_covariates(str(tmp_path / "c.tsv"), study.sample.ids)


def test_covariates_past_the_limit_are_refused_before_they_are_held(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_HELD_BYTES", 10_000)
    (tmp_path / "c.gz").write_bytes(gzip.compress(b"ID\ta\tb\n" + b"x\t1\t2\n" * 5000))
    with pytest.raises(InputError, match="the limit for such a table"):
        read_covariates(str(tmp_path / "c.gz"), ["a", "b"])


def test_a_variant_needs_five_carriers_however_many_copies_they_have():
    copies = np.zeros((5, 60), np.float32)
    copies[0, :2], copies[1, :4], copies[2, :5] = [2, 1], 2, 1
    copies[3], copies[4] = 2 - copies[1], 2 - copies[2]
    rows = np.arange(5)
    basis = np.full((60, 1), 60**-0.5)
    donors = Donors(np.arange(60), basis, rows, rows, np.ones(5), copies.mean(axis=1))
    cis = DonorGenotypes([donors], lambda own, _: copies[own]).between(0, 5, np.array([0]))
    assert cis.rows.tolist() == [2, 4]
