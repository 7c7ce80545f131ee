"""A finished run, read from its cache."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from twasflow.data.background import Background
from twasflow.data.catalogue import Catalogue
from twasflow.data.chromosomes import normalise_chromosome
from twasflow.data.locus import Locus, Origin
from twasflow.errors import InputError
from twasflow.io.frames import StoredFrames, trait_frames
from twasflow.io.store import read_array, read_json, read_record
from twasflow.methods.protocol import LearningMethod, find_method
from twasflow.methods.twas import TwasBlock
from twasflow.results.names import NameIndex
from twasflow.workflow.graph import Plan
from twasflow.workflow.launch import read_config
from twasflow.workflow.loci import Pack, read_background, read_catalogue

_POSITION = re.compile(r"(\w+):(\d[\d,]*)")


def parse_position(text: str) -> tuple[str, int] | None:
    """Of a chrom:pos."""
    match = _POSITION.fullmatch(text)
    if not match:
        return None
    return normalise_chromosome(match[1]) or match[1], int(match[2].replace(",", ""))


@dataclass(frozen=True)
class Place:
    name: str
    chrom: str
    pos: int
    # Of the variant there, or -1 if the genotypes have none.
    row: int


class TraitRun:
    """One trait's results. Blocks, models and variants go by their rows in the `catalogue`.

    `files` has the paths that Plan.trait_files gives.
    """

    def __init__(self, files: dict[str, Any]) -> None:
        self._files = files

    @cached_property
    def catalogue(self) -> Catalogue:
        names = ("models", "gene_table", "block_table", "variants", "tissues")
        return read_catalogue(*(self._files[name] for name in names))

    @cached_property
    def z(self) -> np.ndarray:
        """Every variant's, with those that contradict the LD."""
        return read_array(self._files["z"])

    @cached_property
    def background(self) -> Background:
        return read_background(self._files["backgrounds"])

    def frames(self) -> StoredFrames:
        """The trait's tables by name, each read once."""
        return trait_frames(self._files)

    def table(self, name: str) -> pd.DataFrame:
        """As NAME.tsv, in full precision. Tables of models are indexed by their rows."""
        frames = self.frames()
        if name not in frames:
            raise InputError(
                f"The trait has no table {name!r}. It has {', '.join(sorted(frames))}."
            )
        return frames[name]

    def priors(self, method: str) -> dict[str, Any]:
        return read_json(self._files[f"{method}_priors"])

    def tested(self, block: int) -> TwasBlock:
        pack, place = self._stored(block)
        return read_record(self._files["twas"][pack], TwasBlock, place)

    def locus(self, block: int, linearised_at: str = "null") -> Locus:
        """With all its z-scores: `.without(self.tested(block).dropped)` is what methods fit."""
        pack, place = self._stored(block)
        files = {name: self._files[name] for name in ("manifest", "variants", "tissues", "z")}
        files |= {name: self._files[name][pack] for name in ("windows", "thinning")}
        if in_sample := self._files["in_sample"]:
            files["linearised"] = self._files[f"{linearised_at}_scores"][pack]
        else:
            files["sampling"] = self._files["sampling"]
        reader = Pack(in_sample=in_sample, **files)
        return reader.locus(*reader[place])

    def _stored(self, block: int) -> tuple[int, int]:
        row = self.catalogue.blocks.loc[block]
        if not row["has_window"]:
            raise InputError(f"The block {row['block']} has no variants in the genotypes.")
        return row["pack"], row["place"]

    def find_block(self, what: str) -> int:
        """The home block of a gene, or the block that holds a variant or a chrom:pos."""
        if place := self.find_place(what):
            return self.block_at(place)
        models = self.catalogue.models
        home = models["home"][models["gene"] == NameIndex(models).one(what.strip())].iloc[0]
        if home < 0:
            raise InputError(f"{what} lies in none of the blocks.")
        return int(home)

    def find_place(self, what: str) -> Place | None:
        """Of a variant of the genotypes, or of a chrom:pos."""
        what, variants = what.strip(), self.catalogue.variants
        found = variants[variants["id"].isin([what, what.lower()])]
        if found.empty and (place := parse_position(what)):
            found = variants[(variants["pos"] == place[1]) & (variants["chrom"] == place[0])]
            if found.empty:
                return Place(what, *place, -1)
        if found.empty:
            return None
        first = found.iloc[0]
        return Place(first["id"], first["chrom"], first["pos"], found.index[0])

    def block_at(self, place: Place) -> int:
        blocks = self.catalogue.blocks
        inside = (blocks["chrom"] == place.chrom) & (blocks["start"] <= place.pos)
        inside &= place.pos < blocks["stop"]
        if not inside.any():
            raise InputError(f"{place.name} lies in none of the blocks.")
        return int(inside.idxmax())


class Run:
    """What `twasflow.load` returns."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.traits = plan, plan.trait_names
        self._opened: dict[str, TraitRun] = {}

    def trait_name(self, trait: str) -> str:
        """As the config spells it."""
        for name in self.traits:
            if name.casefold() == trait.casefold():
                return name
        raise InputError(f"The config has no trait {trait!r}. It has {', '.join(self.traits)}.")

    def trait(self, trait: str) -> TraitRun:
        name = self.trait_name(trait)
        if name not in self._opened:
            if not self.plan.is_finished(name):
                raise InputError(
                    f"{name} has no results for this config and its present input files. "
                    "Run the workflow first."
                )
            self._opened[name] = TraitRun(self.plan.trait_files(name))
        return self._opened[name]

    def table(self, trait: str, name: str) -> pd.DataFrame:
        """One of a trait's tables, such as "twas" or "joint.genes", in full precision."""
        return self.trait(trait).table(name).reset_index(drop=True)

    def locus(self, trait: str, what: str) -> Locus:
        """The block of a gene (symbol or id), a variant's id, or chrom:pos, with its margins."""
        if self.trait_name(trait) in self.plan.settings.signal_traits:
            raise InputError(f"{trait} is a trait of `signals`, which has no z-scores or LD.")
        results, analysis = self.trait(trait), self.plan.traits[self.trait_name(trait)]
        block, methods = results.find_block(what), self.plan.methods_of(analysis)
        learners = [name for name in methods if issubclass(find_method(name), LearningMethod)]
        origin = Origin(
            catalogue=results.catalogue,
            z=results.z,
            model_p=results.table("twas")["p"].to_numpy(),
            fdr=self.plan.settings.fdr,
            options={name: self.plan.options(name, analysis) for name in methods},
            priors={name: results.priors(name) for name in learners},
            background=results.background,
            fitted=results.locus(block, "fitted") if analysis.study.is_cohort else None,
        )
        return replace(results.locus(block), origin=origin)


def load(config: str | Path, directory: str | Path | None = None) -> Run:
    """A finished run. `directory` is where it ran: by default here, or else beside the config."""
    path = Path(config).absolute()
    if directory is not None:
        return Run(Plan(read_config([path], Path(directory).absolute())))
    # With absolute paths in it, a config is valid in a folder where it never ran.
    with suppress(InputError):
        run = load(path, Path.cwd())
        if any(os.path.isdir(run.plan.trait_files(name)["gene_frames"]) for name in run.traits):
            return run
    return load(path, path.parent)
