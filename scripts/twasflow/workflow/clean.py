"""`twasflow clean`: find what the cache holds that a config has no use for."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from twasflow.data.window import Window
from twasflow.io.store import read_records
from twasflow.ld.stored import StoredLd
from twasflow.ld.thinning import Thinning
from twasflow.methods.twas import TwasBlock
from twasflow.workflow.graph import Analysis, Plan
from twasflow.workflow.paths import FILES
from twasflow.workflow.stamps import Stamps

# Every entry's name has a key. Anything else in the folder is not twasflow's, or is public.
_KEYED = re.compile(r".*-[0-9a-f]{12}(\..*)?")


def unused_entries(plan: Plan) -> list[Path]:
    """With those made from people or phenotypes whose files have changed since."""
    stamps, cache = Stamps(plan), Path(plan.settings.cachedir)
    used: set[tuple[str, ...]] = set()
    for trait, analysis in plan.traits.items():
        at = plan.paths.where(**plan.keys_for({"trait": trait}))
        paths = [*stamps.of_trait(trait)]
        for name, pattern in FILES.items():
            if _is_current(pattern, analysis, stamps):
                found = getattr(at, name)
                paths += [found] if isinstance(found, str) else found
        for donors in plan.donors_of(analysis.design):
            if all(os.path.exists(stamps.part(donors.key, part)) for part in donors.source.parts):
                paths.append(plan.paths.where(**donors.keys).manifest)
        used |= {Path(path).absolute().relative_to(cache).parts[:2] for path in paths}
    folders = {pattern.partition("/")[0] for pattern in FILES.values()}
    entries = [entry for folder in sorted(folders) for entry in sorted((cache / folder).glob("*"))]
    unused = [e for e in entries if _KEYED.fullmatch(e.name) and e.parts[-2:] not in used]
    return unused + [path for path in _unused_ld(plan) if not set(unused) & set(path.parents)]


def _is_current(pattern: str, analysis: Analysis, stamps: Stamps) -> bool:
    genotypes = analysis.design.genotypes
    parts = [stamps.part(genotypes.key, part) for part in genotypes.source.parts]
    phenotypes = stamps.study(analysis.study.key)
    sources = {"genotypes": parts, "structures": parts, "cohorts": [*parts, phenotypes]}
    folder = pattern.partition("/")[0].format_map(analysis.keys)
    return all(map(os.path.exists, sources.get(folder, [])))


def _unused_ld(plan: Plan) -> Iterator[Path]:
    """LD is kept for as long as a trait, which may want it, is yet to be analysed."""
    for genotypes in plan.genotypes.values():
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
            yield from sorted(set(stored.folder.glob("[!.]*")) - used)
