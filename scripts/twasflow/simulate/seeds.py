"""Independent random streams, so that one part of a study does not change with the others."""

import zlib

import numpy as np


def stream(seed: int, *labels: object) -> np.random.Generator:
    return np.random.default_rng([seed, *(zlib.crc32(str(label).encode()) for label in labels)])
