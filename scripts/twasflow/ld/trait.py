"""A trait's z-scores and LD in each window, as the methods are to see them."""

import hashlib
from pathlib import Path

import numpy as np

from twasflow.data.ld import CombinedLd, Ld, SampleLd
from twasflow.data.leads import added_leads
from twasflow.data.locus import WindowScores
from twasflow.data.sampling import Sampling
from twasflow.data.window import Window
from twasflow.io.store import read_record, write_records
from twasflow.ld.mixture import MixtureLd, ReferenceColumns, open_stored


class TraitLd:
    """Several jobs want each window, so what is worked out for one is kept beside `sampling`.

    A cohort has no such file: all its variants are tested in everyone.
    """

    def __init__(self, manifest: str, variants: str, sampling: str) -> None:
        self._sampling = read_record(sampling, Sampling) if sampling else Sampling()
        self._state, self._folder = Path(manifest).read_bytes(), Path(sampling).parent / "windows"
        self.source = open_stored(manifest, variants, self._sampling.shares)

    def at(
        self, window: Window, scores: WindowScores
    ) -> tuple[np.ndarray, Ld | SampleLd | CombinedLd, np.ndarray]:
        """A Locus's z, LD and scale, from the trait's own scores in the window."""
        z, sampling = scores.z, self._sampling.of(window.variants)
        if isinstance(self.source, MixtureLd):
            references = self.source.columns(window)
        else:
            ld = scores.ld or self.source.with_leads(window.variants, added_leads(window))
            if sampling.is_even(z):
                return z, ld, scores.scale
            columns, people = np.ascontiguousarray(ld.factor.T), np.array([self.source.n_people])
            references = ReferenceColumns(
                [columns], np.ones((1, len(z))), window.informative[None], people, ld.scores
            )
        from twasflow.ld.combination import Combination, combine

        arrays = window.variants, z, *vars(sampling).values()
        digest = hashlib.sha256(self._state + b"".join(each.tobytes() for each in arrays))
        path = self._folder / f"{digest.hexdigest()[:24]}.rec"
        if path.exists():
            combined = read_record(path, Combination)
        else:
            write_records(path, [combined := combine(z, sampling, references)])
        return combined.z, combined.ld(references), combined.scale
