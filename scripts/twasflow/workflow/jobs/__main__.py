"""Run one step: python -m twasflow.workflow.jobs STEP LOG [JSON ...].

The JSON objects, given there or on lines of standard input, are the keywords of the step's `run`.
"""

import dataclasses
import errno
import importlib
import json
import logging
import sys
import typing
from typing import Any

from twasflow.errors import ERROR_MARK, InputError

# NumPy reports a short write with no error number.
_NO_ROOM = (None, errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def _typed(value: Any, annotation: Any) -> Any:
    if dataclasses.is_dataclass(annotation) and isinstance(annotation, type):
        return annotation(**value)
    return value


def _run(step: str, log: str, parts: tuple[str, ...]) -> None:
    logging.basicConfig(
        filename=log, filemode="w", encoding="utf-8", level=logging.INFO, format="%(message)s"
    )
    logging.captureWarnings(True)
    # A log on a full disk must not add tracebacks of its own.
    logging.raiseExceptions = False
    run = importlib.import_module(f"twasflow.workflow.jobs.{step}").run
    hints = typing.get_type_hints(run)
    arguments = {name: value for part in parts for name, value in json.loads(part).items()}
    run(**{name: _typed(value, hints[name]) for name, value in arguments.items()})


def main(step: str, log: str, *parts: str) -> int:
    try:
        _run(step, log, parts)
    except InputError as error:
        message = str(error)
    except OSError as error:
        message = f"{step} failed: {error}."
        if error.errno in _NO_ROOM:
            message += " If the disk or your quota is full, make room and run again."
        elif error.errno == errno.ENOENT:
            message += " If the file is lost from the cache, delete its folder and run again."
    except MemoryError:
        message = f"{step} ran out of memory. Run fewer jobs at once, or raise its mem_mb."
    except Exception:
        logging.exception("The step %s failed.", step)
        message = f"a fault in twasflow stopped {step}. Please report {log}."
    else:
        return 0
    logging.shutdown()
    try:
        with open(log, "a", encoding="utf-8") as stream:
            print(f"{ERROR_MARK}{message}", file=stream)
    except OSError:
        print(f"{ERROR_MARK}{message}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2], *(sys.argv[3:] or sys.stdin)))
