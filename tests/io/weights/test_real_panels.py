import numpy as np
import pandas as pd
import pytest

from twasflow.data.chromosomes import AUTOSOMES
from twasflow.errors import InputError
from twasflow.io.weights.read import read_panel
from twasflow.settings import PanelFile
from weight_files import align


@pytest.fixture(scope="module")
def reference(real_data):
    names = ["chrom", "id", "cm", "pos", "effect_allele", "other_allele"]
    bim = pd.read_csv(real_data / "reference/1000G.EUR.22.bim", sep=r"\s+", names=names)
    return bim.assign(chrom="22", frequency=np.nan, sd=0.5)


@pytest.mark.parametrize(
    ("name", "count"), [("GTExv8.EUR.Pancreas", 181), ("YFS.BLOOD.RNAARR", 132)]
)
def test_methods_and_weight_counts_are_fusions(real_data, reference, tmp_path, name, count):
    found = align(tmp_path, real_data / f"weights/{name}.pos", reference)
    assert len(found.models) == count
    ours = found.models.assign(weights=np.count_nonzero(found.matrix, axis=1)).set_index("model")
    theirs = pd.read_csv(real_data / "expected/fusion_height.tsv", sep="\t").set_index("model")
    theirs = theirs.loc[theirs["panel"] == name, ["method", "weights"]]
    assert len(theirs) >= count - 2
    assert ours.loc[theirs.index, theirs.columns].values.tolist() == theirs.values.tolist()


def test_mashr_models_run_on_hapmap3_with_statuses(real_data, reference, tmp_path):
    path = real_data / "weights/expression_Liver.db"
    with pytest.raises(InputError, match=r"dense reference.*`min_tested:`"):
        align(tmp_path, path, reference)
    models = align(tmp_path, path, reference, min_tested=0).models
    assert set(models["chrom"]) == {"22"}
    assert 0.1 < (models["status"] == "ok").mean() < 0.5
    assert (models["status"] == "no_variants_in_genotypes").mean() > 0.5


@pytest.mark.parametrize(
    ("name", "models", "weights"),
    [
        ("expression_Liver.db", 12714, 19170),
        ("other/predictdb_v6p.db", 3, 113),
        ("other/focus.db", 7, 1231),
        ("other/tigar.txt.gz", 4, 6875),
        ("other/fusion_cmc_mini/CMC.BRAIN.RNASEQ.pos", 10, None),
    ],
)
def test_published_files_are_read_whole(real_data, name, models, weights):
    panel = read_panel(PanelFile("own", str(real_data / "weights" / name)), AUTOSOMES)
    assert len(panel.models) == models
    assert {model.status for model in panel.models} <= {"ok", "zero_weights"}
    assert weights in (None, len(panel.weight))
