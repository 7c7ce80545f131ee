"""`twasflow clean`: remove what twasflow put in the cache, and a config has no use for."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from twasflow.data.window import Window
from twasflow.io.seals import is_sealed, prune, remove_sealed, sealed_files
from twasflow.io.store import PARTIAL, read_records
from twasflow.ld.stored import StoredLd
from twasflow.ld.thinning import Thinning
from twasflow.methods.twas import TwasBlock
from twasflow.workflow.graph import Plan
from twasflow.workflow.inputs import input_files, recorded_files, result_files
from twasflow.workflow.paths import FILES, FOLDERS
from twasflow.workflow.stamps import Stamps, made_since

# Every entry's name has a key. Published blocks have none, and stay.
_KEYED = re.compile(r".*-[0-9a-f]{12}(\..*)?")
_MOST_NAMED = 20


def clean(plan: Plan, dry_run: bool) -> str:
    """Returns what to tell the user."""
    files, used = _unused_files(plan), _used_entries(plan, Stamps(plan))
    size = sum(file.stat().st_size for file in files)
    entries = list(dict.fromkeys(_entry_of(plan, file) for file in files))
    if not dry_run:
        for file in files:
            remove_sealed(file)
        for entry in entries:
            prune(entry)
    done = "Would remove" if dry_run else "Removed"
    lines = list(map(str, files)) if dry_run else []
    lines.append(f"{done} {len(files):,} of the cache's files, with {size / 1e6:,.0f} MB.")
    left = [e for e in _entries(plan) if e not in used and not (dry_run and e in entries)]
    lines += _named("Left alone, as this twasflow did not write them or all they hold:", left)
    lines += _named("Results that are not this config's, and are kept:", _other_results(plan))
    return "\n".join(lines)


def _named(title: str, paths: list[Path]) -> list[str]:
    more = [f"  and {len(paths) - _MOST_NAMED:,} more"] * (len(paths) > _MOST_NAMED)
    return [title, *(f"  {path}" for path in paths[:_MOST_NAMED]), *more] if paths else []


def _other_results(plan: Plan) -> list[Path]:
    """Those of traits and panels that the config no longer has."""
    outdir = Path(plan.settings.outdir)
    traits = [record.parent for record in outdir.glob("*/run.json") if recorded_files(record)]
    tables = {*outdir.glob("weights/*/*.tsv.gz"), *outdir.glob("trained/*.tsv.gz")}
    others = [folder for folder in traits if folder.name not in plan.trait_names]
    return sorted([*others, *tables - set(result_files(plan))])


def _unused_files(plan: Plan) -> list[Path]:
    """Sealed files only, with those made from people's files that have changed since."""
    stamps = Stamps(plan)
    used, unused = _used_entries(plan, stamps), []
    for entry in _entries(plan):
        files = sealed_files(entry) if entry.is_dir() else [entry] * is_sealed(entry)
        if files:
            # What a killed job left may hold people's data too.
            files += [path for path in entry.glob("**/.partial-*") if PARTIAL.fullmatch(path.name)]
        sources = used.get(entry)
        if sources != []:
            unused += [file for file in files if not (sources and made_since(sources, str(file)))]
    unused += filter(is_sealed, _unused_ld(plan))
    inputs = set(map(os.path.realpath, input_files(plan, stamps)))
    return [file for file in dict.fromkeys(unused) if os.path.realpath(file) not in inputs]


def _entries(plan: Plan) -> list[Path]:
    cache = Path(plan.settings.cachedir)
    found = (entry for folder in FOLDERS for entry in (cache / folder).glob("[!.]*"))
    return sorted(entry for entry in found if _KEYED.fullmatch(entry.name))


def _entry_of(plan: Plan, path: str | Path) -> Path:
    cache = Path(plan.settings.cachedir)
    return cache.joinpath(*Path(path).absolute().relative_to(cache).parts[:2])


def _used_entries(plan: Plan, stamps: Stamps) -> dict[Path, list[str]]:
    """Each with the stamps of the people's files that it is made from."""
    used: dict[str, list[str]] = {stamps.summaries(): []}
    for trait in plan.trait_names:
        at = plan.paths.where(**plan.keys_for({"trait": trait}))
        used |= {stamp: [] for stamp in stamps.of_trait(trait)}
        for found in (getattr(at, name) for name in FILES):
            used |= {path: [] for path in ([found] if isinstance(found, str) else found)}
    personal: dict[str, list[str]] = {}
    for analysis in plan.analyses.values():
        at, design = plan.paths.where(**analysis.keys), analysis.design
        for each in (design.genotypes, *design.references, *plan.donors_of(design)):
            personal[at.where(genotypes=each.key).manifest] = stamps.parts(each)
        if structure := analysis.study.structure:
            people = stamps.parts(design.genotypes)
            personal[at.structure] = [*people, stamps.structure(structure.key)]
            personal[at.outcome] = [*people, stamps.study(analysis.study.key)]
        for path in design.of_panels(plan.paths, "panel_models", "eqtl_fits").values():
            used |= {each: [] for each in path}
        used |= {plan.paths.where(**part.keys).z: [] for part in analysis.study.parts}
        for fitting, home in design.placed:
            for panel in fitting.panels:
                if donors := plan.donors(panel, home.key):
                    sources = [*stamps.parts(donors), stamps.panel(panel)]
                    personal[at.where(genotypes=home.key, panel=panel).panel_models] = sources
    return {_entry_of(plan, path): own for path, own in [*used.items(), *personal.items()]}


def _unused_ld(plan: Plan) -> Iterator[Path]:
    """LD is kept for as long as a trait, which may want it, is yet to be analysed."""
    mixed = {member.key for each in plan.genotypes.values() for member in each.members}
    for genotypes in (each for each in plan.genotypes.values() if not each.members):
        if genotypes.key in mixed:
            continue
        own = [each for each in plan.analyses.values() if each.design.genotypes == genotypes]
        packs = [path for analysis in own for path in plan.paths.where(**analysis.keys).twas]
        at = plan.paths.where(**genotypes.keys)
        if packs and all(map(os.path.exists, [at.manifest, *packs])):
            stored = StoredLd(at.manifest, at.variants)
            used = {
                stored.path(b.variants) for pack in packs for b in read_records(pack, TwasBlock)
            }
            for design in {each.design.key: each.design for each in own}.values():
                files = plan.paths.where(**design.keys)
                for windows, thinning in zip(files.windows, files.thinning, strict=True):
                    both = read_records(windows, Window), read_records(thinning, Thinning)
                    used |= {stored.path(w.variants[t.kept]) for w, t in zip(*both, strict=True)}
            # A trait's border is named after the LD that it stands for.
            files_held = sorted(stored.folder.glob("[!.]*"))
            yield from (f for f in files_held if f.with_suffix("").with_suffix(".rec") not in used)
