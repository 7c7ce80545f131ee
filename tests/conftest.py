import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]

# Tests run side by side, so each keeps to one core. It must be set before NumPy is imported.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data and other programs' results on it."""
    folder = Path(os.environ.get("TWASFLOW_REAL_DATA", ROOT.parent / "shared" / "data")).resolve()
    if not folder.is_dir():
        message = f"no real data in {folder}: set TWASFLOW_REAL_DATA"
        if os.environ.get("CI") == "true":
            pytest.fail(message)
        pytest.skip(message)
    return folder


@pytest.fixture(scope="session")
def demo_run(tmp_path_factory):
    """The demo's folder after the default target. Tests share it: copy it to change it."""
    import yaml

    from twasflow.simulate.demo import write_demo
    from workflow_runs import once, run_to_end

    def build(folder):
        run_to_end(folder, yaml.safe_load(write_demo(folder).read_text()))

    return once(tmp_path_factory, "demo_run", build)


@pytest.fixture(scope="session")
def height_run(tmp_path_factory, real_data):
    """The folder of the real height analysis after the default target. Tests share it."""
    from workflow_runs import height_config, once, run_to_end

    config = height_config(real_data)
    return once(tmp_path_factory, "height_run", lambda folder: run_to_end(folder, config))
