import os
import subprocess
import sys
from importlib.metadata import version

import pytest


def run(*arguments, **environment):
    command = [sys.executable, "-m", "passerby", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_the_release_is_told():
    assert run("--version").stdout == f"passerby {version('passerby')}\n"


@pytest.mark.parametrize(
    ("data", "cause"), [("notes.txt", "is a file: name a folder"), ("notes.txt/a", "cannot use")]
)
def test_the_systems_refusal_is_one_line_that_names_the_path(tmp_path, data, cause):
    (tmp_path / "notes.txt").touch()
    out = tmp_path / "app.key"
    result = run("keys", "add", "app", "--subscriber", "--out", out, "--data", tmp_path / data)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert cause in line and str(tmp_path / data) in line and "Errno" not in line


def test_a_name_that_the_terminal_cannot_show_is_escaped(tmp_path):
    run("keys", "add", "north", "--camera", "门口", "--out", tmp_path / "key", "--data", tmp_path)
    listed = run("keys", "list", "--data", tmp_path, PYTHONIOENCODING="latin-1")
    assert r"\u95e8\u53e3" in listed.stdout


def test_what_runs_on_windows_imports_nothing_that_only_unix_has():
    script = """if True:
        import pkgutil, sys
        sys.modules["resource"] = None
        import passerby.cli, passerby.tracker, passerby.live.forgetting, passerby.live.subscriber
        for package in "browsing", "datasets", "demo", "library", "replay":
            __import__(name := f"passerby.{package}")
            for module in pkgutil.walk_packages(sys.modules[name].__path__, f"{name}."):
                __import__(module.name)
        sys.platform = "win32"
        sys.modules["passerby.replay.matching"].allow_many_open_files()
    """
    subprocess.run([sys.executable, "-c", script], check=True)
