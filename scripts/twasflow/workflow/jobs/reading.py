"""Read what the report, `explain` and `plot` need from a finished run."""

from typing import TYPE_CHECKING, Any

from twasflow.io.frames import trait_frames
from twasflow.results.results import Results
from twasflow.results.section import Section, section_of

if TYPE_CHECKING:
    from twasflow.workflow.jobs.region_reading import RegionReader


class Reader:
    def __init__(
        self, files: dict[str, Any], trait: str, build: str, fdr: float, methods: list[str]
    ) -> None:
        """`files` are those of Plan.trait_files."""
        tables = trait_frames(files)
        self.regions: RegionReader | None = None
        if "twas" not in tables:
            self.results = Results(trait, build, fdr, tables, None)
            return
        # A trait that was given as signals does without the import's time.
        from twasflow.workflow.jobs import region_reading

        self.regions = region_reading.RegionReader(files, tables, trait, build, fdr, methods)
        self.results = self.regions.results

    def section(self, name: str, asked: str | None = None, thorough: bool = True) -> Section:
        """The options are those of `make_region`."""
        region = self.regions.region(name, asked, thorough) if self.regions else None
        return section_of(self.results, name, region)
