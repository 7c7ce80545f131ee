"""`twasflow plot` on the demo's results."""

from xml.etree import ElementTree

import pandas as pd
import pytest
import yaml

from twasflow.errors import InputError
from twasflow.io.config.read import load_settings
from twasflow.io.results import read_result
from twasflow.workflow.graph import Plan
from twasflow.workflow.jobs.plot import _find_gene, plot_gene


def plan_of(folder, **changes):
    return Plan(
        load_settings(yaml.safe_load((folder / "config.yaml").read_text()) | changes, folder)
    )


def bold_labels(path):
    return [e.text for e in ElementTree.parse(path).iter() if e.get("font-weight") == "bold"]


def test_the_weakest_gene_of_each_trait_is_drawn(demo_run, tmp_path):
    plan = plan_of(demo_run)
    for trait in plan.traits:
        twas = read_result(demo_run / "results" / trait / "twas.tsv")
        gene = twas.loc[twas["z"].abs().idxmin()]
        by_symbol = plot_gene(plan, trait.upper(), gene["symbol"].lower(), tmp_path / "a.svg")
        by_id = plot_gene(plan, trait, gene["gene"], tmp_path / "new" / "b.svg")
        assert by_symbol.read_bytes() == by_id.read_bytes()
        assert {gene["symbol"], f"{trait} at {gene['block']}"} <= set(bold_labels(by_id))


def test_the_default_file_lies_with_the_traits_results(demo_run, tmp_path):
    plan = plan_of(demo_run, outdir=str(tmp_path))
    trait = next(iter(plan.traits))
    (tmp_path / trait).mkdir()
    for table in (demo_run / "results" / trait).glob("*.tsv"):
        (tmp_path / trait / table.name).write_bytes(table.read_bytes())
    twas = pd.read_csv(tmp_path / trait / "twas.tsv", sep="\t", dtype=str, keep_default_na=False)
    twas.loc[twas["gene"] == twas["gene"][0], "symbol"] = "../a/b"
    twas.to_csv(tmp_path / trait / "twas.tsv", sep="\t", index=False)
    path = plot_gene(plan, trait, "../a/b", None)
    assert path.parent == tmp_path / trait / "plots"
    assert "../a/b" in bold_labels(path)


def test_errors_name_the_cause(demo_run, tmp_path):
    plan = plan_of(demo_run)
    trait = next(iter(plan.traits))
    symbol = read_result(demo_run / "results" / trait / "twas.tsv")["symbol"][0]
    with pytest.raises(InputError, match=f"no trait 'other'. It has {trait}"):
        plot_gene(plan, "other", symbol, None)
    with pytest.raises(InputError, match=f"no gene '{symbol}x'.*Similar names: {symbol}"):
        plot_gene(plan, trait, f"{symbol}x", None)
    with pytest.raises(InputError, match="must end in"):
        plot_gene(plan, trait, symbol, tmp_path / "figure.doc")
    with pytest.raises(InputError, match="Run the workflow"):
        plot_gene(plan_of(demo_run, outdir=str(tmp_path)), trait, symbol, None)


def test_names_that_could_mean_two_genes(tmp_path):
    genes = ["ENSG01", "ENSG02", "ENSG03", "ENSG04"]
    models = pd.DataFrame({"gene": genes, "symbol": ["Y_RNA", "Y_RNA", "Ab", "AB"], "model": "m"})
    assert _find_gene(models, "ensg02.7", tmp_path)["gene"] == "ENSG02"
    assert _find_gene(models, "Ab", tmp_path)["gene"] == "ENSG03"
    with pytest.raises(InputError, match="one of ENSG01, ENSG02"):
        _find_gene(models, "y_rna", tmp_path)
