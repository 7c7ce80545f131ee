import os
import subprocess
import sys

KERNELS = """
import resource, sys
from twasflow.compiled import compiled
from other import inner

@compiled
def outer(x):
    return 2 * inner(x)

if sys.argv[1] == "full":
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
print(outer(1), sum(outer.stats.cache_hits.values()))
"""


OTHER = """
from twasflow.compiled import compiled

@compiled
def inner(x):
    return x + {}
"""


def test_a_kernel_runs_on_a_full_disk_and_is_cached_when_there_is_room(tmp_path):
    (tmp_path / "kernels.py").write_text(KERNELS)
    (tmp_path / "other.py").write_text(OTHER.format(1))
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def run(disk):
        command = [sys.executable, tmp_path / "kernels.py", disk]
        return subprocess.check_output(command, env=environment, text=True).strip()

    assert [run("full"), run("free"), run("free")] == ["4 0", "4 0", "4 1"]
    # numba alone would keep `outer`, whose own file is unchanged.
    (tmp_path / "other.py").write_text(OTHER.format(10))
    assert run("free") == "22 0"
