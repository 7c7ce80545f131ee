from twasflow.io.config.patterns import numbered
from twasflow.io.patterns import tissue_files


def test_fusions_unfiltered_twin_is_no_tissue_of_its_own(tmp_path):
    for name in ("Liver", "Liver.nofilter", "Lung", "Lung.nofilter"):
        (tmp_path / f"GTEx.{name}.pos").touch()
    for suffix in (".pos", ".nofilter.pos"):
        found = tissue_files(f"{tmp_path}/GTEx.{{tissue}}{suffix}")
        assert found == {name: f"{tmp_path}/GTEx.{name}{suffix}" for name in ("Liver", "Lung")}


def test_a_range_of_names_is_written_out():
    names = ["age", "PC1", "PC2", "PC3", "p09_a", "p10_a"]
    assert numbered(["age", "PC{1:3}", "p{09:10}_a"]) == names
