"""The end of a run: tidy up, and say what was found or what went wrong."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from twasflow.errors import ERROR_MARK, InputError
from twasflow.io.store import PARTIAL, read_json, read_qc
from twasflow.qc import WARNING
from twasflow.settings import STANDARD_METHODS, Settings
from twasflow.workflow.graph import Plan, nearby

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


def remove_outdated_index(plan: Plan) -> None:
    """After the target `tables`, it would still list a trait that the config has lost."""
    index = Path(plan.settings.outdir, "index.html")
    for job in plan.jobs.get("summary", {}).values():
        with suppress(OSError):
            is_older = index.stat().st_mtime < max(map(os.path.getmtime, job.stamps))
            if is_older and b"twasflow" in index.read_bytes():
                index.unlink()


def report_warnings(plan: Plan, logs: str) -> None:
    """Those that this run's jobs had about the inputs."""
    messages: dict[str, None] = {}
    for job in plan.declared:
        with suppress(OSError, InputError):
            if (qc := job.outputs.get("qc")) and os.path.getmtime(qc.path) >= _started(logs):
                rows = [row for row in read_qc(qc.path) if row.step == WARNING]
                messages |= {f"{row.input}: {row.reason}": None for row in rows}
    _print_some(list(messages), "twasflow warning: ", "each trait's qc.tsv")


def report_failures(logs: str) -> None:
    """Each cause once. On a cluster the logs are all that is left of a job."""
    messages: dict[str, None] = {}
    started = _started(logs)
    for log in sorted(Path(logs).rglob("*.log")):
        with suppress(OSError):
            if log.stat().st_mtime >= started:
                _, mark, message = log.read_text("utf-8", "replace").rpartition(ERROR_MARK)
                messages |= {message.strip(): None} if mark else {}
    _print_some(list(messages), f"\n{ERROR_MARK}", "the logs")


def _print_some(messages: list[str], mark: str, where: str) -> None:
    for message in messages[:_MOST_MESSAGES]:
        print(f"{mark}{message}", file=sys.stderr)
    if len(messages) > _MOST_MESSAGES:
        print(f"\n{len(messages) - _MOST_MESSAGES} more are in {where}.", file=sys.stderr)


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
