import re
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def test_the_lock_file_satisfies_every_dependency():
    pins = re.findall(r"(?m)^([\w.-]+)==(\S+)", (ROOT / "requirements.lock").read_text())
    for wanted in map(Requirement, PROJECT["dependencies"]):
        versions = [version for name, version in pins if name == wanted.name]
        assert versions, f"{wanted.name} is not locked"
        assert all(version in wanted.specifier for version in versions), wanted


def test_nothing_tells_users_to_install_a_name_that_is_not_ours_on_pypi():
    folders = ("passerby", "edge", "hub", "shared", "docs", "training", "examples")
    files = [path for name in folders for path in (ROOT / name).rglob("*.[mp][dy]")]
    texts = {path: path.read_text("utf-8") for path in (ROOT / "README.md", *files)}
    assert [path for path, text in texts.items() if re.search(r"install \W?passerby", text)] == []
