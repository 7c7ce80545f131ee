"""Download a published set of LD blocks, and check it against its known checksum."""

import hashlib
import http.client
import logging
import urllib.request

from twasflow.errors import InputError
from twasflow.io.blocks import published_blocks, published_names
from twasflow.io.store import atomic

_TIMEOUT_SECONDS = 60
# The largest published file is under 100 kB.
_MAX_BYTES = 1_000_000
_OTHER_WAYS = "give `blocks:` the path of a BED file, or set TWASFLOW_BLOCKS_URL to a mirror."


def run(*, name: str, build: str, output: str) -> None:
    published = published_blocks(name, build)
    if published is None:
        raise InputError(
            f"No blocks named {name!r} are published for {build}. "
            f"Choose one of {', '.join(published_names(build))}, or give the path of a BED file."
        )
    try:
        with urllib.request.urlopen(published.url, timeout=_TIMEOUT_SECONDS) as response:
            content = response.read(_MAX_BYTES)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise InputError(
            f"{published.url}: the download failed ({error}). Try again, {_OTHER_WAYS}"
        ) from None
    if hashlib.sha256(content).hexdigest() != published.sha256:
        raise InputError(
            f"{published.url}: the download does not have the published file's checksum. "
            f"Try again, {_OTHER_WAYS}"
        )
    with atomic(output) as partial:
        partial.write_bytes(content)
    logging.info("Downloaded %s.", published.url)
