"""Common variants in little LD, from which relatives and ancestry are told."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from twasflow.data.chromosomes import chromosome_number
from twasflow.ld.factor import filled

MAX_MARKERS = 32_768
# Markers are dealt out to chunks, so that each chunk is a sample of the whole genome.
CHUNK = 2048
_LEAST_MAF = 0.05
# Variance over 2pq. Rounding a poorly imputed dosage, or many missing calls, would mislead.
_LEAST_QUALITY = 0.8
_MOST_R_SQUARED = 0.2
# Each candidate is held against this many markers before it, which spans long-range LD too.
_REACH = 500
_PRUNING_PEOPLE = 1000
_READ_AT_ONCE = 64
_MHC_MB = (25, 35)

# From variants' numbers to their genotypes, variants by people.
Read = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Markers:
    """In the genome's order. Marker i is bit i // chunks of chunk i % chunks."""

    variants: np.ndarray
    chromosomes: np.ndarray
    positions: np.ndarray
    frequencies: np.ndarray

    @property
    def n_chunks(self) -> int:
        return max(1, -(-len(self.variants) // CHUNK))

    def shape(self, n_people: int) -> tuple[int, int, int, int]:
        return self.n_chunks, n_people, 2, CHUNK // 64

    def by_chunk(self, values: np.ndarray) -> np.ndarray:
        """One value for each marker, as chunks by bits, with zeros to fill them."""
        padded = np.pad(values, (0, self.n_chunks * CHUNK - len(values)))
        return np.ascontiguousarray(padded.reshape(CHUNK, self.n_chunks).T)


def choose_markers(variants: pa.Table, read: Read, n_people: int) -> Markers:
    names = variants["chrom"].combine_chunks().dictionary_encode()
    numbers = np.array([chromosome_number(name) for name in names.dictionary.to_pylist()])
    chromosomes, positions = numbers[names.indices.to_numpy()], variants["pos"].to_numpy()
    frequencies = variants["frequency"].to_numpy()
    heterozygosity = 2 * frequencies * (1 - frequencies)
    quality = np.minimum(variants["sd"].to_numpy() ** 2 / heterozygosity, 1)
    in_mhc = (chromosomes == 6) & (np.digitize(positions / 1e6, _MHC_MB) == 1)
    common = np.minimum(frequencies, 1 - frequencies) >= _LEAST_MAF
    usable = np.flatnonzero(common & (quality >= _LEAST_QUALITY) & (chromosomes <= 22) & ~in_mhc)
    merit = heterozygosity * quality**4
    stretches = np.array_split(usable, max(1, min(len(usable), 3 * MAX_MARKERS // 2)))
    candidates = np.array([own[merit[own].argmax()] for own in stretches if len(own)], int)
    chosen = candidates[_unlinked(candidates, 2 * frequencies, read, n_people)]
    chosen = chosen[np.linspace(0, len(chosen) - 1, min(len(chosen), MAX_MARKERS)).astype(int)]
    return Markers(chosen, chromosomes[chosen], positions[chosen], frequencies[chosen])


def _unlinked(candidates: np.ndarray, means: np.ndarray, read: Read, n_people: int) -> np.ndarray:
    people = np.linspace(0, n_people - 1, min(n_people, _PRUNING_PEOPLE)).astype(int)
    keep, before = np.zeros(len(candidates), bool), np.empty((0, len(people)), np.float32)
    for start in range(0, len(candidates), _READ_AT_ONCE):
        group = slice(start, start + _READ_AT_ONCE)
        own = candidates[group]
        rows = filled(read(own)[:, people], means[own])
        rows -= rows.mean(axis=1, keepdims=True)
        rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6)
        free = ((rows @ before.T) ** 2).max(axis=1, initial=0) <= _MOST_R_SQUARED
        linked = (rows @ rows.T) ** 2 > _MOST_R_SQUARED
        for row in range(len(rows)):
            if free[row]:
                free[row + 1 :] &= ~linked[row, row + 1 :]
        keep[group] = free
        before = np.vstack([before, rows[free]])[-_REACH:]
    return keep


def pack_chunk(markers: Markers, chunk: int, read: Read, n_people: int) -> np.ndarray:
    """People by the two planes by words. Dosages are rounded."""
    own = markers.variants[chunk :: markers.n_chunks]
    planes = np.zeros((2, CHUNK // 8, n_people), np.uint8)
    for start in range(0, len(own), 8):
        for bit, row in enumerate(read(own[start : start + 8])):
            calls = row if row.dtype == np.int8 else np.rint(row)
            planes[0, start // 8] |= ((calls == 0) | (calls == 2)).view(np.uint8) << bit
            planes[1, start // 8] |= (calls > 0).view(np.uint8) << bit
    return np.ascontiguousarray(planes.transpose(2, 0, 1)).view("<u8")
