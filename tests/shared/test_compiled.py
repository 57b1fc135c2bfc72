import os
import subprocess
import sys

import pytest

PROGRAM = """
from passerby_shared.compiled import compiled

@compiled
def double(x):
    return 2 * x

print(double(21))
"""


@pytest.mark.parametrize("writable", [True, False])
def test_code_is_cached_where_it_can_be_and_runs_where_it_cannot(tmp_path, writable):
    (tmp_path / "program.py").write_text(PROGRAM)
    if not writable:
        (tmp_path / "__pycache__").touch()  # a file in the way stops root too
    nowhere = str(tmp_path / "program.py" / "home")
    env = {**os.environ, "HOME": nowhere, "XDG_CACHE_HOME": nowhere, "NUMBA_CACHE_DIR": ""}
    output = subprocess.check_output([sys.executable, tmp_path / "program.py"], env=env)
    assert output.strip() == b"42"
    assert bool(list(tmp_path.glob("**/*.nbc"))) == writable
