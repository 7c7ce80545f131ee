import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]

# Tests run side by side, so each keeps to one core.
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
