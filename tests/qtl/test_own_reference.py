"""A panel is fine-mapped on its donors' reference, and carried to the trait's."""

import numpy as np
import pandas as pd

from qtl_files import Study
from twasflow.simulate.plink import Sample, write_genotypes
from workflow_runs import read_result, run_to_end


def test_the_same_people_on_another_build_and_allele_give_the_same_results(tmp_path):
    study = Study(tmp_path)
    study.tests().to_parquet(tmp_path / "eqtls.parquet")
    variants = study.variants
    turned = variants.assign(effect_allele=variants["other_allele"], pos=variants["pos"] + 777)
    turned["other_allele"] = variants["effect_allele"]
    # Without the first variant, no row keeps its number.
    sample = Sample(tmp_path / "turned", study.sample.people)
    write_genotypes(sample, turned[1:], [2 - study.genotypes[1:]])
    config = study.config(public={"eqtls": "eqtls.parquet", "reference": "ref"})
    config["references"]["turned"] = {
        "genotypes": "turned",
        "build": "GRCh38",
        "blocks": "blocks.bed",
    }
    config["traits"] = {
        name: {"sumstats": "gwas.tsv", "reference": name} for name in config["references"]
    }
    run_to_end(tmp_path, config | {"methods": ["joint"], "jobs_per_step": 1}, "tables")
    for table, column in (("twas", "z"), ("joint.genes", "pip")):
        own, moved = (read_result(tmp_path, t, table).set_index("gene") for t in ("ref", "turned"))
        assert own[column].max() > 0.5
        np.testing.assert_allclose(moved[column][own.index], own[column], atol=0.02)
    own, moved = (read_result(tmp_path, t, "twas").set_index("gene") for t in ("ref", "turned"))
    pd.testing.assert_series_equal(moved["start"][own.index], own["start"] + 777)
