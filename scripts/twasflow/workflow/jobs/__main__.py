"""Run one step: python -m twasflow.workflow.jobs STEP [OPTIONS]. STEP --help lists its options.

They are the keywords of the step's `run`, written as workflow/options.py says. Any step takes:

  --cachedir=DIR         files in this cache are verified as they are read, and sealed as written
  --people-in FILE ...   inputs with people's data. The cache gets nothing more open than they are
  --filled DIR ...       the folders among the outputs, which lose what an earlier job wrote there
  --checksums-of FILE ...  and  --checksums-to=FILE    note the checksums of these inputs
  --also-check=FILE      a file of the cache to verify
  --in-pack=true         the step has many jobs, which leave the largest files unverified
  --options-from=FILE    more options, as JSON
  --log=FILE             in place of standard error
"""

import errno
import gc
import importlib
import inspect
import logging
import sys
from collections.abc import Sequence

from twasflow.errors import ERROR_MARK, InputError
from twasflow.io.store import read_json
from twasflow.workflow.custody import JOB_OPTIONS, in_custody
from twasflow.workflow.options import from_words

# NumPy reports a short write with no error number.
_NO_ROOM = (None, errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def run_step(step: str, words: Sequence[str]) -> None:
    module = importlib.import_module(f"twasflow.workflow.jobs.{step}")
    signature = inspect.signature(module.run)
    if "--help" in words:
        options = (f"  --{str(each).replace('_', '-')}" for each in signature.parameters.values())
        print(module.__doc__, *options, "", __doc__, sep="\n")
        return
    arguments = from_words(words, module.run)
    if path := arguments.pop("options_from", None):
        arguments |= read_json(path)
    own = {name: arguments.pop(name) for name in JOB_OPTIONS if name in arguments}
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise InputError(f"{step}: {error}. --help lists its options.") from None
    with in_custody(arguments, **own):
        module.run(**arguments)


def main(step: str = "", *words: str) -> int:
    if not step.isidentifier():
        print(__doc__)
        return 2
    log = next((word.removeprefix("--log=") for word in words if word.startswith("--log=")), None)
    handler = logging.FileHandler(log, "w", "utf-8") if log else logging.StreamHandler()
    logging.basicConfig(handlers=[handler], level=logging.INFO, format="%(message)s")
    logging.captureWarnings(True)
    # A log on a full disk must not add tracebacks of its own.
    logging.raiseExceptions = False
    try:
        run_step(step, [word for word in words if not word.startswith("--log=")])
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
        message = f"a fault in twasflow stopped {step}. Please report {log or 'it'}."
    else:
        return 0
    logging.shutdown()
    try:
        with open(log or "/dev/stderr", "a", encoding="utf-8") as stream:
            print(f"{ERROR_MARK}{message}", file=stream)
    except OSError:
        print(f"{ERROR_MARK}{message}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    # A job makes few cycles. Looking for them through imports and at exit takes a tenth of it.
    gc.set_threshold(200_000)
    status = main(*sys.argv[1:])
    gc.freeze()
    sys.exit(status)
