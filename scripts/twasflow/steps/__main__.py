"""Run one step: python -m twasflow.steps STEP LOG [JSON ...].

The JSON objects, given there or on lines of standard input, are the keywords of the step's `run`.
"""

import dataclasses
import importlib
import json
import logging
import sys
import typing
from typing import Any

from twasflow.errors import ERROR_MARK, InputError


def _typed(value: Any, annotation: Any) -> Any:
    if dataclasses.is_dataclass(annotation) and isinstance(annotation, type):
        return annotation(**value)
    return value


def main(step: str, log: str, *parts: str) -> int:
    logging.basicConfig(
        filename=log, filemode="w", encoding="utf-8", level=logging.INFO, format="%(message)s"
    )
    logging.captureWarnings(True)
    run = importlib.import_module(f"twasflow.steps.{step}").run
    hints = typing.get_type_hints(run)
    arguments = {name: value for part in parts for name, value in json.loads(part).items()}
    try:
        run(**{name: _typed(value, hints[name]) for name, value in arguments.items()})
    except (InputError, OSError) as error:
        logging.error("%s%s", ERROR_MARK, error)
        return 1
    except Exception:
        logging.exception("The step %s failed.", step)
        logging.error("%sa fault in twasflow stopped %s. Please report %s.", ERROR_MARK, step, log)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2], *(sys.argv[3:] or sys.stdin)))
