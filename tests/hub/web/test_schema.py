import subprocess
import sys

import pytest


def test_schemathesis_finds_no_server_error_and_no_answer_off_the_description(served, tmp_path):
    pytest.importorskip("schemathesis")
    for who in range(1, 9):
        served.hub.walk(who, "door")
        served.hub.walk(who, "hall")
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    run = subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{served.address}api/openapi.json"),
            *("--header", f"Authorization: {served.api.headers['Authorization']}"),
            *("--exclude-path", "/api/stream"),  # it never ends; /api/events has its parameters
            *("--checks", checks, "--phases", "coverage,fuzzing", "--max-examples", "12"),
            *("--seed", "1", "--generation-database", "none", "--no-color"),
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
