"""A method is one module. The workflow gives it its rules."""

import json
import shutil

from tiny_study import jobs_in
from workflow_runs import ROOT, read_result

TOY = '''
from dataclasses import dataclass

from twasflow.methods.protocol import Fitted, LearningMethod


@dataclass(frozen=True)
class Strongest:
    block: int
    z: float


class Toy(LearningMethod):
    """Each window's strongest z-score, as a share of the genome's."""

    fit_record = posterior_record = Strongest
    tables, priors_file = ("toy",), "toy.json"

    def fit(self, locus):
        return Strongest(locus.window.block, abs(locus.z[locus.window.in_block]).max())

    def learn(self, fits, tissues, given):
        most = max(fit.z for fit in fits)
        return Fitted([Strongest(fit.block, fit.z / most) for fit in fits], {"most": most})

    def tabulate(self, fitted, findings):
        from twasflow.methods.tables import by_block

        return {"toy": by_block(fitted.results, "z")}


METHOD = Toy
'''


def test_a_toy_method_needs_no_other_file(finished, tmp_path, monkeypatch):
    package = shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    (tmp_path / "config").symlink_to(ROOT / "config")
    (package / "twasflow" / "methods" / "toy.py").write_text(TOY)
    monkeypatch.setenv("PYTHONPATH", str(package))
    del finished.config["traits"]["ill"]
    finished.config["methods"] = ["focus", "joint", "toy"]
    jobs = jobs_in(finished.run_to_end().stdout)
    assert jobs == {"toy": 1, "toy_priors": 1, "trait_tables": 1, "summary": 1}
    most = json.loads((finished.folder / "results" / "ldl" / "toy.json").read_text())["most"]
    strongest = read_result(finished.folder, "ldl", "toy")["z"] * most
    p = read_result(finished.folder, "ldl", "blocks")["lead_p"]
    assert (strongest.argsort() == (-p).argsort()).all()
    assert most > 5
