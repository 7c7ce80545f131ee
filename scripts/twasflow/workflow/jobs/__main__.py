"""Run one step: python -m twasflow.workflow.jobs STEP LOG [JSON ...].

The JSON objects, given there or on lines of standard input, are the keywords of the step's `run`.
These few are not passed on:

- `checksums_of` are inputs whose checksums go to the file `checksums_to`;
- `filled` are the folders among the outputs, which lose what an earlier job wrote in them;
- `people_in` are inputs with people's data. The cache gets nothing more open than they are;
- `also_check` is a file of the cache to verify, and `in_pack` says that the step has many jobs.
"""

import dataclasses
import errno
import gc
import importlib
import json
import logging
import sys
import typing
from contextlib import ExitStack
from typing import Any

from twasflow.errors import ERROR_MARK, InputError
from twasflow.workflow.checksums import noting_checksums
from twasflow.workflow.custody import filling, keeping_private, verify_inputs

# NumPy reports a short write with no error number.
_NO_ROOM = (None, errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def _typed(value: Any, annotation: Any) -> Any:
    if dataclasses.is_dataclass(annotation) and isinstance(annotation, type):
        hints = typing.get_type_hints(annotation)
        return annotation(**{name: _typed(each, hints[name]) for name, each in value.items()})
    return value


def _run(step: str, log: str, arguments: dict[str, Any]) -> None:
    logging.basicConfig(
        filename=log, filemode="w", encoding="utf-8", level=logging.INFO, format="%(message)s"
    )
    logging.captureWarnings(True)
    # A log on a full disk must not add tracebacks of its own.
    logging.raiseExceptions = False
    cached = verify_inputs(arguments, arguments.pop("in_pack", False))
    arguments.pop("also_check", None)
    run = importlib.import_module(f"twasflow.workflow.jobs.{step}").run
    hints = typing.get_type_hints(run)
    typed = {name: _typed(value, hints.get(name)) for name, value in arguments.items()}
    with ExitStack() as stack:
        stack.enter_context(keeping_private([*cached, *typed.pop("people_in", [])]))
        for folder in typed.pop("filled", []):
            stack.enter_context(filling(folder))
        if "checksums_to" in typed:
            stack.enter_context(
                noting_checksums(typed.pop("checksums_of"), typed.pop("checksums_to"))
            )
        run(**typed)


def main(step: str, log: str, *parts: str) -> int:
    try:
        _run(step, log, {name: value for part in parts for name, value in json.loads(part).items()})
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
    # A job makes few cycles. Looking for them through imports and at exit takes a tenth of it.
    gc.set_threshold(200_000)
    status = main(sys.argv[1], sys.argv[2], *(sys.argv[3:] or sys.stdin))
    gc.freeze()
    sys.exit(status)
