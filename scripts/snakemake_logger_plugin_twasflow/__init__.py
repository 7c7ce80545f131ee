"""What Snakemake prints during a twasflow run. Its own log, in .snakemake/log, stays whole."""

import logging
import re
import sys
import time
from dataclasses import dataclass, field

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent
from snakemake_interface_logger_plugins.settings import LogHandlerSettingsBase

_FAILED_COMMAND = re.compile(
    r"Command '.*?workflow\.jobs (\w+).*' (?:returned .* status (\d+)|died with <.*: (\d+)>)", re.S
)
_PROGRESS_LINES = 5
_LONGEST_SILENCE = 600
_KILLED = "137"


@dataclass
class LogHandlerSettings(LogHandlerSettingsBase):
    brief: bool = field(
        default=False, metadata={"help": "Show progress in a few lines, and not every job."}
    )


class LogHandler(LogHandlerBase):
    writes_to_stream = True
    writes_to_file = has_filter = has_formatter = needs_rulegraph = False

    def __post_init__(self) -> None:
        common = self.common_settings
        detailed = common.dryrun or common.printshellcmds or common.verbose
        self._brief = getattr(self.settings, "brief", False) and not detailed
        self._stream = sys.stdout if common.stdout else sys.stderr
        self._running, self._shown, self._shown_at = False, 0, time.monotonic()
        self._closing: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "closing", False):
            self._closing.append(record.getMessage())
        elif text := self._text(record):
            print(text, file=self._stream, flush=True)

    def close(self) -> None:
        while self._closing:
            print(self._closing.pop(0), file=self._stream, flush=True)
        super().close()

    def _text(self, record: logging.LogRecord) -> str:
        """A failed job's command line lists all its files, and would hide the cause."""
        fields, message = vars(record), record.getMessage()
        event = fields.get("event")
        if event == LogEvent.JOB_ERROR and not self.common_settings.show_failed_logs:
            cause = f" {fields['rule_msg']}" if fields["rule_msg"] else ""
            return f"Error in rule {fields['rule_name']}: see {', '.join(fields['log'])}.{cause}"
        if record.levelno >= logging.ERROR and (command := _FAILED_COMMAND.search(message)):
            step, status, signal = command.groups()
            status = status or str(128 + int(signal))
            killed = " It was killed, as happens when memory runs out." * (status == _KILLED)
            return f"The step {step} ended with status {status}.{killed}"
        if not self._brief or record.levelno > logging.INFO:
            return self.format(record)
        if event == LogEvent.RUN_INFO:
            self._running = True
        elif event == LogEvent.PROGRESS:
            return self._progress(fields["done"], fields["total"])
        return "" if event or self._running else message

    def _progress(self, done: int, total: int) -> str:
        stage, now = _PROGRESS_LINES * done // total, time.monotonic()
        if stage == self._shown and now - self._shown_at < _LONGEST_SILENCE:
            return ""
        self._shown, self._shown_at = stage, now
        return f"{time.strftime('%H:%M:%S')}  {done:,} of {total:,} jobs done"
