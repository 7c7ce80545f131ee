"""Damage each kind of input at random, and expect a result or one clear error.

    python tests/fuzzing.py --seconds 20 [--seed 1] [--only gwas.tsv ...] [--keep FOLDER]

Each kind runs in a process of its own under a memory cap, so that a crash or a hang is seen too.
"""

import argparse
import gzip
import logging
import os
import random
import re
import resource
import signal
import sqlite3
import sys
import tempfile
import time
import traceback
import warnings
from contextlib import closing, suppress
from pathlib import Path

from input_files import Inputs

MEMORY_BYTES, PATIENCE_SECONDS = 2 * 2**30, 60
WORDS = (
    *("", "NA", ".", "-", "0", "-1", "-9", "1e308", "1e-999", "inf", "nan", "9" * 25, "2147483648"),
    *("1.5", "1,5", "X", "chrM", "rs", "1:2:3", ":", "A,C", "<DEL>", '"', "#", "é", "²", "\0", " "),
    *("x" * 300, "TRUE", "[", "{", "*a", "~", "../", "\n", "\t", "0/1/1", "9|9", "2020-01-01"),
)
_WORD = re.compile(rb"[^\s,;:={}\[\]]+")


def damaged_text(data, rng):
    lines = data.split(b"\n")
    at, word = rng.randrange(len(lines)), rng.choice(WORDS).encode()
    if rng.random() < 0.3:
        at = rng.choice([0, 1, len(lines) - 2]) % len(lines)
    place = rng.randrange(len(_WORD.findall(lines[at])) or 1)

    def rewritten(line):
        found = list(_WORD.finditer(line))[place : place + 1]
        return line[: found[0].start()] + word + line[found[0].end() :] if found else line

    match rng.randrange(8):
        case 0 | 1 | 2:
            lines[at] = rewritten(lines[at])
        case 3 | 4:
            lines[at:] = map(rewritten, lines[at:])
        case 5:
            del lines[at : at + rng.choice([1, len(lines)])]
        case 6:
            lines.insert(rng.randrange(len(lines)), lines[at])
        case 7:
            word = rng.choice(_WORD.findall(data) or [b""])
            lines[at] = rewritten(lines[at])
    return b"\n".join(lines)


def damaged_bytes(data, rng):
    at = int(len(data) * rng.random() ** 3)
    new = rng.choice([rng.randbytes(1), b"\0" * 4, b"\xff" * 4, b"\xff\xff\xff\x7f", b"\x7f"])
    ends = [new + data[at + len(new) :]] * 4 + [b"", new + data[at:], data[at + 1 :]]
    return data[:at] + rng.choice(ends)


def damage_database(path, rng):
    with closing(sqlite3.connect(path)) as database, suppress(sqlite3.Error), database:
        tables = database.execute("select name from sqlite_master").fetchall()
        table = rng.choice(tables)[0]
        column = rng.choice(database.execute(f"pragma table_info({table})").fetchall())[1]
        rows = rng.choice(["", "where rowid = 1"])
        if rng.random() < 0.2:
            drop = f'alter table {table} drop column "{column}"'
            database.execute(rng.choice([drop, f"delete from {table} {rows}"]))
        else:
            value = rng.choice([*WORDS, None, None, b"\xff", 1e300, -1])
            database.execute(f'update {table} set "{column}" = ? {rows}', [value])


def damage(path, original, rng):
    path.write_bytes(original)
    if path.suffix == ".db" and rng.random() < 0.8:
        return damage_database(path, rng)
    packed = original[:2] == b"\x1f\x8b" and path.suffix != ".bcf" and rng.random() < 0.9
    data = gzip.decompress(original) if packed else original
    for _ in range(rng.choice([1, 1, 2, 4])):
        as_text = b"\0" not in data[:200] and rng.random() < 0.85
        data = damaged_text(data, rng) if as_text else damaged_bytes(data, rng)
    return path.write_bytes(gzip.compress(data) if packed else data)


def fuzz(inputs, name, seeds):
    """Yield each seed, with the traceback if its damage ended in anything but an InputError."""
    path = inputs.folder / name
    original = path.read_bytes()
    try:
        for seed in seeds:
            damage(path, original, random.Random(f"{name} {seed}"))
            try:
                with warnings.catch_warnings():
                    # Arithmetic on absurd numbers may warn, and then be refused.
                    warnings.simplefilter("ignore", RuntimeWarning)
                    inputs.read(name)
            except Exception:
                yield seed, traceback.format_exc(limit=-4, chain=False)
            else:
                yield seed, None
    finally:
        path.write_bytes(original)


def fuzz_for(inputs, name, options):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    faults, count, start = set(), 0, time.process_time()
    signal.alarm(PATIENCE_SECONDS)
    for seed, fault in fuzz(inputs, name, range(options.seed * 10**6, sys.maxsize)):
        signal.alarm(PATIENCE_SECONDS)
        count += 1
        if fault and (place := tuple(re.findall(r'File ".*', fault))) not in faults:
            faults.add(place)
            print(f"{name}, seed {seed}:\n{fault}")
            keep(inputs.folder / name, options.keep, seed)
        if time.process_time() - start > options.seconds:
            break
    print(f"{name}: {count:,} files, {len(faults)} faults", flush=True)
    return bool(faults)


def keep(path, folder, label):
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{label}-{path.name}").write_bytes(path.read_bytes())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=20, help="of CPU, for each kind of file")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", help="the files to damage; the default is all")
    parser.add_argument("--keep", type=Path, help="a folder for the files that found a fault")
    options, failed = parser.parse_args(), False
    logging.disable()
    with tempfile.TemporaryDirectory() as folder:
        inputs = Inputs(Path(folder))
        for name in options.only or inputs.readers:
            original = (inputs.folder / name).read_bytes()
            if not (child := os.fork()):
                os._exit(fuzz_for(inputs, name, options))
            if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) < 0:
                print(f"{name}: killed by {signal.Signals(-status).name}", flush=True)
                keep(inputs.folder / name, options.keep, "killed")
            (inputs.folder / name).write_bytes(original)
            failed |= bool(status)
    sys.exit(failed)


if __name__ == "__main__":
    main()
