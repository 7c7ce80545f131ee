"""`twasflow clean`: remove what twasflow put in the cache, and a config has no use for."""

import os
from collections.abc import Iterator
from pathlib import Path

from twasflow.data.window import Window
from twasflow.io.seals import is_sealed, prune, remove_sealed, sealed_files
from twasflow.io.store import PARTIAL, read_records
from twasflow.ld.stored import StoredLd
from twasflow.ld.thinning import Thinning
from twasflow.methods.twas import TwasBlock
from twasflow.workflow.graph import Plan
from twasflow.workflow.inputs import input_files, result_files
from twasflow.workflow.keys import entry_of
from twasflow.workflow.record import recorded_files
from twasflow.workflow.step import Job, stamps_in

_MOST_NAMED = 20


def clean(plan: Plan, dry_run: bool) -> str:
    """Returns what to tell the user."""
    cache = plan.settings.cachedir
    used = {entry_of(cache, path): job for job in plan.needed() for path in job.targets}
    files = _unused_files(plan, used)
    size = sum(file.stat().st_size for file in files)
    entries = {entry_of(cache, file) for file in files}
    if not dry_run:
        for file in files:
            remove_sealed(file)
        for entry in filter(None, entries):
            prune(Path(entry))
    done = "Would remove" if dry_run else "Removed"
    lines = list(map(str, files)) if dry_run else []
    lines.append(f"{done} {len(files):,} of the cache's files, with {size / 1e6:,.0f} MB.")
    left = [
        e for e in _entries(cache) if str(e) not in used and not (dry_run and str(e) in entries)
    ]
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


def _entries(cache: str) -> list[Path]:
    """Published blocks have no key, and stay."""
    return sorted(path for path in Path(cache).glob("[!.]*/[!.]*") if entry_of(cache, path))


def _unused_files(plan: Plan, used: dict[str | None, Job]) -> list[Path]:
    """With those made from files that have changed since, as when people withdraw."""
    stamps = {Path(stamp).name for job in plan.needed() for stamp in job.stamps}
    unused = [stamp for stamp in stamps_in(plan.settings.cachedir) if stamp.name not in stamps]
    for entry in _entries(plan.settings.cachedir):
        files = sealed_files(entry) if entry.is_dir() else [entry] * is_sealed(entry)
        if files:
            # What a killed job left may hold people's data too.
            files += [path for path in entry.glob("**/.partial-*") if PARTIAL.fullmatch(path.name)]
        job = used.get(str(entry))
        # A trait's frames go with its results, which stay until a run replaces them.
        if not (job and job.published):
            unused += [file for file in files if not (job and job.is_newer_than_inputs(str(file)))]
    unused += filter(is_sealed, _unused_ld(plan))
    inputs = set(map(os.path.realpath, input_files(plan)))
    return [file for file in dict.fromkeys(unused) if os.path.realpath(file) not in inputs]


def _unused_ld(plan: Plan) -> Iterator[Path]:
    """LD is kept for as long as a trait, which may want it, is yet to be analysed."""
    analyses = plan.traits.values()
    sets = [each.design.genotypes for each in analyses]
    mixed = {member.job for each in sets for member in each.members}
    for genotypes in {each.job for each in sets if not each.members} - mixed:
        own = [each for each in analyses if each.design.genotypes.job is genotypes]
        packs = [each.twas.arguments(pack) for each in own for pack in range(each.twas.n_packs)]
        if not all(os.path.exists(pack[name]) for pack in packs for name in ("manifest", "twas")):
            continue
        stored = StoredLd(genotypes.manifest.path, genotypes.variants.path)
        tested = (block for pack in packs for block in read_records(pack["twas"], TwasBlock))
        used = {stored.path(block.variants) for block in tested}
        for windows, thinning in {(pack["windows"], pack["thinning"]) for pack in packs}:
            both = read_records(windows, Window), read_records(thinning, Thinning)
            used |= {stored.path(w.variants[t.kept]) for w, t in zip(*both, strict=True)}
        # A trait's border is named after the LD that it stands for.
        files_held = sorted(stored.folder.glob("[!.]*"))
        yield from (f for f in files_held if f.with_suffix("").with_suffix(".rec") not in used)
