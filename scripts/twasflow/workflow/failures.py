"""Say why jobs failed, once and at the end, in place of their command lines."""

import logging
import re
import sys
from pathlib import Path

from twasflow.errors import ERROR_MARK

_MOST_MESSAGES = 10
_FAILED_COMMAND = re.compile(r"Command '.*twasflow\.steps (\w+).*' returned .* status (\d+)", re.S)


class Failures(logging.Filter):
    """A filter on Snakemake's logger, which notes the logs of the jobs that fail."""

    def __init__(self) -> None:
        super().__init__()
        self._logs: dict[str, None] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.ERROR:
            return True
        fields = vars(record)
        if fields.get("event") == "job_error":
            self._logs.update(dict.fromkeys(fields["log"][:1]))
            fields.update(shellcmd=None, input=[], output=[])
            fields["rule_msg"] = fields["rule_msg"] or "its step failed"
        elif command := _FAILED_COMMAND.search(str(record.msg)):
            step, status = command.groups()
            record.msg = f"The step {step} ended with status {status}."
            if status == "137":
                record.msg += " It was killed, as happens when memory runs out."
        return True

    def report(self) -> None:
        """On a cluster the logs are all that is left of a job."""
        messages: dict[str, None] = {}
        for log in filter(Path.is_file, map(Path, self._logs)):
            _, mark, message = log.read_text("utf-8", "replace").rpartition(ERROR_MARK)
            if mark:
                messages[message.strip()] = None
        for message in list(messages)[:_MOST_MESSAGES]:
            print(f"\n{ERROR_MARK}{message}", file=sys.stderr)
        if len(messages) > _MOST_MESSAGES:
            print(f"\n{len(messages) - _MOST_MESSAGES} more are in the logs.", file=sys.stderr)
