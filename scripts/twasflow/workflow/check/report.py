"""What a check found."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from twasflow.errors import InputError
from twasflow.qc import WARNING, QcRow


@dataclass
class CheckReport:
    # Each would stop a run.
    problems: list[str] = field(default_factory=list)
    # Each is worth a look, but a run may be right in spite of it.
    warnings: list[str] = field(default_factory=list)
    # Inputs of which only a part was tried, so that a run may still refuse them.
    samples: list[str] = field(default_factory=list)
    # Steps that could stop a run, and were not tried at all.
    untried: list[str] = field(default_factory=list)
    # The notes under each title. A title that has none is not shown.
    sections: dict[str, list[str]] = field(default_factory=dict)
    _title: str = ""

    def section(self, title: str) -> None:
        self._title = title

    def note(self, *findings: str) -> None:
        notes = self.sections.setdefault(self._title, [])
        notes += [
            line for finding in findings for line in finding.splitlines() if line not in notes
        ]

    def problem(self, message: str) -> None:
        self._add(self.problems, "problem", message)

    def warn(self, message: str) -> None:
        self._add(self.warnings, "warning", message)

    def findings(self, qc: Iterable[QcRow]) -> None:
        """Show what a run would write to qc.tsv: its warnings, and each loss."""
        for row in qc:
            if row.step == WARNING:
                self.warn(f"{row.input}: {row.reason}")
            elif row.dropped:
                counts = f"{row.dropped:,} of {row.kept + row.dropped:,} {row.unit or 'rows'}"
                self.note(f"left out {counts}: {row.reason}")
            elif row.step in ("samples", "exclude"):
                self.note(f"left out none: {row.reason}")

    def sampled(self, what: str) -> None:
        if what not in self.samples:
            self.samples.append(what)

    def left_to_run(self, step: str) -> None:
        if step not in self.untried:
            self.untried.append(step)

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Record bad input as a problem, and go on after the block."""
        try:
            yield
        except (InputError, OSError) as error:
            self.problem(str(error))

    def text(self) -> str:
        parts = ["\n  ".join([title, *notes]) for title, notes in self.sections.items() if notes]
        if self.warnings:
            parts.append(_listed("warning", self.warnings))
        parts.append(_listed("problem", self.problems) if self.problems else self._all_clear())
        return "\n\n".join(parts) + "\n"

    def _all_clear(self) -> str:
        gaps = []
        if self.samples:
            gaps.append(f"Only a part was tried of {', '.join(self.samples)}.")
        if self.untried:
            gaps.append(f"Not tried: {'; '.join(self.untried)}.")
        if gaps:
            return f"Nothing stops a run so far. {' '.join(gaps)} The run may still stop at these."
        return "No problems found" + (", but read the warnings." if self.warnings else ".")

    def _add(self, messages: list[str], kind: str, message: str) -> None:
        if message not in messages:
            messages.append(message)
        self.note(f"see {kind} {messages.index(message) + 1}")


def _listed(kind: str, messages: list[str]) -> str:
    items = "".join(f"\n  {number}. {text}" for number, text in enumerate(messages, 1))
    return f"{len(messages)} {kind}{'s' * (len(messages) > 1)}:{items}"
