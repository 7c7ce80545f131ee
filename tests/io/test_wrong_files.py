"""Whatever file is given where, there is a result or one clear error, and it names nobody."""

import gzip
import logging
import random

import pandas as pd
import pytest

from fuzzing import fuzz
from input_files import N_PEOPLE, Inputs
from twasflow.io.text import MAX_LINE_LENGTH


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    return Inputs(tmp_path_factory.mktemp("inputs"))


def test_the_undamaged_files_are_read(inputs):
    refused = {name: told[0] for name in inputs.readers if (told := inputs.read(name))[1]}
    assert not refused


def test_damaged_files_give_no_traceback(inputs):
    faults = [
        f"{name}, seed {seed}: {fault}"
        for name in inputs.readers
        for seed, fault in fuzz(inputs, name, range(6))
        if fault
    ]
    assert not faults, "\n".join(faults)


def more_files_of_people(inputs):
    phenotypes = pd.read_csv(inputs.folder / "phenotypes.tsv", sep="\t", dtype=str)
    people = phenotypes["IID"]
    expression = pd.DataFrame({"#chr": [22], "start": 5, "end": 9, "gene_id": "ENSG1"})
    expression = expression.join(pd.DataFrame(0.5, [0], people))
    transposed = phenotypes.set_index("IID").T
    return {
        "transposed": transposed.to_csv(sep="\t", index_label="ID"),
        "transposed by trait": transposed.to_csv(index_label="trait"),
        "no header": phenotypes.to_csv(index=False, header=False),
        "named people": phenotypes.rename(columns={"IID": "name"}).to_csv(index=False),
        "ID": phenotypes.rename(columns={"IID": "ID"}).to_csv(index=False),
        "expression": expression.to_csv(sep="\t", index=False),
        "one line": " ".join(people),
    }


@pytest.mark.parametrize("spelling", ["{}", "HG{}"])
def test_every_file_in_every_place_names_nobody(tmp_path, spelling, caplog, capfd):
    caplog.set_level(logging.INFO)
    rng = random.Random(spelling)
    people = [spelling.format(number) for number in rng.sample(range(10**6, 6 * 10**6), N_PEOPLE)]
    inputs = Inputs(tmp_path, people)
    files = {name: (tmp_path / name).read_bytes() for name in inputs.readers}
    given = files | {name: text.encode() for name, text in more_files_of_people(inputs).items()}
    faults = []
    for place in inputs.readers:
        for name, content in given.items():
            # Files that hold nobody are tried once.
            if spelling == "{}" and people[0].encode() not in content:
                continue
            (tmp_path / place).write_bytes(
                gzip.compress(content) if rng.random() < 0.2 else content
            )
            try:
                told = inputs.read(place)[0] + caplog.text + "".join(capfd.readouterr())
                caplog.clear()
            except Exception as error:
                faults.append(f"{name} as {place}: {error!r}")
                continue
            if any(person in told for person in people):
                faults.append(f"{name} as {place}: {told[-300:]}")
        (tmp_path / place).write_bytes(files[place])
    assert not faults, "\n".join(faults)


def test_an_endless_line_is_refused_by_every_reader_of_text(inputs):
    for name in inputs.readers:
        path = inputs.folder / name
        original = path.read_bytes()
        if b"\0" not in original and name not in ("plink1.bed", "calls.vcf", "dosages.vcf"):
            path.write_bytes(original + b"x" * (MAX_LINE_LENGTH + 10**6))
            told, refused = inputs.read(name)
            path.write_bytes(original)
            assert refused, name
            assert "over 10,000,000" in told or "chain file" in told, name


def test_a_second_allele_in_a_bim_is_refused_rather_than_left_to_crash(inputs):
    path = inputs.folder / "plink1.bim"
    original = path.read_text()
    path.write_text(original.replace("\tG\tA", "\tG,C\tA", 1))
    told = inputs.read(path.name)[0]
    path.write_text(original)
    assert "several alleles" in told
