import numpy as np
import pandas as pd

from in_memory import InMemory
from qtl_files import Study
from workflow_runs import read_result, run_to_end


def test_trained_weights_read_back_give_the_same_z_scores(tmp_path):
    study = Study(tmp_path)
    study.tests().to_parquet(tmp_path / "eqtls.parquet")
    study.bed().to_csv(tmp_path / "liver.txt", sep="\t", index=False)
    own = {"expression": "liver.txt", "genotypes": "donors"}
    config = study.config(public={"eqtls": "eqtls.parquet"}, own=own) | {"jobs_per_step": 1}
    run_to_end(tmp_path, config, "tables")
    trained = read_result(tmp_path, "t", "twas").dropna(subset="z").set_index(["panel", "gene"])
    assert len(trained) == 12

    files = {name: f"results/trained/{name}.tsv.gz" for name in config["panels"]}
    again = InMemory(tmp_path, study.config(**{k: {"weights": v} for k, v in files.items()}))
    read_back = again.twas("again").set_index(["panel", "gene"])
    np.testing.assert_allclose(read_back["z"][trained.index], trained["z"], rtol=1e-5)
    assert again.design.models[["r2", "n"]].notna().all(axis=None)
    # Per allele, in standard deviations of expression: the simulated effect is 0.51.
    weights = pd.read_csv(tmp_path / files["own"], sep="\t").merge(study.variants, on="pos")
    assert 0.4 < (weights["weight"] * weights["sd"]).groupby(weights["gene"]).sum().mean() < 0.55

    for path in (tmp_path / "results").rglob("*"):
        if path.is_file() and path.suffix != ".gz":
            assert b"donors_1" not in path.read_bytes(), path
