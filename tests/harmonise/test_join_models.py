"""One gene and one tissue stay one, and genes get their place on the genotypes' build."""

import numpy as np
import pandas as pd
import pytest

from twasflow.data.guides import Guides, make_guides
from twasflow.data.sites import CHROMOSOME_BASES
from twasflow.data.tissues import check_tissue
from twasflow.errors import InputError
from twasflow.harmonise.genes import join_models

COUNT = 80
STARTS = 20_000_000 + 200_000 * np.arange(COUNT)
STOPS = STARTS + np.random.default_rng(0).integers(5_000, 60_000, COUNT)
# From the other build to the genotypes'.
SHIFTS = np.where(np.arange(COUNT) < 50, 400_000, -900_000)
IDS = [f"ENSG{number:011}" for number in range(COUNT)]
SYMBOLS = [f"G{number}" for number in range(COUNT)]


def annotation(shifts=0):
    places = {"start": STARTS - shifts, "stop": STOPS - shifts, "tss": STOPS - shifts}
    table = pd.DataFrame({"gene_id": IDS, "gene_name": SYMBOLS, "chrom": "22", **places})
    return table.assign(gene_type="protein_coding")


def panel(name, genes, **columns):
    usual = {"panel": name, "gene": genes, "symbol": None, "tissue": name, "modality": "expression"}
    usual |= {"chrom": "22", "start": STARTS, "stop": STOPS, "tss": None, "placed_by": "panel"}
    return pd.DataFrame(usual | {"anchor": STARTS, "gene_type": None} | columns)


def join(*tables, genes=None, guides=()):
    return join_models(tables, guides, genes)


def test_symbols_beside_ids_need_genes():
    tables = panel("blood", SYMBOLS), panel("liver", IDS)
    with pytest.raises(InputError, match=r"blood .* symbols and liver by Ensembl.*Add `genes:`"):
        join(*tables)
    with pytest.raises(InputError, match="`genes:` lacks most"):
        join(*tables, genes=annotation()[:5])
    assert join(*tables, genes=annotation()).models["gene"].tolist() == IDS * 2
    assert join(tables[0], tables[1].assign(symbol=SYMBOLS)).models["gene"].tolist() == IDS * 2


@pytest.mark.parametrize("shifts", [0, SHIFTS])
def test_a_renamed_gene_is_joined_by_its_position_or_listed(shifts):
    old = panel("blood", ["FTSJD1", "KIAA1", *SYMBOLS[2:]])
    old.loc[0, "stop"] -= 300
    old.loc[1, ["start", "stop"]] += 90_000
    joined = join(old, panel("liver", IDS), genes=annotation(shifts))
    assert joined.models["gene"][:3].tolist() == [IDS[0], "KIAA1", IDS[2]]
    said = {row.step: row.reason for row in joined.qc}
    assert "FTSJD1 is G0" in said["renamed_genes"]
    assert "KIAA1" in said["warning"]


def test_two_panels_of_symbols_join_a_renamed_gene_but_not_overlapping_windows():
    renamed = panel("blood", ["FTSJD1", *SYMBOLS[1:]])
    assert join(renamed, panel("liver", SYMBOLS)).models["gene"].nunique() == COUNT
    wide = {"start": STARTS - 500_000, "stop": STOPS + 500_000}
    tables = panel("blood", SYMBOLS, **wide)[:1], panel("liver", SYMBOLS, **wide)[1:2]
    assert join(*tables).models["gene"].nunique() == 2


def test_a_tissue_is_one_however_it_is_spelt():
    names = ["Whole_Blood", "whole blood", "CD4+", "CD4-"]
    models = join(*(panel(name, IDS) for name in names)).models
    assert models["tissue"].unique().tolist() == ["Whole_Blood", "CD4+", "CD4-"]
    check_tissue("WHOLE BLOOD", names)
    with pytest.raises(InputError, match=r"`tissue: Whole_Blod`.*nearest"):
        check_tissue("Whole_Blod", names)


def test_genes_on_the_other_build_move_with_a_panels_variants():
    sites = 22 * CHROMOSOME_BASES + np.concatenate([STARTS + step for step in range(0, 9000, 1000)])
    shifts = np.tile(np.where(np.arange(COUNT) < 50, -900_000, 400_000), 9)
    shifts[3] = 7_000_000
    own = shifts[COUNT : 2 * COUNT]
    models = panel("liver", IDS, start=STARTS + own, stop=STARTS + own + 1)[::3]
    genes = join(models, genes=annotation(), guides=[make_guides(sites, shifts)]).genes
    assert genes.set_index("gene").loc[IDS, "stop"].tolist() == (STOPS + own).tolist()


@pytest.mark.parametrize("shift", [0, 700_000])
def test_genes_move_by_the_models_where_no_variant_is_on_their_build(shift):
    noise = np.random.default_rng(1).laplace(0, 50_000, COUNT).astype(int)
    models = panel("own", IDS, start=STARTS + noise, stop=STOPS + noise, placed_by="weights")
    joined = join(models[:-1], genes=annotation(shift), guides=[Guides()])
    assert abs(joined.genes["start"] - STARTS).max() <= (30_000 if shift else 0)
    assert (joined.models["tss"] == joined.models["stop"]).all()
    assert set(joined.models["gene_type"]) == {"protein_coding"}
    assert set(joined.models["placed_by"]) == {"genes"}


def test_without_genes_a_gene_takes_its_place_from_any_panel():
    table = panel("own", IDS, start=STARTS - 9, placed_by="weights")
    starts = panel("gtex", IDS, start=STOPS - 1, tss=STOPS)
    models = join(table, starts[1:], panel("blood", IDS)[2:]).models
    assert models["placed_by"][:3].tolist() == ["weights", "panel", "panel"]
    assert models["start"][:3].tolist() == [STARTS[0] - 9, STOPS[1] - 1, STARTS[2]]
    assert models["tss"][:3].tolist() == [pd.NA, STOPS[1], STOPS[2]]


@pytest.mark.parametrize("by", ["position", "start alone", "symbol"])
def test_an_annotation_of_symbols_takes_a_panels_ids(by):
    refseq = annotation().assign(gene_id=SYMBOLS, start=STARTS + 300, entrez=None)
    columns = {
        "position": {},
        "start alone": {"start": STOPS + 40, "stop": STOPS + 40},
        "symbol": {"symbol": SYMBOLS, "placed_by": "weights"},
    }
    joined = join(panel("liver", IDS, **columns[by])[:60], genes=refseq)
    assert joined.genes["gene"].tolist() == IDS[:60] + SYMBOLS[60:]
    assert joined.genes["symbol"].tolist() == SYMBOLS
    assert joined.models["symbol"].tolist() == SYMBOLS[:60]


def test_an_annotation_of_symbols_that_nothing_joins_stops_the_run():
    refseq = annotation(shifts=100_000).assign(gene_id=SYMBOLS)
    with pytest.raises(
        InputError, match=r"by symbols and the panel liver by Ensembl.*count as two"
    ):
        join(panel("liver", IDS), genes=refseq)
