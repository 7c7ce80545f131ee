import numpy as np
import pandas as pd
import pyreadr

from twasflow.io.weights.r_objects import read_objects
from weight_files import write_rdat


def assert_as_pyreadr_reads_it(path, name):
    found, expected = read_objects(str(path), [name])[name], pyreadr.read_r(path)[name]
    pd.testing.assert_frame_equal(
        pd.DataFrame(found.cells(object)), pd.DataFrame(expected.to_numpy(object))
    )
    labels = [[str(label).lower() for label in axis] for axis in expected.axes]
    assert list(found.labels()) == labels


def test_a_table_keeps_its_factors_and_missing_values(tmp_path):
    table = {
        "Factor": pd.Categorical(["T", None, "A"]),
        "whole": pd.array([1, None, 3], "Int32"),
        "logical": [True, True, False],
        "text": ["a", "b", None],
        "other": pd.Categorical(["C", "G", "C"]),
        "real": [0.5, np.nan, 2],
    }
    pyreadr.write_rdata(tmp_path / "t.RDat", pd.DataFrame(table), "table")
    assert_as_pyreadr_reads_it(tmp_path / "t.RDat", "table")


def test_matrices_keep_their_names_and_other_objects_are_passed_over(tmp_path):
    rows = pd.DataFrame({"chrom": "22", "variant": ["rs1", "rs2", "rs3"], "pos": [1, 2, 3]})
    rows = rows.assign(effect_allele="A", other_allele="G")
    methods = {"Lasso": [0.1, 0.0, 0.3], "top1": [1.0, 2.0, 3.0]}
    write_rdat(tmp_path / "g.RDat", rows, methods, {"Lasso": (0.1, 0.01), "top1": (0.2, 0.001)})
    for name in ("wgt.matrix", "cv.performance", "snps"):
        assert_as_pyreadr_reads_it(tmp_path / "g.RDat", name)
    assert list(read_objects(str(tmp_path / "g.RDat"), ["snps"])) == ["snps"]
