import base64
import gzip
import re

import pandas as pd
import pytest

from workflow_runs import read_result


@pytest.mark.parametrize("trait", ["cholesterol", "disease"])
def test_the_demo_calls_its_causal_genes_and_hardly_another(demo_run, trait):
    truth = pd.read_csv(demo_run / "truth.tsv", sep="\t")
    causal = set(truth.loc[(truth["trait"] == trait) & (truth["kind"] == "pair"), "gene"])
    called = set(read_result(demo_run, trait, "calls")["gene"])
    twas = read_result(demo_run, trait, "twas")
    assert len(causal) == 5
    assert causal <= set(twas.loc[twas["bonferroni"], "gene"])
    assert len(called & causal) >= 3
    assert len(called - set(truth.loc[truth["trait"] == trait, "gene"])) <= 1


def test_the_demo_calls_a_gene_that_has_no_model(demo_run):
    truth = pd.read_csv(demo_run / "truth.tsv", sep="\t")
    assert truth["gene"].notna().all()
    (hidden,) = set(truth.loc[truth["kind"] == "coding", "gene"])
    gene = read_result(demo_run, "cholesterol", "genes").set_index("gene").loc[hidden]
    assert gene["called"]
    assert gene["status"] == "no_model"
    assert gene[["joint_pip", "top_tissue", "effect"]].isna().all()


def test_mfabio_runs_on_the_binary_trait_alone(demo_run):
    assert read_result(demo_run, "disease", "mfabio.genes")["pip"].max() > 0.9
    assert not (demo_run / "results" / "cholesterol" / "mfabio.genes.tsv").exists()


def unpacked(path):
    content = path.read_bytes()
    if content[:2] == b"\x1f\x8b":
        return gzip.decompress(content)
    # A report holds its figures and tables gzipped, in base 64.
    packed = re.findall(rb"H4sIAAAAAA[A-Za-z0-9+/=]+", content)
    return b"".join([content, *(gzip.decompress(base64.b64decode(text)) for text in packed)])


def test_no_person_is_named_in_the_results(demo_run):
    people = (demo_run / "data" / "biobank.fam").read_bytes().split()[1::6]
    stem = people[0].rstrip(b"0123456789")
    assert all(person.startswith(stem) for person in people)
    written = [path for path in (demo_run / "results").rglob("*") if path.is_file()]
    assert len(written) > 20
    assert any(path.suffix == ".gz" for path in written)
    named = [path for path in written if stem + b"1" in unpacked(path)]
    assert not named
