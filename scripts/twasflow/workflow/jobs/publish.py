"""Copy a table that traits may share from the cache into a trait's results."""

import shutil

from twasflow.io.store import atomic


def run(*, cached: str, published: str) -> None:
    with atomic(published) as partial:
        shutil.copyfile(cached, partial)
