"""The end of a run: tidy up, and say what was found or what went wrong."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from twasflow.errors import ERROR_MARK, InputError
from twasflow.io.store import PARTIAL, read_json
from twasflow.settings import STANDARD_METHODS, Settings
from twasflow.workflow.launch import nearby
from twasflow.workflow.stamps import made_since

_MOST_MESSAGES = 10


def summary(settings: Settings) -> str:
    """Each finished trait's calls and TWAS genes, and its report."""
    lines, width = [], max(map(len, settings.trait_names), default=0)
    for trait in settings.trait_names:
        folder = Path(nearby(settings.outdir), trait)
        with suppress(OSError, InputError):
            report = folder / "report.html"
            shown = (report if report.exists() else folder).absolute()
            counts = _counts(read_json(folder / "summary.json"))
            lines.append(f"  {trait:{width}}  {counts}  {shown}")
    return "\n".join(
        [f"Genes at a false discovery rate of {settings.fdr:g}:", *lines] * bool(lines)
    )


def _counts(row: dict[str, Any]) -> str:
    """Without the gene step's calls, those of the last of the standard methods that ran."""
    calls = {"": row.get("calls")}
    calls |= {f" ({name})": row.get(f"{name}_calls") for name in reversed(STANDARD_METHODS)}
    found = [(count, "call", by) for by, count in calls.items() if count is not None][:1]
    if (count := row.get("twas_fdr_genes")) is not None:
        found.append((count, "TWAS gene", ""))
    return "  ".join(f"{count:4,} {what}{'s' * (count != 1)}{by}" for count, what, by in found)


def remove_outdated_index(outdir: Path, stamp: str) -> None:
    """After the target `tables`, it would still list a trait that the config has lost."""
    index = outdir / "index.html"
    if os.path.exists(stamp) and not made_since([stamp], str(index)):
        with suppress(OSError):
            if b"twasflow" in index.read_bytes():
                index.unlink()


def report_failures(logs: str) -> None:
    """Each cause once. On a cluster the logs are all that is left of a job."""
    messages: dict[str, None] = {}
    started = _started(logs)
    for log in sorted(Path(logs).rglob("*.log")):
        with suppress(OSError):
            if log.stat().st_mtime >= started:
                _, mark, message = log.read_text("utf-8", "replace").rpartition(ERROR_MARK)
                messages |= {message.strip(): None} if mark else {}
    for message in list(messages)[:_MOST_MESSAGES]:
        print(f"\n{ERROR_MARK}{message}", file=sys.stderr)
    if len(messages) > _MOST_MESSAGES:
        print(f"\n{len(messages) - _MOST_MESSAGES} more are in the logs.", file=sys.stderr)


def mark_start(logs: str) -> None:
    Path(logs).mkdir(parents=True, exist_ok=True)
    Path(logs, ".started").touch()


def _started(logs: str) -> float:
    """By the clock of the file system, which on a cluster may differ from this machine's."""
    return Path(logs, ".started").stat().st_mtime


def remove_partial_files(settings: Settings, logs: str) -> None:
    """Remove scratch files that lay untouched while this run made the file they were to become.

    Any other may belong to a live analysis that shares the cache.
    """
    started = _started(logs)
    for top in (settings.cachedir, settings.outdir):
        for folder, _, names in os.walk(top):
            for match in filter(None, map(PARTIAL.fullmatch, names)):
                partial, final = Path(folder, match[0]), Path(folder, match[1])
                with suppress(OSError):
                    if partial.stat().st_mtime < started <= final.stat().st_mtime:
                        partial.unlink()
