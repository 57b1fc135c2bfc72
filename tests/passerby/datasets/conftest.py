import sys

import pytest

from passerby.cli import main


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs a command, and returns its exit code, output and errors."""

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["passerby", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run
