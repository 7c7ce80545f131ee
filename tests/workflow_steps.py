"""The steps for summary statistics, called in process: many variations for the cost of one run."""

from dataclasses import replace
from pathlib import Path

from twasflow.io.config.read import load_settings
from twasflow.settings import SumstatsSource
from twasflow.workflow.graph import JOINT_ROUNDS
from twasflow.workflow.jobs import (
    align_panel,
    evidence,
    focus,
    import_panel,
    joint,
    ld,
    priors,
    scan_genotypes,
    sumstats,
    tables,
    twas,
    variants,
    windows,
)
from workflow_runs import read_result


class Steps:
    """Prepares a config's one reference and all its panels, in a single pack."""

    def __init__(self, folder: Path, config: dict):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.settings = folder, load_settings(config, folder)
        (self._reference,) = self.settings.genotypes.values()
        self._genome = {"build": self._reference.build, "chromosomes": self.settings.chromosomes}
        self._scan()
        files = [file for files in self.settings.panels.values() for file in files]
        panels = [self._align(file, f"panel{number}") for number, file in enumerate(files)]
        windows.run(
            blocks=self._reference.blocks,
            genes=self.settings.genes,
            panel_models=[panel["models"] for panel in panels],
            panel_weights=[panel["weights"] for panel in panels],
            n_packs=1,
            **self._genome,
            **self._files("", "variants", "manifest", "models", "block_table", "tissues", "packs"),
        )
        ld.run(pack=0, **self._files("", "manifest", "packs", "windows", "ld"))

    def _files(self, subfolder, *names):
        return {name: str(self.folder / "cache" / subfolder / name) for name in names}

    def _scan(self):
        source, chromosomes = self._reference, self.settings.chromosomes
        scans = {part: f"{path}.json" for part, path in self._files("scans", *source.parts).items()}
        for part, output in scans.items():
            scan_genotypes.run(source=source, part=part, chromosomes=chromosomes, output=output)
        outputs = self._files("", "manifest", "variants", "qc")
        variants.run(source=source, parts=list(scans.values()), **outputs)

    def _align(self, source, name):
        panel = str(self.folder / "cache" / f"{name}.npz")
        import_panel.run(source=source, chromosomes=self.settings.chromosomes, output=panel)
        outputs = self._files(name, "models", "weights", "qc")
        known = self._files("", "variants")
        align_panel.run(source=source, panel=panel, **self._genome, **known, **outputs)
        return outputs

    def twas(self, trait, gwas=None, **options):
        """Analyse a trait, and return its twas.tsv."""
        self.analyse(trait, gwas, **options)
        return self.result(trait, "twas")

    def result(self, trait, table):
        return read_result(self.folder, trait, table)

    def analyse(self, trait, gwas=None, methods=(), tissue=None, columns=None, **focus_settings):
        """`gwas` is a path. Without it, the trait is the config's first."""
        first = next(iter(self.settings.traits.values())).source
        source = SumstatsSource(str(gwas), columns or {}) if gwas else first
        own = self._files(trait, "z", "qc", "twas", "checked", "focus")
        shared = self._files("", "windows", "ld", "manifest")
        known, tissues = self._files("", "variants"), self._files("", "tissues")
        mhc = {"fine_map_mhc": self.settings.fine_map_mhc}
        sumstats.run(
            source=source,
            **known,
            **self._genome,
            z=own["z"],
            summary=own["z"] + ".rec",
            qc=own["qc"],
        )
        twas.run(**shared, z=own["z"], twas=own["twas"], checked=own["checked"])
        settings = replace(self.settings.focus, **focus_settings)
        if "focus" in methods:
            chosen = {"settings": settings, "tissue": tissue, "focus": own["focus"]}
            focus.run(twas=own["twas"], **chosen, **tissues, **mhc)
        last = {"joint": [], "tallies": []}
        if "joint" in methods:
            last = self._joint(trait, scores=own["checked"], **shared, **tissues, **mhc)
        tables.run(
            trait=trait,
            blocks=self._files("", "block_table")["block_table"],
            z=own["z"],
            qc=[own["qc"]],
            twas=[own["twas"]],
            focus=[own["focus"]] if "focus" in methods else [],
            mfabio=[],
            gwas_p=settings.gwas_p,
            fdr=self.settings.fdr,
            summary=str(self.folder / "results" / trait / "summary.json"),
            **self._files("", "models", "variants", "tissues"),
            **last,
            **mhc,
        )

    def _joint(self, trait, manifest, tissues, **inputs):
        inputs |= self._files(trait, "evidence")
        evidence.run(manifest=manifest, **inputs)
        effects, tallies, learned = self._files(trait, "effects", "tallies", "priors").values()
        for done in range(JOINT_ROUNDS):
            if done:
                priors.run(effects=[effects], tallies=[tallies], priors=learned)
            joint.run(
                tissues=tissues,
                final=done + 1 == JOINT_ROUNDS,
                priors=learned if done else None,
                effects=effects,
                tallies=tallies,
                **inputs,
            )
        return {"joint": [effects], "tallies": [tallies]}
