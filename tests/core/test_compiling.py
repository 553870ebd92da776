import os
import subprocess
import sys

KERNEL = """
from lava_fixed.plumbing.compiling import compiled
from lava_fixed_stand_in_constants import FACTOR

@compiled
def scaled(value):
    return value * FACTOR
"""


def test_a_kernel_is_compiled_again_when_a_module_that_it_imports_changes(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL)

    def run(factor):
        (tmp_path / "lava_fixed_stand_in_constants.py").write_text(f"FACTOR = {factor}")
        command = [sys.executable, "-B", "-c", "import kernel; print(kernel.scaled(2))"]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        return int(done.stdout), "Compiling" in done.stderr

    assert [run(3), run(3), run(5)] == [(6, True), (6, False), (10, True)]
